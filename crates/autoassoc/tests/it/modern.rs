//! Mini-batches, f32, schedules, noise, the bypass and the starts that use it.

use autoassoc::api::{Dataset, Matrix, Table, random};
use autoassoc::models::TensorFile;
use serde_json::{Value, json};

use crate::support::{Lab, assert_has, csv, dataset, fixture, numbers, texts};

fn only(runs: &Table, column: &str) -> f64 {
    assert_eq!(runs.height(), 1);
    numbers(runs, column)[0]
}

#[test]
fn optimizers_schedules_and_activations_match_pytorch_step_for_step() {
    let reference: Value = serde_json::from_slice(&std::fs::read(fixture("torch/steps.json")).unwrap()).unwrap();
    for case in reference["cases"].as_array().unwrap() {
        let (lab, expected) = (Lab::new(), case[2].as_array().unwrap());
        let runs = lab.run(&format!(
            "analysis = []\ndataset = {{ kind = 'iris' }}\noptimizer = {{ {}, epochs = 24, record_every = 1 }}\n\
             model = {{ bottleneck = 2, hidden = [5], activation = {}, engine = ['fused', 'burn'], \
             init = {{ kind = 'explicit', weights = {} }} }}",
            case[1].as_str().unwrap(),
            case[0],
            reference["start"]
        ));
        let costs = numbers(&lab.table("out/curves"), "cost");
        assert_eq!((runs.height(), costs.len()), (2, 50));
        for (cost, expected) in costs.iter().zip(expected.iter().cycle()) {
            assert!((cost / expected.as_f64().unwrap() - 1.0).abs() < 1e-12, "{}: {cost}, {expected}", case[1]);
        }
    }
}

#[test]
fn noisy_mini_batch_runs_are_alike_on_both_engines_and_in_both_precisions() {
    let lab = Lab::new();
    let runs = lab.run(
        "analysis = []\ndataset = { kind = 'wine' }\n\
         model = { bottleneck = 2, hidden = [9], activation = 'silu', bypass = true, engine = ['fused', 'burn'], \
         precision = ['f64', 'f32'] }\n\
         optimizer = { kind = ['adamw', 'muon', 'gd'], batch_size = 50, epochs = 5, noise = 0.3, masking = 0.1, \
         warmup = 3 }",
    );
    assert_eq!(numbers(&runs, "steps"), [20.0; 12]);
    for rows in runs.groups(&["optimizer"], &runs.rows()).into_values() {
        let exact = rows.iter().find(|&&row| runs.get("precision", row).text() == Some("f64")).unwrap();
        for &row in &rows {
            let error = (runs.number("cost", row).unwrap() / runs.number("cost", *exact).unwrap() - 1.0).abs();
            let allowed = if runs.get("precision", row).text() == Some("f32") { 1e-13..1e-4 } else { 0.0..1e-11 };
            assert!(allowed.contains(&error), "{row}: {error}");
        }
    }
}

#[test]
fn threads_change_no_bit_of_one_large_run() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "analysis = []\ndataset = { kind = 'digits' }\n\
         model = { bottleneck = 8, hidden = [200], activation = 'gelu', precision = 'f32' }\n\
         optimizer = { stages = [{ kind = 'muon', batch_size = 100, epochs = 1, noise = 0.1 }, { kind = 'adam', \
         batch_size = 900, epochs = 2 }, { kind = 'lbfgs', max_steps = 3 }] }",
    );
    for jobs in [1, 3] {
        lab.ok(&format!("run e.toml --out out{jobs} --jobs {jobs}"));
    }
    lab.assert_same_tables("out1", "out3");
}

#[test]
fn the_final_cost_of_an_f32_run_is_that_of_its_weights_in_f64() {
    let lab = Lab::new();
    let runs = lab.run(
        "dataset = { kind = 'wine' }\n\
         model = { bottleneck = 2, hidden = [6], activation = 'tanh', bypass = true, tied = true, precision = 'f32' }\n\
         optimizer = { max_steps = 40 }",
    );
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    lab.write("wine.csv", csv(&dataset(json!("wine"))));
    lab.ok("apply m wine.csv -o scored.parquet");
    assert!(
        (0.5 * numbers(&lab.table("scored"), "score").iter().sum::<f64>() / only(&runs, "cost") - 1.0).abs() < 1e-13
    );
    let tensors = TensorFile::read(&lab.path("m")).unwrap().tensors;
    assert_eq!([&tensors["bypass.encoder"].0, &tensors["bypass.decoder"].0], [&[2, 13], &[13, 2]]);
    assert_has(&texts(&runs, "end_of_learning_note")[0], &["does not cover a bypass"]);
    assert!(!runs.get("pca_is_bound", 0).is_true());

    lab.write(
        "e.toml",
        "dataset = { kind = 'gaussian', mean = 1e9, scale = 'none' }\nmodel = { bottleneck = 1, precision = 'f32' }",
    );
    assert_has(&lab.refused("plan e.toml"), &["e.toml:2", "too large or too small for f32"]);
}

#[test]
fn fresh_noise_leads_a_linear_network_to_the_wiener_filter() {
    // The start is the stationary point without noise. With it, a mode of variance v is shrunk by v / (v + σ²).
    let lab = Lab::new();
    let runs = lab.run(
        "dataset = { kind = 'gaussian', rows = 2000, spectrum = [4.0, 1.0, 0.01], scale = 'center' }\n\
         analysis = { kind = ['components', 'hessian'] }\n\
         model = { bottleneck = 2, activation = 'identity', init = 'pca' }\n\
         optimizer = { kind = 'adam', lr = 0.01, schedule = 'linear', epochs = 1000, noise = 1.0 }",
    );
    let modes = lab.table("out/components");
    for (eigenvalue, strength) in numbers(&modes, "eigenvalue").into_iter().zip(numbers(&modes, "strength")) {
        assert!((strength - eigenvalue / (eigenvalue + 2000.0)).abs() < 0.005, "{strength}");
    }
    assert_has(&texts(&runs, "hessian_note")[0], &["fixed objective, without the optimizer's `noise`"]);
}

#[test]
fn with_epochs_patience_counts_epochs_and_the_default_steps_are_no_limit() {
    let lab = Lab::new();
    let common = "analysis = []\ndataset = { kind = 'wine', validation_fraction = 0.7 }\n\
     model = { bottleneck = 3, hidden = [20], activation = 'tanh' }\n";
    let early = lab.run(&format!(
        "{common}optimizer = {{ kind = 'adam', lr = 0.02, batch_size = 8, epochs = 900, patience = 5 }}"
    ));
    // 53 rows make 7 batches.
    assert_eq!((only(&early, "steps") % 7.0, only(&early, "stopped_step") - only(&early, "steps")), (0.0, 35.0));
    assert_eq!(texts(&early, "stop"), ["early"]);
    let long = lab.run(&format!("{common}optimizer = {{ kind = 'adam', batch_size = 8, epochs = 1500 }}"));
    assert_eq!((only(&long, "steps"), only(&long, "evaluations")), (10_500.0, 10_500.0));
    let wild = lab.run(&format!("{common}optimizer = {{ kind = 'gd', lr = 10.0, batch_size = 8, epochs = 1500 }}"));
    assert!(texts(&wild, "stop") == ["diverged"] && only(&wild, "steps") < 20.0);
}

#[test]
fn the_pca_start_is_pca_wherever_the_network_can_be() {
    let runs = Lab::new().run(
        "dataset = { kind = 'wine', scale = ['standard', 'none'] }\noptimizer = { kind = 'gd', max_steps = 0 }\n\
         analysis = { kind = 'pca' }\nmodel = [\n\
         { bottleneck = 3, init = 'pca', bias = [true, false], activation = 'identity' },\n\
         { bottleneck = 3, init = 'pca', bypass = true, hidden = [[], [8, 8]], activation = ['silu', 'sigmoid'] },\n\
         { bottleneck = 3, init = 'pca', bypass = true, hidden = [8], activation = 'sigmoid', \
         bottleneck_activation = 'identity', bias = [true, false] }]",
    );
    let gaps = numbers(&runs, "pca_gap");
    assert!(gaps.len() == 16 && gaps.iter().all(|gap| gap.abs() < 1e-9), "{gaps:?}");
    let fitted = Lab::new().run(
        "dataset = { kind = 'wine' }\noptimizer = { kind = 'gd', max_steps = 0 }\nanalysis = { kind = 'pca' }\n\
         model = { bottleneck = 3, init = 'pca', hidden = [32], activation = ['silu', 'tanh'] }",
    );
    assert!(numbers(&fitted, "pca_gap").iter().all(|&gap| gap < 0.1), "{:?}", numbers(&fitted, "pca_gap"));
}

#[test]
fn the_geodesic_start_unrolls_a_spiral_that_the_pca_start_does_not() {
    let (lab, mut generator) = (Lab::new(), random::stream(0, "spiral"));
    let point = |row: usize, column: usize| {
        let angle = 3.0 + 0.02 * row as f64;
        angle * [angle.cos(), angle.sin()][column] + 0.05 * random::normal(&mut generator)
    };
    lab.write("spiral.csv", csv(&Dataset::new(Matrix::from_fn(600, 2, point))));
    let runs = lab.run(
        "seeds = 2\nanalysis = []\ndataset = { kind = 'file', path = 'spiral.csv', split = 'random', test_fraction = 0.2 }\n\
         model = { bottleneck = 1, hidden = [32, 32], activation = 'silu', bottleneck_activation = 'identity', \
         bypass = true, init = ['geodesic', 'pca'] }\n\
         optimizer = { kind = 'muon', batch_size = 128, max_steps = 1000, warmup = 30 }",
    );
    let (starts, costs) = (texts(&runs, "model_init"), numbers(&runs, "test_cost"));
    // Predicting the mean costs 120, so these are 1% and 5% of the variance.
    assert!(
        starts[..2] == ["geodesic"; 2] && costs[0].max(costs[1]) < 1.2 && costs[2].min(costs[3]) > 6.0,
        "{costs:?}"
    );
}

#[test]
fn he_weights_have_twice_the_inverse_of_the_inputs_as_variance() {
    let lab = Lab::new();
    let runs = lab.run(
        "analysis = []\ndataset = { kind = 'digits' }\nmodel = { bottleneck = 200, init = 'he' }\n\
     optimizer = { kind = 'gd', max_steps = 0 }",
    );
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    let tensors = TensorFile::read(&lab.path("m")).unwrap().tensors;
    for (name, inputs) in [("layers.0.weight", 64.0), ("layers.1.weight", 200.0)] {
        let variance = autoassoc::numerics::linalg::norm(&tensors[name].1).powi(2) / 12_800.0;
        assert!((variance * inputs / 2.0 - 1.0).abs() < 4.0 * (2.0_f64 / 12_800.0).sqrt());
    }
}

#[test]
fn on_large_data_curves_use_a_sample_and_say_so_and_final_costs_do_not() {
    let lab = Lab::new();
    let experiment = |optimizer: &str, model: &str| {
        lab.run(&format!(
            "analysis = []\ndataset = {{ kind = 'gaussian', rows = 12_000, features = 40, noise = 0.5, \
             test_fraction = 0.5 }}\n\
             model = {{ bottleneck = 4, hidden = [128], activation = 'tanh', weight_decay = 30.0, {model} }}\n\
             optimizer = {{ {optimizer} }}"
        ))
    };
    let runs = experiment("kind = 'adam', batch_size = 100, epochs = 1", "");
    let curves = lab.table("out/curves");
    assert!(only(&runs, "sample_rows") == 512.0 && runs.get("grad_norm_sampled", 0).is_true());
    assert!(curves.column("sampled").unwrap().iter().all(|cell| cell.is_true()));
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    let exact = experiment("kind = 'lbfgs', max_steps = 0", "engine = 'burn', init = { kind = 'saved', path = 'm' }");
    assert!(!exact.get("grad_norm_sampled", 0).is_true());
    for column in ["cost", "objective", "test_cost"] {
        assert!((only(&runs, column) / only(&exact, column) - 1.0).abs() < 1e-12, "{column}");
        let error = (numbers(&curves, column).pop().unwrap() / only(&exact, column) - 1.0).abs();
        assert!((1e-9..0.03).contains(&error), "{column}: {error}");
    }
}

#[test]
fn test_rows_may_come_in_a_file_of_their_own() {
    let (lab, wine) = (Lab::new(), csv(&dataset(json!("wine"))));
    let lines: Vec<&str> = wine.lines().collect();
    let marked = |(index, line): (usize, &&str)| {
        format!("{line},{}\n", ["part", "train", "test"][usize::from(index > 0) + usize::from(index > 120)])
    };
    lab.write("whole.csv", lines.iter().enumerate().map(marked).collect::<String>());
    lab.write("train.csv", lines[..=120].join("\n"));
    let reversed = |line: &&str| line.rsplit(',').collect::<Vec<_>>().join(",") + "\n";
    lab.write("test.csv", lines[..1].iter().chain(&lines[121..]).map(reversed).collect::<String>());
    let experiment = |files: &str| {
        format!(
            "dataset = {{ kind = 'file', label = 'label', validation_fraction = 0.2, {files} }}\n\
             model = {{ bottleneck = 2, activation = 'identity' }}"
        )
    };
    let [one, two] = ["path = 'whole.csv', split_column = 'part'", "path = 'train.csv', test_path = 'test.csv'"]
        .map(|files| lab.run(&experiment(files)));
    for column in ["rows", "test_rows", "cost", "validation_cost", "test_cost"] {
        assert_eq!(only(&one, column), only(&two, column));
    }
    lab.write("short.csv", "alcohol,label\n1,1\n");
    for (files, expected) in [
        ("test_path = 'short.csv'", "short.csv: the data lacks 12"),
        ("test_path = 'test.csv', split = 'stratified'", "decides the test rows"),
    ] {
        lab.write("e.toml", experiment(&format!("path = 'train.csv', {files}")));
        assert_has(&lab.refused("plan e.toml"), &[expected]);
    }
}

#[test]
#[cfg(unix)]
fn an_unfinished_sweep_reports_what_it_has_and_ctrl_c_says_how_to_go_on() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 2 }\n\
         optimizer = { kind = 'adam', batch_size = 9, epochs = [1, 1_000_000_000_000] }",
    );
    let mut sweep = lab.command("run e.toml --out out --jobs 1").stderr(std::process::Stdio::piped()).spawn().unwrap();
    let report = loop {
        let outcome = lab.call("report out");
        if outcome.code == Some(0) || sweep.try_wait().unwrap().is_some() {
            break outcome.stdout;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
    };
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", sweep.id())]).status().unwrap();
    let output = sweep.wait_with_output().unwrap();
    assert_has(&report, &["unfinished: it lacks 1 of its runs"]);
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        &["1 runs finished now, and are saved in out", "1 are left", "same command"],
    );
    assert_eq!(output.status.code(), Some(130));
    assert_has(&lab.ok("run e.toml --out out --set optimizer.epochs=1"), &["0 trained now"]);
    assert!(!lab.ok("report out").contains("unfinished"));
}
