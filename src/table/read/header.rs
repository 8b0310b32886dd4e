//! A table's column names: finding them below a title, and choosing among sheets by them.

use super::cell::Cell;
use super::error::{Origin, ReadError};
use super::names;
use super::number::Decimal;
use super::row::Row;
use super::source::Source;

/// The header is sought among this many rows at the top.
pub(super) const TITLE_ROWS: usize = 100;
/// This many rows at the top show the decimal mark.
const SAMPLE_ROWS: usize = 1000;
/// Or fewer, if they hold this many cells.
const SAMPLE_CELLS: usize = 4_000_000;

/// What a format is asked for.
pub(super) struct Request<'a> {
    pub source: &'a Source,
    /// The columns by which the header, and the sheet if none is named, are recognised.
    pub wanted: &'a [&'a str],
    /// Whether other columns will be read as well.
    pub reads_others: bool,
    pub visit: &'a mut dyn FnMut(&Row<'_>) -> Result<(), ReadError>,
}

#[derive(Debug)]
pub(super) struct Header {
    pub origin: Origin,
    /// Empty for a column without a name.
    pub names: Vec<String>,
    /// Where the names stand, in text and sheets. Other formats have a schema, and real nulls.
    pub row: Option<u64>,
    pub decimal: Decimal,
    /// Per column, a bit for each marker such as `NA` that its field has refused as a value.
    pub missing_markers: Vec<std::cell::Cell<u8>>,
}

impl Header {
    pub fn new(source: &Source, origin: Origin, names: Vec<String>) -> Self {
        Self {
            origin,
            missing_markers: vec![Default::default(); names.len()],
            names,
            row: None,
            decimal: source.decimal.map_or(Decimal::Assumed, Decimal::Declared),
        }
    }

    pub fn error(&self, problem: impl std::fmt::Display) -> ReadError {
        let error = self.origin.error(problem);
        match self.row {
            Some(row) => error.in_row(row),
            None => error,
        }
    }

    /// The column of that name, if there is one.
    pub fn find(&self, name: &str) -> Result<Option<usize>, ReadError> {
        match names::matches(name, &self.names)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [first, second, ..] => Err(self.error(format_args!(
                "columns {} and {} are both called `{name}`; rename or delete one",
                first + 1,
                second + 1
            ))),
        }
    }

    /// The column of that name, which there must be.
    pub fn require(&self, name: &str) -> Result<usize, ReadError> {
        (self.find(name)?).ok_or_else(|| self.missing(name, "add or rename one"))
    }

    pub fn missing(&self, name: &str, remedy: &str) -> ReadError {
        let named: Vec<_> = self.names.iter().filter(|name| !name.is_empty()).collect();
        self.error(format_args!(
            "no such column ({}); {remedy}",
            names::suggest(name, &named)
        ))
        .in_column(name)
    }
}

/// A row of text or of a sheet, with its number.
pub(super) type Line<'a> = (u64, Vec<Cell<'a>>);

/// The rows at the top, each of which takes the memory of so many `cells`.
pub(super) fn sample<T>(
    rows: &mut impl Iterator<Item = Result<T, ReadError>>,
    cells: impl Fn(&T) -> usize,
) -> Result<Vec<T>, ReadError> {
    let (mut top, mut held) = (Vec::new(), 0);
    while top.len() < SAMPLE_ROWS
        && held < SAMPLE_CELLS
        && let Some(row) = rows.next().transpose()?
    {
        held += cells(&row);
        top.push(row);
    }
    Ok(top)
}

fn names_in(cells: &[Cell<'_>]) -> Vec<String> {
    cells
        .iter()
        .map(|cell| cell.text().unwrap_or_default().into_owned())
        .collect()
}

impl Request<'_> {
    /// How many of the wanted columns are among these names.
    pub fn score(&self, names: &[String]) -> usize {
        let folded: Vec<_> = names.iter().map(|name| names::fold(name)).collect();
        self.wanted
            .iter()
            .filter(|name| folded.contains(&names::fold(name)))
            .count()
    }

    /// The position and score of the first line that names the most wanted columns. A word that
    /// stands alone may be a title, so it gives way to a fuller line that names as many.
    pub fn best_line(&self, top: &[Line<'_>]) -> Option<(usize, usize)> {
        let mut best = None;
        for (position, (_, cells)) in top.iter().enumerate().take(TITLE_ROWS) {
            let score = self.score(&names_in(cells));
            let is_full = cells.iter().filter(|cell| **cell != Cell::Empty).count() > 1;
            let rank = (score, is_full && score > 0);
            if best.is_none_or(|(_, highest)| rank > highest) {
                best = Some((position, rank));
            }
            if score == self.wanted.len() && is_full {
                break;
            }
        }
        best.map(|(position, (score, _))| (position, score))
    }

    /// The header among the top lines, none of them blank, and its position there.
    pub fn header_in(
        &self,
        origin: Origin,
        top: &[Line<'_>],
        decimal: Decimal,
    ) -> Result<(Header, usize), ReadError> {
        let Some((position, _)) = self.best_line(top) else {
            return Err(origin.error("it is empty; a table starts with a row of column names"));
        };
        let mut header = Header::new(self.source, origin, names_in(&top[position].1));
        header.row = Some(top[position].0);
        if self.source.decimal.is_none() {
            let read: Vec<_> = (header.names.chunks(1))
                .map(|name| self.reads_others || self.score(name) > 0)
                .collect();
            let cells = top[position + 1..]
                .iter()
                .flat_map(|(_, cells)| cells.iter().zip(&read));
            let texts = cells.filter_map(|cell| match cell {
                (Cell::Text(text), true) => Some(text),
                _ => None,
            });
            header.decimal = Decimal::seen_in(texts, decimal);
        }
        Ok((header, position))
    }
}

/// The position of the one sheet or table that has the wanted columns, given each one's score. One
/// that has over half as many as the best is a rival.
#[cfg(any(feature = "spreadsheets", feature = "sqlite"))]
pub(super) fn choose(
    origin: &Origin,
    kind: &str,
    scores: &[(String, usize)],
) -> Result<usize, ReadError> {
    let best = scores.iter().map(|(_, score)| *score).max().unwrap_or(0);
    let rivals: Vec<_> = (0..scores.len())
        .filter(|&i| best == 0 || scores[i].1 * 2 > best)
        .collect();
    match rivals[..] {
        [only] => Ok(only),
        [] => Err(origin.error(format_args!("it has no {kind} with anything in it"))),
        _ => Err(origin.error(format_args!(
            "the {kind} could be any of {}; name one with `{kind}: \"...\"`",
            names::list(&rivals.iter().map(|&i| &scores[i].0).collect::<Vec<_>>())
        ))),
    }
}

/// Notices a row of totals, which would pass for data where its label falls in a column that is
/// text or is not read. A label that recurs, or is not in the last row, is a category.
#[derive(Default)]
pub(super) struct Totals {
    count: usize,
    last_row: Option<u64>,
}

impl Totals {
    /// Passes a row on. If a row labelled as totals is refused, the label is the likely cause.
    pub fn visit(&mut self, request: &mut Request<'_>, row: &Row<'_>) -> Result<(), ReadError> {
        let labels = ["total", "totals", "total:", "grand total", "sum"];
        let mut cells = (0..row.header.names.len()).map(|column| row.cell(column));
        let labelled = matches!(cells.find(|cell| !matches!(cell, Cell::Empty)), Some(Cell::Text(text))
            if labels.iter().any(|label| label.eq_ignore_ascii_case(&text)));
        self.count += usize::from(labelled);
        self.last_row = labelled.then_some(row.number);
        (request.visit)(row).map_err(|error| match labelled {
            true => error.with_note("if the row holds totals, delete it"),
            false => error,
        })
    }

    pub fn check(&self, origin: &Origin) -> Result<(), ReadError> {
        match self.last_row {
            Some(row) if self.count == 1 => Err(origin
                .error("the last row looks like totals; delete it or, if it is data, move it up")
                .in_row(row)),
            _ => Ok(()),
        }
    }
}
