//! Whether a gain is structure, on data whose answer is known.

use autoassoc::api::{Dataset, Matrix, Table};
use serde_json::json;

use crate::support::{Lab, assert_has, autoregressive, csv, dataset, numbers, texts};

/// What `compare` prints for these rows, and its table.
fn compared(lab: &Lab, rows: &Dataset, options: &str) -> (String, Table) {
    lab.write("rows.csv", csv(rows));
    (lab.ok(&format!("compare rows.csv --out out {options}")), lab.table("out/comparison"))
}

fn drawn(lab: &Lab) -> Vec<String> {
    texts(&lab.table("out/surrogates"), "surrogate")
}

#[test]
fn a_gain_on_white_noise_is_given_and_shows_no_structure() {
    let lab = Lab::new();
    let (printed, table) =
        compared(&lab, &Dataset::new(autoregressive(0, 800, 4, 0.0)), "--bottleneck 2 --effort quick");
    assert_eq!([texts(&table, "finding"), texts(&table, "structure")], [["nonlinear is better"], ["none shown"]]);
    assert_eq!(drawn(&lab), ["gaussian"]);
    assert!(printed.contains("no proof of linearity") && !printed.contains("nonlinearity helps"), "{printed}");
}

#[test]
fn independent_skewed_columns_show_structure_in_single_columns() {
    let (lab, noise) = (Lab::new(), autoregressive(0, 1000, 4, 0.0));
    let skewed = Matrix::from_fn(1000, 4, |row, column| noise[(row, column)].powi(2));
    let (printed, table) = compared(&lab, &Dataset::new(skewed), "--bottleneck 1 --effort quick");
    assert_eq!(texts(&table, "structure"), ["in single columns"]);
    assert_has(&printed, &["logarithms or ranks"]);
}

#[test]
fn a_curve_beats_both_kinds_even_with_one_seed_and_nothing_is_trained_twice() {
    let (lab, options) = (Lab::new(), "--bottleneck 1 --effort quick --seeds 1");
    let noise = autoregressive(0, 300, 4, 0.0);
    let curve = Matrix::from_fn(300, 3, |row, column| {
        (2.5 * noise[(row, 3)].tanh() + column as f64).sin() + 0.05 * noise[(row, column)]
    });
    let (printed, table) = compared(&lab, &Dataset::new(curve), options);
    assert_eq!(texts(&table, "structure"), ["between columns"]);
    assert_has(&printed, &["nonlinearity helps", "curves, clusters or mixtures"]);

    let tests = lab.table("out/surrogates");
    assert_eq!(drawn(&lab), ["gaussian", "marginals"]);
    assert!(numbers(&tests, "draws").iter().all(|&draws| draws >= 3.0));
    let [gain, on_surrogates, excess] = ["gain", "surrogate_gain", "excess_gain"].map(|name| numbers(&table, name)[0]);
    assert_eq!(on_surrogates, numbers(&tests, "surrogate_gain").into_iter().fold(f64::MIN, f64::max));
    assert!((excess - (1.0 - (1.0 - gain) / (1.0 - on_surrogates))).abs() < 1e-12);

    assert_has(&lab.ok("run out/compare.toml --out out"), &["0 trained now"]);
    let seconds = numbers(&lab.table("out/runs"), "seconds");
    lab.ok(&format!("compare rows.csv --out out {options}"));
    assert_eq!(numbers(&lab.table("out/runs"), "seconds"), seconds);
}

#[test]
fn no_surrogate_is_run_without_a_gain_without_power_or_against_the_option() {
    let flat = dataset(json!({ "kind": "gaussian", "spectrum": [4], "features": 4, "noise": 0.1 }));
    let cases = [
        (flat, "--scale common", "no gain"),
        (dataset(json!({ "kind": "helix", "noise": 0.05 })), "--split random", "nearly periodic"),
        (dataset(json!({ "kind": "swiss_roll", "rows": 400 })), "--no-surrogates", "no surrogates were run"),
    ];
    for (rows, options, why) in cases {
        let lab = Lab::new();
        let (_, table) = compared(&lab, &rows, &format!("--bottleneck 1 --effort quick {options}"));
        assert_eq!(texts(&table, "structure"), ["not tested"]);
        assert_has(&texts(&table, "structure_note")[0], &[why]);
        assert!(texts(&lab.table("out/runs"), "dataset_surrogate").iter().all(|kind| kind == "none"));
    }
}

#[test]
fn in_a_sweep_each_seed_draws_its_own_surrogate_with_the_rows_own_linear_floor() {
    let runs = Lab::new().run(
        "seeds = 3\ndataset = { kind = 'wine', surrogate = ['none', 'gaussian'] }\n\
         model = { bottleneck = 2, activation = 'identity' }",
    );
    let floors = numbers(&runs, "pca_floor");
    assert!(floors.len() == 6 && floors.iter().all(|floor| (floor / floors[0] - 1.0).abs() < 1e-10));
    let data: std::collections::BTreeSet<String> = texts(&runs, "data_id").into_iter().collect();
    assert_eq!(data.len(), 1 + 3);
}

#[test]
fn a_category_that_is_unrelated_to_the_measurements_is_no_structure_between_columns() {
    let (lab, noise) = (Lab::new(), autoregressive(0, 600, 5, 0.0));
    let line = |row: usize| {
        let [first, second, third] = [0, 1, 2].map(|column| noise[(row, 3)] + 0.3 * noise[(row, column)]);
        let site = ["north", "south", "east", "west"][(noise[(row, 4)].abs() * 1e4) as usize % 4];
        format!("{first},{second},{third},{site}\n")
    };
    lab.write("rows.csv", "a,b,c,site\n".to_owned() + &(0..600).map(line).collect::<String>());
    lab.ok("compare rows.csv --categorical site --bottleneck 1 --effort quick --out out");
    assert_eq!(texts(&lab.table("out/comparison"), "structure"), ["in single columns"]);
}
