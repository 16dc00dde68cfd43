use autoassoc_api::linalg::{add_scaled, dot, norm, scale};
use autoassoc_api::{Analysis, Findings, Iterate, Output, Result, Table, Trained, outputs, random, row};
use schemars::JsonSchema;
use serde::Deserialize;

/// The objective over a plane through the final weights. With `in_curves`, the path of training is projected onto it.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Landscape {
    /// The two parameters that vary, counted from 1 in the order of `explicit`. By default, two random directions.
    #[schemars(inner(range(min = 1)))]
    weights: Option<[usize; 2]>,
    /// The first coordinate's least and greatest value. By default, `radius` to each side.
    x: Option<[f64; 2]>,
    /// The same for the second coordinate.
    y: Option<[f64; 2]>,
    /// How far the plane reaches from the final weights.
    #[schemars(extend("exclusiveMinimum" = 0))]
    radius: f64,
    /// Points along each side.
    #[schemars(range(min = 2, max = 1000))]
    points: usize,
}

impl Default for Landscape {
    fn default() -> Self {
        Self { weights: None, x: None, y: None, radius: 1.0, points: 41 }
    }
}

impl Landscape {
    /// Two orthonormal directions, the same throughout a run.
    fn directions(&self, run: &Trained) -> Option<[Vec<f64>; 2]> {
        let size = run.params.len();
        if let Some(weights) = self.weights {
            let are_valid = weights[0] != weights[1] && weights.iter().all(|&weight| weight <= size);
            return are_valid
                .then(|| weights.map(|weight| (1..=size).map(|index| f64::from(index == weight)).collect()));
        }
        let mut generator = random::stream(run.seed, "landscape");
        let [mut first, mut second] = [(); 2].map(|()| random::normals(&mut generator, size));
        let overlap = dot(&first, &second) / dot(&first, &first);
        add_scaled(&mut second, -overlap, &first);
        for direction in [&mut first, &mut second] {
            let length = norm(direction);
            scale(direction, 1.0 / length);
        }
        Some([first, second])
    }
}

impl Analysis for Landscape {
    fn tables(&self) -> &'static [&'static str] {
        &["landscape"]
    }

    fn outputs(&self) -> &'static [Output] {
        outputs![Float "landscape_x": "The weights' first coordinate in the plane", Float "landscape_y": "Their second"]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let mut findings = self.sample(run)?;
        let Some([first, second]) = self.directions(run) else { return Ok(findings) };
        let (here_x, here_y) = (dot(&run.params, &first), dot(&run.params, &second));
        let side = |range: Option<[f64; 2]>, here: f64| {
            let [low, high] = range.unwrap_or([here - self.radius, here + self.radius]);
            (0..self.points).map(move |step| low + (high - low) * step as f64 / (self.points - 1) as f64)
        };
        let (mut problem, mut table) = (run.model.problem(run.data()), Table::default());
        for y in side(self.y, here_y) {
            for x in side(self.x, here_x) {
                let mut params = run.params.clone();
                add_scaled(&mut params, x - here_x, &first);
                add_scaled(&mut params, y - here_y, &second);
                table
                    .push(row!["x" => x, "y" => y, "objective" => Iterate::new(&mut *problem, params).value.objective]);
            }
        }
        findings.tables.push(("landscape", table));
        Ok(findings)
    }

    fn sample(&self, run: &Trained) -> Result<Findings> {
        let Some([first, second]) = self.directions(run) else {
            return Ok(Findings::not_applicable(format!(
                "`weights` must be two different numbers from 1 to {}",
                run.params.len()
            )));
        };
        let mut findings = Findings::default();
        findings.set("landscape_x", dot(&run.params, &first));
        findings.set("landscape_y", dot(&run.params, &second));
        Ok(findings)
    }

    fn is_illustration(&self) -> bool {
        true
    }
}
