//! The smallest whole value of a parameter at which a measure meets a target.
//!
//! The search bisects, so it assumes that a value above one that meets the target meets it too. At
//! each value the replications double until the interval is clear of the target. The chance of
//! error is shared out among every look at every value that might be tried (Bonferroni).

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{cases::Ready, error::Result, precision::FIRST_ROUND, runner::Runner};
use crate::{
    model::{
        Model,
        scenario::{
            Goal,
            design::{Parameter, Search},
        },
    },
    stats::Interval,
};

/// What a search found for one scenario at one sweep point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    /// The name of the case that was searched.
    pub scenario: String,
    /// The path of the parameter.
    pub parameter: String,
    /// The measure that was judged.
    pub measure: String,
    /// What was wanted of its mean.
    pub target: Goal,
    /// The smallest value that meets the target, or `None` if none in the range does.
    pub value: Option<i32>,
    /// The name of the case that has this value.
    pub at: Option<String>,
    /// The chance that the answer is right, or `None` if it was too close to call.
    pub confidence: Option<f64>,
}

pub(super) fn run<M: Model + DeserializeOwned>(
    runner: &mut Runner<M>,
    base: &Ready<M>,
    parameter: &Parameter,
    search: &Search,
) -> Result<Found> {
    let experiment = runner.experiment;
    let first = FIRST_ROUND.min(search.at_most).max(experiment.replications);
    let double = |&count: &u32| (count < search.at_most).then(|| (2 * count).min(search.at_most));
    let counts: Vec<_> = std::iter::successors(Some(first), double).collect();
    // The answer lies from `low` to `high`, where one past the range stands for none.
    let (mut low, mut high) = (i64::from(search.from), i64::from(search.to) + 1);
    let looks = ((high - low).ilog2() + 1) * counts.len() as u32;
    // A look can err on one side only, and an interval has two.
    let confidence = 1.0 - 2.0 * (1.0 - search.confidence) / f64::from(looks);
    let (mut at, mut low_is_sure, mut high_is_sure) = (None, true, true);
    let first_case = runner.plan.cases.len();
    while low < high {
        let value = low + (high - 1 - low) / 2;
        let index = runner.add_case(experiment.at_value(base, value as i32)?);
        let (mut meets, mut is_sure) = (false, false);
        for &count in &counts {
            runner.replicate(index, count)?;
            let totals = &runner.ledger.totals[index];
            (totals.check(&search.measure, &["search", "measure"]))
                .map_err(|invalid| experiment.document.refuse(invalid))?;
            (meets, is_sure) = judge(&totals.means[&search.measure], search.target, confidence);
            if is_sure {
                break;
            }
        }
        if meets {
            (high, high_is_sure) = (value, is_sure);
            at = Some(runner.plan.cases[index].name.clone());
        } else {
            (low, low_is_sure) = (value + 1, is_sure);
        }
    }
    runner.sort_cases_from(first_case, |case| {
        case.point[&*parameter.path].parse::<i32>().ok()
    });
    let is_sure = low_is_sure && high_is_sure;
    if !is_sure {
        let close = if high_is_sure { low - 1 } else { high };
        runner.warn(format_args!(
            "in `{}`, {close} is too close to call after {} replications, so the answer goes by \
             its mean; raise `at_most`, or make the runs longer",
            base.case.name,
            counts[counts.len() - 1],
        ));
    }
    Ok(Found {
        scenario: base.case.name.clone(),
        parameter: parameter.path.to_string(),
        measure: search.measure.clone(),
        target: search.target,
        value: at.is_some().then_some(high as i32),
        at,
        confidence: is_sure.then_some(search.confidence),
    })
}

/// Whether the mean meets the goal, and whether all of its interval agrees.
fn judge(interval: &Interval, goal: Goal, confidence: f64) -> (bool, bool) {
    let mean = interval.mean().unwrap_or(f64::NAN);
    let margin = match goal {
        Goal::AtLeast(least) => mean - least,
        Goal::AtMost(most) => most - mean,
    };
    let is_sure = (interval.half_width_at(confidence)).is_some_and(|width| margin.abs() >= width);
    (margin >= 0.0, is_sure)
}
