//! Alignment per candidate, from the first `add` to the last outcome, and whole matchings.

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use evenfall::population::alignment::{self, Aligner, Method, Target};
use evenfall::population::matching::{Candidate, Market};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus as Rng};

fn align(criterion: &mut Criterion, rng: &mut Rng) {
    let mut group = criterion.benchmark_group("align");
    group.sampling_mode(SamplingMode::Flat);
    for (name, method, size, cells, weighted) in [
        ("difference", Method::Difference, 1_000_000, 1, false),
        ("work_step_small", Method::Difference, 10_000, 20, false),
        ("work_step_large", Method::Difference, 5_000_000, 20, false),
        ("weighted", Method::Difference, 1_000_000, 1, true),
        (
            "logit_difference",
            Method::LogitDifference,
            1_000_000,
            1,
            false,
        ),
        ("resampling", Method::Resampling, 1_000_000, 1, false),
        ("sidewalk", Method::Sidewalk, 1_000_000, 1, false),
        ("logit_scaling", Method::LogitScaling, 1_000_000, 1, false),
    ] {
        // Small populations get new draws each time, or the processor would learn the branches.
        let people: Vec<(usize, f64, f64)> = (0..size.max(1_000_000))
            .map(|_| (rng.random_range(0..cells), rng.random(), rng.random()))
            .collect();
        let mut years = people.chunks(size).cycle();
        let mut aligner = Aligner::default();
        group.throughput(Throughput::Elements(size as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let mut round = aligner.start(method, vec![Target::Share(0.3); cells]);
                for (id, &(cell, probability, draw)) in years.next().unwrap().iter().enumerate() {
                    let candidate = alignment::Candidate {
                        cell,
                        id,
                        payload: id,
                        probability,
                        draw,
                    };
                    match weighted {
                        true => round.add_weighted(candidate, 0.5 + (id % 7) as f64),
                        false => round.add(candidate),
                    }
                }
                let outcomes = round.finish().unwrap().outcomes();
                outcomes
                    .map(|(id, chosen)| id * usize::from(chosen))
                    .sum::<usize>()
            });
        });
    }
}

fn sides<T>(
    size: u64,
    rng: &mut Rng,
    traits: fn(&mut Rng) -> T,
) -> [Vec<Candidate<u64, u64, T>>; 2] {
    let mut person = |id| Candidate {
        id,
        payload: id,
        traits: traits(rng),
        tie_break: rng.random(),
    };
    [(); 2].map(|()| (0..size).map(&mut person).collect())
}

fn matching(criterion: &mut Criterion, rng: &mut Rng) {
    let mut group = criterion.benchmark_group("match");
    group.sampling_mode(SamplingMode::Flat);

    let [women, men] = sides(10_000, rng, |rng| rng.random::<(f64, f64)>());
    let market = || Market::new(&women, &men).unwrap();
    let near = |a: &(f64, f64), b: &(f64, f64)| -(a.0 - b.0).powi(2) - (a.1 - b.1).powi(2);
    group.bench_function("in_order", |b| b.iter(|| market().in_order(|a| a.0, near)));
    group.bench_function("best_first", |b| b.iter(|| market().best_first(near)));
    group.bench_function("best_first_same_taste", |b| {
        b.iter(|| market().best_first(|a, b| a.0 + b.0))
    });
    group.bench_function("best_first_all_tied", |b| {
        b.iter(|| market().best_first(|a, b| (a.0 + b.0).min(0.0)));
    });
    group.bench_function("best_first_half_tied", |b| {
        b.iter(|| {
            market().best_first(|a, b| f64::from((a.0.to_bits() ^ b.0.to_bits()) & 1024 == 0))
        });
    });
    let limits = [-1e-5, -1e-4, -1e-3, -1e-2, -2.0];
    group.bench_function("in_rounds", |b| {
        b.iter(|| market().in_rounds(&limits, |a| a.0, near))
    });

    // A marriage market: age and work state, scored by cubics in age and age difference.
    let c = black_box([-0.5, 0.013, -1e-4, -0.05, -0.02, -3e-4, -0.7]);
    let score = |&(hers, her_work): &(u8, u8), &(his, his_work): &(u8, u8)| {
        let (age, gap) = (f64::from(his), f64::from(hers) - f64::from(his));
        let both_work = f64::from(her_work == 0 && his_work == 0);
        age * (c[0] + age * (c[1] + age * c[2]))
            + gap * (c[3] + gap * (c[4] + gap * c[5]))
            + c[6] * both_work
    };
    let turn = |&(age, _): &(u8, u8)| (f64::from(age) - 52.3).abs();
    for size in [100, 50_000] {
        let [women, men] = sides(size, rng, |rng| {
            (rng.random_range(18..88), rng.random_range(0..4))
        });
        group.bench_function(format!("grouped_{size}"), |b| {
            b.iter(|| Market::grouped(&women, &men).unwrap().in_order(turn, score));
        });
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    let mut rng = Rng::seed_from_u64(1);
    align(&mut criterion, &mut rng);
    matching(&mut criterion, &mut rng);
}
