//! The order of a foreign model's layers, which a file of bare weights does not record.

use autoassoc_api::{Error, Gather, Result, unknown};
use autoassoc_core::TensorFile;

/// The search gives up after trying this many layers in some place, and the order is asked for.
const MOST_TRIES: usize = 100_000;

/// One `Linear` layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// What its tensors' names start with, without the dot.
    pub name: String,
    pub inputs: usize,
    pub outputs: usize,
}

impl Linear {
    /// The name of its `weight` or its `bias`.
    pub fn tensor(&self, part: &str) -> String {
        format!("{}.{part}", self.name)
    }
}

/// The file's layers, in the order of their names. It refuses any other kind of layer by name.
pub fn layers(file: &TensorFile) -> Result<Vec<Linear>> {
    let mut layers = vec![];
    for (tensor, (shape, _)) in file.tensors.iter().filter(|(name, _)| !name.starts_with("scaler.")) {
        let (name, part) = tensor.rsplit_once('.').unwrap_or((tensor, ""));
        let has = |part: &str| file.tensors.contains_key(&format!("{name}.{part}"));
        let kind = match (part, &shape[..]) {
            _ if has("running_mean") => "a BatchNorm layer",
            ("weight", &[outputs, inputs]) if inputs * outputs > 0 => {
                layers.push(Linear { name: name.to_owned(), inputs, outputs });
                continue;
            }
            ("bias", [_]) if has("weight") => continue,
            ("weight", [_]) => "a LayerNorm or a PReLU layer",
            ("weight", [_, _, _, ..]) => "a convolution",
            _ if part.starts_with("weight_ih") || part.starts_with("bias_hh") => "a recurrent layer",
            _ => "no Linear layer",
        };
        return Err(Error::input(format!("`{name}` is {kind}; only a stack of Linear layers can be read")));
    }
    layers.sort_by_key(|layer| natural_order(&layer.name));
    Ok(layers)
}

/// Encoders before decoders, and `fc2` before `fc10`.
fn natural_order(name: &str) -> (bool, Vec<(u64, String)>) {
    let characters: Vec<char> = name.chars().collect();
    let pieces = characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    let numbered = pieces.map(|piece| piece.parse().map_or((0, piece), |number| (number, String::new())));
    (name.to_lowercase().contains("dec"), numbered.collect())
}

/// Whether the layers, in this order, lead from that many features back to as many.
fn is_chain(layers: &[Linear], width: usize) -> bool {
    layers.len() >= 2
        && layers.iter().try_fold(width, |width, layer| (layer.inputs == width).then_some(layer.outputs)) == Some(width)
}

/// The layers in the order that was `given`; or else in that of their numbers, or the only one that fits the `width`.
///
/// `None` if no order fits, and an error if several do.
pub fn order(layers: &[Linear], width: usize, given: &[String]) -> Result<Option<Vec<Linear>>> {
    let names = || layers.iter().map(|layer| layer.name.as_str());
    if !given.is_empty() {
        let find = |name: &String| {
            layers
                .iter()
                .find(|layer| layer.name == *name)
                .cloned()
                .ok_or_else(|| Error::input(unknown("layer", name, names())))
        };
        let ordered = given.iter().map(find).gather()?;
        if let Some(left) = layers.iter().find(|layer| !ordered.contains(layer)) {
            return Err(Error::input(format!("--layers leaves out `{}`", left.name)));
        }
        return Ok(Some(ordered).filter(|ordered| is_chain(ordered, width)));
    }
    // Numbers give an order within the encoder and within the decoder. Words do not.
    let stem = |name: &str| (natural_order(name).0, name.replace(|c: char| c.is_ascii_digit(), ""));
    let stems: Vec<_> = names().map(stem).collect();
    if stems.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].1 == pair[1].1) && is_chain(layers, width) {
        return Ok(Some(layers.to_vec()));
    }
    let mut search = Search { width, found: vec![], tries: 0 };
    search.extend(&mut vec![], &mut layers.to_vec());
    let listed = |layers: &Vec<Linear>| layers.iter().map(|layer| layer.name.as_str()).collect::<Vec<_>>().join(",");
    match &search.found[..] {
        [first, second] => Err(Error::input(format!(
            "its layers fit together in several orders; give the true one, such as --layers {} or --layers {}",
            listed(first),
            listed(second)
        ))),
        _ if search.tries > MOST_TRIES => Err(Error::input("its layers' order cannot be found; give it with --layers")),
        _ => Ok(search.found.pop()),
    }
}

/// Looks for two chains.
struct Search {
    width: usize,
    found: Vec<Vec<Linear>>,
    tries: usize,
}

impl Search {
    fn extend(&mut self, placed: &mut Vec<Linear>, left: &mut Vec<Linear>) {
        if left.is_empty() && is_chain(placed, self.width) {
            self.found.push(placed.clone());
        }
        for index in 0..left.len() {
            self.tries += 1;
            let is_wanted = self.found.len() < 2 && self.tries <= MOST_TRIES;
            if is_wanted && left[index].inputs == placed.last().map_or(self.width, |layer| layer.outputs) {
                placed.push(left.remove(index));
                self.extend(placed, left);
                left.insert(index, placed.pop().expect("it was just pushed"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For four features, with the layers in the order of their names.
    fn ordered(layers: &[(&str, usize, usize)], given: &[&str]) -> Result<Option<String>> {
        let layers: Vec<Linear> =
            layers.iter().map(|&(name, inputs, outputs)| Linear { name: name.into(), inputs, outputs }).collect();
        let given: Vec<String> = given.iter().map(|name| name.to_string()).collect();
        let names = |layers: Vec<Linear>| layers.into_iter().map(|layer| layer.name).collect::<Vec<_>>().join(" ");
        Ok(order(&layers, 4, &given)?.map(names))
    }

    #[test]
    fn numbers_or_widths_give_the_order_and_otherwise_it_is_asked_for() {
        let numbered = [("0", 4, 3), ("2", 3, 3), ("4", 3, 3), ("6", 3, 4)];
        assert_eq!(ordered(&numbered, &[]).unwrap().unwrap(), "0 2 4 6");
        let worded = [("hidden", 3, 3), ("input", 4, 3), ("output", 3, 4)];
        assert_eq!(ordered(&worded, &[]).unwrap().unwrap(), "input hidden output");
        assert_eq!(ordered(&worded[..2], &[]).unwrap(), None);

        let doubtful = [("a", 4, 3), ("b", 3, 3), ("c", 3, 3), ("d", 3, 4)];
        assert!(ordered(&doubtful, &[]).unwrap_err().message.contains("--layers a,b,c,d or --layers a,c,b,d"));
        assert_eq!(ordered(&doubtful, &["a", "c", "b", "d"]).unwrap().unwrap(), "a c b d");
        assert!(ordered(&doubtful, &["a", "d"]).unwrap_err().message.contains("leaves out `b`"));
    }
}
