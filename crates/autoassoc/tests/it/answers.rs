//! The comparison that every sweep ends with, on cases whose answer is known.

use autoassoc::api::{Matrix, Table};
use autoassoc::numerics::linalg::{column_means, mean, take_rows};
use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, numbers, texts};

fn comparison(lab: &Lab, experiment: &str) -> Table {
    lab.run(experiment);
    lab.table("out/comparison")
}

#[test]
fn a_badly_trained_linear_network_is_no_straw_man() {
    let table = comparison(
        &Lab::new(),
        "seeds = 5\nanalysis = []\ndataset = { kind = 'wine', test_fraction = 0.2 }\noptimizer = { max_steps = 0 }\n\
         model = { bottleneck = 4, hidden = [16], activation = ['identity', 'tanh'], init_scale = 3 }",
    );
    assert_eq!(texts(&table, "finding"), ["linear is better"]);
    assert_eq!(numbers(&table, "linear_cost"), numbers(&table, "pca_cost"));
}

#[test]
fn plan_says_what_will_be_compared_or_why_nothing_can_be() {
    let lab = Lab::new();
    lab.write("e.toml", "analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = [1, 2] }");
    assert_has(&lab.ok("plan e.toml"), &["compares nothing: no rows are held out"]);
    assert_has(&lab.ok("plan e.toml --set dataset.test_fraction=0.2"), &["compares 2 nonlinear networks"]);
}

#[test]
fn neither_more_seeds_on_fixed_folds_nor_noisy_copies_count_as_rows() {
    let lab = Lab::new();
    let half_width = |seeds: usize| {
        let text = format!(
            "seeds = {seeds}\nanalysis = []\nmodel = {{ bottleneck = 1, activation = 'tanh', weight_decay = 0.1 }}\n\
             dataset = {{ kind = 'gaussian', folds = 3, split = 'chronological' }}"
        );
        numbers(&comparison(&lab, &text), "half_width")[0]
    };
    assert!((half_width(4) / half_width(1) - 1.0).abs() < 1e-6);
    let noisy = "analysis = []\nmodel = { bottleneck = 1 }\noptimizer = { max_steps = 2 }\n\
                 dataset = { kind = 'gaussian', test_fraction = 0.2, corruption = 0.1, corrupted_copies = 7 }";
    assert_eq!(numbers(&lab.run(noisy), "held_out_ratio"), [0.25]);
}

#[test]
fn what_training_never_saw_is_in_no_cost_but_a_detector_sees_it() {
    let lab = Lab::new();
    let costs = |value: f64| {
        // The last rows are for testing. In training x5 is constant, and x6 repeats x1.
        let iris = dataset(json!("iris"));
        let entry = |row: usize, column: usize| match column {
            4 => {
                if row >= 144 {
                    value
                } else {
                    7.0
                }
            }
            5 => iris.features[(row, if row >= 140 { 1 } else { 0 })],
            _ => iris.features[(row, column)],
        };
        let labels = (0..150).map(|row| if row >= 145 { "odd" } else { "fine" }.into()).collect();
        lab.write("rows.csv", csv(&autoassoc::Dataset::new(Matrix::from_fn(150, 6, entry)).with_labels(labels)));
        let runs = lab.run(
            "dataset = { kind = 'file', path = 'rows.csv', label = 'label', normal = 'fine', split = 'chronological', \
             test_fraction = 0.2 }\nmodel = { bottleneck = 2, activation = 'identity' }\n\
             analysis = { kind = ['pca', 'detection'] }",
        );
        ["test_cost", "pca_test_cost", "roc_auc"].map(|name| numbers(&runs, name)[0])
    };
    let ([cost, pca, area], [large_cost, _, large_area]) = (costs(7.0), costs(7000.0));
    assert!((cost / pca - 1.0).abs() < 1e-8 && cost == large_cost, "{cost} {pca} {large_cost}");
    assert!(area < 0.9 && large_area > 0.95, "{area} {large_area}");
}

#[test]
fn a_row_that_makes_most_of_the_cost_is_named() {
    let (lab, mut rows) = (Lab::new(), dataset(json!({ "kind": "gaussian" })));
    rows.features[(190, 3)] = 500.0;
    lab.write("rows.csv", csv(&rows));
    let table = comparison(
        &lab,
        "analysis = []\ndataset = { kind = 'file', path = 'rows.csv', split = 'chronological', test_fraction = 0.2 }\n\
         model = { bottleneck = 1 }\noptimizer = { max_steps = 5 }",
    );
    assert_has(&texts(&table, "caveats")[0], &["row 191 makes 100% of the cost"]);
}

#[test]
fn the_listed_splits_give_back_the_costs() {
    let (lab, wine) = (Lab::new(), dataset(json!("wine")).features);
    let table = comparison(
        &lab,
        "seeds = 3\nanalysis = []\nmodel = { bottleneck = 1 }\noptimizer = { max_steps = 5 }\n\
         dataset = { kind = 'wine', scale = 'center', test_fraction = 0.2, validation_fraction = 0.1 }",
    );
    let splits = lab.table("out/splits");
    let cost_of_the_mean = |rows: Vec<usize>| {
        let part = |name: &str| {
            let own = rows.iter().filter(|&&row| splits.text("part", row) == Some(name));
            take_rows(
                wine.as_ref(),
                &own.map(|&row| splits.number("row", row).unwrap() as usize - 1).collect::<Vec<_>>(),
            )
        };
        assert_eq!(["train", "validation", "test"].map(|name| part(name).nrows()), [124, 18, 36]);
        let centre = column_means(part("train").as_ref());
        0.5 * autoassoc::numerics::linalg::shifted(part("test").as_ref(), &centre).squared_norm_l2()
    };
    let costs: Vec<f64> = splits.groups(&["data_id"], &splits.rows()).into_values().map(cost_of_the_mean).collect();
    let unexplained = numbers(&table, "linear_cost")[0] / mean(&costs);
    assert!(costs.len() == 3 && (unexplained / numbers(&table, "linear_unexplained")[0] - 1.0).abs() < 1e-12);
}

#[test]
fn a_normalised_network_learns_the_same_in_any_units_and_reports_in_the_rows_own() {
    let lab = Lab::new();
    let run = |factor: f64, offset: f64, optimizer: &str| {
        let mut helix = dataset(json!("helix"));
        helix.features.col_iter_mut().flat_map(|column| column.iter_mut()).for_each(|x| *x = factor * *x + offset);
        lab.write("rows.csv", csv(&helix));
        let runs = lab.run(&format!(
            "analysis = []\ndataset = {{ kind = 'file', path = 'rows.csv', scale = 'none', test_fraction = 0.2 }}\n\
             model = {{ bottleneck = 1, hidden = [6], activation = 'silu', bottleneck_activation = 'identity', \
             bypass = true, normalise = true }}\noptimizer = {{ max_steps = 10, {optimizer} }}"
        ));
        let curve = numbers(&lab.table("out/curves"), "cost");
        assert!((curve[curve.len() - 1] / numbers(&runs, "cost")[0] - 1.0).abs() < 1e-12);
        [curve[0], numbers(&runs, "cost")[0], numbers(&runs, "test_cost")[0]]
    };
    for optimizer in ["kind = 'lbfgs'", "kind = 'adam', batch_size = 32, noise = 0.1"] {
        let (plain, moved) = (run(1.0, 0.0, optimizer), run(1e3, 5e4, optimizer));
        assert!((0..3).all(|index| (moved[index] / plain[index] / 1e6 - 1.0).abs() < 1e-8), "{plain:?} {moved:?}");
    }
}
