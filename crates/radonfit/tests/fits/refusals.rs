//! Bad input gets an error that names the cause, and nothing panics.

use std::ops::ControlFlow;

use radonfit::{Bytes, Error};

use crate::*;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: radonfit::Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not mention {cause:?}");
}

#[test]
fn bad_options_are_named() {
    let data = dataset(&random_rows(5, 1, 1), &[0.0; 5]);
    for (options, cause) in [
        (defaults(0.5), "between 1 and 2"),
        (defaults(f64::NAN), "between 1 and 2"),
        (spline(2.0, -1.0), "lam is -1"),
        (spline(2.0, f64::NAN), "lam is NaN"),
        (Options { tol: Some(0.0), ..defaults(2.0) }, "tol is 0"),
    ] {
        assert_refused(radonfit::fit(&data, &options), cause);
    }
    assert_refused("cubik".parse::<Operator>(), "thin_plate");
    assert_refused("laplacian:0.5".parse::<Operator>(), "above 0.5");
    assert_refused("lots".parse::<Bytes>(), "2GB");
}

#[test]
fn bad_data_are_named() {
    let mut rows = random_rows(5, 2, 2);
    let data = dataset(&rows, &[1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_refused(Dataset::new(table(&rows), vec![Column::numbers("y", vec![0.0; 4])]), "4 rows");
    assert_refused(Table::from_rows(&[1.0; 5], 2), "5 values");
    assert_refused(
        data.clone().with_weights(vec![1.0, 1.0, -2.0, 1.0, 1.0]),
        "row 2 has the weight -2",
    );
    assert_refused(
        radonfit::fit(&data.clone().with_weights(vec![0.0; 5]).unwrap(), &defaults(2.0)),
        "every weight",
    );
    assert_refused(
        fitted(&data, &defaults(2.0)).predict(&table(&random_rows(1, 3, 3))),
        "takes 2 input columns",
    );
    rows[3][1] = f64::NAN;
    assert_refused(
        radonfit::fit(&dataset(&rows, &[0.0; 5]), &defaults(1.0)),
        "row 3 has no value (NaN) in column \"x1\"",
    );
    assert_refused(radonfit::find_column("strenght", &["age", "strength"]), "[\"strength\"");
}

#[test]
fn problems_past_a_limit_are_refused() {
    let rows = random_rows(400_000, 2, 4);
    let data = dataset(&rows, &wavy(&rows, 0.0));
    let limited = |p| Options { memory_limit: Some(Bytes(100_000_000)), ..defaults(p) };
    assert_refused(
        radonfit::fit(&data, &Options { solver: radonfit::Solver::Iterative, ..limited(2.0) }),
        "iterative solver on 400000 points needs about",
    );
    assert_refused(radonfit::fit(&data, &limited(1.0)), "raise memory_limit");
    let wide = random_rows(100, 40, 5);
    assert_refused(
        radonfit::fit(&dataset(&wide, &[1.0; 100]), &spline(6.0, 1.0)),
        "polynomial terms",
    );
}

#[test]
fn the_watcher_interrupts_a_fit() {
    let rows = random_rows(6000, 5, 6);
    for p in [1.0, 2.0] {
        let stopped =
            radonfit::fit_watched(&dataset(&rows, &wavy(&rows, 0.1)), &defaults(p), &mut |_| {
                ControlFlow::Break(())
            });
        assert!(matches!(stopped, Err(Error::Interrupted)));
    }
}

/// Small tables drawn from extreme numbers either fit or are refused.
#[test]
fn extreme_numbers_never_panic_or_give_a_silent_nan() {
    const CELLS: [f64; 12] =
        [0.0, 1.0, -1.0, 0.5, 2.0, 1.0 + 1e-15, 1e-9, 1e9, 1e-300, 5e-324, 1e150, -1e308];
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let mut fits = 0;
    for case in 0..3000 {
        let (len, dim, kinds) =
            (rng.random_range(1..12), rng.random_range(1..4), rng.random_range(2..=CELLS.len()));
        let mut draw = |count: usize| {
            (0..count).map(|_| CELLS[rng.random_range(0..kinds)]).collect::<Vec<_>>()
        };
        let rows: Rows = (0..len).map(|_| draw(dim)).collect();
        let weights = draw(len).iter().map(|w| if case % 3 == 0 { w.abs() } else { 1.0 }).collect();
        let (data, lam) =
            (dataset(&rows, &draw(len)).with_weights(weights).unwrap(), draw(1)[0].abs());
        let choices = [
            defaults(2.0),
            defaults(1.0),
            spline(1.0, lam),
            spline(3.0, lam),
            spline(1.7, lam),
            network(lam),
        ];
        if let Ok(radonfit::Fit::Converged(model)) = radonfit::fit(&data, &choices[case / 3 % 6]) {
            let report = model.report();
            let finite =
                case % 3 == 0 || predict(&model, &rows).iter().all(|value| value.is_finite());
            assert!(
                finite && !report.objective.is_nan() && report.lam.is_finite(),
                "case {case}: {data:?} {report:?}"
            );
            fits += 1;
        }
    }
    assert!(fits > 1500, "{fits}");
}
