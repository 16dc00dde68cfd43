//! Mistakes are refused before any training, with the place and the fix.

use proptest::prelude::*;

use crate::support::{Lab, assert_has, seeded};

const VALID: &str = "seeds = 2\n[[dataset]]\nkind = 'iris'\n[[model]]\nbottleneck = 2\n[[optimizer]]\nkind = 'adam'\n";

#[test]
fn each_mistake_is_named_with_its_line() {
    let cases: [(&str, &str, &[&str]); 28] = [
        ("seeds", "seed", &["e.toml:1", "did you mean `seeds`"]),
        ("seeds = 2", "seeds = 0", &["e.toml:1", "at least 1"]),
        ("seeds = 2", "seeds = 3_000_000", &["e.toml:1", "limit"]),
        ("seeds = 2", "name = '../up'", &["e.toml:1", "no slash"]),
        ("seeds = 2", "include = 'e.toml'", &["e.toml:1", "includes itself"]),
        ("seeds = 2", "include = 'gone.toml'", &["e.toml:1", "gone.toml"]),
        ("seeds = 2", "show = ['cots']", &["e.toml:1", "did you mean `cost`"]),
        ("'iris'", "'irsi'", &["e.toml:3", "did you mean `iris`"]),
        ("'iris'", "iris", &["e.toml:3", "kind = iris"]),
        ("'iris'", "'file'\npath = 'gone.csv'", &["e.toml:4", "gone.csv"]),
        ("'iris'", "'iris'\nscale = 'standardize'", &["e.toml:4", "did you mean `standard`"]),
        ("'iris'", "'iris'\ntest_fraction = 1.0", &["e.toml:4", "below 1"]),
        ("'iris'", "'iris'\ntest_fraction = 0.999", &["e.toml:4", "leaves none"]),
        ("'iris'", "'iris'\nnormal = 'setosaa'", &["e.toml:4", "did you mean `setosa`"]),
        ("'iris'", "'gaussian'\nrows = 1_000_000_000_000", &["limit"]),
        ("bottleneck = 2", "botleneck = 2", &["e.toml:5", "did you mean `bottleneck`"]),
        ("bottleneck = 2", "bias = true", &["e.toml:4", "needs the key `bottleneck`"]),
        ("= 2\n[[o", "= '2'\n[[o", &["e.toml:5", "whole number"]),
        ("= 2\n[[o", "= []\n[[o", &["e.toml:5", "empty axis"]),
        ("= 2\n[[o", "= 0\n[[o", &["e.toml:5", "at least 1"]),
        ("= 2\n[[o", "= 1_000_000_000_000\n[[o", &["e.toml:5", "limit"]),
        ("= 2\n[[o", "= 2\nhidden = 8\n[[o", &["e.toml:6", "write [8]"]),
        ("= 2\n[[o", "= 2\nactivation = 'sigmiod'\n[[o", &["e.toml:6", "did you mean `sigmoid`"]),
        ("= 2\n[[o", "= 2\noutput = 'sigmoid'\n[[o", &["e.toml:6", "scale = \"minmax\""]),
        ("= 2\n[[o", "= 2\ninit = { kind = 'explicit', weights = [1] }\n[[o", &["e.toml:6", "needs 22"]),
        ("'adam'", "'adam'\nlr = nan", &["e.toml:8", "not finite"]),
        ("'adam'", "'lbfgs'\nlr = 0.1", &["e.toml:8", "unknown key for optimizer lbfgs"]),
        ("'adam'", "'svd'", &["nothing is left to run", "linear network"]),
    ];
    let lab = Lab::new();
    for (from, to, expected) in cases {
        lab.write("e.toml", VALID.replacen(from, to, 1));
        assert_has(&lab.refused("run e.toml"), expected);
        assert!(!lab.path("results").exists());
    }
}

#[test]
fn all_of_a_files_mistakes_are_shown_at_once() {
    let lab = Lab::new();
    let cases: [(&str, &[&str]); 4] = [
        (
            "lr = 1\n[[dataset]]\nkind = 'iris'\nscale = 'std'\n[[model]]\nbottleneck = [0, 'a']\n\
             activation = 'tan'\nseeds = 3\n\
             delta = 2\n[[optimizer]]\nkind = 'adam'\nlr = -1\nbeta1 = nan\nweight_decay = 1\nmemory = 3\n\
             [[analysis]]\nkind = ['census', 'kernel_pca']",
            &[
                "e.toml:1: unknown key `lr`; it belongs in [[optimizer]]",
                "e.toml:4: unknown scale `std`. Valid: standard",
                "e.toml:6: `bottleneck` must be at least 1",
                "e.toml:6: `bottleneck` must be a whole number",
                "e.toml:7: unknown activation `tan`; did you mean `tanh`?",
                "`seeds`; it belongs at the top of the file",
                "`delta`; it belongs within the cost",
                "e.toml:12: `lr` must be above 0",
                "e.toml:13: `beta1` = nan is not finite",
                "`weight_decay`; it belongs in [[model]]",
                "`memory`; it belongs to lbfgs, varpro",
                "`census`; it belongs in [[study]]",
                "`kernel_pca`. Valid:",
            ],
        ),
        ("seeds = two\n[[dataset]]\nkind = iris\n", &["e.toml:1:", "e.toml:3:"]),
        ("dataset = { kind = 'file', path = ['a.csv', 'b.csv'] }\nmodel = { bottleneck = 1 }", &["a.csv", "b.csv"]),
        (
            "dataset = { kind = 'file', path = 'bad.csv' }\nmodel = { bottleneck = 1 }",
            &["Row 5 has another", "row 4: `y`"],
        ),
    ];
    lab.write("bad.csv", "a,b\n1,2\nx,4\n5,y\nx,8\n9,1\n3,3\n");
    for (experiment, expected) in cases {
        lab.write("e.toml", experiment);
        let printed = lab.refused("plan e.toml");
        assert_has(&printed, expected);
        assert_eq!(printed.lines().count(), expected.len(), "{printed}");
    }
}

#[test]
fn mistakes_on_the_command_line_are_named_too() {
    let lab = Lab::new();
    lab.write("e.toml", VALID);
    assert_has(&lab.refused("run e.toml --set model.bias=maybe"), &["--set model.bias=maybe", "true or false"]);
    assert_has(&lab.refused("run e.toml --set modle.bias=true"), &["did you mean `model`"]);
    assert_has(&lab.refused("run e.toml --shard 3/3"), &["I/N"]);
    assert_has(&lab.refused("run e.toml --expect-plan 0"), &["has changed"]);
    assert_has(&lab.refused("run e.toml --out e.toml"), &["is a file"]);
    assert_has(&lab.refused("run gone.toml"), &["gone.toml"]);
    assert_has(&lab.refused("report ."), &["results folder"]);
    assert_has(&lab.refused("merge ."), &["not a results folder"]);
}

#[test]
fn a_sweep_past_the_limit_is_refused_before_it_is_expanded() {
    let lab = Lab::new();
    let axis = "{ from = 0.1, to = 0.9, steps = 100000 }";
    lab.write("e.toml", format!("{VALID}lr = {axis}\nbeta1 = {axis}\nbeta2 = {axis}"));
    assert_has(&lab.refused("plan e.toml"), &["e.toml:6", "limit"]);
}

#[test]
fn an_experiment_as_editors_save_it_is_the_same_plan() {
    let lab = Lab::new();
    let plan = |bytes: Vec<u8>| {
        lab.write("e.toml", bytes);
        lab.ok("plan e.toml")
    };
    let windows = format!("\u{feff}{}", VALID.replace('\n', "\r\n"));
    let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!([windows.into_bytes(), utf_16].into_iter().all(|bytes| plan(bytes) == plan(VALID.into())));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_value_of_any_setting_causes_a_panic(choice in any::<prop::sample::Index>(), value in prop::sample::select(&[
        "0", "-1", "1", "1e300", "1e-300", "9223372036854775807", "''", "'label'", "true",
        "[]", "[[]]", "[0]", "[[1, 2], [3]]", "[[[1]]]", "{}", "{ from = 1, to = 0 }",
    ][..])) {
        let (lab, plugins) = (Lab::new(), autoassoc::plugins());
        let catalogue = plugins.catalogue();
        let settings: Vec<_> = ["dataset", "model", "optimizer", "analysis", "study"].into_iter().flat_map(|family| {
            let schema = &catalogue[family];
            schema.kinds.iter().flat_map(move |(kind, own)| {
                own.fields.iter().chain(&schema.common).map(move |field| (family, kind, &field.name))
            })
        }).filter(|(_, _, key)| !["max_steps", "products", "rows"].contains(&key.as_str())).collect();
        let (family, kind, key) = choice.get(&settings);
        lab.write("e.toml", "dataset = { kind = 'helix' }\nmodel = { bottleneck = 1, activation = 'identity' }\n\
         optimizer = { max_steps = 3 }");
        let (kind, setting) = (format!("{family}.kind={kind}"), format!("{family}.{key}={value}"));
        let output = lab.command("run e.toml").args(["--set", &kind, "--set", &setting]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_orderly = matches!(output.status.code(), Some(0..=2)) && !stderr.contains("panicked");
        prop_assert!(is_orderly, "{kind} {setting}: {stderr}");
    }
}
