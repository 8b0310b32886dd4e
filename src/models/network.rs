//! A queueing network that a scenario file describes in full.

use serde::Deserialize;

use crate::{
    prelude::*,
    queueing::{Layout, Place, Plan},
};

/// The model `Network(...)`: a [`Layout`] run on its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Network {
    layout: Layout,
    #[serde(skip)]
    plan: Option<Plan>,
}

impl Network {
    /// The model of a layout that was made in Rust.
    pub fn new(layout: Layout) -> Self {
        Self { layout, plan: None }
    }

    /// The checked network, with its stations and links, once [`Model::prepare`] has been called.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }
}

impl Model for Network {
    fn prepare(&mut self, setup: &mut Setup) -> Result {
        let mut plan = self.layout.plan(setup)?;
        for link in plan.links() {
            let (kind, name) = match (&link.from, &link.to) {
                (Place::Source(name), Place::Handler(_)) => ("sources", name),
                (Place::Station(name), Place::Handler(_)) => ("stations", name),
                _ => continue,
            };
            let path = [kind, name, if link.reneging { "reneged_to" } else { "to" }];
            let cause = "`Handler` leads into a model written in Rust, and there is none";
            Err(Invalid::new(
                path,
                cause,
                "send them to a station, or let them leave",
            ))?;
        }
        plan.stand_alone(setup)?;
        self.plan = Some(plan);
        Ok(())
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let plan = self.plan().ok_or("call `prepare` on a `Network` first")?;
        Plugin::build(plan, sim)
    }

    /// The plan has scheduled the first arrivals, shifts and failures with their entities.
    fn build_schedule(&self, _: &mut Simulation) -> Result {
        Ok(())
    }

    fn describe(&self, world: &World, figures: &mut Figures) -> Result {
        figures.title("Queueing network");
        let unit = self.layout.time_unit.as_deref();
        self.plan()
            .inspect(|plan| plan.describe(world, unit, figures));
        Ok(())
    }
}
