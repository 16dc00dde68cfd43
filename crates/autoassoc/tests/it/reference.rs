//! Against values that were computed independently, with JAX and NumPy.

use autoassoc::analysis::{EndOfLearning, Hessian, Pca};
use autoassoc::api::{Analysis, Differentiable, Iterate, Trained};
use autoassoc::data::Part;
use autoassoc::numerics::linalg::max_abs;
use serde_json::{Value, json};

use crate::support::{dataset, dense, fixture, split};

fn entries(name: &str) -> Vec<Value> {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

/// Every number in a nest of lists, and of layers with a weight and a bias.
fn flat(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(flat).collect(),
        Value::Object(_) => [flat(&value["weight"]), flat(&value["bias"])].concat(),
        _ => value.as_f64().into_iter().collect(),
    }
}

#[track_caller]
fn assert_matches(found: &[f64], expected: &Value) {
    let expected = flat(expected);
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= 1e-10 * max_abs(&expected)),
        "{found:?} is not {expected:?}"
    );
}

#[test]
fn both_engines_match_the_reference_points() {
    let points = entries("points.json");
    assert_eq!(points.len(), 6);
    for (point, engine) in points.iter().flat_map(|point| [(point, "burn"), (point, "fused")]) {
        let (layers, activations) = (point["layers"].as_array().unwrap(), point["activations"].as_array().unwrap());
        let widths: Vec<usize> = layers.iter().map(|layer| layer["weight"].as_array().unwrap().len()).collect();
        let code = layers.len() / 2 - 1;
        let own = json!({
            "bottleneck": widths[code], "hidden": widths[..code], "bias": !layers[0]["bias"].is_null(),
            "activation": activations[0], "bottleneck_activation": activations[code],
            "output": activations[layers.len() - 1],
        });
        let model = dense(own, json!({ "weight_decay": point["weight_decay"], "engine": engine }), (4, None));
        let split = split(&dataset(point["dataset"].clone()), json!({ "scale": point["scale"] }), &Part::default());
        let at = Iterate::new(&mut *model.problem(&split.train), flat(&point["layers"]));
        assert_matches(&[at.value.cost], &point["cost"]);
        assert_matches(&[at.value.objective], &point["objective"]);
        assert_matches(&at.gradient, &point["gradient"]);

        let run = Trained::new(model, at.params, split);
        let value = |analysis: &dyn Analysis, name| Vec::from_iter(analysis.analyse(&run).unwrap().get(name).number());
        assert_matches(&value(&EndOfLearning {}, "eol_residual"), &point["eol_residual"]);
        assert_matches(&value(&Pca {}, "pca_angle"), &point["pca_angle"]);
        let (_, spectrum) = &Hessian::default().analyse(&run).unwrap().tables[0];
        assert_matches(&spectrum.numbers("eigenvalue", &spectrum.rows()), &point["hessian_eigenvalues"]);
    }
}

#[test]
fn floors_match_the_reference() {
    let is_bundled = |entry: &Value| autoassoc::plugins().datasets.schemas().any(|(kind, _)| entry["dataset"] == kind);
    let entries: Vec<Value> = entries("pca_floors.json").into_iter().filter(is_bundled).collect();
    assert!(entries.len() >= 8);
    for entry in entries {
        let split = split(&dataset(entry["dataset"].clone()), json!({ "scale": entry["scale"] }), &Part::default());
        for (bottleneck, floor) in entry["pca_floor"].as_object().unwrap() {
            assert_matches(
                &[split.train.spectrum(entry["bias"] == true).unwrap().floor(bottleneck.parse().unwrap())],
                floor,
            );
        }
    }
}
