//! Excel and OpenDocument workbooks. A sheet is held whole; a formula gives its saved result.

use std::fs::File;
use std::io::BufReader;

use calamine::{Data, Range, Reader, SheetType, Sheets};

use super::cell::Cell;
use super::error::{Origin, Part, ReadError};
use super::header::{Header, Line, Request, SAMPLE_ROWS, TITLE_ROWS, Totals, choose};
use super::names;
use super::number::Decimal;
use super::row::Row;

pub(super) fn scan(request: &mut Request<'_>) -> Result<Header, ReadError> {
    let mut origin = request.source.origin();
    request.source.open()?;
    let mut book = origin.decode(|| calamine::open_workbook_auto(&origin.file))?;
    let name = sheet_name(request, &origin, &mut book)?;
    origin.part = Some(Part::Sheet(name.clone()));
    let sheet = Sheet::read(&origin, &mut book, &name)?;

    let top: Vec<_> = sheet.lines().take(SAMPLE_ROWS).collect();
    let (header, position) = request.header_in(origin, &top, Decimal::Assumed)?;
    let mut totals = Totals::default();
    for (number, cells) in sheet.lines().skip(position + 1) {
        let cells = &|column: usize| cells[column].clone();
        totals.visit(
            request,
            &Row {
                header: &header,
                number,
                cells,
            },
        )?;
    }
    totals.check(&header.origin)?;
    Ok(header)
}

type Book = Sheets<BufReader<File>>;

fn sheet_name(
    request: &Request<'_>,
    origin: &Origin,
    book: &mut Book,
) -> Result<String, ReadError> {
    let mut sheets: Vec<_> = (book.sheets_metadata().iter())
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .map(|sheet| sheet.name.clone())
        .collect();
    if let Some(Part::Sheet(name)) = &origin.part {
        let position = names::find(name, &sheets).ok_or_else(|| {
            let hint = names::suggest(name, &sheets);
            origin.error(format_args!("no such sheet ({hint}); name one of those"))
        })?;
        return Ok(sheets.swap_remove(position));
    }
    if let [only] = &sheets[..] {
        return Ok(only.clone());
    }
    let mut scores = Vec::new();
    for name in sheets {
        let values = origin.decode(|| book.worksheet_range(&name))?;
        let sheet = Sheet {
            values,
            formulas: Range::empty(),
        };
        let top: Vec<_> = sheet.lines().take(TITLE_ROWS).collect();
        scores.extend(request.best_line(&top).map(|(_, score)| (name, score)));
    }
    let position = choose(origin, "sheet", &scores)?;
    Ok(scores.swap_remove(position).0)
}

struct Sheet {
    values: Range<Data>,
    formulas: Range<String>,
}

impl Sheet {
    fn read(origin: &Origin, book: &mut Book, name: &str) -> Result<Self, ReadError> {
        let values = origin.decode(|| book.worksheet_range(name))?;
        // Scripts write xlsx formulas without results, and those must not pass for empty cells.
        let formulas = match book {
            Sheets::Xlsx(book) => origin.decode(|| book.worksheet_formula(name))?,
            _ => Range::empty(),
        };
        Ok(Self { values, formulas })
    }

    /// The rows that are not blank, all of one width.
    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let (top, left) = self.values.start().unwrap_or_default();
        let (bottom, right) = self.values.end().unwrap_or_default();
        let bottom = bottom.max(self.formulas.end().unwrap_or_default().0);
        (top..=bottom)
            .map(move |row| -> Line<'_> {
                (
                    u64::from(row) + 1,
                    (left..=right)
                        .map(|column| self.cell((row, column)))
                        .collect(),
                )
            })
            .filter(|(_, cells)| cells.iter().any(|cell| *cell != Cell::Empty))
    }

    fn cell(&self, position: (u32, u32)) -> Cell<'_> {
        match self.values.get_value(position).unwrap_or(&Data::Empty) {
            Data::Int(number) => Cell::Whole(*number),
            Data::Float(number) if number.is_nan() => Cell::Empty,
            Data::Float(number) => Cell::Number(*number),
            Data::Bool(flag) => Cell::Bool(*flag),
            Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
                Cell::from_text(text)
            }
            Data::DateTime(date) if date.is_datetime() && (1.0..3e6).contains(&date.as_f64()) => {
                let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
                let text =
                    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}");
                Cell::Text(text.trim_end_matches("T00:00:00").to_owned().into())
            }
            Data::DateTime(_) => Cell::Unreadable(
                "the cell is formatted as a time; write a plain number in the model's unit".into(),
            ),
            Data::Error(error) => {
                Cell::Unreadable(format!("the formula gives {error}; mend the formula").into())
            }
            Data::Empty => match self.formulas.get_value(position) {
                Some(formula) if !formula.is_empty() => Cell::Unreadable(
                    "the formula has no saved result; open and save the file in a spreadsheet \
                     program"
                        .into(),
                ),
                _ => Cell::Empty,
            },
        }
    }
}
