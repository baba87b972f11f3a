//! Seeded damage to files of every kind causes no panic, and random tables survive any dialect.

mod exercise;

use std::path::Path;

use radonfit::{Lam, Options};
use radonfit_io::{Dialect, Roles, Sheet};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Exercises damaged copies of each file in a folder, of which some must pass and some must not.
fn damage(folder: &str, ending: &str, rounds: usize, exercise: fn(&[u8]) -> bool) {
    let entries =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(folder).read_dir().unwrap();
    for path in entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_string_lossy().ends_with(ending))
    {
        let (whole, mut rng) = (std::fs::read(&path).unwrap(), ChaCha8Rng::seed_from_u64(0));
        assert!(exercise(&whole), "{path:?}");
        let damaged = |_: &usize| {
            let mut bytes = whole.clone();
            for _ in 0..rng.random_range(1..4) {
                let place = rng.random_range(0..bytes.len());
                match rng.random_range(0..8) {
                    0 => bytes.truncate(place + 1),
                    1 => bytes.insert(place, *b"\",;\n\xff\x7f".choose(&mut rng).unwrap()),
                    2 | 3 => bytes[place] = rng.random(),
                    _ => bytes[place] ^= 1 << rng.random_range(0..8),
                }
            }
            exercise(&bytes)
        };
        assert!((1..rounds).contains(&(0..rounds).filter(damaged).count()), "{path:?}");
    }
}

#[test]
fn damaged_models_are_refused_or_usable() {
    damage("saved", ".radon", 600, exercise::model);
}

#[test]
fn damaged_tables_are_refused_or_usable() {
    damage("seeds", "", 1500, exercise::table);
}

#[test]
fn a_random_table_gives_one_model_in_every_dialect() {
    for seed in 0..60 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (labels, width) =
            (["a b", "x;y", "1,5 m", "say \"no\"", "two\nlines", "é"], rng.random_range(1..5));
        let mut row = |_| {
            let numbers =
                (0..=width).map(|_| format!("{:.5}", rng.random_range(-1e3..1e3))).collect();
            (numbers, *labels.choose(&mut rng).unwrap())
        };
        let rows: Vec<(Vec<String>, &str)> = (0..25).map(&mut row).collect();
        let objective = |delimiter: &str, mark: &str, ending: &str| {
            let names = (0..=width).map(|column| format!("c{column}{delimiter}"));
            let mut text = names.collect::<String>() + "kind" + ending;
            for (numbers, label) in &rows {
                let cells = numbers.iter().map(|number| number.replace('.', mark) + delimiter);
                text += &format!(
                    "{}\"{}\"{ending}",
                    cells.collect::<String>(),
                    label.replace('"', "\"\"")
                );
            }
            let roles = Roles { targets: vec!["c0".into()], ..Roles::default() };
            let data = Sheet::parse(text.as_bytes(), Dialect::default())
                .and_then(|sheet| sheet.dataset(&roles));
            let options = Options { lam: Lam::Fixed(1.0), ..Options::default() };
            radonfit::fit(&data.unwrap_or_else(|error| panic!("{text}{error}")), &options)
                .unwrap()
                .into_model()
                .report()
                .objective
        };
        let clean = objective(",", ".", "\n");
        for (delimiter, mark) in [(";", ","), ("\t", ","), ("|", "."), (";", "."), ("   ", ".")] {
            assert_eq!(
                objective(delimiter, mark, ["\n", "\r\n", "\n\n"].choose(&mut rng).unwrap()),
                clean
            );
        }
    }
}
