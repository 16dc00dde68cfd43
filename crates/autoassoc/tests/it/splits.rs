//! Which rows go where, and what the held-out ones may not affect.

use std::collections::BTreeSet;

use autoassoc::api::{Dataset, Matrix, MatrixRef};
use autoassoc::data::Part;
use serde_json::{Value, json};

use crate::support::{assert_has, dataset, split, splitter};

/// A hundred rows whose one feature is their number, with a rare class and groups of five.
fn numbered() -> Dataset {
    let column = |value: &dyn Fn(usize) -> String| (0..100).map(value).collect::<Vec<_>>();
    let mut dataset = Dataset::new(Matrix::from_fn(100, 1, |row, _| row as f64))
        .with_labels(column(&|row| if row < 10 { "rare" } else { "usual" }.into()));
    dataset.columns.insert("patient".into(), column(&|row| (row % 20).to_string()));
    dataset
}

/// The numbers of the training, validation and test rows.
fn rows(dataset: &Dataset, mut settings: Value, part: Part) -> [Vec<usize>; 3] {
    settings["scale"] = "none".into();
    let split = split(dataset, settings, &part);
    let numbers = |matrix: MatrixRef| matrix.col(0).iter().map(|&number| number as usize).collect();
    [split.train.inputs(), split.validation.inputs.as_ref(), split.test.inputs.as_ref()].map(numbers)
}

#[test]
fn stratified_and_grouped_splits_keep_their_promises() {
    for seed in 0..10 {
        let (part, fractions) = (
            Part { seed, ..Part::default() },
            json!({ "test_fraction": 0.3, "validation_fraction": 0.2, "split": "stratified" }),
        );
        let parts = rows(&numbered(), fractions.clone(), part.clone());
        assert_eq!(
            parts.clone().map(|rows| (rows.len(), rows.iter().filter(|&&row| row < 10).count())),
            [(50, 5), (20, 2), (30, 3)]
        );
        assert_eq!(parts.concat().into_iter().collect::<BTreeSet<_>>().len(), 100);

        let grouped =
            rows(&numbered(), json!({ "test_fraction": 0.3, "validation_fraction": 0.2, "group": "patient" }), part);
        assert_eq!(grouped.map(|rows| rows.iter().map(|row| row % 20).collect::<BTreeSet<_>>().len()), [10, 4, 6]);
    }
}

#[test]
fn each_row_is_validated_on_in_one_fold() {
    let fold = |fold| {
        rows(&numbered(), json!({ "test_fraction": 0.2, "folds": 4 }), Part { fold: Some(fold), ..Part::default() })
    };
    let validated: BTreeSet<usize> = (0..4).flat_map(|index| fold(index)[1].clone()).collect();
    assert!(validated.len() == 80 && (0..4).all(|index| fold(index)[2] == fold(0)[2] && fold(index)[0].len() == 60));
}

#[test]
fn with_a_time_column_what_is_held_out_comes_later() {
    let newest_first = Dataset { chronology: Some((0..100).rev().collect()), ..numbered() };
    let parts = rows(&newest_first, json!({ "test_fraction": 0.1, "validation_fraction": 0.2 }), Part::default());
    assert_eq!(parts, [30..100, 10..30, 0..10].map(Vec::from_iter));
    let folded = rows(&newest_first, json!({ "folds": 3 }), Part { fold: Some(1), ..Part::default() });
    assert_eq!(folded, [50..100, 25..50, 0..0].map(Vec::from_iter));
}

fn refusal(dataset: &Dataset, settings: Value) -> String {
    splitter(dataset, settings).and_then(|splitter| splitter.split(&Part::default())).err().unwrap().message
}

#[test]
fn a_given_split_must_keep_each_group_on_one_side() {
    let mut data = numbered();
    let marks =
        |is_test: fn(usize) -> bool| (0..100).map(|row| if is_test(row) { "test" } else { "train" }.into()).collect();
    data.columns.extend([("late".into(), marks(|row| row >= 90)), ("whole".into(), marks(|row| row % 20 >= 18))]);
    assert_has(
        &refusal(&data, json!({ "split_column": "late", "group": "patient" })),
        &["group `10` has both train and test"],
    );
    assert_eq!(rows(&data, json!({ "split_column": "whole", "group": "patient" }), Part::default())[2].len(), 10);
}

#[test]
fn a_chronological_split_refuses_groups_that_overlap_in_time() {
    let mut data = Dataset { chronology: Some((0..100).collect()), ..numbered() };
    data.columns.insert("day".into(), (0..100).map(|row| (row / 10).to_string()).collect());
    for held_out in ["test_fraction", "validation_fraction"] {
        assert_has(&refusal(&data, json!({ held_out: 0.2, "group": "patient" })), &["overlap in time", "\"grouped\""]);
    }
    let parts = rows(&data, json!({ "test_fraction": 0.2, "group": "day" }), Part::default());
    assert_eq!(parts, [0..80, 0..0, 80..100].map(Vec::from_iter));
}

#[test]
fn anomalies_stay_out_of_training_unless_it_is_contaminated() {
    let rare_in_training = |contaminated: bool| {
        let [train, _, test] = rows(
            &numbered(),
            json!({ "test_fraction": 0.3, "normal": "usual", "contaminated": contaminated }),
            Part::default(),
        );
        assert!(test[..27].iter().all(|&row| row >= 10) && test[27..].iter().all(|&row| row < 10));
        train.iter().filter(|&&row| row < 10).count()
    };
    assert_eq!((rare_in_training(false), rare_in_training(true)), (0, 7));
}

#[test]
fn japanese_vowels_has_its_published_split() {
    let split = split(&dataset(json!("japanese_vowels")), json!({ "split": "given" }), &Part::default());
    assert_eq!(
        (split.train.rows(), split.test.normal_rows, split.test.cases.iter().collect::<BTreeSet<_>>().len()),
        (4274, 5687, 370)
    );
}

#[test]
fn scaling_uses_the_population_deviation_and_leaves_a_constant_column_at_zero() {
    let columns = [[1.0, 3.0, f64::NAN, 5.0], [14.62; 4], [0.3, 0.1 + 0.2, 0.3, 0.3]];
    let data = Dataset::new(Matrix::from_fn(4, 3, |row, column| columns[column][row]));
    let standard = split(&data, json!({}), &Part::default());
    assert!(
        (standard.scaler.spread[0] - (8.0_f64 / 3.0).sqrt()).abs() < 1e-15 && standard.scaler.spread[1..] == [1.0, 1.0]
    );
    assert!(standard.train.inputs()[(2, 0)].abs() < 1e-12 && standard.train.inputs().subcols(1, 2).norm_max() < 1e-16);
    let minmax = split(&data, json!({ "scale": "minmax" }), &Part::default());
    assert_eq!(minmax.train.inputs().col(0).iter().copied().collect::<Vec<_>>(), [0.0, 0.5, 0.5, 1.0]);
}

#[test]
fn denoising_corrupts_the_inputs_and_not_the_targets() {
    let split = split(&dataset(json!("iris")), json!({ "corruption": 0.3, "corrupted_copies": 4 }), &Part::default());
    let (inputs, targets) = (split.train.inputs(), split.train.targets());
    assert!(targets.subrows(0, 150) == targets.subrows(450, 150) && (split.train.target_rms() - 1.0).abs() < 1e-12);
    assert!(((inputs - targets).norm_l2() / 2400_f64.sqrt() - 0.3).abs() < 0.02);
}
