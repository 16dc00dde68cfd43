//! The numbers of a fitted model.

use std::sync::Arc;

use autoassoc_api::{Basis, Error, Model, Result};

use crate::solved::{MatrixShape, NamedMatrices};

/// What the name of every solved matrix starts with.
pub(crate) const SOLVED: &str = "solved.";

/// The numbers of a fitted model.
#[derive(Clone, Default)]
pub struct Weights {
    /// The network's parameters, if it has a network, and then each solved matrix, row by row.
    pub params: Vec<f64>,
    /// The solved matrices.
    pub solved: Vec<MatrixShape>,
    /// The principal coordinates that they are for, with `components`.
    pub basis: Option<Arc<Basis>>,
}

impl Weights {
    /// Those of a model that is in use with these parameters.
    pub fn of(model: &dyn Model, params: Vec<f64>) -> Self {
        let solved = model.description().tensors.iter().filter(|tensor| tensor.name.starts_with(SOLVED));
        let solved = solved.map(|tensor| (tensor.name.clone(), [tensor.shape[0], tensor.shape[1]])).collect();
        Self { params, solved, basis: model.basis().cloned() }
    }

    pub(crate) fn append(&mut self, prefix: &str, matrices: NamedMatrices) -> Result<()> {
        for (name, matrix) in matrices {
            if !matrix.is_all_finite() {
                return Err(Error::failure(format!("the fit gave `{name}` numbers that are not finite")));
            }
            self.solved.push((format!("{prefix}{name}"), matrix.shape().into()));
            self.params.extend(matrix.row_iter().flat_map(|row| row.iter().copied()));
        }
        Ok(())
    }
}
