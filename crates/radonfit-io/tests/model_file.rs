//! The model file: round trips, damage, and files that earlier releases wrote.

use std::ops::ControlFlow;
use std::path::Path;

use radonfit::{Choice, Lam, Model, Operator, Options, Quantity};
use radonfit_io::{
    Dialect, Error, Roles, Sheet, from_bytes, load, prediction_names, save, to_bytes,
    write_atomically,
};

fn saved(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved").join(name)
}

fn sheet(name: &str) -> Sheet {
    Sheet::read(&saved(name), Dialect::default()).unwrap()
}

fn predict(model: &Model, sheet: &Sheet) -> Vec<f64> {
    model.predict(&sheet.inputs(model).unwrap()).unwrap().values
}

fn fitted(options: Options) -> Model {
    let roles = Roles { targets: vec!["y".into()], ..Roles::default() };
    let data = sheet("training.csv").dataset(&roles).unwrap();
    radonfit::fit(&data, &options).unwrap().into_model()
}

#[test]
fn a_model_survives_its_file_bit_for_bit() {
    let (folder, table) = (tempfile::tempdir().unwrap(), sheet("training.csv"));
    let symbol = Choice::Fixed(Operator::from_symbol(|w| w * w.hypot(1.0)).unwrap());
    let custom = |p| {
        fitted(Options { p, operator: symbol.clone(), lam: Lam::Fixed(1.0), ..Options::default() })
    };
    for model in [2.0, 1.5, 1.0]
        .into_iter()
        .flat_map(|p| [fitted(Options { p, ..Options::default() }), custom(p)])
    {
        save(&model, &folder.path().join("model.radon")).unwrap();
        let loaded = load(&folder.path().join("model.radon")).unwrap();
        assert_eq!(predict(&loaded, &table), predict(&model, &table));
        assert_eq!((loaded.report(), loaded.options()), (model.report(), model.options()));
    }
}

/// Never write these files again: they stand for the models that users have saved.
#[test]
fn saved_files_of_each_kind_still_predict_what_they_did() {
    for kind in [
        "kernel",
        "fractional",
        "spline",
        "network",
        "table",
        "profiles",
        "smooth-network",
        "symbol",
    ] {
        let model = load(&saved(&format!("version-1-{kind}.radon"))).unwrap();
        let recorded = std::fs::read(saved(&format!("version-1-{kind}.json"))).unwrap();
        let recorded: serde_json::Value = serde_json::from_slice(&recorded).unwrap();
        let values = predict(&model, &sheet("training.csv"));
        assert_eq!(values.len(), 12);
        for (row, value) in values.iter().enumerate() {
            assert!((value - recorded["prediction"][row].as_f64().unwrap()).abs() < 1e-9, "{kind}");
        }
    }
}

/// These were recorded by `radonfit predict --json`, with `--interval 0.8` and `--std` where they apply.
#[test]
fn saved_files_of_later_versions_still_give_all_that_they_did() {
    for kind in [
        "2-warped",
        "2-classes",
        "2-shared-network",
        "3-angles",
        "3-centers",
        "3-density",
        "3-each-classes",
        "3-local",
    ] {
        let model = load(&saved(&format!("version-{kind}.radon"))).unwrap();
        let recorded = std::fs::read(saved(&format!("version-{kind}.json"))).unwrap();
        let recorded: serde_json::Value = serde_json::from_slice(&recorded).unwrap();
        // An interpolator takes the first two columns, by position.
        let first_two = |line: &str| line.split(',').take(2).collect::<Vec<_>>().join(",") + "\n";
        let text = std::fs::read_to_string(saved("training-2.csv")).unwrap();
        let text =
            if model.has_named_inputs() { text } else { text.lines().map(first_two).collect() };
        let table =
            Sheet::parse(text.as_bytes(), Dialect::default()).unwrap().inputs(&model).unwrap();
        let deviations =
            model.evaluate(&table, Quantity::Std, None, &mut |_| ControlFlow::Continue(()));
        let results = [
            (model.predict(&table), &["prediction"][..]),
            (model.predict_interval(&table, 0.8), &["lower", "upper"]),
            (deviations, &["std"]),
        ];
        let mut checked = 0;
        for (result, kinds) in results {
            let own = prediction_names(&model);
            let names: Vec<String> = own
                .iter()
                .flat_map(|name| kinds.iter().map(|kind| name.replace("prediction", kind)))
                .collect();
            for (index, value) in result.iter().flat_map(|result| &result.values).enumerate() {
                let expected = &recorded[&names[index % names.len()]][index / names.len()];
                assert!((value - expected.as_f64().unwrap()).abs() < 1e-8, "{kind}");
                checked += 1;
            }
        }
        assert_eq!(
            checked,
            30 * (recorded.as_object().unwrap().len() - usize::from(kind.ends_with("classes")))
        );
    }
}

#[test]
fn a_saved_density_keeps_its_norm() {
    let model = load(&saved("version-3-density.radon")).unwrap();
    let norm = model.density(0, None, None).unwrap().norm(1.5);
    assert!((norm / model.report().seminorm - 1.0).abs() < 1e-6);
}

#[test]
fn any_cut_or_changed_byte_is_noticed() {
    let bytes = to_bytes(&fitted(Options::default()));
    for position in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[position] ^= 0x11;
        assert!(from_bytes(&changed).is_err() && from_bytes(&bytes[..position]).is_err());
    }
    let newer = [&bytes[..8], &[9, 0, 0, 0], &bytes[12..]].concat();
    assert!(matches!(from_bytes(&newer), Err(Error::Newer { found: 9, .. })));
    assert!(matches!(from_bytes(b"x,y\n1,2\n"), Err(Error::NotAModel)));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.radon");
    std::fs::write(&path, "old").unwrap();
    let failed = write_atomically(&path, |file| {
        file.write_all(&[0; 100_000])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(failed.is_err());
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
