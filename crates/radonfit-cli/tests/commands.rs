//! The command as users run it.

use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

struct Run {
    status: i32,
    out: String,
    errors: String,
}

/// A folder with `train.csv`, in which `y = 2x + (kind is b)` and `z = −x`.
fn workspace() -> TempDir {
    let mut text = String::from("x,kind,y,z\n");
    for i in 0..40 {
        writeln!(text, "{i},{},{},{}", ["a", "b"][i % 2], 2 * i + i % 2, -(i as f64)).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("train.csv"), text).unwrap();
    folder
}

fn radonfit(folder: &TempDir, arguments: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_radonfit"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        errors: text(output.stderr),
    }
}

#[test]
fn fit_inspect_and_predict() {
    let folder = workspace();
    fs::write(folder.path().join("new.csv"), "note,kind,x\nfirst,b,2.5\nsecond,a,\nthird,c,1\n")
        .unwrap();
    for p in [1, 2] {
        let fit =
            radonfit(&folder, &format!("fit train.csv --target Y --ignore z --p {p} -o m.radon"));
        assert_eq!(fit.status, 0, "{}", fit.errors);
        assert!(fit.out.contains("validation RMSE"));
        assert!(radonfit(&folder, "inspect m.radon").out.starts_with(&fit.out));
        let report: Value =
            serde_json::from_str(&radonfit(&folder, "inspect m.radon --json").out).unwrap();
        assert_eq!(
            (report["p"].as_f64(), report["inputs"][1]["kind"].as_str()),
            (Some(p.into()), Some("categories"))
        );

        let predict = radonfit(&folder, "predict m.radon new.csv");
        let lines: Vec<&str> = predict.out.lines().collect();
        assert_eq!((lines[0], lines[2], lines.len()), ("note,kind,x,prediction", "second,a,,", 4));
        let value: f64 = lines[1].strip_prefix("first,b,2.5,").unwrap().parse().unwrap();
        assert!((value - 6.0).abs() < 1e-6, "{value}");
        assert!(predict.errors.contains("no prediction: 1") && predict.errors.contains("line 4"));
        radonfit(&folder, "predict m.radon new.csv -o out.csv");
        assert_eq!(fs::read_to_string(folder.path().join("out.csv")).unwrap(), predict.out);
    }
}

#[test]
fn several_targets_and_weights() {
    let folder = workspace();
    fs::write(folder.path().join("t.csv"), "x,w,a,b\n0,1,0,5\n0,3,4,1\n1,1,7,7\n").unwrap();
    radonfit(
        &folder,
        "fit t.csv --target a --target b --sample-weight w --operator cubic -o m.radon",
    );
    let values: Value =
        serde_json::from_str(&radonfit(&folder, "predict m.radon t.csv --json").out).unwrap();
    for (name, weighted_mean) in [("prediction_a", 3.0), ("prediction_b", 2.0)] {
        assert!((values[name][0].as_f64().unwrap() - weighted_mean).abs() < 1e-12);
    }
}

#[test]
fn a_refusal_names_its_cause_and_damages_nothing() {
    let folder = workspace();
    radonfit(&folder, "fit train.csv --target y -o m.radon");
    let contents =
        || ["m.radon", "train.csv"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let before = contents();
    for (arguments, cause) in [
        ("fit train.csv --target why -o m.radon", "nearest names"),
        ("fit train.csv -o m.radon", "--target"),
        ("fit train.csv --target y --p 3 -o m.radon", "between 1 and 2"),
        ("fit train.csv --target y --lam -1 -o m.radon", "0 or more"),
        ("fit train.csv --target y --operator cube -o m.radon", "laplacian"),
        ("fit train.csv --target y --memory-limit 1kB -o m.radon", "memory"),
        ("fit train.csv --target kind --target y -o m.radon", "line 2"),
        ("fit train.csv --target y -o train.csv", "is an input"),
        ("fit train.csv --target y -o nowhere/m.radon", "cannot write"),
        ("fit absent.csv --target y -o m.radon", "cannot read absent.csv"),
        ("predict train.csv m.radon", "not a radonfit model"),
        ("predict m.radon train.csv -o m.radon", "is an input"),
    ] {
        let run = radonfit(&folder, arguments);
        assert!(
            [1, 2].contains(&run.status) && run.errors.contains(cause),
            "{arguments}: {}",
            run.errors
        );
    }
    assert_eq!(contents(), before);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let folder = workspace();
    radonfit(&folder, "fit train.csv --target y --ignore z -o m.radon");
    fs::write(folder.path().join("long.csv"), format!("x,kind\n{}", "1,a\n".repeat(50_000)))
        .unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_radonfit"));
    command.current_dir(&folder).args(["predict", "m.radon", "long.csv"]);
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_missed_tolerance_saves_the_model_and_exits_with_3() {
    let folder = workspace();
    let rough = (0..30).map(|i| format!("{i},{},{}\n", i * 7 % 11, i * i % 13));
    fs::write(folder.path().join("rough.csv"), rough.collect::<String>()).unwrap();
    let run = radonfit(&folder, "fit rough.csv --lam 0 --tol 1e-30 -o m.radon");
    assert!(run.status == 3 && run.errors.contains("above tol"), "{}", run.errors);
    assert!(radonfit(&folder, "inspect m.radon").out.contains("NOT CONVERGED"));
}

#[test]
fn operators_are_listed_and_taken() {
    let folder = workspace();
    assert!(radonfit(&folder, "operators").out.contains("softplus"));
    let listed: Value = serde_json::from_str(&radonfit(&folder, "operators --json").out).unwrap();
    assert_eq!(listed[0]["name"], "linear");
    let options = "--p 1.5 --operator tanh --length 2 --parity even --loss huber:1 --lam noise:0.5";
    let fit = radonfit(&folder, &format!("fit train.csv --target y --ignore z {options} --json"));
    let report: Value = serde_json::from_str(&fit.out).expect(&fit.errors);
    let chosen =
        ["operator", "length", "parity", "loss", "lam_rule"].map(|key| report[key].to_string());
    assert_eq!(chosen.join(" "), r#""tanh" 2.0 "even" "huber:1" "noise:0.5""#);
}

#[test]
fn bounds_come_from_a_number_or_a_column() {
    let folder = workspace();
    fs::write(folder.path().join("t.csv"), "x,y,most\n0,-5,\n1,1,\n2,9,4\n3,3,\n4,4,\n").unwrap();
    let fit =
        radonfit(&folder, "fit t.csv --target y --lam 1e-6 --lower -1 --upper most -o m.radon");
    assert_eq!(fit.status, 0, "{}", fit.errors);
    let values: Value =
        serde_json::from_str(&radonfit(&folder, "predict m.radon t.csv --json").out).unwrap();
    for (row, expected) in [-1.0, 1.0, 4.0, 3.0, 4.0].into_iter().enumerate() {
        assert!((values["prediction"][row].as_f64().unwrap() - expected).abs() < 1e-3);
    }
}

#[test]
fn a_path_prints_a_line_and_saves_a_model_for_each_lam() {
    let folder = workspace();
    let arguments = "path train.csv --target y --ignore z --lams 0.1,10 -o models";
    let lines: Vec<String> =
        radonfit(&folder, arguments).out.lines().map(|line| line[..6].into()).collect();
    assert_eq!(lines, ["model,", "1,10.0", "2,0.1,"]);
    assert!(radonfit(&folder, "inspect models/2.radon").out.contains("0.1"));
    assert!(radonfit(&folder, arguments).errors.contains("not empty"));
}

#[test]
fn error_bars_the_flag_and_the_clamp_are_columns() {
    let folder = workspace();
    let rows: String = (0..60).map(|i| format!("{i},{}\n", i + i * i % 7)).collect();
    fs::write(folder.path().join("t.csv"), format!("x,y\n{rows}")).unwrap();
    fs::write(folder.path().join("new.csv"), "x,id\n30.5,a\n,b\n500,c\n").unwrap();
    assert_eq!(radonfit(&folder, "fit t.csv --target y --clamp -5:100 -o m.radon").status, 0);
    let out = radonfit(&folder, "predict m.radon new.csv --interval 0.9 --std --outside").out;
    let lines: Vec<&str> = out.lines().collect();
    assert_eq!((lines[0], lines[2]), ("x,id,prediction,lower,upper,std,outside", ",b,,,,,"));
    let [near, far] = [1, 3].map(|line| {
        lines[line].split(',').skip(2).map(|cell| cell.parse().unwrap()).collect::<Vec<f64>>()
    });
    assert!(29.0 < near[1] && near[1] < near[0] && near[0] < near[2] && near[2] < 36.0, "{near:?}");
    assert!(near[3] < far[3] && (near[4], far[4], far[0], far[2]) == (0.0, 1.0, 100.0, 100.0));
}
