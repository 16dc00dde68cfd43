//! A figure as data, and its drawing by kuva.

mod axis;

use autoassoc_api::{Table, row};
use kuva::plot::legend::{LegendEntry, LegendPosition, LegendShape};
use kuva::plot::{ColorMap, ContourPlot, Heatmap, LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use axis::Ruler;
pub use axis::{Axis, Scale};

/// How a series is drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dashed,
    /// A thick line.
    Bar,
    Dots,
    /// Small, faint dots, where there are many.
    Cloud,
    LineWithDots,
}

#[derive(Clone)]
pub struct Series {
    /// Its entry in the legend. Several series may share one, and an empty one has none.
    pub label: String,
    pub colour: &'static str,
    pub style: Style,
    pub points: Vec<(f64, f64)>,
}

impl Series {
    pub fn new(
        label: impl Into<String>,
        colour: &'static str,
        style: Style,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Self {
            label: label.into(),
            colour,
            style,
            points: points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect(),
        }
    }
}

/// Values on a grid, behind the series.
pub struct Field {
    pub label: String,
    pub xs: Vec<f64>,
    pub ys: Vec<f64>,
    /// A row for each of `ys`.
    pub values: Vec<Vec<f64>>,
    pub look: Look,
}

pub enum Look {
    /// Bands between contours.
    Contours,
    /// Grey pixels.
    Image,
}

pub struct Chart {
    /// The kind of figure, as `figure` in an experiment names it.
    pub family: String,
    /// Its files' stem.
    pub name: String,
    pub title: String,
    pub caption: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub field: Option<Field>,
}

/// The most characters of a title, of an entry in the legend, or of a name along an axis.
const LONGEST_NAME: usize = 72;

/// Text that kuva draws as it is, on one line of at most `most` characters.
fn plain(text: &str, most: usize) -> String {
    let mut characters: Vec<char> = crate::markup::printable(text).chars().collect();
    if characters.len() > most {
        // The middle goes, since similar names mostly differ at their ends.
        characters.splice(most / 2..characters.len() + 1 - most.div_ceil(2), ['…']);
    }
    String::from_iter(characters).replace('$', "\\$")
}

impl Chart {
    pub fn new(title: impl Into<String>, caption: impl Into<String>, x: Axis, y: Axis, series: Vec<Series>) -> Self {
        let (family, name, field) = Default::default();
        Self { family, name, title: title.into(), caption: caption.into(), x, y, series, field }
    }

    pub fn is_empty(&self) -> bool {
        self.field.is_none() && self.series.iter().all(|series| series.points.is_empty())
    }

    /// What is drawn, as a table.
    pub fn data(&self) -> Table {
        let (mut table, x, y) = (Table::default(), self.x.label.as_str(), self.y.label.as_str());
        for (index, series) in self.series.iter().enumerate() {
            for &(across, up) in &series.points {
                table.push(row!["series" => series.label.as_str(), "piece" => index, x => Ruler::cell(&self.x, across), y => Ruler::cell(&self.y, up)]);
            }
        }
        if let Some(field) = &self.field {
            for (values, &up) in field.values.iter().zip(&field.ys) {
                values.iter().zip(&field.xs).for_each(|(&value, &across)| {
                    table.push(row!["series" => field.label.as_str(), x => across, y => up, "value" => value])
                });
            }
        }
        table
    }

    pub fn svg(&self) -> String {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let ruler = |axis: &Axis, grid: fn(&Field) -> &Vec<f64>, own: fn(&(f64, f64)) -> f64| {
            let values: Vec<f64> =
                self.field.as_ref().map_or_else(|| points().map(own).collect(), |field| grid(field).clone());
            let mut ruler = Ruler::new(axis, &values);
            if self.field.is_some() {
                ruler.range = (values[0].min(values[values.len() - 1]), values[0].max(values[values.len() - 1]));
            }
            ruler
        };
        let (x, y) =
            (ruler(&self.x, |field| &field.xs, |point| point.0), ruler(&self.y, |field| &field.ys, |point| point.1));
        let mut plots: Vec<Plot> = self.field.iter().map(Field::plot).collect();
        for series in self.series.iter().filter(|series| !series.points.is_empty()) {
            plots.extend(
                series.plots(series.points.iter().map(|&(across, up)| (x.place(across), y.place(up))).collect()),
            );
        }

        let mut layout = Layout::auto_from_plots(&plots)
            .with_width(self.width())
            .with_title(plain(&self.title, LONGEST_NAME))
            .with_title_size(15)
            .with_label_size(14)
            .with_tick_size(13)
            .with_body_size(13)
            .with_x_label(plain(&self.x.label, 60))
            .with_y_label(plain(&self.y.label, 44))
            .with_x_axis_min(x.range.0)
            .with_x_axis_max(x.range.1)
            .with_y_axis_min(y.range.0)
            .with_y_axis_max(y.range.1)
            .with_x_tick_format(x.format())
            .with_y_tick_format(y.format())
            .with_show_grid(self.field.is_none());
        (layout.x_tick_step, layout.y_tick_step) = (x.step, y.step);
        let legend = self.legend();
        let height = match (&self.y.scale, &self.field) {
            (Scale::Names(names), _) => 150.0 + 24.0 * names.len() as f64,
            (_, Some(Field { look: Look::Image, .. })) => 250.0,
            (_, Some(_)) => 500.0,
            _ => 390.0,
        };
        // Long entries each take a line of the legend.
        let per_entry = if legend.iter().any(|entry| entry.label.chars().count() > 32) { 18.0 } else { 10.0 };
        layout = layout.with_height(height + per_entry * legend.len() as f64);
        if !legend.is_empty() {
            layout = layout
                .with_legend_entries(legend)
                .with_legend_position(LegendPosition::OutsideBottomColumns)
                .with_legend_box(false);
        }
        kuva::render_to_svg(plots, layout)
    }

    /// Wider where long names along the side would squeeze the plot.
    fn width(&self) -> f64 {
        let Scale::Names(names) = &self.y.scale else { return 640.0 };
        let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
        640.0 + 6.5 * (longest.clamp(36, LONGEST_NAME) - 36) as f64
    }

    fn legend(&self) -> Vec<LegendEntry> {
        let mut entries: Vec<LegendEntry> = vec![];
        for series in self.series.iter().filter(|series| !series.label.is_empty() && !series.points.is_empty()) {
            let shape = match series.style {
                Style::Dots | Style::Cloud => LegendShape::Circle,
                Style::Bar => LegendShape::Rect,
                _ => LegendShape::Line,
            };
            let (label, dasharray) =
                (plain(&series.label, LONGEST_NAME), (series.style == Style::Dashed).then(|| "5 3".to_owned()));
            if !entries.iter().any(|entry| entry.label == label) {
                entries.push(LegendEntry { label, color: series.colour.into(), shape, dasharray });
            }
        }
        entries
    }
}

impl Series {
    fn plots(&self, places: Vec<(f64, f64)>) -> Vec<Plot> {
        let line =
            |width: f64| LinePlot::new().with_data(places.clone()).with_color(self.colour).with_stroke_width(width);
        let dots = |size: f64| ScatterPlot::new().with_data(places.clone()).with_color(self.colour).with_size(size);
        match self.style {
            Style::Line | Style::Dashed if places.len() == 1 => vec![Plot::Scatter(dots(3.0))],
            Style::Line => vec![Plot::Line(line(1.8))],
            Style::Dashed => vec![Plot::Line(line(1.5).with_dashed())],
            Style::Bar => vec![Plot::Line(line(14.0))],
            Style::Dots => vec![Plot::Scatter(dots(4.0))],
            Style::Cloud => vec![Plot::Scatter(dots(2.5).with_marker_opacity(0.7))],
            Style::LineWithDots => vec![Plot::Line(line(1.8)), Plot::Scatter(dots(4.0))],
        }
    }
}

impl Field {
    fn plot(&self) -> Plot {
        let contour = || ContourPlot::new().with_grid(self.values.clone(), self.xs.clone(), self.ys.clone());
        match self.look {
            Look::Contours => Plot::Contour(
                contour().with_n_levels(12).with_filled().with_colormap(ColorMap::Cividis).with_legend(&self.label),
            ),
            Look::Image => {
                let (x, y) = ((self.xs[0], self.xs[self.xs.len() - 1]), (self.ys[0], self.ys[self.ys.len() - 1]));
                let pixels = Heatmap::new()
                    .with_data(self.values.clone())
                    .with_color_map(ColorMap::Grayscale)
                    .with_cell_size(1.02);
                Plot::Heatmap(pixels.with_x_range(x.0, x.1).with_y_range(y.0, y.1))
            }
        }
    }
}
