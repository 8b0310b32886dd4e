//! The experiments under `assets/`, through the `evenfall` program.

use std::process::Command;

use super::*;

fn evenfall(file: &str, options: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_evenfall"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    let output = command.args(["run", file]).args(options).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn fourteen_agents_will_do() {
    assert_says(
        evenfall("assets/staffing.ron", &[]),
        "The smallest model.stations.agents.servers at which agents.served_within is at least 0.8 \
         is 14 (95% confidence).",
    );
}

#[test]
fn the_pension_reform_raises_work_and_no_reform_changes_nothing() {
    let differences = |options: &[&str]| {
        let json = evenfall(
            "assets/pension_reform.ron",
            &[&["--json"], options].concat(),
        );
        serde_json::from_str::<Summary>(&json).unwrap().differences
    };
    let reform = differences(&[]);
    let work = find(&reform, "reform", "in_work");
    assert!(work.mean > work.half_width, "{work:?}");
    assert_eq!(find(&reform, "reform", "population").mean, Some(0.0));

    let nothing = differences(&[
        "--set",
        "model.retirement_age.women=65",
        "--replications",
        "2",
    ]);
    assert!(nothing.iter().all(|it| it.mean == Some(0.0)), "{nothing:?}");
}
