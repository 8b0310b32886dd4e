//! Saving and restoring a million agents, file included. A restore's fresh build is not timed.

use std::time::Duration;

use criterion::{BatchSize, Criterion, SamplingMode, criterion_group, criterion_main};
use evenfall::{kernel::Checkpoint, models::demography::Demography, prelude::*};
use serde::{Deserialize, Serialize};

const AGENTS: usize = 1_000_000;

#[derive(Component, Serialize, Deserialize)]
struct Person {
    born: Time,
    wealth: f64,
    knows: Entity,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Dies;

/// Each agent has a link and a pending event, at which it gives way to a newcomer. The mean life
/// is 1.
fn turnover() -> Simulation {
    fn arrive(world: &mut World, lives: &mut Stream, knows: Entity) -> Entity {
        let (agent, born) = (Sim::of(world).new_agent(), Sim::of(world).now());
        let wealth = lives.uniform();
        let entity = world
            .spawn((
                agent,
                Person {
                    born,
                    wealth,
                    knows,
                },
            ))
            .id();
        Sim::of(world).after(lives.exponential(1.0), entity, Dies);
        entity
    }
    #[derive(Resource, Clone, Serialize, Deserialize)]
    struct Latest(Stream, Entity);

    let mut sim = Simulation::new(Seed::new(1));
    let mut latest = Latest(sim.stream("lives"), MODEL);
    for _ in 0..AGENTS {
        latest.1 = arrive(sim.world_mut(), &mut latest.0, latest.1);
    }
    sim.insert_resource(latest);
    sim.add_handler(|due: Due<Dies>, world: &mut World| {
        let Latest(mut lives, last) = world.resource::<Latest>().clone();
        world.despawn(due.target);
        let newcomer = arrive(world, &mut lives, last);
        *world.resource_mut() = Latest(lives, newcomer);
    });
    sim.saving()
        .state::<Person>()
        .state::<Latest>()
        .event::<Dies>();
    sim
}

fn measure(criterion: &mut Criterion, name: &str, time: f64, build: impl Fn() -> Simulation) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("million.checkpoint");
    let mut running = std::cell::LazyCell::new(|| {
        let mut sim = build();
        sim.prepare_to_save().unwrap();
        sim.run_until(time).unwrap();
        sim.save().unwrap().write(&path).unwrap();
        let (agents, bytes) = (
            sim.agents_with::<Agent>().len(),
            path.metadata().unwrap().len(),
        );
        eprintln!("{name}: {agents} agents in {bytes} bytes");
        sim
    });
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function("save", |bencher| {
        let sim = &mut *running;
        bencher.iter(|| sim.save().unwrap().write(&path).unwrap());
    });
    group.bench_function("restore", |bencher| {
        std::cell::LazyCell::force(&running);
        let restore = |fresh: Simulation| fresh.restore(&Checkpoint::read(&path).unwrap()).unwrap();
        bencher.iter_batched(&build, restore, BatchSize::PerIteration);
    });
}

fn million(criterion: &mut Criterion) {
    measure(criterion, "a tenth replaced", 0.1, turnover);
    measure(criterion, "nearly all replaced", 4.0, turnover);

    let data = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/demography");
    let mut model: Demography = ron::from_str(&format!("(data: ({data:?}), scale: 376)")).unwrap();
    model.prepare(&mut Setup::default()).unwrap();
    let build = || model.simulation(Seed::new(1)).unwrap();
    measure(criterion, "demography after 20 years", 2021.0, build);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_secs(1));
    targets = million
}
criterion_main!(benches);
