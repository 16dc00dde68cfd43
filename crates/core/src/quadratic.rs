//! The greedy quadratic manifold of Schwerdtner and Peherstorfer (arXiv 2403.06732), with an intercept.
//!
//! The codes are p principal coordinates, and the decoder adds a ridge regression on their products. The coordinates
//! are picked one at a time, each being the one that then leaves the least error. They need not be the leading ones: a
//! later one may predict more of the others.

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Error, Matrix, MatrixRef, Result};
use autoassoc_numerics::faer::Side;
use autoassoc_numerics::faer::linalg::solvers::Solve;
use autoassoc_numerics::linalg::{as_row, column_means, plus_row, shifted, take_rows};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::decoder::add_to_each;
use crate::graph::{Graph, Half, Value};
use crate::solved::{ClosedForm, FittingRows, NamedMatrices, Solution};

/// The ridges that are tried, the strongest first, in units of the products' mean sum of squares.
const RIDGES: [f64; 4] = [0.1, 1e-3, 1e-6, 1e-10];
/// The most training rows that pick the coordinates and the ridge.
const MOST_PICKING_ROWS: usize = 2000;

/// A quadratic manifold, fitted in closed form. Its codes are principal coordinates, picked one at a time, and its
/// decoder adds a ridge regression on their products.
#[derive(Deserialize, JsonSchema)]
pub struct Quadratic {
    /// The number of codes.
    #[schemars(range(min = 1, max = 64))]
    bottleneck: usize,
    /// The codes are picked from this many more of the leading components than there are codes.
    #[serde(default = "thirty")]
    extra_candidates: usize,
    /// The ridge, over the products' mean sum of squares. By default validation rows choose 1e-10, 1e-6, 1e-3 or 0.1.
    #[schemars(extend("exclusiveMinimum" = 0))]
    ridge: Option<f64>,
}

fn thirty() -> usize {
    30
}

impl ClosedForm for Quadratic {
    fn bottleneck(&self) -> usize {
        self.bottleneck
    }

    fn fit(&self, rows: FittingRows) -> Result<NamedMatrices> {
        let spectrum = rows.train.spectrum(true)?;
        let coordinates = |rows: MatrixRef| shifted(rows, &spectrum.centre) * &spectrum.vectors;
        let train = coordinates(rows.train.inputs());
        let sample = take_rows(train.as_ref(), &sample_rows(train.nrows(), MOST_PICKING_ROWS));
        let Manifold { picked, ridge, .. } = match (self.ridge, rows.validation) {
            (Some(ridge), _) => self.greedy(sample.as_ref(), ridge)?,
            (None, Some((validation, _))) => self.best(sample.as_ref(), coordinates(validation).as_ref())?,
            (None, None) => {
                let [held_out, kept] = rows.hold_out(sample.nrows()).map(|chosen| take_rows(sample.as_ref(), &chosen));
                self.greedy(sample.as_ref(), self.best(kept.as_ref(), held_out.as_ref())?.ridge)?
            }
        };
        let manifold = Manifold::fit(train.as_ref(), picked, ridge)?;
        Ok(manifold.in_original_columns(&spectrum.centre, spectrum.vectors.as_ref(), self.bottleneck))
    }

    fn encode(&self, solution: Solution, inputs: MatrixRef) -> Matrix {
        plus_row(inputs * solution.get("basis"), solution.get("code_offset"))
    }

    fn decode(&self, solution: Solution, codes: MatrixRef) -> Matrix {
        let surface = codes * solution.get("basis").transpose() + products(codes) * solution.get("curvature");
        plus_row(surface, solution.get("offset"))
    }

    fn jacobians(&self, solution: Solution, codes: MatrixRef) -> Option<Matrix> {
        let (curvature, width) = (solution.get("curvature"), codes.ncols());
        let mut jacobians = Matrix::zeros(curvature.ncols(), codes.nrows() * width);
        for code in 0..width {
            // The products that have this code in them, of which its square counts twice.
            let own = Matrix::from_fn(curvature.ncols(), width, |output, other| {
                let (first, second) = (code.min(other), code.max(other));
                curvature[(second * (second + 1) / 2 + first, output)] * if other == code { 2.0 } else { 1.0 }
            });
            for (row, slopes) in (own * codes.transpose()).col_iter().enumerate() {
                jacobians.col_mut(row * width + code).copy_from(slopes);
            }
        }
        add_to_each(&mut jacobians, solution.get("basis"));
        Some(jacobians)
    }

    fn in_graph(&self, solution: Solution, half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        if half == Half::Encoder {
            return Some(graph.affine(inputs, solution.get("basis"), solution.get("code_offset")));
        }
        let (firsts, seconds): (Vec<usize>, Vec<usize>) = pairs(self.bottleneck).into_iter().unzip();
        let products = graph.apply("Mul", &[graph.columns(inputs, firsts), graph.columns(inputs, seconds)]);
        let plane = graph.affine(inputs, solution.get("basis").transpose(), solution.get("offset"));
        Some(graph.apply("Add", &[plane, graph.product(products, solution.get("curvature"))]))
    }
}

impl Quadratic {
    /// The manifold of the ridge that does best on the `validation` rows. All rows are in principal coordinates.
    fn best(&self, train: MatrixRef, validation: MatrixRef) -> Result<Manifold> {
        let mut best = self.greedy(train, RIDGES[0])?;
        for ridge in &RIDGES[1..] {
            let other = self.greedy(train, *ridge)?;
            if other.squared_error(validation) < best.squared_error(validation) {
                best = other;
            }
        }
        Ok(best)
    }

    fn greedy(&self, train: MatrixRef, ridge: f64) -> Result<Manifold> {
        let candidates = train.ncols().min(self.bottleneck.saturating_add(self.extra_candidates));
        if candidates <= self.bottleneck {
            return Manifold::fit(train, (0..candidates).collect(), ridge);
        }
        let mut manifold = Manifold::fit(train, vec![], ridge)?;
        for _ in 0..self.bottleneck {
            let picked = manifold.picked.clone();
            for (tried, candidate) in (0..candidates).filter(|candidate| !picked.contains(candidate)).enumerate() {
                let other = Manifold::fit(train, [&picked[..], &[candidate]].concat(), ridge)?;
                if tried == 0 || other.explained > manifold.explained {
                    manifold = other;
                }
            }
        }
        Ok(manifold)
    }
}

/// A quadratic manifold in principal coordinates.
struct Manifold {
    /// The coordinates that are the codes.
    picked: Vec<usize>,
    ridge: f64,
    /// From the products to the coordinates that are not picked.
    weights: Matrix,
    /// That regression's intercept, as one row.
    intercept: Matrix,
    /// What the codes and the regression take from the training rows' sum of squares, less the ridge's penalty.
    explained: f64,
}

impl Manifold {
    fn fit(train: MatrixRef, picked: Vec<usize>, ridge: f64) -> Result<Self> {
        let codes = take_columns(train, &picked);
        let products = products(codes.as_ref());
        let product_means = column_means(products.as_ref());
        let centred = shifted(products.as_ref(), &product_means);
        let (mut gram, mut cross) = (centred.transpose() * &centred, centred.transpose() * train);
        picked.iter().for_each(|&coordinate| cross.col_mut(coordinate).fill(0.0));
        // The sizes before centring, so that a constant product gets a ridge too.
        let penalty = ridge * products.squared_norm_l2() / gram.nrows() as f64;
        (0..gram.nrows()).for_each(|index| gram[(index, index)] += penalty);
        let factor = gram.llt(Side::Lower).map_err(|_| Error::failure("the products are singular; raise `ridge`"))?;
        let weights = factor.solve(&cross);
        let regressed: f64 = weights.col_iter().zip(cross.col_iter()).map(|(own, other)| own.transpose() * other).sum();
        let intercept = as_row(&column_means(train)) - as_row(&product_means) * &weights;
        Ok(Self { picked, ridge, weights, intercept, explained: codes.squared_norm_l2() + regressed })
    }

    fn squared_error(&self, rows: MatrixRef) -> f64 {
        let products = products(take_columns(rows, &self.picked).as_ref());
        let mut errors = rows - plus_row(products * &self.weights, self.intercept.as_ref());
        self.picked.iter().for_each(|&coordinate| errors.col_mut(coordinate).fill(0.0));
        errors.squared_norm_l2()
    }

    /// The model's matrices. Codes beyond the data's rank are always 0.
    fn in_original_columns(&self, centre: &[f64], axes: MatrixRef, bottleneck: usize) -> NamedMatrices {
        let (mut basis, mut curvature) = (take_columns(axes, &self.picked), &self.weights * axes.transpose());
        let offset = as_row(centre) + &self.intercept * axes.transpose();
        basis.resize_with(centre.len(), bottleneck, |_, _| 0.0);
        curvature.resize_with(bottleneck * (bottleneck + 1) / 2, centre.len(), |_, _| 0.0);
        let code_offset = -(as_row(centre) * &basis);
        vec![("basis", basis), ("code_offset", code_offset), ("curvature", curvature), ("offset", offset)]
    }
}

/// Each row's z₁z₁, z₁z₂, z₂z₂, z₁z₃, …, so that one more code only adds columns.
fn products(codes: MatrixRef) -> Matrix {
    let pairs = pairs(codes.ncols());
    Matrix::from_fn(codes.nrows(), pairs.len(), |row, pair| codes[(row, pairs[pair].0)] * codes[(row, pairs[pair].1)])
}

fn pairs(codes: usize) -> Vec<(usize, usize)> {
    (0..codes).flat_map(|second| (0..=second).map(move |first| (first, second))).collect()
}

fn take_columns(matrix: MatrixRef, columns: &[usize]) -> Matrix {
    Matrix::from_fn(matrix.nrows(), columns.len(), |row, column| matrix[(row, columns[column])])
}
