//! The bundled models. They use only the public API, as a user would.

pub mod demography;
pub mod network;

use serde::Deserialize;

use crate::prelude::*;

/// The `model:` of a scenario file for the `evenfall` program.
#[derive(Deserialize)]
pub enum Bundled {
    /// People and households, year by year.
    Demography(demography::Demography),
    /// Sources, stations and the routes between them.
    Network(Box<network::Network>),
}

impl Bundled {
    fn model(&self) -> &dyn Model {
        match self {
            Self::Demography(model) => model,
            Self::Network(model) => &**model,
        }
    }
}

impl Model for Bundled {
    fn prepare(&mut self, setup: &mut Setup) -> Result {
        match self {
            Self::Demography(model) => model.prepare(setup),
            Self::Network(model) => model.prepare(setup),
        }
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        self.model().build_objects(sim)
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        self.model().build_schedule(sim)
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        self.model().build_watchers(watch)
    }

    fn describe(&self, world: &World, figures: &mut Figures) -> Result {
        self.model().describe(world, figures)
    }
}
