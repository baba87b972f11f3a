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

/// What each column that has a role turned out to hold.
pub(crate) type Kinds = Vec<InputKind>;

struct Places {
    inputs: Vec<usize>,
    targets: Vec<usize>,
    weight: Vec<usize>,
    bounds: Vec<usize>,
    categorical: Vec<usize>,
}

impl Sheet {
    /// The position of each column that has a role.
    fn places(&self, roles: &Roles) -> Result<Places> {
        let find = |names: &[String]| -> Result<Vec<usize>> {
            names.iter().map(|name| self.find(name)).collect()
        };
        let mut targets = find(&roles.targets)?;
        if targets.is_empty() && self.has_header {
            let names = &self.names[..self.names.len().min(100)];
            return Err(Error::Layout(format!(
                "name the column to predict with --target: one of {names:?}"
            )));
        } else if targets.is_empty() {
            targets.push(self.names.len() - 1);
        }
        let (weight, ignored) = (find(roles.weight.as_slice())?, find(&roles.ignore)?);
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
        Ok(Places {
            inputs: (0..self.names.len()).filter(is_input).collect(),
            categorical: find(&roles.categorical)?,
            targets,
            weight,
            bounds,
        })
    }

    /// The name by which a model knows an input column. Without a header, that is not the sheet's.
    pub fn input_name(&self, name: &str, roles: &Roles) -> Result<String> {
        let column = self.find(name)?;
        match self.places(roles)?.inputs.iter().position(|&own| own == column) {
            Some(_) if self.has_header => Ok(self.names[column].clone()),
            Some(index) => Ok(format!("x{index}")),
            None => Err(Error::Layout(format!("column {name:?} is not an input; name another"))),
        }
    }

    /// The training data in this sheet.
    pub fn dataset(&self, roles: &Roles) -> Result<Dataset> {
        Ok(self.dataset_of_kinds(roles, None)?.0)
    }

    /// The same with the kinds of an earlier part, if there was one. Also returns its own.
    pub(crate) fn dataset_of_kinds(
        &self,
        roles: &Roles,
        earlier: Option<&Kinds>,
    ) -> Result<(Dataset, Kinds)> {
        let Places { inputs, targets, weight, bounds, categorical } = self.places(roles)?;
        let kind = |column: usize| categorical.contains(&column).then_some(InputKind::Category);
        let mut wanted: Vec<_> = inputs.into_iter().map(|c| (c, kind(c))).collect();
        let inputs = wanted.len();
        let target_kind =
            |column: usize| if targets.len() == 1 { kind(column) } else { Some(InputKind::Number) };
        wanted.extend(targets.iter().map(|&column| (column, target_kind(column))));
        wanted
            .extend(weight.iter().chain(&bounds).map(|&column| (column, Some(InputKind::Number))));

        wanted
            .iter_mut()
            .zip(earlier.into_iter().flatten())
            .for_each(|((_, kind), earlier)| *kind = Some(*earlier));
        let mut columns = self.columns(&wanted)?;
        let kinds =
            columns
                .iter()
                .map(|own| {
                    if own.as_numbers().is_some() { InputKind::Number } else { InputKind::Category }
                })
                .collect();
        let mut bounds = columns.split_off(wanted.len() - bounds.len()).into_iter();
        let weights = columns.split_off(inputs + targets.len());
        let targets = columns.split_off(inputs);
        let table = if self.has_header { Table::new(columns) } else { Table::unnamed(columns) }?;
        let [lower, upper] = [&roles.lower, &roles.upper].map(|bound| match bound.as_ref()? {
            Bound::Number(bound) => Some(vec![*bound; table.rows()]),
            Bound::Column(_) => bounds.next()?.as_numbers().map(<[f64]>::to_vec),
        });
        let table = self.located(table);
        let data = match &targets[..] {
            [labels] if labels.as_numbers().is_none() => Dataset::of_classes(table, labels),
            _ => Dataset::new(table, targets),
        }?
        .with_bounds(lower, upper)?;
        match weights.first().and_then(Column::as_numbers) {
            Some(weights) => Ok((data.with_weights(weights.to_vec())?, kinds)),
            None => Ok((data, kinds)),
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
        Ok(self.located(Table::unnamed(self.columns(&wanted)?)?))
    }

    /// The column of one of a model's targets, if the sheet has it.
    pub fn observed(&self, model: &Model, target: &str) -> Result<Option<Column>> {
        let Some(column) = self.find(target).ok().filter(|_| {
            self.names.len() > model.inputs().filter(|(_, kind)| *kind != InputKind::Unused).count()
        }) else {
            return Ok(None);
        };
        let is_text = model.classes().is_some_and(|classes| !classes.numeric);
        Ok(self
            .columns(&[(
                column,
                Some(if is_text { InputKind::Category } else { InputKind::Number }),
            )])?
            .pop())
    }

    fn find(&self, name: &str) -> Result<usize> {
        let column = find_column(name, &self.names)?;
        if self.names[column + 1..].contains(&self.names[column]) {
            return Err(radonfit::Error::DuplicateColumn(self.names[column].clone()).into());
        }
        Ok(column)
    }

    /// pandas and R save row numbers in a first column with no name, to which pandas later gives one.
    fn is_index(&self, column: usize) -> bool {
        let name = &self.names[column];
        (column == 0 && name.is_empty()) || name == "Unnamed: 0" || name.starts_with("Unnamed: 0.")
    }
}
