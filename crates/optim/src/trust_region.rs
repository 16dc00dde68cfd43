use autoassoc_api::random::Generator;
use autoassoc_api::{Description, Iterate, Optimizer, Problem, Progress, Result, Stepper, random};
use autoassoc_numerics::Lanczos;
use autoassoc_numerics::linalg::{dot, max_abs, norm};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::descent::Descent;

const MOST_PRODUCTS: usize = 150;

/// Newton's method in a trust region, solved within a Lanczos basis of exact Hessian products.
/// Where the gradient vanishes it looks for negative curvature, and leaves along it.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct TrustRegion {
    /// The most that the first step may move the parameters, for data of unit RMS.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub radius: f64,
}

impl Default for TrustRegion {
    fn default() -> Self {
        Self { radius: 1.0 }
    }
}

impl Optimizer for TrustRegion {
    fn memory(&self, model: &Description) -> f64 {
        Region::numbers(model)
    }
    fn start(&self, problem: &mut dyn Problem, _: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(Region { radius: self.radius, ..Region::new(problem, seed) }))
    }
}

pub struct Region {
    descent: Descent,
    radius: f64,
    generator: Generator,
    /// A direction of negative curvature to take next, and that curvature.
    escape: Option<(Vec<f64>, f64)>,
}

/// A quadratic in the eigenvectors of its Hessian.
struct Quadratic {
    curvatures: Vec<f64>,
    slopes: Vec<f64>,
}

impl Quadratic {
    /// Its least point within `radius`: Newton's step, with the curvatures raised until the step is that short.
    fn minimise(&self, radius: f64) -> Vec<f64> {
        let least_shift = (-self.curvatures[0]).max(0.0);
        let step = |extra: f64| -> Vec<f64> {
            let along = |(slope, curvature): (&f64, &f64)| -slope / (curvature + least_shift + extra);
            self.slopes.iter().zip(&self.curvatures).map(along).collect()
        };
        // Curvatures within rounding of zero must not amplify slopes that are rounding too.
        let mut low = 1e-15 * max_abs(&self.curvatures) + f64::MIN_POSITIVE;
        let mut high = low.max(norm(&self.slopes) / radius);
        if norm(&step(low)) <= radius {
            return step(low);
        }
        while high > 1.01 * low {
            let middle = low.sqrt() * high.sqrt();
            *(if norm(&step(middle)) > radius { &mut low } else { &mut high }) = middle;
        }
        step(high)
    }

    fn decrease(&self, step: &[f64]) -> f64 {
        let along = |((step, slope), curvature): ((&f64, &f64), &f64)| -step * (slope + 0.5 * curvature * step);
        step.iter().zip(&self.slopes).zip(&self.curvatures).map(along).sum()
    }
}

impl Region {
    pub fn new(problem: &dyn Problem, seed: u64) -> Self {
        Self { descent: Descent::new(problem), radius: 1.0, generator: random::stream(seed, "escape"), escape: None }
    }

    /// The numbers in a full Lanczos basis.
    pub fn numbers(model: &Description) -> f64 {
        MOST_PRODUCTS as f64 * model.size() as f64
    }

    fn extend(&self, lanczos: &mut Lanczos, products: usize, problem: &mut dyn Problem, at: &Iterate) {
        lanczos.extend(products.min(MOST_PRODUCTS), |vector, product| {
            self.descent
                .product(vector, product, |vector, product| problem.hessian_product(&at.params, vector, product));
        });
    }

    /// The step within the current radius and the decrease that it promises, using no more products than it needs.
    fn propose(
        &self,
        lanczos: &mut Lanczos,
        slope: f64,
        problem: &mut dyn Problem,
        at: &Iterate,
    ) -> Result<(Vec<f64>, f64)> {
        // Loose far from a minimum and tight near one, which keeps the convergence superlinear.
        let accuracy = slope * (slope / problem.data().energy()).sqrt().min(0.1);
        self.extend(lanczos, 4, problem, at);
        loop {
            let (curvatures, vectors) = lanczos.ritz_pairs()?;
            let quadratic =
                Quadratic { curvatures, slopes: vectors.row(0).iter().map(|entry| slope * entry).collect() };
            let step = quadratic.minimise(self.radius);
            let coordinates: Vec<f64> =
                vectors.row_iter().map(|row| row.iter().zip(&step).map(|(a, b)| a * b).sum()).collect();
            if lanczos.residual(&coordinates) <= accuracy
                || lanczos.is_exhausted()
                || lanczos.products() >= MOST_PRODUCTS
            {
                return Ok((lanczos.vector(&coordinates), quadratic.decrease(&step)));
            }
            self.extend(lanczos, 2 * lanczos.products(), problem, at);
        }
    }
}

impl Stepper for Region {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let gradient = self.descent.gradient(at);
        let slope = norm(&gradient);
        let is_stuck = self.descent.has_stalled(at) || slope == 0.0;
        if is_stuck && self.escape.is_none() && !self.can_escape(problem, at)? {
            return Ok(Progress::Stalled);
        }
        let escape = self.escape.take();
        let mut lanczos = Lanczos::new(gradient.clone());
        while self.radius > 1e-14 {
            let (step, promised) = match &escape {
                Some((direction, curvature)) => {
                    let length = -self.radius.copysign(dot(direction, &gradient));
                    (direction.iter().map(|entry| length * entry).collect(), -0.5 * curvature * length * length)
                }
                None => self.propose(&mut lanczos, slope, problem, at)?,
            };
            let (trial, decrease) = self.descent.try_step(problem, at, &step);
            if decrease > 0.75 * promised {
                self.radius = self.radius.max(2.0 * norm(&step));
            } else if decrease <= 0.25 * promised || promised.is_nan() {
                self.radius = 0.25 * self.radius.min(norm(&step));
            }
            if decrease > 1e-4 * promised {
                *at = trial;
                return Ok(Progress::Evaluated);
            }
        }
        Ok(Progress::Stalled)
    }

    fn can_escape(&mut self, problem: &mut dyn Problem, at: &Iterate) -> Result<bool> {
        let mut lanczos = Lanczos::new(random::normals(&mut self.generator, at.params.len()));
        self.extend(&mut lanczos, MOST_PRODUCTS, problem, at);
        let (curvatures, vectors) = lanczos.ritz_pairs()?;
        // Along a symmetry, what is left of the gradient bends the objective by about its own size.
        let noise = 10.0 * norm(&self.descent.gradient(at)) + 1e3 * problem.hessian_error() * max_abs(&curvatures);
        self.escape = (curvatures[0] < -noise).then(|| (lanczos.vector(vectors.col_as_slice(0)), curvatures[0]));
        self.radius = 1.0;
        Ok(self.escape.is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toy::{Bowl, configured};

    #[test]
    fn newton_steps_reach_the_bottom_once_the_region_holds_it() {
        let end = Bowl::new([1.0, 1e3]).descend(configured::<TrustRegion>(serde_json::json!({})), 12);
        assert!(end.at.params.iter().all(|param| (param - 1.0).abs() < 1e-9), "{:?}", end.at.params);
    }
}
