//! `hold_N`, and the shapes of event list that nobody tuned for, named `SHAPE_N`.

use evenfall::{kernel::Limit, prelude::*};

use crate::{
    spec::{HOLDS, Hold},
    time,
};

/// The list spreads all its entries again about every 11 mean delays. Timing must cover that.
fn events_to_time(hold: &Hold) -> u64 {
    hold.timed_events.max(12 * hold.entities as u64)
}

#[derive(Component)]
struct Count(u64);

#[derive(Clone, Debug)]
struct Tick<const TYPE: usize = 0>;

/// Adds entities that each have one event, which recurs after `delay`.
fn add_recurring<const TYPE: usize>(
    sim: &mut Simulation,
    entities: usize,
    delay: impl Fn(&mut Stream) -> f64 + Send + Sync + 'static,
) {
    let mut stream = sim.stream(&format!("delays {TYPE}"));
    for _ in 0..entities {
        let entity = sim.spawn(Count(0));
        sim.after(delay(&mut stream), entity, Tick::<TYPE>);
    }
    sim.add_handler(
        move |due: Due<Tick<TYPE>>, mut sim: Sim, mut counts: ByEntity<Count>| {
            counts[due.target].0 += 1;
            sim.after(delay(&mut stream), due.target, due.event);
        },
    );
}

pub fn recurring(
    entities: usize,
    delay: impl Fn(&mut Stream) -> f64 + Send + Sync + 'static,
) -> Simulation {
    let mut sim = Simulation::new(Seed::new(1));
    add_recurring::<0>(&mut sim, entities, delay);
    sim
}

pub fn exponential(stream: &mut Stream) -> f64 {
    stream.exponential(1.0)
}

pub fn fire(sim: &mut Simulation, events: u64) -> Result<u64> {
    let limit = Limit {
        time: None,
        events: Some(events),
    };
    assert_eq!(sim.run_to(limit)?, Ended::EventsFired);
    Ok(events)
}

/// The ns per event once warm.
fn time_warm(sim: &mut Simulation, hold: &Hold) -> Result<f64> {
    fire(sim, hold.warm_up_events)?;
    let ns = time(|| fire(sim, events_to_time(hold)))?;
    check_counts(sim);
    Ok(ns)
}

/// Every event has reached its counter.
pub fn check_counts(sim: &mut Simulation) {
    let mut counts = sim.world_mut().query::<&Count>();
    let counted: u64 = counts.iter(sim.world()).map(|count| count.0).sum();
    assert_eq!(counted, sim.events().fired);
}

/// Each entity's event is of one of 20 types.
fn twenty_types(entities: usize) -> Simulation {
    fn add<const TYPE: usize>(sim: &mut Simulation, entities: usize) {
        let share = (TYPE..entities).step_by(20).count();
        add_recurring::<TYPE>(sim, share, exponential);
    }
    let mut sim = Simulation::new(Seed::new(1));
    macro_rules! add_types {
        ($($number:literal)*) => { $(add::<$number>(&mut sim, entities);)* };
    }
    add_types!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    sim
}

/// Each entity has ten competing timers. The first to fire cancels the others and sets ten more.
/// Per event scheduled.
fn nine_in_ten_cancelled(hold: &Hold) -> Result<f64> {
    #[derive(Component, Default)]
    struct Timers([EventHandle; 10]);
    let mut sim = Simulation::new(Seed::new(1));
    let mut stream = sim.stream("delays");
    for _ in 0..hold.entities / 10 {
        let entity = sim.spawn(Timers::default());
        sim.after(exponential(&mut stream) / 10.0, entity, Tick::<0>);
    }
    sim.add_handler(
        move |due: Due<Tick>, mut sim: Sim, mut timers: ByEntity<Timers>| {
            for timer in &mut timers[due.target].0 {
                sim.cancel(*timer);
                *timer = sim.schedule(When::after(exponential(&mut stream)), due.target, Tick::<0>);
            }
        },
    );
    fire(&mut sim, hold.warm_up_events / 2)?;
    assert!(sim.events().pending * 100 > hold.entities * 99);
    time(|| Ok(10 * fire(&mut sim, events_to_time(hold) / 10)?))
}

/// The list grows from nothing to an event per entity and drains again. Per event, scheduling
/// included.
fn grow_and_drain(hold: &Hold) -> Result<f64> {
    let mut sim = Simulation::new(Seed::new(1));
    let entities: Vec<_> = (0..hold.entities).map(|_| sim.spawn(Count(0))).collect();
    let mut stream = sim.stream("delays");
    sim.add_handler(|due: Due<Tick>, mut counts: ByEntity<Count>| {
        counts[due.target].0 += 1;
    });
    time(|| {
        while sim.events().fired < hold.timed_events {
            for &entity in &entities {
                sim.after(exponential(&mut stream), entity, Tick::<0>);
            }
            sim.run()?;
        }
        Ok(sim.events().fired)
    })
}

pub fn run(name: &str) -> Result<f64> {
    let unknown = || format!("no workload is named `{name}`");
    let (shape, size) = name.rsplit_once('_').ok_or_else(unknown)?;
    let hold = HOLDS.iter().find(|it| it.name == format!("hold_{size}"));
    let hold = hold.ok_or_else(unknown)?;
    let entities = hold.entities;
    let mut sim = match shape {
        "hold" => {
            let mut sim = recurring(entities, exponential);
            sim.run_until(hold.warm_up_time())?;
            let warm = sim.events().fired;
            sim.run_until(hold.end_time())?;
            hold.check(sim.events().fired - warm);
            sim
        }
        "equal" => recurring(entities, |_| 1.0),
        "whole" => recurring(entities, |stream| {
            f64::from(1 + (10.0 * exponential(stream)) as u32)
        }),
        "bimodal" => recurring(entities, |stream| {
            exponential(stream) * if stream.chance(0.5) { 1e-6 } else { 1e6 }
        }),
        "pareto" => recurring(entities, |stream| (exponential(stream) / 1.1).exp()),
        "types" => twenty_types(entities),
        "idle" => {
            let mut sim = recurring(entities, exponential);
            (0..1_000_000).for_each(|_| _ = sim.spawn(Count(0)));
            sim
        }
        "cancelled" => return nine_in_ten_cancelled(hold),
        "drain" => return grow_and_drain(hold),
        _ => return Err(unknown().into()),
    };
    time_warm(&mut sim, hold)
}
