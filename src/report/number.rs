//! Numbers with as many digits as they deserve.

/// The significant digits of a number that has no interval to go by.
const DIGITS: i32 = 6;

/// Rounds the numbers of one estimate alike: to the second digit of its half width.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    /// The power of ten of the last digit, if an interval decides it.
    last: Option<i32>,
}

impl Rounding {
    pub fn for_half_width(half_width: Option<f64>) -> Self {
        let width = half_width.filter(|width| width.is_normal());
        Self {
            last: width.map(|width| exponent(width) - 1),
        }
    }

    pub fn show(self, value: f64) -> String {
        if !value.is_finite() || (value == 0.0 && self.last.is_none()) {
            return (value + 0.0).to_string();
        }
        let first = if value == 0.0 {
            self.last.unwrap_or(0)
        } else {
            exponent(value)
        };
        // An interval that is only rounding error deserves no more digits than none.
        let last = self.last.filter(|last| first - last < 10);
        let is_exact = last.is_none();
        let last = last.unwrap_or(first + 1 - DIGITS);
        if first >= 15 || (first < -6 && last < -6) {
            return format!("{value:.*e}", (first - last).clamp(0, 3) as usize);
        }
        let text = format!("{value:.*}", (-last).max(0) as usize);
        match is_exact && text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => text,
        }
    }
}

fn exponent(value: f64) -> i32 {
    libm::log10(value.abs()).floor() as i32
}

#[cfg(test)]
mod tests {
    use super::Rounding;

    #[test]
    fn digits_follow_the_interval() {
        for (value, half_width, text) in [
            (4.012_345, Some(0.071_2), "4.012"),
            (0.071_2, Some(0.071_2), "0.071"),
            (20_213.4, Some(312.0), "20213"),
            (0.0, Some(0.02), "0.000"),
            (0.8, None, "0.8"),
            (1.0 / 3.0, None, "0.333333"),
            (12_345_678.0, Some(0.0), "12345678"),
            (0.3, Some(1e-17), "0.3"),
            (1.234e-9, Some(2e-11), "1.234e-9"),
            (-0.0, Some(0.0), "0"),
            (f64::NAN, Some(f64::NAN), "NaN"),
        ] {
            assert_eq!(Rounding::for_half_width(half_width).show(value), text);
        }
    }
}
