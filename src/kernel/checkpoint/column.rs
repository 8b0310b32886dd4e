//! What can be done to a registered component or resource without naming its type.
#![expect(
    unsafe_code,
    reason = "overwrites immutable components without their hooks"
)]

use std::any::type_name;

use bevy_ecs::{change_detection::Tick, prelude::*, relationship::RelationshipHookMode};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    codec::{Reader, Writer},
    translate::{Translate, Translated},
};

/// The methods that take an `EntityRef` need it to have the component.
pub trait Column: Send + Sync {
    fn name(&self) -> &'static str;

    fn write(&self, entity: EntityRef, writer: &mut Writer) -> postcard::Result<()>;

    fn text(&self, entity: EntityRef, with: &dyn Translate) -> Option<String>;

    /// Gives the entity the next value, with its added and changed ticks. Returns whether the
    /// entity lacked the component.
    fn read(
        &self,
        entity: &mut EntityWorldMut,
        reader: &mut Reader,
        ticks: [Tick; 2],
    ) -> postcard::Result<bool>;

    /// Keeps the component's hooks from reaching other entities when it is removed.
    fn disarm(&self, _: &mut World) {}
}

/// How a component relates to what is saved of it.
pub trait Form: Send + Sync {
    type Live: Component;
    type Stored: Serialize + DeserializeOwned;

    fn view<R>(&self, live: &Self::Live, look: impl FnOnce(&Self::Stored) -> R) -> R;

    fn revive(&self, stored: Self::Stored, fresh: Option<&mut Self::Live>) -> Self::Live;

    /// What makes a value that is linked to nobody, if the type has one.
    fn inert(&self) -> Option<fn() -> Self::Stored> {
        None
    }
}

pub struct Plain<T> {
    pub keep: fn(&mut T, &mut T),
}

impl<T: Component + Serialize + DeserializeOwned> Form for Plain<T> {
    type Live = T;
    type Stored = T;

    fn view<R>(&self, live: &T, look: impl FnOnce(&T) -> R) -> R {
        look(live)
    }

    fn revive(&self, mut stored: T, fresh: Option<&mut T>) -> T {
        if let Some(fresh) = fresh {
            (self.keep)(&mut stored, fresh);
        }
        stored
    }
}

pub struct Converted<T, S> {
    pub to: fn(&T) -> S,
    pub from: fn(S) -> T,
    pub inert: Option<fn() -> S>,
}

impl<T: Component, S: Serialize + DeserializeOwned> Form for Converted<T, S> {
    type Live = T;
    type Stored = S;

    fn view<R>(&self, live: &T, look: impl FnOnce(&S) -> R) -> R {
        look(&(self.to)(live))
    }

    fn revive(&self, stored: S, _: Option<&mut T>) -> T {
        (self.from)(stored)
    }

    fn inert(&self) -> Option<fn() -> S> {
        self.inert
    }
}

impl<F: Form> Column for F {
    fn name(&self) -> &'static str {
        type_name::<F::Live>()
    }

    fn write(&self, entity: EntityRef, writer: &mut Writer) -> postcard::Result<()> {
        let live = entity.get().expect("the entity has the component");
        self.view(live, |stored| writer.put(stored))
    }

    fn text(&self, entity: EntityRef, with: &dyn Translate) -> Option<String> {
        let style = ron::ser::PrettyConfig::new().depth_limit(1);
        self.view(entity.get()?, |stored| {
            ron::ser::to_string_pretty(&Translated(stored, with), style).ok()
        })
    }

    fn read(
        &self,
        entity: &mut EntityWorldMut,
        reader: &mut Reader,
        [added, changed]: [Tick; 2],
    ) -> postcard::Result<bool> {
        let stored = reader.take()?;
        let date = |mut live: Mut<F::Live>| {
            live.set_last_added(added);
            live.set_last_changed(changed);
        };
        if let Some(mut live) = in_place::<F::Live>(entity) {
            *live = self.revive(stored, Some(&mut live));
            date(live);
            return Ok(false);
        }
        let live = self.revive(stored, None);
        entity.insert_with_relationship_hook_mode(live, RelationshipHookMode::Skip);
        if entity.is_spawned() {
            in_place(entity).map(date);
        }
        Ok(true)
    }

    fn disarm(&self, world: &mut World) {
        let (Some(inert), Some(id)) = (self.inert(), world.component_id::<F::Live>()) else {
            return;
        };
        for holder in super::origin::holders(world, id).collect::<Vec<_>>() {
            if let Some(mut live) = in_place(&mut world.entity_mut(holder)) {
                *live = self.revive(inert(), None);
            }
        }
    }
}

#[inline]
fn in_place<'a, T: Component>(entity: &'a mut EntityWorldMut) -> Option<Mut<'a, T>> {
    // SAFETY: a component is immutable so that its hooks see every change and can keep other state
    // in step. A restore replaces that other state too.
    unsafe { entity.get_mut_assume_mutable() }
}
