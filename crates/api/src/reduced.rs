//! A split in its leading principal coordinates, for the setting `components`.

use std::sync::Arc;

use autoassoc_numerics::linalg::{blocks_of, row_energies};

use crate::{Basis, HeldOut, HeldOutPart, Matrix, MatrixRef, Result, Scaler, Split, TrainingData};

/// A split's rows in a basis, and what that leaves of them. A cost on the rows is the sum of both.
pub struct Reduced {
    /// The coordinates.
    pub basis: Arc<Basis>,
    /// The rows in them. Gaps are filled, and count as observed.
    pub split: Arc<Split>,
    /// Half of the training rows' squared distance from the basis's span.
    pub discarded_cost: f64,
    /// The same for each normal row of the validation part, and of the test part.
    discarded: [Vec<f64>; 2],
}

impl Split {
    /// The split in that many of its own principal coordinates, made once for all runs.
    pub fn reduced(&self, components: usize) -> Result<Arc<Reduced>> {
        let spectrum = self.train.spectrum(true)?;
        let basis = self.train.shared_by(components, || Arc::new(Basis::leading(spectrum, components)));
        Ok(self.in_basis(&basis))
    }

    /// The same in any basis, such as a stored run's.
    pub fn in_basis(&self, basis: &Arc<Basis>) -> Arc<Reduced> {
        self.train.shared_by(basis.digest(), || Arc::new(Reduced::of(self, basis)))
    }
}

impl Reduced {
    fn of(split: &Split, basis: &Arc<Basis>) -> Self {
        let held_out = |rows: &HeldOut| {
            let (inputs, mut discarded) = decompose(basis, rows.inputs.as_ref());
            discarded.truncate(rows.normal_rows);
            (rows.with_inputs(inputs), discarded)
        };
        let (train, of_train) = decompose(basis, split.train.inputs());
        let ((validation, of_validation), (test, of_test)) = (held_out(&split.validation), held_out(&split.test));
        let count = basis.axes().ncols();
        let split = Split {
            train: Arc::new(TrainingData::new(train, None)),
            train_observed: None,
            copies: split.copies,
            train_labels: split.train_labels.clone(),
            train_numbers: split.train_numbers.clone(),
            train_positions: split.train_positions.clone(),
            tags: split.tags.clone(),
            validation,
            calibration: held_out(&split.calibration).0,
            test,
            scaler: Scaler { offset: vec![0.0; count], spread: vec![1.0; count] },
            preparation: Default::default(),
            feature_names: (1..=count).map(|number| format!("pc_{number}")).collect(),
            target_columns: None,
            image_width: None,
        };
        let (discarded_cost, discarded) = (of_train.iter().sum(), [of_validation, of_test]);
        Self { basis: basis.clone(), split: Arc::new(split), discarded_cost, discarded }
    }

    /// What the basis leaves of the cost of each normal row of that part.
    pub fn discarded(&self, part: HeldOutPart) -> &[f64] {
        &self.discarded[part as usize]
    }
}

/// The rows' coordinates, and half of each one's squared distance from the span.
fn decompose(basis: &Basis, rows: MatrixRef) -> (Matrix, Vec<f64>) {
    let (mut coordinates, mut discarded) = (Matrix::zeros(rows.nrows(), basis.axes().ncols()), vec![]);
    for block in blocks_of(rows) {
        let own = basis.coordinates(rows.get(block.clone(), ..));
        // From the residuals themselves, since a difference of energies would lose a small one to rounding.
        let mut residuals = basis.rows(own.as_ref());
        residuals -= rows.get(block.clone(), ..);
        discarded.extend(row_energies(residuals.as_ref()).iter().map(|energy| 0.5 * energy));
        coordinates.get_mut(block, ..).copy_from(own);
    }
    (coordinates, discarded)
}
