//! Which charts are drawn where there is no room for all.

use std::collections::BTreeSet;

use autoassoc_api::{Cell, Column, Tables, runs};

use crate::spacing::spaced;

/// Every value of these appears in some chart, as far as there is room.
const COVERED: [Column<String>; 3] = [runs::DATASET, runs::OPTIMIZER, runs::MODEL];

/// What a chart is of.
pub trait Subject {
    /// A run of each configuration that it shows.
    fn runs(&self) -> Vec<usize>;
}

impl Subject for usize {
    fn runs(&self) -> Vec<usize> {
        vec![*self]
    }
}

impl<S: Subject> Subject for Vec<S> {
    fn runs(&self) -> Vec<usize> {
        self.iter().flat_map(Subject::runs).collect()
    }
}

/// Anything, such as a title, with its runs.
impl<T, S: Subject> Subject for (T, S) {
    fn runs(&self) -> Vec<usize> {
        self.1.runs()
    }
}

/// About `usual` of the subjects, in their order: first those that show every dataset, optimizer and network, of which
/// there may be up to `most`, and then others, evenly spaced.
pub fn choose<S: Subject>(tables: &Tables, subjects: Vec<S>, usual: usize, most: usize) -> Vec<S> {
    if subjects.len() <= usual {
        return subjects;
    }
    let shown = |subject: &S| -> BTreeSet<(usize, &Cell)> {
        let values =
            |run: usize| COVERED.iter().zip(0..).map(move |(column, index)| (index, tables.runs.get(*column, run)));
        subject.runs().into_iter().flat_map(values).collect()
    };
    let (shown, mut seen, mut chosen): (Vec<_>, BTreeSet<_>, BTreeSet<usize>) =
        (subjects.iter().map(shown).collect(), BTreeSet::new(), BTreeSet::new());
    while chosen.len() < most.max(usual) {
        let news = |index: &usize| shown[*index].difference(&seen).count();
        let Some(best) = (0..subjects.len()).rev().max_by_key(news).filter(|best| news(best) > 0) else { break };
        seen.extend(&shown[best]);
        chosen.insert(best);
    }
    let others = (0..subjects.len()).filter(|index| !chosen.contains(index)).collect();
    chosen.extend(spaced(others, usual.saturating_sub(chosen.len())));
    subjects.into_iter().enumerate().filter(|(index, _)| chosen.contains(index)).map(|(_, subject)| subject).collect()
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{Schema, Table, row};

    use super::*;

    #[test]
    fn a_rare_optimizer_and_a_rare_dataset_are_kept() {
        let mut table = Table::default();
        for run in 0..100 {
            let (dataset, optimizer) =
                (if run == 41 { "rare" } else { "usual" }, if run == 77 { "gd" } else { "adam" });
            table.push(row![runs::DATASET => dataset, runs::OPTIMIZER => optimizer, runs::MODEL => "tanh"]);
        }
        assert_eq!(choose(&Tables::new(Schema::default(), table), (0..100).collect(), 2, 5), [0, 41, 77]);
    }
}
