//! Parquet files. A batch of rows is held at a time, and of it only the columns that are read.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::cell::Cell;
use super::error::ReadError;
use super::header::{Header, Request};
use super::limits::MAX_ROWS;
use super::row::Row;

const BATCH: usize = 1 << 14;

pub(super) fn scan(request: &mut Request<'_>) -> Result<Header, ReadError> {
    let origin = request.source.origin();
    let file = request.source.open()?;
    let reader = origin.decode(|| SerializedFileReader::new(file))?;
    let schema = reader.metadata().file_metadata().schema_descr();
    let names = schema
        .columns()
        .iter()
        .map(|column| column.path().string())
        .collect();
    let header = Header::new(request.source, origin.clone(), names);

    let rows = reader.metadata().file_metadata().num_rows();
    let mut sizes = reader
        .metadata()
        .row_groups()
        .iter()
        .map(|it| it.num_rows());
    let rest = sizes.try_fold(rows, |rest, size| {
        (0..=rest).contains(&size).then(|| rest - size)
    });
    if rest != Some(0) {
        return Err(origin.unreadable("its row groups do not add up to its rows"));
    } else if rows > MAX_ROWS {
        return Err(origin.error(format_args!("it has over {MAX_ROWS} rows; split it")));
    }

    let mut number = 0;
    for group in 0..reader.num_row_groups() {
        let group = origin.decode(|| reader.get_row_group(group))?;
        let cursors: Vec<_> = header.names.iter().map(|_| RefCell::new(None)).collect();
        let rows = group.metadata().num_rows() as usize;
        for start in (0..rows).step_by(BATCH) {
            let batch = start..rows.min(start + BATCH);
            let columns: Vec<_> = header.names.iter().map(|_| OnceCell::new()).collect();
            let decode = |column: usize| {
                let cursor = &mut *cursors[column].borrow_mut();
                origin.decode(|| Column::read(&*group, column, cursor, batch.clone()))
            };
            for row in 0..batch.len() {
                number += 1;
                let cells = &|column: usize| match columns[column].get_or_init(|| decode(column)) {
                    Ok(column) => column.cell(row),
                    Err(error) => Cell::Unreadable(error.problem().into()),
                };
                (request.visit)(&Row {
                    header: &header,
                    number,
                    cells,
                })?;
            }
        }
    }
    Ok(header)
}

/// A column's reader, and the row of its group that it has reached.
type Cursor = Option<(ColumnReader, usize)>;

/// A column of one batch, with `None` for each null.
enum Column {
    Flags(Vec<Option<bool>>),
    Wholes(Vec<Option<i64>>),
    Unsigned(Vec<Option<u64>>),
    Numbers(Vec<Option<f64>>),
    /// Digits, and how many of them are decimals.
    Decimals(Vec<Option<i128>>, i32),
    Texts(Vec<Option<ByteArray>>),
    Unsupported,
}

impl Column {
    fn read(
        group: &dyn RowGroupReader,
        column: usize,
        cursor: &mut Cursor,
        batch: Range<usize>,
    ) -> ParquetResult<Self> {
        use ColumnReader::*;
        use ConvertedType::{DECIMAL, INTERVAL, UINT_32, UINT_64};

        let kind = group.metadata().column(column).column_descr();
        if !is_plain(kind) {
            return Ok(Self::Unsupported);
        }
        let (reader, reached) = match cursor {
            Some(cursor) => cursor,
            None => cursor.insert((group.get_column_reader(column)?, 0)),
        };
        let chunk = Chunk {
            skipped: batch.start - std::mem::replace(reached, batch.end),
            rows: batch.len(),
            present: kind.max_def_level(),
        };
        let decimals = |digits| Self::Decimals(digits, kind.type_scale());
        Ok(match (reader, kind.converted_type()) {
            (_, INTERVAL) => Self::Unsupported,
            (BoolColumnReader(reader), _) => Self::Flags(chunk.read(reader, |flag| flag)?),
            (Int32ColumnReader(reader), DECIMAL) => decimals(chunk.read(reader, i128::from)?),
            (Int64ColumnReader(reader), DECIMAL) => decimals(chunk.read(reader, i128::from)?),
            (ByteArrayColumnReader(reader), DECIMAL) => {
                decimals(chunk.read(reader, |bytes| big_endian(bytes.data()))?)
            }
            (FixedLenByteArrayColumnReader(reader), DECIMAL) => {
                decimals(chunk.read(reader, |bytes| big_endian(bytes.data()))?)
            }
            (Int32ColumnReader(reader), UINT_32) => {
                Self::Wholes(chunk.read(reader, |bits| bits.cast_unsigned().into())?)
            }
            (Int64ColumnReader(reader), UINT_64) => {
                Self::Unsigned(chunk.read(reader, i64::cast_unsigned)?)
            }
            (Int32ColumnReader(reader), _) => Self::Wholes(chunk.read(reader, i64::from)?),
            (Int64ColumnReader(reader), _) => Self::Wholes(chunk.read(reader, |number| number)?),
            (FloatColumnReader(reader), _) => Self::Numbers(chunk.read(reader, f64::from)?),
            (DoubleColumnReader(reader), _) => Self::Numbers(chunk.read(reader, |number| number)?),
            (ByteArrayColumnReader(reader), _) => Self::Texts(chunk.read(reader, |bytes| bytes)?),
            (Int96ColumnReader(_) | FixedLenByteArrayColumnReader(_), _) => Self::Unsupported,
        })
    }

    fn cell(&self, row: usize) -> Cell<'_> {
        let cell = match self {
            Self::Flags(flags) => flags[row].map(Cell::Bool),
            Self::Wholes(numbers) => numbers[row].map(Cell::Whole),
            Self::Unsigned(numbers) => numbers[row].map(|number| whole(number.into())),
            Self::Numbers(numbers) => numbers[row].map(Cell::from_number),
            Self::Decimals(digits, 0) => digits[row].map(whole),
            // Through text, so that it rounds as the same decimal in a CSV file does.
            Self::Decimals(digits, scale) => {
                digits[row].map(|digits| Cell::Text(format!("{digits}e-{scale}").into()))
            }
            Self::Texts(texts) => texts[row]
                .as_ref()
                .map(|text| Cell::from_bytes(text.data())),
            Self::Unsupported => Some(Cell::Unreadable(
                "the column holds dates, times, lists or binary data; export it as numbers or text"
                    .into(),
            )),
        };
        cell.unwrap_or(Cell::Empty)
    }
}

/// Whether the stored values mean what they say: a date is stored as a count of days.
fn is_plain(kind: &ColumnDescriptor) -> bool {
    use ConvertedType::*;
    let is_time = matches!(
        kind.converted_type(),
        DATE | TIME_MILLIS | TIME_MICROS | TIMESTAMP_MILLIS | TIMESTAMP_MICROS
    ) || matches!(
        kind.logical_type_ref(),
        Some(LogicalType::Time { .. } | LogicalType::Timestamp { .. })
    );
    // 38 digits is what an i128 holds.
    !is_time
        && kind.max_rep_level() == 0
        && (kind.converted_type() != DECIMAL || kind.type_precision() <= 38)
}

fn whole(number: i128) -> Cell<'static> {
    i64::try_from(number).map_or_else(|_| Cell::Text(number.to_string().into()), Cell::Whole)
}

/// A two's complement integer of any length.
fn big_endian(bytes: &[u8]) -> i128 {
    let sign = bytes.first().map_or(0, |first| -i128::from(first >> 7));
    bytes
        .iter()
        .fold(sign, |number, &byte| number << 8 | i128::from(byte))
}

struct Chunk {
    /// The rows before it in which nobody asked for this column.
    skipped: usize,
    rows: usize,
    /// The definition level of a value that is not null; 0 if the column has no nulls.
    present: i16,
}

impl Chunk {
    fn read<D: DataType, T>(
        &self,
        reader: &mut ColumnReaderImpl<D>,
        convert: impl Fn(D::T) -> T,
    ) -> ParquetResult<Vec<Option<T>>> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        reader.skip_records(self.skipped)?;
        let (rows, ..) = reader.read_records(self.rows, Some(&mut levels), None, &mut values)?;
        if rows != self.rows {
            return Err(ParquetError::EOF(
                "a column is shorter than its row group".to_owned(),
            ));
        }
        let mut values = values.into_iter().map(convert);
        let is_present = |row: usize| self.present == 0 || levels[row] == self.present;
        Ok((0..rows)
            .map(|row| if is_present(row) { values.next() } else { None })
            .collect())
    }
}
