//! The tests that every optimizer, model and analysis must pass, built in or not.

use std::sync::Arc;

use autoassoc_api::{
    Choice, Differentiable, Error, Iterate, Model, Request, Result, Settings, Split, Trained, TrainingData, random,
};
use autoassoc_core::{BurnModel, DataShape, Estimator, FittingRows};
use autoassoc_data::{DataSettings, Part, Scale, Splitter};
use autoassoc_experiment::Plugins;
use autoassoc_numerics::linalg::{add_scaled, dot, norm};
use autoassoc_optim::executor::{Stop, Stopping, Training, TrainingSettings, train};
use serde_json::{Value, json};

/// Tests every registered optimizer, model kind and analysis at its default settings, and names the first that fails.
///
/// A model kind is given `bottleneck = 2` if it has that setting. A plugin with any other required setting is
/// an error here; test it with [`optimizer`], [`model`] or [`analysis`].
pub fn check_all(plugins: &Plugins) -> Result<()> {
    for (name, _) in plugins.optimizers.schemas() {
        optimizer(plugins, &name.into()).map_err(|error| error.within(format!("optimizer `{name}`")))?;
    }
    for (name, schema) in plugins.parts.models.schemas() {
        let settings = schema["properties"].get("bottleneck").map(|_| ("bottleneck".to_owned(), 2.into()));
        model(plugins, &Choice { kind: name.into(), settings: settings.into_iter().collect() })
            .map_err(|error| error.within(format!("model `{name}`")))?;
    }
    for (name, _) in plugins.analyses.schemas() {
        analysis(plugins, &name.into()).map_err(|error| error.within(format!("analysis `{name}`")))?;
    }
    Ok(())
}

/// An optimizer must train each model that it says it supports, repeatably, report the true value and gradient,
/// and take a linear network to the PCA floor.
pub fn optimizer(plugins: &Plugins, choice: &Choice) -> Result<()> {
    let optimizer = plugins.optimizers.build(choice)?;
    let cases: Vec<Case> =
        zoo(plugins)?.into_iter().filter(|case| optimizer.supports(case.model.description()).is_ok()).collect();
    require(!cases.is_empty(), "it supports none of the usual models")?;
    for case in cases {
        let run = |max_steps| {
            case.train(&TrainingSettings {
                stages: vec![(optimizer.clone(), Stopping { max_steps, epochs: None, tolerance: 1e-10 })],
                monitoring: Default::default(),
            })
        };
        let check = || {
            let (start, first, second) = (run(0)?, run(30)?, run(30)?);
            require(
                first.stop != Stop::Diverged && first.at.value.objective < start.at.value.objective,
                "30 steps do not lower the objective",
            )?;
            require(first.at.params == second.at.params, "two runs from one seed differ")?;
            let fresh = Iterate::new(&mut *case.model.problem(&case.split.train), first.at.params.clone());
            require(
                fresh.value == first.at.value && fresh.gradient == first.at.gradient,
                "the iterate's value or gradient is not that of its parameters",
            )?;
            let description = case.model.description();
            if description.is_linear() && description.objective.is_plain() {
                let floor = case.split.train.spectrum(description.has_bias())?.floor(description.bottleneck);
                let gap = run(20_000)?.at.value.cost / floor - 1.0;
                require(
                    (-1e-12..1e-3).contains(&gap),
                    &format!("after 20,000 steps the gap to the PCA floor is {gap:.1e}"),
                )?;
            }
            Ok(())
        };
        check().map_err(|error: Error| error.within(&case.name))?;
    }
    Ok(())
}

/// A model's rows must not affect one another. A network's gradient must be that of its objective, in f64, and a closed
/// form's fit must be repeatable.
pub fn model(plugins: &Plugins, choice: &Choice) -> Result<()> {
    let estimator = Estimator::new(&plugins.parts, choice, &Settings::new(), DataShape::table(4))?;
    if estimator.network().is_none() {
        let split = iris(plugins, Scale::Standard)?;
        let [weights, again] = [(); 2].map(|()| estimator.solve(vec![], FittingRows::of(&split, 0)));
        let weights = weights?;
        require(weights.params == again?.params, "two fits from one seed differ")?;
        return check_rows(&*estimator.model(&weights.solved, None), &weights.params, &split.train);
    }
    let case = Case::new(plugins, choice, json!({ "weight_decay": 0.1, "perturbation": 0.1 }))?;
    let (data, params) = (&case.split.train, case.start()?);
    check_rows(&*case.model, &params, data)?;

    let mut problem = case.model.reference_problem(data);
    let (at, direction) = (
        Iterate::new(&mut *problem, params.clone()),
        random::normals(&mut random::stream(0, "conformance"), params.len()),
    );
    let mut objective = |length: f64| {
        let mut moved = params.clone();
        add_scaled(&mut moved, length, &direction);
        Iterate::new(&mut *problem, moved).value.objective
    };
    let error = (objective(1e-6) - objective(-1e-6)) / 2e-6 - dot(&at.gradient, &direction);
    require(
        error.abs() < 1e-8 * norm(&at.gradient) * norm(&direction),
        "its gradient is not its objective's slope; is some step in f32?",
    )
}

fn check_rows(model: &dyn Model, params: &[f64], data: &TrainingData) -> Result<()> {
    let (all, few) = (model.forward(params, data.inputs()), model.forward(params, data.inputs().subrows(3, 2)).output);
    require(all.output.shape() == data.inputs().shape(), "its output is not shaped like its input")?;
    let code_shape = (data.rows(), model.description().bottleneck);
    require(all.codes.is_none_or(|codes| codes.shape() == code_shape), "it has not as many codes as its bottleneck")?;
    let difference = (all.output.subrows(3, 2) - &few).norm_max();
    require(difference <= 1e-12 * few.norm_max(), "a row's output depends on the other rows")
}

/// An analysis must succeed on any model, repeatably, and give only the outputs that it declares, in their types.
pub fn analysis(plugins: &Plugins, choice: &Choice) -> Result<()> {
    let analysis = plugins.analyses.build(choice)?;
    for case in zoo(plugins)? {
        let params = case.start()?;
        let run = Trained::new(case.model, params, case.split);
        let check = || {
            let (first, second) = (analysis.analyse(&run)?, analysis.analyse(&run)?);
            require(
                first.values == second.values && first.tables == second.tables,
                "it finds different things in one run",
            )?;
            for (name, cell) in &first.values {
                let is_declared = |output: &autoassoc_api::Output| {
                    output.name == *name && cell.cell_type().is_none_or(|found| found == output.cell_type)
                };
                require(
                    analysis.outputs().iter().any(is_declared),
                    &format!("`{name}` is not declared, or not with its type"),
                )?;
            }
            let has_findings = first.values.iter().any(|(_, cell)| !cell.is_null()) || !first.tables.is_empty();
            require(has_findings || !first.notes.is_empty(), "it gives neither a finding nor a reason")
        };
        check().map_err(|error| error.within(&case.name))?;
    }
    Ok(())
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::failure(otherwise)) }
}

fn iris(plugins: &Plugins, scale: Scale) -> Result<Split> {
    let iris = plugins.datasets.build(&"iris".into())?.load(&Request::default())?;
    Splitter::new(Arc::new(iris), DataSettings { scale, ..DataSettings::default() })?.split(&Part::default())
}

/// A network on iris.
struct Case {
    name: String,
    model: Arc<BurnModel>,
    split: Arc<Split>,
}

impl Case {
    fn new(plugins: &Plugins, kind: &Choice, common: Value) -> Result<Self> {
        let scale = if kind.settings.contains_key("output") { Scale::Minmax } else { Scale::Standard };
        let name = format!("on {} {common}", kind.to_value());
        let settings = serde_json::from_value(common).map_err(Error::failure)?;
        let model = BurnModel::new(&plugins.parts, kind, settings, DataShape::table(4))?;
        Ok(Self { name, model: Arc::new(model), split: Arc::new(iris(plugins, scale)?) })
    }

    fn start(&self) -> Result<Vec<f64>> {
        self.model.initial_params(&self.split.train, 0)
    }

    fn train(&self, schedule: &TrainingSettings) -> Result<Training> {
        train(&mut *self.model.problem(&self.split.train), self.start()?, schedule, 0, &mut ())
    }
}

/// Models that between them need every capability, and lack every one.
fn zoo(plugins: &Plugins) -> Result<Vec<Case>> {
    let cases = [
        (json!({ "activation": "identity" }), json!({})),
        (json!({ "activation": "identity", "bias": false }), json!({ "weight_decay": 5.0 })),
        (json!({ "activation": "identity", "tied": true }), json!({})),
        (json!({ "activation": "sigmoid" }), json!({ "weight_decay": 0.1, "engine": "burn" })),
        (json!({ "activation": "tanh", "hidden": [3] }), json!({})),
        (json!({ "activation": "silu", "hidden": [3], "bypass": true }), json!({})),
        (json!({ "activation": "relu" }), json!({ "cost": "huber" })),
        (json!({ "activation": "softplus", "output": "sigmoid" }), json!({ "cost": "cross_entropy" })),
    ];
    let case = |(own, common): (Value, Value)| {
        let mut settings = own.as_object().cloned().unwrap_or_default();
        settings.insert("bottleneck".into(), 2.into());
        Case::new(plugins, &Choice { kind: "dense".into(), settings }, common)
    };
    cases.into_iter().map(case).collect()
}
