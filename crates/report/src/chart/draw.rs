use autoassoc_figure::BLACK;
use autoassoc_figure::{Chart, ColourBar, Field, Look, Scale, Series, Style};
use kuva::plot::legend::{LegendEntry, LegendPosition, LegendShape};
use kuva::plot::scatter::MarkerShape;
use kuva::plot::{BarPlot, ColorMap, ContourPlot, LinePlot, ScatterPlot};
use kuva::render::layout::{ComputedLayout, Layout};
use kuva::render::plots::Plot;
use kuva::render::render::{Primitive, Scene, TextAnchor, render_multiple};

use super::raster;
use super::ruler::Ruler;
use super::text::{LONGEST_NAME, plain, printed};

struct Rulers {
    x: Ruler,
    y: Ruler,
}

impl Rulers {
    fn of(chart: &Chart) -> Self {
        if let Some(field) = &chart.field {
            let lines =
                |centres: &[f64]| if field.look == Look::Contours { centres.to_vec() } else { raster::edges(centres) };
            return Self {
                x: Ruler::of_grid(&chart.x.scale, &lines(&field.xs)),
                y: Ruler::of_grid(&chart.y.scale, &lines(&field.ys)),
            };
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

/// Where a chart stands.
#[derive(Clone, Copy)]
pub enum Frame {
    Alone,
    /// Among others, of which that many stand side by side.
    Panel {
        columns: usize,
        has_legend: bool,
    },
}

/// The room for a colour bar's label.
const BAR_LABEL: f64 = 18.0;

pub fn scene(chart: &Chart, frame: Frame) -> Scene {
    let rulers = Rulers::of(chart);
    let (plots, legend) = plots(chart, &rulers);
    let has_legend = !matches!(frame, Frame::Panel { has_legend: false, .. });
    let layout = layout(chart, frame, &plots, &rulers, if has_legend { legend } else { vec![] });
    let page = ComputedLayout::from_layout(&layout);
    let mut scene = render_multiple(plots, layout);

    let mut cells = vec![];
    if let Some(field) = chart.field.as_ref().filter(|field| field.look != Look::Contours) {
        let spanning = || ColourBar::spanning("", field.values.iter().flatten().copied());
        let xs: Vec<f64> = raster::edges(&field.xs).iter().map(|&x| page.map_x(rulers.x.place(x))).collect();
        let ys: Vec<f64> = raster::edges(&field.ys).iter().map(|&y| page.map_y(rulers.y.place(y))).collect();
        cells = raster::cells(field, &chart.colour_bar.clone().unwrap_or_else(spanning), &xs, &ys);
    }
    scene.elements.retain(|element| !matches!(element, Primitive::RectBatch { .. }) || shown_bar(chart).is_none());
    scene.elements.extend(cells);
    if let Some(bar) = shown_bar(chart) {
        let (x, y, content) = (scene.width + 8.0, page.margin_top + page.plot_height() / 2.0, printed(&bar.label, 40));
        scene.add(Primitive::Text {
            x,
            y,
            content,
            size: 13,
            anchor: TextAnchor::Middle,
            rotate: Some(-90.0),
            bold: false,
            color: None,
        });
        scene.width += BAR_LABEL;
    }
    scene
}

/// An image needs none.
fn shown_bar(chart: &Chart) -> Option<&ColourBar> {
    chart.colour_bar.as_ref().filter(|_| chart.field.as_ref().is_none_or(|field| field.look != Look::Image))
}

fn bar_ruler(bar: &ColourBar) -> Ruler {
    Ruler::new(&Scale::Linear, &[bar.range.0, bar.range.1])
}

fn plots(chart: &Chart, rulers: &Rulers) -> (Vec<Plot>, Vec<LegendEntry>) {
    let contours = chart.field.iter().filter(|field| field.look == Look::Contours).map(contour_plot);
    let bar = shown_bar(chart)
        .map(|bar| raster::stand_in(bar, [bar.range.0, bar.range.1].map(|end| bar_ruler(bar).place(end))));
    let mut plots: Vec<Plot> = contours.chain(bar).chain(bar_plot(chart)).collect();
    // kuva draws no axes without a plot.
    if plots.is_empty() && chart.field.is_some() {
        plots.push(Plot::Line(LinePlot::new().with_data([(rulers.x.range.0, rulers.y.range.0); 2])));
    }
    let drawn = chart.series.iter().filter(|series| !series.points.is_empty());
    plots.extend(drawn.flat_map(|series| series_plots(series, rulers, chart.colour_bar.as_ref())));

    let (clipped, mut legend) = (clipped(chart, rulers), legend(chart));
    if !clipped.is_empty() {
        let shape = LegendShape::Marker(MarkerShape::Cross);
        let is_cut = [&chart.x, &chart.y].iter().any(|axis| matches!(axis.scale, Scale::From(_)));
        let label = if is_cut { "beyond the axis" } else { "beyond the axis, or 0" };
        legend.push(LegendEntry { label: label.into(), color: BLACK.into(), shape, dasharray: None });
        plots.push(Plot::Scatter(
            ScatterPlot::new().with_data(clipped).with_color(BLACK).with_marker(MarkerShape::Cross).with_size(5.0),
        ));
    }
    (plots, legend)
}

fn layout(chart: &Chart, frame: Frame, plots: &[Plot], Rulers { x, y }: &Rulers, legend: Vec<LegendEntry>) -> Layout {
    let mut layout = Layout::auto_from_plots(plots)
        .with_width(width(chart, frame))
        .with_height(height(chart, frame, &legend))
        .with_title(plain(&chart.title, LONGEST_NAME))
        .with_title_size(if matches!(frame, Frame::Alone) { 15 } else { 13 })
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
    if let Some(bar) = shown_bar(chart) {
        layout = layout.with_colorbar_tick_format(bar_ruler(bar).format());
    }
    if is_bare_image(chart) {
        layout = layout
            .with_force_margins(4.0, 4.0)
            .with_force_margins_y(26.0, 4.0)
            .with_tick_length(0.0)
            .with_axis_line_width(0.0);
    }
    if let Some(aspect) = aspect(chart) {
        let page = ComputedLayout::from_layout(&layout);
        layout = layout.with_height(page.margin_top + page.plot_width() / aspect + page.margin_bottom);
    }
    if !legend.is_empty() {
        layout = layout
            .with_legend_entries(legend)
            .with_legend_position(LegendPosition::OutsideBottomColumns)
            .with_legend_box(false);
    }
    layout
}

/// The width of a map or an image over its height.
fn aspect(chart: &Chart) -> Option<f64> {
    match chart.field.as_ref()? {
        Field { look: Look::Map(aspect), .. } => Some(*aspect),
        Field { look: Look::Image, xs, ys, .. } => Some(xs.len() as f64 / ys.len() as f64),
        Field { look: Look::Contours, .. } => None,
    }
}

/// Whether it is an image without axes.
fn is_bare_image(chart: &Chart) -> bool {
    chart.field.is_some() && chart.x.scale == Scale::Names(vec![])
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
fn width(chart: &Chart, frame: Frame) -> f64 {
    const USUAL: f64 = 640.0;
    const FITTING_NAME: usize = 36;
    match (frame, &chart.y.scale) {
        (Frame::Panel { columns, .. }, _) if is_bare_image(chart) => USUAL / columns as f64,
        (Frame::Panel { columns: 2, .. }, _) => 440.0,
        (Frame::Panel { columns: 3.., .. }, _) => 360.0,
        (_, Scale::Names(names)) => {
            let longest = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
            USUAL + 6.5 * (longest.clamp(FITTING_NAME, LONGEST_NAME) - FITTING_NAME) as f64
        }
        _ => USUAL,
    }
}

fn height(chart: &Chart, frame: Frame, legend: &[LegendEntry]) -> f64 {
    let plot = match (&chart.y.scale, &chart.field) {
        _ if chart.has_equal_units => 520.0,
        (Scale::Names(names), _) => 150.0 + 24.0 * names.len() as f64,
        (_, Some(_)) => 500.0,
        _ if matches!(frame, Frame::Panel { columns: 1, .. }) => 260.0,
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

fn series_plots(series: &Series, Rulers { x, y }: &Rulers, bar: Option<&ColourBar>) -> Vec<Plot> {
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
        Style::Cloud if let Some(bar) = bar.filter(|_| !series.shades.is_empty()) => {
            vec![Plot::Scatter(dots(2.5).with_colors(series.shades.iter().map(|&shade| raster::colour(bar, shade))))]
        }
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

fn contour_plot(field: &Field) -> Plot {
    let contours = ContourPlot::new().with_grid(field.values.clone(), field.xs.clone(), field.ys.clone());
    let colours = ColorMap::Custom(std::sync::Arc::new(pale));
    Plot::Contour(contours.with_n_levels(12).with_filled().with_colormap(colours).with_legend(&field.label))
}
