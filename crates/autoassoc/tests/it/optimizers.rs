//! The optimizers and the loop that runs them.

use autoassoc::api::{
    Analysis, Findings, Iterate, Optimizer, Output, Problem, Progress, Result, Stepper, Trained, outputs,
};
use autoassoc::burn::module::Module;
use autoassoc::burn::nn::{Linear, LinearConfig};
use autoassoc::burn::tensor::Tensor;
use autoassoc::burn::{self};
use autoassoc::models::activation::Tanh;
use autoassoc::models::{Autoassociator, ModelKind, Network, Shape};
use autoassoc::runner::{Options, Plan};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{Lab, assert_has, numbers, texts};

#[test]
fn every_built_in_plugin_conforms() {
    autoassoc::conformance::check_all(&autoassoc::plugins()).unwrap();
}

/// Moves, and claims a gradient that it has not computed; or panics.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Careless {
    panics: bool,
}

impl Optimizer for Careless {
    fn start(&self, _: &mut dyn Problem, _: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(*self))
    }
}

impl Stepper for Careless {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        assert!(!self.panics, "on purpose");
        at.evaluate(problem);
        autoassoc::numerics::linalg::add_scaled(&mut at.params, -1e-4, &at.gradient);
        Ok(Progress::Evaluated)
    }
}

#[test]
fn the_conformance_suite_catches_a_careless_optimizer() {
    let mut plugins = autoassoc::plugins();
    plugins.optimizers.add::<Careless>("careless");
    assert_has(
        &autoassoc::conformance::optimizer(&plugins, &"careless".into()).unwrap_err().message,
        &["is not that of its parameters"],
    );
}

fn run_with(
    plugins: &autoassoc::Plugins,
    lab: &Lab,
    experiment: &str,
    options: &Options,
) -> Result<autoassoc::runner::Finished> {
    let plan = Plan::new(&autoassoc::Experiment::from_file(lab.write("e.toml", experiment)), plugins, 1)?;
    autoassoc::runner::run(&plan, &lab.path("out"), options)
}

#[test]
fn a_run_that_fails_is_a_row_and_the_others_go_on() {
    let (lab, mut plugins) = (Lab::new(), autoassoc::plugins());
    plugins.optimizers.add::<Careless>("careless");
    let experiment = "seeds = 3\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 1 }\n\
                      optimizer = { kind = ['careless', 'lbfgs'], panics = [true, false], max_steps = 3 }";
    let stopped = run_with(&plugins, &lab, experiment, &Options { max_failures: Some(1), ..Options::default() });
    assert_has(&stopped.err().unwrap().message, &["stopped after 2 failed runs"]);
    assert_eq!(run_with(&plugins, &lab, experiment, &Options::default()).unwrap().tally.failed, 6);
    let runs = lab.table("out/runs");
    assert_eq!(texts(&runs, "stop"), [["failed"; 6].as_slice(), &["max_steps"; 3]].concat());
    assert_has(&texts(&runs, "error")[0], &["differs from autodiff's"]);
    assert_has(&texts(&runs, "error")[3], &["panicked: on purpose"]);
    assert!(runs.get("cost", 0).is_null() && runs.get("verdict", 3).is_null());
}

/// A model kind with nothing but a forward pass.
#[derive(Deserialize, JsonSchema)]
struct Plain {
    bottleneck: usize,
}

#[derive(Module, Debug)]
struct PlainModule {
    encoder: Linear,
    decoder: Linear,
}

impl Autoassociator for PlainModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.decoder.forward(self.encoder.forward(inputs).tanh())
    }
}

impl ModelKind for Plain {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let layer = |inputs, outputs| LinearConfig::new(inputs, outputs).init(&shape.device);
        Ok(Network::new(
            PlainModule {
                encoder: layer(shape.inputs, self.bottleneck),
                decoder: layer(self.bottleneck, shape.outputs),
            },
            self.bottleneck,
        ))
    }
}

#[test]
fn a_model_with_only_a_forward_pass_trains_to_the_same_minimum_as_its_dense_twin() {
    let (lab, mut plugins) = (Lab::new(), autoassoc::plugins());
    plugins.parts.models.add::<Plain>("plain");
    let experiment = "dataset = { kind = 'iris' }\n\
     model = { kind = ['dense', 'plain'], bottleneck = 1, activation = 'tanh', weight_decay = 1.0 }";
    run_with(&plugins, &lab, experiment, &Options::default()).unwrap();
    let runs = lab.table("out/runs");
    assert_eq!(
        (texts(&runs, "engine"), texts(&runs, "optimizer")),
        (vec!["fused".into(), "burn".into()], vec!["varpro".into(), "lbfgs".into()])
    );
    assert_eq!(texts(&runs, "verdict"), ["minimum", "minimum"]);
    for (column, tolerance) in [("objective", 1e-12), ("hessian_min", 1e-6), ("hessian_max", 1e-8)] {
        let values = numbers(&runs, column);
        assert!((values[1] / values[0] - 1.0).abs() < tolerance, "{column}: {values:?}");
    }
    assert_has(&texts(&runs, "hessian_note")[1], &["differences of gradients"]);
}

#[test]
fn momentum_and_adam_follow_their_equations() {
    // E = ½(ab − 1)², from a = b = 2. The two weights stay equal, so one number follows both.
    let runs = Lab::new().run(
        "analysis = []\ndataset = { kind = 'inline', values = [[1]], scale = 'none' }\n\
         model = { bottleneck = 1, activation = 'identity', bias = false, init = { kind = 'explicit', weights = [2, \
         2] } }\n\
         optimizer = { kind = ['adam', 'gd'], lr = 0.01, momentum = 0.5, nesterov = [false, true], max_steps = 7 }",
    );
    let follow = |update: &dyn Fn(f64, i32, &mut [f64; 2]) -> f64| {
        let mut state = [0.0; 2];
        let weight = (1..=7).fold(2.0, |w: f64, step| w - 0.01 * update((w * w - 1.0) * w, step, &mut state));
        0.5 * (weight * weight - 1.0).powi(2)
    };
    let adam = follow(&|g, step, [m, v]| {
        (*m, *v) = (0.9 * *m + 0.1 * g, 0.999 * *v + 0.001 * g * g);
        *m / (1.0 - 0.9_f64.powi(step)) / ((*v / (1.0 - 0.999_f64.powi(step))).sqrt() + 1e-8)
    });
    let momentum = |nesterov: bool| {
        follow(&|g, _, [v, _]| {
            *v = 0.5 * *v + g;
            if nesterov { g + 0.5 * *v } else { *v }
        })
    };
    assert!(
        numbers(&runs, "cost")
            .iter()
            .zip([adam, momentum(false), momentum(true)])
            .all(|(found, cost)| (found / cost - 1.0).abs() < 1e-12)
    );
}

#[test]
fn the_default_rate_descends_on_raw_digits_in_full_and_mini_batches() {
    let lab = Lab::new();
    let runs = lab.run(
        "analysis = []\ndataset = { kind = 'digits', scale = ['none', 'standard'] }\n\
         model = { bottleneck = 4, activation = ['identity', 'sigmoid'] }\n\
         optimizer = [{ kind = 'gd', max_steps = 60 }, { kind = 'gd', max_steps = 60, batch_size = 128 }]",
    );
    let curves = lab.table("out/curves");
    assert_eq!(texts(&runs, "stop"), ["max_steps"; 8]);
    for rows in curves.groups(&["run_id"], &curves.rows()).into_values() {
        let costs = curves.numbers("cost", &rows);
        assert!(costs[costs.len() - 1] < costs[0]);
    }
}

#[test]
fn recording_changes_nothing_about_a_mini_batch_run() {
    let runs = Lab::new().run(
        "analysis = []\ndataset = { kind = 'wine' }\nmodel = { bottleneck = 2 }\n\
         optimizer = { kind = 'adam', batch_size = 50, max_steps = 41, record_every = [1, 1000] }",
    );
    assert_eq!((runs.get("cost", 0), runs.get("evaluations", 0)), (runs.get("cost", 1), runs.get("evaluations", 1)));
}

#[test]
fn each_way_of_stopping_has_its_name() {
    let lab = Lab::new();
    let runs = lab.run(
        "dataset = { kind = 'wine', validation_fraction = 0.7 }\n\
         model = { bottleneck = 3, hidden = [20], decoder_hidden = [], activation = 'tanh' }\noptimizer = [\n\
         { name = 'diverged', kind = 'gd', lr = 10.0 },\n\
         { name = 'max_steps', kind = 'lbfgs', max_evaluations = 5 },\n\
         { name = 'converged', kind = 'lbfgs', tolerance = 1e-2 },\n\
         { name = 'target', target_gap = 0.01 },\n\
         { name = 'timeout', kind = 'adam', time_limit = 1e-9 },\n\
         { name = 'early', kind = 'lbfgs', patience = 10 }]",
    );
    assert_eq!(texts(&runs, "stop"), texts(&runs, "optimizer_name"));
    let row = |stop: &str| texts(&runs, "stop").iter().position(|other| other == stop).unwrap();
    assert!(runs.get("cost", row("diverged")).is_null() && runs.get("verdict", row("diverged")).is_null());
    assert!((0.0..0.01).contains(&runs.number("pca_gap", row("target")).unwrap()));
    let curves = lab.table("out/curves");
    let seen = curves.numbers(
        "validation_cost",
        &curves.groups(&["run_id"], &curves.rows())[&vec![runs.get("run_id", row("early"))]],
    );
    assert!(seen.iter().all(|&cost| runs.number("validation_cost", row("early")).unwrap() <= cost));
}

#[test]
fn patience_keeps_the_best_weights_and_the_true_reason_for_stopping() {
    let runs = Lab::new().run(
        "analysis = []\ndataset = { kind = 'wine', validation_fraction = 0.7 }\n\
         model = { bottleneck = 3, hidden = [20], activation = 'tanh' }\n\
         optimizer = [{ name = 'diverged', kind = 'gd', lr = 10.0, patience = [1, 10] },\n\
         { name = 'max_steps', kind = 'lbfgs', max_steps = 200, patience = 1000 },\n\
         { name = 'early', kind = 'adam', lr = 0.02, batch_size = 8, patience = 110 }]",
    );
    assert_eq!(texts(&runs, "stop"), texts(&runs, "optimizer_name"));
    let steps = |stop: &str| {
        let row = texts(&runs, "stop").iter().position(|other| other == stop).unwrap();
        ["steps", "stopped_step"].map(|name| runs.number(name, row).unwrap())
    };
    assert!(steps("max_steps")[0] < 200.0 && steps("max_steps")[1] == 200.0);
    // A pass over the rows is 7 batches, and validation is due every 11.
    assert_eq!(steps("early")[1] - steps("early")[0], 110.0);
}

/// Counts the bytes of a file, as an optimizer and as an analysis.
#[derive(Clone, Deserialize, JsonSchema)]
struct Length {
    path: std::path::PathBuf,
}

impl Optimizer for Length {
    fn start(&self, problem: &mut dyn Problem, at: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        autoassoc::optim::Adam::default().start(problem, at, seed)
    }
}

impl Analysis for Length {
    fn outputs(&self) -> &'static [Output] {
        outputs![Int "length": "The file's bytes"]
    }

    fn analyse(&self, _: &Trained) -> Result<Findings> {
        let mut findings = Findings::default();
        findings.set("length", self.path.metadata().unwrap().len());
        Ok(findings)
    }
}

#[test]
fn a_changed_file_that_a_plugin_names_makes_new_results() {
    let (lab, mut plugins) = (Lab::new(), autoassoc::plugins());
    plugins.optimizers.add::<Length>("length");
    plugins.analyses.add::<Length>("length");
    let experiment = "dataset = { kind = 'iris' }\nmodel = { bottleneck = 1 }\n\
     analysis = { kind = 'length', path = 'a' }\n\
                      optimizer = { stages = [{ kind = 'length', path = 'o', max_steps = 1 }] }";
    for (analysed, optimized, trained) in [("1", "1", 1), ("22", "1", 0), ("22", "2", 1)] {
        lab.write("a", analysed);
        lab.write("o", optimized);
        assert_eq!(run_with(&plugins, &lab, experiment, &Options::default()).unwrap().tally.trained, trained);
        assert_eq!(numbers(&lab.table("out/runs"), "length"), [analysed.len() as f64]);
    }
}

#[test]
fn an_outside_plugin_is_keyed_by_its_version_or_else_by_the_build() {
    let lab = Lab::new();
    let experiment = "analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 1, activation = 'own' }\n\
     optimizer = { max_steps = 1 }";
    let with = |version: Option<&str>| {
        let mut plugins = autoassoc::plugins();
        match version {
            Some(version) => plugins.parts.activations.add_versioned::<Tanh>("own", version),
            None => plugins.parts.activations.add::<Tanh>("own"),
        }
        run_with(&plugins, &lab, experiment, &Options::default()).unwrap().tally.trained
    };
    assert_eq!([Some("1"), Some("1"), Some("2"), None, None].map(with), [1, 0, 1, 1, 0]);
    let build = autoassoc_tables::checksum(&std::env::current_exe().unwrap()).unwrap();
    let stored =
        std::fs::read_dir(lab.path("out/store")).unwrap().map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
    assert_eq!(stored.filter(|bytes| String::from_utf8_lossy(bytes).contains(&build)).count(), 1);
}

#[test]
fn a_stage_goes_on_from_the_last_as_a_saved_model_does() {
    let lab = Lab::new();
    let common = "analysis = []\ndataset = { kind = 'iris' }\n";
    let first =
        lab.run(&format!("{common}model = {{ bottleneck = 2 }}\noptimizer = {{ kind = 'adam', max_steps = 20 }}"));
    lab.ok(&format!("export out --run {} -o first.safetensors", first.get("run_id", 0)));
    let saved = "model = { bottleneck = 2, init = { kind = 'saved', path = 'first.safetensors' } }";
    let resumed = lab.run(&format!("{common}{saved}\noptimizer = {{ kind = 'lbfgs', max_steps = 5 }}"));
    let stages = "stages = [{ kind = 'adam', max_steps = 20 }, { kind = 'lbfgs', max_steps = 5 }]";
    let staged = lab.run(&format!("{common}model = {{ bottleneck = 2 }}\noptimizer = {{ {stages} }}"));
    assert_eq!((texts(&staged, "optimizer"), numbers(&staged, "steps")), (vec!["adam+lbfgs".into()], vec![25.0]));
    assert_eq!(numbers(&staged, "cost"), numbers(&resumed, "cost"));
}

#[test]
fn variable_projection_is_safe_where_hidden_outputs_lose_rank() {
    // Equal units, dead units, and more units than the data has rank.
    let runs = Lab::new().run(
        "dataset = { kind = 'inline', values = [[1, 2], [2, 4], [4, 8], [7, 14]], scale = 'none' }\nmodel = [\n\
         { bottleneck = 2, activation = ['identity', 'tanh'], bias = false, init = { kind = 'explicit', \
         weights = [0.01, 0.01, 0.01, 0.01, 1, 1, 1, 1] } },\n\
         { bottleneck = 2, activation = 'relu', bias = false, init = { kind = 'explicit', weights = [-1, -1, 1, 0, \
         1, 1, 1, 1] } },\n\
         { bottleneck = 5, activation = 'identity' }]",
    );
    assert_eq!(texts(&runs, "optimizer"), ["varpro"; 4]);
    assert!(numbers(&runs, "cost").iter().all(|&cost| cost < 1e-9), "{:?}", numbers(&runs, "cost"));
    assert!(texts(&runs, "end_of_learning_note").iter().all(|note| note.contains("by construction")));
}
