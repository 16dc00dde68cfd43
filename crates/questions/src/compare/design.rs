//! The experiment that answers a request.

use autoassoc_analysis::comparison::CostCurve;
use autoassoc_api::{Error, Gather, Matrix, Result, Spectrum, Tables, TrainingData, random};
use autoassoc_data::Scale;
use autoassoc_experiment::{Block, Design, Heading, ONLY_WITH, Seeds};
use autoassoc_numerics::linalg::add_scaled;

use super::recipe::Recipe;
use super::request::Comparison;
use super::trial::Trial;
use super::{model, surrogates};
use crate::request::{Models, Outcome, Policy};
use crate::subject::Subject;

const LEAST_ROWS: usize = 10;
/// The share of the rows for testing, and the share for validation.
const HELD_OUT: f64 = 0.2;
/// This many columns without names are one quantity.
const FIELD_COLUMNS: usize = 200;
/// No choice depends on a rank above this.
const SKETCH: usize = 512;

impl Policy for Comparison {
    const QUESTION: &str = "Does a nonlinear network beat a linear one on this data?";

    /// Each seed's validation rows choose among the networks, and its test rows judge the choice.
    fn design(&self, subjects: &mut [Subject]) -> Result<Design> {
        let survey = |subject: &mut Subject| {
            choose_scale(subject);
            hold_out(subject).and_then(|()| Survey::of(subject)).map_err(|error| error.within(&subject.name))
        };
        let surveys = subjects.iter_mut().map(survey).gather()?;
        let seeds = self.seeds.or(surveys.iter().map(Survey::seeds).max());
        for (subject, survey) in subjects.iter_mut().zip(surveys) {
            let recipe = Recipe {
                effort: self.effort,
                rows: survey.distinct_rows,
                features: survey.features,
                useful_components: survey.useful_components,
                is_autoassociative: survey.is_autoassociative,
                has_gaps: subject.contents.fills_gaps,
                needs_normalising: subject.needs_normalising(),
            };
            subject.trial = Trial::new(recipe, &self.bottlenecks, survey.rank);
        }
        let design = Design {
            heading: Heading { first_seed: self.first_seed, ..Heading::default() },
            seeds: seeds.map(|count| Seeds::Count(count as u64)),
            analyses: Some(vec![Block::of("pca"), Block::of("errors").set("in_detail", true)]),
            select: Some(self.effort.selection()),
            ..Design::default()
        };
        Ok(with_candidates(design, subjects))
    }

    fn is_last(&self, design: &Design) -> bool {
        !design.studies.is_empty()
    }

    /// Further bottlenecks, then surrogates, and last the pictures of the winners.
    fn follow_up(&self, design: &Design, tables: &Tables, subjects: &mut [Subject]) -> Design {
        let mut is_extended = false;
        for subject in subjects.iter_mut() {
            is_extended |= subject.trial.extend(&CostCurve::of(tables, &model::runs_on(tables, &subject.name)));
        }
        if is_extended {
            return with_candidates(design.clone(), subjects);
        }
        let tested = if self.skips_surrogates { None } else { surrogates::extended(design, tables, subjects) };
        tested.unwrap_or_else(|| Design { studies: vec![Block::of("meaning")], ..design.clone() })
    }

    fn models(&self, outcome: &Outcome, subject: &Subject) -> Result<Option<Models>> {
        model::saved(outcome, subject)
    }
}

/// The `design` with the models and optimizers of each subject's trial.
fn with_candidates(design: Design, subjects: &[Subject]) -> Design {
    let (mut models, mut optimizers, has_several) = (vec![], vec![], subjects.len() > 1);
    for Subject { name, trial, .. } in subjects {
        let dataset = Block::new().set("dataset", Some(name).filter(|_| has_several));
        for model in trial.recipe.models(&trial.bottlenecks) {
            models.push(model.set(ONLY_WITH, Some(&dataset).filter(|_| has_several)));
        }
        for (model, optimizer) in trial.recipe.optimizers() {
            optimizers.push(optimizer.set(ONLY_WITH, dataset.clone().set("model_name", model)));
        }
    }
    Design { models, optimizers: Some(optimizers), ..design }
}

/// Scaling each column of a field by itself would blow up those that hold only round-off.
fn choose_scale(subject: &mut Subject) {
    let names = &subject.contents.feature_names;
    // A number, such as a wavelength or a position, tells columns apart and does not make them different quantities.
    let is_unnamed = |name: &String| name.strip_prefix('x').unwrap_or(name).parse::<f64>().is_ok();
    let is_open = !subject.given.has("scale") && subject.settings.scale != Scale::Common;
    if is_open && names.len() >= FIELD_COLUMNS && names.iter().all(is_unnamed) {
        let count = names.len();
        subject.settings.scale = Scale::Common;
        // They are about the scale too.
        subject.notes.clear();
        subject.notes.push(format!(
            "{count} columns without names are taken as one quantity, such as a field or a spectrum, and get \
             `common` scaling; --scale standard gives each its own"
        ));
    }
}

fn hold_out(subject: &mut Subject) -> Result<()> {
    if let Some(key) = ["normal", "model_per"].into_iter().find(|key| subject.given.has(key)) {
        return Err(Error::input(format!("`{key}` asks which rows are anomalies, which `detect` answers")));
    }
    if let Some(key) =
        ["contaminated", "test_anomalies", "calibration_fraction"].into_iter().find(|key| subject.given.has(key))
    {
        return Err(Error::input(format!("`{key}` does not apply to `compare`; it is for `detect`")));
    }
    subject.hold_out_test_rows(HELD_OUT);
    if !subject.given.has("validation_fraction") && !subject.splitter()?.has_validation() {
        subject.settings.hold_out.validation_fraction = HELD_OUT;
    }
    Ok(())
}

/// What a dataset's first split shows of it.
struct Survey {
    features: usize,
    useful_components: usize,
    is_autoassociative: bool,
    /// The training rows without their copies, which teach a network nothing more.
    distinct_rows: usize,
    cells: usize,
    rank: usize,
}

impl Survey {
    fn of(subject: &Subject) -> Result<Self> {
        let (splitter, dataset) = (subject.splitter()?, &*subject.contents);
        let (count, (features, targets)) = (dataset.features.nrows(), splitter.widths());
        if count < LEAST_ROWS || features < 2 {
            let read = dataset.notes.first().cloned().unwrap_or_else(|| format!("{count} rows, {features} features"));
            let is_cause = |note: &&String| {
                ["left out", "not a feature", "is read as", "--transpose"].iter().any(|words| note.contains(words))
            };
            let losses = dataset.notes.iter().filter(is_cause);
            let read = losses.fold(read, |read, loss| format!("{read}; {loss}"));
            let needs = format!("a comparison needs at least {LEAST_ROWS} rows and 2 features");
            return Err(Error::input(format!("{needs}; it has {read}")));
        }
        let split = splitter.split(&splitter.parts(0)[0])?;
        let sketch = sketch(&split.train);
        let spectrum = sketch.as_ref().unwrap_or(&split.train).spectrum(true)?;
        let rank = spectrum.rank();
        if rank < 2 {
            let cause = "the training rows lie on a line or at one point, which one linear unit reproduces exactly";
            return Err(Error::input(format!("{cause}; there is nothing to compare")));
        }
        let distinct_rows = (split.train.rows() as f64 * splitter.distinct_share()).round() as usize;
        Ok(Self {
            features,
            useful_components: useful_components(spectrum),
            is_autoassociative: targets.is_none(),
            distinct_rows,
            cells: count * features,
            rank,
        })
    }

    /// Larger data has steadier costs, so fewer seeds give as narrow an interval.
    fn seeds(&self) -> usize {
        match self.cells {
            0..=50_000 => 10,
            50_001..=500_000 => 8,
            _ => 5,
        }
    }
}

/// The principal components that hold more than the rounding of single precision, and a margin for new rows.
fn useful_components(spectrum: &Spectrum) -> usize {
    const ROUNDING: f64 = 2e-15;
    let count = (0..spectrum.rank()).take_while(|&count| spectrum.floor(count) > ROUNDING * spectrum.floor(0)).count();
    (count + count / 4).min(spectrum.rank())
}

/// Very many columns added up at random into a few, which keeps the rank and roughly the spectrum; `None` for few.
fn sketch(data: &TrainingData) -> Option<TrainingData> {
    let inputs = data.inputs();
    if inputs.ncols() <= SKETCH {
        return None;
    }
    let (mut sketch, mut generator) = (Matrix::zeros(inputs.nrows(), SKETCH), random::stream(0, "rank"));
    for (index, column) in inputs.col_iter().enumerate() {
        let column = Vec::from_iter(column.iter().copied());
        // Into two, so that a pair of columns that alone vary is not summed into one.
        for place in [index % SKETCH, (index + 1 + index / SKETCH) % SKETCH] {
            add_scaled(sketch.col_as_slice_mut(place), random::normal(&mut generator), &column);
        }
    }
    Some(TrainingData::new(sketch, None))
}
