//! Every analysis, on a saved model and a data file.

use std::sync::Arc;

use autoassoc_api::{
    Cell, Dataset, Error, Findings, Iterate, Matrix, Model, Request, Result, Source, Split, Trained, TrainingData, row,
    runs,
};
use autoassoc_data::read::Reader;
use autoassoc_data::{DataSettings, File, Part};
use autoassoc_numerics::linalg::norm;
use autoassoc_runner::Plugins;
use serde_json::json;

use super::columns::locate;
use super::network::{Autoencoder, Member};

/// What the analyses find in a model.
pub struct Inspection {
    /// The values, under the names that they have as columns of `runs`.
    pub values: Vec<(String, Cell)>,
    /// What was read of the data, and what was left out.
    pub notes: Vec<String>,
}

impl Autoencoder {
    /// Runs every analysis of `plugins` that needs no setting, with the rows of `file` as training rows.
    ///
    /// They are scaled by the model's own scaler, unless a `scale` is given to fit to them.
    pub fn inspect(&self, plugins: &Plugins, file: File, scale: Option<&str>) -> Result<Inspection> {
        inspect(plugins, self, file, scale)
    }
}

fn inspect(plugins: &Plugins, autoencoder: &Autoencoder, file: File, scale: Option<&str>) -> Result<Inspection> {
    let member = autoencoder.only()?;
    let dataset = load(autoencoder, file)?;
    let split = Arc::new(split(autoencoder, member, &dataset, scale)?);
    let run = Trained {
        model: autoencoder.model.clone(),
        params: member.params.clone(),
        split,
        seed: 0,
        last_layer_solved: false,
        regularisers: vec![],
    };
    let at = Iterate::new(&mut *autoencoder.model.reference_problem(run.data()), run.params.clone());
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
        let findings = analysis.analyse(&run).map_err(|error| error.within(format!("analysis `{kind}`")))?;
        values.extend(
            analysis.outputs().iter().map(|output| (output.name.to_owned(), findings.get(output.name).clone())),
        );
        values.push((
            Findings::note_column(kind),
            Some(findings.notes.join("; ")).filter(|note| !note.is_empty()).into(),
        ));
    }
    Ok(Inspection { values, notes: dataset.notes })
}

/// The file's features, in the model's order.
fn load(autoencoder: &Autoencoder, mut file: File) -> Result<Dataset> {
    if autoencoder.feature_names.is_empty() {
        let inputs = autoencoder.inputs();
        let mut dataset = file.load(&Request::default())?;
        let label = dataset
            .feature_names
            .iter()
            .find(|name| ["label", "class", "target"].contains(&name.to_lowercase().as_str()));
        if let Some(label) = label.filter(|_| dataset.feature_names.len() == inputs + 1) {
            let kept: Vec<usize> = (0..=inputs).filter(|&column| dataset.feature_names[column] != *label).collect();
            dataset.notes.push(format!("not a feature after all: `{label}`, since the model has one input fewer"));
            dataset = with_columns(dataset, &kept);
        }
        let fix = format!(
            "the model has {inputs} inputs, and the data has {}; choose them with --columns or --exclude",
            dataset.notes[0]
        );
        return if dataset.feature_names.len() == inputs { Ok(dataset) } else { Err(Error::input(fix)) };
    }
    let wanted = [&autoencoder.feature_names[..], autoencoder.target_names.as_deref().unwrap_or_default()].concat();
    let reader = Reader::open(&file.path, &file.format)?;
    let names: Vec<String> =
        locate(&reader, &wanted, "features")?.into_iter().map(|index| reader.names()[index].clone()).collect();
    file.columns = Some(names.clone());
    let dataset = file.interpret(reader, &Request::default()).map_err(|error| error.within(file.path.display()))?;
    let found: std::collections::HashMap<&String, usize> = dataset.feature_names.iter().zip(0..).collect();
    let place = |name: &String| {
        found.get(name).copied().ok_or_else(|| Error::input(format!("the model needs `{name}` as a feature")))
    };
    let places = names.iter().map(place).collect::<Result<Vec<_>>>()?;
    Ok(Dataset { feature_names: wanted, ..with_columns(dataset, &places) })
}

/// The dataset with only these of its features, in this order.
fn with_columns(dataset: Dataset, columns: &[usize]) -> Dataset {
    let features =
        Matrix::from_fn(dataset.features.nrows(), columns.len(), |row, place| dataset.features[(row, columns[place])]);
    let feature_names = columns.iter().map(|&column| dataset.feature_names[column].clone()).collect();
    Dataset { features, feature_names, ..dataset }
}

/// All rows as training rows: under `scale` fitted to them, or else under the model's own scaler.
fn split(autoencoder: &Autoencoder, member: &Member, dataset: &Dataset, scale: Option<&str>) -> Result<Split> {
    let settings =
        json!({ "scale": scale.unwrap_or("none"), "targets": autoencoder.target_names.clone().unwrap_or_default() });
    let split =
        serde_json::from_value::<DataSettings>(settings).map_err(Error::input)?.split(dataset, &Part::default())?;
    let Some(scaler) = member.scaler.clone().filter(|_| scale.is_none()) else { return Ok(split) };
    let targets = member.target_scaler.as_ref().map(|scaler| scaler.apply(split.train.targets()));
    Ok(Split { train: Arc::new(TrainingData::new(scaler.apply(split.train.inputs()), targets)), scaler, ..split })
}
