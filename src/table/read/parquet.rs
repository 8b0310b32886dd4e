//! Parquet files. One row group is held at a time, and of it only the columns that are read.

use std::cell::OnceCell;

use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use super::cell::Cell;
use super::error::ReadError;
use super::header::{Header, Request};
use super::row::Row;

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

    let mut number = 0;
    for group in 0..reader.num_row_groups() {
        let group = origin.decode(|| reader.get_row_group(group))?;
        let columns: Vec<_> = header.names.iter().map(|_| OnceCell::new()).collect();
        for row in 0..usize::try_from(group.metadata().num_rows()).unwrap_or(0) {
            number += 1;
            let cells = &|column: usize| {
                let decode = || origin.decode(|| Column::read(&*group, column));
                match columns[column].get_or_init(decode) {
                    Ok(column) => column.cell(row),
                    Err(error) => Cell::Unreadable(error.problem().into()),
                }
            };
            (request.visit)(&Row {
                header: &header,
                number,
                cells,
            })?;
        }
    }
    Ok(header)
}

/// A column of one row group, with `None` for each null.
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
    fn read(group: &dyn RowGroupReader, column: usize) -> ParquetResult<Self> {
        use ColumnReader::*;
        use ConvertedType::{DECIMAL, INTERVAL, UINT_32, UINT_64};

        let kind = group.metadata().column(column).column_descr();
        if !is_plain(kind) {
            return Ok(Self::Unsupported);
        }
        let chunk = Chunk {
            rows: group.metadata().num_rows() as usize,
            present: kind.max_def_level(),
        };
        let decimals = |digits| Self::Decimals(digits, kind.type_scale());
        Ok(
            match (group.get_column_reader(column)?, kind.converted_type()) {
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
                (Int64ColumnReader(reader), _) => {
                    Self::Wholes(chunk.read(reader, |number| number)?)
                }
                (FloatColumnReader(reader), _) => Self::Numbers(chunk.read(reader, f64::from)?),
                (DoubleColumnReader(reader), _) => {
                    Self::Numbers(chunk.read(reader, |number| number)?)
                }
                (ByteArrayColumnReader(reader), _) => {
                    Self::Texts(chunk.read(reader, |bytes| bytes)?)
                }
                (Int96ColumnReader(_) | FixedLenByteArrayColumnReader(_), _) => Self::Unsupported,
            },
        )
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
    rows: usize,
    /// The definition level of a value that is not null; 0 if the column has no nulls.
    present: i16,
}

impl Chunk {
    fn read<D: DataType, T>(
        &self,
        mut reader: ColumnReaderImpl<D>,
        convert: impl Fn(D::T) -> T,
    ) -> ParquetResult<Vec<Option<T>>> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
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
