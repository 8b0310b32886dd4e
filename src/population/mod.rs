//! The microsimulation toolkit.

pub mod alignment;
pub mod lookup;
pub mod matching;
pub mod regression;
