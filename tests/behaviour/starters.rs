//! `evenfall new`. The manual's test runs what it writes.
#![cfg(unix)]

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{cli::Study, experiments::assert_says};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = env!("CARGO_BIN_EXE_evenfall");

/// The status, and all that was printed.
fn new_by(program: impl AsRef<Path>, folder: &Path, line: &str) -> (i32, String) {
    let mut command = Command::new(program.as_ref());
    command.arg("new").args(shlex::split(line).unwrap());
    let output = command.current_dir(folder).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat());
    (output.status.code().unwrap(), printed.unwrap())
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let within = |entry: fs::DirEntry| {
        let name = PathBuf::from(entry.file_name());
        match entry.path().is_dir() {
            true => (files(&entry.path()).iter().map(|it| name.join(it))).collect(),
            false => vec![name],
        }
    };
    entries.flat_map(within).collect()
}

#[test]
fn every_bundled_scenario_and_table_can_be_had() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(new_by(PROGRAM, folder.path(), ". --kind all").0, 0);
    let mut bundled = files(&Path::new(ROOT).join("assets"));
    bundled.remove(Path::new("demography/make.py"));
    assert_eq!(files(folder.path()), bundled);
}

#[test]
fn nothing_is_written_over_or_left_half_done() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    let refused = |status, message| {
        let before = files(folder);
        let ran = new_by(PROGRAM, folder, ". --kind all");
        assert_eq!((ran.0, files(folder)), (status, before));
        assert_says(ran.1, message);
    };
    fs::write(folder.join("networks"), "not a folder").unwrap();
    refused(1, "cannot write ./networks/calls.csv");
    std::os::unix::fs::symlink("nowhere", folder.join("staffing.ron")).unwrap();
    refused(2, "staffing.ron exists");
    fs::write(folder.join("pension_reform.ron"), "mine").unwrap();
    refused(2, "pension_reform.ron exists");
    assert_eq!(
        fs::read(folder.join("pension_reform.ron")).unwrap(),
        b"mine"
    );
}

#[test]
fn the_next_command_is_safe_to_paste() {
    let folder = tempfile::tempdir().unwrap();
    for (line, next) in [("'a $b'", "cd 'a $b'\n"), ("-- -a", "cd ./-a\n")] {
        assert_says(new_by(PROGRAM, folder.path(), line).1, next);
    }
}

#[test]
fn a_project_depends_on_the_source_that_is_named_or_that_built_the_program() {
    // Beside the program, so that it can be linked into a `bin` as if installed.
    let temporary = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (folder, installed) = (temporary.path(), temporary.path().join("bin/evenfall"));
    fs::create_dir(folder.join("bin")).unwrap();
    fs::hard_link(PROGRAM, &installed).unwrap();
    let source = |name: &str, options: &str| {
        let ran = new_by(&installed, folder, &format!("{name} --kind rust {options}"));
        assert_eq!(ran.0, 0, "{}", ran.1);
        fs::read_to_string(folder.join(name).join("Cargo.toml")).unwrap()
    };
    let root = fs::canonicalize(ROOT).unwrap();
    let by_path = format!("evenfall = {{ path = {root:?} }}");
    assert_says(source("a", ""), &by_path);

    let version = env!("CARGO_PKG_VERSION");
    let list = format!("[v1]\n\"evenfall {version} (git+file:///a/b?tag=x#c0ffee)\" = []");
    fs::write(folder.join(".crates.toml"), list).unwrap();
    assert_says(
        source("b", ""),
        r#"{ git = "file:///a/b", rev = "c0ffee" }"#,
    );
    assert_says(
        source("c", r#"--evenfall 'file:///"c'"#),
        r#"{ git = "file:///\"c" }"#,
    );
    std::os::unix::fs::symlink(ROOT, folder.join("source")).unwrap();
    assert_says(source("d", "--evenfall source"), &by_path);

    for (line, message) in [
        ("e --kind rust --evenfall a", "source is not in a"),
        ("e --evenfall source", "add --kind rust"),
    ] {
        let ran = new_by(PROGRAM, folder, line);
        assert_eq!((ran.0, folder.join("e").exists()), (2, false));
        assert_says(ran.1, message);
    }
}

#[test]
fn a_program_of_ones_own_has_no_starters() {
    let ran = Study::new("").run("new here");
    assert_eq!(ran.status, 2);
    assert_says(ran.err, "unrecognized subcommand");
}

#[test]
fn a_program_of_ones_own_gives_its_own_name_with_our_version() {
    let version = env!("CARGO_PKG_VERSION");
    let theirs = Study::new("").run("--version").out;
    assert_eq!(theirs, format!("desk (built with evenfall {version})\n"));
    let ours = Command::new(PROGRAM).arg("--version").output().unwrap();
    assert_eq!(ours.stdout, format!("evenfall {version}\n").as_bytes());
}
