//! Checks a [`Law`] and works out, once, its moments, its range and how to sample it.
//!
//! A sampler never gives a value outside the stated range, rounding included.

use rand::{Rng, RngExt};
use rand_distr::{Beta, Gamma, Poisson, StandardNormal};

use super::Law;
use super::stream::{exponential, unit};
use super::truncated::TruncatedNormal;
use crate::stats::Sum;

const INFINITY: f64 = f64::INFINITY;

/// How far probabilities may sum from 1: enough for thirds typed to six places.
const PROBABILITY_SLACK: f64 = 1e-5;

/// A value, or the fault in a field and its remedy.
type Checked<T> = Result<T, String>;

#[derive(Debug)]
pub(super) struct Prepared {
    pub sampler: Sampler,
    pub mean: f64,
    pub variance: f64,
    pub min: f64,
    pub max: f64,
}

#[derive(Debug)]
pub(super) enum Sampler {
    Constant,
    Uniform,
    Triangular { share_below_mode: f64 },
    Exponential,
    Gamma(Gamma<f64>),
    Normal { sd: f64 },
    Truncated(TruncatedNormal),
    LogNormal { log_mean: f64, log_sd: f64 },
    Weibull { power: f64, scale: f64 },
    Beta(Beta<f64>),
    Pareto { power: f64 },
    Poisson(Poisson<f64>),
    Discrete { values: Vec<f64>, cuts: Vec<f64> },
    Empirical(Vec<f64>),
    Sequence(Vec<f64>),
}

impl Prepared {
    pub fn new(law: &Law) -> Checked<Self> {
        match *law {
            Law::Constant(value) => finite("value", value).map(constant),
            Law::Uniform { min, max } => {
                let width = width(min, max)?;
                let moments = (min + width / 2.0, width * width / 12.0);
                Ok(prepared(Sampler::Uniform, moments, (min, max)))
            }
            Law::Triangular { min, mode, max } => triangular(min, mode, max),
            Law::Exponential { mean } => {
                let moments = (positive("mean", mean)?, mean * mean);
                Ok(prepared(Sampler::Exponential, moments, (0.0, INFINITY)))
            }
            Law::Erlang { phases, mean } => {
                gamma(positive("mean", mean)?, positive("phases", phases.into())?)
            }
            Law::Gamma { mean, sd } | Law::LogNormal { mean, sd } if sd == 0.0 => {
                positive("mean", mean).map(constant)
            }
            Law::Gamma { mean, sd } => gamma(mean, 1.0 / squared_variation(mean, sd)?),
            Law::Normal { mean, sd, min, max } => normal(mean, sd, min, max),
            Law::LogNormal { mean, sd } => {
                let log_variance = libm::log1p(squared_variation(mean, sd)?);
                let sampler = Sampler::LogNormal {
                    log_mean: libm::log(mean) - log_variance / 2.0,
                    log_sd: log_variance.sqrt(),
                };
                Ok(prepared(sampler, (mean, sd * sd), (0.0, INFINITY)))
            }
            Law::Weibull { shape, scale } => weibull(shape, scale),
            Law::Beta {
                alpha,
                beta,
                min,
                max,
            } => stretched_beta(alpha, beta, min.unwrap_or(0.0), max.unwrap_or(1.0)),
            Law::Pareto { shape, scale } => pareto(shape, scale),
            Law::Poisson { mean } if not_negative("mean", mean)? == 0.0 => Ok(constant(0.0)),
            Law::Poisson { mean } => {
                let poisson = Poisson::new(mean)
                    .map_err(|_| format!("`mean` is {mean:?}; give a number below 1e19"))?;
                Ok(prepared(
                    Sampler::Poisson(poisson),
                    (mean, mean),
                    (0.0, INFINITY),
                ))
            }
            Law::Discrete {
                ref values,
                ref probabilities,
            } => discrete(values, probabilities),
            Law::Empirical(ref values) => equally_likely(Sampler::Empirical, values),
            Law::Sequence(ref values) => equally_likely(Sampler::Sequence, values),
        }
    }

    /// Draws a value. Only a sequence uses `turn`, the place of its next value.
    #[inline(never)]
    pub fn sample(&self, turn: &mut usize, rng: &mut (impl Rng + ?Sized)) -> f64 {
        let (min, max) = (self.min, self.max);
        let stretch = |share: f64| min + share * (max - min);
        let value = match self.sampler {
            Sampler::Constant => self.mean,
            Sampler::Uniform => stretch(unit(rng.next_u64())),
            Sampler::Triangular { share_below_mode } => {
                let share = unit(rng.next_u64());
                let rising = (share * share_below_mode).sqrt();
                let falling = 1.0 - ((1.0 - share) * (1.0 - share_below_mode)).sqrt();
                stretch(if share < share_below_mode {
                    rising
                } else {
                    falling
                })
            }
            Sampler::Exponential => exponential(rng, self.mean),
            Sampler::Gamma(ref gamma) => rng.sample(gamma),
            Sampler::Normal { sd } => self.mean + sd * rng.sample::<f64, _>(StandardNormal),
            Sampler::Truncated(ref normal) => normal.sample(rng),
            Sampler::LogNormal { log_mean, log_sd } => {
                libm::exp(log_mean + log_sd * rng.sample::<f64, _>(StandardNormal))
            }
            Sampler::Weibull { power, scale } => {
                scale * libm::exp(power * libm::log(exponential(rng, 1.0)))
            }
            Sampler::Beta(ref beta) => stretch(rng.sample(beta)),
            Sampler::Pareto { power } => min * libm::exp(exponential(rng, power)),
            Sampler::Poisson(ref poisson) => rng.sample(poisson),
            Sampler::Discrete {
                ref values,
                ref cuts,
            } => {
                let share = unit(rng.next_u64());
                values[cuts.partition_point(|&cut| cut <= share)]
            }
            Sampler::Empirical(ref values) => {
                values[((u128::from(rng.next_u64()) * values.len() as u128) >> 64) as usize]
            }
            Sampler::Sequence(ref values) => {
                let value = values[*turn];
                *turn = if *turn + 1 == values.len() {
                    0
                } else {
                    *turn + 1
                };
                value
            }
        };
        value.clamp(min, max)
    }
}

fn prepared(sampler: Sampler, (mean, variance): (f64, f64), (min, max): (f64, f64)) -> Prepared {
    Prepared {
        sampler,
        mean,
        variance,
        min,
        max,
    }
}

fn constant(value: f64) -> Prepared {
    prepared(Sampler::Constant, (value, 0.0), (value, value))
}

fn triangular(min: f64, mode: f64, max: f64) -> Checked<Prepared> {
    let width = width(min, max)?;
    within("mode", mode, min, max)?;
    if width == 0.0 {
        return Ok(constant(mode));
    }
    let rise = mode - min;
    let sampler = Sampler::Triangular {
        share_below_mode: rise / width,
    };
    let variance = (width * width + rise * (rise - width)) / 18.0;
    Ok(prepared(
        sampler,
        (min + (rise + width) / 3.0, variance),
        (min, max),
    ))
}

fn gamma(mean: f64, shape: f64) -> Checked<Prepared> {
    let scale = mean / shape;
    let gamma = Gamma::new(shape, scale)
        .map_err(|_| format!("`mean` is {mean:?}, too small to compute with; use smaller units"))?;
    Ok(prepared(
        Sampler::Gamma(gamma),
        (mean, mean * scale),
        (0.0, INFINITY),
    ))
}

fn normal(mean: f64, sd: f64, min: Option<f64>, max: Option<f64>) -> Checked<Prepared> {
    finite("mean", mean)?;
    not_negative("sd", sd)?;
    let min = min.map_or(Ok(-INFINITY), |min| finite("min", min))?;
    let max = max.map_or(Ok(INFINITY), |max| finite("max", max))?;
    ordered(min, max)?;
    if sd == 0.0 {
        return within("mean", mean, min, max).map(constant);
    }
    if min == max {
        return Ok(constant(min));
    }
    if (min, max) == (-INFINITY, INFINITY) {
        return Ok(prepared(
            Sampler::Normal { sd },
            (mean, sd * sd),
            (min, max),
        ));
    }
    let normal = TruncatedNormal::new(mean, sd, min, max).ok_or_else(|| {
        format!(
            "`sd` is {sd:?}, out of all scale with the bounds; check the units, or use Constant"
        )
    })?;
    let moments = normal.moments();
    Ok(prepared(Sampler::Truncated(normal), moments, (min, max)))
}

fn weibull(shape: f64, scale: f64) -> Checked<Prepared> {
    let power = 1.0 / positive("shape", shape)?;
    let mean = positive("scale", scale)? * libm::tgamma(1.0 + power);
    let log_ratio = libm::lgamma(1.0 + 2.0 * power) - 2.0 * libm::lgamma(1.0 + power);
    let moments = (mean, mean * mean * libm::expm1(log_ratio).max(0.0));
    Ok(prepared(
        Sampler::Weibull { power, scale },
        moments,
        (0.0, INFINITY),
    ))
}

fn stretched_beta(alpha: f64, beta: f64, min: f64, max: f64) -> Checked<Prepared> {
    let total = positive("alpha", alpha)? + positive("beta", beta)?;
    let sampler = Sampler::Beta(Beta::new(alpha, beta).map_err(|error| error.to_string())?);
    let width = width(min, max)?;
    let (below, above) = (width * (alpha / total), width * (beta / total));
    Ok(prepared(
        sampler,
        (min + below, below * above / (total + 1.0)),
        (min, max),
    ))
}

fn pareto(shape: f64, scale: f64) -> Checked<Prepared> {
    let power = 1.0 / positive("shape", shape)?;
    // Dividing by zero gives the infinite moments of a heavy tail.
    let mean = positive("scale", scale)? * shape / (shape - 1.0).max(0.0);
    let variance = mean * mean / (shape * (shape - 2.0).max(0.0));
    Ok(prepared(
        Sampler::Pareto { power },
        (mean, variance),
        (scale, INFINITY),
    ))
}

fn discrete(values: &[f64], probabilities: &[f64]) -> Checked<Prepared> {
    list(values)?;
    if values.len() != probabilities.len() {
        return Err(format!(
            "`values` has {} entries and `probabilities` has {}; give one probability for each value",
            values.len(),
            probabilities.len()
        ));
    }
    if let Some(place) = probabilities.iter().position(|p| !(0.0..=1.0).contains(p)) {
        return Err(format!(
            "entry {} of `probabilities` is {:?}; give a number from 0 to 1",
            place + 1,
            probabilities[place]
        ));
    }
    let total = Sum::from_iter(probabilities).value();
    if (total - 1.0).abs() > PROBABILITY_SLACK {
        return Err(format!(
            "`probabilities` sum to {}; make them sum to 1",
            total as f32
        ));
    }
    let outcomes = values.iter().copied().zip(probabilities.iter().copied());
    let possible = outcomes.filter(|&(_, probability)| probability > 0.0);
    let mut cuts: Vec<f64> = (possible.clone())
        .scan(0.0, |so_far, (_, probability)| {
            *so_far += probability;
            Some(*so_far / total)
        })
        .collect();
    cuts.pop();
    let values = possible.clone().map(|(value, _)| value).collect();
    Ok(weighted(
        Sampler::Discrete { values, cuts },
        possible,
        total,
    ))
}

fn equally_likely(sampler: fn(Vec<f64>) -> Sampler, values: &[f64]) -> Checked<Prepared> {
    list(values)?;
    let outcomes = values.iter().map(|&value| (value, 1.0));
    Ok(weighted(
        sampler(values.to_vec()),
        outcomes,
        values.len() as f64,
    ))
}

/// Describes a list of (value, weight) whose weights sum to `total`.
fn weighted(
    sampler: Sampler,
    outcomes: impl Iterator<Item = (f64, f64)> + Clone,
    total: f64,
) -> Prepared {
    let expect = |term: &dyn Fn(f64) -> f64| {
        Sum::from_iter(outcomes.clone().map(|(value, weight)| term(value) * weight)).value() / total
    };
    let (min, max) = (outcomes.clone()).fold((INFINITY, -INFINITY), |(min, max), (value, _)| {
        (min.min(value), max.max(value))
    });
    let mean = expect(&|value| value).clamp(min, max);
    let variance = expect(&|value| (value - mean) * (value - mean));
    prepared(sampler, (mean, variance), (min, max))
}

fn require(holds: bool, field: &str, value: f64, wanted: &str) -> Checked<f64> {
    if holds {
        Ok(value)
    } else {
        Err(format!("`{field}` is {value:?}; give {wanted}"))
    }
}

fn finite(field: &str, value: f64) -> Checked<f64> {
    require(value.is_finite(), field, value, "a finite number")
}

fn positive(field: &str, value: f64) -> Checked<f64> {
    let holds = finite(field, value)? >= f64::MIN_POSITIVE;
    require(holds, field, value, "a number above 0")
}

fn not_negative(field: &str, value: f64) -> Checked<f64> {
    require(finite(field, value)? >= 0.0, field, value, "0 or more")
}

fn within(field: &str, value: f64, min: f64, max: f64) -> Checked<f64> {
    let wanted = format!("a number from `min` ({min:?}) to `max` ({max:?})");
    require((min..=max).contains(&value), field, value, &wanted)
}

fn ordered(min: f64, max: f64) -> Checked<()> {
    if min > max {
        return Err(format!(
            "`min` is {min:?}, above `max`, which is {max:?}; swap them"
        ));
    }
    Ok(())
}

fn width(min: f64, max: f64) -> Checked<f64> {
    ordered(finite("min", min)?, finite("max", max)?)?;
    require(
        (max - min).is_finite(),
        "max",
        max,
        "a number nearer to `min`",
    )?;
    Ok(max - min)
}

/// (sd / mean)², which fixes the shape of a gamma or lognormal distribution.
fn squared_variation(mean: f64, sd: f64) -> Checked<f64> {
    let ratio = not_negative("sd", sd)? / positive("mean", mean)?;
    require(
        (ratio * ratio).is_normal(),
        "sd",
        sd,
        "a number nearer in size to `mean`",
    )?;
    Ok(ratio * ratio)
}

fn list(values: &[f64]) -> Checked<()> {
    if values.is_empty() {
        return Err("the list of values is empty; give at least one".into());
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(place) => Err(format!(
            "value {} is {:?}; give a finite number",
            place + 1,
            values[place]
        )),
        None => Ok(()),
    }
}
