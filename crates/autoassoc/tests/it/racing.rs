//! Races in `[select]`, and blocks that go with only some others.

use crate::support::{Lab, assert_has, numbers, texts};

const RACE: &str = "seeds = 2\nanalysis = []\ndataset = { kind = 'iris', validation_fraction = 0.3 }\n\
                    model = { bottleneck = [1, 2], activation = 'identity' }\n\
                    optimizer = { kind = 'gd', lr = [1e-6, 1e-5, 1e-4, 1e-3], max_steps = 40 }\n\
                    [select]\nrefit = false\nby = ['model_bottleneck']\n";

#[test]
fn each_heat_keeps_its_best_and_they_go_on_from_where_they_were() {
    let lab = Lab::new();
    let whole = lab.run(RACE);
    let raced = lab.run(&format!("{RACE}race = [{{ share = 0.1, keep = 2 }}, {{ share = 0.5 }}]"));
    let rates = |share: f64| {
        let rows: Vec<usize> =
            raced.rows().into_iter().filter(|&row| raced.number("race_share", row) == Some(share)).collect();
        assert!(raced.numbers("steps", &rows).iter().all(|&steps| steps == 40.0 * share));
        (rows.len(), raced.numbers("optimizer_lr", &rows).into_iter().fold(1.0, f64::min))
    };
    assert_eq!([0.1, 0.5, 1.0].map(rates), [(16, 1e-6), (8, 1e-4), (4, 1e-3)]);
    let selected = |runs: &autoassoc::api::Table| {
        let rows = runs.rows().into_iter().filter(|&row| runs.is("selected", row));
        let mut costs = runs.numbers("cost", &rows.collect::<Vec<_>>());
        costs.sort_by(f64::total_cmp);
        costs
    };
    // Plain gradient descent has no state, so its three stretches are one whole run.
    assert_eq!((selected(&raced).len(), selected(&raced)), (4, selected(&whole)));

    assert_has(&lab.ok("prune out"), &["removed 16 runs, kept 28"]);
    assert_has(&lab.ok("run e.toml --out out"), &["28 runs, 0 trained now"]);
    for shard in ["0/2", "1/2"] {
        lab.ok(&format!("run e.toml --out sharded --shard {shard}"));
    }
    lab.ok("merge sharded");
    lab.assert_same_tables("out", "sharded");
}

#[test]
fn only_the_best_network_gets_its_steps_after_training_and_a_refit_goes_through_its_heats() {
    let lab = Lab::new();
    let runs = lab.run(
        "analysis = []\ndataset = { kind = 'wine', scale = 'none', validation_fraction = 0.3 }\n\
         model = { bottleneck = 1, hidden = [4], normalise = true, decoder = ['trained', 'radial'], projection_steps = 2 }\n\
         optimizer = { kind = 'gd', lr = [1e-6, 1e-5, 1e-4], max_steps = 20 }\n[select]\nrace = [{ share = 0.25 }]",
    );
    assert_eq!(
        texts(&runs, "method")[..6],
        [&["network"; 4][..], &["radial on network", "projected network"]].concat()
    );
    assert_eq!(numbers(&runs, "steps"), [5.0, 5.0, 5.0, 20.0, 20.0, 20.0, 20.0]);
    assert!(runs.is("refit", 6) && runs.is("selected", 6) && runs.text("method", 6) != Some("network"));
    let unraced = lab.run(
        "analysis = []\ndataset = { kind = 'wine', scale = 'none', validation_fraction = 0.3 }\n\
         model = { bottleneck = 1, hidden = [4], normalise = true }\noptimizer = { kind = 'gd', lr = 1e-4, max_steps = 20 }",
    );
    assert!((numbers(&runs, "cost")[3] / numbers(&unraced, "cost")[0] - 1.0).abs() < 1e-10);
}

#[test]
fn a_race_that_makes_no_sense_is_refused() {
    let lab = Lab::new();
    let cases = [
        ("[{ share = 0.5 }, { share = 0.1 }]", "a larger `share`"),
        ("[{ share = 1.5 }]", "`share` must be"),
        ("[{ share = 0.5, kep = 2 }]", "did you mean `keep`"),
        ("[{ share = 0.5, by = ['optimizer_rate'] }]", "unknown column `optimizer_rate`"),
    ];
    for (race, cause) in cases {
        lab.write("e.toml", format!("{RACE}race = {race}"));
        assert_has(&lab.refused("plan e.toml"), &["e.toml:", cause]);
    }
}

#[test]
fn a_block_goes_only_with_what_it_names() {
    let lab = Lab::new();
    let text = "analysis = []\ndataset = { kind = ['iris', 'wine'] }\n\
                model = [{ bottleneck = 1 }, { bottleneck = 5, only_with = { dataset = 'wine' } }]\n\
                optimizer = [{ max_steps = 1 }, { max_steps = 2, only_with = { model_bottleneck = { above = 3 } } }]";
    let runs = lab.run(text);
    assert_eq!(texts(&runs, "dataset"), ["iris", "wine", "wine", "wine"]);
    assert_eq!(numbers(&runs, "steps"), [1.0, 1.0, 1.0, 2.0]);
    lab.write("e.toml", text.replace("dataset = 'wine'", "datasett = 'wine'"));
    assert_has(&lab.refused("plan e.toml"), &["e.toml:3", "did you mean `dataset`"]);
}
