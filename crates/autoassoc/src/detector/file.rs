//! A detector to and from a safetensors file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_analysis::Score;
use autoassoc_analysis::detection::{Method, Quadratic, Scorer};
use autoassoc_api::{Choice, Error, Matrix, Model, Preparation, Result, Settings};
use autoassoc_core::{DataShape, TensorFile};
use autoassoc_experiment::Plugins;
use autoassoc_runner::build_model;
use autoassoc_tables::Overwrite;
use serde_json::json;

use super::scoring::{Detector, Member};
use crate::bundle::{DETECTOR, check_output, prefixes, read_ours};
use crate::calibration::Calibration;
use crate::training::TRAINING;

/// The first format of a model file that had detectors.
const FIRST_FORMAT: u32 = 2;

impl Detector {
    /// Reads a file that `detect` or [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        read_ours(path.as_ref(), |file| Self::from_file(&crate::builtin::plugins(), file))
    }

    /// Writes the detector as safetensors, in one step. It replaces a model file of autoassoc's, and no other.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        check_output(path.as_ref(), &Overwrite::default())?;
        autoassoc_tables::write_bytes(path.as_ref(), self.to_bytes()?)
    }

    /// The detector whose file has these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::from_file(&crate::builtin::plugins(), &TensorFile::from_bytes(bytes)?)
    }

    /// The bytes of its file. The same detector gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let names = Some(self.member_names()).filter(|names| !names.is_empty());
        let mut file = TensorFile::default();
        file.insert_notes(&json!({
            DETECTOR: self.method,
            "architectures": self.architectures,
            "feature_names": self.feature_names,
            "preparation": self.preparation,
            "members": names,
            "member_column": self.member_column,
            "series": self.series,
            "alarm": self.alarm,
            "false_alarm_rate": self.false_alarm_rate,
            "run_id": self.run_id,
            TRAINING: self.training,
        }));
        file.insert_scaler("scaler", &self.scaler);
        for (prefix, member) in prefixes(names.as_deref()).into_iter().zip(&self.members) {
            member.calibration.write(&mut file, &prefix);
            write_scorer(&member.scorer, &mut file, &prefix);
        }
        Ok(file.to_bytes(self.preparation.model_format().max(FIRST_FORMAT)))
    }

    pub(crate) fn from_file(plugins: &Plugins, file: &TensorFile) -> Result<Self> {
        let method: Method = file
            .note(DETECTOR)?
            .ok_or_else(|| Error::input("it is an autoencoder, and no detector; `detect` makes one"))?;
        let feature_names: Vec<String> = file.required_note("feature_names")?;
        let architectures: Vec<Choice> = file.required_note("architectures")?;
        let preparation: Preparation = file.required_note("preparation")?;
        preparation.check(feature_names.len())?;
        let names: Option<Vec<String>> = file.note("members")?;
        let inputs = feature_names.len();
        let build = |architecture| {
            Ok(Arc::new(build_model(plugins, architecture, &Settings::new(), DataShape::table(inputs))?) as _)
        };
        let models: Vec<Arc<dyn Model>> = architectures.iter().map(build).collect::<Result<_>>()?;
        let member = |(index, prefix): (usize, String)| {
            Ok(Member {
                name: names.as_ref().map(|names| names[index].clone()),
                scorer: read_scorer(method, &models, inputs, file, &prefix)?,
                calibration: Calibration::read(file, &prefix)?,
            })
        };
        let members: Vec<Member> =
            prefixes(names.as_deref()).into_iter().enumerate().map(member).collect::<Result<_>>()?;
        if members.is_empty() || method == Method::Model && models.is_empty() {
            return Err(Error::input("it lists no members or no networks"));
        }
        Ok(Self {
            method,
            architectures,
            scaler: file.scaler("scaler", inputs)?,
            feature_names,
            preparation,
            member_column: file.note("member_column")?,
            series: file.required_note("series")?,
            alarm: file.note("alarm")?,
            false_alarm_rate: file.note("false_alarm_rate")?,
            run_id: file.note("run_id")?,
            training: file.note(TRAINING)?,
            members,
        })
    }
}

fn write_scorer(scorer: &Scorer, file: &mut TensorFile, prefix: &str) {
    // Each column of the matrix becomes a row of the tensor.
    let mut insert_columns = |name: &str, matrix: &Matrix| {
        let entries = matrix.col_iter().flat_map(|column| column.iter().copied()).collect();
        file.tensors.insert(format!("{prefix}{name}"), (vec![matrix.ncols(), matrix.nrows()], entries));
    };
    match scorer {
        Scorer::Networks(networks, _) => {
            for (index, (model, params)) in networks.iter().enumerate() {
                file.insert_params(&format!("{prefix}networks.{index}."), model.description(), params);
            }
        }
        Scorer::Neighbours(reference) => insert_columns("reference", reference),
        Scorer::Quadratic(Quadratic { centre, axes, weights }) => {
            insert_columns("axes", axes);
            file.insert_vector(&format!("{prefix}centre"), centre);
            file.insert_vector(&format!("{prefix}weights"), weights);
        }
    }
}

fn read_scorer(
    method: Method,
    models: &[Arc<dyn Model>],
    inputs: usize,
    file: &TensorFile,
    prefix: &str,
) -> Result<Scorer> {
    let columns = |name: &str| {
        let name = format!("{prefix}{name}");
        let count = file.tensors.get(&name).and_then(|(shape, _)| shape.first().copied()).unwrap_or(0);
        let entries = file.entries(&name, &[count, inputs])?;
        Ok::<_, Error>(Matrix::from_fn(inputs, count, |input, column| entries[column * inputs + input]))
    };
    let vector = |name: &str, length: usize| file.entries(&format!("{prefix}{name}"), &[length]).map(<[f64]>::to_vec);
    Ok(match method {
        Method::Model => {
            let network = |(index, model): (usize, &Arc<dyn Model>)| {
                Ok((model.clone(), file.params(&format!("{prefix}networks.{index}."), model.description())?))
            };
            Scorer::Networks(models.iter().enumerate().map(network).collect::<Result<_>>()?, Score::Squared)
        }
        Method::NearestNeighbours => Scorer::Neighbours(columns("reference")?),
        _ => {
            let axes = columns("axes")?;
            Scorer::Quadratic(Quadratic {
                centre: vector("centre", inputs)?,
                weights: vector("weights", axes.ncols() + 1)?,
                axes,
            })
        }
    })
}
