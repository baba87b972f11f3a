//! Decides which rows and columns take part, and fills in what is missing.

use radonfit_numerics::Points;

use super::Scaling;
use super::angle::mark_angles;
use super::column::{Encoding, InputColumn};
use crate::error::check_limit;
use crate::{Column, Dataset, Error, Missing, Options, Result};

pub const MAX_CATEGORIES: usize = 1000;

/// The rows that take part, with nothing missing.
pub struct Clean {
    /// How each input column is encoded; the scalings are not yet known.
    pub columns: Vec<InputColumn>,
    /// For each row: its inputs (numbers, or indices of levels), then its targets.
    pub cells: Points,
    pub weights: Vec<f64>,
    /// Each row's index in the user's table.
    pub origins: Vec<usize>,
}

pub fn clean(
    data: &Dataset,
    options: &Options,
    counts: &mut Vec<String>,
    notes: &mut Vec<String>,
) -> Result<Clean> {
    let (table, missing, weights) = (&data.inputs, options.missing, data.weights(options)?);
    let mut origins: Vec<usize> = (0..table.rows()).filter(|&row| weights[row] > 0.0).collect();
    let weighted = origins.len();
    if table.rows() == 0 {
        return Err(Error::NoData("the table has no rows"));
    } else if weighted == 0 {
        return Err(Error::NoData("every weight is zero"));
    } else if weighted < table.rows() {
        counts.push(format!("Rows of weight zero were left out: {}.", table.rows() - weighted));
    }

    let ignored: Vec<bool> = table.columns.iter().map(|c| is_identifier(c, &origins)).collect();
    let used = table.columns.iter().zip(&ignored).filter(|(_, ignored)| !**ignored).map(|(c, _)| c);
    if ignored.iter().all(|&ignored| ignored) {
        return Err(Error::NoData("every input column is text that differs from row to row"));
    }
    for column in used.filter(|_| missing != Missing::Impute).chain(&data.targets) {
        let bad = origins.iter().find(|&&row| !column.values[row].is_finite());
        match (bad, missing) {
            (None, _) => {}
            (Some(&row), Missing::Error) => {
                return Err(Error::missing(
                    table.row_name(row),
                    &column.name,
                    column.values[row].is_nan(),
                ));
            }
            (Some(_), _) => origins.retain(|&row| column.values[row].is_finite()),
        }
    }
    if origins.is_empty() {
        return Err(Error::NoData("every row has a missing value"));
    } else if origins.len() < weighted {
        counts
            .push(format!("Rows with missing values were left out: {}.", weighted - origins.len()));
    }

    let weights: Vec<f64> = origins.iter().map(|&row| weights[row]).collect();
    let impute = missing == Missing::Impute;
    let mut columns = Vec::new();
    for (column, &ignored) in table.columns.iter().zip(&ignored) {
        let name = &column.name;
        let gaps = origins.iter().filter(|&&row| !column.values[row].is_finite()).count();
        let encoding = if ignored {
            notes.push(format!("Column {name:?} was left out: its text identifies the rows."));
            Encoding::Ignored
        } else if gaps == origins.len() {
            notes.push(format!("Column {name:?} was left out: it is empty."));
            Encoding::Ignored
        } else if column.levels.is_some() {
            Encoding::Category { levels: levels(column, &origins)?, impute, heights: Vec::new() }
        } else {
            let values = origins.iter().map(|&row| column.values[row]).zip(weights.iter().copied());
            let fill = impute.then(|| quantile(values, 0.5)).flatten();
            Encoding::Number { scaling: Scaling::IDENTITY, fill }
        };
        if gaps > 0 && !matches!(encoding, Encoding::Ignored) {
            counts.push(format!("Missing values were imputed in column {name:?}: {gaps}."));
        }
        columns.push(InputColumn { name: name.clone(), encoding, range: None });
    }

    mark_angles(&mut columns, table, options)?;
    let readers: Vec<_> =
        columns.iter().zip(&table.columns).map(|(c, s)| c.reader(Some(s))).collect();
    let mut cells = Points::zeros(origins.len(), columns.len() + data.targets.len());
    for (index, &row) in origins.iter().enumerate() {
        let inputs = readers.iter().map(|reader| reader.cell(row));
        let values = inputs.chain(data.targets.iter().map(|target| target.values[row]));
        // Adding zero turns −0 into 0, which must sort as equal.
        cells.point_mut(index).iter_mut().zip(values).for_each(|(cell, value)| *cell = value + 0.0);
    }
    for (index, column) in columns.iter().enumerate() {
        if let Encoding::Angle(angle) = &column.encoding {
            angle.wrap(index, &mut cells);
        }
    }
    Ok(Clean { columns, cells, weights, origins })
}

/// The labels that occur in `rows`, sorted, with `None` first if some are missing.
fn distinct_labels<'a>(column: &'a Column, rows: &[usize]) -> Vec<Option<&'a str>> {
    // A row of each level, and of the missing ones.
    let mut examples = vec![None; column.levels().len() + 1];
    for &row in rows {
        let code = column.values[row];
        examples[if code.is_finite() { code as usize + 1 } else { 0 }] = Some(row);
    }
    let labels: std::collections::BTreeSet<_> =
        examples.into_iter().flatten().map(|row| column.label(row)).collect();
    labels.into_iter().collect()
}

/// Whether a column holds text of which most occurs only once, like names or serial numbers.
pub fn is_identifier(column: &Column, rows: &[usize]) -> bool {
    column.levels.as_ref().is_some_and(|levels| 2 * levels.len() > rows.len()) && {
        let distinct = distinct_labels(column, rows).len();
        (distinct > 50 && 2 * distinct > rows.len()) || (distinct >= 10 && distinct == rows.len())
    }
}

fn levels(column: &Column, rows: &[usize]) -> Result<Vec<Option<String>>> {
    let labels = distinct_labels(column, rows);
    let what = format_args!("the number of categories in column {:?}", column.name);
    check_limit(what, labels.len() as f64, MAX_CATEGORIES, "group them, or leave the column out")?;
    Ok(labels.into_iter().map(|label| label.map(String::from)).collect())
}

/// The least value with this share of the weight at or below it, from pairs of value and weight.
/// Values that are not finite do not count.
pub fn quantile(pairs: impl Iterator<Item = (f64, f64)>, share: f64) -> Option<f64> {
    let mut pairs: Vec<(f64, f64)> = pairs.filter(|(value, _)| value.is_finite()).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut remaining = share * pairs.iter().map(|(_, weight)| weight).sum::<f64>();
    let reached = pairs.iter().find(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    reached.or(pairs.last()).map(|(value, _)| *value)
}
