//! The members of a bundle as each other's anomalies.

use std::borrow::Cow;

use autoassoc_api::{HeldOut, Matrix, Rivals};
use autoassoc_numerics::linalg::stacked;

/// The `rows`, and as anomalies those of at most `most` other members, evenly spaced through the bundle.
pub fn with_rivals(rows: &HeldOut, most: usize) -> Cow<'_, HeldOut> {
    let Some(Rivals { members, own }) = &rows.rivals else { return Cow::Borrowed(rows) };
    let count = rows.rival_count().min(most);
    let rival = |index: usize| &members[(own + 1 + index * rows.rival_count() / count) % members.len()];
    let parts: Vec<&HeldOut> = std::iter::once(rows).chain((0..count).map(rival)).collect();
    let targets: Option<Vec<&Matrix>> = parts.iter().map(|part| part.targets.as_ref()).collect();
    Cow::Owned(HeldOut {
        inputs: stacked(&parts.iter().map(|part| &part.inputs).collect::<Vec<_>>()),
        departures: parts
            .iter()
            .any(|part| part.departures.is_some())
            .then(|| stacked(&parts.iter().map(|part| part.scored()).collect::<Vec<_>>())),
        targets: targets.as_deref().map(stacked),
        observed: parts
            .iter()
            .any(|part| part.observed.is_some())
            .then(|| stacked(&parts.iter().map(|part| observed_or_ones(part)).collect::<Vec<_>>())),
        normal_rows: rows.normal_rows,
        cases: parts.iter().flat_map(|part| part.cases.iter().copied()).collect(),
        is_copy: parts.iter().flat_map(|part| part.is_copy.iter().copied()).collect(),
        places: parts.iter().flat_map(|part| part.places.iter().copied()).collect(),
        numbers: parts.iter().flat_map(|part| part.numbers.iter().copied()).collect(),
        positions: parts.iter().flat_map(|part| part.positions.iter().copied()).collect(),
        rivals: None,
    })
}

fn observed_or_ones(rows: &HeldOut) -> Matrix {
    let (height, width) = rows.targets.as_ref().unwrap_or(&rows.inputs).shape();
    rows.observed.clone().unwrap_or_else(|| Matrix::ones(height, width))
}
