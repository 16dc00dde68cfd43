/// What a row is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// To train on.
    Train,
    /// To choose by.
    Validation,
    /// To set thresholds by.
    Calibration,
    /// To judge by.
    Test,
}

impl Role {
    /// Its name in the table `splits`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Calibration => "calibration",
            Self::Test => "test",
        }
    }
}
