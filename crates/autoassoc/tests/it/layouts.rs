//! Headers of several rows, ARFF, labels that look missing, and columns whose names are only numbers.

use autoassoc::api::Matrix;
use serde_json::json;

use crate::readers::{expected, load, read, text};
use crate::support::{Lab, assert_has, autoregressive, fixture};

const QUICK: &str = "--bottleneck 1 --seeds 1 --effort quick --no-surrogates --out out";

fn lines(rows: &Matrix, line: impl Fn(usize, String) -> String) -> String {
    let cells = |row: usize| rows.row(row).iter().map(f64::to_string).collect::<Vec<_>>().join(",");
    (0..rows.nrows()).map(|row| line(row, cells(row)) + "\n").collect()
}

#[test]
fn units_are_recognised_and_the_advice_for_a_longer_header_works() {
    let with_units = read(text("a,b,c\nm/s,°C,%\n", |_, cells| cells.join(","))).unwrap();
    assert!(with_units.features == expected() && with_units.feature_names == ["a", "b", "c"]);

    let lab = Lab::new();
    lab.write("logger.csv", text("TOA5,station\na,b,c\nm,m,s\nAvg,Avg,Max\n", |_, cells| cells.join(",")));
    let advice = "--skip-rows 1 --header-rows 3";
    assert_has(&lab.refused("compare logger.csv"), &[advice]);
    assert_has(&lab.ok(&format!("compare logger.csv {advice} {QUICK}")), &["12 rows, 3 features: a, b, c"]);

    let tracks = text("net,net,net\nnose,nose,tail\nx,y,x\n", |_, cells| cells.join(","));
    let tracks = load(tracks, "tracks.csv", json!({ "header_rows": 3 })).unwrap();
    assert!(tracks.features == expected() && tracks.feature_names == ["nose_x", "nose_y", "tail_x"]);
}

#[test]
fn a_first_row_of_0_and_1_is_data_where_the_others_are_whole_numbers_too() {
    let file: String = (0..20).map(|row| format!("{},{}\n", row * 7 % 5, 1 + row * 3 % 7)).collect();
    assert_eq!(read(file).unwrap().features.nrows(), 20);
}

#[test]
fn a_class_may_be_called_na_and_a_code_of_nines_is_noticed() {
    let file = text("a,b,c,state\n", |row, cells| format!("{},{}", cells.join(","), ["EU", "NA"][row % 2]));
    assert_eq!(load(file, "data.csv", json!({ "label": "state" })).unwrap().labels().unwrap()[..2], ["EU", "NA"]);
    let coded = read(text("a,b,c\n-9999.99,1,2\n", |_, cells| cells.join(","))).unwrap();
    assert_has(&coded.notes.join("\n"), &["-9999.99 is used as a number"]);
}

#[test]
fn arff_follows_wekas_specification() {
    let top = "@relation r\n@attribute 'it\\'s a' real % first\n@attribute b real\n@attribute c real\n\
               @attribute k {NA,\"x, y\"}\n@attribute day date yyyyMMdd\n@data\n";
    let class = |row: usize| ["NA", "\"x, y\""][row % 2];
    let files = [
        text(top, |row, cells| format!("{},{},202401{:02} % a comment", cells.join(","), class(row), 20 - row)),
        text(top, |row, cells| format!("{}\t{}\t202401{:02}", cells.join("\t"), class(row), 20 - row)),
        text(top, |row, [a, b, c]| {
            let class = if row % 2 == 0 { "" } else { "3 'x, y'," };
            format!("{{0 {a}, 1 {b}, 2 {c}, {class} 4 202401{:02}}}", 20 - row)
        }),
    ];
    for file in files {
        let dataset = load(&file, "data.arff", json!({ "label": "k" })).unwrap();
        assert!(dataset.features == expected() && dataset.feature_names == ["it's a", "b", "c"], "{file}");
        assert_eq!(dataset.labels().unwrap()[..2], ["NA", "x, y"]);
        assert_eq!(dataset.chronology, Some((0..12).rev().collect()));
    }
}

#[test]
fn a_workbooks_number_is_its_number_whatever_marks_decimals() {
    let workbook = std::fs::read(fixture("formats/table.xlsx")).unwrap();
    let dataset = load(workbook, "table.xlsx", json!({ "label": "label", "decimal": "," })).unwrap();
    assert!(dataset.features == expected());
}

#[test]
fn names_that_only_number_the_columns_match_by_position() {
    let lab = Lab::new();
    lab.write("rows.npy", std::fs::read(fixture("formats/rows.npy")).unwrap());
    lab.write("pandas.csv", text(",0,1,2\n", |row, cells| format!("{row},{}", cells.join(","))));
    lab.ok(&format!("compare rows.npy {QUICK}"));
    for (input, output) in [("rows.npy", "first"), ("pandas.csv", "second")] {
        lab.ok(&format!("apply out/model.safetensors {input} -o {output}.parquet"));
    }
    assert!(lab.table("first").column("code_1") == lab.table("second").column("code_1"));
    lab.write("codes.csv", ",0\n0,0.25\n1,-0.5\n2,0.75\n");
    lab.ok("decode out/model.safetensors codes.csv -o decoded.parquet");
    let decoded = autoassoc::Autoencoder::load(lab.path("out/model.safetensors")).unwrap().decode(&[[-0.5]]).unwrap();
    assert!((lab.table("decoded").number("reconstructed_x1", 1).unwrap() - decoded[(0, 0)]).abs() < 1e-12);
}

#[test]
fn labels_may_come_with_the_test_file_alone() {
    let lab = Lab::new();
    let mut test = autoregressive(2, 40, 3, 0.0);
    test.subrows_mut(30, 10).fill(9.5);
    lab.write("train.txt", lines(&autoregressive(1, 80, 3, 0.0), |_, line| line));
    lab.write("test.txt", lines(&test, |_, line| line));
    lab.write("labels.txt", lines(&test, |row, _| u8::from(row >= 30).to_string()));
    lab.ok("detect train.txt --test-path test.txt --test-label-path labels.txt --seeds 1 --out out");
    assert_eq!(lab.table("out/ranking").number("roc_auc", 0), Some(1.0));
}

#[test]
fn too_few_whole_rows_are_blamed_on_the_gaps() {
    let mut rows = autoregressive(1, 40, 6, 0.0);
    (3..40).for_each(|row| rows[(row, row % 6)] = f64::NAN);
    let lab = Lab::new();
    lab.write("gaps.csv", lines(&rows, |_, line| line));
    assert_has(&lab.refused("compare gaps.csv"), &["left out 37 rows with missing values", "--missing fill"]);
}

#[test]
fn a_label_that_xml_cannot_hold_leaves_the_figures_valid() {
    let lab = Lab::new();
    let rows = lines(&autoregressive(1, 40, 3, 0.0), |row, line| format!("{line},{}", ["a\u{ffff}", "b"][row % 2]));
    lab.write("data.csv", format!("a,b,c,k\n{rows}"));
    lab.ok(&format!("compare data.csv --label k {QUICK}").replace("neck 1", "neck 2"));
    let files = std::fs::read_dir(lab.path("out/figures")).unwrap().map(|entry| entry.unwrap().path());
    let figures: Vec<String> =
        files.filter(|path| path.extension().unwrap() == "svg").flat_map(std::fs::read_to_string).collect();
    assert!(!figures.is_empty() && figures.iter().all(|figure| !figure.contains('\u{ffff}')));
}
