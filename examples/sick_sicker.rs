//! The Sick-Sicker model of the DARTH microsimulation tutorial, which weighs a treatment's cost
//! against its gain in quality of life: `cargo run --release --example sick_sicker`.
//!
//! Draws belong to the person and the year, so each person's path is the same in both arms.

use evenfall::{population::Select, prelude::*, stats::CrossSection};
use serde::{Deserialize, Serialize};

/// One arm of the comparison.
pub struct SickSicker {
    /// The size of the cohort.
    pub people: u32,
    /// Whether the sick and the sicker are treated.
    pub treated: bool,
}

/// A person's state of health.
#[derive(Component, Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Health {
    Healthy,
    Sick,
    Sicker,
    Dead,
}

/// A person's discounted totals so far.
#[derive(Component, Default, Deserialize, Serialize)]
pub struct Account {
    /// What their care has cost.
    pub cost: f64,
    /// Their quality-adjusted life years.
    pub qalys: f64,
}

fn progress(sim: Sim, mut people: Query<(&Agent, &mut Health)>) {
    use Health::*;
    let year = sim.stream("health").occasion(sim.now());
    let death = |rate_ratio| 1.0 - libm::pow(0.995, rate_ratio);
    // For each state, the chances of leaving it for others.
    let moves: [&[(Health, f64)]; 4] = [
        &[(Dead, 0.005), (Sick, 0.15)],
        &[(Dead, death(3.0)), (Sicker, 0.105), (Healthy, 0.5)],
        &[(Dead, death(10.0))],
        &[],
    ];
    people.everyone().for_each(|(agent, health)| {
        let mut draw = year.draws(agent).uniform();
        for &(next, chance) in moves[*health as usize] {
            draw -= chance;
            if draw < 0.0 {
                *health = next;
                break;
            }
        }
    });
}

impl Model for SickSicker {
    fn build_objects(&self, sim: &mut Simulation) -> Result {
        for _ in 0..self.people {
            sim.spawn((Health::Healthy, Account::default()));
        }
        sim.saving().state::<Health>().state::<Account>();
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        let (treatment, sick_utility) = match self.treated {
            true => (12_000.0, 0.95),
            false => (0.0, 0.75),
        };
        let costs = [2_000.0, 4_000.0 + treatment, 15_000.0 + treatment, 0.0];
        let utilities = [1.0, sick_utility, 0.5, 0.0];
        let account = move |clock: Clock, mut people: Query<(&Health, &mut Account)>| {
            let discount = libm::pow(1.03, -clock.now().get());
            people.everyone().for_each(|(&health, account)| {
                account.cost += discount * costs[health as usize];
                account.qalys += discount * utilities[health as usize];
            });
        };
        sim.schedule_group(When::at(1).every(1), progress);
        sim.schedule_group(When::at(0).every(1).order(1), account);
        sim.stop_at(30);
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        watch.measure(|mut record: Record, accounts: Query<&Account>| {
            let mean = |of: fn(&Account) -> f64| CrossSection::new(accounts.iter().map(of)).mean();
            record.value("cost", mean(|account| account.cost));
            record.value("qalys", mean(|account| account.qalys));
        });
        Ok(())
    }
}

fn main() -> Result {
    let mut arms = Vec::new();
    for (name, treated) in [("untreated", false), ("treated", true)] {
        let people = 100_000;
        let mut sim = SickSicker { people, treated }.simulation(Seed::new(1))?;
        sim.run()?;
        let results = sim.results()?;
        let [cost, qalys] = ["cost", "qalys"].map(|name| results[name].unwrap_or(f64::NAN));
        println!("{name}: cost {cost:.0}, {qalys:.3} QALYs");
        arms.push((cost, qalys));
    }
    let ratio = (arms[1].0 - arms[0].0) / (arms[1].1 - arms[0].1);
    println!("cost per QALY gained: {ratio:.0}");
    Ok(())
}
