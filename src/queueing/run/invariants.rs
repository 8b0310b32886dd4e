//! Random networks with every feature at once, audited after each event.

use std::sync::{Arc, Mutex};

use bevy_ecs::prelude::*;
use rand::RngExt;

use super::{
    Floor, FloorEntity, arrivals::SourceState, customer::State, pool::PoolState,
    station::StationState,
};
use crate::{
    kernel::{Cause, Ended, Results, Simulation},
    model::Setup,
    queueing::*,
    random::{Delay, Dist, Law, Seed, Stream},
};

const NETWORKS: u64 = 1000;
/// Long after the last arrival.
const END: f64 = 1500.0;

struct Dice {
    stream: Stream,
    /// Whole times make many events simultaneous.
    whole: bool,
}

impl Dice {
    fn below(&mut self, limit: u32) -> u32 {
        self.stream.random_range(0..limit)
    }

    fn maybe<T>(&mut self, chance: f64, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.stream.chance(chance).then(|| make(self))
    }

    fn name(&mut self, prefix: &str, limit: u32) -> String {
        format!("{prefix}{}", self.below(limit))
    }

    fn time(&mut self, mean: f64) -> Delay {
        let law = match self.whole {
            true => Law::Empirical(vec![0.0, mean, mean, 2.0 * mean]),
            false => Law::Exponential { mean },
        };
        Delay::new(law).unwrap()
    }

    fn interrupt(&mut self) -> Interrupt {
        [Interrupt::Resume, Interrupt::Restart, Interrupt::Resample][self.below(3) as usize]
    }

    fn route(&mut self, from_source: bool) -> Route {
        let names = vec![self.name("s", 4), self.name("s", 4)];
        match (self.below(4), from_source) {
            (0, _) => Route::Itinerary(names),
            (1, true) => Route::Shortest(names),
            (_, true) => Route::InTurn(names),
            (1, false) => Route::Leave,
            (_, false) => Route::Chance(names.into_iter().map(|name| (name, 0.3)).collect()),
        }
    }

    fn station(&mut self) -> Station {
        use Discipline::*;
        let disciplines = [
            FirstCome,
            FirstCome,
            LastCome,
            Random,
            ShortestJob,
            SharedBy(3),
        ];
        let discipline = disciplines[self.below(6) as usize];
        let apart = if discipline == SharedBy(3) { 0.0 } else { 1.0 };
        let shifts = self.maybe(0.4, |dice| Shifts {
            times: Vec::from(
                [
                    (0.0, dice.below(3)),
                    (4.0, dice.below(4)),
                    (9.0, 1 + dice.below(2)),
                ]
                .map(|(from, servers)| Shift {
                    from,
                    until: None,
                    servers,
                }),
            ),
            cycle: Some(20.0),
            interrupt: dice.maybe(0.6 * apart, Self::interrupt),
            crew: dice.maybe(0.4 * apart, |_| Crew::Fresh).unwrap_or_default(),
        });
        let batch = self.maybe(0.2 * apart, |dice| Batch {
            min: 1 + dice.below(2),
            max: 3,
        });
        let (room, patience) = (
            self.maybe(0.4, |it| it.below(3)),
            self.maybe(0.3, |it| it.time(3.0)),
        );
        let units = |dice: &mut Self, pool: &str| (pool.to_owned(), 1 + dice.below(2));
        Station {
            servers: shifts.is_none().then(|| Servers::Count(1 + self.below(3))),
            shifts,
            breakdowns: self.maybe(0.25, |dice| Breakdowns {
                up: dice.time(12.0),
                repair: dice.time(2.0),
                interrupt: dice.interrupt(),
            }),
            discipline,
            preempt: self.maybe(0.4, Self::interrupt),
            batch,
            when_full: room
                .and_then(|_| self.maybe(0.2, |_| WhenFull::Lose))
                .unwrap_or_default(),
            room,
            balk: self.maybe(0.1, |_| Balk::Chance(vec![0.1, 0.5])),
            reneged_to: patience
                .as_ref()
                .map_or(Route::Leave, |_| match self.route(false) {
                    Route::Itinerary(_) => Route::Leave,
                    route => route,
                }),
            patience,
            needs: ["p", "q"]
                .into_iter()
                .filter_map(|it| self.maybe(0.25, |dice| units(dice, it)))
                .collect(),
            keeps: self
                .maybe(if batch.is_some() { 0.0 } else { 0.1 }, |it| units(it, "q"))
                .into_iter()
                .collect(),
            becomes: self
                .maybe(0.2, |dice| (dice.name("c", 3), 0.5))
                .into_iter()
                .collect(),
            to: self.route(false),
            ..Station::new(self.time(1.0))
        }
    }
}

fn layout(seed: u64) -> Layout {
    let (stream, whole) = (Seed::new(seed).stream("layout"), seed.is_multiple_of(2));
    let dice = &mut Dice { stream, whole };
    let mut layout = Layout::default();
    for priority in 0..3 {
        let after_waiting = dice.maybe(0.1 * f64::from(priority), |dice| Escalation {
            time: dice.time(2.0),
            becomes: "c0".into(),
        });
        layout.classes.insert(
            format!("c{priority}"),
            Class {
                priority,
                after_waiting,
            },
        );
        let source = Source {
            interarrival: Some(dice.time(2.0)),
            batch: dice.maybe(0.3, |_| Dist::new(Law::Poisson { mean: 2.0 }).unwrap()),
            limit: Some(25),
            class: Some(format!("c{priority}")),
            to: dice.route(true),
            ..Source::default()
        };
        layout.sources.insert(format!("in{priority}"), source);
    }
    for (name, units) in [("p", 3), ("q", 6)] {
        let preempt = dice.maybe(0.5, Dice::interrupt);
        layout.pools.insert(name.into(), Pool { units, preempt });
    }
    layout.stations = (0..4)
        .map(|it| (format!("s{it}"), dice.station()))
        .collect();
    layout.periods = dice.maybe(0.2, |_| Periods {
        length: 7.0,
        count: 2,
        by_class: false,
    });
    layout
}

fn simulation(layout: &Layout, seed: u64) -> Simulation {
    let mut sim = Simulation::new(Seed::new(seed));
    sim.add_plugin(layout.plan(&mut Setup::default()).unwrap())
        .unwrap();
    sim.stop_at(END);
    sim
}

fn parts(world: &World) -> (&Floor, Vec<&StationState>, Vec<&PoolState>) {
    let floor: &Floor = world.get(world.resource::<FloorEntity>().0).unwrap();
    let stations = floor.stations.iter().map(|&it| world.get(it).unwrap());
    let pools = floor.pools.iter().map(|&it| world.get(it).unwrap());
    (floor, stations.collect(), pools.collect())
}

fn audit(world: &World, now: f64) {
    let (floor, stations, pools) = parts(world);
    let mut held = vec![0; pools.len()];
    for &(pool, units) in floor.customers.present().flat_map(|it| &it.kept) {
        held[pool as usize] += units;
    }
    for station in stations {
        let here = || {
            floor
                .customers
                .present()
                .filter(|it| it.station == station.index)
        };
        let count = |state: fn(State) -> bool| here().filter(|it| state(it.state)).count();
        let (serving, blocked) = (
            count(|it| it == State::Serving),
            count(|it| matches!(it, State::Blocked(_))),
        );
        let staff = &station.staff;
        assert_eq!(station.present as usize, here().count());
        assert_eq!(
            (station.active as usize, station.blocked.len()),
            (serving, blocked)
        );
        assert_eq!((staff.held + staff.late) as usize, serving + blocked);
        let in_line = count(|it| matches!(it, State::Waiting | State::Paused));
        assert_eq!(station.line.iter().count(), in_line);
        assert!(
            station.entrants.is_empty() || station.is_full(),
            "blocked beside room"
        );
        for need in &station.needs {
            held[need.pool as usize] += need.units * station.active;
        }
        let Some(first) = station.next_in_line() else {
            continue;
        };
        let is_short =
            (station.needs.iter()).any(|need| pools[need.pool as usize].free < need.units);
        assert!(
            staff.held >= staff.open || is_short,
            "a server idles beside a customer"
        );
        if let (Some(_), Some(last)) = (station.preempt, station.serving.last()) {
            let is_spared =
                staff.held != staff.open || station.ends_now(&floor.customers[last.id], now);
            assert!(
                last.priority <= first.priority || is_spared,
                "a preemption was missed"
            );
        }
    }
    for (pool, held) in pools.iter().zip(held) {
        assert_eq!(
            (pool.free + held, pool.in_use.value()),
            (pool.units, held.into())
        );
    }
}

/// Runs to the end, or returns `None` on a deadlock.
fn finish(sim: &mut Simulation, mut after_each: impl FnMut(&mut Simulation)) -> Option<Results> {
    loop {
        let before = sim.now();
        match sim.step() {
            Ok(Ended::EventsFired) => after_each(sim),
            Ok(_) => return Some(sim.results().unwrap()),
            Err(error) => {
                let is_deadlock = matches!(&error.cause, Cause::Failed(cause)
                    if matches!(cause.downcast_ref(), Some(QueueError::Deadlock { .. })));
                assert!(is_deadlock, "{error}");
                return None;
            }
        }
        assert!(sim.now() >= before);
    }
}

#[test]
fn random_networks_keep_their_invariants() {
    let mut finished = 0;
    for seed in 0..NETWORKS {
        println!("network {seed}");
        let layout = layout(seed);
        let mut sim = simulation(&layout, seed);
        let stays = Arc::new(Mutex::new([0.0; 4]));
        let sums = stays.clone();
        record_visits(&mut sim, move |visit| {
            sums.lock().unwrap()[visit.station[1..].parse::<usize>()?] +=
                visit.left - visit.arrived;
            Ok(())
        });
        let Some(results) = finish(&mut sim, |sim| audit(sim.world(), sim.now().get())) else {
            // A deadlock is real only if, left unreported, it never ends.
            let mut sim = simulation(&layout, seed);
            let world = sim.world_mut();
            for mut station in world.query::<&mut StationState>().iter_mut(world) {
                station.may_deadlock = false;
            }
            assert!(finish(&mut sim, |_| {}).unwrap()["unfinished"] > Some(0.0));
            continue;
        };
        finished += 1;
        let value = |name: &str| results.get(name).copied().flatten().unwrap_or(0.0);
        assert_eq!(
            value("arrived"),
            value("finished") + value("lost") + value("unfinished")
        );
        let (floor, stations, _) = parts(sim.world());
        let mut stays = *stays.lock().unwrap();
        for record in floor.customers.present() {
            stays[record.station as usize] += END - record.arrived;
        }
        for (index, station) in stations.iter().enumerate() {
            let value = |name| value(&format!("s{index}.{name}"));
            let ends = ["served", "lost", "balked", "reneged", "unfinished"].map(value);
            assert_eq!(value("arrived"), ends.iter().sum::<f64>());
            assert!(
                (value("present") * END - stays[index]).abs() < 1e-6,
                "Little's law"
            );
            // The measure is capped against rounding, so the areas behind it are checked.
            let (sheet, servers, _) = station.books.read(Default::default(), END);
            let busy = sheet.areas[super::stats::BUSY];
            assert!(
                (-1e-9..=servers[super::stats::AT_WORK] + 1e-9).contains(&busy),
                "utilization"
            );
        }
        // Whoever is still here waits for a batch to fill, or for a service that is longer than any
        // shift and keeps being restarted. Otherwise a deadlock was missed.
        let awaits_batch = stations
            .iter()
            .any(|it| it.waiting > 0 && it.next_in_line().is_none());
        let restarts = floor.customers.present().any(|it| it.interruptions > 50);
        assert!(
            floor.customers.len() == 0 || awaits_batch || restarts,
            "customers are stuck"
        );
    }
    assert!(finished > NETWORKS / 2 && finished < NETWORKS, "{finished}");
}

#[test]
fn the_order_of_a_layout_changes_nothing() {
    for seed in 0..NETWORKS / 10 {
        let mut layout = layout(seed);
        let results = finish(&mut simulation(&layout, seed), |_| {});
        layout.stations.reverse();
        layout.sources.reverse();
        layout.classes.reverse();
        layout.pools.reverse();
        assert_eq!(finish(&mut simulation(&layout, seed), |_| {}), results);
    }
}

/// One class in a network where most stations have only servers, many of them in line.
fn plain_layout(seed: u64) -> Layout {
    let mut layout = layout(seed);
    let stream = Seed::new(seed).stream("plain");
    let dice = &mut Dice {
        stream,
        whole: false,
    };
    (layout.classes, layout.periods, layout.pools) = Default::default();
    for (source, place) in layout.sources.values_mut().zip(0..) {
        (source.class, source.limit) = (None, Some(150));
        source.interarrival = Some(dice.time(4.0));
        if !seed.is_multiple_of(3) || place == 0 {
            source.to = Route::Station("s0".into());
        }
    }
    for (station, next) in layout.stations.values_mut().zip(1..) {
        let in_line = (next < 4).then(|| Route::Station(format!("s{next}")));
        // Whole times tie in no set order between stations, so they are kept to one line.
        let (whole, to) = match seed % 3 {
            1 => (true, in_line.unwrap_or_default()),
            _ => (
                false,
                dice.maybe(0.6, |_| in_line)
                    .flatten()
                    .unwrap_or_else(|| match dice.route(false) {
                        Route::Itinerary(_) => Route::Leave,
                        route => route,
                    }),
            ),
        };
        dice.whole = whole;
        *station = Station {
            servers: Some(Servers::Count(if whole {
                1
            } else {
                [1, 1, 3, 500][dice.below(4) as usize]
            })),
            room: dice.maybe(if whole { 0.0 } else { 0.15 }, |_| 400),
            to,
            within: Some(1.0),
            ..Station::new(dice.time(1.0))
        };
    }
    if seed % 3 == 1 || seed % 5 < 2 {
        layout.sources.truncate(1);
        layout.sources[0].batch = None;
        layout.sources[0].interarrival = Some(dice.time(1.0));
    }
    layout
}

#[test]
fn foresight_agrees_with_the_general_steps() {
    let (mut foreseeing, mut fed_in_order, mut leading) = (0, 0, 0);
    for seed in 0..NETWORKS / 5 {
        let layout = plain_layout(seed);
        let until = (seed % 2 == 0).then_some(120.0);
        let [foreseen, general] = [true, false].map(|foresees| {
            let mut setup = Setup::default();
            setup.until = until.map(Into::into);
            let mut plan = layout.plan(&mut setup).unwrap();
            plan.stand_alone(&mut setup).unwrap();
            let mut sim = Simulation::new(Seed::new(seed));
            sim.add_plugin(plan).unwrap();
            let world = sim.world_mut();
            for mut station in world.query::<&mut StationState>().iter_mut(world) {
                station.foresight.take_if(|_| !foresees);
                foreseeing += station.foresight.iter().count();
                fed_in_order += station
                    .foresight
                    .iter()
                    .filter(|it| it.fed_in_order)
                    .count();
            }
            for mut source in world.query::<&mut SourceState>().iter_mut(world) {
                source.leads_to.take_if(|_| !foresees);
                leading += source.leads_to.iter().count();
            }
            sim.end_warm_up_at(30.0);
            until.map(|until| sim.stop_at(until));
            sim.run_until(50.0).unwrap();
            let visits = Arc::new(Mutex::new(Vec::new()));
            let sink = visits.clone();
            record_visits(&mut sim, move |visit| {
                sink.lock().unwrap().push(format!("{visit:?}"));
                Ok(())
            });
            let mut crowds = Vec::new();
            for time in 51..60 {
                sim.run_until(time).unwrap();
                let crowd = |it: &&StationState| it.crowd(time.into());
                crowds.extend(parts(sim.world()).1.iter().map(crowd));
            }
            sim.run().unwrap();
            let mut visits = visits.lock().unwrap().clone();
            visits.sort();
            (sim.results().unwrap(), (sim.now(), crowds, visits))
        });
        assert_eq!(foreseen.1, general.1, "network {seed}");
        assert!(foreseen.0.keys().eq(general.0.keys()));
        for ((name, ours), theirs) in foreseen.0.iter().zip(general.0.values()) {
            // The same terms are added in another order.
            let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-11 * a.abs().max(1.0);
            let agrees = ours == theirs || ours.zip(*theirs).is_some_and(is_close);
            assert!(agrees, "network {seed}: {name} is {ours:?}, not {theirs:?}");
        }
    }
    assert!(
        foreseeing > 400 && fed_in_order > 150 && leading > 70,
        "{foreseeing}, {fed_in_order}, {leading}"
    );
}

#[cfg(feature = "cli")]
#[test]
fn all_state_survives_being_stored() {
    use bevy_ecs::component::Mutable;
    use serde::{Serialize, de::DeserializeOwned};

    fn restore<C: Component<Mutability = Mutable> + Serialize + DeserializeOwned>(
        world: &mut World,
    ) {
        for mut state in world.query::<&mut C>().iter_mut(world) {
            *state = postcard::from_bytes(&postcard::to_stdvec(&*state).unwrap()).unwrap();
        }
    }

    for seed in 0..NETWORKS / 10 {
        let layout = layout(seed);
        let restored = finish(&mut simulation(&layout, seed), |sim| {
            if [10, 100, 200].contains(&sim.events().fired) {
                restore::<Floor>(sim.world_mut());
                restore::<StationState>(sim.world_mut());
                restore::<PoolState>(sim.world_mut());
                restore::<SourceState>(sim.world_mut());
            }
        });
        assert_eq!(restored, finish(&mut simulation(&layout, seed), |_| {}));
    }
}

#[cfg(feature = "cli")]
#[test]
fn a_crowd_before_a_long_line_takes_little_memory_each() {
    const CROWD: usize = 1000;
    let mut layout = Layout::default();
    let source = Source {
        population: Some(CROWD as u32),
        to: Route::Station("0".into()),
        ..Source::default()
    };
    layout.sources.insert("in".into(), source);
    for place in 0..200 {
        let mut station = Station::new(Delay::new(Law::Constant(1.0)).unwrap());
        if place < 199 {
            station.to = Route::Station((place + 1).to_string());
        }
        layout.stations.insert(place.to_string(), station);
    }
    let mut plan = layout.plan(&mut Setup::default()).unwrap();
    plan.stand_alone(&mut Setup::default()).unwrap();
    let mut sim = Simulation::new(Seed::new(1));
    sim.add_plugin(plan).unwrap();
    sim.run_until(0).unwrap();
    let foresights = Vec::from_iter(parts(sim.world()).1.iter().flat_map(|it| &it.foresight));
    let bytes = postcard::to_stdvec(&foresights).unwrap().len();
    assert!((24..300).contains(&(bytes / CROWD)), "{bytes}");
}
