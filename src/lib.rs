//! Evenfall.

pub mod random;
pub mod stats;
#[cfg(feature = "tables")]
pub mod table;

pub mod kernel;

pub mod model;
#[cfg(feature = "tables")]
pub mod population;

pub mod prelude;
