//! The networks of a detector.

use autoassoc_api::{Result, TrainingData};
use autoassoc_numerics::linalg::centred_if;
use serde_json::{Value, json};

use super::request::Detect;
use crate::experiment::Block;
use crate::question::Subject;

/// The splits that a detector is judged on, where its test rows are drawn at random.
const SEEDS: usize = 5;
const WIDTH: usize = 128;
/// The deviations of the denoisers' noise. Little shows the shape of the normal rows, and much shows their extent.
const NOISES: [f64; 3] = [0.1, 0.3, 1.0];
/// The weight decays for rows with outliers among them, over the root of their number, as chance patterns grow.
const DECAYS: [f64; 3] = [1.0, 2.0, 4.0];

/// The experiment's keys, other than its name and its datasets.
pub fn design(request: &Detect, subjects: &[Subject]) -> Result<Value> {
    let (mut draws_test_rows, mut models) = (false, vec![]);
    for subject in subjects {
        let splitter = subject.splitter()?;
        draws_test_rows |= splitter.has_test() && !splitter.has_fixed_test();
        let model = match request.is_contaminated {
            true => saturating(subject, &super::rows::splits(subject, request.first_seed)?[0].train),
            false => denoiser().set("normalise", subject.needs_normalising().then_some(true)),
        };
        let conditions = (subjects.len() > 1).then(|| json!({ "dataset": subject.name }));
        models.push(model.set(autoassoc_runner::ONLY_WITH, conditions).0);
    }
    let optimizer = if request.is_contaminated { Block::of("varpro").set("max_steps", 3) } else { denoising() };
    let study =
        Block::of("ensemble").set("false_alarm_rate", request.false_alarm_rate).set("components", request.components);
    Ok(json!({
        "seeds": request.seeds.unwrap_or(if draws_test_rows { SEEDS } else { 1 }),
        "first_seed": request.first_seed,
        "analysis": [],
        "model": models,
        "optimizer": [optimizer.0],
        "study": [study.0],
    }))
}

/// The last hidden layer is bounded and the output linear, so that far-away rows are certain to be rejected.
fn denoiser() -> Block {
    Block::new()
        .set("name", "denoiser")
        .set("hidden", [WIDTH])
        .set("activation", "silu")
        .set("bottleneck", WIDTH)
        .set("bottleneck_activation", "tanh")
        .set("decoder_hidden", [0; 0])
        .set("precision", "f32")
}

fn denoising() -> Block {
    Block::of("adamw")
        .set("lr", 0.016)
        .set("batch_size", 128)
        .set("max_steps", 2400)
        .set("warmup", 20)
        .set("schedule", "cosine")
        .set("noise", NOISES)
        .set("record_every", 200)
}

/// Denoisers would learn the outliers too. Strong decay and an early stop fit the bulk of the rows, and leave those.
fn saturating(subject: &Subject, rows: &TrainingData) -> Block {
    let model = Block::new().set("name", "saturating").set("bottleneck", 32).set("activation", "tanh");
    let model = model.set("weight_decay", DECAYS.map(|decay| decay * (rows.rows() as f64).sqrt().round()));
    if !subject.needs_normalising() {
        return model;
    }
    // `normalise` would change the objective, so the decay is given the rows' unit instead.
    let unit =
        (centred_if(true, rows.inputs()).squared_norm_l2() / (rows.rows() * rows.inputs().ncols()) as f64).sqrt();
    model.set("weight_decay", DECAYS.map(|decay| decay * (rows.rows() as f64).sqrt().round() * unit * unit))
}
