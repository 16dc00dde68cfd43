//! A fitted model to and from a safetensors file.

use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Error, Matrix, Model, Preparation, Result, Settings, guarded};
use autoassoc_core::{DataShape, Estimator, Grid, MODEL_FORMAT, ModelParts, TensorFile};
use autoassoc_tables::Overwrite;
use serde_json::json;

use crate::fitted::Fitted;
use crate::parts::{Intake, Kind, Member, Series};
use crate::scoring::tensors::{read_baseline, write_baseline};
use crate::scoring::{Calibration, Method, Scorer};

/// The first format of a model file that had detectors.
const FORMAT_OF_DETECTORS: u32 = 2;

/// Refuses to write a model over what `overwrite` does not allow.
pub fn check_output(path: &Path, overwrite: &Overwrite) -> Result<()> {
    overwrite.check_output(path, "a model file of autoassoc's", || TensorFile::is_ours_at(path))
}

impl Fitted {
    /// Writes the model as safetensors, in one step. It replaces a model file of autoassoc's, and no other.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_over(path.as_ref(), &Overwrite::default())
    }

    /// As [`save`](Self::save), replacing what `overwrite` allows.
    pub fn save_over(&self, path: &Path, overwrite: &Overwrite) -> Result<()> {
        check_output(path, overwrite)?;
        autoassoc_tables::write_bytes(path, self.to_bytes())
    }

    /// The bytes of its file. The same model gives the same bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let names = Some(self.member_names()).filter(|names| !names.is_empty());
        let mut file = TensorFile::default();
        file.insert_notes(&json!({
            "feature_names": self.intake.feature_names,
            "target_names": self.intake.target_names,
            "members": names,
            "member_column": self.intake.member_column,
            "false_alarm_rate": self.false_alarm_rate,
            "run_id": self.run_id,
            "training": self.training,
        }));
        file.insert_notes(&self.own_notes());
        for (prefix, member) in prefixes(names.as_deref()).iter().zip(&self.members) {
            write_member(&self.kind, member, &mut file, prefix);
        }
        file.to_bytes(self.format())
    }

    /// Reads a file that autoassoc wrote.
    pub fn read(path: &Path, parts: &ModelParts) -> Result<Self> {
        let file = TensorFile::read(path)?;
        if !file.is_ours() {
            let cause = "has no feature names, since autoassoc did not write it; `inspect` reads such files";
            return Err(Error::input(format!("{} {cause}", path.display())));
        }
        Self::from_file(&file, parts).map_err(|error| Error::input(error).within(path.display()))
    }

    /// The model in a file that has been read.
    pub fn from_file(file: &TensorFile, parts: &ModelParts) -> Result<Self> {
        let (kind, intake) = (read_kind(file)?, read_intake(file)?);
        let estimators = kind.estimators(&intake, parts)?;
        let names: Option<Vec<String>> = file.note("members")?;
        let mut members = vec![];
        for (index, prefix) in prefixes(names.as_deref()).iter().enumerate() {
            let member = read_member(&kind, &intake, &estimators, file, prefix)?;
            members.push(Member { name: names.as_ref().map(|names| names[index].clone()), ..member });
        }
        let model = Self::new(kind, intake, members, file.note("false_alarm_rate")?, file.note("run_id")?)?;
        let estimator = estimators.into_iter().next().filter(|_| matches!(model.kind, Kind::Autoencoder { .. }));
        Ok(Self { training: file.note("training")?, estimator, ..model })
    }

    fn own_notes(&self) -> serde_json::Value {
        let Intake { preparation, series, .. } = &self.intake;
        match &self.kind {
            Kind::Autoencoder { architecture, settings, image_width } => {
                let calibrated = self.members.iter().find(|member| !member.calibration.is_empty());
                let score = match calibrated.map(|member| &member.scorer) {
                    Some(Scorer::Networks(_, score)) => Some(score),
                    _ => None,
                };
                json!({
                    "architecture": architecture,
                    "objective": settings,
                    "image_width": image_width,
                    "preparation": Some(preparation).filter(|preparation| !preparation.is_plain()),
                    "score": score,
                })
            }
            Kind::Detector { method, architectures, alarm } => json!({
                "detector": method,
                "architectures": architectures,
                "alarm": alarm,
                "preparation": preparation,
                "series": series,
            }),
        }
    }

    /// The oldest format that can hold it, so that an older build reads every file that it would not misread.
    fn format(&self) -> u32 {
        let of_kind = match (&self.kind, &self.members[0].scorer) {
            (Kind::Detector { .. }, _) => FORMAT_OF_DETECTORS,
            (_, Scorer::Networks(networks, _)) if networks[0].0.differentiable().is_none() => MODEL_FORMAT,
            _ => 1,
        };
        of_kind.max(self.intake.preparation.model_format())
    }
}

impl Kind {
    /// One for each of a member's networks.
    pub fn estimators(&self, intake: &Intake, parts: &ModelParts) -> Result<Vec<Estimator>> {
        let inputs = intake.feature_names.len();
        match self {
            Self::Autoencoder { architecture, settings, image_width } => {
                let targets = intake.target_names.as_ref().map(Vec::len);
                let Preparation { coding, window, .. } = &intake.preparation;
                let grid = Grid::of(inputs, *image_width, &coding.fields, window.as_ref().map(|window| window.length));
                let shape = DataShape { inputs, targets, image_width: *image_width, grid };
                Ok(vec![Estimator::new(parts, architecture, settings, shape)?])
            }
            Self::Detector { architectures, .. } => {
                let build =
                    |architecture| Estimator::new(parts, architecture, &Settings::new(), DataShape::table(inputs));
                architectures.iter().map(build).collect()
            }
        }
    }

    /// What the names of the tensors of that member's scaler start with. A detector's members share one.
    fn scaler_prefix<'a>(&self, member: &'a str) -> &'a str {
        if let Self::Autoencoder { .. } = self { member } else { "" }
    }

    /// The same for one of the member's networks.
    fn network_prefix(&self, member: &str, network: usize) -> String {
        if let Self::Autoencoder { .. } = self { member.to_owned() } else { format!("{member}networks.{network}.") }
    }
}

/// What the names of each member's tensors and metadata start with, given a bundle's `names`.
fn prefixes<T>(names: Option<&[T]>) -> Vec<String> {
    names.map_or(vec![String::new()], |names| (0..names.len()).map(|index| format!("members.{index}.")).collect())
}

fn write_member(kind: &Kind, member: &Member, file: &mut TensorFile, prefix: &str) {
    file.insert_notes(&json!({ format!("{prefix}threshold"): member.calibration.threshold }));
    file.insert_vector(&format!("{prefix}calibration"), &member.calibration.scores);
    file.insert_scaler(&format!("{}scaler", kind.scaler_prefix(prefix)), &member.scaler);
    if let Some(scaler) = &member.target_scaler {
        file.insert_scaler(&format!("{prefix}target_scaler"), scaler);
    }
    let Scorer::Networks(networks, _) = &member.scorer else { return write_baseline(&member.scorer, file, prefix) };
    for (index, (model, params)) in networks.iter().enumerate() {
        let prefix = kind.network_prefix(prefix, index);
        file.insert_params(&prefix, model.description(), params);
        if let Some(basis) = model.basis() {
            file.insert_basis(&prefix, basis);
        }
    }
}

fn read_kind(file: &TensorFile) -> Result<Kind> {
    Ok(match file.note("detector")? {
        Some(method) => {
            Kind::Detector { method, architectures: file.required_note("architectures")?, alarm: file.note("alarm")? }
        }
        None => Kind::Autoencoder {
            architecture: file.required_note("architecture")?,
            settings: file.note("objective")?.unwrap_or_default(),
            image_width: file.note("image_width")?,
        },
    })
}

fn read_intake(file: &TensorFile) -> Result<Intake> {
    let feature_names: Vec<String> = file.required_note("feature_names")?;
    let preparation: Preparation = file.note("preparation")?.unwrap_or_default();
    preparation.check(feature_names.len())?;
    Ok(Intake {
        feature_names,
        target_names: file.note("target_names")?,
        member_column: file.note("member_column")?,
        series: file.note("series")?.unwrap_or_else(|| Series::of_windows(&preparation)),
        preparation,
    })
}

fn read_member(
    kind: &Kind,
    intake: &Intake,
    estimators: &[Estimator],
    file: &TensorFile,
    prefix: &str,
) -> Result<Member> {
    let (inputs, targets) = (intake.feature_names.len(), intake.target_names.as_ref().map(Vec::len));
    let network = |(index, estimator)| {
        let (model, params) = file.model(&kind.network_prefix(prefix, index), estimator, inputs)?;
        check_solved(&model, &params, inputs, targets.unwrap_or(inputs)).map(|()| (model, params))
    };
    let scorer = match kind {
        Kind::Detector { method, .. } if *method != Method::Model => read_baseline(*method, inputs, file, prefix)?,
        _ if estimators.is_empty() => return Err(Error::input("it lists no networks")),
        _ => Scorer::Networks(
            estimators.iter().enumerate().map(network).collect::<Result<_>>()?,
            file.note("score")?.unwrap_or_default(),
        ),
    };
    Ok(Member {
        name: None,
        scorer,
        scaler: file.scaler(&format!("{}scaler", kind.scaler_prefix(prefix)), inputs)?,
        target_scaler: targets.map(|width| file.scaler(&format!("{prefix}target_scaler"), width)).transpose()?,
        calibration: Calibration {
            threshold: file.note::<Option<f64>>(&format!("{prefix}threshold"))?.flatten(),
            scores: file.vector(&format!("{prefix}calibration")),
        },
    })
}

/// Only a model's own code knows which solved matrices it needs, so it is tried on a row.
fn check_solved(model: &Arc<dyn Model>, params: &[f64], inputs: usize, outputs: usize) -> Result<()> {
    let width = || Ok(model.forward(params, Matrix::zeros(1, inputs).as_ref()).output.ncols());
    if model.description().is_solved && guarded(width).ok() != Some(outputs) {
        return Err(Error::input(
            "its solved tensors do not fit its kind of model; was it made by a plugin of that name?",
        ));
    }
    Ok(())
}
