//! Exact summation, after Neal's small superaccumulator (2015).
//!
//! The total is one long integer, in units of the smallest float and in digits of 32 bits. Each
//! digit is held in 64, so carries can wait. The only rounding is in [`Sum::value`].

use std::borrow::Borrow;
use std::{iter, ops};

use serde::{Deserialize, Serialize};

/// A term changes a digit by less than 2^52, so this many fit in an `i64`, even after a merge.
const TERMS_PER_CARRY: u32 = 1000;
const DIGIT_MASK: i64 = 0xffff_ffff;

/// A sum of floats that does not depend on the order of terms or on how partial sums are merged.
///
/// Add to it with `+=`, or collect or sum an iterator into it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sum {
    /// Lowest first. Nested because serde and `Default` stop at arrays of 32.
    digits: [[i64; 17]; 4],
    terms_since_carry: u32,
    /// How many terms are infinity, and how many minus infinity. A NaN counts as both.
    infinities: [u64; 2],
}

impl Sum {
    /// A sum of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one term.
    #[inline]
    pub fn add(&mut self, term: f64) {
        let bits = term.to_bits();
        let exponent = (bits >> 52) as usize & 0x7ff;
        if exponent == 0x7ff {
            self.count_infinities(term, |count| count + 1);
            return;
        }
        // Zeros and subnormals lack the leading 1 and share the scale of the lowest exponent.
        let position = exponent.saturating_sub(1);
        let size = ((bits & (u64::MAX >> 1)) - ((position as u64) << 52)) as i64;
        let sign = bits as i64 >> 63;
        let signed = (size ^ sign) - sign;
        let (place, shift) = (position / 32, position % 32);
        let digits = self.digits.as_flattened_mut();
        digits[place] += (signed << shift) & DIGIT_MASK;
        digits[place + 1] += signed >> (32 - shift);
        self.terms_since_carry += 1;
        if self.terms_since_carry >= TERMS_PER_CARRY {
            self.carry();
        }
    }

    /// Takes back a term that was added.
    pub(super) fn remove(&mut self, term: f64) {
        if term.is_finite() {
            self.add(-term);
        } else {
            self.count_infinities(term, |count| count - 1);
        }
    }

    #[cold]
    fn count_infinities(&mut self, term: f64, change: fn(u64) -> u64) {
        for (count, opposite) in iter::zip(&mut self.infinities, [f64::NEG_INFINITY, f64::INFINITY])
        {
            if term != opposite {
                *count = change(*count);
            }
        }
    }

    /// Adds all the terms of `other`.
    pub fn merge(&mut self, other: &Self) {
        let others = other.digits.as_flattened();
        iter::zip(self.digits.as_flattened_mut(), others)
            .for_each(|(digit, other)| *digit += other);
        self.infinities = [0, 1].map(|sign| self.infinities[sign] + other.infinities[sign]);
        self.carry();
    }

    /// The float nearest to the exact sum.
    pub fn value(&self) -> f64 {
        match self.infinities {
            [0, 0] => {}
            [_, 0] => return f64::INFINITY,
            [0, _] => return f64::NEG_INFINITY,
            _ => return f64::NAN,
        }
        let mut total = self.clone();
        total.carry();
        let negative = total.digits.as_flattened().last() < Some(&0);
        if negative {
            total
                .digits
                .as_flattened_mut()
                .iter_mut()
                .for_each(|digit| *digit = -*digit);
            total.carry();
        }
        let digits = total.digits.as_flattened();
        let top = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0);
        let (rest, leading) = digits[..=top].split_at(top.saturating_sub(2));
        let leading = leading
            .iter()
            .rfold(0, |high, &digit| (high << 32) | digit as u128);
        // Three digits hold over 64 bits, so the rest can only break a tie.
        let rounded = (leading | u128::from(rest.iter().any(|&digit| digit != 0))) as f64;
        let size = libm::scalbn(rounded, 32 * rest.len() as i32 - 1074);
        if negative { -size } else { size }
    }

    /// Brings every digit but the highest, which keeps the sign, into 32 bits.
    #[cold]
    fn carry(&mut self) {
        let digits = self.digits.as_flattened_mut();
        for place in 1..digits.len() {
            digits[place] += digits[place - 1] >> 32;
            digits[place - 1] &= DIGIT_MASK;
        }
        self.terms_since_carry = 0;
    }
}

impl ops::AddAssign<f64> for Sum {
    #[inline]
    fn add_assign(&mut self, term: f64) {
        self.add(term);
    }
}

impl<T: Borrow<f64>> Extend<T> for Sum {
    fn extend<I: IntoIterator<Item = T>>(&mut self, terms: I) {
        terms.into_iter().for_each(|term| self.add(*term.borrow()));
    }
}

impl<T: Borrow<f64>> FromIterator<T> for Sum {
    fn from_iter<I: IntoIterator<Item = T>>(terms: I) -> Self {
        let mut sum = Self::new();
        sum.extend(terms);
        sum
    }
}

impl<T: Borrow<f64>> iter::Sum<T> for Sum {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Self {
        terms.collect()
    }
}

impl iter::Sum for Sum {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::new();
        parts.for_each(|part| sum.merge(&part));
        sum
    }
}
