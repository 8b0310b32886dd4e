//! `save`: checkpoints for `run --from` to go on from.

use std::path::PathBuf;

use serde::de::DeserializeOwned;

use super::{
    console::{Exit, tell, with_progress},
    input::Input,
};
use crate::{experiment::Options, model::Model};

/// Run one scenario up to a time, and keep a checkpoint of each replication for `run --from`
#[derive(clap::Args)]
pub(super) struct Save {
    #[command(flatten)]
    input: Input,
    /// Save after all events at this time
    #[arg(long, value_name = "TIME")]
    at: f64,
    /// The folder for the checkpoints; those that it holds already are kept
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Save {
    pub fn execute<M: Model + DeserializeOwned>(self) -> Result<(), Exit> {
        super::run::limit_threads(self.threads);
        let experiment = self.input.experiment::<M>()?;
        let count = with_progress(|progress| {
            let options = Options {
                threads: self.threads.map(usize::from),
                only: self.input.selection(),
                progress,
                ..Options::default()
            };
            experiment.save(self.at.into(), &self.out, &options)
        })?;
        let (at, out) = (self.at, self.out.display());
        let first = experiment.cases().next().map(|case| &case.name);
        let case = self
            .input
            .scenario
            .as_ref()
            .or(first)
            .expect("there is a baseline");
        let plural = if count == 1 { "" } else { "s" };
        tell(format_args!(
            "saved {count} replication{plural} of `{case}` at time {at} in {out}; `run --from` \
             goes on from there"
        ));
        Ok(())
    }
}
