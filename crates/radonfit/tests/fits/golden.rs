//! Activations, kernels and fits against values computed to 32 digits.

use radonfit::Parity;
use serde_json::{Value, from_value};

use crate::*;

fn golden(section: &str) -> Value {
    let text = include_str!("../../../../tests/reference/golden.json");
    serde_json::from_str::<Value>(text).unwrap()[section].take()
}

fn numbers(value: &Value) -> Vec<f64> {
    from_value(value.clone()).unwrap()
}

/// The operator that the reference has under this name, and its length.
fn operator(name: &str) -> (Operator, f64) {
    let name = match name {
        "tanh_scale_0.5" => return ("tanh".parse().unwrap(), 0.5),
        "gaussian" => "gaussian_ridge".into(),
        "integrated_gaussian_1.25" => "integrated:1.25:gaussian_ridge".into(),
        "integrated_exponential_1" => "integrated:1:exponential".into(),
        _ => name.replace("power", "laplacian").replace('_', ":"),
    };
    (name.parse().unwrap(), 1.0)
}

/// The weights of a difference of this order.
fn difference(order: &Value) -> Vec<f64> {
    let shifted = |row: Vec<f64>, _| {
        (0..=row.len())
            .map(|j| row.get(j.wrapping_sub(1)).unwrap_or(&0.0) - row.get(j).unwrap_or(&0.0))
            .collect()
    };
    (0..order.as_u64().unwrap()).fold(vec![1.0], shifted)
}

/// Differences cancel, so the tolerance is relative to the terms.
#[track_caller]
fn assert_sum(terms: Vec<f64>, expected: f64, what: &str) {
    let (sum, size) = (terms.iter().sum::<f64>(), terms.iter().map(|term| term.abs()).sum::<f64>());
    assert!((sum - expected).abs() <= 1e-12 * size + 1e-30, "{what} is {sum}, not {expected}");
}

fn assert_quadratic_forms(
    kernel: impl Fn(f64) -> f64,
    order: &Value,
    expected: &Value,
    what: &str,
) {
    let a = difference(order);
    for (step, expected) in [0.5, 2.0, 12.0].into_iter().zip(numbers(expected)) {
        let pairs = (0..a.len()).flat_map(|i| (0..a.len()).map(move |j| (i, j)));
        assert_sum(
            pairs.map(|(i, j)| a[i] * a[j] * kernel(step * i.abs_diff(j) as f64)).collect(),
            expected,
            what,
        );
    }
}

#[test]
fn every_activation_and_autocorrelation_matches() {
    let (golden, mut checked) = (golden("activations"), 0);
    for (name, case) in golden["cases"].as_object().unwrap() {
        let (operator, length) = operator(name);
        let mut check = |key: &str, order: &str, power: f64, function: &dyn Fn(f64) -> f64| {
            let scale = length.powf(power * operator.order() - 1.0);
            for (stencil, expected) in
                golden["stencils"].as_array().unwrap().iter().zip(numbers(&case[key]))
            {
                let (stencil, weights) = (numbers(stencil), difference(&case[order]));
                let term = |(j, weight)| {
                    weight * scale * function((stencil[0] + j as f64 * stencil[1]) / length)
                };
                // A decaying activation is held to a share of its peak, not of its tail.
                let peak = if operator.degree().is_none() { 0.01 } else { 0.0 };
                let terms = weights.into_iter().enumerate().map(term).chain([peak, -peak]);
                assert_sum(terms.collect(), expected, &format!("{key} of {name}"));
            }
            checked += 1;
        };
        let kernel = operator.kernel(1).unwrap();
        check("autocorrelation", "autocorrelation_order", 2.0, &|t| kernel(t.abs()));
        for parity in [Parity::Even, Parity::Odd].into_iter().filter(|_| !case["order"].is_null()) {
            let activation = operator.activation(parity).unwrap();
            check(&parity.to_string(), "order", 1.0, &|t| {
                let mut value = [t];
                activation.apply(&mut value);
                value[0] / activation.gain()
            });
        }
    }
    assert_eq!(checked, 24 + 2 * 21);
}

#[test]
fn every_kernel_matches_in_every_dimension() {
    let mut checked = 0;
    for (name, case) in golden("kernels")["cases"].as_object().unwrap() {
        let (operator, length) = operator(name);
        for (dim, expected) in case["by_dimension"].as_object().unwrap() {
            let kernel = operator.kernel(dim.parse().unwrap()).unwrap();
            let kernel = |r: f64| length.powf(2.0 * operator.order() - 1.0) * kernel(r / length);
            assert_quadratic_forms(
                kernel,
                &case["order"],
                expected,
                &format!("{name} in {dim} dimensions"),
            );
            if let Some(at_zero) = case["at_zero"].as_f64() {
                assert_sum(vec![kernel(0.0)], at_zero, name);
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 24 * 6);
}

#[test]
fn every_classical_kernel_matches() {
    let golden = golden("classical_kernels");
    assert_eq!(golden["cases"].as_array().unwrap().len(), 17);
    for case in golden["cases"].as_array().unwrap() {
        let dim = case["d"].as_f64().unwrap();
        let name = match case["operator"].as_str().unwrap().split_once('_') {
            Some(("bessel", alpha)) => {
                format!("matern:{}", alpha.parse::<f64>().unwrap() - dim / 2.0)
            }
            Some((_, order)) => format!("duchon:{order}"),
            None => "gaussian".into(),
        };
        let kernel = name.parse::<Operator>().unwrap().kernel(dim as usize).unwrap();
        assert_quadratic_forms(kernel, &case["order"], &case["values"], &name);
    }
}

#[test]
fn every_fit_matches() {
    let (areas, golden) = (golden("kernels")["log_sphere_area"].take(), golden("fits"));
    assert_eq!(golden["cases"].as_array().unwrap().len(), 105);
    for case in golden["cases"].as_array().unwrap() {
        let (dim, number) = (case["d"].to_string(), |name: &str| case[name].as_f64().unwrap());
        let data = &golden["datasets"][&dim];
        let (rows, query): (Rows, Rows) =
            (from_value(data["X"].clone()).unwrap(), from_value(data["query"].clone()).unwrap());
        let y = numbers(&data["y"]);

        // The reference gives the sphere its surface measure, and we give it measure 1.
        let area = areas[&dim].as_f64().unwrap().exp();
        let (operator, length) = operator(case["operator"].as_str().unwrap());
        let (operator, length) = (Choice::Fixed(operator), Choice::Fixed(length));
        let model = fitted(
            &dataset(&rows, &y),
            &Options { operator, length, ..spline(2.0, number("lambda") / area) },
        );

        assert_close(&predict(&model, &query), &numbers(&case["predictions"]), 1e-9);
        let at_data: Vec<f64> =
            y.iter().zip(numbers(&case["a"])).map(|(y, a)| y - number("lambda") * a).collect();
        assert_close(&predict(&model, &rows), &at_data, 1e-9);
        let report = model.report();
        assert_close(
            &[report.seminorm / area.sqrt(), report.objective],
            &[number("seminorm"), number("objective")],
            1e-9,
        );
    }
}
