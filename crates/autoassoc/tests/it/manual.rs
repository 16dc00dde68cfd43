//! The manual's commands run and print what it shows, its experiments plan, and its links lead somewhere.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Lab;

/// Lines that build or install, or need Slurm or a GPU. The scripts in `checks` run those.
const ELSEWHERE: [&str; 6] = ["cargo ", "pip ", "examples/plugin", "Cargo.lock", " submit ", "device=wgpu"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.is_file()).chain(["README.md", "results/README.md"].map(|page| root().join(page))).collect()
}

fn shell(lab: &Lab, script: &str) -> String {
    let folder = Path::new(env!("CARGO_BIN_EXE_autoassoc")).parent().unwrap().display();
    let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
    let output =
        Command::new("bash").args(["-ec", script]).env("PATH", path).current_dir(lab.path("")).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Training in f32 differs between processors, so a figure that comes from it may be off by a tenth or by 0.001, and a
/// percentage by three points.
fn is_near(shown: &str, printed: &str) -> bool {
    let figure = |word: &str| word.trim_matches(|c: char| "()±%×,.;:".contains(c)).parse::<f64>().ok();
    let is_count = shown.trim_matches(|c: char| "(),.;:".contains(c)).parse::<u64>().is_ok();
    match figure(shown).zip(figure(printed)).filter(|_| !is_count) {
        Some((wanted, found)) if shown.contains('%') => (found - wanted).abs() <= 3.0,
        // A large factor is a ratio to the little that is left, so only its order holds.
        Some((wanted, found)) if shown.contains('×') => (found / wanted).log10().abs() <= 1.0,
        Some((wanted, found)) => (found - wanted).abs() <= 0.1 * wanted.abs().max(0.01),
        None => false,
    }
}

/// Each word of a line, and whether it is in one of the `columns`, which are counted in characters.
fn words_in<'a>(line: &'a str, columns: &Range<usize>) -> Vec<(&'a str, bool)> {
    let (mut words, mut column) = (vec![], 0);
    for word in line.split(' ') {
        if !word.is_empty() {
            words.push((word, columns.contains(&column)));
        }
        column += word.chars().count() + 1;
    }
    words
}

/// A line that is shown may be only the start of one, and then ends in an ellipsis. Every digit counts, unless the block
/// `is_trained`; even there, whole numbers and PCA's errors do not depend on the processor.
fn is_printed(shown: &str, printed: &str, is_trained: bool) -> bool {
    const EXACT_COLUMN: &str = " linear error";
    let is_id = |word: &str| word.len() == 16 && word.chars().all(|c| c.is_ascii_hexdigit());
    let wanted: Vec<&str> = shown.trim_end_matches('…').split_whitespace().collect();
    let mut exact = 0..0;
    for line in printed.lines() {
        let found = words_in(line, &exact);
        let agrees = |(shown, &(printed, is_exact)): (&&str, &(&str, bool))| {
            *shown == printed || is_id(shown) && is_id(printed) || is_trained && !is_exact && is_near(shown, printed)
        };
        if found.len() >= wanted.len() && wanted.iter().zip(&found).all(agrees) {
            return true;
        }
        if line.is_empty() {
            exact = 0..0;
        } else if let Some((before, _)) = line.split_once(EXACT_COLUMN).filter(|_| line.contains("  ")) {
            exact = before.chars().count()..before.chars().count() + EXACT_COLUMN.len();
        }
    }
    false
}

fn session(lab: &Lab, block: &str, is_trained: bool) {
    for exchange in block.split("$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap();
        let printed = shell(lab, command);
        let missing: Vec<&str> = shown.lines().filter(|line| !is_printed(line, &printed, is_trained)).collect();
        assert!(missing.is_empty(), "no {missing:#?} in:\n{printed}");
    }
}

#[test]
fn a_wrong_digit_passes_only_where_it_comes_from_training() {
    let printed = "rows  linear error  nonlinear error\n 178         0.214            0.171\n";
    assert!(is_printed("178 0.214 0.175", printed, true));
    assert!(!is_printed("178 0.214 0.175", printed, false));
    assert!(!is_printed("178 0.215 0.171", printed, true));
    assert!(!is_printed("177 …", printed, true));
}

/// A block that is only part of an experiment gets the rest.
fn experiment(lab: &Lab, before: &str, block: &str) {
    let rest = [
        ("dataset", "[[dataset]]\nkind = 'iris'\nvalidation_fraction = 0.2\n"),
        ("model", "[[model]]\nbottleneck = 2\nhidden = [[], [16, 8]]\n"),
    ];
    let lacks = |key: &str| !block.contains(&format!("[[{key}]]")) && !block.contains(&format!("{key} = {{"));
    let whole: String =
        [block].into_iter().chain(rest.into_iter().filter(|(key, _)| lacks(key)).map(|(_, text)| text)).collect();
    let name =
        before.rsplit_once("Save this as `").and_then(|(_, rest)| rest.split('`').next()).unwrap_or("block.toml");
    lab.write(name, whole);
    lab.ok(&format!("plan {name}"));
}

#[cfg(unix)]
#[test]
fn every_command_and_experiment_runs() {
    let mut count = 0;
    for page in pages() {
        let (lab, text) = (Lab::new(), std::fs::read_to_string(&page).unwrap());
        std::os::unix::fs::symlink(root().join("crates"), lab.path("crates")).unwrap();
        lab.ok("new sweep.toml");
        for pair in text.split("```").collect::<Vec<_>>().chunks_exact(2) {
            match pair[1].split_once('\n').unwrap() {
                ("sh", block) => {
                    let lines = block.lines().filter(|line| !ELSEWHERE.iter().any(|words| line.contains(words)));
                    shell(&lab, &lines.collect::<Vec<_>>().join("\n"));
                }
                ("console", block) => session(&lab, block, false),
                ("console trained", block) => session(&lab, block, true),
                ("toml", block) if !block.starts_with("[dependencies]") => experiment(&lab, pair[0], block),
                _ => continue,
            }
            count += 1;
        }
    }
    assert!(count > 30, "{count}");
}

#[test]
fn every_link_has_its_file_and_its_heading() {
    let anchor = |heading: &str| {
        heading.trim().to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    for page in pages() {
        for link in
            std::fs::read_to_string(&page).unwrap().split("](").skip(1).filter_map(|rest| rest.split(')').next())
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(link.starts_with("https:") || target.exists(), "{link} in {page:?}");
            let has = |text: String| {
                text.lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading)
            };
            assert!(heading.is_empty() || std::fs::read_to_string(target).is_ok_and(has), "{link} in {page:?}");
        }
    }
}
