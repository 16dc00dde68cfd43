//! The store: nothing is trained twice, served stale, or lost.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use autoassoc::models::TensorFile;
use serde_json::json;

use crate::support::{Lab, assert_has, csv, dataset, fixture, numbers, texts};

const SWEEP: &str = "seeds = 3\nanalysis = [{ kind = 'pca' }]\n[[dataset]]\nkind = 'iris'\n[[dataset]]\n\
 kind = 'file'\npath = 'own.csv'\n\
                     [[model]]\nbottleneck = [1]\n[[optimizer]]\nkind = 'adam'\nlr = 0.01\nmax_steps = 5\n";

fn prepared() -> Lab {
    let lab = Lab::new();
    lab.write("own.csv", csv(&dataset(json!("helix"))));
    lab.run(SWEEP);
    lab
}

/// What `plan` says of an experiment, and then how many runs `run` trains.
fn rerun(lab: &Lab, experiment: &str) -> (String, usize) {
    lab.write("e.toml", experiment);
    let plan = lab.ok("plan e.toml --out out");
    let printed = lab.ok("run e.toml --out out");
    (plan, printed.split(" trained now").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap())
}

fn store_files(lab: &Lab, out: &str) -> Vec<PathBuf> {
    let entries =
        std::fs::read_dir(lab.path(out).join("store")).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.extension().is_some_and(|extension| extension == "runs")).collect()
}

#[test]
fn only_what_is_missing_is_trained_and_tables_show_only_the_current_experiment() {
    let lab = prepared();
    assert_eq!(rerun(&lab, &format!("# a comment\n{SWEEP}")).1, 0);
    assert_eq!(rerun(&lab, &format!("{SWEEP}beta1 = 0.9\nname = 'named'")).1, 0);
    assert_eq!(rerun(&lab, &SWEEP.replace("[1]", "[1, 2]")).1, 6);
    let (plan, trained) = rerun(&lab, &SWEEP.replace("'pca'", "'hessian'"));
    assert_has(&plan, &["6 trained, with analyses to do"]);
    let runs = lab.table("out/runs");
    assert!(
        trained == 0
            && runs.height() == 6
            && runs.column("pca_gap").is_none()
            && texts(&runs, "verdict") == ["not_stationary"; 6]
    );
    assert_eq!(rerun(&lab, &SWEEP.replace("[1]", "[2]")).1, 0);
    assert!(!lab.path("out/hessian.parquet").exists());

    assert_has(&lab.ok("prune out"), &["removed 6 runs, kept 6"]);
    assert_eq!((rerun(&lab, &SWEEP.replace("[1]", "[2]")).1, rerun(&lab, SWEEP).1), (0, 6));
}

#[test]
fn changed_data_or_settings_are_retrained_and_plan_says_why() {
    let lab = prepared();
    let before = texts(&lab.table("out/runs"), "run_id");
    lab.write("own.csv", lab.read("own.csv").replace('\n', "\r\n"));
    assert_eq!(rerun(&lab, SWEEP).1, 0);
    lab.write("own.csv", lab.read("own.csv").replacen("0.99", "0.98", 1));
    let (plan, trained) = rerun(&lab, SWEEP);
    assert_has(&plan, &["3 done", "3 stale: the data changed"]);
    let after = texts(&lab.table("out/runs"), "run_id");
    assert!(trained == 3 && before[..3] == after[..3] && before[3..].iter().all(|id| !after.contains(id)));
    let (plan, trained) = rerun(&lab, &SWEEP.replace("0.01", "0.02"));
    assert_has(&plan, &["6 stale: the optimizer's `lr` changed"]);
    assert_eq!(trained, 6);
}

#[test]
fn a_damaged_store_file_is_named_kept_and_redone() {
    let lab = prepared();
    lab.ok("run e.toml --out clean");
    let file = store_files(&lab, "out").remove(0);
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[300] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    let outcome = lab.call("run e.toml --out out");
    assert_has(&outcome.stderr, &[&file.file_name().unwrap().to_string_lossy(), "damaged"]);
    assert!(outcome.stdout.contains("6 trained now") && file.with_extension("damaged").exists());
    lab.assert_same_tables("out", "clean");
}

#[test]
fn three_shards_merge_to_the_tables_of_one_sweep() {
    let lab = prepared();
    lab.write("e.toml", format!("{SWEEP}[[study]]\nkind = 'line'"));
    lab.ok("run e.toml --out whole");
    let together = [0, 2].map(|shard| {
        lab.command(&format!("run e.toml --out parts --shard {shard}/3"))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    });
    assert!(together.map(|mut shard| shard.wait().unwrap().success()) == [true; 2]);
    let early = lab.call("merge parts");
    assert_eq!(early.code, Some(1));
    assert_has(&early.stderr, &["missing or unfinished: 1/3."]);
    lab.ok("run e.toml --out elsewhere --shard 1/3");
    assert_has(&lab.ok("merge parts elsewhere"), &["0 trained now"]);
    lab.assert_same_tables("whole", "parts");
}

#[test]
fn a_sweep_that_is_killed_twenty_times_ends_with_the_same_tables() {
    let lab = Lab::new();
    lab.write(
        "e.toml",
        "seeds = 6000\nanalysis = [{ kind = 'pca' }]\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 2 }\n\
         optimizer = { kind = 'adam', max_steps = 30 }",
    );
    let started = std::time::Instant::now();
    lab.ok("run e.toml --out undisturbed");
    // The first kill waits for a save, so that there is always something to go on from.
    let mut first = lab.command("run e.toml --out killed").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let whole = started.elapsed().as_secs_f64();
    while store_files(&lab, "killed").is_empty() && first.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    let saved = lab.ok("plan e.toml --out killed");
    let done: usize = saved.lines().find_map(|line| line.trim().strip_suffix(" done")?.parse().ok()).unwrap();
    assert!(done > 0, "{saved}");
    // The moments are spread over a whole sweep's length, so that they fall in training, saving and writing tables.
    let mut generator = autoassoc::api::random::stream(0, "kills");
    for kill in 0..20 {
        let mut child =
            lab.command("run e.toml --out killed").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let share = 0.5 + 0.5 * autoassoc::api::random::normal(&mut generator).tanh();
        std::thread::sleep(Duration::from_secs_f64(whole * share * (0.2 + 0.02 * f64::from(kill))));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let outcome = lab.call("run e.toml --out killed");
    assert!(outcome.code == Some(0) && !outcome.stderr.contains("damaged"), "{}", outcome.stderr);
    let trained = outcome.stdout.split(" trained now").next().and_then(|before| before.rsplit(' ').next());
    assert!(trained.unwrap().parse::<usize>().unwrap() <= 6000 - done, "{}", outcome.stdout);
    lab.assert_same_tables("undisturbed", "killed");
}

#[test]
fn finished_runs_are_saved_while_a_slow_one_goes_on_and_a_second_process_is_refused() {
    let lab = Lab::new();
    let quick = "analysis = []\ndataset = { kind = 'iris' }\nmodel = { bottleneck = 2 }\n\
     optimizer = { kind = 'adam', tolerance = 0.0, max_steps = [1] }";
    lab.write("e.toml", quick.replace("[1]", "[1, 1_000_000_000_000]"));
    let mut endless = lab.command("run e.toml --out out --jobs 1").stderr(Stdio::null()).spawn().unwrap();
    while store_files(&lab, "out").is_empty() && endless.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let second = lab.call("run e.toml --out out");
    endless.kill().unwrap();
    endless.wait().unwrap();
    assert_has(&second.stderr, &["another autoassoc is using out"]);
    assert_eq!(rerun(&lab, quick).1, 0);
}

#[test]
#[cfg(unix)]
fn a_write_that_fails_loses_nothing_that_was_saved() {
    let lab = prepared();
    let before = lab.read("out/runs.csv");
    // A limit on the size of files stands in for a full disk.
    let output = lab.limited("trap '' XFSZ; ulimit -f 8", "run e.toml --out out --set seeds=300");
    assert_eq!(output.code, Some(1));
    assert_has(&output.stderr, &["cannot write", "saved so far are kept"]);
    assert_eq!((lab.read("out/runs.csv"), rerun(&lab, SWEEP).1), (before, 0));
}

#[test]
fn a_changed_image_width_makes_new_pictures() {
    let lab = Lab::new();
    lab.write("own.csv", csv(&dataset(json!({ "kind": "gaussian", "features": 12 }))));
    for width in [3, 6] {
        lab.run(&format!(
            "dataset = {{ kind = 'file', path = 'own.csv', image_width = {width} }}\nmodel = {{ bottleneck = 1 }}\n\
             optimizer = {{ max_steps = 1 }}\nanalysis = {{ kind = 'portrait' }}"
        ));
        assert_eq!(numbers(&lab.table("out/images"), "x").into_iter().fold(0.0, f64::max), f64::from(width - 1));
    }
}

/// A lab with that fixture in its folder `old`.
fn copy_of(name: &str) -> Lab {
    let lab = Lab::new();
    for folder in ["", "store"] {
        let entries = std::fs::read_dir(fixture(name).join(folder)).unwrap().map(Result::unwrap);
        for entry in entries.filter(|entry| entry.path().is_file()) {
            lab.write(&format!("old/{folder}/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
        }
    }
    lab
}

#[test]
fn a_bundle_of_format_1_exports_as_it_did_with_its_images_its_constant_and_its_thresholds() {
    let lab = copy_of("format_1_bundle");
    let earlier = TensorFile::read(&lab.path("old/bundle.safetensors")).unwrap();
    lab.ok(&format!("export old --run {} -o now.safetensors", earlier.required_note::<String>("run_id").unwrap()));
    let mut now = TensorFile::read(&lab.path("now.safetensors")).unwrap();
    assert_has(&now.metadata.remove("training").unwrap(), &["model_per"]);
    assert!(["image_width", "preparation", "member_column"].iter().all(|key| now.metadata.contains_key(*key)));
    assert_eq!((now.metadata, now.tensors), (earlier.metadata, earlier.tensors));
}

#[test]
fn results_and_models_of_format_1_open_whole() {
    let lab = copy_of("format_1");
    let stored = lab.table("old/runs");
    lab.ok("report old");
    lab.ok(&format!("export old --run {} -o exported.safetensors", stored.get("run_id", 0)));
    lab.write("iris.csv", csv(&dataset(json!("iris"))));
    lab.ok("apply exported.safetensors iris.csv -o new.parquet");
    lab.ok("apply old/model.safetensors iris.csv -o old.parquet");
    assert_eq!(lab.table("new"), lab.table("old"));
    let total = ["cost", "validation_cost"].into_iter().map(|column| stored.number(column, 0).unwrap()).sum::<f64>();
    assert!((0.5 * numbers(&lab.table("old"), "score").iter().sum::<f64>() / total - 1.0).abs() < 1e-12);
    // Its numerics are older, so the sweep is trained again beside the stored run, which still exports.
    assert_has(&lab.ok("run old/store/experiment.toml --out old"), &["1 trained now"]);
    lab.ok(&format!("export old --run {} -o again.safetensors", stored.get("run_id", 0)));
    assert!(
        std::fs::read(lab.path("again.safetensors")).unwrap()
            == std::fs::read(lab.path("exported.safetensors")).unwrap()
    );
}

#[test]
fn a_newer_format_is_refused() {
    let lab = copy_of("format_1");
    lab.write(
        "old/manifest.json",
        lab.read("old/manifest.json").replace("\"format_version\": 1", "\"format_version\": 9"),
    );
    lab.write("old/store/format", "autoassoc 9\n");
    let model = std::fs::read(lab.path("old/model.safetensors")).unwrap();
    let version = model.windows(22).position(|window| window == br#""autoassoc_format":"1""#).unwrap() + 20;
    lab.write("newer.safetensors", [&model[..version], b"9", &model[version + 1..]].concat());
    for command in ["report old", "run old/store/experiment.toml --out old", "export old --run c -o m"] {
        assert_has(&lab.refused(command), &["format is 9", "upgrade autoassoc"]);
    }
    assert_has(&lab.refused("apply newer.safetensors x -o y"), &["format is 9", "upgrade autoassoc"]);
}

#[test]
fn defaults_are_those_that_stored_runs_assume() {
    // A run's id leaves out settings at their defaults, so a changed default needs a new NUMERICS_VERSION.
    let catalogue = autoassoc::plugins().catalogue();
    let (version, pinned) = std::fs::read_to_string(fixture("defaults.txt"))
        .unwrap()
        .split_once('\n')
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .unwrap();
    assert_eq!(version, format!("numerics {}", autoassoc::runner::NUMERICS_VERSION));
    for line in pinned.lines() {
        let [family, kind, key, default] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let fields = if kind == "*" { &catalogue[family].common } else { &catalogue[family].kinds[kind].fields };
        assert_eq!(
            fields.iter().find(|field| field.name == key).unwrap().default,
            serde_json::from_str::<serde_json::Value>(default).unwrap(),
            "{line}"
        );
    }
}
