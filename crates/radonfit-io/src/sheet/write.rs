//! Writes a table back as delimited text, with more columns.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{Block, Sheet, share};
use crate::Decimal;
use crate::cells::is_numeric;

/// The blocks whose text is in memory at once.
const AT_ONCE: usize = 32;

/// The delimiter and the decimal mark with which rows are written.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    delimiter: u8,
    comma: bool,
}

fn writer(delimiter: u8) -> csv::Writer<Vec<u8>> {
    csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new())
}

impl Sheet {
    /// Writes the table in its own dialect, with a column for each of `names` added.
    /// `values` holds those columns row after row; NaN is left empty.
    pub fn write_with(
        &self,
        names: &[String],
        values: &[f64],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_labelled(None, names, values, out)
    }

    /// The same, where the first added column holds `labels` if there are any.
    pub fn write_labelled(
        &self,
        labels: Option<&[Option<&str>]>,
        names: &[String],
        values: &[f64],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_header(names, out)?;
        self.write_rows(self.style(), labels, values, out)
    }

    /// The first step of that, which writes nothing if the table has no header.
    pub fn write_header(&self, names: &[String], out: &mut dyn Write) -> io::Result<()> {
        if !self.has_header {
            return Ok(());
        }
        let (mut header, mut writer) = (self.names.clone(), writer(self.delimiter));
        for name in names {
            let numbered = (2..).map(|count| format!("{name}_{count}"));
            header.extend(
                [name.clone()].into_iter().chain(numbered).find(|name| !header.contains(name)),
            );
        }
        writer.write_record(header.iter().map(|name| as_text(name).into_owned()))?;
        out.write_all(&writer.into_inner().map_err(io::Error::other)?)
    }

    /// How the table is written.
    pub fn style(&self) -> Style {
        let known = self.notation.decimal.or(self.shown.get().copied());
        let all = || (0..self.names.len()).map(|column| (column, None)).collect::<Vec<_>>();
        Style {
            delimiter: self.delimiter,
            comma: known.or_else(|| self.settle(&all()).ok()?.0.decimal) == Some(Decimal::Comma),
        }
    }

    /// The second step, in the style of the first part.
    pub fn write_rows(
        &self,
        style: Style,
        labels: Option<&[Option<&str>]>,
        values: &[f64],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let (width, mut first) = (values.len() / self.rows().max(1), 0);
        for blocks in self.blocks.chunks(AT_ONCE) {
            let starts: Vec<usize> =
                blocks.iter().map(|block| (first, first += block.rows).0).collect();
            let texts =
                share(blocks.iter().zip(starts), self.bytes(), self.n_threads, |(block, start)| {
                    self.block_text(
                        block,
                        labels.and_then(|labels| labels.get(start..)),
                        &values[start * width..],
                        width,
                        style,
                    )
                });
            texts.into_iter().try_for_each(|text| out.write_all(&text?))?;
        }
        Ok(())
    }

    fn block_text(
        &self,
        block: &Block,
        labels: Option<&[Option<&str>]>,
        values: &[f64],
        width: usize,
        Style { delimiter, comma }: Style,
    ) -> io::Result<Vec<u8>> {
        let (mut writer, mut record, mut digits) =
            (writer(delimiter), csv::ByteRecord::new(), zmij::Buffer::new());
        let (mut row, mut outcome) = (0, Ok(()));
        block.visit(self.delimiter, |column, cell| {
            record.push_field(
                if block.numbers(column).is_some() { Cow::from(&*cell) } else { as_text(&cell) }
                    .as_bytes(),
            );
            if column + 1 < self.names.len() {
                return;
            }
            if let Some(labels) = labels {
                record.push_field(
                    as_text(labels.get(row).copied().flatten().unwrap_or("")).as_bytes(),
                );
            }
            for &value in &values[row * width..][..width] {
                let text = if value.is_nan() { "" } else { digits.format(value) };
                record.push_field(
                    if comma { text.replace('.', ",").into() } else { Cow::from(text) }.as_bytes(),
                );
            }
            outcome =
                std::mem::replace(&mut outcome, Ok(())).and(writer.write_byte_record(&record));
            record.clear();
            row += 1;
        });
        outcome?;
        writer.into_inner().map_err(io::Error::other)
    }
}

/// A cell that a spreadsheet would run as a formula gets the apostrophe that marks it as text.
pub fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.len() > 1 && cell.starts_with(['=', '+', '-', '@']) && !is_numeric(cell);
    if is_formula { format!("'{cell}").into() } else { cell.into() }
}
