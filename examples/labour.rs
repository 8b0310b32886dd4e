//! A population from its tables, whose people age, die, give birth and work:
//! `cargo run --release --example labour -- run examples/labour.ron`.

use evenfall::{
    population::{
        Collect, IdColumns, Links, Relink, Select, Size, Survey, SurveyFiles,
        alignment::{Adjustments, Align, Cells, Entrant, Target},
        lookup::{Groups, Key, Layout, Lookup},
        regression::{Binary, Coefficients, dummy},
    },
    prelude::*,
    table::Source,
};
use serde::{Deserialize, Serialize};

/// The parameters.
#[derive(Deserialize)]
pub struct Labour {
    data: DataPath,
    scale: f64,
    retirement_age: u8,
    #[serde(skip)]
    inputs: Option<(Survey<Person>, Rules)>,
}

/// A row of `persons`, and the state of a person.
#[derive(Component, Clone, Copy, Deserialize, Serialize)]
struct Person {
    age: u8,
    gender: Gender,
    workstate: Work,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum Gender {
    Female,
    Male,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
enum Work {
    Employed,
    #[serde(alias = "Student", alias = "Retired")]
    NotEmployed,
}

const IDS: IdColumns = IdColumns {
    id: "id",
    household: Some("hh_id"),
    partner: Some("partner_id"),
    mother: Some("mother_id"),
};

#[derive(Resource, Clone)]
struct Rules {
    death: [Lookup<u8, i32>; 2],
    birth: Lookup<u8, i32>,
    share_in_work: Lookup<(u8, Gender), i32>,
    chance_of_work: Groups<(Gender, Work), Binary<4>>,
    retirement_age: u8,
}

fn grow_older(mut people: Query<&mut Person>, rules: Res<Rules>) {
    for mut person in &mut people {
        person.age = person.age.saturating_add(1);
        if person.age >= rules.retirement_age {
            person.workstate = Work::NotEmployed;
        }
    }
}

fn die(
    sim: Sim,
    mut sweep: Sweep,
    people: Query<(Entity, &Agent, &Person)>,
    rules: Res<Rules>,
) -> Result {
    let this_year = sim.stream("death").occasion(sim.now());
    for (entity, agent, person) in &people {
        let chance = rules.death[person.gender as usize].get(person.age, sim.now().year())?;
        if this_year.draws(agent).chance(chance) {
            sweep.despawn(agent, entity);
        }
    }
    Ok(())
}

fn give_birth(
    sim: Sim,
    mut sweep: Sweep,
    people: Query<(Entity, &Agent, &Person)>,
    rules: Res<Rules>,
) -> Result {
    let this_year = sim.stream("birth").occasion(sim.now());
    for (mother, agent, her) in &people {
        let mut draws = this_year.draws(agent);
        if her.gender == Gender::Female
            && (15..=50).contains(&her.age)
            && draws.chance(rules.birth.get(her.age, sim.now().year())?)
        {
            let baby = Person {
                age: 0,
                gender: [Gender::Female, Gender::Male][usize::from(draws.chance(0.51))],
                workstate: Work::NotEmployed,
            };
            sweep.queue_for(agent, mother, move |it| _ = it.give_birth(mother, baby));
        }
    }
    Ok(())
}

fn work(
    sim: Sim,
    mut align: Align,
    mut people: Query<(&Agent, &Links, &mut Person)>,
    rules: Res<Rules>,
) -> Result {
    let (this_year, shares) = (sim.stream("work").occasion(sim.now()), &rules.share_in_work);
    align.choose(
        Cells::of("work", shares, sim.now().year(), Target::Share)?,
        people.among(|(_, _, person)| (16..rules.retirement_age).contains(&person.age)),
        |(agent, links, person)| {
            let (age, married) = (f64::from(person.age), dummy(links.partner().is_some()));
            let group = (person.gender, person.workstate);
            let equation = rules.chance_of_work.get(group)?;
            let probability = equation.probability(&[1.0, age, age * age, married]);
            let cell = shares.row((person.age, person.gender))?;
            let draw = this_year.draws(agent).uniform();
            Ok(Some(Entrant::new(agent.id(), cell, probability, draw)))
        },
        |(_, _, person), chosen, (): &mut ()| {
            person.workstate = [Work::NotEmployed, Work::Employed][usize::from(chosen)];
        },
    )
}

fn census(mut record: Record, people: Query<&Person>) {
    let in_work = people.iter().filter(|it| it.workstate == Work::Employed);
    record.value("population", people.count() as f64);
    record.value("in_work", in_work.count() as f64);
}

impl Model for Labour {
    fn prepare(&mut self, setup: &mut Setup) -> Result {
        if setup.until.is_none() {
            return Err("the years would never end; give `until`".into());
        }
        let mut table = |name| Source::find(&self.data, name).inspect(|it| setup.input(it.path()));
        let survey = SurveyFiles::new(table("persons")?, IDS).read::<Person>()?;
        (survey.check(Size::Times(self.scale))).map_err(|it| it.within(["scale"]))?;

        let by_age = Layout::by([Key::column("age")]).probabilities();
        let by_band = Layout::by([Key::band("age_from", "age_to"), Key::column("gender")]);
        let logit =
            |sheet: Coefficients| sheet.logit(["workIntercept", "age", "ageSq", "isMarried"]);
        let groups = ["gender", "workState"];
        let rules = Rules {
            death: [
                by_age.load(&table("p_death_f")?)?,
                by_age.load(&table("p_death_m")?)?,
            ],
            birth: by_age.load(&table("p_birth")?)?,
            share_in_work: by_band.probabilities().load(&table("p_inwork")?)?,
            chance_of_work: Coefficients::by_group(&table("reg_inwork")?, &groups, logit)?,
            retirement_age: self.retirement_age,
        };
        self.inputs = Some((survey, rules));
        Ok(())
    }

    fn build_objects(&self, sim: &mut Simulation) -> Result {
        let (survey, rules) = self.inputs.as_ref().ok_or("call `prepare` first")?;
        sim.insert_resource(rules.clone());
        Adjustments::offer(sim); // For scenarios with `follows_baseline`.
        sim.saving().state::<Person>().constant::<Rules>(); // For `save` and `check`.
        survey.spawn(sim, Size::Times(self.scale), |_, &person, _| person)
    }

    fn build_schedule(&self, sim: &mut Simulation) -> Result {
        let year = Group::new("year").then(grow_older).then(die);
        sim.schedule_group(When::after(1).every(1), year.then(give_birth).then(work));
        Ok(())
    }

    fn build_watchers(&self, watch: &mut Watch) -> Result {
        let yearly = When::after(0).every(1);
        watch.collect(yearly, census);
        watch.measure(census);
        watch.panel::<&Person, _>(yearly, "people.csv", IDS, |&person| Some(person))
    }
}

fn main() -> std::process::ExitCode {
    evenfall::cli::main::<Labour>()
}
