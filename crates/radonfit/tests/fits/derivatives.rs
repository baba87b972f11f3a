//! Gradients and Hessians against central differences.

use crate::*;

/// For each row, each of its results and each axis, the central difference of `f`.
fn differences(f: impl Fn(&Rows) -> Vec<f64>, rows: &Rows, steps: &[f64]) -> Vec<f64> {
    let along = |(axis, step): (usize, &f64)| -> Vec<f64> {
        let [ahead, behind] = [*step, -step].map(|step| {
            let mut moved = rows.clone();
            moved.iter_mut().for_each(|row| row[axis] += step);
            f(&moved)
        });
        ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * step)).collect()
    };
    let by_axis: Rows = steps.iter().enumerate().map(along).collect();
    (0..by_axis[0].len()).flat_map(|i| by_axis.iter().map(move |values| values[i])).collect()
}

#[test]
fn derivatives_are_in_the_users_units_for_every_kind_of_model() {
    let splines = [0.8, 1.0, 1.3, 1.5, 2.0, 2.5, 3.0, 4.0].map(|order| spline(order, 1e-3));
    for options in splines.into_iter().chain([network(0.05)]) {
        for units in [&[3.0][..], &[0.5, 20.0, 1.0]] {
            let scaled = |rows: &Rows| -> Rows {
                rows.iter()
                    .map(|x| x.iter().zip(units).map(|(x, unit)| (x + 1.0) * unit).collect())
                    .collect()
            };
            let (rows, query) =
                (random_rows(60, units.len(), 1), scaled(&random_rows(5, units.len(), 2)));
            let mut targets = vec![Column::numbers("a", wavy(&rows, 0.1))];
            if options.p == 2.0 {
                targets.push(Column::numbers("b", rows.iter().map(|x| 3.0 * x[0].exp()).collect()));
            }
            let data = Dataset::new(table(&scaled(&rows)), targets).unwrap();
            let model = fitted(&data, &Options { scale: Scale::Standard, ..options.clone() });

            let steps: Vec<f64> = units.iter().map(|unit| 1e-6 * unit).collect();
            let gradient = |rows: &Rows| model.gradient(&table(rows)).unwrap().values;
            assert_close(
                &gradient(&query),
                &differences(|rows| predict(&model, rows), &query, &steps),
                1e-5,
            );
            let hessian = model.hessian(&table(&query)).unwrap().values;
            let size = hessian.iter().fold(1.0, |size: f64, entry| size.max(entry.abs()));
            assert_close(&hessian, &differences(gradient, &query, &steps), 1e-5 * size);
        }
    }
}

#[test]
fn at_a_training_point_only_what_does_not_exist_is_nan() {
    let rows = random_rows(30, 2, 3);
    for (order, has_hessian) in [(1.0, false), (1.5, false), (1.75, true), (2.0, true)] {
        let model = fitted(&dataset(&rows, &wavy(&rows, 0.1)), &spline(order, 1e-3));
        let expected = differences(|rows| predict(&model, rows), &rows, &[1e-6; 2]);
        assert_close(&model.gradient(&table(&rows)).unwrap().values, &expected, 1e-6);
        assert!(
            model
                .hessian(&table(&rows))
                .unwrap()
                .values
                .iter()
                .all(|h| h.is_finite() == has_hessian)
        );
    }
}
