//! The profiler counts exactly, accounts for all time, and changes no result.

use std::{thread, time::Duration};

use evenfall::{
    kernel::{Line, Part, Profile, Results},
    prelude::*,
};

#[derive(Component)]
pub struct Wealth(pub f64);

#[derive(Component)]
struct Retired;

#[derive(Clone, Debug)]
enum Market {
    Earns(f32),
    Spends,
}

#[derive(Clone, Debug)]
struct Audit(String);

/// Forty agents with two handlers, a group, a collector and deaths. Its events run out at 250.
pub fn town(sim: &mut Simulation) {
    let (audits, rich) = (sim.counter("audits"), sim.level("rich", 0.0));
    let mut luck = sim.stream("luck");
    sim.add_handler(
        move |due: Due<Market>, mut sim: Sim, mut wealth: ByEntity<Wealth>| {
            wealth[due.target].0 += match due.event {
                Market::Earns(sum) => sum.into(),
                Market::Spends => -3.0,
            };
            let next = if luck.chance(0.75) {
                Market::Earns(1.0)
            } else {
                Market::Spends
            };
            let time = sim.now() + luck.exponential(0.25);
            if time < 250.0 {
                sim.at(time, due.target, next);
            }
        },
    );
    sim.add_handler(
        move |due: Due<Audit>, mut sim: Sim, changed: Query<&Wealth, Changed<Wealth>>| {
            sim.count(audits, (due.event.0.len() + changed.count()) as u64);
            sim.set_level(rich, changed.iter().filter(|it| it.0 > 0.0).count() as f64);
        },
    );
    for number in 0..40 {
        let agent = match number {
            0 => sim.spawn((Wealth(0.0), Name::new("mayor"))),
            1..30 => sim.spawn(Wealth(0.0)),
            _ => sim.spawn((Wealth(0.0), Retired)),
        };
        sim.at(number, agent, Market::Spends);
    }
    let year = Group::new("year")
        .then(tax)
        .then(bury)
        .then_send(MODEL, Audit("all".into()));
    let year = sim.add_group(year);
    (1..=4).for_each(|nth| sim.at(50 * nth, MODEL, year.clone()));
    sim.at(75, MODEL, Audit("some".into()));
    sim.watch()
        .collect(When::at(0).every(10), census)
        .measure(census);
}

fn tax(_: Clock, mut working: Query<&mut Wealth, Without<Retired>>) {
    working.iter_mut().for_each(|mut wealth| wealth.0 -= 1.0);
}

fn bury(mut sweep: Sweep, retired: Query<(&Agent, Entity), With<Retired>>) {
    if let Some((agent, entity)) = retired.iter().max_by_key(|it| it.0.id()) {
        sweep.despawn(agent, entity);
    }
}

fn census(mut record: Record, wealth: Query<&Wealth>) {
    record.value("wealth", wealth.iter().map(|it| it.0).sum::<f64>());
}

/// All that a run of the town leaves.
pub fn outcome(sim: &mut Simulation) -> (Time, u64, Results, Vec<(Time, f64)>) {
    let results = sim.results().unwrap();
    (
        sim.now(),
        sim.events().fired,
        results,
        sim.series("wealth").to_vec(),
    )
}

/// The town after a whole run, to which `equip` has attached something.
pub fn finished_town(equip: impl FnOnce(&mut Simulation)) -> Simulation {
    let mut sim = Simulation::new(Seed::new(1));
    town(&mut sim);
    equip(&mut sim);
    sim.run().unwrap();
    sim
}

fn line<'a>(profile: &'a Profile, name: &str) -> &'a Line {
    let found = profile.lines.iter().find(|line| line.name == name);
    found.unwrap_or_else(|| panic!("no `{name}` in {profile:#?}"))
}

fn profile_of_town() -> Profile {
    let mut sim = finished_town(|sim| sim.start_profile(None).unwrap());
    assert_eq!(outcome(&mut sim), outcome(&mut finished_town(|_| {})));
    sim.take_profile().unwrap()
}

#[test]
fn the_town_is_the_same_under_any_features() {
    let (now, events, results, _) = outcome(&mut finished_town(|_| {}));
    assert_eq!(
        (now.get(), events, results["rich"]),
        (249.998_643_724_849_02, 35_223, Some(11.599_976_129_427_843))
    );
}

#[test]
fn calls_and_agents_are_exact_and_times_add_up() {
    let profile = profile_of_town();
    for (name, part, calls, agents) in [
        ("Market", Part::Event, profile.events - 5, None),
        ("Audit", Part::Event, 1, None),
        ("year: tax", Part::Step, 4, Some(4 * 30)),
        ("year: bury", Part::Step, 4, Some(10 + 9 + 8 + 7)),
        ("year: Audit(\"all\")", Part::Step, 4, None),
        (
            "census",
            Part::Collector,
            25,
            Some(5 * (40 + 39 + 38 + 37 + 36)),
        ),
    ] {
        let line = line(&profile, name);
        assert_eq!(
            (line.part, line.calls, line.agents),
            (part, Some(calls), agents),
            "{name}"
        );
    }
    let total: f64 = profile.lines.iter().map(|line| line.seconds).sum();
    assert!((total / profile.seconds - 1.0).abs() < 1e-9);
}

#[test]
fn variants_are_estimated_from_a_sample() {
    let profile = profile_of_town();
    let market = line(&profile, "Market");
    let share = |name| {
        let variant = market.variants.iter().find(|it| it.name == name).unwrap();
        variant.calls / market.calls.unwrap() as f64
    };
    // The sample is worth 512 events, so four standard errors are 0.077.
    assert!((share("Earns") - 0.75).abs() < 0.077, "{market:?}");
    assert!((share("Earns") + share("Spends") - 1.0).abs() < 1e-9);
    assert_eq!(line(&profile, "Audit").variants, []);
}

#[test]
fn memory_is_that_of_the_fullest_moment() {
    let profile = profile_of_town();
    let rows = |holdings: &[evenfall::kernel::Holding]| -> Vec<_> {
        let row =
            |it: &evenfall::kernel::Holding| format!("{} {} {}", it.name, it.entities, it.bytes);
        holdings
            .iter()
            .map(row)
            .filter(|row| !row.contains("Name"))
            .collect()
    };
    // Each value has eight bytes of ticks beside it.
    assert_eq!(
        rows(&profile.components),
        ["Agent 40 960", "Wealth 40 640", "Retired 10 80"]
    );
    assert_eq!(
        rows(&profile.archetypes),
        ["Agent + Wealth 29 1160", "Agent + Retired + Wealth 10 480"]
    );
    assert_eq!((profile.peak_entities, profile.peak_pending), (40, 46));
}

#[test]
fn a_steps_time_includes_its_commands_and_namesakes_stay_apart() {
    let mut sim = Simulation::new(Seed::new(1));
    let nap = |_: &mut World| thread::sleep(Duration::from_millis(20));
    let group = Group::new("g").then(move |mut commands: Commands| commands.queue(nap));
    sim.schedule_group(When::at(1), group.then(|| {}));
    sim.start_profile(None).unwrap();
    sim.run().unwrap();
    let profile = sim.take_profile().unwrap();
    let steps: Vec<_> = profile
        .lines
        .iter()
        .filter(|it| it.part == Part::Step)
        .collect();
    assert!(
        steps[0].seconds > 0.019 && steps[0].margin == 0.0,
        "{steps:?}"
    );
    assert_eq!(steps[1].name, format!("{} #2", steps[0].name));
    assert_eq!(sim.take_profile(), None);
}

#[test]
fn a_rare_slow_call_among_cheap_ones_is_sampled() {
    #[derive(Clone, Debug)]
    struct Tick;
    let mut sim = Simulation::new(Seed::new(1));
    sim.add_handler(|_: Due<Tick>, clock: Clock| {
        if clock.now() == 50_000.0 {
            thread::sleep(Duration::from_millis(200));
        }
    });
    sim.schedule(When::at(1).every(1), MODEL, Tick);
    sim.start_profile(None).unwrap();
    sim.run_until(60_000).unwrap();
    let profile = sim.take_profile().unwrap();
    let tick = line(&profile, "Tick");
    assert!(tick.calls == Some(60_000) && tick.seconds > 0.1, "{tick:?}");
}

#[cfg(feature = "cli")]
mod scaling {
    use std::hint::black_box;

    use evenfall::{
        experiment::{Experiment, Selection},
        model::scenario::Document,
        prelude::*,
        report::{RunProfile, Scaling},
    };

    use super::Wealth;

    #[derive(serde::Deserialize)]
    struct Village {
        people: u32,
    }

    fn earn(mut people: Query<&mut Wealth>) {
        people.iter_mut().for_each(|mut wealth| wealth.0 += 1.0);
    }

    fn envy(people: Query<&Wealth>) {
        for mine in &people {
            people
                .iter()
                .for_each(|theirs| _ = black_box(theirs.0 > mine.0));
        }
    }

    impl Model for Village {
        fn build_objects(&self, sim: &mut Simulation) -> Result {
            (0..self.people).for_each(|_| _ = sim.spawn(Wealth(0.0)));
            Ok(())
        }

        fn build_schedule(&self, sim: &mut Simulation) -> Result {
            sim.schedule_group(When::at(1), Group::new("year").then(earn).then(envy));
            Ok(())
        }
    }

    /// Its cost per agent rises 400 times, and 20 would be named.
    #[test]
    fn a_planted_quadratic_step_is_named() {
        let run = |people: u32| {
            let text = format!("(model: (people: {people}))");
            let load = || Experiment::<Village>::new(Document::parse("village.ron", &text)?);
            let measure = || RunProfile::measure(load, &Selection::default(), None).unwrap();
            let mut run = measure();
            (0..2).for_each(|_| run.keep_fastest(&measure()));
            (people.to_string(), run)
        };
        let scaling = Scaling::new("model.people", vec![run(50), run(20_000)]);
        let text = scaling.to_string();
        assert!(
            text.contains("`year: envy` grows faster than the population"),
            "{text}"
        );
        assert!(!text.contains("`year: earn` grows"), "{text}");
    }
}

#[cfg(all(feature = "cli", unix))]
mod command {
    use serde_json::Value;

    use crate::cli::Study;

    #[test]
    fn json_and_the_timeline_have_every_phase() {
        let study = Study::new("until: 5000, model: (every: 1000, ballast: 40)");
        let printed = study.succeed("profile a.ron --json --perfetto t.json");
        let profile: Value = serde_json::from_str(&printed).unwrap();
        assert!(profile["peak_memory"].as_u64().unwrap() > 40_000_000);
        let timeline = std::fs::read(study.path("t.json")).unwrap();
        let timeline: Value = serde_json::from_slice(&timeline).unwrap();
        let find = |list: &Value, name: &str| {
            let found = list
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["name"] == name);
            found.expect(name).clone()
        };
        for name in ["loading", "building", "Arrives", "housekeeping"] {
            assert!(find(&profile["lines"], name)["seconds"].as_f64().unwrap() > 0.0);
            let slice = find(&timeline, name);
            assert!(slice["ph"] == "X" && slice["ts"].is_f64() && slice["dur"].is_f64());
        }
        assert_eq!(
            find(&profile["lines"], "Arrives")["calls"],
            profile["events"]
        );
        assert!(
            study
                .succeed("profile a.ron")
                .contains("Peak of the event list: 2 pending")
        );
    }

    #[test]
    fn sizes_are_run_from_the_smallest() {
        let study = Study::new("until: 9, model: ()");
        let printed = study.succeed("profile a.ron --json --scale 'until=1e4, 100'");
        let scaling: Value = serde_json::from_str(&printed).unwrap();
        assert_eq!(scaling["values"], serde_json::json!(["100", "1e4"]));
        assert_eq!(scaling["size"], "events");
    }

    #[test]
    fn bad_input_and_failed_runs_are_told_apart() {
        let study = Study::new("until: 9, model: ()");
        for (options, status, message) in [
            ("--scale until=5", 2, "two or more different numbers"),
            ("--scale until=5,x", 2, "two or more different numbers"),
            ("--scale model.gaps=1,2", 2, "did you mean `gap`?"),
            ("--replication 0", 2, "numbered from 1"),
            ("--scenario basline", 2, "did you mean `baseline`?"),
            ("--perfetto a.ron", 2, "the name of a scenario file"),
            (
                "--perfetto none/t.json",
                2,
                "cannot write a trace to none/t.json",
            ),
            ("--set model.risk=1", 1, "the desk broke"),
        ] {
            let ran = study.run(&format!("profile a.ron {options}"));
            assert_eq!((ran.status, ran.out.as_str()), (status, ""), "{options}");
            assert!(ran.err.contains(message), "{options}: {}", ran.err);
        }
    }
}
