//! The whole autoassoc command line, with three plugins of our own.

use autoassoc::api::{
    Analysis, Findings, Iterate, Optimizer, Output, Problem, Progress, Result, Stepper, Trained, outputs,
};
use autoassoc::burn::nn::{Linear, LinearConfig};
use autoassoc::burn::{self, module::Module, tensor::Tensor};
use autoassoc::models::{Autoassociator, ModelKind, Network, Shape};
use autoassoc::schemars::{self, JsonSchema};
use autoassoc::serde::Deserialize;

/// Sign descent: every weight moves by the same length, which shrinks at each step.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde", default)]
struct SignDescent {
    /// The first step's length.
    #[schemars(extend("exclusiveMinimum" = 0))]
    length: f64,
    /// What the length is multiplied by after each step.
    #[schemars(range(min = 0, max = 1))]
    shrink: f64,
}

impl Default for SignDescent {
    fn default() -> Self {
        Self { length: 0.01, shrink: 0.999 }
    }
}

impl Optimizer for SignDescent {
    fn start(&self, _: &mut dyn Problem, _: &Iterate, _seed: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(*self))
    }
}

impl Stepper for SignDescent {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        for (param, slope) in at.params.iter_mut().zip(&at.gradient) {
            *param -= self.length * slope.signum();
        }
        self.length *= self.shrink;
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }
}

/// How many parameters are nearly zero.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde", default)]
struct Idle {
    /// A parameter no larger than this is idle.
    #[schemars(range(min = 0))]
    idle_below: f64,
}

impl Analysis for Idle {
    fn outputs(&self) -> &'static [Output] {
        outputs![Int "idle_parameters": "How many parameters are nearly zero"]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let mut findings = Findings::default();
        findings.set("idle_parameters", run.params.iter().filter(|param| param.abs() <= self.idle_below).count());
        Ok(findings)
    }
}

/// A linear encoder, and a decoder that is a quadratic in the codes.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde")]
struct Quadratic {
    /// The number of codes.
    #[schemars(range(min = 1))]
    bottleneck: usize,
}

#[derive(Module, Debug)]
struct QuadraticModule {
    encoder: Linear,
    straight: Linear,
    curved: Linear,
}

impl Autoassociator for QuadraticModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        let codes = self.encoder.forward(inputs);
        self.straight.forward(codes.clone()) + self.curved.forward(codes.clone() * codes)
    }
}

impl ModelKind for Quadratic {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let decoder = LinearConfig::new(self.bottleneck, shape.outputs);
        let module = QuadraticModule {
            encoder: LinearConfig::new(shape.inputs, self.bottleneck).init(&shape.device),
            straight: decoder.init(&shape.device),
            curved: decoder.with_bias(false).init(&shape.device),
        };
        Ok(Network::new(module, self.bottleneck))
    }
}

fn plugins() -> autoassoc::Plugins {
    let mut plugins = autoassoc::plugins();
    plugins.optimizers.add::<SignDescent>("sign");
    plugins.analyses.add::<Idle>("idle");
    plugins.parts.models.add::<Quadratic>("quadratic");
    plugins
}

fn main() -> std::process::ExitCode {
    autoassoc::main(plugins())
}

#[test]
fn every_plugin_conforms() {
    autoassoc::conformance::check_all(&plugins()).unwrap();
}
