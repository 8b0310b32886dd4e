//! The cost of one draw, one sample and one recorded value.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use evenfall::random::{Dist, Key, Seed};
use evenfall::stats::{CrossSection, Level, Sum, Tally};

/// Too many for a branch predictor to learn.
const BATCH: usize = 100_000;

fn draws(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("draws");
    group.throughput(Throughput::Elements(BATCH as u64));
    let mut stream = Seed::new(1).stream("bench");
    let keys: Vec<Key> = (0..BATCH as u64).map(Key::new).collect();
    let mut values = vec![0.0; BATCH];
    group.bench_function("keyed_uniform", |bencher| {
        bencher.iter(|| {
            let year = stream.occasion(black_box(2002));
            for (value, &key) in black_box(&mut values).iter_mut().zip(&keys) {
                *value = year.draws(key).uniform();
            }
        });
    });
    group.bench_function("uniform", |bencher| {
        bencher.iter(|| black_box(&mut values).fill_with(|| stream.uniform()));
    });
    for (name, text) in [
        ("exponential", "Exponential(mean: 1)"),
        ("gamma", "Gamma(mean: 4, sd: 2)"),
        ("lognormal", "LogNormal(mean: 4, sd: 2)"),
        ("truncated_normal", "Normal(mean: 4, sd: 2, min: Some(0))"),
    ] {
        let mut dist: Dist = ron::from_str(text).unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter(|| black_box(&mut values).fill_with(|| dist.sample(&mut stream)));
        });
    }
}

fn records(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("records");
    group.throughput(Throughput::Elements(BATCH as u64));
    let mut stream = Seed::new(1).stream("bench");
    let waits: Vec<f64> = (0..BATCH)
        .map(|_| f64::from(stream.chance(0.6)) * stream.exponential(5.0))
        .collect();
    let waits = || black_box(&waits).iter().copied();
    group.bench_function("tally", |bencher| {
        bencher.iter(|| Tally::from_iter(waits()))
    });
    group.bench_function("tally_of_100", |bencher| {
        bencher.iter(|| {
            let mut waits = waits();
            for _ in 0..BATCH / 100 {
                black_box(Tally::from_iter(waits.by_ref().take(100)));
            }
        });
    });
    // Back to back, each record waits for the last one's stores. A model does other work between.
    group.bench_function("tally_8_in_turn", |bencher| {
        let mut tallies = vec![Tally::new(); 8];
        bencher.iter(|| {
            for (turn, wait) in waits().enumerate() {
                tallies[turn % 8].record(wait);
            }
        });
    });
    group.bench_function("level_8_in_turn", |bencher| {
        bencher.iter(|| {
            let mut levels = black_box(vec![Level::new(0.0, 0.0); 8]);
            for (turn, wait) in waits().enumerate() {
                levels[turn % 8].set(turn as f64, wait);
            }
            levels
        });
    });
    group.bench_function("sum", |bencher| {
        bencher.iter(|| Sum::from_iter(waits()).value())
    });
    group.bench_function("cross_section_mean", |bencher| {
        bencher.iter(|| CrossSection::new(waits()).mean())
    });
    group.bench_function("cross_section_gini", |bencher| {
        bencher.iter(|| CrossSection::new(waits()).gini())
    });
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .sample_size(10)
        .nresamples(1001);
    targets = draws, records
}
criterion_main!(benches);
