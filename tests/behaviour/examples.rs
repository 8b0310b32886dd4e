//! The first examples, run from their own scenario files.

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

fn estimate<M: Model + serde::de::DeserializeOwned>(
    file: &str,
    overrides: &[&str],
    measure: &str,
) -> Estimate {
    let mut document = Document::open(format!("{}/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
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
fn the_readme_shows_the_queue_as_it_is() {
    let readme = include_str!("../../README.md");
    let (_, program) = include_str!("../../examples/mm1.rs")
        .split_once("\n\n")
        .unwrap();
    assert!(readme.contains(program));
    assert!(readme.contains(include_str!("../../examples/mm1.ron")));
}
