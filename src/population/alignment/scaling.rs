//! Scaling one cell's probabilities so that the expected total meets a target.
//!
//! Input is checked before anything is changed.

use super::{AlignError, Quantity, Report, Target, find_shift};
use crate::stats::Sum;

/// A shift of logits that takes any probability strictly between 0 and 1 to 0 or 1.
const MAX_SHIFT: f64 = 1024.0;
/// How far from 1 the sum of shares or of a row may be.
const SUM_TOLERANCE: f64 = 1e-6;
const MAX_SWEEPS: usize = 2000;

/// Multiplies every probability by the one factor that brings their weighted sum to the target.
///
/// A product may exceed 1. It is left so, but counts as 1 in the report, which then shows the
/// shortfall that drawing will have. [`scale_logits`] has no such loss.
pub fn scale_multiplicatively(
    probabilities: &mut [f64],
    weights: Option<&[f64]>,
    target: Target,
) -> Result<Report, AlignError> {
    let (weights, goal) = check_binary(probabilities, weights, target)?;
    let before = weights.sum(probabilities.iter().copied());
    if before > 0.0 {
        probabilities
            .iter_mut()
            .for_each(|p| *p = *p / before * goal);
    }
    let achieved = weights.sum(probabilities.iter().map(|p| p.min(1.0)));
    Ok(Report::new(goal, achieved))
}

/// Adds to every probability's logit the one shift that brings their weighted sum to the target.
///
/// Probabilities of exactly 0 and 1 stay, unless the target is nobody or a share of 1.
///
/// ```
/// use evenfall::population::alignment::{Target, scale_logits};
///
/// let mut probabilities = [0.1, 0.5];
/// scale_logits(&mut probabilities, None, Target::Share(0.5))?;
/// assert!((probabilities[0] - 0.25).abs() < 1e-12 && (probabilities[1] - 0.75).abs() < 1e-12);
/// # Ok::<(), evenfall::population::alignment::AlignError>(())
/// ```
pub fn scale_logits(
    probabilities: &mut [f64],
    weights: Option<&[f64]>,
    target: Target,
) -> Result<Report, AlignError> {
    let (weights, goal) = check_binary(probabilities, weights, target)?;
    if let Some(outcome) = target.outcome_of_all() {
        probabilities.fill(outcome.into());
        return Ok(Report::new(goal, goal));
    }
    let found = find_shift(goal, MAX_SHIFT, |shift| {
        weights.sum(probabilities.iter().copied().map(shifter(shift)))
    })?;
    let shifted = shifter(found.shift);
    probabilities.iter_mut().for_each(|p| *p = shifted(*p));
    Ok(found.report)
}

fn shifter(shift: f64) -> impl Fn(f64) -> f64 {
    // Half for each outcome, so that neither factor overflows.
    let (yes, no) = (libm::exp(shift / 2.0), libm::exp(-shift / 2.0));
    move |p| p * yes / (p * yes + (1.0 - p) * no)
}

/// Logit scaling for several classes: multiplies each class's probabilities by a factor of its own,
/// keeping each row's sum at 1, so that the classes have the given shares. Returns a report per
/// class.
///
/// A probability of 0 stays, unless the row has no other class with a share above 0. Shares that
/// the zeros put out of reach show as shortfalls.
pub fn scale_class_logits(
    rows: &mut [impl AsMut<[f64]>],
    weights: Option<&[f64]>,
    shares: &[f64],
) -> Result<Vec<Report>, AlignError> {
    let weights = Weights::new(weights, rows.len())?;
    let all_shares = check_classes(rows, shares)?;
    let goals = shares
        .iter()
        .map(|share| share / all_shares * weights.total);
    let mut reports: Vec<_> = goals.map(|goal| Report::new(goal, 0.0)).collect();
    for row in rows.iter_mut().map(AsMut::as_mut) {
        let unwanted = row.iter_mut().zip(shares).filter(|pair| *pair.1 == 0.0);
        unwanted.for_each(|(p, _)| *p = 0.0);
        if row.iter().all(|&p| p == 0.0) {
            row.copy_from_slice(shares);
        }
        normalise(row);
    }
    for _ in 0..MAX_SWEEPS {
        let mut settled = true;
        for (class, report) in reports.iter_mut().enumerate() {
            let achieved = weights.sum(column(rows, class));
            let slope = weights.sum(column(rows, class).map(|p| p * (1.0 - p)));
            let gap = report.target - achieved;
            if gap.abs() <= 1e-13 * weights.total || slope == 0.0 {
                continue;
            }
            // Out of reach: since the last sweep, the other classes undid all of its step.
            settled &= (achieved - report.achieved).abs() <= 1e-6 * slope.min(gap.abs());
            report.achieved = achieved;
            // Newton's step for this class's shift, damped to ln(1 + step): a logistic's slope
            // changes by at most a factor of e per unit, so this never overshoots.
            let step = (1.0 + gap.abs() / slope).min(1e12);
            let factor = if gap > 0.0 { step } else { 1.0 / step };
            for row in rows.iter_mut().map(AsMut::as_mut) {
                row[class] *= factor;
                normalise(row);
            }
        }
        if settled {
            break;
        }
    }
    for (class, report) in reports.iter_mut().enumerate() {
        *report = Report::new(report.target, weights.sum(column(rows, class)));
    }
    Ok(reports)
}

fn column(rows: &mut [impl AsMut<[f64]>], class: usize) -> impl Iterator<Item = f64> {
    rows.iter_mut().map(move |row| row.as_mut()[class])
}

fn normalise(row: &mut [f64]) {
    let sum: f64 = row.iter().sum();
    row.iter_mut().for_each(|p| *p /= sum);
}

/// Checked weights, one per row, or none for weights of 1.
struct Weights<'a> {
    each: Option<&'a [f64]>,
    total: f64,
}

impl<'a> Weights<'a> {
    fn new(each: Option<&'a [f64]>, rows: usize) -> Result<Self, AlignError> {
        let mut total = rows as f64;
        if let Some(weights) = each {
            check_length(weights, rows, || "weights".to_owned())?;
            check_each(Quantity::Weight, weights, |row| format!("row {row}"))?;
            total = weights.iter().sum::<Sum>().value();
            Quantity::Weight.check(total, || "the whole cell".to_owned())?;
        }
        Ok(Self { each, total })
    }

    fn sum(&self, values: impl Iterator<Item = f64>) -> f64 {
        let sum: Sum = match self.each {
            Some(weights) => values.zip(weights).map(|(x, weight)| x * weight).sum(),
            None => values.sum(),
        };
        sum.value()
    }
}

/// Returns the weights and the target as an amount of weight.
fn check_binary<'a>(
    probabilities: &[f64],
    weights: Option<&'a [f64]>,
    target: Target,
) -> Result<(Weights<'a>, f64), AlignError> {
    target.check(|| "the target".to_owned())?;
    check_each(Quantity::Probability, probabilities, |row| {
        format!("row {row}")
    })?;
    let weights = Weights::new(weights, probabilities.len())?;
    let goal = target.amount(weights.total);
    Ok((weights, goal))
}

/// Returns the sum of the shares.
fn check_classes(rows: &mut [impl AsMut<[f64]>], shares: &[f64]) -> Result<f64, AlignError> {
    for (number, row) in rows.iter_mut().map(AsMut::as_mut).enumerate() {
        check_length(row, shares.len(), || format!("classes in row {number}"))?;
        check_each(Quantity::Probability, row, |_| format!("row {number}"))?;
        check_sum(row, || format!("the probabilities of row {number}"))?;
    }
    check_each(Quantity::Share, shares, |class| format!("class {class}"))?;
    check_sum(shares, || "the shares".to_owned())
}

fn check_each(
    quantity: Quantity,
    values: &[f64],
    owner: impl Fn(usize) -> String,
) -> Result<(), AlignError> {
    let mut values = values.iter().enumerate();
    values.try_for_each(|(place, &value)| quantity.check(value, || owner(place)))
}

fn check_sum(values: &[f64], owner: impl Fn() -> String) -> Result<f64, AlignError> {
    let sum: f64 = values.iter().sum();
    if (sum - 1.0).abs() > SUM_TOLERANCE {
        return Err(AlignError::NotOne {
            owner: owner(),
            sum,
        });
    }
    Ok(sum)
}

fn check_length(
    values: &[f64],
    expected: usize,
    what: impl Fn() -> String,
) -> Result<(), AlignError> {
    let found = values.len();
    if found != expected {
        return Err(AlignError::Length {
            what: what(),
            found,
            expected,
        });
    }
    Ok(())
}
