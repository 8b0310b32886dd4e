//! Small schedules with the firings that JAS-mine 5.1 gives for them.

use std::collections::{BTreeMap, BTreeSet};

use evenfall::{
    kernel::{Limit, RunGroup},
    prelude::*,
};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Case {
    name: String,
    #[serde(default)]
    collections: BTreeMap<String, Vec<String>>,
    setup: Vec<Value>,
    reactions: Vec<Reaction>,
    max_steps: u64,
    fired: Vec<(f64, String)>,
    stopped: bool,
    final_time: f64,
    pending: usize,
}

#[derive(Clone, Deserialize)]
struct Reaction {
    label: String,
    nth: usize,
    ops: Vec<Value>,
}

#[derive(Component)]
struct Member {
    collection: String,
    name: String,
}

#[derive(Clone, Debug)]
struct Single(String);

#[derive(Resource, Default)]
struct Script {
    reactions: Vec<Reaction>,
    /// Groups are added before the run, by the text of their definition.
    groups: BTreeMap<String, RunGroup>,
    events: BTreeMap<String, Value>,
    handles: BTreeMap<String, EventHandle>,
    fired: Vec<(f64, String)>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

fn group_for(event: &Value) -> Group {
    let group = Group::new("case");
    if let Some(members) = event["group"].as_array() {
        return members.iter().map(group_for).fold(group, Group::then);
    }
    if let Some(label) = event["single"].as_str() {
        return group.then_send(MODEL, Single(label.into()));
    }
    let (collection, label) = (text(&event["collection"]), text(&event["label"]));
    group.then(move |mut sweep: Sweep, members: Query<(&Agent, &Member)>| {
        for (agent, member) in members.iter().filter(|it| it.1.collection == collection) {
            let label = format!("{label}:{}", member.name);
            sweep.queue(agent, |world| fire(world, label));
        }
    })
}

fn fire(world: &mut World, label: String) {
    let now = Sim::of(world).now().get();
    let mut script = world.resource_mut::<Script>();
    script.fired.push((now, label.clone()));
    let count = script.fired.iter().filter(|it| it.1 == label).count();
    for reaction in script.reactions.clone() {
        if reaction.label == label && [0, count].contains(&reaction.nth) {
            reaction.ops.iter().for_each(|op| apply(world, op));
        }
    }
}

fn add_member(world: &mut World, collection: String, name: String) {
    let agent = Sim::of(world).new_agent();
    world.spawn((agent, Member { collection, name }));
}

fn apply(world: &mut World, op: &Value) {
    let mut script = world.resource_mut::<Script>();
    match op["op"].as_str().unwrap() {
        "new" => _ = script.events.insert(text(&op["id"]), op["event"].clone()),
        "once" | "repeat" => {
            let first = op["at"].as_f64().map(When::at);
            let when = first.or(op["after"].as_f64().map(When::after)).unwrap();
            let when = op["every"]
                .as_f64()
                .map_or(when, |period| when.every(period));
            let when = when.order(op["ordering"].as_i64().unwrap() as i32);
            let event = script.events[&text(&op["id"])].clone();
            let group = script.groups.get(&event.to_string()).cloned();
            let mut sim = Sim::of(world);
            let handle = match (group, event["single"].as_str()) {
                (Some(group), _) => sim.schedule(when, MODEL, group),
                (None, Some(label)) => sim.schedule(when, MODEL, Single(label.into())),
                (None, None) => sim.schedule(when, MODEL, Stop),
            };
            (world.resource_mut::<Script>().handles).insert(text(&op["id"]), handle);
        }
        "unschedule" => {
            let handle = script.handles[&text(&op["id"])];
            Sim::of(world).cancel(handle);
        }
        "add" => add_member(world, text(&op["collection"]), text(&op["member"])),
        "remove" => {
            let mut members = world.query::<(Entity, &Member)>();
            let leaver = members.iter(world).find(|it| it.1.name == op["member"]);
            world.despawn(leaver.unwrap().0);
        }
        "stop" => Sim::of(world).stop(),
        other => panic!("unknown operation {other}"),
    }
}

#[test]
fn every_case_fires_as_in_jasmine() {
    let cases: Vec<Case> = serde_json::from_str(include_str!("../../cases/schedule.json")).unwrap();
    let names: BTreeSet<_> = cases.iter().map(|case| &case.name).collect();
    assert_eq!(names.len(), 24);
    for case in &cases {
        let mut sim = Simulation::new(Seed::new(1));
        sim.add_handler(|due: Due<Single>, world: &mut World| fire(world, due.event.0));
        let groups = (case.setup.iter().map(|op| &op["event"]))
            .filter(|event| event.get("group").or(event.get("collection")).is_some())
            .map(|event| (event.to_string(), sim.add_group(group_for(event))))
            .collect();
        sim.insert_resource(Script {
            reactions: case.reactions.clone(),
            groups,
            ..Script::default()
        });
        for (collection, members) in &case.collections {
            for member in members {
                add_member(sim.world_mut(), collection.clone(), member.clone());
            }
        }
        case.setup.iter().for_each(|op| apply(sim.world_mut(), op));

        let events = Some(case.max_steps);
        let ended = sim.run_to(Limit { time: None, events }).unwrap();
        let fired = &sim.world().resource::<Script>().fired;
        assert_eq!(fired, &case.fired, "{}", case.name);
        assert_eq!(
            (
                ended == Ended::Stopped,
                sim.now().get(),
                sim.events().pending
            ),
            (case.stopped, case.final_time, case.pending),
            "{}",
            case.name
        );
    }
}
