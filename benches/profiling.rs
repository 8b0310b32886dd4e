//! What the profiler costs, and what a trace costs outside its times.

use criterion::{BatchSize, Criterion, criterion_group, criterion_main};
use evenfall::{kernel::TraceFilter, models::demography::Demography, prelude::*};

const EVENTS: i32 = 10_000_000;

#[derive(Clone, Debug)]
enum Customer {
    Arrives,
    Leaves,
}

/// One handler throughout, and one event for each unit of time.
fn mm1() -> Simulation {
    let mut sim = Simulation::new(Seed::new(1));
    let (mut stream, mut present) = (sim.stream("queue"), 0);
    sim.add_handler(move |due: Due<Customer>, mut sim: Sim| {
        let starts_service = match due.event {
            Customer::Arrives => {
                sim.after(stream.exponential(2.0), MODEL, Customer::Arrives);
                present += 1;
                present == 1
            }
            Customer::Leaves => {
                present -= 1;
                present > 0
            }
        };
        if starts_service {
            sim.after(stream.exponential(1.8), MODEL, Customer::Leaves);
        }
    });
    sim.at(0, MODEL, Customer::Arrives);
    sim.stop_at(EVENTS);
    sim
}

#[derive(Clone, Debug)]
struct Tick<const ROW: u8, const COLUMN: u8>;

/// The worst case: nearly every event has another handler than the last.
fn twenty_handlers() -> Simulation {
    fn one<const ROW: u8, const COLUMN: u8>(sim: &mut Simulation) {
        let mut stream = sim.stream(&format!("{ROW} {COLUMN}"));
        sim.add_handler(move |due: Due<Tick<ROW, COLUMN>>, mut sim: Sim| {
            sim.after(stream.exponential(20.0), MODEL, due.event);
        });
        sim.at(0, MODEL, Tick::<ROW, COLUMN>);
    }
    fn row<const ROW: u8>(sim: &mut Simulation) {
        let handlers = [one::<ROW, 0>, one::<ROW, 1>, one::<ROW, 2>, one::<ROW, 3>];
        handlers.iter().for_each(|add| add(sim));
    }
    let mut sim = Simulation::new(Seed::new(1));
    let rows = [row::<0>, row::<1>, row::<2>, row::<3>, row::<4>];
    rows.iter().for_each(|add| add(&mut sim));
    sim.stop_at(EVENTS / 2);
    sim
}

fn demography() -> Simulation {
    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demography");
    let parameters = serde_json::json!({"data": data, "scale": 10});
    let mut model: Demography = serde_json::from_value(parameters).unwrap();
    model.prepare(&mut Setup::default()).unwrap();
    model.simulation(Seed::new(1)).unwrap()
}

fn overhead(criterion: &mut Criterion) {
    let models: [(_, fn() -> Simulation); 3] = [
        ("mm1", mm1),
        ("twenty_handlers", twenty_handlers),
        ("demography", demography),
    ];
    let probes: [(_, fn(&mut Simulation)); 3] = [
        ("plain", |_| {}),
        ("profiled", |sim| sim.start_profile(None).unwrap()),
        ("before_a_trace", |sim| {
            let later = TraceFilter {
                from: Some(1e9.into()),
                ..TraceFilter::default()
            };
            sim.start_trace(later, |_| Ok(()));
        }),
    ];
    for (name, build) in models {
        let mut group = criterion.benchmark_group(format!("profiling/{name}"));
        group.sample_size(10);
        for (name, attach) in probes {
            let run = |sim: &mut Simulation| {
                attach(sim);
                sim.run().unwrap()
            };
            group.bench_function(name, |bencher| {
                bencher.iter_batched_ref(build, run, BatchSize::PerIteration);
            });
        }
    }
}

criterion_group!(benches, overhead);
criterion_main!(benches);
