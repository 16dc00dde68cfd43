//! One chart as data. Nothing here knows how it is drawn.

use autoassoc_api::{Cell, Table, row};

/// Colours by Okabe and Ito and by Paul Tol, which the colour-blind can tell apart. The first is for linear networks.
pub const PALETTE: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#332288", "#e69f00", "#56b4e9", "#882255", "#999933", "#777777"];
/// For theory and baselines.
pub const BLACK: &str = "#222222";
/// For data that belongs to no network.
pub const GREY: &str = "#999999";

/// How values are laid along an axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    /// In proportion.
    Linear,
    /// In proportion, down to this value. Any below it are marked at the edge.
    From(f64),
    /// Whole numbers, with no ticks between them.
    Count,
    /// Logarithmic, with a floor for zeros. Values that span too little for that get a linear scale.
    Log,
    /// Logarithmic on both sides of a linear stretch, which reaches this power of ten.
    Symmetric(i32),
    /// Probabilities as normal deviates.
    Probit,
    /// A name at each of 0, 1, ….
    Names(Vec<String>),
}

/// An axis of a chart. Its range follows from the values.
#[derive(Clone, Debug)]
pub struct Axis {
    /// What it measures. This is also its column in the chart's CSV.
    pub label: String,
    /// How values are laid along it.
    pub scale: Scale,
}

impl Axis {
    /// An axis with any scale.
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale }
    }

    /// An axis in proportion.
    pub fn linear(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Linear)
    }

    /// A logarithmic axis.
    pub fn log(label: impl Into<String>) -> Self {
        Self::new(label, Scale::Log)
    }

    fn cell(&self, value: f64) -> Cell {
        match &self.scale {
            Scale::Names(names) => names.get(value.round() as usize).map(String::as_str).into(),
            _ => value.into(),
        }
    }
}

/// How a series is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// A solid line through the points.
    Line,
    /// A dashed line, for theory and baselines.
    Dashed,
    /// A dot at each point.
    Dots,
    /// Small, faint dots, where there are many.
    Cloud,
    /// A line, with a dot at each point.
    LineWithDots,
    /// Each point is a length and the place of a name along y. The bars of several series are stacked.
    Bars,
    /// One dot with an error bar along x, between these two values.
    IntervalX(f64, f64),
    /// One dot with an error bar along y, between these two values.
    IntervalY(f64, f64),
}

/// Points that are drawn alike.
#[derive(Clone, Debug)]
pub struct Series {
    /// Its entry in the legend. Several series may share one, and an empty one has none.
    pub label: String,
    /// A colour as CSS writes it, such as one of [`PALETTE`].
    pub colour: &'static str,
    /// How it is drawn.
    pub style: Style,
    /// The points as (x, y), all finite.
    pub points: Vec<(f64, f64)>,
    /// A value for each dot, which the chart's [`ColourBar`] turns into its colour; empty if all have one colour.
    pub shades: Vec<f64>,
}

impl Series {
    /// A series of those of the `points` that are finite.
    pub fn new(
        label: impl Into<String>,
        colour: &'static str,
        style: Style,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        Self { label: label.into(), colour, style, points, shades: vec![] }
    }

    /// Small dots at (x, y), each with the value that colours it.
    pub fn shaded(dots: impl IntoIterator<Item = ((f64, f64), f64)>) -> Self {
        let (points, shades) = dots.into_iter().filter(|((x, y), shade)| (x + y + shade).is_finite()).unzip();
        Self { label: String::new(), colour: GREY, style: Style::Cloud, points, shades }
    }
}

/// Values on a grid, behind the series. The axes then span the grid.
#[derive(Clone, Debug)]
pub struct Field {
    /// What the values are.
    pub label: String,
    /// Where its columns lie, in order.
    pub xs: Vec<f64>,
    /// Where its rows lie, in order.
    pub ys: Vec<f64>,
    /// A row for each of `ys`, with a value for each of `xs`.
    pub values: Vec<Vec<f64>>,
    /// How the values are shown.
    pub look: Look,
}

/// How a [`Field`] is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// Bands between contours.
    Contours,
    /// Square pixels, from black to white.
    Image,
    /// Cells in the colours of the chart's [`ColourBar`], on a plot that is this many times as wide as it is high.
    /// A cell that is NaN is masked.
    Map(f64),
}

/// How values become colours.
#[derive(Clone, Debug)]
pub struct ColourBar {
    /// What the values are.
    pub label: String,
    /// The values at its two ends.
    pub range: (f64, f64),
    /// Whether it runs from blue through white to red, for differences. Otherwise it runs from dark to light.
    pub is_diverging: bool,
}

impl ColourBar {
    /// One that spans these values.
    pub fn spanning(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let widen = |(least, greatest): (f64, f64), value: f64| (least.min(value), greatest.max(value));
        let range = values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen);
        Self { label: label.into(), range, is_diverging: false }
    }

    /// One that has white at 0, and reaches the largest of these values on both sides.
    pub fn diverging(label: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let reach = values.into_iter().map(f64::abs).fold(0.0, f64::max);
        Self { label: label.into(), range: (-reach, reach), is_diverging: true }
    }
}

/// One picture of the report.
#[derive(Clone, Debug)]
pub struct Chart {
    /// What its files' names start with; by default the name of the figure that made it. A number is added.
    pub stem: Option<String>,
    /// What it is of, above it.
    pub title: String,
    /// How to read it, below it.
    pub caption: String,
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// What is drawn, the last on top.
    pub series: Vec<Series>,
    /// What is drawn behind the series.
    pub field: Option<Field>,
    /// What colours a map or shaded dots. It also sets the black and the white of an image.
    pub colour_bar: Option<ColourBar>,
    /// If there are any, these charts are drawn in its place, line by line.
    pub panels: Vec<Chart>,
    /// How many of those stand side by side.
    pub columns: usize,
    /// Whether a unit is as long on both axes, so that shapes are kept.
    pub has_equal_units: bool,
    /// The dataset in whose section it goes; [`View::draw`](crate::View::draw) sets it.
    pub dataset: Option<String>,
}

impl Chart {
    /// A chart of series alone.
    pub fn new(title: impl Into<String>, caption: impl Into<String>, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self {
            stem: None,
            title: title.into(),
            caption: caption.into(),
            x,
            y,
            series,
            field: None,
            colour_bar: None,
            panels: vec![],
            columns: 1,
            has_equal_units: false,
            dataset: None,
        }
    }

    /// One picture of several `panels`, of which that many `columns` stand side by side. They share the last one's legend.
    pub fn of_panels(title: impl Into<String>, caption: impl Into<String>, panels: Vec<Self>, columns: usize) -> Self {
        Self { panels, columns, ..Self::new(title, caption, Axis::linear(""), Axis::linear(""), vec![]) }
    }

    /// Whether it would show no more than one dot or one name, which a sentence says better. The report leaves it out.
    pub fn is_trivial(&self) -> bool {
        if !self.panels.is_empty() {
            return self.panels.iter().all(Self::is_trivial);
        }
        let mut points = self.series.iter().flat_map(|series| &series.points);
        let is_one_point = points.next().is_none_or(|first| points.all(|point| point == first));
        let is_one_name = |axis: &Axis| matches!(&axis.scale, Scale::Names(names) if names.len() < 2);
        self.field.is_none() && (is_one_point || is_one_name(&self.x) || is_one_name(&self.y))
    }

    /// What is drawn, as the table that goes beside the picture.
    pub fn data(&self) -> Table {
        let mut table = Table::default();
        for (panel, number) in self.panels.iter().zip(1_usize..) {
            let name = if panel.title.is_empty() { number.to_string() } else { panel.title.clone() };
            table.append(&row!["panel" => name], &panel.data());
        }
        let [x, y] =
            [(&self.x, "x"), (&self.y, "y")].map(|(axis, bare)| if axis.label.is_empty() { bare } else { &axis.label });
        for (piece, series) in self.series.iter().enumerate() {
            let interval = match series.style {
                Style::IntervalX(low, high) | Style::IntervalY(low, high) => row!["low" => low, "high" => high].into(),
                _ => vec![],
            };
            for (index, &(across, up)) in series.points.iter().enumerate() {
                let shade = series.shades.get(index).map(|&shade| ("shade", shade.into()));
                let names = row!["series" => series.label.as_str(), "piece" => piece];
                let place = row![x => self.x.cell(across), y => self.y.cell(up)];
                table.push(names.into_iter().chain(place).chain(interval.clone()).chain(shade));
            }
        }
        if let Some(field) = &self.field {
            for (values, &up) in field.values.iter().zip(&field.ys) {
                for (&value, &across) in values.iter().zip(&field.xs) {
                    table.push(row!["series" => field.label.as_str(), x => across, y => up, "value" => value]);
                }
            }
        }
        table
    }
}

/// The charts of one figure.
#[derive(Default)]
pub struct Drawing {
    /// The charts, in their order on the page.
    pub charts: Vec<Chart>,
    /// How many more there would be if there were room. The report says so.
    pub omitted: usize,
}
