//! CSV and TSV, plain or gzipped: UTF-8, a header, and floats in the fewest digits that read back
//! exactly. No text that is written can start a spreadsheet formula.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;

use super::batch::{Column, Value};
use super::{Format, WriteProblem};

pub(super) fn plain(file: File, delimiter: u8) -> Box<dyn Format> {
    Box::new(Csv::new(file, delimiter, |_| Ok(())))
}

pub(super) fn gzipped(file: File, delimiter: u8) -> Box<dyn Format> {
    let encoder = GzEncoder::new(file, Compression::new(3));
    Box::new(Csv::new(encoder, delimiter, GzEncoder::try_finish))
}

struct Csv<W: Write> {
    writer: csv::Writer<W>,
    close: fn(&mut W) -> io::Result<()>,
    has_header: bool,
}

impl<W: Write> Csv<W> {
    fn new(output: W, delimiter: u8, close: fn(&mut W) -> io::Result<()>) -> Self {
        let writer = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .buffer_capacity(1 << 16)
            .from_writer(output);
        Self {
            writer,
            close,
            has_header: false,
        }
    }
}

impl<W: Write + Send> Format for Csv<W> {
    fn write(&mut self, columns: &[Column], rows: usize) -> Result<(), WriteProblem> {
        if !std::mem::replace(&mut self.has_header, true) && !columns.is_empty() {
            let names: Vec<_> = columns.iter().map(|column| inert(&column.name)).collect();
            self.writer.serialize(names).map_err(problem)?;
        }
        let mut cursors: Vec<_> = columns.iter().map(Column::values).collect();
        let mut row = Vec::new();
        for _ in 0..rows {
            row.clear();
            row.extend(cursors.iter_mut().filter_map(Iterator::next).map(Field));
            self.writer.serialize(&row).map_err(problem)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, _: &[Column]) -> Result<(), WriteProblem> {
        let output = self.writer.into_inner();
        let mut output = output.map_err(csv::IntoInnerError::into_error)?;
        Ok((self.close)(&mut output)?)
    }
}

struct Field<'a>(Value<'a>);

impl serde::Serialize for Field<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Text(text) => serializer.serialize_str(&inert(text)),
            other => other.serialize(serializer),
        }
    }
}

/// Puts an apostrophe before text that a spreadsheet would run, even after trimming it.
fn inert(text: &str) -> Cow<'_, str> {
    if text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

fn problem(error: csv::Error) -> WriteProblem {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error).into(),
        _ => io::Error::other(error).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::batch::Batch;
    use super::*;

    struct FullDisk;

    impl Write for FullDisk {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_full_disk_is_named_whether_met_early_or_on_closing() {
        for length in [1, 1 << 17] {
            let mut batch = Batch::default();
            batch.add_columns(["text"]);
            batch.push_row(&"x".repeat(length)).unwrap();
            let mut csv = Box::new(Csv::new(FullDisk, b',', |_| Ok(())));
            let outcome = csv.write(batch.columns(), 1).and_then(|()| csv.finish(&[]));
            assert!(matches!(outcome, Err(WriteProblem::DiskFull)));
        }
    }
}
