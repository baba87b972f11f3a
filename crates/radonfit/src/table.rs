//! The user's tables: named columns of numbers or categories.

use std::collections::HashSet;
use std::fmt;

use radonfit_numerics::memory;

use crate::{Error, Result};

/// One column of a table.
#[derive(Clone, Debug)]
pub struct Column {
    pub(crate) name: String,
    /// The numbers, or each row's index into `levels`. NaN marks a missing value.
    pub(crate) values: Vec<f64>,
    /// The labels, if this is a column of categories.
    pub(crate) levels: Option<Vec<String>>,
}

impl Column {
    /// A column of numbers. NaN marks a missing value.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values, levels: None }
    }

    /// A column of categories. `None` marks a missing value.
    pub fn categories<'a>(
        name: impl Into<String>,
        labels: impl IntoIterator<Item = Option<&'a str>>,
    ) -> Self {
        let mut levels = Vec::new();
        let mut codes = foldhash::HashMap::default();
        let mut code = |label: &'a str| {
            *codes.entry(label).or_insert_with(|| {
                levels.push(label.to_owned());
                (levels.len() - 1) as f64
            })
        };
        let values = labels.into_iter().map(|label| label.map_or(f64::NAN, &mut code)).collect();
        Self { name: name.into(), values, levels: Some(levels) }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len()
    }

    /// The rows with these indices, in that order. One past the end is missing.
    pub fn select(&self, rows: &[usize]) -> Self {
        let values =
            rows.iter().map(|&row| self.values.get(row).copied().unwrap_or(f64::NAN)).collect();
        Self { name: self.name.clone(), values, levels: self.levels.clone() }
    }

    /// A column of labels as it was given: as numbers again, if they were `numeric`.
    pub(crate) fn as_labels(&self, numeric: bool) -> Self {
        let number = |row| self.label(row).and_then(|label| label.parse().ok()).unwrap_or(f64::NAN);
        if numeric {
            Self::numbers(&self.name, (0..self.rows()).map(number).collect())
        } else {
            self.clone()
        }
    }

    /// The values of a column of numbers.
    pub fn as_numbers(&self) -> Option<&[f64]> {
        self.levels.is_none().then_some(&self.values)
    }

    /// The distinct labels of a column of categories.
    pub fn levels(&self) -> &[String] {
        self.levels.as_deref().unwrap_or(&[])
    }

    /// For each row of such a column, the position of its label among those, unless it is missing.
    pub fn codes(&self) -> impl Iterator<Item = Option<usize>> {
        self.values
            .iter()
            .map(|code| (self.levels.is_some() && code.is_finite()).then_some(*code as usize))
    }

    /// The label in a row of a column of categories, unless it is missing.
    pub fn label(&self, row: usize) -> Option<&str> {
        let code = self.values.get(row).filter(|code| code.is_finite())?;
        Some(&self.levels.as_ref()?[*code as usize])
    }
}

/// Columns of equal length.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) columns: Vec<Column>,
    rows: usize,
    pub(crate) named: bool,
    lines: Option<Vec<u64>>,
    first_row: usize,
    row_names: Vec<RowName>,
}

impl Table {
    /// A table whose columns a model matches by name.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        let mut names = HashSet::new();
        if let Some(repeated) = columns.iter().find(|column| !names.insert(&column.name)) {
            return Err(Error::DuplicateColumn(repeated.name.clone()));
        }
        Self::of_distinct(columns, true)
    }

    fn of_distinct(columns: Vec<Column>, named: bool) -> Result<Self> {
        let Some(first) = columns.first() else {
            return Err(Error::Shape("the table has no input columns; give at least one".into()));
        };
        let table = Self {
            rows: first.values.len(),
            columns,
            named,
            lines: None,
            first_row: 0,
            row_names: Vec::new(),
        };
        table.columns.iter().try_for_each(|column| table.check_length(column))?;
        Ok(table)
    }

    /// A table whose columns a model matches by position. They are renamed `x0`, `x1` and so on.
    pub fn unnamed(mut columns: Vec<Column>) -> Result<Self> {
        for (index, column) in columns.iter_mut().enumerate() {
            column.name = format!("x{index}");
        }
        Self::of_distinct(columns, false)
    }

    /// An [unnamed](Self::unnamed) table of numbers, given row after row.
    pub fn from_rows(values: &[f64], width: usize) -> Result<Self> {
        if width == 0 || !values.len().is_multiple_of(width) {
            let count = values.len();
            return Err(Error::Shape(format!(
                "{count} values do not make rows of {width} columns"
            )));
        }
        let mut columns = vec![Vec::new(); width];
        columns.iter_mut().for_each(|column| memory::reserve(column, values.len() / width));
        // In blocks, so that each part of `values` comes from memory once.
        for block in values.chunks(512 * width) {
            for (index, column) in columns.iter_mut().enumerate() {
                column.extend(block[index..].iter().step_by(width));
            }
        }
        Self::unnamed(columns.into_iter().map(|values| Column::numbers("", values)).collect())
    }

    /// Makes messages name each row by its line in a file.
    pub fn with_line_numbers(self, lines: Vec<u64>) -> Self {
        Self { lines: Some(lines), ..self }
    }

    /// Makes messages count rows from here, for a table that is a part of a larger one.
    pub fn starting_at(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// Whether a model matches its columns by name.
    pub fn is_named(&self) -> bool {
        self.named
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// For rows that were drawn from another table.
    pub(crate) fn with_row_names(self, row_names: Vec<RowName>) -> Self {
        Self { row_names, ..self }
    }

    pub(crate) fn row_name(&self, row: usize) -> RowName {
        if let Some(&name) = self.row_names.get(row) {
            return name;
        }
        let line = self.lines.as_ref().and_then(|lines| lines.get(row));
        line.map_or(RowName::Index(self.first_row + row), |&line| RowName::Line(line))
    }

    /// A number and its place, for a message.
    pub(crate) fn describe_cell(&self, column: &Column, row: usize) -> String {
        format!("{} in {} of column {:?}", column.values[row], self.row_name(row), column.name)
    }

    /// Fails if `column` has a label where there should be a number.
    pub(crate) fn require_numbers(&self, column: &Column) -> Result<()> {
        let labelled = || (0..self.rows).filter_map(|row| Some((row, column.label(row)?)));
        let not_numeric = || labelled().find(|(_, text)| text.parse::<f64>().is_err());
        match column.levels.as_ref().and_then(|_| not_numeric().or(labelled().next())) {
            None => Ok(()),
            Some((row, text)) => Err(Error::NotANumber {
                column: column.name.clone(),
                row: self.row_name(row),
                text: text.into(),
            }),
        }
    }

    pub(crate) fn check_length(&self, column: &Column) -> Result<()> {
        if column.values.len() == self.rows {
            return Ok(());
        }
        let (name, found, rows) = (&column.name, column.values.len(), self.rows);
        Err(Error::Shape(format!("{name:?} has {found} rows, but the inputs have {rows}")))
    }
}

/// The position of `name` among `names`, whatever its letter case if that is not ambiguous.
pub fn find_column(name: &str, names: &[impl AsRef<str>]) -> Result<usize> {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    if let Some(index) = names.iter().position(|&other| other == name) {
        return Ok(index);
    }
    let plain = |name: &str| name.trim().to_lowercase();
    let wanted = plain(name);
    let likeness = |other: &&str| strsim::jaro_winkler(&wanted, &plain(other));
    let mut ranked: Vec<(f64, usize)> = names.iter().map(likeness).zip(0..).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    if ranked.iter().filter(|(_, index)| plain(names[*index]) == wanted).count() == 1 {
        return Ok(ranked[0].1);
    }
    let nearest = ranked.iter().take(3).map(|&(_, index)| names[index].into()).collect();
    Err(Error::UnknownColumn { name: name.into(), nearest })
}

/// How a message refers to a row.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum RowName {
    /// Its position, counted from 0.
    Index(usize),
    /// Its line in a file, counted from 1.
    Line(u64),
}

impl fmt::Display for RowName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "row {index}"),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}
