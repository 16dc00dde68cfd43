//! One matrix for all of a file's columns, which becomes the matrix of features where it lies.

use std::sync::Arc;

use autoassoc_api::{Matrix, Result};
use autoassoc_numerics::faer::perm::swap_cols_idx;
use rayon::prelude::*;

use super::column::Column;
use super::limits::admit;
use super::numbers::Numbers;

/// Lets `fill` write the numbers of that many `rows` and `columns`. It returns the columns without their numbers.
pub fn filled(
    rows: usize,
    columns: usize,
    fill: impl FnOnce(&mut [&mut [f64]]) -> Result<Vec<Column>>,
) -> Result<Vec<Column>> {
    admit(rows, columns)?;
    let mut block = Matrix::with_capacity(rows, columns);
    autoassoc_memory::prefer_huge_pages(block.as_ptr(), rows * columns);
    block.resize_with(rows, columns, |_, _| 0.0);
    let slices = block.col_iter_mut().filter_map(|column| Some(column.try_as_col_major_mut()?.as_slice_mut()));
    let bare = fill(&mut slices.collect::<Vec<_>>())?;
    let block = Arc::new(block);
    let complete = |(index, column): (usize, Column)| column.with_numbers(Numbers::shared(block.clone(), index));
    Ok(bare.into_par_iter().enumerate().map(complete).collect())
}

/// Those `rows` of the columns, which ascend. The data is never held twice, if no other column of its file is kept.
pub fn matrix(columns: Vec<Column>, rows: &[usize]) -> Matrix {
    let Some((block, places)) = common_block(&columns) else { return copied(columns, rows) };
    drop(columns);
    let mut block = Arc::unwrap_or_clone(block);
    let has_all_rows = rows.len() == block.nrows();
    for (place, &source) in places.iter().enumerate() {
        if place != source {
            swap_cols_idx(block.as_mut(), place, source);
        }
        if !has_all_rows {
            let numbers = block.col_as_slice_mut(place);
            for (kept, &row) in rows.iter().enumerate() {
                numbers[kept] = numbers[row];
            }
        }
    }
    block.truncate(rows.len(), places.len());
    block
}

/// The matrix of which the columns are most, in their order, and where they lie in it.
fn common_block(columns: &[Column]) -> Option<(Arc<Matrix>, Vec<usize>)> {
    let (block, _) = columns.first()?.numbers.place()?;
    let place = |column: &Column| column.numbers.place().filter(|(own, _)| Arc::ptr_eq(own, block)).map(|own| own.1);
    let places: Vec<usize> = columns.iter().map(place).collect::<Option<_>>()?;
    (places.is_sorted() && 2 * places.len() > block.ncols()).then(|| (block.clone(), places))
}

/// A column at a time, each freed as it is copied.
fn copied(columns: Vec<Column>, rows: &[usize]) -> Matrix {
    let mut matrix = Matrix::with_capacity(rows.len(), columns.len());
    // The last first, since an allocator gives memory back only from the end of its heap.
    for (place, column) in columns.into_iter().rev().enumerate() {
        let numbers = &column.numbers[..];
        matrix.resize_with(rows.len(), place + 1, |row, _| numbers[rows[row]]);
    }
    let width = matrix.ncols();
    for place in 0..width / 2 {
        swap_cols_idx(matrix.as_mut(), place, width - 1 - place);
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chosen_rows_and_columns_are_the_same_in_place_and_in_a_copy() {
        let entry = |row: usize, column: usize| (10 * row + column) as f64;
        for chosen in [[0, 2, 3], [3, 0, 2]] {
            let fill = |columns: &mut [&mut [f64]]| {
                for (column, numbers) in columns.iter_mut().enumerate() {
                    numbers.copy_from_slice(&[0, 1, 2].map(|row| entry(row, column)));
                }
                Ok(vec![Column::default(); 4])
            };
            let all = filled(3, 4, fill).unwrap();
            let columns = chosen.map(|column| all[column].clone()).to_vec();
            drop(all);
            assert_eq!(matrix(columns, &[0, 2]), Matrix::from_fn(2, 3, |row, place| entry(2 * row, chosen[place])));
        }
    }
}
