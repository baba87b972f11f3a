//! Arrays and the columns of data frames as a [`Table`].

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use radonfit::{Column, InputKind, Model, RowName, Table};
use radonfit_io::Notation;

use crate::errors::IntoPython;

#[derive(FromPyObject)]
pub enum Inputs<'py> {
    Matrix(PyReadonlyArray2<'py, f64>),
    /// The columns, and their names if they have any.
    Frame(Vec<Cells<'py>>, Option<Vec<String>>),
}

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The labels, and whether their dtype declares them categories.
    Text(Vec<Option<PyBackedStr>>, bool),
    /// The same for the distinct labels, then each row's place among them, or −1 if it is missing.
    Coded(Vec<Option<PyBackedStr>>, bool, PyReadonlyArray1<'py, isize>),
}

impl Cells<'_> {
    /// The column, with its text taken for labels.
    pub fn column(&self, name: &str) -> Column {
        match self {
            Self::Numbers(numbers) => Column::numbers(name, numbers.as_array().to_vec()),
            Self::Text(labels, _) => Column::categories(name, labels.iter().map(Option::as_deref)),
            Self::Coded(labels, _, codes) => {
                let codes = codes.as_array().mapv(isize::cast_unsigned).to_vec();
                Column::categories(name, labels.iter().map(Option::as_deref)).select(&codes)
            }
        }
    }
}

impl Inputs<'_> {
    /// The table. For a `model`, scikit-learn has checked that the columns are its own, in order.
    pub fn table(&self, model: Option<&Model>) -> PyResult<Table> {
        self.table_of_kinds(
            model
                .filter(|_| matches!(self, Self::Frame(..)))
                .map(|own| own.inputs().map(|(_, kind)| kind).collect()),
        )
    }

    /// The same for columns whose kinds, in order, may be known.
    pub fn table_of_kinds(&self, kinds: Option<Vec<InputKind>>) -> PyResult<Table> {
        let (frame, names) = match self {
            Self::Frame(frame, names) => (frame, names),
            Self::Matrix(matrix) => {
                let matrix = matrix.as_array();
                let by_column = || {
                    matrix.columns().into_iter().map(|c| Column::numbers("", c.to_vec())).collect()
                };
                return match matrix.as_slice() {
                    Some(rows) => Table::from_rows(rows, matrix.ncols()).or_raise(),
                    None => Table::unnamed(by_column()).or_raise(),
                };
            }
        };
        let (is_known, mut kinds) = (kinds.is_some(), kinds.into_iter().flatten());
        let column = |(index, cells): (usize, &Cells<'_>)| {
            let name =
                names.iter().flatten().nth(index).cloned().unwrap_or_else(|| format!("x{index}"));
            match (cells, kinds.next()) {
                (Cells::Numbers(_), _) => Ok(cells.column(&name)),
                (Cells::Text(_, declared) | Cells::Coded(_, declared, _), kind) => {
                    let kind = kind.or(declared.then_some(InputKind::Category));
                    Notation::default().read(cells.column(&name), kind, RowName::Index).or_raise()
                }
            }
        };
        let columns = frame.iter().enumerate().map(column).collect::<PyResult<_>>()?;
        if names.is_some() && !is_known { Table::new(columns) } else { Table::unnamed(columns) }
            .or_raise()
    }
}
