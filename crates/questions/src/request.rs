//! A question about some data, as it is asked.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Dataset, Result, Tables};
use autoassoc_core::ModelParts;
use autoassoc_data::Frame;
use autoassoc_experiment::{Block, Design};
use autoassoc_model::Fitted;
use autoassoc_runner::{Plan, Planner, Store};
use serde::Serialize;

use crate::source::{self, Source};
use crate::subject::Subject;

/// How one question is answered: which splits, candidates and budgets its experiment has.
pub trait Policy: Clone + Default {
    /// The question in words. It is the experiment's description, by which its folder is known again.
    const QUESTION: &str;

    /// Completes the subjects' settings, and returns the experiment without its name and its datasets.
    fn design(&self, subjects: &mut [Subject]) -> Result<Design>;

    /// Whether no other experiment follows that one.
    fn is_last(&self, _design: &Design) -> bool {
        true
    }

    /// The experiment that follows one which gave these `tables`, and is not the last. Its runs so far are kept.
    fn follow_up(&self, design: &Design, _tables: &Tables, _subjects: &mut [Subject]) -> Design {
        design.clone()
    }

    /// What is saved for a subject; `None` if all of its runs failed.
    fn models(&self, outcome: &Outcome, subject: &Subject) -> Result<Option<Models>>;
}

/// What is saved for one subject.
pub struct Models {
    /// The answer.
    pub model: Fitted,
    /// For a comparison, the best plain network.
    pub network: Option<Fitted>,
    /// For a comparison, the winner at each bottleneck, from the narrowest.
    pub by_bottleneck: Vec<Fitted>,
}

/// What came of a policy's experiment.
pub struct Outcome<'a> {
    /// What was run.
    pub plan: &'a Plan,
    /// Its tables.
    pub tables: &'a Tables,
    /// Its runs' weights.
    pub store: &'a Store,
    /// What its models are made of.
    pub parts: &'a ModelParts,
}

/// Some data, and the policy by which a question about it is answered.
#[derive(Clone, Default)]
pub struct Request<P> {
    sources: Vec<Source>,
    /// The keys of `[[dataset]]` that hold for all of the data.
    options: Block,
    /// How it is answered.
    pub policy: P,
}

impl<P: Policy> Request<P> {
    /// A request with no data yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a data file, or if there is no such file the bundled dataset of that name. Each gets its own model.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.push(Source::Named(path.into()));
        self
    }

    /// Adds a dataset that is in memory.
    pub fn data(mut self, name: &str, dataset: Dataset) -> Self {
        self.sources.push(Source::InMemory(name.to_owned(), Arc::new(dataset)));
        self
    }

    /// Adds columns that are in memory, and are read as a file's are.
    pub fn frame(mut self, name: &str, frame: Frame) -> Self {
        self.sources.push(Source::Frame(name.to_owned(), frame));
        self
    }

    /// Sets a key of `[[dataset]]`, such as `label`, `scale` or `window`, for all of the data.
    pub fn set(self, key: &str, value: impl Serialize) -> Self {
        Self { options: self.options.set(key, value), ..self }
    }

    /// As [`set`](Self::set), for every key of a block.
    pub fn set_all(self, keys: &Block) -> Self {
        Self { options: self.options.with(keys), ..self }
    }

    /// Where its results go unless the caller says: `results/NAME`.
    pub fn default_folder(&self) -> PathBuf {
        Path::new("results").join(self.name())
    }

    /// Reads the data, designs the experiment for it, and plans that.
    pub fn plan(&self, planner: &mut Planner) -> Result<(Plan, Vec<Subject>)> {
        let mut subjects = source::read(&self.sources, &self.options, planner)?;
        let mut design = self.policy.design(&mut subjects)?;
        design.heading.name = Some(self.name());
        design.heading.description = Some(P::QUESTION.into());
        design.datasets = subjects.iter().map(Subject::block).collect();
        Ok((plan_for(design, &subjects, planner)?, subjects))
    }

    /// The datasets' names, joined.
    fn name(&self) -> String {
        const MOST_JOINED: usize = 4;
        let joined = match &source::names(&self.sources)[..] {
            [first, rest @ ..] if rest.len() >= MOST_JOINED => format!("{first}+{}", rest.len()),
            names => names.join("+"),
        };
        match joined.replace(['/', '\\'], "_").trim_start_matches('.') {
            "" => "data".into(),
            name => name.into(),
        }
    }
}

/// The plan of a policy's design, with what the policy has noted of the subjects.
pub fn plan_for(design: Design, subjects: &[Subject], planner: &mut Planner) -> Result<Plan> {
    let mut plan = Plan::of(design.expand(planner.plugins)?, planner)?;
    for subject in subjects {
        subject.notes.iter().for_each(|note| plan.note(&subject.name, note));
    }
    Ok(plan)
}
