//! Whole rows as maps, images, curves or columns.

use autoassoc_api::{Cell, RunRows, Table, runs};
use autoassoc_figure::{
    Axis, BLACK, Chart, ColourBar, Drawing, Field, Figure, Look, PALETTE, Scale, Series, Style, View,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::canvas::{CURVE, IMAGE, MIDDLE_SLICE, panes};
use super::decoded::{TYPICAL, VERSIONS, WORST, decoded};
use super::subjects::portrayed;
use crate::wording::digits;

/// The runs that are drawn, each of which makes several charts.
const MOST_RUNS: usize = 2;
/// From a low code in blue to a high one in red.
const LEVEL_COLOURS: [&str; 5] = ["#2166ac", "#67a9cf", "#555555", "#ef8a62", "#b2182b"];
const VERSION_COLOURS: [&str; 3] = [BLACK, PALETTE[1], PALETTE[0]];
/// A map is drawn no longer and no taller than this, for its other side.
const ASPECTS: (f64, f64) = (0.6, 4.0);

/// What the decoder makes as each code goes from low to high.
#[derive(Deserialize, JsonSchema)]
pub struct AlongCodeFigure {}

impl Figure for AlongCodeFigure {
    fn draw(&self, view: &View) -> Drawing {
        draw(view, |picture| (!picture.is_example()).then(|| picture.along_code()))
    }
}

/// A typical and the worst held-out row, beside the model's and PCA's reconstructions.
#[derive(Deserialize, JsonSchema)]
pub struct ExamplesFigure {}

impl Figure for ExamplesFigure {
    fn draw(&self, view: &View) -> Drawing {
        draw(view, |picture| picture.is_example().then(|| picture.example()))
    }
}

/// A chart for each subject and each pane of a few runs.
fn draw(view: &View, chart: impl Fn(&Picture) -> Option<Chart>) -> Drawing {
    let (tables, mut charts) = (view.tables, vec![]);
    view.draw(portrayed(view, decoded::TABLE), MOST_RUNS, |(title, run)| {
        let RunRows { table, rows } = tables.rows_of(decoded::TABLE, run)?;
        let panes = tables.rows_of(panes::TABLE, run);
        let pane = |index: usize| panes.map(|own| RunRows { rows: &own.rows[index..=index], ..own });
        let has_other_codes = tables.runs.number(runs::MODEL_BOTTLENECK, run) > Some(1.0);
        for own in rows.chunk_by(|&a, &b| table.get(decoded::SUBJECT, a) == table.get(decoded::SUBJECT, b)) {
            for pane in (0..panes.map_or(1, |own| own.rows.len())).map(pane) {
                let picture = Picture::new(&title, RunRows { table, rows: own }, pane, has_other_codes);
                let dataset = Some(tables.runs.get(runs::DATASET, run).to_string());
                let is_sliced = picture.pane_says(panes::VARIABLE).contains(MIDDLE_SLICE);
                let slice = if is_sliced {
                    " Of any further axis, such as colour or depth, only the middle is drawn."
                } else {
                    ""
                };
                charts.extend(chart(&picture).map(|chart| Chart { dataset, caption: chart.caption + slice, ..chart }));
            }
        }
        None
    });
    Drawing { charts, omitted: 0 }
}

/// Several versions of one variable, or of some separate columns.
struct Picture<'a> {
    title: String,
    subject: &'a str,
    table: &'a Table,
    /// The rows of each version: each level of a code, or the data and its reconstructions.
    versions: Vec<Vec<usize>>,
    pane: Option<RunRows<'a>>,
    has_other_codes: bool,
}

impl<'a> Picture<'a> {
    fn new(
        title: &str,
        RunRows { table, rows }: RunRows<'a>,
        pane: Option<RunRows<'a>>,
        has_other_codes: bool,
    ) -> Self {
        let variable = pane.map(|pane| pane.table.get(panes::VARIABLE, pane.rows[0]));
        let own: Vec<usize> = rows
            .iter()
            .copied()
            .filter(|&row| variable.is_none_or(|name| table.get(decoded::VARIABLE, row) == name))
            .collect();
        // Every version starts with the same cell.
        let cell = |row: usize| {
            [decoded::VARIABLE.name(), decoded::X.name(), decoded::Y.name()].map(|key| table.get(key, row))
        };
        let versions = own.chunk_by(|_, &row| cell(row) != cell(own[0])).map(<[usize]>::to_vec).collect();
        let subject = table.text(decoded::SUBJECT, rows[0]).unwrap_or_default();
        Self { title: format!("{title}: {subject}"), subject, table, versions, pane, has_other_codes }
    }

    fn is_example(&self) -> bool {
        [TYPICAL, WORST].contains(&self.subject)
    }

    fn pane_says(&self, column: autoassoc_api::Column<String>) -> &str {
        self.pane.and_then(|pane| pane.table.text(column, pane.rows[0])).unwrap_or_default()
    }

    /// Such as `temperature (K)`.
    fn with_units(&self, quantity: &str) -> String {
        match self.pane_says(panes::UNITS) {
            "" => quantity.replace('_', " "),
            units => format!("{} ({units})", quantity.replace('_', " ")),
        }
    }

    fn position(&self, version: usize) -> f64 {
        self.table.number(decoded::POSITION, self.versions[version][0]).unwrap_or(f64::NAN)
    }

    /// One version's values, less those of any `base`.
    fn values(&self, version: usize, base: Option<usize>) -> Vec<f64> {
        let value = |version: usize, cell: usize| {
            self.table.number(decoded::VALUE, self.versions[version][cell]).unwrap_or(f64::NAN)
        };
        (0..self.versions[version].len())
            .map(|cell| value(version, cell) - base.map_or(0.0, |base| value(base, cell)))
            .collect()
    }

    fn along_code(&self) -> Chart {
        let (count, middle) = (self.versions.len(), self.versions.len() / 2);
        let level = |version: usize| format!("{} = {}", self.subject, digits(self.position(version), 2));
        let held = if self.has_other_codes {
            " The other codes are held at those of a central row, unless that would leave the data."
        } else {
            ""
        };
        let range = format!("as {} runs over the middle 90% of its values.{held}", self.subject);
        match self.pane_says(panes::LOOK) {
            "" => self.moving_columns(format!("The columns that the decoder moves most, {range}")),
            IMAGE => {
                let images = self.maps((0..count).map(|version| (digits(self.position(version), 2), version)), None);
                Chart::of_panels(&self.title, format!("The decoder's image {range}"), images, count)
            }
            CURVE => {
                let lines = || (0..count).zip(LEVEL_COLOURS).map(|(version, colour)| (level(version), colour, version));
                let panels =
                    vec![self.curves(lines(), None), self.curves(lines(), Some((middle, "change from the middle")))];
                Chart::of_panels(
                    &self.title,
                    format!("The decoder's output {range} The lower panel shows each curve minus the middle one."),
                    panels,
                    1,
                )
            }
            _ => {
                let mut maps = self.maps([(format!("at the median, {}", level(middle)), middle)], None);
                let ends = [0, count - 1].map(|version| (format!("change at {}", level(version)), version));
                maps.extend(self.maps(ends, Some((middle, "change"))));
                let caption = format!(
                    "The decoder's field at the median, and its changes {range} Under a linear model the two changes would be one pattern with opposite signs. Grey cells are masked."
                );
                self.sheet(caption, maps)
            }
        }
    }

    fn example(&self) -> Chart {
        let which = if self.subject == WORST { "the model's largest error" } else { "the model's median error" };
        let caption = format!(
            "Row {} is the held-out row with {which}. It is shown beside the model's and PCA's reconstructions from equally many codes.",
            self.position(0)
        );
        let named = || VERSIONS.into_iter().map(str::to_owned).zip(0..);
        let lines = || named().zip(VERSION_COLOURS).map(|((name, version), colour)| (name, colour, version));
        match self.pane_says(panes::LOOK) {
            "" => self.columns_of_row(caption),
            IMAGE => Chart::of_panels(&self.title, caption, self.maps(named(), None), VERSIONS.len()),
            CURVE => Chart::of_panels(
                &self.title,
                caption,
                vec![self.curves(lines(), None), self.curves(lines(), Some((0, "error")))],
                1,
            ),
            _ => {
                let errors = named().skip(1).map(|(name, version)| (format!("{name}'s error"), version));
                self.sheet(caption, [self.maps(named(), None), self.maps(errors, Some((0, "error")))].concat())
            }
        }
    }

    /// Long maps stand below one another, and others side by side.
    fn sheet(&self, caption: String, maps: Vec<Chart>) -> Chart {
        let is_long = matches!(maps[0].field, Some(Field { look: Look::Map(1.6..), .. }));
        Chart::of_panels(&self.title, caption, maps, if is_long { 1 } else { 3 })
    }

    /// A map or an image of each titled version, on one scale of colours. With a `base` they are differences, of that name.
    fn maps(&self, versions: impl IntoIterator<Item = (String, usize)>, base: Option<(usize, &str)>) -> Vec<Chart> {
        let is_image = self.pane_says(panes::LOOK) == IMAGE;
        let titled: Vec<(String, Vec<f64>)> = versions
            .into_iter()
            .map(|(title, version)| (title, self.values(version, base.map(|base| base.0))))
            .collect();
        let all = titled.iter().flat_map(|(_, values)| values.iter().copied());
        let bar = match base {
            Some((_, name)) => ColourBar::diverging(self.with_units(name), all),
            None => ColourBar::spanning(self.with_units(self.pane_says(panes::VARIABLE)), all),
        };
        // An image's lines run downwards.
        let places: Vec<(f64, f64)> =
            RunRows { table: self.table, rows: &self.versions[0] }.points(decoded::X, decoded::Y);
        let places: Vec<(f64, f64)> = places.into_iter().map(|(x, y)| (x, if is_image { -y } else { y })).collect();
        let (xs, ys) = (distinct(places.iter().map(|place| place.0)), distinct(places.iter().map(|place| place.1)));
        let span = |lines: &[f64]| (lines[lines.len() - 1] - lines[0]).max(f64::MIN_POSITIVE);
        let look = if is_image { Look::Image } else { Look::Map((span(&xs) / span(&ys)).clamp(ASPECTS.0, ASPECTS.1)) };
        let axis =
            |name| if is_image { Axis::new("", Scale::Names(vec![])) } else { Axis::linear(self.pane_says(name)) };
        let chart = |(title, cells): (String, Vec<f64>)| {
            let mut values = vec![vec![f64::NAN; xs.len()]; ys.len()];
            for ((x, y), value) in places.iter().zip(cells) {
                values[ys.partition_point(|line| line < y)][xs.partition_point(|line| line < x)] = value;
            }
            let field = Field { label: bar.label.clone(), xs: xs.clone(), ys: ys.clone(), values, look };
            Chart {
                field: Some(field),
                colour_bar: Some(bar.clone()),
                ..Chart::new(title, "", axis(panes::X_NAME), axis(panes::Y_NAME), vec![])
            }
        };
        titled.into_iter().map(chart).collect()
    }

    /// A line for each named and coloured version. With a `base` they are differences, of that name.
    fn curves(
        &self,
        versions: impl Iterator<Item = (String, &'static str, usize)>,
        base: Option<(usize, &str)>,
    ) -> Chart {
        let xs = self.table.numbers(decoded::X, &self.versions[0]);
        let line = |(name, colour, version)| {
            Series::new(
                name,
                colour,
                Style::Line,
                xs.iter().copied().zip(self.values(version, base.map(|base| base.0))),
            )
        };
        let y = self.with_units(base.map_or(self.pane_says(panes::VARIABLE), |base| base.1));
        Chart::new("", "", Axis::linear(self.pane_says(panes::X_NAME)), Axis::linear(y), versions.map(line).collect())
    }

    fn column_names(&self) -> Vec<String> {
        self.versions[0].iter().map(|&row| self.table.get(decoded::VARIABLE, row)).map(Cell::to_string).collect()
    }

    fn moving_columns(&self, caption: String) -> Chart {
        let line = |((place, name), colour): ((usize, String), &'static str)| {
            let rows: Vec<usize> = self.versions.iter().map(|version| version[place]).collect();
            Series::new(
                name,
                colour,
                Style::Line,
                RunRows { table: self.table, rows: &rows }.points(decoded::POSITION, decoded::SCALED),
            )
        };
        let series = self.column_names().into_iter().enumerate().zip(PALETTE).map(line).collect();
        Chart::new(&self.title, caption, Axis::linear(self.subject), Axis::linear("scaled value"), series)
    }

    fn columns_of_row(&self, caption: String) -> Chart {
        let dots = |((rows, name), colour): ((&Vec<usize>, &str), &'static str)| {
            Series::new(
                name,
                colour,
                Style::Dots,
                self.table.numbers(decoded::SCALED, rows).into_iter().rev().zip((0..).map(f64::from)),
            )
        };
        let series = self.versions.iter().zip(VERSIONS).zip(VERSION_COLOURS).map(dots).collect();
        let names = Scale::Names(self.column_names().into_iter().rev().collect());
        Chart::new(&self.title, caption, Axis::linear("scaled value"), Axis::new("column", names), series)
    }
}

/// In ascending order.
fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}
