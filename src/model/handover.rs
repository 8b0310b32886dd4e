//! What a baseline's run passes on to the scenarios that follow it.
//!
//! Nothing is stored: wherever a follower runs, its baseline has just run in the same process.

use std::{ops::Deref, sync::Arc};

use bevy_ecs::prelude::*;

use crate::kernel::{Saving, Simulation};

type Delivery = Box<dyn Fn(&mut World) + Send + Sync>;

/// Resources as a baseline's run left them, such as the adjustments that its alignment made.
///
/// A model [offers](Self::offer) a resource. In a scenario marked `follows_baseline: true`, the
/// world holds it as [`FromBaseline`] before the model is built.
///
/// ```
/// use evenfall::model::{FromBaseline, Handover};
/// use evenfall::prelude::*;
///
/// #[derive(Resource)]
/// struct Adjustment {
///     shift: f64,
/// }
///
/// let mut baseline = Simulation::new(Seed::new(1));
/// baseline.insert_resource(Adjustment { shift: 0.5 });
/// Handover::offer::<Adjustment>(&mut baseline);
///
/// // An experiment does this between the two runs.
/// let mut reform = Simulation::new(Seed::new(1));
/// Handover::take(&mut baseline).deliver(&mut reform);
///
/// assert_eq!(reform.world().resource::<FromBaseline<Adjustment>>().shift, 0.5);
/// ```
#[derive(Default)]
pub struct Handover(Vec<Delivery>);

/// The resource `R` as the baseline's run of the same replication left it.
#[derive(Resource)]
pub struct FromBaseline<R: Resource>(Arc<R>);

#[derive(Resource, Default)]
struct Offers(Vec<fn(&mut World) -> Option<Delivery>>);

impl Handover {
    /// Passes on the resource `R`, as it stands at the end of this run, to any followers.
    pub fn offer<R: Resource>(sim: &mut Simulation) {
        sim.saving().constant::<Offers>();
        let mut offers = sim.world_mut().get_resource_or_init::<Offers>();
        offers.0.push(|world| {
            let left = Arc::new(world.remove_resource::<R>()?);
            Some(Box::new(move |world| {
                world.insert_resource(FromBaseline(left.clone()));
                Saving::of(world).constant::<FromBaseline<R>>();
            }))
        });
    }

    /// Moves all that was offered out of a finished run.
    pub fn take(baseline: &mut Simulation) -> Self {
        let world = baseline.world_mut();
        let offers = world.remove_resource::<Offers>().unwrap_or_default();
        Self(offers.0.iter().filter_map(|take| take(world)).collect())
    }

    /// Gives it to a simulation that is about to be built.
    pub fn deliver(&self, follower: &mut Simulation) {
        (self.0.iter()).for_each(|deliver| deliver(follower.world_mut()));
    }

    /// Whether the baseline left nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<R: Resource> Deref for FromBaseline<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.0
    }
}
