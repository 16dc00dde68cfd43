//! A model file of either kind, and `apply`.

use std::path::Path;

use autoassoc_analysis::detection::certificate::Certificate;
use autoassoc_api::Result;
use autoassoc_data::read::Reader;
use autoassoc_tables::Overwrite;

use crate::apply::{Applicable, Apply, Counts, apply};
use crate::autoencoder::Autoencoder;
use crate::bundle::{DETECTOR, read_ours};
use crate::detector::Detector;
use crate::lab::Lab;

/// What a model file of autoassoc's holds.
#[derive(Clone)]
pub enum Saved {
    /// From `export` or `compare`.
    Autoencoder(Autoencoder),
    /// From `detect`.
    Detector(Detector),
}

/// One member's threshold, and what can be proved of it.
pub struct Guarantee<'a> {
    /// `None` unless the model is a bundle.
    pub member: Option<&'a str>,
    /// The score above which a row is rejected.
    pub threshold: f64,
    /// What holds for far-away rows.
    pub certificate: Certificate,
}

impl Lab {
    /// Reads a model file of autoassoc's, of either kind.
    pub fn load_any(&self, path: impl AsRef<Path>) -> Result<Saved> {
        read_ours(path.as_ref(), |file| match file.metadata.contains_key(DETECTOR) {
            true => Detector::from_file(&self.plugins, file).map(Saved::Detector),
            false => Autoencoder::from_file(&self.plugins, file).map(Saved::Autoencoder),
        })
    }
}

impl Saved {
    /// Writes scores, decisions, codes and reconstructions for each row of `reader` to `output`, as CSV or Parquet.
    ///
    /// Columns are matched by name. Delimited text is streamed, so it may be of any length.
    pub fn apply(&self, reader: Reader, output: &Path, overwrite: &Overwrite, extras: Apply) -> Result<Counts> {
        apply(self.model(), reader, output, overwrite, extras)
    }

    /// Rejects the scores above this, in every member.
    pub fn set_threshold(&mut self, threshold: f64) {
        match self {
            Self::Autoencoder(model) => model.set_threshold(threshold),
            Self::Detector(model) => model.set_threshold(threshold),
        }
    }

    /// Moves every member's threshold so that it rejects this share of normal rows.
    pub fn recalibrate(&mut self, rate: f64) -> Result<()> {
        match self {
            Self::Autoencoder(model) => model.recalibrate(rate),
            Self::Detector(model) => model.recalibrate(rate),
        }
    }

    /// The number of members that have a threshold.
    pub fn threshold_count(&self) -> usize {
        self.model().members().iter().filter(|(_, calibration)| calibration.threshold.is_some()).count()
    }

    /// One for each member that has a threshold, worked out as it is asked for.
    pub fn guarantees(&self) -> impl Iterator<Item = Result<Guarantee<'_>>> {
        self.model().members().into_iter().enumerate().filter_map(|(index, (member, calibration))| {
            let threshold = calibration.threshold?;
            Some(self.model().certify(index, threshold).map(|certificate| Guarantee { member, threshold, certificate }))
        })
    }

    fn model(&self) -> &dyn Applicable {
        match self {
            Self::Autoencoder(model) => model,
            Self::Detector(model) => model,
        }
    }
}
