//! Putting the rows of Bevy's tables in a chosen order.

use bevy_ecs::{prelude::*, resource::IsResource};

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
    for entities in tables.into_iter().filter(|it| it.len() > 1) {
        let mut order: Vec<_> = entities.iter().map(|&it| key(it)).zip(0_u32..).collect();
        order.sort_unstable();
        // Each row's entity, and the row that it is bound for.
        let mut rows: Vec<_> = entities.into_iter().map(|entity| (entity, 0)).collect();
        (order.into_iter().enumerate()).for_each(|(to, (_, row))| rows[row as usize].1 = to);
        let last = rows.len() - 1;
        let mut swap_with_last = |rows: &mut [(Entity, usize)], row: usize| {
            world
                .entity_mut(rows[row].0)
                .insert(Moving)
                .remove::<Moving>();
            rows.swap(row, last);
        };
        for row in 0..last {
            if rows[row].1 != row && rows[last].1 == last {
                swap_with_last(&mut rows, row);
            }
            while rows[last].1 != last {
                let to = rows[last].1;
                swap_with_last(&mut rows, to);
            }
        }
    }
}
