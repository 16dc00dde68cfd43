//! Trained models.

use std::path::PathBuf;

use autoassoc::api::Settings;
use autoassoc::scoring::{Certificate, with_margin};
use autoassoc::{Compare, Dataset, Detect, Matrix, MatrixRef, Overwrite, Params, Training};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{Frame, array, cell, keys, raise, view};
use crate::options::{comparison, detection, parsed};
use crate::waiting::{LabOptions, briefly_on, in_lab};

type Numbers<'py> = PyResult<Bound<'py, PyArray1<f64>>>;
type Array2<'py> = PyResult<Bound<'py, PyArray2<f64>>>;

/// What an estimator is fitted to.
#[derive(FromPyObject)]
enum Rows<'py> {
    /// Features alone, with their names if they have any.
    Matrix(PyReadonlyArray2<'py, f64>, Option<Vec<String>>),
    Frame(PyRef<'py, Frame>),
}

impl Rows<'_> {
    /// The dataset that those `keys` make of them, and the keys that are left for its split.
    fn dataset(&self, py: Python, jobs: usize, keys: Settings) -> PyResult<(Dataset, Settings)> {
        match self {
            Self::Matrix(rows, names) => {
                let dataset = Dataset::new(view(rows)?.to_owned());
                Ok((Dataset { feature_names: names.clone().unwrap_or(dataset.feature_names.clone()), ..dataset }, keys))
            }
            Self::Frame(frame) => {
                let frame = &frame.0;
                briefly_on(py, jobs, || frame.read(keys))
            }
        }
    }
}

fn as_json(training: Option<Training>) -> String {
    serde_json::json!(training.unwrap_or_default()).to_string()
}

/// What `map` makes of the rows, with the interpreter free meanwhile.
fn mapped<T: Send>(
    rows: &PyReadonlyArray2<f64>,
    jobs: usize,
    map: impl FnOnce(&MatrixRef) -> autoassoc::Result<T> + Send,
) -> PyResult<T> {
    let matrix = view(rows)?;
    briefly_on(rows.py(), jobs, || map(&matrix))
}

fn mapped_rows<'py>(
    rows: &PyReadonlyArray2<'py, f64>,
    jobs: usize,
    map: impl FnOnce(&MatrixRef) -> autoassoc::Result<Matrix> + Send,
) -> Array2<'py> {
    Ok(array(rows.py(), &mapped(rows, jobs, map)?))
}

#[pyclass(module = "autoassoc._native", frozen)]
pub struct Autoencoder(pub autoassoc::Autoencoder);

#[pymethods]
impl Autoencoder {
    /// From its file's bytes, as pickle keeps it.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        autoassoc::Autoencoder::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    /// `blocks` are the keys of the dataset, the model and the optimizer, as JSON.
    #[staticmethod]
    fn fit(
        py: Python,
        rows: Rows,
        blocks: [String; 3],
        analyses: Option<Vec<String>>,
        seed: u64,
        lab: LabOptions,
    ) -> PyResult<Self> {
        let mut params = Params::default().seed(seed);
        let setters: [fn(Params, &str, serde_json::Value) -> Params; 3] = [
            |params, key, value| params.dataset(key, value),
            |params, key, value| params.model(key, value),
            |params, key, value| params.optimizer(key, value),
        ];
        let (dataset, split) = rows.dataset(py, lab.0, keys(&blocks[0])?)?;
        for (block, set) in [split, keys(&blocks[1])?, keys(&blocks[2])?].into_iter().zip(setters) {
            params = block.into_iter().fold(params, |params, (key, value)| set(params, &key, value));
        }
        if let Some(kinds) = &analyses {
            params = params.analyses(&kinds.iter().map(String::as_str).collect::<Vec<_>>());
        }
        in_lab(py, lab, |lab| params.fit_in(lab, dataset)).map(Self)
    }

    /// The model that `compare` saves. `options` are as [`comparison`] takes them.
    #[staticmethod]
    fn choose(py: Python, rows: Rows, options: &str, lab: LabOptions) -> PyResult<Self> {
        let request = match &rows {
            Rows::Frame(frame) => Compare::new().frame("rows", frame.0.clone()),
            Rows::Matrix(..) => Compare::new().data("rows", rows.dataset(py, lab.0, Settings::new())?.0),
        };
        let request = comparison(request, options)?;
        let saved = in_lab(py, lab, |lab| lab.compare(&request))?.models.pop();
        saved
            .map(|saved| Self(saved.model))
            .ok_or_else(|| raise(autoassoc::Error::failure("every model failed to fit")))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        autoassoc::Autoencoder::load(path).map(Self).map_err(raise)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(raise)
    }

    fn encode<'py>(&self, rows: PyReadonlyArray2<'py, f64>, jobs: usize) -> Array2<'py> {
        mapped_rows(&rows, jobs, |rows| self.0.encode(rows))
    }

    fn decode<'py>(&self, codes: PyReadonlyArray2<'py, f64>, jobs: usize) -> Array2<'py> {
        mapped_rows(&codes, jobs, |codes| self.0.decode(codes))
    }

    fn score<'py>(&self, rows: PyReadonlyArray2<'py, f64>, jobs: usize) -> Numbers<'py> {
        Ok(mapped(&rows, jobs, |rows| self.0.score(rows))?.into_pyarray(rows.py()))
    }

    /// A row for each code of each row in turn, with the slope of every output.
    fn jacobians<'py>(&self, codes: PyReadonlyArray2<'py, f64>, jobs: usize) -> Array2<'py> {
        let (outputs, width) = (self.0.output_names().len(), self.0.bottleneck());
        mapped_rows(&codes, jobs, |codes| {
            let all = self.0.decoder_jacobians(codes)?;
            Ok(Matrix::from_fn(all.len() * width, outputs, |index, output| all[index / width][(output, index % width)]))
        })
    }

    fn save_onnx(&self, part: &str, path: PathBuf) -> PyResult<()> {
        self.0.save_onnx(parsed("part", part.into())?, path, &Overwrite::default()).map_err(raise)
    }

    fn findings(&self, py: Python) -> PyResult<Vec<(String, Py<PyAny>)>> {
        self.0.findings().iter().map(|(name, value)| Ok((name.clone(), cell(py, value)?))).collect()
    }

    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names().to_vec()
    }

    /// The settings that it was fitted with, as JSON.
    fn training(&self) -> String {
        as_json(self.0.training())
    }

    fn rows_of<'py>(&self, py: Python<'py>, frame: &Frame, jobs: usize) -> Array2<'py> {
        Ok(array(py, &briefly_on(py, jobs, || self.0.rows_of(&frame.0))?))
    }

    fn member_names(&self) -> Vec<&str> {
        self.0.member_names()
    }

    /// The arrays whose cells its first features are, as JSON.
    fn fields(&self) -> String {
        serde_json::json!(self.0.fields()).to_string()
    }

    fn bottleneck(&self) -> usize {
        self.0.bottleneck()
    }

    fn member(&self, name: &str) -> PyResult<Self> {
        self.0.member(name).map(Self).map_err(raise)
    }
}

#[pyclass(module = "autoassoc._native", frozen)]
pub struct Detector(pub autoassoc::Detector);

#[pymethods]
impl Detector {
    /// From its file's bytes, as pickle keeps it.
    #[new]
    fn new(bytes: &[u8]) -> PyResult<Self> {
        autoassoc::Detector::from_bytes(bytes).map(Self).map_err(raise)
    }

    fn __getnewargs__(&self) -> (Vec<u8>,) {
        (self.0.to_bytes(),)
    }

    /// `options` are as [`detection`]takes them.
    #[staticmethod]
    fn fit(py: Python, rows: Rows, options: &str, lab: LabOptions) -> PyResult<Self> {
        let request = detection(Detect::new().data("rows", rows.dataset(py, lab.0, Settings::new())?.0), options)?;
        let saved = in_lab(py, lab, |lab| lab.detect(&request))?.models.pop();
        saved
            .map(|saved| Self(saved.model))
            .ok_or_else(|| raise(autoassoc::Error::failure("every network failed to train")))
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        autoassoc::Detector::load(path).map(Self).map_err(raise)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(raise)
    }

    fn score<'py>(&self, rows: PyReadonlyArray2<'py, f64>, jobs: usize) -> Numbers<'py> {
        Ok(mapped(&rows, jobs, |rows| self.0.score(rows))?.into_pyarray(rows.py()))
    }

    fn contributions<'py>(&self, rows: PyReadonlyArray2<'py, f64>, jobs: usize) -> Array2<'py> {
        mapped_rows(&rows, jobs, |rows| self.0.contributions(rows))
    }

    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names().to_vec()
    }

    fn rows_of<'py>(&self, py: Python<'py>, frame: &Frame, jobs: usize) -> Array2<'py> {
        Ok(array(py, &briefly_on(py, jobs, || self.0.rows_of(&frame.0))?))
    }

    fn member_names(&self) -> Vec<&str> {
        self.0.member_names()
    }

    /// The settings that it was fitted with, as JSON.
    fn training(&self) -> String {
        as_json(self.0.training())
    }

    fn greatest_accepted(&self) -> f64 {
        with_margin(self.0.threshold())
    }

    fn false_alarm_rate(&self) -> Option<f64> {
        self.0.false_alarm_rate()
    }

    fn method(&self) -> &'static str {
        self.0.method().name()
    }

    fn certified_radius(&self) -> PyResult<Option<f64>> {
        Ok(if let Certificate::Radius(radius) = self.0.certificate().map_err(raise)? { Some(radius) } else { None })
    }

    fn member(&self, name: &str) -> PyResult<Self> {
        self.0.member(name).map(Self).map_err(raise)
    }
}
