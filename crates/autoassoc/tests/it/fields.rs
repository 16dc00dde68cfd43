//! Arrays of any rank, in the formats of simulations and climate data, with their masks, variables and weights.

use autoassoc::api::{Dataset, Matrix, Request, Result, Source};
use autoassoc::data::File;
use autoassoc::numerics::faer::Side;
use serde_json::{Value, json};

use crate::support::{Lab, assert_has, fixture, numbers};

/// The cell of `u` that the netCDF files mask.
const LAND: usize = 6;

/// The field of 12 × 3 × 4 that `fixtures/formats/make_fields.py` writes, with a row for each time.
fn expected() -> Matrix {
    Matrix::from_fn(12, 12, |time, cell| {
        let (y, x) = (cell / 4, cell % 4);
        (((7 * time + 3 * y + 5 * x + time * x) % 11) as f64 - 4.0) / 4.0 + y as f64
    })
}

fn at_sea() -> Matrix {
    let all = expected();
    Matrix::from_fn(12, 11, |time, feature| all[(time, feature + usize::from(feature >= LAND))])
}

fn load(name: &str, mut settings: Value) -> Result<Dataset> {
    settings["path"] = json!(fixture("formats").join(name));
    serde_json::from_value::<File>(settings).unwrap().load(&Request::default())
}

fn lab_with(name: &str) -> Lab {
    let lab = Lab::new();
    lab.write(name, std::fs::read(fixture("formats").join(name)).unwrap());
    lab
}

#[test]
fn netcdf_is_unpacked_and_masked_and_has_its_time_and_axes() {
    for name in ["classic.nc", "modern.nc"] {
        let dataset = load(name, json!({})).unwrap();
        assert!(dataset.features == at_sea(), "{name}");
        assert_eq!(dataset.chronology, Some((0..12).rev().collect()));
        let [field] = &dataset.coding.fields[..] else { panic!("one field") };
        assert_eq!((&field.masked[..], field.units.as_deref()), (&[LAND][..], Some("m/s")));
        assert_eq!((&*field.axes[0].name, &field.axes[0].coordinates[..]), ("lat", &[0.0, 30.0, 60.0][..]));
        assert_has(&dataset.notes.join("\n"), &["`u` of 12 × 3 × 4 (time × lat × lon) is read as 12 rows of 3 × 4"]);
    }
}

#[test]
fn every_way_of_storing_an_array_gives_the_same_rows_whatever_else_the_file_holds() {
    let stored =
        ["plain", "gzip", "lzf", "flow/big_endian", "big_endian", "half", "wave"].map(|name| ("arrays.h5", name));
    let others = ["version_7_3.mat", "version_5.mat", "field.npz"].map(|file| (file, "U"));
    for (file, variable) in stored.into_iter().chain(others) {
        let dataset = load(file, json!({ "variables": [variable] })).unwrap_or_else(|error| panic!("{error}"));
        assert!(dataset.features == expected(), "{variable} of {file}");
    }
    for file in ["version_7_3.mat", "version_5.mat"] {
        assert_eq!(load(file, json!({ "sheet": "U", "label": "names" })).unwrap().labels().unwrap()[..2], ["a", "bb"]);
    }
    assert_has(&load("arrays.h5", json!({})).unwrap_err().message, &["`gzip` (12 × 3 × 4)", "`pressure` (12 × 4)"]);
    assert_has(&load("version_4.mat", json!({})).unwrap_err().message, &["MATLAB 4"]);
}

#[test]
fn long_whole_numbers_that_name_classes_keep_every_digit() {
    for (file, variable) in [("arrays.h5", "plain"), ("field.npz", "U")] {
        let dataset = load(file, json!({ "variables": [variable], "label": "case" })).unwrap();
        assert_eq!(dataset.labels().unwrap()[1..3], ["1152921504606846976", "1152921504606846977"]);
    }
}

#[test]
fn arrows_extension_types_and_zones_are_read_and_a_time_of_day_is_seconds() {
    let dataset = load("extensions.parquet", json!({ "label": "key" })).unwrap();
    assert_eq!(dataset.feature_names, ["lap", "tensor_1", "tensor_2"]);
    assert!(dataset.features.subcols(1, 2) == expected().subcols(0, 2) && dataset.features[(11, 0)] == 71.0);
    assert_eq!(dataset.labels().unwrap()[11], "00000000-0000-0000-0000-00000000000b");
    assert_eq!(dataset.chronology, Some((0..12).rev().collect()));
}

#[test]
fn runs_and_times_are_rows_and_a_run_stays_on_one_side() {
    for file in ["version_7_3.mat", "version_5.mat", "field.npz"] {
        let dataset = load(file, json!({ "variables": ["U"], "row_axes": 2 })).unwrap();
        assert!(dataset.features == Matrix::from_fn(36, 4, |row, x| expected()[(row / 3, row % 3 * 4 + x)]), "{file}");
    }
    let runs = lab_with("field.npz").run(
        "dataset = { kind = 'file', path = 'field.npz', variables = 'U', row_axes = 2, test_fraction = 0.25 }\n\
         model = { bottleneck = 1 }\nanalysis = []",
    );
    assert_eq!((runs.text("split_method", 0), runs.number("rows", 0)), (Some("grouped"), Some(27.0)));
}

/// Half of what one principal component leaves of the centred columns, once each is multiplied by its `factor`.
fn pca_cost(rows: &Matrix, factor: impl Fn(usize) -> f64) -> f64 {
    let centred = Matrix::from_fn(rows.nrows(), rows.ncols(), |row, column| {
        (rows[(row, column)] - rows.col(column).sum() / rows.nrows() as f64) * factor(column)
    });
    let eigenvalues = (centred.transpose() * &centred).self_adjoint_eigenvalues(Side::Lower).unwrap();
    eigenvalues[..eigenvalues.len() - 1].iter().sum::<f64>() / 2.0
}

fn linear_cost(lab: &Lab, dataset: &str) -> f64 {
    let model = "model = { bottleneck = 1, activation = 'identity' }\noptimizer = { kind = 'svd' }\nanalysis = []";
    numbers(&lab.run(&format!("dataset = {{ kind = 'file', {dataset} }}\n{model}")), "cost")[0]
}

#[test]
fn weighted_columns_give_the_pca_of_the_weighted_matrix() {
    let cell = |feature: usize| feature + usize::from(feature >= LAND);
    let by_latitude = |feature: usize| (30.0 * (cell(feature) / 4) as f64).to_radians().cos();
    let by_area = |feature: usize| 1.0 + cell(feature) as f64;
    let cases: [(&str, &dyn Fn(usize) -> f64); 3] =
        [("'cos_latitude'", &by_latitude), ("'area'", &by_area), ("[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]", &by_area)];
    for (weights, weight) in cases {
        let dataset = format!("path = 'modern.nc', scale = 'center', column_weights = {weights}");
        let (cost, exact) =
            (linear_cost(&lab_with("modern.nc"), &dataset), pca_cost(&at_sea(), |at| weight(at).sqrt()));
        assert!((cost / exact - 1.0).abs() < 1e-10, "{weights}: {cost} and {exact}");
    }
}

#[test]
fn each_variable_has_a_scale_of_its_own() {
    let field = expected();
    let rows = Matrix::from_fn(12, 16, |time, column| field[(time, column % 12)]);
    let spread = |columns: usize| {
        let variance =
            |column: usize| field.col(column).squared_norm_l2() / 12.0 - (field.col(column).sum() / 12.0).powi(2);
        ((0..columns).map(variance).sum::<f64>() / columns as f64).sqrt()
    };
    let exact = pca_cost(&rows, |column| 1.0 / spread(if column < 12 { 12 } else { 4 }));
    let dataset = "path = 'arrays.h5', variables = ['plain', 'pressure'], scale = 'common'";
    assert!((linear_cost(&lab_with("arrays.h5"), dataset) / exact - 1.0).abs() < 1e-10);
}

#[test]
fn a_masked_cell_comes_back_masked() {
    let lab = lab_with("modern.nc");
    let said = lab.ok("compare modern.nc --bottleneck 1 --seeds 1 --effort quick --no-surrogates --out out");
    assert_has(&said, &["12 rows of 3 × 4 values"]);
    lab.ok("apply out/model.safetensors modern.nc -o applied.parquet");
    let applied = lab.table("applied");
    assert!(applied.number("reconstructed_x7", 0).is_none() && applied.column("reconstructed_x7").is_some());
    assert_eq!(numbers(&applied, "reconstructed_x8").len(), 12);
}

#[test]
fn a_damaged_file_is_read_or_refused_and_never_panics() {
    let lab = Lab::new();
    let names = ["classic.nc", "modern.nc", "version_7_3.mat", "version_5.mat", "field.npz", "extensions.parquet"];
    for name in names {
        let (bytes, mut refusals) = (std::fs::read(fixture("formats").join(name)).unwrap(), 0);
        let variables = if name.contains(".nc") || name.ends_with("parquet") { json!([]) } else { json!(["U"]) };
        for place in (8..bytes.len() - 4).step_by(bytes.len() / 150) {
            let mut damaged = bytes.clone();
            damaged[place..place + 4].fill(0xf7);
            let settings = json!({ "path": lab.write(name, damaged), "variables": variables });
            if let Err(error) = serde_json::from_value::<File>(settings).unwrap().load(&Request::default()) {
                assert!(error.bad_input, "{name} at {place}: {error}");
                refusals += 1;
            }
        }
        assert!(refusals > 0, "{name}");
    }
    lab.write("header.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{");
    assert_has(&lab.refused("compare header.npy"), &["damaged"]);
}
