//! What a model is.

#[cfg(feature = "cli")]
pub mod scenario;
