//! What the profiler finds.

use std::time::{Duration, Instant};

use serde::Serialize;

/// Where a simulation's time and memory went.
///
/// ```
/// # use evenfall::prelude::*;
/// #[derive(Component)]
/// struct Age(u8);
///
/// fn grow_older(mut ages: Query<&mut Age>) {
///     ages.iter_mut().for_each(|mut age| age.0 += 1);
/// }
///
/// let mut sim = Simulation::new(Seed::new(1));
/// (0..50).for_each(|_| _ = sim.spawn(Age(0)));
/// sim.schedule_group(When::at(1).every(1), grow_older);
/// sim.start_profile(None)?;
/// sim.run_until(10)?;
/// let profile = sim.take_profile().unwrap();
/// let step = profile.lines.iter().find(|line| line.name == "grow_older").unwrap();
/// assert_eq!((step.calls, step.agents), (Some(10), Some(500)));
/// # Ok::<(), BevyError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    /// The time spent running, which the lines add up to.
    pub seconds: f64,
    /// How many of the model's events fired.
    pub events: u64,
    /// The engine's own lines, then the others in the order of their first calls.
    pub lines: Vec<Line>,
    /// The most entities that were seen, resources aside.
    pub peak_entities: u64,
    /// Each component at that moment, the largest first.
    pub components: Vec<Holding>,
    /// Each combination of components at that moment, the largest first.
    pub archetypes: Vec<Holding>,
    /// The most pending events that were seen, those of collectors too.
    pub peak_pending: usize,
    /// The most memory that the event list was seen to hold.
    pub peak_list_bytes: usize,
}

/// What a [`Line`] is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The handler of an event type.
    Event,
    /// A member of a group.
    Step,
    /// A collector or an observer.
    Collector,
    /// The engine's own work.
    #[default]
    Engine,
    /// What comes before and after a run.
    Setup,
}

/// The time of one event type, step, collector or part of the engine.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Line {
    /// What it is about.
    pub part: Part,
    /// No other line of that part has this name.
    pub name: String,
    /// The exact number of events or runs, for work that comes in such.
    pub calls: Option<u64>,
    /// The entities that the system's queries matched, summed over its calls, if any did.
    pub agents: Option<u64>,
    /// The time on the wall clock, applying commands included.
    pub seconds: f64,
    /// Two standard errors of `seconds` where it comes from sampling, else 0.
    pub margin: f64,
    /// For an enum of events, the variants that a sample of them had.
    pub variants: Vec<Variant>,
}

impl Line {
    /// Whether the time is known well enough to divide by: it was timed, or sampled often.
    pub fn is_precise(&self) -> bool {
        self.margin < self.seconds / 2.0
    }
}

/// One variant of an event type, as estimated from a sample of its events.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Variant {
    /// Its name, without the type's.
    pub name: String,
    /// About how many of the type's events it had.
    pub calls: f64,
    /// About how much of the type's time it took.
    pub seconds: f64,
}

/// The memory of a component or an archetype.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Holding {
    /// The component, or the archetype's components.
    pub name: String,
    /// How many entities have it.
    pub entities: u64,
    /// Their values with Bevy's change ticks, without anything that the values point to.
    pub bytes: u64,
}

/// A piece of work that was timed by the clock, for a timeline.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    /// What its line is about.
    pub part: Part,
    /// The name of its line.
    pub name: &'a str,
    /// When it began.
    pub began: Instant,
    /// How long it took.
    pub took: Duration,
    /// What the simulation's clock read at its end.
    pub time: f64,
    /// How many events were pending then.
    pub pending: usize,
}
