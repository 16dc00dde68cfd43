use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use autoassoc_api::{Basis, Description, Error, MatrixRef, Model, Result, Scaler};
use burn::tensor::{DType, TensorData};
use safetensors::{Dtype, SafeTensors};
use serde_json::json;

use crate::estimator::Estimator;
use crate::weights::SOLVED;

/// The newest version of the model file, which fills gaps from a row's other values, and has solved matrices, a basis
/// and projection.
pub const MODEL_FORMAT: u32 = 3;

const FORMAT_KEY: &str = "autoassoc_format";
const CENTRE: &str = "components.centre";
const AXES: &str = "components.axes";
const CHECKSUM_KEY: &str = "autoassoc_checksum";

/// Each tensor's shape, and its entries row by row.
type Tensors = BTreeMap<String, (Vec<usize>, Vec<f64>)>;

/// The contents of a safetensors file, in f64.
#[derive(Default)]
pub struct TensorFile {
    /// Each tensor's shape, and its entries row by row.
    pub tensors: Tensors,
    /// The text beside the tensors.
    pub metadata: BTreeMap<String, String>,
}

impl TensorFile {
    /// Reads a file of ours, or any other whose tensors are real numbers.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
        Self::from_bytes(&bytes).map_err(|cause| Error::reading(path, cause))
    }

    /// As [`read`](Self::read), from the file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let malformed = |cause| match other_format(bytes) {
            Some(format) => Error::input(format!(
                "it is {format}, not safetensors; save a PyTorch model with \
                 safetensors.torch.save_file(model.state_dict(), path)"
            )),
            None => Error::input(format!("it is not a whole safetensors file ({cause})")),
        };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(malformed)?;
        let mut file = Self {
            metadata: header.metadata().iter().flatten().map(|(k, v)| (k.clone(), v.clone())).collect(),
            ..Self::default()
        };
        if let Some(format) =
            file.metadata.get(FORMAT_KEY).filter(|text| !text.parse().is_ok_and(|v: u32| v <= MODEL_FORMAT))
        {
            let fix = format!("its format is {format}, and this build reads up to {MODEL_FORMAT}; upgrade autoassoc");
            return Err(Error::input(fix));
        }
        for (name, view) in SafeTensors::deserialize(bytes).map_err(malformed)?.iter() {
            let dtype = match view.dtype() {
                Dtype::F64 => DType::F64,
                Dtype::F32 => DType::F32,
                Dtype::F16 => DType::F16,
                Dtype::BF16 => DType::BF16,
                // A BatchNorm's counter, which says nothing that its other tensors do not.
                _ if name.ends_with("num_batches_tracked") => continue,
                other => return Err(Error::input(format!("`{name}` holds {other:?}, not real numbers"))),
            };
            let count: usize = view.shape().iter().product();
            let values: Vec<f64> = TensorData::from_bytes_vec(view.data().to_vec(), [count], dtype).iter().collect();
            if !values.iter().all(|value| value.is_finite()) {
                return Err(Error::input(format!("`{name}` holds numbers that are not finite")));
            }
            file.tensors.insert(name.to_owned(), (view.shape().to_vec(), values));
        }
        if file.metadata.remove(CHECKSUM_KEY).is_some_and(|stated| stated != checksum(&file.metadata, &file.tensors)) {
            let fix = format!("export it again; or, if you edited it, remove `{CHECKSUM_KEY}` from its metadata");
            return Err(Error::input(format!("it is damaged: its contents do not match its checksum; {fix}")));
        }
        Ok(file)
    }

    /// Whether the file at `path` starts like a model file of ours, whole or not.
    pub fn is_ours_at(path: &Path) -> bool {
        const LONGEST_HEADER: u64 = 100_000_000;
        let header = || -> Option<serde_json::Value> {
            let (mut file, mut length) = (BufReader::new(std::fs::File::open(path).ok()?), [0; 8]);
            file.read_exact(&mut length).ok()?;
            serde_json::from_reader(file.take(u64::from_le_bytes(length).min(LONGEST_HEADER))).ok()
        };
        header().is_some_and(|header| header["__metadata__"][FORMAT_KEY].is_string())
    }

    /// Whether autoassoc wrote the file.
    pub fn is_ours(&self) -> bool {
        self.metadata.contains_key(FORMAT_KEY)
    }

    /// The file's bytes, with a checksum and the oldest `format` that can hold it. The same contents give
    /// the same bytes.
    pub fn to_bytes(&self, format: u32) -> Vec<u8> {
        let mut metadata = self.metadata.clone();
        metadata.insert(FORMAT_KEY.into(), format.to_string());
        metadata.insert(CHECKSUM_KEY.into(), checksum(&metadata, &self.tensors));
        // The library's writer puts the metadata in a random order.
        let (mut header, mut end) = (json!({ "__metadata__": metadata }), 0);
        for (name, (shape, values)) in &self.tensors {
            let start = end;
            end += size_of_val(&values[..]);
            header[name] = json!({ "dtype": "F64", "shape": shape, "data_offsets": [start, end] });
        }
        let mut header = header.to_string().into_bytes();
        header.resize(header.len().next_multiple_of(size_of::<f64>()), b' ');
        let mut bytes = [&(header.len() as u64).to_le_bytes()[..], &header].concat();
        bytes.reserve_exact(end);
        self.tensors.values().for_each(|(_, values)| bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())));
        bytes
    }

    /// The metadata under that key, which is JSON; `None` if there is none.
    pub fn note<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let parsed = self.metadata.get(key).map(|text| serde_json::from_str(text));
        parsed.transpose().map_err(|cause| Error::input(format!("its metadata `{key}` is damaged: {cause}")))
    }

    /// As [`note`](Self::note), for one that must be there.
    pub fn required_note<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.note(key)?.ok_or_else(|| Error::input(format!("its metadata has no `{key}`")))
    }

    /// Adds each entry of a JSON object that is not null to the metadata.
    pub fn insert_notes(&mut self, notes: &serde_json::Value) {
        let notes = notes.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        self.metadata.extend(notes.map(|(key, value)| (key.clone(), value.to_string())));
    }

    /// Adds a vector, unless it is empty.
    pub fn insert_vector(&mut self, name: &str, values: &[f64]) {
        self.tensors.extend((!values.is_empty()).then(|| (name.to_owned(), (vec![values.len()], values.to_vec()))));
    }

    /// The entries of that tensor; none if it is not there.
    pub fn vector(&self, name: &str) -> Vec<f64> {
        self.tensors.get(name).map_or(vec![], |(_, values)| values.clone())
    }

    /// Adds a scaler as `NAME.offset` and `NAME.spread`.
    pub fn insert_scaler(&mut self, name: &str, scaler: &Scaler) {
        self.insert_vector(&format!("{name}.offset"), &scaler.offset);
        self.insert_vector(&format!("{name}.spread"), &scaler.spread);
    }

    /// The scaler of that name, for that many columns.
    pub fn scaler(&self, name: &str, width: usize) -> Result<Scaler> {
        let part = |part: &str| self.entries(&format!("{name}.{part}"), &[width]).map(<[f64]>::to_vec);
        let scaler = Scaler { offset: part("offset")?, spread: part("spread")? };
        if scaler.spread.contains(&0.0) { Err(Error::input(format!("`{name}.spread` has a zero"))) } else { Ok(scaler) }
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

    /// A fitted model and its flat parameters, from the tensors whose names start with `prefix`.
    pub fn model(&self, prefix: &str, estimator: &Estimator, inputs: usize) -> Result<(Arc<dyn Model>, Vec<f64>)> {
        let shape_of = |(name, (shape, _)): (&String, &(Vec<usize>, _))| {
            let name = name.strip_prefix(prefix).filter(|name| name.starts_with(SOLVED))?;
            Some((name.to_owned(), shape[..].try_into().ok()?))
        };
        let basis = estimator.components().map(|count| self.basis(prefix, count, inputs)).transpose()?;
        let model = estimator.model(&self.tensors.iter().filter_map(shape_of).collect::<Vec<_>>(), basis.as_ref());
        let params = self.params(prefix, model.description())?;
        Ok((model, params))
    }

    fn basis(&self, prefix: &str, count: usize, inputs: usize) -> Result<Arc<Basis>> {
        let centre = self.entries(&format!("{prefix}{CENTRE}"), &[inputs])?;
        let axes = self.entries(&format!("{prefix}{AXES}"), &[count, inputs])?;
        Ok(Arc::new(Basis::new(centre.to_vec(), MatrixRef::from_column_major_slice(axes, inputs, count).to_owned())))
    }

    /// Adds a basis under `prefix`, with a row for each axis.
    pub fn insert_basis(&mut self, prefix: &str, basis: &Basis) {
        let axes = basis.axes();
        let entries = Vec::from_iter((0..axes.ncols()).map(|axis| axes.col_as_slice(axis))).concat();
        self.tensors.insert(format!("{prefix}{AXES}"), (vec![axes.ncols(), axes.nrows()], entries));
        self.insert_vector(&format!("{prefix}{CENTRE}"), basis.centre());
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
        let Some(dense) = &model.dense else { return };
        let layers = dense.layers.iter().enumerate().map(|(index, layer)| (format!("layers.{index}.weight"), layer));
        let bypass = dense.bypass.iter().map(|bypass| ("bypass.decoder".to_owned(), &bypass.decoder));
        for (name, layer) in layers.chain(bypass).filter(|(_, layer)| layer.mirrored) {
            let entries = layer.weights(params).row_iter().flat_map(|row| row.iter().copied()).collect();
            self.tensors.insert(format!("{prefix}{name}"), (vec![layer.outputs, layer.inputs], entries));
        }
    }
}

/// What a file that starts so is, among those that models are saved as.
fn other_format(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [b'P', b'K', 3, 4, ..] => Some("a zip archive, as torch.save, Keras and NumPy write"),
        [0x80, 2..=5, ..] => Some("a Python pickle"),
        [0x89, b'H', b'D', b'F', ..] => Some("an HDF5 file"),
        [0x08, 1..=20, 0x12, ..] => Some("an ONNX model"),
        _ => None,
    }
}

/// Of the contents and not of the bytes, so that another program may load the file and save it again.
fn checksum(metadata: &BTreeMap<String, String>, tensors: &Tensors) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(json!(metadata).to_string().as_bytes());
    for (name, (shape, values)) in tensors {
        hasher.update(json!([name, shape]).to_string().as_bytes());
        hasher.update(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flipped_bit_changes_what_is_read() {
        let mut file = TensorFile::default();
        file.tensors.insert("layers.0.weight".into(), (vec![1, 2], vec![0.5, -3.0]));
        file.tensors.insert("layers.0.bias".into(), (vec![1], vec![0.0]));
        file.metadata.insert("threshold".into(), "1.25".into());
        let bytes = file.to_bytes(1);
        assert_eq!(TensorFile::from_bytes(&bytes).unwrap().to_bytes(1), bytes);
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Ok(read) = TensorFile::from_bytes(&damaged) {
                assert!(read.tensors == file.tensors && read.metadata["threshold"] == "1.25", "bit {bit}");
            }
        }
    }
}
