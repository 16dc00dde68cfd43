//! Maps, images and colour bars.
//!
//! kuva's heat map has no masked cells and no uneven grid, and writes an element for each cell. So it only lays out the
//! colour bar, and the cells are drawn here, as one path for each colour.

use std::fmt::Write;
use std::sync::Arc;

use autoassoc_figure::{ColourBar, Field, Look};
use kuva::plot::{ColorMap, Heatmap};
use kuva::render::plots::Plot;
use kuva::render::render::{PathData, Primitive};

/// The eye tells no more apart.
const LEVELS: usize = 65;
const MASKED: &str = "#bdbdbd";

/// Where a value lies on a colour bar, from 0 to 1.
fn share(bar: &ColourBar, value: f64) -> f64 {
    let (least, greatest) = bar.range;
    if greatest > least { ((value - least) / (greatest - least)).clamp(0.0, 1.0) } else { 0.5 }
}

fn colour_at(share: f64, is_diverging: bool) -> String {
    if is_diverging { ColorMap::RedBlue.map(1.0 - share) } else { ColorMap::Viridis.map(share) }
}

pub fn colour(bar: &ColourBar, value: f64) -> String {
    colour_at(share(bar, value), bar.is_diverging)
}

/// A heat map of only the bar's two `ends`, which makes kuva draw that bar.
pub fn stand_in(bar: &ColourBar, ends: [f64; 2]) -> Plot {
    let is_diverging = bar.is_diverging;
    let colours = ColorMap::Custom(Arc::new(move |share| colour_at(share, is_diverging)));
    Plot::Heatmap(Heatmap::new().with_data([ends]).with_color_map(colours))
}

/// The edges of the cells around these centres.
pub fn edges(centres: &[f64]) -> Vec<f64> {
    let ([first, second, ..], [.., before, last]) = (centres, centres) else {
        return vec![centres[0] - 0.5, centres[0] + 0.5];
    };
    let between = centres.windows(2).map(|pair| f64::midpoint(pair[0], pair[1]));
    [1.5 * first - 0.5 * second].into_iter().chain(between).chain([1.5 * last - 0.5 * before]).collect()
}

/// A field's cells, between those edges on the page.
pub fn cells(field: &Field, bar: &ColourBar, xs: &[f64], ys: &[f64]) -> Vec<Primitive> {
    let level =
        |value: f64| if value.is_nan() { LEVELS } else { (share(bar, value) * (LEVELS - 1) as f64).round() as usize };
    let mut outlines = vec![String::new(); LEVELS + 1];
    for (values, line) in field.values.iter().zip(ys.windows(2)) {
        let mut first = 0;
        for alike in values.chunk_by(|&a, &b| level(a) == level(b)) {
            let (left, right) = (xs[first], xs[first + alike.len()]);
            write!(outlines[level(alike[0])], "M{left:.1} {:.1}H{right:.1}V{:.1}H{left:.1}z", line[0], line[1]).ok();
            first += alike.len();
        }
    }
    let path = |(level, outline): (usize, String)| {
        let share = level as f64 / (LEVELS - 1) as f64;
        let colour = match field.look {
            _ if level == LEVELS => MASKED.into(),
            Look::Image => format!("#{0:02x}{0:02x}{0:02x}", (255.0 * share) as u8),
            _ => colour_at(share, bar.is_diverging),
        };
        // The stroke covers the seams that a viewer would show between neighbours.
        let (fill, stroke) = (Some(colour.as_str().into()), colour.as_str().into());
        Primitive::Path(Box::new(PathData {
            d: outline,
            fill,
            stroke,
            stroke_width: 0.4,
            opacity: None,
            stroke_dasharray: None,
        }))
    };
    outlines.into_iter().enumerate().filter(|(_, outline)| !outline.is_empty()).map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_images_least_value_is_black_and_a_masked_cell_is_grey() {
        let values = vec![vec![0.0, 0.0, 9.0, f64::NAN]];
        let field = Field { label: String::new(), xs: vec![], ys: vec![], values, look: Look::Image };
        let paths = cells(&field, &ColourBar::spanning("", [0.0, 9.0]), &edges(&[1.0, 3.0, 5.0, 9.0]), &[0.0, 1.0]);
        let drawn = |path: &Primitive| {
            let Primitive::Path(path) = path else { panic!("cells are paths") };
            format!("{} {}", path.stroke.to_svg_string(), path.d)
        };
        let expected =
            ["#000000 M0.0 0.0H4.0V1.0H0.0z", "#ffffff M4.0 0.0H7.0V1.0H4.0z", "#bdbdbd M7.0 0.0H11.0V1.0H7.0z"];
        assert_eq!(paths.iter().map(drawn).collect::<Vec<_>>(), expected);
    }
}
