//! Why a table could not be written, in one line.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A table that could not be written. Any older file of that name is as it was.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {problem}", path.display())]
pub struct WriteError {
    /// The file that was asked for.
    pub path: PathBuf,
    /// What went wrong.
    pub problem: WriteProblem,
}

/// The cause of a [`WriteError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteProblem {
    /// The extension names no format.
    #[error("unknown format; end the name in .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .sqlite")]
    UnknownFormat,
    /// The format needs the named Cargo feature.
    #[error("this build lacks the `{0}` feature; turn it on, or write .csv")]
    FeatureOff(&'static str),
    /// The disk or the user's quota is full.
    #[error("the disk is full; free some space or choose another folder")]
    DiskFull,
    /// The folder is protected or read-only.
    #[error("its folder is not writable; change the permissions or choose another folder")]
    NotWritable,
    /// The folder does not exist.
    #[error("its folder does not exist; create it first")]
    NoFolder,
    /// A row does not fit a flat table, or does not fit the rows before it.
    #[error("row {row}: {cause}")]
    Row {
        /// The row, counted from 1 without the header.
        row: u64,
        /// What is wrong, and in which column.
        cause: String,
    },
    /// Two columns have this name, case aside.
    #[error("two columns are named {0:?} (case aside); rename one")]
    RepeatedColumn(String),
    /// The older database has this journal beside it, which SQLite would apply to the new one.
    #[error("{} shows that the older database is in use; close it or choose another name", .0.display())]
    InUse(PathBuf),
    /// The writer was used again after an error.
    #[error("an earlier error left the table incomplete")]
    FailedEarlier,
    /// Any other failure of the system or of a format's library.
    #[error("{0}")]
    Io(io::Error),
}

impl WriteProblem {
    pub(super) fn at(self, path: &Path) -> WriteError {
        WriteError {
            path: path.to_owned(),
            problem: self,
        }
    }
}

impl From<io::Error> for WriteProblem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => Self::DiskFull,
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => Self::NotWritable,
            ErrorKind::NotFound | ErrorKind::NotADirectory => Self::NoFolder,
            _ => Self::Io(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unwritable_folder_is_one_line() {
        for kind in [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem] {
            let error = WriteProblem::from(io::Error::from(kind)).at(Path::new("out/a.csv"));
            assert_eq!(
                error.to_string(),
                "cannot write out/a.csv: its folder is not writable; \
                 change the permissions or choose another folder"
            );
        }
    }
}
