//! Whatever a checkpoint would lose is an error that names it.

use evenfall::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{assert_refused, empty, saved_at};

#[derive(Component, Serialize, Deserialize)]
struct Age(u8);

#[derive(Resource)]
struct Rate(u64);

#[derive(Component)]
struct Birthplace;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Tick;

fn remember(_: Due<Tick>, _: Local<Vec<u8>>, _: Scratch<u16>, _: Saved<u32>) {}
fn step(_: Local<i8>, _: RemovedComponents<Age>) {}
fn collect(_: Record, _: Local<i16>) {}

#[test]
fn all_that_is_unregistered_is_named_before_the_run() {
    let mut sim = empty();
    sim.spawn((Age(1), Birthplace));
    sim.insert_resource(Rate(1));
    sim.world_mut().insert_non_send(std::rc::Rc::new(1_u8));
    sim.after(1.0, MODEL, Tick);
    sim.add_handler(remember);
    sim.add_group(Group::new("year").then(step));
    sim.watch().measure(collect);
    let message = sim.prepare_to_save().unwrap_err().to_string();
    let expected = "a checkpoint would lose state:
  the `Local<alloc::vec::Vec<u8>>` of `remember`; use `Saved`, or `Scratch` if it carries nothing over
  the `Local<i16>` of `collect`; use `Saved`, or `Scratch` if it carries nothing over
  the `Local<i8>` of `step`; use `Saved`, or `Scratch` if it carries nothing over
  the `RemovedComponents<Age>` of `step`; use an observer of `Remove`
  the component `Age`; register it with `state` or `constant`
  the component `Birthplace`; register it with `state` or `constant`
  the event `Tick`; register it with `event`
  the non-send `alloc::rc::Rc<u8>`; make it a resource
  the resource `Rate`; register it with `state` or `constant`";
    assert_eq!(message.replace(concat!(module_path!(), "::"), ""), expected);
}

/// Saves after one event that does `change`.
fn save_after(change: fn(&mut World, Entity)) -> Result<(), impl ToString> {
    let mut sim = empty();
    let person = sim.spawn(Birthplace);
    sim.insert_resource(Rate(1));
    sim.schedule_group(When::at(1), move |world: &mut World| change(world, person));
    sim.saving().constant::<Rate>().constant::<Birthplace>();
    sim.prepare_to_save().unwrap();
    sim.run_until(1).unwrap();
    sim.save().map(drop)
}

#[test]
fn what_comes_or_changes_during_the_run_is_named() {
    assert!(save_after(|world, person| _ = world.despawn(person)).is_ok());
    assert_refused(save_after(|world, _| _ = world.spawn(Age(0))), &["Age"]);
    assert_refused(
        save_after(|world, _| Sim::of(world).after(1.0, MODEL, Tick)),
        &["Tick"],
    );
    let [rate, birthplace] = [
        "Rate` is registered as constant",
        "Birthplace` is registered as",
    ];
    assert_refused(
        save_after(|world, _| world.resource_mut::<Rate>().0 += 1),
        &[rate],
    );
    assert_refused(
        save_after(|world, _| _ = world.remove_resource::<Rate>()),
        &[rate],
    );
    assert_refused(
        save_after(|world, _| _ = world.spawn(Birthplace)),
        &[birthplace],
    );
    assert_refused(
        save_after(|world, it| _ = world.entity_mut(it).remove::<Birthplace>()),
        &[birthplace],
    );
    assert_refused(
        save_after(|world, _| _ = world.add_observer(|_: On<Add<Age>>| {})),
        &["observer"],
    );
}

fn save_with<T: Component + Serialize + DeserializeOwned>(
    make: fn(Entity) -> T,
) -> Result<(), impl ToString> {
    let mut sim = empty();
    let other = sim.spawn(());
    sim.spawn(make(other));
    sim.saving().state::<T>();
    sim.prepare_to_save().and_then(|()| sim.save().map(drop))
}

#[test]
fn a_type_that_would_not_come_back_is_refused_when_saved() {
    #[derive(Component, Serialize, Deserialize)]
    #[serde(transparent)]
    struct Hidden(Entity);
    assert_refused(save_with(Hidden), &["Hidden", "hide an `Entity`"]);

    #[derive(Component, Serialize, Deserialize)]
    struct Sparse {
        #[serde(skip_serializing_if = "Option::is_none")]
        wage: Option<u8>,
    }
    assert_refused(save_with(|_| Sparse { wage: None }), &["Sparse", "`wage`"]);

    #[derive(Component, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Either {
        Number(u8),
    }
    assert_refused(save_with(|_| Either::Number(1)), &["Either", "untagged"]);

    #[derive(Component, Serialize, Deserialize)]
    struct Numbers(Vec<u64>, AgentId);
    assert!(save_with(|it| Numbers(vec![it.to_bits()], AgentId(it.to_bits()))).is_ok());
}

fn branch(seed: u64, age: u8, first: f64, rate: u64) -> Simulation {
    let mut sim = Simulation::new(Seed::new(seed));
    sim.spawn(Age(age));
    sim.insert_resource(Rate(rate));
    let total = sim.counter("total");
    sim.add_handler(move |_: Due<Tick>, mut sim: Sim, rate: Res<Rate>| sim.count(total, rate.0));
    sim.schedule(When::at(first).every(1), MODEL, Tick);
    sim.saving()
        .state::<Age>()
        .constant::<Rate>()
        .event::<Tick>();
    sim
}

#[test]
fn a_branch_may_differ_in_its_constants_and_in_nothing_else() {
    let checkpoint = saved_at(branch(1, 30, 1.0, 1), 3.0);
    let mut reform = branch(1, 30, 1.0, 10).restore(&checkpoint).unwrap();
    reform.run_until(5).unwrap();
    assert_eq!(reform.results().unwrap()["total"], Some(23.0));

    assert_refused(
        branch(2, 30, 1.0, 1).restore(&checkpoint),
        &["in the seed;"],
    );
    assert_refused(
        branch(1, 31, 1.0, 1).restore(&checkpoint),
        &["the component", "Age`;"],
    );
    assert_refused(
        branch(1, 30, 2.0, 1).restore(&checkpoint),
        &["the pending", "Tick`;"],
    );
    assert_refused(empty().restore(&checkpoint), &["the entities"]);
}

#[test]
fn calls_out_of_turn_are_refused() {
    let build = || branch(1, 30, 1.0, 1);
    assert_refused(build().save(), &["prepare_to_save"]);
    let mut sim = build();
    sim.step().unwrap();
    assert_refused(sim.prepare_to_save(), &["has not run"]);
    assert_refused(sim.restore(&saved_at(build(), 1.0)), &["has not run"]);

    let mut sim = build();
    sim.prepare_to_save().unwrap();
    sim.add_group(|| {});
    assert_refused(sim.save(), &["holds no code"]);

    let mut sim = build();
    sim.prepare_to_save().unwrap();
    sim.after(-1.0, MODEL, Tick);
    assert_refused(sim.save(), &["was scheduled for time -1"]);
}

#[test]
#[should_panic(expected = "conflicts with a previous system parameter")]
fn a_saved_value_cannot_be_held_beside_the_whole_world() {
    empty().add_handler(|_: Due<Tick>, _: &mut World, _: Saved<u32>| {});
}
