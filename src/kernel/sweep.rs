//! Changes made during a loop over agents, applied in id order so that storage order cannot show.

use bevy_ecs::{
    prelude::*,
    system::{SystemBuffer, SystemMeta, SystemParam},
    world::DeferredWorld,
};

use super::{Action, Agent, AgentId, Sim, Time, When, prefetch::Prefetcher, shared::Shared};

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

/// The changes of a [`Sweep`]. Each names the agent whose turn it is; those of one agent keep
/// their order.
#[derive(Default)]
pub struct Changes {
    list: Vec<(AgentId, Change)>,
}

enum Change {
    Despawn(Entity),
    Other(Box<dyn FnOnce(&mut World, &Shared) + Send>),
}

// Few agents change in one sweep. Kept out of line, these leave the loop small enough to inline.
impl Changes {
    /// Despawns `entity`, unless it is already gone.
    #[cold]
    #[inline(never)]
    pub fn despawn(&mut self, agent: &Agent, entity: Entity) {
        self.list.push((agent.id(), Change::Despawn(entity)));
    }

    /// Spawns `bundle` with the [`Agent`] of a child of `parent`.
    pub fn spawn_child(&mut self, parent: &Agent, bundle: impl Bundle) {
        self.spawn_child_then(parent, bundle, |_, _| {});
    }

    /// Spawns a child, then passes its entity to `then`, to link it or schedule its first event.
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

    /// Takes over the changes of a part of the sweep, such as one thread's.
    pub fn append(&mut self, mut part: Self) {
        self.list.append(&mut part.list);
    }

    fn push(&mut self, agent: &Agent, change: impl FnOnce(&mut World, &Shared) + Send + 'static) {
        let change = Change::Other(Box::new(change));
        self.list.push((agent.id(), change));
    }

    fn apply_in_id_order(&mut self, world: &mut World) {
        const BATCH: usize = 16;
        if self.list.is_empty() {
            return;
        }
        self.list.sort_by_key(|&(id, _)| id);
        let shared = Shared::of(world).clone();
        let mut prefetcher = Prefetcher::default();
        let mut changes = self.list.drain(..);
        while changes.len() > 0 {
            // The next batch comes from memory while this one is applied.
            let leaving = changes.as_slice().iter().skip(BATCH).take(BATCH);
            prefetcher.whole_rows(
                world,
                leaving.filter_map(|(_, change)| match change {
                    Change::Despawn(entity) => Some(*entity),
                    Change::Other(_) => None,
                }),
            );
            for (_, change) in changes.by_ref().take(BATCH) {
                match change {
                    Change::Despawn(entity) => _ = world.try_despawn(entity),
                    Change::Other(change) => change(world, &shared),
                }
            }
        }
        world.flush();
    }
}

impl SystemBuffer for Changes {
    fn apply(&mut self, _: &SystemMeta, world: &mut World) {
        self.apply_in_id_order(world);
    }

    fn queue(&mut self, _: &SystemMeta, mut world: DeferredWorld) {
        let mut changes = std::mem::take(self);
        (world.commands()).queue(move |world: &mut World| changes.apply_in_id_order(world));
    }
}
