//! The rows not yet handed to the format, stored by column.
//!
//! The first row fixes the columns. A column's first value that is not empty fixes its kind.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;

use super::WriteProblem;
use super::row::{Misfit, RowSplitter};

/// A batch is full at this many cells or bytes of text, however few its rows.
const MAX_CELLS: usize = 2 << 20;
const MAX_TEXT: usize = 16 << 20;
/// So many of an enum's names are stored once per batch, and not once per cell.
const VARIANTS: usize = 32;

/// One cell, for rows whose types are known only at run time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value<'a> {
    /// No value, as `None` is.
    Empty,
    /// True or false.
    Bool(bool),
    /// Any integer type that fits `i64`.
    Integer(i64),
    /// A `u64` or `usize`.
    Unsigned(u64),
    /// An `f32`.
    Float32(f32),
    /// An `f64`.
    Float(f64),
    /// A string, a character or the name of an enum's variant.
    Text(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Every cell so far was empty.
    Unknown,
    Bool,
    Integer,
    Unsigned,
    Float32,
    Float,
    Text,
}

pub(super) struct Column {
    pub name: String,
    pub kind: Kind,
    /// Per row, 1 for a value and 0 for none, as Parquet's definition levels are.
    pub present: Vec<i16>,
    /// Per value, its bits; for text, its number among the [`texts`](Self::texts).
    pub bits: Vec<u64>,
    pub text: String,
    /// Where each text starts in `text`, and then where the last ends.
    pub starts: Vec<usize>,
    /// By a variant's index, the name that last came with it and that text's number.
    variants: [Option<(&'static str, u64)>; VARIANTS],
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: Kind::Unknown,
            present: Vec::new(),
            bits: Vec::new(),
            text: String::new(),
            starts: vec![0],
            variants: [None; _],
        }
    }

    #[inline(always)]
    fn push(&mut self, value: Value) -> Result<(), Misfit> {
        self.present.push(i16::from(!matches!(value, Value::Empty)));
        let (kind, bits) = match value {
            Value::Empty => return Ok(()),
            Value::Bool(value) => (Kind::Bool, value.into()),
            Value::Integer(value) => (Kind::Integer, value.cast_unsigned()),
            Value::Unsigned(value) => (Kind::Unsigned, value),
            Value::Float32(value) => (Kind::Float32, value.to_bits().into()),
            Value::Float(value) => (Kind::Float, value.to_bits()),
            Value::Text(value) => {
                self.text.push_str(value);
                self.starts.push(self.text.len());
                (Kind::Text, self.starts.len() as u64 - 2)
            }
        };
        self.bits.push(bits);
        if kind == self.kind {
            return Ok(());
        }
        self.set_kind(kind)
    }

    #[cold]
    fn set_kind(&mut self, new: Kind) -> Result<(), Misfit> {
        match std::mem::replace(&mut self.kind, new) {
            Kind::Unknown => Ok(()),
            old => Err(Misfit(format!(
                "column {:?} changes from {old:?} to {new:?}; give it one type",
                self.name
            ))),
        }
    }

    /// The texts that the values refer to. They may repeat.
    #[cfg(feature = "parquet")]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        (self.starts.array_windows()).map(|&[start, end]| &self.text[start..end])
    }

    #[inline]
    pub fn span_of_text(&self, number: u64) -> Range<usize> {
        self.starts[number as usize]..self.starts[number as usize + 1]
    }

    /// One value per row.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let mut bits = self.bits.iter().copied();
        self.present.iter().map(move |&present| {
            let Some(bits) = (present == 1).then(|| bits.next()).flatten() else {
                return Value::Empty;
            };
            match self.kind {
                Kind::Unknown => Value::Empty,
                Kind::Bool => Value::Bool(bits == 1),
                Kind::Integer => Value::Integer(bits.cast_signed()),
                Kind::Unsigned => Value::Unsigned(bits),
                Kind::Float32 => Value::Float32(f32::from_bits(bits as u32)),
                Kind::Float => Value::Float(f64::from_bits(bits)),
                Kind::Text => Value::Text(&self.text[self.span_of_text(bits)]),
            }
        })
    }
}

#[derive(Default)]
pub(super) struct Batch {
    columns: Vec<Column>,
    columns_fixed: bool,
    /// The column that the next cell goes into.
    cursor: usize,
    rows: usize,
    text_bytes: usize,
    rows_ever: u64,
}

impl Batch {
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn is_full(&self, max_rows: usize) -> bool {
        self.rows >= max_rows
            || self.rows * self.columns.len() >= MAX_CELLS
            || self.text_bytes >= MAX_TEXT
    }

    pub fn add_columns(&mut self, names: impl IntoIterator<Item: AsRef<str>>) {
        assert!(!self.columns_fixed, "name columns before the first row");
        let names = names.into_iter();
        self.columns
            .extend(names.map(|name| Column::new(name.as_ref())));
    }

    /// Keeps the names and kinds of a row, but not the row.
    pub fn learn(&mut self, example: &impl Serialize) -> Result<(), WriteProblem> {
        assert!(self.rows_ever == 0, "name columns before the first row");
        self.push_row(example)?;
        self.rows_ever = 0;
        self.clear();
        Ok(())
    }

    pub fn push_row(&mut self, row: &(impl Serialize + ?Sized)) -> Result<(), WriteProblem> {
        self.cursor = 0;
        self.rows += 1;
        self.rows_ever += 1;
        let outcome = row.serialize(RowSplitter::new(self));
        let cause = match (outcome, self.columns.get(self.cursor)) {
            (Ok(()), None) if self.columns_fixed && self.cursor > 0 => return Ok(()),
            (Ok(()), None) if self.cursor > 0 => return self.fix_columns(),
            (Ok(()), None) => "it has no columns".to_owned(),
            (Ok(()), Some(column)) => format!("it ends before column {:?}", column.name),
            (Err(Misfit(cause)), _) => cause,
        };
        let row = self.rows_ever;
        Err(WriteProblem::Row { row, cause })
    }

    #[inline(always)]
    pub fn push_cell(&mut self, name: Option<&str>, value: Value) -> Result<(), Misfit> {
        if let Value::Text(text) = value {
            self.text_bytes += text.len();
        }
        self.next_column(name)?.push(value)
    }

    /// As `push_cell` with the text `variant`.
    #[inline(always)]
    pub fn push_variant(
        &mut self,
        name: Option<&str>,
        index: u32,
        variant: &'static str,
    ) -> Result<(), Misfit> {
        let (column, index) = (self.next_column(name)?, index as usize % VARIANTS);
        match column.variants[index] {
            Some((known, number)) if std::ptr::eq(known, variant) || known == variant => {
                column.present.push(1);
                column.bits.push(number);
            }
            _ => {
                std::hint::cold_path();
                column.push(Value::Text(variant))?;
                column.variants[index] = column.bits.last().map(|&number| (variant, number));
                self.text_bytes += variant.len();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn next_column(&mut self, name: Option<&str>) -> Result<&mut Column, Misfit> {
        let expected = self.columns.get(self.cursor);
        if expected.is_none_or(|column| name.is_some_and(|name| name != column.name)) {
            self.add_unexpected(name)?;
        }
        self.cursor += 1;
        Ok(&mut self.columns[self.cursor - 1])
    }

    #[cold]
    fn add_unexpected(&mut self, name: Option<&str>) -> Result<(), Misfit> {
        let number = self.cursor + 1;
        Err(Misfit(match (name, self.columns.get(self.cursor)) {
            (Some(name), Some(Column { name: old, .. })) => {
                format!("column {number} is {old:?}, but this row has {name:?} there")
            }
            _ if self.columns_fixed => format!("it goes on past column {}, the last", self.cursor),
            (None, _) => format!("column {number} has no name; give it one with `with_columns`"),
            (Some(name), None) => {
                self.columns.push(Column::new(name));
                return Ok(());
            }
        }))
    }

    /// Names must differ in more than case, since SQLite and DuckDB ignore it.
    pub fn fix_columns(&mut self) -> Result<(), WriteProblem> {
        if std::mem::replace(&mut self.columns_fixed, true) {
            return Ok(());
        }
        let mut seen = BTreeSet::new();
        let mut names = self.columns.iter().map(|column| &column.name);
        match names.find(|name| !seen.insert(name.to_ascii_lowercase())) {
            Some(name) => Err(WriteProblem::RepeatedColumn(name.clone())),
            None => Ok(()),
        }
    }

    pub fn clear(&mut self) {
        (self.rows, self.text_bytes) = (0, 0);
        for column in &mut self.columns {
            column.present.clear();
            column.bits.clear();
            column.text.clear();
            column.starts.truncate(1);
            column.variants = [None; _];
        }
    }
}
