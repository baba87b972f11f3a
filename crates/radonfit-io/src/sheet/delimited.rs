//! Delimited text as blocks of rows. One thread reads the next chunk while all scan this one.
//!
//! A block starts after a line break. That guess is wrong where the break is inside quotes, which shows
//! when the block before ends elsewhere; the block is then scanned again.

use std::io::Read;
use std::num::NonZero;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::decoding::Decoding;
use super::fields::{Fields, leading_number};
use super::labels::Collector;
use super::layout::Layout;
use super::{Block, Cells, Dialect, Reading, share};
use crate::cells::is_missing;
use crate::{Decimal, Error, Result};

const BLOCK: usize = 1 << 18;
const LONGEST_ROW: usize = 32 << 20;

pub struct Delimited<'a> {
    decoding: Decoding<'a>,
    pub layout: Layout,
    pub bytes_scanned: u64,
    /// Text whose rows from `start` on are not yet scanned, and the line there.
    text: Option<String>,
    start: usize,
    line: u64,
    n_threads: Option<NonZero<usize>>,
}

/// A block whose lines count from its start, and where the next one starts.
struct Scanned {
    block: Block,
    end: usize,
    lines: u64,
    /// Whether a row follows that the text cuts short.
    is_cut: bool,
    /// The number of cells of the row that follows, if that is wrong.
    ragged: Option<usize>,
}

enum Task<'a, 'b> {
    Read(&'b mut Decoding<'a>),
    Scan(Range<usize>),
}

enum Done {
    Read(Result<String>),
    Scanned(Scanned),
}

impl<'a> Delimited<'a> {
    pub fn new(
        source: Box<dyn Read + Send + 'a>,
        path: &Path,
        dialect: Dialect,
        reading: &Reading,
    ) -> Result<Self> {
        let mut decoding = Decoding::new(source, path, reading.chunk());
        let text = decoding.next()?;
        let layout = Layout::of(&text, dialect)?;
        if layout.body.0 == text.len() && !decoding.is_done {
            return Err(open_quote(layout.first_line));
        }
        Ok(Self {
            bytes_scanned: 0,
            decoding,
            text: Some(text),
            start: layout.body.0,
            line: layout.body.1,
            layout,
            n_threads: reading.n_threads,
        })
    }

    /// The blocks of the next chunk, until there is none.
    pub fn next(&mut self) -> Result<Option<Vec<Block>>> {
        let Some(text) = self.text.take().map(Arc::new) else { return Ok(None) };
        let (layout, is_last) = (&self.layout, self.decoding.is_done);
        let after_break = |place: usize| {
            let found =
                text.as_bytes().get(place..).and_then(|rest| memchr::memchr2(b'\n', b'\r', rest));
            found.map_or(text.len(), |found| place + found + 1)
        };
        let starts: Vec<usize> = [self.start]
            .into_iter()
            .chain((self.start + BLOCK..text.len()).step_by(BLOCK).map(after_break))
            .chain([text.len()])
            .collect();
        let reading = (!is_last).then_some(Task::Read(&mut self.decoding));
        let tasks: Vec<_> = reading
            .into_iter()
            .chain(starts.windows(2).map(|pair| Task::Scan(pair[0]..pair[1])))
            .collect();
        let mut done = share(tasks.into_iter(), text.len(), self.n_threads, |task| match task {
            Task::Read(decoding) => Done::Read(decoding.next()),
            Task::Scan(guess) => Done::Scanned(scan(&text, guess, layout, is_last)),
        });
        let scanned = done.split_off(usize::from(!is_last));
        let (mut blocks, mut end) = (Vec::new(), self.start);
        for (guess, own) in starts.windows(2).zip(scanned) {
            let mut own = match own {
                Done::Scanned(own) if guess[0] == end => own,
                _ => scan(&text, end..guess[1], layout, is_last),
            };
            own.block.lines.iter_mut().for_each(|line| *line += self.line);
            blocks.extend((own.block.rows > 0).then_some(own.block));
            (end, self.line) = (own.end, self.line + own.lines);
            match own.ragged {
                Some(cells) => return Err(ragged(self.line, cells, layout)),
                None if own.is_cut && (is_last || text.len() - end > LONGEST_ROW) => {
                    return Err(open_quote(self.line));
                }
                None if own.is_cut => break,
                None => {}
            }
        }
        self.bytes_scanned =
            if is_last { u64::MAX } else { self.bytes_scanned + self.decoding.chunk as u64 };
        if let Some(Done::Read(next)) = done.pop() {
            (self.text, self.start) =
                (Some(if end == text.len() { next? } else { text[end..].to_string() + &next? }), 0);
        }
        Ok(Some(blocks))
    }
}

enum Growing<'a> {
    Numbers(Vec<f64>),
    Labels(Collector<'a>),
}

/// Scans the rows that start within `starts`, with as few columns of text as it takes.
fn scan(text: &Arc<String>, starts: Range<usize>, layout: &Layout, is_last: bool) -> Scanned {
    let (mut is_text, mut limit) = (layout.is_text.clone(), starts.end);
    loop {
        match scan_as(text, starts.start..limit, layout, is_last, &mut is_text) {
            None => {}
            // Its columns hold a part of the row at which it stopped.
            Some(own) if own.is_cut && own.end < limit => limit = own.end,
            Some(own) => return Scanned { is_cut: own.is_cut || limit < starts.end, ..own },
        }
    }
}

/// Returns nothing if it found more columns of text, which it then marks.
fn scan_as(
    text: &Arc<String>,
    starts: Range<usize>,
    layout: &Layout,
    is_last: bool,
    is_text: &mut [bool],
) -> Option<Scanned> {
    let (rest, mark) = (&text[starts.start..], layout.decimal.unwrap_or(Decimal::Point));
    let (mut fields, limit) = (Fields::new(rest, layout.delimiter), starts.len());
    let most = (memchr::memchr_iter(b'\n', &rest.as_bytes()[..limit]).count() + 1)
        .min(limit / is_text.len() + 1);
    let empty = |&is_text: &bool| {
        if is_text {
            Growing::Labels(Collector::default())
        } else {
            Growing::Numbers(Vec::with_capacity(most))
        }
    };
    let (mut columns, mut lines) =
        (is_text.iter().map(empty).collect::<Vec<_>>(), Vec::with_capacity(most));
    let (mut is_cut, mut ragged, mut is_settled) = (false, None, true);
    while fields.start_row(limit) {
        let (row, mut cells) = (fields.clone(), 0);
        for column in &mut columns {
            match column {
                _ if fields.row_ended => break,
                Growing::Labels(labels) => labels.push(fields.cell()),
                Growing::Numbers(numbers) => numbers.push(
                    fields.number(mark).or_else(|| plain(&fields.cell(), mark)).unwrap_or_else(
                        || {
                            (is_text[cells], is_settled) = (true, false);
                            f64::NAN
                        },
                    ),
                ),
            }
            cells += 1;
        }
        let (more, are_blank) = fields
            .rest_of_row()
            .fold((0, true), |(count, are_blank), cell| (count + 1, are_blank && cell.is_empty()));
        is_cut = fields.is_open || (fields.place >= rest.len() && !is_last);
        ragged = (!is_cut && (cells < columns.len() || !are_blank)).then_some(cells + more);
        if is_cut || ragged.is_some() {
            (fields, is_settled) = (row, is_settled || ragged.is_some());
            break;
        }
        lines.push(row.lines);
    }
    let end = fields.place;
    let finish = |column| match column {
        Growing::Numbers(numbers) => Cells::Numbers(numbers),
        Growing::Labels(labels) => Cells::Labels(labels.finish()),
    };
    let source = Some((text.clone(), starts.start..starts.start + end));
    let block = Block {
        rows: lines.len(),
        columns: columns.into_iter().map(finish).collect(),
        source,
        lines,
    };
    is_settled.then_some(Scanned {
        block,
        end: starts.start + end,
        lines: fields.lines,
        is_cut,
        ragged,
    })
}

/// The number in a cell, if it is missing or needs no notation but its decimal mark.
pub fn plain(cell: &str, mark: Decimal) -> Option<f64> {
    let whole = leading_number(cell.as_bytes(), mark)
        .filter(|(_, len)| *len == cell.len())
        .map(|(value, _)| value);
    whole
        .or_else(|| is_missing(cell).then_some(f64::NAN))
        .or_else(|| cell.parse().ok().filter(|_| mark == Decimal::Point))
}

fn open_quote(line: u64) -> Error {
    Error::Layout(format!("the row on line {line} does not end; close the quote that it opens"))
}

fn ragged(line: u64, cells: usize, layout: &Layout) -> Error {
    Error::Layout(format!(
        "line {line} has {cells} cells, but line {} has {}; correct it, or give --delimiter if cells are not separated by {:?}",
        layout.first_line,
        layout.names.len(),
        char::from(layout.delimiter)
    ))
}
