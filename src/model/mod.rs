//! What a model is.

mod figures;
mod handover;
mod invalid;
#[cfg(feature = "tables")]
mod output;
#[cfg(feature = "cli")]
pub mod scenario;
mod setup;
mod steps;

pub use crate::base::DataPath;
pub use figures::{Figures, NodeId};
pub use handover::{FromBaseline, Handover};
pub use invalid::Invalid;
#[cfg(feature = "tables")]
pub use output::{OutputTable, Outputs};
pub use setup::Setup;
pub use steps::Model;
