//! The model, the one of its outputs, and the data that a picture is about.

use radonfit::{Column, Error, InputKind, Model, Result, Table, find_column};

/// More rows would only hide each other.
const MOST_ROWS: usize = 5000;

/// What pictures are made of. Each picture is a method.
pub struct Subject<'a> {
    pub(crate) model: &'a Model,
    /// Among the targets, or the classes.
    pub(crate) output: usize,
    /// Some rows, with the model's columns in its order; and what was observed in them.
    pub(crate) columns: Option<Vec<Column>>,
    pub(crate) observed: Option<Vec<f64>>,
}

impl<'a> Subject<'a> {
    /// `output` names a target or a class. By default it is the first target, or the last class.
    pub fn new(model: &'a Model, output: Option<&str>) -> Result<Self> {
        let usual = model.classes().map_or(0, |classes| classes.labels.len() - 1);
        let output = output.map_or(Ok(usual), |name| find_column(name, model.outputs()))?;
        Ok(Self { model, output, columns: None, observed: None })
    }

    /// The position of the output among the model's.
    pub fn output(&self) -> usize {
        self.output
    }

    /// The name of the column that the output predicts.
    pub fn target(&self) -> &'a str {
        self.model.classes().map_or(&self.model.outputs()[self.output], |classes| &classes.name)
    }

    /// Adds rows, and perhaps their values or labels.
    pub fn with_data(self, table: &Table, observed: Option<&Column>) -> Result<Self> {
        if table.rows() == 0 || observed.is_some_and(|own| own.rows() != table.rows()) {
            return Err(Error::Shape(
                "the data need at least one row, and one observed value for each".into(),
            ));
        }
        let rows = spread_rows(table.rows(), MOST_ROWS);
        let names: Vec<&str> = table.columns().iter().map(Column::name).collect();
        let places = self.model.match_columns(&names, table.is_named())?;
        let columns = places
            .into_iter()
            .map(|place| table.columns()[place.unwrap_or(0)].select(&rows))
            .collect();
        let label = &self.model.outputs()[self.output];
        let value = |own: &Column, row: usize| match (own.as_numbers(), self.model.classes()) {
            (Some(numbers), Some(_)) if numbers[row].is_finite() => {
                f64::from(label.parse() == Ok(numbers[row]))
            }
            (Some(numbers), _) => numbers[row],
            (None, _) => own.label(row).map_or(f64::NAN, |own| f64::from(own == label)),
        };
        let observed = observed.map(|own| rows.iter().map(|&row| value(own, row)).collect());
        Ok(Self { columns: Some(columns), observed, ..self })
    }

    /// What the output is, for an axis.
    pub(crate) fn quantity(&self) -> String {
        match self.model.classes() {
            Some(classes) => {
                format!("probability that {} is {}", classes.name, classes.labels[self.output])
            }
            None => self.target().into(),
        }
    }

    /// The positions and names of the columns that the model uses.
    pub fn used(&self) -> Vec<(usize, &'a str)> {
        let used =
            self.model.inputs().enumerate().filter(|(_, (_, kind))| *kind != InputKind::Unused);
        used.map(|(index, (name, _))| (index, name)).collect()
    }

    pub(crate) fn data(&self) -> Result<&[Column]> {
        self.columns.as_deref().ok_or(Error::Unavailable("this picture needs a table; give one"))
    }

    pub(crate) fn predict(&self, columns: Vec<Column>) -> Result<Vec<f64>> {
        let values = self.model.predict(&Table::unnamed(columns)?)?.values;
        Ok(values.into_iter().skip(self.output).step_by(self.model.outputs().len()).collect())
    }
}

/// At most `most` of the rows, spread so that no period in the table can line up with them.
pub(crate) fn spread_rows(rows: usize, most: usize) -> Vec<usize> {
    let count = rows.min(most);
    let within = |part: usize| {
        ((part as f64 * std::f64::consts::GOLDEN_RATIO).fract() * (rows / count) as f64) as usize
    };
    (0..count).map(|part| part * rows / count + within(part)).collect()
}
