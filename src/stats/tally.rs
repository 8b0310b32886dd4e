//! Statistics of a stream of values, in bounded memory.

use serde::{Deserialize, Serialize};

use super::buckets::Buckets;

/// The count, moments, extremes and percentiles of values such as waiting times.
///
/// An empty tally allocates nothing. After a NaN, or infinities of both signs, every statistic but
/// the count is NaN. The last bits of the moments depend on the order of values: over agents, use
/// a [`CrossSection`](super::CrossSection) or a [`Sum`](super::Sum).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    moments: Moments,
    buckets: Buckets,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moments {
    count: u64,
    sum: f64,
    /// The first value. Deviations are taken from it, so that a large offset does not cancel.
    origin: f64,
    deviations: f64,
    squares: f64,
    min: f64,
    max: f64,
}

impl Moments {
    #[inline(always)]
    fn begin_if_empty(&mut self, value: f64) {
        if self.count == 0 {
            std::hint::cold_path();
            (self.origin, self.min, self.max) = (value, value, value);
        }
    }

    #[inline(always)]
    fn add(&mut self, value: f64) {
        self.count += 1;
        self.sum += value;
        let deviation = value - self.origin;
        self.deviations += deviation;
        self.squares += deviation * deviation;
        // One instruction each, unlike `f64::min` and `f64::max`.
        self.min = if self.min < value { self.min } else { value };
        self.max = if self.max > value { self.max } else { value };
    }

    fn merge(&mut self, other: &Self) {
        self.begin_if_empty(other.origin);
        let shift = other.origin - self.origin;
        let shifts = shift * other.count as f64;
        self.count = self.count.saturating_add(other.count);
        self.sum += other.sum;
        self.deviations += other.deviations + shifts;
        self.squares += other.squares + shift * (2.0 * other.deviations + shifts);
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }
}

impl Tally {
    /// An empty tally.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one value.
    #[inline]
    pub fn record(&mut self, value: f64) {
        self.moments.begin_if_empty(value);
        self.moments.add(value);
        self.buckets.record(value);
    }

    /// Adds each of `values`, faster than one at a time.
    #[inline]
    pub fn record_all(&mut self, values: &[f64]) {
        let Some(&first) = values.first() else { return };
        self.moments.begin_if_empty(first);
        // Apart from the buckets, which may allocate, the moments stay in registers.
        values.iter().for_each(|&value| self.moments.add(value));
        values.iter().for_each(|&value| self.buckets.record(value));
    }

    /// How many values were recorded.
    #[inline]
    pub fn count(&self) -> u64 {
        self.moments.count
    }

    /// The sum of the values, 0 if there are none.
    pub fn sum(&self) -> f64 {
        self.moments.sum
    }

    /// The mean.
    pub fn mean(&self) -> Option<f64> {
        self.within_range(self.moments.sum / self.moments.count as f64)
    }

    /// The sample variance, with divisor n - 1. It needs two values.
    pub fn variance(&self) -> Option<f64> {
        let count = self.moments.count as f64;
        let spread =
            self.moments.squares - self.moments.deviations * (self.moments.deviations / count);
        (self.moments.count > 1).then(|| spread.clamp(0.0, f64::INFINITY) / (count - 1.0))
    }

    /// The sample standard deviation. It needs two values.
    pub fn sd(&self) -> Option<f64> {
        self.variance().map(f64::sqrt)
    }

    /// The lowest value.
    pub fn min(&self) -> Option<f64> {
        self.within_range(self.moments.min)
    }

    /// The highest value.
    pub fn max(&self) -> Option<f64> {
        self.within_range(self.moments.max)
    }

    /// The lowest value with at least `share` of the values at or below it: 0.5 gives the median.
    /// `None` without data, or if `share` is not from 0 to 1.
    ///
    /// It is within 0.8% of the true value, and exact for the extremes, for constant data and for
    /// whole numbers up to 128.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        let count = self.moments.count as f64;
        if !(0.0..=1.0).contains(&share) {
            return None;
        } else if 1.0 / count >= share {
            return self.min();
        } else if (count - 1.0) / count < share {
            return self.max();
        }
        let mut seen = 0;
        let (value, _) = self.buckets.rising(self.moments.count).find(|(_, here)| {
            seen += here;
            seen as f64 / count >= share
        })?;
        self.within_range(value)
    }

    /// Each value with how often it came, in rising order. Values are rounded to 7 significant
    /// bits, as for a percentile. It means nothing after a NaN.
    pub fn frequencies(&self) -> impl Iterator<Item = (f64, u64)> {
        (self.buckets.rising(self.moments.count)).filter(|&(_, count)| count > 0)
    }

    /// Forgets every value, as at the end of a warm-up.
    pub fn reset(&mut self) {
        *self = Self::new();
    }

    /// Adds all the values of `other`.
    pub fn merge(&mut self, other: &Self) {
        if other.count() == 0 {
            return;
        }
        self.moments.merge(&other.moments);
        self.buckets.merge(&other.buckets);
    }

    /// Undoes rounding past the extremes, and passes on a lack of data or a NaN.
    fn within_range(&self, value: f64) -> Option<f64> {
        let value = if self.moments.sum.is_nan() {
            f64::NAN
        } else {
            value.max(self.moments.min).min(self.moments.max)
        };
        (self.moments.count > 0).then_some(value)
    }
}

impl Extend<f64> for Tally {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.record(value));
    }
}

impl FromIterator<f64> for Tally {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut tally = Self::new();
        tally.extend(values);
        tally
    }
}
