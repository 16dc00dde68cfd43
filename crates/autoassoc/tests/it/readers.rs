//! Files as people save them give the numbers of a clean one, or a message that names the cause.

use std::io::Write;

use autoassoc::api::{Dataset, Matrix, Request, Result, Source};
use autoassoc::data::File;
use serde_json::{Value, json};

use crate::support::{Lab, assert_has, fixture};

/// The table that `fixtures/formats/make.py` writes too.
pub fn expected() -> Matrix {
    Matrix::from_fn(12, 3, |row, column| (((row * 7 + column * 3) % 11) as f64 - 4.0) / 4.0 + column as f64)
}

/// The table as text: `heading`, and then each row as `line` makes it of its number and cells.
pub fn text(heading: &str, line: impl Fn(usize, [String; 3]) -> String) -> String {
    let rows = (0..12).map(|row| line(row, [0, 1, 2].map(|column| expected()[(row, column)].to_string())) + "\n");
    heading.to_owned() + &rows.collect::<String>()
}

fn clean() -> String {
    text("a,b,c\n", |_, cells| cells.join(","))
}

pub fn load(bytes: impl AsRef<[u8]>, name: &str, mut settings: Value) -> Result<Dataset> {
    let lab = Lab::new();
    settings["path"] = json!(lab.write(name, bytes));
    serde_json::from_value::<File>(settings).unwrap().load(&Request::default())
}

pub fn read(text: impl AsRef<[u8]>) -> Result<Dataset> {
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
        (
            text("ok,a,ok,b,c\n", |_, cells| format!("y,{},n,{},{}", cells[0], cells[1], cells[2])),
            "`ok`, `ok.1` (text)",
        ),
        (
            text("a,b,c,user_id\n", |row, cells| format!("{},{}", cells.join(","), 7 + row * row)),
            "`user_id` (an identifier)",
        ),
        (text("a,b,c,e\n", |row, cells| format!("{},900719925474099{row:02}", cells.join(","))), "`e` (an identifier)"),
        (text("a,b,c,t\n", |row, cells| format!("{},2024-03-30 {row:02}:00:00+00", cells.join(","))), "`t` (the time"),
        (
            text(
                "% Made up\n@RELATION r\n@attribute 'a a' real\n@attribute b NUMERIC\n@attribute c real\n\
             @attribute k {0,'1, 2'}\n@data\n",
                |row, cells| format!("{},{}\n% note", cells.join(", "), ["0", "'1, 2'"][row % 2]),
            ),
            "3 features: a a, b, c\nnot a feature: `k` (text)",
        ),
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
    let noted = |quoted: &[usize]| {
        text("a,b,c,note\n", |row, cells| cells.join(",") + if quoted.contains(&row) { ",\"big" } else { ",ok" })
    };
    let files: [(Vec<u8>, &[&str]); 22] = [
        (text("a,b,c\n", |_, cells| format!("{}1 cm,{},{}", cells[0], cells[1], cells[2])).into(), &["without units"]),
        (noted(&[4]).into(), &["row 6", "quote"]),
        (noted(&[4, 5]).into(), &["row 6", "quote"]),
        (noted(&[10]).replace('\n', "\r\n").into(), &["row 12", "quote"]),
        (text("plot,475,560,668\n", |row, cells| format!("p{row},{}", cells.join(","))).into(), &["--header true"]),
        (text("2021,2019,2020\n", |_, cells| cells.join(",")).into(), &["--header true"]),
        (b"+1 2:-0.05 3:1.03\n-1 1:1.5 3:2\n".into(), &["LIBSVM", "load_svmlight_file"]),
        (b"\x89HDF\r\n\x1a\n\0".into(), &["damaged"]),
        (b"\xfd7zXZ\0\0".into(), &["xz", "unpack"]),
        (
            b"@relation r\n@attribute a real\n@attribute b real\n@data\n1,2,{0.5}\n".into(),
            &["row 5", "instance weight"],
        ),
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
        (wavelengths.into(), &["--header true"]),
        (clean().replace("a,b", "a,a").into(), &["two columns are named `a`"]),
        ([b"caf\xe9,b,c\n", &clean().as_bytes()[6..]].concat(), &["not UTF-8", "`encoding`"]),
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
        text("patient_id,a,b,c,kind\n", |row, cells| format!("{},{},{}", 1000 + row / 2, cells.join(","), row % 2));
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

fn load_fixture(name: &str, mut settings: Value) -> Result<Dataset> {
    settings["path"] = json!(fixture("formats").join(name));
    serde_json::from_value::<File>(settings).unwrap().load(&Request::default())
}

#[test]
fn typed_columns_keep_their_types() {
    for name in ["types.parquet", "types.arrow", "types.arrows"] {
        let dataset = load_fixture(name, json!({ "label": "zip" })).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(dataset.feature_names, ["half", "money", "lap", "flag", "pair_1", "pair_2"], "{name}");
        assert!(
            dataset.features.subcols(0, 3) == expected() && dataset.features.subcols(4, 2) == expected().subcols(0, 2)
        );
        assert_eq!(
            (dataset.features[(1, 3)], &dataset.labels().unwrap()[..2]),
            (1.0, &["00501".to_owned(), "NA".into()][..])
        );
        assert_eq!(dataset.chronology, Some((0..12).rev().collect()));
        let notes = [
            "`flag` is true or false",
            "`patient` (a row index)",
            "`big` (an identifier)",
            "`record` (of the type struct)",
            "pandas.period",
        ];
        assert_has(&dataset.notes.join("\n"), &notes);
    }
    let (lab, path) = (Lab::new(), fixture("formats/types.parquet"));
    lab.write("types.parquet", std::fs::read(path).unwrap());
    lab.ok("compare types.parquet --bottleneck 1 --seeds 1 --effort quick --out out");
    lab.ok("apply out/model.safetensors types.parquet -o scored.parquet");
    let scored = lab.table("scored");
    assert_eq!([scored.text("big", 1), scored.text("zip", 0)], [Some("9223372036854775809"), Some("00501")]);
}

#[test]
fn every_variable_of_a_matlab_file_is_seen() {
    let listed = ["`data.X` (12 × 3)", "`sparse` (12 × 3)", "`wave` (12 × 3)"];
    assert_has(&load_fixture("variables.mat", json!({})).unwrap_err().message, &listed);
    for (sheet, label, second) in [("data.X", "names", "bb"), ("sparse", "codes", "1")] {
        let dataset = load_fixture("variables.mat", json!({ "sheet": sheet, "label": label })).unwrap();
        assert!(dataset.features == expected() && dataset.labels().unwrap()[1] == second);
    }
}

#[test]
fn a_workbook_has_hidden_sheets_merged_labels_durations_and_milliseconds() {
    let dataset = load_fixture("layout.xlsx", json!({ "label": "machine" })).unwrap();
    assert!(dataset.features.subcols(0, 3) == expected() && dataset.features[(11, 3)] == 71.5);
    assert_eq!(
        (dataset.labels().unwrap().concat(), dataset.chronology),
        ("AAAAAABBBBBB".into(), Some((0..12).rev().collect()))
    );
}

#[test]
fn layouts_give_the_numbers_of_a_plain_table() {
    let line = |(name, column): (&str, usize)| {
        expected().col(column).iter().fold(name.to_owned(), |line, value| format!("{line} {value}"))
    };
    let turned = [("a", 0), ("b", 1), ("c", 2)].map(line).join("\n");
    let latin: Vec<u8> = clean().replace('a', "°").chars().map(|letter| letter as u8).collect();
    let files: [(Vec<u8>, Value, &str); 4] = [
        (turned.into(), json!({ "transpose": true }), "3 features: a, b, c"),
        (latin, json!({ "encoding": "windows-1252" }), "°, b, c"),
        ((clean() + "-999.0,1,2\n1,none,2\n").into(), json!({ "missing_values": ["-999", "none"] }), "left out 2 rows"),
        (
            text("p,a,b,c,q\n", |_, cells| format!("0.5,{},1.5", cells.join(","))).into(),
            json!({ "columns": ["2-4"] }),
            "a, b, c",
        ),
    ];
    for (file, settings, note) in files {
        let dataset = load(file, "data.txt", settings).unwrap();
        assert!(dataset.features == expected());
        assert_has(&dataset.notes.join("\n"), &[note]);
    }
    assert_has(&read(clean() + "-999,1,2\n").unwrap().notes.join("\n"), &["-999 is used as a number", "in `a`"]);
    let turned = load_fixture("rows.npy", json!({ "transpose": true })).unwrap();
    assert!(turned.features == expected().transpose());
}

#[test]
fn several_files_are_one_dataset_and_a_mistake_names_its_file() {
    let lab = Lab::new();
    let with = |second: String| {
        let settings = json!({ "append_path": [lab.write("second.csv", second)] });
        load(clean(), "first.csv", settings)
    };
    let dataset = with(text("c,a,b\n", |_, [a, b, c]| [c, a, b].join(","))).unwrap();
    assert!(
        dataset.features.subrows(12, 12) == expected() && dataset.columns["file"][11..13] == ["1-first", "2-second"]
    );
    assert_has(&with(clean() + "1,oops,2\n").unwrap_err().message, &["row 14 of", "second.csv"]);
    assert_has(&with(clean().replace("c\n", "d\n")).unwrap_err().message, &["second.csv has the column `d`"]);
}

#[test]
fn a_model_remembers_its_codes_and_categories_and_its_files_width() {
    let lab = Lab::new();
    lab.write(
        "train.csv",
        text("a,b,c,site\n", |row, cells| format!("{},{}", cells.join(","), ["north", "south"][row % 2])),
    );
    lab.ok("compare train.csv --categorical site --missing-values -200 --bottleneck 1 --seeds 1 --effort quick --out \
     out");
    lab.write("new.csv", "site,a,b,c\nsouth,1.5,2,3\nsouth,-200,2,3\neast,1.5,2,3\n");
    assert_has(
        &lab.ok("apply out/model.safetensors new.csv -o scored.parquet"),
        &["1 not scored", "`site` has a category", "in 1 rows"],
    );
    let (scored, model) =
        (lab.table("scored"), autoassoc::Autoencoder::load(lab.path("out/model.safetensors")).unwrap());
    let scores = model.score(&[[1.5, 2.0, 3.0, 0.0, 1.0], [1.5, 2.0, 3.0, 0.0, 0.0]]).unwrap();
    assert!(
        [0, 2]
            .iter()
            .zip(scores)
            .all(|(&row, score)| (scored.number("score", row).unwrap() / score - 1.0).abs() < 1e-12)
    );

    lab.write("bare.csv", text("", |row, cells| format!("{},{}", cells.join(","), row % 2)));
    lab.ok("compare bare.csv --label 4 --bottleneck 1 --seeds 1 --effort quick --out bare");
    lab.ok("apply bare/model.safetensors bare.csv -o scored.csv");
    lab.write("wide.csv", text("", |_, cells| format!("0.5,0.5,{}", cells.join(","))));
    assert_has(
        &lab.refused("apply bare/model.safetensors wide.csv -o wide.out"),
        &["wrong width: 5 columns", "3 features"],
    );
    lab.ok("apply bare/model.safetensors wide.csv --columns 3-5 -o wide.out");
    let score =
        |file: &str, column: usize| lab.read(file).lines().nth(1).unwrap().split(',').nth(column).unwrap().to_owned();
    assert_eq!(score("scored.csv", 2), score("wide.out", 3));
}

#[test]
fn levels_and_labels_that_only_look_like_one_number_stay_apart() {
    let levels = ["1.1", "1.10", "1E3", "10E2", "001", "1.0"];
    let file = text("a,b,c,g\n", |row, cells| format!("{},{}", cells.join(","), levels[row % 6]));
    let dataset = load(&file, "data.csv", json!({ "categorical": ["g"] })).unwrap();
    assert_eq!(dataset.feature_names[3..], ["g=001", "g=1", "g=1.1", "g=1.10", "g=10E2", "g=1E3"]);

    let lab = Lab::new();
    lab.write("data.csv", file);
    lab.run(
        "dataset = { kind = 'file', path = 'data.csv', label = 'g', normal = '1.10' }\n\
         model = { bottleneck = 1 }\nanalysis = []",
    );
    assert_eq!(lab.table("out/runs").number("rows", 0), Some(2.0));
}

#[test]
fn rows_of_statistics_are_left_out_and_a_last_row_called_max_is_kept() {
    let named = text("name,a,b,c\n", |row, cells| format!("s{row},{}", cells.join(",")));
    assert_eq!(read(format!("{named}\nMean,1,2,3\nmax,1,2,3\nSD:,1,1,1\n")).unwrap().features, expected());
    assert_eq!(read(format!("{named}Max,1,2,3\n")).unwrap().features.nrows(), 13);
}

#[test]
fn a_range_of_numeric_names_goes_by_the_names() {
    let file = text("400,402,404\n", |_, cells| cells.join(","));
    let dataset = load(file, "data.csv", json!({ "header": true, "columns": ["402-404"] })).unwrap();
    assert_eq!(dataset.feature_names, ["402", "404"]);
}

#[test]
fn days_as_a_spreadsheet_counts_them_get_a_warning() {
    let notes = read(text("a,b,c,day\n", |row, cells| format!("{},{}", cells.join(","), 45_300 + row))).unwrap().notes;
    assert_has(&notes.join("\n"), &["`day` is used as a feature, but looks like a time"]);
}
