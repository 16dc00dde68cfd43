//! How well scores tell anomalies from normal cases. A higher score is more anomalous.

/// The full ROC curve, with a point for each distinct score, so that ties make a diagonal.
pub struct Roc {
    /// From (0, 0) to (1, 1): the shares of normal cases and of anomalies that are flagged.
    pub points: Vec<(f64, f64)>,
    normal: f64,
    anomalies: f64,
}

impl Roc {
    /// `None` unless there are cases of both kinds.
    pub fn new(normal: &[f64], anomalies: &[f64]) -> Option<Self> {
        if normal.is_empty() || anomalies.is_empty() {
            return None;
        }
        let mut cases: Vec<(f64, bool)> =
            normal.iter().map(|&s| (s, false)).chain(anomalies.iter().map(|&s| (s, true))).collect();
        cases.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (normal, anomalies) = (normal.len() as f64, anomalies.len() as f64);
        let (mut points, mut alarms, mut hits) = (vec![(0.0, 0.0)], 0, 0);
        for tied in cases.chunk_by(|a, b| a.0 == b.0) {
            let found = tied.iter().filter(|case| case.1).count();
            (alarms, hits) = (alarms + tied.len() - found, hits + found);
            points.push((alarms as f64 / normal, hits as f64 / anomalies));
        }
        Some(Self { points, normal, anomalies })
    }

    /// The area under the curve.
    pub fn auc(&self) -> f64 {
        self.points.windows(2).map(|pair| 0.5 * (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1)).sum()
    }

    /// The mean precision at the anomalies' scores.
    pub fn average_precision(&self) -> f64 {
        let precision =
            |(alarms, hits): (f64, f64)| hits * self.anomalies / (hits * self.anomalies + alarms * self.normal);
        self.points.windows(2).map(|pair| (pair[1].1 - pair[0].1) * precision(pair[1])).sum()
    }

    /// Where the interpolated curve has as many misses as false alarms.
    pub fn equal_error_rate(&self) -> f64 {
        let excess = |(alarms, hits): (f64, f64)| alarms + hits - 1.0;
        let after = self.points.partition_point(|&point| excess(point) < 0.0);
        let (from, to) = (self.points[after - 1], self.points[after]);
        from.0 + (to.0 - from.0) * excess(from) / (excess(from) - excess(to))
    }
}

/// The area in independent parts that add up to it, each from consecutive cases of both kinds (after
/// DeLong et al., 1988).
pub fn area_in_blocks(normal: &[f64], anomalies: &[f64]) -> Vec<f64> {
    const BLOCKS: usize = 10;
    let count = BLOCKS.min(normal.len()).min(anomalies.len());
    // For each block, the sum over its cases of the share of the others that score lower, over all cases.
    let placements = |cases: &[f64], others: &[f64]| {
        let mut sorted = others.to_vec();
        sorted.sort_by(f64::total_cmp);
        let place = |score: &f64| {
            sorted.partition_point(|other| other < score) + sorted.partition_point(|other| other <= score)
        };
        let of_block = |block: usize| {
            let cases = &cases[block * cases.len() / count..(block + 1) * cases.len() / count];
            (cases.iter().map(place).sum::<usize>() as f64 / (2 * others.len()) as f64, cases.len() as f64)
        };
        (0..count)
            .map(of_block)
            .map(|(sum, size)| (sum / cases.len() as f64, size / cases.len() as f64))
            .collect::<Vec<_>>()
    };
    let (above, below) = (placements(anomalies, normal), placements(normal, anomalies));
    let area: f64 = above.iter().map(|(part, _)| part).sum();
    let part = |((above, anomalies), (below, normal)): ((f64, f64), (f64, f64))| {
        area / count as f64 + (above - anomalies * area) + (normal * (1.0 - area) - below)
    };
    above.into_iter().zip(below).map(part).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_as_half() {
        let roc = Roc::new(&[1.0, 2.0, 3.0, 3.0], &[3.0, 4.0]).unwrap();
        // Of the eight pairs, six are in order and two are tied.
        assert_eq!(roc.auc(), 7.0 / 8.0);
        assert_eq!(roc.average_precision(), 0.5 * 1.0 + 0.5 * 0.5);
        assert_eq!(roc.equal_error_rate(), 0.25);
        let blind = Roc::new(&[1.0; 3], &[1.0; 5]).unwrap();
        assert_eq!((blind.auc(), blind.equal_error_rate()), (0.5, 0.5));
        assert_eq!(Roc::new(&[1.0], &[2.0]).unwrap().equal_error_rate(), 0.0);
    }

    #[test]
    fn the_blocks_add_up_to_the_area_and_a_block_with_a_miss_has_less() {
        let blocks = area_in_blocks(&[1.0, 2.0, 3.0, 3.0, 0.0], &[3.0, 4.0]);
        assert!((blocks.iter().sum::<f64>() - 0.9).abs() < 1e-15);
        let blocks = area_in_blocks(&[1.0, 1.0], &[0.0, 2.0]);
        assert_eq!(blocks, [0.0, 0.5]);
    }
}
