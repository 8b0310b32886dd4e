//! The event log shows what its filter asks for, and changes no result.

use std::sync::mpsc;

use evenfall::{
    kernel::{Logged, TraceFilter},
    prelude::*,
};

use crate::profiling::{finished_town, outcome, town};

fn log_of(filter: TraceFilter) -> Vec<Logged> {
    let (send, logged) = mpsc::channel();
    let mut sim = finished_town(|sim| sim.start_trace(filter, move |line| Ok(send.send(line)?)));
    assert_eq!(outcome(&mut sim), outcome(&mut finished_town(|_| {})));
    logged.try_iter().collect()
}

fn filter(events: &[&str], targets: &[&str]) -> TraceFilter {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    TraceFilter {
        events: owned(events),
        targets: owned(targets),
        ..TraceFilter::default()
    }
}

#[test]
fn every_event_and_step_is_logged() {
    let (log, counts) = (
        log_of(TraceFilter::default()),
        finished_town(|_| {}).events(),
    );
    // Each of four groups stands as its three steps.
    assert_eq!(log.len() as u64, counts.fired + 4 * 2);
    let gone = log.iter().filter(|line| line.target.is_none());
    assert_eq!((gone.count(), counts.dropped), (4, 4));
    assert_eq!(
        log[0].to_string(),
        "0                    \"mayor\"          Market::Spends"
    );
}

#[test]
fn each_filter_keeps_its_part_of_the_whole_log() {
    let all = log_of(TraceFilter::default());
    let (from, until) = (all[5000].time, all[9000].time);
    let window = TraceFilter {
        from: Some(from),
        until: Some(until),
        ..TraceFilter::default()
    };
    let id = |line: &Logged| Some(line.target.as_ref()?.agent?.0);
    let cases: [(_, &dyn Fn(&Logged) -> bool); 8] = [
        (window, &|it| (from..=until).contains(&it.time)),
        (filter(&["Market"], &[]), &|it| {
            it.event.starts_with("Market::")
        }),
        (filter(&["Earns"], &[]), &|it| {
            it.event == "Market::Earns(1.0)"
        }),
        (filter(&["Audit", "Mark"], &[]), &|it| {
            it.event.contains("Audit(")
        }),
        (filter(&["year"], &[]), &|it| it.event.starts_with("year: ")),
        (filter(&["tax"], &[]), &|it| it.event == "year: tax"),
        (filter(&[], &["mayor", "7"]), &|it| {
            matches!(id(it), Some(0 | 7))
        }),
        (filter(&["Market::Spends"], &["7"]), &|it| {
            id(it) == Some(7) && it.event == "Market::Spends"
        }),
    ];
    for (filter, is_wanted) in cases {
        let wanted: Vec<_> = all.iter().filter(|it| is_wanted(it)).cloned().collect();
        assert!(
            !wanted.is_empty() && log_of(filter.clone()) == wanted,
            "{filter:?}"
        );
    }
}

#[test]
fn a_log_that_cannot_be_written_fails_the_run() {
    let mut sim = Simulation::new(Seed::new(1));
    town(&mut sim);
    sim.start_trace(TraceFilter::default(), |_| Err("the disk is full".into()));
    assert!(
        sim.run()
            .unwrap_err()
            .to_string()
            .contains("the disk is full")
    );
    assert_eq!(sim.events().fired, 1);
}

#[cfg(all(feature = "cli", unix))]
mod command {
    use crate::cli::Study;

    #[test]
    fn one_run_is_logged_apart_from_the_results() {
        let study = Study::new("replications: 3, until: 50, model: ()");
        let traced = study.run("run --trace a.ron --json");
        assert_eq!(traced.out, study.succeed("run a.ron --json"));
        let (note, log) = traced.err.split_once('\n').unwrap();
        assert_eq!(note, "note: tracing replication 1 of \"baseline\"");
        assert!(log.lines().count() > 10 && log.lines().all(|line| line.ends_with("Arrives")));

        let log_with = |options| {
            study.succeed(&format!("run a.ron --trace-file log {options}"));
            std::fs::read_to_string(study.path("log")).unwrap()
        };
        assert_eq!(log_with("--replication 1"), log);
        assert_ne!(log_with("--replication 2"), log);
        assert_eq!(
            log_with("--trace-until 20") + &log_with("--trace-from 20"),
            log
        );
    }

    #[test]
    fn an_empty_log_is_explained() {
        let study = Study::new("until: 50, model: ()");
        study.succeed("run a.ron --out out");
        for (options, status, message) in [
            ("--trace-event Arives", 0, "no event passed"),
            ("--trace --out out", 0, "nothing was traced"),
            ("--trace-from 9 --trace-until 3", 2, "swap them"),
            ("--trace-from nan", 2, "a time of 0 or more"),
            ("--trace-file a.ron", 2, "the name of a scenario file"),
        ] {
            let ran = study.run(&format!("run a.ron {options}"));
            assert!(
                ran.status == status && ran.err.contains(message),
                "{options}: {}",
                ran.err
            );
        }
    }
}
