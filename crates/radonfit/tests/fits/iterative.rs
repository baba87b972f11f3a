//! The iterative solver against the direct one, and fast sums against plain ones.

use radonfit::{Bytes, Solver};

use crate::*;

fn by(solver: Solver, options: &Options) -> Options {
    Options { solver, ..options.clone() }
}

/// Values at so few points are summed term by term.
fn one_by_one(model: &Model, rows: &[Vec<f64>]) -> Vec<f64> {
    rows.chunks(100).flat_map(|rows| predict(model, &rows.to_vec())).collect()
}

#[test]
fn it_agrees_with_the_direct_solver_with_weights_and_many_targets() {
    let cases = [
        ("laplacian:1.3", 1, 1e-3),
        ("thin_plate", 2, 0.0),
        ("cubic", 2, 1e-4),
        ("matern:1.5", 2, 0.01),
        ("gaussian", 2, 1.0),
        ("tanh", 2, 0.1),
        ("linear", 3, 0.01),
        ("cubic", 6, 1e-3),
    ];
    for (name, dim, lam) in cases {
        let (rows, others) = (random_rows(3100, dim, 1), random_rows(100, dim, 2));
        let targets = [0.0, 1e-3].map(|noise| {
            Column::numbers(
                "y",
                wavy(&rows, noise).iter().map(|y| y * (1.0 + 1e5 * noise)).collect(),
            )
        });
        let weights = (0..3100).map(|i| [0.2, 1.0, 7.0][i % 3]).collect();
        let data =
            Dataset::new(table(&rows), targets.to_vec()).unwrap().with_weights(weights).unwrap();
        let [direct, iterative] = [Solver::Direct, Solver::Iterative]
            .map(|solver| fitted(&data, &by(solver, &named(name, 2.0, lam))));
        assert_eq!(iterative.report().solver.contains("multipole"), dim <= 3);
        let scaled = |model| -> Vec<f64> {
            predict(model, &others)
                .iter()
                .zip([1.0, 101.0].iter().cycle())
                .map(|(f, size)| f / size)
                .collect()
        };
        assert_close(&scaled(&iterative), &scaled(&direct), 1e-5);
    }
}

#[test]
fn it_converges_on_awkward_layouts_under_any_smoothing() {
    let (flat, solid) = (random_rows(5000, 2, 3), random_rows(4000, 3, 4));
    let grid: Rows =
        (0..4900).map(|i| vec![f64::from(i % 70) / 70.0, f64::from(i / 70) / 70.0]).collect();
    let map = |rows: &Rows, change: &dyn Fn(usize, &[f64]) -> Vec<f64>| -> Rows {
        rows.iter().enumerate().map(|(i, x)| change(i, x)).collect()
    };
    let layouts = [
        (
            "grid with holes",
            grid.iter()
                .filter(|x| (30.0 * x[0]).sin() * (20.0 * x[1]).sin() < 0.5)
                .cloned()
                .collect(),
        ),
        ("grid", grid),
        (
            "survey lines",
            map(&flat, &|i, x| {
                vec![x[0], (i % 12) as f64 / 12.0 + 0.2 * x[0] + 1e-4 * x[1] * (i % 2) as f64]
            }),
        ),
        (
            "clusters",
            map(&flat, &|i, x| {
                (0..2).map(|k| flat[i % 20][k] + x[k] * 0.1f64.powi(1 + i as i32 % 3)).collect()
            }),
        ),
        (
            "near-duplicates",
            map(&flat, &|i, x| (0..2).map(|k| flat[i / 2][k] + 1e-6 * x[k]).collect()),
        ),
        (
            "drill holes",
            map(&solid, &|i, x| {
                (0..3)
                    .map(|k| {
                        if k == 2 {
                            x[2]
                        } else {
                            solid[i % 40][k] + 0.1 * solid[i % 40 + 40][k] * x[2]
                        }
                    })
                    .collect()
            }),
        ),
        (
            "clusters in space",
            map(&solid, &|i, x| (0..3).map(|k| solid[i % 20][k] + 0.03 * x[k]).collect()),
        ),
    ];
    for (layout, rows) in layouts {
        for (order, lam) in
            [(1.0, 0.0), (1.5, 0.0), (2.0, 0.0), (1.5, 1e-6), (2.0, 1e-5), (1.5, 1.0)]
        {
            let y = wavy(&rows, if lam > 0.0 { 0.05 } else { 0.0 });
            let model =
                radonfit::fit(&dataset(&rows, &y), &by(Solver::Iterative, &spline(order, lam)))
                    .unwrap()
                    .into_model();
            assert!(
                model.report().converged && model.report().iterations < 60,
                "{layout}, {order}, {lam}:\n{}",
                model.report()
            );
            assert!(lam > 0.0 || distance(&one_by_one(&model, &rows), &y) < 1e-6, "{layout}");
        }
    }
}

#[test]
fn automatic_choices_do_as_well_as_leave_one_out() {
    let (rows, others) = (random_rows(3000, 2, 5), random_rows(2000, 2, 6));
    let stretched = |rows: &Rows| -> Rows { rows.iter().map(|x| vec![5.0 * x[0], x[1]]).collect() };
    let terrain = |x: &Vec<f64>| {
        (3.0 * x[0] + 4.0 * x[1]).sin() + (7.0 * x[0] - 5.0 * x[1]).cos() * (6.0 * x[1]).sin()
    };
    let (rows, others) = (stretched(&rows), stretched(&others));
    let y: Vec<f64> = rows
        .iter()
        .zip(random_rows(3000, 1, 7))
        .map(|(x, noise)| terrain(x) + 0.2 * (noise[0] - 0.5))
        .collect();
    let [direct, iterative] = [Solver::Direct, Solver::Iterative].map(|solver| {
        let model = fitted(
            &dataset(&rows, &y),
            &by(solver, &Options { operator: Choice::Fixed(Operator::CUBIC), ..defaults(2.0) }),
        );
        assert_eq!(model.report().scale, "none");
        let noise = 0.2 / 12f64.sqrt();
        let error =
            distance(&predict(&model, &others), &others.iter().map(terrain).collect::<Vec<_>>())
                .hypot(noise);
        assert_close(&model.report().validation_error, &[error], 0.05 * error);
        error
    });
    assert!(iterative < 1.02 * direct, "{iterative} against {direct}");
}

#[test]
fn it_serves_other_losses() {
    let rows = random_rows(2100, 2, 8);
    let data = dataset(&rows, &wavy(&rows, 0.3));
    for loss in [Loss::Huber(Choice::Fixed(0.1)), Loss::Quantile(0.7)] {
        let options = Options { loss, ..spline(1.5, 1e-3) };
        let [direct, iterative] = [Solver::Direct, Solver::Iterative]
            .map(|solver| fitted(&data, &by(solver, &options)).report().objective);
        assert_close(&[iterative / direct], &[1.0], 1e-6);
    }
}

#[test]
fn fast_values_and_gradients_match_plain_sums_inside_and_outside_the_data() {
    let rows = random_rows(12_000, 2, 9);
    let model = fitted(&dataset(&rows, &wavy(&rows, 0.05)), &spline(1.5, 1e-4));
    let mut at = random_rows(30_000, 2, 10);
    at.iter_mut()
        .zip([1.0, 1.0, -3.0, 1.0, 40.0].iter().cycle())
        .for_each(|(x, stretch)| x[0] *= stretch);
    at[1] = rows[0].clone();
    at[2] = vec![1e6, 0.0];
    let some = at[..100].to_vec();
    assert_close(&predict(&model, &at)[..100], &predict(&model, &some), 1e-6);
    assert_close(
        &model.gradient(&table(&at)).unwrap().values[..200],
        &model.gradient(&table(&some)).unwrap().values,
        1e-5,
    );
}

#[test]
fn fast_values_stay_accurate_under_heavy_smoothing_in_space() {
    let solid = random_rows(20_000, 3, 13);
    let rows: Rows = (0..20_000)
        .map(|i| (0..3).map(|k| solid[i % 30][k] + 0.03 * solid[i][k]).collect())
        .collect();
    let model = fitted(&dataset(&rows, &wavy(&rows, 0.05)), &spline(2.0, 1.0));
    let at = random_rows(60_000, 3, 14);
    assert!(distance(&predict(&model, &at)[..300], &one_by_one(&model, &at[..300])) < 2e-6);
}

#[test]
fn auto_takes_the_solver_that_is_faster_or_has_room_and_threads_change_nothing() {
    let solver = |len, dim, memory_limit| {
        let rows = random_rows(len, dim, 11);
        fitted(&dataset(&rows, &wavy(&rows, 0.1)), &Options { memory_limit, ..spline(1.5, 1e-3) })
            .report()
            .solver
            .clone()
    };
    assert_eq!(solver(500, 2, None), "direct");
    assert_eq!(solver(8000, 2, None), "iterative (multipole sums)");
    assert_eq!(solver(6000, 4, Some(Bytes(60_000_000))), "iterative (direct sums)");

    let rows = random_rows(20_000, 2, 12);
    let data = dataset(&rows, &wavy(&rows, 0.1));
    let [one, all] = [1.try_into().ok(), None]
        .map(|n_threads| predict(&fitted(&data, &Options { n_threads, ..defaults(2.0) }), &rows));
    assert_eq!(one, all);
}
