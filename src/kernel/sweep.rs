//! Changes made during a loop over agents, applied in id order so that storage order cannot show.

use bevy_ecs::{
    bundle::NoBundleEffect,
    prelude::*,
    system::{SystemBuffer, SystemMeta, SystemParam},
    world::DeferredWorld,
};

use super::{
    Action, Agent, AgentId, MODEL, Sim, Time, When,
    births::Births,
    prefetch::{Prefetcher, prefetch},
    shared::Shared,
};

/// For a system that loops over agents: the clock, and births, deaths and new events that take
/// effect when the system ends, in the order of the agents' ids.
///
/// A query visits agents in storage order, which is an accident of history. With a `Sweep` the
/// result does not depend on it. Its methods are those of [`Changes`].
///
/// ```
/// # use evenfall::prelude::*;
/// #[derive(Component)]
/// struct Age(u8);
///
/// fn turn_over(mut sweep: Sweep, people: Query<(Entity, &Agent, &Age)>) {
///     for (entity, agent, age) in &people {
///         match age.0 {
///             30 => sweep.spawn_child(agent, Age(0)),
///             90 => sweep.despawn(agent, entity),
///             _ => {}
///         }
///     }
/// }
/// # let mut sim = Simulation::new(Seed::new(1));
/// # sim.spawn(Age(30));
/// # sim.schedule_group(When::at(0), turn_over);
/// # sim.run().unwrap();
/// # assert_eq!(sim.agents_with::<Age>().len(), 2);
/// ```
#[derive(SystemParam)]
pub struct Sweep<'s> {
    clock: super::Clock<'s>,
    changes: Deferred<'s, Changes>,
}

impl Sweep<'_> {
    /// What the clock reads.
    #[inline]
    pub fn now(&self) -> Time {
        self.clock.now()
    }
}

impl std::ops::Deref for Sweep<'_> {
    type Target = Changes;

    fn deref(&self) -> &Changes {
        &self.changes
    }
}

impl std::ops::DerefMut for Sweep<'_> {
    fn deref_mut(&mut self) -> &mut Changes {
        &mut self.changes
    }
}

/// The changes of a [`Sweep`]. Each names the agent whose turn it is.
///
/// Births come first and deaths last, so every other change finds both the newborn and the dying.
/// Within each of the three, changes go by id, and those of one agent keep their order.
#[derive(Default)]
pub struct Changes {
    births: Births,
    /// Each with the entity that it concerns, or else `MODEL`.
    others: Vec<(AgentId, Entity, Box<dyn FnOnce(&mut World, &Shared) + Send>)>,
    deaths: Vec<(AgentId, Entity)>,
}

// Few agents change in one sweep. Kept out of line, these leave the loop small enough to inline.
impl Changes {
    /// Despawns `entity`, unless it is already gone.
    #[cold]
    #[inline(never)]
    pub fn despawn(&mut self, agent: &Agent, entity: Entity) {
        self.deaths.push((agent.id(), entity));
    }

    /// Spawns `bundle` with the [`Agent`] of a child of `parent`.
    #[cold]
    #[inline(never)]
    pub fn spawn_child(&mut self, parent: &Agent, bundle: impl Bundle<Effect: NoBundleEffect>) {
        self.births.push(*parent, bundle);
    }

    /// Spawns a child, then passes its entity to `then`, to link it or schedule its first event.
    /// This takes its turn among the other changes, after the plain births.
    #[cold]
    #[inline(never)]
    pub fn spawn_child_then(
        &mut self,
        parent: &Agent,
        bundle: impl Bundle,
        then: impl FnOnce(&mut World, Entity) + Send + 'static,
    ) {
        let parent = *parent;
        self.push(&parent, move |world, shared| {
            let child = Sim::new(shared.state(world)).child_of(&parent);
            let entity = world.spawn((child, bundle)).id();
            then(world, entity);
        });
    }

    /// Schedules an event.
    #[inline(never)]
    pub fn schedule(&mut self, agent: &Agent, when: When, target: Entity, event: impl Action) {
        self.push(agent, move |world, shared| {
            (shared.state(world).agenda).post_slowly(when, target, event);
        });
    }

    /// Makes any other change to the world. [`Sim::of`] reaches the event list from there.
    #[inline(never)]
    pub fn queue(&mut self, agent: &Agent, change: impl FnOnce(&mut World) + Send + 'static) {
        self.push(agent, move |world, _| change(world));
    }

    /// As [`queue`](Self::queue), for a change to `entity`. In a large population it is several
    /// times quicker, because that entity and those linked to it are fetched ahead.
    #[inline(never)]
    pub fn queue_for(
        &mut self,
        agent: &Agent,
        entity: Entity,
        change: impl FnOnce(&mut World) + Send + 'static,
    ) {
        let change = Box::new(move |world: &mut World, _: &Shared| change(world));
        self.others.push((agent.id(), entity, change));
    }

    /// Takes over the changes of a part of the sweep, such as one thread's.
    pub fn append(&mut self, mut part: Self) {
        self.births.append(part.births);
        self.others.append(&mut part.others);
        self.deaths.append(&mut part.deaths);
    }

    fn push(&mut self, agent: &Agent, change: impl FnOnce(&mut World, &Shared) + Send + 'static) {
        self.others.push((agent.id(), MODEL, Box::new(change)));
    }

    fn apply_in_id_order(&mut self, world: &mut World) {
        let mut prefetcher = Prefetcher::default();
        if !(self.births.is_empty() && self.others.is_empty()) {
            let shared = Shared::of(world).clone();
            self.births.spawn(world, &shared);
            self.others.sort_by_key(|&(id, ..)| id);
            let mut others = self.others.drain(..);
            while others.len() > 0 {
                let next = others.as_slice().iter().skip(BATCH).take(BATCH);
                next.for_each(|(.., change)| prefetch((&raw const **change).cast::<u8>()));
                let entities = others.as_slice().iter().map(|&(_, entity, _)| entity);
                prefetcher.changing(world, entities, BATCH, false);
                (others.by_ref().take(BATCH)).for_each(|(.., change)| change(world, &shared));
            }
        }
        self.deaths.sort_by_key(|&(id, _)| id);
        for (number, batch) in self.deaths.chunks(BATCH).enumerate() {
            let entities = self.deaths[number * BATCH..]
                .iter()
                .map(|&(_, entity)| entity);
            prefetcher.changing(world, entities, BATCH, true);
            batch
                .iter()
                .for_each(|&(_, entity)| _ = world.try_despawn(entity));
        }
        self.deaths.clear();
        world.flush();
    }
}

/// How many changes are fetched together.
const BATCH: usize = 32;

impl SystemBuffer for Changes {
    fn apply(&mut self, _: &SystemMeta, world: &mut World) {
        self.apply_in_id_order(world);
    }

    fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
        let mut changes = std::mem::take(self);
        (world.commands()).queue(move |world: &mut World| changes.apply_in_id_order(world));
    }
}
