//! What a run is made of, and the id that stands for all of that.

use std::fmt;
use std::sync::Arc;

use autoassoc_data::Part;
use serde::{Deserialize, Serialize};

/// Part of every run's identity. It goes up when the same settings would give other numbers, as by a changed default.
pub const NUMERICS_VERSION: u32 = 3;

/// The key under which a recipe's dataset settings have the number of networks in a bundle.
pub const BUNDLE_SIZE: &str = "bundle size";

/// The first eight bytes of the hash of a value's encoding.
pub fn digest(value: &impl Serialize) -> u64 {
    let hash = blake3::hash(&postcard::to_stdvec(value).expect("plain data always encodes"));
    u64::from_le_bytes(hash.as_bytes().as_chunks().0[0])
}

/// The hash of all that decides a run's training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunId(u64);

impl fmt::Display for RunId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

/// All that decides training but the seed and the split. Settings are JSON, without those at their defaults.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    pub numerics: u32,
    /// The digest of the dataset's contents.
    pub data: String,
    pub dataset: String,
    pub model: String,
    pub optimizer: String,
    pub engine: String,
}

impl Recipe {
    pub fn digest(&self) -> u64 {
        digest(&(self.numerics, &self.data, &self.dataset, &self.model, &self.optimizer, &self.engine))
    }
}

/// A split as digests take it, whatever the order of its fields.
pub fn part_key(part: &Part) -> impl Serialize {
    (part.seed, part.fold, &part.member, part.refit)
}

/// One configuration with one seed and one split.
#[derive(Clone)]
pub struct Run {
    pub id: RunId,
    /// Its position among the plan's.
    pub configuration: usize,
    pub seed: u64,
    pub part: Arc<Part>,
}

impl Run {
    /// `recipe` is the digest of the configuration's.
    pub fn new(configuration: usize, recipe: u64, seed: u64, part: Arc<Part>) -> Self {
        // The first digit is made a letter, so that no spreadsheet reads an id as a number.
        let id = RunId(digest(&(recipe, seed, part_key(&part))) | 0xc << 60);
        Self { id, configuration, seed, part }
    }
}
