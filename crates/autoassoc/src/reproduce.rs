//! Every bundled experiment, and the ledger of their claims.

use std::path::{Path, PathBuf};

use autoassoc_api::runs::claims;
use autoassoc_api::{Error, Gather, Result, Table, unknown};
use autoassoc_report::Entry;

use crate::Experiment;
use crate::{Lab, Prepared, Results};

/// The experiment by which a checkout is known, and which runs first.
const MAIN: &str = "linear_vs_nonlinear";

/// Which bundled experiments to run.
#[derive(Clone, Default)]
pub struct Reproduction {
    /// Only those of these names; all if there are none.
    pub names: Vec<String>,
    /// The folder of experiments; by default a checkout's, or else the built-in copies.
    pub experiments: Option<PathBuf>,
    /// What `--set` would override in every one.
    pub overrides: Vec<String>,
}

/// What came of the bundled experiments.
pub struct Reproduced {
    /// The results of the main one, if it was among them.
    pub main: Option<Results>,
    /// Every check, with the columns of `claims`.
    pub checks: Table,
    /// The runs that failed, in all.
    pub failed_runs: usize,
    /// The ledger's page.
    pub page: PathBuf,
}

impl Lab {
    /// Runs the experiments, each into its own folder within `folder`, and writes the ledger of their claims there.
    pub fn reproduce(&self, request: &Reproduction, folder: &Path) -> Result<Reproduced> {
        let unpacking = |cause| Error::failure(format!("cannot unpack the experiments: {cause}"));
        let scratch = tempfile::tempdir().map_err(unpacking)?;
        let checkout =
            Some(PathBuf::from("experiments")).filter(|folder| folder.join(format!("{MAIN}.toml")).is_file());
        let source = match request.experiments.clone().or(checkout) {
            Some(source) => source,
            None => autoassoc_experiments::unpack(scratch.path()).map_err(unpacking)?,
        };
        // All are checked before any is trained.
        let files = experiment_files(&source, &request.names)?;
        let all = files.iter().map(|file| self.prepare_bundled(request, file, folder)).gather()?;
        let overwrite =
            self.overwrite().reading(all.iter().flat_map(|prepared| prepared.plan.experiment.design.inputs()));
        autoassoc_report::check_ledger_outputs(folder, &overwrite)?;
        let folder_of = |prepared: &Prepared| folder.join(prepared.plan.experiment.design.name());
        all.iter().map(|prepared| self.check_outputs(prepared, &folder_of(prepared))).gather()?;

        let (mut entries, mut main, mut failed_runs) = (vec![], None, 0);
        for prepared in all {
            let mut results = self.execute(&prepared, Some(&folder_of(&prepared)))?;
            failed_runs += results.tally.failed;
            entries.push(Entry {
                name: results.manifest.name.clone(),
                account: results.manifest.account.clone(),
                claims: results.tables.table(claims::TABLE).cloned().unwrap_or_default(),
                conclusions: results.conclusions(),
                pictures: results
                    .report
                    .as_mut()
                    .map(|report| std::mem::take(&mut report.pictures))
                    .unwrap_or_default(),
            });
            main = main.or((results.manifest.name == MAIN).then_some(results));
        }
        let checks = autoassoc_report::write_ledger(folder, &entries, &overwrite)?;
        Ok(Reproduced { main, checks, failed_runs, page: folder.join(autoassoc_report::PAGE) })
    }

    fn prepare_bundled(&self, request: &Reproduction, file: &Path, folder: &Path) -> Result<Prepared> {
        let experiment =
            request.overrides.iter().fold(Experiment::from_file(file), |experiment, set| experiment.assign(set));
        let mut prepared = self.prepare(&experiment)?;
        // The file may be a temporary copy, so the command that repeats it is `reproduce`.
        if let Some((before, _)) = &mut prepared.arguments {
            *before = vec!["reproduce".into(), stem(file), "--out".into(), folder.to_string_lossy().into_owned()];
            before.extend(
                request
                    .experiments
                    .iter()
                    .flat_map(|source| ["--experiments".into(), source.to_string_lossy().into_owned()]),
            );
        }
        Ok(prepared)
    }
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
