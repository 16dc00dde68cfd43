//! What is too large for the machine, or larger than the job needs, and readers that go away.

use std::process::Stdio;

use crate::support::{Lab, assert_has, numbers, texts};

#[test]
fn a_closed_stderr_does_not_stop_the_work() {
    let lab = Lab::new();
    lab.write("e.toml", "dataset = { kind = 'iris' }\nmodel = { bottleneck = 1, activation = 'identity' }");
    for (command, code) in [("run e.toml --out out", 0), ("run gone.toml", 2), ("completions bash", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            lab.command(command).stdout(Stdio::from(writer.try_clone().unwrap())).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{command}");
    }
    assert!(lab.path("out/report.html").exists());
}

#[test]
fn a_layer_too_wide_to_solve_for_gets_another_optimizer() {
    let runs = Lab::new().run(
        "analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 2, hidden = [[8], [50000]] }\n\
         optimizer = { max_steps = 1 }",
    );
    let mut optimizers = texts(&runs, "optimizer");
    optimizers.sort();
    assert_eq!(
        (optimizers, texts(&runs, "stop")),
        (vec!["lbfgs".into(), "varpro".into()], vec!["max_steps".into(); 2])
    );
}

#[test]
#[cfg(target_os = "linux")]
fn what_does_not_fit_in_memory_is_refused_or_skipped_and_the_rest_is_kept() {
    let lab = Lab::new();
    let limited = |experiment: &str| {
        lab.write("e.toml", experiment);
        lab.limited("ulimit -v 4000000", "run e.toml --out out --jobs 2")
    };
    let (iris, large) = ("dataset = { kind = 'iris' }\noptimizer = { max_steps = 1 }", "[6000, 6000]");
    for experiment in [
        "dataset = { kind = 'gaussian', rows = 120_000_000 }\nmodel = { bottleneck = 2 }".to_owned(),
        format!("{iris}\nmodel = {{ bottleneck = 2, hidden = {large} }}"),
    ] {
        let outcome = limited(&experiment);
        assert_has(&outcome.stderr, &["needs about", "GB of memory"]);
        assert!(outcome.code == Some(2) && !lab.path("out").exists());
    }
    let outcome = limited(&format!("{iris}\nmodel = {{ bottleneck = 2, hidden = [[8], {large}] }}"));
    let runs = lab.table("out/runs");
    assert_eq!((outcome.code, texts(&runs, "stop")), (Some(1), vec!["failed".into(), "max_steps".into()]));
    assert_has(&texts(&runs, "error")[0], &["skipped: one run needs about"]);
}

#[test]
fn a_fine_landscape_makes_a_small_page() {
    let lab = Lab::new();
    lab.run(
        "dataset = { kind = 'iris' }\nmodel = { bottleneck = 2 }\noptimizer = { max_steps = 10 }\n\
     analysis = { kind = 'landscape', points = 200 }",
    );
    assert!(lab.table("out/landscape").height() == 40_000 && lab.read("out/report.html").len() < 1_500_000);
}

#[test]
fn a_sample_is_drawn_from_a_grid_that_could_not_be_listed() {
    let lab = Lab::new();
    let blocks = [
        "{ bottleneck = 2, weight_decay = { from = 0, to = 1, steps = 2000 }, init_scale = { from = 1, to = 2, \
         steps = 2000 } }",
        "{ bottleneck = 1, weight_decay = { from = 0, to = 1, steps = 2000 }, init_scale = { from = 1, to = 2, \
         steps = 2000 } }",
    ];
    let sampled = |models: [&str; 2]| {
        lab.run(&format!(
            "sample = 30\nanalysis = []\ndataset = {{ kind = 'iris' }}\nmodel = [{}]\noptimizer = {{ max_steps = 0 }}\n\
             exclude = {{ model_weight_decay = {{ below = 0.9 }} }}",
            models.join(", ")
        ))
    };
    let runs = sampled(blocks);
    assert!(runs.height() == 30 && numbers(&runs, "model_weight_decay").iter().all(|&decay| decay >= 0.9));
    assert!(runs.varies("model_bottleneck", &runs.rows()));
    assert_eq!(texts(&sampled([blocks[1], blocks[0]]), "run_id"), texts(&runs, "run_id"));
}

#[test]
fn a_member_of_a_large_bundle_is_judged_against_some_of_the_others() {
    let centres: Vec<String> = (0..120).map(|class| format!("[{class}, 0, 0]")).collect();
    let runs = Lab::new().run(&format!(
        "dataset = {{ kind = 'clusters', rows = 1200, spread = 0.01, centres = [{}], model_per = 'label', \
         test_fraction = 0.3, scale = 'none' }}\n\
         model = {{ bottleneck = 1, activation = 'identity', weight_decay = 1.0 }}\n\
         analysis = {{ kind = 'detection' }}",
        centres.join(", ")
    ));
    assert_eq!((numbers(&runs, "roc_auc"), numbers(&runs, "test_rows")), (vec![1.0; 120], vec![3.0; 120]));
    assert_has(&texts(&runs, "detection_note")[0], &["99 of the other members"]);
}
