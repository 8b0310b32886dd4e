//! From a file's bytes to UTF-8 text whose lines end in a line feed.

use std::fs::File;
use std::io::{self, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::error::ReadError;
use super::limits::{unpacked_limit, unpacks_too_far};
use super::names::quote;
use super::source::Source;

pub(super) const CHUNK: u64 = 1 << 16;

pub(super) fn open(source: &Source, gzipped: bool) -> Result<impl Read + use<>, ReadError> {
    let origin = source.origin();
    let bytes = || -> Result<Box<dyn Read>, ReadError> {
        let file = source.open()?;
        Ok(match gzipped {
            true => Box::new(Unpacked(MultiGzDecoder::new(file), 0)),
            false => Box::new(file),
        })
    };
    let encoding = match &source.encoding {
        Some(label) => Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            let label = quote(label);
            origin.error(format_args!(
                "{label} is no encoding; write one like `windows-1252`"
            ))
        })?,
        None => detect_encoding(bytes()?).map_err(|cause| origin.failed(&cause))?,
    };
    // UTF-8 passes as it is, so that a bad byte is an error and not a replacement character.
    let text = DecodeReaderBytesBuilder::new()
        .encoding((encoding != UTF_8).then_some(encoding))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes()?);
    Ok(LineFeeds {
        text,
        after_return: false,
    })
}

/// A gzipped file, and how many bytes it has given.
struct Unpacked(MultiGzDecoder<File>, u64);

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1 += length as u64;
        if self.1 > unpacked_limit(0)
            && self.1 > unpacked_limit(self.0.get_ref().stream_position()?)
        {
            return Err(unpacks_too_far());
        }
        Ok(length)
    }
}

/// Only bytes beyond ASCII tell encodings apart, and the first of them may come late.
fn detect_encoding(mut bytes: impl Read) -> io::Result<&'static Encoding> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let (mut chunk, mut telling_chunks) = (Vec::new(), 0);
    while telling_chunks < 2 {
        chunk.clear();
        let last = (&mut bytes).take(CHUNK).read_to_end(&mut chunk)? == 0;
        telling_chunks += usize::from(detector.feed(&chunk, last));
        if last {
            break;
        }
    }
    Ok(detector.guess(None, Utf8Detection::Allow))
}

/// Ends every line with a line feed alone, the only line end that the csv crate counts.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            if length == 0 || !(self.after_return || buffer[..length].contains(&b'\r')) {
                return Ok(length);
            }
            let mut kept = 0;
            for position in 0..length {
                let byte = buffer[position];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
