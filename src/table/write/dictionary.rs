//! Parquet pages for a column of a few labels, such as an enum's variants.
//!
//! The parquet crate takes such a column only as one counted byte buffer per cell, which it then
//! hashes. That took longer than all else in a panel, and a [`Column`] has its labels numbered
//! already. The layouts are those of Parquet's `Encodings.md`.

use bytes::Bytes;
use indexmap::IndexSet;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use rustc_hash::FxBuildHasher;

use super::batch::Column;

/// The pages are not compressed, so a longer dictionary is left to the parquet crate.
const MAX_DICTIONARY: usize = 4 << 10;
/// 63 groups of eight: the most whose count fits a header of one byte.
const RUN: usize = 504;

/// A column's chunk and its description, if it holds from 1 to 256 distinct texts.
pub(super) fn chunk(
    column: &Column,
    descriptor: ColumnDescPtr,
) -> Result<Option<(Bytes, ColumnCloseResult)>> {
    let (mut labels, mut dictionary) = (IndexSet::with_hasher(FxBuildHasher), Vec::new());
    let mut codes = Vec::new();
    for text in column.texts() {
        let (code, is_new) = labels.insert_full(text);
        if is_new {
            dictionary.extend((text.len() as u32).to_le_bytes());
            dictionary.extend(text.as_bytes());
        }
        match u8::try_from(code) {
            Ok(code) if dictionary.len() <= MAX_DICTIONARY => codes.push(code),
            _ => return Ok(None),
        }
    }
    let Some(&highest) = codes.iter().max() else {
        return Ok(None);
    };

    let levels = pack(&column.present, 1, |level| level as u8);
    let width = highest.max(1).ilog2() as usize + 1;
    let values = pack(&column.bits, width, |text| codes[text as usize]);
    let length = (levels.len() as u32).to_le_bytes();
    let data = [&length[..], &levels, &[width as u8], &values].concat();

    let rows = column.present.len();
    let mut sink = TrackedWrite::new(Vec::new());
    let mut writer = SerializedPageWriter::new(&mut sink);
    let mut write = |page: Page| {
        let size = page.buffer().len();
        writer.write_page(CompressedPage::new(page, size))
    };
    write(Page::DictionaryPage {
        buf: dictionary.into(),
        num_values: labels.len() as u32,
        encoding: Encoding::PLAIN,
        is_sorted: false,
    })?;
    let data = write(Page::DataPage {
        buf: data.into(),
        num_values: rows as u32,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    })?;
    let pages = sink.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(descriptor)
        .set_encodings(vec![
            Encoding::PLAIN,
            Encoding::RLE,
            Encoding::RLE_DICTIONARY,
        ])
        .set_num_values(rows as i64)
        .set_total_compressed_size(pages.len() as i64)
        .set_total_uncompressed_size(pages.len() as i64)
        .set_dictionary_page_offset(Some(0))
        .set_data_page_offset(data.offset as i64)
        .build()?;
    Ok(Some((pages.into(), super::parquet::encoded(metadata))))
}

/// The hybrid of run lengths and bit packing, for codes of `width` bits, at most 8.
fn pack<T: Copy + Eq>(values: &[T], width: usize, code: impl Fn(T) -> u8) -> Vec<u8> {
    let mut bytes = Vec::new();
    for run in values.chunks(RUN) {
        if run.len() == RUN && run.iter().all(|&value| value == run[0]) {
            // Twice the count, in two groups of seven bits.
            bytes.extend([(RUN << 1) as u8 | 0x80, (RUN >> 6) as u8, code(run[0])]);
            continue;
        }
        bytes.push((run.len().div_ceil(8) << 1 | 1) as u8);
        for group in run.chunks(8) {
            let prepend = |word: u64, &value| word << width | u64::from(code(value));
            bytes.extend(&group.iter().rfold(0, prepend).to_le_bytes()[..width]);
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_gives_the_bytes_of_the_formats_example() {
        let packed = pack(&[0, 1, 2, 3, 4, 5, 6, 7], 3, |code| code);
        assert_eq!(packed, [3, 0b1000_1000, 0b1100_0110, 0b1111_1010]);
    }
}
