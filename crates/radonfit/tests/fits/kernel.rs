//! Theorems about `p = 2`, on each of its solvers.

use crate::*;

/// Sizes and dimensions that reach the line, double-precision and mixed-precision solvers.
const SOLVERS: [(usize, usize); 3] = [(200, 1), (150, 3), (800, 2)];

#[test]
fn linear_interpolant_on_a_line_joins_the_dots() {
    let model = fitted(
        &dataset(&vec![vec![0.0], vec![1.0], vec![3.0]], &[1.0, 3.0, -1.0]),
        &spline(1.0, 0.0),
    );
    let between_and_beyond = [-2.0, 0.5, 2.0, 5.0].map(|x| vec![x]).to_vec();
    assert_close(&predict(&model, &between_and_beyond), &[1.0, 2.0, 1.0, -1.0], 1e-13);
}

#[test]
fn polynomials_of_the_null_space_are_reproduced_at_any_lam() {
    for (len, dim) in SOLVERS {
        let quadratic = |rows: &Rows| -> Vec<f64> {
            rows.iter().map(|x| 2.0 - x[0] + 3.0 * x[0] * x[dim - 1]).collect()
        };
        let (rows, query) = (random_rows(len, dim, 1), random_rows(20, dim, 2));
        for lam in [0.0, 1e-3, 1e12] {
            let model = fitted(&dataset(&rows, &quadratic(&rows)), &spline(3.0, lam));
            assert_close(&predict(&model, &query), &quadratic(&query), 1e-9);
            assert_close(
                &model.polynomial().values(&query.concat(), 20).unwrap(),
                &quadratic(&query),
                1e-6,
            );
        }
    }
}

#[test]
fn the_line_solver_agrees_with_the_dense_one() {
    let (rows, query) = (random_rows(60, 1, 3), random_rows(40, 1, 4));
    let weights: Vec<f64> = random_rows(60, 1, 5).iter().map(|w| 0.1 + 3.0 * w[0]).collect();
    let data = dataset(&rows, &wavy(&rows, 0.2)).with_weights(weights).unwrap();
    for order in 1..=6 {
        let lam = 0.03f64.powi(2 * order - 1);
        // Just below a whole order the null space is the same, and the dense solver runs.
        let [line, dense] =
            [0.0, 1e-11].map(|less| fitted(&data, &spline(f64::from(order) - less, lam)));
        assert_ne!(line.report().solver, dense.report().solver);
        assert_close(&predict(&line, &query), &predict(&dense, &query), 1e-6);
        assert_close(&line.report().validation_error, &dense.report().validation_error, 1e-6);
        assert_close(&[line.report().objective], &[dense.report().objective], 1e-6);
    }
}

#[test]
fn the_line_solver_interpolates_noise_on_very_uneven_points() {
    let clusters = |(i, x): (usize, &Vec<f64>)| vec![(i % 3) as f64 + x[0] * 1e-3];
    for rows in
        [random_rows(2000, 1, 6), random_rows(300, 1, 7).iter().enumerate().map(clusters).collect()]
    {
        let y = wavy(&rows, 1.0);
        let model = fitted(&dataset(&rows, &y), &spline(2.0, 0.0));
        let just_left: Rows = rows.iter().map(|x| vec![x[0] - 1e-15]).collect();
        assert_close(&predict(&model, &rows), &y, 1e-10);
        assert_close(&predict(&model, &just_left), &y, 1e-5);
    }
}

#[test]
fn the_validation_error_is_that_of_refitting_without_each_point() {
    for dim in [1, 2] {
        let rows = random_rows(25, dim, 8);
        let (y, options) = (wavy(&rows, 0.3), spline(2.0, 1e-3));
        let weights: Vec<f64> = (0..25).map(|i| 1.0 + f64::from(i % 3)).collect();
        let with = |weights: Vec<f64>| {
            fitted(&dataset(&rows, &y).with_weights(weights).unwrap(), &options)
        };
        let square = |out: usize| {
            let others = with((0..25).map(|i| if i == out { 0.0 } else { weights[i] }).collect());
            weights[out] * (predict(&others, &rows)[out] - y[out]).powi(2)
        };
        let expected = ((0..25).map(square).sum::<f64>() / weights.iter().sum::<f64>()).sqrt();
        assert_close(&with(weights.clone()).report().validation_error, &[expected], 1e-10);
    }
}

#[test]
fn automatic_lam_is_as_good_as_the_best_of_a_fine_grid() {
    for (len, dim, noise) in [(300, 1, 0.3), (200, 2, 0.3), (700, 2, 0.02), (700, 5, 0.5)] {
        let rows = random_rows(len, dim, 9);
        let y = wavy(&rows, noise);
        let auto = fitted(&dataset(&rows, &y), &Options { lam: Lam::Auto, ..spline(2.0, 0.0) });
        let query = random_rows(1000, dim, 10);
        let error = |model: &Model| -> f64 {
            predict(model, &query)
                .iter()
                .zip(wavy(&query, noise))
                .map(|(f, y)| (f - y).powi(2))
                .sum()
        };
        let at = |step: i32| {
            error(&fitted(&dataset(&rows, &y), &spline(2.0, 10f64.powf(f64::from(step) / 2.0))))
        };
        let least = (-14..2).map(at).fold(f64::MAX, f64::min);
        assert!(error(&auto) < 1.06 * least, "{len} × {dim}: {} against {least}", error(&auto));
    }
}

#[test]
fn many_targets_equal_separate_fits() {
    for (len, dim) in SOLVERS {
        let (rows, query) = (random_rows(len, dim, 11), random_rows(30, dim, 12));
        let targets =
            [wavy(&rows, 0.1), rows.iter().map(|x| 1e6 * x[0].exp()).collect(), vec![7.0; len]];
        let columns = targets.iter().map(|y| Column::numbers("y", y.clone())).collect();
        let together = predict(
            &fitted(&Dataset::new(table(&rows), columns).unwrap(), &spline(2.0, 1e-4)),
            &query,
        );
        for (k, y) in targets.iter().enumerate() {
            let alone = predict(&fitted(&dataset(&rows, y), &spline(2.0, 1e-4)), &query);
            let column: Vec<f64> = together.iter().skip(k).step_by(3).copied().collect();
            assert_close(&column, &alone, 1e-9 * y[0].abs().max(1.0));
        }
    }
}

#[test]
fn fits_turn_and_shift_with_the_data() {
    let (rows, query) = (random_rows(700, 2, 13), random_rows(30, 2, 14));
    let moved = |rows: &Rows| {
        rows.iter().map(|x| vec![0.6 * x[0] - 0.8 * x[1] + 5.0, 0.8 * x[0] + 0.6 * x[1]]).collect()
    };
    let y = wavy(&rows, 0.1);
    for order in [0.75, 1.5, 2.2] {
        let [plain, turned] =
            [&rows, &moved(&rows)].map(|rows| fitted(&dataset(rows, &y), &spline(order, 1e-4)));
        assert_close(&predict(&turned, &moved(&query)), &predict(&plain, &query), 1e-8);
    }
}

#[test]
fn orders_beside_a_half_integer_lose_no_digits() {
    let (rows, query) = (random_rows(50, 2, 15), random_rows(30, 2, 16));
    let at =
        |order| predict(&fitted(&dataset(&rows, &wavy(&rows, 0.1)), &spline(order, 1e-3)), &query);
    assert_close(&at(1.5 + 1e-13), &at(1.5), 1e-10);
    assert_close(&at(1.5 - 1e-13), &at(1.5), 1e-10);
}

#[test]
fn a_fit_beyond_double_precision_says_so() {
    let rows = random_rows(500, 2, 17);
    let fit = radonfit::fit(&dataset(&rows, &wavy(&rows, 1.0)), &spline(7.0, 0.0)).unwrap();
    assert!(matches!(fit, radonfit::Fit::Unconverged(_)));
    assert!(fit.converged().unwrap_err().to_string().contains("larger lam"));
}
