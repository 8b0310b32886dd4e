//! Stata data sets. A labelled value reads as its label or its code, as the field asks, and every
//! kind of missing value (`.`, `.a` to `.z`) is empty.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;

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
