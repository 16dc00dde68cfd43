/// The result of a decomposition.
pub type Result<T> = std::result::Result<T, Breakdown>;

/// Why a matrix could not be decomposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breakdown {
    /// An entry is infinite or NaN.
    #[error("a matrix overflowed f64")]
    NotFinite,
    /// The iteration ran out of steps.
    #[error("a matrix decomposition did not converge")]
    NotConverged,
}
