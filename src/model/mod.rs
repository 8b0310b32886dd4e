//! What a model is.

mod data_path;
mod invalid;
#[cfg(feature = "cli")]
pub mod scenario;
mod steps;

pub use data_path::DataPath;
pub use invalid::Invalid;
pub use steps::Model;
