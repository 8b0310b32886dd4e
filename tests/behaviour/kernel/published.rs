//! A handwritten single-server queue against textbook figures.

use std::{collections::VecDeque, convert::Infallible};

use evenfall::prelude::*;
use rand::TryRng;

#[derive(Clone, Debug)]
enum Customer {
    Arrives,
    Leaves,
}

/// Runs until the `starts`th service starts. `draw` gives the time to each event that is scheduled.
fn single_server(
    starts: u64,
    mut draw: impl FnMut(&Customer) -> f64 + Send + Sync + 'static,
) -> (f64, [f64; 3]) {
    let mut sim = Simulation::new(Seed::new(1));
    let (delay, queue, busy) = (
        sim.tally("delay"),
        sim.level("queue", 0.0),
        sim.level("busy", 0.0),
    );
    sim.after(draw(&Customer::Arrives), MODEL, Customer::Arrives);
    sim.add_handler(
        move |due: Due<Customer>, mut sim: Sim, mut waiting: Local<VecDeque<Time>>| {
            match due.event {
                Customer::Arrives => {
                    sim.after(draw(&Customer::Arrives), MODEL, Customer::Arrives);
                    waiting.push_back(sim.now());
                }
                Customer::Leaves => sim.set_level(busy, 0.0),
            }
            if sim.measures()[busy].value() == 0.0
                && let Some(arrived) = waiting.pop_front()
            {
                sim.record(delay, sim.now() - arrived);
                sim.set_level(busy, 1.0);
                sim.after(draw(&Customer::Leaves), MODEL, Customer::Leaves);
            }
            sim.set_level(queue, waiting.len() as f64);
        },
    );
    let ended = sim.run_until_true(|sim| sim.measures()[delay].count() == starts);
    assert_eq!(ended.unwrap(), Ended::ConditionMet);
    let results = sim.results().unwrap();
    (
        sim.now().get(),
        ["delay", "queue", "busy"].map(|name| results[name].unwrap()),
    )
}

#[test]
fn a_simulation_by_hand() {
    let sequence = |values: &[f64]| {
        let dist = Dist::new(Law::Sequence(values.to_vec())).unwrap();
        dist.on(Seed::new(1).stream("unused"))
    };
    let mut gaps = sequence(&[0.4, 1.2, 0.5, 1.7, 0.2, 1.6, 0.2, 1.4, 1.9]);
    let mut services = sequence(&[2.0, 0.7, 0.2, 1.1, 3.7, 0.6]);
    let (end, [delay, queue, busy]) = single_server(6, move |event| match event {
        Customer::Arrives => gaps.draw(),
        Customer::Leaves => services.draw(),
    });
    let printed = format!("{end:.6} {delay:.6} {queue:.6} {busy:.6}");
    assert_eq!(printed, "8.600000 0.950000 1.151163 0.895349");
}

/// The generator of Law and Kelton's programs, as a user would bring it: 24 bits at a time.
struct Lehmer(u64);

impl TryRng for Lehmer {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0 = self.0 * 630_360_016 % ((1 << 31) - 1);
        Ok((((self.0 >> 7) | 1) << 8) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from(self.try_next_u32()?) << 32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u32())
    }
}

#[test]
fn law_and_keltons_program_with_their_generator() {
    let mut generator = Lehmer(1_973_272_912);
    let mut uniform = Dist::new(Law::Uniform { min: 0.0, max: 1.0 }).unwrap();
    let (end, [delay, queue, busy]) = single_server(1000, move |event| {
        let mean = match event {
            Customer::Arrives => 1.0,
            Customer::Leaves => 0.5,
        };
        -mean * uniform.sample(&mut generator).ln()
    });
    let printed = format!("{delay:.3} {queue:.3} {busy:.3} {end:.3}");
    assert_eq!(printed, "0.430 0.418 0.460 1027.915");
}
