//! RiskPaths, Statistics Canada's teaching model of unions and first pregnancies, in continuous
//! time: `cargo run --release --example riskpaths`. The parameters are those of OpenM++'s version.

use evenfall::{
    population::{Hazard, Risk, Risks, Spell},
    prelude::*,
};
use serde::{Deserialize, Serialize};

/// A cohort of women who are all born at time 0, so that the clock reads their age.
pub struct RiskPaths {
    /// How many there are.
    pub women: u32,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum Union {
    Never,
    First,
    AfterFirst,
    Second,
    AfterSecond,
}

#[derive(Component, Deserialize, Serialize)]
#[require(Risks)]
struct Woman(Spell<Union>);

#[derive(Clone, Debug, Deserialize, Serialize)]
enum Life {
    /// Her risks are due a new look, though her state is the same.
    Continues,
    UnionChanges,
    Pregnancy,
}

#[derive(Resource)]
struct Rates {
    pregnancy: Hazard,
    /// The hazard of leaving each state of `Union`: the first by age, the others by duration.
    leaving: [Hazard; 5],
    age_at_pregnancy: TallyId,
}

fn live(
    due: Due<Life>,
    mut sim: Sim,
    rates: Res<Rates>,
    mut women: Query<(&Agent, &mut Woman, &mut Risks)>,
) -> Result {
    let (agent, woman, mut risks) = women.get_mut(due.target)?;
    let (union, now) = (&mut woman.into_inner().0, sim.now());
    match (due.event, union.get()) {
        (Life::Continues, _) => {}
        (Life::UnionChanges, Union::Never) => union.set(Union::First, now),
        (Life::UnionChanges, Union::First) => union.set(Union::AfterFirst, now),
        (Life::UnionChanges, Union::AfterFirst) => union.set(Union::Second, now),
        (Life::UnionChanges, _) => union.set(Union::AfterSecond, now),
        (Life::Pregnancy, _) => {
            // Her history ends here.
            sim.record(rates.age_at_pregnancy, now.get());
            return Ok(());
        }
    }
    let third_anniversary = union.since() + 3;
    let is_new_union = *union.get() == Union::First && now < third_anniversary;
    let relative_risk = match union.get() {
        Union::First if is_new_union => 1.0,
        Union::First => 0.2523,
        Union::Second => 0.8048,
        _ => 0.0648,
    };
    let leaving = &rates.leaving[*union.get() as usize];
    let rivals = [
        Some(Risk::new(Life::Pregnancy, "pregnancy", &rates.pregnancy, 0).times(relative_risk)),
        Some(Risk::new(
            Life::UnionChanges,
            "union",
            leaving,
            union.since(),
        )),
        is_new_union.then(|| Risk::at(Life::Continues, third_anniversary)),
    ];
    risks.redraw(&mut sim, agent, due.target, rivals);
    Ok(())
}

impl Model for RiskPaths {
    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let ages = || (0..).map(|band| 15.0 + 2.5 * f64::from(band));
        let by_age = |rates: [f64; 10]| Hazard::new(ages().zip(rates));
        let in_union = [0.0, 1.0, 3.0, 5.0, 9.0, 13.0];
        let by_duration = |from: &[f64], rates: &[f64]| {
            Hazard::new(from.iter().copied().zip(rates.iter().copied()))
        };
        let rates = Rates {
            pregnancy: by_age([
                0.2869, 0.7591, 0.8458, 0.8167, 0.6727, 0.5105, 0.4882, 0.2562, 0.2597, 0.1542,
            ])?,
            leaving: [
                by_age([
                    0.030898, 0.134066, 0.167197, 0.165551, 0.147390, 0.108470, 0.080378, 0.033944,
                    0.045454, 0.040038,
                ])?,
                by_duration(
                    &in_union,
                    &[
                        0.0096017, 0.0199994, 0.0199994, 0.0213172, 0.0150836, 0.0110791,
                    ],
                )?,
                by_duration(
                    &[0.0, 2.0, 6.0, 10.0, 15.0],
                    &[0.1995702, 0.1353028, 0.1099149, 0.0261186, 0.0456905],
                )?,
                by_duration(
                    &in_union,
                    &[
                        0.0370541, 0.0370541, 0.012775, 0.012775, 0.0661157, 0.0661157,
                    ],
                )?,
                Hazard::new([])?,
            ],
            age_at_pregnancy: sim.tally("age_at_first_pregnancy"),
        };
        sim.insert_resource(rates);
        for _ in 0..self.women {
            sim.spawn(Woman(Spell::new(Union::Never, 0)));
        }
        sim.add_handler(live);
        sim.saving().state::<Woman>().state::<Risks>();
        sim.saving().constant::<Rates>().event::<Life>();
        Ok(())
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        for woman in sim.agents_with::<Woman>() {
            sim.at(15, woman, Life::Continues);
        }
        sim.stop_at(40);
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        let women = f64::from(self.women);
        watch.measure(move |mut record: Record, rates: Res<Rates>| {
            let ages = &record.measures()[rates.age_at_pregnancy];
            let (mothers, sd) = (ages.count() as f64, ages.sd());
            record.value("age_at_first_pregnancy.sd", sd);
            record.value("childless", 1.0 - mothers / women);
        });
        Ok(())
    }
}

fn main() -> Result {
    let mut sim = RiskPaths { women: 200_000 }.simulation(Seed::new(1))?;
    sim.run()?;
    for (name, value) in sim.results()? {
        println!("{name}: {:.4}", value.unwrap_or(f64::NAN));
    }
    Ok(())
}
