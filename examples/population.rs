//! A yearly population that ages and pairs up:
//! `cargo run --release --example population -- run examples/population.ron`.

use evenfall::{
    population::matching::{Candidate, Market},
    prelude::*,
};
use serde::{Deserialize, Serialize};

/// The parameters.
#[derive(Deserialize)]
pub struct Town {
    people: u32,
    /// The yearly chance that a single adult looks for a partner.
    chance_of_seeking: f64,
    last_year: i32,
}

#[derive(Component, Serialize, Deserialize)]
struct Person {
    age: u8,
    female: bool,
    partner: Option<Entity>,
}

#[derive(Resource)]
struct ChanceOfSeeking(f64);

fn grow_older(mut people: Query<&mut Person>) {
    for mut person in &mut people {
        person.age = person.age.saturating_add(1);
    }
}

/// The youngest woman chooses first, and each takes the man nearest her own age.
fn pair_up(
    sim: Sim,
    mut people: Query<(Entity, &Agent, &mut Person)>,
    seeking: Res<ChanceOfSeeking>,
) -> Result {
    let this_year = sim.stream("seeking").occasion(sim.now());
    let (mut women, mut men) = (Vec::new(), Vec::new());
    for (entity, agent, person) in &people {
        let mut draws = this_year.draws(agent);
        if person.age >= 18 && person.partner.is_none() && draws.chance(seeking.0) {
            let side = if person.female { &mut women } else { &mut men };
            side.push(Candidate {
                id: agent.id(),
                payload: entity,
                traits: person.age,
                tie_break: draws.uniform(),
            });
        }
    }
    let closeness = |hers: &u8, his: &u8| -f64::from(hers.abs_diff(*his));
    let market = Market::grouped(&women, &men)?;
    for pair in market.in_order(|&age| f64::from(age), closeness)?.pairs {
        people.get_mut(pair.chooser)?.2.partner = Some(pair.partner);
        people.get_mut(pair.partner)?.2.partner = Some(pair.chooser);
    }
    Ok(())
}

fn census(mut record: Record, people: Query<&Person>) {
    let partnered = people.iter().filter(|person| person.partner.is_some());
    record.value("couples", partnered.count() as f64 / 2.0);
}

impl Model for Town {
    fn prepare(&mut self, _: &mut Setup) -> Result {
        if !(0.0..=1.0).contains(&self.chance_of_seeking) {
            let cause = format!("{} is not a chance", self.chance_of_seeking);
            return Err(Invalid::new(["chance_of_seeking"], cause, "give 0 to 1").into());
        }
        Ok(())
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let mut founders = sim.stream("founders");
        for _ in 0..self.people {
            sim.spawn(Person {
                age: (40.0 * founders.uniform()) as u8,
                female: founders.chance(0.5),
                partner: None,
            });
        }
        sim.insert_resource(ChanceOfSeeking(self.chance_of_seeking));
        sim.saving().state::<Person>().constant::<ChanceOfSeeking>();
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        let year = Group::new("year").then(grow_older).then(pair_up);
        sim.schedule_group(When::after(1).every(1), year);
        sim.stop_at(self.last_year);
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        watch.collect(When::after(0).every(1), census);
        watch.measure(census);
        Ok(())
    }
}

fn main() -> std::process::ExitCode {
    evenfall::cli::main::<Town>()
}
