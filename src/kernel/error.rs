//! The ways in which a run can fail.

use std::{fmt, sync::Arc};

use bevy_ecs::{entity::Entity, error::BevyError, name::Name, world::World};

use super::{Agent, AgentId, MODEL, Time};

/// Why a run failed, and at which event. A failed simulation gives the same error if run again.
#[derive(Clone, Debug)]
pub struct RunError {
    /// The event, as written in code: the one that was firing, or the one that could not be
    /// scheduled.
    pub event: String,
    /// Whom that event was for.
    pub target: Target,
    /// What the clock read.
    pub time: Time,
    /// What went wrong.
    pub cause: Cause,
}

/// What went wrong in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The event was scheduled for this time, which is in the past, NaN or infinite.
    InvalidTime(Time),
    /// The event was to repeat with this period, which is not a finite number above 0.
    InvalidPeriod(f64),
    /// No handler was added for the event's type.
    NoHandler,
    /// The handler returned this error, or one of its parameters could not be fetched.
    Failed(Arc<BevyError>),
    /// The handler, or a command that it queued, panicked with this message.
    Panicked(String),
    /// These events kept causing each other without time passing.
    EndlessLoop(Vec<String>),
}

/// An event's target, with what a person would know it by.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    /// The entity, or [`MODEL`].
    pub entity: Entity,
    /// Its [`Name`], if it has one.
    pub name: Option<String>,
    /// Its id, if it is an [`Agent`].
    pub agent: Option<AgentId>,
}

impl Target {
    pub(super) fn unnamed(entity: Entity) -> Self {
        Self {
            entity,
            name: None,
            agent: None,
        }
    }

    pub(super) fn in_world(entity: Entity, world: &World) -> Self {
        Self {
            entity,
            name: world.get::<Name>(entity).map(Name::to_string),
            agent: world.get::<Agent>(entity).map(Agent::id),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.name, self.agent) {
            (Some(name), _) => write!(f, "{name:?}"),
            (None, Some(id)) => write!(f, "agent {id}"),
            _ if self.entity == MODEL => write!(f, "the model"),
            _ => write!(f, "entity {}", self.entity),
        }
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            event,
            target,
            time,
            cause,
        } = self;
        write!(f, "at time {time}, `{event}` for {target} ")?;
        match cause {
            Cause::InvalidTime(asked) => write!(
                f,
                "was scheduled for time {asked}; a time must be finite and not in the past, and \
                 a delay must be 0 or more"
            ),
            Cause::InvalidPeriod(period) => write!(
                f,
                "was to repeat every {period}; a period must be finite and above 0"
            ),
            Cause::NoHandler => write!(f, "has no handler; add one with `add_handler`"),
            Cause::Failed(error) => write!(f, "failed: {}", error.to_string().trim_end()),
            Cause::Panicked(message) => write!(f, "panicked: {message}"),
            Cause::EndlessLoop(events) => write!(
                f,
                "is part of an endless loop at one instant ({}); give one of these events a \
                 delay, or end the chain",
                events.join(", ")
            ),
        }
    }
}

impl std::error::Error for RunError {}
