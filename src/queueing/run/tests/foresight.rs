//! Foreseeing stations against the general steps.

use std::sync::{Arc, Mutex};

use super::{Dice, NETWORKS, layout, parts};
use crate::{
    kernel::{Ended, Results, RunError, Simulation},
    model::Setup,
    queueing::{
        run::{
            arrivals::SourceState,
            station::{Crowd, StationState},
        },
        *,
    },
    random::Seed,
};

/// One class in a network where most stations have only servers, many of them in line.
fn plain_layout(seed: u64) -> Layout {
    let mut layout = layout(seed);
    let dice = &mut Dice::new(seed, "plain", false);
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

/// One class at plain stations among others of any kind, with many ties and few customers.
fn mixed_layout(seed: u64) -> Layout {
    let mut layout = layout(seed);
    let dice = &mut Dice::new(seed, "mixed", true);
    (layout.classes, layout.periods) = Default::default();
    layout.sources.truncate(1 + dice.below(2) as usize);
    for source in layout.sources.values_mut() {
        (source.class, source.limit) = (None, Some(41));
        source.interarrival = Some(dice.time(2.0));
        if dice.stream.chance(0.6) {
            source.to = Route::Station(dice.name("s", 2));
        }
    }
    if layout.sources.values().all(|it| it.batch.is_none()) {
        layout.max_customers = 3 + dice.below(40);
    }
    for (station, next) in layout.stations.values_mut().zip(1..) {
        if dice.stream.chance(0.7) {
            dice.whole = dice.stream.chance(0.8);
            *station = Station {
                servers: Some(Servers::Count(1 + dice.below(2))),
                to: station.to.clone(),
                ..Station::new(dice.time(1.0))
            };
        }
        if dice.stream.chance(0.6) {
            let in_line = (next < 4).then(|| Route::Station(format!("s{next}")));
            station.to = in_line.unwrap_or_default();
        }
        (station.becomes, station.keeps) = Default::default();
    }
    layout
}

/// What a run shows, apart from its measures.
#[derive(Debug, Default, PartialEq)]
struct Seen {
    crowds: Vec<Crowd>,
    visits: Vec<String>,
    /// The clock at the end, and the cause of any failure.
    end: (f64, Option<String>),
}

/// Runs through a warm-up and two batches to the end, with visits recorded from time 50 if at all.
fn watch(mut sim: Simulation, records: bool) -> (Vec<Results>, Seen) {
    let (mut results, mut seen) = (Vec::new(), Seen::default());
    let visits = Arc::new(Mutex::new(Vec::new()));
    let mut run = || -> Result<(), RunError> {
        sim.end_warm_up_at(30.0);
        for time in 25..60 {
            if sim.run_until(time)? == Ended::Stopped {
                return sim.results().map(|last| results.push(last));
            }
            let crowd = |it: &&StationState| it.crowd(time.into());
            seen.crowds.extend(parts(sim.world()).1.iter().map(crowd));
            if time == 40 || time == 55 {
                results.push(sim.results()?);
                sim.end_warm_up_at(time);
            } else if time == 50 && records {
                let sink = visits.clone();
                record_visits(&mut sim, move |visit| {
                    sink.lock().unwrap().push(format!("{visit:?}"));
                    Ok(())
                });
            }
        }
        sim.run()?;
        sim.results().map(|last| results.push(last))
    };
    let failure = run().err().map(|it| it.to_string());
    let cause = failure.map(|it| it.split_once("failed: ").unwrap().1.to_owned());
    seen.end = (sim.now().get(), cause);
    if seen.end.1.is_none() {
        seen.visits = visits.lock().unwrap().clone();
        seen.visits.sort();
    }
    (results, seen)
}

/// Compares both ways to run each layout. Returns how many stations foresaw, how many of those were
/// fed in order, and how many sources led the clock.
fn compare(layouts: impl Iterator<Item = Layout>) -> [usize; 3] {
    let [mut foreseeing, mut fed_in_order, mut leading] = [0; 3];
    for (layout, seed) in layouts.zip(0..) {
        let mut setup = Setup::default();
        setup.until = (seed % 2 == 0).then_some(120.into());
        let mut plan = layout.plan(&mut setup).unwrap();
        if let Err(invalid) = plan.stand_alone(&mut setup) {
            assert!(invalid.cause().contains("no way to end"), "{invalid}");
            continue;
        }
        let [foreseen, general] = [true, false].map(|foresees| {
            let mut sim = Simulation::new(Seed::new(seed));
            sim.add_plugin(plan.clone()).unwrap();
            let world = sim.world_mut();
            for mut station in world.query::<&mut StationState>().iter_mut(world) {
                station.foresight.take_if(|_| !foresees);
                if let Some(foresight) = &station.foresight {
                    foreseeing += 1;
                    fed_in_order += usize::from(foresight.fed_in_order);
                }
            }
            for mut source in world.query::<&mut SourceState>().iter_mut(world) {
                source.leads_to.take_if(|_| !foresees);
                leading += source.leads_to.iter().count();
            }
            setup.until.map(|until| sim.stop_at(until));
            watch(sim, seed % 7 < 4)
        });
        assert_eq!(foreseen.1.end, general.1.end, "network {seed}");
        assert!(foreseen.1 == general.1, "network {seed}");
        for (foreseen, general) in foreseen.0.iter().zip(&general.0) {
            assert!(foreseen.keys().eq(general.keys()));
            for ((name, ours), theirs) in foreseen.iter().zip(general.values()) {
                // The same terms are added in another order.
                let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-11 * a.abs().max(1.0);
                let agrees = ours == theirs || ours.zip(*theirs).is_some_and(is_close);
                assert!(agrees, "network {seed}: {name} is {ours:?}, not {theirs:?}");
            }
        }
    }
    [foreseeing, fed_in_order, leading]
}

#[test]
fn plain_networks_agree_with_the_general_steps() {
    let counts = compare((0..NETWORKS / 5).map(plain_layout));
    assert!(
        counts[0] > 400 && counts[1] > 150 && counts[2] > 70,
        "{counts:?}"
    );
}

#[test]
fn mixed_networks_agree_with_the_general_steps() {
    let counts = compare((0..NETWORKS).map(mixed_layout));
    assert!(
        counts[0] > 1000 && counts[1] > 100 && counts[2] > 15,
        "{counts:?}"
    );
}

#[cfg(feature = "cli")]
#[test]
fn a_crowd_before_a_long_line_takes_little_memory_each() {
    use crate::random::{Delay, Law};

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
