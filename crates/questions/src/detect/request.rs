//! What a detector is asked for.

use autoassoc_analysis::detection::Ensemble;
use autoassoc_model::Alarm;
use autoassoc_model::scoring::Method;

use crate::request::Request;

/// A request for a detector of rows that are unlike some normal ones. Labels, if there are any, only judge it.
pub type Detect = Request<Detection>;

/// The policy of `detect`, with its options.
#[derive(Clone, Default)]
pub struct Detection {
    pub(super) is_contaminated: bool,
    /// The study that judges the detector, and makes the one that is saved.
    pub(super) ensemble: Ensemble,
    pub(super) method: Method,
    pub(super) alarm: Option<Alarm>,
    pub(super) seeds: Option<usize>,
    pub(super) first_seed: u64,
}

impl Detect {
    /// Whether there are unknown outliers among the rows, which the networks must then not learn; by default not.
    pub fn contaminated(mut self, is_contaminated: bool) -> Self {
        self.policy.is_contaminated = is_contaminated;
        self
    }

    /// The share of normal rows that may be rejected; by default 0.05. One that the rows cannot promise is an error.
    pub fn false_alarm_rate(mut self, rate: f64) -> Self {
        self.policy.ensemble.false_alarm_rate = rate;
        self
    }

    /// What is saved: by default the ensemble, or else one of the baselines.
    pub fn method(mut self, method: Method) -> Self {
        self.policy.method = method;
        self
    }

    /// The components of the PCA baselines; by default those that hold nine tenths of the variance.
    pub fn components(mut self, count: Option<usize>) -> Self {
        self.policy.ensemble.components = count;
        self
    }

    /// The rule by which the saved detector raises alarms on a series; by default it raises none.
    pub fn alarm(mut self, alarm: Option<Alarm>) -> Self {
        self.policy.alarm = alarm;
        self
    }

    /// How many splits it is judged on; by default 5 where labelled rows are drawn at random, and otherwise 1.
    pub fn seeds(mut self, count: Option<usize>) -> Self {
        self.policy.seeds = count;
        self
    }

    /// The seed of the detector that is saved; by default 0.
    pub fn first_seed(mut self, seed: u64) -> Self {
        self.policy.first_seed = seed;
        self
    }
}
