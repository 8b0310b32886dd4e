//! `hold_N`, and the shapes of event list that nobody tuned for, named `SHAPE_N`.

use evenfall::{kernel::Limit, prelude::*};
use rand::RngExt;

use crate::{
    spec::{HOLDS, Hold},
    time,
};

/// The list spreads all its entries again about every 11 mean delays. Timing must cover that.
const TURNS_TIMED: u64 = 12;

#[derive(Component)]
struct Count(u64);

#[derive(Clone, Debug)]
struct Tick<const TYPE: usize = 0>;

/// A simulation whose entities each have one event, which recurs after `delay`.
fn recurring(
    entities: usize,
    mut delay: impl FnMut(&mut Stream) -> f64 + Send + Sync + 'static,
) -> Simulation {
    let mut sim = Simulation::new(Seed::new(1));
    let mut stream = sim.stream("delays");
    for _ in 0..entities {
        let entity = sim.spawn(Count(0));
        sim.after(delay(&mut stream), entity, Tick::<0>);
    }
    sim.add_handler(
        move |due: Due<Tick>, mut sim: Sim, mut counts: ByEntity<Count>| {
            counts[due.target].0 += 1;
            sim.after(delay(&mut stream), due.target, due.event);
        },
    );
    sim
}

fn exponential(stream: &mut Stream) -> f64 {
    stream.exponential(1.0)
}

fn fire(sim: &mut Simulation, events: u64) -> Result<u64> {
    let limit = Limit {
        time: None,
        events: Some(events),
    };
    assert_eq!(sim.run_to(limit)?, Ended::EventsFired);
    Ok(events)
}

/// The ns per event once warm, after checking that every event reached its counter.
fn time_warm(sim: &mut Simulation, hold: &Hold) -> Result<f64> {
    fire(sim, hold.warm_up_events)?;
    let events = (hold.timed_events).max(TURNS_TIMED * hold.entities as u64);
    let ns = time(|| fire(sim, events))?;
    let mut counts = sim.world_mut().query::<&Count>();
    let counted: u64 = counts.iter(sim.world()).map(|count| count.0).sum();
    assert_eq!(counted, sim.events().fired);
    Ok(ns)
}

/// Each event picks one of 20 types for the next.
fn twenty_types(entities: usize) -> Simulation {
    type Send = fn(&mut Sim, f64, Entity);
    fn add<const TYPE: usize>(sim: &mut Simulation, senders: &'static [Send]) {
        let mut stream = sim.stream(&format!("type {TYPE}"));
        sim.add_handler(
            move |due: Due<Tick<TYPE>>, mut sim: Sim, mut counts: ByEntity<Count>| {
                counts[due.target].0 += 1;
                let send = senders[stream.random_range(0..senders.len())];
                send(&mut sim, exponential(&mut stream), due.target);
            },
        );
    }
    let mut sim = Simulation::new(Seed::new(1));
    macro_rules! add_types {
        ($($number:literal)*) => {
            const SENDERS: &[Send] = &[$(|sim, delay, to| sim.after(delay, to, Tick::<$number>)),*];
            $(add::<$number>(&mut sim, SENDERS);)*
        };
    }
    add_types!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);
    let mut stream = sim.stream("first");
    for _ in 0..entities {
        let entity = sim.spawn(Count(0));
        sim.after(exponential(&mut stream), entity, Tick::<0>);
    }
    sim
}

/// Each event sets its own timer and moves nine others'. Per event scheduled.
fn nine_in_ten_cancelled(hold: &Hold) -> Result<f64> {
    let mut sim = Simulation::new(Seed::new(1));
    let mut stream = sim.stream("delays");
    let mut timers: Vec<_> = (0..hold.entities as u32)
        .map(|index| {
            let entity = sim.spawn(Count(0));
            let when = When::after(exponential(&mut stream));
            (entity, sim.schedule(when, entity, index))
        })
        .collect();
    sim.add_handler(
        move |due: Due<u32>, mut sim: Sim, mut counts: ByEntity<Count>| {
            counts[due.target].0 += 1;
            let mut indices = [due.event; 10];
            indices[1..].fill_with(|| stream.random_range(0..timers.len() as u32));
            for index in indices {
                let (entity, timer) = &mut timers[index as usize];
                sim.cancel(*timer);
                *timer = sim.schedule(When::after(exponential(&mut stream)), *entity, index);
            }
        },
    );
    fire(&mut sim, hold.warm_up_events / 10)?;
    let events = (hold.timed_events).max(TURNS_TIMED * hold.entities as u64) / 10;
    time(|| Ok(10 * fire(&mut sim, events)?))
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
