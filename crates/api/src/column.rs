//! How a plugin declares its columns and tables, and the typed handles by which code reaches them.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::{Cell, CellType};

/// What a column says about its row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Which row it is: an id, a seed, a step.
    Identity,
    /// What was trained on.
    Data,
    /// The network and its objective.
    Architecture,
    /// How it was trained.
    Training,
    /// What was measured.
    Metric,
}

/// Which way a metric improves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    /// As with a cost.
    Lower,
    /// As with an accuracy.
    Higher,
}

/// Where a column of `runs` appears in the report without being asked for by `show`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    /// Only in `runs` itself.
    Nowhere,
    /// In `summary.csv`, and in the page's table of runs.
    InDetail,
    /// Also in the summary that is printed.
    InBrief,
}

/// What generic code, such as selection and the report, may know of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traits {
    /// What it says about its row.
    pub role: Role,
    /// Which way it improves, if either does.
    pub better: Option<Better>,
    /// Where the report shows it.
    pub shown: Shown,
    /// Whether it is measured on validation rows, so that `[select]` may choose by it.
    pub is_validation: bool,
    /// Whether it says in a word how a run ended. Of several, a run's outcome is the last that is not null.
    pub is_outcome: bool,
}

impl Traits {
    /// Those of a column of which only the role is known.
    pub const fn of(role: Role) -> Self {
        Self { role, better: None, shown: Shown::Nowhere, is_validation: false, is_outcome: false }
    }
}

/// The declaration of one column. Make it with [`columns!`](crate::columns) or [`table!`](crate::table).
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// Its name in the files, in checks and in `show`.
    pub name: &'static str,
    /// The type of its values.
    pub cell_type: CellType,
    /// What it holds, for `autoassoc plugins` and the manifest.
    pub meaning: &'static str,
    /// Its role, and how it is used.
    pub traits: Traits,
    /// A boolean column that is shown beside it, since where that is true this one means little.
    pub caveat: Option<&'static str>,
    /// What figures call it, where its name with spaces will not do.
    pub called: Option<&'static str>,
}

impl Output {
    /// Gives the words that figures use for it.
    pub const fn called(mut self, words: &'static str) -> Self {
        self.called = Some(words);
        self
    }
    /// Declares that less is better.
    pub const fn lower_is_better(mut self) -> Self {
        self.traits.better = Some(Better::Lower);
        self
    }

    /// Declares that more is better.
    pub const fn higher_is_better(mut self) -> Self {
        self.traits.better = Some(Better::Higher);
        self
    }

    /// Shows it in the printed summary, in `summary.csv` and in the page's table of runs.
    pub const fn in_brief(mut self) -> Self {
        self.traits.shown = Shown::InBrief;
        self
    }

    /// Shows it in `summary.csv` and in the page's table of runs.
    pub const fn in_detail(mut self) -> Self {
        self.traits.shown = Shown::InDetail;
        self
    }

    /// Declares that it is measured on validation rows, which lets `[select]` choose by it.
    pub const fn on_validation_rows(mut self) -> Self {
        self.traits.is_validation = true;
        self
    }

    /// Declares that it says in a word how a run ended.
    pub const fn outcome(mut self) -> Self {
        self.traits.is_outcome = true;
        self.in_detail()
    }

    /// Shows `flag` wherever this is shown, with its meaning as a caveat.
    pub const fn unless(mut self, flag: Column<bool>) -> Self {
        self.caveat = Some(flag.output.name);
        self
    }

    /// The same declaration with this type, and with this meaning unless that is empty.
    #[doc(hidden)]
    pub const fn described(self, cell_type: CellType, meaning: &'static str) -> Self {
        Self { cell_type, meaning: if meaning.is_empty() { self.meaning } else { meaning.trim_ascii() }, ..self }
    }
}

/// The words that begin a declaration, one for each [`Role`]. They are in scope within the macros.
pub mod roles {
    use super::{CellType, Output, Role, Traits};

    const fn named(name: &'static str, role: Role) -> Output {
        Output { name, cell_type: CellType::Float, meaning: "", traits: Traits::of(role), caveat: None, called: None }
    }

    /// A column that says which row it is.
    pub const fn identity(name: &'static str) -> Output {
        named(name, Role::Identity)
    }

    /// A column that says what was trained on.
    pub const fn data(name: &'static str) -> Output {
        named(name, Role::Data)
    }

    /// A column that describes the network or its objective.
    pub const fn architecture(name: &'static str) -> Output {
        named(name, Role::Architecture)
    }

    /// A column that says how training went.
    pub const fn training(name: &'static str) -> Output {
        named(name, Role::Training)
    }

    /// A column of measurements.
    pub const fn metric(name: &'static str) -> Output {
        named(name, Role::Metric)
    }
}

/// The handle of a column whose values are `f64`, `i64`, `bool` or `String`.
///
/// Giving it a value of another type, or reading it as one, does not compile:
///
/// ```compile_fail
/// autoassoc_api::row![autoassoc_api::runs::COST => "low"];
/// ```
#[derive(Debug)]
pub struct Column<T> {
    output: Output,
    values: PhantomData<fn() -> T>,
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Column<T> {}

impl<T: ColumnType> Column<T> {
    #[doc(hidden)]
    pub const fn new(output: Output, meaning: &'static str) -> Self {
        Self { output: output.described(T::CELL_TYPE, meaning), values: PhantomData }
    }
}

impl<T> Column<T> {
    /// Its name in the files.
    pub const fn name(self) -> &'static str {
        self.output.name
    }

    /// Its declaration, for a second table that has the same column.
    pub const fn output(self) -> Output {
        self.output
    }
}

impl<T> AsRef<str> for Column<T> {
    fn as_ref(&self) -> &str {
        self.output.name
    }
}

/// The Rust types that stand for the types of columns.
pub trait ColumnType {
    /// The type of the column's cells.
    const CELL_TYPE: CellType;
}

/// A value that a `Column<T>` may be given. `None` is null, and a [`Cell`] is taken as it is.
pub trait Fits<T>: Into<Cell> {}

impl<T> Fits<T> for Cell {}
impl<T, V: Fits<T>> Fits<T> for Option<V> {}

macro_rules! column_type {
    ($column:ty, $cell_type:ident, $($value:ty),+) => {
        impl ColumnType for $column {
            const CELL_TYPE: CellType = CellType::$cell_type;
        }

        $(impl Fits<$column> for $value {})+
    };
}

column_type!(f64, Float, f64);
column_type!(i64, Int, usize, u64);
column_type!(bool, Bool, bool);
column_type!(String, Text, &str, String);

/// What can be given a value `V`: a handle of a type that it fits, or any column by its name.
pub trait Assign<'a, V> {
    /// The column's name, with the value as a cell.
    fn assign(self, value: V) -> (&'a str, Cell);
}

impl<T, V: Fits<T>> Assign<'static, V> for Column<T> {
    fn assign(self, value: V) -> (&'static str, Cell) {
        (self.name(), value.into())
    }
}

impl<'a, V: Into<Cell>> Assign<'a, V> for &'a str {
    fn assign(self, value: V) -> (&'a str, Cell) {
        (self, value.into())
    }
}

/// What can be read as `T`: a handle of that type, or any column by its name. Whole numbers can be read as `f64`.
pub trait Reads<T>: AsRef<str> {}

impl<T> Reads<T> for Column<T> {}
impl Reads<f64> for Column<i64> {}
impl<T> Reads<T> for &str {}
impl<T> Reads<T> for &String {}

/// The files that a table is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableFiles {
    /// Parquet alone.
    Parquet,
    /// CSV too, for a table that people open by hand.
    AlsoCsv,
    /// Parquet, and from the report CSV, Markdown and LaTeX: the table of a study's [`Answer`](crate::Answer).
    Answer,
}

/// The declaration of one table. Make it with [`table!`](crate::table).
#[derive(Clone, Copy, Debug)]
pub struct TableSpec {
    /// The stem of its files, and its name in checks.
    pub name: &'static str,
    /// What a row of it is.
    pub meaning: &'static str,
    /// Its own columns. An analysis's table gets `run_id` before them.
    pub columns: &'static [Output],
    /// What it is written as.
    pub files: TableFiles,
}

impl TableSpec {
    /// The name of the table that has the same rows at each recorded step, for an analysis that is `in_curves`.
    pub fn samples(&self) -> String {
        Self::samples_of(self.name)
    }

    /// As [`samples`](Self::samples), for a table that is known by its name.
    pub fn samples_of(name: &str) -> String {
        format!("{name}_curves")
    }
}

impl AsRef<str> for TableSpec {
    fn as_ref(&self) -> &str {
        self.name
    }
}

/// Declares columns: a handle for each, whose doc comment is its meaning, and the list of all.
///
/// ```
/// autoassoc_api::columns! {
///     OUTPUTS {
///         /// How far the cost is above the floor.
///         GAP: f64 = metric("gap").lower_is_better().in_brief();
///     }
/// }
/// assert_eq!(OUTPUTS[0].meaning, "How far the cost is above the floor.");
/// ```
#[macro_export]
macro_rules! columns {
    ($list:ident { $($(#[doc = $meaning:literal])* $handle:ident: $type:ty = $declaration:expr;)* }) => {
        $(
            $(#[doc = $meaning])*
            #[allow(missing_docs, reason = "a column that repeats another's declaration has its meaning")]
            pub const $handle: $crate::Column<$type> = {
                #[allow(unused_imports, reason = "such a column names no role")]
                use $crate::column::roles::*;
                $crate::Column::new($declaration, concat!($($meaning),*))
            };
        )*
        /// These columns, in their order.
        pub const $list: &[$crate::Output] = &[$($handle.output()),*];
    };
}

/// Declares a table, as a module with a handle for each column and the declaration as `TABLE`.
///
/// After its name may come `as AlsoCsv` or `as Answer`; see [`TableFiles`].
///
/// ```
/// autoassoc_api::table! {
///     /// A row for each unit.
///     mod units = "units" {
///         /// Which unit, from 1.
///         UNIT: i64 = identity("unit");
///     }
/// }
/// let mut table = autoassoc_api::Table::default();
/// table.push(autoassoc_api::row![units::UNIT => 1_usize]);
/// assert_eq!((units::TABLE.name, table.number(units::UNIT, 0)), ("units", Some(1.0)));
/// ```
#[macro_export]
macro_rules! table {
    ($(#[doc = $meaning:literal])+ $visibility:vis mod $module:ident = $name:literal { $($columns:tt)* }) => {
        $crate::table! { $(#[doc = $meaning])+ $visibility mod $module = $name as Parquet { $($columns)* } }
    };
    (
        $(#[doc = $meaning:literal])+
        $visibility:vis mod $module:ident = $name:literal as $files:ident { $($columns:tt)* }
    ) => {
        $(#[doc = $meaning])+
        $visibility mod $module {
            $crate::columns! { COLUMNS { $($columns)* } }

            /// The table's declaration.
            pub const TABLE: $crate::TableSpec = $crate::TableSpec {
                name: $name,
                meaning: concat!($($meaning),+).trim_ascii(),
                columns: COLUMNS,
                files: $crate::TableFiles::$files,
            };
        }
    };
}

/// Declares metrics that are set by name and need no handle, as in `outputs![Float "gap": "How far above the floor"]`.
#[macro_export]
macro_rules! outputs {
    ($($cell_type:ident $name:literal: $meaning:literal),* $(,)?) => {
        const { &[$($crate::column::roles::metric($name).described($crate::CellType::$cell_type, $meaning)),*] }
    };
}

/// A row for [`Table::push`](crate::Table::push), by handles or by names, as in `row![STEP => 3_u64, "note" => "x"]`.
#[macro_export]
macro_rules! row {
    ($($column:expr => $value:expr),* $(,)?) => {
        [$($crate::column::Assign::assign($column, $value)),*]
    };
}
