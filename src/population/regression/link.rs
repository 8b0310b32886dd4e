//! The curves that turn a score into a probability, with the same bits on every platform.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The distribution of a regression's error term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// The logistic distribution.
    Logit,
    /// The standard normal distribution.
    Probit,
}

impl Link {
    #[inline]
    pub(super) fn probability(self, score: f64) -> f64 {
        match self {
            Self::Logit => logistic(score),
            Self::Probit => 0.5 * libm::erfc(-score * FRAC_1_SQRT_2),
        }
    }
}

/// 1 / (1 + e^-score), to a few units in the last place. It has no branch, call or table, so that
/// it inlines and a loop over it can use vector instructions.
#[inline]
pub fn logistic(score: f64) -> f64 {
    // ln 2 in two parts, the first short enough that its multiples are exact.
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    // Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;

    // e^score = 2^k e^r with |r| <= ln 2 / 2. At the lower limit 2^k comes out as 0, and at the
    // upper one the result has long been 1.
    let x = score.clamp(-709.0, 40.0);
    let rounded = x * LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let r = (x - k * LN_2_HIGH) - k * LN_2_LOW;
    let power = f64::from_bits(rounded.to_bits() << 52);

    // e^r = (even + odd) / (even - odd) by the Padé approximant of order 6, whose division merges
    // with the logistic's own.
    let square = r * r;
    let even = 665_280.0 + square * (75_600.0 + square * (840.0 + square));
    let odd = r * (332_640.0 + square * (10_080.0 + square * 42.0));
    let above = power * (even + odd);
    above / (above + (even - odd))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logistic_agrees_with_its_definition() {
        for step in -700_000..50_000 {
            let score = f64::from(step) * 0.001_003;
            let expected = 1.0 / (1.0 + libm::exp(-score));
            let error = (logistic(score) / expected - 1.0).abs();
            assert!(error <= 4.0 * f64::EPSILON, "{score}: {error:e}");
        }
    }

    #[test]
    fn logistic_is_exact_at_its_landmarks() {
        let scores = [f64::NEG_INFINITY, -1e3, 0.0, 1e3, f64::INFINITY];
        assert_eq!(scores.map(logistic), [0.0, 0.0, 0.5, 1.0, 1.0]);
        assert!(logistic(f64::NAN).is_nan());
    }
}
