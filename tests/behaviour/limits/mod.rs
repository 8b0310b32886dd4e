//! Input past a limit, damaged input, and output with nowhere to go.
//!
//! `EVENFALL_FUZZ_TIMES=100` runs the property tests with that many times the cases.
#![cfg(all(
    feature = "cli",
    feature = "parquet",
    feature = "spreadsheets",
    feature = "stata",
    unix
))]

mod outlets;
mod scenarios;
mod stored;
mod tables;

use std::{fs, path::PathBuf, process::Command};

use proptest::{prelude::*, sample::Index};
use tempfile::TempDir;

use crate::experiments::assert_says;

fn case(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/cases", name]
        .iter()
        .collect()
}

fn seeded(cases: u32) -> ProptestConfig {
    let times = std::env::var("EVENFALL_FUZZ_TIMES").map_or(1, |it| it.parse().unwrap());
    crate::tables_in::seeded(cases * times)
}

/// Overwrites some bytes. A run of `0xff` makes a vast number in any encoding.
#[derive(Clone, Debug)]
struct Damage(Vec<(Index, Vec<u8>)>);

fn damage() -> impl Strategy<Value = Damage> {
    let bytes = prop_oneof![
        4 => any::<u8>().prop_map(|byte| vec![byte]),
        2 => (0..9_u8).prop_map(|byte| vec![byte]),
        1 => (1..9_usize).prop_map(|count| [vec![0xff; count], vec![7]].concat()),
    ];
    prop::collection::vec((any::<Index>(), bytes), 1..3).prop_map(Damage)
}

impl Damage {
    fn apply(&self, bytes: &mut [u8]) {
        for (place, new) in &self.0 {
            let start = place.index(bytes.len());
            (bytes[start..].iter_mut().zip(new)).for_each(|(old, new)| *old = *new);
        }
    }
}

/// A working directory for the real program, which holds the network as `a.ron`.
struct Shell(TempDir);

impl Shell {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(case("network.ron"), folder.path().join("a.ron")).unwrap();
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A shell command in which `evenfall` is the program.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        let script = format!(r#"evenfall() {{ "$0" "$@"; }}; {line}"#);
        command.args(["-c", &script, env!("CARGO_BIN_EXE_evenfall")]);
        command.current_dir(&self.0);
        command
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> String {
        let ran = self.command(line).output().unwrap();
        assert!(
            ran.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&ran.stderr)
        );
        String::from_utf8(ran.stdout).unwrap()
    }

    /// Expects `run` to refuse its input, given 2 GB of address space and 20 s of CPU.
    #[track_caller]
    fn refuses(&self, arguments: &str, cause: &str) {
        let line = format!("ulimit -v 2000000; ulimit -t 20; evenfall run {arguments}");
        let ran = self.command(&line).output().unwrap();
        assert_says(String::from_utf8_lossy(&ran.stderr), cause);
        assert_eq!(ran.status.code(), Some(2), "{arguments}");
    }
}
