//! The natural size of each parameter, so that steps and tolerances do not depend on the data's units.

use autoassoc_api::{Description, Symmetry, TrainingData};

/// What each entry of a gradient is multiplied by before it is called small.
///
/// These are the [`parameter_units`], but for weights from an input that the others dwarf. Such a weight must
/// move much further to matter, so its slope counts for more.
pub fn slope_units(model: &Description, data: &TrainingData) -> Vec<f64> {
    // A column this far below the data's RMS is dwarfed, and one further still is only rounding.
    const DWARFED: std::ops::Range<f64> = 1e-15..1e-2;
    let mut units = parameter_units(model, data);
    let Some(first) = model.dense.as_ref().map(|dense| &dense.layers[0]) else { return units };
    for input in 0..first.inputs {
        let share = data.column_rms(input) / data.input_rms();
        if DWARFED.contains(&share) {
            (0..first.outputs).for_each(|unit| units[first.weight_index(unit, input)] *= DWARFED.end / share);
        }
    }
    units
}

/// Each parameter's unit: dividing by it gives the same network for the data at unit RMS.
pub fn parameter_units(model: &Description, data: &TrainingData) -> Vec<f64> {
    let mut units = vec![1.0; model.size()];
    let Some(dense) = &model.dense else { return units };
    let (mut below, mut code) = (data.input_rms(), 1.0);
    for (index, layer) in dense.layers.iter().enumerate() {
        let here = match layer.activation.symmetry {
            Symmetry::Linear if index + 1 == dense.layers.len() => data.target_rms(),
            Symmetry::Linear | Symmetry::Homogeneous => below,
            Symmetry::Odd | Symmetry::Permutation => 1.0,
        };
        // A tied weight would need two units at once, so it keeps its own.
        if !dense.is_tied() {
            units[layer.weight_range()].fill(here / below);
        }
        units[layer.bias_range()].fill(here);
        code = if index == dense.code_layer { here } else { code };
        below = here;
    }
    if let Some(bypass) = dense.bypass.as_ref().filter(|_| !dense.is_tied()) {
        units[bypass.encoder.weight_range()].fill(code / data.input_rms());
        units[bypass.decoder.weight_range()].fill(below / code);
    }
    units
}
