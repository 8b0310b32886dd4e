//! The files that people read, written from the store in a fixed order.
//!
//! Each appears whole or not at all. `results.json` comes last, so it marks a finished folder.

use std::path::Path;

use super::{ExperimentError, Manifest, Plan, Summary, error::Result, store::Store};
use crate::{base::draft::write_whole, table::write::TableWriter};

pub(super) const RESULTS: &str = "results.json";
pub(super) const TABLES: &str = "tables";
pub(super) const REPORT: &str = "report.html";
const MANIFEST: &str = "manifest.json";
pub(super) const MEASURES: &str = "measures.csv";
const REPLICATIONS: &str = "replications.csv";
const SERIES: &str = "series.csv";
/// All that is written beside the store. Only the last two may be missing from a finished folder.
pub(super) const FILES: [&str; 7] = [
    RESULTS,
    MANIFEST,
    MEASURES,
    REPLICATIONS,
    SERIES,
    TABLES,
    REPORT,
];

/// Records what a folder is for.
pub(super) fn describe(store: &mut Store, manifest: &Manifest) -> Result {
    if store.put_manifest(manifest)? || !store.folder().join(MANIFEST).exists() {
        let json = serde_json::to_string_pretty(manifest).expect("all keys are text");
        write(store.folder(), MANIFEST, &(json + "\n"))?;
    }
    Ok(())
}

/// Completes a folder, unless it is complete.
pub(super) fn publish(mut store: Store, manifest: &Manifest, summary: &Summary) -> Result {
    describe(&mut store, manifest)?;
    let folder = store.folder().to_owned();
    let mut files = FILES
        .iter()
        .filter(|&&name| name != TABLES && name != REPORT);
    if !store.is_changed() && files.all(|name| folder.join(name).exists()) {
        return Ok(());
    }
    runs(&store, &manifest.plan)?;
    store.close_in_order(manifest)?;
    measures(&folder, summary)?;
    write(&folder, RESULTS, &summary.to_json())
}

/// Writes the measures and series of every finished run.
pub(super) fn runs(store: &Store, plan: &Plan) -> Result {
    let table = |name, third: &[&str]| {
        let columns = [&["scenario", "replication"], third, &["name", "value"]].concat();
        TableWriter::create(store.folder().join(name)).map(|table| table.with_columns(columns))
    };
    let mut series = table(SERIES, &["time"])?;
    let mut values = table(REPLICATIONS, plan.batches.map(|_| "batch").as_slice())?;
    for case in &plan.cases {
        for replication in plan.replications(case) {
            let run = (&case.name, replication);
            store.series(&case.name, replication, |point| {
                Ok(series.write(&(run, point))?)
            })?;
            for (batch, results) in (1..).zip(store.run(&case.name, replication)?.iter().flatten())
            {
                let batch: Option<u32> = plan.batches.and(Some(batch));
                (results.iter())
                    .try_for_each(|value| values.write(&(run, batch.as_slice(), value)))?;
            }
        }
    }
    series.finish()?;
    Ok(values.finish()?)
}

fn measures(folder: &Path, summary: &Summary) -> Result {
    let columns = [
        "scenario",
        "name",
        "kind",
        "mean",
        "half_width",
        "replications",
    ];
    let mut table = TableWriter::create(folder.join(MEASURES))?.with_columns(columns);
    for (kind, estimates) in [
        ("mean", &summary.measures),
        ("difference", &summary.differences),
    ] {
        for it in estimates {
            table.write(&(
                &it.scenario,
                &it.name,
                kind,
                it.mean,
                it.half_width,
                it.replications,
            ))?;
        }
    }
    Ok(table.finish()?)
}

pub(super) fn write(folder: &Path, name: &str, text: &str) -> Result {
    let path = folder.join(name);
    write_whole(&path, text.as_bytes()).map_err(|error| ExperimentError::writing(&path, error))
}
