//! The Hessian's whole spectrum, estimated from products alone.

use autoassoc_api::{
    Analysis, Description, Findings, Output, Result, Table, TableSpec, Trained, columns, random, row, table,
};
use autoassoc_figure::{Axis, Chart, Configuration, Drawing, Figure, MOST_PANELS, Scale, Series, Style, View};
use autoassoc_numerics::linalg::{max_abs, mean};
use autoassoc_numerics::statistics::half_width;
use autoassoc_numerics::{Lanczos, Quadrature};
use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

/// The chance that the sampling error exceeds what is stated.
const MISS: f64 = 0.01;
/// Up to this many parameters Lanczos keeps its basis, which makes the quadrature exact once it has every eigenvalue.
const MOST_WITH_BASIS: usize = 5000;
/// An eigenvalue is negative below this share of the largest in size, with its sign changed.
const ZERO: f64 = 1e-8;
/// An error in the negative share above this gets a note.
const VAGUE: f64 = 0.1;
/// The bins reach this many powers of ten below the largest eigenvalue, with two to each.
const DECADES: i32 = 6;

columns! {
    OUTPUTS {
        /// The sum of the Hessian's eigenvalues.
        TRACE: f64 = metric("density_trace").in_detail();
        /// Half the width of its 99% interval.
        TRACE_ERROR: f64 = metric("density_trace_error");
        /// The share of the eigenvalues that are negative.
        NEGATIVE_SHARE: f64 = metric("density_negative_share").in_detail();
        /// Half the width of its 99% interval, plus the most that the quadrature can be off.
        NEGATIVE_SHARE_ERROR: f64 = metric("density_negative_share_error").in_detail();
    }
}

table! {
    /// A row for each bin of eigenvalues, in ascending order. Two bins make a power of ten, and one holds 0.
    mod bins = "density" {
        /// The bin's lower edge.
        LOWER: f64 = identity("lower");
        /// The bin's upper edge.
        UPPER: f64 = identity("upper");
        /// The share of the eigenvalues that lie in it.
        SHARE: f64 = metric("share");
        /// The share that lie below its upper edge.
        SHARE_BELOW: f64 = metric("share_below");
        /// Half the width of the 99% interval of `share_below`, plus the most that the quadrature can be off.
        SHARE_BELOW_ERROR: f64 = metric("share_below_error");
    }
}

table! {
    /// The quadrature itself, for smoothing in some other way: a row for each node of each probe.
    mod nodes = "density_nodes" {
        /// Which random vector, from 0.
        PROBE: i64 = identity("probe");
        /// A Ritz value.
        EIGENVALUE: f64 = metric("eigenvalue");
        /// The share of the eigenvalues that it stands for. A probe's weights add up to 1.
        WEIGHT: f64 = metric("weight");
    }
}

/// The density of the Hessian's eigenvalues by stochastic Lanczos quadrature (Ubaru et al., 2017), with the trace and
/// the share that are negative. It takes `probes` × `steps` Hessian products, at any size.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Density {
    /// The number of random vectors. The sampling error falls with the root of their number.
    #[schemars(range(min = 2, max = 1000))]
    probes: usize,
    /// The number of Lanczos steps from each vector. More steps resolve the eigenvalues near 0.
    #[schemars(range(min = 2, max = 1000))]
    steps: usize,
}

impl Default for Density {
    fn default() -> Self {
        Self { probes: 10, steps: 100 }
    }
}

impl Analysis for Density {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[bins::TABLE, nodes::TABLE]
    }

    fn memory(&self, model: &Description) -> f64 {
        (self.steps * model.size().min(MOST_WITH_BASIS)) as f64
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some(mut problem) = run.problem() else { return Ok(Findings::without_gradients()) };
        let size = run.params.len();
        let mut generator = random::stream(run.seed, "density");
        let probe = |_| {
            let signs = (0..size).map(|_| if generator.random() { 1.0 } else { -1.0 }).collect();
            let mut lanczos = if size <= MOST_WITH_BASIS { Lanczos::new(signs) } else { Lanczos::without_basis(signs) };
            lanczos.extend(self.steps, |vector, product| problem.hessian_product(&run.params, vector, product));
            Ok(lanczos.quadrature()?)
        };
        let probes: Vec<Quadrature> = (0..self.probes).map(probe).collect::<Result<_>>()?;
        let largest = max_abs(probes.iter().flat_map(|probe| &probe.nodes)).max(f64::MIN_POSITIVE);

        let mut findings = Findings::default();
        let traces: Vec<f64> = probes.iter().map(|probe| size as f64 * probe.mean()).collect();
        findings.set(TRACE, mean(&traces));
        findings.set(TRACE_ERROR, half_width(&traces, MISS));
        let (share, error) = share_below(&probes, -largest * ZERO.max(16.0 * problem.hessian_error()));
        // An empty sum is −0.
        findings.set(NEGATIVE_SHARE, share + 0.0);
        findings.set(NEGATIVE_SHARE_ERROR, error);
        if error > VAGUE {
            findings
                .note("many eigenvalues lie too near 0 for their signs to be told; more `steps` would separate them");
        }
        findings.add_table(bins::TABLE, binned(&probes, largest));
        let mut table = Table::default();
        for (index, probe) in probes.iter().enumerate() {
            for (&node, &weight) in probe.nodes.iter().zip(&probe.weights) {
                table.push(row![nodes::PROBE => index, nodes::EIGENVALUE => node, nodes::WEIGHT => weight]);
            }
        }
        findings.add_table(nodes::TABLE, table);
        findings.notes.extend(run.objective_note());
        Ok(findings)
    }
}

/// The share of the eigenvalues below `limit`, and its error.
fn share_below(probes: &[Quadrature], limit: f64) -> (f64, f64) {
    let (shares, slacks): (Vec<f64>, Vec<f64>) = probes.iter().map(|probe| probe.share_below(limit)).unzip();
    (mean(&shares), mean(&slacks) + half_width(&shares, MISS).unwrap_or(0.0))
}

fn binned(probes: &[Quadrature], largest: f64) -> Table {
    let top = (2.0 * largest.log10()).floor() as i32 + 1;
    let sizes: Vec<f64> = (top - 2 * DECADES..=top).map(|power| 10_f64.powf(0.5 * f64::from(power))).collect();
    let edges: Vec<f64> = sizes.iter().rev().map(|size| -size).chain(sizes.iter().copied()).collect();
    let mut table = Table::default();
    for edges in edges.windows(2) {
        let ((before, _), (share, error)) = (share_below(probes, edges[0]), share_below(probes, edges[1]));
        table.push(row![
            bins::LOWER => edges[0],
            bins::UPPER => edges[1],
            bins::SHARE => share - before,
            bins::SHARE_BELOW => share,
            bins::SHARE_BELOW_ERROR => error,
        ]);
    }
    table
}

/// The share of the Hessian's eigenvalues in each bin.
#[derive(Deserialize, JsonSchema)]
pub struct DensityFigure {}

impl Figure for DensityFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "The share of the Hessian's eigenvalues in bins of half a power of ten, at the end of the first \
            seed's run. Eigenvalues to the left of 0 show that the run is not at a minimum.";
        view.draw(view.panels_with(bins::TABLE), MOST_PANELS, |panel| {
            let mut least_edge = f64::INFINITY;
            let line = |Configuration { name, colour, runs }: &Configuration| {
                let bins = view.tables.rows_of(bins::TABLE, runs[0])?;
                let (edges, shares) =
                    (bins.points(bins::LOWER, bins::UPPER), bins.table.numbers(bins::SHARE, bins.rows));
                least_edge = edges.iter().fold(least_edge, |least, (_, upper)| least.min(upper.abs()));
                let middle = |(lower, upper): (f64, f64)| (lower * upper).max(0.0).sqrt().copysign(upper);
                let points = edges.into_iter().map(middle).zip(shares.iter().map(|share| 100.0 * share));
                Some(Series::new(name, colour, Style::LineWithDots, points))
            };
            let series = panel.configurations.iter().filter_map(line).collect();
            let x = Axis::new("eigenvalue (symmetric log)", Scale::Symmetric(least_edge.log10().floor() as i32));
            Some(Chart::new(panel.title, caption, x, Axis::linear("eigenvalues (%)"), series))
        })
    }
}
