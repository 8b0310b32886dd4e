//! What a run started from, and whether all that it holds can be saved.

use std::{any::TypeId, collections::BTreeSet};

use bevy_ecs::{
    change_detection::Tick,
    component::{ComponentId, ComponentInfo},
    entity_disabling::DefaultQueryFilters,
    observer::ObservedBy,
    prelude::*,
    resource::IsResource,
};

use super::{
    Catalogue, CheckpointError, Saving,
    arrange::Moving,
    codec::{Labels, hash_of},
    column::Column,
    digest::Digest,
    error::Result,
};
use crate::kernel::{
    Agent, RunGroup, Simulation, Stop, WarmUpEnds,
    driver::{Driver, Parked},
    shared::Shared,
};

/// A simulation as it was built. Its added tick, which Bevy keeps from wrapping round, parts the
/// build from the run.
#[derive(Resource)]
pub struct Origin {
    pub digest: Digest,
    /// The entities other than resources, in the order of their making.
    pub founders: Vec<Entity>,
    /// The holders of each constant.
    pub constants: Vec<(ComponentId, Vec<Entity>)>,
    systems: usize,
}

impl Origin {
    pub fn of(sim: &mut Simulation) -> Result<Self> {
        sim.world_mut().flush();
        if sim.owned.state().agenda.fired > 0 {
            return Err(CheckpointError::OutOfTurn(
                "`prepare_to_save` and `restore` need a simulation that is built and has not run",
            ));
        }
        let catalogue = sim.catalogue();
        sim.refuse_unregistered(&catalogue)?;
        let world = sim.world();
        let mut founders: Vec<_> = inhabitants(world).collect();
        founders.sort_unstable_by_key(|entity| entity.index_u32());
        let constants = (catalogue.constants.iter())
            .filter_map(|&constant| world.components().get_id(constant))
            .map(|id| (id, holders(world, id).collect()))
            .collect();
        let mut digest = sim.digest_by(&catalogue, Labels::by_place(&founders), true);
        let (state, driver) = (sim.owned.state(), Driver::read(sim.world()));
        let groups: Vec<_> = driver.groups.iter().map(|group| &group.name).collect();
        digest.extend([
            ("the seed".to_owned(), hash_of(0, &state.seed)),
            ("the list of groups".to_owned(), hash_of(0, &groups)),
        ]);
        Ok(Self {
            digest,
            founders,
            constants,
            systems: catalogue.systems.len(),
        })
    }

    /// Begins the run: whatever changes from now on is newer than the origin.
    pub fn install(self, world: &mut World) {
        world.remove_resource::<Self>();
        world.insert_resource(self);
        world.increment_change_tick();
    }

    /// Refuses a change to what a restore takes from the fresh build.
    pub fn refuse_changes(&self, world: &World, catalogue: &Catalogue, built: Tick) -> Result {
        if catalogue.systems.len() != self.systems {
            return Err(CheckpointError::OutOfTurn(
                "a handler, group or watcher was added after `prepare_to_save`, and a checkpoint \
                 holds no code; add it while building",
            ));
        }
        let is_new = |tick: Tick| tick.is_newer_than(built, world.read_change_tick());
        let ticks = |entity: Entity, id| world.get_entity(entity).ok()?.get_change_ticks_by_id(id);
        for (id, info) in present(world) {
            let is_changed = |holder| ticks(holder, id).is_some_and(|it| is_new(it.changed));
            if catalogue.is_constant(info) && holders(world, id).any(is_changed) {
                return Err(CheckpointError::NotConstant(info.name().to_string()));
            }
            let is_added = |&holder: &Entity| ticks(holder, id).is_some_and(|it| is_new(it.added));
            if info.type_id() == Some(TypeId::of::<Observer>())
                && let Some(observer) = holders(world, id).find(is_added)
            {
                let name = world.get::<Observer>(observer).map(Observer::system_name);
                return Err(CheckpointError::Unregistered(vec![format!(
                    "the Bevy observer `{}`, added during the run; add it while building",
                    name.expect("a holder has the component")
                )]));
            }
        }
        self.refuse_losses(world, |entity| world.get_entity(entity).is_ok())
    }

    /// Refuses a constant that has left an entity that is `still_wanted`.
    pub fn refuse_losses(&self, world: &World, still_wanted: impl Fn(Entity) -> bool) -> Result {
        for (id, holders) in &self.constants {
            let has_it =
                |holder: Entity| world.get_entity(holder).is_ok_and(|it| it.contains_id(*id));
            if holders.iter().any(|&it| still_wanted(it) && !has_it(it)) {
                return Err(CheckpointError::NotConstant(name_of(world, *id)));
            }
        }
        Ok(())
    }
}

impl Simulation {
    /// Notes what the run starts from. Call it once the model is built and before the first event,
    /// if the run is to be [saved](Self::save). From then on the points of series are kept too.
    ///
    /// It refuses unregistered state at once, so that a long run does not end in that refusal.
    pub fn prepare_to_save(&mut self) -> Result {
        Origin::of(self)?.install(self.world_mut());
        self.keep_series();
        Ok(())
    }

    pub(crate) fn keep_series(&mut self) {
        Driver::of(self.world_mut())
            .watchers
            .log
            .get_or_insert_default();
    }

    /// What the model has registered, and the kernel's own types.
    pub(super) fn catalogue(&self) -> Catalogue {
        let mut catalogue = self.owned.state().catalogue.clone();
        let mut saving = Saving {
            catalogue: &mut catalogue,
        };
        saving.state::<Agent>().state::<Name>();
        saving
            .event::<RunGroup>()
            .event::<Stop>()
            .event::<WarmUpEnds>();
        catalogue
    }

    pub(super) fn refuse_unregistered(&mut self, catalogue: &Catalogue) -> Result {
        if let Some(failure) = &self.owned.state().agenda.failure {
            return Err(failure.clone().into());
        }
        let mut lost = BTreeSet::new();
        for name in self.unregistered_events(catalogue) {
            lost.insert(format!("the event `{name}`; register it with `event`"));
        }
        let world = self.world();
        for (id, _) in present(world).filter(|(_, info)| catalogue.is_unregistered(info)) {
            let what = describe(world, id);
            lost.insert(format!("{what}; register it with `state` or `constant`"));
        }
        for (id, _) in (world.storages().non_sends.iter()).filter(|(_, it)| it.is_present()) {
            let name = name_of(world, id);
            lost.insert(format!("the non-send `{name}`; make it a resource"));
        }
        lost.extend(
            catalogue
                .systems
                .iter()
                .flat_map(|system| locals_of(system)),
        );
        match lost.is_empty() {
            true => Ok(()),
            false => Err(CheckpointError::Unregistered(Vec::from_iter(lost))),
        }
    }
}

impl Catalogue {
    pub(super) fn column_of(&self, info: &ComponentInfo) -> Option<&dyn Column> {
        let found = self.columns.iter().find(|it| Some(it.0) == info.type_id());
        found.map(|(_, column)| &**column)
    }

    fn is_constant(&self, info: &ComponentInfo) -> bool {
        self.column_of(info).is_none()
            && self.constants.iter().any(|&it| Some(it) == info.type_id())
    }

    pub(super) fn is_unregistered(&self, info: &ComponentInfo) -> bool {
        self.column_of(info).is_none() && !self.is_constant(info) && !is_machinery(info)
    }
}

/// The parameters in a system's type that keep state of their own, each with its remedy. A derived
/// `SystemParam` hides its fields.
fn locals_of(system: &'static str) -> impl Iterator<Item = String> {
    const KEEPERS: [(&str, &str); 4] = [
        (
            "::Local<",
            "use `Saved`, or `Scratch` if it carries nothing over",
        ),
        ("::RemovedComponents<", "use an observer of `Remove`"),
        ("::MessageReader<", "schedule events instead"),
        ("::MessageMutator<", "schedule events instead"),
    ];
    KEEPERS.into_iter().flat_map(move |(keeper, remedy)| {
        let is_bevys = move |&(start, _): &(usize, _)| {
            let path = system[..start].rsplit([' ', '(', '<']).next();
            path.is_some_and(|path| path.starts_with("bevy_ecs::"))
        };
        (system.match_indices(keeper).filter(is_bevys)).map(move |(start, _)| {
            let (rest, mut depth) = (&system[start + 2..], 0);
            let length = rest.find(|letter| {
                depth += i32::from(letter == '<') - i32::from(letter == '>');
                letter == '>' && depth == 0
            });
            let parameter = rest[..=length.unwrap_or(0)].replace("'_, ", "");
            // The function is the last of the type's arguments.
            let name = system.rsplit(", ").next().unwrap_or(system);
            let name = name.trim_end_matches(['>', ')']);
            format!("the `{parameter}` of `{name}`; {remedy}")
        })
    })
}

/// Whether Bevy or the kernel looks after a type.
pub fn is_machinery(info: &ComponentInfo) -> bool {
    let machinery = [
        #[cfg(feature = "cli")]
        TypeId::of::<super::disturb::Aside>(),
        TypeId::of::<DefaultQueryFilters>(),
        TypeId::of::<IsResource>(),
        TypeId::of::<Moving>(),
        TypeId::of::<ObservedBy>(),
        TypeId::of::<Observer>(),
        TypeId::of::<Origin>(),
        TypeId::of::<Parked>(),
        TypeId::of::<Shared>(),
    ];
    info.type_id().is_some_and(|id| machinery.contains(&id))
}

/// The types that some entity holds.
pub fn present(world: &World) -> impl Iterator<Item = (ComponentId, &ComponentInfo)> {
    let filled = world.archetypes().iter().filter(|it| !it.is_empty());
    let ids: BTreeSet<_> = filled.flat_map(|it| it.iter_components()).collect();
    (ids.into_iter()).filter_map(|id| Some((id, world.components().get_info(id)?)))
}

/// The entities that have a component, disabled ones too.
pub fn holders(world: &World, id: ComponentId) -> impl Iterator<Item = Entity> {
    let archetypes = world.archetypes().iter().filter(move |it| it.contains(id));
    archetypes.flat_map(|it| it.entities().iter().map(|it| it.id()))
}

/// The entities other than resources, in storage order.
pub fn inhabitants(world: &World) -> impl Iterator<Item = Entity> {
    let resource = world.component_id::<IsResource>();
    (world.storages().tables.iter())
        .filter(move |table| !resource.is_some_and(|id| table.has_column(id)))
        .flat_map(|table| table.entities().iter().copied())
}

pub fn name_of(world: &World, id: ComponentId) -> String {
    (world.components().get_name(id)).map_or_else(String::new, |name| name.to_string())
}

pub fn describe(world: &World, id: ComponentId) -> String {
    match world.resource_entities().get(id) {
        Some(_) => format!("the resource `{}`", name_of(world, id)),
        None => format!("the component `{}`", name_of(world, id)),
    }
}
