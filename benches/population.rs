//! The demography model per person-year, a sweep on one and two threads, loading, and a panel.

use std::{hint::black_box, path::Path, time::Duration};

use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use evenfall::{
    kernel::Changes,
    model::{Outputs, scenario::Document},
    models::{Bundled, demography::Person},
    population::{IdColumns, Pool, Select, SurveyFiles},
    prelude::*,
    table::Source,
};

/// The invented population is held this many times, to make about a million people.
const MILLION: &str = "scale=375";

fn demography(changes: &[&str]) -> Bundled {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/demography.ron");
    let mut document = Document::open(file).unwrap();
    for change in changes {
        document.set(&format!("model.{change}")).unwrap();
    }
    let mut model = document.scenario::<Bundled>().unwrap().model;
    model.prepare(&mut Setup::default()).unwrap();
    model
}

fn threads(count: usize) -> rayon::ThreadPool {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(count);
    pool.build().unwrap()
}

fn person_years(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("demography");
    group.sampling_mode(SamplingMode::Flat);
    for (name, changes, count) in [
        ("small", ["scale=8", "years.last=2060"], 1),
        ("million", [MILLION, "years.last=2011"], 1),
        ("million_on_two_threads", [MILLION, "years.last=2011"], 2),
    ] {
        let (model, pool) = (demography(&changes), threads(count));
        let run = || {
            let mut sim = model.simulation(Seed::new(1)).unwrap();
            sim.run().unwrap();
            sim.results().unwrap()["person_years"].unwrap() as u64
        };
        group.throughput(Throughput::Elements(run()));
        group.bench_function(name, |bencher| bencher.iter(|| pool.install(run)));
    }
}

#[derive(Component)]
struct Age(u8);

/// One in a hundred is replaced each year, by a logistic score and a keyed draw.
fn turn_over(sim: Sim, mut sweep: Sweep, mut people: Query<(Entity, &Agent, &mut Age)>) -> Result {
    let year = sim.stream("death").occasion(sim.now());
    let changes = people
        .everyone()
        .gather(|(entity, agent, age), changes: &mut Changes| {
            age.0 = age.0.saturating_add(1);
            let chance =
                evenfall::population::regression::logistic(f64::from(age.0) / 1000.0 - 4.7);
            if year.draws(agent).chance(chance) {
                changes.despawn(agent, entity);
                changes.spawn_child(agent, Age(0));
            }
            Ok(())
        })?;
    sweep.append(changes);
    Ok(())
}

fn sweeps(criterion: &mut Criterion) {
    let mut sim = Simulation::new(Seed::new(1));
    let entities: Vec<_> = (0..1_000_000).map(|_| sim.spawn(Age(0))).collect();
    let agent = |entity| *sim.world().get::<Agent>(entity).unwrap();
    let people: Vec<_> = entities.into_iter().map(|it| (it, agent(it))).collect();
    let (mut pool, mut stream) = (Pool::default(), sim.stream("picks"));
    for (entity, agent) in &people {
        pool.insert(agent, *entity);
    }
    let mut turns = people.iter().cycle();
    criterion.bench_function("pool/remove_pick_insert_pick", |bencher| {
        bencher.iter(|| {
            let (entity, agent) = turns.next().unwrap();
            pool.remove(agent);
            black_box(pool.pick(&mut stream));
            pool.insert(agent, *entity);
            pool.pick(&mut stream)
        });
    });

    sim.schedule_group(When::at(0).every(1), turn_over);
    let mut group = criterion.benchmark_group("selection");
    group.throughput(Throughput::Elements(1_000_000));
    for (name, pool) in [("one_thread", threads(1)), ("two_threads", threads(2))] {
        group.bench_function(name, |bencher| {
            bencher.iter(|| pool.install(|| sim.step().unwrap()))
        });
    }
}

/// A million people out to a panel, and in again as a survey.
fn panels(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let mut group = criterion.benchmark_group("panel");
    group.sampling_mode(SamplingMode::Flat);
    for file in ["people.parquet", "people.csv"] {
        let model = demography(&[MILLION, &format!("panel={file}")]);
        let build = || {
            let mut sim = Simulation::new(Seed::new(1));
            sim.insert_resource(Outputs::new(folder.path()));
            model.build(&mut sim).unwrap();
            sim
        };
        let write = |sim: &mut Simulation| {
            sim.run_until(2001).unwrap();
            Outputs::finish(sim.world()).unwrap();
        };
        let ids = IdColumns {
            id: "id",
            household: Some("hh_id"),
            partner: Some("partner_id"),
            mother: Some("mother_id"),
        };
        let files = SurveyFiles::new(Source::file(folder.path().join(file)), ids);
        let read = || files.read::<Person>().unwrap().people();
        write(&mut build());
        group.throughput(Throughput::Elements(read() as u64));
        group.bench_function(format!("write/{file}"), |bencher| {
            bencher.iter_batched_ref(build, write, BatchSize::PerIteration);
        });
        group.bench_function(format!("read/{file}"), |bencher| bencher.iter(read));
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    person_years(&mut criterion);
    sweeps(&mut criterion);
    panels(&mut criterion);
    criterion.final_summary();
}
