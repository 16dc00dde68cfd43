use autoassoc_api::{Column, Table, runs, table};

table! {
    /// A row for each nonlinear network on each dataset, beside the best linear model. Costs are means, not medians.
    pub mod gains = "comparison" as Answer {
        /// The dataset, with any of its settings that are swept.
        DATASET: String = data("dataset");
        /// The network's other settings, where they are swept.
        SETTINGS: String = training("settings");
        /// The number of codes; null where a selection chooses it.
        BOTTLENECK: i64 = architecture("bottleneck");
        /// The network; or `nonlinear` where a selection chooses among several, and `PCA` where none beat PCA.
        MODEL: String = architecture("model");
        /// How the winner of most splits encodes and decodes; `pca` where nothing beat PCA in most splits.
        METHOD: String = architecture("method");
        /// Which cost is compared: `test_cost`, `validation_cost`, or `cost` if no rows are held out.
        METRIC: String = identity("metric");
        /// The mean cost of the best linear model.
        LINEAR_COST: f64 = metric("linear_cost");
        /// The mean cost of the nonlinear model.
        NONLINEAR_COST: f64 = metric("nonlinear_cost").lower_is_better();
        /// The mean cost of the best plain network, without projection or a solved decoder.
        FEEDFORWARD_COST: f64 = metric("feedforward_cost").lower_is_better();
        /// The linear model's ‖X − Y‖ / ‖X‖ on the held-out rows, in the data's own units.
        LINEAR_ERROR: f64 = metric("linear_error");
        /// The same relative error for the nonlinear model.
        NONLINEAR_ERROR: f64 = metric("nonlinear_error").lower_is_better();
        /// The standard deviation of `linear_error` between the splits.
        LINEAR_ERROR_SPREAD: f64 = metric("linear_error_spread");
        /// The standard deviation of `nonlinear_error` between the splits.
        NONLINEAR_ERROR_SPREAD: f64 = metric("nonlinear_error_spread");
        /// The nonlinear model's error on Gaussian surrogates.
        SURROGATE_ERROR: f64 = metric("surrogate_error");
        /// The number of codes beyond which further codes lower the cost much less; null if there is no such bend.
        DIMENSION: i64 = metric("dimension");
        /// The linear cost minus the nonlinear cost.
        DIFFERENCE: f64 = metric("difference").higher_is_better();
        /// Half the width of the gain's 95% interval, in units of that difference.
        HALF_WIDTH: f64 = metric("half_width");
        /// The share of the linear cost that the network saves.
        GAIN: f64 = metric("gain").higher_is_better();
        /// The lower end of its 95% interval.
        GAIN_LOW: f64 = metric("gain_low");
        /// The upper end of its 95% interval.
        GAIN_HIGH: f64 = metric("gain_high");
        /// `nonlinear is better`, `linear is better`, `no difference shown` or `no interval`.
        FINDING: String = metric("finding");
        /// The gain on surrogates of the data, of the kind that gained more.
        SURROGATE_GAIN: f64 = metric("surrogate_gain");
        /// What the network saves beyond that: 1 − (1 − gain) / (1 − surrogate_gain).
        EXCESS_GAIN: f64 = metric("excess_gain").higher_is_better();
        /// The lower end of its 95% interval.
        EXCESS_LOW: f64 = metric("excess_low");
        /// The upper end of its 95% interval.
        EXCESS_HIGH: f64 = metric("excess_high");
        /// What the gain shows: structure `between columns` or `in single columns`; `none shown`; or `not tested`.
        STRUCTURE: String = metric("structure");
        /// Why structure is not tested.
        STRUCTURE_NOTE: String = metric("structure_note");
        /// The seeds, or folds, that are compared.
        PAIRS: i64 = metric("pairs");
        /// The seeds, or folds, that are left out because a run diverged or failed.
        PAIRS_LOST: i64 = metric("pairs_lost").lower_is_better();
        /// The network's runs that used all of their steps or time.
        RUNS_UNFINISHED: i64 = metric("runs_unfinished");
        /// The cost of PCA on the same rows.
        PCA_COST: f64 = metric("pca_cost");
        /// The linear cost over that of predicting the training mean.
        LINEAR_UNEXPLAINED: f64 = metric("linear_unexplained");
        /// The network's cost over that of predicting the training mean.
        NONLINEAR_UNEXPLAINED: f64 = metric("nonlinear_unexplained").lower_is_better();
        /// The number of principal components, interpolated, whose cost is the network's.
        LINEAR_DIMENSIONS: f64 = metric("linear_dimensions").higher_is_better();
        /// The least bottleneck tried on this dataset at which the linear model explains 95% of the variance.
        LINEAR_WIDTH_95: i64 = metric("linear_width_95");
        /// The least bottleneck at which any of this dataset's networks explains 95% of the variance.
        NONLINEAR_WIDTH_95: i64 = metric("nonlinear_width_95").lower_is_better();
        /// How the rows were held out.
        SPLIT: String = data("split");
        /// Caveats to keep in mind when reading this finding.
        CAVEATS: String = metric("caveats");
        /// One of the network's runs, which gives a check its settings.
        RUN_ID: String = identity("run_id");
    }
}

table! {
    /// A row for each kind of surrogate that a row of `comparison` is tested against.
    pub mod surrogates = "surrogates" as AlsoCsv {
        DATASET: String = super::gains::DATASET.output();
        BOTTLENECK: i64 = super::gains::BOTTLENECK.output();
        MODEL: String = super::gains::MODEL.output();
        /// `gaussian` or `marginals`.
        SURROGATE: String = data("surrogate");
        /// How many surrogates were drawn.
        DRAWS: i64 = metric("draws");
        /// The gain on the surrogates, from the geometric mean of their ratios of costs.
        GAIN: f64 = metric("surrogate_gain");
        /// The greatest gain on any one surrogate.
        GREATEST_GAIN: f64 = metric("greatest_gain");
        EXCESS_GAIN: f64 = super::gains::EXCESS_GAIN.output();
        EXCESS_LOW: f64 = super::gains::EXCESS_LOW.output();
        EXCESS_HIGH: f64 = super::gains::EXCESS_HIGH.output();
        /// The `run_id` of the matching row of `comparison`.
        RUN_ID: String = identity("run_id");
    }
}

/// What a gain shows, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Structure {
    NoneShown,
    InSingleColumns,
    NotTested,
    BetweenColumns,
}

impl Structure {
    /// Its value in the column `structure`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoneShown => "none shown",
            Self::InSingleColumns => "in single columns",
            Self::NotTested => "not tested",
            Self::BetweenColumns => "between columns",
        }
    }

    pub fn of_row(table: &Table, row: usize) -> Self {
        let is_named = |structure: &Self| table.text(gains::STRUCTURE, row) == Some(structure.name());
        [Self::NoneShown, Self::InSingleColumns, Self::BetweenColumns]
            .into_iter()
            .find(is_named)
            .unwrap_or(Self::NotTested)
    }

    /// Whether some surrogate gains as much as the data.
    pub fn is_matched(self) -> bool {
        self < Self::NotTested
    }
}

/// The `model` of a row for which no network beat PCA on the validation rows.
pub const PCA: &str = "PCA";

/// Whether that row is one.
pub fn is_pca(table: &Table, row: usize) -> bool {
    table.text(gains::MODEL, row) == Some(PCA) && table.number(gains::HALF_WIDTH, row).is_none()
}

/// What an interval shows.
#[derive(Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "their names in the table explain them")]
pub enum Finding {
    Nonlinear,
    Linear,
    NoDifference,
    NoInterval,
}

impl Finding {
    /// Its value in the column `finding`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nonlinear => "nonlinear is better",
            Self::Linear => "linear is better",
            Self::NoDifference => "no difference shown",
            Self::NoInterval => "no interval",
        }
    }
}

/// The rows that a network is judged on.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    Test,
    Validation,
    Training,
}

impl Metric {
    /// The most held-out rows that these runs have.
    pub fn of(runs: &Table, rows: &[usize]) -> Self {
        if !runs.numbers(runs::TEST_ROWS, rows).is_empty() {
            Self::Test
        } else if !runs.numbers(runs::VALIDATION_ROWS, rows).is_empty() {
            Self::Validation
        } else {
            Self::Training
        }
    }

    /// The one that a row of the table is for.
    pub fn of_row(table: &Table, row: usize) -> Self {
        let is_named = |metric: &Self| table.text(gains::METRIC, row) == Some(metric.column().name());
        [Self::Test, Self::Validation].into_iter().find(is_named).unwrap_or(Self::Training)
    }

    pub fn column(self) -> Column<f64> {
        match self {
            Self::Test => runs::TEST_COST,
            Self::Validation => runs::VALIDATION_COST,
            Self::Training => runs::COST,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Test => "held-out cost",
            Self::Validation => "validation cost",
            Self::Training => "training cost",
        }
    }
}

/// The rows of the table for each dataset in turn.
pub fn by_dataset(table: &Table) -> Vec<Vec<usize>> {
    let is_same = |a: &usize, b: &usize| table.get(gains::DATASET, *a) == table.get(gains::DATASET, *b);
    table.rows().chunk_by(is_same).map(<[usize]>::to_vec).collect()
}

/// The best network's row at each bottleneck of each dataset; or if those are many, that of each dataset.
pub fn leading_rows(table: &Table) -> Vec<usize> {
    const MOST_ROWS: usize = 8;
    let is_shown = |row: usize| table.text(gains::FINDING, row) == Some(Finding::Nonlinear.name());
    let best = |rows: Vec<usize>| {
        rows.into_iter().max_by_key(|&row| (is_shown(row), Structure::of_row(table, row), table.get(gains::GAIN, row)))
    };
    let datasets = by_dataset(table);
    let by_width: Vec<usize> = datasets
        .iter()
        .flat_map(|rows| table.groups(&[gains::BOTTLENECK], rows).into_values())
        .filter_map(best)
        .collect();
    match datasets.len() {
        _ if table.height() <= MOST_ROWS => table.rows(),
        count if count == 1 || by_width.len() <= MOST_ROWS => by_width,
        _ => datasets.into_iter().filter_map(best).collect(),
    }
}
