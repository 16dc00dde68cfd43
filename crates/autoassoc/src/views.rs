//! A fitted model as an autoencoder, as a detector, or as whichever a file holds. Each has the methods of [`Fitted`].

use std::ops::{Deref, DerefMut};
use std::path::Path;

use autoassoc_api::{Cell, Error, Result};
use autoassoc_core::TensorFile;
use autoassoc_model::scoring::{Certificate, Method};
use autoassoc_model::{Fitted, Kind};

use crate::builtin::plugins;

/// A fitted autoencoder, or with `model_per` a bundle of them. It encodes, decodes and scores rows.
#[derive(Clone)]
pub struct Autoencoder {
    pub(crate) model: Fitted,
    pub(crate) findings: Vec<(String, Cell)>,
}

/// Tells rows that are unlike its normal ones, by an ensemble of networks or by a baseline; with `model_per`, a bundle.
#[derive(Clone)]
pub struct Detector(pub(crate) Fitted);

/// What a model file of autoassoc's holds.
#[derive(Clone)]
pub enum Saved {
    /// From `export` or `compare`.
    Autoencoder(Autoencoder),
    /// From `detect`.
    Detector(Detector),
}

impl Autoencoder {
    /// Reads a model file that needs only the built-in plugins. For others, use [`Lab::load`](crate::Lab::load).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(Fitted::read(path.as_ref(), &plugins().parts)?).map_err(|error| error.within(path.as_ref().display()))
    }

    /// The model whose file has these bytes, if it needs only the built-in plugins.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::of(Fitted::from_file(&TensorFile::from_bytes(bytes)?, &plugins().parts)?)
    }

    /// One autoencoder of a bundle.
    pub fn member(&self, name: &str) -> Result<Self> {
        Self::of(self.model.member(name)?)
    }

    /// A column of its row in `runs`, such as `verdict` or `pca_gap`; null if it has none, or came from a file.
    pub fn finding(&self, column: impl AsRef<str>) -> &Cell {
        self.findings.iter().find(|(name, _)| name == column.as_ref()).map_or(&Cell::Null, |(_, cell)| cell)
    }

    /// Every column of its row in `runs`; none if it came from a file.
    pub fn findings(&self) -> &[(String, Cell)] {
        &self.findings
    }

    pub(crate) fn of(model: Fitted) -> Result<Self> {
        match model.into() {
            Saved::Autoencoder(model) => Ok(model),
            Saved::Detector(_) => Err(Error::input(
                "it is a detector, which `apply` takes; `export` writes one of its networks as an autoencoder",
            )),
        }
    }
}

impl Detector {
    /// Reads a file that `detect` or [`save`](Fitted::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(Fitted::read(path.as_ref(), &plugins().parts)?).map_err(|error| error.within(path.as_ref().display()))
    }

    /// The detector whose file has these bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::of(Fitted::from_file(&TensorFile::from_bytes(bytes)?, &plugins().parts)?)
    }

    /// One detector of a bundle.
    pub fn member(&self, name: &str) -> Result<Self> {
        self.0.member(name).map(Self)
    }

    /// What gives the scores.
    pub fn method(&self) -> Method {
        if let Kind::Detector { method, .. } = self.kind() { *method } else { Method::Model }
    }

    /// The number of networks in the ensemble; 0 for a baseline.
    pub fn networks(&self) -> usize {
        if let Kind::Detector { architectures, .. } = self.kind() { architectures.len() } else { 1 }
    }

    /// The score above which a row is rejected; of a bundle, the first member's.
    pub fn threshold(&self) -> f64 {
        self.0.threshold().unwrap_or(f64::INFINITY)
    }

    /// What can be proved about far-away rows, in scaled units.
    pub fn certificate(&self) -> Result<Certificate> {
        Ok(self.0.certificate()?.unwrap_or(Certificate::Unknown("it has no threshold")))
    }

    fn of(model: Fitted) -> Result<Self> {
        match model.into() {
            Saved::Detector(model) => Ok(model),
            Saved::Autoencoder(_) => Err(Error::input("it is an autoencoder, not a detector; `detect` makes one")),
        }
    }
}

impl From<Fitted> for Saved {
    fn from(model: Fitted) -> Self {
        match model.kind() {
            Kind::Autoencoder { .. } => Self::Autoencoder(Autoencoder { model, findings: vec![] }),
            Kind::Detector { .. } => Self::Detector(Detector(model)),
        }
    }
}

/// Gives a view the methods of the model that `pattern` finds in it.
macro_rules! view {
    ($view:ty, $pattern:pat => $model:ident) => {
        impl Deref for $view {
            type Target = Fitted;

            fn deref(&self) -> &Fitted {
                let $pattern = self;
                $model
            }
        }

        impl DerefMut for $view {
            fn deref_mut(&mut self) -> &mut Fitted {
                let $pattern = self;
                $model
            }
        }
    };
}

view!(Autoencoder, Autoencoder { model, .. } => model);
view!(Detector, Detector(model) => model);
view!(Saved, (Saved::Autoencoder(Autoencoder { model, .. }) | Saved::Detector(Detector(model))) => model);
