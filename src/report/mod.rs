//! Results as people see them.

mod number;
mod terminal;

pub use terminal::summary_table;
