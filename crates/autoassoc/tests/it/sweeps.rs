//! The sweep language, through the binary.

use std::collections::BTreeSet;

use autoassoc::Experiment;
use autoassoc::runner::Plan;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{Lab, assert_has, numbers, seeded, texts};

const QUICK: &str = "analysis = []\ndataset = { kind = 'iris' }\n";

fn combinations(table: &autoassoc::api::Table, columns: &[&str]) -> BTreeSet<String> {
    table
        .rows()
        .into_iter()
        .map(|row| columns.iter().map(|column| table.get(column, row).to_string()).collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn no_bit_depends_on_threads_or_on_the_order_of_blocks() {
    let lab = Lab::new();
    let blocks = [
        "[[dataset]]\nkind = ['wine', 'iris']\ntest_fraction = 0.25",
        "[[dataset]]\nkind = 'helix'",
        "[[model]]\nbottleneck = [2, 1]\nactivation = ['sigmoid', 'identity']",
        "[[model]]\nname = 'deep'\nbottleneck = 1\nhidden = [3]\nengine = 'burn'",
        "[[optimizer]]\nkind = 'adam'\nbatch_size = 32\nmax_steps = 10",
        "[[optimizer]]\nmax_steps = 10",
        "[[analysis]]\nkind = ['hessian', 'components']",
        "[[analysis]]\nkind = 'pca'\nin_curves = true",
    ];
    lab.write("e.toml", format!("seeds = [1, 0]\n{}", blocks.join("\n")));
    lab.write(
        "reversed.toml",
        format!("seeds = 2\n{}", blocks.into_iter().rev().collect::<Vec<_>>().join("\n").replace("[2, 1]", "[1, 2]")),
    );
    lab.ok("run e.toml --out one --jobs 1");
    lab.ok("run e.toml --out two --jobs 2");
    lab.ok("run reversed.toml --out reversed");
    lab.assert_same_tables("one", "two");
    lab.assert_same_tables("one", "reversed");
}

#[test]
fn one_large_run_has_the_same_bits_on_any_number_of_threads() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "dataset = { kind = 'digits' }\nmodel = { bottleneck = 16 }\noptimizer = { max_steps = 5 }\n\
     analysis = { kind = 'hessian', products = 20 }",
    );
    lab.ok("run e.toml --out one --jobs 1");
    lab.ok("run e.toml --out three --jobs 3");
    lab.assert_same_tables("one", "three");
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn a_sweep_has_one_run_for_each_distinct_combination(
        blocks in vec((vec(1..4_usize, 1..4), vec(0..3_usize, 1..4)), 1..4),
        seeds in vec(0..5_u64, 1..4),
    ) {
        let (mut text, mut distinct) = (format!("seeds = {seeds:?}\n{QUICK}"), BTreeSet::new());
        for (widths, decays) in &blocks {
            text += &format!("[[model]]\nbottleneck = {widths:?}\nweight_decay = {decays:?}\n");
            distinct.extend(widths.iter().flat_map(|width| decays.iter().map(move |decay| (width, decay))));
        }
        let (lab, plugins) = (Lab::new(), autoassoc::plugins());
        let experiment = Experiment::from_file(lab.write("e.toml", text));
        let seeds = BTreeSet::from_iter(seeds).len();
        prop_assert_eq!(Plan::new(&experiment, &plugins, 1).unwrap().run_count(), distinct.len() * seeds);
    }
}

#[test]
fn a_list_is_an_axis_only_one_level_deeper_than_its_key_takes() {
    let runs = Lab::new().run(&format!(
        "{QUICK}optimizer = {{ max_steps = 0 }}\n\
         model = [{{ bottleneck = 1, hidden = [3, 2] }}, {{ bottleneck = 2, hidden = [[], [3]] }}]"
    ));
    assert_eq!(texts(&runs, "architecture"), ["4-3-2-1-2-3-4", "4-3-2-3-4", "4-2-4"]);
}

#[test]
fn a_key_applies_to_the_kinds_that_take_it_and_ranges_meet_listed_values() {
    let runs = Lab::new().run(&format!(
        "{QUICK}model = {{ bottleneck = {{ from = 1, to = 2 }} }}\n\
         optimizer = {{ kind = ['adam', 'lbfgs'], max_steps = 0, lr = [{{ from = 1e-3, to = 1e-1, steps = 3, \
         log = true }}, 0.01] }}"
    ));
    assert_eq!(runs.height(), 8);
    assert_eq!(
        combinations(&runs, &["optimizer", "optimizer_lr"]),
        ["adam 0.001", "adam 0.01", "adam 0.1", "lbfgs "].map(String::from).into()
    );
}

#[test]
fn zips_exclusions_and_samples_narrow_the_grid() {
    let lab = Lab::new();
    let grid = format!(
        "{QUICK}optimizer = {{ max_steps = 0 }}\n[[model]]\nbottleneck = [1, 2, 3]\nweight_decay = [0.1, 0.2, 0.3]\n"
    );
    let pairs = |experiment: &str| combinations(&lab.run(experiment), &["model_bottleneck", "model_weight_decay"]);
    assert_eq!(
        pairs(&format!("{grid}zip = ['bottleneck', 'weight_decay']")),
        ["1 0.1", "2 0.2", "3 0.3"].map(String::from).into()
    );
    let exclusions = "[[exclude]]\nmodel_bottleneck = [1, 2]\n[[exclude]]\nmodel_bottleneck = 3\n\
     model_weight_decay = { above = 0.25 }";
    assert_eq!(pairs(&format!("{grid}{exclusions}")), ["3 0.1", "3 0.2"].map(String::from).into());
    let sample = pairs(&format!("sample = 4\n{grid}"));
    assert!(
        sample.len() == 4
            && sample == pairs(&format!("sample = 4\n{grid}"))
            && sample != pairs(&format!("sample = 4\nsample_seed = 1\n{grid}"))
    );
    let drawn = lab.run(&grid.replace("[0.1, 0.2, 0.3]", "{ from = 0.01, to = 1, random = 5, log = true }"));
    assert!(
        drawn.height() == 15 && numbers(&drawn, "model_weight_decay").iter().all(|decay| (0.01..1.0).contains(decay))
    );
}

#[test]
fn includes_add_blocks_with_their_own_paths_and_set_overrides_them() {
    let lab = Lab::new();
    lab.write("shared/rows.csv", "a,b\n1,2\n2,1\n4,4\n");
    lab.write(
        "shared/blocks.toml",
        "seeds = 9\ndataset = { kind = 'file', path = 'rows.csv' }\n\
     optimizer = [{ kind = 'adam' }, { kind = 'lbfgs' }]",
    );
    lab.write(
        "e.toml",
        format!(
            "include = 'shared/blocks.toml'\nseeds = 2\n\
     {QUICK}model = [{{ name = 'a', bottleneck = 1 }}, {{ name = 'b', bottleneck = 2 }}]"
        ),
    );
    lab.ok("run e.toml --set optimizer.max_steps=1 --set optimizer.lr=0.5 --set model.b.activation=tanh");
    let runs = lab.table("results/e/runs");
    assert_eq!((runs.height(), numbers(&runs, "steps")), (16, vec![1.0; 16]));
    assert_eq!(combinations(&runs, &["dataset"]), ["iris", "rows"].map(String::from).into());
    assert_eq!(
        combinations(&runs, &["model_name", "model_activation"]),
        ["a sigmoid", "b tanh"].map(String::from).into()
    );
    assert_eq!(combinations(&runs, &["optimizer", "optimizer_lr"]), ["adam 0.5", "lbfgs "].map(String::from).into());
}

#[test]
fn plan_shows_the_axes_and_what_is_skipped_and_trains_nothing() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        format!(
            "{QUICK}model = {{ bottleneck = 1, activation = ['identity', 'tanh'] }}\n\
     optimizer = {{ kind = ['svd', 'adam'] }}"
        ),
    );
    assert_has(
        &lab.ok("plan e.toml"),
        &["3 runs", "model_activation: identity, tanh", "optimizer `svd`: it needs a linear network", "3 new"],
    );
    assert!(!lab.path("results").exists());
}

#[test]
fn linear_and_nonlinear_runs_of_one_seed_start_from_the_same_weights_on_the_same_rows() {
    let runs = Lab::new().run(
        "seeds = 2\ndataset = { kind = 'iris', test_fraction = 0.3 }\n\
         model = { bottleneck = 2, activation = ['identity', 'tanh'] }\noptimizer = { max_steps = 0 }",
    );
    for column in ["data_id", "pca_floor", "pca_angle", "decoder_norm"] {
        let cells = runs.column(column).unwrap();
        assert!(cells[0] == cells[2] && cells[1] == cells[3] && cells[0] != cells[1], "{column}");
    }
}

#[test]
fn selection_goes_by_the_mean_over_folds_and_refits_on_all_of_them() {
    let runs = Lab::new().run(
        "analysis = []\ndataset = { kind = 'wine', test_fraction = 0.25, folds = 3 }\n\
         select = { by = ['model_bottleneck'] }\n\
         model = { bottleneck = [1, 2], activation = 'identity', weight_decay = [0, 10, 300] }",
    );
    let (refits, tried): (Vec<usize>, Vec<usize>) =
        runs.rows().into_iter().partition(|&row| runs.get("selected", row).is_true());
    assert_eq!((refits.len(), tried.len()), (2, 18));
    for (refit, rows) in refits.into_iter().zip(tried.chunks(9)) {
        let total = |rows: &&[usize]| runs.numbers("validation_cost", rows).iter().sum::<f64>();
        let best = rows.chunks(3).min_by(|a, b| total(a).total_cmp(&total(b))).unwrap();
        assert_eq!(runs.get("model_weight_decay", refit), runs.get("model_weight_decay", best[0]));
        assert_eq!(
            (runs.number("rows", refit), runs.numbers("validation_rows", best).iter().sum::<f64>()),
            (Some(133.0), 133.0)
        );
    }
}

#[test]
fn the_starting_file_runs_and_discovery_knows_every_plugin() {
    let lab = Lab::new();
    lab.ok("new first.toml");
    assert_has(&lab.refused("new first.toml"), &["exists"]);
    assert_has(&lab.ok("run first.toml --set seeds=2 --set optimizer.max_steps=5"), &["18 runs"]);
    assert_has(&lab.ok("plugins"), &["varpro", "japanese_vowels", "max_steps = 10000"]);
    assert_has(&lab.ok("plugins hessian"), &["products = 400", "gives verdict"]);
    assert_has(&lab.ok("completions bash"), &["reproduce", "--shard"]);
    let schema: serde_json::Value = serde_json::from_str(&lab.ok("schema")).unwrap();
    assert!(schema["definitions"]["optimizer"]["properties"]["beta1"]["description"].is_string());
    for (family, schema) in autoassoc::plugins().catalogue() {
        let fields = schema.kinds.values().flat_map(|kind| &kind.fields).chain(&schema.common);
        assert!(
            schema.kinds.values().all(|kind| !kind.description.is_empty())
                && fields.clone().all(|field| !field.description.is_empty()),
            "{family}"
        );
    }
}
