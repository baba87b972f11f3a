//! The active-set method, in which columns enter and leave a Cholesky factor one at a time.

use faer::Mat;

use crate::cholesky::factorise_panel;
use crate::dense::{add_scaled, dot};
use crate::{Job, Stopped};

/// The factor `L` of the active part of `G + damping · I`, row by row.
pub struct ActiveSet {
    columns: Vec<usize>,
    signs: Vec<f64>,
    rows: Vec<Vec<f64>>,
}

impl ActiveSet {
    /// The columns whose coefficients are not zero, or `None` if rounding outweighs the damping.
    pub fn new(gram: &Mat<f64>, damping: f64, coefficients: &[f64]) -> Option<Self> {
        let columns: Vec<usize> =
            (0..coefficients.len()).filter(|&j| coefficients[j] != 0.0).collect();
        let signs: Vec<f64> = columns.iter().map(|&j| coefficients[j].signum()).collect();
        let entry = |i: usize, j: usize| {
            gram[(columns[i], columns[j])] + if i == j { damping } else { 0.0 }
        };
        let mut factor = Mat::from_fn(columns.len(), columns.len(), entry);
        factorise_panel(factor.as_mut())?;
        let rows =
            (0..columns.len()).map(|i| factor.get(i, ..i + 1).iter().copied().collect()).collect();
        Some(Self { columns, signs, rows })
    }

    fn solve_lower(&self, x: &mut [f64]) {
        for (i, row) in self.rows.iter().enumerate() {
            x[i] = (x[i] - dot(&row[..i], &x[..i])) / row[i];
        }
    }

    fn solve(&self, x: &mut [f64]) {
        self.solve_lower(x);
        for (i, row) in self.rows.iter().enumerate().rev() {
            let value = x[i] / row[i];
            x[i] = value;
            add_scaled(&mut x[..i], -value, &row[..i]);
        }
    }

    fn insert(&mut self, gram: &Mat<f64>, damping: f64, column: usize, sign: f64) {
        let mut row: Vec<f64> = self.columns.iter().map(|&j| gram[(j, column)]).collect();
        self.solve_lower(&mut row);
        row.push(((gram[(column, column)] - dot(&row, &row)).max(0.0) + damping).sqrt());
        self.columns.push(column);
        self.signs.push(sign);
        self.rows.push(row);
    }

    /// Removes a row, and rotates away the entries that this leaves above the diagonal.
    fn remove(&mut self, position: usize) {
        self.columns.remove(position);
        self.signs.remove(position);
        self.rows.remove(position);
        for i in position..self.rows.len() {
            let (a, b) = (self.rows[i][i], self.rows[i][i + 1]);
            let length = (a * a + b * b).sqrt();
            let (cos, sin) = (a / length, b / length);
            for row in &mut self.rows[i..] {
                (row[i], row[i + 1]) =
                    (cos * row[i] + sin * row[i + 1], cos * row[i + 1] - sin * row[i]);
            }
            self.rows[i].pop();
        }
    }
}

/// Moves `coefficients`, whose support is `active`, to the minimiser.
pub fn descend(
    gram: &Mat<f64>,
    damping: f64,
    mut active: ActiveSet,
    mut correlations: Vec<f64>,
    lam: f64,
    coefficients: &mut [f64],
    job: &Job,
) -> Result<(), Stopped> {
    // The coefficients for which `correlations` holds.
    let mut settled = coefficients.to_vec();
    // For each active column, how far its correlation is from lam. A step shrinks all alike.
    let mut excess: Vec<f64> =
        correlations.iter().zip(&settled).map(|(c, a)| c - lam.copysign(*a)).collect();
    // The method ends by itself in exact arithmetic; the budget guards against cycling on ties.
    for _ in 0..20 * coefficients.len() {
        job.check()?;
        let mut step: Vec<f64> = active.columns.iter().map(|&j| excess[j] / 2.0).collect();
        active.solve(&mut step);

        let blocked = (0..step.len())
            .filter(|&i| step[i] * active.signs[i] < 0.0)
            .map(|i| (i, (coefficients[active.columns[i]] / step[i]).abs()))
            .filter(|&(_, length)| length < 1.0)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let length = blocked.map_or(1.0, |(_, length)| length);
        for (&j, step) in active.columns.iter().zip(&step) {
            coefficients[j] += length * step;
            excess[j] *= 1.0 - length;
        }
        if let Some((position, _)) = blocked {
            coefficients[active.columns[position]] = 0.0;
            active.remove(position);
            if length == 0.0 && position == active.columns.len() {
                // The column that just came in left again at once: its excess was rounding.
                break;
            }
            continue;
        }

        for (j, (&now, before)) in coefficients.iter().zip(&mut settled).enumerate() {
            let change = now - std::mem::replace(before, now);
            if change != 0.0 {
                add_scaled(&mut correlations, -2.0 * change, gram.col_as_slice(j));
            }
        }
        let entering = (0..coefficients.len())
            .filter(|&j| coefficients[j] == 0.0 && correlations[j].abs() > lam * (1.0 + 1e-12))
            .filter(|j| !active.columns.contains(j))
            .max_by(|&i, &j| correlations[i].abs().total_cmp(&correlations[j].abs()));
        let Some(column) = entering else { break };
        excess[column] = correlations[column] - lam.copysign(correlations[column]);
        active.insert(gram, damping, column, correlations[column].signum());
    }
    Ok(())
}
