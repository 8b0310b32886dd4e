//! A queueing network that a scenario file describes in full.

use serde::Deserialize;

use crate::{
    model::Outputs,
    prelude::*,
    queueing::{self, Layout, Outcome, Place, Plan, Visit},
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

/// Gives the table its columns' types even if nobody is served.
const ANY_VISIT: Visit = Visit {
    customer: 0,
    class: Some(""),
    station: "",
    outcome: Outcome::Served,
    arrived: 0.0,
    started: Some(0.0),
    last_started: Some(0.0),
    ended: Some(0.0),
    left: 0.0,
    interruptions: 0,
};

impl Model for Network {
    fn prepare(&mut self, setup: &mut Setup) -> Result {
        if let Some(name) = &self.layout.visits {
            Outputs::check_name(name).map_err(|invalid| invalid.within(["visits"]))?;
        }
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
        Plugin::build(plan, sim)?;
        if let Some(name) = &self.layout.visits
            && let Some(table) =
                Outputs::table(sim.world(), name, |table| table.with_columns_of(&ANY_VISIT))?
        {
            queueing::record_visits(sim, move |visit| table.write(|rows| rows.write(visit)));
        }
        Ok(())
    }

    /// The plan has scheduled the first arrivals, shifts and failures with their entities.
    fn build_schedule(&self, _: &mut Simulation) -> Result {
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        if let Some(gap) = self.layout.snapshots {
            watch.collect(When::at(watch.now()).every(gap), queueing::snapshot);
        }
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
