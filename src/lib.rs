//! Evenfall.

pub mod random;
pub mod stats;
#[cfg(feature = "tables")]
pub mod table;

pub mod model;
#[cfg(feature = "tables")]
pub mod population;
