//! Numbers written as text, with either decimal mark and with or without thousands separators.
//!
//! Most spellings have one reading. Only the shapes `1.234` and `1,234` have two, and those are
//! read by what is known about the table's decimal mark, or refused.

use super::names::quote;

/// What is known about the decimal mark of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decimal {
    /// The source says so, or a number with both marks shows it. The other mark groups thousands.
    Declared(char),
    /// Other numbers in the table use this mark, and none the other.
    Seen(char),
    /// Nothing speaks against a point.
    Assumed,
    Unknown,
}

impl Decimal {
    /// What these cells say about the mark; `otherwise` if they say nothing.
    pub fn seen_in(texts: impl Iterator<Item = impl AsRef<str>>, otherwise: Self) -> Self {
        let (mut seen, mut is_grouped) = (None, false);
        for text in texts {
            let text = text.as_ref();
            let Some(mark) = decimal_mark(text) else {
                continue;
            };
            let is_news = seen != Some(mark) || text.contains('.') && text.contains(',');
            if !is_news || ambiguous_mark(text).is_some() || with_mark(text, mark).is_none() {
                continue;
            } else if *seen.get_or_insert(mark) != mark {
                return Self::Unknown;
            }
            is_grouped |= text.contains('.') && text.contains(',');
        }
        seen.map_or(
            otherwise,
            if is_grouped {
                Self::Declared
            } else {
                Self::Seen
            },
        )
    }

    /// Reads a number. Where a `whole` one is due, `1.000` is as likely to be a thousand as one.
    pub fn parse(self, text: &str, whole: bool) -> Result<f64, String> {
        let mark = match (self, ambiguous_mark(text)) {
            (Self::Declared(mark), _) => mark,
            (Self::Seen(mark), Some(found)) if mark == found => mark,
            (Self::Assumed, Some('.')) if !whole => '.',
            (_, Some(found)) => {
                return Err(format!(
                    "in {} the `{found}` may mark decimals or thousands; save the numbers without \
                     thousands separators, or give the source `decimal: '.'` or `decimal: ','`",
                    quote(text)
                ));
            }
            (_, None) => match text.parse::<f64>() {
                Ok(number) if number.is_finite() => return Ok(number),
                _ => decimal_mark(text).unwrap_or(if text.contains('.') { ',' } else { '.' }),
            },
        };
        with_mark(text, mark).ok_or_else(|| {
            let example = if whole {
                "12".to_owned()
            } else {
                format!("12{mark}5")
            };
            format!(
                "{} is not a number; write one such as {example}, with no unit",
                quote(text)
            )
        })
    }
}

/// The last point or comma, unless it repeats and so groups thousands.
fn decimal_mark(text: &str) -> Option<char> {
    let position = text.rfind(['.', ','])?;
    let mark = char::from(text.as_bytes()[position]);
    (!text[..position].contains(mark)).then_some(mark)
}

/// The mark in a number of the shape `1.234` or `123,456`.
fn ambiguous_mark(text: &str) -> Option<char> {
    match text.trim_start_matches(['-', '+', '−']).as_bytes() {
        [b'1'..=b'9', more @ .., mark @ (b'.' | b','), a, b, c]
            if more.len() <= 2 && more.iter().chain([a, b, c]).all(u8::is_ascii_digit) =>
        {
            Some(char::from(*mark))
        }
        _ => None,
    }
}

/// The number, if `mark` marks its decimals and any other separators stand between thousands.
fn with_mark(text: &str, mark: char) -> Option<f64> {
    let (integer, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let groups: Vec<_> = integer
        .split(['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}'])
        .collect();
    let first = groups[0].trim_start_matches(['-', '+', '−']);
    let grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    if groups.len() > 1 && !grouped {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    let plain = format!("{}{point}{fraction}", groups.concat()).replace('−', "-");
    // Infinity counts only when it is spelled out, not when digits overflow.
    let spelled = !plain.contains(|letter: char| letter.is_ascii_digit());
    plain
        .parse()
        .ok()
        .filter(|n: &f64| n.is_finite() || (n.is_infinite() && spelled))
}

#[cfg(test)]
mod tests {
    use super::Decimal::{self, *};

    #[test]
    fn spellings_with_one_reading_need_no_hint() {
        for (text, number) in [
            ("12,5", 12.5),
            ("0,125", 0.125),
            ("1234,567", 1234.567),
            ("1,234.5", 1234.5),
            ("-1.234,5", -1234.5),
            ("1.234.567", 1_234_567.0),
            ("1,234,567", 1_234_567.0),
            ("1\u{a0}234,5", 1234.5),
            ("9,8E-05", 9.8e-5),
            ("−2", -2.0),
            ("-inf", f64::NEG_INFINITY),
        ] {
            assert_eq!(Unknown.parse(text, false), Ok(number), "{text}");
        }
        for text in [
            "1,2,3", "1.2.2020", "12 5", "5%", "NaN", "1e999", ",", "-", "1,23.4",
        ] {
            assert!(Unknown.parse(text, false).is_err(), "{text}");
        }
    }

    #[test]
    fn spellings_with_two_readings_follow_the_table() {
        let read = |decimal: Decimal| ["1.234", "1,234"].map(|t| decimal.parse(t, false).ok());
        assert_eq!(read(Declared(',')), [Some(1234.0), Some(1.234)]);
        assert_eq!(read(Seen(',')), [None, Some(1.234)]);
        assert_eq!(read(Assumed), [Some(1.234), None]);
        assert_eq!(read(Unknown), [None, None]);
        assert!(Assumed.parse("1.000", true).is_err());
        assert!(Declared(',').parse("0.125", false).is_err());
        assert_eq!(
            Decimal::seen_in(["1.234", "a, b", "0,5"].iter(), Assumed),
            Seen(',')
        );
        assert_eq!(Decimal::seen_in(["0.5", "0,5"].iter(), Assumed), Unknown);
    }
}
