//! `sweep`: ageing, death and birth, written as `examples/population.rs` teaches.

use evenfall::prelude::*;

use crate::spec::sweep::{FERTILE, YEARS, birth_chance, check, death_chances, stationary_ages};

#[derive(Component)]
struct Age(u8);

pub fn run() -> Result<f64> {
    let mut sim = Simulation::new(Seed::new(1));
    for age in stationary_ages() {
        sim.spawn(Age(age));
    }
    let (deaths, births) = (sim.stream("deaths"), sim.stream("births"));
    let (death_chances, birth_chance) = (death_chances(), birth_chance());
    let birth_chances: [f64; 256] =
        std::array::from_fn(|age| birth_chance * f64::from(FERTILE.contains(&(age as u8))));
    let year = move |mut sweep: Sweep, mut people: Query<(Entity, &Agent, &mut Age)>| {
        let (deaths, births) = (deaths.occasion(sweep.now()), births.occasion(sweep.now()));
        people.iter_mut().for_each(|(entity, agent, mut age)| {
            age.0 += 1;
            if deaths
                .draws(agent)
                .chance(death_chances[usize::from(age.0)])
            {
                sweep.despawn(agent, entity);
            } else if births
                .draws(agent)
                .chance(birth_chances[usize::from(age.0)])
            {
                sweep.spawn_child(agent, Age(0));
            }
        });
    };
    let agent_years = sim.counter("agent_years");
    let count =
        move |mut sim: Sim, people: Query<&Age>| sim.count(agent_years, people.count() as u64);
    sim.schedule_group(
        When::at(1).every(1),
        Group::new("year").then(count).then(year),
    );

    let ns = crate::time(|| {
        Ok(sim
            .run_until(f64::from(YEARS))
            .map(|_| sim.measures()[agent_years])?)
    })?;
    let mut ages = sim.world_mut().query::<&Age>();
    check(
        sim.measures()[agent_years],
        ages.iter(sim.world()).map(|age| age.0),
    );
    Ok(ns)
}
