use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Description, Error, Result};
use burn::tensor::{DType, TensorData};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// The version of the model file that this build writes, and the newest that it reads.
pub const MODEL_FORMAT: u32 = 1;

const FORMAT_KEY: &str = "autoassoc_format";

/// The contents of a safetensors file, in f64.
#[derive(Default)]
pub struct TensorFile {
    /// Each tensor's shape, and its entries row by row.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f64>)>,
    /// The text beside the tensors.
    pub metadata: BTreeMap<String, String>,
}

impl TensorFile {
    /// Reads a file of ours, or any other whose tensors are real numbers.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
        let malformed = |cause| Error::reading(path, format!("it is not a whole safetensors file ({cause})"));
        let (_, header) = SafeTensors::read_metadata(&bytes).map_err(malformed)?;
        let mut file = Self {
            metadata: header.metadata().iter().flatten().map(|(k, v)| (k.clone(), v.clone())).collect(),
            ..Self::default()
        };
        if let Some(format) =
            file.metadata.get(FORMAT_KEY).filter(|text| !text.parse().is_ok_and(|v: u32| v <= MODEL_FORMAT))
        {
            let fix = format!("its format is {format}, and this build reads up to {MODEL_FORMAT}; upgrade autoassoc");
            return Err(Error::reading(path, fix));
        }
        for (name, view) in SafeTensors::deserialize(&bytes).map_err(malformed)?.iter() {
            let dtype = match view.dtype() {
                Dtype::F64 => DType::F64,
                Dtype::F32 => DType::F32,
                Dtype::F16 => DType::F16,
                Dtype::BF16 => DType::BF16,
                other => return Err(Error::reading(path, format!("`{name}` holds {other:?}, not real numbers"))),
            };
            let count: usize = view.shape().iter().product();
            let values: Vec<f64> = TensorData::from_bytes_vec(view.data().to_vec(), [count], dtype).iter().collect();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(Error::reading(path, format!("`{name}` holds numbers that are not finite")));
            }
            file.tensors.insert(name.to_owned(), (view.shape().to_vec(), values));
        }
        Ok(file)
    }

    /// Whether autoassoc wrote the file.
    pub fn is_ours(&self) -> bool {
        self.metadata.contains_key(FORMAT_KEY)
    }

    /// The file's bytes, marked with the format's version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let bytes = |values: &[f64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>();
        let encoded: Vec<_> = self.tensors.iter().map(|(name, (shape, values))| (name, shape, bytes(values))).collect();
        let views =
            encoded.iter().map(|(name, shape, bytes)| Ok((*name, TensorView::new(Dtype::F64, shape.to_vec(), bytes)?)));
        let views: Vec<_> =
            views.collect::<std::result::Result<_, safetensors::SafeTensorError>>().map_err(Error::failure)?;
        let metadata = self.metadata.clone().into_iter().chain([(FORMAT_KEY.to_owned(), MODEL_FORMAT.to_string())]);
        safetensors::serialize(views, Some(metadata.collect())).map_err(Error::failure)
    }

    /// The entries of a tensor that must have the given shape.
    pub fn entries(&self, name: &str, shape: &[usize]) -> Result<&[f64]> {
        match self.tensors.get(name) {
            Some((found, values)) if found == shape => Ok(values),
            Some((found, _)) => {
                Err(Error::input(format!("`{name}` has shape {found:?}, and the model needs {shape:?}")))
            }
            None => Err(Error::input(format!("it has no tensor `{name}`"))),
        }
    }

    /// A model's flat parameters, from the tensors whose names start with `prefix`.
    pub fn params(&self, prefix: &str, model: &Description) -> Result<Vec<f64>> {
        let pieces =
            model.tensors.iter().map(|tensor| self.entries(&format!("{prefix}{}", tensor.name), &tensor.shape));
        Ok(pieces.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Adds a model's tensors under `prefix`. Tied layers are written out, so that any reader sees a plain stack.
    pub fn insert_params(&mut self, prefix: &str, model: &Description, params: &[f64]) {
        for tensor in &model.tensors {
            let contents = (tensor.shape.clone(), params[tensor.range.clone()].to_vec());
            self.tensors.insert(format!("{prefix}{}", tensor.name), contents);
        }
        let layers = model.dense.iter().flat_map(|dense| dense.layers.iter().enumerate());
        for (index, layer) in layers.filter(|(_, layer)| layer.mirrored) {
            let entries = layer.weights(params).row_iter().flat_map(|row| row.iter().copied()).collect();
            self.tensors.insert(format!("{prefix}layers.{index}.weight"), (vec![layer.outputs, layer.inputs], entries));
        }
    }
}
