//! Where tensors live, and the way to and from plain matrices.

use autoassoc_api::{Description, Error, Matrix, MatrixRef, Result};
use burn::tensor::{DType, Device, Element, Tensor, TensorData};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[cfg(test)]
thread_local! {
    /// How many numbers this thread has sent to a device, or read from one.
    pub static CROSSED: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// A burn backend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Backend {
    #[default]
    Cpu,
    Wgpu,
    Cuda,
    Rocm,
}

/// The number type that a network is trained in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    F64,
    F32,
}

/// A device, and the precision used on it.
#[derive(Clone, Debug)]
pub struct Place {
    pub device: Device,
    pub dtype: DType,
    /// Whether its memory is not the host's, so that what crosses should be little.
    pub is_remote: bool,
}

impl Backend {
    /// The backend's default device. Only the CPU has a choice of `precision`.
    pub fn place(self, precision: Precision) -> Result<Place> {
        let device: Option<Device> = match self {
            Self::Cpu if precision == Precision::F64 => return Ok(Place::exact()),
            Self::Cpu => Some(Device::flex()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Some(Device::wgpu(Default::default())),
            #[cfg(feature = "cuda")]
            Self::Cuda => Some(Device::cuda(0_usize)),
            #[cfg(feature = "rocm")]
            Self::Rocm => Some(Device::rocm(0_usize)),
            #[allow(unreachable_patterns, reason = "reachable unless every backend is built in")]
            _ => None,
        };
        let name = format!("{self:?}").to_lowercase();
        let fix = format!("this build has no {name} backend; install it with `--features {name}`");
        Ok(Place {
            device: device.ok_or_else(|| Error::setting("device", fix))?,
            dtype: DType::F32,
            is_remote: self != Self::Cpu,
        })
    }
}

impl Place {
    /// The CPU, in f64.
    pub fn exact() -> Self {
        Self { device: Device::flex(), dtype: DType::F64, is_remote: false }
    }

    /// burn panics, without the cause, on the first use of a device that is not there.
    pub fn check_device(&self) -> Result<()> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(self.vector(&[0.0]), |_| ())))
            .map_err(|_| Error::failure("no GPU answers for this `device`; check its driver, or use `cpu`"))
    }

    pub fn with_autodiff(self) -> Self {
        Self { device: self.device.autodiff(), ..self }
    }

    pub fn tensor<const RANK: usize>(&self, values: Vec<impl Element>, dims: [usize; RANK]) -> Tensor<RANK> {
        #[cfg(test)]
        CROSSED.set(CROSSED.get() + values.len());
        Tensor::from_data(TensorData::new(values, dims), (&self.device, self.dtype))
    }

    /// A vector for each of the model's tensors.
    pub fn tensors(&self, params: &[impl Element], model: &Description) -> Vec<Tensor<1>> {
        model.tensors.iter().map(|slot| self.tensor(params[slot.range.clone()].to_vec(), [slot.range.len()])).collect()
    }

    pub fn vector(&self, values: &[f64]) -> Tensor<1> {
        self.tensor(values.to_vec(), [values.len()])
    }

    pub fn matrix(&self, matrix: MatrixRef) -> Tensor<2> {
        let (rows, columns) = matrix.shape();
        let mut values = vec![0.0; rows * columns];
        autoassoc_numerics::faer::MatMut::from_row_major_slice_mut(&mut values, rows, columns).copy_from(matrix);
        self.tensor(values, [rows, columns])
    }
}

/// Hands a tensor's entries, row by row and in f64, to `reader`.
pub fn read<const RANK: usize, T>(tensor: Tensor<RANK>, reader: impl FnOnce(&[f64]) -> T) -> T {
    read_as(tensor, reader)
}

/// As [`read`], in either precision.
pub fn read_as<const RANK: usize, E: Element, T>(tensor: Tensor<RANK>, reader: impl FnOnce(&[E]) -> T) -> T {
    #[cfg(test)]
    CROSSED.set(CROSSED.get() + tensor.shape().num_elements());
    reader(tensor.into_data_as::<E>().as_slice().expect("the data was converted to this type"))
}

pub fn to_matrix(tensor: Tensor<2>) -> Matrix {
    let [rows, columns] = tensor.dims();
    read(tensor, |values| MatrixRef::from_row_major_slice(values, rows, columns).to_owned())
}
