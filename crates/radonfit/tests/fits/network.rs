//! Theorems about `p = 1`.

use crate::*;

fn residuals(model: &Model, rows: &Rows, y: &[f64]) -> Vec<f64> {
    predict(model, rows).iter().zip(y).map(|(f, y)| y - f).collect()
}

/// The largest `|2 Σ r_m ReLU(ξ·x_m − τ)|` over the given directions, with a corner at each point.
fn highest_correlation(rows: &Rows, residuals: &[f64], directions: &Rows) -> f64 {
    let along = |direction: &Vec<f64>| {
        let positions: Vec<f64> =
            rows.iter().map(|x| x.iter().zip(direction).map(|(x, d)| x * d).sum()).collect();
        let at = |corner: &f64| {
            positions.iter().zip(residuals).map(|(t, r)| 2.0 * r * (t - corner).max(0.0)).sum()
        };
        positions.iter().map(at).map(f64::abs).fold(0.0, f64::max)
    };
    directions.iter().map(along).fold(0.0, f64::max)
}

#[test]
fn on_a_line_the_optimality_conditions_hold_and_are_proven() {
    for (seed, lam) in [(1, 1.0), (2, 0.03), (3, 1e-4)] {
        let rows = random_rows(150, 1, seed);
        let y = wavy(&rows, 0.3);
        let model = fitted(&dataset(&rows, &y), &network(lam));
        let highest = highest_correlation(&rows, &residuals(&model, &rows, &y), &vec![vec![1.0]]);
        assert!((highest / lam - 1.0).abs() < 1e-7, "{highest} at lam {lam}");
        let report = model.report();
        assert!(report.certified && report.gap.unwrap() < 1e-8 && report.neurons.unwrap() <= 148);
    }
}

#[test]
fn in_the_plane_a_brute_force_bound_confirms_the_objective() {
    let (rows, lam) = (random_rows(80, 2, 4), 0.1);
    let y = wavy(&rows, 0.2);
    let model = fitted(&dataset(&rows, &y), &network(lam));
    let angles = (0..3000).map(|i| f64::from(i) * std::f64::consts::PI / 3000.0);
    let r = residuals(&model, &rows, &y);
    let shrink = (lam
        / highest_correlation(&rows, &r, &angles.map(|a| vec![a.cos(), a.sin()]).collect()))
    .min(1.0);
    let bound: f64 =
        r.iter().zip(&y).map(|(r, y)| 2.0 * shrink * r * y - (shrink * r).powi(2)).sum();
    let objective = model.report().objective;
    assert!(bound <= objective * (1.0 + 1e-6) && objective < 1.02 * bound, "{bound}, {objective}");
    assert!(model.report().certified);
}

#[test]
fn the_neurons_in_the_users_units_are_the_model_and_its_cost() {
    let stretch = |rows: Rows| -> Rows {
        rows.iter().map(|x| vec![x[0], 100.0 * x[1] + 7.0, x[2]]).collect()
    };
    let (rows, query) = (stretch(random_rows(200, 3, 5)), stretch(random_rows(20, 3, 6)));
    let y: Vec<f64> = wavy(&random_rows(200, 3, 5), 0.1).iter().map(|y| 50.0 * y).collect();
    let model = fitted(&dataset(&rows, &y), &Options { scale: Scale::Standard, ..network(20.0) });
    let (neurons, polynomial) = (model.neurons().unwrap(), model.polynomial());
    assert!(neurons.offsets.len() > 2);

    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let by_hand = |x: &Vec<f64>| {
        let hidden = neurons
            .directions
            .chunks(3)
            .zip(&neurons.offsets)
            .map(|(d, t)| (dot(d, x) - t).max(0.0));
        polynomial.intercept()[0]
            + dot(&polynomial.slopes(), x)
            + dot(&hidden.collect::<Vec<_>>(), &neurons.coefficients)
    };
    assert_close(&predict(&model, &query), &query.iter().map(by_hand).collect::<Vec<_>>(), 1e-9);
    let r = residuals(&model, &rows, &y);
    let cost: f64 = neurons.coefficients.iter().map(|a| a.abs()).sum();
    assert_close(
        &[model.report().objective, model.report().seminorm],
        &[dot(&r, &r) + 20.0 * cost, cost],
        1e-7,
    );
}

#[test]
fn a_single_neuron_is_recovered() {
    let rows = random_rows(400, 4, 7);
    let y: Vec<f64> =
        rows.iter().map(|x| 3.0 * (0.6 * x[0] - 0.8 * x[2] + 0.1).max(0.0) + x[1]).collect();
    let neurons = fitted(&dataset(&rows, &y), &network(0.01)).neurons().unwrap();
    let facing = neurons.directions[0].signum();
    assert_close(&neurons.directions[..4], &[0.6 * facing, 0.0, -0.8 * facing, 0.0], 0.01);
    assert_close(&[neurons.coefficients.iter().sum()], &[3.0], 0.02);
}

#[test]
fn automatic_lam_finds_the_signal_and_not_the_noise() {
    for dim in [1, 3] {
        let (rows, query) = (random_rows(400, dim, 8), random_rows(500, dim, 9));
        let model = fitted(&dataset(&rows, &wavy(&rows, 0.2)), &defaults(1.0));
        let errors = residuals(&model, &query, &wavy(&query, 0.0));
        let error = (errors.iter().map(|e| e * e).sum::<f64>() / 500.0).sqrt();
        // The noise has a standard deviation of 0.115.
        assert!(error < 0.055, "{error} in {dim} dimensions");
        assert_close(&model.report().validation_error, &[0.125], 0.02);
    }
}

#[test]
fn a_gap_that_cannot_be_reached_is_reported() {
    let rows = random_rows(100, 4, 10);
    let fit = radonfit::fit(
        &dataset(&rows, &wavy(&rows, 0.3)),
        &Options { tol: Some(1e-12), ..network(0.05) },
    );
    assert!(fit.unwrap().converged().unwrap_err().to_string().contains("duality gap"));
}
