//! `detect`, and `apply` on what it saves.

use autoassoc::api::{Table, random};
use autoassoc::{Dataset, Detect, Detector, Matrix, Method};
use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, numbers, texts};

/// A file with that heading, whose rows are made from their index and some normal draws.
fn file(heading: &str, rows: usize, row: impl Fn(usize, &[f64]) -> String) -> String {
    let mut generator = random::stream(rows as u64, "rows");
    let lines = (0..rows).map(|index| row(index, &random::normals(&mut generator, 4)) + "\n");
    format!("{heading}\n{}", lines.collect::<String>())
}

fn applied(lab: &Lab, data: &str, options: &str) -> Table {
    lab.ok(&format!("apply out/model.safetensors {data} -o scored.parquet {options}"));
    lab.table("scored")
}

fn area(lab: &Lab, method: &str) -> f64 {
    let ranking = lab.table("out/ranking");
    ranking.number("roc_auc", texts(&ranking, "method").iter().position(|own| own == method).unwrap()).unwrap()
}

fn rejected(scored: &Table) -> Vec<usize> {
    (0..scored.height()).filter(|&row| scored.text("decision", row) == Some("reject")).collect()
}

#[test]
fn it_learns_a_curve_that_no_quadratic_can_and_rejects_every_row_beyond_its_radius() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| {
        let (along, fault) = ((index as f64).sin(), usize::from(index < 30));
        format!("{along},{},{fault}", along * along + 0.01 * draws[0] + 0.3 * fault as f64)
    };
    lab.write("curve.csv", file("x,y,fault", 330, row));
    let printed = lab.ok("detect curve.csv --label fault --seeds 1 --out out");
    assert_has(
        &printed,
        &["trained on 192 rows, and its threshold is set on 48; the test uses 60 normal ones and 30 anomalies"],
    );
    assert!(area(&lab, "model") > 0.99 && area(&lab, "mahalanobis") < 0.7, "{printed}");
    assert_has(&printed, &["no winner can be shown", "nearest neighbours", "an ensemble of 3 networks"]);

    let detector = Detector::load(lab.path("out/model.safetensors")).unwrap();
    let autoassoc::Certificate::Radius(radius) = detector.certificate().unwrap() else { panic!("{printed}") };
    // Both deviations are below 0.75, and both means near 0 beside that radius.
    let far = Matrix::from_fn(100, 2, |row, column| 1.5 * radius * (row as f64 + column as f64 * 1.57).cos());
    assert_eq!(detector.rejects(&far).unwrap(), [true; 100]);

    let scored = applied(&lab, "curve.csv", "--contributions");
    let [scores, first, second] = ["score", "contribution_x", "contribution_y"].map(|name| numbers(&scored, name));
    assert!((0..330).all(|row| ((first[row] + second[row]) / scores[row] - 1.0).abs() < 1e-12));
    let (table, caught) = (lab.table("out/ensemble"), rejected(&scored).iter().filter(|&&row| row < 30).count());
    assert_eq!(table.number("detected", 0), Some(caught as f64 / 30.0));
    assert!((table.number("threshold", 0).unwrap() / detector.threshold() - 1.0).abs() < 1e-12);
    assert_has(&lab.refused("decode out/model.safetensors curve.csv -o rows.csv"), &["it is a detector", "`export`"]);
    assert_has(&lab.ok("run out/detect.toml --out out"), &["0 trained now"]);
}

#[test]
fn a_broken_sum_is_seen_by_mahalanobis_which_can_be_saved_and_applied() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| {
        let fault = usize::from(index.is_multiple_of(8));
        format!("{},{},{},{fault}", draws[0], draws[1], draws[0] + draws[1] + 1e-3 * fault as f64)
    };
    lab.write("sum.csv", file("a,b,total,fault", 160, row));
    let printed = lab.ok("compare sum.csv --label fault --normal 0 --out out");
    assert_eq!(area(&lab, "mahalanobis"), 1.0);
    assert_has(&printed, &["the Mahalanobis baseline wins", "--method mahalanobis", "out/compare.toml"]);
    for method in Method::ALL.into_iter().rev() {
        lab.ok(&format!("detect sum.csv --label fault --seeds 1 --method {} --out out", method.name()));
        let ensemble = lab.table("out/ensemble");
        let own = texts(&ensemble, "method").iter().position(|own| own == method.name()).unwrap();
        let caught = rejected(&applied(&lab, "sum.csv", "")).iter().filter(|row| row.is_multiple_of(8)).count();
        assert_eq!(ensemble.number("detected", own), Some(caught as f64 / 20.0), "{method:?}");
    }
    assert!(!lab.path("out/compare.toml").exists());
}

#[test]
fn a_constant_column_that_moves_is_named_and_its_units_change_no_score() {
    let lab = Lab::new();
    let scores = |unit: f64| {
        let row = |index: usize, draws: &[f64]| {
            let fault = usize::from(index < 10);
            format!("{},{},{},{fault}", draws[0], draws[0] + 0.1 * draws[1], unit * [2.0, 2.5][fault])
        };
        lab.write("rows.csv", file("a,b,setpoint,fault", 110, row));
        let printed = lab.ok("detect rows.csv --label fault --seeds 1 --out out");
        assert_has(&printed, &["`setpoint` is constant in training, and differs in 10 test rows"]);
        assert_eq!(area(&lab, "model"), 1.0);
        assert_has(
            &lab.ok("apply out/model.safetensors rows.csv -o scored.parquet"),
            &["`setpoint` was constant", "in 10 rows"],
        );
        let scored = lab.table("scored");
        assert!(texts(&scored, "top_features")[0].starts_with("setpoint"));
        numbers(&scored, "score")
    };
    assert_eq!(scores(1e-3), scores(1e3));
}

#[test]
fn ties_are_accepted_in_a_file_and_alone() {
    let lab = Lab::new();
    let row = |index: usize, _: &[f64]| ["1.5,3.5,0.1", "2.5,0.7,0.3", "0.3,1.1,2.9"][index % 3].to_owned();
    lab.write("repeated.csv", file("a,b,c", 201, row));
    lab.ok("detect repeated.csv --out out");
    assert_eq!(rejected(&applied(&lab, "repeated.csv", "")), [0; 0]);
    for index in 0..3 {
        lab.write("one.csv", format!("a,b,c\n{}\n", row(index, &[])));
        assert_eq!(texts(&applied(&lab, "one.csv", ""), "decision"), ["accept"]);
    }
}

#[test]
fn an_outlier_among_the_training_rows_is_ranked_first() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| {
        let along = index as f64 / 10.0 - 3.0;
        format!(
            "{along},{},{}",
            0.5 * along + 0.02 * draws[0] + if index == 28 { 3.0 } else { 0.0 },
            0.02 * draws[1] - along
        )
    };
    lab.write("line.csv", file("a,b,c", 60, row));
    for seed in 0..4 {
        lab.ok(&format!("detect line.csv --contaminated --first-seed {seed} --out out"));
        let scores = numbers(&applied(&lab, "line.csv", ""), "score");
        assert!(scores.iter().all(|&score| score <= scores[28]), "seed {seed}");
    }
}

#[test]
fn a_rate_that_the_rows_cannot_promise_is_refused_before_training_with_one_that_they_can() {
    let lab = Lab::new();
    lab.write("few.csv", csv(&dataset(json!({ "kind": "gaussian", "rows": 48 }))));
    assert_has(
        &lab.refused("detect few.csv --false-alarm-rate 0.001 --out out"),
        &["needs 999", "24 allow no less than 0.04"],
    );
    assert!(!lab.path("out").exists());
    assert_has(&lab.ok("detect few.csv --false-alarm-rate 0.04 --contaminated --out out"), &["threshold is set on 24"]);
    assert_has(&lab.refused("apply out/model.safetensors few.csv -o s.csv --false-alarm-rate 0.01"), &["needs 99"]);
}

#[test]
fn false_alarms_keep_their_rate_over_many_draws_of_exchangeable_rows() {
    // With 19 rows to calibrate on, each draw's rate is Beta(1, 19): its mean is 0.05, and its deviation 0.048.
    const DRAWS: u64 = 200;
    let rate = |seed: u64| {
        let draws = random::normals(&mut random::stream(seed, "rows"), 3 * 260);
        let rows = Matrix::from_fn(260, 3, |row, column| draws[3 * row + column].powi(column as i32 + 1));
        let request = Detect::new().data("rows", Dataset::new(rows.subrows(0, 60).to_owned())).contaminated(true);
        let detector = autoassoc::Lab::new().detect(&request).unwrap().models.remove(0).model;
        detector.rejects(&rows.subrows(60, 200)).unwrap().iter().filter(|&&is_rejected| is_rejected).count() as f64
            / 200.0
    };
    let mean = (0..DRAWS).map(rate).sum::<f64>() / DRAWS as f64;
    assert!((mean - 0.05).abs() < 3.0 * 0.05 / (DRAWS as f64).sqrt(), "{mean}");
}

#[test]
fn apply_fills_gaps_as_training_did() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| {
        if index.is_multiple_of(2) { format!("{},{}", draws[0], draws[1]) } else { format!("{},", draws[0]) }
    };
    lab.write("gaps.csv", file("a,b", 40, row));
    lab.ok("detect gaps.csv --missing fill --out out");
    let (scores, trained) = (numbers(&applied(&lab, "gaps.csv", ""), "score"), lab.table("out/scores"));
    for (row, score) in numbers(&trained, "row").into_iter().zip(numbers(&trained, "score")) {
        assert!((scores[row as usize - 1] / score - 1.0).abs() < 1e-9);
    }
    assert_eq!((scores.len(), trained.height()), (40, 40));
}

#[test]
fn a_signal_is_windowed_in_time_and_its_fault_raises_an_alarm() {
    let lab = Lab::new();
    // The fault stays within the signal's range, so that only a window can see it.
    let row = |index: usize, draws: &[f64]| {
        let is_fault = (500..540).contains(&index);
        let value = (index as f64 * if is_fault { 1.3 } else { 0.3 }).sin() + 0.02 * draws[0];
        format!("{},{value},{}", 1_700_000_000 + index, usize::from(is_fault))
    };
    lab.write("signal.csv", file("timestamp,value,fault", 600, row));
    let printed = lab.ok("detect signal.csv --label fault --alarm 8/10 --out out");
    assert_has(&printed, &["windows of 16 rows"]);
    assert_has(&lab.read("out/report.html"), &["figures/scores-1.svg"]);
    let (scored, trained) = (applied(&lab, "signal.csv", ""), lab.table("out/scores"));
    assert_eq!(
        (scored.text("reason", 14), scored.text("reason", 15)),
        (Some("a window needs 16 consecutive rows"), None)
    );
    for (row, score) in numbers(&trained, "row").into_iter().zip(numbers(&trained, "score")) {
        assert!((scored.number("score", row as usize - 1).unwrap() / score - 1.0).abs() < 1e-9);
    }
    let rejections = rejected(&scored);
    for row in 0..600 {
        let recent = rejections.iter().filter(|&&other| other <= row && row < other + 10).count();
        assert_eq!(scored.is("alarm", row), recent >= 8);
    }
    assert!((512..550).all(|row| scored.is("alarm", row)) && rejections.len() < 100, "{rejections:?}");

    let lines: Vec<String> = lab.read("signal.csv").lines().map(|line| format!("{line}\n")).collect();
    lab.write("reversed.csv", lines[..1].iter().chain(lines[1..].iter().rev()).cloned().collect::<String>());
    assert_has(&lab.ok("apply out/model.safetensors reversed.csv -o back.csv"), &["15 not scored"]);
}

#[test]
fn windows_in_apply_keep_to_their_group_across_chunks() {
    let lab = Lab::new();
    let row =
        |index: usize, _: &[f64]| format!("m{},{}", index % 5, ((index / 5 % 50) as f64 + (index % 5) as f64).sin());
    lab.write("machines.csv", file("machine,value", 250, row));
    lab.ok("detect machines.csv --group machine --split grouped --window 4 --contaminated --out out");
    lab.write("long.csv", file("machine,value", 120_000, row));
    let scored = applied(&lab, "long.csv", "");
    let score = |row: usize| scored.number("score", row);
    assert!((0..15).all(|row| score(row).is_none()));
    assert!((265..120_000).all(|row| (score(row).unwrap() / score(row - 250).unwrap() - 1.0).abs() < 1e-9));
}

#[test]
fn labels_change_no_weight_and_no_threshold() {
    let lab = Lab::new();
    lab.write("normal.csv", file("a,b", 60, |_, draws| format!("{},{}", draws[0], draws[1])));
    lab.write("test.csv", file("b,a,y", 30, |index, draws| format!("{},{},{}", draws[0], draws[1], index % 2)));
    let tensors = |options: &str| {
        lab.ok(&format!("detect normal.csv {options} --out out"));
        autoassoc::models::TensorFile::read(&lab.path("out/model.safetensors")).unwrap().tensors
    };
    assert!(tensors("--test-path test.csv") == tensors("--test-path test.csv --label y"));
}

#[test]
fn a_detector_for_each_class_is_one_bundle() {
    let lab = Lab::new();
    lab.write("iris.csv", csv(&dataset(json!("iris"))));
    assert_has(&lab.refused("detect iris.csv --label label"), &["Give --normal", "setosa"]);
    lab.ok("compare iris.csv --label label --model-per label --seeds 1 --out out");
    lab.write("lying.csv", lab.read("iris.csv").replace("setosa", "virginica"));
    assert!(rejected(&applied(&lab, "lying.csv", "")).starts_with(&Vec::from_iter(0..50)));
}

#[test]
fn machines_side_by_side_have_their_own_windows_which_a_pause_breaks() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| {
        let (step, machine) = (index / 2, index % 2);
        format!(
            "{},m{machine},{},{}",
            step + 1000 * (step / 100),
            5.0 * machine as f64 + draws[0],
            usize::from(step > 140)
        )
    };
    lab.write("two.csv", file("timestamp,machine,value,fault", 300, row));
    assert_has(
        &lab.refused("detect two.csv --label fault --group machine --out out"),
        &["without an anomaly", "`series`"],
    );
    lab.ok("detect two.csv --label fault --series machine --window 3 --contaminated --out out");
    let scored = applied(&lab, "two.csv", "");
    let unscored: Vec<usize> = (0..300).filter(|&row| scored.number("score", row).is_none()).collect();
    assert_eq!(unscored, [0, 1, 2, 3, 200, 201, 202, 203]);
    assert!(!numbers(&lab.table("out/scores"), "row").contains(&202.0));
    assert_has(&lab.ok("detect two.csv --label fault --model-per machine --window 3 --out each"), &["normal ones and"]);
}

#[test]
fn the_saved_detector_has_the_threshold_and_the_scores_that_were_judged() {
    let lab = Lab::new();
    let row = |index: usize, draws: &[f64]| format!("{},{},{}", draws[0], draws[0] + draws[1], usize::from(index < 9));
    lab.write("rows.csv", file("x,y,fault", 200, row));
    for method in ["pca_both", "model"] {
        lab.ok(&format!("detect rows.csv --label fault --seeds 1 --first-seed 3 --method {method} --out out"));
        let judged = lab.table("out/ensemble");
        let own = texts(&judged, "method").iter().position(|name| name == method).unwrap();
        assert_eq!(
            Some(Detector::load(lab.path("out/model.safetensors")).unwrap().threshold()),
            judged.number("threshold", own)
        );
    }
    lab.ok("apply out/model.safetensors rows.csv -o applied.parquet");
    let (judged, applied) = (lab.table("out/scores"), numbers(&lab.table("applied"), "score"));
    for (row, score) in numbers(&judged, "row").into_iter().zip(numbers(&judged, "score")) {
        assert_eq!(applied[row as usize - 1], score);
    }
}
