//! The claims hold, and can fail.

use autoassoc::polars::prelude::{CsvReadOptions, SerReader};

use crate::support::{Lab, assert_has};

const STALE: &str = "results/record is out of date; run `just record`";

/// Those columns of a CSV file, as text, row by row.
fn cells<const COUNT: usize>(path: std::path::PathBuf, columns: [&str; COUNT]) -> Vec<[String; COUNT]> {
    let options = CsvReadOptions::default().with_infer_schema_length(Some(0));
    let frame = options.try_into_reader_with_file_path(Some(path)).unwrap().finish().unwrap();
    let cell = |name: &str, row: usize| frame[name].str().unwrap().get(row).unwrap_or_default().to_owned();
    (0..frame.height()).map(|row| columns.map(|name| cell(name, row))).collect()
}

fn recorded(name: &str) -> std::path::PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../../results/record", name].iter().collect()
}

/// The record has the same checks with the same verdicts, for the main experiment or for all the others.
fn assert_checks_are_recorded(lab: &Lab, is_main: bool) {
    let columns = ["claim", "source", "check", "expected", "passed"];
    let mut kept = cells(recorded("claims.csv"), columns);
    kept.retain(|[claim, ..]| (claim == "linear_vs_nonlinear") == is_main);
    assert_eq!(cells(lab.path("results/claims.csv"), columns), kept, "{STALE}");
}

#[test]
fn every_claim_holds_from_the_built_in_experiments_and_has_a_control() {
    let lab = Lab::new();
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../experiments")).unwrap();
    let mut claims: Vec<String> =
        folder.map(|entry| entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned()).collect();
    claims.retain(|name| !["linear_vs_nonlinear", "large"].contains(&name.as_str()));
    assert_eq!(claims.len(), 27);
    lab.ok(&format!("reproduce {}", claims.join(" ")));
    let ledger = lab.read("results/claims.csv");
    assert!(ledger.starts_with("claim,source,measured,expected,passed,"));
    for claim in claims {
        let has_control = ledger.lines().any(|line| line.starts_with(&format!("{claim},")) && line.ends_with(",true"));
        assert_eq!(has_control, !["gradient_form", "optimizer_census"].contains(&claim.as_str()), "{claim}");
    }
    assert_checks_are_recorded(&lab, false);
    let page = lab.read("results/report.html");
    assert_eq!(["<figure>", "class=\"formula\"", "Corrected."].map(|part| page.matches(part).count()), [27, 27, 5]);
    assert_eq!(page.matches("<img").count(), 27 + 1 + 2 + 2, "three claims have several panels");
    let chapters =
        ["Linear networks and PCA", "What holds at the end", "What nonlinearity adds", "Where learning gets stuck"];
    assert!(chapters.map(|chapter| page.find(&format!("<h2>{chapter}")).unwrap()).is_sorted());
}

#[test]
fn the_main_experiment_passes_its_checks_on_every_bundled_dataset() {
    let lab = Lab::new();
    let printed = lab.ok("reproduce linear_vs_nonlinear");
    assert_checks_are_recorded(&lab, true);
    let columns = ["dataset", "bottleneck", "model", "finding", "gain", "gain_low", "gain_high"];
    let [now, kept] = [lab.path("results/linear_vs_nonlinear/comparison.csv"), recorded("comparison.csv")]
        .map(|path| cells(path, columns));
    assert_eq!(now.len(), kept.len(), "{STALE}");
    for (now, kept) in now.iter().zip(&kept) {
        // Training in f32 differs between processors, which can turn a finding whose interval ends near 0.
        let [gain, low, high] = [4, 5, 6].map(|column| kept[column].parse::<f64>().unwrap());
        let is_clear = low > 0.03 || high < -0.03 || low < -0.03 && high > 0.03;
        assert!(now[..3] == kept[..3] && (now[3] == kept[3] || !is_clear), "{STALE}: {now:?}");
        assert!((now[4].parse::<f64>().unwrap() - gain).abs() < (high - low).max(0.03), "{STALE}: {now:?}");
    }
    assert_has(
        &printed,
        &["4 of 4 checks pass", "On iris", "On wine", "On breast_cancer", "On digits", "On japanese_vowels"],
    );
}

#[test]
fn a_claim_fails_when_the_science_is_broken() {
    let breakages = [
        ("pca_subspace", "optimizer.trained.max_steps=3"),
        ("decay_recovers_axes", "model.activation=tanh"),
        ("canyon", "optimizer.descent.lr=0.49"),
    ];
    for (claim, breakage) in breakages {
        let lab = Lab::new();
        let outcome = lab.call(&format!("reproduce {claim} --set {breakage}"));
        assert_eq!(outcome.code, Some(1), "{claim}: {}", outcome.stderr);
        assert!(outcome.stdout.contains("NO\n") && lab.read("results/claims.csv").contains(",false,"));
    }
}

#[test]
fn a_check_that_meets_no_rows_or_a_null_fails() {
    let lab = Lab::new();
    let checks = "[[check]]\nname = 'none'\nwhere = { seed = 5 }\ncolumn = 'cost'\nabove = 0\n\
                  [[check]]\nname = 'null'\ncolumn = 'test_cost'\nstatistic = 'max'\nbelow = 1e9";
    lab.write("e.toml", format!("dataset = {{ kind = 'iris' }}\nmodel = {{ bottleneck = 1 }}\n{checks}"));
    assert_eq!(lab.call("run e.toml --out out").code, Some(1));
    assert_has(&lab.read("out/claims.csv"), &["no rows,> 0,false", "null,< 1e9,false"]);
}
