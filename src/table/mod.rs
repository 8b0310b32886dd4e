//! Rows in and out of files and databases. Reading starts from a [`Source`]; [`write`](mod@write)
//! has the writers.

pub mod read;
pub mod write;

pub use read::{Origin, ReadError, Row, Source};
