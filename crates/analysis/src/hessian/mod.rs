//! The Hessian's spectrum, and the verdict that rests on it.

mod linearising;
mod saturation;
mod spectrum;
mod symmetry;
mod verdict;

use autoassoc_api::linalg::{dot, norm, times};
use autoassoc_api::linear::mode_strengths;
use autoassoc_api::{
    Analysis, Description, Findings, Iterate, Output, Problem, Result, Table, Trained, memory, outputs, random, row,
};
use schemars::JsonSchema;
use serde::Deserialize;

use spectrum::Curvature;
use verdict::{Evidence, Verdict};

const TRACE_PROBES: usize = 8;
/// The matrices of its size that the dense method holds at once.
const DENSE_COPIES: f64 = 6.0;

/// The eigenvalues of the objective's Hessian, and the verdict on what the run converged to.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Hessian {
    /// Up to this many parameters the whole spectrum is computed; above it, the two ends by Lanczos.
    #[schemars(range(max = 20_000))]
    dense_limit: usize,
    /// The Hessian products that Lanczos and the trace may use between them.
    #[schemars(range(min = 20))]
    products: usize,
}

impl Default for Hessian {
    fn default() -> Self {
        Self { dense_limit: 1200, products: 400 }
    }
}

impl Hessian {
    /// Whether the whole spectrum is both wanted and within the machine's memory.
    fn is_dense(&self, model: &Description) -> bool {
        let bytes = memory::of_numbers(dense_numbers(model));
        model.size() <= self.dense_limit && bytes <= 0.5 * memory::available()
    }
}

fn dense_numbers(model: &Description) -> f64 {
    DENSE_COPIES * (model.size() as f64).powi(2)
}

impl Analysis for Hessian {
    fn tables(&self) -> &'static [&'static str] {
        &["hessian"]
    }

    fn memory(&self, model: &Description) -> f64 {
        let basis = (self.products as f64 * model.size() as f64).min(spectrum::MOST_BASIS_NUMBERS as f64);
        if self.is_dense(model) { dense_numbers(model) } else { basis }
    }
    fn outputs(&self) -> &'static [Output] {
        outputs![
            Float "hessian_min": "The least eigenvalue",
            Float "hessian_max": "The greatest eigenvalue",
            Int "hessian_negative": "How many are negative; null from Lanczos",
            Int "hessian_zero": "How many are zero up to rounding; null from Lanczos",
            Text "verdict": "What the run converged to",
            Text "held_eigenvectors": "Which of the data's eigenvectors a stationary linear network holds, from 1",
            Float "held_floor": "Half the sum of the eigenvalues of those that it does not hold",
            Text "hessian_method": "`dense` or `lanczos`",
            Float "hessian_min_residual": "Lanczos: an eigenvalue lies this near hessian_min, and the least is no greater",
            Float "hessian_max_residual": "Lanczos: an eigenvalue lies this near hessian_max, and the greatest is no less",
            Float "hessian_trace": "The sum of the eigenvalues; from Lanczos sizes, an estimate",
            Float "hessian_trace_error": "That estimate's standard error",
            Float "saturation": "1 less the least share of its error signal that any unit lets through",
            Float "decoder_norm": "‖B‖, which grows while a network linearises",
        ]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (model, mut problem) = (run.description(), run.model.problem(run.data()));
        let at = Iterate::new(&mut *problem, run.params.clone());
        let units = model.units(run.data());
        // Rescaling keeps the eigenvalues' signs, so it is needed only where it would change what rounding hides.
        let rescaled = units.iter().any(|unit| !(0.5..=2.0).contains(unit));
        let mut findings = Findings::default();
        let (raw, unit_free) = if self.is_dense(model) {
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
            slope: norm(&times(&at.gradient, &model.slope_units(run.data()))),
            curvature: unit_free.as_ref().unwrap_or(&raw),
            coordinates: if rescaled { &units } else { &ones },
            product_error: problem.hessian_error(),
            saturation: model.dense.as_ref().and_then(|dense| saturation::measure(run, dense)),
        };
        let verdict = evidence.verdict()?;

        findings.set("verdict", verdict.name());
        findings.set("hessian_min", raw.least());
        findings.set("hessian_max", raw.greatest());
        findings.set("saturation", evidence.saturation.as_ref().map(|saturation| 1.0 - saturation.least_unit));
        findings.set("decoder_norm", model.dense.as_ref().map(|dense| dense.last().weights(&run.params).norm_l2()));
        if let Some((negative, zero)) = evidence.counts() {
            findings.set("hessian_negative", negative);
            findings.set("hessian_zero", zero);
        }
        report_spectrum(&raw, &mut findings);
        if let Some(dense) = model.dense.as_ref().filter(|dense| dense.is_linear() && model.autoassociative)
            && verdict != Verdict::NotStationary
            && (verdict == Verdict::GlobalMinimum || !evidence.is_lost_in_rounding())
        {
            let spectrum = run.spectrum()?;
            let strengths = mode_strengths(dense, &run.params, spectrum.vectors.as_ref());
            let (held, lost): (Vec<usize>, Vec<usize>) = (0..spectrum.rank()).partition(|&mode| strengths[mode] > 1e-3);
            let numbers: Vec<String> = held.iter().map(|mode| (mode + 1).to_string()).collect();
            findings.set("held_eigenvectors", format!("[{}]", numbers.join(",")));
            findings.set("held_floor", lost.iter().fold(0.0, |sum, &mode| sum + 0.5 * spectrum.eigenvalues[mode]));
        }
        if verdict == Verdict::Undetermined && evidence.is_lost_in_rounding() {
            findings.note(
                "a column's offset, units or outlier leaves the others below f64's rounding; use scale = \"standard\"",
            );
        }
        if verdict == Verdict::Undetermined && model.dense.as_ref().is_some_and(|dense| dense.bypass.is_some()) {
            findings.note("the symmetries that excuse null eigenvalues are not known for a bypass");
        }
        findings.notes.extend(run.objective_note());
        if model.size() <= self.dense_limit && !self.is_dense(model) {
            findings.note("by Lanczos, since the whole Hessian does not fit in memory");
        }
        if evidence.product_error > f64::EPSILON {
            findings.note(format!(
                "from differences of gradients, right to about {:.0e} of the largest",
                evidence.product_error
            ));
        }
        Ok(findings)
    }
}

fn report_spectrum(curvature: &Curvature, findings: &mut Findings) {
    match curvature {
        Curvature::Dense { eigenvalues, .. } => {
            findings.set("hessian_method", "dense");
            findings.set("hessian_trace", eigenvalues.iter().sum::<f64>());
            let mut table = Table::default();
            for (index, &eigenvalue) in eigenvalues.iter().enumerate() {
                table.push(row!["index" => index, "eigenvalue" => eigenvalue]);
            }
            findings.tables.push(("hessian", table));
        }
        Curvature::Ends { least, greatest } => {
            findings.set("hessian_method", "lanczos");
            findings.set("hessian_min_residual", least.residual);
            findings.set("hessian_max_residual", greatest.residual);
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
    let mean = autoassoc_api::linalg::mean(&samples);
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    findings.set("hessian_trace", mean);
    findings.set("hessian_trace_error", (squares / (TRACE_PROBES * (TRACE_PROBES - 1)) as f64).sqrt());
}
