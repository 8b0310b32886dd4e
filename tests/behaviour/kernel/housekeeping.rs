//! Long runs keep memory flat and change detection right.

use evenfall::prelude::*;

use super::{Note, log, logging};

#[derive(Component)]
struct Value(u32);

#[test]
fn a_timer_rescheduled_ten_million_times_is_one_event() {
    let mut sim = logging();
    let timer = sim.schedule(When::at(1e9), MODEL, Note("far"));
    for delay in 1..=10_000_000 {
        sim.sim()
            .reschedule(timer, When::at(1e9 + f64::from(delay)));
    }
    assert_eq!(sim.events().pending, 1);
    assert!(sim.events().bytes < 64_000, "{:?}", sim.events());
    sim.run().unwrap();
    assert_eq!(log(&sim), [(1.01e9, "far")]);
}

#[test]
fn a_million_pending_events_take_forty_bytes_each() {
    #[derive(Clone, Debug)]
    struct Again;
    let mut sim = logging();
    let mut delays = sim.stream("delays");
    (0..1_000_000).for_each(|_| sim.after(delays.exponential(1.0), MODEL, Again));
    sim.add_handler(move |_: Due<Again>, mut sim: Sim| {
        sim.after(delays.exponential(1.0), MODEL, Again);
    });
    sim.run_until(2).unwrap();
    assert!(sim.events().bytes <= 40_000_000, "{:?}", sim.events());
}

/// The removal records and entity slots that are held after `events` spawns and despawns.
fn leftovers_of_churn(events: i32) -> (usize, u32) {
    #[derive(Clone, Debug)]
    struct Replace;
    let mut sim = logging();
    sim.add_handler(|due: Due<Replace>, mut sim: Sim, mut commands: Commands| {
        commands.entity(due.target).despawn();
        sim.after(100.0, commands.spawn(Value(0)).id(), Replace);
    });
    for time in 0..100 {
        let entity = sim.spawn(Value(0));
        sim.at(time, entity, Replace);
    }
    sim.run_until(events).unwrap();
    assert_eq!(sim.events().dropped, 0);
    let logs = sim.world().removed_components().iter();
    (
        logs.map(|(_, log)| log.len()).sum(),
        sim.world().entities().len(),
    )
}

#[test]
fn spawning_and_despawning_leaves_nothing_behind() {
    let (removals, slots) = leftovers_of_churn(1_000_000);
    assert!(removals < 150_000 && slots < 1000, "{removals}, {slots}");
}

#[test]
#[ignore = "slow"]
fn fifty_million_spawns_and_despawns_leave_nothing_behind() {
    let (removals, slots) = leftovers_of_churn(50_000_000);
    assert!(removals < 150_000 && slots < 1000, "{removals}, {slots}");
}

#[test]
fn a_yearly_step_reads_every_removal_of_the_year() {
    let mut sim = logging();
    let removed = sim.counter("removed");
    let count = move |mut gone: RemovedComponents<Value>, mut sim: Sim| {
        sim.count(removed, gone.read().count() as u64);
    };
    let churn = |world: &mut World| (0..100_000).for_each(|_| world.spawn(Value(0)).despawn());
    sim.schedule_group(
        When::at(1).every(1),
        Group::new("year").then(count).then(churn),
    );
    sim.run_until(5).unwrap();
    assert_eq!(sim.measures()[removed], 400_000);
}

#[test]
fn change_detection_survives_the_tick_wrapping_around() {
    #[derive(Clone, Debug)]
    struct Inspect;
    let mut sim = logging();
    let (seen, rarely_seen) = (sim.counter("seen"), sim.counter("rarely seen"));
    let changing = sim.spawn(Value(0));
    sim.spawn(Value(0));
    // 2^27 ticks a round, so round 32 has the very ticks of round 0.
    let round = move |world: &mut World| {
        let start = world.change_tick().get() & !((1 << 27) - 1);
        let ticks = start
            .wrapping_add(1 << 27)
            .wrapping_sub(world.change_tick().get());
        (0..ticks).for_each(|_| _ = world.increment_change_tick());
        world.get_mut::<Value>(changing).unwrap().0 += 1;
    };
    let count = move |changed: Query<(), Changed<Value>>, mut sim: Sim| {
        sim.count(seen, changed.count() as u64);
    };
    sim.add_handler(
        move |_: Due<Inspect>, changed: Query<(), Changed<Value>>, mut sim: Sim| {
            sim.count(rarely_seen, changed.count() as u64);
        },
    );
    sim.at(0.5, MODEL, Inspect);
    sim.at(33.5, MODEL, Inspect);
    sim.schedule_group(
        When::at(1).every(1),
        Group::new("round").then(round).then(count),
    );
    sim.run_until(40).unwrap();
    // Both are new at first; from then on only one changes.
    assert_eq!((sim.measures()[seen], sim.measures()[rarely_seen]), (41, 3));
}
