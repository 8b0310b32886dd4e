//! The truncated normal distribution, by rejection (Robert, 1995).
//!
//! All work is in standard deviations from the peak, the allowed value nearest to the mean, so
//! nothing underflows far in a tail. Over a third of proposals are accepted, whatever the bounds.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::stream::{exponential, unit};

#[derive(Debug)]
pub(super) struct TruncatedNormal {
    peak: f64,
    /// The standard deviation, negated for a lower tail so that every tail points upward.
    step: f64,
    /// How many steps the peak lies from the mean.
    depth: f64,
    /// The bounds, in steps from the peak.
    low: f64,
    high: f64,
    /// The best rate for an exponential proposal.
    rate: f64,
}

impl TruncatedNormal {
    /// `None` if the bounds cannot be expressed in standard deviations.
    pub fn new(mean: f64, sd: f64, min: f64, max: f64) -> Option<Self> {
        let peak = mean.clamp(min, max);
        let step = if peak < mean { -sd } else { sd };
        let depth = (peak - mean) / step;
        let (from, to) = ((min - peak) / step, (max - peak) / step);
        let rate = (depth + (depth * depth + 4.0).sqrt()) / 2.0;
        let (low, high) = (from.min(to), from.max(to));
        (rate.is_finite() && low < high).then_some(Self {
            peak,
            step,
            depth,
            low,
            high,
            rate,
        })
    }

    /// How far the logarithm of the density has fallen, `offset` steps from the peak.
    fn fall(&self, offset: f64) -> f64 {
        offset * (self.depth + offset / 2.0)
    }

    pub fn sample(&self, rng: &mut (impl Rng + ?Sized)) -> f64 {
        let width = self.high - self.low;
        loop {
            let (offset, accepted) = if width * self.rate < 2.0 {
                let offset = self.low + width * unit(rng.next_u64());
                (offset, exponential(rng, 1.0) >= self.fall(offset))
            } else if self.low < 0.0 {
                (rng.sample(StandardNormal), true)
            } else {
                let offset = exponential(rng, 1.0) / self.rate;
                let miss = offset - 1.0 / self.rate;
                (offset, exponential(rng, 2.0) >= miss * miss)
            };
            if accepted && (self.low..=self.high).contains(&offset) {
                return self.peak + self.step * offset;
            }
        }
    }

    /// Mean and variance by Simpson's rule: the closed forms cancel to nothing in a far tail and
    /// between close bounds.
    pub fn moments(&self) -> (f64, f64) {
        const SLICES: u32 = 4096;
        // Where `fall` reaches 40, beyond which lies less than 1e-17 of the mass.
        let reach = 80.0 / (self.depth + (self.depth * self.depth + 80.0).sqrt());
        let (low, high) = (self.low.max(-reach), self.high.min(reach));
        let (mut mass, mut first, mut second) = (0.0, 0.0, 0.0);
        for point in 0..=SLICES {
            let offset = low + (high - low) * f64::from(point) / f64::from(SLICES);
            let rule = if point % SLICES == 0 {
                1
            } else {
                2 + 2 * (point % 2)
            };
            let weight = f64::from(rule) * libm::exp(-self.fall(offset));
            mass += weight;
            first += weight * offset;
            second += weight * offset * offset;
        }
        let mean = first / mass;
        (
            self.peak + self.step * mean,
            self.step * self.step * (second / mass - mean * mean),
        )
    }
}
