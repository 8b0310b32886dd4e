//! Results as people see them.

mod number;
mod profile;
mod terminal;
mod trace;

pub use profile::{Growth, RunProfile, Scaling, Size};
pub use terminal::summary_table;
pub use trace::Timeline;
