use autoassoc_api::{
    Analysis, Description, Findings, Iterate, Output, Problem, Result, Table, TableSpec, Trained, columns, random, row,
    table,
};
use autoassoc_memory as memory;
use autoassoc_numerics::linalg::{dot, norm, times};
use autoassoc_optim::linear_network::mode_strengths;
use autoassoc_optim::units::{parameter_units, slope_units};
use schemars::JsonSchema;
use serde::Deserialize;

use super::spectrum::Curvature;
use super::verdict::{Evidence, Judgement, is_stationary};
use super::{saturation, spectrum};

/// The operations that a whole spectrum may take by default: for any run, and where it can decide a verdict.
const CHEAP_WORK: f64 = 2e10;
const DECIDING_WORK: f64 = 2e11;
const TRACE_PROBES: usize = 8;
/// The matrices of its size that the dense method holds at once.
const DENSE_COPIES: f64 = 6.0;

columns! {
    OUTPUTS {
        /// The least eigenvalue.
        MIN: f64 = metric("hessian_min").in_detail();
        /// The greatest eigenvalue.
        MAX: f64 = metric("hessian_max");
        /// How many eigenvalues are negative; null from Lanczos.
        NEGATIVE: i64 = metric("hessian_negative").called("number of negative eigenvalues");
        /// How many eigenvalues are zero up to rounding; null from Lanczos.
        ZERO: i64 = metric("hessian_zero");
        /// What the run converged to.
        VERDICT: String = metric("verdict").outcome();
        /// Which of the data's eigenvectors a stationary linear network holds, from 1.
        HELD_EIGENVECTORS: String = metric("held_eigenvectors");
        /// Half the sum of the eigenvalues of those that it does not hold.
        HELD_FLOOR: f64 = metric("held_floor");
        /// `dense` or `lanczos`.
        METHOD: String = metric("hessian_method");
        /// An eigenvalue lies this near hessian_min, and the least is no greater.
        MIN_RESIDUAL: f64 = metric("hessian_min_residual");
        /// An eigenvalue lies this near hessian_max, and the greatest is no less.
        MAX_RESIDUAL: f64 = metric("hessian_max_residual");
        /// The sum of the eigenvalues; from Lanczos sizes, an estimate.
        TRACE: f64 = metric("hessian_trace");
        /// That estimate's standard error.
        TRACE_ERROR: f64 = metric("hessian_trace_error");
        /// 1 minus the least share of its error signal that any unit lets through.
        SATURATION: f64 = metric("saturation");
        /// ‖B‖, which grows while a network linearises.
        DECODER_NORM: f64 = metric("decoder_norm");
    }
}

table! {
    /// A row for each of a dense Hessian's eigenvalues, in ascending order.
    pub mod eigenvalues = "hessian" {
        /// The eigenvalue's position, from 0.
        INDEX: i64 = identity("index");
        /// Its value.
        EIGENVALUE: f64 = metric("eigenvalue");
    }
}

/// The eigenvalues of the objective's Hessian, and the verdict on what the run converged to.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hessian {
    /// Up to this many parameters the whole spectrum is computed; above it, the two ends by Lanczos. By default it is
    /// computed where that takes about half a second, or at a nonlinear network's stationary point a few seconds.
    #[schemars(range(max = 20_000))]
    dense_limit: Option<usize>,
    /// The Hessian products that Lanczos and the trace may use between them.
    #[schemars(range(min = 20))]
    products: usize,
}

impl Default for Hessian {
    fn default() -> Self {
        Self { dense_limit: None, products: 400 }
    }
}

impl Hessian {
    /// Whether the whole spectrum is wanted on that many rows, at a point that `may_be_minimum`.
    fn wants_dense(&self, model: &Description, rows: usize, may_be_minimum: bool) -> bool {
        /// The operations of a Hessian product for each row and parameter, and of the eigenvalues for each cubed.
        const PRODUCT: f64 = 12.0;
        const EIGENVALUES: f64 = 2.0;
        // A linear network's products see only the data's triangular factor, and closed forms give its verdict.
        let is_factorised = model.is_linear() && model.objective.is_ridge();
        let features = model.dense.as_ref().filter(|_| is_factorised).map_or(rows, |dense| 2 * dense.layers[0].inputs);
        let size = model.size() as f64;
        let work = size * size * (PRODUCT * rows.min(features) as f64 + EIGENVALUES * size);
        let is_affordable = work <= if may_be_minimum && !is_factorised { DECIDING_WORK } else { CHEAP_WORK };
        self.dense_limit.map_or(is_affordable || model.size() <= self.products, |limit| model.size() <= limit)
    }

    /// The verdict alone.
    pub(crate) fn judge(&self, run: &Trained, problem: &mut dyn Problem) -> Result<Judgement> {
        Ok(self.examine(run, problem)?.1)
    }
}

fn fits_in_memory(model: &Description) -> bool {
    memory::of_numbers(dense_numbers(model)) <= 0.5 * memory::available()
}

fn dense_numbers(model: &Description) -> f64 {
    DENSE_COPIES * (model.size() as f64).powi(2)
}

impl Analysis for Hessian {
    fn tables(&self) -> &'static [TableSpec] {
        &[eigenvalues::TABLE]
    }

    fn memory(&self, model: &Description) -> f64 {
        let basis = (self.products as f64 * model.size() as f64).min(spectrum::MOST_BASIS_NUMBERS as f64);
        if self.wants_dense(model, 1, true) && fits_in_memory(model) { dense_numbers(model) } else { basis }
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some(mut problem) = run.problem() else { return Ok(Findings::without_gradients()) };
        Ok(self.examine(run, &mut *problem)?.0)
    }
}

impl Hessian {
    fn examine(&self, run: &Trained, problem: &mut dyn Problem) -> Result<(Findings, Judgement)> {
        let model = run.description();
        let at = Iterate::new(&mut *problem, run.params.clone());
        let units = parameter_units(model, run.data());
        // Rescaling keeps the eigenvalues' signs, so it is needed only where it would change what rounding hides.
        let rescaled = units.iter().any(|unit| !(0.5..=2.0).contains(unit));
        let mut findings = Findings::default();
        let slope = norm(&times(&at.gradient, &slope_units(model, run.data())));
        let may_be_minimum = is_stationary(run.data(), at.value.objective, slope);
        let wants_dense = self.wants_dense(model, run.data().rows(), may_be_minimum);
        let (raw, unit_free) = if wants_dense && fits_in_memory(model) {
            let raw = Curvature::dense(&mut *problem, &at.params)?;
            let unit_free = rescaled.then(|| raw.rescaled(&units)).transpose()?;
            (raw, unit_free)
        } else {
            estimate_trace(&mut *problem, run, &mut findings);
            let products = (self.products - TRACE_PROBES) / if rescaled { 2 } else { 1 };
            let mut lanczos = |units: &[f64]| Curvature::lanczos(&mut *problem, run, units, products);
            (lanczos(&vec![1.0; units.len()])?, rescaled.then(|| lanczos(&units)).transpose()?)
        };
        let ones = vec![1.0; units.len()];
        let evidence = Evidence {
            run,
            objective: at.value.objective,
            slope,
            curvature: unit_free.as_ref().unwrap_or(&raw),
            coordinates: if rescaled { &units } else { &ones },
            product_error: problem.hessian_error(),
            saturation: model.dense.as_ref().and_then(|dense| saturation::measure(run, dense)),
        };
        let judgement = evidence.judgement()?;
        let verdict = judgement.verdict;

        findings.set(VERDICT, verdict.name());
        findings.set(MIN, raw.least());
        findings.set(MAX, raw.greatest());
        findings.set(SATURATION, evidence.saturation.as_ref().map(|saturation| 1.0 - saturation.least_unit));
        findings.set(DECODER_NORM, model.dense.as_ref().map(|dense| dense.last().weights(&run.params).norm_l2()));
        if let Some((negative, zero)) = evidence.counts() {
            findings.set(NEGATIVE, negative);
            findings.set(ZERO, zero);
        }
        report_spectrum(&raw, &mut findings);
        if let Some(dense) = model.dense.as_ref().filter(|dense| dense.is_linear() && model.autoassociative)
            && judgement.is_stationary
        {
            let spectrum = run.spectrum()?;
            let strengths = mode_strengths(dense, &run.params, spectrum.vectors.as_ref());
            let (held, lost): (Vec<usize>, Vec<usize>) = (0..spectrum.rank()).partition(|&mode| strengths[mode] > 1e-3);
            let numbers: Vec<String> = held.iter().map(|mode| (mode + 1).to_string()).collect();
            findings.set(HELD_EIGENVECTORS, format!("[{}]", numbers.join(",")));
            findings.set(HELD_FLOOR, lost.iter().fold(0.0, |sum, &mode| sum + 0.5 * spectrum.eigenvalues[mode]));
        }
        findings.notes.extend(judgement.note.clone());
        findings.notes.extend(run.objective_note());
        if wants_dense && !fits_in_memory(model) {
            findings.note("by Lanczos, since the whole Hessian does not fit in memory");
        }
        if evidence.product_error > f64::EPSILON {
            findings.note(format!(
                "from differences of gradients, right to about {:.0e} of the largest",
                evidence.product_error
            ));
        }
        Ok((findings, judgement))
    }
}

fn report_spectrum(curvature: &Curvature, findings: &mut Findings) {
    match curvature {
        Curvature::Dense { eigenvalues, .. } => {
            findings.set(METHOD, "dense");
            findings.set(TRACE, eigenvalues.iter().sum::<f64>());
            let mut table = Table::default();
            for (index, &eigenvalue) in eigenvalues.iter().enumerate() {
                table.push(row![eigenvalues::INDEX => index, eigenvalues::EIGENVALUE => eigenvalue]);
            }
            findings.add_table(eigenvalues::TABLE, table);
        }
        Curvature::Ends { least, greatest, .. } => {
            findings.set(METHOD, "lanczos");
            findings.set(MIN_RESIDUAL, least.residual);
            findings.set(MAX_RESIDUAL, greatest.residual);
        }
    }
}

/// Hutchinson's estimate, the mean of v′Hv over vectors of random signs.
fn estimate_trace(problem: &mut dyn Problem, run: &Trained, findings: &mut Findings) {
    let (mut generator, mut product) = (random::stream(run.seed, "trace"), run.params.clone());
    let probe = |_| {
        let signs: Vec<f64> = random::normals(&mut generator, product.len()).into_iter().map(f64::signum).collect();
        problem.hessian_product(&run.params, &signs, &mut product);
        dot(&signs, &product)
    };
    let samples: Vec<f64> = (0..TRACE_PROBES).map(probe).collect();
    let mean = autoassoc_numerics::linalg::mean(&samples);
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    findings.set(TRACE, mean);
    findings.set(TRACE_ERROR, (squares / (TRACE_PROBES * (TRACE_PROBES - 1)) as f64).sqrt());
}
