//! The model file: round trips, damage, and files that earlier releases wrote.

use std::path::Path;

use radonfit::{Choice, Lam, Model, Operator, Options};
use radonfit_io::{
    Dialect, Error, Roles, Sheet, from_bytes, load, save, to_bytes, write_atomically,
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
fn damage_under_a_right_checksum_never_panics() {
    let table = sheet("training.csv");
    let mut refused = 0;
    for kind in ["kernel", "spline", "network", "profiles"] {
        let bytes = std::fs::read(saved(&format!("version-1-{kind}.radon"))).unwrap();
        for (position, flip) in
            (16..bytes.len().min(3000)).flat_map(|position| [(position, 1), (position, 0x46)])
        {
            let mut changed = bytes.clone();
            changed[position] ^= flip;
            let checksum = crc32fast::hash(&changed[16..]).to_le_bytes();
            changed[12..16].copy_from_slice(&checksum);
            let Ok(model) = from_bytes(&changed) else {
                refused += 1;
                continue;
            };
            let _ = (
                model.report().to_string(),
                model.polynomial().slopes(),
                model.neurons(),
                model.grid_ranges(),
            );
            let _ = table.inputs(&model).map(|inputs| model.hessian(&inputs));
        }
    }
    assert!(refused > 1000);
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
