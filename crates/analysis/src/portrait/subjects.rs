//! Which runs are pictured.

use autoassoc_api::{TableSpec, runs};
use autoassoc_figure::View;

use crate::comparison::is_untrained_pca;

/// A titled run for each configuration that has rows in `table`, unless it is only PCA under a network's name.
pub fn portrayed(view: &View, table: TableSpec) -> Vec<(String, usize)> {
    let mut titled = view.single_runs(table);
    let table = &view.tables.runs;
    titled.retain(|(_, run)| !is_untrained_pca(table, *run));
    titled.sort_by_key(|(_, run)| (table.get(runs::DATASET, *run), table.get(runs::MODEL_BOTTLENECK, *run)));
    // A selection's winners are all called that, which tells a reader of one figure nothing.
    titled.into_iter().map(|(title, run)| (title.replace(", nonlinear", ""), run)).collect()
}

/// Keeps only the titled runs that are wanted, if there are any.
pub fn prefer(titled: &mut Vec<(String, usize)>, is_wanted: impl Fn(usize) -> bool) {
    if titled.iter().any(|(_, run)| is_wanted(*run)) {
        titled.retain(|(_, run)| is_wanted(*run));
    }
}
