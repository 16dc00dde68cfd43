use std::fmt::Display;
use std::path::Path;

/// The result of anything that can be refused or fail.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, in words for the user.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The cause, and the fix where there is one.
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

    /// The same error, saying first where it arose.
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

/// Words for a name that is not among the `known` ones, with the nearest of those.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_LISTED: usize = 40;
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |other: &str| {
        let (name, other) = (name.to_lowercase(), other.to_lowercase());
        strsim::normalized_damerau_levenshtein(&name, &other) + strsim::jaro_winkler(&name, &other)
    };
    let Some(nearest) = known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) else {
        return format!("unknown {what} `{name}`; there are none");
    };
    let hint = format!("unknown {what} `{name}`; did you mean `{nearest}`?");
    if known.len() > MOST_LISTED { hint } else { format!("{hint} Valid: {}", known.join(", ")) }
}
