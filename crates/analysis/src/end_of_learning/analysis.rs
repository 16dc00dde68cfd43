use autoassoc_api::{
    Analysis, Dense, Findings, Matrix, Output, Result, Table, TableSpec, Trained, columns, row, table,
};
use autoassoc_numerics::linalg::Svd;
use autoassoc_optim::linear_network::through_weights;
use autoassoc_optim::units::parameter_units;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::backpropagation::{Block, LayerGradients, blocks};
columns! {
    OUTPUTS {
        /// ‖Y′(Y − X)‖ / ‖X′X‖, for linear outputs.
        RESIDUAL: f64 = metric("eol_residual").called("end-of-learning \
         residual").lower_is_better().in_detail().unless(ENFORCED);
        /// The optimizer makes Y′(Y − X) = 0 by construction.
        ENFORCED: bool = metric("eol_enforced").in_detail();
        /// The same with weight decay: ‖Y′(Y − X) + μBB′‖ / ‖X′X‖.
        DECAY: f64 = metric("eol_decay").lower_is_better().unless(ENFORCED);
        /// |tr Y′(Y − X)| / ‖X‖².
        TRACE: f64 = metric("eol_trace").called("trace of the end-of-learning \
         residual").lower_is_better().unless(ENFORCED);
        /// ‖Y‖² / ‖X‖².
        OUTPUT_ENERGY: f64 = metric("eol_output_energy").unless(ENFORCED);
        /// ‖Y − X‖² / ‖X‖².
        ERROR_ENERGY: f64 = metric("eol_error_energy").called("error's share of the energy").unless(ENFORCED);
        /// The sum of those two, which is 1 at the end of learning.
        ENERGY: f64 = metric("eol_energy").unless(ENFORCED);
        /// The length of the mean of Y − X, over the RMS length of a row.
        MEAN_RESIDUAL: f64 = metric("eol_mean_residual").called("mean error").lower_is_better().unless(ENFORCED);
        /// Remark 4: the largest gradient of a hidden unit's weights, over ‖X‖².
        HIDDEN: f64 = metric("eol_hidden").called("hidden layer's residual").lower_is_better();
        /// Remark 4: ‖(Y′Y − X′X)Y′‖ / (‖X′X‖ ‖X‖), for linear networks without decay.
        LINEAR: f64 = metric("eol_linear").lower_is_better();
        /// Remark 2: ‖(H² − H)X′‖ / ‖X‖, for a linear network's matrix H.
        PROJECTION: f64 = metric("eol_projection").lower_is_better();
        /// |Σ Φ(y)(y − x) + μ‖B‖²| / ‖X‖², for sigmoid outputs.
        PHI: f64 = metric("eol_phi").called("weighted sum of errors").lower_is_better();
        /// ‖Y′(Y − X)‖ / ‖X′X‖ for sigmoid outputs, which need not vanish.
        SQUASHED_RESIDUAL: f64 = metric("eol_squashed_residual").called("end-of-learning residual");
    }
}

table! {
    /// For sigmoid outputs, a row for each band of outputs 0.02 wide.
    pub mod phi = "phi" {
        /// The band's middle.
        OUTPUT: f64 = identity("output");
        /// The outputs within it.
        COUNT: i64 = metric("count");
        /// Their mean |Φ(y)|.
        MEAN_PHI: f64 = metric("mean_phi");
    }
}

/// The identities that hold wherever learning ends (Bianchini, Frasconi and Gori, 1995, Theorem 2 and its remarks).
#[derive(Deserialize, JsonSchema)]
pub struct EndOfLearning {}

impl Analysis for EndOfLearning {
    fn tables(&self) -> &'static [TableSpec] {
        &[phi::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let model = run.description();
        let dense = match model.stack() {
            Err(why) => return Ok(Findings::not_applicable(why)),
            Ok(_) if !model.objective.is_ridge() => {
                return Ok(Findings::not_applicable(
                    "the theorem needs the squared cost, with no penalty but weight_decay",
                ));
            }
            Ok(dense) if dense.is_tied() && !dense.is_linear() => {
                return Ok(Findings::not_applicable("the theorem needs free weights, or a linear network"));
            }
            Ok(dense) => dense,
        };
        let mut gradients = LayerGradients::new(run, dense);
        let mut squashed = dense.last().activation.is_sigmoid().then(|| Squashed::new(dense));
        let (mut output_energy, mut error_energy, mut trace, mut error_sum) =
            (0.0, 0.0, 0.0, Matrix::zeros(1, dense.last().outputs));
        for block in blocks(run, dense) {
            gradients.add(&block);
            let (output, error) = (block.below(dense.layers.len()), &block.errors[dense.layers.len() - 1]);
            output_energy += output.squared_norm_l2();
            error_energy += error.squared_norm_l2();
            trace += output.col_iter().zip(error.col_iter()).map(|(y, e)| y.transpose() * e).sum::<f64>();
            error_sum += Matrix::full(1, error.nrows(), 1.0) * error;
            squashed.iter_mut().for_each(|squashed| squashed.add(&block));
        }

        let (data, energy) = (run.data(), run.data().energy());
        let targets = data.factor().subcols(data.factor().ncols() - dense.last().outputs, dense.last().outputs);
        let correlation = (targets * targets.transpose()).norm_l2();
        let mut findings = Findings::default();
        findings.notes.extend(run.objective_note());
        findings.set(MEAN_RESIDUAL, error_sum.norm_l2() / (data.rows() as f64 * energy).sqrt());
        if !dense.is_tied() {
            findings.set(HIDDEN, largest_hidden_gradient(run, dense, &gradients) / energy);
        }
        if let Some(squashed) = squashed {
            squashed.report(run, dense, correlation, &mut findings);
        } else if dense.has_linear_output() {
            findings.set(TRACE, trace.abs() / energy);
            findings.set(OUTPUT_ENERGY, output_energy / energy);
            findings.set(ERROR_ENERGY, error_energy / energy);
            findings.set(ENERGY, (output_energy + error_energy) / energy);
            report_residuals(run, dense, &gradients, correlation, &mut findings)?;
        } else {
            findings.note("no residual: it needs a linear or sigmoid output");
        }
        if dense.is_linear() && model.autoassociative {
            report_linear(run, dense, &mut findings);
        }
        Ok(findings)
    }
}

/// Y = [H 1][B b]′, so Y′(Y − X) is [B b] times the last layer's gradient, and no n × n matrix is needed.
fn report_residuals(
    run: &Trained,
    dense: &Dense,
    gradients: &LayerGradients,
    correlation: f64,
    findings: &mut Findings,
) -> Result<()> {
    let (last, index) = (dense.last(), dense.layers.len() - 1);
    let entry = |unit, input| {
        if input < last.inputs { run.params[last.weight_index(unit, input)] } else { last.bias_of(&run.params, unit) }
    };
    let svd = Svd::of(Matrix::from_fn(last.outputs, last.inputs + 1, entry).as_ref())?;
    let shortened = Matrix::from_fn(svd.values.len(), last.inputs + 1, |i, j| svd.values[i] * svd.right[(j, i)]);
    let residual = |gradient: &Matrix| (&shortened * gradient).norm_l2() / correlation;
    let decay = run.description().objective.weight_decay;
    findings.set(RESIDUAL, residual(&(&gradients.0[index] - &LayerGradients::new(run, dense).0[index])));
    findings.set(ENFORCED, run.last_layer_solved);
    if decay > 0.0 && !dense.is_tied() {
        findings.set(DECAY, residual(&gradients.0[index]));
        findings.note("with weight decay it is eol_decay that vanishes");
    }
    if run.last_layer_solved {
        findings.note("the optimizer meets the condition by construction");
    }
    Ok(())
}

fn largest_hidden_gradient(run: &Trained, dense: &Dense, gradients: &LayerGradients) -> f64 {
    let units = parameter_units(run.description(), run.data());
    let of_unit = |layer: &autoassoc_api::Layer, gradient: &Matrix, unit: usize| {
        let bias = layer.bias.map_or(0.0, |start| gradient[(layer.inputs, unit)] * units[start]);
        bias.hypot(gradient.col(unit).subrows(0, layer.inputs).norm_l2() * units[layer.weight])
    };
    let layers = dense.hidden().iter().zip(&gradients.0);
    layers
        .flat_map(|(layer, gradient)| (0..layer.outputs).map(move |unit| of_unit(layer, gradient, unit)))
        .fold(0.0, f64::max)
}

/// On the factor's rows, which have the same products as the data's, centred if there are biases.
fn report_linear(run: &Trained, dense: &Dense, findings: &mut Findings) {
    let rows = run.data().factor().get(usize::from(run.description().has_bias()).., 1..);
    let outputs = through_weights(dense, &run.params, rows);
    let twice = through_weights(dense, &run.params, outputs.as_ref());
    findings.set(PROJECTION, (twice - &outputs).norm_l2() / rows.norm_l2());
    if run.description().objective.weight_decay == 0.0 {
        let misfit = &outputs * outputs.transpose() * &outputs - &outputs * rows.transpose() * rows;
        findings.set(LINEAR, misfit.norm_l2() / ((rows * rows.transpose()).norm_l2() * rows.norm_l2()));
    }
}

/// The sums of Remark 3, for sigmoid outputs.
struct Squashed {
    sum: f64,
    /// Y′(Y − X), where it is small enough to hold.
    correlation: Option<Matrix>,
    /// For each band of outputs, their number and the sum of |Φ|.
    bands: [(usize, f64); BANDS + 1],
}

const BANDS: usize = 50;

impl Squashed {
    fn new(dense: &Dense) -> Self {
        let outputs = dense.last().outputs;
        Self {
            sum: 0.0,
            correlation: (outputs <= 4096).then(|| Matrix::zeros(outputs, outputs)),
            bands: [(0, 0.0); BANDS + 1],
        }
    }

    fn add(&mut self, block: &Block) {
        let (outputs, errors) = (block.below(block.layers.len()), &block.errors[block.layers.len() - 1]);
        for (&y, error) in outputs.col_iter().zip(errors.col_iter()).flat_map(|(y, error)| y.iter().zip(error.iter())) {
            let phi = if 0.0 < y && y < 1.0 { y * (1.0 - y) * (y / (1.0 - y)).ln() } else { 0.0 };
            self.sum += phi * error;
            let band = &mut self.bands[(y * BANDS as f64).round() as usize];
            *band = (band.0 + 1, band.1 + phi.abs());
        }
        if let Some(correlation) = &mut self.correlation {
            *correlation += outputs.transpose() * errors;
        }
    }

    fn report(self, run: &Trained, dense: &Dense, correlation: f64, findings: &mut Findings) {
        let decay = run.description().objective.weight_decay * dense.last().weights(&run.params).squared_norm_l2();
        findings.set(PHI, (self.sum + decay).abs() / run.data().energy());
        findings.set(SQUASHED_RESIDUAL, self.correlation.map(|residual| residual.norm_l2() / correlation));
        findings.note("the output is squashed, so it is eol_phi that vanishes");
        let mut table = Table::default();
        for (band, &(count, sum)) in self.bands.iter().enumerate().filter(|(_, (count, _))| *count > 0) {
            table.push(row![
                phi::OUTPUT => band as f64 / BANDS as f64,
                phi::COUNT => count,
                phi::MEAN_PHI => sum / count as f64,
            ]);
        }
        findings.add_table(phi::TABLE, table);
    }
}
