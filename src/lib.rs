//! Evenfall.

pub mod random;
pub mod stats;
#[cfg(feature = "tables")]
pub mod table;

pub mod kernel;

pub mod model;
#[cfg(feature = "tables")]
pub mod population;
#[cfg(feature = "tables")]
pub mod queueing;

#[cfg(feature = "cli")]
pub mod experiment;
#[cfg(feature = "cli")]
pub mod report;

#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "tables")]
pub mod models;

pub mod prelude;
