//! Killed processes, full disks and closed pipes.

use std::{io::BufRead, thread::sleep, time::Duration};

use super::*;

const LONG: &str = r#"replications: 12, until: 1e5, model: (every: 200, table: true, offers: true),
    scenarios: {"led": (set: {"model.gap": 3}, follows_baseline: true)}"#;

#[test]
fn a_killed_run_resumes_to_the_same_bytes() {
    let study = Study::new(LONG);
    let expected = study.succeed("run a.ron --out whole");
    // From the making of the store, through a baseline and a follower, to the last files.
    let moments = [
        "runs.sqlite",
        "tables/baseline/2/log.csv",
        "tables/led/5",
        "tables/led/9/log.csv",
        "series.csv",
    ];
    let mut cut_short = 0;
    for (moment, signal) in moments
        .into_iter()
        .zip(["-KILL", "-KILL", "-INT", "-KILL", "-KILL"])
    {
        let mut command = study.command("run a.ron --out out --threads 2");
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        while !study.path("out").join(moment).exists() && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_micros(100));
        }
        match signal {
            "-KILL" => child.kill().unwrap(),
            _ if child.try_wait().unwrap().is_some() => {}
            _ => {
                _ = Command::new("sh")
                    .args(["-c", "kill $0 $1", signal, &child.id().to_string()])
                    .status()
            }
        }
        child.wait().unwrap();
        cut_short += u32::from(!study.path("out/results.json").exists());
    }
    assert!(cut_short >= 2, "only {cut_short} signals came in time");
    let made = || {
        study
            .path("out/tables/led/1/log.csv")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = made();
    assert_eq!(study.succeed("run a.ron --out out"), expected);
    assert_eq!(made(), before);
    assert_same_files(&study.path("out"), &study.path("whole"));
}

#[test]
fn a_disk_that_takes_no_more_gives_one_line_and_the_run_resumes() {
    let study = Study::new(LONG);
    let program = std::env::current_exe().unwrap();
    // A limit on the size of files stands in for a full disk.
    for blocks in [8, 150, 500] {
        let script = format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$@""#);
        let ran = finish(&mut study.command_by(
            &["sh", "-c", &script, "sh"],
            &program,
            "run a.ron --out out",
        ));
        assert_eq!((ran.status, ran.err.lines().count()), (1, 1), "{}", ran.err);
        assert_says(ran.err, "error: cannot write out/");
    }
    assert_eq!(
        study.succeed("run a.ron --out out"),
        study.succeed("run a.ron --out whole")
    );
    assert_same_files(&study.path("out"), &study.path("whole"));
}

#[test]
fn a_folder_that_cannot_be_made_gives_one_line() {
    let ran = Study::new("until: 9, model: ()").run("run a.ron --out a.ron/out");
    assert_eq!((ran.status, ran.err.lines().count()), (1, 1), "{}", ran.err);
    assert_says(ran.err, "error: cannot write a.ron/out");
}

#[test]
fn a_closed_pipe_gives_one_line() {
    // More than a pipe holds, so the program is still printing when it closes.
    let study =
        Study::new(r#"until: 9, model: (), sweep: {"model.gap": Range(from: 2, to: 2000)}"#);
    let mut command = study.command("run a.ron --json");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = std::io::BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.map(Result::unwrap).any(|line| line == "{"));
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        output.stderr,
        b"error: cannot print the results: the pipe was closed\n"
    );
}
