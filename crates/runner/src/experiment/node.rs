//! TOML values that remember where they were written.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Error, Gather, Mistakes, Result};
use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A file and line, or a command-line option.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: Arc<str>,
    pub line: Option<usize>,
}

impl Origin {
    pub fn error(&self, message: impl Display) -> Error {
        Error::input(message).within(self)
    }
}

impl Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(out, "{}:{line}", self.source),
            None => out.write_str(&self.source),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Value {
    /// A boolean, finite number or string.
    Plain(Json),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub value: Value,
    pub origin: Origin,
}

impl Node {
    /// Parses a document. Paths in it are taken from `folder`.
    ///
    /// Only its syntax is an error. A key with an impossible value is left out, and noted among the `mistakes`.
    pub fn parse(text: &str, source: &str, folder: &Path, mistakes: &mut Mistakes) -> Result<Self> {
        let breaks: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let source: Arc<str> = source.into();
        let is_file = !source.starts_with("--");
        let origin = |offset: usize| Origin {
            source: source.clone(),
            line: is_file.then(|| breaks.partition_point(|&end| end < offset) + 1),
        };
        let (table, causes) = DeTable::parse_recoverable(text);
        let mut causes: Vec<_> =
            causes.iter().map(|cause| (cause.span().map_or(0, |span| span.start), cause)).collect();
        causes.sort_by_key(|(offset, _)| *offset);
        causes.dedup_by_key(|(offset, _)| origin(*offset).line);
        let refusal = |(offset, cause): (usize, &toml::de::Error)| {
            let line = text[..offset].rsplit('\n').next().unwrap_or_default().to_owned()
                + text[offset..].lines().next().unwrap_or_default();
            // The parser takes a bare word for a misspelled `inf`, `nan` or `true`.
            let is_bare_word =
                text[..offset].trim_end().ends_with('=') && text[offset..].starts_with(char::is_alphabetic);
            let message =
                if is_bare_word { "text needs quotes, and true and false are in lower case" } else { cause.message() };
            Err::<(), _>(origin(offset).error(format!("{message}, in `{:.100}`", line.trim())))
        };
        causes.into_iter().map(refusal).gather()?;
        Self::convert(Spanned::new(table.span(), DeValue::Table(table.into_inner())), None, &origin, folder, mistakes)
    }

    fn convert(
        value: Spanned<DeValue>,
        key: Option<&str>,
        origin_at: &dyn Fn(usize) -> Origin,
        folder: &Path,
        mistakes: &mut Mistakes,
    ) -> Result<Self> {
        let origin = origin_at(value.span().start);
        let refused =
            |text: &dyn Display, why: &str| origin.error(format!("`{}` = {text} {why}", key.unwrap_or_default()));
        let value = match value.into_inner() {
            DeValue::String(text) if key.is_some_and(is_path_key) => {
                let path =
                    std::path::absolute(folder.join(&*text)).map_err(|cause| refused(&text, &cause.to_string()))?;
                Value::Plain(path.to_string_lossy().into())
            }
            DeValue::String(text) => Value::Plain(text.into()),
            DeValue::Boolean(flag) => Value::Plain(flag.into()),
            DeValue::Datetime(moment) => Value::Plain(moment.to_string().into()),
            DeValue::Integer(text) => Value::Plain(
                i64::from_str_radix(text.as_str(), text.radix()).map_err(|_| refused(&text, "is too large"))?.into(),
            ),
            DeValue::Float(text) => {
                let number = text.as_str().parse::<f64>().ok().filter(|number| number.is_finite());
                Value::Plain(number.ok_or_else(|| refused(&text, "is not finite; give an ordinary number"))?.into())
            }
            DeValue::Array(items) => Value::List(
                items.into_iter().map(|item| Self::convert(item, key, origin_at, folder, mistakes)).gather()?,
            ),
            DeValue::Table(entries) => {
                let entry = |(key, value): (Spanned<std::borrow::Cow<str>>, _)| {
                    let node = Self::convert(value, Some(key.get_ref()), origin_at, folder, mistakes);
                    Some((key.get_ref().to_string(), mistakes.check(node)?))
                };
                Value::Table(entries.into_iter().filter_map(entry).collect())
            }
        };
        Ok(Self { value, origin })
    }

    pub fn entries(&self) -> &[(String, Node)] {
        if let Value::Table(entries) = &self.value { entries } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    /// Adds or replaces a table's entry.
    pub fn set(&mut self, key: &str, node: Node) {
        self.remove(key);
        if let Value::Table(entries) = &mut self.value {
            entries.push((key.to_owned(), node));
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Table(entries) = &mut self.value else { return None };
        Some(entries.remove(entries.iter().position(|(name, _)| name == key)?).1)
    }

    /// A list's items; anything else is its own only item.
    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// The text that `key` must hold.
    pub fn text(&self, key: &str) -> Result<&str> {
        match &self.value {
            Value::Plain(Json::String(text)) => Ok(text),
            _ => Err(self.origin.error(format!("`{key}` must be text in quotes, not {}", self.shown()))),
        }
    }

    /// How many lists deep its innermost value is.
    pub fn depth(&self) -> usize {
        if let Value::List(items) = &self.value { 1 + items.iter().map(Self::depth).max().unwrap_or(0) } else { 0 }
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Plain(value) => value.clone(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(entries) => {
                Json::Object(entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect())
            }
        }
    }

    /// Every file that a setting within it names.
    pub fn paths(&self) -> Vec<PathBuf> {
        let of_entry = |(key, node): &(String, Self)| match is_path_key(key) {
            true => node.items().iter().filter_map(|item| item.text(key).ok()).map(PathBuf::from).collect(),
            false => node.paths(),
        };
        match &self.value {
            Value::Plain(_) => vec![],
            Value::List(items) => items.iter().flat_map(Self::paths).collect(),
            Value::Table(entries) => entries.iter().flat_map(of_entry).collect(),
        }
    }

    /// The value for a message.
    pub fn shown(&self) -> String {
        format!("{:.60}", self.to_json().to_string())
    }
}

/// Settings called `path` or `…_path` name files.
pub fn is_path_key(key: &str) -> bool {
    key == "path" || key.ends_with("_path")
}
