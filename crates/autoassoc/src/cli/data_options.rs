//! The options that say how data is read and divided. Each is a key of `[[dataset]]`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use autoassoc_data::read::Format;
use autoassoc_questions::{Policy, Request};
use clap::Args;
use serde::Serialize;

use crate::Block;

pub const SCALES: [&str; 6] = ["standard", "center", "minmax", "common", "common_minmax", "none"];

#[derive(Args, Default, Serialize)]
#[command(next_help_heading = "Rows")]
pub struct RowOptions {
    /// Take all of the files as one dataset. The column `file` says which file each row came from
    #[arg(long)]
    #[serde(skip)]
    pub join: bool,
    /// Further files with the same columns, whose rows are appended
    #[arg(long, value_name = "FILE")]
    pub append_path: Vec<String>,
    /// A file with the classes as its only column
    #[arg(long, value_name = "FILE", conflicts_with = "label")]
    pub label_path: Option<String>,
    /// How the columns are scaled [default: standard; common for images and fields, and in `compare` for 200 or more
    /// unnamed columns]
    #[arg(long, value_name = "S", value_parser = SCALES)]
    pub scale: Option<String>,
    /// How rows are held out [default: at random, unless the rows have times or resemble their neighbours]
    #[arg(long, value_name = "HOW", value_parser = ["random", "stratified", "grouped", "blocks", "chronological", "given"])]
    pub split: Option<String>,
    /// The column that marks rows as train, validation or test
    #[arg(long, value_name = "COL")]
    pub split_column: Option<String>,
    /// A file of test rows, with the same columns
    #[arg(long, value_name = "FILE", conflicts_with = "split_column")]
    pub test_path: Option<String>,
    /// A file with the classes of the rows in --test-path as its only column
    #[arg(long, value_name = "FILE", requires = "test_path", conflicts_with = "label")]
    pub test_label_path: Option<String>,
    /// A weight for each column in the cost: numbers, a variable of the data's file, a file of numbers, or cos_latitude
    #[arg(long, value_name = "W", value_delimiter = ',')]
    #[serde(skip)]
    pub column_weights: Vec<String>,
    /// A column such as a patient's id. Rows that share a value are all trained on, or all held out together
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// A column that tells time series apart, such as a machine's id. Each series has its own windows and alarms
    #[arg(long, value_name = "COL")]
    pub series: Option<String>,
    /// A column such as an utterance's id. Rows that share a value get one score, their mean
    #[arg(long, value_name = "COL")]
    pub score_by: Option<String>,
    /// Train a model for each value of this column, and save all the models in one file (a bundle)
    #[arg(long, value_name = "COL")]
    pub model_per: Option<String>,
    /// The column that colours the plots of the codes. It stays a feature unless you also --exclude it [default: the
    /// label, or else the time]
    #[arg(long, value_name = "COL", alias = "color-by")]
    pub colour_by: Option<String>,
    /// Join this many consecutive rows into each input [default: 1; for `detect` on a single timed signal, 16]
    #[arg(long, value_name = "N")]
    pub window: Option<NonZeroUsize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub columns: ColumnOptions,
}

#[derive(Args, Default, Serialize)]
#[command(next_help_heading = "Columns, each by name or by number from 1; lists take ranges such as 3-26")]
pub struct ColumnOptions {
    /// The column of class labels, which is not used as a feature
    #[arg(long, value_name = "COL")]
    pub label: Option<String>,
    /// The features [default: every numeric column without another role]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    pub columns: Vec<String>,
    /// Columns to leave out
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    pub exclude: Vec<String>,
    /// Columns of categories. Each category becomes a feature of 0 and 1
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    pub categorical: Vec<String>,
    /// The column that orders the rows in time [default: the first column of dates]
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// What to do with a row in which a feature is missing [default: drop]
    #[arg(long, value_name = "HOW", value_parser = ["drop", "fill", "error"])]
    pub missing: Option<String>,
    /// The width in pixels, if each row is an image
    #[arg(long, value_name = "N")]
    pub image_width: Option<NonZeroUsize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub layout: Layout,
}

#[derive(Args, Default, Serialize)]
#[command(next_help_heading = "Layout of the file, if it cannot be detected")]
pub struct Layout {
    /// Whether the first row holds the columns' names
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// How many rows the header has, with any rows of units; 0 for none
    #[arg(long, value_name = "N")]
    header_rows: Option<usize>,
    /// How many rows to skip at the top of the file, blank ones included
    #[arg(long, value_name = "N")]
    skip_rows: Option<usize>,
    /// What separates values: one character, tab or whitespace
    #[arg(long, value_name = "D")]
    delimiter: Option<String>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// The arrays to read from a netCDF, HDF5, .mat or .npz file; their columns are joined [default: the only one]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    variables: Vec<String>,
    /// How many of an array's first axes are rows, such as 2 for runs × times [default: 1]
    #[arg(long, value_name = "N")]
    row_axes: Option<NonZeroUsize>,
    /// The sheet of a workbook
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The text's encoding, such as windows-1252 [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Each variable is a row of the file; for an array, reverse its axes
    #[arg(long)]
    transpose: bool,
    /// Numbers or words that mark a missing value in a feature. A saved model remembers those it was trained with
    #[arg(long, value_name = "CODE", value_delimiter = ',', allow_hyphen_values = true)]
    missing_values: Vec<String>,
}

impl RowOptions {
    /// A request about these files, with the options that are given.
    pub fn request<P: Policy>(&self, data: &[PathBuf]) -> Request<P> {
        let (data, joined) = data.split_at(if self.join { 1 } else { data.len() });
        let joined = joined.iter().map(|path| path.to_string_lossy().into_owned());
        let appended: Vec<String> = joined.chain(self.append_path.clone()).collect();
        let mut options = Block::of_changes(self).set("append_path", Some(appended).filter(|paths| !paths.is_empty()));
        match &self.column_weights[..] {
            [] => {}
            [path] if Path::new(path).is_file() => options = options.set("column_weights_path", path),
            weights => options = options.set("column_weights", weights),
        }
        data.iter().fold(Request::new(), Request::file).set_all(&options)
    }
}

impl Layout {
    pub fn format(&self) -> Format {
        Format {
            header: self.header,
            delimiter: self.delimiter.clone(),
            decimal: self.decimal.clone(),
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            transpose: self.transpose,
            missing_values: self.missing_values.clone(),
            header_rows: self.header_rows,
            skip_rows: self.skip_rows.unwrap_or(0),
            variables: self.variables.clone(),
            row_axes: self.row_axes.map(NonZeroUsize::get),
            ..Format::default()
        }
    }
}
