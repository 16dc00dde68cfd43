//! What a plugin from another crate may do, and what it is refused.

use autoassoc::api::{Analysis, Findings, Output, ParameterRole, Result, Trained, outputs};
use autoassoc::burn::module::{Module, Param};
use autoassoc::burn::{self, tensor::Tensor};
use autoassoc::models::{Autoassociator, ModelKind, Network, PassContext, Shape, TrainingPass};
use autoassoc::{Experiment, Lab};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{assert_has, numbers};

#[derive(Deserialize, JsonSchema)]
struct Usurper {}

impl Analysis for Usurper {
    fn outputs(&self) -> &'static [Output] {
        outputs![Float "cost": "Another cost"]
    }

    fn analyse(&self, _: &Trained) -> Result<Findings> {
        unreachable!("planning refuses it")
    }
}

/// y = g ⊙ (x + noise) + b, with a term of the image's height for each row.
#[derive(Deserialize, JsonSchema)]
struct Scaling {
    noise: f64,
}

#[derive(Module, Debug)]
struct ScalingModule {
    gain: Param<Tensor<1>>,
    bias: Param<Tensor<1>>,
    noise: f64,
}

impl Autoassociator for ScalingModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        inputs * self.gain.val().unsqueeze() + self.bias.val().unsqueeze()
    }

    fn training_pass(&self, inputs: Tensor<2>, context: &mut PassContext) -> TrainingPass {
        let height = context.image.map_or(0.0, |image| image.height as f64);
        let term = inputs.clone().sum_dim(1) * 0.0 + height;
        TrainingPass { output: self.forward(context.normal_like(&inputs) * self.noise + inputs), term: Some(term) }
    }

    fn role(&self, name: &str, _: &[usize]) -> ParameterRole {
        if name == "gain" { ParameterRole::Gain } else { ParameterRole::Bias }
    }
}

impl ModelKind for Scaling {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let vector = || Param::from_tensor(Tensor::zeros([shape.inputs], &shape.device));
        Ok(Network::new(ScalingModule { gain: vector(), bias: vector(), noise: self.noise }, shape.inputs))
    }
}

fn lab() -> Lab {
    let mut plugins = autoassoc::plugins();
    plugins.analyses.add_versioned::<Usurper>("usurper", "1");
    plugins.parts.models.add_versioned::<Scaling>("scaling", "1");
    Lab::with_plugins(plugins)
}

#[test]
fn planning_refuses_a_column_that_is_declared_twice_and_a_study_that_lacks_its_analysis() {
    let refusal = |block: &str| {
        let text = format!("dataset = {{ kind = 'iris' }}\nmodel = {{ bottleneck = 1 }}\n{block}");
        lab().prepare(&Experiment::from_toml(&text)).err().unwrap().message
    };
    assert_has(&refusal("analysis = { kind = 'usurper' }"), &["`cost` of `runs` is declared twice", "`usurper`"]);
    assert_has(&refusal("study = { kind = 'dynamics' }"), &["needs the analysis `components` with in_curves = true"]);
}

#[test]
fn a_gain_starts_at_one_and_does_not_decay_and_a_term_sees_the_image() {
    let text = "analysis = []\ndataset = { kind = 'digits' }\noptimizer = { max_steps = 0 }\n\
                model = { kind = 'scaling', noise = 0.0, weight_decay = 5.0 }";
    let runs = lab().run(&Experiment::from_toml(text)).unwrap().tables.runs;
    assert_eq!([numbers(&runs, "cost"), numbers(&runs, "objective")], [[0.0], [1797.0 * 8.0]]);
}

#[test]
fn a_pass_draws_afresh_for_each_batch_and_alike_on_any_number_of_threads() {
    let text = "seeds = 2\nanalysis = []\ndataset = { kind = 'iris' }\nmodel = { kind = 'scaling', noise = 1.0 }\n\
                optimizer = { kind = 'adam', lr = 0.02, batch_size = 75, max_steps = 1000, schedule = 'linear' }";
    let costs = |jobs| numbers(&Lab { jobs, ..lab() }.run(&Experiment::from_toml(text)).unwrap().tables.runs, "cost");
    let [alone, together] = [1, 2].map(costs);
    assert!(alone == together && alone[0] != alone[1]);
    // Against fresh noise as large as the signal the best gain is ½, which leaves a quarter of ½‖X‖² = 300.
    assert!(alone.iter().all(|cost| (cost / 75.0 - 1.0).abs() < 0.03), "{alone:?}");
}
