//! `mm1` and `tandem`, written as `examples/mm1.rs` teaches.

use std::collections::VecDeque;

use evenfall::prelude::*;

use crate::spec::{Line, MM1, TANDEM};

#[derive(Component)]
struct Station {
    /// When each customer entered the line. The first is in service.
    present: VecDeque<Time>,
    interarrival: Sampler,
    service: Sampler,
    yet_to_arrive: u64,
    next: Option<Entity>,
    finished: u64,
    total_time: f64,
}

#[derive(Clone, Debug)]
enum Customer {
    Arrives,
    Leaves,
}

impl Station {
    #[inline]
    fn arrive(&mut self, sim: &mut Sim, station: Entity) {
        self.yet_to_arrive -= 1;
        if self.yet_to_arrive > 0 {
            sim.after(self.interarrival.draw(), station, Customer::Arrives);
        }
        self.join(sim, station, sim.now());
    }

    #[inline]
    fn join(&mut self, sim: &mut Sim, station: Entity, entered: Time) {
        self.present.push_back(entered);
        if self.present.len() == 1 {
            sim.after(self.service.draw(), station, Customer::Leaves);
        }
    }
}

fn serve(due: Due<Customer>, mut sim: Sim, mut stations: ByEntity<Station>) -> Result {
    let station = &mut stations[due.target];
    match due.event {
        Customer::Arrives => station.arrive(&mut sim, due.target),
        Customer::Leaves => {
            let entered = station.present.pop_front().ok_or("nobody is in service")?;
            if !station.present.is_empty() {
                sim.after(station.service.draw(), due.target, Customer::Leaves);
            }
            match station.next {
                Some(next) => stations[next].join(&mut sim, next, entered),
                None => {
                    station.finished += 1;
                    station.total_time += sim.now() - entered;
                }
            }
        }
    }
    Ok(())
}

fn run(line: Line) -> Result<f64> {
    let mut sim = Simulation::new(Seed::new(1));
    let at_rate = |rate: f64| Delay::new(Law::Exponential { mean: 1.0 / rate });
    let mut first = None;
    for number in (0..line.stations).rev() {
        let station = Station {
            present: VecDeque::new(),
            interarrival: at_rate(line.arrival_rate)?.on(sim.stream("arrivals")),
            service: at_rate(line.service_rate)?.on(sim.stream(&format!("service {number}"))),
            yet_to_arrive: line.customers,
            next: first,
            finished: 0,
            total_time: 0.0,
        };
        first = Some(sim.spawn(station));
    }
    sim.add_handler(serve);
    sim.at(0, first.ok_or("no stations")?, Customer::Arrives);
    let ns = crate::time(|| Ok(sim.run().map(|_| line.visits())?))?;
    let last = sim.agents_with::<Station>()[0];
    let last = sim.world().get::<Station>(last).ok_or("no stations")?;
    line.check(last.finished, last.total_time / last.finished as f64);
    Ok(ns)
}

pub fn single() -> Result<f64> {
    run(MM1)
}

pub fn tandem() -> Result<f64> {
    run(TANDEM)
}
