//! Files that appear whole or not at all.

use std::{fs::File, io, path::Path};

use tempfile::NamedTempFile;

/// How the name of a file that is not yet whole begins and ends.
pub const DRAFT: (&str, &str) = (".evenfall-", ".part");

/// A file in the folder of `path` that is deleted unless it is [put in place](put_in_place). Unlike
/// a temporary file, others may read it.
pub fn draft_of(path: &Path) -> io::Result<NamedTempFile> {
    let (folder, mut builder) = (path.parent(), tempfile::Builder::new());
    (builder.prefix(DRAFT.0).suffix(DRAFT.1))
        .make_in(folder.unwrap_or(Path::new("")), |it| File::create_new(it))
}

/// Replaces any file at `path` in one step, once the draft is on the disk.
pub fn put_in_place(draft: NamedTempFile, path: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(io::Error::from)
}

#[cfg(feature = "checkpoints")]
pub fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = draft_of(path)?;
    io::Write::write_all(&mut draft.as_file(), bytes)?;
    put_in_place(draft, path)
}
