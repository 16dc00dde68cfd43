use autoassoc_figure::BLACK;
use autoassoc_figure::{Chart, Field, Look, Scale, Series, Style};
use kuva::plot::legend::{LegendEntry, LegendPosition, LegendShape};
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{BarPlot, ColorMap, ContourPlot, Heatmap, LinePlot, ScatterPlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use super::ruler::Ruler;
use super::text::{LONGEST_NAME, plain};

struct Rulers {
    x: Ruler,
    y: Ruler,
}

impl Rulers {
    fn of(chart: &Chart) -> Self {
        if let Some(field) = &chart.field {
            return Self { x: Ruler::of_grid(&chart.x.scale, &field.xs), y: Ruler::of_grid(&chart.y.scale, &field.ys) };
        }
        let (mut xs, mut ys) = (vec![], vec![]);
        for series in &chart.series {
            match series.style {
                Style::IntervalX(low, high) => xs.extend([low, high]),
                Style::IntervalY(low, high) => ys.extend([low, high]),
                _ => {}
            }
            xs.extend(series.points.iter().map(|point| point.0));
            ys.extend(series.points.iter().map(|point| point.1));
        }
        xs.extend(stacks(chart).iter().flat_map(|stack| [0.0, stack.iter().map(|(length, _)| length).sum()]));
        Self { x: Ruler::new(&chart.x.scale, &xs), y: Ruler::new(&chart.y.scale, &ys) }
    }
}

/// The chart as an SVG document.
pub fn svg(chart: &Chart) -> String {
    let rulers = Rulers::of(chart);
    let mut plots: Vec<Plot> = chart.field.iter().map(|field| field_plot(field, &rulers)).collect();
    plots.extend(bar_plot(chart));
    let drawn = chart.series.iter().filter(|series| !series.points.is_empty());
    plots.extend(drawn.flat_map(|series| series_plots(series, &rulers)));

    let (clipped, mut legend) = (clipped(chart, &rulers), legend(chart));
    if !clipped.is_empty() {
        let shape = LegendShape::Marker(MarkerShape::Cross);
        let is_cut = [&chart.x, &chart.y].iter().any(|axis| matches!(axis.scale, Scale::From(_)));
        let label = if is_cut { "beyond the axis" } else { "beyond the axis, or 0" };
        legend.push(LegendEntry { label: label.into(), color: BLACK.into(), shape, dasharray: None });
        plots.push(Plot::Scatter(
            ScatterPlot::new().with_data(clipped).with_color(BLACK).with_marker(MarkerShape::Cross).with_size(5.0),
        ));
    }
    let Rulers { x, y } = rulers;
    let mut layout = Layout::auto_from_plots(&plots)
        .with_width(width(chart))
        .with_height(height(chart, &legend))
        .with_title(plain(&chart.title, LONGEST_NAME))
        .with_title_size(15)
        .with_label_size(14)
        .with_tick_size(13)
        .with_body_size(13)
        .with_x_label(plain(&chart.x.label, 60))
        .with_y_label(plain(&chart.y.label, 44))
        .with_x_axis_min(x.range.0)
        .with_x_axis_max(x.range.1)
        .with_y_axis_min(y.range.0)
        .with_y_axis_max(y.range.1)
        .with_x_tick_format(x.format())
        .with_y_tick_format(y.format())
        .with_show_grid(chart.field.is_none());
    (layout.log_x, layout.log_y) = (x.is_logarithmic(), y.is_logarithmic());
    (layout.x_tick_step, layout.y_tick_step) = (x.step, y.step);
    if chart.has_equal_units {
        layout = layout.with_equal_aspect();
    }
    if !legend.is_empty() {
        layout = layout
            .with_legend_entries(legend)
            .with_legend_position(LegendPosition::OutsideBottomColumns)
            .with_legend_box(false);
    }
    kuva::render_to_svg(plots, layout)
}

/// Where values are drawn that lie beyond an axis. Of a line, only the ends of each such stretch.
fn clipped(chart: &Chart, Rulers { x, y }: &Rulers) -> Vec<(f64, f64)> {
    let is_clipped = |&(across, up): &(f64, f64)| x.clips(across) || y.clips(up);
    let mut marks = vec![];
    for Series { style, points, .. } in chart.series.iter().filter(|series| !series.points.is_empty()) {
        match *style {
            Style::IntervalX(low, high) => marks.extend([low, high].map(|end| (end, points[0].1))),
            Style::IntervalY(low, high) => marks.extend([low, high].map(|end| (points[0].0, end))),
            Style::Line | Style::Dashed => {
                marks.extend(points.windows(2).filter(|pair| is_clipped(&pair[0]) != is_clipped(&pair[1])).flatten())
            }
            _ => marks.extend(points),
        }
    }
    marks.into_iter().filter(is_clipped).map(|(across, up)| (x.place(across), y.place(up))).collect()
}

/// Wider where long names along the side would squeeze the plot.
fn width(chart: &Chart) -> f64 {
    const USUAL: f64 = 640.0;
    const FITTING_NAME: usize = 36;
    let Scale::Names(names) = &chart.y.scale else { return USUAL };
    let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    USUAL + 6.5 * (longest.clamp(FITTING_NAME, LONGEST_NAME) - FITTING_NAME) as f64
}

fn height(chart: &Chart, legend: &[LegendEntry]) -> f64 {
    let plot = match (&chart.y.scale, &chart.field) {
        (_, Some(Field { look: Look::Image, xs, ys, .. })) => {
            // What kuva leaves around the plot, so that pixels come out square.
            const MARGINS: (f64, f64) = (190.0, 100.0);
            MARGINS.1 + (width(chart) - MARGINS.0) * ys.len() as f64 / xs.len() as f64
        }
        _ if chart.has_equal_units => 520.0,
        (Scale::Names(names), _) => 150.0 + 24.0 * names.len() as f64,
        (_, Some(_)) => 500.0,
        _ => 390.0,
    };
    // Long entries each take a line of the legend.
    let per_entry = if legend.iter().any(|entry| entry.label.chars().count() > 32) { 18.0 } else { 10.0 };
    plot + per_entry * legend.len() as f64
}

fn legend(chart: &Chart) -> Vec<LegendEntry> {
    let mut entries: Vec<LegendEntry> = vec![];
    for series in chart.series.iter().filter(|series| !series.label.is_empty() && !series.points.is_empty()) {
        let shape = match series.style {
            Style::Line | Style::Dashed | Style::LineWithDots => LegendShape::Line,
            Style::Bars => LegendShape::Rect,
            _ => LegendShape::Circle,
        };
        let label = plain(&series.label, LONGEST_NAME);
        let dasharray = (series.style == Style::Dashed).then(|| "5 3".to_owned());
        if !entries.iter().any(|entry| entry.label == label) {
            entries.push(LegendEntry { label, color: series.colour.into(), shape, dasharray });
        }
    }
    entries
}

/// For each name along y, the lengths and colours of its bars; none if the chart has no bars.
fn stacks(chart: &Chart) -> Vec<Vec<(f64, &'static str)>> {
    let bars: Vec<&Series> = chart.series.iter().filter(|series| series.style == Style::Bars).collect();
    let count = match &chart.y.scale {
        Scale::Names(names) if !bars.is_empty() => names.len(),
        _ => 0,
    };
    let stack = |place: usize| {
        let here = |series: &Series| series.points.iter().find(|point| point.1 == place as f64).map(|point| point.0);
        bars.iter().filter_map(|series| Some((here(series)?, series.colour))).collect()
    };
    (0..count).map(stack).collect()
}

fn bar_plot(chart: &Chart) -> Option<Plot> {
    let Scale::Names(names) = &chart.y.scale else { return None };
    let groups = names.iter().zip(stacks(chart));
    let bars = groups.fold(BarPlot::new(), |bars, (name, stack)| bars.with_group(plain(name, LONGEST_NAME), stack));
    (!bars.groups.is_empty()).then(|| Plot::Bar(bars.with_stacked().with_horizontal(true).with_width(0.6)))
}

fn series_plots(series: &Series, Rulers { x, y }: &Rulers) -> Vec<Plot> {
    let places: Vec<(f64, f64)> = series.points.iter().map(|&(across, up)| (x.place(across), y.place(up))).collect();
    let line =
        |width: f64| LinePlot::new().with_data(places.clone()).with_color(series.colour).with_stroke_width(width);
    let dots = |size: f64| ScatterPlot::new().with_data(places.clone()).with_color(series.colour).with_size(size);
    let errors =
        |ruler: &Ruler, place: f64, low: f64, high: f64| [(place - ruler.place(low), ruler.place(high) - place)];
    match series.style {
        Style::Line | Style::Dashed if places.len() == 1 => vec![Plot::Scatter(dots(3.0))],
        Style::Line => vec![Plot::Line(line(1.8))],
        Style::Dashed => vec![Plot::Line(line(1.5).with_dashed())],
        Style::Dots => vec![Plot::Scatter(dots(4.0))],
        Style::Cloud => vec![Plot::Scatter(dots(2.5).with_marker_opacity(0.7))],
        Style::LineWithDots => vec![Plot::Line(line(1.8)), Plot::Scatter(dots(4.0))],
        Style::IntervalX(low, high) => {
            vec![Plot::Scatter(dots(4.0).with_x_err_asymmetric(errors(x, places[0].0, low, high)))]
        }
        Style::IntervalY(low, high) => {
            vec![Plot::Scatter(dots(4.0).with_y_err_asymmetric(errors(y, places[0].1, low, high)))]
        }
        // They are stacked into one plot.
        Style::Bars => vec![],
    }
}

/// From white to a middle grey, so that lines of any colour show on it.
fn pale(share: f64) -> String {
    let level = (252.0 - 95.0 * share.clamp(0.0, 1.0)) as u8;
    format!("#{level:02x}{level:02x}{level:02x}")
}

fn field_plot(field: &Field, Rulers { x, y }: &Rulers) -> Plot {
    match field.look {
        Look::Contours => {
            let contours = ContourPlot::new().with_grid(field.values.clone(), field.xs.clone(), field.ys.clone());
            Plot::Contour(
                contours
                    .with_n_levels(12)
                    .with_filled()
                    .with_colormap(ColorMap::Custom(std::sync::Arc::new(pale)))
                    .with_legend(&field.label),
            )
        }
        Look::Image => {
            // Cells overlap a little, or a viewer shows the seams between them.
            let pixels =
                Heatmap::new().with_data(field.values.clone()).with_color_map(ColorMap::Grayscale).with_cell_size(1.02);
            Plot::Heatmap(pixels.with_x_range(x.range.0, x.range.1).with_y_range(y.range.0, y.range.1))
        }
    }
}
