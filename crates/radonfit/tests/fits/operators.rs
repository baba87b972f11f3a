//! The catalogue, users' symbols, and what is not admissible.

use std::f64::consts::PI;

use radonfit::Parity;

use crate::*;

type Function = fn(f64) -> f64;

#[test]
fn activations_are_the_functions_that_people_know() {
    let known: [(&str, Function); 9] = [
        ("relu", |t| t.max(0.0)),
        ("quintic", |t| t.max(0.0).powi(2)),
        ("laplacian:1.5", |t| t.abs().sqrt()),
        ("tanh", f64::tanh),
        ("arctan", f64::atan),
        ("softplus", |t| t.exp().ln_1p()),
        ("silu", |t| t / (1.0 + (-t).exp())),
        ("gaussian_ridge", |t| (-t * t / 2.0).exp()),
        ("exponential", |t| (-t.abs()).exp()),
    ];
    for (name, function) in known {
        let arguments: Vec<f64> = (-2000..2000).map(|i| (f64::from(i) / 400.0).sinh()).collect();
        let mut values = arguments.clone();
        name.parse::<Operator>().unwrap().activation(Parity::Auto).unwrap().apply(&mut values);
        for (t, value) in arguments.into_iter().zip(values) {
            assert!(
                (value - function(t)).abs() < 1e-13 * t.abs().max(1.0).max(function(t)),
                "{name}({t}) = {value}"
            );
        }
    }
}

#[test]
fn every_name_in_the_catalogue_fits_with_defaults_wherever_it_is_admissible() {
    let (rows, others) = (random_rows(80, 2, 1), random_rows(100, 2, 2));
    let data = dataset(&rows, &wavy(&rows, 0.05));
    for entry in radonfit::catalogue() {
        let name = entry
            .name
            .replace("GAMMA:NAME", "0.5:erf")
            .replace("GAMMA", "2.5")
            .replace("ALPHA", "3")
            .replace("NU", "1.5");
        let operator: Operator = name.parse().unwrap();
        assert_eq!(operator.has_length(), entry.length);
        for p in [2.0, 1.5, 1.0] {
            let outcome = radonfit::fit(
                &data,
                &Options { operator: Choice::Fixed(operator.clone()), ..defaults(p) },
            );
            assert_eq!(
                outcome.is_ok(),
                !(entry.p == "2" && p < 2.0 || entry.p == "above 1" && p == 1.0)
            );
            if let Ok(fit) = outcome {
                let error =
                    distance(&predict(&fit.converged().unwrap(), &others), &wavy(&others, 0.0));
                assert!(error < 0.13, "{name} at p = {p}: {error}");
            }
        }
    }
}

#[test]
fn a_symbol_gives_the_fit_of_its_name() {
    let symbols: [(&str, Function); 4] = [
        ("cubic", |w| w * w),
        ("laplacian:1.25", |w| w.powf(1.25)),
        ("bessel:3", |w| (1.0 + w * w).powf(1.5)),
        // This cancels towards 0, and becomes NaN towards infinity.
        ("silu", |w| (((PI * w).exp() - (-PI * w).exp()) / (2.0 * PI)).powi(2) / (PI * w).cosh()),
    ];
    let (rows, others) = (random_rows(30, 2, 3), random_rows(30, 2, 4));
    let data = dataset(&rows, &wavy(&rows, 0.1));
    for (name, symbol) in symbols {
        for (p, tolerance) in [(2.0, 1e-8), (1.5, 2e-3), (1.0, 2e-2)] {
            let by_name = named(name, p, 0.05);
            let custom = Options {
                operator: Choice::Fixed(Operator::from_symbol(symbol).unwrap()),
                ..by_name.clone()
            };
            let [own, known] = [custom, by_name].map(|options| fitted(&data, &options));
            assert_close(&[own.report().objective / known.report().objective], &[1.0], tolerance);
            if p > 1.0 {
                assert_close(&predict(&own, &others), &predict(&known, &others), tolerance);
            }
        }
    }
}

#[test]
fn what_is_not_admissible_names_its_condition_and_the_nearest_that_works() {
    let symbols: [(Function, &str); 6] = [
        (|w| 1.0 / (1.0 + w * w), "reciprocal"),
        (|w| (1.0 - w * w).abs(), "must be"),
        (|w| w * w - 4.0, "positive"),
        (|w| (w * w).max(1.0), "smooth"),
        (|w| 1.0 / w + w, "follow a power"),
        (|_| f64::NAN, "positive and finite"),
    ];
    for (symbol, cause) in symbols {
        let message = Operator::from_symbol(symbol).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    let rows = random_rows(30, 4, 5);
    let data = dataset(&rows, &wavy(&rows, 0.1));
    for (name, p, cause, nearest) in [
        ("linear", 1.0, "faster than ω^(1/p)", "laplacian:1.1"),
        ("bessel:0.6", 1.5, "faster than ω^(1/p)", "bessel:0.7"),
        ("gaussian", 1.5, "needs p = 2", "gaussian_ridge"),
        ("matern:1.5", 1.0, "needs p = 2", "bessel:2.5"),
        ("duchon:2", 2.0, "half the number of features", "duchon:2.5"),
    ] {
        let message = radonfit::fit(&data, &named(name, p, 0.1)).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(nearest), "{message}");
        assert!(radonfit::fit(&data, &named(nearest, p, 0.1)).is_ok());
    }
}

#[test]
fn derivatives_of_every_kind_of_model_match_differences() {
    const STEP: f64 = 1e-5;
    let rows = random_rows(60, 2, 6);
    let data = dataset(&rows, &wavy(&rows, 0.1).iter().map(|y| y.abs()).collect::<Vec<_>>());
    let mut at = random_rows(30, 2, 7);
    at.extend([vec![1.7, -0.4], vec![-9.0, 4.0]]);
    let cases = [
        ("matern:2.5", 2.0),
        ("tanh", 2.0),
        ("relu", 1.5),
        ("arctan", 1.5),
        ("gelu", 1.0),
        ("erf", 1.0),
    ];
    for ((name, p), loss) in
        cases.into_iter().flat_map(|case| [(case, Loss::Squared), (case, Loss::Poisson)])
    {
        let model = fitted(&data, &Options { loss, ..named(name, p, 0.05) });
        let gradient = |rows: &Rows| model.gradient(&table(rows)).unwrap().values;
        let (slopes, bends) = (gradient(&at), model.hessian(&table(&at)).unwrap().values);
        for axis in 0..2 {
            let [before, after] = [-STEP, STEP].map(|step| -> Rows {
                at.iter()
                    .map(|x| (0..2).map(|i| x[i] + if i == axis { step } else { 0.0 }).collect())
                    .collect()
            });
            for (exact, low, high) in [
                (&slopes, predict(&model, &before), predict(&model, &after)),
                (&bends, gradient(&before), gradient(&after)),
            ] {
                for (i, exact) in exact.iter().skip(axis).step_by(2).enumerate() {
                    let estimate = (high[i] - low[i]) / (2.0 * STEP);
                    assert!(
                        (estimate - exact).abs() < 1e-4 * exact.abs().max(1.0),
                        "{name} at p = {p}: {exact}, {estimate}"
                    );
                }
            }
        }
    }
}
