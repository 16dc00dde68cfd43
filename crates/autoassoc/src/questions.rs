//! `compare` and `detect`: a request is planned, run like any experiment, and its models are saved.

use std::path::{Path, PathBuf};

use autoassoc_api::Result;
use autoassoc_model::Fitted;
use autoassoc_questions::{Compare, Detect, Models, Outcome, OwnFiles, Policy, Request, Subject, plan_for};
use autoassoc_runner::{Planner, Store};

use crate::lab::{Lab, Prepared};
use crate::results::Results;
use crate::views::{Autoencoder, Detector};

/// A request whose data has been read and whose folder has been checked, with nothing trained yet.
pub struct Asked<'a, P> {
    pub prepared: Prepared,
    policy: P,
    pub subjects: Vec<Subject>,
    planner: Planner<'a>,
    command: &'a str,
    folder: Option<(PathBuf, OwnFiles)>,
}

/// What came of [`Lab::compare`] or [`Lab::detect`].
pub struct Answered<Model> {
    /// Its tables and its answer.
    pub results: Results,
    /// The experiment that was run, as TOML.
    pub experiment: String,
    /// The file that holds it, if there is a folder.
    pub experiment_file: Option<PathBuf>,
    /// A model for each dataset, from one of its splits, unless all of its runs failed.
    pub models: Vec<SavedModel<Model>>,
}

/// What came of a comparison. The table `comparison` has the figures, and a model is the best on validation rows.
pub type Compared = Answered<Autoencoder>;

/// What came of a request for a detector. With test rows, the table `ranking` has it beside the baselines.
pub type Detected = Answered<Detector>;

/// One dataset's model.
pub struct SavedModel<Model> {
    /// The dataset's name.
    pub dataset: String,
    /// Where it was written, if there is a folder.
    pub path: Option<PathBuf>,
    /// The model, or with `model_per` the bundle.
    pub model: Model,
    /// From a comparison, the best plain network on the same split, and where that was written.
    pub network: Option<(Model, Option<PathBuf>)>,
    /// From a comparison, the winner at each bottleneck, from the narrowest, and where that was written.
    pub by_bottleneck: Vec<(Model, Option<PathBuf>)>,
}

impl Lab {
    /// Asks whether nonlinearity helps on the request's data, in memory.
    ///
    /// ```no_run
    /// use autoassoc::{Compare, Lab};
    ///
    /// let request = Compare::new().file("wine.csv").set("label", "cultivar").bottlenecks(&[1, 2]);
    /// println!("{}", Lab::new().compare(&request)?.results.conclusions().join("\n"));
    /// # Ok::<(), autoassoc::Error>(())
    /// ```
    pub fn compare(&self, request: &Compare) -> Result<Compared> {
        self.answer(self.ask("compare", request, None)?, Results::with_findings)
    }

    /// As [`compare`](Self::compare), and writes the tables, the report, the experiment and the models to a folder.
    pub fn compare_in(&self, request: &Compare, folder: impl AsRef<Path>) -> Result<Compared> {
        self.answer(self.ask("compare", request, Some(folder.as_ref()))?, Results::with_findings)
    }

    /// Makes a detector from the request's normal rows, in memory.
    pub fn detect(&self, request: &Detect) -> Result<Detected> {
        self.answer(self.ask("detect", request, None)?, |_, model| Detector(model))
    }

    /// As [`detect`](Self::detect), and writes the tables, the report, the experiment and the detector to a folder.
    pub fn detect_in(&self, request: &Detect, folder: impl AsRef<Path>) -> Result<Detected> {
        self.answer(self.ask("detect", request, Some(folder.as_ref()))?, |_, model| Detector(model))
    }

    /// Reads the data, designs the experiment as that `command` writes it, and checks the folder.
    pub(crate) fn ask<'a, P: Policy>(
        &'a self,
        command: &'a str,
        request: &Request<P>,
        folder: Option<&Path>,
    ) -> Result<Asked<'a, P>> {
        let mut planner = self.planner()?;
        let (plan, subjects) = request.plan(&mut planner)?;
        let policy = request.policy.clone();
        let mut asked = Asked { prepared: Prepared::of(plan), policy, subjects, planner, command, folder: None };
        if let Some(folder) = folder {
            self.check_outputs(&asked.prepared, folder)?;
            let files = OwnFiles::new(folder, command, &asked.prepared.plan, &asked.subjects, &self.overwrite())?;
            asked.prepared.arguments = Some((vec!["run".into(), files.experiment().display().to_string()], vec![]));
            asked.folder = Some((folder.to_owned(), files));
        }
        Ok(asked)
    }

    /// Runs the experiment and any that follow it up, and saves each subject's model, which the caller gets as `view` makes it.
    pub(crate) fn answer<P: Policy, Model>(
        &self,
        asked: Asked<P>,
        view: fn(&Results, Fitted) -> Model,
    ) -> Result<Answered<Model>> {
        let Asked { mut prepared, policy, mut subjects, mut planner, command, folder } = asked;
        let (folder, files) = folder.unzip();
        let (mut store, mut trained) = (Store::default(), 0);
        let mut finished = loop {
            prepared.is_interim = !policy.is_last(&prepared.plan.experiment.design);
            let finished = self.train(&prepared, folder.as_deref(), store)?;
            trained += finished.tally.trained;
            if !prepared.is_interim {
                break finished;
            }
            let design = policy.follow_up(&prepared.plan.experiment.design, &finished.tables, &mut subjects);
            prepared.plan.release_splits();
            (prepared.plan, store) = (plan_for(design, &subjects, &mut planner)?, finished.store);
        };
        finished.tally.trained = trained;
        let results = self.conclude(&prepared, finished, folder.as_deref())?;
        let experiment = format!(
            "# Written by `autoassoc {command}`, which replaces it each time. Copy it to change it, \
             and use `autoassoc run`.\n\n{}",
            prepared.plan.experiment.design.to_toml()?
        );
        let outcome = Outcome {
            plan: &prepared.plan,
            tables: &results.tables,
            store: results.store()?,
            parts: &self.plugins.parts,
        };
        let fitted: Vec<_> = subjects.iter().map(|subject| policy.models(&outcome, subject)).collect::<Result<_>>()?;
        if let Some(files) = &files {
            files.write(&experiment, &fitted)?;
        }
        let mut models = vec![];
        for (index, (subject, fitted)) in subjects.into_iter().zip(fitted).enumerate() {
            let Some(Models { model, network, by_bottleneck }) = fitted else { continue };
            let [path, network_path] = files.as_ref().map_or([None, None], |files| files.models(index).map(Some));
            let network = network.map(|network| (view(&results, network), network_path));
            let with_path = |model: Fitted| {
                let path = files.as_ref().map(|files| files.at_bottleneck(index, model.bottleneck()));
                (view(&results, model), path)
            };
            let by_bottleneck = by_bottleneck.into_iter().map(with_path).collect();
            models.push(SavedModel {
                dataset: subject.name,
                path,
                model: view(&results, model),
                network,
                by_bottleneck,
            });
        }
        Ok(Answered { results, experiment, experiment_file: files.map(|files| files.experiment()), models })
    }
}
