//! Where a key or a kind belongs, for the message about one that is in the wrong place.

use autoassoc_api::{schema_of, unknown};

use crate::Field;
use crate::keys::{FAMILIES, Heading};
use crate::{Catalogue, FamilySchema};

/// Words for a `key` that is not among the `known` ones of a block of the `family`, or of the top of the file.
pub fn unknown_key<'a>(
    catalogue: &Catalogue,
    family: Option<&str>,
    what: &str,
    key: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    match home(catalogue, family, key) {
        Some(home) => format!("unknown {what} `{key}`; it belongs {home}"),
        None => unknown(what, key, known),
    }
}

/// Words for a `kind` that the `family` does not have.
pub fn unknown_kind(catalogue: &Catalogue, family: &str, kind: &str) -> String {
    let what = if family == "stage" { "optimizer" } else { family };
    match FAMILIES.into_iter().find(|other| *other != what && catalogue[other].kinds.contains_key(kind)) {
        Some(other) => format!("unknown {what} `{kind}`; it belongs in [[{other}]]"),
        None => unknown(what, kind, catalogue[family].kinds.keys().map(String::as_str)),
    }
}

fn home(catalogue: &Catalogue, family: Option<&str>, key: &str) -> Option<String> {
    let has = |fields: &[Field]| fields.iter().any(|field| field.name == key);
    let kinds = |schema: &FamilySchema| -> Vec<String> {
        schema.kinds.iter().filter(|(_, kind)| has(&kind.fields)).map(|(kind, _)| kind.clone()).collect()
    };
    if let Some(family) = family {
        let siblings = kinds(&catalogue[family]);
        if !siblings.is_empty() {
            return Some(format!("to {}", siblings.join(", ")));
        }
        if ["seeds", "include"].contains(&key) || has(&Field::of_struct(&schema_of::<Heading>())) {
            return Some("at the top of the file, before the first block".into());
        }
    }
    let takes = |name: &&str| has(&catalogue[name].common) || !kinds(&catalogue[name]).is_empty();
    let blocks: Vec<String> = FAMILIES.into_iter().filter(takes).map(|name| format!("[[{name}]]")).collect();
    if !blocks.is_empty() {
        return Some(format!("in {}", blocks.join(" or ")));
    }
    let (family, kind) = catalogue.iter().find_map(|(family, schema)| Some((family, kinds(schema).pop()?)))?;
    Some(format!("within the {family}, as in {{ kind = \"{kind}\", {key} = … }}"))
}
