//! Do 95% intervals hold the true mean 95% of the time? Slow, so run with `--ignored`.

use super::*;

/// Of 1,000 M/M/1 experiments at half load, whose mean wait is 1.
fn covered(name: &str, keys: &str) -> usize {
    let holds = |seed: &u32| {
        let findings = run_with(
            &format!("seed: {seed}, warm_up: 100, model: (), {keys}"),
            threads(1),
        );
        let wait = &findings.unwrap().summary.measures[0];
        (wait.mean.unwrap() - 1.0).abs() <= wait.half_width.unwrap()
    };
    let count = (1..=1000).filter(holds).count();
    println!("{name}: {count} of 1000 intervals hold the true mean");
    count
}

/// 950, give or take three and a half standard errors.
const EXPECTED: std::ops::RangeInclusive<usize> = 926..=974;

#[test]
#[ignore = "slow"]
fn intervals_across_replications_cover() {
    assert!(EXPECTED.contains(&covered("replications", "replications: 20, until: 4100")));
}

#[test]
#[ignore = "slow"]
fn intervals_run_to_a_precision_cover() {
    let keys = r#"until: 4100, precision: (measures: {"wait": Relative(0.04)})"#;
    assert!(EXPECTED.contains(&covered("precision", keys)));
}

#[test]
#[ignore = "slow"]
fn intervals_across_batches_cover() {
    assert!(EXPECTED.contains(&covered("batches", "batches: 20, until: 80100")));
}
