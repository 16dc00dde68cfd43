//! The convolutional model, beside PyTorch and through the commands.

use autoassoc::api::{Dataset, Matrix, Model};
use autoassoc::models::{BurnModel, DataShape, Grid, ModelSettings};
use autoassoc::{Autoencoder, plugins};
use serde_json::json;

use crate::support::{Lab, assert_has, csv, numbers, texts};

#[test]
fn its_cost_is_pytorchs_on_a_colour_image_and_on_a_signal() {
    // From conv2d, linear and conv_transpose2d of PyTorch 2.16 in f64, with the same weights in the same order.
    let expected = [68.80508115793643, 9.180661163601318];
    let grids = [
        Grid { channels: 3, height: 7, width: 6, is_channels_last: true },
        Grid { channels: 2, height: 1, width: 9, is_channels_last: false },
    ];
    for (grid, expected) in grids.into_iter().zip(expected) {
        let kind =
            serde_json::from_value(json!({ "kind": "convolutional", "bottleneck": 2, "filters": [4, 5] })).unwrap();
        let inputs = grid.channels * grid.height * grid.width;
        let shape = DataShape { grid: Some(grid), ..DataShape::table(inputs) };
        let model = BurnModel::new(&plugins().parts, &kind, ModelSettings::default(), shape).unwrap();
        let params: Vec<f64> =
            (0..model.description().size()).map(|index| 0.3 * ((index * index) as f64).sin()).collect();
        let rows = Matrix::from_fn(2, inputs, |row, column| ((row * inputs + column) as f64).cos());
        let cost = model.cost(&params, rows.as_ref(), rows.as_ref());
        assert!((cost / expected - 1.0).abs() < 1e-12, "{cost}, {expected}");
    }
}

#[test]
fn it_beats_pca_on_a_moving_spot_and_its_saved_model_projects_as_the_run_did() {
    let lab = Lab::new();
    let rows = Matrix::from_fn(200, 63, |row, cell| {
        let centre = [3.0 + 2.5 * (1.3 * row as f64).sin(), 4.0 + 3.0 * (0.77 * row as f64).cos()];
        (-0.4 * (((cell / 9) as f64 - centre[0]).powi(2) + ((cell % 9) as f64 - centre[1]).powi(2))).exp()
    });
    lab.write("spots.csv", csv(&Dataset::new(rows.clone())));
    let runs = lab.run(
        "analysis = { kind = 'pca' }\ndataset = { kind = 'file', path = 'spots.csv', image_width = 9, scale = 'none' }\n\
         model = { kind = 'convolutional', bottleneck = 2, filters = [8, 8], precision = 'f32', projection_steps = [0, 3] }\n\
         optimizer = { kind = 'adam', lr = 0.01, batch_size = 25, max_steps = 800 }",
    );
    let costs = numbers(&runs, "cost");
    assert!(costs[1] < costs[0] && costs[0] < 0.5 * numbers(&runs, "pca_floor")[0], "{costs:?}");
    lab.ok(&format!("export out --run {} -o model.safetensors", texts(&runs, "run_id")[1]));
    let model = Autoencoder::load(lab.path("model.safetensors")).unwrap();
    let decoded = model.decode(&model.encode(&rows).unwrap()).unwrap();
    assert!((0.5 * (decoded - &rows).squared_norm_l2() / costs[1] - 1.0).abs() < 1e-8);
    lab.ok("apply model.safetensors spots.csv -o codes.csv");
    assert_has(&lab.read("codes.csv"), &["code_2", "reconstructed_x63"]);
    assert_has(&lab.refused("decode model.safetensors codes.csv -o images.npy"), &[".csv or .parquet"]);
}

#[test]
fn an_even_kernel_is_refused_before_training() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "dataset = { kind = 'digits' }\nmodel = { kind = 'convolutional', bottleneck = 2, kernel_size = 4 }",
    );
    assert_has(&lab.refused("plan e.toml"), &["e.toml:2", "must be odd"]);
}
