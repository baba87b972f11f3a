//! Losses and bounds. Their optima are checked against a conic solver in the Python tests.

use radonfit::{ConvexLoss, Kink};

use crate::*;

#[test]
fn outliers_spoil_neither_a_robust_fit_nor_its_choices() {
    let (rows, others) = (random_rows(250, 2, 1), random_rows(200, 2, 2));
    let mut y = wavy(&rows, 0.05);
    y.iter_mut()
        .step_by(10)
        .zip([1e6, 30.0, -5.0].iter().cycle())
        .for_each(|(y, shock)| *y += shock);
    for (p, loss) in [2.0, 1.5, 1.0].into_iter().flat_map(|p| [(p, "huber"), (p, "absolute")]) {
        let model =
            fitted(&dataset(&rows, &y), &Options { loss: loss.parse().unwrap(), ..defaults(p) });
        let error = distance(&predict(&model, &others), &wavy(&others, 0.0));
        assert!(error < 0.04, "{loss} at p = {p}: {error}");
        // Uniform noise of this width has a robust deviation of 0.037.
        let threshold =
            model.report().loss.strip_prefix("huber:").map(|delta| delta.parse::<f64>().unwrap());
        assert!(threshold.is_none_or(|delta| (0.04..0.09).contains(&delta)), "{threshold:?}");
    }
}

#[test]
fn a_quantile_has_its_share_of_new_values_below_it() {
    let rows = random_rows(3000, 1, 3);
    let y = wavy(&rows, 0.5);
    for p in [2.0, 1.5, 1.0] {
        let model = fitted(
            &dataset(&rows[..1000].to_vec(), &y[..1000]),
            &Options { loss: Loss::Quantile(0.8), ..defaults(p) },
        );
        let below = predict(&model, &rows).iter().zip(&y).skip(1000).filter(|(f, y)| y < f).count();
        assert!((1520..1680).contains(&below), "{below} of 2000 at p = {p}");
    }
}

#[test]
fn a_users_loss_gives_the_fit_of_its_name() {
    struct Counts;
    impl ConvexLoss for Counts {
        fn smooth(&self, y: f64, f: f64) -> [f64; 3] {
            [f.exp() - y * f + y * (y.max(1.0).ln() - 1.0), f.exp() - y, f.exp()]
        }
        fn guess(&self, y: f64) -> f64 {
            y.ln_1p()
        }
    }
    struct Pinball;
    impl ConvexLoss for Pinball {
        fn kinks(&self, y: f64) -> Vec<Kink> {
            vec![Kink::sharp(y, -0.3, 0.7)]
        }
    }
    struct Concave;
    impl ConvexLoss for Concave {
        fn smooth(&self, _: f64, f: f64) -> [f64; 3] {
            [-f * f, -2.0 * f, -2.0]
        }
    }
    let rows = random_rows(60, 1, 4);
    let data = dataset(
        &rows,
        &wavy(&rows, 0.5).iter().map(|y| (8.0 * y.abs()).round()).collect::<Vec<_>>(),
    );
    for p in [2.0, 1.5, 1.0] {
        for losses in
            [[Loss::custom(Counts), Loss::Poisson], [Loss::custom(Pinball), Loss::Quantile(0.3)]]
        {
            let [own, known] = losses.map(|loss| {
                fitted(&data, &Options { loss, ..named("relu", p, 0.01) }).report().objective
            });
            assert_close(&[own / known], &[1.0], 1e-4);
        }
    }
    let refusal = radonfit::fit(&data, &Options { loss: Loss::custom(Concave), ..defaults(2.0) })
        .unwrap_err();
    assert!(refusal.to_string().contains("must be convex"));
}

#[test]
fn weights_copies_and_order_give_one_model_under_every_loss() {
    let mut rows = random_rows(40, 2, 5);
    rows.extend_from_within(..10);
    let y: Vec<f64> = wavy(&rows, 1.0).iter().map(|&y| f64::from(y > 0.9)).collect();
    let weights: Vec<f64> = (0..50).map(|i| f64::from(i % 3)).collect();
    let copies: Vec<usize> = (0..50).rev().flat_map(|i| std::iter::repeat_n(i, i % 3)).collect();
    let copied = dataset(
        &copies.iter().map(|&i| rows[i].clone()).collect(),
        &copies.iter().map(|&i| y[i]).collect::<Vec<_>>(),
    );
    let weighted = dataset(&rows, &y).with_weights(weights).unwrap();
    for (p, loss) in [2.0, 1.5, 1.0]
        .into_iter()
        .flat_map(|p| ["huber", "quantile:0.3", "logistic", "hinge"].map(|loss| (p, loss)))
    {
        let options = Options { loss: loss.parse().unwrap(), ..defaults(p) };
        assert_eq!(
            predict(&fitted(&weighted, &options), &rows),
            predict(&fitted(&copied, &options), &rows)
        );
    }
}

#[test]
fn separable_classes_and_zero_counts_stay_finite() {
    let rows = random_rows(60, 2, 6);
    let classes: Vec<f64> = rows.iter().map(|x| f64::from(x[0] > 0.5)).collect();
    for p in [2.0, 1.5, 1.0] {
        for (loss, y) in [(Loss::Logistic, &classes), (Loss::Poisson, &vec![0.0; 60])] {
            let model = fitted(&dataset(&rows, y), &Options { loss, ..named("relu", p, 1.0) });
            assert_close(&predict(&model, &rows), y, 0.05);
            assert!(model.report().notes.iter().any(|note| note.contains("ridge of 1e-8")));
        }
    }
}

#[test]
fn bounds_hold_in_the_units_of_the_prediction() {
    let rows = random_rows(120, 2, 7);
    let y: Vec<f64> = wavy(&rows, 0.1).iter().map(|y| 10.0 * y.abs()).collect();
    let lower: Vec<f64> = rows.iter().map(|x| if x[1] < 0.5 { 6.0 } else { f64::NAN }).collect();
    let data = dataset(&rows, &y).with_bounds(Some(lower.clone()), Some(vec![14.0; 120])).unwrap();
    for (p, loss) in
        [2.0, 1.5, 1.0].into_iter().flat_map(|p| [(p, Loss::Squared), (p, Loss::Poisson)])
    {
        let values = predict(&fitted(&data, &Options { loss, ..defaults(p) }), &rows);
        assert!(
            values.iter().zip(&lower).all(|(&f, lower)| f < 14.0001 && f > lower.max(-9.0) - 1e-4)
        );
        assert!(
            values.iter().any(|&f| f > 13.999) && values.iter().any(|&f| (f - 6.0).abs() < 1e-3)
        );
    }
}

#[test]
fn what_a_loss_cannot_take_is_named() {
    let rows = random_rows(20, 1, 8);
    let data = dataset(&rows, &wavy(&rows, 2.0));
    let with = |loss: &str, lam: &str| Options {
        loss: loss.parse().unwrap(),
        lam: lam.parse().unwrap(),
        ..defaults(2.0)
    };
    let crossed = data.clone().with_bounds(Some(vec![1.0; 20]), Some(vec![0.0; 20])).unwrap();
    let twice = Dataset::new(table(&rows), vec![Column::numbers("y", vec![0.0; 20]); 2]).unwrap();
    for (data, options, cause) in [
        (&data, with("poisson", "auto"), "needs targets of 0 or more"),
        (&data, with("logistic", "auto"), "of column \"y\""),
        (&data, with("quantile:1", "auto"), "below 1"),
        (&data, with("logistic", "0"), "small positive lam"),
        (&data, with("hinge", "noise:1"), "loss of the residual"),
        (&crossed, with("squared", "auto"), "bound of row 0"),
        (&twice, with("absolute", "auto"), "fit each in turn"),
    ] {
        let message = radonfit::fit(data, &options).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
