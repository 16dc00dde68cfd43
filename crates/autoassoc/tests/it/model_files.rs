//! `export`, `apply` and `inspect`, and what a detector promises.

use autoassoc::api::{Matrix, Table, random};
use autoassoc::models::TensorFile;
use serde_json::{Value, json};

use crate::support::{Lab, assert_has, csv, dataset, fixture, numbers, texts};

/// Trains on wine's first class, as the file `wine.csv`, and exports the model as `m`.
fn detector(lab: &Lab, model: &str, analysis: &str) -> Table {
    if !lab.path("wine.csv").exists() {
        lab.write("wine.csv", csv(&dataset(json!("wine"))));
    }
    let runs = lab.run(&format!(
        "dataset = {{ kind = 'file', path = 'wine.csv', label = 'label', normal = 1, test_fraction = 0.2, \
         validation_fraction = 0.35 }}\n\
         model = {{ bottleneck = 2, {model} }}\nanalysis = {{ kind = 'detection', {analysis} }}\n\
         optimizer = {{ max_steps = 100 }}"
    ));
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    runs
}

fn applied(lab: &Lab, file: &str, options: &str) -> Table {
    lab.write("new.csv", file);
    lab.ok(&format!("apply m new.csv -o scored.parquet {options}"));
    lab.table("scored")
}

#[test]
fn apply_on_the_training_file_gives_the_training_cost_whatever_the_order_of_columns() {
    let (lab, mut wine) = (Lab::new(), dataset(json!("wine")));
    let runs = lab.run(
        "analysis = []\ndataset = { kind = 'wine' }\n\
     model = { bottleneck = 3, hidden = [5], tied = true }\noptimizer = { max_steps = 30 }",
    );
    lab.ok(&format!("export out --run {} -o m", &texts(&runs, "run_id")[0][..6]));
    let scored = applied(&lab, &csv(&wine), "");
    assert!((0.5 * numbers(&scored, "score").iter().sum::<f64>() / numbers(&runs, "cost")[0] - 1.0).abs() < 1e-13);

    // The file alone, by plain arithmetic, gives the same reconstruction.
    let file = TensorFile::read(&lab.path("m")).unwrap();
    let tensor = |name: &str| &file.tensors[name].1;
    let mut row: Vec<f64> =
        (0..13).map(|i| (wine.features[(0, i)] - tensor("scaler.offset")[i]) / tensor("scaler.spread")[i]).collect();
    for layer in 0..4 {
        let units =
            tensor(&format!("layers.{layer}.weight")).chunks(row.len()).zip(tensor(&format!("layers.{layer}.bias")));
        let sums = units.map(|(weights, bias)| autoassoc::numerics::linalg::dot(weights, &row) + bias);
        row = sums.map(|sum| if layer < 3 { 1.0 / (1.0 + (-sum).exp()) } else { sum }).collect();
    }
    let proline = row[12] * tensor("scaler.spread")[12] + tensor("scaler.offset")[12];
    assert!((numbers(&scored, "reconstructed_proline")[0] / proline - 1.0).abs() < 1e-13);

    wine.feature_names.reverse();
    wine.features = wine.features.reverse_cols().to_owned();
    assert_eq!(applied(&lab, &csv(&wine), ""), scored);
}

#[test]
fn apply_writes_a_row_for_every_row_across_chunks() {
    let lab = Lab::new();
    let runs = lab
        .run("analysis = []\ndataset = { kind = 'circle' }\nmodel = { bottleneck = 1 }\noptimizer = { max_steps = 3 }");
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    let rows: String =
        (0..60_000).map(|row| format!("{row:06},0.5,{},=1+1\n", if row == 59_998 { "NA" } else { "9" })).collect();
    let scored = applied(&lab, &format!("id,x1,x2,score\n{rows}"), "--threshold 1");
    assert_eq!(
        (scored.height(), &texts(&scored, "id")[7][..], &texts(&scored, "input_score")[0][..]),
        (60_000, "000007", "=1+1")
    );
    assert_eq!(
        (&texts(&scored, "decision")[59_997..], &texts(&scored, "reason")[59_998][..]),
        (&["reject", "", "reject"].map(String::from)[..], "missing x2")
    );
    assert!(
        scored.get("score", 59_998).is_null()
            && scored.get("score", 59_999) == scored.get("score", 0)
            && texts(&scored, "top_features")[0] == "x2, x1"
    );

    lab.write("new.csv", "x1,y\n1.5,2\n");
    assert_has(&lab.refused("apply m new.csv -o scored.csv"), &["lacks 1 of the model's 2 features", "`x2`"]);
    assert_has(&lab.refused("apply m new.csv -o new.csv"), &["one of the inputs"]);
    assert_has(&lab.refused("apply new.csv new.csv -o scored.csv"), &["not a whole safetensors file"]);
}

#[test]
fn changing_test_rows_changes_no_scaler_weight_or_threshold() {
    let (lab, mut wine) = (Lab::new(), dataset(json!("wine")));
    let before = (detector(&lab, "weight_decay = 0.1", ""), TensorFile::read(&lab.path("m")).unwrap());
    // The same split of row numbers shows which rows are for testing.
    let numbered = autoassoc::api::Dataset { features: Matrix::from_fn(178, 13, |row, _| row as f64), ..wine.clone() };
    let settings = json!({ "scale": "none", "normal": "1", "test_fraction": 0.2, "validation_fraction": 0.35 });
    for &row in crate::support::split(&numbered, settings, &Default::default()).test.inputs.col(0).iter() {
        wine.features.row_mut(row as usize).iter_mut().for_each(|value| *value *= 3.0);
    }
    lab.write("wine.csv", csv(&wine));
    let after = (detector(&lab, "weight_decay = 0.1", ""), TensorFile::read(&lab.path("m")).unwrap());
    assert!(before.1.tensors == after.1.tensors && before.1.metadata["threshold"] == after.1.metadata["threshold"]);
    assert_ne!(numbers(&before.0, "test_cost"), numbers(&after.0, "test_cost"));
}

#[test]
fn the_threshold_meets_its_rate_and_moves_without_retraining() {
    let lab = Lab::new();
    let experiment = |rate: f64| {
        format!(
            "dataset = {{ kind = 'gaussian', rows = 20000, test_fraction = 0.5, validation_fraction = 0.4 }}\n\
             model = {{ bottleneck = 2, activation = 'identity' }}\n\
             analysis = {{ kind = 'detection', false_alarm_rate = {rate} }}"
        )
    };
    let rows = csv(&dataset(json!({ "kind": "gaussian", "rows": 20000 })));
    let rejected = |options: &str| {
        texts(&applied(&lab, &rows, options), "decision").iter().filter(|decision| *decision == "reject").count() as f64
            / 20_000.0
    };
    for rate in [0.1, 0.02, 0.1] {
        let runs = lab.run(&experiment(rate));
        lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
        // Four standard errors of a share among the calibration rows and the test rows.
        let allowed = 4.0 * (rate * (1.0 / 8000.0 + 1.0 / 10_000.0_f64)).sqrt();
        assert!((numbers(&runs, "false_alarms")[0] - rate).abs() < allowed && (rejected("") - rate).abs() < allowed);
    }
    assert!((rejected("--false-alarm-rate 0.5") - 0.5).abs() < 0.02);
}

#[test]
fn every_row_beyond_the_certified_radius_is_rejected() {
    let cases = [
        ("weight_decay = 0.1", "squared"),
        ("activation = 'tanh', hidden = [4]", "relative"),
        ("activation = 'identity', weight_decay = 5.0", "squared"),
    ];
    for (model, score) in cases {
        let (lab, mut far) = (Lab::new(), dataset(json!("wine")));
        let radius = numbers(&detector(&lab, model, &format!("score = '{score}'")), "certified_radius")[0];
        let file = TensorFile::read(&lab.path("m")).unwrap();
        let (last, mut generator) =
            (file.tensors.iter().rfind(|(name, _)| name.ends_with("weight")).unwrap().1, random::stream(0, "rays"));
        for row in 0..178 {
            // Half of the rays follow the decoder, where the model reconstructs best.
            let mut ray = random::normals(&mut generator, 13);
            if row % 2 == 0 {
                ray = last
                    .1
                    .chunks(last.0[1])
                    .map(|weights| autoassoc::numerics::linalg::dot(weights, &ray[..weights.len()]))
                    .collect();
            }
            let length = 1.0001 * radius / autoassoc::numerics::linalg::max_abs(&ray);
            (0..13).for_each(|i| {
                far.features[(row, i)] =
                    length * ray[i] * file.tensors["scaler.spread"].1[i] + file.tensors["scaler.offset"].1[i]
            });
        }
        assert_eq!(texts(&applied(&lab, &csv(&far), ""), "decision"), ["reject"; 178], "{model}");
    }
}

#[test]
fn without_a_certificate_it_says_so_and_for_pca_gives_a_far_row_that_is_accepted() {
    let lab = Lab::new();
    assert_has(
        &texts(&detector(&lab, "activation = 'relu'", ""), "detection_note")[0],
        &["no certificate: the last hidden layer is not bounded"],
    );
    assert!(detector(&lab, "activation = 'identity'", "").get("certified_radius", 0).is_null());
    let far = lab.table("out/accepted_far");
    assert!(autoassoc::numerics::linalg::max_abs(&numbers(&far, "value")) > 1e5);
    assert_eq!(
        texts(
            &applied(&lab, &format!("{}\n{}\n", texts(&far, "feature").join(","), texts(&far, "value").join(",")), ""),
            "decision"
        ),
        ["accept"]
    );
}

#[test]
fn a_bundle_verifies_a_claimed_class_and_identifies_an_unknown_one() {
    let (lab, mut iris) = (Lab::new(), dataset(json!("iris")));
    let experiment = "dataset = { kind = 'iris', model_per = 'label', test_fraction = 0.2, validation_fraction = 0.4 }\n\
                      model = { bottleneck = 1, weight_decay = 0.1 }\nanalysis = { kind = 'detection' }\n\
                      study = { kind = 'identification' }";
    // Thirty test rows give an accuracy that varies by 0.05 from seed to seed.
    let accuracies = numbers(&lab.run(&format!("seeds = 10\n{experiment}")), "identification_accuracy");
    assert!(autoassoc::numerics::linalg::mean(&accuracies) > 0.9, "{accuracies:?}");
    let runs = lab.run(experiment);
    assert_eq!(texts(&runs, "member"), ["setosa", "versicolor", "virginica"]);
    assert_has(&lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 1))), &["a bundle of 3"]);
    let truth = iris.labels().unwrap().to_vec();
    let lying = applied(&lab, &csv(&iris).replace("setosa", "virginica").replace("versicolor", "rose"), "");
    assert!(texts(&lying, "decision")[..50] == ["reject"; 50] && texts(&lying, "reason")[50] == "no model for `rose`");
    iris.label = None;
    let (found, splits) = (texts(&applied(&lab, &csv(&iris), ""), "member"), lab.table("out/splits"));
    let tested: Vec<usize> =
        splits.rows().into_iter().filter(|&row| splits.text("part", row) == Some("test")).collect();
    let is_right = |number: &f64| found[*number as usize - 1] == truth[*number as usize - 1];
    let right = splits.numbers("row", &tested).into_iter().filter(is_right).count();
    assert_eq!(right as f64 / tested.len() as f64, numbers(&runs, "identification_accuracy")[0]);
}

#[test]
fn inspect_gives_the_columns_of_the_run_that_made_the_model() {
    let lab = Lab::new();
    let runs = lab.run("dataset = { kind = 'wine' }\nmodel = { bottleneck = 2, weight_decay = 0.5 }");
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    lab.write("wine.csv", csv(&dataset(json!("wine"))));
    let found: Value = serde_json::from_str(&lab.ok("inspect m wine.csv --json")).unwrap();
    assert_eq!(found["verdict"], "minimum");
    for column in ["cost", "objective", "pca_gap", "pca_angle", "eol_residual", "hessian_min", "hessian_max"] {
        assert!((found[column].as_f64().unwrap() / numbers(&runs, column)[0] - 1.0).abs() < 1e-9, "{column}");
    }
}

#[test]
fn inspect_reads_a_pytorch_stack() {
    let lab = Lab::new();
    lab.write("iris.csv", csv(&dataset(json!("iris"))));
    lab.write("torch.safetensors", std::fs::read(fixture("torch/model.safetensors")).unwrap());
    assert_has(&lab.refused("inspect torch.safetensors iris.csv"), &["give --activation"]);
    let found: Value =
        serde_json::from_str(&lab.ok("inspect torch.safetensors iris.csv --activation tanh --scale standard --json"))
            .unwrap();
    let expected: Value = serde_json::from_slice(&std::fs::read(fixture("torch/expected.json")).unwrap()).unwrap();
    for column in ["cost", "grad_norm", "hessian_min", "hessian_max"] {
        assert!((found[column].as_f64().unwrap() / expected[column].as_f64().unwrap() - 1.0).abs() < 1e-11, "{column}");
    }
}

#[cfg(unix)]
#[test]
fn an_output_never_replaces_a_link_and_keeps_a_private_file_private() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let lab = Lab::new();
    let runs =
        lab.run("analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 1, activation = 'identity' }");
    let export = format!("export out --run {} -o", runs.get("run_id", 0));
    lab.ok(&format!("{export} m"));
    lab.write("rows.csv", csv(&dataset(json!("iris"))));
    let private = lab.write("private.csv", "kept");
    std::fs::set_permissions(&private, std::fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&private, lab.path("link")).unwrap();
    for command in [export.as_str(), "apply m rows.csv -o"] {
        assert_has(&lab.refused(&format!("{command} link")), &["not a plain file"]);
        assert_has(&lab.refused(&format!("{command} absent/file")), &["folder does not exist"]);
    }
    assert!(lab.path("link").is_symlink() && lab.read("private.csv") == "kept");
    lab.ok("apply m rows.csv -o private.csv --force");
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn inspect_sees_decay_on_biases_and_names_what_it_cannot_take() {
    let lab = Lab::new();
    lab.write("iris.csv", csv(&dataset(json!("iris"))));
    let runs = lab.run(
        "dataset = { kind = 'iris' }\n\
         model = { bottleneck = 2, weight_decay = 2, penalties = [{ kind = 'bias_decay', strength = 2 }] }",
    );
    lab.ok(&format!("export out --run {} -o ours", runs.get("run_id", 0)));
    let save = |tensors: &TensorFile| {
        let mut bytes = TensorFile { tensors: tensors.tensors.clone(), ..TensorFile::default() }.to_bytes(1);
        // Without the format's key it is somebody else's file, and without the checksum's it is not damaged.
        while let Some(at) = bytes.windows(10).position(|window| window == b"autoassoc_") {
            bytes[at] = b'x';
        }
        lab.write("theirs", bytes);
    };
    let mut file = TensorFile::read(&lab.path("ours")).unwrap();
    save(&file);
    let inspect = |options: &str| lab.call(&format!("inspect theirs iris.csv --activation sigmoid --json {options}"));
    let verdict = |options: &str| serde_json::from_str::<Value>(&inspect(options).stdout).unwrap()["verdict"].clone();
    assert_eq!(
        [verdict("--weight-decay 2"), verdict("--weight-decay 2 --bias-decay 0")],
        ["minimum", "not_stationary"]
    );
    assert_has(&inspect("--weight-decay 2").stderr, &["4 inputs → layers.0 (2) → layers.1 (4)", "decayed too"]);

    file.tensors.insert("norm.running_mean".into(), (vec![2], vec![0.0; 2]));
    save(&file);
    assert_has(&inspect("").stderr, &["`norm` is a BatchNorm layer"]);
    lab.write("theirs", b"PK\x03\x04 and the rest of an archive");
    assert_has(&inspect("").stderr, &["torch.save", "save_file"]);
}
