//! Which of a file's arrays are the data.

use autoassoc_api::{Error, Gather, Result, unknown};

use super::advice;
use super::cf;
use super::format::Format;
use super::variable::{Holds, Variable, size};

/// A file's arrays, divided.
pub struct Choice {
    /// At least one, and each is of numbers or is a vector.
    pub data: Vec<Variable>,
    /// Each other one, and whether it is a coordinate, a bound or the like.
    pub others: Vec<(Variable, bool)>,
}

/// Those that are asked for; or else the one array of several columns; or without any, the longest vectors.
pub fn choose(variables: Vec<Variable>, format: &Format) -> Result<Choice> {
    let auxiliaries = cf::auxiliaries(&variables);
    let wanted = match asked(&variables, format)? {
        Some(wanted) => wanted,
        None if variables.len() == 1 => vec![0],
        None => {
            let is_free = |index: usize| {
                let variable = &variables[index];
                let has_role = !is_vector(variable) && format.roles.contains(&variable.name);
                !auxiliaries[index] && !has_role && Some(&variable.name) != format.reserved.as_ref()
            };
            evident(&variables, (0..variables.len()).filter(|&index| is_free(index)).collect())?
        }
    };
    let data: Vec<Variable> = wanted.iter().map(|&index| variables[index].clone()).collect();
    data.iter().map(check).gather()?;
    let others = variables.into_iter().zip(auxiliaries).enumerate().filter(|(index, _)| !wanted.contains(index));
    Ok(Choice { data, others: others.map(|(_, other)| other).collect() })
}

/// The variable of that name or path; failing that, the only one of that name within a group.
pub fn find<'a>(variables: impl Iterator<Item = &'a Variable> + Clone, name: &str) -> Option<usize> {
    let exact = variables.clone().position(|variable| variable.name == name.trim_start_matches('/'));
    let mut within = variables.enumerate().filter(|(_, variable)| variable.short_name() == name);
    exact.or(within.next().filter(|_| within.next().is_none()).map(|(index, _)| index))
}

/// Those that the settings name, or that a model was trained on.
fn asked(variables: &[Variable], format: &Format) -> Result<Option<Vec<usize>>> {
    let (key, names) = match (&format.sheet, &format.variables[..]) {
        (Some(_), [_, ..]) => return Err(Error::setting("sheet", "give `variables` or `sheet`, not both")),
        (Some(sheet), []) => ("sheet", std::slice::from_ref(sheet)),
        (None, []) => {
            let found = format.expected.iter().map(|field| find(variables.iter(), &field.name));
            return Ok(found.collect::<Option<Vec<usize>>>().filter(|found| !found.is_empty()));
        }
        (None, names) => ("variables", names),
    };
    let known = || variables.iter().map(|variable| variable.name.as_str());
    let mut wanted = vec![];
    for name in names {
        let index =
            find(variables.iter(), name).ok_or_else(|| Error::setting(key, unknown("variable", name, known())))?;
        if wanted.contains(&index) {
            return Err(Error::setting(key, format!("`variables` names `{name}` twice")));
        }
        wanted.push(index);
    }
    Ok(Some(wanted))
}

/// Among the `free` variables, those that are beyond doubt the data.
fn evident(variables: &[Variable], free: Vec<usize>) -> Result<Vec<usize>> {
    let rows = |index: &usize| variables[*index].shape.first().copied().unwrap_or(0);
    // Such as a land mask or the cells' areas, beside a field that also has times.
    let is_static = |variable: &Variable| {
        let is_within = |other: &Variable| {
            other.axes.len() > variable.axes.len() && variable.axes.iter().all(|axis| other.axes.contains(axis))
        };
        !variable.axes.is_empty() && free.iter().any(|&other| is_within(&variables[other]))
    };
    let may_be_matrix = |index: &usize| match &variables[*index] {
        Variable { holds: Holds::Other(_), shape, .. } => shape.len() != 1,
        Variable { holds: Holds::Text, .. } => false,
        variable => !is_vector(variable) && !is_static(variable),
    };
    let (matrices, mut vectors): (Vec<usize>, Vec<usize>) = free.iter().copied().partition(may_be_matrix);
    vectors.retain(|&index| is_vector(&variables[index]) && !matches!(variables[index].holds, Holds::Other(_)));
    vectors.retain(|&index| !is_static(&variables[index]));
    let longest = vectors.iter().map(rows).max().unwrap_or(0);
    vectors.retain(|index| longest > 1 && rows(index) == longest);
    // Several vectors that are longer than a matrix may be the data, and the matrix a few parameters.
    let has_rival_vectors = vectors.len() > 1 && matrices.iter().all(|index| rows(index) < longest);
    match matrices[..] {
        [] if !vectors.is_empty() => Ok(vectors),
        [only] if !has_rival_vectors => Ok(vec![only]),
        _ if variables.is_empty() => Err(Error::input("it holds no variable")),
        _ => Err(doubt(variables, &matrices)),
    }
}

fn is_vector(variable: &Variable) -> bool {
    size(variable.shape.get(1..).unwrap_or_default()) == 1
}

fn doubt(variables: &[Variable], candidates: &[usize]) -> Error {
    let others = (0..variables.len()).filter(|index| !candidates.contains(index));
    let all: Vec<String> = candidates.iter().copied().chain(others).map(|index| variables[index].describe()).collect();
    let readable = candidates.iter().map(|&index| &variables[index]).filter(|variable| check(variable).is_ok());
    let largest = readable.rev().max_by_key(|variable| variable.size()).and_then(|found| advice::quoted(&found.name));
    let example = largest.map_or(String::new(), |name| format!(", as with --variables {name}"));
    let listed = advice::abridged(&all);
    Error::setting("variables", format!("set `variables` to one or more of its arrays{example}. It has {listed}"))
}

fn check(variable: &Variable) -> Result<()> {
    let subject = if variable.name.is_empty() { "its array".into() } else { format!("`{}`", variable.name) };
    match variable.holds {
        Holds::Other(what) => Err(Error::input(format!("{subject} is {what}"))),
        Holds::Text if !is_vector(variable) => Err(Error::input(format!("{subject} holds text, and no numbers"))),
        _ => Ok(()),
    }
}
