//! An SIR epidemic with an event per person:
//! `cargo run --release --example sir -- run examples/sir.ron`.
//!
//! Each case meets people at random until it recovers. A case's draws are its own, so it would
//! meet the same people in any scenario.

use evenfall::{prelude::*, rand::RngExt, random::Draws};
use serde::{Deserialize, Serialize};

/// The parameters.
#[derive(Resource, Clone, Serialize, Deserialize)]
pub struct Epidemic {
    people: std::num::NonZeroU32,
    first_cases: u32,
    /// The mean number of people that one case meets.
    reproduction_number: f64,
    days_infectious: Delay,
}

#[derive(Component, Serialize, Deserialize)]
enum Health {
    Susceptible,
    Infectious { until: Time, draws: Draws },
    Recovered,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Course {
    IsExposed,
    Meets,
    Recovers,
}

#[derive(Resource)]
struct Outbreak {
    everyone: Vec<Entity>,
    cases: Stream,
    infectious: LevelId,
}

fn course(
    due: Due<Course>,
    mut sim: Sim,
    mut people: Query<(&Agent, &mut Health)>,
    mut epidemic: ResMut<Epidemic>,
    outbreak: Res<Outbreak>,
) -> Result {
    let (agent, mut health) = people.get_mut(due.target)?;
    match (due.event, &mut *health) {
        (Course::IsExposed, Health::Susceptible) => {
            let mut draws = outbreak.cases.occasion(0).draws(agent);
            let until = sim.now() + epidemic.days_infectious.sample(&mut draws);
            *health = Health::Infectious { until, draws };
            sim.change_level(outbreak.infectious, 1.0);
        }
        (Course::Meets, Health::Infectious { draws, .. }) => {
            let other = outbreak.everyone[draws.random_range(0..outbreak.everyone.len())];
            sim.after(0.0, other, Course::IsExposed);
        }
        (Course::Recovers, _) => {
            *health = Health::Recovered;
            sim.change_level(outbreak.infectious, -1.0);
        }
        _ => return Ok(()),
    }
    if let Health::Infectious { until, draws } = &mut *health {
        let mean_gap = epidemic.days_infectious.mean() / epidemic.reproduction_number;
        match sim.now() + draws.exponential(mean_gap) {
            meeting if meeting < *until => sim.at(meeting, due.target, Course::Meets),
            _ => sim.at(*until, due.target, Course::Recovers),
        }
    }
    Ok(())
}

fn count_cases(mut record: Record, outbreak: Res<Outbreak>) {
    record.value("infectious", record.measures()[outbreak.infectious].value());
}

fn attack_rate(mut record: Record, people: Query<&Health>) {
    let reached = people
        .iter()
        .filter(|it| !matches!(it, Health::Susceptible));
    record.value(
        "attack_rate",
        reached.count() as f64 / people.count() as f64,
    );
}

impl Model for Epidemic {
    fn prepare(&mut self, _: &mut Setup) -> Result {
        if self.reproduction_number < 0.0 {
            let remedy = "give 0 or more";
            return Err(Invalid::new(["reproduction_number"], "it is negative", remedy).into());
        }
        Ok(())
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let everyone = (0..self.people.get()).map(|_| sim.spawn(Health::Susceptible));
        let outbreak = Outbreak {
            everyone: everyone.collect(),
            cases: sim.stream("cases"),
            infectious: sim.level("mean_infectious", 0.0),
        };
        sim.insert_resource(outbreak);
        sim.insert_resource(self.clone());
        sim.add_handler(course);
        sim.saving().state::<Health>().event::<Course>();
        sim.saving().state::<Epidemic>().constant::<Outbreak>();
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        let everyone = sim.agents_with::<Health>();
        for &person in everyone.iter().take(self.first_cases as usize) {
            sim.after(0.0, person, Course::IsExposed);
        }
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        watch.collect(When::after(0).every(1), count_cases);
        watch.measure(attack_rate);
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    evenfall::cli::main::<Epidemic>()
}
