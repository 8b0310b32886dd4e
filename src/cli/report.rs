//! `report`: a results folder into its page.

use std::path::PathBuf;

use super::console::{Exit, print};
use crate::report::write_html;

/// Rebuild report.html from the results in a folder, and print its path
#[derive(clap::Args)]
pub(super) struct Report {
    /// The folder that `run` or `merge` was given as `--out`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Report {
    pub fn execute(self) -> Result<(), Exit> {
        print(&format!("{}\n", write_html(&self.folder)?.display()))
    }
}
