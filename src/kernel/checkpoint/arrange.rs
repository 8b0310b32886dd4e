//! Putting the rows of Bevy's tables in a chosen order.

use bevy_ecs::{prelude::*, resource::IsResource};

use crate::kernel::prefetch::Prefetcher;

/// How many entities are fetched from memory together.
pub const BATCH: usize = 64;

/// Marks an entity on its way to its row.
#[derive(Component)]
pub struct Moving;

/// Sorts the rows of every table.
///
/// Bevy fills the gap that a leaver makes with the last row, so to leave and come back is to swap
/// places with the last. One such swap for each misplaced row is enough.
pub fn arrange(world: &mut World, mut key: impl FnMut(Entity) -> u64) {
    let resource = world.register_component::<IsResource>();
    let tables = (world.storages().tables.iter()).filter(|table| !table.has_column(resource));
    let tables: Vec<_> = tables.map(|table| table.entities().to_vec()).collect();
    let mut prefetcher = Prefetcher::default();
    for entities in tables.into_iter().filter(|it| it.len() > 1) {
        let mut order: Vec<_> = entities.iter().map(|&it| key(it)).zip(0_u32..).collect();
        order.sort_unstable();
        let mut bound_for = vec![0; entities.len()];
        (order.into_iter().zip(0..)).for_each(|((_, row), to)| bound_for[row as usize] = to);
        let leavers = leavers(entities, bound_for);
        for batch in leavers.chunks(BATCH) {
            prefetcher.whole_rows(world, batch.iter().copied());
            for &leaver in batch {
                world.entity_mut(leaver).insert(Moving).remove::<Moving>();
            }
        }
    }
}

/// Who must swap with the last row, in turn, to bring each row to the one that it is bound for.
fn leavers(mut entities: Vec<Entity>, mut bound_for: Vec<u32>) -> Vec<Entity> {
    let (last, mut swaps) = (entities.len() - 1, Vec::new());
    for row in (0..=last).rev() {
        // Each cycle leaves the last row as it should be, so that row's own comes first.
        let mut next = match bound_for[row] as usize {
            to if row == last => to,
            to if to == row => last,
            _ => row,
        };
        while next != last {
            bound_for.swap(next, last);
            swaps.push(next as u32);
            next = bound_for[last] as usize;
        }
    }
    let swap = |row: u32| {
        entities.swap(row as usize, last);
        entities[last]
    };
    swaps.into_iter().map(swap).collect()
}
