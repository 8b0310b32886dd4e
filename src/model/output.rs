//! The tables that one run writes beside its series, such as a panel or a record of visits.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use bevy_ecs::prelude::*;

use super::Invalid;
use crate::base::lock;
use crate::table::write::{TableWriter, WriteError};

/// The folder for one run's tables. A run has this resource only if its tables are wanted, as
/// they are under `--out`.
#[derive(Resource, Debug)]
pub struct Outputs {
    folder: PathBuf,
    tables: Mutex<Vec<(String, OutputTable)>>,
}

/// A table being written. Clones write to the same table, so a collector can own one.
#[derive(Clone, Debug)]
pub struct OutputTable(Arc<Mutex<Option<TableWriter>>>);

impl Outputs {
    /// Tables will go to `folder`, which is made when the first is opened.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            tables: Mutex::default(),
        }
    }

    /// Starts the table `file_name` of the run that owns `world`, or returns `None` if that run's
    /// tables are not wanted. The extension picks the format; `columns` sets up the header.
    pub fn table(
        world: &World,
        file_name: &str,
        columns: impl FnOnce(TableWriter) -> Result<TableWriter, WriteError>,
    ) -> Result<Option<OutputTable>> {
        let Some(outputs) = world.get_resource::<Self>() else {
            return Ok(None);
        };
        Self::check_name(file_name)?;
        let mut tables = lock(&outputs.tables);
        if tables
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case(file_name))
        {
            return Err(format!("two tables are named `{file_name}`; rename one").into());
        }
        std::fs::create_dir_all(&outputs.folder).map_err(|error| WriteError {
            path: outputs.folder.join(file_name),
            problem: error.into(),
        })?;
        let writer = columns(TableWriter::create(outputs.folder.join(file_name))?)?;
        let table = OutputTable(Arc::new(Mutex::new(Some(writer))));
        tables.push((file_name.to_owned(), table.clone()));
        Ok(Some(table))
    }

    /// Refuses a name that would lead out of the run's folder. Call it from
    /// [`Model::prepare`](super::Model::prepare) on a name that comes from a scenario file.
    pub fn check_name(file_name: &str) -> Result<(), Invalid> {
        if Path::new(file_name).file_name() == Some(file_name.as_ref()) {
            return Ok(());
        }
        let cause = format!("`{file_name}` is not a plain file name");
        Err(Invalid::new(
            [""; 0],
            cause,
            "leave out the folder: `--out` gives it",
        ))
    }

    /// Puts in place every table of the run that owns `world`. Without this none is kept.
    pub fn finish(world: &World) -> Result<(), WriteError> {
        let Some(outputs) = world.get_resource::<Self>() else {
            return Ok(());
        };
        (lock(&outputs.tables).iter())
            .filter_map(|(_, table)| lock(&table.0).take())
            .try_for_each(TableWriter::finish)
    }
}

impl OutputTable {
    /// Lends the writer for any number of rows.
    pub fn write(&self, rows: impl FnOnce(&mut TableWriter) -> Result<(), WriteError>) -> Result {
        let mut writer = lock(&self.0);
        Ok(rows(
            writer.as_mut().ok_or("the table is already finished")?,
        )?)
    }
}
