//! `peers NAME` runs one workload on ixa, checks it against theory and prints its ns per unit.
//!
//! Each is in ixa's fastest style: state and generator in one data plugin, fetched once per event.

mod hold;
mod line;
mod spec;
mod sweep;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use ixa::Context;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

/// The time a workload took, without set-up, and the units of work it did.
type Timing = (Duration, u64);

/// The algorithm behind both ixa's default generator and Evenfall's streams.
type Generator = Xoshiro256PlusPlus;

fn generator() -> Generator {
    Generator::seed_from_u64(1)
}

fn exponential(generator: &mut Generator, mean: f64) -> f64 {
    mean * generator.sample::<f64, _>(Exp1)
}

fn execute(context: &mut Context) -> Duration {
    let start = Instant::now();
    context.execute();
    start.elapsed()
}

fn main() -> ExitCode {
    let name = std::env::args().nth(1).unwrap_or_default();
    let (elapsed, units) = match name.as_str() {
        "mm1" => line::single(),
        "tandem" => line::tandem(),
        "sweep" => sweep::entities(),
        "sweep_vec" => sweep::plain_vector(),
        _ => match spec::HOLDS.iter().find(|hold| hold.name == name) {
            Some(hold) => hold::run(hold),
            None => {
                let holds = spec::HOLDS.map(|hold| hold.name).join(", ");
                eprintln!(
                    "no workload {name:?}; give one of mm1, tandem, {holds}, sweep, sweep_vec"
                );
                return ExitCode::from(2);
            }
        },
    };
    println!("{:.2}", elapsed.as_nanos() as f64 / units as f64);
    ExitCode::SUCCESS
}
