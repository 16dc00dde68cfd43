//! The columns that a model gives for one chunk of rows.

use std::collections::BTreeMap;

use autoassoc_api::Matrix;
use autoassoc_numerics::linalg::{add_scaled, take_rows};
use autoassoc_tables::Values;

use super::columns;
use crate::fitted::{Fitted, Pass};

const TOP_FEATURES: usize = 3;

/// The numbers of every row in a chunk, a vector for each column; NaN in a row that has none.
pub struct Outputs {
    pub scores: Vec<f64>,
    contributions: Vec<Vec<f64>>,
    codes: Vec<Vec<f64>>,
    reconstruction: Vec<Vec<f64>>,
}

impl Outputs {
    /// `members` has the member that judges each row, if one does.
    pub fn new(model: &Fitted, rows: &Matrix, members: &[Option<usize>]) -> Self {
        // Each member sees only its own rows. The first has a pass even without any, which gives the columns.
        let mut shares: BTreeMap<usize, Vec<usize>> = [(0, vec![])].into();
        for (row, member) in members.iter().enumerate().filter_map(|(row, member)| Some((row, (*member)?))) {
            shares.entry(member).or_default().push(row);
        }
        let [features, outputs] =
            [model.feature_names(), model.output_names()].map(|names| model.intake.preparation.columns(names).len());
        let height = members.len();
        let mut all =
            Self { scores: vec![f64::NAN; height], contributions: vec![], codes: vec![], reconstruction: vec![] };
        for (member, share) in shares {
            let member = &model.members[member];
            let Pass { codes, reconstruction, scored } = match share.len() {
                0 => model.pass(member, rows.subrows(0, 1)),
                count if count == height => model.pass(member, rows.as_ref()),
                _ => model.pass(member, take_rows(rows.as_ref(), &share).as_ref()),
            };
            if let Some(codes) = codes {
                scatter(&codes, codes.ncols(), &share, height, &mut all.codes);
            }
            if let Some(reconstruction) = reconstruction {
                scatter(&reconstruction, outputs, &share, height, &mut all.reconstruction);
            }
            if let Some(scored) = scored {
                share.iter().zip(scored.scores).for_each(|(&row, score)| all.scores[row] = score);
                let parts = summed_over_window(scored.contributions, features);
                scatter(&parts, features, &share, height, &mut all.contributions);
            }
        }
        all
    }

    /// For each row, the features with the largest contributions, the largest first.
    pub fn top_features(&self, names: &[String]) -> Values {
        let mut tops = vec![[(f64::NEG_INFINITY, 0); TOP_FEATURES]; self.scores.len()];
        for (feature, parts) in self.contributions.iter().enumerate() {
            for (top, &part) in tops.iter_mut().zip(parts) {
                // Each place keeps the larger and passes the other down, without a branch that could be mispredicted.
                let mut entrant = (part, feature);
                for held in top {
                    (*held, entrant) =
                        std::hint::select_unpredictable(entrant.0 > held.0, (entrant, *held), (*held, entrant));
                }
            }
        }
        let words = |top: &[(f64, usize); TOP_FEATURES]| {
            let named = top.map(|(_, feature)| names[feature].as_str());
            let count = top.iter().take_while(|(part, _)| *part > f64::NEG_INFINITY).count();
            (count > 0).then(|| named[..count].join(", ").into())
        };
        Values::Texts(tops.iter().map(words).collect())
    }

    /// The codes, the reconstructions of the `outputs`, and if `features` are given, their contributions.
    pub fn into_columns(
        self,
        outputs: &[(String, Option<usize>)],
        features: Option<&[String]>,
    ) -> Vec<(String, Values)> {
        let codes = (0..).map(columns::code).zip(self.codes.into_iter().map(Values::Floats));
        let contributions = features.into_iter().flatten().map(|name| columns::contribution(name));
        let contributions = contributions.zip(self.contributions.into_iter().map(Values::Floats));
        codes.chain(columns::reconstructions(outputs, self.reconstruction)).chain(contributions).collect()
    }
}

/// Writes the matrix's last `count` columns, which with a window are the latest sample's, to those `rows` of `columns`.
fn scatter(matrix: &Matrix, count: usize, rows: &[usize], height: usize, columns: &mut Vec<Vec<f64>>) {
    let sources = (matrix.ncols() - count..matrix.ncols()).map(|index| matrix.col_as_slice(index));
    if rows.len() == height {
        *columns = sources.map(<[f64]>::to_vec).collect();
        return;
    }
    columns.resize_with(count, || vec![f64::NAN; height]);
    for (column, source) in columns.iter_mut().zip(sources) {
        rows.iter().zip(source).for_each(|(&row, &value)| column[row] = value);
    }
}

/// Each feature's parts, added up over the samples of a window.
fn summed_over_window(parts: Matrix, features: usize) -> Matrix {
    if parts.ncols() == features {
        return parts;
    }
    let mut sums = Matrix::zeros(parts.nrows(), features);
    (0..parts.ncols())
        .for_each(|input| add_scaled(sums.col_as_slice_mut(input % features), 1.0, parts.col_as_slice(input)));
    sums
}
