//! Which columns of a sheet are inputs, targets, weights and bounds.

use radonfit::{Column, Dataset, InputKind, Model, Table, find_column};

use crate::{Error, Result, Sheet};

/// The parts that columns play in a fit, by name. Every other named column is an input.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// The columns to predict. In a table with no header, by default the last. A single column of
    /// text, or one that is also `categorical`, holds the labels of classes.
    pub targets: Vec<String>,
    /// The column of weights.
    pub weight: Option<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns of categories, even if they look like numbers.
    pub categorical: Vec<String>,
    /// The least prediction that is allowed at each row.
    pub lower: Option<Bound>,
    /// The greatest.
    pub upper: Option<Bound>,
}

/// A bound on the predictions. It parses from a number, or else is the name of a column.
#[derive(Clone, Debug)]
pub enum Bound {
    /// The same for every row.
    Number(f64),
    /// A column, whose empty cells are no bound.
    Column(String),
}

impl From<&str> for Bound {
    fn from(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Column(text.into()), Self::Number)
    }
}

impl Sheet {
    /// The training data in this sheet.
    pub fn dataset(&self, roles: &Roles) -> Result<Dataset> {
        let find = |names: &[String]| -> Result<Vec<usize>> {
            names.iter().map(|name| self.find(name)).collect()
        };
        let mut targets = find(&roles.targets)?;
        if targets.is_empty() && self.has_header {
            let names = &self.names;
            return Err(Error::Layout(format!(
                "name the column to predict with --target: one of {names:?}"
            )));
        } else if targets.is_empty() {
            targets.push(self.names.len() - 1);
        }
        let (weight, ignored) = (find(roles.weight.as_slice())?, find(&roles.ignore)?);
        let categorical = find(&roles.categorical)?;
        let mut bounds = Vec::new();
        for bound in [&roles.lower, &roles.upper] {
            if let Some(Bound::Column(name)) = bound {
                bounds.push(self.find(name)?);
            }
        }
        let is_input = |column: &usize| {
            !self.is_index(*column)
                && [&targets, &weight, &bounds, &ignored]
                    .iter()
                    .all(|taken| !taken.contains(column))
        };
        let kind = |column: usize| categorical.contains(&column).then_some(InputKind::Category);
        let mut wanted: Vec<_> =
            (0..self.names.len()).filter(is_input).map(|c| (c, kind(c))).collect();
        let inputs = wanted.len();
        let target_kind =
            |column: usize| if targets.len() == 1 { kind(column) } else { Some(InputKind::Number) };
        wanted.extend(targets.iter().map(|&column| (column, target_kind(column))));
        wanted
            .extend(weight.iter().chain(&bounds).map(|&column| (column, Some(InputKind::Number))));

        let mut columns = self.columns(&wanted)?;
        let mut bounds = columns.split_off(wanted.len() - bounds.len()).into_iter();
        let weights = columns.split_off(inputs + targets.len());
        let targets = columns.split_off(inputs);
        let table = if self.has_header { Table::new(columns) } else { Table::unnamed(columns) }?;
        let [lower, upper] = [&roles.lower, &roles.upper].map(|bound| match bound.as_ref()? {
            Bound::Number(bound) => Some(vec![*bound; table.rows()]),
            Bound::Column(_) => bounds.next()?.as_numbers().map(<[f64]>::to_vec),
        });
        let table = table.with_line_numbers(self.lines());
        let data = match &targets[..] {
            [labels] if labels.as_numbers().is_none() => Dataset::of_classes(table, labels),
            _ => Dataset::new(table, targets),
        }?
        .with_bounds(lower, upper)?;
        match weights.first().and_then(Column::as_numbers) {
            Some(weights) => Ok(data.with_weights(weights.to_vec())?),
            None => Ok(data),
        }
    }

    /// The columns of this sheet that a model reads, in the model's order.
    pub fn inputs(&self, model: &Model) -> Result<Table> {
        let mut offered: Vec<usize> =
            (0..self.names.len()).filter(|&c| !self.is_index(c)).collect();
        let is_target = |column: &usize| model.report().targets.contains(&self.names[*column]);
        if offered.len() > model.inputs().len() {
            // A table without a header may be the training table, whose targets are numbered.
            offered.retain(|column| !is_target(column));
        }
        let names: Vec<&str> = offered.iter().map(|&column| self.names[column].as_str()).collect();
        let mut wanted = Vec::new();
        for (position, (_, kind)) in
            model.match_columns(&names, self.has_header)?.into_iter().zip(model.inputs())
        {
            let column = position.map(|position| self.find(names[position])).transpose()?;
            // The model does not look at a column that it does not use, so any will do.
            wanted.push((column.unwrap_or(0), Some(kind)));
        }
        Ok(Table::unnamed(self.columns(&wanted)?)?.with_line_numbers(self.lines()))
    }

    fn columns(&self, wanted: &[(usize, Option<InputKind>)]) -> Result<Vec<Column>> {
        let notation = self.notation_of(wanted)?;
        wanted.iter().map(|&(column, kind)| self.column(column, kind, notation)).collect()
    }

    fn find(&self, name: &str) -> Result<usize> {
        let column = find_column(name, &self.names)?;
        if self.names[column + 1..].contains(&self.names[column]) {
            return Err(radonfit::Error::DuplicateColumn(self.names[column].clone()).into());
        }
        Ok(column)
    }

    /// pandas and R save row numbers in a first column with no name.
    fn is_index(&self, column: usize) -> bool {
        column == 0 && ["", "Unnamed: 0"].contains(&self.names[0].as_str())
    }
}
