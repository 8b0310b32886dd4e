//! What a model is.

mod data_path;
mod invalid;
#[cfg(feature = "cli")]
pub mod scenario;

pub use data_path::DataPath;
pub use invalid::Invalid;
