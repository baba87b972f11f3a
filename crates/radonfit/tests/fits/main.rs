//! Whole fits through the public API, against oracles that share no code with the solvers.

mod awkward;
mod derivatives;
mod golden;
mod iterative;
mod kernel;
mod losses;
mod network;
mod operators;
mod refusals;
mod rules;
mod theorem;

use radonfit::{Choice, Column, Dataset, Lam, Loss, Model, Operator, Options, Scale, Table};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

type Rows = Vec<Vec<f64>>;

/// Points drawn uniformly from the unit cube.
fn random_rows(len: usize, dim: usize, seed: u64) -> Rows {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..len).map(|_| (0..dim).map(|_| rng.random()).collect()).collect()
}

/// A smooth function of the rows, plus uniform noise of this half-width.
fn wavy(rows: &Rows, noise: f64) -> Vec<f64> {
    let draws = random_rows(rows.len(), 1, 99);
    let value = |(row, draw): (&Vec<f64>, &Vec<f64>)| {
        (4.0 * row[0]).sin()
            + row.iter().map(|x| x * x).sum::<f64>()
            + noise * (2.0 * draw[0] - 1.0)
    };
    rows.iter().zip(&draws).map(value).collect()
}

fn table(rows: &Rows) -> Table {
    Table::from_rows(&rows.concat(), rows[0].len()).unwrap()
}

fn dataset(rows: &Rows, y: &[f64]) -> Dataset {
    Dataset::new(table(rows), vec![Column::numbers("y", y.to_vec())]).unwrap()
}

fn fitted(data: &Dataset, options: &Options) -> Model {
    radonfit::fit(data, options).unwrap().converged().unwrap()
}

fn predict(model: &Model, rows: &Rows) -> Vec<f64> {
    model.predict(&table(rows)).unwrap().values
}

/// A spline of this order and lam, in the user's units.
fn spline(order: f64, lam: f64) -> Options {
    let operator = Choice::Fixed(Operator::laplacian(order).unwrap());
    Options { operator, lam: Lam::Fixed(lam), scale: Scale::None, ..Options::default() }
}

fn network(lam: f64) -> Options {
    Options { p: 1.0, ..spline(2.0, lam) }
}

fn defaults(p: f64) -> Options {
    Options { p, ..Options::default() }
}

#[track_caller]
fn assert_close(got: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(got.len(), expected.len());
    for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
        assert!(
            (got - expected).abs() <= tolerance,
            "entry {i} is {got}, not {expected} ± {tolerance}"
        );
    }
}

/// An operator by name, at length 0.4 in the user's units.
fn named(operator: &str, p: f64, lam: f64) -> Options {
    let (operator, length) = (operator.parse().unwrap(), Choice::Fixed(0.4));
    Options { p, operator, length, ..spline(2.0, lam) }
}

/// The root mean square difference.
fn distance(left: &[f64], right: &[f64]) -> f64 {
    (left.iter().zip(right).map(|(l, r)| (l - r).powi(2)).sum::<f64>() / left.len() as f64).sqrt()
}
