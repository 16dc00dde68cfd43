//! The Climate and Forecast (CF) conventions: what a variable's attributes say of its values and of its role.

use std::collections::HashSet;

use netcdf_reader::cf::time::{CfCalendar, CfDateTime, decode_time_exact, parse_time_units};
use netcdf_reader::{NcAttrValue, NcAttribute, NcType};

use super::column::{Column, Kind};
use super::variable::{Holds, Variable};

/// netCDF's fill value for floats of either width.
const DEFAULT_FILL: f64 = 9.969_209_968_386_869e36;

/// The attributes that list other variables, which describe the data and are not it.
const MENTIONS: [&str; 7] =
    ["bounds", "climatology", "coordinates", "grid_mapping", "cell_measures", "ancillary_variables", "formula_terms"];

/// The variable with its attributes, and with its values masked and unpacked as those say.
pub fn decoded(mut variable: Variable, stored: &NcType, attributes: &[NcAttribute]) -> Variable {
    let text = |attribute: &NcAttribute| Some((attribute.name.clone(), attribute.value.as_string()?));
    variable.attributes = attributes.iter().filter_map(text).collect();
    let packing = Packing::new(stored, attributes, variable.attribute("_Unsigned"));
    if variable.holds != Holds::Real || attributes.is_empty() && variable.axes.is_empty() {
        return variable;
    }
    variable.map(move |slab| slab.map_numbers(|number| packing.decode(number)))
}

/// How stored numbers become values.
#[derive(Clone)]
struct Packing {
    /// What is added to a negative number, where unsigned ones are stored as signed.
    wrap: f64,
    fills: Vec<f64>,
    /// The valid range of the stored numbers, and that of the values.
    stored_range: (f64, f64),
    range: (f64, f64),
    scale: f64,
    offset: f64,
}

impl Packing {
    fn new(stored: &NcType, attributes: &[NcAttribute], unsigned: Option<&str>) -> Self {
        const ALL: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
        let is_float = matches!(stored, NcType::Float | NcType::Double);
        let is_signed = matches!(stored, NcType::Byte | NcType::Short | NcType::Int);
        let wraps = is_signed && unsigned.is_some_and(|word| word.eq_ignore_ascii_case("true"));
        let wrap = if wraps { 256_f64.powi(stored.size().unwrap_or(0) as i32) } else { 0.0 };
        let find = |name: &str| attributes.iter().find(|attribute| attribute.name == name).map(|found| &found.value);
        let numbers = |name: &str| find(name).and_then(NcAttrValue::as_f64_vec).unwrap_or_default();
        let as_stored = |name: &str| -> Vec<f64> {
            let convert = |number: f64| match stored {
                NcType::Float => f64::from(number as f32),
                _ if number < 0.0 => number + wrap,
                _ => number,
            };
            numbers(name).into_iter().map(convert).collect()
        };

        let mut fills = [as_stored("_FillValue"), as_stored("missing_value")].concat();
        // What netCDF leaves where nothing was written. Its defaults for whole numbers could be data.
        if is_float {
            fills.push(DEFAULT_FILL);
        }
        let end = |name: &str, otherwise: f64| as_stored(name).first().copied().unwrap_or(otherwise);
        let valid = match as_stored("valid_range")[..] {
            [least, greatest] => (least, greatest),
            _ => (end("valid_min", ALL.0), end("valid_max", ALL.1)),
        };
        // The range should have the stored type. One of floats on packed whole numbers is meant for the values.
        let is_of_floats = |name: &str| matches!(find(name), Some(NcAttrValue::Floats(_) | NcAttrValue::Doubles(_)));
        let is_unpacked = !is_float && ["valid_range", "valid_min", "valid_max"].into_iter().any(is_of_floats);
        let (stored_range, range) = if is_unpacked { (ALL, valid) } else { (valid, ALL) };
        let scale = numbers("scale_factor").first().copied().unwrap_or(1.0);
        Self { wrap, fills, stored_range, range, scale, offset: numbers("add_offset").first().copied().unwrap_or(0.0) }
    }

    fn decode(&self, stored: f64) -> f64 {
        let is_outside = |(least, greatest): (f64, f64), number: f64| number < least || number > greatest;
        let stored = if stored < 0.0 { stored + self.wrap } else { stored };
        let value = stored * self.scale + self.offset;
        let is_masked =
            self.fills.contains(&stored) || is_outside(self.stored_range, stored) || is_outside(self.range, value);
        if is_masked { f64::NAN } else { value }
    }
}

/// Whether the variable gives the positions along the axis of its own name.
pub fn is_coordinate(variable: &Variable) -> bool {
    variable.axes == [variable.short_name()]
}

/// Whether each of the variables is a coordinate, a bound or the like.
pub fn auxiliaries(variables: &[Variable]) -> Vec<bool> {
    let lists = variables.iter().flat_map(|variable| MENTIONS.into_iter().filter_map(|name| variable.attribute(name)));
    let mentioned: HashSet<&str> = lists.flat_map(str::split_whitespace).collect();
    variables.iter().map(|variable| is_coordinate(variable) || mentioned.contains(variable.short_name())).collect()
}

pub fn is_latitude(variable: &Variable) -> bool {
    let units = variable.attribute("units").unwrap_or_default().to_lowercase();
    units.starts_with("degree") && (units.ends_with("north") || units.ends_with('n'))
        || variable.attribute("standard_name") == Some("latitude")
        || ["lat", "lats", "latitude"].contains(&variable.short_name().to_lowercase().as_str())
}

/// Whether its units are such as `days since 1850-01-01`.
pub fn is_time(variable: &Variable) -> bool {
    variable.attribute("units").is_some_and(|units| units.contains(" since "))
}

/// Whether it [`is_time`], is marked as the axis of time, or is called `time` and never falls.
pub fn is_clock(variable: &Variable) -> bool {
    let is_called_time = variable.holds == Holds::Real && variable.short_name().eq_ignore_ascii_case("time");
    is_time(variable)
        || variable.attribute("axis") == Some("T")
        || is_called_time && variable.flat().is_ok_and(|times| times.numbers.is_sorted())
}

/// The `counts` of a variable that [`is_time`] as seconds since 1970, spelled as dates. Units that fit no calendar,
/// such as months, are left as they are counted, which still puts them in order.
pub fn times(variable: &Variable, counts: Column) -> Column {
    let (unit, epoch) = variable.attribute("units").and_then(|units| units.split_once(" since ")).unwrap_or_default();
    let (unit, in_a_unit) = match unit.trim() {
        "milliseconds" => ("seconds", 1e3),
        "microseconds" => ("seconds", 1e6),
        "nanoseconds" => ("seconds", 1e9),
        unit => (unit, 1.0),
    };
    let calendar = CfCalendar::parse(variable.attribute("calendar").unwrap_or_default());
    let dates = parse_time_units(&format!("{unit} since {epoch}"), calendar).and_then(|reference| {
        let date = |&count: &f64| (!count.is_nan()).then(|| decode_time_exact(count / in_a_unit, &reference));
        counts.numbers.iter().map(|count| date(count).transpose()).collect::<Result<Vec<_>, _>>()
    });
    let Ok(dates) = dates else { return counts.of_kind(Kind::Times) };
    let texts: Vec<Option<String>> = dates.iter().map(|date| date.as_ref().map(written)).collect();
    let seconds = dates.iter().map(|date| date.as_ref().map_or(f64::NAN, seconds)).collect();
    Column::new("", seconds).of_kind(Kind::Times).spelled(texts.iter().map(Option::as_deref))
}

fn written(date: &CfDateTime) -> String {
    let CfDateTime { year, month, day, hour, minute, second, nanosecond, .. } = date;
    let fraction = if *nanosecond < 1000 { String::new() } else { format!(".{:06}", nanosecond / 1000) };
    format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
}

/// Since the start of 1970 in the date's own calendar, so that files with different epochs agree.
fn seconds(date: &CfDateTime) -> f64 {
    const DAYS_BEFORE: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let (years, month) = (i64::from(date.year) - 1970, usize::from(date.month) - 1);
    let day = i64::from(date.day) - 1;
    let days = match date.calendar {
        CfCalendar::Day360 => 360 * years + 30 * month as i64 + day,
        CfCalendar::NoLeap => 365 * years + DAYS_BEFORE[month] + day,
        CfCalendar::AllLeap => 366 * years + DAYS_BEFORE[month] + i64::from(month > 1) + day,
        _ => {
            let first = chrono::NaiveDate::from_ymd_opt(date.year, date.month.into(), 1).unwrap_or_default();
            (first - chrono::NaiveDate::default()).num_days() + day
        }
    };
    let minutes = (24 * days + i64::from(date.hour)) * 60 + i64::from(date.minute);
    (60 * minutes + i64::from(date.second)) as f64 + f64::from(date.nanosecond) / 1e9
}

#[cfg(test)]
mod tests {
    use super::*;

    fn attribute(name: &str, value: NcAttrValue) -> NcAttribute {
        NcAttribute { name: name.into(), value }
    }

    #[test]
    fn a_valid_range_is_for_stored_numbers_unless_it_has_the_type_of_the_values() {
        let decoded = |range: NcAttrValue| {
            let attributes =
                [attribute("scale_factor", NcAttrValue::Floats(vec![0.5])), attribute("valid_range", range)];
            let packing = Packing::new(&NcType::Short, &attributes, None);
            [8.0, 16.0, 24.0].map(|stored| Some(packing.decode(stored)).filter(|value| !value.is_nan()))
        };
        assert_eq!(decoded(NcAttrValue::Shorts(vec![0, 10])), [Some(4.0), None, None]);
        assert_eq!(decoded(NcAttrValue::Floats(vec![0.0, 10.0])), [Some(4.0), Some(8.0), None]);
    }

    #[test]
    fn times_are_seconds_since_1970_in_their_own_calendar() {
        let read = |units: &str, calendar: &str, count: f64| {
            let mut variable = Variable::unread("time", vec![1], "");
            variable.attributes = [("units".into(), units.into()), ("calendar".into(), calendar.into())].into();
            let column = times(&variable, Column::new("", vec![count]));
            (column.text(0).unwrap(), column.numbers[0] / 86_400.0)
        };
        assert_eq!(read("hours since 1972-02-28", "standard", 36.0), ("1972-02-29 12:00:00".into(), 789.5));
        assert_eq!(read("days since 1972-02-28", "noleap", 1.0), ("1972-03-01 00:00:00".into(), 789.0));
        assert_eq!(read("days since 1971-01-01", "360_day", 59.0), ("1971-02-30 00:00:00".into(), 419.0));
        assert_eq!(read("milliseconds since 1970-01-02", "", 432e5), ("1970-01-02 12:00:00".into(), 1.5));
    }
}
