//! Values about people and households in one small array, for a later sweep to look up.
//!
//! Following a link through a `Query` waits for memory twice, and listing a household's members
//! twice for each. Where many agents need that, one sweep in storage order is much quicker.

use std::marker::PhantomData;

use bevy_ecs::entity::Entity;

use super::{Filter, Gather, Selection, SweepData};
use crate::population::Home;

/// What a link leads to: an `Entity` or a [`Home`].
pub trait LinkTarget {
    /// A small number that no other has while this one lasts.
    #[doc(hidden)]
    fn place(self) -> u32;
}

impl LinkTarget for Entity {
    #[inline]
    fn place(self) -> u32 {
        self.index_u32()
    }
}

impl LinkTarget for Home {
    #[inline]
    fn place(self) -> u32 {
        self.place
    }
}

/// A `V` for each person or household. It holds within the system that made it.
#[derive(Debug)]
pub struct Notes<T, V>(Vec<V>, PhantomData<T>);

impl<T: LinkTarget, V: Copy + Default> Notes<T, V> {
    /// The value for this person or household: 0 or `None`, if nothing was noted.
    #[inline]
    pub fn of(&self, target: impl Into<Option<T>>) -> V {
        let find = |target: T| self.0.get(target.place() as usize).copied();
        target.into().and_then(find).unwrap_or_default()
    }
}

impl<D: SweepData, K: Filter<D>> Selection<'_, D, K> {
    /// Counts the agents that link to each person or household, such as the children in it.
    pub fn count_by<T: LinkTarget>(
        self,
        link: impl Fn(D::Row<'_>) -> Option<T> + Sync,
    ) -> Notes<T, u32> {
        self.scatter(|row| Some((link(row)?, ())), |count, ()| *count += 1)
    }

    /// Notes a value for each agent, such as what its partner will need to know. `note` gives the
    /// agent's own entity with it.
    pub fn note<V: Copy + Send>(
        self,
        note: impl Fn(D::Row<'_>) -> (Entity, V) + Sync,
    ) -> Notes<Entity, Option<V>> {
        self.scatter(|row| Some(note(row)), |noted, value| *noted = Some(value))
    }

    fn scatter<T: LinkTarget, U: Send, V: Copy + Default>(
        self,
        read_one: impl Fn(D::Row<'_>) -> Option<(T, U)> + Sync,
        write: impl Fn(&mut V, U),
    ) -> Notes<T, V> {
        let read = self.gather(|row, read: &mut Read<U>| {
            if let Some((target, value)) = read_one(row) {
                let place = target.place();
                read.places = read.places.max(place as usize + 1);
                read.own.push((place, value));
            }
            Ok(())
        });
        let read = read.expect("no visit fails");
        let mut values = vec![V::default(); read.places];
        for part in read.parts {
            (part.into_iter()).for_each(|(place, value)| write(&mut values[place as usize], value));
        }
        Notes(values, PhantomData)
    }
}

/// Values with their places, left in their parts' lists, since joining those would copy them.
struct Read<U> {
    own: Vec<(u32, U)>,
    parts: Vec<Vec<(u32, U)>>,
    /// One more than the highest place.
    places: usize,
}

impl<U> Default for Read<U> {
    fn default() -> Self {
        Self {
            own: Vec::new(),
            parts: Vec::new(),
            places: 0,
        }
    }
}

impl<U: Send> Gather for Read<U> {
    fn append(&mut self, part: Self) {
        self.parts.push(part.own);
        self.places = self.places.max(part.places);
    }
}
