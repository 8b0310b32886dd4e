//! Every subcommand against a closed pipe, a folder that cannot be made and a full disk.

use super::*;
use crate::experiments::files;

fn with_results() -> Shell {
    let shell = Shell::new();
    shell.succeed(
        "evenfall run a.ron --out done && evenfall run a.ron --shard 1/1 --out shard \
         && evenfall save a.ron --at 9 --out saved",
    );
    shell
}

#[track_caller]
fn assert_one_line(command: &mut Command, cause: &str) {
    let ran = command.output().unwrap();
    let said = String::from_utf8(ran.stderr).unwrap();
    let lines: Vec<_> = said
        .lines()
        .filter(|it| !it.starts_with("note: "))
        .collect();
    let is_clear =
        matches!(lines[..], [line] if line.starts_with("error: ") && line.contains(cause));
    assert!(
        is_clear && matches!(ran.status.code(), Some(1 | 2)),
        "{command:?}: {said}"
    );
}

#[test]
fn output_that_nobody_takes_gives_one_line_and_the_results_are_kept() {
    let shell = with_results();
    for arguments in [
        "run a.ron --out run",
        "merge shard --out merged",
        "check a.ron",
        "profile a.ron",
        "report done",
        "watch a.ron",
    ] {
        let (_, closed) = std::io::pipe().unwrap();
        let line = format!("evenfall {arguments}");
        assert_one_line(shell.command(&line).stdout(closed), "the pipe was closed");
        if cfg!(target_os = "linux") {
            assert_one_line(
                &mut shell.command(&format!("{line} >/dev/full")),
                "No space left",
            );
        }
    }
    for folder in ["run", "merged"] {
        assert!(
            files(&shell.path(folder)) == files(&shell.path("done")),
            "{folder}"
        );
    }
}

#[test]
fn a_place_that_takes_no_file_gives_one_line() {
    let shell = with_results();
    for arguments in [
        "run a.ron --out",
        "run a.ron --trace-file",
        "merge shard --out",
        "save a.ron --at 9 --out",
        "profile a.ron --perfetto",
    ] {
        let line = format!("evenfall {arguments} a.ron/out");
        assert_one_line(&mut shell.command(&line), "cannot write");
        let line = format!("trap '' XFSZ; ulimit -f 1; evenfall {arguments} out");
        assert_one_line(&mut shell.command(&line), "cannot write");
        shell.succeed("rm -r out");
    }
}

#[test]
fn a_full_disk_loses_nothing_that_is_stored() {
    let shell = with_results();
    let before = ["done", "done", "saved"].map(|folder| files(&shell.path(folder)));
    fs::remove_file(shell.path("done/report.html")).unwrap();
    for arguments in [
        "report done",
        "run a.ron --replications 9 --out done",
        "run a.ron --replications 9 --shard 1/1 --out shard",
        "save a.ron --at 9 --replications 9 --out saved",
    ] {
        let line = format!("trap '' XFSZ; ulimit -f 4; evenfall {arguments}");
        assert_one_line(&mut shell.command(&line), "cannot write");
    }
    shell.succeed("evenfall run a.ron --out done && evenfall merge shard --out merged");
    let after = ["done", "merged", "saved"].map(|folder| files(&shell.path(folder)));
    assert!(after == before);
}
