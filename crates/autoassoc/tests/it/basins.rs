//! Where ordinary training ends: basins, the census, the spectral density, and units.

use std::collections::BTreeSet;

use crate::support::{Lab, assert_has, numbers, texts};

#[test]
fn short_adam_runs_on_wine_lie_in_the_basins_of_the_two_known_minima() {
    let lab = Lab::new();
    let sweep = "seeds = 40\ndataset = { kind = 'wine' }\n\
     model = { bottleneck = 3, weight_decay = 0.1, init = 'normal' }\n\
                 optimizer = { kind = 'adam', lr = 0.01, max_steps = 500 }\n";
    let plain = lab.run(sweep);
    let runs = lab.run(&format!("{sweep}study = {{ kind = 'census' }}"));
    assert_eq!(plain.column("objective"), runs.column("objective"));
    assert!(texts(&runs, "verdict").iter().all(|verdict| verdict == "not_stationary"));
    assert!(texts(&runs, "basin_verdict").iter().all(|verdict| verdict == "minimum"));
    assert_has(&texts(&runs, "hessian_note")[0], &["the gradient is", "`basin`"]);
    let found = numbers(&runs, "solution").into_iter().zip(numbers(&runs, "basin_objective"));
    let found: BTreeSet<String> = found.map(|(solution, objective)| format!("{solution}: {objective:.4}")).collect();
    assert_eq!(Vec::from_iter(found), ["1: 400.2305", "2: 400.3943"]);
    let left = numbers(&runs, "objective")[0] - numbers(&runs, "basin_objective")[0];
    assert!(left > 0.0 && (numbers(&runs, "basin_gain")[0] - left).abs() < 1e-9);
}

#[test]
fn optimizers_share_one_numbering_and_restarts_need_one_split() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "seeds = 4\ndataset = { kind = 'iris', test_fraction = 0.2 }\nstudy = { kind = 'census' }\n\
         model = { bottleneck = 2, activation = 'identity' }\noptimizer = { kind = ['adam', 'lbfgs'], max_steps = 30 }",
    );
    assert_has(&lab.ok("plan e.toml"), &["draws its own split", "`split_seed`"]);
    assert!(!lab.ok("plan e.toml --set dataset.split_seed=3").contains("draws its own split"));
    let printed = lab.ok("run e.toml --out out --set dataset.split_seed=3");
    assert_has(&printed, &["8 of 8 runs lead to 1 solution", "the same one on 4 of 4 seeds"]);
    let census = lab.table("out/census");
    assert_eq!(texts(&census, "training"), ["adam", "lbfgs"]);
    assert_eq!([numbers(&census, "solution"), numbers(&census, "new_chance")], [[1.0; 2], [0.0; 2]]);
}

#[test]
fn where_the_budget_runs_out_the_gain_is_a_bound_and_matched_runs_have_no_barrier() {
    // Two networks that are nearly one minimum, with their units in other orders and signs.
    for model in ["bottleneck = 2, activation = 'sigmoid'", "bottleneck = 3, activation = 'identity'"] {
        let lab = Lab::new();
        let runs = lab.run(&format!(
            "seeds = 6\ndataset = {{ kind = 'iris' }}\nmodel = {{ {model}, weight_decay = 2 }}\n\
             optimizer = {{ kind = 'lbfgs', tolerance = 1e-5 }}\nstudy = {{ kind = ['census', 'line'] }}\n\
             analysis = {{ kind = 'basin', evaluations = 1 }}"
        ));
        assert_has(&texts(&runs, "basin_note")[0], &["the budget ran out", "lower bound", "raise `evaluations`"]);
        let largest = |name: &str| runs.numbers(name, &runs.rows()).into_iter().reduce(f64::max).unwrap();
        assert!(largest("barrier") > 10.0 && largest("matched_barrier") < 0.05, "{}", largest("matched_barrier"));
        assert!(largest("function_distance") < 0.05 && runs.numbers("solution", &runs.rows()).is_empty());
    }
}

#[test]
fn a_network_that_predicts_the_mean_is_collapsed_and_all_its_units_are_dead() {
    let runs = Lab::new().run(
        "dataset = { kind = 'wine' }\nanalysis = { kind = ['hessian', 'units'] }\noptimizer = { kind = 'lbfgs' }\n\
         model = { bottleneck = 2, hidden = [8, 4], activation = 'tanh', weight_decay = 1.0, init_scale = 0.1 }",
    );
    assert!((numbers(&runs, "cost")[0] - 0.5 * 178.0 * 13.0).abs() < 1e-6);
    assert_eq!(texts(&runs, "verdict"), ["collapsed"]);
    assert_has(&texts(&runs, "hessian_note")[0], &["do not depend on the input, and the point is `"]);
    assert_eq!(numbers(&runs, "dead_units"), [26.0]);
}

#[test]
fn each_kind_of_idle_unit_is_found_where_it_was_put() {
    // Five tanh units: an ordinary one, its negative, a step, one that feeds nothing, and another ordinary one.
    let lab = Lab::new();
    let runs = lab.run(
        "dataset = { kind = 'circle', rows = 101, scale = 'none' }\nanalysis = { kind = 'units' }\n\
         optimizer = { kind = 'gd', max_steps = 0 }\n[model]\nbottleneck = 5\nactivation = 'tanh'\nbias = false\n\
         init = { kind = 'explicit', weights = [1, 0, -1, 0, 300, 300, 1, -1, 0, 1,   1, 1, 1, 0, 1, 1, 1, 1, 0, 1] }",
    );
    let units = lab.table("out/units");
    assert_eq!(texts(&units, "duplicate_of"), ["", "0", "", "", ""]);
    assert_eq!(texts(&units, "saturated"), ["false", "false", "true", "false", "false"]);
    assert_eq!(texts(&units, "dead"), ["false", "false", "false", "true", "false"]);
    assert_eq!(["dead_units", "saturated_units", "duplicate_units"].map(|name| numbers(&runs, name)[0]), [1.0; 3]);

    let whitened = lab.run(
        "dataset = { kind = 'wine' }\nanalysis = { kind = 'units' }\noptimizer = { kind = 'gd', max_steps = 0 }\n\
         model = { bottleneck = 3, activation = 'identity', init = 'pca' }",
    );
    assert!((numbers(&whitened, "code_effective_rank")[0] - 3.0).abs() < 1e-9);
}

/// Holds the density of the one run against these eigenvalues.
fn assert_density(lab: &Lab, eigenvalues: &[f64], most_error: f64) {
    let (runs, bins) = (lab.table("out/runs"), lab.table("out/density"));
    let below =
        |limit: f64| eigenvalues.iter().filter(|&&value| value < limit).count() as f64 / eigenvalues.len() as f64;
    let [trace, trace_error, share, error] = ["trace", "trace_error", "negative_share", "negative_share_error"]
        .map(|name| numbers(&runs, &format!("density_{name}"))[0]);
    assert!((trace - eigenvalues.iter().sum::<f64>()).abs() <= trace_error && trace_error < 0.3 * trace);
    assert!((share - below(-1e-6)).abs() <= error && error < most_error, "{share} ± {error} for {}", below(-1e-6));
    for row in bins.rows() {
        let [upper, share, error] =
            ["upper", "share_below", "share_below_error"].map(|name| bins.number(name, row).unwrap());
        assert!((share - below(upper)).abs() <= error + 1e-9, "below {upper}: {share} ± {error} for {}", below(upper));
    }
}

#[test]
fn the_density_agrees_with_the_dense_spectrum() {
    let lab = Lab::new();
    let runs = lab.run(
        "dataset = { kind = 'wine' }\n\
         model = { bottleneck = 3, hidden = [30], activation = 'tanh', weight_decay = 0.1 }\n\
         optimizer = { kind = 'adam', max_steps = 100 }\nanalysis = { kind = ['hessian', 'density'], steps = 400 }",
    );
    assert_eq!(numbers(&runs, "parameters"), [1036.0]);
    assert_density(&lab, &numbers(&lab.table("out/hessian"), "eigenvalue"), 0.2);
}

#[test]
fn the_density_agrees_with_the_closed_form_at_a_linear_saddle() {
    // The rows are the axes, so λ = 16, 9, 4, 1. One unit holds the third.
    let lab = Lab::new();
    lab.run(
        "dataset = { kind = 'inline', scale = 'none', values = [[4, 0, 0, 0], [0, 3, 0, 0], [0, 0, 2, 0], [0, 0, 0, \
         1]] }\n\
         optimizer = { kind = 'gd', max_steps = 0 }\nanalysis = { kind = 'density', probes = 400 }\n[model]\n\
         bottleneck = 1\nactivation = 'identity'\nbias = false\ninit = { kind = 'critical_point', eigenvectors = [3] }",
    );
    let pair = |other: f64| [-1.0, 1.0].map(|sign| 0.5 * (4.0 + other) + sign * (0.5 * (4.0 - other)).hypot(other));
    assert_density(&lab, &[[0.0, 8.0], pair(16.0), pair(9.0), pair(1.0)].concat(), 0.03);
}

#[test]
fn the_census_counts_the_runs_that_reached_a_minimum_themselves() {
    let lab = Lab::new();
    lab.run(
        "seeds = 3\nanalysis = []\ndataset = { kind = 'iris' }\nstudy = { kind = 'census' }\n\
         model = { bottleneck = 1, activation = 'tanh', weight_decay = 1.0 }\n\
         optimizer = [{ kind = 'adam', max_steps = 20 }, { kind = 'lbfgs' }]",
    );
    let census = lab.table("out/census");
    assert_eq!(texts(&census, "outcome"), ["minimum"; 2]);
    assert_eq!(numbers(&census, "reached_minimum"), [0.0, 3.0]);
}
