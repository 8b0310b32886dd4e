//! `new`: a starter that runs at once, made of files from `assets/` and `examples/`.
//!
//! It writes all of a starter or none of it, and never over anything.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::json;

use super::console::{Exit, print};

/// Each file's path within the folder, and its text.
macro_rules! embed {
    ($folder:literal: $($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),*]
    };
}

type Embedded = &'static [(&'static str, &'static str)];

const NETWORK: Embedded = embed!("assets": "user_server.ron");
const POPULATION: Embedded = embed!("assets": "demography.ron", "pension_reform.ron");
const TABLES: Embedded = embed!("assets":
    "demography/households.csv", "demography/persons.csv", "demography/p_birth.csv",
    "demography/p_death_f.csv", "demography/p_death_m.csv", "demography/p_divorce.csv",
    "demography/p_inwork.csv", "demography/p_marriage.csv", "demography/reg_divorce.csv",
    "demography/reg_inwork.csv", "demography/reg_marriage.csv"
);
const OTHERS: Embedded = embed!("assets":
    "call_centre.ron", "networks/calls.csv", "production_line.ron", "staffing.ron",
    "treatment_centre.ron"
);
const QUEUE_IN_RUST: Embedded = embed!("examples": "mm1.ron", "mm1.rs");
const POPULATION_IN_RUST: Embedded = embed!("examples": "labour.ron", "labour.rs");

/// Write a starter that runs at once
#[derive(clap::Args)]
pub(super) struct New {
    /// The folder, which is made if need be. Nothing in it is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What to write
    #[arg(long, value_enum, default_value_t = Kind::Network)]
    kind: Kind,
    /// For a Cargo project, Evenfall's source: a folder or a git URL [default: what this program
    /// was built from]
    #[arg(long, value_name = "FOLDER|URL")]
    evenfall: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// A queueing network in one file
    Network,
    /// People and households with their tables, and a reform
    Population,
    /// Every bundled scenario
    All,
    /// A Cargo project with a queue written in Rust
    Rust,
    /// A Cargo project with a population written in Rust, and its tables
    RustPopulation,
}

impl New {
    pub fn execute(self) -> Result<(), Exit> {
        // The first file of each is the one to run.
        let (parts, is_project): (&[Embedded], _) = match self.kind {
            Kind::Network => (&[NETWORK], false),
            Kind::Population => (&[POPULATION, TABLES], false),
            Kind::All => (&[NETWORK, POPULATION, TABLES, OTHERS], false),
            Kind::Rust => (&[QUEUE_IN_RUST], true),
            Kind::RustPopulation => (&[POPULATION_IN_RUST, TABLES], true),
        };
        let mut files: Vec<_> = parts.concat().into_iter().map(move_out).collect();
        let next = if is_project {
            let source = match &self.evenfall {
                Some(url) if url.contains("://") => format!("git = {}", json!(url)),
                Some(folder) => source_in(folder)?,
                None => own_source()?,
            };
            files.extend([
                ("Cargo.toml", manifest(&source)),
                // Cargo keeps these versions, which are the tested ones, and drops what is unused.
                ("Cargo.lock", include_str!("../../Cargo.lock").into()),
                (".gitignore", "/target\n/out\n".into()),
            ]);
            "cargo run -- run"
        } else if self.evenfall.is_some() {
            return Err(Exit::bad_input(
                "--evenfall is for a Cargo project; add --kind rust, or leave it out",
            ));
        } else {
            "evenfall run"
        };
        write_all(&self.folder, &files)?;

        // `cd` would take a leading hyphen for an option.
        let shown = self.folder.to_string_lossy();
        let dot = if shown.starts_with('-') { "./" } else { "" };
        let quoted = shlex::try_quote(&shown).unwrap_or_default();
        let (first, count) = (files[0].0, files.len());
        let more = match count {
            1 => String::new(),
            _ => format!(" and {} more files", count - 1),
        };
        print(&format!(
            "Wrote {first}{more} in {shown}. Next:\n\n    cd {dot}{quoted}\n    {next} {first}\n"
        ))
    }
}

/// A file's name and text as they are outside Evenfall's own tree.
fn move_out((name, text): (&'static str, &str)) -> (&'static str, String) {
    match name.rsplit_once('.') {
        Some((example, "rs")) => {
            let text = text.replace(&format!(" --example {example}"), "");
            ("src/main.rs", text.replace("examples/", ""))
        }
        _ => (name, text.replace("../assets/", "").replace("assets/", "")),
    }
}

/// A JSON string is also a TOML one.
fn source_in(folder: &str) -> Result<String, Exit> {
    let manifest = fs::read_to_string(Path::new(folder).join("Cargo.toml")).unwrap_or_default();
    match fs::canonicalize(folder) {
        Ok(path) if manifest.lines().any(|it| it == r#"name = "evenfall""#) => {
            Ok(format!("path = {}", json!(path.to_string_lossy())))
        }
        _ => Err(Exit::bad_input(format_args!(
            "Evenfall's source is not in {folder}, and a Cargo project needs it; give its folder \
             or its git URL, such as ssh://HOST/PATH, with --evenfall"
        ))),
    }
}

/// After `cargo install --git`, the folder that this program was built in is only a cache that
/// Cargo clears in time. So the repository and commit come from Cargo's list of what it installed.
fn own_source() -> Result<String, Exit> {
    let installed_from_git = || {
        let program = std::env::current_exe().ok()?;
        let list = fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()?;
        let entry = concat!("\"evenfall ", env!("CARGO_PKG_VERSION"), " (git+");
        let (place, commit) = (list.split_once(entry)?.1.split_once(")\"")?.0).rsplit_once('#')?;
        let url = place.split('?').next()?;
        Some(format!("git = {}, rev = {}", json!(url), json!(commit)))
    };
    installed_from_git().map_or_else(|| source_in(env!("CARGO_MANIFEST_DIR")), Ok)
}

fn manifest(source: &str) -> String {
    format!(
        r#"[package]
name = "model"
version = "0.1.0"
edition = "2024"

[dependencies]
# It brings the versions of bevy_ecs and rand that it needs: `evenfall::prelude` and `evenfall::rand`.
evenfall = {{ {source} }}
serde = {{ version = "1", features = ["derive"] }}

# `cargo run`: quick to rebuild, and fast enough while the model takes shape.
[profile.dev]
debug = "line-tables-only"
opt-level = 1

[profile.dev.package."*"]
debug = false

# `cargo run --release`: the same results at full speed, after a much longer build.
[profile.release]
codegen-units = 1
lto = "fat"

# This project stands alone, even inside the folder of another.
[workspace]
"#
    )
}

fn write_all(folder: &Path, files: &[(&str, String)]) -> Result<(), Exit> {
    let paths = || files.iter().map(|(name, _)| folder.join(name));
    if let Some(taken) = paths().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Exit::bad_input(format_args!(
            "{} exists, so nothing was written; choose another folder",
            taken.display()
        )));
    }
    let mut made = Vec::new();
    for (path, (_, text)) in paths().zip(files) {
        let mut write = || -> io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let mut file = File::create_new(&path)?;
            made.push(path.clone());
            file.write_all(text.as_bytes())
        };
        if let Err(error) = write() {
            made.iter().for_each(|path| _ = fs::remove_file(path));
            let path = path.display();
            return Err(Exit::failed(format_args!("cannot write {path}: {error}")));
        }
    }
    Ok(())
}
