//! Every analysis, on a saved model and a data file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{
    Analysis, Cell, Dataset, Error, Findings, Iterate, Matrix, Request, Result, Scaler, Source, Split, Trained,
    TrainingData, row, runs,
};
use autoassoc_core::{ModelParts, TensorFile, Weights};
use autoassoc_data::read::Reader;
use autoassoc_data::{DataSettings, File, Part, Splitter};
use autoassoc_numerics::linalg::norm;

use super::foreign::{self, Assumptions};
use super::layer_order::{self, Linear};
use crate::fitted::Fitted;
use crate::parts::Intake;

/// What is known of a model file beyond its contents.
#[derive(Clone, Default)]
pub struct Inspect {
    /// A scaling to fit to the rows; by default the model's own scaler, or none.
    pub scale: Option<String>,
    /// Which network of a bundle.
    pub member: Option<String>,
    /// For a file that autoassoc did not write.
    pub assumptions: Assumptions,
}

/// What the analyses find in a model.
pub struct Inspection {
    /// The values, under the names that they have as columns of `runs`.
    pub values: Vec<(String, Cell)>,
    /// What was read of the data, and what was left out.
    pub notes: Vec<String>,
    /// What was concluded of a file that autoassoc did not write.
    pub conclusions: Vec<String>,
}

impl Inspect {
    /// Runs the `analyses`, each with its kind, on the model at `path`, with the rows of `data` as its training rows.
    pub fn perform(
        &self,
        path: &Path,
        data: File,
        parts: &ModelParts,
        analyses: &[(&str, Arc<dyn Analysis>)],
    ) -> Result<Inspection> {
        let tensors = TensorFile::read(path)?;
        let of_model = |error: Error| Error::input(error).within(path.display());
        let (run, notes, conclusions) = if tensors.is_ours() {
            let model = self.assumptions.refuse_any().and_then(|()| Fitted::from_file(&tensors, parts));
            self.of_ours(&model.map_err(of_model)?, data)?
        } else {
            self.of_foreign(&tensors, data, parts, &of_model)?
        };
        Ok(Inspection { values: analyse(analyses, &run)?, notes, conclusions })
    }

    fn of_ours(&self, model: &Fitted, data: File) -> Result<(Trained, Vec<String>, Vec<String>)> {
        let member = self.member.as_ref().map_or_else(|| model.only(), |name| model.named(name))?;
        let (Some(estimator), Ok((network, params, _))) = (&model.estimator, model.autoencoder(member)) else {
            return Err(Error::input("it is a detector; `export` writes one of its networks as an autoencoder"));
        };
        let (dataset, mut settings) = (load(&model.intake, data)?, DataSettings::default());
        settings.inputs.targets = model.intake.target_names.clone().unwrap_or_default();
        if let Some(window) = &model.intake.preparation.window {
            settings.inputs.window = window.length;
            settings.grouping.group = window.group.clone().filter(|group| dataset.columns.contains_key(group));
        }
        let (notes, weights) = (dataset.notes.clone(), Weights::of(network, params.to_vec()));
        let split = self.split(dataset, settings, Some(&member.scaler), member.target_scaler.as_ref())?;
        Ok((estimator.trained(&weights, &Arc::new(split), |_| ()), notes, vec![]))
    }

    fn of_foreign(
        &self,
        tensors: &TensorFile,
        data: File,
        parts: &ModelParts,
        of_model: &dyn Fn(Error) -> Error,
    ) -> Result<(Trained, Vec<String>, Vec<String>)> {
        let layers = layer_order::layers(tensors).map_err(of_model)?;
        let dataset = data.load(&Request::default())?;
        let (chain, dataset) = fit_together(&layers, dataset, &self.assumptions.layers).map_err(of_model)?;
        let has_scaler = tensors.tensors.contains_key("scaler.offset");
        let scaler = has_scaler.then(|| tensors.scaler("scaler", chain[0].inputs)).transpose().map_err(of_model)?;
        let notes = dataset.notes.clone();
        let split = Arc::new(self.split(dataset, DataSettings::default(), scaler.as_ref(), None)?);
        let names: Vec<String> = chain.iter().map(|layer| format!("{} ({})", layer.name, layer.outputs)).collect();
        let mut conclusions = vec![format!("layers: {} inputs → {}", chain[0].inputs, names.join(" → "))];
        let with_bias_decay = |decay: f64| -> Result<Trained> {
            let (network, params) =
                foreign::read(parts, tensors, &chain, &self.assumptions, decay).map_err(of_model)?;
            Ok(Trained::new(Arc::new(network), params, split.clone()))
        };
        let decay = self.assumptions.weight_decay.unwrap_or(0.0);
        let mut run = with_bias_decay(self.assumptions.bias_decay.unwrap_or(decay))?;
        if decay > 0.0 && run.description().has_bias() && self.assumptions.bias_decay.is_none() {
            let other = with_bias_decay(0.0)?;
            if slope(&other).map(|slope| 2.0 * slope) < slope(&run) {
                run = other;
                conclusions.push("the gradient shows that the biases were not decayed".into());
            } else {
                conclusions
                    .push("the biases are taken as decayed too, as in PyTorch; if not, give --bias-decay 0".into());
            }
        }
        conclusions.push(self.assumed());
        let mean_cost = run.data().spectrum(true)?.floor(0);
        if run.cost() > mean_cost {
            conclusions.push("the model does worse than the rows' mean, so those assumptions are likely wrong".into());
        }
        Ok((run, notes, conclusions))
    }

    /// What the file does not say, with the options that do.
    fn assumed(&self) -> String {
        let Assumptions { activation, bottleneck_activation, output_activation, .. } = &self.assumptions;
        let hidden = activation.as_deref().unwrap_or_default();
        format!(
            "assumed: --activation {hidden} --bottleneck-activation {} --output-activation {} --scale {}",
            bottleneck_activation.as_deref().unwrap_or(hidden),
            output_activation.as_deref().unwrap_or("identity"),
            self.scale.as_deref().unwrap_or("none"),
        )
    }

    /// All rows as training rows: under `scale` fitted to them, or else under the model's own scalers.
    fn split(
        &self,
        dataset: Dataset,
        settings: DataSettings,
        scaler: Option<&Scaler>,
        target_scaler: Option<&Scaler>,
    ) -> Result<Split> {
        let scale = serde_json::from_value(self.scale.as_deref().unwrap_or("none").into()).map_err(Error::input)?;
        let split = Splitter::new(Arc::new(dataset), DataSettings { scale, ..settings })?.split(&Part::default())?;
        let (Some(scaler), None) = (scaler, &self.scale) else { return Ok(split) };
        let targets = target_scaler.map(|scaler| scaler.apply(split.train.targets()));
        let train = Arc::new(TrainingData::new(scaler.apply(split.train.inputs()), targets));
        Ok(Split { train, scaler: scaler.clone(), ..split })
    }
}

/// By burn's autodiff; `None` for a model without gradients.
fn evaluate(run: &Trained) -> Option<Iterate> {
    Some(Iterate::new(&mut *run.model.differentiable()?.reference_problem(run.data()), run.params.clone()))
}

fn slope(run: &Trained) -> Option<f64> {
    evaluate(run).map(|at| norm(&at.gradient))
}

/// The layers in the order that the data's width gives, and the data without its class column if they need that.
fn fit_together(layers: &[Linear], mut dataset: Dataset, given: &[String]) -> Result<(Vec<Linear>, Dataset)> {
    let width = dataset.feature_names.len();
    if let Some(chain) = layer_order::order(layers, width, given)? {
        return Ok((chain, dataset));
    }
    let is_label = |name: &String| ["label", "class", "target"].contains(&name.to_lowercase().as_str());
    if let Some(label) = dataset.feature_names.iter().position(is_label)
        && let Some(chain) = layer_order::order(layers, width - 1, given)?
    {
        let name = &dataset.feature_names[label];
        dataset.notes.push(format!("not a feature after all: `{name}`, since the model has one input fewer"));
        return Ok((chain, with_columns(dataset, &(0..width).filter(|&column| column != label).collect::<Vec<_>>())));
    }
    let shape = |layer: &Linear| format!("{} ({} → {})", layer.name, layer.inputs, layer.outputs);
    let shapes: Vec<String> = layers.iter().map(shape).collect();
    Err(Error::input(format!(
        "its layers, {}, do not lead from {width} inputs back to as many{}. The data has {}; \
         choose the features with --columns or --exclude",
        shapes.join(", "),
        if given.is_empty() { "" } else { " in the order of --layers" },
        dataset.notes[0],
    )))
}

fn analyse(analyses: &[(&str, Arc<dyn Analysis>)], run: &Trained) -> Result<Vec<(String, Cell)>> {
    let at = evaluate(run.network.as_deref().unwrap_or(run));
    let discarded = run.in_components.as_ref().map_or(0.0, |within| within.reduced.discarded_cost);
    let basics = row![
        runs::ROWS => run.data().rows(),
        runs::FEATURES => run.data().inputs().ncols(),
        runs::MODEL_BOTTLENECK => run.description().bottleneck,
        runs::COST => at.as_ref().filter(|_| run.network.is_none()).map_or_else(|| run.cost(), |at| at.value.cost),
        runs::OBJECTIVE => at.as_ref().map(|at| at.value.objective + discarded),
        runs::GRAD_NORM => at.as_ref().map(|at| norm(&at.gradient)),
    ];
    let mut values: Vec<_> = basics.into_iter().map(|(name, cell)| (name.to_owned(), cell)).collect();
    // An analysis that makes only pictures or tables has nothing to give here.
    for (kind, analysis) in
        analyses.iter().filter(|(_, analysis)| !analysis.is_illustration() && !analysis.outputs().is_empty())
    {
        let findings = run.analysed_by(&**analysis).map_err(|error| error.within(format!("analysis `{kind}`")))?;
        values.extend(
            analysis.outputs().iter().map(|output| (output.name.to_owned(), findings.get(output.name).clone())),
        );
        values.push((
            Findings::note_column(kind),
            Some(findings.notes.join("; ")).filter(|note| !note.is_empty()).into(),
        ));
    }
    Ok(values)
}

/// The file's features, in the model's order.
fn load(intake: &Intake, file: File) -> Result<Dataset> {
    let features = intake.preparation.columns(&intake.feature_names);
    let wanted = [features, intake.target_names.as_deref().unwrap_or_default()].concat();
    let mut reader = Reader::open(&file.path, &file.format.expecting(&intake.preparation.coding.fields))?;
    reader.choose(file.columns.as_deref().unwrap_or_default())?;
    let group = intake.series.group.clone().filter(|group| reader.named(group).is_some());
    let request = Request { role_columns: group.into_iter().collect() };
    let dataset = file.interpret_as(reader, &request, &wanted, &intake.preparation.coding);
    dataset.map_err(|error| error.within(file.path.display()))
}

/// The dataset with only these of its features, in this order.
fn with_columns(dataset: Dataset, columns: &[usize]) -> Dataset {
    let features =
        Matrix::from_fn(dataset.features.nrows(), columns.len(), |row, place| dataset.features[(row, columns[place])]);
    let feature_names = columns.iter().map(|&column| dataset.feature_names[column].clone()).collect();
    Dataset { features, feature_names, ..dataset }
}
