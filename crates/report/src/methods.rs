//! A paragraph on methods that can be pasted into a paper, from what this experiment really did.

use std::collections::BTreeSet;

use autoassoc_api::{Tables, runs};
use autoassoc_figure::names;
use autoassoc_tables::Manifest;

use crate::markup;

/// Each work as the text cites it, and in full.
const WORKS: [(&str, &str); 12] = [
    (
        "Baldi and Hornik, 1989",
        "P. Baldi and K. Hornik (1989). Neural networks and principal component analysis: learning from examples without local minima. Neural Networks 2, 53–58.",
    ),
    (
        "Broomhead and Lowe, 1988",
        "D. S. Broomhead and D. Lowe (1988). Multivariable functional interpolation and adaptive networks. Complex Systems 2, 321–355.",
    ),
    (
        "Geelen et al., 2023",
        "R. Geelen, S. Wright and K. Willcox (2023). Operator inference for non-intrusive model reduction with quadratic manifolds. Computer Methods in Applied Mechanics and Engineering 403, 115717.",
    ),
    (
        "Hastie and Stuetzle, 1989",
        "T. Hastie and W. Stuetzle (1989). Principal curves. Journal of the American Statistical Association 84, 502–516.",
    ),
    (
        "Kingma and Ba, 2015",
        "D. P. Kingma and J. Ba (2015). Adam: a method for stochastic optimization. International Conference on Learning Representations.",
    ),
    (
        "Kramer, 1991",
        "M. A. Kramer (1991). Nonlinear principal component analysis using autoassociative neural networks. AIChE Journal 37, 233–243.",
    ),
    (
        "Loshchilov and Hutter, 2019",
        "I. Loshchilov and F. Hutter (2019). Decoupled weight decay regularization. International Conference on Learning Representations.",
    ),
    (
        "Nadeau and Bengio, 2003",
        "C. Nadeau and Y. Bengio (2003). Inference for the generalization error. Machine Learning 52, 239–281.",
    ),
    (
        "Prichard and Theiler, 1994",
        "D. Prichard and J. Theiler (1994). Generating surrogate data for time series with several simultaneously measured variables. Physical Review Letters 73, 951–954.",
    ),
    (
        "Schreiber and Schmitz, 2000",
        "T. Schreiber and A. Schmitz (2000). Surrogate time series. Physica D 142, 346–382.",
    ),
    (
        "Schwerdtner and Peherstorfer, 2024",
        "P. Schwerdtner and B. Peherstorfer (2024). Greedy construction of quadratic manifolds for nonlinear dimensionality reduction and nonlinear model reduction. arXiv:2403.06732.",
    ),
    (
        "Tenenbaum et al., 2000",
        "J. B. Tenenbaum, V. de Silva and J. C. Langford (2000). A global geometric framework for nonlinear dimensionality reduction. Science 290, 2319–2323.",
    ),
];

pub struct Methods {
    pub paragraph: String,
    /// The works that it cites.
    pub references: Vec<&'static str>,
}

impl Methods {
    pub fn of(manifest: &Manifest, tables: &Tables) -> Self {
        let mut real = tables.runs.rows();
        real.retain(|&run| tables.surrogate(run).is_none());
        let mut sentences = vec![format!("The models were fitted with autoassoc {}.", manifest.version)];
        sentences.extend(
            names::datasets(tables)
                .iter()
                .take(names::MOST_NAMED)
                .map(|(name, own)| on_data(manifest, tables, name, own)),
        );
        sentences.extend(on_models(tables, &real));
        sentences.extend(on_selection(manifest, tables, &real));
        sentences.extend(manifest.answers.iter().flat_map(|answer| answer.methods.iter().cloned()));
        let paragraph = sentences.join(" ");
        let references =
            WORKS.into_iter().filter(|(cited, _)| paragraph.contains(cited)).map(|(_, full)| full).collect();
        Self { paragraph, references }
    }

    pub fn markdown(&self) -> String {
        let references: String = self.references.iter().map(|work| format!("- {work}\n")).collect();
        let heading = if references.is_empty() { "" } else { "\n## References\n\n" };
        format!("## Methods\n\n{}\n{heading}{references}", markup::markdown_text(&self.paragraph))
    }
}

/// The different values of a column in some runs, in words.
fn values(tables: &Tables, column: &str, own: &[usize]) -> Vec<String> {
    let cells: BTreeSet<_> =
        own.iter().map(|&run| tables.runs.get(column, run)).filter(|cell| !cell.is_null()).collect();
    cells.into_iter().map(|cell| names::legible(cell).brief()).collect()
}

fn listed(items: Vec<String>) -> String {
    names::abridged(items, "others")
}

/// A setting's greatest value in some runs, unless it is off in all of them.
fn greatest(tables: &Tables, column: &str, own: &[usize]) -> Option<f64> {
    tables.runs.numbers(column, own).into_iter().reduce(f64::max).filter(|&most| most > 0.0)
}

fn on_data(manifest: &Manifest, tables: &Tables, name: &str, own: &[usize]) -> String {
    let first = |column: &str| tables.runs.get(column, own[0]);
    let record =
        manifest.datasets.iter().find(|data| Some(data.dataset.as_str()) == first(runs::DATASET.name()).text());
    let notes = record.map_or(&[][..], |data| &data.notes);
    let scaled = match first("dataset_scale").text() {
        None | Some("none") => "left unscaled".to_owned(),
        Some("standard") => "each standardised on the training rows".to_owned(),
        Some("common") => "centred and divided by one common factor from the training rows".to_owned(),
        Some(other) => format!("scaled by the rule \"{other}\""),
    };
    let drawn = match first(runs::SPLIT_METHOD.name()).text() {
        None => None,
        Some("given") => Some("as the data marked them"),
        Some("grouped") => Some("at random, by whole groups,"),
        Some("stratified") => Some("at random, within each class,"),
        Some("blocks") => Some("in blocks of consecutive rows"),
        Some("chronological") => Some("in order of time"),
        Some(_) => Some("at random"),
    };
    let part = |(column, part): (&str, &str)| {
        let sizes = tables.runs.numbers(column, own);
        let about = if sizes.iter().any(|size| *size != sizes[0]) { "about " } else { "" };
        sizes.first().filter(|&&size| size > 0.0).map(|size| format!("{about}{size} for {part}"))
    };
    let parts = [
        (runs::ROWS.name(), "training"),
        (runs::VALIDATION_ROWS.name(), "validation"),
        (runs::TEST_ROWS.name(), "testing"),
    ];
    let parts: Vec<String> = parts.into_iter().filter_map(part).collect();
    let split = match drawn {
        None => format!("All {} rows were used for training.", first(runs::ROWS.name())),
        Some(how) if parts.len() == 1 => {
            format!("Of its rows, {} were chosen {how} for training.", first(runs::ROWS.name()))
        }
        Some(how) => format!("Its rows were divided {how} into {}.", listed(parts)),
    };
    let [seeds, folds] = [runs::SEED.name(), runs::FOLD.name()].map(|column| values(tables, column, own).len());
    let splits = values(tables, runs::DATA_ID.name(), own).len();
    let repeats = match (seeds, folds) {
        (0..=1, 0..=1) => String::new(),
        (0..=1, _) => format!(" This was repeated for each of {folds} folds."),
        (_, 2..) => format!(" This was repeated for {seeds} seeds and {folds} folds."),
        _ if splits > 1 && drawn.is_some() => format!(" This was repeated for {seeds} seeds, each with its own split."),
        _ => format!(" Training was repeated for {seeds} seeds."),
    };
    let features = first(runs::FEATURES.name());
    let rows = match first("dataset_window").number().filter(|&length| length > 1.0) {
        Some(length) => format!("Each row of the dataset {name} was a window of {length} consecutive times, with"),
        None => format!("The dataset {name} has"),
    };
    let mut prepared = String::new();
    if notes.iter().any(|note| note.contains("masked")) {
        prepared += " Cells that are masked in every row were left out.";
    }
    if first("dataset_missing").text() == Some("fill") {
        prepared += " Missing values were filled from the rest of their row, and do not count in the errors.";
    } else if notes.iter().any(|note| note.contains("with missing values")) {
        prepared += " Rows with missing values were left out.";
    }
    if let Some(weights) = [first("dataset_column_weights"), first("dataset_column_weights_path")]
        .into_iter()
        .find(|cell| !cell.is_null() && cell.text() != Some("none"))
    {
        prepared += &format!(" Each feature's squared error was weighted by {}.", names::legible(weights).brief());
    }
    format!("{rows} {features} features, {scaled}.{prepared} {split}{repeats}")
}

fn on_models(tables: &Tables, real: &[usize]) -> Vec<String> {
    let table = &tables.runs;
    let is_trained =
        |run: usize| table.number(runs::STEPS, run) > Some(0.0) && table.text(runs::OPTIMIZER, run) != Some("svd");
    let (trained, methods) = (
        Vec::from_iter(real.iter().copied().filter(|&run| is_trained(run))),
        values(tables, runs::METHOD.name(), real),
    );
    let codes = listed(values(tables, runs::MODEL_BOTTLENECK.name(), real));
    let mut sentences = vec![format!("The number of codes was {}.", codes.replace(" and ", " or "))];
    if !trained.is_empty() {
        let cited = |name: String| match name.as_str() {
            "adam" => "Adam (Kingma and Ba, 2015)".to_owned(),
            "adamw" => "AdamW (Loshchilov and Hutter, 2019)".to_owned(),
            _ => format!("\"{name}\""),
        };
        let optimizers = values(tables, runs::OPTIMIZER.name(), &trained).into_iter().map(cited).collect();
        let units = Some(listed(values(tables, "model_activation", &trained))).filter(|units| !units.is_empty());
        sentences.push(format!(
            "Autoencoders (Kramer, 1991) of the form {}{} were trained with {}, for up to {} steps.",
            listed(values(tables, runs::ARCHITECTURE.name(), &trained)),
            units.map_or(String::new(), |units| format!(", with {units} units,")),
            listed(optimizers),
            table.numbers(runs::STEPS, &trained).into_iter().fold(0.0, f64::max),
        ));
    }
    sentences.extend(on_networks(tables, &trained));
    let solved = [
        ("quadratic", "a quadratic manifold (Geelen et al., 2023; Schwerdtner and Peherstorfer, 2024)"),
        ("radial on network", "a radial basis decoder (Broomhead and Lowe, 1988) on a network's codes"),
        ("radial on pca", "a radial basis decoder on the principal components"),
        ("radial on isomap", "a radial basis decoder on Isomap coordinates (Tenenbaum et al., 2000)"),
    ];
    let solved: Vec<String> = solved
        .into_iter()
        .filter(|(name, _)| methods.iter().any(|own| own == name))
        .map(|(_, words)| words.into())
        .collect();
    if !solved.is_empty() {
        sentences.push(format!("Models fitted by least squares were also tried: {}.", listed(solved)));
    }
    if let Some(steps) = greatest(tables, "model_projection_steps", real) {
        sentences.push(format!(
            "With projection, each row's codes were moved towards the nearest point of the decoder's surface (Hastie and \
             Stuetzle, 1989) by up to {steps} Gauss-Newton steps."
        ));
    }
    if let Some(count) = greatest(tables, "model_components", real) {
        sentences.push(format!(
            "Models were fitted to at most {count} principal components, which form a fixed first and last layer of \
             each network, and their errors include what that discards."
        ));
    }
    sentences
}

/// What the form of the `trained` networks does not show.
fn on_networks(tables: &Tables, trained: &[usize]) -> Option<String> {
    let has = |column: &str, value: &str| values(tables, column, trained).iter().any(|own| own == value);
    let up_to =
        |column: &str, words: &str| greatest(tables, column, trained).map(|most| format!("{words} of up to {most}"));
    let traits = [
        has("model_bottleneck_activation", "identity").then(|| "linear codes".to_owned()),
        greatest(tables, "model_bypass", trained).map(|_| "a linear bypass around each half".to_owned()),
        has("model_init", "pca").then(|| "starts from PCA".to_owned()),
        has("model_init", "geodesic").then(|| "starts from Isomap coordinates".to_owned()),
        up_to("optimizer_noise", "input noise with a standard deviation"),
        up_to("optimizer_decoupled_decay", "decoupled weight decay"),
        up_to("model_weight_decay", "weight decay"),
    ];
    let traits: Vec<String> = traits.into_iter().flatten().collect();
    (!traits.is_empty()).then(|| format!("They used {}.", listed(traits)))
}

fn on_selection(manifest: &Manifest, tables: &Tables, real: &[usize]) -> Option<String> {
    tables.select_by.as_ref()?;
    let basis = match manifest.experiment["select"]["metric"].as_str() {
        Some(metric) if !metric.starts_with("validation") => format!("by \"{metric}\""),
        _ => "on the validation rows".into(),
    };
    let has_race = tables.runs.numbers(runs::RACE_SHARE, real).iter().any(|&share| share < 1.0);
    let race = if has_race { ", after short runs had eliminated the weaker networks" } else { "" };
    Some(format!("For each repeat, the best candidate was chosen {basis}{race}."))
}
