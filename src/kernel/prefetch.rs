//! Brings entities into the cache ahead of use, so that their cache misses overlap.
//!
//! In a large population each event would otherwise wait for memory three times in a row: for
//! the entity's location, for its component, and for that component's change tick.
#![expect(unsafe_code, reason = "the prefetch instruction")]

use bevy_ecs::{
    component::ComponentId,
    entity::{Entity, EntityLocation},
    query::Access,
    world::World,
};

/// One column of a table: where its rows start and how far apart they are.
struct Lane {
    start: *const u8,
    stride: usize,
}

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

    /// Fetches all that despawning each entity will write to.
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
                    prefetch((lane.start).wrapping_add(place.table_row.index() * lane.stride));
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
                let ticks = table
                    .get_changed_ticks_slice_for(id)
                    .into_iter()
                    .chain(added);
                ticks.map(Lane::of).for_each(fetch);
            }
            if bookkeeping {
                fetch(Lane::of(table.entities()));
                fetch(Lane::of(archetype.entities()));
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
