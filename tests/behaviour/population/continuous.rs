//! Hazards, pools and remembered values.

use std::collections::BTreeSet;

use evenfall::{
    population::{Hazard, Lagged, Pool, Risk, Risks},
    prelude::*,
};
use rand::seq::SliceRandom;

use super::assert_says;

#[test]
fn a_wait_inverts_the_cumulative_hazard() {
    let hazard = Hazard::new([(10.0, 0.5), (12.0, 0.0), (20.0, 2.0), (21.0, 0.0)]).unwrap();
    for (elapsed, exposure, wait) in [
        (0.0, 0.5, 11.0),
        (11.0, 0.25, 0.5),
        (11.0, 1.5, 9.5),
        (12.0, 0.0, 8.0),
        (0.0, 3.0, f64::INFINITY),
        (21.0, 0.1, f64::INFINITY),
    ] {
        assert_eq!(
            hazard.wait(elapsed, exposure),
            wait,
            "{elapsed}, {exposure}"
        );
    }
    assert_says(
        Hazard::new([(1.0, 1.0), (1.0, 2.0)]).unwrap_err(),
        &["out of order"],
    );
    assert_says(
        ron::from_str::<Hazard>("[(0, 1), (5, -1)]").unwrap_err(),
        &["from 5 is -1"],
    );
}

#[derive(Clone, Debug)]
enum Life {
    /// From now on, the first risk is multiplied by this.
    Exposed(f64),
    Ends(usize),
}

#[derive(Resource, Default)]
struct Ends([Vec<f64>; 2]);

/// Rates of 1 and 3, with the first multiplied by `factor` from time 0.25.
fn compete(people: usize, factor: f64) -> Result<Ends, RunError> {
    let hazards = [1.0, 3.0].map(|rate| Hazard::new([(0.0, rate)]).unwrap());
    let mut sim = Simulation::new(Seed::new(1));
    sim.insert_resource(Ends::default());
    sim.add_handler(
        move |due: Due<Life>,
              mut sim: Sim,
              mut all: Query<(&Agent, &mut Risks)>,
              mut ends: ResMut<Ends>,
              mut commands: Commands| match due.event {
            Life::Exposed(factor) => {
                let (agent, mut risks) = all.get_mut(due.target).unwrap();
                let first = Risk::new(Life::Ends(0), "first", &hazards[0], 0).times(factor);
                let second = Risk::new(Life::Ends(1), "second", &hazards[1], 0);
                risks.redraw(&mut sim, agent, due.target, [first, second]);
            }
            Life::Ends(cause) => {
                ends.0[cause].push(sim.now().get());
                commands.entity(due.target).despawn();
            }
        },
    );
    for _ in 0..people {
        let person = sim.spawn(Risks::default());
        sim.at(0, person, Life::Exposed(1.0));
        sim.at(0.25, person, Life::Exposed(factor));
    }
    sim.run()?;
    Ok(sim.world_mut().remove_resource().unwrap())
}

#[test]
fn risks_compete_and_follow_a_change_of_state() {
    let (people, survivors) = (20_000, (-1.0_f64).exp());
    for factor in [0.0, 1.0, 9.0] {
        let Ends([first, second]) = compete(people, factor).unwrap();
        assert_eq!(first.len() + second.len(), people);
        let share = (1.0 - survivors) / 4.0 + survivors * factor / (factor + 3.0);
        let mean = (1.0 - survivors) / 4.0 + survivors / (factor + 3.0);
        let (n, times) = (people as f64, first.iter().chain(&second));
        assert!((first.len() as f64 / n - share).abs() < 4.0 * 0.5 / n.sqrt());
        assert!((times.sum::<f64>() / n - mean).abs() < 4.0 * 0.33 / n.sqrt());
    }
    for factor in [-1.0, f64::NAN] {
        assert_says(compete(50, factor).err().unwrap(), &["Ends(0)", "NaN"]);
    }
}

#[test]
fn a_pool_picks_evenly_whatever_the_order_of_changes() {
    let mut sim = Simulation::new(Seed::new(1));
    let entities = [(); 10].map(|()| sim.spawn(()));
    let agents = entities.map(|entity| *sim.world().get::<Agent>(entity).unwrap());
    let (mut pools, mut members) = ([Pool::default(), Pool::default()], BTreeSet::new());
    let (mut rng, mut picks) = (sim.stream("changes"), [sim.stream("a"), sim.stream("a")]);
    let mut excess = [0.0; 10];
    for _ in 0..10_000 {
        let mut changes: Vec<_> = (0..10).filter(|_| rng.chance(0.3)).collect();
        for pool in &mut pools {
            changes.shuffle(&mut rng);
            for &it in &changes {
                let (agent, was_member) = (&agents[it], members.contains(&it));
                assert_eq!(pool.insert(agent, entities[it]), !was_member);
                assert!(!pool.insert(agent, entities[it]));
                assert!(!was_member || (pool.remove(agent) && !pool.remove(agent)));
                assert_eq!(pool.contains(agent), !was_member);
            }
        }
        members = &members ^ &changes.into_iter().collect();
        assert_eq!(pools[0].len(), members.len());
        let picked = pools[0].pick(&mut picks[0]);
        assert_eq!(picked, pools[1].pick(&mut picks[1]));
        assert_eq!(
            picked.is_some(),
            members.iter().any(|&it| picked == Some(entities[it]))
        );
        for &it in &members {
            excess[it] += f64::from(picked == Some(entities[it])) - 1.0 / members.len() as f64;
        }
    }
    // Each is picked about 1,000 times.
    assert!(excess.iter().all(|it| it.abs() < 4.0 * 30.0), "{excess:?}");
}

#[test]
fn lags_agree_with_a_whole_history() {
    let mut rng = Seed::new(1).stream("changes");
    let (mut lagged, mut history) = (Lagged::<u32, 3>::new(0, 2000), vec![0]);
    for year in 2001..2300 {
        history.push(*lagged.get());
        while rng.chance(0.3) {
            *history.last_mut().unwrap() += 1;
            lagged.set(lagged.get() + 1, year);
        }
        for years in 0..=3 {
            assert_eq!(lagged.lag(years, year), history.iter().rev().nth(years));
        }
    }
    assert_eq!(ron::from_str(&ron::to_string(&lagged).unwrap()), Ok(lagged));
}
