use autoassoc_api::{Analysis, Findings, Iterate, Output, Result, Trained, columns};
use autoassoc_numerics::linalg::{add_scaled, norm};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backpropagation::{LayerGradients, blocks};

columns! {
    OUTPUTS {
        /// The distance between the two gradients, over the norm of autodiff's.
        ERROR: f64 = metric("gradient_form_error").called("relative difference from autodiff").lower_is_better();
    }
}

/// Builds each layer's gradient as its inputs times its deltas, and compares that with burn's autodiff.
#[derive(Deserialize, JsonSchema)]
pub struct GradientForm {}

impl Analysis for GradientForm {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let model = run.description();
        let stack = model.stack().ok().filter(|_| model.objective.is_ridge());
        let Some((dense, objective)) = stack.zip(run.model.differentiable()) else {
            return Ok(Findings::not_applicable(
                "it needs a dense network with no bypass, and the squared cost, with no penalty but weight_decay",
            ));
        };
        let mut gradients = LayerGradients::new(run, dense);
        blocks(run, dense).for_each(|block| gradients.add(&block));
        let mut difference = vec![0.0; model.size()];
        for (layer, gradient) in dense.layers.iter().zip(&gradients.0) {
            for unit in 0..layer.outputs {
                (0..layer.inputs)
                    .for_each(|input| difference[layer.weight_index(unit, input)] += gradient[(input, unit)]);
            }
            layer.bias_range().enumerate().for_each(|(unit, index)| difference[index] = gradient[(layer.inputs, unit)]);
        }
        let autodiff = Iterate::new(&mut *objective.reference_problem(run.data()), run.params.clone()).gradient;
        add_scaled(&mut difference, -1.0, &autodiff);
        let mut findings = Findings::default();
        findings.set(ERROR, norm(&difference) / norm(&autodiff));
        Ok(findings)
    }
}
