//! From values to positions along an axis, and back to labels.

use std::sync::Arc;

use autoassoc_api::Cell;
use kuva::render::layout::TickFormat;
use statrs::distribution::{ContinuousCDF, Normal};

#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Linear,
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

#[derive(Clone)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
}

impl Axis {
    pub fn new(label: impl Into<String>, scale: Scale) -> Self {
        Self { label: label.into(), scale }
    }
}

/// An axis fitted to its values.
pub struct Ruler {
    scale: Scale,
    /// Where zero and less go on a logarithmic scale.
    floor: f64,
    pub range: (f64, f64),
    pub step: Option<f64>,
}

impl Ruler {
    pub fn new(axis: &Axis, values: &[f64]) -> Self {
        let least_positive = values.iter().copied().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
        let greatest = values.iter().copied().fold(0.0, f64::max);
        let scale = if axis.scale == Scale::Log && greatest < 30.0 * least_positive {
            Scale::Linear
        } else {
            axis.scale.clone()
        };
        let mut ruler = Self { scale, floor: least_positive.max(1e-18 * greatest), range: (0.0, 0.0), step: None };
        let places = || values.iter().map(|&value| ruler.place(value));
        let (low, high) = (places().fold(f64::INFINITY, f64::min), places().fold(f64::NEG_INFINITY, f64::max));
        let margin = 0.04 * (high - low).max(1e-3 * high.abs()).max(if low == high && low == 0.0 { 10.0 } else { 0.0 });
        let whole_step = ((high - low) / 6.0).ceil().max(1.0);
        (ruler.range, ruler.step) = match &ruler.scale {
            Scale::Linear => ((low - margin, high + margin), None),
            Scale::Count if high - low > 12.0 => ((low - margin, high + margin), None),
            Scale::Count => ((low - 0.3, high + 0.3), Some(1.0)),
            Scale::Log | Scale::Symmetric(_) => ((low - margin.max(0.1), high + margin.max(0.1)), Some(whole_step)),
            Scale::Probit => ((-3.2, 1.1), Some(1.0)),
            Scale::Names(names) => ((-0.6, names.len() as f64 - 0.4), Some(1.0)),
        };
        ruler
    }

    pub fn place(&self, value: f64) -> f64 {
        match self.scale {
            Scale::Linear | Scale::Count | Scale::Names(_) => value,
            Scale::Log => value.max(self.floor).log10(),
            Scale::Symmetric(power) => {
                let size = value.abs() / 10_f64.powi(power);
                (if size <= 1.0 { size } else { 1.0 + size.log10() }).copysign(value)
            }
            Scale::Probit => Normal::standard().inverse_cdf(value.clamp(1e-3, 0.85)),
        }
    }

    pub fn format(&self) -> TickFormat {
        let (scale, span) = (self.scale.clone(), self.range.1 - self.range.0);
        let power = |exponent: f64| {
            if (-2.0..=3.0).contains(&exponent) {
                Cell::from(10_f64.powf(exponent)).brief()
            } else {
                format!("1e{exponent:.0}")
            }
        };
        TickFormat::Custom(Arc::new(move |place: f64| match &scale {
            Scale::Linear | Scale::Count if place.abs() < 1e-9 * span => "0".into(),
            Scale::Linear | Scale::Count if span > 0.02 * place.abs() => Cell::from(place).brief(),
            Scale::Linear | Scale::Count => format!("{place:.5e}").parse::<f64>().unwrap_or(place).to_string(),
            Scale::Log => power(place.round()),
            Scale::Symmetric(_) if place.abs() < 0.5 => "0".into(),
            Scale::Symmetric(least) => {
                (if place < 0.0 { "-" } else { "" }).to_owned() + &power(place.abs().round() - 1.0 + f64::from(*least))
            }
            Scale::Probit => format!("{:.1}%", 100.0 * Normal::standard().cdf(place)),
            Scale::Names(names) => {
                names.get(place.round() as usize).map_or(String::new(), |name| super::plain(name, super::LONGEST_NAME))
            }
        }))
    }

    /// A value for the figure's CSV.
    pub fn cell(axis: &Axis, value: f64) -> Cell {
        match &axis.scale {
            Scale::Names(names) => names.get(value.round() as usize).map(String::as_str).into(),
            _ => value.into(),
        }
    }
}
