//! Gauss quadrature for the distribution of an operator's eigenvalues, as one vector sees it.

use crate::linalg::dot;

/// Nodes that stand for the eigenvalues, each with the share of the vector's energy that lies near it.
pub struct Quadrature {
    /// In ascending order.
    pub nodes: Vec<f64>,
    /// They add up to 1.
    pub weights: Vec<f64>,
    /// Whether the nodes are the eigenvalues themselves.
    pub is_exact: bool,
}

impl Quadrature {
    /// The mean eigenvalue, which is exact for this vector.
    pub fn mean(&self) -> f64 {
        dot(&self.nodes, &self.weights)
    }

    /// The share below `limit`, and the most by which that can be wrong.
    ///
    /// By the Chebyshev-Markov-Stieltjes inequalities, only the weights of the two nodes beside the limit are in doubt.
    pub fn share_below(&self, limit: f64) -> (f64, f64) {
        let count = self.nodes.partition_point(|&node| node < limit);
        let sum: f64 = self.weights[..count].iter().sum();
        if self.is_exact {
            return (sum, 0.0);
        }
        let (below, above) = (count.checked_sub(1), Some(count).filter(|&count| count < self.nodes.len()));
        let [lost, gained] = [below, above].map(|node| node.map_or(0.0, |node| self.weights[node]));
        // Half of a node's weight lies on each side of it.
        let along =
            |(below, above): (usize, usize)| (limit - self.nodes[below]) / (self.nodes[above] - self.nodes[below]);
        let shift = below.zip(above).map(along).map_or(0.0, |along| 0.5 * (along * gained - (1.0 - along) * lost));
        (sum + shift, (gained - shift).max(lost + shift))
    }
}

#[cfg(test)]
mod tests {
    use crate::Lanczos;
    use crate::linalg::times;

    #[test]
    fn every_share_of_a_known_spectrum_is_within_its_stated_error() {
        let diagonal: Vec<f64> = (-100..400).map(|index| f64::from(index).powi(3)).collect();
        let mut lanczos = Lanczos::new(vec![1.0; diagonal.len()]);
        lanczos.extend(60, |vector, product| product.copy_from_slice(&times(vector, &diagonal)));
        let quadrature = lanczos.quadrature().unwrap();
        for (count, eigenvalue) in diagonal.iter().enumerate() {
            let (share, error) = quadrature.share_below(eigenvalue - 0.5);
            assert!((share - count as f64 / 500.0).abs() <= error + 1e-12 && error < 0.25, "{count}: {share} {error}");
        }
    }
}
