//! Runs the system of an event type, once per event.
//!
//! The loop over consecutive events of one type is compiled for that type's system, so the system
//! is inlined into it. Each event is still a system run of its own, with fresh parameters and a
//! fresh change tick: that is why stepping and running cannot differ.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use bevy_ecs::{
    change_detection::CheckChangeTicks, prelude::*, query::Access, system::RunSystemError,
};

use super::{
    Action, Cause, MODEL, Time,
    agenda::Fired,
    payload::{KindOf, describe},
    shared::Shared,
};

/// The event that a handler is run for. It is the handler's first parameter.
///
/// ```
/// # use evenfall::prelude::*;
/// #[derive(Clone, Debug)]
/// enum Lamp {
///     On { minutes: f64 },
///     Off,
/// }
///
/// fn lamp(due: Due<Lamp>, mut sim: Sim) {
///     if let Lamp::On { minutes } = due.event {
///         sim.after(minutes, due.target, Lamp::Off);
///     }
/// }
///
/// let mut sim = Simulation::new(Seed::new(1));
/// sim.add_handler(lamp);
/// sim.at(2.0, MODEL, Lamp::On { minutes: 3.0 });
/// assert_eq!(sim.run()?, Ended::NoEventsLeft);
/// assert_eq!(sim.now(), 5.0);
/// # Ok::<(), RunError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Due<E> {
    /// What is to happen.
    pub event: E,
    /// To whom: an entity that exists, or [`MODEL`].
    pub target: Entity,
}

impl<E: 'static> SystemInput for Due<E> {
    type Param<'i> = Self;
    type Inner<'i> = Self;

    #[inline]
    fn wrap(this: Self::Inner<'_>) -> Self::Param<'_> {
        this
    }
}

pub trait Handler: Send + Sync {
    /// Handles `first`, then each next event while it is of the same type, due by `until`, and
    /// the driver has not asked for a report.
    fn handle(&mut self, world: &mut World, shared: &Shared, first: Fired, until: Time);

    /// The components that the system touches.
    fn access(&self) -> &Access;

    fn check_change_tick(&mut self, check: CheckChangeTicks);
}

pub struct SystemHandler<E, S> {
    kind: KindOf<E>,
    system: S,
    access: Access,
}

impl<E: Action, S: System<In = Due<E>, Out = ()>> SystemHandler<E, S> {
    pub fn new(world: &mut World, kind: KindOf<E>, mut system: S) -> Self {
        let access = system.initialize(world);
        let access = access.to_filtered_access_set().combined_access().clone();
        Self {
            kind,
            system,
            access,
        }
    }
}

impl<E: Action, S: System<In = Due<E>, Out = ()>> Handler for SystemHandler<E, S> {
    fn handle(&mut self, world: &mut World, shared: &Shared, first: Fired, until: Time) {
        let Fired {
            mut target,
            mut parcel,
        } = first;
        shared.state(world).agenda.kinds.favour(&self.kind);
        loop {
            let agenda = &mut shared.state(world).agenda;
            let event = agenda.kinds.open(&self.kind, parcel);
            if exists(world, target) {
                let due = Due {
                    event: event.clone(),
                    target,
                };
                match run_guarded(&mut self.system, due, world) {
                    Outcome::Ran => {}
                    Outcome::Skipped => shared.state(world).dropped += 1,
                    Outcome::Failed(cause) => {
                        (shared.state(world).agenda).fail(describe(&event), target, *cause);
                    }
                }
            } else {
                shared.state(world).drop_fired();
            }

            let agenda = &mut shared.state(world).agenda;
            if agenda.fired >= agenda.report_at {
                return;
            }
            match agenda.peek() {
                Some((time, kind)) if kind == self.kind.kind() && time <= until => {
                    Fired { target, parcel } = agenda.fire();
                    shared.publish(time);
                }
                _ => return,
            }
        }
    }

    fn access(&self) -> &Access {
        &self.access
    }

    fn check_change_tick(&mut self, check: CheckChangeTicks) {
        self.system.check_change_tick(check);
    }
}

#[inline(always)]
pub fn exists(world: &World, target: Entity) -> bool {
    world.entities().contains_spawned(target) || target == MODEL
}

pub enum Outcome {
    Ran,
    /// A parameter such as `Single` or `If` found nothing.
    Skipped,
    Failed(Box<Cause>),
}

/// Runs a system and applies its commands, turning an error or a panic into a cause.
#[inline(always)]
pub fn run_guarded<S: System<Out = ()> + ?Sized>(
    system: &mut S,
    input: SystemIn<'_, S>,
    world: &mut World,
) -> Outcome {
    // A failed simulation never runs again, so nothing relies on what a panic left half done.
    let result = catch_unwind(AssertUnwindSafe(|| {
        system.run_without_applying_deferred(input, world)?;
        if system.has_deferred() {
            system.apply_deferred(world);
        }
        Ok(())
    }));
    match result {
        Ok(Ok(())) => Outcome::Ran,
        Ok(Err(error)) => refused(error),
        Err(panic) => panicked(panic),
    }
}

#[cold]
fn refused(error: RunSystemError) -> Outcome {
    match error {
        RunSystemError::Skipped(_) => Outcome::Skipped,
        RunSystemError::Failed(error) => Outcome::Failed(Box::new(Cause::Failed(Arc::new(error)))),
    }
}

#[cold]
fn panicked(panic: Box<dyn Any + Send>) -> Outcome {
    let message = (panic.downcast_ref::<String>().map(String::as_str))
        .or(panic.downcast_ref::<&str>().copied())
        .unwrap_or("(no message)");
    Outcome::Failed(Box::new(Cause::Panicked(message.to_owned())))
}
