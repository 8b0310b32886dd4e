//! Exact statistics of a population at one moment, the same to the bit in any order of rows.
//!
//! Moments use exact sums and need no sorting. Rows are sorted once, when first needed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Sum;

/// Why a cross-section or its histogram was refused.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum CrossSectionError {
    /// A weight is negative, infinite or NaN.
    #[error("the value {value:?} has the weight {weight:?}; give a finite weight of 0 or more")]
    Weight {
        /// The value on that row.
        value: f64,
        /// Its weight.
        weight: f64,
    },
    /// This edge of a histogram is NaN or not above the one before.
    #[error("the histogram edge {0:?} is out of order; give numbers that rise strictly")]
    Edge(f64),
}

/// One value per agent, optionally weighted. To filter, filter the iterator that builds it.
///
/// A weight of 8 acts as eight equal rows, and a weight of 0 as none. A NaN value makes every
/// statistic NaN, apart from the count and the weight.
///
/// ```
/// use evenfall::stats::CrossSection;
///
/// let incomes = CrossSection::weighted([(1.0, 1.0), (2.0, 1.0), (3.0, 8.0)])?;
/// assert_eq!(incomes.mean(), Some(2.7));
/// assert_eq!(incomes.percentile(0.5), Some(3.0));
/// # Ok::<(), evenfall::stats::CrossSectionError>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CrossSection {
    /// Values with their weights, all of which are positive.
    rows: Vec<(f64, f64)>,
    #[serde(skip)]
    ranked: OnceLock<Vec<Rank>>,
}

#[derive(Clone, Copy, Debug)]
struct Rank {
    value: f64,
    weight: f64,
    /// The weight of this row and all before it.
    cumulative: f64,
}

impl CrossSection {
    /// Values of equal weight.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let rows = values.into_iter().map(|value| (value, 1.0)).collect();
        Self {
            rows,
            ..Self::default()
        }
    }

    /// Rows of (value, weight).
    pub fn weighted(rows: impl IntoIterator<Item = (f64, f64)>) -> Result<Self, CrossSectionError> {
        let mut section = Self::default();
        rows.into_iter()
            .try_for_each(|(value, weight)| section.push(value, weight))?;
        Ok(section)
    }

    /// One cross-section for each group that occurs in rows of (group, value).
    pub fn grouped<G: Ord>(rows: impl IntoIterator<Item = (G, f64)>) -> BTreeMap<G, Self> {
        let mut groups = BTreeMap::<G, Self>::new();
        for (group, value) in rows {
            groups.entry(group).or_default().rows.push((value, 1.0));
        }
        groups
    }

    /// One cross-section for each group that occurs in rows of (group, value, weight).
    pub fn grouped_weighted<G: Ord>(
        rows: impl IntoIterator<Item = (G, f64, f64)>,
    ) -> Result<BTreeMap<G, Self>, CrossSectionError> {
        let mut groups = BTreeMap::<G, Self>::new();
        for (group, value, weight) in rows {
            groups.entry(group).or_default().push(value, weight)?;
        }
        Ok(groups)
    }

    #[inline]
    fn push(&mut self, value: f64, weight: f64) -> Result<(), CrossSectionError> {
        if !(0.0..f64::INFINITY).contains(&weight) {
            return Err(CrossSectionError::Weight { value, weight });
        }
        if weight > 0.0 {
            self.rows.push((value, weight));
        }
        Ok(())
    }

    /// The number of rows with a positive weight.
    pub fn count(&self) -> u64 {
        self.rows.len() as u64
    }

    /// The total weight: how many people the rows stand for.
    pub fn weight(&self) -> f64 {
        self.weighted_sum(|_| 1.0)
    }

    /// The sum of value times weight, 0 without rows.
    pub fn sum(&self) -> f64 {
        self.weighted_sum(|value| value)
    }

    /// The weighted mean.
    pub fn mean(&self) -> Option<f64> {
        let (min, max) = (self.min()?, self.max()?);
        let mean = self.sum() / self.weight();
        Some(if mean.is_nan() {
            f64::NAN
        } else {
            mean.clamp(min, max)
        })
    }

    /// The population variance. Its divisor is the total weight, so the weights' scale is free.
    pub fn variance(&self) -> Option<f64> {
        let mean = self.mean()?;
        Some(self.weighted_sum(|value| (value - mean) * (value - mean)) / self.weight())
    }

    /// The population standard deviation.
    pub fn sd(&self) -> Option<f64> {
        self.variance().map(f64::sqrt)
    }

    /// The lowest value.
    pub fn min(&self) -> Option<f64> {
        self.extreme(f64::min)
    }

    /// The highest value.
    pub fn max(&self) -> Option<f64> {
        self.extreme(f64::max)
    }

    /// The lowest value with at least `share` of the weight at or below it: 0.5 gives the median.
    /// `None` without rows, or if `share` is not from 0 to 1.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        let ranked = self.ranked();
        let last = ranked.last().filter(|_| (0.0..=1.0).contains(&share))?;
        if last.value.is_nan() || share == 1.0 {
            return Some(last.value);
        }
        // Shares and weights such as 0.1 are inexact; that must not move the answer by a row.
        let needed = share * last.cumulative * (1.0 - 4.0 * f64::EPSILON);
        Some(
            ranked
                .get(ranked.partition_point(|rank| rank.cumulative < needed))?
                .value,
        )
    }

    /// The weight below the first edge, from each edge up to but excluding the next, and from the
    /// last edge on: one bin more than there are edges.
    pub fn histogram(&self, edges: &[f64]) -> Result<Vec<f64>, CrossSectionError> {
        for (place, &edge) in edges.iter().enumerate() {
            if edge.is_nan() || (place > 0 && edge <= edges[place - 1]) {
                return Err(CrossSectionError::Edge(edge));
            }
        }
        if self.has_nan() {
            return Ok(vec![f64::NAN; edges.len() + 1]);
        }
        let mut bins = vec![Sum::new(); edges.len() + 1];
        for &(value, weight) in &self.rows {
            bins[edges.partition_point(|&edge| edge <= value)] += weight;
        }
        Ok(bins.iter().map(Sum::value).collect())
    }

    /// The Gini coefficient: half the mean absolute difference over the mean. Negative values can
    /// take it above 1. `None` if the sum is 0 or less.
    pub fn gini(&self) -> Option<f64> {
        let (ranked, sum) = (self.ranked(), self.sum());
        if sum <= 0.0 {
            return None;
        }
        // The gap between two neighbours separates everyone below it from everyone above.
        let weight = ranked.last()?.cumulative;
        let differences = ranked.array_windows().map(|[below, above]| {
            (above.value - below.value) * below.cumulative * (weight - below.cumulative)
        });
        Some(Sum::from_iter(differences).value() / (weight * sum))
    }

    fn weighted_sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        Sum::from_iter(
            self.rows
                .iter()
                .map(|&(value, weight)| term(value) * weight),
        )
        .value()
    }

    fn has_nan(&self) -> bool {
        self.rows.iter().any(|(value, _)| value.is_nan())
    }

    fn extreme(&self, pick: impl Fn(f64, f64) -> f64) -> Option<f64> {
        let extreme = self.rows.iter().map(|&(value, _)| value).reduce(pick)?;
        Some(if self.has_nan() {
            f64::NAN
        } else {
            canonical(extreme)
        })
    }

    /// The rows by rising value, then weight, with any NaN last.
    fn ranked(&self) -> &[Rank] {
        self.ranked.get_or_init(|| {
            let mut ranked: Vec<Rank> = (self.rows.iter())
                .map(|&(value, weight)| Rank {
                    value: canonical(value),
                    weight,
                    cumulative: 0.0,
                })
                .collect();
            ranked.sort_unstable_by(|a, b| {
                a.value
                    .total_cmp(&b.value)
                    .then(a.weight.total_cmp(&b.weight))
            });
            // Kahan's summation keeps each running total within a rounding or two of exact.
            let (mut total, mut excess) = (0.0, 0.0);
            for rank in &mut ranked {
                let step = rank.weight - excess;
                rank.cumulative = total + step;
                excess = (rank.cumulative - total) - step;
                total = rank.cumulative;
            }
            ranked
        })
    }
}

/// One zero and one NaN, so that it cannot matter which came first.
fn canonical(value: f64) -> f64 {
    if value.is_nan() {
        f64::NAN.abs()
    } else {
        value + 0.0
    }
}

impl FromIterator<f64> for CrossSection {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        Self::new(values)
    }
}
