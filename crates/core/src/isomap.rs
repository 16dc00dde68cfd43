//! Isomap (Tenenbaum, de Silva and Langford, 2000): coordinates that keep distances along the data.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Matrix, MatrixRef, Result, TrainingData};
use autoassoc_numerics::linalg::{centred_if, column_means, eigenpairs, shifted};

use crate::normalise::Standard;

/// By default, the most rows that are used, and how many nearest ones each is joined to.
pub const ROWS: usize = 1500;
pub const NEIGHBOURS: usize = 8;
/// Paths are found from this many rows only, and the others are placed by their distances from those.
const LANDMARKS: usize = 256;

/// Each row's edges, with their lengths.
type Graph = Vec<Vec<(usize, f64)>>;

/// The rows' coordinates, the widest first. Those that the distances do not support are zero.
pub struct Isomap(Matrix);

impl Isomap {
    /// That many coordinates of a `sample` of the `data`, at unit variance. All runs on the data share the work.
    pub fn codes(data: &TrainingData, sample: &TrainingData, neighbours: usize, dimensions: usize) -> Result<Matrix> {
        let landmarks = Self::landmarks_for(dimensions);
        let make = || Self::new(sample.inputs(), neighbours, landmarks).map(Arc::new);
        let mut codes = data.shared_by([sample.rows(), neighbours, landmarks], make)?.embed(dimensions);
        for unit in 0..dimensions {
            let (_, standard) = Standard::of(codes.subcols(unit, 1), true);
            codes.subcols_mut(unit, 1).copy_from(standard);
        }
        Ok(codes)
    }

    /// How many landmarks give that many coordinates.
    fn landmarks_for(dimensions: usize) -> usize {
        LANDMARKS.max(2 * dimensions)
    }

    /// It has half as many coordinates as there are `landmarks`.
    fn new(rows: MatrixRef, neighbours: usize, landmarks: usize) -> Result<Self> {
        let (graph, dimensions) = (neighbour_graph(rows, neighbours), landmarks / 2);
        let landmarks = sample_rows(rows.nrows(), landmarks);
        let paths: Vec<Vec<f64>> = landmarks.iter().map(|&landmark| shortest_paths(&graph, landmark)).collect();
        let squares = Matrix::from_fn(rows.nrows(), landmarks.len(), |row, landmark| paths[landmark][row].powi(2));

        // Classical scaling of the landmarks, and then triangulation (de Silva and Tenenbaum, 2004).
        let among = Matrix::from_fn(landmarks.len(), landmarks.len(), |i, j| squares[(landmarks[i], j)]);
        let (values, vectors) =
            eigenpairs((centred_if(true, centred_if(true, among.as_ref()).transpose()) * -0.5).as_ref())?;
        let projection = Matrix::from_fn(landmarks.len(), dimensions, |landmark, axis| {
            let index =
                values.len().checked_sub(axis + 1).filter(|&index| values[index] > 1e-10 * values[values.len() - 1]);
            index.map_or(0.0, |index| -0.5 * vectors[(landmark, index)] / values[index].sqrt())
        });
        Ok(Self(shifted(squares.as_ref(), &column_means(among.as_ref())) * projection))
    }

    /// The first coordinates of each row.
    fn embed(&self, dimensions: usize) -> Matrix {
        self.0.subcols(0, dimensions).to_owned()
    }
}

/// Joins each row to its nearest ones, and adds the shortest spanning tree, so that the graph is in one piece.
fn neighbour_graph(rows: MatrixRef, neighbours: usize) -> Graph {
    let (count, centred) = (rows.nrows(), centred_if(true, rows));
    let products = &centred * centred.transpose();
    let squares: Vec<f64> = (0..count).map(|row| products[(row, row)]).collect();
    let square = |from: usize, to: usize| (squares[from] + squares[to] - 2.0 * products[(to, from)]).max(0.0);
    let mut graph: Graph = vec![vec![]; count];
    let mut join = |from: usize, to: usize| {
        if graph[from].iter().all(|&(other, _)| other != to) {
            graph[from].push((to, square(from, to).sqrt()));
            graph[to].push((from, square(from, to).sqrt()));
        }
    };
    for from in 0..count {
        let mut others: Vec<(f64, usize)> =
            (0..count).filter(|&to| to != from).map(|to| (square(from, to), to)).collect();
        if neighbours < others.len() {
            others.select_nth_unstable_by(neighbours, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            others.truncate(neighbours);
        }
        others.into_iter().for_each(|(_, to)| join(from, to));
    }
    // Prim's algorithm: each row outside the tree, with the nearest row within it.
    let mut outside: Vec<(usize, usize, f64)> = (1..count).map(|row| (row, 0, square(0, row))).collect();
    while let Some(nearest) = (0..outside.len()).min_by(|&a, &b| outside[a].2.total_cmp(&outside[b].2)) {
        let (added, within, _) = outside.swap_remove(nearest);
        join(added, within);
        for (row, within, least) in outside.iter_mut().filter(|(row, _, least)| square(added, *row) < *least) {
            (*within, *least) = (added, square(added, *row));
        }
    }
    graph
}

/// Dijkstra's algorithm.
fn shortest_paths(graph: &Graph, source: usize) -> Vec<f64> {
    let mut lengths = vec![f64::INFINITY; graph.len()];
    lengths[source] = 0.0;
    // The bits of numbers that are not negative are in the numbers' order.
    let mut frontier = BinaryHeap::from([Reverse((0_u64, source))]);
    while let Some(Reverse((bits, row))) = frontier.pop() {
        if bits > lengths[row].to_bits() {
            continue;
        }
        for &(next, edge) in &graph[row] {
            if lengths[row] + edge < lengths[next] {
                lengths[next] = lengths[row] + edge;
                frontier.push(Reverse((lengths[next].to_bits(), next)));
            }
        }
    }
    lengths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arc_is_laid_out_by_its_length_even_across_a_gap() {
        // The gap is wider than any row's four neighbours reach.
        let angles: Vec<f64> = (0..400).map(|row| 0.01 * f64::from(row + if row < 200 { 0 } else { 10 })).collect();
        let rows = Matrix::from_fn(400, 2, |row, column| [angles[row].cos(), angles[row].sin()][column]);
        let codes = Isomap::new(rows.as_ref(), 4, Isomap::landmarks_for(1)).unwrap().embed(1);
        for (row, angle) in angles.iter().enumerate() {
            assert!(((codes[(row, 0)] - codes[(0, 0)]).abs() - angle).abs() < 1e-3, "{row}");
        }
    }
}
