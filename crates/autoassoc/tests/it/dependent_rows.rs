//! Recordings and repeated rows, on which a random split finds what is not there.

use std::collections::{BTreeMap, BTreeSet};

use autoassoc::api::{Dataset, Matrix, Table, random};
use autoassoc::data::Part;
use autoassoc::numerics::linalg::take_rows;
use serde_json::json;

use crate::support::{Lab, assert_has, autoregressive, csv, numbers, rejected_share, splitter, texts};

const QUICK: &str = "--bottleneck 2 --effort quick";

fn write(lab: &Lab, name: &str, rows: &Matrix) {
    lab.write(name, csv(&Dataset::new(rows.clone())));
}

/// Each row that many times, in an order that hides the copies.
fn repeated(rows: &Matrix, times: usize) -> (Matrix, Vec<usize>) {
    use rand::seq::SliceRandom;
    let mut originals = Vec::from_iter(0..rows.nrows()).repeat(times);
    originals.shuffle(&mut random::stream(0, "copies"));
    (take_rows(rows.as_ref(), &originals), originals)
}

/// For each split, the part of each row, counted from 0.
fn parts(splits: &Table) -> Vec<BTreeMap<usize, String>> {
    let part = |row: usize| (splits.number("row", row).unwrap() as usize - 1, splits.get("part", row).to_string());
    splits.groups(&["data_id"], &splits.rows()).into_values().map(|rows| rows.into_iter().map(part).collect()).collect()
}

#[test]
fn a_linear_recording_shows_no_gain_unless_interpolation_is_asked_for() {
    let lab = Lab::new();
    write(&lab, "r.csv", &autoregressive(0, 600, 8, 0.97));
    let printed = lab.ok(&format!("compare r.csv {QUICK} --out blocks"));
    assert_has(&printed, &["split: in contiguous blocks", "resemble their neighbours", "--split random"]);
    assert_has(&lab.read("blocks/report.html"), &["split: in contiguous blocks"]);
    let table = lab.table("blocks/comparison");
    assert!(table.text("split", 0) == Some("blocks") && table.text("finding", 0) != Some("nonlinear is better"));
    let tests: BTreeSet<Vec<usize>> = parts(&lab.table("blocks/splits"))
        .into_iter()
        .map(|parts| parts.into_iter().filter(|(_, part)| part == "test").map(|(row, _)| row).collect())
        .collect();
    assert!(tests.len() > 8);
    assert!(tests.iter().all(|rows| rows.chunk_by(|row, next| row + 1 == *next).count() <= 2));

    let printed = lab.ok(&format!("compare r.csv {QUICK} --split random --out random"));
    assert_has(
        printed.lines().last().unwrap(),
        &["lowers the held-out cost", "interpolation between neighbouring rows"],
    );
    assert_has(lab.table("random/comparison").text("caveats", 0).unwrap(), &["interpolation"]);
}

#[test]
fn a_sweep_chooses_its_split_by_the_same_rule() {
    let method = |dataset: &Dataset, mut settings: serde_json::Value| {
        settings["test_fraction"] = 0.2.into();
        splitter(dataset, settings).unwrap().method().unwrap()
    };
    let (recording, noise) = (Dataset::new(autoregressive(1, 400, 5, 0.9)), autoregressive(2, 400, 5, 0.0));
    let classes =
        Dataset::new(Matrix::from_fn(400, 5, |row, column| noise[(row, column)] + (row / 80 * column) as f64));
    let timed = Dataset { chronology: Some((0..400).collect()), ..recording.clone() };
    assert_eq!(
        [&recording, &classes, &timed].map(|data| method(data, json!({}))),
        ["blocks", "random", "chronological"]
    );
    assert_eq!(method(&recording, json!({ "calibration_fraction": 0.2 })), "chronological");
    assert_eq!(method(&timed, json!({ "split": "blocks" })), "blocks");
}

#[test]
fn a_time_column_that_is_not_used_is_not_named_as_the_split() {
    let (lab, rows) = (Lab::new(), autoregressive(3, 100, 3, 0.0));
    let mut dataset =
        Dataset::new(Matrix::from_fn(100, 4, |row, at| if at == 3 { row as f64 } else { rows[(row, at)] }));
    dataset.feature_names[3] = "timestamp".into();
    lab.write("t.csv", csv(&dataset));
    let printed = lab.ok(&format!("compare t.csv {QUICK} --seeds 1 --split random"));
    assert_has(&printed, &["`timestamp` (the time)", "split: at random, because `split` says so"]);
}

#[test]
fn identical_rows_stay_on_one_side_of_every_kind_of_split() {
    let (rows, originals) = repeated(&autoregressive(4, 100, 4, 0.0), 3);
    let mut dataset = Dataset::new(rows).with_labels(originals.iter().map(|row| (row % 2).to_string()).collect());
    dataset.columns.insert("day".into(), (0..300).map(|row| (row / 5).to_string()).collect());
    let splits = ["auto", "random", "stratified", "blocks", "chronological"].map(|split| json!({ "split": split }));
    for mut settings in splits.into_iter().chain([json!({ "group": "day" })]) {
        for key in ["test_fraction", "calibration_fraction", "validation_fraction"] {
            settings[key] = 0.1.into();
        }
        let partition = splitter(&dataset, settings.clone()).unwrap().partition(&Part::default()).unwrap();
        let mut roles = BTreeMap::new();
        for (role, rows) in partition.by_role() {
            assert!(!rows.is_empty(), "{settings}");
            assert!(rows.iter().all(|&row| *roles.entry(originals[row]).or_insert(role) == role), "{settings}");
        }
    }
}

#[test]
fn repeating_the_rows_adds_no_gain() {
    let (lab, rows) = (Lab::new(), autoregressive(5, 150, 8, 0.0));
    write(&lab, "once.csv", &rows);
    write(&lab, "five.csv", &repeated(&rows, 5).0);
    lab.ok(&format!("compare once.csv {QUICK} --no-surrogates"));
    assert_has(&lab.ok(&format!("compare five.csv {QUICK} --no-surrogates")), &["600 rows repeat earlier ones"]);
    let [once, five] = ["once", "five"].map(|name| lab.table(&format!("results/{name}/comparison")));
    assert!(numbers(&five, "gain")[0] < numbers(&once, "gain_high")[0]);
}

#[test]
fn a_given_split_is_obeyed_across_identical_rows_with_a_caveat() {
    let (lab, rows) = (Lab::new(), autoregressive(6, 50, 4, 0.0));
    let marks = (0..100).map(|row| if row < 80 { "train" } else { "test" }.into()).collect();
    let twice = take_rows(rows.as_ref(), &Vec::from_iter(0..50).repeat(2));
    lab.write("g.csv", csv(&Dataset::new(twice).with_labels(marks)));
    let printed = lab.ok(&format!("compare g.csv {QUICK} --seeds 1 --split-column label"));
    assert_has(printed.lines().last().unwrap(), &["holds out 20 rows that are identical"]);
    assert_eq!(numbers(&lab.table("results/g/runs"), "test_rows")[0], 20.0);
}

#[test]
fn few_distinct_rows_are_split_like_any_others_and_the_output_says_so() {
    let (lab, rows) = (Lab::new(), autoregressive(7, 300, 4, 0.0));
    write(&lab, "answers.csv", &Matrix::from_fn(300, 4, |row, column| f64::from(rows[(row, column)] > 0.0)));
    assert_has(&lab.ok(&format!("compare answers.csv {QUICK} --seeds 1")), &["only 16 of the 300 rows are distinct"]);
    assert_eq!(numbers(&lab.table("results/answers/runs"), "test_rows")[0], 60.0);
}

#[test]
fn a_detector_of_repeated_rows_keeps_its_promise_on_fresh_ones() {
    let (lab, rows) = (Lab::new(), autoregressive(8, 2500, 8, 0.0));
    write(&lab, "twice.csv", &repeated(&rows.subrows(0, 500).to_owned(), 2).0);
    write(&lab, "fresh.csv", &rows.subrows(500, 2000).to_owned());
    assert_has(&lab.ok("detect twice.csv --out out"), &["threshold is set on 100"]);
    // A threshold from a hundred rows gives a rate of 5% with a deviation of 2.2%.
    let share = rejected_share(&lab, "out/model.safetensors", "fresh.csv");
    assert!(share < 0.05 + 3.0 * 0.022, "{share}");
}

#[test]
fn neither_a_sorted_column_nor_a_series_hides_a_recording_from_detect() {
    let lab = Lab::new();
    let scores = |name: &str, dataset: &Dataset, options: &str| {
        lab.write(&format!("{name}.csv"), csv(dataset));
        assert_has(&lab.ok(&format!("detect {name}.csv --method norm {options}")), &["split: chronologically"]);
        lab.table(&format!("results/{name}/scores"))
    };
    let (first, second) = (autoregressive(9, 300, 4, 0.98), autoregressive(10, 300, 4, 0.98));
    let rising = Matrix::from_fn(300, 5, |row, at| if at == 4 { (row as f64 / 30.0).exp() } else { first[(row, at)] });
    scores("rising", &Dataset::new(rising), "");

    // Whether the machines take turns or follow each other, the last fifth of each sets the threshold.
    for (name, place) in
        [("turns", (|row| (row % 2, row / 2)) as fn(usize) -> _), ("after", |row| (row / 300, row % 300))]
    {
        let rows = Matrix::from_fn(600, 4, |row, column| [&first, &second][place(row).0][(place(row).1, column)]);
        let machines = Dataset::new(rows).with_labels((0..600).map(|row| ["A", "B"][place(row).0].into()).collect());
        let table = scores(name, &machines, "--series label");
        for (number, part) in numbers(&table, "row").into_iter().zip(texts(&table, "part")) {
            assert_eq!(part == "calibration", place(number as usize - 1).1 >= 240, "{name}: row {number}");
        }
    }
}
