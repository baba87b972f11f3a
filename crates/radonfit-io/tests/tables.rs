//! A table as people save it gives the model of the clean one, or a message with the cause.

use radonfit::{Model, Options};
use radonfit_io::{DateOrder, Decimal, Dialect, Notation, Result, Roles, Sheet};

const CLEAN: &str =
    "size,kind,price\n1.5,café,1200.5\n2.25,b,1900\n3,café,2500\n4.5,b,4100.25\n5,b,4400\n";

fn fit_with(bytes: &[u8], dialect: Dialect, target: &[&str]) -> Result<Model> {
    let roles =
        Roles { targets: target.iter().map(|&name| name.into()).collect(), ..Roles::default() };
    let data = Sheet::parse(bytes, dialect)?.dataset(&roles)?;
    Ok(radonfit::fit(&data, &Options::default())?.into_model())
}

fn fit(text: &str) -> Result<Model> {
    fit_with(text.as_bytes(), Dialect::default(), &["price"])
}

fn predict(model: &Model, text: &str) -> Result<Vec<f64>> {
    Ok(model.predict(&Sheet::parse(text.as_bytes(), Dialect::default())?.inputs(model)?)?.values)
}

#[track_caller]
fn assert_refused(result: Result<Model>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message:?} does not mention {cause:?}");
}

#[test]
fn dialects_give_the_same_model() {
    let expected = predict(&fit(CLEAN).unwrap(), CLEAN).unwrap();
    let indexed =
        CLEAN.lines().zip(["", "0", "1", "2", "3", "4"]).map(|(line, i)| format!("{i},{line}\n"));
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200").replace("1900", "1.900"),
        CLEAN.replace("1200.5", "\"1,200.5\""),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,\n"),
        CLEAN.replace("price", "Price"),
        format!("\u{feff}{CLEAN}"),
        format!("Prices in 2026\n\n{CLEAN}"),
        format!("Prices in 2026,,\n{CLEAN}"),
        indexed.collect(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, windows]) {
        let shown = String::from_utf8_lossy(&bytes);
        let model = fit_with(&bytes, Dialect::default(), &["price"])
            .unwrap_or_else(|e| panic!("{shown}: {e}"));
        assert_eq!(predict(&model, CLEAN).unwrap(), expected, "{shown}");
    }
}

#[test]
fn a_survey_file_needs_no_header_or_target() {
    let survey = "0.0  0.0  1.0\n1.0  0.0  3.0\n0.0  1.0  4.0\n1.0  1.0  6.0\n0.5  0.5  3.5\n";
    let model = fit_with(survey.as_bytes(), Dialect::default(), &[]).unwrap();
    assert_eq!((model.report().rows, model.report().features), (5, 2));
    let on_itself = predict(&model, survey).unwrap();
    assert_eq!(predict(&model, "0,0\n1,0\n").unwrap(), on_itself[..2]);
    assert_eq!(predict(&model, "east,north\n0,0\n1,0\n").unwrap(), on_itself[..2]);
}

#[test]
fn a_header_is_told_from_a_first_row() {
    let rows = "0.5,a,1.5\n1.5,b,2.5\n2.5,a,4.5\n";
    let numbers = rows.replace('a', "0.5").replace('b', "1.5");
    for (text, target) in [
        (rows.into(), "3"),
        (format!("2025,kind,y\n{rows}"), "y"),
        (format!("0,1,2\n{numbers}"), "2"),
    ] {
        let model = fit_with(text.as_bytes(), Dialect::default(), &[target]).unwrap();
        assert_eq!(model.report().rows, 3, "{text}");
    }
}

#[test]
fn dates_are_days() {
    let days = fit("day,price\n20546,1\n20547.5,4\n20566,2\n20576,3\n").unwrap();
    let expected = predict(&days, "day\n20550\n").unwrap();
    for dates in [
        ["2026-04-03", "2026-04-04T12:00:00Z", "2026-04-23 00:00", "2026-05-03"],
        ["03.04.2026", "04.04.2026 12:00", "23.04.2026", "03.05.2026"],
        ["4/3/2026", "4/4/2026 12:00", "4/23/2026", "5/3/2026"],
    ] {
        let [a, b, c, d] = dates;
        let model = fit(&format!("day,price\n{a},1\n{b},4\n{c},2\n{d},3\n")).unwrap();
        assert_eq!(predict(&model, "day\n7 Apr 2026\n").unwrap(), expected);
    }
}

#[test]
fn what_is_ambiguous_is_settled_by_an_option() {
    let (commas, dates) = ("x;price\n1,234;1\n2,500;2\n", "x,price\n03/04/2026,1\n05/04/2026,2\n");
    assert_refused(fit(commas), "\"1,234\" can be read in two ways; give --decimal");
    assert_refused(fit(dates), "--dates dmy");
    assert_refused(fit("x;price\n1,5;1\n2.5;2\n"), "different conventions");
    let notation = Notation { decimal: Some(Decimal::Comma), dates: Some(DateOrder::DayFirst) };
    for text in [commas, dates] {
        let model =
            fit_with(text.as_bytes(), Dialect { notation, ..Dialect::default() }, &["price"]);
        assert_eq!(model.unwrap().report().rows, 2);
    }
}

#[test]
fn faults_are_named_by_line_and_column() {
    assert_refused(
        fit(&CLEAN.replace("2.25", "2.2S")),
        "column \"size\" holds numbers, but line 3 has \"2.2S\"",
    );
    assert_refused(
        fit(&CLEAN.replace("2.25", "n/a").replace('\n', "\r\n\r\n")),
        "line 5 has no value",
    );
    assert_refused(fit(&CLEAN.replace("2.25,", "")), "line 3 has 2 cells, but line 1 has 3");
    assert_refused(fit(&CLEAN.replace("price", "prize")), "nearest names are [\"prize\"");
    assert_refused(fit(&CLEAN.replace("size", "price")), "two columns are named \"price\"");
    assert_refused(fit("x,price\n$1.50,1\n$2,2\n"), "line 2 has \"$1.50\"");
    assert_refused(fit(""), "empty");
    assert_refused(fit("size,price\n"), "no rows");
    assert_refused(fit("\u{1f}\u{8b}\0\0"), "not text");
}

#[test]
fn text_stays_text_when_a_sheet_is_written() {
    let sheet =
        Sheet::parse(b"=name;prediction\n@SUM(A1);-1,5\n\"a;b\";2\n", Dialect::default()).unwrap();
    let mut written = Vec::new();
    sheet.write_with(&["prediction".into()], &[0.25, f64::NAN], &mut written).unwrap();
    let expected = "'=name;prediction;prediction_2\n'@SUM(A1);-1,5;0,25\n\"a;b\";2;\n";
    assert_eq!(String::from_utf8(written).unwrap(), expected);
}
