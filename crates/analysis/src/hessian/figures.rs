use autoassoc_api::{Stop, Tables, runs};
use autoassoc_figure::{
    Axis, BLACK, Chart, Configuration, Drawing, Figure, MOST_PANELS, MOST_ROWS, Scale, Series, Style, View, spaced,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::{VERDICT, eigenvalues};
use super::verdict::Verdict;

/// Outcomes in the order in which they are stacked, with their colours.
const OUTCOMES: [(&str, &str); 10] = [
    (Verdict::GlobalMinimum.name(), "#117733"),
    (Verdict::Minimum.name(), "#44aa99"),
    (Verdict::Linearising.name(), "#88ccee"),
    (Verdict::Saddle.name(), "#cc6677"),
    (Verdict::Plateau.name(), "#aa4499"),
    (Verdict::Collapsed.name(), "#332288"),
    (Verdict::Undetermined.name(), "#ddcc77"),
    (Verdict::NotStationary.name(), "#bbbbbb"),
    (Stop::Diverged.name(), "#882255"),
    (Stop::Failed.name(), BLACK),
];
const OTHER: (&str, &str) = ("other", "#777777");

/// The share of each network's and optimizer's runs that got each verdict.
#[derive(Deserialize, JsonSchema)]
pub struct VerdictsFigure {}

impl Figure for VerdictsFigure {
    fn draw(&self, view: &View) -> Drawing {
        let (tables, all) = (view.tables, view.tables.runs.rows());
        if tables.runs.column(VERDICT).is_none() {
            return Drawing::default();
        }
        let by_model = tables.grouped(&[runs::MODEL], &all);
        let fits_one_chart = tables.grouped(&[runs::OPTIMIZER], &all).len() * by_model.len() <= MOST_ROWS;
        // A few costs or penalties each get a chart, since they decide what there is to converge to.
        let mut settings = tables.settings_of(autoassoc_api::Role::Architecture);
        settings.retain(|name| name != runs::MODEL_BOTTLENECK.name());
        let namer =
            autoassoc_figure::names::Namer::new(autoassoc_figure::names::Networks::of_all(tables), &settings, &all);
        let objectives = tables.grouped(namer.others(), &all);
        let subjects = if (2..=MOST_PANELS / 2).contains(&objectives.len())
            && tables.runs.differs(runs::OPTIMIZER, &all)
            && fits_one_chart
        {
            objectives.into_iter().map(|own| (namer.settings(own[0]), tables.grouped(&[runs::MODEL], &own))).collect()
        } else if fits_one_chart {
            vec![("Where the runs ended".to_owned(), by_model)]
        } else {
            by_model.into_iter().map(|own| (tables.runs.get(runs::MODEL, own[0]).to_string(), vec![own])).collect()
        };
        view.draw(subjects, MOST_PANELS, |(title, models)| Some(verdicts(tables, title, &models)))
    }
}

fn verdicts(tables: &Tables, title: String, models: &[Vec<usize>]) -> Chart {
    let bars = models.iter().flat_map(|own| tables.grouped(&[runs::OPTIMIZER], own)).collect();
    let bars: Vec<Vec<usize>> = spaced(bars, MOST_ROWS).into_iter().rev().collect();
    let class = |run: usize| OUTCOMES.into_iter().find(|(name, _)| tables.outcome(run).text() == Some(name));
    let segments = |outcome: (&str, &'static str)| {
        let percent = |own: &Vec<usize>| {
            let count = own.iter().filter(|&&run| class(run).unwrap_or(OTHER) == outcome).count();
            100.0 * count as f64 / own.len() as f64
        };
        let lengths = bars.iter().zip(0..).map(|(own, place)| (percent(own), f64::from(place)));
        Series::new(outcome.0.replace('_', " "), outcome.1, Style::Bars, lengths.filter(|(length, _)| *length > 0.0))
    };
    let series = OUTCOMES.into_iter().chain([OTHER]).map(segments).collect();
    let name = |own: &Vec<usize>| {
        let [model, optimizer] = [runs::MODEL, runs::OPTIMIZER].map(|column| tables.runs.get(column, own[0]));
        if models.len() > 1 { format!("{model}, {optimizer}") } else { optimizer.to_string() }
    };
    let y = Axis::new("optimizer", Scale::Names(bars.iter().map(name).collect()));
    let caption = "The share of each optimizer's runs that ended in each way, over all other settings.";
    Chart::new(title, caption, Axis::linear("runs (%)"), y, series)
}

/// A dense Hessian's eigenvalues.
#[derive(Deserialize, JsonSchema)]
pub struct SpectrumFigure {}

impl Figure for SpectrumFigure {
    fn draw(&self, view: &View) -> Drawing {
        const MOST_DOTS: usize = 300;
        /// How many powers of ten below the largest eigenvalue the axis turns linear.
        const DECADES: i32 = 9;
        const FEW_DOTS: usize = 40;
        let caption = "The Hessian's eigenvalues at the end of the first seed's run. The objective curves downwards \
            along each one below 0; those at 0 are symmetries or flat directions.";
        view.draw(view.panels_with(eigenvalues::TABLE), MOST_PANELS / 2, |panel| {
            let spectrum = |Configuration { name, colour, runs }: &Configuration| {
                let rows = view.tables.rows_of(eigenvalues::TABLE, runs[0])?;
                let points = spaced(rows.points(eigenvalues::INDEX, eigenvalues::EIGENVALUE), MOST_DOTS);
                Some(Series::new(name, colour, Style::Cloud, points))
            };
            let mut series: Vec<Series> = panel.configurations.iter().filter_map(spectrum).collect();
            if series.iter().all(|series| series.points.len() <= FEW_DOTS) {
                series.iter_mut().for_each(|series| series.style = Style::LineWithDots);
            }
            let sizes = series.iter().flat_map(|series| &series.points).map(|point| point.1.abs());
            let power = sizes.fold(1e-200, f64::max).log10() as i32 - DECADES;
            let y = Axis::new("eigenvalue (symmetric log)", Scale::Symmetric(power));
            Some(Chart::new(panel.title, caption, Axis::new("rank, from the least", Scale::Count), y, series))
        })
    }
}
