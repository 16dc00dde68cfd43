//! Every analysis, on a saved model and a data file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{
    Cell, Dataset, Error, Findings, Iterate, Matrix, Request, Result, Source, Split, Trained, TrainingData, row, runs,
};
use autoassoc_core::TensorFile;
use autoassoc_data::read::Reader;
use autoassoc_data::{File, Part, Splitter};
use autoassoc_experiment::Plugins;
use autoassoc_numerics::linalg::norm;
use serde_json::json;

use super::foreign::Assumptions;
use super::layer_order::Linear;
use super::network::{Autoencoder, Member};
use super::{foreign, layer_order};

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
    pub(crate) fn perform(&self, plugins: &Plugins, path: &Path, data: File) -> Result<Inspection> {
        let (tensors, of_model) = (TensorFile::read(path)?, |error: Error| Error::input(error).within(path.display()));
        if tensors.is_ours() {
            let mut model = self
                .assumptions
                .refuse_any()
                .and_then(|()| Autoencoder::from_file(plugins, &tensors))
                .map_err(of_model)?;
            if let Some(name) = &self.member {
                model = model.member(name)?;
            }
            let dataset = Arc::new(load(&model, data)?);
            let values = analyse(plugins, &self.trained(&model, &dataset)?)?;
            return Ok(Inspection { values, notes: dataset.notes.clone(), conclusions: vec![] });
        }
        let layers = layer_order::layers(&tensors).map_err(of_model)?;
        let dataset = data.load(&Request::default())?;
        let (chain, dataset) = fit_together(&layers, dataset, &self.assumptions.layers).map_err(of_model)?;
        let dataset = Arc::new(dataset);
        let names: Vec<String> = chain.iter().map(|layer| format!("{} ({})", layer.name, layer.outputs)).collect();
        let mut conclusions = vec![format!("layers: {} inputs → {}", chain[0].inputs, names.join(" → "))];
        let with_bias_decay = |decay: f64| {
            self.trained(
                &foreign::read(plugins, &tensors, &chain, &self.assumptions, decay).map_err(of_model)?,
                &dataset,
            )
        };
        let decay = self.assumptions.weight_decay.unwrap_or(0.0);
        let mut run = with_bias_decay(self.assumptions.bias_decay.unwrap_or(decay))?;
        if decay > 0.0 && run.description().has_bias() && self.assumptions.bias_decay.is_none() {
            let other = with_bias_decay(0.0)?;
            if 2.0 * norm(&evaluate(&other).gradient) < norm(&evaluate(&run).gradient) {
                run = other;
                conclusions.push("the gradient shows that the biases were not decayed".into());
            } else {
                conclusions
                    .push("the biases are taken as decayed too, as in PyTorch; if not, give --bias-decay 0".into());
            }
        }
        conclusions.push(self.assumed());
        let mean_cost = run.data().spectrum(true)?.floor(0);
        if evaluate(&run).value.cost > mean_cost {
            conclusions.push("it does worse than the rows' mean, so those assumptions are likely wrong".into());
        }
        Ok(Inspection { values: analyse(plugins, &run)?, notes: dataset.notes.clone(), conclusions })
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

    fn trained(&self, autoencoder: &Autoencoder, dataset: &Arc<Dataset>) -> Result<Trained> {
        let member = autoencoder.only()?;
        Ok(Trained {
            model: autoencoder.model.clone(),
            params: member.params.clone(),
            split: Arc::new(split(autoencoder, member, dataset, self.scale.as_deref())?),
            seed: 0,
            last_layer_solved: false,
            is_validated: false,
            regularisers: vec![],
        })
    }
}

fn evaluate(run: &Trained) -> Iterate {
    Iterate::new(&mut *run.model.reference_problem(run.data()), run.params.clone())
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

fn analyse(plugins: &Plugins, run: &Trained) -> Result<Vec<(String, Cell)>> {
    let at = evaluate(run);
    let basics = row![
        runs::ROWS => run.data().rows(),
        runs::FEATURES => run.data().inputs().ncols(),
        runs::MODEL_BOTTLENECK => run.description().bottleneck,
        runs::COST => at.value.cost,
        runs::OBJECTIVE => at.value.objective,
        runs::GRAD_NORM => norm(&at.gradient),
    ];
    let mut values: Vec<_> = basics.into_iter().map(|(name, cell)| (name.to_owned(), cell)).collect();
    // An analysis that makes only pictures or tables, or needs held-out rows, has nothing to give here.
    let analyses = plugins.analyses.at_defaults().into_iter();
    let analyses = analyses.filter(|(kind, _)| !plugins.held_out_analyses.iter().any(|other| other == kind));
    for (kind, analysis) in
        analyses.filter(|(_, analysis)| !analysis.is_illustration() && !analysis.outputs().is_empty())
    {
        let findings = analysis.analyse(run).map_err(|error| error.within(format!("analysis `{kind}`")))?;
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
fn load(autoencoder: &Autoencoder, file: File) -> Result<Dataset> {
    let features = autoencoder.preparation.columns(&autoencoder.feature_names);
    let wanted = [features, autoencoder.target_names.as_deref().unwrap_or_default()].concat();
    let mut reader = Reader::open(&file.path, &file.format)?;
    reader.choose(file.columns.as_deref().unwrap_or_default())?;
    let group = series_group(autoencoder).filter(|group| reader.named(group).is_some());
    let request = Request { role_columns: group.into_iter().cloned().collect() };
    let dataset = file.interpret_as(reader, &request, &wanted, &autoencoder.preparation.coding);
    dataset.map_err(|error| error.within(file.path.display()))
}

/// The column whose values each have their own windows.
fn series_group(autoencoder: &Autoencoder) -> Option<&String> {
    autoencoder.preparation.window.as_ref()?.group.as_ref()
}

/// The dataset with only these of its features, in this order.
fn with_columns(dataset: Dataset, columns: &[usize]) -> Dataset {
    let features =
        Matrix::from_fn(dataset.features.nrows(), columns.len(), |row, place| dataset.features[(row, columns[place])]);
    let feature_names = columns.iter().map(|&column| dataset.feature_names[column].clone()).collect();
    Dataset { features, feature_names, ..dataset }
}

/// All rows as training rows: under `scale` fitted to them, or else under the model's own scaler.
fn split(autoencoder: &Autoencoder, member: &Member, dataset: &Arc<Dataset>, scale: Option<&str>) -> Result<Split> {
    let settings = json!({
        "scale": scale.unwrap_or("none"),
        "targets": autoencoder.target_names.clone().unwrap_or_default(),
        "window": autoencoder.preparation.window.as_ref().map_or(1, |window| window.length),
        "group": series_group(autoencoder).filter(|group| dataset.columns.contains_key(*group)),
    });
    let settings = serde_json::from_value(settings).map_err(Error::input)?;
    let split = Splitter::new(dataset.clone(), settings)?.split(&Part::default())?;
    let Some(scaler) = member.scaler.clone().filter(|_| scale.is_none()) else { return Ok(split) };
    let targets = member.target_scaler.as_ref().map(|scaler| scaler.apply(split.train.targets()));
    Ok(Split { train: Arc::new(TrainingData::new(scaler.apply(split.train.inputs()), targets)), scaler, ..split })
}
