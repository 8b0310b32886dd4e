//! Rows in and out of files and databases.

pub mod read;
pub mod write;
