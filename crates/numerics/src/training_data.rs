use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use faer::reborrow::ReborrowMut;

use crate::linalg::{dot, median, take_rows, triangular_factor};
use crate::random::sample_rows;
use crate::{Matrix, MatrixRef, Result, Spectrum};

type Shared = Arc<OnceLock<Arc<dyn Any + Send + Sync>>>;

/// A gradient is measured against at most this many times the objective, however large ‖X‖² is.
const MOST_SCALE_OVER_OBJECTIVE: f64 = 1e4;
/// A column's typical deviation is taken from a sample of this many rows.
const MOST_PROBED_ROWS: usize = 512;

/// The scaled training rows, and whatever is derived from them once for all the runs that share them.
pub struct TrainingData {
    inputs: Matrix,
    targets: Option<Matrix>,
    column_energies: Vec<f64>,
    input_energy: f64,
    target_energy: f64,
    share: f64,
    fine_energy: OnceLock<f64>,
    factor: OnceLock<Matrix>,
    spectra: [OnceLock<Result<Arc<Spectrum>>>; 2],
    shared: Mutex<HashMap<TypeId, Shared>>,
}

impl TrainingData {
    /// Without `targets`, the inputs are the targets.
    pub fn new(inputs: Matrix, targets: Option<Matrix>) -> Self {
        let column_energies: Vec<f64> = sums_of_squares(&inputs).collect();
        let input_energy = column_energies.iter().sum();
        Self {
            target_energy: targets.as_ref().map_or(input_energy, |targets| sums_of_squares(targets).sum()),
            column_energies,
            inputs,
            targets,
            input_energy,
            share: 1.0,
            fine_energy: OnceLock::new(),
            factor: OnceLock::new(),
            spectra: Default::default(),
            shared: Mutex::default(),
        }
    }

    /// That many of the rows, always the same.
    ///
    /// An objective on them, over their [`share`](Self::share), estimates the whole.
    pub fn sample(&self, count: usize) -> Self {
        let rows = sample_rows(self.rows(), count);
        let take = |matrix: &Matrix| take_rows(matrix.as_ref(), &rows);
        let share = self.share * rows.len() as f64 / self.rows() as f64;
        Self { share, ..Self::new(take(&self.inputs), self.targets.as_ref().map(take)) }
    }

    /// The fraction of the training rows that these are: 1, but for a sample.
    ///
    /// Terms in the weights alone are multiplied by it.
    pub fn share(&self) -> f64 {
        self.share
    }

    /// The scaled training inputs, X.
    pub fn inputs(&self) -> MatrixRef<'_> {
        self.inputs.as_ref()
    }

    /// What the outputs should be.
    pub fn targets(&self) -> MatrixRef<'_> {
        self.targets.as_ref().unwrap_or(&self.inputs).as_ref()
    }

    /// Whether the targets are the inputs.
    pub fn is_autoassociative(&self) -> bool {
        self.targets.is_none()
    }

    /// The number of rows, T.
    pub fn rows(&self) -> usize {
        self.inputs.nrows()
    }

    /// The targets' sum of squares, the scale of every cost; 1 for data that is all zeros.
    pub fn energy(&self) -> f64 {
        or_one(self.target_energy)
    }

    /// The energy that the targets would have if every column varied as little as the one that varies least.
    ///
    /// A cost is small only beside this: one column's offset, units or outlier can make [`energy`](Self::energy)
    /// as large as they like.
    pub fn fine_energy(&self) -> f64 {
        *self.fine_energy.get_or_init(|| {
            let targets = self.targets();
            let rows = sample_rows(targets.nrows(), MOST_PROBED_ROWS);
            let deviations = targets.col_iter().filter_map(|column| typical_deviation(column, &rows));
            let least = deviations.fold(f64::INFINITY, f64::min);
            self.energy().min(least * least * (targets.nrows() * targets.ncols()) as f64)
        })
    }

    /// What a gradient at this `objective` is measured against: ‖X‖², unless that dwarfs what is left to learn.
    pub fn gradient_scale(&self, objective: f64) -> f64 {
        let scale = MOST_SCALE_OVER_OBJECTIVE * objective;
        if scale >= self.energy() {
            return self.energy();
        }
        scale.max(MOST_SCALE_OVER_OBJECTIVE * self.fine_energy()).min(self.energy())
    }

    /// The gradient norm, on data of unit RMS, that rounding alone gives. A smaller one is luck.
    pub fn gradient_rounding(&self) -> f64 {
        f64::EPSILON * self.energy()
    }

    /// How far rounding may have moved a cost of this size, or a closed form for it.
    pub fn cost_rounding(&self, cost: f64) -> f64 {
        let noise = self.singular_value_noise(self.target_energy);
        let directions = self.rows().min(self.targets().ncols()) as f64;
        noise * (2.0 * cost).sqrt() + 0.5 * directions * noise * noise
    }

    /// The singular values of a matrix with this energy cannot be told from 0 below this.
    fn singular_value_noise(&self, energy: f64) -> f64 {
        8.0 * f64::EPSILON * (self.rows().max(self.inputs.ncols()) as f64 * energy).sqrt()
    }

    /// The inputs' root mean square.
    pub fn input_rms(&self) -> f64 {
        or_one(self.input_energy / (self.rows() * self.inputs.ncols()) as f64).sqrt()
    }

    /// The root mean square of one input.
    pub fn column_rms(&self, input: usize) -> f64 {
        (self.column_energies[input] / self.rows() as f64).sqrt()
    }

    /// The targets' root mean square.
    pub fn target_rms(&self) -> f64 {
        or_one(self.target_energy / (self.rows() * self.targets().ncols()) as f64).sqrt()
    }

    /// The triangular factor R of [1 X], or of [1 X targets]: all that a linear network sees of the data.
    pub fn factor(&self) -> MatrixRef<'_> {
        self.factor.get_or_init(|| self.factorise()).as_ref()
    }

    /// The eigenpairs of X′X, with X `centred` or as it is.
    pub fn spectrum(&self, centred: bool) -> Result<&Spectrum> {
        self.shared_spectrum(centred).map(Arc::as_ref)
    }

    pub(crate) fn shared_spectrum(&self, centred: bool) -> Result<&Arc<Spectrum>> {
        let decompose = || {
            Spectrum::of(self.inputs(), || self.factor(), centred, self.singular_value_noise(self.input_energy))
                .map(Arc::new)
        };
        self.spectra[usize::from(centred)].get_or_init(decompose).as_ref().map_err(Clone::clone)
    }

    /// The one `T` of this data, made on first use.
    pub fn shared<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        let mut slots = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots.entry(TypeId::of::<T>()).or_default().clone();
        drop(slots);
        slot.get_or_init(|| Arc::new(make())).clone().downcast().expect("slots are keyed by type")
    }

    /// As [`shared`](Self::shared), with one `T` for each `key`.
    pub fn shared_by<K, T>(&self, key: K, make: impl FnOnce() -> T) -> T
    where
        K: Any + Send + Eq + Hash,
        T: Any + Send + Sync + Clone,
    {
        let slots = self.shared(Mutex::<HashMap<K, Arc<OnceLock<T>>>>::default);
        let slot = slots.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(make).clone()
    }

    fn factorise(&self) -> Matrix {
        let features = self.inputs.ncols();
        let width = 1 + features + self.targets.as_ref().map_or(0, Matrix::ncols);
        triangular_factor(self.rows(), width, |rows, mut place| {
            place.rb_mut().col_mut(0).fill(1.0);
            place.rb_mut().subcols_mut(1, features).copy_from(self.inputs.get(rows.clone(), ..));
            if let Some(targets) = &self.targets {
                place.get_mut(.., 1 + features..).copy_from(targets.get(rows, ..));
            }
        })
    }
}

/// In a fixed order, so that every machine has the same.
fn sums_of_squares(matrix: &Matrix) -> impl Iterator<Item = f64> {
    (0..matrix.ncols()).map(|column| matrix.col_as_slice(column)).map(|column| dot(column, column))
}

/// The median distance from the median, among the values that are not at it; `None` for a constant column.
fn typical_deviation(column: faer::ColRef<f64>, rows: &[usize]) -> Option<f64> {
    let values: Vec<f64> = rows.iter().map(|&row| column[row]).collect();
    let centre = median(&values)?;
    let distances: Vec<f64> = values.iter().map(|value| (value - centre).abs()).filter(|&gap| gap > 0.0).collect();
    median(&distances)
}

fn or_one(scale: f64) -> f64 {
    if scale > 0.0 { scale } else { 1.0 }
}
