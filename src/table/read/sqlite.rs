//! A table, view or query of an SQLite database, which is never written to.

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Statement};

use super::cell::Cell;
use super::error::{Origin, Part, ReadError};
use super::header::{Header, Request, choose};
use super::names;
use super::row::Row;

pub(super) fn scan(request: &mut Request<'_>) -> Result<Header, ReadError> {
    let mut origin = request.source.origin();
    request.source.open()?;
    let (database, tables) = open(&origin).map_err(|cause| origin.unreadable(cause))?;
    let sql = match &origin.part {
        Some(Part::Query(sql)) => sql.clone(),
        Some(Part::Table(name)) => {
            let position = names::find(name, &tables).ok_or_else(|| {
                let hint = names::suggest(name, &tables);
                origin.error(format_args!("no such table ({hint}); name one of those"))
            })?;
            select_all(&tables[position])
        }
        _ => {
            let score = |name: &str| {
                let statement = database.prepare(&select_all(name));
                statement.map_or(0, |statement| request.score(&column_names(&statement)))
            };
            let scores: Vec<_> = tables
                .iter()
                .map(|name| (name.clone(), score(name)))
                .collect();
            let name = &tables[choose(&origin, "table", &scores)?];
            origin.part = Some(Part::Table(name.clone()));
            select_all(name)
        }
    };

    let failed = |cause| origin.error(format_args!("SQLite says: {cause}"));
    let mut statement = database.prepare(&sql).map_err(failed)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(origin.error("the query must only read; write one SELECT statement"));
    }
    let header = Header::new(request.source, origin.clone(), column_names(&statement));
    let mut rows = statement.query([]).map_err(failed)?;
    let mut number = 0;
    while let Some(row) = rows.next().map_err(failed)? {
        number += 1;
        let cells = &|column| match row.get_ref(column) {
            Ok(ValueRef::Null) => Cell::Empty,
            Ok(ValueRef::Integer(number)) => Cell::Whole(number),
            Ok(ValueRef::Real(number)) => Cell::Number(number),
            Ok(ValueRef::Text(bytes) | ValueRef::Blob(bytes)) => Cell::from_bytes(bytes),
            Err(cause) => Cell::Unreadable(cause.to_string().into()),
        };
        (request.visit)(&Row {
            header: &header,
            number,
            cells,
        })?;
    }
    Ok(header)
}

/// The database, and the names of its tables and views.
fn open(origin: &Origin) -> rusqlite::Result<(Connection, Vec<String>)> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(&origin.file, flags)?;
    // Otherwise a misspelt "column" in a query is taken for a string.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    let tables = database
        .prepare(
            "SELECT name FROM sqlite_schema \
             WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name",
        )?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    Ok((database, tables))
}

fn select_all(table: &str) -> String {
    format!("SELECT * FROM \"{}\"", table.replace('"', "\"\""))
}

fn column_names(statement: &Statement<'_>) -> Vec<String> {
    statement.column_names().map(str::to_owned).collect()
}
