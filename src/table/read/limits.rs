//! How much a file may ask for, so that a small one cannot take all the time or memory there is.

use std::io;

/// The rows of a Parquet file, which can claim any number in a few bytes.
#[cfg(feature = "parquet")]
pub(super) const MAX_ROWS: i64 = 1_000_000_000;
/// The bytes of one row of text.
pub(super) const MAX_ROW_BYTES: usize = 4 << 20;
/// The cells of a sheet, empty ones included. It is calamine's limit for the formats it holds whole.
#[cfg(feature = "spreadsheets")]
pub(super) const MAX_CELLS: usize = 100_000_000;
/// The cells of a table that is held whole, at 32 bytes each and their text.
pub(super) const MAX_HELD_CELLS: usize = 20_000_000;

/// Any compressed file may unpack to this many bytes.
const ALWAYS_UNPACKED: u64 = 64 << 20;
/// Real tables shrink 3 to 50 times, and one repeated byte 1,000 times.
const MAX_EXPANSION: u64 = 250;

/// The most bytes that `packed` bytes may unpack to.
pub(super) fn unpacked_limit(packed: u64) -> u64 {
    packed.saturating_mul(MAX_EXPANSION).max(ALWAYS_UNPACKED)
}

pub(super) fn unpacks_too_far() -> io::Error {
    past_limit(format!(
        "it unpacks to over {MAX_EXPANSION} times its size; if it is a real table, save it as \
         plain CSV"
    ))
}

/// An error whose message already holds the remedy.
pub(super) fn past_limit(problem: String) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, problem)
}
