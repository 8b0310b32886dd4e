//! Refuses a network that asks for more events or snapshots than any run could get through, which
//! is nearly always a slip of a unit or an exponent.

use super::{Checked, Plan, ensure};
use crate::{
    base::can_allocate,
    model::Setup,
    queueing::run::{
        arrivals::{SourceState, Timing},
        station::StationState,
    },
};

/// Of any one kind in one run: about a day of computing.
const MAX_EVENTS: f64 = 1e12;
/// Snapshots times stations.
const MAX_SNAPSHOTS: f64 = 1e9;
const BYTES_PER_CUSTOMER: f64 = 300.0;

impl SourceState {
    /// How many customers are expected in a span of time.
    fn expected(&self, from: f64, to: f64) -> f64 {
        let arrivals = match &self.timing {
            Timing::Gaps { gap, first } => 1.0 + (to - first.unwrap_or(from)) / gap.mean(),
            Timing::Rates { curve, .. } => curve.expected_by(to) - curve.expected_by(from),
            Timing::Trace { rows, .. } => rows.len() as f64,
            Timing::Population(population) => f64::from(*population),
        };
        (arrivals * self.batch_size()).min(self.remaining as f64)
    }

    fn batch_size(&self) -> f64 {
        self.batch.as_ref().map_or(1.0, |batch| batch.mean())
    }

    /// About when the last customer comes, of a source that ends.
    fn end(&self, start: f64) -> f64 {
        match &self.timing {
            Timing::Gaps { gap, first } if gap.mean().is_finite() => {
                first.unwrap_or(start) + self.remaining as f64 / self.batch_size() * gap.mean()
            }
            _ if self.rate() > 0.0 => start + self.remaining as f64 / self.rate(),
            Timing::Rates { curve, .. } => curve.rates.steps.last().map_or(start, |it| it.0),
            Timing::Trace { rows, .. } => rows.last().map_or(start, |row| row.time),
            _ => start,
        }
    }
}

impl StationState {
    /// A service with the repairs that interrupt it.
    fn mean_stay(&self, class: usize) -> f64 {
        let terms = self.staff.failures.as_ref().map(|failures| &failures.terms);
        self.mean_service(class) * (1.0 + terms.map_or(0.0, |it| it.repair.mean() / it.up.mean()))
    }
}

impl Plan {
    /// `is_closed` says that nobody ever leaves.
    pub(super) fn check_effort(&self, setup: &Setup, is_closed: bool) -> Checked {
        let start = setup.start.get();
        let classes = 0..self.books.gauges.len();
        let slowest = (self.stations.iter())
            .flat_map(|station| classes.clone().map(|class| station.mean_stay(class)))
            .filter(|mean| mean.is_finite())
            .fold(0.0, f64::max);
        let last = self.sources.iter().map(|source| source.end(start));
        let end = (setup.until).map_or_else(|| last.fold(start, f64::max) + slowest, |it| it.get());
        let span = end - start;
        let check = |count: f64, most: f64, what: &str, path: &[&str]| {
            let cause = format_args!(
                "a run would take about {count:.0e} {what}, and the limit is {most:e}"
            );
            let remedy = "check the units of time here, or end the run sooner";
            ensure(count <= most, path, cause, remedy)
        };
        for source in &self.sources {
            let (path, expected) = (["sources", &source.name], source.expected(start, end));
            check(expected, MAX_EVENTS, "arrivals", &path)?;
            let at_once = match source.timing {
                Timing::Population(_) => expected,
                _ => source.batch_size().min(expected),
            };
            ensure(
                can_allocate(at_once.min(self.max_customers.into()) * BYTES_PER_CUSTOMER),
                &path,
                format_args!("{at_once:.0} customers at once do not fit in memory"),
                "give fewer",
            )?;
        }
        for (station, name) in self.stations.iter().zip(&self.labels.stations.names) {
            if let Some(roster) = &station.staff.roster
                && let Some(cycle) = roster.servers.cycle
            {
                let changes = span / cycle * roster.servers.steps.len() as f64;
                check(changes, MAX_EVENTS, "shifts", &["stations", name, "shifts"])?;
            }
            if let Some(failures) = &station.staff.failures {
                let lap = failures.terms.up.mean() + failures.terms.repair.mean();
                let path = ["stations", name, "breakdowns"];
                check(span / lap, MAX_EVENTS, "failures", &path)?;
            }
        }
        if is_closed && slowest > 0.0 {
            check(span / slowest, MAX_EVENTS, "services", &["stations"])?;
        }
        if let Some(periods) = &self.labels.periods {
            let turns = span / periods.length * self.stations.len() as f64;
            check(
                turns,
                MAX_EVENTS,
                "changes of period",
                &["periods", "length"],
            )?;
        }
        self.snapshots.map_or(Ok(()), |gap| {
            let taken = span / gap * self.stations.len() as f64;
            check(
                taken,
                MAX_SNAPSHOTS,
                "snapshots of a station",
                &["snapshots"],
            )
        })
    }
}
