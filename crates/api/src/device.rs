//! Mini-batches on a GPU, where the weights and an optimizer's state stay between steps.

use std::any::Any;
use std::sync::Arc;

use crate::Batch;

/// A vector in a device's memory.
pub type OnDevice = Arc<dyn DeviceVector>;

/// What an optimizer may do with such a vector, entry by entry.
pub trait DeviceVector: Any + Send + Sync {
    /// The sums.
    fn add(&self, other: &OnDevice) -> OnDevice;
    /// The products.
    fn multiply(&self, other: &OnDevice) -> OnDevice;
    /// The quotients.
    fn divide(&self, other: &OnDevice) -> OnDevice;
    /// Each entry times one number.
    fn scale(&self, factor: f64) -> OnDevice;
    /// Each entry plus one number.
    fn shift(&self, term: f64) -> OnDevice;
    /// The square roots.
    fn square_root(&self) -> OnDevice;
    /// Waits for the device, and copies the entries to the host.
    fn read(&self) -> Vec<f64>;
}

/// A problem whose rows are on a device.
pub trait DeviceBatches {
    /// Copies a vector there.
    fn upload(&self, values: &[f64]) -> OnDevice;

    /// The batch's weighted gradient, and its squared cost as a vector of one entry.
    fn gradient_and_cost(&mut self, params: &OnDevice, batch: Batch) -> [OnDevice; 2];
}
