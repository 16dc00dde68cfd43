//! What runs are said to have converged to, against theory.

use autoassoc::api::{Dataset, Table};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, numbers, seeded, texts};

const AT_START: &str = "optimizer = { kind = 'gd', max_steps = 0 }\n";

#[test]
fn linear_networks_reach_pca_by_default_and_by_lbfgs() {
    let runs = Lab::new().run(
        "seeds = 3\ndataset = { kind = ['iris', 'wine', 'breast_cancer'] }\n\
         model = { bottleneck = [1, 2, 3], activation = 'identity' }\noptimizer = { kind = ['auto', 'lbfgs'] }",
    );
    assert_eq!(texts(&runs, "verdict"), ["global_minimum"; 54]);
    for (column, limit) in [("pca_gap", 1e-9), ("pca_angle", 1e-6), ("eol_residual", 1e-8)] {
        assert!(numbers(&runs, column).iter().all(|value| value.abs() < limit), "{column}");
    }
}

/// Iris times `scale`, at each critical point of two units, with the decay that corresponds.
fn critical_points(scale: f64, decay: f64) -> Table {
    let (lab, mut iris) = (Lab::new(), dataset(json!("iris")));
    iris.features *= autoassoc::numerics::faer::Scale(scale);
    lab.write("iris.csv", csv(&iris));
    let points = "{ kind = 'critical_point', eigenvectors = [[1, 2], [1, 3], [1, 4], [2, 3], [2, 4], [3, 4]] }";
    let model = format!(
        "model = {{ bottleneck = 2, activation = 'identity', weight_decay = {:e}, init = {points} }}",
        decay * scale * scale
    );
    lab.run(&format!("{AT_START}dataset = {{ kind = 'file', path = 'iris.csv', scale = 'none' }}\n{model}"))
}

#[test]
fn the_other_critical_points_are_saddles_in_any_units() {
    for (scale, decay) in [1.0, 1e-6, 1e6].into_iter().flat_map(|scale| [(scale, 0.0), (scale, 1.0)]) {
        let runs = critical_points(scale, decay);
        assert_eq!(
            texts(&runs, "verdict"),
            ["global_minimum", "saddle", "saddle", "saddle", "saddle", "saddle"],
            "{scale} {decay}"
        );
        // One way down for each pair of a held eigenvector and a larger one that is missing.
        assert_eq!(numbers(&runs, "hessian_negative"), [0.0, 1.0, 2.0, 2.0, 3.0, 4.0]);
        // Decay leaves only the rotation and the two shifts.
        assert_eq!(numbers(&runs, "hessian_zero"), [if decay > 0.0 { 3.0 } else { 6.0 }; 6]);
        assert_eq!(texts(&runs, "held_eigenvectors"), texts(&runs, "model_init_eigenvectors"));
        assert_eq!(texts(&runs, "stop"), ["converged"; 6]);
    }
}

#[test]
fn training_a_linear_network_does_not_depend_on_the_units() {
    for scale in [1e-6, 1e6] {
        let (lab, mut wine) = (Lab::new(), dataset(json!("iris")));
        wine.features *= autoassoc::numerics::faer::Scale(scale);
        lab.write("data.csv", csv(&wine));
        let runs = lab.run(
            "dataset = { kind = 'file', path = 'data.csv', scale = 'none' }\n\
             model = { bottleneck = 2, activation = 'identity' }\n\
             optimizer = { kind = ['varpro', 'lbfgs', 'scg', 'levenberg_marquardt', 'trust_region', 'als'] }",
        );
        assert_eq!(
            (texts(&runs, "stop"), texts(&runs, "verdict")),
            (vec!["converged".to_owned(); 6], vec!["global_minimum".to_owned(); 6])
        );
    }
}

#[test]
fn a_creeping_network_is_never_a_minimum() {
    let runs = Lab::new().run(
        "seeds = 4\ndataset = { kind = ['iris', 'wine'] }\n\
         model = { bottleneck = [1, 2], activation = ['sigmoid', 'tanh'] }\n\
         optimizer = { kind = ['varpro', 'lbfgs'], max_steps = [100, 3000], tolerance = [1e-5, 1e-12] }",
    );
    let verdicts = texts(&runs, "verdict");
    assert!(verdicts.iter().all(|verdict| verdict == "linearising" || verdict == "not_stationary"), "{verdicts:?}");
    let is_finished = |row: &usize| runs.number("pca_gap", *row).unwrap() < 1e-8;
    let finished: Vec<usize> = runs.rows().into_iter().filter(is_finished).collect();
    assert!(finished.len() > 20 && finished.iter().all(|&row| verdicts[row] == "linearising"));
}

#[test]
fn a_sigmoid_network_that_reaches_the_floor_at_finite_weights_is_at_the_global_minimum() {
    let runs = Lab::new().run(
        "seeds = 4\ndataset = { kind = 'inline', values = [[1, 1], [1, 0]], scale = 'none' }\n\
     model = { bottleneck = 1, bias = false }",
    );
    assert_eq!(texts(&runs, "verdict"), ["global_minimum"; 4]);
}

#[test]
fn symmetries_and_unseen_inputs_excuse_null_eigenvalues_and_a_degenerate_point_does_not() {
    let lab = Lab::new();
    // Regression has no closed form here, so `minimum` must come from counting. The second feature is constant.
    let data = "dataset = { kind = 'inline', values = [[1, 5, 2, 1], [2, 5, 0, 3], [4, 5, 1, 2], [7, 5, 3, 9], [3, \
     5, 3, 3]], targets = ['x4'] }\n";
    let runs = lab.run(&format!("{data}model = {{ bottleneck = 1, activation = 'identity' }}"));
    assert_eq!((texts(&runs, "verdict"), numbers(&runs, "hessian_zero")), (vec!["minimum".into()], vec![3.0]));
    // At the origin a deep linear network's Hessian is zero, though the way down exists at higher order.
    let origin = lab.run(&format!(
        "{AT_START}dataset = {{ kind = 'iris' }}\n\
     model = {{ bottleneck = 2, hidden = [8], activation = 'identity', bias = [true, false], init_scale = 0.0 }}"
    ));
    assert_eq!(texts(&origin, "verdict"), ["collapsed"; 2]);
    assert!(
        texts(&origin, "hessian_note")
            .iter()
            .all(|note| note.contains("the point is `undetermined`: second derivatives"))
    );
}

#[test]
fn lanczos_finds_the_ends_of_the_dense_spectrum_within_its_residuals() {
    let lab = Lab::new();
    let experiment = |limit: usize| {
        format!(
            "dataset = {{ kind = 'breast_cancer' }}\n\
             analysis = {{ kind = 'hessian', dense_limit = {limit}, products = 160 }}\n{AT_START}model = [\n\
             {{ bottleneck = 3, activation = 'tanh' }},\n\
             {{ bottleneck = 3, activation = 'identity', init = {{ kind = 'critical_point', eigenvectors = [1, 2, \
             5] }} }}]"
        )
    };
    let (dense, lanczos) = (lab.run(&experiment(1000)), lab.run(&experiment(0)));
    assert_eq!(texts(&lanczos, "verdict"), ["saddle", "not_stationary"]);
    for row in 0..2 {
        let difference = |name: &str| (lanczos.number(name, row).unwrap() - dense.number(name, row).unwrap()).abs();
        for end in ["hessian_min", "hessian_max"] {
            let residual = lanczos.number(&format!("{end}_residual"), row).unwrap();
            assert!(
                difference(end) <= residual && residual < 1e-3 * dense.number("hessian_max", row).unwrap(),
                "{end}"
            );
        }
        assert!(difference("hessian_trace") < 5.0 * lanczos.number("hessian_trace_error", row).unwrap());
        assert!(lanczos.get("hessian_negative", row).is_null() && lanczos.get("hessian_zero", row).is_null());
    }
}

#[test]
fn what_theory_does_not_cover_is_null_with_the_reason() {
    let lab = Lab::new();
    let cases = [
        (
            "dataset = { kind = 'circle' }\nmodel = { bottleneck = 1, activation = 'identity' }",
            "pca_angle",
            "pca_note",
            "undefined",
        ),
        (
            "dataset = { kind = 'iris' }\nmodel = { bottleneck = 4, activation = 'identity' }",
            "pca_gap",
            "pca_note",
            "floor is 0",
        ),
        (
            "dataset = { kind = 'iris' }\nmodel = { bottleneck = 2, activation = 'identity', weight_decay = 200.0 }",
            "pca_angle",
            "pca_note",
            "lost rank",
        ),
        (
            "dataset = { kind = 'iris' }\nmodel = { bottleneck = 2, cost = 'huber' }",
            "eol_residual",
            "end_of_learning_note",
            "squared cost",
        ),
        (
            "dataset = { kind = 'iris', corruption = 0.1 }\nmodel = { bottleneck = 2 }",
            "pca_floor",
            "pca_note",
            "not the inputs",
        ),
    ];
    for (experiment, column, note, reason) in cases {
        let runs = lab.run(&format!("{experiment}\noptimizer = {{ max_steps = 200 }}"));
        assert!(runs.get(column, 0).is_null(), "{experiment}");
        assert_has(&texts(&runs, note)[0], &[reason]);
    }
}

#[test]
fn constant_columns_and_more_columns_than_rows_are_ordinary() {
    let (lab, mut wide) = (Lab::new(), dataset(json!({ "kind": "gaussian", "rows": 6, "features": 40, "noise": 0.3 })));
    wide.features.col_mut(3).fill(14.62);
    lab.write("wide.csv", csv(&wide));
    let runs = lab.run(
        "dataset = { kind = 'file', path = 'wide.csv' }\nmodel = { bottleneck = [2, 5], activation = 'identity' }",
    );
    assert_eq!(texts(&runs, "verdict"), ["global_minimum"; 2]);
    assert!(runs.number("pca_gap", 0).unwrap().abs() < 1e-9 && runs.number("pca_floor", 1) == Some(0.0));
}

/// The PCA floor, by one-sided Jacobi rotations, which keep small singular values however the columns are scaled.
fn floor_by_rotations(data: &Dataset, components: usize) -> f64 {
    use autoassoc::numerics::linalg::{dot, mean};
    let centred = |values: Vec<f64>| values.iter().map(|value| value - mean(&values)).collect::<Vec<f64>>();
    // Twice, since the mean of a large offset is itself rounded.
    let mut columns: Vec<Vec<f64>> =
        data.features.col_iter().map(|column| centred(centred(column.iter().copied().collect()))).collect();
    let pairs: Vec<(usize, usize)> = (0..columns.len()).flat_map(|i| (0..i).map(move |j| (i, j))).collect();
    for &(i, j) in pairs.iter().cycle().take(30 * pairs.len()) {
        let (a, b) = (columns[i].clone(), columns[j].clone());
        let (sine, cosine) = (0.5 * (2.0 * dot(&a, &b) / (dot(&a, &a) - dot(&b, &b))).atan()).sin_cos();
        columns[i] = a.iter().zip(&b).map(|(a, b)| cosine * a + sine * b).collect();
        columns[j] = a.iter().zip(&b).map(|(a, b)| cosine * b - sine * a).collect();
    }
    let mut energies: Vec<f64> = columns.iter().map(|column| dot(column, column)).collect();
    energies.sort_by(|a, b| b.total_cmp(a));
    0.5 * energies[components..].iter().sum::<f64>()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_offset_scale_or_outlier_of_one_column_makes_a_wrong_verdict(
        seed in 0..1000,
        column in 0..4_usize,
        power in 0..=12,
        change in 0..3,
        scale in prop::sample::select(&["none", "center"][..]),
    ) {
        let (lab, mut data) = (Lab::new(), dataset(json!({ "kind": "gaussian", "rows": 40, "data_seed": seed })));
        let size = 10_f64.powi(power);
        match change {
            0 => data.features.col_mut(column).iter_mut().for_each(|value| *value += size),
            1 => data.features.col_mut(column).iter_mut().for_each(|value| *value *= size),
            _ => data.features[(7, column)] = size,
        }
        lab.write("data.csv", csv(&data));
        let runs = lab.run(&format!(
            "dataset = {{ kind = 'file', path = 'data.csv', scale = '{scale}' }}\n\
             model = {{ bottleneck = 2, activation = ['identity', 'tanh'] }}\n\
             optimizer = {{ kind = ['varpro', 'lbfgs', 'svd'], max_steps = 400 }}"
        ));
        let (floor, verdicts, stops) = (floor_by_rotations(&data, 2), texts(&runs, "verdict"), texts(&runs, "stop"));
        for (row, cost) in numbers(&runs, "cost").into_iter().enumerate() {
            let (gap, is_linear) = (cost / floor - 1.0, runs.get("linear", row).is_true());
            prop_assert!(verdicts[row] != "global_minimum" || gap < 1e-6, "{row}: {gap}");
            prop_assert!(verdicts[row] != "linearising" || gap < 0.05, "{row}: {gap}");
            // A linear network has no other minimum, and these starts find no saddle.
            let claims_an_end = stops[row] == "converged" || verdicts[row] == "minimum";
            prop_assert!(!is_linear || gap < 1e-6 || !claims_an_end, "{row}: {gap}");
            if runs.get("optimizer", row).text() == Some("svd") {
                let verdict = &verdicts[row];
                prop_assert!(verdict == "global_minimum" || power > 5 && verdict == "undetermined", "{verdict}");
            }
        }
    }
}

#[test]
fn the_slope_of_a_dwarfed_columns_weight_still_counts() {
    let (lab, mut data) = (Lab::new(), dataset(json!({ "kind": "gaussian", "rows": 40 })));
    data.features[(7, 0)] = 1e12;
    lab.write("data.csv", csv(&data));
    let runs = lab.run(
        "seeds = 4\ndataset = { kind = 'file', path = 'data.csv', scale = 'none' }\n\
     optimizer = { kind = 'varpro', max_steps = 1 }\n\
         model = { bottleneck = 1, activation = 'tanh', bias = false }",
    );
    // The outlier saturates the unit. Turning it off on the other rows would still lower the cost.
    assert!(texts(&runs, "stop") == ["max_steps"; 4] && texts(&runs, "verdict") == ["not_stationary"; 4]);
}

#[test]
fn too_few_lanczos_products_never_make_a_saddle_a_minimum() {
    // The two leading eigenvalues nearly tie, so the one negative curvature hides beside thousands of small ones.
    let eigenvalues =
        [9600.077, 9599.981, 4800.0, 4373.0, 3947.0, 3520.0, 3093.0, 2667.0, 2240.0, 1813.0, 1387.0, 960.0];
    let axes = crate::support::autoregressive(0, 4000, 12, 0.0).qr().compute_thin_Q();
    let rows = autoassoc::Matrix::from_fn(12, 4000, |row, column| f64::sqrt(eigenvalues[row]) * axes[(column, row)]);
    let lab = Lab::new();
    lab.write("rows.csv", crate::support::csv(&autoassoc::Dataset::new(rows)));
    let runs = lab.run(
        "seeds = 100\ndataset = { kind = 'file', path = 'rows.csv', scale = 'none' }\noptimizer = { kind = 'lbfgs' }\n\
         analysis = { kind = 'hessian', products = 26 }\nmodel = { bottleneck = 1, activation = 'identity', \
         bias = false, weight_decay = 0.096, init = { kind = 'critical_point', eigenvectors = [2] } }",
    );
    let verdicts = texts(&runs, "verdict");
    assert!(verdicts.iter().all(|verdict| ["saddle", "undetermined"].contains(&verdict.as_str())), "{verdicts:?}");
}
