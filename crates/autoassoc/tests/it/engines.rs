//! The fused engine against burn's autodiff, and both against differences.

use std::sync::Arc;

use autoassoc::api::{Batch, BatchEngine, BatchStep, Differentiable, Iterate, Problem, Slots};
use autoassoc::numerics::linalg::{add_scaled, norm};
use autoassoc::numerics::{Matrix, Noise, TrainingData, random};
use autoassoc_numerics::Real;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::{Lab, dense, numbers, seeded, texts};

#[derive(Clone, Debug)]
struct Case {
    own: Value,
    common: Value,
    shape: (usize, usize),
    targets: Option<usize>,
    seed: u64,
}

impl Case {
    /// The fused and the autodiff problem, a point and a direction.
    fn problems(&self) -> ([Box<dyn Problem>; 2], Vec<f64>, Vec<f64>) {
        let mut generator = random::stream(self.seed, "test");
        let mut draw =
            |columns| Matrix::from_fn(self.shape.0, columns, |_, _| 0.5 + 0.5 * random::normal(&mut generator).tanh());
        let data = Arc::new(TrainingData::new(draw(self.shape.1), self.targets.map(draw)));
        let model = dense(self.own.clone(), self.common.clone(), (self.shape.1, self.targets));
        let params = model.initial_params(&data, self.seed).unwrap();
        let direction = random::normals(&mut generator, params.len());
        ([model.training_problem(&data).unwrap(), model.reference_problem(&data)], params, direction)
    }
}

/// Widths and row counts on both sides of every tile and block size.
fn cases(
    activations: &'static [&'static str],
    costs: &'static [&'static str],
    scales: &'static [f64],
) -> impl Strategy<Value = Case> {
    let network = (
        1..10_usize,
        prop::collection::vec(9..36_usize, 0..3),
        select(activations),
        select(activations),
        any::<[bool; 4]>(),
    );
    let data = (select(&[1, 2, 7, 33, 150, 700][..]), 1..40_usize, prop::option::weighted(0.2, 1..7_usize));
    let common = (select(costs), select(&[0.0, 0.3][..]), select(scales));
    (network, data, common, 0..1000_u64).prop_map(|(network, (rows, features, targets), (cost, decay, scale), seed)| {
        let (bottleneck, hidden, activation, code, [bias, tied, squashed, bypass]) = network;
        let own = json!({
            "bottleneck": bottleneck,
            "hidden": hidden,
            "activation": activation,
            "bottleneck_activation": code,
            "bias": bias,
            "bypass": bypass,
            "tied": tied && targets.is_none(),
            "output": if squashed || cost == "cross_entropy" { "sigmoid" } else { "identity" },
        });
        let common = json!({ "cost": cost, "weight_decay": decay, "init_scale": scale, "perturbation": 0.1 });
        Case { own, common, shape: (rows, features), targets, seed }
    })
}

fn distance(first: &[f64], second: &[f64]) -> f64 {
    norm(&first.iter().zip(second).map(|(a, b)| a - b).collect::<Vec<_>>())
}

fn assert_engines_agree(case: &Case) {
    let ([mut fused, mut burn], params, direction) = case.problems();
    let results = |problem: &mut dyn Problem| {
        let at = Iterate::new(problem, params.clone());
        let [mut product, mut normal, mut batch] = [(); 3].map(|()| vec![0.0; params.len()]);
        problem.hessian_product(&params, &direction, &mut product);
        if let Some(squares) = problem.gauss_newton() {
            squares.gauss_newton_product(&params, &direction, &mut normal);
        }
        let rows: Vec<usize> = (0..case.shape.0).rev().step_by(3).collect();
        problem.mini_batches().unwrap().batch_gradient(&params, &rows, &mut batch);
        let moments = problem.separable().map(|separable| separable.moments(&params));
        let moments = moments.iter().flat_map(|m| {
            [&m.gram, &m.cross]
                .into_iter()
                .flat_map(|matrix| matrix.col_iter().flat_map(|column| column.iter()))
                .chain(&m.hidden_mean)
        });
        let noisy = match problem.batch_engine().unwrap() {
            BatchEngine::F32(engine) => noisy_step(engine, &params, case.shape.0),
            BatchEngine::F64(engine) => noisy_step(engine, &params, case.shape.0),
        };
        let alone = problem.value(&params);
        let values = vec![at.value.objective, at.value.cost, alone.objective, alone.cost];
        [values, at.gradient, product, normal, batch, moments.copied().collect(), noisy]
    };
    let (ours, theirs) = (results(&mut *fused), results(&mut *burn));
    let allowed = if case.common["precision"] == "f32" { 1e-5 } else { 1e-12 };
    for (part, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
        // A result that cancels to nearly nothing is held to the data's scale.
        let (error, size) = (distance(ours, theirs), norm(theirs));
        assert!(error <= allowed * (size + fused.data().energy()), "part {part}: {error:e} of {size:e}");
    }
}

/// The gradient that a step on every row with noise hands to its update, and then the cost that it returns.
fn noisy_step<T: Real>(engine: &mut dyn BatchStep<T>, params: &[f64], rows: usize) -> Vec<f64> {
    let [mut params, mut first, mut second] =
        [1.0, 0.0, 0.0].map(|factor| params.iter().map(|param| T::of(factor * param)).collect::<Vec<T>>());
    let (rows, noise): (Vec<usize>, _) = ((0..rows).collect(), Noise { deviation: 0.2, masking: 0.1, key: 5 });
    let slots = Slots { start: 0, params: &mut params, first: &mut first, second: &mut second };
    let cost = engine.step(slots, Batch { rows: &rows, weight: 1.5, noise }, &|slots, gradient| {
        slots.first.iter_mut().zip(gradient).for_each(|(sum, &slope)| *sum += slope);
    });
    first.into_iter().map(T::widen).chain([cost]).collect()
}

/// Adds each of the three penalties that is wanted.
fn penalise(case: &mut Case, wanted: [bool; 3]) {
    let decays: Vec<f64> = (0..case.own["bottleneck"].as_u64().unwrap()).map(|unit| 0.1 * unit as f64).collect();
    let penalties = [
        json!({ "kind": "contraction", "strength": 0.7 }),
        json!({ "kind": "unit_decay", "decays": decays }),
        json!({ "kind": "sparsity", "strength": 0.2 }),
    ];
    case.common["penalties"] =
        penalties.into_iter().zip(wanted).filter(|(_, wanted)| *wanted).map(|(penalty, _)| penalty).collect();
}

const ALL: [&str; 7] = ["identity", "sigmoid", "tanh", "relu", "softplus", "silu", "gelu"];
const SMOOTH: [&str; 6] = ["identity", "sigmoid", "tanh", "softplus", "silu", "gelu"];
const COSTS: [&str; 5] = ["squared", "squared", "absolute", "huber", "cross_entropy"];

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn the_engines_agree(case in cases(&ALL, &COSTS, &[1.0])) {
        assert_engines_agree(&case);
    }

    #[test]
    fn the_engines_agree_with_penalties(mut case in cases(&ALL, &COSTS, &[1.0]), wanted: [bool; 3]) {
        penalise(&mut case, wanted);
        assert_engines_agree(&case);
    }

    #[test]
    fn the_engines_agree_in_f32(mut case in cases(&ALL, &COSTS, &[1.0]), wanted: [bool; 3]) {
        penalise(&mut case, wanted);
        case.common["precision"] = "f32".into();
        assert_engines_agree(&case);
    }

    #[test]
    fn the_engines_agree_on_linear_networks_which_see_only_the_factor(
        mut case in cases(&["identity"], &["squared"], &[1.0]),
    ) {
        case.own["output"] = "identity".into();
        assert_engines_agree(&case);
    }

    #[test]
    fn the_engines_agree_on_an_output_layer_over_one_or_two_units(
        mut case in cases(&ALL, &["squared"], &[1.0]),
        units in 1..3,
        is_deep: bool,
    ) {
        (case.own["bottleneck"], case.own["output"]) = (json!(units), "identity".into());
        case.own["hidden"] = if is_deep { json!([2, 5]) } else { json!([]) };
        assert_engines_agree(&case);
    }

    #[test]
    fn the_engines_agree_where_units_are_saturated(
        mut case in cases(&["sigmoid", "tanh"], &["squared"], &[30.0, 100.0]),
    ) {
        // With larger weights, or more such layers, the rounding of a weighted sum alone would exceed 1e-12.
        (case.own["hidden"], case.own["output"], case.own["bypass"]) = (json!([]), "identity".into(), false.into());
        assert_engines_agree(&case);
    }

    #[test]
    fn gradients_and_hessian_products_are_derivatives(
        mut case in cases(&SMOOTH, &["squared", "cross_entropy"], &[1.0]),
        term in 0..4,
    ) {
        match term {
            0 => penalise(&mut case, [true, true, false]),
            1 => {
                penalise(&mut case, [false, false, true]);
                (case.own["bottleneck_activation"], case.own["bypass"]) = ("sigmoid".into(), false.into());
            }
            2 => {
                case.common["cost"] = "nested".into();
                case.own["hidden"] = json!([]);
                (case.own["output"], case.own["bypass"]) = ("identity".into(), false.into());
            }
            _ => {}
        }
        let ([mut problem, _], params, direction) = case.problems();
        let step = 1e-5 / norm(&direction);
        let [at, ahead, behind] = [0.0, step, -step].map(|length| {
            let mut point = params.clone();
            add_scaled(&mut point, length, &direction);
            Iterate::new(&mut *problem, point)
        });
        let slope = (ahead.value.objective - behind.value.objective) / (2.0 * step);
        let size = (norm(&at.gradient) + at.value.objective.abs()) * norm(&direction);
        prop_assert!((slope - autoassoc::numerics::linalg::dot(&at.gradient, &direction)).abs() < 1e-8 * size);
        let mut product = vec![0.0; params.len()];
        problem.hessian_product(&params, &direction, &mut product);
        let pairs = ahead.gradient.iter().zip(&behind.gradient);
        let difference: Vec<f64> = pairs.map(|(a, b)| (a - b) / (2.0 * step)).collect();
        prop_assert!(distance(&product, &difference) < 1e-7 * (norm(&product) + size));
    }
}

#[test]
fn the_engines_agree_on_layers_that_outgrow_the_cache() {
    for (precision, tied) in [("f64", false), ("f32", true)] {
        let own = json!({ "bottleneck": 9, "hidden": [601, 150], "activation": "silu", "bypass": true, "tied": tied });
        let mut case = Case {
            own,
            common: json!({ "precision": precision, "weight_decay": 0.3 }),
            shape: (650, 530),
            targets: None,
            seed: 0,
        };
        penalise(&mut case, [true, true, false]);
        assert_engines_agree(&case);
    }
}

#[test]
fn costs_and_penalties_have_the_values_that_their_formulas_give() {
    // One pattern x = (1, 3) through A = [1 1; 0 1] and B = I gives codes (4, 3) and residuals (3, 0).
    let data = Arc::new(TrainingData::new(Matrix::from_fn(1, 2, |_, j| [1.0, 3.0][j]), None));
    let cases = [
        (json!({}), 4.5),
        (json!({ "cost": "absolute" }), 3.0),
        (json!({ "cost": { "kind": "huber", "delta": 2.0 } }), 4.0),
        (json!({ "cost": "nested" }), 9.0 + 4.5),
        (json!({ "weight_decay": 2.0 }), 4.5 + 5.0),
        (json!({ "penalties": [{ "kind": "unit_decay", "decays": [2.0, 10.0] }] }), 4.5 + 3.0 + 10.0),
        (json!({ "penalties": [{ "kind": "sparsity", "strength": 2.0 }] }), 4.5 + 14.0),
        (json!({ "penalties": [{ "kind": "contraction", "strength": 2.0 }] }), 4.5 + 3.0),
    ];
    for (common, objective) in cases {
        let model =
            dense(json!({ "bottleneck": 2, "activation": "identity", "bias": false }), common.clone(), (2, None));
        let value = Iterate::new(&mut *model.problem(&data), vec![1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0]).value;
        assert!((value.objective - objective).abs() < 1e-14 && (value.cost - 4.5).abs() < 1e-14, "{common}: {value:?}");
    }
}

#[test]
fn the_cross_check_refuses_a_wrong_gradient_or_cost() {
    let data = Arc::new(TrainingData::new(Matrix::from_fn(20, 3, |i, j| ((i * 5 + j * j) % 7) as f64), None));
    let model = dense(json!({ "bottleneck": 2 }), json!({}), (3, None));
    let at = Iterate::new(&mut *model.problem(&data), model.initial_params(&data, 0).unwrap());
    model.cross_check(&data, &at).unwrap();
    let (mut wrong_gradient, mut wrong_cost) = (at.clone(), at);
    wrong_gradient.gradient[3] += 1e-6;
    wrong_cost.value.cost *= 1.0 + 1e-9;
    assert!(model.cross_check(&data, &wrong_gradient).unwrap_err().message.contains("gradient"));
    assert!(model.cross_check(&data, &wrong_cost).unwrap_err().message.contains("cost"));
}

#[test]
fn runs_that_end_on_a_kink_are_cross_checked() {
    let runs = Lab::new().run(
        "seeds = 6\nanalysis = []\ndataset = { kind = 'iris' }\noptimizer = { kind = 'lbfgs', max_steps = 1500 }\n\
         model = { bottleneck = 2, activation = ['identity', 'relu'], cost = ['absolute', 'squared'] }",
    );
    assert!(
        texts(&runs, "stop").contains(&"stalled".to_owned()) && !texts(&runs, "stop").contains(&"failed".to_owned())
    );
}

#[test]
fn every_simd_level_gives_the_same_answer_up_to_rounding() {
    let lab = Lab::new();
    let best = lab.run(
        "analysis = []\ndataset = { kind = 'breast_cancer' }\noptimizer = { kind = 'gd', max_steps = 20 }\n\
         model = { bottleneck = [2, 9], hidden = [[], [17]], activation = ['sigmoid', 'tanh', 'softplus'] }",
    );
    for level in ["portable", "avx2"] {
        assert!(
            lab.command(&format!("run e.toml --out {level}"))
                .env("AUTOASSOC_SIMD", level)
                .output()
                .unwrap()
                .status
                .success()
        );
        let capped = lab.table(&format!("{level}/runs"));
        assert!(numbers(&capped, "cost").iter().zip(numbers(&best, "cost")).all(|(a, b)| (a / b - 1.0).abs() < 1e-12));
    }
    assert_eq!(texts(&lab.table("portable/runs"), "simd")[0], "portable");
}

#[test]
fn a_capped_simd_level_gives_the_same_bits_on_every_machine_that_has_it() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "analysis = []\ndataset = { kind = 'gaussian', features = 20, noise = 0.1 }\nmodel = { bottleneck = 3 }\n\
         optimizer = { kind = ['adam', 'lbfgs'], max_steps = 30 }",
    );
    assert!(lab.command("run e.toml --out out").env("AUTOASSOC_SIMD", "portable").output().unwrap().status.success());
    assert_eq!(numbers(&lab.table("out/runs"), "cost"), [2010.0614142202403, 374.1375979408223]);
}
