//! Distributions as a modeller writes them, and the ways in which one can be wrong.

use serde::{Deserialize, Serialize};

/// A family of distributions with its parameters, spelled as in a scenario file and not yet
/// checked. [`Dist::new`](super::Dist::new) checks it.
///
/// Every number must be finite. An `sd` of 0, or a `min` equal to `max`, gives a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Law {
    /// Always this value.
    Constant(f64),
    /// Equally likely anywhere between two bounds.
    Uniform {
        /// The lowest value.
        min: f64,
        /// The highest value.
        max: f64,
    },
    /// A density that rises in a line to its mode and falls in another.
    Triangular {
        /// The lowest value.
        min: f64,
        /// The most likely value.
        mode: f64,
        /// The highest value.
        max: f64,
    },
    /// The time between events that happen at a constant rate.
    Exponential {
        /// One over the rate.
        mean: f64,
    },
    /// A sum of equal exponential phases.
    Erlang {
        /// The number of phases, often called k.
        phases: u32,
        /// The mean of the whole sum.
        mean: f64,
    },
    /// The gamma distribution with shape (mean / sd)² and scale sd² / mean.
    Gamma {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
    /// The normal distribution, truncated (not clamped) to any bounds given.
    Normal {
        /// The mean before truncation.
        mean: f64,
        /// The standard deviation before truncation.
        sd: f64,
        /// The lowest value.
        min: Option<f64>,
        /// The highest value.
        max: Option<f64>,
    },
    /// A value whose logarithm is normal.
    LogNormal {
        /// The mean of the value itself.
        mean: f64,
        /// The standard deviation of the value itself.
        sd: f64,
    },
    /// Exceeds x with probability exp(-(x / scale)^shape).
    Weibull {
        /// Above 1 the hazard rises with age, below 1 it falls.
        shape: f64,
        /// The value that 63.2% fall below.
        scale: f64,
    },
    /// The beta distribution, stretched to any bounds given.
    Beta {
        /// The first shape, which pulls toward `max`.
        alpha: f64,
        /// The second shape, which pulls toward `min`.
        beta: f64,
        /// The lowest value, 0 unless given.
        min: Option<f64>,
        /// The highest value, 1 unless given.
        max: Option<f64>,
    },
    /// Exceeds x with probability (scale / x)^shape.
    Pareto {
        /// The tail index: the mean is infinite up to 1, the variance up to 2.
        shape: f64,
        /// The lowest value.
        scale: f64,
    },
    /// A count of independent events.
    Poisson {
        /// The mean count.
        mean: f64,
    },
    /// One of a list of values, each with its own probability.
    Discrete {
        /// The possible values.
        values: Vec<f64>,
        /// One for each value, summing to 1.
        probabilities: Vec<f64>,
    },
    /// One of these observations, all equally likely.
    Empirical(Vec<f64>),
    /// These values in turn, starting again after the last. Uses no random numbers.
    Sequence(Vec<f64>),
}

/// Why a distribution was refused. The message names the field, its value and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{family}: {fault}")]
pub struct DistError {
    family: &'static str,
    fault: String,
}

impl Law {
    pub(super) fn error(&self, fault: String) -> DistError {
        let family = match self {
            Self::Constant(_) => "Constant",
            Self::Uniform { .. } => "Uniform",
            Self::Triangular { .. } => "Triangular",
            Self::Exponential { .. } => "Exponential",
            Self::Erlang { .. } => "Erlang",
            Self::Gamma { .. } => "Gamma",
            Self::Normal { .. } => "Normal",
            Self::LogNormal { .. } => "LogNormal",
            Self::Weibull { .. } => "Weibull",
            Self::Beta { .. } => "Beta",
            Self::Pareto { .. } => "Pareto",
            Self::Poisson { .. } => "Poisson",
            Self::Discrete { .. } => "Discrete",
            Self::Empirical(_) => "Empirical",
            Self::Sequence(_) => "Sequence",
        };
        DistError { family, fault }
    }
}
