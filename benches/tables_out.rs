//! Writing a panel of nine columns, from `create` to `finish`, in rows per second.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use evenfall::table::write::TableWriter;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};
use serde::Serialize;

const PEOPLE: u64 = 250_000;
const YEARS: u64 = 4;

#[derive(Clone, Copy, Serialize)]
enum Work {
    Student,
    Employed,
    NotEmployed,
    Retired,
}

#[derive(Clone, Copy, Serialize)]
enum Sex {
    Female,
    Male,
}

#[derive(Serialize)]
struct Person {
    age: u8,
    sex: Sex,
    work: Work,
    married: bool,
    partner: Option<u64>,
    household: u64,
    income: f64,
}

fn main() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let states = [
        Work::Student,
        Work::Employed,
        Work::NotEmployed,
        Work::Retired,
    ];
    let people: Vec<_> = (0..PEOPLE)
        .map(|_| Person {
            age: rng.random_range(0..100),
            sex: if rng.random() { Sex::Female } else { Sex::Male },
            work: states[rng.random_range(0..4)],
            married: rng.random(),
            partner: rng.random_bool(0.5).then(|| rng.random_range(0..PEOPLE)),
            household: rng.random_range(0..PEOPLE),
            income: rng.random_range(0.0..1e5),
        })
        .collect();
    let folder = tempfile::tempdir().unwrap();
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group("tables_out");
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Elements(PEOPLE * YEARS));
    for format in [
        #[cfg(feature = "parquet")]
        "parquet",
        #[cfg(feature = "sqlite")]
        "sqlite",
        "csv",
        "csv.gz",
    ] {
        let path = folder.path().join(format!("panel.{format}"));
        group.bench_function(format, |bencher| {
            bencher.iter(|| {
                let panel = TableWriter::create(&path).unwrap();
                let mut panel = panel.with_columns(["time", "agent"]);
                for year in 0..YEARS {
                    for (agent, person) in people.iter().enumerate() {
                        panel.write(&(year as f64, agent, person)).unwrap();
                    }
                }
                panel.finish().unwrap();
            });
        });
    }
    group.finish();
}
