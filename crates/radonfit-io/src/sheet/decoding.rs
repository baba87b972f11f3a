//! Bytes as text, a chunk at a time.

use std::io::Read;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{CoderResult, Decoder};
use radonfit_numerics::memory;

use crate::{Error, Result};

pub struct Decoding<'a> {
    source: Box<dyn Read + Send + 'a>,
    path: PathBuf,
    pub chunk: usize,
    /// Until a byte is not ASCII, the encoding is open.
    decoder: Option<Decoder>,
    /// The last chunk, and what follows its last line feed.
    bytes: Vec<u8>,
    rest: String,
    pub is_done: bool,
}

impl<'a> Decoding<'a> {
    pub fn new(source: Box<dyn Read + Send + 'a>, path: &Path, chunk: usize) -> Self {
        Self {
            chunk,
            source,
            path: path.into(),
            decoder: None,
            bytes: Vec::new(),
            rest: String::new(),
            is_done: false,
        }
    }

    /// The next chunk, up to its last line feed if it has one.
    pub fn next(&mut self) -> Result<String> {
        let (bytes, mut text) = (&mut self.bytes, Vec::new());
        bytes.clear();
        bytes.reserve(self.chunk);
        self.source
            .by_ref()
            .take(self.chunk as u64)
            .read_to_end(bytes)
            .map_err(Error::io("read", &self.path))?;
        self.is_done = bytes.len() < self.chunk;
        let is_open = self.decoder.is_none() && bytes.is_ascii();
        let mut decoder = self.decoder.take().unwrap_or_else(|| {
            // The detector is slow, and learns nothing from lines of ASCII.
            let lines = bytes[..if is_open { 0 } else { bytes.len() }]
                .split_inclusive(|&byte| byte == b'\n')
                .filter(|line| !line.is_ascii());
            let sample: Vec<u8> = lines.flatten().copied().take(1 << 15).collect();
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&sample, self.is_done && sample.len() < 1 << 15);
            detector.guess(None, Utf8Detection::Allow).new_decoder()
        });
        memory::reserve(&mut text, self.rest.len() + bytes.len() + 8);
        let (mut text, mut bytes) =
            (String::from_utf8(text).unwrap_or_default() + &self.rest, &bytes[..]);
        while let (CoderResult::OutputFull, read, _) =
            decoder.decode_to_string(bytes, &mut text, self.is_done)
        {
            bytes = &bytes[read..];
            text.reserve_exact(2 * bytes.len() + 8);
        }
        self.decoder = (!is_open).then_some(decoder);
        if memchr::memchr(0, text.as_bytes()).is_some() {
            return Err(Error::Layout("the table is not text; save it as CSV, xlsx, Parquet or .npy, with no compression around it".into()));
        }
        let end = memchr::memrchr(b'\n', text.as_bytes())
            .filter(|_| !self.is_done)
            .map_or(text.len(), |last| last + 1);
        self.rest = text.split_off(end);
        Ok(text)
    }
}
