//! Naming a table, and handing it to the reader of its format.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Origin, Part, ReadError};
use super::header::{Header, Request};
use super::names;
use super::row::{Binding, Row, field_names};
use crate::base::DataPath;

/// A table in a file or database. The file's extension gives the format.
///
/// In a scenario it is `(file: "persons.csv")`, relative to the scenario, with any options named
/// as the methods are: `(file: "inputs.xlsx", sheet: "persons")`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    file: DataPath,
    sheet: Option<String>,
    table: Option<String>,
    query: Option<String>,
    pub(super) separator: Option<char>,
    pub(super) decimal: Option<char>,
    pub(super) encoding: Option<String>,
    #[serde(default)]
    may_lack: Vec<String>,
}

impl Source {
    /// The table in this file. Of several sheets or tables, it is the one with the columns read.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            file: DataPath::new(path),
            ..Self::default()
        }
    }

    /// The file called `name` in `folder`, whatever its format. It is an error if there is none,
    /// or more than one.
    pub fn find(folder: impl AsRef<Path>, name: &str) -> Result<Self, ReadError> {
        let folder = folder.as_ref();
        let origin = Origin {
            file: folder.to_owned(),
            part: None,
        };
        let listed = if folder.as_os_str().is_empty() {
            Path::new(".")
        } else {
            folder
        };
        let mut files = std::fs::read_dir(listed)
            .and_then(|entries| {
                entries
                    .map(|entry| Ok(entry?.file_name()))
                    .collect::<Result<Vec<_>, _>>()
            })
            .map_err(|cause| {
                origin.error(format_args!(
                    "cannot open the folder ({cause}); check the path"
                ))
            })?;
        files.sort();
        let tables: Vec<_> = (files.iter().filter_map(|file| file.to_str()))
            .filter_map(|file| Some((file, Format::of(file)?.0)))
            .collect();
        let found: Vec<_> = (tables.iter())
            .filter_map(|&(file, stem)| (names::fold(stem) == names::fold(name)).then_some(file))
            .collect();
        match found[..] {
            [file] => Ok(Self::file(folder.join(file))),
            [] => Err(origin.error(format_args!(
                "no table is called `{name}` ({}); add a file such as {name}.csv",
                names::suggest(
                    name,
                    &tables.iter().map(|table| table.1).collect::<Vec<_>>()
                )
            ))),
            _ => Err(origin.error(format_args!(
                "the table `{name}` could be any of {}; keep only one in the folder",
                names::list(&found)
            ))),
        }
    }

    /// Reads this sheet of a workbook.
    pub fn sheet(self, name: impl Into<String>) -> Self {
        Self {
            sheet: Some(name.into()),
            ..self
        }
    }

    /// Reads this table or view of a database.
    pub fn table(self, name: impl Into<String>) -> Self {
        Self {
            table: Some(name.into()),
            ..self
        }
    }

    /// Reads the result of this query on a database, which is opened read-only.
    pub fn query(self, sql: impl Into<String>) -> Self {
        Self {
            query: Some(sql.into()),
            ..self
        }
    }

    /// States what separates the cells of a text file, in place of detecting it.
    pub fn separator(self, separator: char) -> Self {
        Self {
            separator: Some(separator),
            ..self
        }
    }

    /// States the decimal mark, `'.'` or `','`, which settles what `1.234` and `1,234` mean.
    pub fn decimal(self, mark: char) -> Self {
        Self {
            decimal: Some(mark),
            ..self
        }
    }

    /// States the encoding of a text file, such as `"windows-1250"`, in place of detecting it.
    pub fn encoding(self, label: impl Into<String>) -> Self {
        Self {
            encoding: Some(label.into()),
            ..self
        }
    }

    /// Lets the table lack the column of an `Option` field, which is then `None` in every row.
    pub fn may_lack(mut self, field: impl Into<String>) -> Self {
        self.may_lack.push(field.into());
        self
    }

    /// The path of the file.
    pub fn path(&self) -> &Path {
        &self.file
    }

    /// Reads every row into a struct whose fields are named after columns.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Vec<T>, ReadError> {
        let mut values = Vec::new();
        self.for_each(|value, row| row.keep(&mut values, value))?;
        Ok(values)
    }

    /// Streams the rows to `visit`, stopping at the first error. `visit` can refuse a row with
    /// [`Row::error`], or keep [`Row::number`] to blame it later through the returned [`Origin`].
    pub fn for_each<T: DeserializeOwned>(
        &self,
        mut visit: impl FnMut(T, &Row<'_>) -> Result<(), ReadError>,
    ) -> Result<Origin, ReadError> {
        self.for_each_with([], |value, row, []| visit(value, row))
    }

    /// Also requires the `others` that are named, and gives `visit` their places for [`Row::get`].
    pub(crate) fn for_each_with<T: DeserializeOwned, const N: usize>(
        &self,
        others: [Option<&str>; N],
        mut visit: impl FnMut(T, &Row<'_>, [Option<usize>; N]) -> Result<(), ReadError>,
    ) -> Result<Origin, ReadError> {
        let fields = field_names::<T>().ok_or_else(|| {
            self.origin().error(format_args!(
                "rows cannot become `{}`; use a struct with named fields and no `flatten`",
                std::any::type_name::<T>()
            ))
        })?;
        let wanted: Vec<_> = (fields.iter().chain(others.iter().flatten()).copied()).collect();
        let (wanted, mut binding) = (&wanted[..], None);
        let visit = &mut |row: &Row<'_>| {
            let (binding, places) = match &mut binding {
                Some(binding) => binding,
                none => {
                    let mut places = [None; N];
                    for (place, name) in places.iter_mut().zip(others) {
                        *place = name.map(|name| row.header.require(name)).transpose()?;
                    }
                    none.insert((Binding::new::<T>(fields, &self.may_lack, row)?, places))
                }
            };
            visit(binding.read(row)?, row, *places)
        };
        let mut request = Request {
            source: self,
            wanted,
            reads_others: false,
            visit,
        };
        let header = request.scan()?;
        // With no row to show it, this is how a file that is no such table at all is noticed.
        match wanted.first() {
            Some(name) if request.score(&header.names) == 0 => {
                Err(header.missing(name, "add or rename one"))
            }
            _ => Ok(header.origin),
        }
    }

    pub(super) fn origin(&self) -> Origin {
        Origin {
            file: self.file.to_path_buf(),
            part: self.parts().next(),
        }
    }

    pub(super) fn open(&self) -> Result<File, ReadError> {
        // A pipe or a device may never end, and every format reads some part twice.
        let opened = self
            .file
            .metadata()
            .and_then(|found| match found.is_file() {
                true => File::open(&self.file),
                false => Err(std::io::Error::other("it is a folder, a pipe or a device")),
            });
        opened.map_err(|cause| {
            self.origin().error(format_args!(
                "cannot open the file ({cause}); check the path"
            ))
        })
    }

    fn parts(&self) -> impl Iterator<Item = Part> {
        (self.sheet.clone().map(Part::Sheet).into_iter())
            .chain(self.table.clone().map(Part::Table))
            .chain(self.query.clone().map(Part::Query))
    }

    /// The file's format, if the options suit it.
    fn format(&self) -> Result<Format, &'static str> {
        let name = self.file.file_name().unwrap_or_default().to_string_lossy();
        let (_, format) = Format::of(&name).ok_or(
            "the extension is not that of a table; use .csv, .tsv or .txt (each also with .gz), \
             .xlsx, .xls, .ods, .parquet, .dta, .sqlite or .db",
        )?;
        if self.decimal.is_some_and(|mark| !matches!(mark, '.' | ',')) {
            return Err("`decimal` must be '.' or ','");
        }
        let is_text = matches!(format, Format::Text | Format::GzippedText);
        if !is_text && (self.separator.is_some() || self.encoding.is_some()) {
            return Err("`separator` and `encoding` are for text files; leave them out");
        }
        match (format, &self.parts().collect::<Vec<_>>()[..]) {
            (_, [])
            | (Format::Workbook, [Part::Sheet(_)])
            | (Format::Sqlite, [Part::Table(_) | Part::Query(_)]) => Ok(format),
            _ => Err(
                "only a workbook takes a `sheet`, and only a database a `table` or else a \
                      `query`; leave out what does not apply",
            ),
        }
    }
}

#[derive(Clone, Copy)]
enum Format {
    Text,
    GzippedText,
    Workbook,
    Parquet,
    Stata,
    Sqlite,
}

impl Format {
    /// The name without its extension, and the format that the extension stands for.
    fn of(file_name: &str) -> Option<(&str, Self)> {
        let (stem, extension) = file_name.rsplit_once('.')?;
        let format = match extension.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" | "txt" => Self::Text,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Workbook,
            "parquet" | "pq" => Self::Parquet,
            "dta" => Self::Stata,
            "sqlite" | "sqlite3" | "db" => Self::Sqlite,
            "gz" if let Some((stem, Self::Text)) = Self::of(stem) => {
                return Some((stem, Self::GzippedText));
            }
            _ => return None,
        };
        Some((stem, format))
    }

    fn feature(self) -> &'static str {
        match self {
            Self::Text | Self::GzippedText => "tables",
            Self::Workbook => "spreadsheets",
            Self::Parquet => "parquet",
            Self::Stata => "stata",
            Self::Sqlite => "sqlite",
        }
    }
}

impl Request<'_> {
    /// Visits every row, then gives the header.
    pub fn scan(&mut self) -> Result<Header, ReadError> {
        let origin = self.source.origin();
        match self
            .source
            .format()
            .map_err(|problem| origin.error(problem))?
        {
            Format::Text => super::text::scan(self, false),
            Format::GzippedText => super::text::scan(self, true),
            #[cfg(feature = "spreadsheets")]
            Format::Workbook => super::workbook::scan(self),
            #[cfg(feature = "parquet")]
            Format::Parquet => super::parquet::scan(self),
            #[cfg(feature = "stata")]
            Format::Stata => super::stata::scan(self),
            #[cfg(feature = "sqlite")]
            Format::Sqlite => super::sqlite::scan(self),
            #[allow(unreachable_patterns, reason = "reached only when a feature is off")]
            format => Err(origin.error(format_args!(
                "this build cannot read the format; turn on evenfall's `{}` feature, or save the \
                 table as CSV",
                format.feature()
            ))),
        }
    }
}
