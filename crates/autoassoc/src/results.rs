//! What came of an experiment.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use autoassoc_api::runs::claims;
use autoassoc_api::{Error, Result, Table, Tables, runs, unknown};
use autoassoc_experiment::Plugins;
use autoassoc_questions::MODEL;
use autoassoc_report::{Report, Summary};
use autoassoc_runner::{Finished, Store, Tally};
use autoassoc_tables::{Manifest, Overwrite};
use polars::prelude::DataFrame;

use crate::{Autoencoder, Fitted};

/// An experiment's tables and answers, and the way to its models.
pub struct Results {
    /// What was run, on what and by what, with the schema and the studies' answers.
    pub manifest: Manifest,
    /// Every table in plain cells, as studies and figures see them.
    pub tables: Tables,
    /// How many runs there are, how many were trained just now, and how many failed.
    pub tally: Tally,
    pub(crate) plugins: Arc<Plugins>,
    pub(crate) folder: Option<PathBuf>,
    /// A folder's is read when a model is first asked for.
    store: OnceLock<Result<Store>>,
    /// Once the report is written.
    pub(crate) report: Option<Report>,
}

impl Results {
    pub(crate) fn of(finished: Finished, plugins: &Arc<Plugins>, folder: Option<&Path>) -> Self {
        let Finished { manifest, tables, store, tally } = finished;
        let folder = folder.map(Path::to_owned);
        Self {
            manifest,
            tables,
            tally,
            plugins: plugins.clone(),
            folder,
            store: OnceLock::from(Ok(store)),
            report: None,
        }
    }

    pub(crate) fn read(folder: &Path, plugins: &Arc<Plugins>) -> Result<Self> {
        let mut manifest = Manifest::read(folder)?;
        let mut tables =
            Tables::new(manifest.schema.clone().unwrap_or_default(), manifest.read_table(folder, runs::TABLE)?);
        tables.select_by.clone_from(&manifest.select_by);
        tables.show.clone_from(&manifest.show);
        for name in manifest.tables.iter().filter(|name| *name != runs::TABLE) {
            let table = manifest.read_table(folder, name)?;
            if table.height() > 0 {
                tables.insert(name, table);
            }
        }
        if manifest.schema.is_none() {
            crate::migration::add_schema(&mut manifest, &mut tables, plugins)?;
        }
        let tally = Tally::of(&tables, 0);
        let folder = Some(folder.to_owned());
        Ok(Self { manifest, tables, tally, plugins: plugins.clone(), folder, store: OnceLock::new(), report: None })
    }

    /// A row for each run, with its settings, costs and findings.
    pub fn runs(&self) -> Result<DataFrame> {
        self.table(runs::TABLE)
    }

    /// The table of that name, such as `curves` or `comparison`. The error lists those that there are.
    pub fn table(&self, name: &str) -> Result<DataFrame> {
        let known = || self.tables.iter().map(|(name, _)| name);
        autoassoc_tables::data_frame(
            self.tables.table(name).ok_or_else(|| Error::input(unknown("table", name, known())))?,
        )
    }

    /// A row for each configuration, with its medians.
    pub fn summary(&self) -> Result<DataFrame> {
        autoassoc_tables::data_frame(&self.summary_table())
    }

    /// The same in plain cells.
    pub fn summary_table(&self) -> Table {
        Summary::of(&self.tables).full
    }

    /// The answer in sentences: one for each dataset, and for several a last one about all.
    pub fn conclusions(&self) -> Vec<String> {
        self.manifest.conclusions()
    }

    /// Whether no run failed, and every check holds.
    pub fn passed(&self) -> bool {
        let holds = |checks: &Table| (0..checks.height()).all(|row| checks.is(claims::PASSED, row));
        self.tally.failed == 0 && self.tables.table(claims::TABLE).is_none_or(holds)
    }

    /// The model of the run whose id starts so; with `model_per`, its whole bundle.
    pub fn model(&self, run_id: &str) -> Result<Autoencoder> {
        let store = self.store()?;
        Ok(self.with_findings(store.model(store.find(run_id)?, &self.plugins.parts)?))
    }

    /// One of its runs' models, with that run's row of `runs`.
    pub(crate) fn with_findings(&self, model: Fitted) -> Autoencoder {
        let run = model.run_id().and_then(|id| self.tables.run_of(&id.into()));
        let findings = run.into_iter().flat_map(|run| self.tables.runs.row(run));
        Autoencoder { findings: findings.map(|(name, cell)| (name.to_owned(), cell)).collect(), model }
    }

    pub(crate) fn store(&self) -> Result<&Store> {
        let read = || self.folder.as_deref().map_or_else(|| Ok(Store::default()), Store::read);
        self.store.get_or_init(read).as_ref().map_err(Clone::clone)
    }

    /// The model that `compare` or `detect` saved in the folder, if the tables no longer have its run.
    pub fn outdated_model(&self) -> Option<PathBuf> {
        let path = self.folder.as_ref()?.join(MODEL);
        let id: String = autoassoc_core::TensorFile::read(&path).ok()?.note("run_id").ok()??;
        self.tables.run_of(&id.into()).is_none().then_some(path)
    }

    /// The first screen of the report, as a piece of HTML for a notebook.
    pub fn answer_html(&self) -> String {
        autoassoc_report::answer_html(&self.manifest, &self.tables, &self.plugins.figures)
    }

    /// Where the report's page is, if there is a folder.
    pub fn page(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(autoassoc_report::PAGE))
    }

    /// Writes the report into the folder, if there is one.
    pub(crate) fn reported(mut self, overwrite: &Overwrite) -> Result<Self> {
        let write =
            |folder| autoassoc_report::write(folder, &self.manifest, &self.tables, &self.plugins.figures, overwrite);
        self.report = self.folder.as_deref().map(write).transpose()?;
        Ok(self)
    }
}
