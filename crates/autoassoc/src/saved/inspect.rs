//! Every analysis, on a saved model and a data file.

use std::sync::Arc;

use autoassoc_api::linalg::norm;
use autoassoc_api::{
    Cell, Dataset, Error, Iterate, Model, Request, Result, Source, Split, Trained, TrainingData, unknown,
};
use autoassoc_data::read::Reader;
use autoassoc_data::{DataSettings, File, Part};
use autoassoc_runner::Plugins;
use serde_json::json;

use super::{Member, Saved, apply};

/// Values, under the names that they have as columns of `runs`.
type Values = Vec<(String, Cell)>;

/// What the analyses find, and the notes on what was read.
pub fn inspect(
    plugins: &Plugins,
    saved: &Saved,
    file: File,
    scale: Option<&str>,
    member: Option<&str>,
) -> Result<(Values, Vec<String>)> {
    let names = || saved.members.iter().filter_map(|member| member.name.as_deref());
    let member = match member {
        Some(name) => saved
            .members
            .iter()
            .find(|member| member.name.as_deref() == Some(name))
            .ok_or_else(|| Error::input(unknown("member", name, names())))?,
        None if saved.members.len() > 1 => {
            return Err(Error::input(format!(
                "the file is a bundle of {}; give --member, such as {}",
                saved.members.len(),
                names().take(10).collect::<Vec<_>>().join(", ")
            )));
        }
        None => &saved.members[0],
    };
    let dataset = load(saved, file)?;
    let split = Arc::new(split(saved, member, &dataset, scale)?);
    let run = Trained {
        model: saved.model.clone(),
        params: member.params.clone(),
        split,
        seed: 0,
        last_layer_solved: false,
        regularisers: vec![],
    };
    let at = Iterate::new(&mut *saved.model.reference_problem(run.data()), run.params.clone());
    let basics = autoassoc_api::row![
        "rows" => run.data().rows(),
        "features" => run.data().inputs().ncols(),
        "model_bottleneck" => run.description().bottleneck,
        "cost" => at.value.cost,
        "objective" => at.value.objective,
        "grad_norm" => norm(&at.gradient),
    ];
    let mut values: Values = basics.into_iter().map(|(name, cell)| (name.to_owned(), cell)).collect();
    let mut kinds: Vec<&str> = plugins.analyses.schemas().map(|(kind, _)| kind).collect();
    kinds.sort_by_key(|kind| plugins.default_analyses.iter().position(|default| default == kind).unwrap_or(usize::MAX));
    // An analysis that needs settings, or makes only pictures or tables, has nothing to give here.
    let analyses = kinds.into_iter().filter_map(|kind| Some((kind, plugins.analyses.build(&kind.into()).ok()?)));
    for (kind, analysis) in
        analyses.filter(|(_, analysis)| !analysis.is_illustration() && !analysis.outputs().is_empty())
    {
        let findings = analysis.analyse(&run).map_err(|error| error.within(format!("analysis `{kind}`")))?;
        values.extend(
            analysis.outputs().iter().map(|output| (output.name.to_owned(), findings.get(output.name).clone())),
        );
        values.push((format!("{kind}_note"), Some(findings.notes.join("; ")).filter(|note| !note.is_empty()).into()));
    }
    Ok((values, dataset.notes))
}

/// The file's features, in the model's order.
fn load(saved: &Saved, mut file: File) -> Result<Dataset> {
    let reader = Reader::open(&file.path, &file.format)?;
    if saved.feature_names.is_empty() {
        let inputs = saved.model.description().dense.as_ref().map_or(0, |dense| dense.layers[0].inputs);
        let mut dataset = file.load(&Request::default())?;
        let label = dataset
            .feature_names
            .iter()
            .find(|name| ["label", "class", "target"].contains(&name.to_lowercase().as_str()));
        if let Some(label) = label.filter(|_| dataset.feature_names.len() == inputs + 1) {
            file.exclude.push(label.clone());
            dataset = file.load(&Request::default())?;
        }
        let fix = format!(
            "the model has {inputs} inputs, and the data has {}; choose them with --columns or --exclude",
            dataset.notes[0]
        );
        return if dataset.feature_names.len() == inputs { Ok(dataset) } else { Err(Error::input(fix)) };
    }
    let wanted = [&saved.feature_names[..], saved.target_names.as_deref().unwrap_or_default()].concat();
    let names: Vec<String> =
        apply::locate(&reader, &wanted)?.into_iter().map(|index| reader.names()[index].clone()).collect();
    file.columns = Some(names.clone());
    let dataset = file.load(&Request::default())?;
    let found: std::collections::HashMap<&String, usize> = dataset.feature_names.iter().zip(0..).collect();
    let place = |name: &String| {
        found.get(name).copied().ok_or_else(|| Error::input(format!("the model needs `{name}` as a feature")))
    };
    let places = names.iter().map(place).collect::<Result<Vec<_>>>()?;
    let features = autoassoc_api::Matrix::from_fn(dataset.features.nrows(), places.len(), |row, column| {
        dataset.features[(row, places[column])]
    });
    Ok(Dataset { features, feature_names: wanted, ..dataset })
}

/// All rows as training rows: under `scale` fitted to them, or else under the model's own scaler.
fn split(saved: &Saved, member: &Member, dataset: &Dataset, scale: Option<&str>) -> Result<Split> {
    let settings =
        json!({ "scale": scale.unwrap_or("none"), "targets": saved.target_names.clone().unwrap_or_default() });
    let split =
        serde_json::from_value::<DataSettings>(settings).map_err(Error::input)?.split(dataset, &Part::default())?;
    let Some(scaler) = member.scaler.clone().filter(|_| scale.is_none()) else { return Ok(split) };
    let targets = member.target_scaler.as_ref().map(|scaler| scaler.apply(split.train.targets()));
    Ok(Split { train: Arc::new(TrainingData::new(scaler.apply(split.train.inputs()), targets)), scaler, ..split })
}
