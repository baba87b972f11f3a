//! From cells of text to columns of numbers or categories.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::{Timestamp, tz::Offset};
use radonfit::{Column, InputKind, RowName};

use crate::{Error, Result};

const SECONDS_PER_DAY: f64 = 86_400.0;

/// The mark between a number's whole part and its fraction. The other mark groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// How to read `03/04/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// 3 April.
    DayFirst,
    /// 4 March.
    MonthFirst,
}

impl FromStr for Decimal {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "." | "point" => Ok(Self::Point),
            "," | "comma" => Ok(Self::Comma),
            _ => Err("give point or comma"),
        }
    }
}

impl FromStr for DateOrder {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("give dmy or mdy"),
        }
    }
}

/// How numbers and dates are written. What is not given is settled from the cells.
/// A date becomes the number of days since 1970.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notation {
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// The order of day and month.
    pub dates: Option<DateOrder>,
}

/// Whether a cell is one of the usual ways to write that a value is missing.
pub(crate) fn is_missing(cell: &str) -> bool {
    ["", "na", "n/a", "#n/a", "nan", "null", "?"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Whether a cell is a number or a date in any notation.
pub(crate) fn is_numeric(cell: &str) -> bool {
    [Decimal::Point, Decimal::Comma].iter().any(|&mark| number(cell, mark).is_some())
        || [DateOrder::DayFirst, DateOrder::MonthFirst]
            .iter()
            .any(|&order| date(cell, order).is_some())
}

pub(crate) fn has_decimal_comma(cell: &str) -> bool {
    cell.contains(',') && is_numeric(cell)
}

/// Also a price, a percentage or a date with a short year. Those must not pass for categories.
fn is_meant_as_number(cell: &str) -> bool {
    let is_short = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    is_numeric(cell.trim_matches(['$', '€', '£', '¥', '%', ' ', '\u{a0}']))
        || (cell.split('/').count() == 3 && cell.split('/').all(is_short))
}

pub(crate) fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse()
    {
        return Some(value);
    }
    if !cell.ends_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let (mark, grouping) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let digits = cell.trim_start_matches(['+', '-', '−']);
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> = whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let well_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let sign = cell[..cell.len() - digits.len()].replace('−', "-");
    (groups.len() == 1 || well_grouped)
        .then(|| format!("{sign}{}.{fraction}", groups.concat()))?
        .parse()
        .ok()
}

fn date(cell: &str, order: DateOrder) -> Option<f64> {
    let days = |moment: Timestamp| moment.as_duration().as_secs_f64() / SECONDS_PER_DAY;
    let midnight = |date: Date| Offset::UTC.to_timestamp(date.into()).ok().map(days);
    if cell.len() > 9 && cell.ends_with(|c: char| c.is_ascii_digit()) {
        let formats = ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"];
        if let Some(date) = formats.iter().find_map(|format| Date::strptime(format, cell).ok()) {
            return midnight(date);
        }
    }
    let (day, time) = cell.split_once([' ', 'T']).unwrap_or((cell, "00:00"));
    let [first, second, third] = day.split(['-', '/', '.']).collect::<Vec<_>>()[..] else {
        return None;
    };
    if let Ok(moment) = cell.parse() {
        return Some(days(moment));
    }
    let (year, month, day) = match (first.len(), third.len(), order) {
        (4, ..) => (first, second, third),
        (_, 4, DateOrder::DayFirst) => (third, second, first),
        (_, 4, DateOrder::MonthFirst) => (third, first, second),
        _ => return None,
    };
    let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
    let time = time.parse().or_else(|_| Time::strptime("%H:%M", time)).ok()?;
    Offset::UTC.to_timestamp(DateTime::from_parts(date, time)).ok().map(days)
}

/// Which of two conventions the cells follow, where it matters.
fn settle<'a, T: Copy>(
    cells: impl Iterator<Item = &'a str>,
    conventions: [T; 2],
    read: impl Fn(&str, T) -> Option<f64>,
    remedy: &str,
) -> Result<T> {
    let (mut only, mut either) = ([None, None], None);
    for cell in cells {
        match conventions.map(|convention| read(cell, convention)) {
            [Some(_), None] => only[0] = only[0].or(Some(cell)),
            [None, Some(_)] => only[1] = only[1].or(Some(cell)),
            [Some(a), Some(b)] if a != b && !a.is_nan() => either = either.or(Some(cell)),
            _ => {}
        }
    }
    match (only, either) {
        ([Some(a), Some(b)], _) => Err(Error::Ambiguous(format!(
            "{a:?} and {b:?} follow different conventions; correct one, or {remedy}"
        ))),
        ([None, None], Some(cell)) => {
            Err(Error::Ambiguous(format!("{cell:?} can be read in two ways; {remedy}")))
        }
        ([_, second], _) => Ok(conventions[usize::from(second.is_some())]),
    }
}

impl Notation {
    /// The same with its decimal mark settled from `cells`.
    pub fn settled<'a>(self, cells: impl Iterator<Item = &'a str> + Clone) -> Result<Self> {
        let decimal = match self.decimal {
            None if cells.clone().any(has_decimal_comma) => {
                let marks = [Decimal::Point, Decimal::Comma];
                settle(cells, marks, number, "give --decimal point or --decimal comma")?
            }
            given => given.unwrap_or(Decimal::Point),
        };
        Ok(Self { decimal: Some(decimal), ..self })
    }

    /// The column of these cells, in which `None` is missing. Unless `kind` is given, it holds
    /// numbers if most of its cells do, and then a cell that is no number is an error.
    pub fn column<'a>(
        self,
        name: &str,
        cells: impl Iterator<Item = Option<&'a str>> + Clone,
        kind: Option<InputKind>,
        row_name: impl Fn(usize) -> RowName,
    ) -> Result<Column> {
        self.read(Column::categories(name, cells), kind, row_name)
    }

    /// The same for cells that are held as categories, so that each distinct one is read once.
    pub fn read(
        self,
        cells: Column,
        kind: Option<InputKind>,
        row_name: impl Fn(usize) -> RowName,
    ) -> Result<Column> {
        if matches!(kind, Some(InputKind::Category | InputKind::Unused)) {
            return Ok(cells);
        }
        let (decimal, levels) = (self.decimal.unwrap_or(Decimal::Point), cells.levels());
        let mut counts = vec![0; levels.len()];
        cells.codes().flatten().for_each(|code| counts[code] += 1);
        let written =
            || levels.iter().map(String::as_str).zip(&counts).filter(|(cell, _)| !is_missing(cell));
        let count = |is: &dyn Fn(&str) -> bool| {
            written().filter(|(cell, _)| is(cell)).map(|(_, count)| count).sum::<usize>()
        };
        let mut values: Vec<Option<f64>> = levels
            .iter()
            .map(|cell| if is_missing(cell) { Some(f64::NAN) } else { number(cell, decimal) })
            .collect();
        if values.contains(&None) {
            let numeric = count(&is_meant_as_number);
            if kind.is_none() && 2 * numeric <= count(&|_| true) {
                return Ok(cells);
            }
            let orders = [DateOrder::DayFirst, DateOrder::MonthFirst];
            let remedy = "write dates as 2026-04-03, or give --dates dmy or --dates mdy";
            let order = self.dates.map_or_else(
                || settle(written().map(|(cell, _)| cell), orders, date, remedy),
                Ok,
            )?;
            let dates: Vec<Option<f64>> = levels.iter().map(|cell| date(cell, order)).collect();
            let holds_dates = 2 * dates
                .iter()
                .zip(&counts)
                .map(|(date, count)| date.map_or(0, |_| *count))
                .sum::<usize>()
                > numeric;
            for ((value, date), cell) in
                values.iter_mut().zip(dates).zip(levels).filter(|(_, cell)| !is_missing(cell))
            {
                // A data frame's column of truth values was fitted as numbers.
                let truth = ["false", "true"]
                    .iter()
                    .position(|word| kind.is_some() && cell.eq_ignore_ascii_case(word));
                *value = if holds_dates { date } else { value.or(truth.map(|index| index as f64)) };
            }
        }
        let value = |(row, code): (usize, Option<usize>)| {
            code.map_or(Ok(f64::NAN), |code| {
                values[code].ok_or_else(|| Error::Mistyped {
                    column: cells.name().into(),
                    row: row_name(row),
                    text: levels[code].chars().take(100).collect(),
                })
            })
        };
        Ok(Column::numbers(
            cells.name(),
            cells.codes().enumerate().map(value).collect::<Result<_>>()?,
        ))
    }
}
