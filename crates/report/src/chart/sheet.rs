//! A chart, or its panels side by side, as a document.

use autoassoc_api::{Error, Result};
use autoassoc_figure::Chart;
use kuva::backend::pdf::PdfBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::render::{Primitive, Scene, TextAnchor};

use super::draw::{self, Frame};
use super::text::{LONGEST_NAME, printed};

/// The room for the title above the panels.
const HEADING: f64 = 28.0;

/// The chart as an SVG document.
pub fn svg(chart: &Chart) -> String {
    SvgBackend::new().render_scene(&scene(chart))
}

/// The chart as a PDF document, with its fonts.
pub fn pdf(chart: &Chart) -> Result<Vec<u8>> {
    PdfBackend::new().render_scene(&scene(chart)).map_err(Error::failure)
}

fn scene(chart: &Chart) -> Scene {
    if chart.panels.is_empty() {
        return draw::scene(chart, Frame::Alone);
    }
    let frame = |index: usize| Frame::Panel { columns: chart.columns, has_legend: index + 1 == chart.panels.len() };
    let mut panels: Vec<Scene> =
        chart.panels.iter().zip(0..).map(|(panel, index)| draw::scene(panel, frame(index))).collect();
    let mut sheet = Scene::new(0.0, HEADING);
    sheet.font_family.clone_from(&panels[0].font_family);
    for line in panels.chunks_mut(chart.columns) {
        let (mut left, top) = (0.0, sheet.height);
        for panel in line {
            sheet.add(Primitive::GroupStart {
                transform: Some(format!("translate({left},{top})")),
                title: None,
                extra_attrs: None,
            });
            sheet.elements.append(&mut panel.elements);
            sheet.defs.append(&mut panel.defs);
            sheet.add(Primitive::GroupEnd);
            left += panel.width;
            (sheet.width, sheet.height) = (sheet.width.max(left), sheet.height.max(top + panel.height));
        }
    }
    let content = printed(&chart.title, LONGEST_NAME);
    let (x, y) = (sheet.width / 2.0, HEADING - 8.0);
    sheet.add(Primitive::Text {
        x,
        y,
        content,
        size: 15,
        anchor: TextAnchor::Middle,
        rotate: None,
        bold: false,
        color: None,
    });
    sheet
}
