//! What a model is told before any run is built, and what it can say back.

use std::{
    any::{Any, TypeId},
    collections::{BTreeSet, HashMap},
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use bevy_ecs::error::Result;
use indexmap::IndexMap;

use crate::kernel::Time;

/// The argument of [`Model::prepare`](super::Model::prepare).
#[derive(Debug, Default)]
pub struct Setup {
    /// The clock at the beginning.
    pub start: Time,
    /// When statistics start afresh, if they do.
    pub warm_up: Option<Time>,
    /// When a run ends, unless the model ends it first.
    pub until: Option<Time>,
    notes: Vec<String>,
    theory: IndexMap<String, f64>,
    inputs: BTreeSet<PathBuf>,
    loaded: HashMap<(TypeId, String), Arc<dyn Any + Send + Sync>>,
}

impl Setup {
    /// Tells the user something before the run, such as that rows were left out.
    pub fn note(&mut self, message: impl Display) {
        self.notes.push(message.to_string());
    }

    /// Gives the value that theory predicts for a measure, to be shown beside the estimate.
    pub fn theory(&mut self, measure: impl Into<String>, value: f64) {
        self.theory.insert(measure.into(), value);
    }

    /// Declares an input file, so that stored results record which version of it they came from.
    pub fn input(&mut self, path: impl AsRef<Path>) {
        self.inputs.insert(path.as_ref().to_owned());
    }

    /// Loads something once for all the scenarios of an experiment. `key` must tell apart all
    /// that `load` depends on, such as the path.
    pub fn load_once<T: Send + Sync + 'static>(
        &mut self,
        key: impl Display,
        load: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Arc<T>> {
        let key = (TypeId::of::<T>(), key.to_string());
        if let Some(loaded) = self.loaded.get(&key) {
            return Ok(loaded.clone().downcast().expect("the key holds the type"));
        }
        let loaded = Arc::new(load(self)?);
        self.loaded.insert(key, loaded.clone());
        Ok(loaded)
    }

    /// Forgets what was said of one scenario, and keeps the inputs for the next.
    #[cfg(feature = "cli")]
    pub(crate) fn take_remarks(&mut self) -> (Vec<String>, IndexMap<String, f64>) {
        (
            std::mem::take(&mut self.notes),
            std::mem::take(&mut self.theory),
        )
    }

    /// All that was given to [`note`](Self::note).
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// All that was given to [`theory`](Self::theory).
    pub fn theories(&self) -> &IndexMap<String, f64> {
        &self.theory
    }

    /// All that was given to [`input`](Self::input).
    pub fn inputs(&self) -> &BTreeSet<PathBuf> {
        &self.inputs
    }
}
