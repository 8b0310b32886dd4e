//! `watch`: one run in a browser.

use serde::de::DeserializeOwned;

use super::{
    console::{Exit, print, tell},
    input::Input,
};
use crate::{model::Model, report};

const ADVICE: &str =
    "Open this address in a browser, and keep it to yourself. Ctrl-C ends the program.";

/// Serve a page on this machine that shows and steers one run, and print its address
#[derive(clap::Args)]
pub(super) struct Watch {
    #[command(flatten)]
    input: Input,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl Watch {
    pub fn execute<M: Model + DeserializeOwned>(self) -> Result<(), Exit> {
        let (input, mut printed) = (&self.input, Ok(()));
        let only = input.selection();
        let port = self.port.unwrap_or(0);
        report::watch(
            input.experiment::<M>()?,
            &input.file,
            only,
            port,
            |address| {
                printed = print(&format!("{address}\n")).inspect(|()| tell(ADVICE));
                printed.is_ok()
            },
        )?;
        printed
    }
}
