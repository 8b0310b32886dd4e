//! A simulation inside a Bevy app gives what it gives alone, whatever the frames.
#![cfg(feature = "app")]

use std::{thread, time::Duration};

use evenfall::{
    kernel::{
        Limit,
        app::{
            Pace, SimulationPlugin, Status,
            bevy_app::{App, Update},
        },
    },
    prelude::{bevy_ecs::error, *},
};

use crate::profiling::{Wealth, outcome, town};

#[derive(Clone, Debug)]
struct Ping;

fn app(until: Option<f64>, pace: Pace, build: impl FnOnce(&mut Simulation)) -> App {
    let mut app = App::new();
    app.insert_resource(pace).add_plugins(SimulationPlugin {
        until: until.map(Time::from),
        ..SimulationPlugin::new(Seed::new(1))
    });
    build(&mut Simulation::of(app.world_mut()));
    app
}

fn now(app: &mut App) -> f64 {
    Simulation::of(app.world_mut()).now().get()
}

#[test]
fn results_do_not_depend_on_the_frames() {
    let mixed = [
        Pace::PerFrame(0.7),
        Pace::Paused,
        Pace::Budget(Duration::ZERO),
    ];
    for until in [None, Some(123.4), Some(300.0)] {
        let mut alone = Simulation::new(Seed::new(1));
        town(&mut alone);
        let time = until.map(Time::from);
        alone.run_to(Limit { time, events: None }).unwrap();
        let expected = outcome(&mut alone);
        for paces in [
            &[Pace::PerFrame(0.1)][..],
            &[Pace::PerFrame(37.0)],
            &[Pace::PerFrame(1e6)],
            &[Pace::RealTime(2e4)],
            &[Pace::Budget(Duration::from_micros(50))],
            &mixed,
        ] {
            let mut app = app(until, Pace::Paused, town);
            // The app's own entities come and go among the model's.
            app.add_systems(Update, |mut commands: Commands| {
                _ = commands.spawn(Name::new("spark"))
            });
            for &pace in paces.iter().cycle() {
                app.insert_resource(pace).update();
                if matches!(app.world().resource(), Status::Ended(_)) {
                    break;
                }
            }
            app.update();
            let got = outcome(&mut Simulation::of(app.world_mut()));
            assert_eq!(got, expected, "until {until:?} at {paces:?}");
        }
    }
}

#[test]
fn each_pace_goes_as_far_as_it_says() {
    let mut app = app(Some(1e9), Pace::Paused, |sim| {
        sim.add_handler(|_: Due<Ping>| {});
        sim.schedule(When::at(1).every(1), MODEL, Ping);
        sim.stop_at(5);
    });
    let mut frame = |pace| {
        app.insert_resource(pace).update();
        (now(&mut app), *app.world().resource::<Pace>())
    };
    assert_eq!(frame(Pace::Paused).0, 0.0);
    assert_eq!(frame(Pace::Budget(Duration::ZERO)).0, 1.0);
    assert_eq!(frame(Pace::PerFrame(2.5)).0, 3.5);
    assert_eq!(frame(Pace::PerFrame(2.5)), (5.0, Pace::Paused));
    // Any frame of a quarter of a second or more counts as that.
    thread::sleep(Duration::from_millis(250));
    assert_eq!(frame(Pace::RealTime(2.0)).0, 5.5);
}

#[test]
fn the_apps_systems_read_the_clock_and_wake_a_resting_model() {
    #[derive(Resource, Default)]
    struct Seen(Vec<f64>);
    let mut app = app(None, Pace::PerFrame(2.0), |sim| {
        sim.add_handler(|_: Due<Ping>| {})
    });
    let watch = |clock: Clock, mut sim: Sim, mut seen: ResMut<Seen>| {
        seen.0.push(clock.now().get());
        if seen.0.len() == 2 {
            sim.after(3.0, MODEL, Ping);
        }
    };
    app.init_resource::<Seen>().add_systems(Update, watch);
    (0..5).for_each(|_| app.update());
    assert_eq!(app.world().resource::<Seen>().0, [0.0, 0.0, 2.0, 3.0, 3.0]);
}

#[test]
fn the_app_sees_every_removal_of_a_long_frame() {
    #[derive(Resource, Default)]
    struct Removed(usize);
    let churn = |world: &mut World| (0..70_000).for_each(|_| world.spawn(Wealth(0.0)).despawn());
    let mut app = app(None, Pace::PerFrame(3.5), |sim| {
        sim.schedule_group(When::at(1).every(1), churn);
    });
    let count = |mut gone: RemovedComponents<Wealth>, mut removed: ResMut<Removed>| {
        removed.0 += gone.read().count();
    };
    app.init_resource::<Removed>()
        .add_systems(Update, count)
        .update();
    assert_eq!(app.world().resource::<Removed>().0, 210_000);
}

#[test]
fn change_detection_survives_the_apps_ticks_wrapping_around() {
    let mut app = app(None, Pace::PerFrame(1.0), |sim| {
        let seen = sim.counter("seen");
        sim.add_handler(
            move |_: Due<Ping>, changed: Query<(), Changed<Wealth>>, mut sim: Sim| {
                sim.count(seen, changed.count() as u64);
            },
        );
        sim.schedule(When::at(1).every(1), MODEL, Ping);
    });
    let [changing, _] = [0.0; 2].map(|it| app.world_mut().spawn(Wealth(it)).id());
    app.update();
    app.insert_resource(Pace::Paused);
    // After 32 frames of 2^27 ticks, the handler's last run would seem to be just past.
    for frame in 0..32 {
        let world = app.world_mut();
        (0..1 << 27).for_each(|_| _ = world.increment_change_tick());
        if frame == 20 {
            world.get_mut::<Wealth>(changing).unwrap().0 += 1.0;
        }
        app.update();
    }
    app.insert_resource(Pace::PerFrame(1.0)).update();
    let results = Simulation::of(app.world_mut()).results().unwrap();
    assert_eq!(results["seen"], Some(3.0));
}

#[test]
fn errors_pause_the_simulation_and_reach_the_apps_handler() {
    let first_error = |pace, build: fn(&mut Simulation)| {
        let mut app = app(None, pace, build);
        app.set_error_handler(error::panic);
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| app.update()));
        assert_eq!(*app.world().resource::<Pace>(), Pace::Paused);
        let failed = matches!(app.world().resource(), Status::Failed(_));
        (*panic.unwrap_err().downcast::<String>().unwrap(), failed)
    };
    let (message, failed) = first_error(Pace::PerFrame(1.0), |sim| sim.at(1, MODEL, Ping));
    assert!(message.contains("has no handler") && failed, "{message}");
    assert!((first_error(Pace::RealTime(f64::NAN), |_| {}).0).contains("finite"));

    let readers: [fn(&mut Simulation); 3] = [
        |sim| sim.add_handler(|_: Due<Ping>, _: RemovedComponents<Wealth>| {}),
        |sim| _ = sim.add_group(Group::new("year").then(|_: RemovedComponents<Wealth>| {})),
        |sim| {
            _ = sim
                .watch()
                .observe(When::at(1), |_: RemovedComponents<Wealth>| {})
        },
    ];
    for build in readers {
        assert!((first_error(Pace::PerFrame(1.0), build).0).contains("On<Remove<T>>"));
    }
}
