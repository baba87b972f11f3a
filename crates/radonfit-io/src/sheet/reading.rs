//! Opens a table by what its first bytes say, and gives it whole or in parts.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use radonfit::Bytes;
use radonfit_numerics::memory;

use super::delimited::Delimited;
use super::layout::numbered;
use super::parquet::{Parquet, SharedFile};
use super::{Block, Sheet, npy, unreadable, workbook};
use crate::{Error, Notation, Result, Roles};

const PARQUET: &[u8] = b"PAR1\x15";
const XLSX: &[u8] = b"PK\x03\x04";
const NPY: &[u8] = b"\x93NUMPY";
const LARGEST_CHUNK: u64 = 8 << 20;

/// How a file is written. What is not given is found from the file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// The byte between cells. A space stands for any run of spaces.
    pub delimiter: Option<u8>,
    /// Whether the table starts with the names of its columns.
    pub header: Option<bool>,
    /// How numbers and dates are written.
    pub notation: Notation,
}

/// How to read tables: delimited text, xlsx, Parquet or `.npy`.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// How text is written.
    pub dialect: Dialect,
    /// The worksheet of an xlsx file. By default, the first that has cells.
    pub worksheet: Option<String>,
    /// The most threads to use.
    pub n_threads: Option<NonZero<usize>>,
    /// The most memory for a table and the work on it. By default, what is available.
    pub memory_limit: Option<Bytes>,
}

/// The rows of a file as sheets of a few megabytes. There is at least one.
pub struct Parts<'a> {
    format: Format<'a>,
    /// What all parts share, and where the next starts.
    next: Sheet,
    is_started: bool,
    size: usize,
    /// The bytes of the file, if they are known.
    file_size: u64,
    reading: Reading,
}

enum Format<'a> {
    Delimited(Box<Delimited<'a>>),
    Parquet(Parquet),
    Loaded(std::vec::IntoIter<Block>),
}

impl Reading {
    /// Reads a whole file, or standard input if the path is `-`.
    pub fn read(&self, path: &Path) -> Result<Sheet> {
        self.parts(path)?.whole()
    }

    /// The same for a table that will only be fitted, in about half the memory: numbers lose their
    /// text, unless a column turns out to need it.
    pub fn read_for(&self, path: &Path, roles: &Roles) -> Result<Sheet> {
        if roles.categorical.is_empty() && path != "-" && path.is_file() {
            let sheet = self.parts(path)?.gather(false)?;
            if !sheet.needs_its_text() {
                return Ok(sheet);
            }
        }
        self.read(path)
    }

    /// The same in parts. Delimited text and Parquet files are never in memory at once.
    pub fn parts(&self, path: &Path) -> Result<Parts<'static>> {
        if path == "-" {
            return self.parts_of(Box::new(io::stdin()), path);
        }
        let file = File::open(path).map_err(Error::io("read", path))?;
        let start = start_of(&file, path)?;
        let file_size = file.metadata().map_or(0, |own| own.len());
        if start.starts_with(PARQUET) && file.metadata().is_ok_and(|own| own.is_file()) {
            let open = || Parquet::new(SharedFile::new(file, file_size));
            return guarded("Parquet", open).map(|file| self.of_parquet(file));
        }
        Ok(Parts { file_size, ..self.parts_of(Box::new(Cursor::new(start).chain(file)), path)? })
    }

    /// The bytes that are read at once. Several chunks, and their cells, are in memory together.
    pub(crate) fn chunk(&self) -> usize {
        self.memory_limit
            .map_or(LARGEST_CHUNK, |limit| (limit.0 / 100).clamp(1 << 20, LARGEST_CHUNK))
            as usize
    }

    /// A check that fails once a table of so many bytes leaves no room to work on it.
    pub(crate) fn room(&self) -> impl FnMut(f64) -> Result<()> + use<> {
        let (limit, mut system) = (self.memory_limit, None);
        move |bytes| {
            let needed = Bytes((2.5 * bytes) as u64);
            if needed.0 < 4 * LARGEST_CHUNK {
                return Ok(());
            }
            let least = system
                .get_or_insert_with(memory::available)
                .map(Bytes)
                .into_iter()
                .chain(limit)
                .min();
            let Some(available) = least.filter(|own| *own < needed) else { return Ok(()) };
            let (what, remedy) = (
                "holding the table".into(),
                "allow more memory, or fit a file at p = 2 with the solver centers, which reads it in parts",
            );
            Err(radonfit::Error::TooLarge { what, needed, available, remedy }.into())
        }
    }

    pub(super) fn parts_of<'a>(
        &self,
        mut source: Box<dyn Read + Send + 'a>,
        path: &Path,
    ) -> Result<Parts<'a>> {
        let mut bytes = start_of(&mut source, path)?;
        if ![PARQUET, XLSX, NPY].iter().any(|signature| bytes.starts_with(signature)) {
            return self.of_text(Box::new(Cursor::new(bytes).chain(source)), path, self.dialect);
        }
        source.read_to_end(&mut bytes).map_err(Error::io("read", path))?;
        if bytes.starts_with(PARQUET) {
            guarded("Parquet", || Parquet::new(bytes::Bytes::from(bytes)))
                .map(|file| self.of_parquet(file))
        } else if bytes.starts_with(XLSX) {
            let (text, note) = guarded("xlsx", || workbook::to_csv(&bytes, self))?;
            let dialect = Dialect { delimiter: Some(b','), ..self.dialect };
            let mut parts = self.of_text(Box::new(Cursor::new(text)), path, dialect)?;
            parts.next.notes.extend(note);
            Ok(parts)
        } else {
            let (width, blocks) = guarded(".npy", || npy::read(&bytes, self.n_threads))?;
            Ok(self.start(Format::Loaded(blocks.into_iter()), numbered(width), false, Vec::new()))
        }
    }

    fn of_text<'a>(
        &self,
        source: Box<dyn Read + Send + 'a>,
        path: &Path,
        dialect: Dialect,
    ) -> Result<Parts<'a>> {
        let text = Delimited::new(source, path, dialect, self)?;
        let (names, has_header, notes, delimiter) = (
            text.layout.names.clone(),
            text.layout.has_header,
            text.layout.notes.clone(),
            text.layout.delimiter,
        );
        let decimal = text.layout.decimal;
        let mut parts = self.start(Format::Delimited(text.into()), names, has_header, notes);
        (parts.next.delimiter, parts.next.notation.decimal) = (delimiter, decimal);
        Ok(parts)
    }

    fn of_parquet(&self, file: Parquet) -> Parts<'static> {
        let (names, notes) = (file.names(), file.notes.clone());
        self.start(Format::Parquet(file), names, true, notes)
    }

    fn start<'a>(
        &self,
        format: Format<'a>,
        names: Vec<String>,
        has_header: bool,
        notes: Vec<String>,
    ) -> Parts<'a> {
        let (notation, n_threads) = (self.dialect.notation, self.n_threads);
        let next = Sheet {
            names,
            has_header,
            blocks: Vec::new(),
            first_row: 0,
            delimiter: b',',
            notation,
            shown: Default::default(),
            notes,
            n_threads,
        };
        Parts {
            format,
            next,
            is_started: false,
            file_size: 0,
            size: self.chunk(),
            reading: self.clone(),
        }
    }
}

fn start_of(source: impl Read, path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(8).read_to_end(&mut start).map_err(Error::io("read", path))?;
    Ok(start)
}

/// The libraries for binary formats panic on some damaged files.
fn guarded<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(unreadable(format, "it is damaged")))
}

impl Parts<'_> {
    fn blocks(&mut self) -> Result<Option<Vec<Block>>> {
        let (mut blocks, mut bytes) = (Vec::new(), 0);
        while bytes < self.size {
            let more = match &mut self.format {
                Format::Delimited(text) => text.next()?,
                Format::Parquet(file) => {
                    guarded("Parquet", || file.next(self.next.n_threads))?.map(|block| vec![block])
                }
                Format::Loaded(blocks) => blocks.next().map(|block| vec![block]),
            };
            let Some(more) = more else { break };
            bytes += more.iter().map(Block::bytes).sum::<usize>();
            blocks.extend(more);
        }
        Ok(Some(blocks).filter(|blocks| !blocks.is_empty()))
    }

    /// The same with parts that take about this much memory, or a chunk of the file if that is more.
    pub fn of_size(self, bytes: usize) -> Self {
        Self { size: bytes.max(1), ..self }
    }

    /// About how far it has come in a file of this size.
    pub(crate) fn bytes_read(&self, size: u64) -> f64 {
        match &self.format {
            Format::Delimited(text) => text.bytes_scanned.min(size) as f64,
            Format::Parquet(file) => {
                size as f64 * (self.next.first_row as f64 / file.rows()).min(1.0)
            }
            Format::Loaded(_) => size as f64,
        }
    }

    /// All the parts as one. Fails before they would take the machine's memory.
    pub fn whole(self) -> Result<Sheet> {
        self.gather(true)
    }

    fn gather(mut self, keeps_text: bool) -> Result<Sheet> {
        let claimed = match &self.format {
            Format::Parquet(file) => 8.0 * file.rows() * self.next.names.len() as f64,
            _ => 0.0,
        };
        let (mut bytes, mut room) = (0, self.reading.room());
        while let Some(mut blocks) = self.blocks()? {
            blocks.iter_mut().filter(|_| !keeps_text).for_each(|block| block.source = None);
            bytes += blocks.iter().map(Block::bytes).sum::<usize>();
            self.next.blocks.extend(blocks);
            let share_read = if self.file_size > 0 {
                self.bytes_read(self.file_size) / self.file_size as f64
            } else {
                1.0
            };
            room(claimed.max(bytes as f64 / share_read))?;
        }
        Ok(self.next)
    }
}

impl Iterator for Parts<'_> {
    type Item = Result<Sheet>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_first = !std::mem::replace(&mut self.is_started, true);
        let blocks = match self.blocks() {
            Ok(blocks) => blocks.or(is_first.then(Vec::new))?,
            Err(error) => {
                self.format = Format::Loaded(Vec::new().into_iter());
                return Some(Err(error));
            }
        };
        let shared = &mut self.next;
        let part = Sheet {
            names: shared.names.clone(),
            shown: shared.shown.clone(),
            notes: std::mem::take(&mut shared.notes),
            blocks,
            ..*shared
        };
        shared.first_row += part.rows();
        Some(Ok(part))
    }
}
