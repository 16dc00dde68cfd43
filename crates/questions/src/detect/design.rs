//! The networks of a detector.

use autoassoc_api::{Error, Result, TrainingData};
use autoassoc_experiment::{Block, Design, Heading, ONLY_WITH, Seeds};
use autoassoc_numerics::linalg::centred_if;

use super::request::Detection;
use super::{model, rows, survey};
use crate::request::{Models, Outcome, Policy};
use crate::subject::Subject;

/// The splits that a detector is judged on, where its test rows are drawn at random.
const SEEDS: usize = 5;
const WIDTH: usize = 128;
/// The deviations of the denoisers' noise. Little shows the shape of the normal rows, and much shows their extent.
const NOISES: [f64; 3] = [0.1, 0.3, 1.0];
/// The weight decays for rows with outliers among them, over the root of their number, as chance patterns grow.
const DECAYS: [f64; 3] = [1.0, 2.0, 4.0];

impl Policy for Detection {
    const QUESTION: &str = "Which rows are unlike the normal ones?";

    fn design(&self, subjects: &mut [Subject]) -> Result<Design> {
        if !(0.0 < self.ensemble.false_alarm_rate && self.ensemble.false_alarm_rate < 1.0) {
            return Err(Error::input("a false-alarm rate must be between 0 and 1"));
        }
        let (mut draws_test_rows, mut models, is_alone) = (false, vec![], subjects.len() == 1);
        for subject in subjects {
            let model = self.model_for(subject).map_err(|error| error.within(&subject.name))?;
            models.push(if is_alone {
                model
            } else {
                model.set(ONLY_WITH, Block::new().set("dataset", &subject.name))
            });
            let splitter = subject.splitter()?;
            draws_test_rows |= splitter.has_test() && !splitter.has_fixed_test();
        }
        let optimizer = if self.is_contaminated { Block::of("varpro").set("max_steps", 3) } else { denoising() };
        Ok(Design {
            heading: Heading { first_seed: self.first_seed, ..Heading::default() },
            seeds: Some(Seeds::Count(self.seeds.unwrap_or(if draws_test_rows { SEEDS } else { 1 }) as u64)),
            models,
            optimizers: Some(vec![optimizer]),
            analyses: Some(vec![]),
            studies: vec![Block::of("ensemble").with(&Block::of_changes(&self.ensemble))],
            ..Design::default()
        })
    }

    fn models(&self, outcome: &Outcome, subject: &Subject) -> Result<Option<Models>> {
        Ok(model::judged_detector(self, outcome, subject)?.map(|model| Models {
            model,
            network: None,
            by_bottleneck: vec![],
        }))
    }
}

impl Detection {
    /// Completes the subject's settings, and returns the block of its networks.
    fn model_for(&self, subject: &mut Subject) -> Result<Block> {
        rows::assign_roles(self, subject)?;
        let splits = rows::splits(subject, self.first_seed)?;
        survey::check_baseline(self, &splits)?;
        subject.remarks = survey::describe(&subject.name, &splits);
        Ok(if self.is_contaminated {
            saturating(subject, &splits[0].train)
        } else {
            denoiser().set("normalise", subject.needs_normalising().then_some(true))
        })
    }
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
    // `normalise` would change the objective, so the decay is given the rows' unit instead.
    let cells = (rows.rows() * rows.inputs().ncols()) as f64;
    let unit = if subject.needs_normalising() {
        (centred_if(true, rows.inputs()).squared_norm_l2() / cells).sqrt()
    } else {
        1.0
    };
    model.set("weight_decay", DECAYS.map(|decay| decay * (rows.rows() as f64).sqrt().round() * unit * unit))
}
