//! Awkward but ordinary data, at both ends of `p`.

use std::num::NonZero;

use crate::*;

const BOTH: [f64; 2] = [2.0, 1.0];

#[test]
fn neither_row_order_nor_threads_nor_copies_change_a_bit() {
    for (p, len, dim) in [(2.0, 900, 3), (2.0, 300, 1), (1.0, 500, 3), (1.0, 300, 1)] {
        let (rows, query) = (random_rows(len, dim, 1), random_rows(20, dim, 2));
        let y = wavy(&rows, 0.2);
        let weighted =
            dataset(&rows, &y).with_weights((0..len).map(|i| (i % 3) as f64).collect()).unwrap();
        let copies: Vec<usize> = (0..len).rev().flat_map(|i| vec![i; i % 3]).collect();
        let copied = dataset(
            &copies.iter().map(|&i| rows[i].clone()).collect(),
            &copies.iter().map(|&i| y[i]).collect::<Vec<_>>(),
        );
        let one_thread = Options { n_threads: NonZero::new(1), ..defaults(p) };
        assert_eq!(
            predict(&fitted(&weighted, &defaults(p)), &query),
            predict(&fitted(&copied, &one_thread), &query)
        );
    }
}

#[test]
fn repeated_points_use_every_value() {
    let rows = random_rows(40, 1, 30);
    let (y, twice) = (wavy(&rows, 0.1), [&rows[..], &rows[..]].concat());
    let spread_out: Vec<f64> = y.iter().map(|y| y + 0.5).chain(y.iter().map(|y| y - 0.5)).collect();
    for options in [spline(2.0, 0.01), network(0.05)] {
        let repeated = fitted(&dataset(&twice, &spread_out), &options);
        let pooled = fitted(&dataset(&rows, &y).with_weights(vec![2.0; 40]).unwrap(), &options);
        assert_close(&predict(&repeated, &rows), &predict(&pooled, &rows), 1e-8);
        assert_close(
            &[repeated.report().objective],
            &[pooled.report().objective + 80.0 * 0.25],
            1e-8,
        );
    }
}

#[test]
fn points_that_differ_by_rounding_are_one_point() {
    let rows = random_rows(200, 2, 4);
    let y = wavy(&rows, 0.3);
    let roundings: [fn(f64) -> f64; 3] =
        [|x| x, |x| x * (1.0 + 1e-15) + 1e-13, |x| f64::from(x as f32)];
    for rounding in roundings {
        let copies = rows.iter().map(|row| row.iter().map(|&x| rounding(x)).collect());
        let both: Rows = rows.iter().cloned().chain(copies).collect();
        let model = fitted(&dataset(&both, &y.repeat(2)), &spline(1.5, 0.0));
        assert_eq!(model.report().points, 200);
        assert_close(&predict(&model, &rows), &y, 1e-4);

        let mut conflicting = y.repeat(2);
        conflicting[207] += 1.0;
        let error = radonfit::fit(&dataset(&both, &conflicting), &spline(1.5, 0.0)).unwrap_err();
        assert!(
            error.to_string().starts_with("row 7 and row 207 give different values"),
            "{error}"
        );
    }
}

#[test]
fn a_tight_cluster_is_not_pooled() {
    let mut rows = random_rows(700, 2, 5);
    rows[..150].iter_mut().for_each(|x| *x = vec![0.5 + 1e-4 * x[0], 0.5 + 1e-4 * x[1]]);
    let y = wavy(&rows, 0.0);
    for order in [1.0, 1.5, 2.0] {
        let model = fitted(&dataset(&rows, &y), &spline(order, 0.0));
        assert!(model.report().points >= 698);
        assert_close(&predict(&model, &rows), &y, 1e-5);
    }
}

#[test]
fn beside_a_tilted_line_predictions_stay_near_its_values() {
    let along = random_rows(100, 1, 6);
    let y = wavy(&along, 0.05);
    let cases = [spline(1.5, 1e-4), spline(3.0, 1e-6), network(0.01), defaults(2.0), defaults(1.0)];
    for (options, digits) in
        cases.iter().flat_map(|options| [(options, 1e15), (options, 1e6), (options, 1e4)])
    {
        if digits == 1e4 && options.lam != Lam::Auto {
            continue;
        }
        let saved = |x: f64| (x * digits).round() / digits;
        let rows: Rows =
            along.iter().map(|t| vec![saved(t[0]), saved(0.3 - 0.7 * t[0]), 5.0]).collect();
        let model = fitted(&dataset(&rows, &y), options);
        let beside: Rows = rows.iter().map(|x| vec![x[0] + 0.007, x[1] + 0.01, 5.01]).collect();
        assert_close(&predict(&model, &beside), &y, 0.15);
    }
}

#[test]
fn very_few_rows_give_a_sensible_model() {
    for (len, dim) in [(1, 1), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2), (4, 10), (11, 10), (13, 10)]
    {
        let (rows, query) = (random_rows(len, dim, 7), random_rows(10, dim, 8));
        let y = wavy(&rows, 0.3);
        let mean = y.iter().sum::<f64>() / len as f64;
        for p in BOTH {
            assert_close(
                &predict(&fitted(&dataset(&rows, &y), &defaults(p)), &query),
                &[mean; 10],
                3.0,
            );
        }
        for lam in [Lam::Fixed(0.0), Lam::Auto] {
            let model = fitted(&dataset(&rows, &y), &Options { lam, ..spline(3.0, 0.0) });
            assert_close(&predict(&model, &rows), &y, 1e-9);
        }
    }
}

#[test]
fn offsets_and_units_change_nothing() {
    // Multiples of 1/1024 survive the offsets exactly.
    let on_grid = |rows: Rows| -> Rows {
        rows.iter().map(|x| x.iter().map(|x| (x * 1024.0).round() / 1024.0).collect()).collect()
    };
    let (rows, query) = (on_grid(random_rows(150, 2, 9)), on_grid(random_rows(20, 2, 10)));
    let y = wavy(&rows, 0.1);
    for (p, tolerance) in [(2.0, 1e-5), (1.0, 0.05)] {
        let plain = predict(&fitted(&dataset(&rows, &y), &defaults(p)), &query);
        for (shifts, units) in
            [([5e5, 4e6], [1.0, 1.0]), ([1.7e9, 0.0], [1e3, 1e-3]), ([0.0, 0.0], [1e-200, 1e200])]
        {
            let moved = |rows: &Rows| {
                rows.iter()
                    .map(|x| vec![x[0] * units[0] + shifts[0], x[1] * units[1] + shifts[1]])
                    .collect()
            };
            assert_close(
                &predict(&fitted(&dataset(&moved(&rows), &y), &defaults(p)), &moved(&query)),
                &plain,
                tolerance,
            );
        }
        for (factor, shift) in [(1e12, 0.0), (1e-12, 0.0), (1.0, 1e9)] {
            let model = fitted(
                &dataset(&rows, &y.iter().map(|y| y * factor + shift).collect::<Vec<_>>()),
                &defaults(p),
            );
            let back: Vec<f64> =
                predict(&model, &query).iter().map(|f| (f - shift) / factor).collect();
            assert_close(&back, &plain, tolerance);
        }
    }
}

#[test]
fn constant_and_affine_targets_are_exact() {
    for (p, dim) in [(2.0, 1), (2.0, 2), (1.0, 1), (1.0, 2)] {
        let (rows, query) = (random_rows(50, dim, 11), random_rows(5, dim, 12));
        for slope in [0.0, 2.0] {
            let f = |rows: &Rows| rows.iter().map(|x| 0.1 + slope * x[0]).collect::<Vec<_>>();
            assert_close(
                &predict(&fitted(&dataset(&rows, &f(&rows)), &defaults(p)), &query),
                &f(&query),
                1e-9,
            );
        }
    }
}

#[test]
fn categories_are_matched_by_name_and_unseen_ones_are_mentioned() {
    let x = random_rows(90, 1, 13).concat();
    let kinds: Vec<&str> = (0..90).map(|i| ["b", "a", "c"][i % 3]).collect();
    let ids: Vec<String> = (0..90).map(|i| format!("sample {i}")).collect();
    let y = (0..90).map(|i| x[i] + (i % 3) as f64).collect();
    let inputs = vec![
        Column::categories("id", ids.iter().map(|id| Some(id.as_str()))),
        Column::numbers("x", x),
        Column::categories("kind", kinds.iter().copied().map(Some)),
    ];
    let data = Dataset::new(Table::new(inputs).unwrap(), vec![Column::numbers("y", y)]).unwrap();
    let query = vec![
        Column::categories("Kind", [Some("c"), Some("new"), None]),
        Column::numbers("x", vec![0.5; 3]),
    ];
    for p in BOTH {
        let model = fitted(&data, &defaults(p));
        assert_eq!(model.feature_names(), ["x", "kind=a", "kind=b", "kind=c"]);
        let prediction = model.predict(&Table::new(query.clone()).unwrap()).unwrap();
        assert_close(&prediction.values[..1], &[2.5], 1e-3);
        assert_close(&prediction.values[1..2], &[1.5], 0.3);
        assert!(prediction.values[2].is_nan());
        assert_eq!((prediction.incomplete_rows, prediction.notes.len()), (1, 1));
    }
}

#[test]
fn missing_values_are_dropped_or_imputed_on_request() {
    let rows = random_rows(41, 2, 14);
    let y = wavy(&rows, 0.1);
    let mut holed = rows.clone();
    holed[39][1] = f64::NAN;
    holed[40][1] = f64::INFINITY;
    let with = |missing| fitted(&dataset(&holed, &y), &Options { missing, ..defaults(2.0) });
    let complete = fitted(&dataset(&rows[..39].to_vec(), &y[..39]), &defaults(2.0));
    assert_eq!(predict(&with(radonfit::Missing::Drop), &rows), predict(&complete, &rows));

    let mut known: Vec<f64> = rows[..39].iter().map(|x| x[1]).collect();
    known.sort_by(f64::total_cmp);
    let mut filled = rows.clone();
    (filled[39][1], filled[40][1]) = (known[19], known[19]);
    let by_hand = fitted(&dataset(&filled, &y), &defaults(2.0));
    assert_eq!(predict(&with(radonfit::Missing::Impute), &holed), predict(&by_hand, &filled));
}
