//! Weights for the cells of a file's fields, from another of its variables.

use autoassoc_api::{Error, Field, Result, unknown};

use super::broadcast::Grid;
use super::cf;
use super::choice::find;
use super::variable::{Variable, written};

/// The name that asks for the cosine of each cell's latitude, to which its area on a regular grid is proportional.
const COS_LATITUDE: &str = "cos_latitude";

/// The variables that are not the data, and the grids of those that are.
#[derive(Default)]
pub struct Weigher {
    variables: Vec<Variable>,
    /// Each with the number of columns that one of its values makes.
    grids: Vec<(Grid, usize)>,
}

impl Weigher {
    pub fn new(variables: Vec<Variable>, grids: Vec<Grid>, fields: &[Field]) -> Self {
        let parts = fields.iter().map(|field| 1 + usize::from(field.is_complex));
        Self { variables, grids: grids.into_iter().zip(parts).collect() }
    }

    /// The variable of that `name`, if the file has one that is not the data.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        find(self.variables.iter(), name).map(|index| &self.variables[index])
    }

    /// A weight for each cell, by the variable of that `name` or by latitude.
    pub fn weights(&self, name: &str) -> Result<Vec<f64>> {
        let refusal = |cause: String| Error::setting("column_weights", cause);
        if let Some(variable) = self.variable(name) {
            return match self.spread(variable) {
                Some(weights) => weights,
                None if variable.shape.len() == 1 => variable.flat().map(|weights| weights.numbers.to_vec()),
                None => {
                    let shapes: Vec<String> = self.grids.iter().map(|(grid, _)| written(&grid.shape)).collect();
                    Err(refusal(format!("{} does not fit cells of {}", variable.describe(), shapes.join(" and "))))
                }
            };
        }
        if name != COS_LATITUDE {
            let known = self.variables.iter().map(|variable| variable.name.as_str()).chain([COS_LATITUDE]);
            let mistake = unknown("variable", name, known);
            return Err(refusal(format!("`column_weights` is numbers, or names a variable: {mistake}")));
        }
        let lacking = "`cos_latitude` needs a variable `lat` or `latitude`, or one in `degrees_north`, that clearly runs \
                       along an axis of the cells; otherwise give the weights themselves";
        let mut latitudes = self.variables.iter().filter(|variable| cf::is_latitude(variable));
        let degrees = latitudes.find_map(|variable| self.spread(variable)).ok_or_else(|| refusal(lacking.into()))??;
        if let Some(stray) = degrees.iter().find(|degrees| degrees.abs() > 90.0 + 1e-4) {
            return Err(refusal(format!("`cos_latitude` needs degrees from -90 to 90, and a latitude is {stray}")));
        }
        // A pole's cosine would otherwise be a rounding error of either sign.
        let cosine = |degrees: f64| if degrees.abs() >= 90.0 { 0.0 } else { libm::cos(degrees.to_radians()) };
        Ok(degrees.into_iter().map(cosine).collect())
    }

    /// The variable's value at each cell; `None` if it does not fit. A field of one value has the weight 1.
    fn spread(&self, variable: &Variable) -> Option<Result<Vec<f64>>> {
        let of_grid = |(grid, parts): &(Grid, usize)| {
            if grid.shape.is_empty() {
                return Some(Ok(vec![f64::from(!cf::is_latitude(variable)); *parts]));
            }
            let values = grid.broadcast(variable)?.read();
            Some(values.map(|values| values.numbers.iter().flat_map(|&value| vec![value; *parts]).collect()))
        };
        let weights = self.grids.iter().map(of_grid).collect::<Option<Result<Vec<Vec<f64>>>>>()?;
        self.grids.iter().any(|(grid, _)| !grid.shape.is_empty()).then(|| weights.map(|weights| weights.concat()))
    }
}
