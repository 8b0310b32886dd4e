//! Slices of an experiment for several machines, and putting them together again.

use std::{collections::BTreeMap, fmt, fs, io, path::Path, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{
    Case, ExperimentError, Findings, Manifest, error::Result, export, store::Store, summary::Ledger,
};
use crate::{base::wording::list, model::scenario::BASELINE};

const MAX_SHARDS: u32 = 1_000_000;

/// One of several slices of an experiment's runs. It parses from `I/N`, with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Jobs are dealt in turn, so more replications leave the earlier ones where they were.
    pub(super) fn holds(self, replication: u32, job: usize, jobs: usize) -> bool {
        let number = u64::from(replication - 1) * jobs as u64 + job as u64;
        number % u64::from(self.count) == u64::from(self.index - 1)
    }

    /// About how many of so many runs it holds.
    pub(super) fn share_of(self, runs: u64) -> u64 {
        runs.div_ceil(self.count.into())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = (text.split_once('/'))
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count @ ..=MAX_SHARDS)) if (1..=count).contains(&index) => {
                Ok(Self { index, count })
            }
            _ => Err(format!(
                "write I/N, such as 2/8, with I from 1 to N and N up to {MAX_SHARDS}"
            )),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The cases that run together, by index: a baseline with its followers, or any other case alone.
pub(super) fn jobs<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<Vec<usize>> {
    let (mut jobs, mut baseline): (Vec<Vec<usize>>, _) = (Vec::new(), None);
    for (index, case) in cases.enumerate() {
        let is_baseline = case.scenario == BASELINE;
        if is_baseline {
            baseline = Some(jobs.len());
        }
        match baseline.filter(|_| case.follows_baseline && !is_baseline) {
            Some(job) => jobs[job].push(index),
            None => jobs.push(vec![index]),
        }
    }
    jobs
}

/// Combines the folders of all of an experiment's shards into `out`, which ends up as a single run
/// would have left it. If a shard is missing or unfinished, the error names it.
pub fn merge(folders: &[impl AsRef<Path>], out: &Path) -> Result<Findings> {
    let (manifest, shards) = survey(folders)?;
    let (mut store, _) = Store::claim(out, &manifest)?;
    export::describe(&mut store, &manifest)?;
    let plan = &manifest.plan;
    for folder in shards {
        let (shard, _) = Store::open(folder)?;
        store.begin_changes()?;
        let [from, to] = [folder, out].map(|folder| folder.join(export::TABLES));
        if from.exists() {
            copy_tree(&from, &to).map_err(|error| ExperimentError::writing(&to, error))?;
        }
        store.absorb(&shard)?;
    }
    let mut ledger = Ledger::default();
    for replication in plan
        .cases
        .first()
        .into_iter()
        .flat_map(|case| plan.replications(case))
    {
        for (index, case) in plan.cases.iter().enumerate() {
            ledger.add(
                plan,
                index,
                (store.run(&case.name, replication)?).ok_or_else(|| store.damaged())?,
            );
        }
    }
    let summary = ledger.summary(plan);
    export::publish(store, &manifest, &summary)?;
    Ok(Findings {
        plan: manifest.plan,
        summary,
    })
}

/// The whole experiment's manifest and one folder for each shard, if all are there and finished.
fn survey(folders: &[impl AsRef<Path>]) -> Result<(Manifest, Vec<&Path>)> {
    let refuse = |cause: String| Err(ExperimentError::BadInput(cause));
    let mut first: Option<(&Path, Manifest, u32)> = None;
    let (mut finished, mut faults) = (BTreeMap::new(), Vec::new());
    for folder in folders.iter().map(AsRef::as_ref) {
        let name = folder.display();
        let (store, manifest) = match Store::open(folder) {
            Ok(opened) => opened,
            Err(error) => {
                faults.push(error.to_string());
                continue;
            }
        };
        let Some(shard) = manifest.shard else {
            return refuse(format!(
                "{name} holds a whole experiment, not a shard; leave it out"
            ));
        };
        let (other, known, count) =
            first.get_or_insert_with(|| (folder, manifest.clone(), shard.count));
        let alike = (*count, known.replications) == (shard.count, manifest.replications);
        let counts = (!alike).then(|| "its count of shards or of replications differs".to_owned());
        if let Some(why) = manifest.difference(known).or(counts) {
            return refuse(format!(
                "{name} is not of the same experiment as {}: {why}",
                other.display()
            ));
        }
        match first_missing(&store, &manifest, shard)? {
            Some(run) => faults.push(format!("shard {shard} in {name} lacks {run}")),
            None => _ = finished.insert(shard.index, folder),
        }
    }
    let Some((_, manifest, count)) = first else {
        return refuse(format!("there is no shard to merge: {}", faults.join("; ")));
    };
    let missing: Vec<_> = (1..=count)
        .filter(|index| !finished.contains_key(index))
        .map(|index| Shard { index, count }.to_string())
        .collect();
    if !missing.is_empty() {
        let which = list(&missing);
        faults.insert(
            0,
            format!("missing or unfinished: shard {which}; run each, then merge again"),
        );
    }
    match faults.is_empty() {
        true => Ok((
            Manifest {
                shard: None,
                ..manifest
            },
            finished.into_values().collect(),
        )),
        false => refuse(faults.join("\n  ")),
    }
}

fn first_missing(store: &Store, manifest: &Manifest, shard: Shard) -> Result<Option<String>> {
    let plan = &manifest.plan;
    if plan.cases.is_empty() {
        return Ok(Some("all its runs".to_owned()));
    }
    let jobs = jobs(plan.cases.iter());
    for (job, cases) in jobs.iter().enumerate() {
        for case in cases.iter().map(|&index| &plan.cases[index]) {
            for replication in plan.replications(case) {
                if shard.holds(replication, job, jobs.len())
                    && store.run(&case.name, replication)?.is_none()
                {
                    return Ok(Some(format!(
                        "replication {replication} of `{}`",
                        case.name
                    )));
                }
            }
        }
    }
    Ok(None)
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let name = entry?.file_name();
        copy_tree(&from.join(&name), &to.join(&name))
    })
}
