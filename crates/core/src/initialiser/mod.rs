//! Where training starts.

mod codes;
mod drawn;
mod family;
mod given;

pub use codes::{Geodesic, Pca};
pub use drawn::{Balanced, Glorot, He, Normal, Small};
pub use family::Initialiser;
pub use given::{CriticalPoint, Explicit, Saved};
