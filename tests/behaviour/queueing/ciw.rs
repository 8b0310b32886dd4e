//! Deterministic networks, each with Ciw's record of every visit, run through scenario files.

use std::{fmt::Write, fs};

use evenfall::queueing::Outcome;
use serde_json::Value;

/// Ciw's network as the fields of ours. Its stations are named by number.
fn translate(network: &Value) -> String {
    let classes = network["classes"].as_object().unwrap();
    let mut text = String::from("classes: {");
    for (name, class) in classes {
        write!(text, "{name:?}: (priority: {},", class["priority"]).unwrap();
        if let Some(change) = class["class_change_while_waiting"].as_object() {
            let (after, to) = (&change["after"], &change["to"]);
            write!(
                text,
                "after_waiting: (time: Constant({after}), becomes: {to})"
            )
            .unwrap();
        }
        text += "),";
    }
    let (mut sources, mut stations) = (String::new(), String::new());
    for (index, node) in network["nodes"].as_array().unwrap().iter().enumerate() {
        let (number, mut routes, mut by_class) = (index + 1, String::new(), String::new());
        for (name, class) in classes {
            let field = |key: &str, before: &str, after: &str| match &class[key][index] {
                Value::Null => String::new(),
                value => format!("{before}{value}{after},"),
            };
            let times = field("arrival_times", "times: ", "");
            if !times.is_empty() {
                let batch = field("batch_sizes", "batch: Sequence(", ")");
                let to = format!("class: {name:?}, to: Station(\"{number}\")");
                write!(sources, "\"{name}{number}\": ({times} {batch} {to}),").unwrap();
            }
            let becomes = (node["class_change_after_service"].get(name))
                .map_or(String::new(), |to| format!("becomes: {{{to}: 1}}"));
            let service = field("service_times", "service: Sequence(", ")");
            let patience = field("patience", "patience: Sequence(", ")");
            let balk = field("baulk_at", "balk: At(", ")");
            write!(
                by_class,
                "{name:?}: ({service} {patience} {balk} {becomes}),"
            )
            .unwrap();
            routes += &match &class["next_node"][index] {
                next if *next == -1 => format!("{name:?}: Leave,"),
                next => format!("{name:?}: Station(\"{next}\"),"),
            };
        }
        let own = format!("by_class: {{{by_class}}}, to: ByClass({{{routes}}})");
        writeln!(stations, "\"{number}\": ({} {own}),", servers(node)).unwrap();
    }
    format!("{text}}}, sources: {{{sources}}}, stations: {{{stations}}}")
}

fn servers(node: &Value) -> String {
    let policy = |policy: &Value| match policy.as_str() {
        Some("resume") => "Resume",
        Some("restart") => "Restart",
        _ => "None",
    };
    let mut text = if let Some(schedule) = node["schedule"].as_object() {
        let (mut from, mut times) = (0.0, String::new());
        for (index, end) in schedule["shift_ends"]
            .as_array()
            .unwrap()
            .iter()
            .enumerate()
        {
            write!(
                times,
                "(from: {from}, servers: {}),",
                schedule["servers"][index]
            )
            .unwrap();
            from = end.as_f64().unwrap();
        }
        let interrupt = policy(&schedule["preemption"]);
        format!("shifts: (times: [{times}], cycle: {from}, crew: Fresh, interrupt: {interrupt}),")
    } else {
        match (node["processor_sharing"] == true, node["servers"].as_u64()) {
            (true, None) => "discipline: Shared,".into(),
            (true, Some(among)) => format!("discipline: SharedBy({among}),"),
            (false, servers) => format!("servers: {},", servers.unwrap()),
        }
    };
    if node["discipline"] == "LIFO" {
        text += "discipline: LastCome,";
    }
    if let Some(room) = node["queue_capacity"].as_u64() {
        write!(text, "room: {room},").unwrap();
    }
    format!("{text} preempt: {},", policy(&node["preemption"]))
}

#[test]
fn every_visit_agrees_with_ciw() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/networks");
    let files: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    assert_eq!(files.len(), 13);
    for file in files {
        let case: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let visits = super::run("", &translate(&case["network"])).visits;
        // Ciw has a record for each spell of service, and the last of them ends the visit.
        let records = case["records"].as_array().unwrap();
        let theirs: Vec<_> =
            (records.split_inclusive(|it| it[3] != "interrupted service")).collect();
        assert_eq!(visits.len(), theirs.len(), "{file:?}");
        for (visit, spells) in visits.iter().zip(theirs) {
            let (first, last) = (&spells[0], &spells[spells.len() - 1]);
            let context = format!("{file:?}: {visit:?} against {spells:?}");
            let outcome = match visit.outcome {
                Outcome::Served => "service",
                Outcome::Reneged => "renege",
                Outcome::Balked => "baulk",
                _ => "rejection",
            };
            assert!(
                last[0] == visit.customer && last[1] == visit.class,
                "{context}"
            );
            assert_eq!(last[2].to_string(), visit.station, "{context}");
            assert_eq!(last[3], outcome, "{context}");
            assert_eq!(spells.len() - 1, visit.interruptions as usize, "{context}");
            for (ours, theirs) in [
                (Some(visit.arrived), &last[4]),
                (visit.started, &first[5]),
                (visit.last_started, &last[5]),
                (visit.ended, &last[6]),
                (Some(visit.left), &last[7]),
            ] {
                let gap = ours.unwrap_or(-1.0) - theirs.as_f64().unwrap_or(-1.0);
                assert!(gap.abs() < 1e-9, "{context}");
            }
        }
    }
}
