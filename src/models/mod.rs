//! The bundled models. They use only the public API, as a user would.

use serde::Deserialize;

use crate::prelude::*;

/// The `model:` of a scenario file for the `evenfall` program.
#[derive(Deserialize)]
pub enum Bundled {}

impl Bundled {
    fn model(&self) -> &dyn Model {
        match *self {}
    }
}

impl Model for Bundled {
    fn prepare(&mut self, _setup: &mut Setup) -> Result {
        match *self {}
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
}
