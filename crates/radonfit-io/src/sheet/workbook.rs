//! A worksheet of an xlsx file as CSV, so that its title, header and cells follow the same rules.

use std::io::Cursor;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::{Reading, unreadable};
use crate::{Decimal, Error, Result};

/// The rows and the columns that the format allows.
const LIMITS: (u32, u32) = (1 << 20, 1 << 14);

/// The CSV, on whose lines the rows keep their numbers; and a note if there are other worksheets.
pub fn to_csv(bytes: &[u8], reading: &Reading) -> Result<(Vec<u8>, Option<String>)> {
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|cause| unreadable("xlsx", cause))?;
    let sheets =
        workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let sheets = sheets
        .filter(|sheet| reading.worksheet.is_some() || sheet.visible == SheetVisible::Visible);
    let mut names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(wanted) = &reading.worksheet {
        let missing = |_| {
            Error::Layout(format!(
                "there is no worksheet named {wanted:?}; give --sheet one of {names:?}"
            ))
        };
        names = vec![names[radonfit::find_column(wanted, &names).map_err(missing)?].clone()];
    }
    for (index, name) in names.iter().enumerate() {
        let text = worksheet(&mut workbook, name, reading.dialect.notation.decimal)?;
        if !text.is_empty() {
            let note = || {
                format!(
                    "The worksheet {name:?} was read; --sheet takes another, such as {:?}.",
                    names[index + 1]
                )
            };
            return Ok((text, (index + 1 < names.len()).then(note)));
        }
    }
    Ok((Vec::new(), None))
}

/// Cells come one by one: a stray one in a far corner must not cost the whole rectangle.
fn worksheet(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    name: &str,
    decimal: Option<Decimal>,
) -> Result<Vec<u8>> {
    let mut reader =
        workbook.worksheet_cells_reader(name).map_err(|cause| unreadable("xlsx", cause))?;
    let mut cells = Vec::new();
    while let Some(cell) = reader.next_cell().map_err(|cause| unreadable("xlsx", cause))? {
        let (place, text) = (cell.get_position(), text(cell.get_value(), decimal));
        if place.0 >= LIMITS.0 || place.1 >= LIMITS.1 {
            return Err(unreadable("xlsx", "a cell lies outside the worksheet"));
        }
        cells.extend((!text.trim().is_empty()).then_some((place, text)));
    }
    cells.sort_by_key(|(place, _)| *place);
    cells.dedup_by_key(|(place, _)| *place);
    let mut columns: Vec<u32> = cells.iter().map(|((_, column), _)| *column).collect();
    columns.sort_unstable();
    columns.dedup();
    let rows = cells.chunk_by(|a, b| a.0.0 == b.0.0);
    if rows.clone().count() * columns.len() > 100 * cells.len() + 1_000_000 {
        return Err(Error::Layout(format!(
            "the cells of the worksheet {name:?} are too scattered to be one table; move the table to a worksheet of its own"
        )));
    }
    let (mut writer, mut line) =
        (csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()), 0);
    for row in rows {
        let mut rest = row.iter().peekable();
        let record = columns.iter().map(|&column| {
            rest.next_if(|((_, own), _)| *own == column).map_or("", |(_, text)| text)
        });
        let blank = (line..row[0].0.0).try_for_each(|_| writer.write_record([""]));
        blank
            .and_then(|()| writer.write_record(record))
            .map_err(|cause| unreadable("xlsx", cause))?;
        line = row[0].0.0 + 1;
    }
    writer.into_inner().map_err(|cause| unreadable("xlsx", cause))
}

fn text(cell: &DataRef, decimal: Option<Decimal>) -> String {
    let number = |number: f64| {
        number.to_string().replace('.', if decimal == Some(Decimal::Comma) { "," } else { "." })
    };
    match cell {
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(is_true) => ["False", "True"][usize::from(*is_true)].into(),
        // A duration or a time of day counts days, as dates do.
        DataRef::DateTime(moment)
            if moment.is_duration() || !(1.0..3e6).contains(&moment.as_f64()) =>
        {
            number(moment.as_f64())
        }
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let text = format!(
                "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
            );
            text.trim_end_matches(".000").trim_end_matches(" 00:00:00").into()
        }
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}
