//! Every bundled experiment, and the ledger of their claims.

use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Gather, Result, Table, row, unknown};
use autoassoc_report::markup::aligned;
use autoassoc_report::{Entry, write_ledger};
use autoassoc_runner::{Experiment, Plan, Ruling};
use include_dir::{Dir, include_dir};

use super::{MOST_ROWS, Passed, Program, say};

static EMBEDDED: [(&str, Dir); 2] = [
    ("experiments", include_dir!("$CARGO_MANIFEST_DIR/experiments")),
    ("configs", include_dir!("$CARGO_MANIFEST_DIR/configs")),
];

/// The experiment by which a checkout is known, and whose summary is printed.
const MAIN: &str = "linear_vs_nonlinear";

impl Program {
    pub fn reproduce(
        &self,
        names: &[String],
        out: &Path,
        folder: Option<PathBuf>,
        overrides: &[String],
    ) -> Result<Passed> {
        let scratch =
            tempfile::tempdir().map_err(|cause| Error::failure(format!("cannot make a temporary folder: {cause}")))?;
        let checkout =
            Some(PathBuf::from("experiments")).filter(|folder| folder.join(format!("{MAIN}.toml")).is_file());
        let files = experiment_files(&folder.clone().or(checkout).map_or_else(|| unpack(scratch.path()), Ok)?, names)?;
        // All are checked before any is trained.
        let plan =
            |file: &PathBuf| Plan::new(Experiment::load(file, overrides, &self.plugins)?, &self.plugins, self.jobs);
        let plans = files.iter().map(plan).gather()?;
        let overwrite = self.overwrite.reading(plans.iter().flat_map(|plan| plan.experiment.inputs()));
        autoassoc_report::check_ledger_room(out, &overwrite)?;
        plans.iter().map(|plan| self.check_room(plan, &out.join(&plan.experiment.name))).gather()?;

        let (mut entries, mut rulings, mut failed) = (vec![], vec![], 0);
        for (plan, file) in plans.into_iter().zip(&files) {
            let (name, results) = (plan.experiment.name.clone(), out.join(&plan.experiment.name));
            let (stem, out_text, folder_text) =
                (stem(file), out.to_string_lossy(), folder.as_ref().map(|folder| folder.to_string_lossy()));
            let words = ["reproduce", &stem, "--out", &out_text]
                .into_iter()
                .chain(folder_text.iter().flat_map(|folder| ["--experiments", folder]));
            let options = self.options(words.chain(overrides.iter().flat_map(|set| ["--set", set])));
            let finished = autoassoc_runner::run(&plan, &results, &options)?;
            let report = autoassoc_report::build(&results, &overwrite)?;
            if name == MAIN {
                say(aligned(&report.summary, MOST_ROWS) + "\n" + &report.conclusions.join("\n") + "\n");
            }
            failed += finished.failed;
            entries.push(Entry { name, claims: Ruling::table(&finished.rulings), report });
            rulings.extend(finished.rulings);
        }
        write_ledger(out, &entries, &overwrite)?;
        let passed = rulings.iter().filter(|ruling| ruling.passed).count();
        let failures = if failed > 0 { format!(", and {failed} runs failed") } else { String::new() };
        say(format!(
            "{}\n{passed} of {} checks pass{failures}; ledger: {}",
            ledger(&rulings),
            rulings.len(),
            out.join("report.html").display()
        ));
        Ok(failed == 0 && passed == rulings.len())
    }
}

/// Each claim with its source, above its checks.
pub fn ledger(rulings: &[Ruling]) -> String {
    let mut table = Table::default();
    for claim in rulings.chunk_by(|a, b| a.claim == b.claim) {
        let source = claim[0].source.as_ref().map_or(String::new(), |source| format!(" ({source})"));
        table.push(row!["claim (source)" => format!("{}{source}", claim[0].claim), "measured" => "", "expected" => "", "passed" => ""]);
        for ruling in claim {
            table.push(row![
                "claim (source)" => format!("  {}{}", if ruling.control { "control: " } else { "" }, ruling.check),
                "measured" => ruling.measured.as_str(),
                "expected" => ruling.expected.as_str(),
                "passed" => if ruling.passed { "yes" } else { "NO" },
            ]);
        }
    }
    aligned(&table, usize::MAX)
}

fn unpack(scratch: &Path) -> Result<PathBuf> {
    for (name, contents) in &EMBEDDED {
        let folder = scratch.join(name);
        std::fs::create_dir(&folder)
            .and_then(|()| contents.extract(&folder))
            .map_err(|cause| Error::writing(&folder, cause))?;
    }
    Ok(scratch.join(EMBEDDED[0].0))
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The folder's experiments, or those `names` of them, with the main one first.
fn experiment_files(folder: &Path, names: &[String]) -> Result<Vec<PathBuf>> {
    let entries = std::fs::read_dir(folder).map_err(|cause| Error::reading(folder, cause))?;
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "toml"))
        .collect();
    files.sort_by_key(|file| (stem(file) != MAIN, stem(file)));
    let stems: Vec<String> = files.iter().map(|file| stem(file)).collect();
    if let Some(name) = names.iter().find(|name| !stems.contains(name)) {
        return Err(Error::input(unknown("experiment", name, stems.iter().map(String::as_str))));
    }
    files.retain(|file| names.is_empty() || names.contains(&stem(file)));
    if files.is_empty() { Err(Error::input(format!("{} has no experiments", folder.display()))) } else { Ok(files) }
}
