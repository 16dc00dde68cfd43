//! An analysis with a column and a table of its own, and the figure that draws the table.

use autoassoc::api::{Analysis, Findings, Output, Result, Table, TableSpec, Trained, columns, row, table};
use autoassoc::figure::{Axis, Chart, Configuration, Drawing, Figure, MOST_PANELS, Scale, Series, Style, View};
use autoassoc::schemars::{self, JsonSchema};
use autoassoc::serde::Deserialize;

columns! {
    OUTPUTS {
        /// How many parameters are nearly zero.
        IDLE_PARAMETERS: i64 = metric("idle_parameters").in_brief();
    }
}

table! {
    /// A row for each parameter, the largest first.
    mod sizes = "parameter_sizes" {
        /// Its place in that order, from 1.
        RANK: i64 = identity("rank");
        /// Its absolute value.
        SIZE: f64 = metric("size");
    }
}

/// How many parameters are nearly zero.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde", default)]
pub struct Idle {
    /// A parameter no larger than this is idle.
    #[schemars(range(min = 0))]
    idle_below: f64,
}

impl Analysis for Idle {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[sizes::TABLE]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let mut sorted: Vec<f64> = run.params.iter().map(|param| param.abs()).collect();
        sorted.sort_by(|first, second| second.total_cmp(first));
        let mut table = Table::default();
        for (index, &size) in sorted.iter().enumerate() {
            table.push(row![sizes::RANK => index + 1, sizes::SIZE => size]);
        }
        let mut findings = Findings::default();
        findings.set(IDLE_PARAMETERS, sorted.iter().filter(|&&size| size <= self.idle_below).count());
        findings.add_table(sizes::TABLE, table);
        Ok(findings)
    }
}

/// The parameters' sizes in order, for one run of each configuration.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde")]
pub struct SizesFigure {}

impl Figure for SizesFigure {
    fn draw(&self, view: &View) -> Drawing {
        view.draw(view.panels_with(sizes::TABLE), MOST_PANELS, |panel| {
            let line = |Configuration { name, colour, runs }: &Configuration| {
                let points = view.tables.rows_of(sizes::TABLE, runs[0])?.points(sizes::RANK, sizes::SIZE);
                Some(Series::new(name, colour, Style::LineWithDots, points))
            };
            let series = panel.configurations.iter().filter_map(line).collect();
            let caption = "Each parameter's size, the largest first. Those at the far right do little.";
            Some(Chart::new(panel.title, caption, Axis::new("rank", Scale::Count), Axis::log("size"), series))
        })
    }
}
