//! One value of a table, and its type.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The type of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CellType {
    /// True or false.
    Bool,
    /// A whole number.
    Int,
    /// A real number.
    Float,
    /// A string.
    Text,
}

/// One value of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    /// Does not apply.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// A finite real number.
    Float(f64),
    /// Text, shared among the rows that repeat it.
    Text(Arc<String>),
}

impl Cell {
    /// The value as a number, with true as 1.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Bool(value) => Some(f64::from(value)),
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Null | Self::Text(_) => None,
        }
    }

    /// The value, if it is text.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether the value does not apply.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether the value is the boolean true.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// The value's type; null has none.
    pub fn cell_type(&self) -> Option<CellType> {
        match self {
            Self::Null => None,
            Self::Bool(_) => Some(CellType::Bool),
            Self::Int(_) => Some(CellType::Int),
            Self::Float(_) => Some(CellType::Float),
            Self::Text(_) => Some(CellType::Text),
        }
    }

    /// Whether it is the given value, is one of a list, or lies `{ above, below }`, as a `where` asks.
    pub fn meets(&self, condition: &serde_json::Value) -> bool {
        use serde_json::Value;
        match condition {
            // A setting that is itself a list, such as `hidden`, is matched whole.
            Value::Array(options) => Self::from(condition) == *self || options.iter().any(|option| self.meets(option)),
            Value::Object(limits) => self.number().is_some_and(|number| {
                limits.iter().all(|(side, limit)| {
                    limit
                        .as_f64()
                        .is_some_and(|limit| side == "above" && number > limit || side == "below" && number < limit)
                })
            }),
            Value::Number(number) if self.text().is_some() => self.text() == Some(&number.to_string()),
            _ => Self::from(condition) == *self,
        }
    }

    /// The value for a person to read: four significant digits, and `-` for null.
    pub fn brief(&self) -> String {
        match *self {
            Self::Null => "-".into(),
            Self::Float(0.0) => "0".into(),
            Self::Float(value) if (1e-3..1e7).contains(&value.abs()) => {
                let decimals = (3.0 - value.abs().log10().floor()).max(0.0) as usize;
                let text = format!("{value:.decimals$}");
                if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
            }
            Self::Float(value) => format!("{value:.2e}").replace(".00e", "e"),
            _ => self.to_string(),
        }
    }
}

impl Ord for Cell {
    /// Null, then numbers by value, then text.
    fn cmp(&self, other: &Self) -> Ordering {
        if let (Self::Int(a), Self::Int(b)) = (self, other) {
            return a.cmp(b);
        }
        match (self.number(), other.number()) {
            (Some(a), Some(b)) => a.partial_cmp(&b).unwrap_or_else(|| a.total_cmp(&b)),
            _ => (!self.is_null(), self.text()).cmp(&(!other.is_null(), other.text())),
        }
    }
}

impl PartialOrd for Cell {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cell {}

impl fmt::Display for Cell {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(out),
            Self::Int(value) => value.fmt(out),
            Self::Float(value) => value.fmt(out),
            Self::Text(value) => value.fmt(out),
        }
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Float(value) } else { Self::Null }
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

impl From<u64> for Cell {
    fn from(value: u64) -> Self {
        Self::Int(value as i64)
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Cell {
    fn from(value: &str) -> Self {
        value.to_owned().into()
    }
}

impl From<String> for Cell {
    fn from(value: String) -> Self {
        Self::Text(Arc::new(value))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl From<&serde_json::Value> for Cell {
    /// Lists and tables become their JSON text.
    fn from(value: &serde_json::Value) -> Self {
        use serde_json::Value;
        match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Self::Int),
            Value::String(text) => text.as_str().into(),
            _ => value.to_string().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keeps_every_type() {
        let cells = [Cell::Null, true.into(), 3_usize.into(), 3.0.into(), "3".into()];
        let text = serde_json::to_string(&cells).unwrap();
        assert_eq!(text, r#"[null,true,3,3.0,"3"]"#);
        let read: [Cell; 5] = serde_json::from_str(&text).unwrap();
        assert_eq!(read.map(|cell| cell.cell_type()), cells.map(|cell| cell.cell_type()));
    }

    #[test]
    fn a_brief_number_has_four_digits() {
        let briefs = [1234.56, 0.012_345_6, 2.5, 1e-9, -3.456e12].map(|value| Cell::from(value).brief());
        assert_eq!(briefs, ["1235", "0.01235", "2.5", "1e-9", "-3.46e12"]);
    }
}
