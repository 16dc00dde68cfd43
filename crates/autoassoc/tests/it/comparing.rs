//! `compare`, on data whose answer is known.

use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, texts};

#[test]
fn it_finds_the_gain_on_a_helix_and_its_experiment_and_model_work() {
    let lab = Lab::new();
    lab.write("helix.csv", csv(&dataset(json!({ "kind": "helix", "noise": 0.03 }))));
    let printed = lab.ok("compare helix.csv --bottleneck 1");
    assert_has(&printed, &["200 rows, 3 features: x1, x2, x3", "model: results/helix/model.safetensors (deep 3-"]);
    assert_has(printed.lines().last().unwrap(), &["On helix, nonlinearity helps at bottleneck 1", "95% interval"]);
    assert_has(&lab.ok("run results/helix/compare.toml"), &["0 trained now"]);
    assert_has(&lab.ok("apply results/helix/model.safetensors helix.csv -o scored.csv"), &["200 rows", "rejected"]);
}

#[test]
fn it_claims_no_gain_on_gaussian_data_at_its_rank() {
    let lab = Lab::new();
    lab.write(
        "flat.csv",
        csv(&dataset(json!({ "kind": "gaussian", "spectrum": [4, 1], "features": 6, "noise": 0.1 }))),
    );
    let printed = lab.ok("compare flat.csv --bottleneck 2");
    let table = lab.table("results/flat/comparison");
    assert_eq!((table.height(), table.number("pairs", 0)), (1, Some(10.0)));
    assert!(table.number("gain_low", 0).unwrap() <= 0.0 && !printed.contains("nonlinearity helps"), "{printed}");
}

#[test]
fn with_normal_rows_it_ranks_detectors_and_a_baseline_may_win() {
    // The anomalies differ only in being far out along the data's own main axis, which the norm sees and PCA does not.
    let (lab, mut rows) = (
        Lab::new(),
        dataset(json!({ "kind": "gaussian", "spectrum": [1], "features": 4, "noise": 0.05, "rows": 240 })),
    );
    let axis = dataset(json!({ "kind": "gaussian", "spectrum": [1], "features": 4, "rows": 1 })).features;
    (0..40).for_each(|row| {
        (0..4).for_each(|column| rows.features[(row, column)] += 12.0 * axis[(0, column)] / axis.norm_l2())
    });
    lab.write(
        "rows.csv",
        csv(&rows.with_labels((0..240).map(|row| if row < 40 { "1.0" } else { "0.0" }.into()).collect())),
    );
    let printed = lab.ok("compare rows.csv --label label --normal 0 --bottleneck 1 --seeds 3");
    assert_has(&printed, &["Mahalanobis", "PCA, bottleneck 1", "false_alarms", "baseline wins", "threshold"]);
}

#[test]
fn dated_rows_are_split_in_time_and_the_interval_allows_for_that() {
    let lab = Lab::new();
    let helix = csv(&dataset(json!({ "kind": "helix", "noise": 0.03, "turns": 8, "rows": 120 })));
    let dated = helix.lines().enumerate().map(|(row, line)| {
        if row == 0 { format!("when,{line}\n") } else { format!("2024-05-01 {:02}:{:02},{line}\n", row / 60, row % 60) }
    });
    lab.write("dated.csv", dated.collect::<String>());
    let printed = lab.ok("compare dated.csv --bottleneck 2 --seeds 2");
    assert_has(&printed, &["`when` (the time, by which rows are split)", "95% interval"]);
    let runs = lab.table("results/dated/runs");
    assert!(
        !runs.varies("data_id", &runs.rows())
            && texts(&runs, "fixed_test")[0] == "true"
            && !printed.contains("these test rows alone")
    );
}

#[test]
fn too_little_data_is_refused() {
    let lab = Lab::new();
    lab.write("few.csv", "a,b\n1,2.5\n2,1\n");
    assert_has(&lab.refused("compare few.csv"), &["at least 10 rows"]);
    assert!(!lab.path("results").exists());
}
