//! Columns of 0 and 1 that are the levels of one category.
//!
//! Drawn one by one, they would give some rows two levels, and the data would beat them by its encoding alone.

use std::ops::Range;

use autoassoc_api::{Matrix, MatrixRef};

/// The categories among some rows, whether the reader or the user encoded them.
pub struct Categories<'a> {
    rows: MatrixRef<'a>,
    /// Runs of adjacent columns in which no row has two ones.
    levels: Vec<Range<usize>>,
}

impl<'a> Categories<'a> {
    pub fn among(rows: MatrixRef<'a>) -> Self {
        let (mut levels, mut start, mut has_level) = (vec![], 0, vec![false; rows.nrows()]);
        for (index, column) in rows.col_iter().enumerate() {
            let is_indicator = column.iter().all(|&value| value == 0.0 || value == 1.0 || value.is_nan());
            let overlaps = column.iter().zip(&has_level).any(|(&value, &has_level)| has_level && value == 1.0);
            if !is_indicator || overlaps {
                levels.push(start..index);
                start = if is_indicator { index } else { index + 1 };
                has_level.fill(false);
            }
            if is_indicator {
                has_level.iter_mut().zip(column.iter()).for_each(|(has_level, &value)| *has_level |= value == 1.0);
            }
        }
        levels.push(start..rows.ncols());
        levels.retain(|columns| columns.len() > 1);
        Self { rows, levels }
    }

    /// The `latent` rows, with the one level that each is to have raised above every other value of its column.
    ///
    /// The greatest values choose first, until each level has as many rows as in the data.
    pub fn decided(&self, latent: &Matrix) -> Matrix {
        let mut decided = latent.clone();
        for columns in &self.levels {
            let ones = |column: usize| self.rows.col(column).iter().filter(|&&value| value == 1.0).count();
            let mut places: Vec<usize> = columns.clone().map(ones).collect();
            let mut cells: Vec<(usize, usize)> =
                columns.clone().flat_map(|column| (0..latent.nrows()).map(move |row| (row, column))).collect();
            cells.retain(|&cell| !self.rows[cell].is_nan());
            cells.sort_by(|&first, &second| latent[second].total_cmp(&latent[first]));

            let mut has_level = vec![false; latent.nrows()];
            for (row, column) in cells {
                let left = &mut places[column - columns.start];
                if *left > 0 && !has_level[row] {
                    *left -= 1;
                    has_level[row] = true;
                    decided[(row, column)] = f64::INFINITY;
                }
            }
        }
        decided
    }
}
