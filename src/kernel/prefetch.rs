//! Brings entities into the cache ahead of use, so that their cache misses overlap.
//!
//! In a large population each event would otherwise wait for memory three times in a row: for
//! the entity's location, for its component, and for that component's change tick.
#![expect(unsafe_code, reason = "the prefetch instruction")]

use bevy_ecs::{
    component::ComponentId,
    entity::{Entity, EntityLocation},
    query::Access,
    resource::Resource,
    world::World,
};

/// Fewer entities than this stay near enough in the cache.
const REACH_FROM: u32 = 1 << 16;

/// One column of a table: where its rows start and how far apart they are.
struct Lane {
    start: *const u8,
    stride: usize,
}

/// Fetches what a change to some entities is likely to touch besides them, or adds whole entities
/// to the list.
#[derive(Resource)]
pub struct Reach(pub fn(&World, &[Entity], &mut Vec<Entity>));

#[derive(Default)]
pub struct Prefetcher {
    locations: Vec<EntityLocation>,
}

impl Prefetcher {
    /// Fetches those components of each entity that `access` covers.
    pub fn components(
        &mut self,
        world: &World,
        entities: impl Iterator<Item = Entity>,
        access: &Access,
    ) {
        self.fetch(world, entities, |id| access.has_read(id), false);
    }

    /// Prepares for changing the first `batch` of `entities`, or for despawning them. Their own
    /// rows came with the call before, so this fetches all within their [`Reach`], and the rows of
    /// the next batch.
    pub fn changing(
        &mut self,
        world: &World,
        entities: impl Iterator<Item = Entity> + Clone,
        batch: usize,
        despawning: bool,
    ) {
        if world.entities().len() >= REACH_FROM
            && let Some(Reach(reach)) = world.get_resource()
        {
            let (first, mut reached) = (Vec::from_iter(entities.clone().take(batch)), Vec::new());
            reach(world, &first, &mut reached);
            self.fetch(world, reached.into_iter(), |_| true, false);
        }
        self.fetch(
            world,
            entities.skip(batch).take(batch),
            |_| true,
            despawning,
        );
    }

    /// Fetches all that moving each entity will touch.
    #[cfg(feature = "checkpoints")]
    pub fn whole_rows(&mut self, world: &World, entities: impl Iterator<Item = Entity>) {
        self.fetch(world, entities, |_| true, true);
    }

    fn fetch(
        &mut self,
        world: &World,
        entities: impl Iterator<Item = Entity>,
        wanted: impl Fn(ComponentId) -> bool,
        bookkeeping: bool,
    ) {
        self.locations.clear();
        let locations = entities.filter_map(|entity| world.entities().get_spawned(entity).ok());
        self.locations.extend(locations);

        let same_archetype =
            |a: &EntityLocation, b: &EntityLocation| a.archetype_id == b.archetype_id;
        if !self.locations.is_sorted_by_key(|place| place.archetype_id) {
            self.locations
                .sort_unstable_by_key(|place| place.archetype_id);
        }
        for places in self.locations.chunk_by(same_archetype) {
            let archetype = &world.archetypes()[places[0].archetype_id];
            let fetch = |lane: Lane| {
                for place in places {
                    let row = (lane.start).wrapping_add(place.table_row.index() * lane.stride);
                    prefetch_ends(row, lane.stride);
                }
            };
            let table = &world.storages().tables[archetype.table_id()];
            for id in archetype.table_components().filter(|&id| wanted(id)) {
                let (Some(column), Some(info)) =
                    (table.get_column(id), world.components().get_info(id))
                else {
                    continue;
                };
                // SAFETY: the row is that of a spawned entity, and only its address is used.
                let row = unsafe { column.get_data_unchecked(places[0].table_row) };
                let stride = info.layout().size();
                let start = (row.as_ptr()).wrapping_sub(places[0].table_row.index() * stride);
                fetch(Lane { start, stride });
                let added = table.get_added_ticks_slice_for(id).filter(|_| bookkeeping);
                let changed = table.get_changed_ticks_slice_for(id);
                let changed = changed.filter(|_| bookkeeping || info.mutable());
                changed
                    .into_iter()
                    .chain(added)
                    .map(Lane::of)
                    .for_each(fetch);
            }
            if bookkeeping {
                fetch(Lane::of(table.entities()));
                fetch(Lane::of(archetype.entities()));
                // The last rows will fill the gaps, and their locations then change.
                let last = table.entities().iter().rev().take(2 * places.len());
                let found = last.filter(|&&entity| world.entities().contains(entity));
                std::hint::black_box(found.count());
            }
        }
    }
}

impl Lane {
    fn of<T>(rows: &[T]) -> Self {
        Self {
            start: rows.as_ptr().cast(),
            stride: size_of::<T>(),
        }
    }
}

/// Fetches every cache line of a value.
#[cfg(feature = "tables")]
#[inline(always)]
pub fn prefetch_whole<T>(address: *const T) {
    prefetch_ends(address.cast(), size_of::<T>());
    for line in 1..size_of::<T>().div_ceil(64) {
        prefetch(address.wrapping_byte_add(64 * line));
    }
}

#[inline(always)]
fn prefetch_ends(start: *const u8, bytes: usize) {
    prefetch(start);
    if bytes > 16 {
        prefetch(start.wrapping_add(bytes - 1));
    }
}

#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint that never faults, and every x86-64 has it.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}
