//! The examples give the published answers, within four standard errors.

#[path = "../../../examples/riskpaths.rs"]
#[expect(dead_code, reason = "its `main`")]
mod riskpaths;
#[path = "../../../examples/sick_sicker.rs"]
#[allow(
    dead_code,
    unfulfilled_lint_expectations,
    reason = "here it is no program"
)]
mod sick_sicker;

use evenfall::{prelude::*, stats::CrossSection};
use sick_sicker::{Account, Health, SickSicker};

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64, sd: f64, count: f64) {
    let error = (found.unwrap() - expected) / (sd / count.sqrt());
    assert!(
        error.abs() < 4.0,
        "{found:?} is {error} errors from {expected}"
    );
}

#[test]
fn riskpaths_gives_the_integrated_answers() {
    let women = 100_000;
    let mut sim = riskpaths::RiskPaths { women }
        .simulation(Seed::new(1))
        .unwrap();
    sim.run().unwrap();
    let (results, women) = (sim.results().unwrap(), f64::from(women));
    assert_near(
        results["childless"],
        0.0720,
        (0.072_f64 * 0.928).sqrt(),
        women,
    );
    assert_near(
        results["age_at_first_pregnancy"],
        22.124,
        4.25,
        0.928 * women,
    );
    assert_near(
        results["age_at_first_pregnancy.sd"],
        4.25,
        4.25,
        0.928 * women,
    );
}

#[test]
fn sick_sicker_gives_the_cohort_answers_on_the_same_paths() {
    let people = 50_000;
    let arms = [(false, 75_976.15, 15.838848), (true, 141_623.03, 16.400406)];
    let paths = arms.map(|(treated, cost, qalys)| {
        let mut sim = SickSicker { people, treated }
            .simulation(Seed::new(1))
            .unwrap();
        let (agents, mut paths) = (sim.agents_with::<Health>(), Vec::new());
        for year in 1..=30 {
            sim.run_until(year).unwrap();
            paths.extend(
                agents
                    .iter()
                    .map(|&it| *sim.world().get::<Health>(it).unwrap()),
            );
        }
        let results = sim.results().unwrap();
        let accounts = agents
            .iter()
            .map(|&it| sim.world().get::<Account>(it).unwrap());
        let sd =
            |of: fn(&Account) -> f64| CrossSection::new(accounts.clone().map(of)).sd().unwrap();
        assert_near(results["cost"], cost, sd(|it| it.cost), people.into());
        assert_near(results["qalys"], qalys, sd(|it| it.qalys), people.into());
        paths
    });
    assert!(paths[0] == paths[1]);
}

#[test]
#[cfg(feature = "checkpoints")]
fn both_resume_to_the_same_results() {
    let sick = SickSicker {
        people: 200,
        treated: true,
    };
    for model in [&riskpaths::RiskPaths { women: 200 } as &dyn Model, &sick] {
        let build = || model.simulation(Seed::new(1)).unwrap();
        let mut unbroken = build();
        unbroken.prepare_to_save().unwrap();
        unbroken.run_until(22).unwrap();
        let resumed = build().restore(&unbroken.save().unwrap()).unwrap();
        let [unbroken, resumed] = [unbroken, resumed].map(|mut sim| {
            sim.run().unwrap();
            sim.results().unwrap()
        });
        assert!(!unbroken.is_empty() && resumed == unbroken);
    }
}
