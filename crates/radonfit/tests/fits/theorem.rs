//! What Theorem 5 says of every fit, on seeded random problems.

use radonfit::Parity;

use crate::*;

const EXPONENTS: [f64; 3] = [2.0, 1.5, 1.0];

#[test]
fn polynomials_of_the_null_space_are_reproduced_at_no_cost() {
    let polynomial = |degree: i32| move |x: &Vec<f64>| (2.0 + x[0] - 3.0 * x[1]).powi(degree);
    for (seed, (name, degree)) in
        (0..).zip([("tanh", 0), ("relu", 1), ("gelu", 1), ("laplacian:1.7", 1), ("quintic", 2)])
    {
        let (rows, far) = (random_rows(30, 2, seed), vec![vec![-5.0, 7.0], vec![0.5, 0.5]]);
        let y: Vec<f64> = rows.iter().map(polynomial(degree)).collect();
        for (p, loss) in
            EXPONENTS.into_iter().flat_map(|p| [(p, Loss::Squared), (p, Loss::Absolute)])
        {
            let model = fitted(&dataset(&rows, &y), &Options { loss, ..named(name, p, 0.1) });
            assert_close(
                &predict(&model, &far),
                &far.iter().map(polynomial(degree)).collect::<Vec<_>>(),
                1e-7,
            );
            assert!(model.report().seminorm < 1e-7, "{name} at p = {p}");
        }
    }
}

#[test]
fn a_network_has_at_most_the_points_less_the_null_space_and_costs_its_weights() {
    // The activation at length s is s^(γ₀ − 1) ρ(t/s), and these are σ/ρ.
    let cases = [
        ("relu", 3, 1.0),
        ("quintic", 6, 2.0),
        ("tanh", 1, 2.0),
        ("softplus", 3, 1.0 / 0.4),
        ("exponential", 0, 2.0 * 0.4),
    ];
    for (seed, (name, null_space, cost)) in (0..).zip(cases) {
        for lam in [0.0, 0.003] {
            let rows = random_rows(14, 2, seed);
            let y = wavy(&rows, 0.3);
            let model = fitted(&dataset(&rows, &y), &named(name, 1.0, lam));
            let (neurons, report) = (model.neurons().unwrap(), model.report());
            assert!(
                (1..=14 - null_space).contains(&neurons.offsets.len()),
                "{name}: {}",
                neurons.offsets.len()
            );

            let total: f64 = cost * neurons.coefficients.iter().map(|a| a.abs()).sum::<f64>();
            let loss = 14.0 * distance(&predict(&model, &rows), &y).powi(2);
            assert_close(
                &[report.seminorm / total, report.objective],
                &[1.0, loss + lam * total],
                1e-9,
            );
            let length = if report.length.is_some() { 0.4 } else { 1.0 };
            assert!(
                neurons
                    .directions
                    .chunks(2)
                    .all(|unit| (unit[0].hypot(unit[1]) * length - 1.0).abs() < 1e-12)
            );
        }
    }
}

#[test]
fn the_fit_turns_and_shifts_with_the_data() {
    let moved = |rows: &Rows| -> Rows {
        rows.iter()
            .map(|x| vec![0.6 * x[0] - 0.8 * x[1] + 40.0, 0.8 * x[0] + 0.6 * x[1] - 3.0])
            .collect()
    };
    for (seed, (name, parity)) in (0..).zip([
        ("relu", Parity::Auto),
        ("relu", Parity::Odd),
        ("erf", Parity::Auto),
        ("bessel:3", Parity::Even),
    ]) {
        let (rows, others) = (random_rows(40, 2, seed), random_rows(20, 2, 50));
        let y = wavy(&rows, 0.1);
        for (p, tolerance) in EXPONENTS.into_iter().zip([1e-9, 5e-4, 1e-2]) {
            let options = Options { parity, ..named(name, p, 0.02) };
            let at = if p == 1.0 { &rows } else { &others };
            let [here, there] =
                [rows.clone(), moved(&rows)].map(|rows| fitted(&dataset(&rows, &y), &options));
            assert_close(&predict(&there, &moved(at)), &predict(&here, at), tolerance);
        }
    }
}

/// The kernels come from the symbol's square, and the ridges from the symbol itself.
#[test]
fn near_two_every_operator_of_either_parity_tends_to_its_kernel() {
    let names = [
        "linear",
        "thin_plate",
        "relu",
        "quintic",
        "laplacian:4",
        "laplacian:2.3",
        "gaussian_ridge",
        "tanh",
        "arctan",
        "silu",
        "bessel:1",
        "exponential",
        "integrated:1.25:gaussian_ridge",
    ];
    for (name, dim) in names.into_iter().flat_map(|name| [(name, 1), (name, 2)]) {
        let rows = random_rows(25, dim, 3);
        let around: Rows = random_rows(40, dim, 4)
            .into_iter()
            .map(|x| x.iter().map(|x| 2.0 * x - 0.5).collect())
            .collect();
        let (data, lam) = (dataset(&rows, &wavy(&rows, 0.1)), 0.01);
        let kernel = fitted(&data, &named(name, 2.0, lam));
        for parity in [Parity::Even, Parity::Odd] {
            let ridges = fitted(&data, &Options { parity, ..named(name, 1.99999, lam) });
            let error = distance(&predict(&ridges, &around), &predict(&kernel, &around));
            let ratio = ridges.report().objective / kernel.report().objective;
            // An unbounded activation is sampled only to first order at the data themselves.
            let allowed = if ["linear", "bessel:1"].contains(&name) { 0.05 } else { 5e-3 };
            assert!(
                error < 5e-3 && (ratio - 1.0).abs() < allowed,
                "{parity} {name} in {dim}: {error}, {ratio}"
            );
        }
    }
}

#[test]
fn near_one_the_objective_tends_to_the_networks() {
    let rows = random_rows(30, 2, 5);
    let data = dataset(&rows, &wavy(&rows, 0.1));
    let limit = fitted(&data, &network(0.1)).report().objective;
    let excess = |p| (fitted(&data, &named("relu", p, 0.1)).report().objective / limit - 1.0).abs();
    let excesses = [1.2, 1.05, 1.01, 1.002].map(excess);
    assert!(excesses.is_sorted_by(|a, b| a > b) && excesses[3] < 0.015, "{excesses:?}");
}

#[test]
fn the_sampling_error_is_about_the_true_one_and_obeys_the_tolerance() {
    for (dim, tol) in [(3, 1e-4), (5, 3e-3)] {
        let (rows, others) = (random_rows(100, dim, 6), random_rows(500, dim, 7));
        let data = dataset(&rows, &wavy(&rows, 0.1));
        let model = fitted(&data, &Options { tol: Some(tol), ..named("relu", 1.99999, 0.003) });
        let error = distance(
            &predict(&model, &others),
            &predict(&fitted(&data, &spline(2.0, 0.003)), &others),
        );
        let (report, estimate) = (model.report(), model.report().sampling_error.unwrap());
        assert!(
            error < 2.0 * estimate && estimate <= tol * report.spread[0],
            "{error}, {estimate}"
        );
    }
    let rows = random_rows(20, 6, 8);
    let strict = Options { tol: Some(1e-7), ..named("relu", 1.5, 0.01) };
    let refusal = radonfit::fit(&dataset(&rows, &wavy(&rows, 0.1)), &strict)
        .unwrap()
        .converged()
        .unwrap_err();
    assert!(refusal.to_string().contains("sampling error"), "{refusal}");
}
