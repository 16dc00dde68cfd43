//! Going on past an error, so that the user hears of every mistake at once.

use crate::{Error, Result};

/// More than this many are counted and not shown.
const MOST_SHOWN: usize = 20;

/// The errors so far.
#[derive(Default)]
pub struct Mistakes(Vec<Error>);

impl Mistakes {
    /// Notes an error.
    pub fn add(&mut self, error: Error) {
        self.0.push(error);
    }

    /// The value, or `None` with the error noted.
    pub fn check<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.add(error)).ok()
    }

    /// One error with a line for each different mistake, if there is any. Its setting is the first one's.
    pub fn finish(self) -> Result<()> {
        let Some(first) = self.0.first() else { return Ok(()) };
        let mut seen = std::collections::HashSet::new();
        let messages = self.0.iter().flat_map(|error| error.message.lines());
        let mut lines: Vec<String> = messages.filter(|line| seen.insert(*line)).map(str::to_owned).collect();
        if lines.len() > MOST_SHOWN + 1 {
            lines.truncate(MOST_SHOWN);
            lines.push("and more mistakes, which are not shown".into());
        }
        Err(Error { message: lines.join("\n"), ..first.clone() })
    }
}

/// Collects results as `collect` does, but with every error and not only the first.
pub trait Gather<T>: Iterator<Item = Result<T>> + Sized {
    /// All of the values, or all of the errors as one.
    fn gather(self) -> Result<Vec<T>> {
        let mut mistakes = Mistakes::default();
        let values = self.filter_map(|result| mistakes.check(result)).collect();
        mistakes.finish().map(|()| values)
    }
}

impl<T, I: Iterator<Item = Result<T>>> Gather<T> for I {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_shown_once_and_each_line_says_where() {
        let results = [Err(Error::input("a")), Ok(1), Err(Error::input("b")), Err(Error::input("a"))];
        assert_eq!(results.into_iter().gather().unwrap_err().within("f").message, "f: a\nf: b");
        assert_eq!([Ok(1), Ok(2)].into_iter().gather().unwrap(), [1, 2]);
        let many = (0..1000).map(|number| Err::<(), _>(Error::input(number))).gather().unwrap_err();
        assert_eq!(many.message.lines().count(), MOST_SHOWN + 1);
    }
}
