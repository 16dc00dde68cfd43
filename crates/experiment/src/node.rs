//! TOML values that remember where they were written.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Error, Gather, Mistakes, Result, is_path_key};
use serde::Serialize;
use serde_json::Value as Json;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A file and line, or a command-line option. What a program sets has an empty one.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub(crate) source: Arc<str>,
    pub(crate) line: Option<usize>,
}

impl Origin {
    /// Refuses what is written here.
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

impl Default for Node {
    fn default() -> Self {
        Self { value: Value::Table(vec![]), origin: Origin::default() }
    }
}

impl Node {
    /// A value that a program gives. Its tables leave out the entries that are `None`.
    pub fn of(value: impl Serialize) -> Self {
        // What has no such form becomes its error's text, which planning then refuses with the key's name.
        Self::of_json(serde_json::to_value(value).unwrap_or_else(|cause| cause.to_string().into()))
    }

    fn of_json(json: Json) -> Self {
        let value = match json {
            Json::Array(items) => Value::List(items.into_iter().map(Self::of_json).collect()),
            Json::Object(entries) => {
                let given = entries.into_iter().filter(|(_, value)| !value.is_null());
                Value::Table(given.map(|(key, value)| (key, Self::of_json(value))).collect())
            }
            plain => Value::Plain(plain),
        };
        Self { value, origin: Origin::default() }
    }

    /// Parses a document.
    ///
    /// Only its syntax is an error. A key with an impossible value is left out, and noted among the `mistakes`.
    pub fn parse(text: &str, source: &str, mistakes: &mut Mistakes) -> Result<Self> {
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
        Self::convert(Spanned::new(table.span(), DeValue::Table(table.into_inner())), None, &origin, mistakes)
    }

    fn convert(
        value: Spanned<DeValue>,
        key: Option<&str>,
        origin_at: &dyn Fn(usize) -> Origin,
        mistakes: &mut Mistakes,
    ) -> Result<Self> {
        let origin = origin_at(value.span().start);
        let refused =
            |text: &dyn Display, why: &str| origin.error(format!("`{}` = {text} {why}", key.unwrap_or_default()));
        let value = match value.into_inner() {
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
            DeValue::Array(items) => {
                Value::List(items.into_iter().map(|item| Self::convert(item, key, origin_at, mistakes)).gather()?)
            }
            DeValue::Table(entries) => {
                let entry = |(key, value): (Spanned<std::borrow::Cow<str>>, _)| {
                    let node = Self::convert(value, Some(key.get_ref()), origin_at, mistakes);
                    Some((key.get_ref().to_string(), mistakes.check(node)?))
                };
                Value::Table(entries.into_iter().filter_map(entry).collect())
            }
        };
        Ok(Self { value, origin })
    }

    /// Says that it, and all within it, was written there.
    pub fn set_origin(&mut self, origin: &Origin) {
        self.origin = origin.clone();
        match &mut self.value {
            Value::Plain(_) => {}
            Value::List(items) => items.iter_mut().for_each(|item| item.set_origin(origin)),
            Value::Table(entries) => entries.iter_mut().for_each(|(_, node)| node.set_origin(origin)),
        }
    }

    /// Makes the paths that settings within it name absolute, taking them from `folder`.
    pub fn anchor_paths(&mut self, folder: &Path) -> Result<()> {
        self.anchor("", folder)
    }

    /// The same for the value of that `key`.
    pub fn anchor(&mut self, key: &str, folder: &Path) -> Result<()> {
        match &mut self.value {
            Value::Plain(Json::String(text)) if is_path_key(key) => {
                let path = std::path::absolute(folder.join(&*text));
                let path = path.map_err(|cause| self.origin.error(format!("`{key}` = {text} {cause}")))?;
                *text = path.to_string_lossy().into();
                Ok(())
            }
            Value::Plain(_) => Ok(()),
            Value::List(items) => items.iter_mut().try_for_each(|item| item.anchor(key, folder)),
            Value::Table(entries) => entries.iter_mut().try_for_each(|(key, node)| node.anchor(key, folder)),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Plain(Json::Null))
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
