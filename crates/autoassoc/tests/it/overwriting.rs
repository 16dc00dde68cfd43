//! No command loses a file, or mixes two states of a folder.

use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset};

const QUICK: &str = "model = { bottleneck = 1 }\noptimizer = { max_steps = 3 }\n";

/// Trains on `wine.csv` into `out`, and returns the start of the command that exports the run.
fn trained(lab: &Lab) -> String {
    lab.write("wine.csv", csv(&dataset(json!("wine"))));
    let runs = lab.run(&format!("{QUICK}dataset = {{ kind = 'file', path = 'wine.csv', label = 'label' }}"));
    format!("export out --run {}", runs.get("run_id", 0))
}

#[test]
fn an_output_replaces_its_own_kind_and_with_force_any_other_but_never_an_input_or_the_store() {
    let lab = Lab::new();
    let export = trained(&lab);
    lab.ok(&format!("{export} -o m"));
    let mut stored = std::fs::read_dir(lab.path("out/store")).unwrap().map(|entry| entry.unwrap().file_name());
    let stored =
        format!("out/store/{}", stored.find(|name| name.to_string_lossy().ends_with(".runs")).unwrap().display());
    for (command, own) in [(export.as_str(), "again"), ("apply m wine.csv", "s.csv"), ("apply m wine.csv", "s.parquet")]
    {
        lab.ok(&format!("{command} -o {own}"));
        lab.ok(&format!("{command} -o {own}"));
        lab.write("notes.csv", "row,reason\n1,mine\n");
        for other in ["notes.csv", "out/runs.csv"] {
            assert_has(&lab.refused(&format!("{command} -o {other}")), &["--force"]);
        }
        assert_eq!(lab.read("notes.csv"), "row,reason\n1,mine\n");
        lab.ok(&format!("{command} -o notes.csv --force"));
        assert_has(&lab.refused(&format!("{command} -o out/../wine.csv --force")), &["one of the inputs"]);
        for name in [&stored, "out/store/experiment.toml", "out/store/new.runs"] {
            assert_has(&lab.refused(&format!("{command} -o {name} --force")), &["within a store"]);
        }
    }
    assert_has(&lab.refused(&format!("{export} -o out/manifest.json --force")), &["one of the inputs"]);
    assert_has(&lab.refused("apply m wine.csv -o again"), &["not an earlier output"]);
    assert_has(&lab.ok("run e.toml --out out"), &["0 trained now"]);
}

#[test]
fn other_peoples_files_are_refused_before_any_training() {
    let names =
        ["runs.csv", "report.html", "comparison.md", "hessian.parquet", "figures/learning-1.svg", "store/notes.txt"];
    for name in names {
        let lab = Lab::new();
        lab.write("e.toml", format!("{QUICK}dataset = {{ kind = 'iris' }}"));
        lab.write(&format!("out/{name}"), "mine");
        assert_has(
            &lab.refused("run e.toml --out out"),
            &[name.trim_end_matches("/notes.txt"), "was not written by autoassoc"],
        );
        assert!(lab.read(&format!("out/{name}")) == "mine" && !lab.path("out/store/format").exists());
    }
}

#[test]
fn a_users_content_under_our_name_and_a_users_partial_file_are_kept() {
    let lab = Lab::new();
    trained(&lab);
    for name in ["out/summary.md", "out/hessian.parquet", "out/.partial-draft"] {
        lab.write(name, "mine");
    }
    for command in ["run e.toml --out out --set seeds=2", "merge out"] {
        assert_has(&lab.refused(command), &["has changed since autoassoc wrote it"]);
    }
    assert_has(&lab.ok("plan e.toml --out out --set seeds=2"), &["1 new"]);
    lab.ok("run e.toml --out out --set analysis=[] --force");
    assert!(lab.read("out/summary.md") != "mine");
    assert_eq!([lab.read("out/hessian.parquet"), lab.read("out/.partial-draft")], ["mine"; 2]);
}

#[test]
fn compare_keeps_the_results_of_other_data_and_changes_nothing_when_it_refuses() {
    let lab = Lab::new();
    lab.write("a/data.csv", csv(&dataset(json!({ "kind": "helix", "rows": 30 }))));
    lab.write("b/data.csv", csv(&dataset(json!({ "kind": "gaussian", "rows": 30 }))));
    let compare = |arguments: &str| format!("compare {arguments} --seeds 2 --bottleneck 1");
    let state = || {
        ["compare.toml", "model.safetensors", "report.html"]
            .map(|name| std::fs::read(lab.path("results/data").join(name)).unwrap())
    };
    lab.ok(&compare("a/data.csv"));
    let before = state();
    assert_has(&lab.refused(&compare("b/data.csv")), &["results for other data", "data.csv", "--force"]);
    assert_has(&lab.refused("compare a/data.csv --bottleneck 1000000000"), &["limit"]);
    assert!(state() == before);

    lab.write("moved/data.csv", lab.read("a/data.csv"));
    assert_has(&lab.call(&compare("moved/data.csv")).stdout, &["model: "]);
    lab.ok(&compare("b/data.csv --force"));
    assert!(state()[1] != before[1]);

    lab.write("u/runs.csv", lab.read("a/data.csv"));
    assert_has(&lab.refused(&compare("u/runs.csv --out u --force")), &["one of the inputs"]);
    assert!(lab.read("u/runs.csv") == lab.read("a/data.csv") && !lab.path("u/compare.toml").exists());
}

#[test]
fn tables_that_were_not_written_with_the_manifest_are_called_unfinished() {
    let lab = Lab::new();
    trained(&lab);
    let manifest = lab.read("out/manifest.json");
    lab.ok("run e.toml --out out --set seeds=2");
    lab.write("out/manifest.json", manifest);
    assert_has(&lab.refused("report out"), &["unfinished", "run the experiment again"]);
}

#[test]
#[cfg(unix)]
fn a_table_that_cannot_be_written_leaves_all_of_the_old_ones() {
    let lab = Lab::new();
    trained(&lab);
    lab.ok("run e.toml --out out --set seeds=40 --shard 0/1");
    let before = ["curves.parquet", "manifest.json"].map(|name| std::fs::read(lab.path("out").join(name)).unwrap());
    // The limit lets `curves` through, and stops a later table.
    let output = lab.limited("trap '' XFSZ; ulimit -f 20", "run e.toml --out out --set seeds=40");
    assert_has(&output.stderr, &["cannot write", "File too large"]);
    assert!(!output.stderr.contains("curves"));
    assert!(
        before == ["curves.parquet", "manifest.json"].map(|name| std::fs::read(lab.path("out").join(name)).unwrap())
    );
    lab.ok("report out");
}

#[test]
fn a_run_exports_to_the_same_bytes_and_a_damaged_file_is_refused() {
    let lab = Lab::new();
    let export = trained(&lab);
    let [first, mut second] = ["m", "n"].map(|name| {
        lab.ok(&format!("{export} -o {name}"));
        std::fs::read(lab.path(name)).unwrap()
    });
    assert!(first == second);
    second[first.len() - 8] ^= 1;
    lab.write("n", second);
    assert_has(&lab.refused("apply n wine.csv -o s.csv"), &["damaged", "checksum"]);
}

#[test]
fn half_a_bundle_is_not_exported() {
    let lab = Lab::new();
    let runs = lab.run(&format!("{QUICK}dataset = {{ kind = 'iris', model_per = 'label' }}"));
    lab.ok("run e.toml --out part --shard 0/2");
    assert_has(&lab.refused(&format!("export part --run {} -o m", runs.get("run_id", 0))), &["2 of its 3 networks"]);
}
