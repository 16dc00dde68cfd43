//! Files as people save them give the numbers of a clean one, or a message that names the cause.

use std::io::Write;

use autoassoc::api::{Dataset, Matrix, Request, Result, Source};
use autoassoc::data::File;
use serde_json::{Value, json};

use crate::support::{Lab, assert_has, fixture};

/// The table that `fixtures/formats/make.py` writes too.
fn expected() -> Matrix {
    Matrix::from_fn(12, 3, |row, column| (((row * 7 + column * 3) % 11) as f64 - 4.0) / 4.0 + column as f64)
}

/// The table as text: `heading`, and then each row as `line` makes it of its number and cells.
fn text(heading: &str, line: impl Fn(usize, [String; 3]) -> String) -> String {
    let rows = (0..12).map(|row| line(row, [0, 1, 2].map(|column| expected()[(row, column)].to_string())) + "\n");
    heading.to_owned() + &rows.collect::<String>()
}

fn clean() -> String {
    text("a,b,c\n", |_, cells| cells.join(","))
}

fn load(bytes: impl AsRef<[u8]>, name: &str, mut settings: Value) -> Result<Dataset> {
    let lab = Lab::new();
    settings["path"] = json!(lab.write(name, bytes));
    serde_json::from_value::<File>(settings).unwrap().load(&Request::default())
}

fn read(text: impl AsRef<[u8]>) -> Result<Dataset> {
    load(text, "data.csv", json!({}))
}

#[test]
fn text_in_every_dialect_gives_the_same_numbers() {
    let comma = |cells: [String; 3]| cells.map(|cell| cell.replace('.', ","));
    let files = [
        (clean().replace('\n', "\r\n"), "12 rows, 3 features: a, b, c"),
        (clean().replace('\n', "\r"), "3 features: a, b, c"),
        (format!("\u{feff}{}", clean().trim_end()), "3 features: a, b, c"),
        (clean().replace('\n', "\n\n,,\n"), "12 rows"),
        (clean().replace(',', " , "), "a, b, c"),
        (clean().replace('\n', ",\n"), "(empty)"),
        (clean().replace(',', "\t"), "tabs"),
        (text("a;b;c\n", |_, cells| comma(cells).join(";")), "commas mark decimals"),
        (text("", |_, cells| comma(cells).join(";")), "no header"),
        (text("a,b,c\n", |_, cells| format!("\"{}\"", comma(cells).join("\",\""))), "commas mark decimals"),
        (text("", |_, cells| cells.join(",")), "x1, x2, x3"),
        (text("", |row, cells| format!("  {}", cells.join(if row % 3 == 0 { "\t\t" } else { "   " }))), "whitespace"),
        (format!("Samples, spring\n\n{}", clean()), "row 1 is taken as a title"),
        (format!("Samples,,\n{}", clean()), "row 1 is taken as a title"),
        (format!("sep=,\n{}", clean()), "3 features: a, b, c"),
        (text("# a b c\n", |_, cells| cells.join(" ")), "3 features: a, b, c"),
        (text("0,1,2\n", |_, cells| cells.join(",")), "3 features: 0, 1, 2"),
        (text(",a,b,c\n", |row, cells| format!("{},{}", row * 7 % 12, cells.join(","))), "a row index"),
        (text("\"\",\"a\",\"b\",\"c\"\n", |row, cells| format!("\"{}\",{}", row + 1, cells.join(","))), "a row index"),
        (text("\"a\" \"b\" \"c\"\n", |row, cells| format!("\"{}\" {}", row + 1, cells.join(" "))), "a row index"),
        (text("n,a,b,c\n", |row, cells| format!("{},{}", row + 1, cells.join(","))), "`n` (a row index)"),
        (text("who,a,b,c\n", |row, cells| format!("\"Doe, J\n{row}\",{}", cells.join(","))), "`who` (text)"),
        (text("a,b,c,day\n", |row, cells| format!("{},2024-03-{:02}", cells.join(","), row + 1)), "`day` (the time"),
        (clean() + "1.75,14.5,27.25\n", "row 14, which holds the totals"),
        (clean() + "1,NA,2\n?,1,2\n1,2,\n", "left out 3 rows with missing values: 1 in `a` (first in row 15)"),
    ];
    for (file, note) in files {
        let dataset = read(&file).unwrap_or_else(|error| panic!("{error}\n{file}"));
        assert!(dataset.features == expected(), "{file}");
        assert_has(&dataset.notes.join("\n"), &[note]);
    }
    let mut gzipped = flate2::write::GzEncoder::new(vec![], Default::default());
    gzipped.write_all(clean().as_bytes()).unwrap();
    let utf_16: Vec<u8> = format!("\u{feff}{}", clean()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(
        [gzipped.finish().unwrap(), utf_16]
            .iter()
            .all(|bytes| read(bytes).unwrap().digest() == read(clean()).unwrap().digest())
    );
}

#[test]
fn what_cannot_be_read_surely_is_an_error_that_names_the_cause() {
    let wavelengths = text("400,403,409,411,420,421,430,444,450\n", |_, cells| {
        [cells.join(","), cells.join(","), cells.join(",")].join(",")
    });
    let files: [(Vec<u8>, &[&str]); 12] = [
        ((clean() + "1,oops,2\n").into(), &["row 14", "`oops`", "column `b`"]),
        ((clean() + "\n\n1,inf,2\n").replace('\n', "\r\n").into(), &["row 16", "finite"]),
        ((clean() + "1,2\n").into(), &["row 14 has 2 values"]),
        (text("a,b,c\n", |_, cells| format!("${}", cells.join(","))).into(), &["row 2", "without units"]),
        (text("a;b\n", |row, _| format!("1,23{};{row}", row % 10)).into(), &["decimals or thousands"]),
        (
            text("a,b,c,day\n", |row, cells| format!("{},0{}/0{}/2024", cells.join(","), 1 + row * 5 % 7, 1 + row % 3))
                .into(),
            &["day first or month first"],
        ),
        (wavelengths.into(), &["set `header`"]),
        (clean().replace("a,b", "a,a").into(), &["two columns are named `a`"]),
        ([b"caf\xe9,b,c\n", &clean().as_bytes()[6..]].concat(), &["not UTF-8"]),
        (b"a,b\n".into(), &["no rows"]),
        (b"".into(), &["empty"]),
        (b"\x89PNG\r\n\x1a\n\0\0".into(), &["neither UTF-8 text nor"]),
    ];
    for (file, expected) in files {
        let error = read(&file).err().unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&file)));
        assert!(error.bad_input);
        assert_has(&error.message, expected);
    }
}

#[test]
fn thousands_are_read_where_the_decimal_mark_is_known() {
    let files = ["a\tb\n-1,234.5\t2,000\n0.5\t7\n", "a;b\n-1.234,5;2 000\n0,5;7\n", "a;b\n−1'234.5;2’000\n0.5;7\n"];
    assert!(
        files
            .iter()
            .all(|file| read(file).unwrap().features == autoassoc::numerics::faer::mat![[-1234.5, 2000.0], [0.5, 7.0]])
    );
    assert_has(&read("a;b\n1,5;2.000\n0,5;7\n2,5;8\n").unwrap_err().message, &["row 2: `2.000`"]);
}

#[test]
fn a_spreadsheets_serial_dates_are_no_feature_and_names_match_in_any_case() {
    let file = text("DATE,a,b,c,LABEL\n", |row, cells| format!("{},{},1", 45_300 - row, cells.join(",")));
    let dataset = load(file, "data.csv", json!({ "label": "label" })).unwrap();
    assert!(dataset.features == expected() && dataset.chronology == Some((0..12).rev().collect()));
}

#[test]
fn a_column_that_looks_like_an_identifier_or_a_class_is_named() {
    let file =
        text("patient_id,a,b,c,kind\n", |row, cells| format!("{},{},{}", 1000 + row * row, cells.join(","), row % 2));
    assert_has(
        &read(&file).unwrap().notes.join("\n"),
        &["looks like an identifier", "--exclude patient_id", "looks like a class", "--label kind"],
    );
    let dataset = load(&file, "data.csv", json!({ "exclude": ["patient_id"], "label": "5" })).unwrap();
    assert!(dataset.features == expected() && dataset.labels().unwrap()[..2] == ["0", "1"]);
}

fn idx(shape: &[u32], values: impl Iterator<Item = u8>) -> Vec<u8> {
    [0, 0, 8, shape.len() as u8]
        .into_iter()
        .chain(shape.iter().flat_map(|axis| axis.to_be_bytes()))
        .chain(values)
        .collect()
}

#[test]
fn every_binary_format_gives_the_same_numbers_and_no_cut_of_one_panics() {
    for name in ["table.parquet", "table.arrow", "table.xlsx", "table.npz", "table.mat", "rows.npy", "fortran.npy"] {
        let bytes = std::fs::read(fixture("formats").join(name)).unwrap();
        let settings = if name.starts_with("table") { json!({ "label": "label" }) } else { json!({}) };
        let dataset = load(&bytes, name, settings.clone()).unwrap_or_else(|error| panic!("{error}"));
        assert!(dataset.features == expected(), "{name}");
        assert!(dataset.labels().is_none_or(|labels| labels[..3] == ["0", "1", "0"]), "{name}");
        if dataset.feature_names[0] == "a" {
            assert_eq!(dataset.chronology, Some((0..12).rev().collect()), "{name}");
        }
        for length in (11..bytes.len()).step_by(bytes.len() / 25) {
            assert!(
                load(&bytes[..length], name, settings.clone()).is_err_and(|error| error.bad_input),
                "{name} cut at {length}"
            );
        }
    }
}

#[test]
fn idx_images_have_a_width_and_labels_beside_them() {
    let lab = Lab::new();
    let labels = lab.write("labels", idx(&[2], [7, 9].into_iter()));
    let images = load(idx(&[2, 2, 3], 0..12), "images", json!({ "label_path": labels })).unwrap();
    assert!(images.features == Matrix::from_fn(2, 6, |row, pixel| (6 * row + pixel) as f64));
    assert_eq!((images.image_width, images.labels().unwrap()), (Some(3), &["7".to_owned(), "9".to_owned()][..]));
    assert_has(&load(idx(&[2, 2, 3], 0..11), "images", json!({})).unwrap_err().message, &["ends before"]);
    assert_has(&load(idx(&[4_000_000_000, 28, 28], 0..12), "images", json!({})).unwrap_err().message, &["limit"]);
}
