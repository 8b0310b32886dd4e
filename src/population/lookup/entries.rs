//! The rows or columns of a table with the keys that they cover, checked and put in order.

use serde::Serialize;

use super::code;
use super::index::{Conflict, Index, Part, Spans};
use super::layout::Outside;
use crate::table::ReadError;
use crate::table::read::Grid;

/// A row or a value column, with the keys that it covers.
pub(super) struct Entry {
    pub position: usize,
    pub spans: Spans,
    values: Vec<String>,
    pub label: String,
}

impl Entry {
    pub fn new<K: Serialize>(
        position: usize,
        key: &K,
        parts: &[Part],
        grid: &Grid,
    ) -> Result<Self, ReadError> {
        let misfit = |problem: &dyn std::fmt::Display| {
            let name = std::any::type_name::<K>();
            grid.origin()
                .error(format_args!("`{name}` cannot be the key: {problem}"))
        };
        let codes = code::parts(key).map_err(|problem| misfit(&problem))?;
        if codes.len() != parts.len() {
            return Err(misfit(&format_args!(
                "the layout needs one of {} parts",
                parts.len()
            )));
        }
        for (part, (code, value)) in parts.iter().zip(&codes) {
            if (part.is_band || part.outside == Outside::Nearest) && *value != code.to_string() {
                return Err(misfit(&"bands and the `Nearest` rule need whole numbers"));
            }
        }
        let (spans, values) = codes
            .into_iter()
            .map(|(code, value)| ((code, code), value))
            .unzip();
        Ok(Self {
            position,
            spans,
            values,
            label: String::new(),
        })
    }

    pub fn describe(&mut self, parts: &[Part]) {
        let describe = |(part, Part { name, is_band, .. }): (usize, &Part)| match is_band {
            true => format!("{name} {} to {}", self.values[part], self.spans[part].1),
            false => format!("{name} {}", self.values[part]),
        };
        self.label = parts
            .iter()
            .enumerate()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ");
    }
}

/// The rows, or the value columns, in key order whatever their order in the file.
pub(super) struct Side {
    pub entries: Vec<Entry>,
    pub index: Index,
}

impl Side {
    pub fn new(
        grid: &Grid,
        parts: Vec<Part>,
        mut entries: Vec<Entry>,
        overlap: impl Fn(&Entry, &Entry) -> ReadError,
    ) -> Result<Self, ReadError> {
        entries.sort_by(|a, b| a.spans.cmp(&b.spans));
        let spans: Vec<_> = entries.iter().map(|entry| entry.spans.clone()).collect();
        let origin = grid.origin();
        match Index::new(origin.to_string(), parts.clone(), &spans) {
            Ok(index) => Ok(Self { entries, index }),
            Err(Conflict::Overlap(first, second)) => {
                Err(overlap(&entries[first], &entries[second]))
            }
            Err(Conflict::Gap {
                entry,
                part,
                codes: (from, to),
            }) => Err(origin
                .error(format_args!(
                    "no band covers {} {from} to {to}, just below {}; add a row or widen a band",
                    parts[part].name, entries[entry].label
                ))
                .in_row(grid.row_number(entries[entry].position))),
            Err(Conflict::TooLarge(limit)) => Err(origin.error(format_args!(
                "the keys make more than {limit} combinations; use bands, or split the table"
            ))),
        }
    }
}
