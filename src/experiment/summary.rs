//! Means and paired differences with their intervals, in memory that does not grow with the runs.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Found, Plan};
use crate::{
    base::wording::some_of,
    kernel::Results,
    model::{Invalid, scenario::BASELINE},
    stats::Interval,
};

/// An experiment's answer, as `--json` prints it. Nothing in it depends on the wall clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Summary {
    /// By case, then in the model's order.
    pub measures: Vec<Estimate>,
    /// Each case less the baseline at the same sweep point, replication by replication.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub differences: Vec<Estimate>,
    /// Where each case of a sweep or a search lies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<Point>,
    /// What a search found, for each scenario and sweep point.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub search: Vec<Found>,
    /// What `warm_up: Auto` came to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warm_up: Option<f64>,
    /// Reasons to doubt the results.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The mean of one measure in one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The case's name.
    pub scenario: String,
    /// The measure's name.
    pub name: String,
    /// `None` if no replication had data.
    pub mean: Option<f64>,
    /// Half the width of the 95% interval. It takes two values.
    pub half_width: Option<f64>,
    /// How many replications had data.
    pub replications: u64,
    /// With batch means, how many batches had data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batches: Option<u64>,
}

/// The place of a case in a sweep or a search.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The case's name.
    pub scenario: String,
    /// The name of the scenario that is swept.
    pub of: String,
    /// Each parameter's value by path: a number, or else its text.
    pub values: IndexMap<String, serde_json::Value>,
}

/// One case's runs so far.
#[derive(Default)]
pub(super) struct Totals {
    pub means: IndexMap<String, Interval>,
    pub differences: IndexMap<String, Interval>,
    /// The measures whose batches are not independent.
    correlated: Vec<String>,
}

impl Totals {
    /// Adds a run, given as the measures of each of its batches, with its baseline's if it has one.
    pub fn add(&mut self, run: &[Results], baseline: Option<&[Results]>) {
        for (batch, results) in run.iter().enumerate() {
            let baseline = baseline.and_then(|baseline| baseline.get(batch));
            for (name, &value) in results {
                record(&mut self.means, name, value);
                if let Some(&base) = baseline.and_then(|baseline| baseline.get(name)) {
                    record(
                        &mut self.differences,
                        name,
                        value.zip(base).map(|(a, b)| a - b),
                    );
                }
            }
        }
        if run.len() > 2 {
            let values = |name: &String| run.iter().filter_map(|batch| *batch.get(name)?).collect();
            let names = self.means.keys().filter(|name| is_correlated(values(name)));
            self.correlated = names.cloned().collect();
        }
    }

    /// Refuses the measure named at `path` in the scenario file if the model has none of that name.
    pub fn check(&self, measure: &str, path: &[&str]) -> Result<(), Invalid> {
        match self.means.contains_key(measure) {
            true => Ok(()),
            false => Err(Invalid::unknown(
                path,
                "measure",
                measure,
                self.means.keys(),
            )),
        }
    }
}

fn record(intervals: &mut IndexMap<String, Interval>, name: &str, value: Option<f64>) {
    let interval = match intervals.get_mut(name) {
        Some(interval) => interval,
        None => intervals.entry(name.to_owned()).or_default(),
    };
    value.into_iter().for_each(|value| interval.record(value));
}

/// Von Neumann's test of successive differences, one-sided at 1%.
fn is_correlated(values: Vec<f64>) -> bool {
    let count = values.len() as f64;
    let sd = values
        .iter()
        .copied()
        .collect::<Interval>()
        .sd()
        .unwrap_or(0.0);
    let steps: f64 = values
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).powi(2))
        .sum();
    let correlation = 1.0 - steps / (2.0 * sd * sd * (count - 1.0));
    count > 2.0 && correlation > 2.326 * ((count - 2.0) / (count * count - 1.0)).sqrt()
}

/// Sums up runs that come by replication, each baseline before the cases compared with it.
#[derive(Default)]
pub(super) struct Ledger {
    pub totals: Vec<Totals>,
    baseline: Vec<Results>,
}

impl Ledger {
    /// Adds a run of the case at `index` in `plan`.
    pub fn add(&mut self, plan: &Plan, index: usize, run: Vec<Results>) {
        self.totals.resize_with(plan.cases.len(), Totals::default);
        let is_baseline = plan.cases[index].scenario == BASELINE;
        let baseline = (plan.compared && !is_baseline).then_some(&self.baseline[..]);
        self.totals[index].add(&run, baseline);
        if is_baseline {
            self.baseline = run;
        }
    }

    pub fn summary(&self, plan: &Plan) -> Summary {
        let mut summary = Summary {
            warm_up: plan.found_warm_up,
            warnings: plan.warnings.clone(),
            ..Summary::default()
        };
        for (case, totals) in plan.cases.iter().zip(&self.totals) {
            let estimate = |(name, interval): (&String, &Interval)| Estimate {
                scenario: case.name.clone(),
                name: name.clone(),
                mean: interval.mean(),
                half_width: interval.half_width(),
                replications: interval.count().min(case.replications.into()),
                batches: plan.batches.map(|_| interval.count()),
            };
            summary.measures.extend(totals.means.iter().map(estimate));
            summary
                .differences
                .extend(totals.differences.iter().map(estimate));
            if !case.point.is_empty() {
                let typed =
                    |text: &str| text.parse().map_or(text.into(), serde_json::Value::Number);
                summary.points.push(Point {
                    scenario: case.name.clone(),
                    of: case.scenario.clone(),
                    values: (case.point.iter())
                        .map(|(path, text)| (path.clone(), typed(text)))
                        .collect(),
                });
            }
            if !totals.correlated.is_empty() {
                summary.warnings.push(format!(
                    "in `{}`, successive batches of {} are correlated, so the interval may be too \
                     narrow; use fewer batches or a longer run",
                    case.name,
                    some_of(&totals.correlated, 3),
                ));
            }
        }
        summary
    }
}

impl Summary {
    /// Whether the case of this name is what a search found.
    pub(crate) fn is_answer(&self, case: &str) -> bool {
        self.search.iter().any(|it| it.at.as_deref() == Some(case))
    }

    /// The text that `--json` prints and `results.json` holds.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("all keys are text") + "\n"
    }
}
