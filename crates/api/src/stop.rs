/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The gradient is within tolerance.
    Converged,
    /// The steps or evaluations ran out.
    MaxSteps,
    /// `target_gap` was met.
    Target,
    /// The optimizer can find no better point.
    Stalled,
    /// The objective blew up.
    Diverged,
    /// `time_limit` was reached.
    Timeout,
    /// The validation cost did not fall for `patience`; or it was least before the run converged or met its target.
    Early,
    /// An error ended it.
    Failed,
}

impl Stop {
    /// Its name in the tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::MaxSteps => "max_steps",
            Self::Target => "target",
            Self::Stalled => "stalled",
            Self::Diverged => "diverged",
            Self::Timeout => "timeout",
            Self::Early => "early",
            Self::Failed => "failed",
        }
    }
}
