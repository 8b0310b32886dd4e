//! Behaviour tests, through the public API alone.

mod alignment;
mod bevy_app;
mod checkpoints;
mod cli;
mod examples;
mod experiments;
mod kernel;
mod layers;
mod limits;
mod lookup;
mod manual;
mod matching;
mod population;
mod profiling;
mod queueing;
mod random;
mod regression;
mod scenario;
mod starters;
mod stats;
mod tables_in;
mod tables_out;
mod tracing;
mod views;
