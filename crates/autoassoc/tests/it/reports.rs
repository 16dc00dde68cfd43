//! What the report says, and that users' text stays text in it.

use autoassoc::numerics::linalg::mean;
use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, numbers, texts};

/// The rows of a CSV file whose cells have no commas, as maps from its heading.
fn records(text: &str) -> Vec<std::collections::HashMap<&str, &str>> {
    text.lines().skip(1).map(|line| text.lines().next().unwrap().split(',').zip(line.split(',')).collect()).collect()
}

#[test]
fn the_interval_is_the_corrected_paired_one() {
    let lab = Lab::new();
    let runs = lab.run(
        "seeds = 5\nanalysis = { kind = 'pca' }\ndataset = { kind = 'helix', noise = 0.05, test_fraction = 0.2 }\n\
         optimizer = { max_steps = 100 }\n\
         model = { bottleneck = 1, hidden = [6], activation = 'tanh', weight_decay = 0.01 }",
    );
    let costs = numbers(&runs, "test_cost");
    let linear = numbers(&runs, "pca_test_cost");
    let differences: Vec<f64> = (0..5).map(|seed| linear[seed] - costs[seed]).collect();
    // The jackknife, by its definition: from the ratio without each split in turn.
    let [network_sum, linear_sum] = [&costs, &linear].map(|costs| costs.iter().sum::<f64>());
    let without: Vec<f64> = (0..5).map(|seed| (network_sum - costs[seed]) / (linear_sum - linear[seed])).collect();
    let variance = 4.0 * without.iter().map(|ratio| (ratio - mean(&without)).powi(2)).sum::<f64>();
    let file = lab.read("out/comparison.csv");
    let number = |name: &str| records(&file)[0][name].parse::<f64>().unwrap();
    assert!((number("difference") / mean(&differences) - 1.0).abs() < 1e-12);
    let half_width = 2.776_445 * (variance * (1.0 / 5.0 + 40.0 / 160.0)).sqrt();
    assert!(((number("gain") - number("gain_low")) / half_width - 1.0).abs() < 1e-6);
    assert!((number("half_width") / (half_width * mean(&linear)) - 1.0).abs() < 1e-6);
}

#[test]
fn every_nonlinear_network_is_compared_and_lost_runs_are_counted() {
    let lab = Lab::new();
    lab.run(
        "seeds = 2\nanalysis = []\ndataset = { kind = 'iris', scale = ['standard', 'center'], test_fraction = 0.2 }\n\
         optimizer = { kind = 'gd', lr = [1e-4, 10.0], max_steps = 50 }\n\
         model = [{ bottleneck = 1, activation = ['identity', 'tanh'] }, { bottleneck = 1, weight_decay = 1.0 }]",
    );
    let file = lab.read("out/comparison.csv").replace(", ", " ");
    let found: Vec<_> = records(&file)
        .iter()
        .map(|row| [row["model"], row["pairs"], row["pairs_lost"], row["runs_unfinished"]].join(" "))
        .collect();
    assert_eq!(found, ["sigmoid 2 0 2", "sigmoid 0 2 0", "tanh 2 0 2", "tanh 0 2 0"].repeat(2));
    assert_has(&lab.read("out/report.html"), &["12 diverged", "2 pairs lost"]);
}

#[test]
fn one_run_no_analyses_and_no_survivors_each_make_a_page_that_rebuilds_from_the_folder_alone() {
    let cases = [
        ("optimizer = { max_steps = 5 }", "Runs: 1."),
        ("analysis = []", "<figure>"),
        ("optimizer = { kind = 'gd', lr = 1e9 }", "Every run diverged or failed"),
    ];
    for (setting, expected) in cases {
        let lab = Lab::new();
        lab.run(&format!("dataset = {{ kind = 'iris' }}\nmodel = {{ bottleneck = 1 }}\n{setting}"));
        let page = lab.read("out/report.html");
        assert_has(&page, &[expected, "autoassoc run e.toml --out out"]);
        assert!(!page.contains("NaN"));
        for gone in ["e.toml", "out/report.html"] {
            std::fs::remove_file(lab.path(gone)).unwrap();
        }
        std::fs::remove_dir_all(lab.path("out/store")).unwrap();
        lab.ok("report out");
        assert_eq!(lab.read("out/report.html"), page);
    }
}

#[test]
fn pca_is_no_baseline_where_it_reproduces_every_row() {
    let lab = Lab::new();
    lab.run(
        "analysis = { kind = 'detection' }\ndataset = { kind = 'iris', normal = 'versicolor', test_fraction = 0.3 }\n\
         model = { bottleneck = [3, 4], weight_decay = 1.0 }",
    );
    let ranking = lab.read("out/ranking.csv");
    assert!(ranking.contains("PCA, bottleneck 3") && !ranking.contains("PCA, bottleneck 4"), "{ranking}");
}

#[test]
fn long_names_that_differ_at_their_ends_are_told_apart_in_figures() {
    let (lab, start) = (Lab::new(), "long ".repeat(20));
    lab.run(&format!(
        "show = ['cost']\nanalysis = []\ndataset = {{ kind = 'iris' }}\noptimizer = {{ max_steps = 5 }}\n\
         model = [{{ name = '{start}one', bottleneck = 1 }}, {{ name = '{start}two', bottleneck = 1, \
         activation = 'tanh' }}]"
    ));
    for figure in ["cost-1", "learning-1"] {
        assert_has(&lab.read(&format!("out/figures/{figure}.svg")), &["…", "long one<", "long two<"]);
    }
}

#[test]
fn hostile_names_stay_text_everywhere_and_parquet_keeps_them() {
    const SCRIPT: &str = "<script>alert(1)</script>";
    const FORMULA: &str = "=SUM(A1)";
    let lab = Lab::new();
    lab.write(
        "rows.csv",
        csv(&dataset(json!("iris")))
            .replace("setosa", SCRIPT)
            .replace("virginica", FORMULA)
            .replace("sepal_width_cm", "@cmd"),
    );
    let runs = lab.run(&format!(
        "description = '{SCRIPT}'\nseeds = 2\ndataset = {{ kind = 'file', path = 'rows.csv', label = 'label' }}\n\
         analysis = {{ kind = ['portrait', 'hessian'] }}\n\
         model = [{{ name = '{FORMULA}', bottleneck = 2, activation = 'identity' }}, \
         {{ name = '{SCRIPT} \\input $x$ 5%', bottleneck = 2, weight_decay = [0, 1] }}]"
    ));
    assert!(texts(&runs, "model_name")[0] == FORMULA && texts(&lab.table("out/codes"), "label")[0] == SCRIPT);
    assert_eq!(lab.read("out/report.html").matches("<script>").count(), 1);
    assert_has(&lab.read("out/figures/codes-1.svg"), &["&lt;script&gt;"]);
    assert_has(
        &lab.read("out/summary.tex"),
        &["\\textless{}script\\textgreater{}", "\\textbackslash{}input \\$x\\$ 5\\%"],
    );
    assert_has(&lab.read("out/summary.md"), &["\\<script\\>"]);
    lab.ok(&format!("export out --run {} -o m", runs.get("run_id", 0)));
    lab.ok("apply m rows.csv -o out/scored.csv");
    let files = ["out", "out/figures"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(lab.path(folder)).unwrap())
        .map(|entry| entry.unwrap().path());
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        match file.extension().and_then(|extension| extension.to_str()) {
            Some("csv") => assert!(
                !text.split([',', '\n']).any(|cell| cell.trim_start_matches('"').starts_with(['=', '@'])),
                "{file:?}"
            ),
            Some("svg") => assert!(!text.contains("<script"), "{file:?}"),
            _ => {}
        }
    }
    assert_has(&lab.read("out/runs.csv"), &["'=SUM(A1)"]);
}
