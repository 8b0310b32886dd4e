//! What follows the driver at its work: the profiler and the event log.
//!
//! The driver's loop is compiled once for each probe and once for none, so a run without one pays
//! nothing. A probe may only make a handler return to the driver early, which changes no result.

mod census;
mod log;
mod meter;
mod profile;
mod profiler;
mod sampler;

use std::any::Any;

use bevy_ecs::prelude::*;

use super::{
    Ended, Limit, RunError, Time,
    agenda::Fired,
    driver::Driver,
    group::{Member, step_in},
    handler::Handler,
    shared::Shared,
};
pub use census::Reach;
pub use log::{Logged, TraceFilter};
pub use profile::{Holding, Line, Part, Profile, Span, Variant};
pub use sampler::ListFlag;

/// The places at which the driver lets a probe in. `()` is no probe.
pub trait Probe {
    /// The count of fired events at which handlers must return to the driver.
    #[inline(always)]
    fn report_by(&self) -> u64 {
        u64::MAX
    }

    /// Stands in for [`Handler::handle`].
    #[inline(always)]
    fn handle(
        &mut self,
        handler: &mut dyn Handler,
        world: &mut World,
        shared: &Shared,
        first: Fired,
        until: Time,
    ) {
        handler.handle(world, shared, first, until);
    }

    /// A job is about to be done. Jobs do not nest.
    #[inline(always)]
    fn begin(&mut self, _: &Driver, _: &mut World, _: Job) {}

    /// The job is done, and its commands are applied.
    #[inline(always)]
    fn end(&mut self, _: &Driver, _: &mut World) {}
}

impl Probe for () {}

/// A probe as the driver keeps it.
pub trait Attached: Any + Send + Sync {
    /// Runs the driver with this probe.
    fn run(
        &mut self,
        driver: &mut Driver,
        world: &mut World,
        limit: Limit,
    ) -> Result<Ended, RunError>;
}

/// Work of the driver other than a handler's.
#[derive(Clone, Copy)]
pub enum Job {
    /// A group, a place in it, and the target of the group's event.
    Step(usize, usize, Entity),
    Collector(usize),
    Housekeeping,
}

/// A step's name, as errors give it, and its target.
fn describe_step(
    driver: &Driver,
    world: &mut World,
    (group, step): (usize, usize),
    target: Entity,
) -> (String, Entity) {
    let group = &driver.groups[group];
    let (name, target) = match &group.members[step] {
        Member::System(system) => (system.name().shortname().to_string(), target),
        Member::Event(target, pack) => {
            let kinds = &mut driver.shared.state(world).agenda.kinds;
            let parcel = pack(kinds);
            let event = kinds.describe(parcel);
            kinds.discard(parcel);
            (event, *target)
        }
    };
    (step_in(&group.name, name), target)
}

/// The type and any variant of an event as written in code: `Lamp` and `On` of `Lamp::On(3)`.
fn type_and_variant(event: &str) -> (&str, Option<&str>) {
    let is_in_path = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | ':');
    let path = &event[..event.find(|it| !is_in_path(it)).unwrap_or(event.len())];
    match path.split_once("::") {
        Some((name, rest)) => (name, rest.starts_with(char::is_alphabetic).then_some(rest)),
        None => (path, None),
    }
}
