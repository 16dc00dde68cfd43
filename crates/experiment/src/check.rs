//! What an experiment expects of its own results.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autoassoc_api::runs::claims;
use autoassoc_api::{Cell, Error, Result, Settings, Sweep, Table, row, runs};
use autoassoc_numerics::linalg::{mean, median};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::node::{Node, Origin};
use crate::plain::parse_table;

/// A condition on a table. It fails if it meets no rows, or a null.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// What is expected, in words.
    name: String,
    /// Marks a control: a case in which the claim must not hold.
    #[serde(default)]
    control: bool,
    #[serde(flatten)]
    measure: Measure,
    /// The condition must hold for each value of these columns.
    #[serde(default)]
    by: Vec<String>,
    /// Subtracts a column, row by row; or a table of `table`, `where`, `column` and `statistic`, afterwards.
    minus: Option<Json>,
    /// Divides, in the same ways.
    over: Option<Json>,
    /// The value must be less than this.
    below: Option<f64>,
    /// The value must be more than this.
    above: Option<f64>,
    /// The value must be this, or one of this list.
    equals: Option<Json>,
    /// How far a number may be from `equals`.
    #[schemars(range(min = 0))]
    within: Option<f64>,
    /// Where it was written.
    #[serde(skip)]
    pub origin: Origin,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Measure {
    /// The table. One with a `run_id` also has every column of `runs`.
    #[serde(default = "default_table")]
    table: String,
    /// Takes only rows whose columns have these values: each one value, a list, or `{ above, below }`.
    #[serde(default, rename = "where")]
    filter: Settings,
    /// The column to measure.
    column: String,
    /// What is held to the condition: `each` value, or their `min`, `max`, `mean`, `median`, or number of
    /// `distinct` ones.
    #[serde(default)]
    statistic: Statistic,
}

fn default_table() -> String {
    runs::TABLE.into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Statistic {
    #[default]
    Each,
    Min,
    Max,
    Mean,
    Median,
    Distinct,
}

/// How a check came out.
#[derive(Clone, Debug)]
pub struct CheckResult {
    /// The claim that it belongs to.
    pub claim: String,
    /// Who made that claim.
    pub source: Option<String>,
    /// What is expected, in words.
    pub check: String,
    /// Whether it is a control.
    pub control: bool,
    /// What was found.
    pub measured: String,
    /// The condition.
    pub expected: String,
    /// Whether it holds.
    pub passed: bool,
}

impl CheckResult {
    /// The results as the table `claims`.
    pub fn table(results: &[Self]) -> Table {
        let mut table = Table::default();
        for result in results.iter().cloned() {
            table.push(row![
                claims::CLAIM => result.claim,
                claims::SOURCE => result.source,
                claims::MEASURED => result.measured,
                claims::EXPECTED => result.expected,
                claims::PASSED => result.passed,
                claims::CHECK => result.check,
                claims::CONTROL => result.control,
            ]);
        }
        table
    }
}

/// Values, by the values of the `by` columns.
type Groups = BTreeMap<Vec<Cell>, Vec<Cell>>;
type Operation = fn(f64, f64) -> f64;

impl Check {
    pub(crate) fn parse(node: &Node) -> Result<Self> {
        Self { origin: node.origin.clone(), ..parse_table(node)? }.validated()
    }

    fn validated(self) -> Result<Self> {
        let origin = &self.origin;
        if self.below.is_none() && self.above.is_none() && self.equals.is_none() {
            return Err(origin.error("a check needs `below`, `above` or `equals`"));
        }
        for (operand, _) in self.operands().filter(|(operand, _)| !operand.is_string()) {
            let keys = ["table", "where", "column", "statistic"];
            if let Some(key) =
                operand.as_object().into_iter().flatten().map(|(key, _)| key).find(|key| !keys.contains(&key.as_str()))
            {
                return Err(origin.error(autoassoc_api::unknown("key", key, keys)));
            }
            if Measure::deserialize(operand).map_err(|cause| origin.error(cause))?.statistic == Statistic::Each {
                return Err(origin.error("a table in `minus` or `over` needs a `statistic`"));
            }
        }
        Ok(self)
    }

    /// Each table and column that it names.
    pub fn columns(&self) -> Vec<(String, String)> {
        let others: Vec<Measure> =
            self.operands().filter_map(|(operand, _)| Measure::deserialize(operand).ok()).collect();
        let by_row = self.operands().filter_map(|(operand, _)| operand.as_str());
        let mut named: Vec<_> = by_row.map(|name| (self.measure.table.clone(), name.to_owned())).collect();
        for measure in others.iter().chain([&self.measure]) {
            let names = measure.filter.keys().chain(&self.by).chain([&measure.column]);
            named.extend(names.map(|name| (measure.table.clone(), name.clone())));
        }
        named
    }

    /// Holds the sweep's tables to the condition.
    pub fn evaluate(&self, sweep: &dyn Sweep, claim: &str, source: Option<&str>) -> CheckResult {
        let (measured, passed) = match self.values(sweep) {
            Ok(values) if values.is_empty() => ("no rows".into(), false),
            Ok(values) => (summarise(&values), values.iter().all(|value| self.holds(value))),
            Err(error) => (error.message, false),
        };
        let (claim, source) = (claim.to_owned(), source.map(str::to_owned));
        CheckResult {
            claim,
            source,
            check: self.name.clone(),
            control: self.control,
            measured,
            expected: self.expectation(),
            passed,
        }
    }

    fn operands(&self) -> impl Iterator<Item = (&Json, Operation)> {
        let operands: [(_, Operation); 2] = [(&self.minus, |a, b| a - b), (&self.over, |a, b| a / b)];
        operands.into_iter().filter_map(|(operand, operation)| Some((operand.as_ref()?, operation)))
    }

    fn values(&self, sweep: &dyn Sweep) -> Result<Vec<Cell>> {
        let by_row: Vec<_> =
            self.operands().filter_map(|(operand, operation)| Some((operand.as_str()?, operation))).collect();
        let mut groups = self.measure.groups(sweep, &self.by, &by_row)?;
        for (operand, operation) in self.operands().filter(|(operand, _)| !operand.is_string()) {
            let others = Measure::deserialize(operand).map_err(Error::input)?.groups(sweep, &self.by, &[])?;
            for (key, values) in &mut groups {
                let other = others.get(key).map_or(&Cell::Null, |values| &values[0]);
                values.iter_mut().for_each(|value| *value = combine(value, other, operation));
            }
        }
        Ok(groups.into_values().flatten().collect())
    }

    fn holds(&self, value: &Cell) -> bool {
        let is = |limit: Option<f64>, test: fn(&f64, &f64) -> bool| {
            limit.is_none_or(|limit| value.number().is_some_and(|number| test(&number, &limit)))
        };
        let equals = |wanted: &Json| match self.within {
            Some(within) => {
                wanted.as_f64().zip(value.number()).is_some_and(|(wanted, number)| (number - wanted).abs() <= within)
            }
            None => value.meets(wanted),
        };
        is(self.below, f64::lt) && is(self.above, f64::gt) && self.equals.as_ref().is_none_or(equals)
    }

    fn expectation(&self) -> String {
        let brief = |limit: f64| Cell::from(limit).brief();
        let equals = self.equals.as_ref().map(|wanted| match wanted {
            Json::Array(options) => {
                options.iter().map(|option| Cell::from(option).to_string()).collect::<Vec<_>>().join(" or ")
            }
            _ => {
                Cell::from(wanted).to_string()
                    + &self.within.map_or(String::new(), |within| format!(" ± {}", brief(within)))
            }
        });
        let parts = [
            equals,
            self.above.map(|limit| format!("> {}", brief(limit))),
            self.below.map(|limit| format!("< {}", brief(limit))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}

impl Measure {
    fn groups(&self, sweep: &dyn Sweep, by: &[String], by_row: &[(&str, Operation)]) -> Result<Groups> {
        let (table, runs) = (sweep.table(&self.table)?, sweep.runs());
        let row_of_run: HashMap<_, _> =
            runs.require(runs::RUN_ID.name())?.iter().filter_map(Cell::text).zip(0_usize..).collect();
        let column = |name: &str| -> Result<Vec<Cell>> {
            let (None, Some(ids), Some(cells)) = (table.column(name), table.column(runs::RUN_ID), runs.column(name))
            else {
                return Ok(table.require(name)?.to_vec());
            };
            Ok(ids
                .iter()
                .map(|id| id.text().and_then(|id| row_of_run.get(id)).map_or(Cell::Null, |&row| cells[row].clone()))
                .collect())
        };
        let mut values = column(&self.column)?;
        for (name, operation) in by_row {
            values =
                values.iter().zip(column(name)?).map(|(value, other)| combine(value, &other, *operation)).collect();
        }
        let filters =
            self.filter.iter().map(|(name, condition)| Ok((condition, column(name)?))).collect::<Result<Vec<_>>>()?;
        let keys = by.iter().map(|name| column(name)).collect::<Result<Vec<_>>>()?;
        let mut groups = Groups::new();
        for (row, value) in values
            .into_iter()
            .enumerate()
            .filter(|(row, _)| filters.iter().all(|(condition, cells)| cells[*row].meets(condition)))
        {
            groups.entry(keys.iter().map(|cells| cells[row].clone()).collect()).or_default().push(value);
        }
        groups.values_mut().for_each(|values| *values = self.statistic.of(std::mem::take(values)));
        Ok(groups)
    }
}

impl Statistic {
    fn of(self, values: Vec<Cell>) -> Vec<Cell> {
        let numbers: Option<Vec<f64>> = values.iter().map(Cell::number).collect();
        vec![match self {
            Self::Each => return values,
            Self::Distinct => values.iter().filter(|value| !value.is_null()).collect::<BTreeSet<_>>().len().into(),
            Self::Min => numbers.and_then(|numbers| numbers.into_iter().reduce(f64::min)).into(),
            Self::Max => numbers.and_then(|numbers| numbers.into_iter().reduce(f64::max)).into(),
            Self::Mean => numbers.map(|numbers| mean(&numbers)).into(),
            Self::Median => numbers.and_then(|numbers| median(&numbers)).into(),
        }]
    }
}

fn combine(first: &Cell, second: &Cell, operation: Operation) -> Cell {
    first.number().zip(second.number()).map(|(first, second)| operation(first, second)).into()
}

/// The range of numbers, or the distinct other values.
fn summarise(values: &[Cell]) -> String {
    let distinct: Vec<&Cell> = values.iter().collect::<BTreeSet<_>>().into_iter().collect();
    let shown = |cell: &&Cell| if cell.is_null() { "null".to_owned() } else { cell.brief() };
    let mut texts: Vec<String> = distinct.iter().map(shown).collect();
    texts.dedup();
    match &texts[..] {
        [first, .., last] if matches!(distinct[distinct.len() - 1], Cell::Float(_) | Cell::Int(_)) => {
            format!("{first} to {last}")
        }
        _ => texts.join(", "),
    }
}
