//! A look inside a zipped workbook, before calamine holds any of it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use quick_xml::events::{BytesStart, Event};

use super::limits::{MAX_CELLS, past_limit, unpacked_limit, unpacks_too_far};
use crate::base::can_allocate;

/// What calamine takes for each cell of an OpenDocument sheet, at its peak.
const BYTES_PER_CELL: f64 = 100.0;

/// Refuses a zipped workbook that unpacks too far, and says whether its writer has left it to a
/// spreadsheet program to work out the formulas. What is no zip archive is left to calamine.
pub(super) fn inspect(file: File) -> io::Result<bool> {
    let mut room = unpacked_limit(file.metadata()?.len());
    let Ok(mut archive) = zip::ZipArchive::new(BufReader::new(file)) else {
        return Ok(false);
    };
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        // The size that a part claims is the quicker test, but may be false.
        let size = match part.size() {
            claimed if claimed > room => claimed,
            _ => io::copy(&mut part.take(room + 1), &mut io::sink())?,
        };
        room = room.checked_sub(size).ok_or_else(unpacks_too_far)?;
    }
    if let Ok(content) = archive.by_name("content.xml") {
        check_repeats(BufReader::new(content))?;
    }
    let settings = archive.by_name("xl/workbook.xml").map(io::read_to_string);
    Ok(matches!(settings, Ok(Ok(text)) if text.contains("fullCalcOnLoad=\"1\"")))
}

/// OpenDocument repeats a cell any number of times in a few bytes, and calamine makes every copy.
fn check_repeats(content: impl BufRead) -> io::Result<()> {
    let repeats = |tag: &BytesStart, name| {
        let count = tag.try_get_attribute(name).ok().flatten();
        count
            .and_then(|it| it.value.parse::<u64>().ok())
            .unwrap_or(1) as f64
    };
    let has = |tag: &BytesStart, name| matches!(tag.try_get_attribute(name), Ok(Some(_)));
    let (mut reader, mut buffer) = (quick_xml::Reader::from_reader(content), Vec::new());
    // The rows and columns that this sheet has reached, and those up to its last value.
    let (mut reached, mut filled, mut earlier) = ([0.0; 2], [0.0_f64; 2], 0.0);
    loop {
        buffer.clear();
        let tag = match reader
            .read_event_into(&mut buffer)
            .map_err(io::Error::other)?
        {
            Event::Start(tag) | Event::Empty(tag) => tag,
            Event::Eof => break,
            _ => continue,
        };
        match tag.name().as_ref() {
            "table:table" => {
                earlier += filled[0] * filled[1];
                (reached, filled) = Default::default();
            }
            "table:table-row" => {
                reached = [
                    reached[0] + repeats(&tag, "table:number-rows-repeated"),
                    0.0,
                ]
            }
            "table:table-cell" | "table:covered-table-cell" => {
                reached[1] += repeats(&tag, "table:number-columns-repeated");
                if has(&tag, "office:value-type") || has(&tag, "table:formula") {
                    filled = [reached[0], filled[1].max(reached[1])];
                }
            }
            _ => {}
        }
    }
    let cells = earlier + filled[0] * filled[1];
    match cells <= MAX_CELLS as f64 && can_allocate(cells * BYTES_PER_CELL) {
        true => Ok(()),
        false => Err(past_limit(format!(
            "its sheets span {cells} cells, which is too many to hold; delete any far from the \
             table, or save it as xlsx or CSV"
        ))),
    }
}
