//! What a paper needs of an answer: errors in real units, the dimension, pictures of the codes, and a model at each width.

use autoassoc::api::{Dataset, Table};
use autoassoc::{Autoencoder, Matrix};

use crate::support::{Lab, assert_has, autoregressive, csv, fixture, numbers, texts};

const QUICK: &str = "--effort quick --no-surrogates --out out";

/// A curved sheet of that many `dimensions` in ten columns of unlike sizes and offsets, with slight noise.
fn sheet(rows: usize, dimensions: usize) -> Matrix {
    let (places, noise) = (autoregressive(1, rows, dimensions, 0.0), autoregressive(2, rows, 10, 0.0));
    let waves = autoregressive(3, dimensions, 10, 0.0);
    let phases = Matrix::from_fn(rows, dimensions, |row, axis| places[(row, axis)].tanh()) * waves;
    Matrix::from_fn(rows, 10, |row, column| {
        (1 + column * column) as f64
            * (2.0 + (phases[(row, column)] + column as f64).sin() + 0.01 * noise[(row, column)])
    })
}

fn rows_where(table: &Table, column: &str, value: &str) -> Vec<usize> {
    table.rows().into_iter().filter(|&row| table.get(column, row).to_string() == value).collect()
}

#[test]
fn errors_are_those_of_the_saved_model_in_the_datas_own_units() {
    let (lab, rows) = (Lab::new(), sheet(200, 1));
    let labels = (0..200).map(|row| ["even", "odd"][row % 2].to_owned()).collect();
    lab.write("data.csv", csv(&Dataset::new(rows.clone()).with_labels(labels)));
    lab.ok(&format!("compare data.csv --label label --bottleneck 1 --seeds 1 {QUICK}"));
    let residuals = Autoencoder::load(lab.path("out/model.safetensors")).unwrap().reconstruct(&rows).unwrap() - &rows;
    let splits = lab.table("out/splits");
    let test: Vec<usize> =
        splits.numbers("row", &rows_where(&splits, "part", "test")).iter().map(|&row| row as usize - 1).collect();
    let rms = |matrix: &Matrix, rows: &[usize], columns: std::ops::Range<usize>| {
        let squares = rows.iter().map(|&row| matrix.get(row, columns.clone()).squared_norm_l2());
        (squares.sum::<f64>() / (rows.len() * columns.len()) as f64).sqrt()
    };

    let (comparison, errors) = (lab.table("out/comparison"), lab.table("out/errors"));
    let listed = |name: &str| errors.number("nonlinear_rms", rows_where(&errors, "name", name)[0]).unwrap();
    let odd: Vec<usize> = test.iter().copied().filter(|row| row % 2 == 1).collect();
    let pairs = [
        (numbers(&comparison, "nonlinear_error")[0], rms(&residuals, &test, 0..10) / rms(&rows, &test, 0..10)),
        (listed("x8"), rms(&residuals, &test, 7..8)),
        (listed("odd"), rms(&residuals, &odd, 0..10)),
    ];
    assert!(pairs.iter().all(|(reported, own)| (reported / own - 1.0).abs() < 1e-8), "{pairs:?}");
    assert!(numbers(&comparison, "linear_error")[0] > pairs[0].0);
}

#[test]
fn the_search_finds_a_dimension_between_its_steps_and_saves_each_bottlenecks_model() {
    let lab = Lab::new();
    lab.write("data.csv", csv(&Dataset::new(sheet(1200, 3))));
    assert_has(&lab.ok(&format!("compare data.csv --seeds 1 {QUICK}")), &["dimension is 3", "× lower"]);
    let comparison = lab.table("out/comparison");
    assert_eq!(numbers(&comparison, "bottleneck"), [1.0, 2.0, 3.0, 4.0, 8.0]);
    assert_eq!(numbers(&comparison, "dimension"), [3.0; 5]);
    let width = |file: &str| Autoencoder::load(lab.path(&format!("out/{file}.safetensors"))).unwrap().bottleneck();
    assert_eq!(["model", "models/bottleneck-1", "models/bottleneck-8"].map(width), [3, 1, 8]);
    assert!(lab.read("out/report.html").split("<h2>").next().unwrap().contains("figures/error-1.svg"));
    assert!(std::fs::read(lab.path("out/figures/error-1.pdf")).unwrap().starts_with(b"%PDF"));

    lab.write("noise.csv", csv(&Dataset::new(autoregressive(4, 400, 6, 0.0))));
    lab.ok("compare noise.csv --seeds 1 --effort quick --no-surrogates --out noise");
    assert_eq!(lab.table("noise/comparison").number("dimension", 0), None);
}

#[test]
fn the_map_of_a_code_is_what_the_saved_model_decodes() {
    let lab = Lab::new();
    lab.write("sea.nc", std::fs::read(fixture("formats/modern.nc")).unwrap());
    lab.ok(&format!("compare sea.nc --bottleneck 1 --seeds 2 {QUICK}"));
    let (decoded, model) = (lab.table("out/decoded"), Autoencoder::load(lab.path("out/model.safetensors")).unwrap());
    let last = *rows_where(&decoded, "subject", "code 1").last().unwrap();
    let field = model.decode(&[[decoded.number("position", last).unwrap()]]).unwrap();
    assert_eq!(["x", "y"].map(|axis| decoded.number(axis, last)), [Some(40.0), Some(60.0)]);
    assert!((decoded.number("value", last).unwrap() - field[(0, 10)]).abs() < 1e-9);
    assert_eq!(decoded.number("value", last - 5), None);
    assert_has(&lab.read("out/figures/along_code-1.svg"), &["lat (degrees north)", "u (m/s)"]);
    assert_has(&lab.read("out/figures/course-1.svg"), &["days since 2000-01-01"]);
}

#[test]
fn codes_are_coloured_by_a_named_column_which_stays_a_feature_and_seeds_agree_on_a_curve() {
    let (lab, rows) = (Lab::new(), sheet(300, 1));
    lab.write("data.csv", csv(&Dataset::new(rows.clone())));
    let said = lab.ok(&format!("compare data.csv --colour-by x3 --bottleneck 1 --seeds 2 {QUICK}"));
    assert_has(&said, &["10 features", "the seeds agree"]);
    let mut column: Vec<String> = rows.col(2).iter().map(f64::to_string).collect();
    column.sort();
    assert!(texts(&lab.table("out/codes"), "colour").iter().all(|colour| column.binary_search(colour).is_ok()));
    assert_has(&lab.read("out/figures/codes-1.svg"), &[">x3<"]);
}

#[test]
fn the_decoders_jacobian_is_its_finite_difference_in_the_datas_units() {
    let rows = sheet(150, 2);
    let network = autoassoc::params(2).hidden(&[6]).activation("tanh").optimizer("max_steps", 20).analyses(&[]);
    let closed = |kind: &str| autoassoc::params(2).model("kind", kind).analyses(&[]);
    for params in
        [network.clone(), network.model("components", 5), closed("quadratic"), closed("radial").model("centres", 20)]
    {
        let model = params.fit(&rows).unwrap();
        let codes = model.encode(&rows.subrows(0, 3)).unwrap();
        let moved = |step: f64| model.decode(&[[codes[(2, 0)], codes[(2, 1)] + step]]).unwrap();
        let slopes = (moved(1e-4) - moved(-1e-4)) * 5e3;
        let jacobians = model.decoder_jacobians(&codes).unwrap();
        assert!((jacobians[2].col(1) - slopes.row(0).transpose()).norm_max() < 1e-5 * slopes.norm_max());
    }
}

#[test]
fn one_figure_has_every_optimizer_against_evaluations_and_time() {
    let lab = Lab::new();
    let runs = lab.run("dataset = { kind = 'wine' }\nmodel = { bottleneck = 2 }\noptimizer = { kind = ['adam', 'lbfgs', 'scg'], max_steps = 30 }");
    assert_has(&lab.read("out/figures/optimizers-1.svg"), &["adam", "lbfgs", "scg", "evaluations", "seconds"]);
    let curves = lab.table("out/curves");
    assert_eq!(curves.number("evaluations", curves.height() - 1), runs.number("evaluations", 2));
}

#[test]
fn the_methods_and_the_latex_tables_tell_what_this_run_did() {
    let lab = Lab::new();
    lab.ok(&format!("compare wine --bottleneck 1 --seeds 3 {QUICK}"));
    let (methods, runs) = (lab.read("out/methods.md"), lab.table("out/runs"));
    let [training, validation, test] = ["rows", "validation_rows", "test_rows"].map(|column| numbers(&runs, column)[0]);
    assert_eq!(training + validation + test, 178.0);
    let split = format!("{training} for training, {validation} for validation and {test} for testing");
    let parts = ["13 features", &split, "3 seeds, each with its own split", "quadratic manifold", "- C. Nadeau"];
    crate::support::assert_has(&methods, &parts);
    assert!(
        !methods.contains("surrogates")
            && !methods.contains("weighted")
            && lab.read("out/report.html").contains(&split)
    );

    let comparison = lab.table("out/comparison");
    let [error, spread] = ["linear_error", "linear_error_spread"].map(|column| numbers(&comparison, column)[0]);
    assert!(lab.read("out/comparison.tex").contains(&format!("{error:.3} $\\pm$ {spread:.3}")));
    let summary = lab.read("out/summary.tex");
    assert_eq!(
        summary.lines().filter(|line| line.contains(" & ")).count(),
        3,
        "a heading, PCA and the winner: {summary}"
    );
}

#[test]
fn the_methods_name_windows_and_filled_gaps() {
    let (lab, mut rows) = (Lab::new(), sheet(200, 1));
    rows[(5, 2)] = f64::NAN;
    lab.write("data.csv", csv(&Dataset::new(rows)));
    lab.ok(&format!("compare data.csv --window 3 --missing fill --bottleneck 1 --seeds 1 {QUICK}"));
    let parts =
        ["a window of 3 consecutive times, with 30 features", "were filled", "in order of time", "linear bypass"];
    crate::support::assert_has(&lab.read("out/methods.md"), &parts);
}
