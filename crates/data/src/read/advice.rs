//! Names and lists as messages show them.

/// A name as one argument that any shell passes on unchanged; `None` if quotes cannot make it so.
pub fn quoted(name: &str) -> Option<String> {
    if name.is_empty() || name.starts_with('-') || name.contains(|c: char| "\"$`!%\\,".contains(c) || c.is_control()) {
        None
    } else if name.chars().all(|c| c.is_alphanumeric() || "_./-".contains(c)) {
        Some(name.to_owned())
    } else {
        Some(format!("\"{name}\""))
    }
}

/// A list that fits on a few lines.
pub fn abridged(items: &[String]) -> String {
    const MOST: usize = 40;
    match items {
        [first @ .., last] if items.len() > MOST => format!("{}, … {last}", first[..MOST / 2].join(", ")),
        _ => items.join(", "),
    }
}
