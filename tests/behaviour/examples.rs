//! The first examples, run from their own scenario files.

#[path = "../../examples/bank.rs"]
#[expect(dead_code, reason = "its `main`")]
pub mod bank;
#[path = "../../examples/labour.rs"]
#[expect(dead_code, reason = "its `main`")]
pub mod labour;
#[path = "../../examples/mm1.rs"]
#[expect(dead_code, reason = "its `main`")]
pub mod mm1;
#[path = "../../examples/population.rs"]
#[expect(dead_code, reason = "its `main`")]
pub mod population;
#[path = "../../examples/sir.rs"]
#[expect(dead_code, reason = "its `main`")]
pub mod sir;

use evenfall::{
    experiment::{Estimate, Experiment, Options},
    model::scenario::Document,
    prelude::*,
};

fn open(file: &str) -> Document {
    Document::open(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn estimate<M: Model + serde::de::DeserializeOwned>(
    file: &str,
    overrides: &[&str],
    measure: &str,
) -> Estimate {
    let mut document = open(file);
    overrides.iter().for_each(|it| document.set(it).unwrap());
    let findings = Experiment::<M>::new(document)
        .unwrap()
        .run(&Options::default());
    let mut measures = findings.unwrap().summary.measures.into_iter();
    measures.find(|it| it.name == measure).unwrap()
}

#[test]
fn an_outbreak_reaches_the_final_size_of_theory() {
    let reached = estimate::<sir::Epidemic>("examples/sir.ron", &[], "attack_rate");
    let standard_error = reached.half_width.unwrap() / 2.093;
    assert!(standard_error < 0.003, "{reached:?}");
    assert!(
        (reached.mean.unwrap() - 0.582_812).abs() < 4.0 * standard_error,
        "{reached:?}"
    );
}

#[test]
fn when_everyone_seeks_only_the_surplus_of_one_sex_stays_single() {
    let couples = |chance| {
        let overrides = [&format!("model.chance_of_seeking={chance}")[..]];
        estimate::<population::Town>("examples/population.ron", &overrides, "couples").mean
    };
    assert_eq!(couples(0), Some(0.0));
    // The smaller sex of 10,000 fair tosses has 4,960 members on average, with a deviation of 30.
    assert!((couples(1).unwrap() - 4960.1).abs() < 4.0 * 30.2 / 10_f64.sqrt());
}

#[test]
fn all_who_give_up_at_the_bank_come_back_or_are_gone_for_good() {
    let [with, without] = ["model.closing=480", "model.closing=0"].map(|closing| {
        ["arrived", "tellers.reneged", "gone_for_good"].map(|measure| {
            let overrides = [closing, "replications=1"];
            let found = estimate::<bank::Bank>("examples/bank.ron", &overrides, measure);
            found.mean.unwrap()
        })
    });
    let ([arrived, gave_up, gone], [first_visits, ..]) = (with, without);
    assert!(0.0 < gone && gone < gave_up, "{with:?}");
    assert_eq!(arrived - first_visits, gave_up - gone);
    assert_eq!(without[1], without[2]);
}

#[test]
fn retiring_later_adds_to_those_in_work_and_to_nobodys_life() {
    let mut document = open("examples/labour.ron");
    document.set("replications=3").unwrap();
    let experiment = Experiment::<labour::Labour>::new(document).unwrap();
    let summary = experiment.run(&Options::default()).unwrap().summary;
    let [population, in_work] = &summary.differences[..] else {
        panic!("{:?}", summary.differences);
    };
    assert_eq!(population.mean, Some(0.0));
    assert!(in_work.mean > Some(0.0), "{in_work:?}");
}
