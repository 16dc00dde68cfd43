//! Experiments, the two questions, and their results.

use std::path::PathBuf;

use autoassoc::api::unknown;
use autoassoc::{Compare, Detect, Experiment, Lab};
use pyo3::prelude::*;

use crate::convert::{Frame, InputError, block, cell, raise};
use crate::models::{Autoencoder, Detector};
use crate::options::{comparison, detection};
use crate::waiting::{LabOptions, briefly, in_lab};

type ByDataset = Vec<(String, Autoencoder)>;

#[derive(FromPyObject)]
pub enum Data<'py> {
    InMemory(String, PyRef<'py, Frame>),
    Named(PathBuf),
}

#[pyclass(module = "autoassoc._native", frozen)]
pub struct Results(autoassoc::Results);

#[pymethods]
impl Results {
    fn table_names(&self) -> Vec<String> {
        self.0.tables.iter().map(|(name, _)| name.to_owned()).chain(["summary".into()]).collect()
    }

    fn table(&self, py: Python, name: &str) -> PyResult<Vec<(String, Vec<Py<PyAny>>)>> {
        let summary = (name == "summary").then(|| self.0.summary_table());
        let known = || InputError::new_err(unknown("table", name, self.table_names().iter().map(String::as_str)));
        let table = summary.as_ref().or(self.0.tables.table(name)).ok_or_else(known)?;
        let values = |cells: &[_]| cells.iter().map(|value| cell(py, value)).collect::<PyResult<_>>();
        table.columns().map(|(name, _, cells)| Ok((name.to_owned(), values(cells)?))).collect()
    }

    fn conclusions(&self) -> Vec<String> {
        self.0.conclusions()
    }

    fn notes(&self) -> Vec<(String, Vec<String>)> {
        self.0
            .manifest
            .datasets
            .iter()
            .map(|data| (data.dataset.clone(), [&data.notes[..], &data.splits].concat()))
            .collect()
    }

    fn passed(&self) -> bool {
        self.0.passed()
    }

    fn html(&self, py: Python) -> PyResult<String> {
        briefly(py, || Ok(self.0.answer_html()))
    }

    fn page(&self) -> Option<PathBuf> {
        self.0.page()
    }

    fn model(&self, run_id: &str) -> PyResult<Autoencoder> {
        self.0.model(run_id).map(Autoencoder).map_err(raise)
    }
}

/// `options` is a JSON object of the command's options and the dataset's keys. The saved models are followed by those at every bottleneck.
#[pyfunction]
pub fn compare(
    py: Python,
    data: Vec<Data>,
    options: &str,
    out: Option<PathBuf>,
    lab: LabOptions,
) -> PyResult<(Results, ByDataset, ByDataset)> {
    let request = data.into_iter().fold(Compare::new(), |request, data| match data {
        Data::InMemory(name, frame) => request.frame(&name, frame.0.clone()),
        Data::Named(path) => request.file(path),
    });
    let request = comparison(request, options)?;
    let compared =
        in_lab(py, lab, |lab| out.map_or_else(|| lab.compare(&request), |out| lab.compare_in(&request, out)))?;
    let (mut models, mut by_bottleneck) = (vec![], vec![]);
    for saved in compared.models {
        by_bottleneck
            .extend(saved.by_bottleneck.into_iter().map(|(model, _)| (saved.dataset.clone(), Autoencoder(model))));
        models.push((saved.dataset, Autoencoder(saved.model)));
    }
    Ok((Results(compared.results), models, by_bottleneck))
}

#[pyfunction]
pub fn detect(
    py: Python,
    data: Vec<Data>,
    options: &str,
    out: Option<PathBuf>,
    lab: LabOptions,
) -> PyResult<(Results, Vec<(String, Detector)>)> {
    let request = data.into_iter().fold(Detect::new(), |request, data| match data {
        Data::InMemory(name, frame) => request.frame(&name, frame.0.clone()),
        Data::Named(path) => request.file(path),
    });
    let request = detection(request, options)?;
    let detected = in_lab(py, lab, |lab| out.map_or_else(|| lab.detect(&request), |out| lab.detect_in(&request, out)))?;
    let models = detected.models.into_iter().map(|saved| (saved.dataset, Detector(saved.model)));
    Ok((Results(detected.results), models.collect()))
}

/// The `source` is a `file`'s path, or `toml` or `json` text. Each of `data` has a name, its columns and its keys.
#[pyfunction]
pub fn run(
    py: Python,
    form: &str,
    source: &str,
    data: Vec<(String, PyRef<Frame>, String)>,
    out: Option<PathBuf>,
    lab: LabOptions,
) -> PyResult<Results> {
    let mut experiment = match form {
        "file" => Experiment::from_file(source),
        "toml" => Experiment::from_toml(source),
        _ => Experiment::from_keys(block(source)?),
    };
    for (name, frame, settings) in data {
        let (frame, settings) = (frame.0.clone(), block(&settings)?);
        experiment = briefly(py, || experiment.frame(&name, &frame, settings))?;
    }
    in_lab(py, lab, |lab| lab.execute(&lab.prepare(&experiment)?, out.as_deref())).map(Results)
}

#[pyfunction]
pub fn open(py: Python, folder: PathBuf) -> PyResult<Results> {
    briefly(py, || Lab::new().open(folder)).map(Results)
}
