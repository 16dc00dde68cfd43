use autoassoc_api::{Matrix, Problem, Result, Trained, random};
use autoassoc_numerics::Lanczos;
use autoassoc_numerics::linalg::{eigenvalues, matrix_of, times};

/// A larger Lanczos basis is not kept.
pub const MOST_BASIS_NUMBERS: usize = 1 << 25;

/// The chance of having missed a lower eigenvalue that counts as none.
const NEGLIGIBLE_CHANCE: f64 = 1e-6;

/// A Ritz value, within `residual` of an eigenvalue.
#[derive(Clone, Copy)]
pub struct End {
    pub value: f64,
    pub residual: f64,
}

/// What is known of a Hessian.
pub enum Curvature {
    Dense {
        matrix: Matrix,
        eigenvalues: Vec<f64>,
    },
    /// `is_definite` says whether an eigenvalue below half of the least would have shown.
    Ends {
        least: End,
        greatest: End,
        is_definite: bool,
    },
}

impl Curvature {
    pub fn dense(problem: &mut dyn Problem, params: &[f64]) -> Result<Self> {
        Self::of(matrix_of(params.len(), |vector, product| problem.hessian_product(params, vector, product)))
    }

    /// Both ends of the spectrum in the parameters divided by `units`. It stops early if both are exact.
    pub fn lanczos(problem: &mut dyn Problem, run: &Trained, units: &[f64], products: usize) -> Result<Self> {
        const BETWEEN_LOOKS: usize = 50;
        let start = random::normals(&mut random::stream(run.seed, "lanczos"), units.len());
        let is_large = products.saturating_mul(units.len()) > MOST_BASIS_NUMBERS;
        let mut lanczos = if is_large { Lanczos::without_basis(start) } else { Lanczos::new(start) };
        loop {
            lanczos.extend(products.min(lanczos.products() + BETWEEN_LOOKS), |vector, product| {
                problem.hessian_product(&run.params, &times(vector, units), product);
                product.iter_mut().zip(units).for_each(|(entry, unit)| *entry *= unit);
            });
            let (values, vectors) = lanczos.ritz_pairs()?;
            let size = values[0].abs().max(values[values.len() - 1].abs());
            let rounding = lanczos.products() as f64 * problem.hessian_error() * size;
            let end = |index: usize| End {
                value: values[index],
                residual: lanczos.residual(vectors.col_as_slice(index)) + rounding,
            };
            let (least, greatest) = (end(0), end(values.len() - 1));
            let is_definite = lanczos.chance_of_lower(&values, 0.5 * least.value) < NEGLIGIBLE_CHANCE;
            let is_exact = least.residual.max(greatest.residual) < 1e-11 * size;
            let is_decided = is_exact && (is_definite || least.value < 1e-11 * size);
            if lanczos.products() >= products || lanczos.is_exhausted() || is_decided {
                return Ok(Self::Ends { least, greatest, is_definite });
            }
        }
    }

    /// A dense Hessian in the parameters divided by `units`.
    pub fn rescaled(&self, units: &[f64]) -> Result<Self> {
        let Self::Dense { matrix, .. } = self else { unreachable!("Lanczos is rerun instead") };
        Self::of(Matrix::from_fn(units.len(), units.len(), |i, j| units[i] * matrix[(i, j)] * units[j]))
    }

    pub fn least(&self) -> f64 {
        match self {
            Self::Dense { eigenvalues, .. } => eigenvalues[0],
            Self::Ends { least, .. } => least.value,
        }
    }

    pub fn greatest(&self) -> f64 {
        match self {
            Self::Dense { eigenvalues, .. } => eigenvalues[eigenvalues.len() - 1],
            Self::Ends { greatest, .. } => greatest.value,
        }
    }

    fn of(matrix: Matrix) -> Result<Self> {
        Ok(Self::Dense { eigenvalues: eigenvalues(matrix.as_ref())?, matrix })
    }
}
