//! An experiment's file together with those that it includes.

use std::path::{Path, PathBuf};

use autoassoc_api::{Mistakes, Result};
use autoassoc_data::read::read_text;

use crate::keys::{FAMILIES, LISTS};
use crate::node::{Node, Value};

pub const MOST_BYTES: u64 = 16 << 20;

/// Completes the `root` of the file at `path`, and makes its paths absolute.
///
/// Included files add their blocks, and those of their other keys that the including file does not set.
pub fn resolve_includes(
    mut root: Node,
    path: &Path,
    open: &mut Vec<PathBuf>,
    seen: &mut Vec<PathBuf>,
    mistakes: &mut Mistakes,
) -> Result<Node> {
    let folder = path.parent().unwrap_or(Path::new(""));
    mistakes.check(root.anchor_paths(folder));
    let identity = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
    open.push(identity(path));
    for item in root.remove("include").iter().flat_map(Node::items) {
        let included = folder.join(item.text("include")?);
        if open.contains(&identity(&included)) {
            return Err(item.origin.error(format!("{} includes itself; remove this include", included.display())));
        }
        if seen.contains(&identity(&included)) {
            continue;
        }
        seen.push(identity(&included));
        let other = read_text(&included, MOST_BYTES)
            .and_then(|text| Node::parse(&text, &included.to_string_lossy(), mistakes))
            .and_then(|other| resolve_includes(other, &included, open, seen, mistakes));
        let other = other.map_err(|error| error.within(&item.origin))?;
        for (key, node) in other.entries().iter().filter(|(key, _)| key != "name") {
            match root.get(key) {
                None => root.set(key, node.clone()),
                // An empty list, as in `analysis = []`, means none whatever is included.
                Some(own)
                    if (FAMILIES.contains(&key.as_str()) || LISTS.contains(&key.as_str()))
                        && !own.items().is_empty() =>
                {
                    root.set(
                        key,
                        Node { value: Value::List([node.items(), own.items()].concat()), origin: own.origin.clone() },
                    );
                }
                Some(_) => {}
            }
        }
    }
    open.pop();
    Ok(root)
}
