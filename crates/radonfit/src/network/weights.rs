//! The outer weights of fixed neurons: an exact lasso in double precision.

use std::ops::Range;

use faer::Mat;
use radonfit_numerics::dense::{
    add_product, add_scaled, chunks, column, columns_mut, dot, product, row_blocks, select_rows,
};
use radonfit_numerics::gram::add_lower;
use radonfit_numerics::{Job, Stopped, lasso};

use super::problem::{Neuron, Problem};
use super::squares::{Residual, Squares};

const BLOCK: usize = 256;

/// The values of the neurons with these planes: a row for each point.
fn activations(problem: &Problem, planes: &Mat<f64>, width: f64, rows: Range<usize>) -> Mat<f64> {
    let mut values = product(problem.coordinates.get(rows, ..), planes.as_ref());
    for k in 0..values.ncols() {
        problem.activate(width, values.col_as_slice_mut(k));
    }
    values
}

pub fn residual_of(
    problem: &Problem,
    squares: &Squares,
    neurons: &[Neuron],
    job: &Job,
) -> Result<Residual, Stopped> {
    let planes = problem.planes(neurons);
    let (outer, mut rest) = (problem.outer(neurons, true), squares.values.clone());
    job.for_each(row_blocks(columns_mut(&mut rest, problem.len()), BLOCK), |(rows, rest)| {
        add_product(
            rest,
            -1.0,
            activations(problem, &planes, squares.width, rows).as_ref(),
            outer.as_ref(),
        );
    })?;
    squares.residual(rest, job)
}

/// An optimum needs no more neurons than the points less the polynomial's terms. Rounding may leave
/// more; this drops them, and keeps the fit.
pub fn drop_redundant(
    problem: &Problem,
    neurons: &mut Vec<Neuron>,
    job: &Job,
) -> Result<(), Stopped> {
    if problem.ridge == 0.0
        && problem.outputs() == 1
        && neurons.len() > problem.len() - problem.basis.len()
    {
        let mut columns = activations(problem, &problem.planes(neurons), 0.0, 0..problem.len());
        problem.basis.detrend(columns.as_mut());
        // Without the anchors' rows, which the rest determine, no rounding adds to the rank.
        let anchors = problem.basis.anchors();
        let free: Vec<usize> = (0..problem.len()).filter(|i| !anchors.contains(i)).collect();
        let mut weights: Vec<f64> = neurons.iter().map(|neuron| neuron.weight).collect();
        lasso::sparsify(&select_rows(columns.as_ref(), &free), &mut weights, job)?;
        neurons.iter_mut().zip(weights).for_each(|(neuron, weight)| neuron.weight = weight);
        neurons.retain(|neuron| neuron.weight != 0.0);
    }
    Ok(())
}

/// Joins ReLU neurons of one target whose planes part the points alike. That keeps the fit, and costs no more.
pub fn merge_twins(problem: &Problem, neurons: &mut Vec<Neuron>) {
    let arguments = |neuron: &Neuron| product(problem.coordinates.as_ref(), column(&neuron.plane));
    let mut kept: Vec<Neuron> = Vec::new();
    for neuron in neurons.drain(..) {
        let facing = |other: &Neuron| dot(neuron.direction(), other.direction()).signum();
        let is_twin = |other: &&mut Neuron| {
            let side = facing(other);
            let is_near =
                neuron.plane.iter().zip(&other.plane).all(|(a, b)| (a - side * b).abs() < 0.02);
            is_near && neuron.weight * other.weight > 0.0 && {
                let (own, others) = (arguments(&neuron), arguments(other));
                own.col(0)
                    .iter()
                    .zip(others.col(0).iter())
                    .all(|(a, b)| side * a * b > 0.0 || a.abs().min(b.abs()) < 1e-12)
            }
        };
        match kept.iter_mut().find(is_twin) {
            Some(twin) => {
                let share = facing(twin) * (neuron.weight / twin.weight).abs();
                add_scaled(&mut twin.plane, share, &neuron.plane);
                twin.weight *= twin.normalise();
            }
            None => kept.push(neuron),
        }
    }
    *neurons = kept;
}

/// Gives the neurons their best weights, of which some may be zero, and returns the residual.
pub fn solve(
    problem: &Problem,
    squares: &Squares,
    neurons: &mut [Neuron],
    lam: f64,
    job: &Job,
) -> Result<Residual, Stopped> {
    let residual = residual_of(problem, squares, neurons, job)?;
    if neurons.is_empty() {
        return Ok(residual);
    }
    let Products { gram, damping, correlations } =
        products(problem, squares, neurons, &residual, job)?;
    let mut outer = problem.outer(neurons, true);
    lasso::solve_groups(&gram, damping, correlations, lam, &mut outer, job)?;
    neurons.iter_mut().zip(outer.row_iter()).for_each(|(neuron, outer)| neuron.set_outer(outer));
    residual_of(problem, squares, neurons, job)
}

/// The neurons' inner products, with the polynomial projected out.
pub struct Products {
    pub gram: Mat<f64>,
    /// About the rounding of `gram`.
    pub damping: f64,
    correlations: Mat<f64>,
}

pub fn products(
    problem: &Problem,
    squares: &Squares,
    neurons: &[Neuron],
    residual: &Residual,
    job: &Job,
) -> Result<Products, Stopped> {
    let (planes, count, terms) = (problem.planes(neurons), neurons.len(), squares.basis.len());
    let (len, outputs) = (problem.len(), problem.outputs());

    // Each part holds the Gram matrix, then the products with the affine terms and the residual.
    let part_len = problem.len().div_ceil(8).max(2 * BLOCK);
    let parts = job.map(chunks(problem.len(), part_len), |part| {
        let mut sums = Mat::zeros(count, count + terms + outputs);
        for rows in chunks(part.len(), BLOCK).take_while(|_| job.check().is_ok()) {
            let rows = part.start + rows.start..part.start + rows.end;
            let mut values = activations(problem, &planes, squares.width, rows.clone());
            let roots: Vec<f64> =
                squares.weights()[rows.clone()].iter().map(|w| w.sqrt()).collect();
            for k in 0..count {
                values
                    .col_as_slice_mut(k)
                    .iter_mut()
                    .zip(&roots)
                    .for_each(|(value, root)| *value *= root);
            }
            let others = Mat::from_fn(rows.len(), terms + outputs, |i, j| match j < terms {
                true => squares.basis.values[(rows.start + i, j)] * roots[i],
                false => residual.pull[(j - terms) * len + rows.start + i] / roots[i],
            });
            let (gram, products) = sums.as_mut().split_at_col_mut(count);
            add_lower(gram, values.transpose());
            add_product(products, 1.0, values.transpose(), others.as_ref());
        }
        sums
    })?;
    let sums = parts.into_iter().reduce(|total, part| total + part).unwrap_or_else(Mat::new);
    let explained = squares.explained(&sums.subcols(count, terms).transpose().to_owned());
    let gram = Mat::from_fn(count, count, |i, j| {
        sums[(i.max(j), i.min(j))] - explained[(i.max(j), i.min(j))]
    });
    let damping = 1e-14 * (0..count).map(|k| sums[(k, k)]).fold(f64::MIN_POSITIVE, f64::max);

    Ok(Products { gram, damping, correlations: sums.subcols(count + terms, outputs).to_owned() })
}
