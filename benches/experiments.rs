//! What an experiment costs beside its runs, and how it scales with threads.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use evenfall::{
    experiment::{Experiment, Options},
    model::scenario::Document,
    prelude::*,
};

/// An M/M/1 queue with one event for each customer, of whom one comes per unit of time.
#[derive(serde::Deserialize)]
struct Queue {}

#[derive(Clone, Debug)]
struct Arrives;

impl Model for Queue {
    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let (wait, mut stream, mut free) = (sim.tally("wait"), sim.stream("queue"), sim.now());
        sim.add_handler(move |_: Due<Arrives>, mut sim: Sim| {
            let delay = (free - sim.now()).max(0.0);
            free = sim.now() + delay + stream.exponential(0.8);
            sim.record(wait, delay);
            sim.after(stream.exponential(1.0), MODEL, Arrives);
        });
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        sim.after(0.0, MODEL, Arrives);
        Ok(())
    }
}

fn experiments(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("experiments");
    group.sample_size(10);
    for (name, replications, until, threads, kept) in [
        ("tiny", 1, 10, 2, false),
        ("short/1_thread", 100_000, 1, 1, false),
        ("short/2_threads", 100_000, 1, 2, false),
        ("short/kept", 10_000, 1, 2, true),
        ("long/1_thread", 20, 200_000, 1, false),
        ("long/2_threads", 20, 200_000, 2, false),
    ] {
        let text = format!("(replications: {replications}, until: {until}, model: ())");
        group.throughput(Throughput::Elements(replications));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let folder = kept.then(|| tempfile::tempdir().unwrap());
                let options = Options {
                    threads: Some(threads),
                    out: folder.as_ref().map(|folder| folder.path().into()),
                    ..Options::default()
                };
                let document = Document::parse("queue.ron", &text).unwrap();
                Experiment::<Queue>::new(document)
                    .unwrap()
                    .run(&options)
                    .unwrap()
            });
        });
    }
}

criterion_group!(benches, experiments);
criterion_main!(benches);
