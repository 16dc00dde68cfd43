use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

/// The result of anything that can be refused or fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in words for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The cause, and the fix where there is one. Several mistakes have a line each.
    pub message: String,
    /// Whether the user's input is at fault, and not the machine or a computation.
    pub bad_input: bool,
    /// The setting at fault, so that its line can be shown.
    pub key: Option<String>,
}

impl Error {
    /// Input that is refused.
    pub fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), bad_input: true, key: None }
    }

    /// A setting whose value is refused.
    pub fn setting(key: &str, message: impl Display) -> Self {
        Self { key: Some(key.to_owned()), ..Self::input(message) }
    }

    /// Work that failed although its input was valid.
    pub fn failure(message: impl Display) -> Self {
        Self { bad_input: false, ..Self::input(message) }
    }

    /// A file that cannot be read as what it should be.
    pub fn reading(path: &Path, cause: impl Display) -> Self {
        Self::input(format!("cannot read {}: {cause}", path.display()))
    }

    /// A file that cannot be written.
    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Self::failure(format!("cannot write {}: {cause}", path.display()))
    }

    /// A file that the system refused to write.
    pub fn disk(path: &Path, cause: &io::Error) -> Self {
        match cause.kind() {
            ErrorKind::StorageFull => Self::writing(path, "the disk is full"),
            ErrorKind::QuotaExceeded => Self::writing(path, "the disk is full, as far as your quota goes"),
            _ => Self::writing(path, cause),
        }
    }

    /// The same error, naming first the file that was read, if the input is at fault.
    pub fn within_input(self, path: &Path) -> Self {
        if self.bad_input { self.within(path.display()) } else { self }
    }

    /// The same error, saying first where it arose, unless that is empty.
    pub fn within(self, place: impl Display) -> Self {
        if place.to_string().is_empty() {
            return self;
        }
        let lines: Vec<String> = self.message.lines().map(|line| format!("{place}: {line}")).collect();
        Self { message: lines.join("\n"), ..self }
    }
}

impl From<autoassoc_numerics::Breakdown> for Error {
    fn from(cause: autoassoc_numerics::Breakdown) -> Self {
        Self::failure(cause)
    }
}

/// Turns a panic into an error, so that a plugin's fails its run and not the sweep.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::failure(format!("panicked: {}", message.unwrap_or("no message"))))
    })
}

/// Words for a name that is not among the `known` ones, with the nearest of those if it is near.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 40;
    let known: Vec<&str> = known.into_iter().collect();
    if known.is_empty() {
        return format!("unknown {what} `{name}`; there are none");
    }
    let hint = nearest(name, &known).map_or(".".to_owned(), |near| format!("; did you mean `{near}`?"));
    let rest =
        if known.len() > MOST_LISTED { format!(" and {} more", known.len() - MOST_LISTED) } else { String::new() };
    format!("unknown {what} `{name}`{hint} Valid: {}{rest}", known[..known.len().min(MOST_LISTED)].join(", "))
}

/// What other libraries call things, and what they are called here.
const ELSEWHERE: [(&str, &str); 8] = [
    ("latent_dim", "bottleneck"),
    ("learning_rate", "lr"),
    ("linear", "identity"),
    ("mse", "squared"),
    ("sgd", "gd"),
    ("swish", "silu"),
    ("test_size", "test_fraction"),
    ("xavier", "glorot"),
];

/// The name that `name` could be a slip for, or the start of.
pub fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    // One letter in three is too many: `svm` is not a slip for `svd`.
    const LEAST_LIKENESS: f64 = 0.7;
    const SHORTEST_START: usize = 3;
    // Comparing takes the product of the lengths, and no slip needs more than this to show.
    let comparable = |text: &str| format!("{text:.100}").to_lowercase();
    let name = comparable(name);
    let ours = ELSEWHERE.iter().find(|(theirs, _)| *theirs == name).map(|(_, ours)| ours);
    if let Some(ours) = known.iter().find(|other| Some(*other) == ours) {
        return Some(ours);
    }
    let likeness = |other: &str| {
        let other = comparable(other);
        let is_start = name.len() >= SHORTEST_START && other.starts_with(&name);
        strsim::normalized_damerau_levenshtein(&name, &other).max(if is_start { LEAST_LIKENESS } else { 0.0 })
    };
    let near = known.iter().map(|&other| (likeness(other), other)).filter(|(likeness, _)| *likeness >= LEAST_LIKENESS);
    near.rev().max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, other)| other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_suggested_only_when_it_is_near() {
        let known = ["end_of_learning", "gd", "lbfgs", "pca", "sigmoid", "svd", "tanh"];
        for (slip, meant) in
            [("sgd", "gd"), ("tan", "tanh"), ("sigmiod", "sigmoid"), ("L-BFGS", "lbfgs"), ("end", "end_of_learning")]
        {
            assert_eq!(nearest(slip, &known), Some(meant));
        }
        assert_eq!(["svm", "kernel_pca", ""].map(|other| nearest(other, &known)), [None; 3]);
        assert_eq!(unknown("optimizer", "svm", ["gd", "svd"]), "unknown optimizer `svm`. Valid: gd, svd");
    }
}
