//! Counters, gaps, round-off and windows, each of which once gave a false finding; and answers that say what they are.

use autoassoc::api::{Dataset, Matrix, random};
use autoassoc::{Autoencoder, Compare};
use rand::Rng;

use crate::support::{Lab, assert_has, autoregressive, csv, numbers, rejected_share, texts};

const QUICK: &str = "--effort quick --seeds 3";

/// The rows as CSV without names, with one more column.
fn with_column(rows: &Matrix, value: impl Fn(usize) -> f64) -> String {
    let line = |row: usize| {
        format!("{},{}\n", rows.row(row).iter().map(f64::to_string).collect::<Vec<_>>().join(","), value(row))
    };
    (0..rows.nrows()).map(line).collect()
}

#[test]
fn a_clock_is_no_feature_unless_it_is_asked_for() {
    let (lab, rows) = (Lab::new(), autoregressive(0, 1400, 4, 0.0));
    let text = with_column(&rows, |row| 1.7e12 + 4.0 * row as f64);
    let cut = text.match_indices('\n').nth(399).unwrap().0 + 1;
    lab.write("early.csv", &text[..cut]);
    lab.write("late.csv", &text[cut..]);
    assert_has(&lab.ok("detect early.csv --out out"), &["4 features", "`x5` (a counter or a clock"]);
    assert!(rejected_share(&lab, "out/model.safetensors", "late.csv") < 0.15);
    assert_has(&lab.ok("run out/detect.toml --out out"), &["0 trained now"]);
    assert_has(&lab.ok(&format!("compare early.csv --columns 1-5 --bottleneck 1 {QUICK}")), &["5 features"]);

    let counted = Matrix::from_fn(50, 3, |row, column| if column == 0 { row as f64 } else { rows[(row, column)] });
    assert_eq!(autoassoc::params(1).activation("identity").fit(&counted).unwrap().feature_names().len(), 3);
}

#[test]
fn a_variable_that_the_file_is_sorted_by_stays_a_feature() {
    let (lab, rows) = (Lab::new(), autoregressive(1, 200, 3, 0.0));
    let mut sorted: Vec<f64> = autoregressive(2, 200, 1, 0.0).col_as_slice(0).to_vec();
    sorted.sort_by(f64::total_cmp);
    lab.write("sorted.csv", with_column(&rows, |row| sorted[row]));
    assert_has(&lab.ok(&format!("compare sorted.csv --bottleneck 1 {QUICK}")), &["4 features", "split: at random"]);
}

/// Rows near a plane of three dimensions in eight, and the same with a tenth of their values missing.
fn plane() -> [Matrix; 2] {
    let whole = autoregressive(3, 600, 3, 0.0) * autoregressive(4, 3, 8, 0.0) + autoregressive(5, 600, 8, 0.0) * 0.03;
    let mut generator = random::stream(0, "gaps");
    [
        Matrix::from_fn(600, 8, |row, column| if generator.random_bool(0.1) { f64::NAN } else { whole[(row, column)] }),
        whole,
    ]
}

#[test]
fn gaps_neither_bend_a_plane_nor_count_in_a_cost() {
    let (lab, [gappy, whole]) = (Lab::new(), plane());
    let unexplained = |name: &str, rows: &Matrix| {
        lab.write(&format!("{name}.csv"), csv(&Dataset::new(rows.clone())));
        lab.ok(&format!("compare {name}.csv --bottleneck 3 --missing fill {QUICK} --out {name}"));
        let table = lab.table(&format!("{name}/comparison"));
        assert!(numbers(&table, "gain")[0].abs() < 0.02, "{name}");
        numbers(&table, "linear_unexplained")[0]
    };
    let ratio = unexplained("gappy", &gappy) / unexplained("whole", &whole);
    assert!((0.7..1.1).contains(&ratio), "{ratio}");

    // The saved model gives the table's cost again, from the observed cells alone.
    lab.ok("apply gappy/model.safetensors gappy.csv -o scored.parquet --contributions");
    let (scored, splits, runs) = (lab.table("scored"), lab.table("gappy/splits"), lab.table("gappy/runs"));
    let model = Autoencoder::load(lab.path("gappy/model.safetensors")).unwrap();
    let run = texts(&runs, "run_id").iter().position(|id| Some(id.as_str()) == model.run_id()).unwrap();
    let is_tested = |&row: &usize| {
        splits.get("data_id", row) == runs.get("data_id", run) && splits.text("part", row) == Some("test")
    };
    let tested = splits.rows().into_iter().filter(is_tested).map(|row| splits.number("row", row).unwrap() as usize - 1);
    let scores = numbers(&scored, "score");
    let cost: f64 = tested.map(|row| 0.5 * scores[row]).sum();
    assert!((cost / runs.number("test_cost", run).unwrap() - 1.0).abs() < 1e-9);
    let (parts, copies) = (numbers(&scored, "contribution_x1"), numbers(&scored, "reconstructed_x1"));
    let gaps: Vec<usize> = (0..600).filter(|&row| gappy[(row, 0)].is_nan()).collect();
    let error = gaps.iter().map(|&row| (copies[row] - whole[(row, 0)]).powi(2)).sum::<f64>() / gaps.len() as f64;
    assert!(gaps.iter().all(|&row| parts[row] == 0.0) && error.sqrt() < 0.1, "{error}");
    assert_eq!(model.score(&gappy).unwrap(), scores);
}

#[test]
fn a_detector_with_gaps_in_training_keeps_its_promise_on_whole_rows() {
    let (lab, rows) = (Lab::new(), autoregressive(6, 5000, 20, 0.0));
    let mut generator = random::stream(1, "gaps");
    let gappy = Matrix::from_fn(2500, 20, |i, j| if generator.random_bool(0.25) { f64::NAN } else { rows[(i, j)] });
    lab.write("gappy.csv", csv(&Dataset::new(gappy)));
    lab.write("whole.csv", csv(&Dataset::new(rows.subrows(2500, 2500).to_owned())));
    lab.ok("detect gappy.csv --missing fill --method norm --out out");
    // Without scaling a row's score up by its gaps, a fifth of the whole rows would be rejected.
    assert!(rejected_share(&lab, "out/model.safetensors", "whole.csv") < 0.08);
}

#[test]
fn a_model_of_format_2_goes_on_filling_with_the_mean() {
    let lab = Lab::new();
    std::fs::copy(crate::support::fixture("format_2/filling.safetensors"), lab.path("m")).unwrap();
    std::fs::copy(crate::support::fixture("format_2/gaps.csv"), lab.path("gaps.csv")).unwrap();
    lab.ok("apply m gaps.csv -o scored.parquet");
    let released = std::fs::read_to_string(crate::support::fixture("format_2/scores.txt")).unwrap();
    let scores = numbers(&lab.table("scored"), "score");
    assert_eq!(scores.len(), released.lines().count());
    for (score, released) in scores.into_iter().zip(released.lines()) {
        assert!((score / released.parse::<f64>().unwrap() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn columns_of_round_off_in_a_field_are_not_scaled_up() {
    let (signal, noise) =
        (autoregressive(7, 60, 2, 0.0) * autoregressive(8, 2, 200, 0.0), autoregressive(9, 60, 200, 0.0));
    let field =
        Matrix::from_fn(
            60,
            200,
            |i, j| if j < 50 { 1e-22 * noise[(i, j)] } else { signal[(i, j)] + 0.01 * noise[(i, j)] },
        );
    let unexplained = |dataset: Dataset, request: Compare| {
        let request = request.data("field", dataset).bottlenecks(&[2]).seeds(1).effort(autoassoc::Effort::Quick);
        let results = autoassoc::Lab::new().compare(&request).unwrap().results;
        let is_said = results.manifest.datasets[0].notes.iter().any(|note| note.contains("`common` scaling"));
        (numbers(results.tables.table("comparison").unwrap(), "linear_unexplained")[0] < 1e-3, is_said)
    };
    let named =
        Dataset { feature_names: (0..200).map(|gene| format!("gene_{gene}")).collect(), ..Dataset::new(field.clone()) };
    assert_eq!(unexplained(Dataset::new(field.clone()), Compare::new()), (true, true));
    assert_eq!(unexplained(Dataset::new(field), Compare::new().set("scale", "standard")), (false, false));
    assert_eq!(unexplained(named, Compare::new()), (false, false));
}

#[test]
fn where_nothing_beats_pca_that_is_said_and_pca_is_saved_as_pca() {
    let lab = Lab::new();
    // Without noise, nothing can beat PCA even by luck.
    let rows = autoregressive(3, 600, 3, 0.0) * autoregressive(4, 3, 8, 0.0);
    lab.write("plane.csv", csv(&Dataset::new(rows)));
    let printed = lab.ok(&format!("compare plane.csv --bottleneck 3 {QUICK} --out out"));
    assert_has(
        &printed,
        &["(PCA at bottleneck 3, which nothing beat", "On plane, nothing beat PCA on the validation rows"],
    );
    assert!(!printed.contains("0.0% to 0.0%") && !printed.contains("the best on"), "{printed}");
    let table = lab.table("out/comparison");
    assert!(
        numbers(&table, "gain") == [0.0] && [texts(&table, "model"), texts(&table, "method")] == [["PCA"], ["pca"]]
    );
    assert!(["gain_low", "gain_high", "half_width"].iter().all(|column| table.get(column, 0).is_null()));
    for file in std::fs::read_dir(lab.path("out/figures")).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("nonlinear,"), "{file:?}");
    }
}

#[test]
fn a_finding_agrees_with_the_difference_and_its_interval_whatever_an_outlier_does() {
    let lab = Lab::new();
    let mut helix = crate::support::dataset(serde_json::json!({ "kind": "helix", "noise": 0.2 }));
    helix.features[(17, 0)] = 80.0;
    lab.write("h.csv", csv(&helix));
    lab.ok("compare h.csv --split random --bottleneck 1,2 --effort quick --out out");
    let table = lab.table("out/comparison");
    for row in table.rows().into_iter().filter(|&row| table.number("half_width", row).is_some()) {
        let [difference, half_width, low] =
            ["difference", "half_width", "gain_low"].map(|name| table.number(name, row).unwrap());
        let is_better = table.text("finding", row) == Some("nonlinear is better");
        assert!(is_better == (difference > half_width) && is_better == (low > 0.0), "{difference} ± {half_width}");
    }
    assert!(table.number("half_width", 0).is_some());
}

#[test]
fn a_gap_breaks_the_windows_of_its_own_series_alone() {
    let (lab, rows) = (Lab::new(), autoregressive(10, 400, 2, 0.0));
    let line = |row: usize| {
        let first = if row % 4 == 2 { String::new() } else { rows[(row, 0)].to_string() };
        format!("{},{first},{}\n", ["A", "B"][row % 2], rows[(row, 1)])
    };
    lab.write("m.csv", format!("m,a,b\n{}", (0..400).map(line).collect::<String>()));
    lab.ok("detect m.csv --series m --window 4 --method norm --out out");
    let trained = numbers(&lab.table("out/scores"), "row");
    assert!(trained.len() == 200 - 2 * 3 && trained.iter().all(|number| number % 2.0 == 0.0));
    assert_has(&lab.ok("apply out/model.safetensors m.csv -o scored.csv"), &["203 not scored"]);
}

#[test]
fn deleting_incomplete_lines_changes_the_windows_and_so_the_runs() {
    let (lab, rows) = (Lab::new(), autoregressive(11, 100, 2, 0.0));
    let ids = |keeps_gaps: bool| {
        let line = |row: usize| match row % 20 {
            7 if keeps_gaps => format!("{},\n", rows[(row, 0)]),
            7 => String::new(),
            _ => format!("{},{}\n", rows[(row, 0)], rows[(row, 1)]),
        };
        lab.write("w.csv", format!("a,b\n{}", (0..100).map(line).collect::<String>()));
        let runs = lab.run("analysis = []\ndataset = { kind = 'file', path = 'w.csv', window = 4 }\nmodel = { bottleneck = 1, activation = 'identity' }");
        (texts(&runs, "run_id"), numbers(&runs, "rows")[0])
    };
    let (broken, joined) = (ids(true), ids(false));
    assert!(broken.0 != joined.0 && (broken.1, joined.1) == (95.0 - 6.0 * 3.0, 95.0 - 3.0));
}

#[test]
fn apply_orders_rows_by_time_and_writes_them_in_the_files_order() {
    // More rows than one chunk holds.
    const ROWS: usize = 14_000;
    let (lab, rows) = (Lab::new(), autoregressive(12, ROWS, 1, 0.9));
    let file = |order: &[usize]| {
        format!("timestamp,v\n{}", order.iter().map(|&row| format!("{row},{}\n", rows[(row, 0)])).collect::<String>())
    };
    let forwards = Vec::from_iter(0..ROWS);
    lab.write("newest_first.csv", file(&Vec::from_iter((0..400).rev())));
    lab.ok("detect newest_first.csv --method mahalanobis --alarm 2/3 --out out");
    let applied = |order: &[usize]| {
        lab.write("rows.csv", file(order));
        assert_has(&lab.ok("apply out/model.safetensors rows.csv -o scored.parquet"), &["15 not scored"]);
        lab.table("scored")
    };
    let expected = applied(&forwards);
    let late_swap = [&forwards[..ROWS - 2], &[ROWS - 1, ROWS - 2]].concat();
    for order in [Vec::from_iter((0..ROWS).rev()), late_swap] {
        let table = applied(&order);
        assert_eq!(numbers(&table, "row"), Vec::from_iter((1..=ROWS).map(|row| row as f64)));
        for column in ["timestamp", "score", "alarm", "reason"] {
            assert!(
                order.iter().enumerate().all(|(place, &row)| table.get(column, place) == expected.get(column, row))
            );
        }
    }
}

#[test]
fn options_that_once_ended_in_a_crash_or_a_riddle_work_or_are_refused() {
    let lab = Lab::new();
    lab.write("abc.csv", csv(&Dataset::new(autoregressive(13, 120, 3, 0.0))));
    for scale in ["minmax", "center", "none", "common_minmax"] {
        assert_has(&lab.ok(&format!("detect abc.csv --contaminated --scale {scale} --out out")), &["an ensemble of 3"]);
    }
    assert_has(&lab.refused("detect abc.csv --window 1000000000"), &["`window` must be at most 10000"]);
    assert_has(&lab.refused("detect abc.csv --window 500"), &["longer than the data"]);
    assert_has(&lab.refused("apply out/model.safetensors abc.csv --columns x1,x2,x1 -o s.csv"), &["`x1` twice"]);
    assert_has(&lab.refused("compare abc.csv --false-alarm-rate 0.1"), &["does not apply"]);
}

#[test]
fn no_period_of_the_rows_makes_a_network_look_collapsed() {
    let (lab, noise) = (Lab::new(), autoregressive(14, 400, 2, 0.0));
    // Every other row lies off the first principal axis, and is reconstructed as the mean.
    let value = |row: usize, column: usize| match (row % 2, column) {
        (1, 0 | 1) => noise[(row / 4, 0)] * [1.0, -1.0][row / 2 % 2],
        (0, 2) => noise[(row / 4, 1)] * [1.0, -1.0][row / 2 % 2],
        _ => 0.0,
    };
    lab.write("p.csv", csv(&Dataset::new(Matrix::from_fn(400, 3, value))));
    let runs =
        lab.run("dataset = { kind = 'file', path = 'p.csv' }\nmodel = { bottleneck = 1, activation = 'identity' }");
    assert_eq!(texts(&runs, "verdict"), ["global_minimum"]);
}

#[test]
fn what_is_skipped_or_assumed_is_said() {
    let (lab, rows) = (Lab::new(), autoregressive(0, 400, 3, 0.0));
    let text = with_column(&rows, |row| (row * row) as f64);
    let (early, late) = text.split_at(text.match_indices('\n').nth(99).unwrap().0 + 1);
    lab.write("rows.csv", format!("a,b,c,clock\n,,,\n{early},,,\n,,,\n{late},,,\n"));
    let options = "--method norm --window 2 --out out --force";
    assert_has(&lab.ok(&format!("detect rows.csv {options}")), &["never falls: `clock`", "skipped 2 rows of empty"]);
    assert!(!lab.ok(&format!("detect rows.csv --time clock {options}")).contains("never falls"));
    assert_has(&lab.ok("apply out/model.safetensors rows.csv -o scores.csv"), &["400 rows", "skipped 2 rows of empty"]);
    lab.write("untimed.csv", format!("a,b,c,other\n{text}"));
    assert_has(&lab.ok("apply out/model.safetensors untimed.csv -o scores.csv"), &["there is no column `clock`"]);
}
