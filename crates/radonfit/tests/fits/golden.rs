//! Fits against values computed to 32 digits.

use serde_json::{Value, from_value};

use crate::*;

#[test]
fn every_fit_of_a_power_operator_matches() {
    let golden: Value =
        serde_json::from_str(include_str!("../../../../tests/reference/golden.json")).unwrap();
    let mut checked = 0;
    for case in golden["fits"]["cases"].as_array().unwrap() {
        let Some(order) = case["operator"].as_str().unwrap().strip_prefix("power_") else {
            continue;
        };
        let (dim, number) = (case["d"].to_string(), |name: &str| case[name].as_f64().unwrap());
        let numbers = |value: &Value| from_value::<Vec<f64>>(value.clone()).unwrap();
        let data = &golden["fits"]["datasets"][&dim];
        let (rows, query): (Rows, Rows) =
            (from_value(data["X"].clone()).unwrap(), from_value(data["query"].clone()).unwrap());
        let y = numbers(&data["y"]);

        // The reference gives the sphere its surface measure, and we give it measure 1.
        let area = golden["kernels"]["log_sphere_area"][&dim].as_f64().unwrap().exp();
        let model =
            fitted(&dataset(&rows, &y), &spline(order.parse().unwrap(), number("lambda") / area));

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
        checked += 1;
    }
    assert_eq!(checked, 41);
}
