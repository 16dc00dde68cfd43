//! `compare`, on data whose answer is known.

use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, numbers, texts};

#[test]
fn it_finds_the_gain_on_a_helix_and_its_experiment_and_model_work() {
    let lab = Lab::new();
    lab.write("helix.csv", csv(&dataset(json!({ "kind": "helix", "noise": 0.03 }))));
    let printed = lab.ok("compare helix.csv --bottleneck 1 --split random");
    assert_has(&printed, &["200 rows, 3 features: x1, x2, x3", "model: results/helix/model.safetensors (radial on "]);
    assert_has(printed.lines().last().unwrap(), &["On helix, nonlinearity helps at bottleneck 1", "95% interval"]);
    assert_has(&lab.ok("run results/helix/compare.toml"), &["0 trained now"]);
    let applied = lab.ok("apply results/helix/model.safetensors helix.csv -o scored.parquet");
    assert_has(&applied, &["200 rows", "no decisions", "`autoassoc detect`"]);
    assert!(lab.table("scored").get("decision", 0).is_null());
}

#[test]
fn it_claims_no_gain_on_gaussian_data_at_its_rank() {
    let lab = Lab::new();
    lab.write(
        "flat.csv",
        csv(&dataset(json!({ "kind": "gaussian", "spectrum": [4, 1], "features": 6, "noise": 0.1 }))),
    );
    // A scale for each column would blow up one that is mostly noise, and so raise the rank.
    let printed = lab.ok("compare flat.csv --bottleneck 2 --scale common");
    let table = lab.table("results/flat/comparison");
    assert_eq!((table.height(), table.number("pairs", 0)), (1, Some(10.0)));
    assert!(
        table.text("finding", 0) == Some("no difference shown") && !printed.contains("nonlinearity helps"),
        "{printed}"
    );
}

#[test]
fn with_normal_rows_it_ranks_detectors_beside_their_baselines() {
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
    assert_has(&printed, &["Mahalanobis", "PCA T²", "false alarms", "threshold"]);
    let ranking = lab.table("results/rows/ranking");
    let area = |method: &str| {
        numbers(&ranking, "roc_auc")[texts(&ranking, "method").iter().position(|own| own == method).unwrap()]
    };
    assert!(area("norm") == 1.0 && area("pca") < area("model"), "{printed}");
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
    assert_has(&printed, &["split: chronologically by `when`", "95% interval"]);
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

#[test]
fn neither_units_nor_offsets_change_a_finding() {
    let (lab, helix) = (Lab::new(), dataset(json!({ "kind": "helix", "noise": 0.03 })));
    let gain = |name: &str, factor: f64, offset: f64, scale: &str| {
        let mut moved = helix.clone();
        moved.features.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|x| *x = factor * *x + offset);
        lab.write(&format!("{name}.csv"), csv(&moved));
        lab.ok(&format!("compare {name}.csv --scale {scale} --split random --bottleneck 1 --seeds 3 --effort quick"));
        numbers(&lab.table(&format!("results/{name}/comparison")), "gain")[0]
    };
    let plain = gain("plain", 1.0, 0.0, "common");
    for other in [gain("large", 1e9, 0.0, "center"), gain("far", 1.0, 1e4, "none"), gain("tiny", 1e-9, 0.0, "none")] {
        assert!(plain > 0.9 && (other - plain).abs() < 1e-3, "{other} for {plain}");
    }
}

#[test]
fn several_datasets_end_in_one_table_and_each_gets_what_it_would_alone() {
    let lab = Lab::new();
    lab.write("helix.csv", csv(&dataset(json!({ "kind": "helix", "noise": 0.03, "rows": 600 }))));
    let printed = lab.ok("compare helix.csv iris --split random --bottleneck 1,2 --seeds 3 --effort quick --out both");
    assert_has(printed.lines().last().unwrap(), &["Nonlinearity helps on", "2 datasets", "helix ("]);
    assert_has(&lab.read("both/report.html"), &["figures/answer-1.svg"]);
    let both = lab.table("both/comparison");
    assert_eq!(texts(&both, "dataset"), ["helix", "helix", "iris", "iris"]);
    lab.ok("apply both/models/1-helix.safetensors helix.csv -o codes.csv");

    // Neither the other data, nor the other bottlenecks, nor the number of seeds changes a run.
    lab.ok("compare iris --split random --bottleneck 2 --seeds 2 --effort quick --out alone");
    let ids = texts(&lab.table("both/runs"), "run_id");
    assert!(texts(&lab.table("alone/runs"), "run_id").iter().all(|id| ids.contains(id)));
}

#[test]
fn changing_the_test_rows_changes_no_weight_and_no_choice() {
    let lab = Lab::new();
    let run = |name: &str, factor: f64| {
        let mut helix = dataset(json!({ "kind": "helix", "noise": 0.1 }));
        let parts = ["train", "train", "train", "validation", "test"];
        (4..200).step_by(5).for_each(|row| helix.features[(row, 0)] *= factor);
        lab.write(name, csv(&helix.with_labels((0..200).map(|row| parts[row % 5].into()).collect())));
        lab.ok(&format!("compare {name} --split-column label --bottleneck 1 --seeds 2 --out {name}.out"));
        lab.table(&format!("{name}.out/runs"))
    };
    let (plain, changed) = (run("plain.csv", 1.0), run("changed.csv", 50.0));
    for column in ["cost", "validation_cost", "race_share", "selected"] {
        assert_eq!(plain.column(column), changed.column(column), "{column}");
    }
    assert_ne!(plain.column("test_cost"), changed.column("test_cost"));
    assert_eq!([numbers(&plain, "rows")[0], numbers(&plain, "validation_rows")[0]], [120.0, 40.0]);
}

#[test]
fn images_get_one_scale_for_all_pixels() {
    let lab = Lab::new();
    lab.write("tiny.csv", csv(&dataset(json!({ "kind": "gaussian", "rows": 40 }))));
    lab.ok("compare tiny.csv --image-width 2 --bottleneck 1 --seeds 1 --effort quick");
    assert_eq!(texts(&lab.table("results/tiny/runs"), "dataset_scale")[0], "common");
}
