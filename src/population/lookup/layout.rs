//! How a parameter table is laid out in its file, and loading it.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entries::{Entry, Side};
use super::index::Part;
use super::{Lookup, code};
use crate::table::read::{Grid, names};
use crate::table::{ReadError, Source};

/// What a look-up gives when a key lies outside the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Outside {
    /// An error that names the table and the key.
    #[default]
    Error,
    /// The value at the nearest number that the table has; of two as near, the lower.
    Nearest,
    /// This value, which [`Layout::per`] does not divide.
    Value(f64),
}

/// One part of a table's key, and the column or columns that hold it.
#[derive(Clone, Debug)]
pub struct Key {
    column: String,
    upper: Option<String>,
    outside: Outside,
}

impl Key {
    /// A column of categories or of whole numbers.
    pub fn column(name: impl Into<String>) -> Self {
        Self {
            column: name.into(),
            upper: None,
            outside: Outside::Error,
        }
    }

    /// Bands of whole numbers, with both ends included. They must neither overlap nor leave gaps.
    pub fn band(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self {
            upper: Some(to.into()),
            ..Self::column(from)
        }
    }

    /// Sets the rule for when this part of a key is outside the table.
    pub fn outside(self, outside: Outside) -> Self {
        Self { outside, ..self }
    }

    /// A band is called by what its columns share: `age`, for `age_from` and `age_to`.
    pub(super) fn part(&self) -> Part {
        let upper = self.upper.as_deref().unwrap_or("");
        let stem = self.column.rsplit_once(['_', ' ']).map(|(stem, _)| stem);
        let name = stem
            .filter(|stem| upper.starts_with(stem))
            .unwrap_or(&self.column);
        Part {
            name: name.to_owned(),
            is_band: self.upper.is_some(),
            outside: self.outside,
        }
    }
}

/// Describes a parameter table, to [`load`](Self::load) it as a [`Lookup`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Layout {
    keys: Vec<Key>,
    value: Option<String>,
    outside_columns: Outside,
    per: f64,
    probabilities: bool,
}

impl Layout {
    /// A table whose rows are told apart by these keys, in the order of the look-up's key tuple.
    pub fn by(keys: impl IntoIterator<Item = Key>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            value: None,
            outside_columns: Outside::Error,
            per: 1.0,
            probabilities: false,
        }
    }

    /// Names the value column of a `Lookup<K>`. Needed only if several columns hold numbers.
    pub fn value(self, column: impl Into<String>) -> Self {
        Self {
            value: Some(column.into()),
            ..self
        }
    }

    /// Sets the rule for a year or category that has no column.
    pub fn outside_columns(self, outside_columns: Outside) -> Self {
        Self {
            outside_columns,
            ..self
        }
    }

    /// Divides the table's values, as for deaths per 100,000.
    pub fn per(self, per: f64) -> Self {
        Self { per, ..self }
    }

    /// Requires every value to lie from 0 to 1.
    pub fn probabilities(self) -> Self {
        Self {
            probabilities: true,
            ..self
        }
    }

    /// Reads and checks the table. `K` is the key of a row. `C` is what heads the value columns,
    /// such as `i32` for years or an enum, or `()` for a single value column.
    pub fn load<K, C>(&self, source: &Source) -> Result<Lookup<K, C>, ReadError>
    where
        K: Serialize + DeserializeOwned,
        C: Serialize + DeserializeOwned,
    {
        let lower = self.keys.iter().map(|key| key.column.as_str());
        let upper = self.keys.iter().filter_map(|key| key.upper.as_deref());
        let wanted: Vec<_> = lower.chain(upper).chain(self.value.as_deref()).collect();
        let (grid, positions) = Grid::read(source, &wanted)?;
        let rows = self.rows::<K>(&grid, &positions)?;
        let columns = self.columns::<C>(&grid, &positions)?;

        let mut labels: Vec<_> = rows
            .entries
            .iter()
            .map(|entry| entry.label.clone())
            .collect();
        let mut defaults = Vec::new();
        for key in &self.keys {
            if let Some(value) = self.default(&grid, key.outside)? {
                labels.push(format!("{} outside the table", key.part().name));
                defaults.push(value);
            }
        }
        let mut values = Vec::new();
        for column in &columns.entries {
            for row in &rows.entries {
                let (row, column) = (row.position, column.position);
                let value = self.check(grid.number(row, column)? / self.per);
                values.push(value.map_err(|problem| grid.error(row, column, problem))?);
            }
            values.extend(&defaults);
        }
        if let Some(value) = self.default(&grid, self.outside_columns)? {
            values.extend(rows.entries.iter().map(|_| value).chain(defaults));
        }
        Ok(Lookup {
            rows: rows.index,
            columns: columns.index,
            values,
            labels,
            types: PhantomData,
        })
    }

    fn check(&self, value: f64) -> Result<f64, String> {
        if self.probabilities && !(0.0..=1.0).contains(&value) {
            return Err(format!(
                "{value} is not a probability; write a number from 0 to 1"
            ));
        }
        match value.is_finite() {
            true => Ok(value),
            false => Err(format!(
                "the layout gives {value}; correct its `per` or its rule"
            )),
        }
    }

    fn default(&self, grid: &Grid, outside: Outside) -> Result<Option<f64>, ReadError> {
        let Outside::Value(value) = outside else {
            return Ok(None);
        };
        let blame = |problem| {
            grid.origin()
                .error(format_args!("outside the table, {problem}"))
        };
        self.check(value).map(Some).map_err(blame)
    }

    /// `positions` has each key's column, then the upper column of each band.
    fn rows<K: Serialize + DeserializeOwned>(
        &self,
        grid: &Grid,
        positions: &[usize],
    ) -> Result<Side, ReadError> {
        let (lower, upper) = positions.split_at(self.keys.len());
        let parts: Vec<_> = self.keys.iter().map(Key::part).collect();
        let mut entries = Vec::new();
        for row in grid.rows() {
            let mut entry = Entry::new(row, &grid.get::<K>(row, lower)?, &parts, grid)?;
            let bands = (0..parts.len()).filter(|&part| parts[part].is_band);
            for (part, &column) in bands.zip(upper) {
                let (from, to) = (entry.spans[part].0, grid.get(row, &[column])?);
                if to < from {
                    let problem = format!("the band runs from {from} down to {to}; swap its ends");
                    return Err(grid.error(row, column, problem));
                }
                entry.spans[part].1 = to;
            }
            entry.describe(&parts);
            entries.push(entry);
        }
        Side::new(grid, parts, entries, |first, second| {
            let problem = format!(
                "{} repeats or overlaps {} in row {}; give each key one row",
                second.label,
                first.label,
                grid.row_number(first.position)
            );
            grid.origin()
                .error(problem)
                .in_row(grid.row_number(second.position))
        })
    }

    fn columns<C: Serialize + DeserializeOwned>(
        &self,
        grid: &Grid,
        taken: &[usize],
    ) -> Result<Side, ReadError> {
        let mut candidates = grid.other_columns(taken);
        if self.value.is_some() {
            candidates = taken[taken.len() - 1..].to_vec();
        }
        let mut parts = Vec::new();
        let mut entries = Vec::new();
        for &column in &candidates {
            match grid.heading::<C>(column) {
                // Any name is a `()`, so there the numbers tell values from notes.
                Ok(key) if code::parts(&key).is_ok_and(|parts| parts.is_empty()) => {
                    if candidates.len() == 1 || grid.has_numbers(column) {
                        entries.push(Entry::new(column, &key, &[], grid)?);
                    }
                }
                Ok(key) => {
                    let outside = self.outside_columns;
                    parts = vec![Part {
                        name: "column".to_owned(),
                        is_band: false,
                        outside,
                    }];
                    entries.push(Entry::new(column, &key, &parts, grid)?);
                }
                // A rule would hide a mistyped heading; without one, the look-up names it.
                Err(error)
                    if self.outside_columns != Outside::Error && grid.has_numbers(column) =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        if entries.is_empty() {
            let others: Vec<_> = candidates.iter().map(|&column| grid.name(column)).collect();
            return Err(grid.origin().error(format_args!(
                "no column holds values (besides the keys there are {}); add one for each year \
                 or category, headed by it alone",
                names::list(&others)
            )));
        }
        let remedy = match parts.is_empty() {
            true => "name the value column in the layout",
            false => "delete one",
        };
        Side::new(grid, parts, entries, |first, second| {
            let first = grid.name(first.position);
            grid.heading_error(
                second.position,
                format_args!("column `{first}` serves as well; {remedy}"),
            )
        })
    }
}
