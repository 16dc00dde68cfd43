//! Models that are solved for, and steps after training.

use autoassoc::api::{Dataset, Matrix, MatrixRef, Result};
use autoassoc::models::{ClosedForm, Codec, FittingRows, NamedMatrices, Refinement, Solution};
use autoassoc::numerics::faer::linalg::solvers::SolveLstsq;
use autoassoc::{Block, Experiment};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{Lab, assert_has, autoregressive, csv, numbers, texts};

/// Rows on (3a, b, 4a² + 1, 2ab), whose second principal component is a function of the first.
fn surface(seed: u64, rows: usize) -> Matrix {
    let draws = autoregressive(seed, rows / 4, 2, 0.0);
    // With every sign, so that the axes are the principal ones.
    let at = |row: usize, axis: usize| draws[(row / 4, axis)].tanh() * if row >> axis & 1 == 0 { 1.0 } else { -1.0 };
    Matrix::from_fn(rows, 4, |row, column| {
        let (a, b) = (at(row, 0), at(row, 1));
        [3.0 * a, 0.5 * b, 4.0 * a * a + 1.0, 0.5 * a * b][column]
    })
}

#[test]
fn the_quadratic_manifold_passes_over_a_leading_component_to_fit_a_quadric_exactly() {
    let (rows, fresh) = (surface(0, 200), surface(1, 40));
    let fit = |settings: autoassoc::Params| {
        settings.dataset("scale", "center").model("kind", "quadratic").fit(&rows).unwrap()
    };
    let error = |model: &autoassoc::Autoencoder| (model.reconstruct(&fresh).unwrap() - &fresh).norm_max();
    assert!(error(&fit(autoassoc::params(2))) < 1e-6);
    assert!(error(&fit(autoassoc::params(2).model("extra_candidates", 0))) > 0.1);
    // More codes than the rows have dimensions.
    let wide = fit(autoassoc::params(6));
    assert!(wide.encode(&fresh).unwrap().ncols() == 6 && error(&wide) < 1e-9);
}

#[test]
fn a_closed_form_is_one_run_whatever_the_optimizers_and_exports_applies_and_decodes() {
    let lab = Lab::new();
    lab.write("rows.csv", csv(&Dataset::new(surface(0, 200))));
    let experiment = "dataset = { kind = 'file', path = 'rows.csv', test_fraction = 0.2, validation_fraction = 0.2 }\n\
                      model = { kind = ['dense', 'quadratic'], bottleneck = 1 }\n\
                      optimizer = { kind = ['adam', 'rprop'], max_steps = 5 }\n\
                      analysis = { kind = ['pca', 'hessian', 'basin', 'density', 'landscape', 'units', 'portrait'] }\n\
                      study = { kind = ['census', 'line'] }";
    let runs = lab.run(experiment);
    assert_eq!(texts(&runs, "optimizer"), ["adam", "rprop", "closed_form"]);
    assert!(runs.is("validated", 2) && runs.get("verdict", 2).is_null() && runs.number("pca_gap", 2) < Some(-0.01));
    assert_has(&lab.ok("run e.toml --out out"), &["0 trained now"]);

    lab.ok(&format!("export out --run {} -o model", runs.get("run_id", 2)));
    lab.ok("apply model rows.csv -o applied.parquet");
    lab.ok("decode model applied.parquet -o decoded.parquet");
    let [applied, decoded] = ["applied", "decoded"].map(|name| lab.table(name));
    assert_eq!(numbers(&applied, "reconstructed_x3"), numbers(&decoded, "reconstructed_x3"));
    let total: f64 = ["cost", "validation_cost", "test_cost"].map(|name| runs.number(name, 2).unwrap()).iter().sum();
    assert!((0.5 * numbers(&applied, "score").iter().sum::<f64>() / total - 1.0).abs() < 1e-12);
    assert_has(&lab.ok("inspect model rows.csv"), &["pca_gap", "has no gradients"]);
    assert_has(&lab.ok("plan e.toml --set model.weight_decay=1"), &["closed form, and takes no `weight_decay`"]);
}

/// Each training row stands for itself, so the model has as many numbers as they do.
#[derive(Deserialize, JsonSchema)]
struct Codebook {}

impl ClosedForm for Codebook {
    fn bottleneck(&self) -> usize {
        1
    }

    fn fit(&self, rows: FittingRows) -> Result<NamedMatrices> {
        Ok(vec![("rows", rows.train.inputs().to_owned())])
    }

    fn encode(&self, solution: Solution, inputs: MatrixRef) -> Matrix {
        let known = solution.get("rows");
        Matrix::from_fn(inputs.nrows(), 1, |row, _| {
            let distance = |&other: &usize| (known.row(other) - inputs.row(row)).norm_l2();
            (0..known.nrows()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap() as f64
        })
    }

    fn decode(&self, solution: Solution, codes: MatrixRef) -> Matrix {
        let known = solution.get("rows");
        Matrix::from_fn(codes.nrows(), known.ncols(), |row, column| known[(codes[(row, 0)] as usize, column)])
    }
}

/// Replaces the decoder by the least-squares linear map from the codes.
#[derive(Deserialize, JsonSchema)]
struct Regression {}

impl Refinement for Regression {
    fn fit(&self, model: &dyn Codec, rows: FittingRows) -> Result<NamedMatrices> {
        Ok(vec![("map", model.encode(rows.train.inputs()).qr().solve_lstsq(rows.train.targets()))])
    }

    fn decode(&self, _: &dyn Codec, solution: Solution, codes: MatrixRef) -> Matrix {
        codes * solution.get("map")
    }
}

/// Gives each row its best code under a linear decoder.
#[derive(Deserialize, JsonSchema)]
struct Projection {}

impl Refinement for Projection {
    fn encode(&self, model: &dyn Codec, _: Solution, inputs: MatrixRef) -> Matrix {
        let axis = model.decode(Matrix::ones(1, 1).as_ref());
        inputs * axis.transpose() * axis.squared_norm_l2().recip()
    }
}

fn lab() -> autoassoc::Lab {
    let mut plugins = autoassoc::plugins();
    // In the place of the built-in kind.
    plugins.parts.models.add_versioned::<Codebook>("quadratic", "1");
    plugins.parts.refinements.add_versioned::<Regression>("regression", "1");
    plugins.parts.refinements.add_versioned::<Projection>("projection", "1");
    autoassoc::Lab::with_plugins(plugins)
}

#[test]
fn a_size_may_depend_on_the_rows_and_a_plugin_may_take_a_built_in_name() {
    let (scratch, lab) = (Lab::new(), lab());
    autoassoc::conformance::model(&lab.plugins, &"quadratic".into()).unwrap();
    let text = "dataset = { kind = 'wine', test_fraction = [0.0, 0.5] }\nmodel = { kind = 'quadratic' }";
    lab.run_in(&Experiment::from_toml(text), scratch.path("out")).unwrap();
    let runs = scratch.table("out/runs");
    assert_eq!([numbers(&runs, "parameters"), numbers(&runs, "cost")], [[178.0 * 13.0, 89.0 * 13.0], [0.0, 0.0]]);
    lab.export(&scratch.path("out"), &runs.get("run_id", 1).to_string(), &scratch.path("model")).unwrap();
    assert!(lab.load(scratch.path("model")).unwrap().decode(&[[88.0]]).is_ok());
    assert!(autoassoc::Autoencoder::load(scratch.path("model")).err().unwrap().bad_input);
}

#[test]
fn steps_after_training_each_lower_the_cost_and_are_saved_with_the_model() {
    let (scratch, lab, rows) = (Lab::new(), lab(), surface(0, 200));
    let steps = [&[][..], &["regression"], &["regression", "projection"]];
    let experiment = Experiment::new("steps")
        .data("rows", Dataset::new(rows.clone()), Block::new())
        .block("model", Block::new().set("bottleneck", 1).set("activation", "tanh").set("refine", steps))
        .block("optimizer", Block::of("adam").set("max_steps", 1));
    let results = lab.run_in(&experiment, scratch.path("out")).unwrap();
    let runs = &results.tables.runs;
    let mut order = runs.rows();
    order.sort_by_key(|&run| runs.get("model", run).to_string().len());
    let costs = runs.numbers("cost", &order);
    assert!(costs[0] > costs[1] && costs[1] > costs[2] && runs.number("pca_gap", order[2]) >= Some(0.0), "{costs:?}");

    results.model(&runs.get("run_id", order[2]).to_string()).unwrap().save(scratch.path("model")).unwrap();
    let scores = lab.load(scratch.path("model")).unwrap().score(&rows).unwrap();
    assert!((0.5 * scores.iter().sum::<f64>() / costs[2] - 1.0).abs() < 1e-12);
}
