//! Stata data sets. A labelled value reads as its label or its code, as the field asks, and every
//! kind of missing value (`.`, `.a` to `.z`) is empty.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};

use dta::stata::dta::byte_order::ByteOrder;
use dta::stata::dta::dta_error::DtaError;
use dta::stata::dta::dta_reader::DtaReader;
use dta::stata::dta::long_string_table::LongStringTable;
use dta::stata::dta::record_reader::RecordReader;
use dta::stata::dta::value::Value;
use dta::stata::dta::value_label_table::ValueLabelTable;

use super::cell::Cell;
use super::error::ReadError;
use super::header::{Header, Request};
use super::row::Row;

pub(super) fn scan(request: &mut Request<'_>) -> Result<Header, ReadError> {
    let origin = request.source.origin();
    let trial = request.source.open()?;
    origin.decode(|| check_lengths(&trial))?;
    let file = request.source.open()?;
    let (mut records, long_strings, label_sets) = origin.decode(|| open(file))?;
    let variables = records.schema().variables();
    let labels: Vec<BTreeMap<i32, &str>> = (variables.iter())
        .map(|variable| label_sets.get(variable.value_label_name()))
        .map(|set| {
            set.iter()
                .flat_map(|set| set.entries())
                .map(|e| (e.value(), e.label().trim()))
                .collect()
        })
        .collect();
    let names = variables
        .iter()
        .map(|variable| variable.name().to_owned())
        .collect();
    let header = Header::new(request.source, origin.clone(), names);
    let encoding = records.encoding();

    let mut number = 0;
    while let Some(record) = records
        .read_lazy_record()
        .map_err(|cause| origin.unreadable(cause))?
    {
        number += 1;
        let cells = &|column: usize| {
            let number = match record.value(column) {
                Ok(Value::Byte(value)) => value.present().map(f64::from),
                Ok(Value::Int(value)) => value.present().map(f64::from),
                Ok(Value::Long(value)) => value.present().map(f64::from),
                Ok(Value::Float(value)) => value.present().map(f64::from),
                Ok(Value::Double(value)) => value.present(),
                Ok(Value::String(text)) => return Cell::from_text(&text).into_owned(),
                // The empty string has a reference that points at nothing.
                Ok(Value::LongStringRef(reference)) => {
                    return long_strings.get(&reference).map_or(Cell::Empty, |long| {
                        match long.data_str(encoding) {
                            Some(text) => Cell::from_text(text.trim_end_matches('\0')).into_owned(),
                            None => Cell::from_bytes(long.data()).into_owned(),
                        }
                    });
                }
                Err(cause) => return Cell::Unreadable(cause.to_string().into()),
            };
            let Some(number) = number else {
                return Cell::Empty;
            };
            let code = number as i32;
            match labels[column].get(&code) {
                Some(&label) if f64::from(code) == number => Cell::Labelled(code, label.into()),
                _ => Cell::from_number(number),
            }
        };
        (request.visit)(&Row {
            header: &header,
            number,
            cells,
        })?;
    }
    Ok(header)
}

/// Long strings and labels follow the records in the file, so they are fetched first.
fn open(
    file: File,
) -> Result<
    (
        RecordReader<BufReader<File>>,
        LongStringTable,
        ValueLabelTable,
    ),
    DtaError,
> {
    let mut characteristics = DtaReader::new()
        .from_file(file)
        .read_header()?
        .read_schema()?;
    characteristics.skip_to_end()?;
    let mut reader = characteristics.into_record_reader()?.seek_long_strings()?;
    let mut long_strings = LongStringTable::for_reading();
    reader.read_remaining_into(&mut long_strings)?;
    let mut reader = reader.seek_value_labels()?;
    let mut labels = ValueLabelTable::new();
    reader.read_remaining_into(&mut labels)?;
    Ok((reader.seek_records()?, long_strings, labels))
}

/// The dta crate allocates whatever a length in the file says, up to 4 GiB, before it reads. So
/// each is first held against the file's own.
fn check_lengths(file: &File) -> Result<(), Box<dyn std::error::Error>> {
    let reader = DtaReader::new().from_reader(file).read_header()?;
    let (release, order) = (
        reader.header().release() as u8,
        reader.header().byte_order(),
    );
    if u64::from(reader.header().variable_count()) > file.metadata()?.len() {
        return Err("it claims more variables than it has bytes".into());
    }
    let walk = |section, entry, before, after| {
        Entries {
            section,
            entry,
            before,
            after,
        }
        .check(file, order)
    };
    let mut reader = reader.read_schema()?;
    match release {
        117.. => walk("<characteristics>", "<ch>", 0, "</ch>".len())?,
        110.. => walk("", "", 1, 0)?,
        _ => {}
    }
    reader.skip_to_end()?;
    let reader = reader.into_record_reader()?.seek_long_strings()?;
    if release >= 117 {
        walk("<strls>", "GSO", if release == 117 { 9 } else { 13 }, 0)?;
    }
    let _labels = reader.seek_value_labels()?;
    // A name and three bytes of padding follow the length of a set of labels.
    match release {
        118.. => walk("<value_labels>", "<lbl>", 0, 129 + 3 + "</lbl>".len())?,
        117 => walk("<value_labels>", "<lbl>", 0, 33 + 3 + "</lbl>".len())?,
        109.. => walk("", "", 0, 33 + 3)?,
        _ => {}
    }
    Ok(())
}

/// The layout of a section whose entries each state their length.
struct Entries {
    /// The tags that open the section and each entry.
    section: &'static str,
    entry: &'static str,
    /// The bytes between an entry's tag and its length, and those that its length leaves out.
    before: usize,
    after: usize,
}

impl Entries {
    /// Follows the section at which the file stands, and goes back there.
    fn check(&self, mut file: &File, order: ByteOrder) -> io::Result<()> {
        let (start, size) = (file.stream_position()?, file.metadata()?.len());
        let mut reader = BufReader::new(file);
        reader.seek_relative(self.section.len() as i64)?;
        let mut head = vec![0; self.entry.len() + self.before + 4];
        while reader.read_exact(&mut head).is_ok() && head.starts_with(self.entry.as_bytes()) {
            let bytes = *head.last_chunk().expect("a head ends in a length");
            let length = match order {
                ByteOrder::BigEndian => u32::from_be_bytes(bytes),
                ByteOrder::LittleEndian => u32::from_le_bytes(bytes),
            };
            if u64::from(length) > size {
                return Err(io::Error::other(
                    "a part claims to be longer than the whole",
                ));
            } else if self.entry.is_empty() && head.iter().all(|&byte| byte == 0) {
                break;
            }
            reader.seek_relative(i64::from(length) + self.after as i64)?;
        }
        file.seek(SeekFrom::Start(start)).map(drop)
    }
}
