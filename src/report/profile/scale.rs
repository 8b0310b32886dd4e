//! Which lines of a profile grow faster than the model does.
//!
//! The cost per agent of a linear step rises a few times over when the agents outgrow the caches,
//! and then levels off. That of a quadratic step rises as fast as the population, and goes on. So
//! a line is named only if its cost per agent has risen more than caches explain and still rises.

use serde::Serialize;

use super::RunProfile;
use crate::kernel::{Line, Part};

/// The most that caches are taken to multiply a cost per agent by.
const CACHE_ALLOWANCE: f64 = 6.0;
/// Over a wide range, logarithms add to that. Cost may grow as the size to this power.
const POWER_ALLOWED: f64 = 1.5;
/// The power of the size from which a cost counts as still rising.
const POWER_OF_RISING: f64 = 1.25;
/// Over a narrower range of sizes, even a quadratic step would stay within the allowance.
pub(super) const LEAST_RANGE: f64 = 8.0;
/// Less time than this may be one interruption of the thread.
const LEAST_SECONDS: f64 = 0.01;

/// Profiles of one model at several sizes, with a verdict. It displays as a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scaling {
    /// The parameter that was varied.
    pub parameter: String,
    /// Its value in each run.
    pub values: Vec<String>,
    /// What costs are compared with, or `None` if the runs are too alike for a verdict.
    pub size: Option<Size>,
    /// Each line of the last run, the slowest first.
    pub lines: Vec<Growth>,
    /// The runs, from the smallest.
    pub runs: Vec<RunProfile>,
}

/// What tells how large a run is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// The most entities at one time.
    Entities,
    /// The events fired, if the entities hardly differ between the runs.
    Events,
}

/// How one line's time changes with size.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Growth {
    /// What the line is about.
    pub part: Part,
    /// Its name.
    pub name: String,
    /// Its time in each run that has it.
    pub seconds: Vec<Option<f64>>,
    /// The power of the size that its time follows between the largest run and a clearly smaller
    /// one, if both times are known well enough: 1 is linear and 2 is quadratic.
    pub power: Option<f64>,
    /// Whether it grows faster than the size, beyond doubt.
    pub outgrows: bool,
}

impl Size {
    pub(super) fn of(self, run: &RunProfile) -> u64 {
        match self {
            Self::Entities => run.profile.peak_entities,
            Self::Events => run.profile.events,
        }
    }
}

impl Scaling {
    /// Compares runs, each of which comes with its value of `parameter`.
    pub fn new(parameter: impl Into<String>, mut runs: Vec<(String, RunProfile)>) -> Self {
        let size = [Size::Entities, Size::Events].into_iter().find(|size| {
            let sizes = || {
                runs.iter()
                    .map(|(_, run)| size.of(run))
                    .filter(|&it| it > 0)
            };
            (sizes().min().zip(sizes().max()))
                .is_some_and(|(least, most)| most as f64 >= LEAST_RANGE * least as f64)
        });
        runs.sort_by_key(|(_, run)| size.map(|size| size.of(run)));
        let (values, runs): (_, Vec<_>) = runs.into_iter().unzip();
        let by_name: Vec<_> = runs.iter().map(RunProfile::lines_by_name).collect();
        let waited = runs.last().map_or(0.0, |run| run.waited);
        let growth = |line: &Line| {
            let lines = (by_name.iter()).map(|lines| lines.get(&(line.part, &*line.name)));
            let points: Vec<_> = (lines.clone().zip(&runs))
                .filter_map(|(line, run)| Some((size?.of(run) as f64, *line?)))
                .filter(|&(size, _)| size > 0.0)
                .collect();
            let (power, outgrows) = judge(&points, waited).unwrap_or_default();
            Growth {
                part: line.part,
                name: line.name.clone(),
                seconds: lines.map(|line| Some(line?.seconds)).collect(),
                power,
                outgrows,
            }
        };
        let largest = runs.last().map_or(&[][..], |run| &run.profile.lines);
        Self {
            parameter: parameter.into(),
            values,
            size,
            lines: largest.iter().map(growth).collect(),
            runs,
        }
    }
}

impl RunProfile {
    /// Takes each line's time from `again`, the same run once more, if it was less there.
    /// Other work on the machine only ever adds to a time.
    pub fn keep_fastest(&mut self, again: &Self) {
        let (others, lines) = (again.lines_by_name(), &mut self.profile.lines);
        for line in lines.iter_mut() {
            if let Some(&other) = others.get(&(line.part, &*line.name))
                && other.seconds + other.margin < line.seconds + line.margin
            {
                *line = other.clone();
            }
        }
        lines.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        self.profile.seconds = lines.iter().map(|line| line.seconds).sum();
        self.waited = self.waited.min(again.waited);
    }

    fn lines_by_name(&self) -> rustc_hash::FxHashMap<(Part, &str), &Line> {
        let lines = self.profile.lines.iter();
        lines.map(|it| ((it.part, &*it.name), it)).collect()
    }
}

/// The power and the verdict for one line at rising sizes. On a busy machine a short run can slip
/// through where a long one cannot, so the share that the largest `waited` is not held against it.
fn judge(points: &[(f64, &Line)], waited: f64) -> Option<(Option<f64>, bool)> {
    let (&(size, largest), smaller) = points.split_last()?;
    // How many times the size has grown since a point, and the least that the time has.
    let growth = |&(from, line): &(f64, &Line)| {
        let least = (largest.seconds - largest.margin) / (line.seconds + line.margin);
        (size / from, least * (1.0 - waited))
    };
    let nearest = smaller.iter().rfind(|point| growth(point).0 >= 2.0)?;
    let (wider, slower) = growth(nearest);
    let still_rises = slower >= wider.powf(POWER_OF_RISING);
    let has_risen = smaller
        .iter()
        .map(growth)
        .any(|(wider, slower)| slower >= (wider * CACHE_ALLOWANCE).max(wider.powf(POWER_ALLOWED)));
    let power = (largest.is_precise() && nearest.1.is_precise())
        .then(|| (largest.seconds / nearest.1.seconds).log(wider));
    let outgrows = has_risen && still_rises && largest.seconds >= LEAST_SECONDS;
    Some((power, outgrows))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Profile;

    /// Runs of one line, each given as entities, events, seconds and margin.
    fn scaling(runs: impl IntoIterator<Item = (u64, u64, f64, f64)>) -> Scaling {
        let run = |(peak_entities, events, seconds, margin)| {
            let line = Line {
                name: "mingle".into(),
                seconds,
                margin,
                ..Line::default()
            };
            let profile = Profile {
                peak_entities,
                events,
                lines: vec![line],
                ..Profile::default()
            };
            let run = RunProfile {
                profile,
                ..RunProfile::default()
            };
            (peak_entities.to_string(), run)
        };
        Scaling::new("model.scale", runs.into_iter().map(run).collect())
    }

    #[test]
    fn the_verdict_follows_the_cost_per_agent() {
        // Microseconds per agent at 10,000 agents, then at ten times as many each.
        let cases: [(&str, &[f64], bool); 11] = [
            ("linear", &[1.0, 1.0, 1.0], false),
            ("constant", &[100.0, 10.0, 1.0], false),
            ("n log n", &[4.0, 5.0, 6.0, 7.0], false),
            ("falls out of the cache", &[1.0, 1.1, 5.0], false),
            ("falls out of two caches", &[1.0, 3.0, 8.0], false),
            ("has levelled off", &[1.0, 40.0, 45.0], false),
            ("one run was disturbed", &[1.0, 30.0, 1.2], false),
            ("quadratic", &[1.0, 10.0, 100.0], true),
            ("quadratic at two sizes", &[1.0, 10.0], true),
            (
                "quadratic beside linear",
                &[11.0, 20.0, 110.0, 1010.0],
                true,
            ),
            ("quadratic, with a cold start", &[20.0, 10.0, 100.0], true),
        ];
        for (name, costs, outgrows) in cases {
            let sizes = (4..).map(|power| 10_u64.pow(power));
            let runs = (sizes.zip(costs)).map(|(n, cost)| (n, 9, n as f64 * cost * 1e-6, 0.0));
            assert_eq!(scaling(runs).lines[0].outgrows, outgrows, "{name}");
        }
    }

    #[test]
    fn times_that_may_be_noise_are_not_named() {
        let outgrows = |small, large, margin| {
            scaling([(10, 1, small, margin), (100, 1, large, margin)]).lines[0].outgrows
        };
        assert!(outgrows(1e-3, 1e-1, 0.0));
        assert!(!outgrows(1e-6, 4e-3, 0.0));
        assert!(!outgrows(0.0, 2e-2, 6e-4));
    }

    #[test]
    fn waiting_for_a_processor_is_not_growth() {
        let [small, large] = [0.01, 1.0].map(|seconds| Line {
            seconds,
            ..Line::default()
        });
        let outgrows = |waited| judge(&[(1.0, &small), (10.0, &large)], waited).unwrap().1;
        assert!(outgrows(0.0) && !outgrows(0.75));
    }

    #[test]
    fn size_is_entities_or_else_events_in_any_order_given() {
        let queue = scaling([(3, 1000, 9.0, 0.0), (3, 10, 9e-4, 0.0)]);
        assert_eq!(queue.size, Some(Size::Events));
        assert_eq!(queue.lines[0].seconds, [Some(9e-4), Some(9.0)]);
        assert!((queue.lines[0].power.unwrap() - 2.0).abs() < 1e-12);
        assert!((queue.to_string()).contains("`mingle` grows faster than the number of events"));

        let alike = scaling([(10, 1, 1.0, 0.0), (30, 1, 900.0, 0.0)]);
        assert_eq!((alike.size, alike.lines[0].outgrows), (None, false));
        assert!(alike.to_string().contains("No verdict"));
    }
}
