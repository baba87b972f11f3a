//! lam from a bound or a level of noise, and the path.

use crate::*;

#[test]
fn a_bound_is_met_from_below_by_the_fit_of_its_lam() {
    let rows = random_rows(80, 2, 1);
    let y = wavy(&rows, 0.2);
    let data = dataset(&rows, &y);
    for (p, closeness) in [(2.0, 2e-6), (1.5, 5e-3), (1.0, 2e-2)] {
        for (lam, loss) in [
            (Lam::Seminorm(3.0), Loss::Squared),
            (Lam::Noise(0.15), Loss::Squared),
            (Lam::Noise(0.15), Loss::Absolute),
        ] {
            let options = Options { lam, loss: loss.clone(), ..named("relu", p, 1.0) };
            let model = fitted(&data, &options);
            let values = predict(&model, &rows);
            let share = match (lam, loss) {
                (Lam::Seminorm(bound), _) => model.report().seminorm / bound,
                (_, Loss::Squared) => distance(&values, &y) / 0.15,
                // The mean absolute value of normal noise is √(2/π) deviations.
                _ => {
                    values.iter().zip(&y).map(|(f, y)| (f - y).abs()).sum::<f64>()
                        / 80.0
                        / (0.15 * 0.797_884_56)
                }
            };
            assert!((1.0 - closeness..1.0 + 1e-6).contains(&share), "{lam} at p = {p}: {share}");
            let again = fitted(&data, &Options { lam: Lam::Fixed(model.report().lam), ..options });
            assert_close(&[again.report().objective / model.report().objective], &[1.0], closeness);
        }
    }
}

#[test]
fn a_slack_bound_is_noted_and_an_impossible_one_refused() {
    let mut rows = random_rows(30, 1, 2);
    rows.extend_from_within(..);
    let data = dataset(&rows, &wavy(&rows, 0.3));
    let with = |lam| radonfit::fit(&data, &Options { lam, ..spline(2.0, 1.0) });
    let loose = with(Lam::Noise(50.0)).unwrap().converged().unwrap();
    assert!(
        loose.report().seminorm < 1e-6
            && loose.report().notes.iter().any(|note| note.contains("slack"))
    );
    assert!(with(Lam::Noise(1e-3)).unwrap_err().to_string().contains("give a larger value"));
}

#[test]
fn a_path_trades_seminorm_for_loss_and_holds_the_single_fits() {
    let rows = random_rows(60, 2, 3);
    let data = dataset(&rows, &wavy(&rows, 0.2));
    for (p, tolerance) in [(2.0, 1e-9), (1.5, 1e-4), (1.0, 2e-3)] {
        let options = named("relu", p, 1.0);
        let path = |lams| -> Vec<Model> {
            radonfit::fit_path(&data, &options, lams)
                .unwrap()
                .into_iter()
                .map(|fit| fit.converged().unwrap())
                .collect()
        };
        let whole = path(None);
        let reports: Vec<_> = whole.iter().map(Model::report).collect();
        assert!(reports.is_sorted_by(|a, b| a.lam > b.lam
            && a.seminorm <= b.seminorm
            && a.training_error[0] >= b.training_error[0] - 1e-12));
        let best = fitted(&data, &Options { lam: Lam::Auto, ..options.clone() }).report().lam;
        assert!(reports[0].lam > 10.0 * best && reports[reports.len() - 1].lam < best / 3.0);
        for (model, lam) in path(Some(&[0.01, 0.1])).iter().zip([0.1, 0.01]) {
            assert_close(
                &[model.report().objective
                    / fitted(&data, &named("relu", p, lam)).report().objective],
                &[1.0],
                tolerance,
            );
        }
    }
}
