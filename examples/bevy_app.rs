//! A café inside a headless Bevy app: `cargo run --example bevy_app --features app`.
//!
//! One of the app's own systems books a coach party for noon. The morning passes at two hours a
//! second, with a report each hour, and the rest of the day as fast as it can.

use std::time::Duration;

use evenfall::{
    kernel::app::{
        Pace, SimulationPlugin, Status,
        bevy_app::{App, AppExit, ScheduleRunnerPlugin, Startup, Update},
    },
    prelude::*,
};

/// Times are minutes from opening, at 8:00.
const NOON: f64 = 240.0;
const CLOSING: f64 = 600.0;

struct Cafe;

#[derive(Resource)]
struct Counter {
    present: u32,
    level: LevelId,
    arrivals: Stream,
    services: Stream,
}

#[derive(Clone, Debug)]
enum Guests {
    OneArrives,
    PartyArrives(u32),
    OneLeaves,
}

fn serve(due: Due<Guests>, mut sim: Sim, mut counter: ResMut<Counter>) {
    let was_idle = counter.present == 0;
    match due.event {
        Guests::OneArrives => {
            counter.present += 1;
            sim.after(counter.arrivals.exponential(2.0), MODEL, Guests::OneArrives);
        }
        Guests::PartyArrives(size) => counter.present += size,
        Guests::OneLeaves => counter.present -= 1,
    }
    if counter.present > 0 && (was_idle || matches!(due.event, Guests::OneLeaves)) {
        sim.after(counter.services.exponential(1.5), MODEL, Guests::OneLeaves);
    }
    sim.set_level(counter.level, counter.present.into());
}

impl Model for Cafe {
    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let counter = Counter {
            present: 0,
            level: sim.level("present", 0.0),
            arrivals: sim.stream("arrivals"),
            services: sim.stream("services"),
        };
        sim.insert_resource(counter);
        sim.add_handler(serve);
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        sim.at(0, MODEL, Guests::OneArrives);
        Ok(())
    }
}

/// An event at a time of its own, not of the frame, keeps the result the same in every run.
fn book_the_coach(mut sim: Sim) {
    sim.at(NOON, MODEL, Guests::PartyArrives(30));
}

fn show(clock: Clock, counter: Res<Counter>, mut pace: ResMut<Pace>, mut next: Local<f64>) {
    let now = clock.now().get();
    if now >= *next {
        *next = now + 60.0;
        let (hour, minute) = (8 + now as u32 / 60, now as u32 % 60);
        println!(
            "{hour:>2}:{minute:02} {}",
            "#".repeat(counter.present as usize)
        );
    }
    if now >= NOON {
        *pace = Pace::Budget(Duration::from_millis(5));
    }
}

fn close(world: &mut World) -> Result {
    if matches!(world.resource::<Status>(), Status::Ended(_)) {
        let results = Simulation::of(world).results()?;
        println!(
            "guests present on average: {:.3}",
            results["present"].ok_or("no data")?
        );
        world.write_message(AppExit::Success);
    }
    Ok(())
}

fn main() -> Result {
    let simulation = SimulationPlugin {
        until: Some(CLOSING.into()),
        ..SimulationPlugin::new(Seed::new(1))
    };
    let mut app = App::new();
    app.add_plugins((
        ScheduleRunnerPlugin::run_loop(Duration::from_millis(16)),
        simulation,
    ))
    .insert_resource(Pace::RealTime(120.0))
    .add_systems(Startup, book_the_coach)
    .add_systems(Update, (show, close).chain());
    Cafe.build(&mut Simulation::of(app.world_mut()))?;
    app.run();
    Ok(())
}
