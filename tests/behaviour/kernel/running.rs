//! Repeats, stops, steps, and what an event sees of those before it.

use evenfall::{kernel::Limit, prelude::*};

use super::{Log, Note, log, logging};

#[test]
fn tenths_meet_the_times_as_written() {
    let mut sim = logging();
    sim.at(0.3, MODEL, Note("before"));
    sim.schedule(When::at(0).every(0.1), MODEL, Note("tick"));
    sim.at(0.3, MODEL, Note("after"));
    sim.stop_at(3.0);
    assert_eq!(sim.run().unwrap(), Ended::Stopped);
    assert_eq!(
        log(&sim)[3..6],
        [(0.3, "before"), (0.3, "tick"), (0.3, "after")]
    );
    assert_eq!(
        (log(&sim).len(), log(&sim).last()),
        (33, Some(&(3.0, "tick")))
    );
}

#[test]
fn months_meet_each_whole_year() {
    let mut sim = logging();
    sim.schedule(When::at(2002).every(1.0 / 12.0), MODEL, Note("month"));
    sim.run_until(3002).unwrap();
    let years: Vec<_> = log(&sim).iter().step_by(12).map(|it| it.0).collect();
    assert_eq!(years, (2002..=3002).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn a_repeating_event_can_cancel_or_move_itself() {
    #[derive(Resource)]
    struct Own(EventHandle);
    let mut sim = logging();
    let tick = |mut sim: Sim, own: Res<Own>, mut log: ResMut<Log>| {
        log.0.push((sim.now().get(), "tick"));
        match log.0.len() {
            2 => assert!(sim.reschedule(own.0, When::after(10))),
            4 => assert!(sim.cancel(own.0)),
            _ => {}
        }
    };
    let handle = sim.schedule_group(When::at(0).every(1), tick);
    sim.insert_resource(Own(handle));
    assert_eq!(sim.run().unwrap(), Ended::NoEventsLeft);
    let times: Vec<_> = log(&sim).iter().map(|it| it.0).collect();
    assert_eq!(times, [0.0, 1.0, 11.0, 12.0]);
}

#[test]
fn a_spent_handle_does_nothing_even_when_its_slot_is_reused() {
    let mut sim = logging();
    let fired = sim.schedule(When::at(1), MODEL, Note("fired"));
    sim.run().unwrap();
    let cancelled = sim.schedule(When::at(2), MODEL, Note("cancelled"));
    assert!(sim.sim().cancel(cancelled));
    sim.schedule(When::at(3), MODEL, Note("kept"));
    for handle in [fired, cancelled, EventHandle::default()] {
        assert!(!sim.sim().cancel(handle));
        assert!(!sim.sim().reschedule(handle, When::at(9)));
    }
    sim.run().unwrap();
    assert_eq!(log(&sim), [(1.0, "fired"), (3.0, "kept")]);
}

#[test]
fn a_stopped_run_carries_on() {
    let mut sim = logging();
    sim.stop_at(0);
    assert_eq!(sim.run().unwrap(), Ended::Stopped);
    sim.at(2, MODEL, Note("later"));
    assert_eq!(sim.run().unwrap(), Ended::NoEventsLeft);
    assert_eq!((log(&sim), sim.now().get()), (&[(2.0, "later")][..], 2.0));
}

#[test]
fn each_way_of_running_says_why_it_ended() {
    let mut sim = logging();
    (1..=5).for_each(|time| sim.at(time, MODEL, Note("tick")));
    assert_eq!(
        (sim.step().unwrap(), sim.now().get()),
        (Ended::EventsFired, 1.0)
    );
    assert_eq!(
        (sim.run_until(2).unwrap(), log(&sim).len()),
        (Ended::TimeReached, 2)
    );
    assert_eq!(
        (sim.run_until(2.5).unwrap(), sim.now().get()),
        (Ended::TimeReached, 2.5)
    );
    let fourth = sim.run_until_true(|sim| log(sim).len() == 4).unwrap();
    assert_eq!((fourth, sim.now().get()), (Ended::ConditionMet, 4.0));
    assert_eq!(sim.run_until_true(|_| false).unwrap(), Ended::NoEventsLeft);
    assert_eq!(
        (sim.run_until(9).unwrap(), sim.now().get()),
        (Ended::TimeReached, 9.0)
    );
}

#[test]
fn pending_events_can_be_read_without_firing() {
    let mut sim = logging();
    let desk = sim.spawn(Name::new("desk"));
    sim.at(2, desk, Note("open"));
    sim.stop_at(1);
    let shown = sim.peek(9).into_iter();
    let shown: Vec<_> = shown
        .map(|it| format!("{} {} {}", it.time, it.event, it.target))
        .collect();
    assert_eq!(shown, ["1 Stop the model", r#"2 Note("open") "desk""#]);
    assert_eq!(sim.events().fired, 0);
}

#[test]
fn an_event_never_reaches_the_newcomer_in_its_targets_slot() {
    let mut sim = logging();
    let old: Vec<_> = (0..500).map(|_| sim.spawn(())).collect();
    for &entity in &old {
        sim.at(1, entity, Note("once"));
        sim.schedule(When::at(1).every(1), entity, Note("repeating"));
        sim.world_mut().despawn(entity);
    }
    let new: Vec<_> = (0..500).map(|_| sim.spawn(())).collect();
    assert!(
        new.iter()
            .any(|a| old.iter().any(|b| a.index() == b.index()))
    );
    sim.schedule(When::at(1).every(1), new[0], Note("living"));
    sim.run_until(2).unwrap();
    assert_eq!(log(&sim), [(1.0, "living"), (2.0, "living")]);
    assert_eq!((sim.events().dropped, sim.events().pending), (1000, 1));
}

#[derive(Component)]
struct Count(u32);

/// Consecutive events of one type that spawn, change and look for changes.
fn sightings(run: impl Fn(&mut Simulation)) -> Vec<(usize, usize)> {
    #[derive(Clone, Debug)]
    struct Look;
    #[derive(Resource, Default)]
    struct Seen(Vec<(usize, usize)>);
    let mut sim = Simulation::new(Seed::new(1));
    sim.insert_resource(Seen::default());
    sim.add_handler(
        |_: Due<Look>,
         all: Query<&Count>,
         changed: Query<(), Changed<Count>>,
         mut seen: ResMut<Seen>,
         mut commands: Commands| {
            seen.0.push((all.count(), changed.count()));
            if seen.0.len() <= 2 {
                commands.spawn(Count(0));
            }
        },
    );
    sim.schedule_group(When::at(4.5), |mut all: Query<&mut Count>| {
        all.iter_mut().for_each(|mut count| count.0 += 1);
    });
    (1..=6).for_each(|time| sim.at(time, MODEL, Look));
    run(&mut sim);
    sim.world().resource::<Seen>().0.clone()
}

#[test]
fn running_and_stepping_both_see_earlier_commands_and_each_change_once() {
    let expected = [(0, 0), (1, 1), (2, 1), (2, 0), (2, 2), (2, 0)];
    assert_eq!(sightings(|sim| _ = sim.run().unwrap()), expected);
    let step = |sim: &mut Simulation| while sim.step().unwrap() == Ended::EventsFired {};
    assert_eq!(sightings(step), expected);
}

/// Bevy leaves such commands in the world's own queue, until something happens to flush it.
#[test]
fn an_event_sees_commands_that_were_queued_through_the_world() {
    #[derive(Clone, Debug)]
    struct Add;
    let add = |mut world: bevy_ecs::world::DeferredWorld| _ = world.commands().spawn(Count(0));
    let mut sim = Simulation::new(Seed::new(1));
    sim.add_handler(move |_: Due<Add>, world: bevy_ecs::world::DeferredWorld| add(world));
    sim.at(1, MODEL, Add);
    sim.schedule_group(When::at(2), add);
    let count = |mut record: Record, all: Query<&Count>| record.value("all", all.count() as f64);
    sim.watch().collect(When::at(0).every(1), count);
    sim.world_mut().commands().spawn(Count(0));
    sim.run_until(2).unwrap();
    let counts: Vec<_> = sim.series("all").iter().map(|it| it.1).collect();
    assert_eq!(counts, [1.0, 2.0, 3.0]);
}

#[test]
fn two_simulations_share_a_thread() {
    let (mut a, mut b) = (logging(), logging());
    a.schedule(When::at(0).every(1), MODEL, Note("a"));
    b.schedule(When::at(0).every(2), MODEL, Note("b"));
    for _ in 0..3 {
        a.step().unwrap();
        b.step().unwrap();
    }
    assert_eq!((log(&a)[2], log(&b)[2]), ((2.0, "a"), (4.0, "b")));
}

#[test]
fn a_bevy_observer_can_schedule() {
    let mut sim = logging();
    sim.world_mut()
        .add_observer(|add: On<Add<Count>>, mut sim: Sim| {
            sim.after(1.0, add.entity, Note("welcome"));
        });
    sim.schedule_group(When::at(1), |mut commands: Commands| {
        _ = commands.spawn(Count(0))
    });
    sim.run().unwrap();
    assert_eq!(log(&sim), [(2.0, "welcome")]);
}

#[test]
fn the_driver_is_a_system() {
    let mut sim = logging();
    sim.at(1, MODEL, Note("driven"));
    let world = sim.world_mut();
    let ended = world.run_system_cached_with(evenfall::kernel::drive, Limit::default());
    let ended: Result<Ended, RunError> = ended.unwrap();
    assert_eq!((ended.unwrap(), log(&sim).len()), (Ended::NoEventsLeft, 1));
}

#[test]
fn plugins_add_their_parts() {
    let mut sim = logging();
    let part = |label| {
        move |sim: &mut Simulation| -> Result {
            sim.at(1, MODEL, Note(label));
            Ok(())
        }
    };
    sim.add_plugin(part("first")).unwrap();
    sim.add_plugin(part("second")).unwrap();
    sim.run().unwrap();
    assert_eq!(log(&sim), [(1.0, "first"), (1.0, "second")]);
}
