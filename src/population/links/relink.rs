//! Changing links, so that both ends always agree.

use bevy_ecs::{lifecycle::HookContext, prelude::*, world::DeferredWorld};
use serde::{Deserialize, Serialize};

use super::{Household, Links, Slot};
use crate::kernel::{Agent, Sim};

/// Counts households, to number new ones. It is part of a run's state.
#[derive(Resource, Debug, Default, Serialize, Deserialize)]
pub struct HouseholdIds {
    pub(in crate::population) next: u64,
}

/// Changes links. In a loop over agents, call it within
/// [`Changes::queue`](crate::kernel::Changes::queue), so that the changes are made in id order.
///
/// An earlier change may have despawned someone, so a change that names a person or household that
/// is gone does nothing.
///
/// ```
/// use evenfall::population::{Links, Relink};
/// use evenfall::prelude::*;
///
/// let mut sim = Simulation::new(Seed::new(1));
/// let [ann, bo] = [(); 2].map(|()| sim.spawn(Links::default()));
/// let world = sim.world_mut();
/// world.pair(ann, bo);
/// world.found_household(&[ann, bo], ());
///
/// world.despawn(bo);
/// let ann = world.links(ann).unwrap();
/// assert!(ann.partner().is_none() && ann.lives_alone());
/// ```
///
/// # Panics
/// Every method, if it is given a living entity that lacks [`Links`], or [`Household`].
pub trait Relink {
    /// A person's links, unless the person is gone.
    fn links(&self, person: Entity) -> Option<&Links>;

    /// Makes two people partners, and leaves any former partner of either without one.
    fn pair(&mut self, one: Entity, other: Entity);

    /// Leaves a person and their partner without one, and returns that partner.
    fn separate(&mut self, person: Entity) -> Option<Entity>;

    /// Gives a child a mother, in place of any other.
    fn set_mother(&mut self, child: Entity, mother: Entity);

    /// Moves a person into a household, or out of all households for `None`.
    fn move_to(&mut self, person: Entity, household: impl Into<Option<Entity>>);

    /// Moves people to a new household that also holds `bundle`, and returns it. Its draws follow
    /// from its first member, who must be an [`Agent`], and from the moment.
    fn found_household(&mut self, members: &[Entity], bundle: impl Bundle) -> Option<Entity>;
}

impl Relink for World {
    #[inline]
    fn links(&self, person: Entity) -> Option<&Links> {
        Some(self.get_entity(person).ok()?.get().expect(NO_LINKS))
    }

    fn pair(&mut self, one: Entity, other: Entity) {
        assert!(one != other, "a person cannot be their own partner");
        if self.links(one).is_some() && self.links(other).is_some() {
            let mut editor = Editor(self.into());
            for (person, partner) in [(one, other), (other, one)] {
                let former = editor.links(person).partner.replace(partner);
                if let Some(former) = former.filter(|&former| former != partner) {
                    editor.links(former).partner = None;
                }
            }
        }
    }

    fn separate(&mut self, person: Entity) -> Option<Entity> {
        let partner = self.links(person)?.partner?;
        let mut editor = Editor(self.into());
        editor.links(person).partner = None;
        editor.links(partner).partner = None;
        Some(partner)
    }

    fn set_mother(&mut self, child: Entity, mother: Entity) {
        assert!(child != mother, "a person cannot be their own mother");
        let (Some(&old), Some(_)) = (
            self.links(child).map(Place::of).as_ref(),
            self.links(mother),
        ) else {
            return;
        };
        let mut editor = Editor(self.into());
        editor.leave_mother(child, old);
        let sibling = std::mem::replace(&mut editor.links(mother).last_child, Slot::of(child));
        let links = editor.links(child);
        (links.mother, links.previous_sibling) = (Some(mother), sibling);
    }

    fn move_to(&mut self, person: Entity, household: impl Into<Option<Entity>>) {
        let household = household.into();
        let Some(old) = self.links(person).map(Place::of) else {
            return;
        };
        let is_gone = |household| !self.entities().contains_spawned(household);
        if old.household == household || household.is_some_and(is_gone) {
            return;
        }
        let mut editor = Editor(self.into());
        let emptied = editor.leave_household(person, old);
        editor.join_household(person, household);
        if let Some(emptied) = emptied {
            self.despawn(emptied);
        }
    }

    fn found_household(&mut self, members: &[Entity], bundle: impl Bundle) -> Option<Entity> {
        let (founder, home) =
            (members.iter()).find_map(|&person| Some((person, self.links(person)?.household)))?;
        let founder = self.get::<Agent>(founder);
        let mut key = founder.expect("a household's founder is an `Agent`").key();
        let now = Sim::of(self).now().get();
        // No parent has this many children at once, so no agent has this key.
        key = key.child(now, u32::MAX);
        if home.is_some_and(|home| self.get::<Household>(home).is_some_and(|it| it.key == key)) {
            key = key.child(now, u32::MAX);
        }
        let ids = self.get_resource_or_init::<HouseholdIds>().into_inner();
        let household = Household::new(ids.next, key);
        ids.next += 1;
        let household = self.spawn((household, bundle)).id();
        for &person in members {
            self.move_to(person, household);
        }
        Some(household)
    }
}

const NO_LINKS: &str = "a linked person needs the component `Links`";

/// Where a person stands in the lists of others.
#[derive(Clone, Copy)]
struct Place {
    household: Option<Entity>,
    next_member: Slot,
    previous_member: Slot,
    mother: Option<Entity>,
    previous_sibling: Slot,
}

impl Place {
    fn of(links: &Links) -> Self {
        Self {
            household: links.household,
            next_member: links.next_member,
            previous_member: links.previous_member,
            mother: links.mother,
            previous_sibling: links.previous_sibling,
        }
    }
}

/// The steps that changes share with despawns, whose hooks cannot have the whole world.
struct Editor<'w>(DeferredWorld<'w>);

impl Editor<'_> {
    fn links(&mut self, person: Entity) -> &mut Links {
        self.0
            .get_mut::<Links>(person)
            .expect(NO_LINKS)
            .into_inner()
    }

    fn at(&mut self, slot: Slot) -> Option<&mut Links> {
        let person = slot.entity(self.0.entities())?;
        Some(self.links(person))
    }

    fn household(&mut self, household: Entity) -> &mut Household {
        let household = self.0.get_mut::<Household>(household);
        (household.expect("only a `Household` has members")).into_inner()
    }

    /// Leaves the person's own links as they were. Returns the household if it is now empty.
    fn leave_household(&mut self, person: Entity, place: Place) -> Option<Entity> {
        let household = self.household(place.household?);
        household.size -= 1;
        if household.first_member == Slot::of(person) {
            household.first_member = place.next_member;
        }
        let (next, previous) = match household.size {
            0 => return place.household,
            1 => (Slot::NONE, Slot::NONE),
            _ => (place.next_member, place.previous_member),
        };
        self.at(place.previous_member)?.next_member = next;
        self.at(place.next_member)?.previous_member = previous;
        None
    }

    fn join_household(&mut self, person: Entity, household: Option<Entity>) {
        let (newcomer, mut first, mut last) = (Slot::of(person), Slot::NONE, Slot::NONE);
        if let Some(household) = household {
            let household = self.household(household);
            household.size += 1;
            first = household.first_member;
            if first == Slot::NONE {
                household.first_member = newcomer;
            }
        }
        if let Some(links) = self.at(first) {
            last = std::mem::replace(&mut links.previous_member, newcomer);
            if last == Slot::NONE {
                (links.next_member, last) = (newcomer, first);
            } else if let Some(links) = self.at(last) {
                links.next_member = newcomer;
            }
        }
        let links = self.links(person);
        (links.household, links.next_member, links.previous_member) = (household, first, last);
    }

    /// Leaves the child's own links as they were.
    fn leave_mother(&mut self, child: Entity, place: Place) {
        let Some(mother) = place.mother else { return };
        let mut next = &mut self.links(mother).last_child;
        while *next != Slot::of(child) {
            let sibling = *next;
            next = &mut (self.at(sibling).expect("a mother lists her child")).previous_sibling;
        }
        *next = place.previous_sibling;
    }
}

pub(super) fn person_ends(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let mut editor = Editor(world);
    let links = editor.links(entity);
    let (place, partner, mut child) = (Place::of(links), links.partner, links.last_child);
    if let Some(partner) = partner {
        editor.links(partner).partner = None;
    }
    while let Some(links) = editor.at(child) {
        links.mother = None;
        child = std::mem::take(&mut links.previous_sibling);
    }
    editor.leave_mother(entity, place);
    if let Some(emptied) = editor.leave_household(entity, place) {
        (editor.0.commands()).queue(move |world: &mut World| _ = world.try_despawn(emptied));
    }
}

/// A household that is despawned with members leaves them without one.
pub(super) fn household_ends(world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let mut editor = Editor(world);
    let mut member = editor.household(entity).first_member;
    while let Some(links) = editor.at(member) {
        (links.household, links.previous_member) = (None, Slot::NONE);
        member = std::mem::take(&mut links.next_member);
    }
}
