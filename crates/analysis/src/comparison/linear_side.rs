//! One run beside the best that any linear network can do on its rows.

use std::sync::{Arc, OnceLock};

use autoassoc_api::{
    Analysis, Errors, Findings, HeldOut, HeldOutPart, Matrix, MatrixRef, Output, Result, Split, Table, TableSpec,
    Trained, columns, row, table,
};
use autoassoc_numerics::ReducedRank;
use autoassoc_numerics::linalg::{add_scaled, column_means, shifted};
use autoassoc_numerics::statistics::error_of_sum;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::detection::clean_rows;
use crate::pca;

/// The held-out rows are cut into this many blocks, whose costs differ as those of fresh rows would.
const BLOCKS: usize = 10;
/// The ridges that validation rows choose among, where the targets are not the inputs. PCA needs none: on any rows,
/// the projection is the nearest point of its subspace.
const RIDGES: [f64; 9] = [0.0, 1e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0];
/// At most this many rows or columns are "a few", and at most this share of all.
pub const FEW: usize = 3;
const FEW_SHARE: f64 = 0.1;

columns! {
    OUTPUTS {
        /// Runs with the same value here were judged on the same held-out rows.
        HELD_OUT_ID: String = identity("held_out_id");
        /// The number of held-out rows over the number of training rows, without noisy copies.
        HELD_OUT_RATIO: f64 = data("held_out_ratio");
        /// The number of linear codes, interpolated, whose cost on the held-out rows equals the network's.
        LINEAR_DIMENSIONS: f64 = metric("linear_dimensions").higher_is_better().in_detail();
        /// Whether the network's held-out errors equal the best linear model's, up to rounding.
        IS_LINEAR_SIDE: bool = metric("is_linear_side");
        /// The validation cost plus `margin` standard errors of its difference from the linear model's cost.
        VALIDATION_BOUND: f64 = metric("validation_bound").lower_is_better().on_validation_rows();
        /// The validation cost over that of predicting the training mean.
        VALIDATION_UNEXPLAINED: f64 = metric("validation_unexplained").lower_is_better().on_validation_rows();
    }
}

table! {
    /// A row for each block of the test rows, or without any of the validation rows.
    pub mod blocks = "held_out" {
        /// The block's number, from 0. Blocks follow one another in time or in the file, and keep a `group` together.
        BLOCK: i64 = identity("block");
        /// The network's ½‖Y − X‖².
        COST: f64 = metric("cost").lower_is_better();
        /// The cost of the best linear map through as many codes.
        LINEAR_COST: f64 = metric("linear_cost");
        /// The cost of PCA, which is the same unless the inputs are corrupted. Null for other targets.
        PCA_COST: f64 = metric("pca_cost");
        /// The cost of predicting the training mean.
        MEAN_COST: f64 = metric("mean_cost");
    }
}

table! {
    /// The few held-out rows or columns that account for most of the linear and nonlinear costs together, if any do.
    pub mod dominant = "dominant" {
        /// `row` or `column`.
        KIND: String = identity("kind");
        /// The row's number among the file's rows of data, from 1; or the column's name.
        NAME: String = identity("name");
        /// Its part of those costs.
        COST: f64 = metric("cost");
    }
}

/// Holds a run against the exact linear optimum at its bottleneck: PCA, or for other targets and noisy inputs
/// reduced-rank regression. It is part of every sweep with held-out rows.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct LinearSide {
    /// The number of standard errors in `validation_bound`. When that column selects the network, a network that equals
    /// the linear model wins unless another beats it by at least this many standard errors.
    #[schemars(range(min = 0))]
    margin: f64,
}

impl Default for LinearSide {
    fn default() -> Self {
        Self { margin: 1.0 }
    }
}

impl Analysis for LinearSide {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[blocks::TABLE, dominant::TABLE]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let split = &*run.split;
        let part = split.judged_part();
        let judged = split.held_out(part);
        if judged.normal_rows == 0 {
            return Ok(Findings::not_applicable("no rows are held out"));
        }
        let (solution, codes) = (Solution::shared(run)?, run.description().bottleneck);
        let linear = solution.best(codes);

        let (network, exact, mean) = (run.errors(part), linear_errors(run, &linear.fit, part)?, &solution.mean_errors);
        let clean = solution.clean.as_ref().map(|fit| errors_through(fit, codes, judged));
        let pca = clean.as_ref().or(run.data().is_autoassociative().then_some(&exact));

        let mut findings = Findings::default();
        let numbers = &judged.numbers[..judged.normal_rows];
        findings.set(HELD_OUT_ID, held_out_id(numbers));
        findings.set(HELD_OUT_RATIO, (numbers.len() * split.copies) as f64 / run.data().rows() as f64);
        // The linear costs at other widths are without projection, which lowers a cost with gaps. So this one is scaled to match.
        let is_projected = judged.observed.is_some() && run.model.projection_steps() > 0 && exact.total() > 0.0;
        let unprojected = linear.judged_costs.get(codes).filter(|_| is_projected);
        let cost = network.total() * unprojected.map_or(1.0, |cost| cost / exact.total());
        findings.set(LINEAR_DIMENSIONS, dimensions(&linear.judged_costs, cost));
        findings.set(IS_LINEAR_SIDE, are_equal(network, &exact, mean.total()));
        findings.set(VALIDATION_BOUND, self.validation_bound(run, &linear.fit)?);
        let validation_cost = run.errors(HeldOutPart::Validation).total();
        findings.set(VALIDATION_UNEXPLAINED, solution.mean_validation_cost.map(|mean| validation_cost / mean));
        let mut table = Table::default();
        for (block, rows) in cut_into_blocks(&judged.places[..judged.normal_rows]).iter().enumerate() {
            let cost = |errors: &Errors| rows.iter().map(|&row| errors.rows[row]).sum::<f64>();
            table.push(row![
                blocks::BLOCK => block,
                blocks::COST => cost(network),
                blocks::LINEAR_COST => cost(&exact),
                blocks::PCA_COST => pca.map(cost),
                blocks::MEAN_COST => cost(mean),
            ]);
        }
        findings.add_table(blocks::TABLE, table);
        findings.add_table(dominant::TABLE, dominant_table(split, numbers, network, &exact));
        Ok(findings)
    }
}

impl LinearSide {
    fn validation_bound(&self, run: &Trained, linear: &ReducedRank) -> Result<Option<f64>> {
        let rows = &run.split.validation;
        if rows.normal_rows == 0 {
            return Ok(None);
        }
        let (network, exact) =
            (run.errors(HeldOutPart::Validation), linear_errors(run, linear, HeldOutPart::Validation)?);
        // Rows that depend on each other are one piece of evidence.
        let difference = |rows: &Vec<usize>| rows.iter().map(|&row| network.rows[row] - exact.rows[row]).sum();
        let differences: Vec<f64> = by_place(&rows.places[..rows.normal_rows]).iter().map(difference).collect();
        Ok(Some(network.total() + self.margin * error_of_sum(&differences)))
    }
}

/// The linear side of one split, at every width.
pub(super) struct Solution {
    candidates: Vec<Candidate>,
    /// PCA of the clean rows, where the inputs are corrupted copies of them.
    clean: Option<ReducedRank>,
    /// Those of predicting the training mean.
    mean_errors: Errors,
    /// Its cost on the validation rows, if that is above 0.
    mean_validation_cost: Option<f64>,
}

/// The fit for one ridge, with its costs through 0, 1, 2, … codes.
struct Candidate {
    fit: ReducedRank,
    judged_costs: Vec<f64>,
    /// Empty where there is nothing to choose.
    validation_costs: Vec<f64>,
}

impl Solution {
    /// Every run on a split has the same linear side, so it is solved once.
    pub fn shared(run: &Trained) -> Result<Arc<Self>> {
        let (split, has_bias) = (&*run.split, run.description().has_bias());
        let solutions = run.data().shared(<[OnceLock<Result<Arc<Self>>>; 2]>::default);
        let solve = || Self::of(split, split.held_out(split.judged_part()), has_bias).map(Arc::new);
        solutions[usize::from(has_bias)].get_or_init(solve).clone()
    }

    /// What it leaves of some rows, at the run's bottleneck.
    pub fn residuals(
        &self,
        run: &Trained,
        inputs: MatrixRef,
        targets: MatrixRef,
        observed: Option<MatrixRef>,
    ) -> Matrix {
        let codes = run.description().bottleneck;
        match run.data().is_autoassociative() {
            true => pca::residuals(run, &self.best(codes).fit, inputs, observed),
            false => self.best(codes).fit.residuals(inputs, targets, codes),
        }
    }

    fn of(split: &Split, judged: &HeldOut, has_bias: bool) -> Result<Self> {
        let data = &split.train;
        // Rows that choose the ridge cannot judge it too.
        let can_choose = !data.is_autoassociative() && split.validation.normal_rows > 0 && split.test.normal_rows > 0;
        let fits = if data.is_autoassociative() {
            vec![ReducedRank::principal(data, has_bias)?]
        } else {
            ReducedRank::regressions(data, has_bias, if can_choose { &RIDGES } else { &RIDGES[..1] })?
        };
        let candidate = |fit: ReducedRank| {
            let costs = |rows: &HeldOut| match (rows.normal(), rows.observed_in(0..rows.normal_rows)) {
                (Some((inputs, targets)), Some(observed)) => fit.weighted_costs(inputs, targets, observed),
                (Some((inputs, targets)), None) => fit.costs(inputs, targets),
                (None, _) => vec![],
            };
            let validation_costs = if can_choose { costs(&split.validation) } else { vec![] };
            Candidate { judged_costs: costs(judged), validation_costs, fit }
        };
        let is_corrupted = !data.is_autoassociative() && split.target_columns.is_none();
        let clean = is_corrupted.then(|| ReducedRank::principal(&clean_rows(split), has_bias));
        let candidates = fits.into_iter().map(candidate).collect();
        let mean = column_means(data.targets());
        let [mean_errors, validation] =
            [judged, &split.validation].map(|rows| Errors::of(rows, |_, targets, _| shifted(targets, &mean)));
        let mean_validation_cost = Some(validation.total()).filter(|&cost| cost > 0.0);
        Ok(Self { candidates, clean: clean.transpose()?, mean_errors, mean_validation_cost })
    }

    fn best(&self, codes: usize) -> &Candidate {
        let cost = |candidate: &Candidate| candidate.validation_costs.iter().take(codes + 1).next_back().copied();
        let by_cost = |first: &&Candidate, second: &&Candidate| {
            cost(first).unwrap_or(0.0).total_cmp(&cost(second).unwrap_or(0.0))
        };
        self.candidates.iter().min_by(by_cost).expect("there is a fit without a ridge")
    }
}

/// Whether each row's error is the same in both, but for the rounding of rows whose costs add up to `scale`.
fn are_equal(first: &Errors, second: &Errors, scale: f64) -> bool {
    const ROUNDING: f64 = 1e-10;
    let distance = |(first, second): (&f64, &f64)| (first.sqrt() - second.sqrt()).powi(2);
    first.rows.iter().zip(&second.rows).map(distance).sum::<f64>() <= ROUNDING.powi(2) * scale
}

/// The errors of the `linear` side on that part of a run's rows.
fn linear_errors(run: &Trained, linear: &ReducedRank, part: HeldOutPart) -> Result<Arc<Errors>> {
    if run.data().is_autoassociative() {
        return pca::errors(run, part);
    }
    Ok(Arc::new(errors_through(linear, run.description().bottleneck, run.split.held_out(part))))
}

/// The errors of a `fit` through that many `codes`.
fn errors_through(fit: &ReducedRank, codes: usize, rows: &HeldOut) -> Errors {
    Errors::of(rows, |inputs, targets, _| fit.residuals(inputs, targets, codes))
}

fn held_out_id(numbers: &[usize]) -> String {
    let bytes: Vec<u8> = numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()).collect();
    format!("h{:.12}", blake3::hash(&bytes).to_hex())
}

/// The rows that share each place, in the places' order.
fn by_place(places: &[usize]) -> Vec<Vec<usize>> {
    let mut rows: Vec<usize> = (0..places.len()).collect();
    rows.sort_by_key(|&row| places[row]);
    rows.chunk_by(|&a, &b| places[a] == places[b]).map(<[usize]>::to_vec).collect()
}

/// The rows of each block, given each row's place. Rows that share a place stay together.
fn cut_into_blocks(places: &[usize]) -> Vec<Vec<usize>> {
    let groups = by_place(places);
    let count = BLOCKS.min(groups.len());
    (0..count).map(|block| groups[block * groups.len() / count..(block + 1) * groups.len() / count].concat()).collect()
}

/// Where the `costs` through 0, 1, 2, … codes first fall to `cost`, interpolated; their last if they never do.
fn dimensions(costs: &[f64], cost: f64) -> f64 {
    match costs.iter().position(|&linear| linear <= cost) {
        None => (costs.len() - 1) as f64,
        Some(0) => 0.0,
        Some(codes) => codes as f64 - (cost - costs[codes]) / (costs[codes - 1] - costs[codes]),
    }
}

fn dominant_table(split: &Split, numbers: &[usize], network: &Errors, linear: &Errors) -> Table {
    let names = split.target_columns.as_ref().map_or(&split.feature_names, |(names, _)| names);
    // A model in principal coordinates has no errors by column, and the linear side's then stand alone.
    let together = |network: &[f64], linear: &[f64]| {
        let mut sums = linear.to_vec();
        add_scaled(&mut sums, 1.0, network);
        sums
    };
    let mut table = Table::default();
    for (row, cost) in majority(&together(&network.rows, &linear.rows)) {
        table.push(row![dominant::KIND => "row", dominant::NAME => numbers[row].to_string(), dominant::COST => cost]);
    }
    for (column, cost) in majority(&together(&network.columns, &linear.columns)) {
        table.push(row![dominant::KIND => "column", dominant::NAME => names[column].as_str(), dominant::COST => cost]);
    }
    table
}

/// The few largest costs with their positions, if they make more than half of all; otherwise none.
fn majority(costs: &[f64]) -> Vec<(usize, f64)> {
    let mut largest: Vec<(usize, f64)> = costs.iter().copied().enumerate().collect();
    let total: f64 = costs.iter().sum();
    // One that is hardly above the rest does not belong among them.
    largest.retain(|(_, cost)| *cost > 0.05 * total);
    largest.sort_by(|a, b| b.1.total_cmp(&a.1));
    largest.truncate(FEW.min((FEW_SHARE * costs.len() as f64) as usize));
    if largest.iter().map(|(_, cost)| cost).sum::<f64>() > 0.5 * total { largest } else { vec![] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dimensions_are_interpolated_between_components() {
        let costs = [10.0, 6.0, 2.0, 1.0];
        assert_eq!([11.0, 6.0, 3.0, 0.5].map(|cost| dimensions(&costs, cost)), [0.0, 1.0, 1.75, 3.0]);
    }

    #[test]
    fn blocks_follow_the_places_and_keep_a_group_together() {
        assert_eq!(cut_into_blocks(&[7, 2, 7, 5]), [vec![1], vec![3], vec![0, 2]]);
        let sizes: Vec<usize> = cut_into_blocks(&(0..25).collect::<Vec<_>>()).iter().map(Vec::len).collect();
        assert_eq!(sizes, [2, 3, 2, 3, 2, 3, 2, 3, 2, 3]);
    }

    #[test]
    fn only_a_few_that_make_most_of_a_cost_are_named() {
        let mut costs = vec![1.0; 40];
        assert!(majority(&costs).is_empty() && majority(&[9.0, 1.0]).is_empty());
        (costs[3], costs[8]) = (20.0, 30.0);
        assert_eq!(majority(&costs), [(8, 30.0), (3, 20.0)]);
    }
}
