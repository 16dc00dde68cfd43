//! From values to the numbers that kuva lays along an axis, and back to labels.

use std::sync::Arc;

use autoassoc_api::Cell;
use autoassoc_figure::Scale;
use autoassoc_numerics::statistics::{normal_deviate, normal_share};
use kuva::render::layout::TickFormat;

use super::text::{LONGEST_NAME, plain};

/// Values that span less than this factor get a linear scale in the place of a logarithmic one.
const LEAST_LOG_SPAN: f64 = 30.0;
/// A logarithmic axis reaches no further below its greatest value.
const MOST_LOG_SPAN: f64 = 1e18;
/// Values that are all smaller than this are scaled up on a linear axis.
const TINY: f64 = 1e-6;
/// The most labels along a scale of powers.
const MOST_LABELS: f64 = 7.0;
/// What a normal scale shows.
const PROBABILITIES: std::ops::RangeInclusive<f64> = 1e-3..=0.85;
/// Ticks this many deviations apart lie at 0.1%, 2%, 15%, 50% and 85%.
const PROBIT_STEP: f64 = 1.03;
/// The share of the values' span that is left free at each end.
const MARGIN: f64 = 0.04;

/// An axis fitted to its values.
pub struct Ruler {
    scale: Scale,
    /// The power of ten that kuva sees as 1, since it cannot tell very small numbers apart.
    origin: f64,
    /// Where zero and less go on a logarithmic scale.
    floor: f64,
    pub range: (f64, f64),
    pub step: Option<f64>,
}

impl Ruler {
    pub fn new(scale: &Scale, values: &[f64]) -> Self {
        let least_positive = values.iter().copied().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
        let greatest = values.iter().copied().fold(0.0, f64::max);
        let is_narrow = *scale == Scale::Log && greatest < LEAST_LOG_SPAN * least_positive;
        let floor = least_positive.max(greatest / MOST_LOG_SPAN);
        let scale = if is_narrow { Scale::Linear } else { scale.clone() };
        let size = autoassoc_numerics::linalg::max_abs(values);
        let origin = match scale {
            Scale::Log => floor.log10().floor(),
            Scale::Linear if size > 0.0 && size < TINY => size.log10().floor(),
            _ => 0.0,
        };
        let mut ruler = Self { scale, origin, floor, range: (0.0, 0.0), step: None };
        let places = || values.iter().map(|&value| ruler.place(value));
        let (low, high) = (places().fold(f64::INFINITY, f64::min), places().fold(f64::NEG_INFINITY, f64::max));
        let span = (high - low).max(1e-3 * high.abs());
        let margin = MARGIN * if span > 0.0 { span } else { 10.0 };
        (ruler.range, ruler.step) = match &ruler.scale {
            Scale::Count if high - low <= 12.0 => ((low - 0.3, high + 0.3), Some(1.0)),
            Scale::Linear | Scale::From(_) | Scale::Count => ((low - margin, high + margin), None),
            Scale::Log => ((low / (high / low).powf(MARGIN), high * (high / low).powf(MARGIN)), None),
            Scale::Symmetric(_) => {
                let margin = margin.max(0.1);
                ((low - margin, high + margin), Some(((high - low) / (MOST_LABELS - 1.0)).ceil().max(1.0)))
            }
            Scale::Probit => ((-3.2, 1.1), Some(PROBIT_STEP)),
            Scale::Names(names) => ((0.4, names.len() as f64 + 0.6), Some(1.0)),
        };
        ruler
    }

    /// An axis that spans a grid's lines exactly.
    pub fn of_grid(scale: &Scale, lines: &[f64]) -> Self {
        let ruler = Self::new(scale, lines);
        let (first, last) = (ruler.place(lines[0]), ruler.place(lines[lines.len() - 1]));
        Self { range: (first.min(last), first.max(last)), ..ruler }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.scale == Scale::Log
    }

    /// Whether a value is beyond the axis, and so is placed at its edge.
    pub fn clips(&self, value: f64) -> bool {
        match self.scale {
            Scale::From(least) => value < least,
            Scale::Log => value < self.floor,
            Scale::Probit => !PROBABILITIES.contains(&value),
            _ => false,
        }
    }

    pub fn place(&self, value: f64) -> f64 {
        match self.scale {
            Scale::From(least) => value.max(least),
            Scale::Linear | Scale::Count => value / 10_f64.powf(self.origin),
            // kuva's bars stand at 1, 2, ….
            Scale::Names(_) => value + 1.0,
            Scale::Log => value.max(self.floor) / 10_f64.powf(self.origin),
            // kuva has neither of these scales.
            Scale::Symmetric(power) => {
                let size = value.abs() / 10_f64.powi(power);
                (if size <= 1.0 { size } else { 1.0 + size.log10() }).copysign(value)
            }
            Scale::Probit => normal_deviate(value.clamp(*PROBABILITIES.start(), *PROBABILITIES.end())),
        }
    }

    pub fn format(&self) -> TickFormat {
        let Self { origin, range: (low, high), .. } = *self;
        let (scale, span) = (self.scale.clone(), high - low);
        let labelled_decades = ((high / low).log10() / MOST_LABELS).ceil();
        TickFormat::Custom(Arc::new(move |place: f64| match &scale {
            Scale::Linear | Scale::From(_) | Scale::Count if place.abs() < 1e-9 * span => "0".into(),
            Scale::Linear | Scale::From(_) | Scale::Count => match place * 10_f64.powf(origin) {
                value if span > 0.02 * place.abs() => Cell::from(value).brief(),
                value if origin < 0.0 => format!("{value:.4e}"),
                value => format!("{value:.5e}").parse::<f64>().unwrap_or(value).to_string(),
            },
            Scale::Log if labelled_decades > 1.0 && (place.log10().round() + origin) % labelled_decades != 0.0 => {
                String::new()
            }
            Scale::Log => power(place.log10() + origin),
            Scale::Symmetric(_) if place.abs() < 0.5 => "0".into(),
            Scale::Symmetric(least) => {
                let sign = if place < 0.0 { "-" } else { "" };
                format!("{sign}{}", power(place.abs().round() - 1.0 + f64::from(*least)))
            }
            Scale::Probit => format!("{:.*}%", usize::from(place < -2.5), 100.0 * normal_share(place)),
            Scale::Names(names) => {
                let name = (place.round() as usize).checked_sub(1).and_then(|index| names.get(index));
                name.map_or(String::new(), |name| plain(name, LONGEST_NAME))
            }
        }))
    }
}

/// Ten to that power, to one digit.
fn power(exponent: f64) -> String {
    let text = format!("{:.0e}", 10_f64.powf(exponent));
    if (-2.01..3.9).contains(&exponent) { text.parse::<f64>().map_or(text, |value| value.to_string()) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logarithmic_axis_labels_values_far_below_kuvas_least() {
        let ruler = Ruler::new(&Scale::Log, &[0.0, 3e-16, 2e-12]);
        let TickFormat::Custom(label) = ruler.format() else { panic!("it has a format of its own") };
        assert!(ruler.is_logarithmic() && ruler.range.0 > 0.1 && ruler.place(0.0) == ruler.place(3e-16));
        assert_eq!([1e-15, 5e-13].map(|value| label(ruler.place(value))), ["1e-15", "5e-13"]);
    }

    #[test]
    fn so_does_a_linear_one() {
        let ruler = Ruler::new(&Scale::Log, &[1e-16, 3e-16]);
        let TickFormat::Custom(label) = ruler.format() else { panic!("it has a format of its own") };
        assert!(!ruler.is_logarithmic() && ruler.range.1 - ruler.range.0 > 1.0);
        assert_eq!(label(ruler.place(2e-16)), "2e-16");
    }
}
