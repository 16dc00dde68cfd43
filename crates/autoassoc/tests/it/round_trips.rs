//! Whatever numbers are written in a format that we read ourselves come back to the bit, and so does an experiment.

use autoassoc::api::Matrix;
use autoassoc::data::read::{Format, Reader};
use autoassoc::{Experiment, plugins};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{Lab, seeded};

fn tables() -> impl Strategy<Value = Matrix> {
    let value = prop_oneof![-1e3..1e3_f64, prop::num::f64::NORMAL, (-99..99).prop_map(f64::from)];
    (2..20_usize, 2..7_usize).prop_flat_map(move |(rows, columns)| {
        vec(value.clone(), rows * columns)
            .prop_map(move |values| Matrix::from_fn(rows, columns, |i, j| values[i * columns + j]))
    })
}

fn read(bytes: impl AsRef<[u8]>) -> Matrix {
    let lab = Lab::new();
    let sheet = Reader::open(&lab.write("data", bytes), &Format::default()).unwrap().read_all().unwrap();
    Matrix::from_fn(sheet.lines.len(), sheet.columns.len(), |row, column| sheet.columns[column].numbers[row])
}

fn lines(table: &Matrix, delimiter: &str, cell: impl Fn(f64) -> String) -> Vec<String> {
    table.row_iter().map(|row| row.iter().map(|&value| cell(value)).collect::<Vec<_>>().join(delimiter)).collect()
}

/// An element of a MATLAB file: its type, its length, and its bytes padded to a multiple of eight.
fn element(kind: u32, bytes: &[u8]) -> Vec<u8> {
    let mut element = [&kind.to_le_bytes(), &(bytes.len() as u32).to_le_bytes(), bytes].concat();
    element.resize(element.len().next_multiple_of(8), 0);
    element
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn delimited_text(
        table in tables(),
        (delimiter, mark) in select(&[(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", ".")][..]),
        quote in select(&["", "\""][..]),
        ending in select(&["\n", "\r\n", "\r"][..]),
    ) {
        let names: Vec<String> = (0..table.ncols()).map(|column| format!("{quote}v{column}{quote}")).collect();
        let rows = lines(&table, delimiter, |value| format!("{quote}{value:.17e}{quote}").replace('.', mark));
        prop_assert_eq!(read([names.join(delimiter), rows.join(ending)].join(ending)), table);
    }

    #[test]
    fn arff(table in tables(), kind in select(&["numeric", "REAL"][..])) {
        let names: String = (0..table.ncols()).map(|column| format!("@attribute 'v {column}' {kind}\n")).collect();
        let rows = lines(&table, ",", |value| format!("{value:e}")).join("\n% a remark\n");
        prop_assert_eq!(read(format!("% a title\n@relation r\n{names}@data\n{rows}\n")), table);
    }

    #[test]
    fn idx(table in tables()) {
        let shape = [table.nrows(), table.ncols()].map(|length| (length as u32).to_be_bytes()).concat();
        let values = table.row_iter().flat_map(|row| row.iter().flat_map(|value| value.to_be_bytes())).collect();
        prop_assert_eq!(read([vec![0, 0, 0x0e, 2], shape, values].concat()), table);
    }

    #[test]
    fn matlab(table in tables(), name in "[a-z]{1,12}") {
        let shape = [table.nrows(), table.ncols()].map(|length| (length as u32).to_le_bytes()).concat();
        let values: Vec<u8> = table.col_iter().flat_map(|column| column.iter().flat_map(|value| value.to_le_bytes())).collect();
        let parts = [element(6, &[6, 0, 0, 0, 0, 0, 0, 0]), element(5, &shape), element(1, name.as_bytes()), element(9, &values)];
        let header = format!("{:124}\0\x01IM", "MATLAB 5.0 MAT-file").into_bytes();
        prop_assert_eq!(read([header, element(14, &parts.concat())].concat()), table);
    }
}

#[test]
fn every_bundled_experiment_is_the_same_plan_once_it_is_written_again() {
    let (plugins, folder) = (plugins(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../experiments"));
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
    for file in files {
        let plan = |experiment: &Experiment| autoassoc::runner::Plan::new(experiment, &plugins, 1).unwrap();
        let first = plan(&Experiment::from_file(&file));
        let written = first.experiment.design.to_toml().unwrap();
        let second = plan(&Experiment::from_toml(&written));
        assert_eq!(
            (second.digest(), second.experiment.design.to_toml().unwrap()),
            (first.digest(), written),
            "{file:?}"
        );
    }
}
