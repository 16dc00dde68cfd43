//! Principal coordinates, projection and radial decoders: alone, and as `compare` uses them.

use autoassoc::api::{Dataset, Matrix, Table};
use autoassoc::models::TensorFile;
use autoassoc::numerics::faer::linalg::solvers::SolveLstsq;
use autoassoc::numerics::linalg::{Svd, column_means, shifted};
use autoassoc::{Autoencoder, params};

use crate::support::{Lab, assert_has, autoregressive, csv, numbers, texts};

const NETWORK: &str = "bottleneck = 1, hidden = [12], activation = 'silu', bottleneck_activation = 'identity', \
                       bypass = true, init = 'geodesic'";

/// A helix that is turned into that many columns, with its rows in no order.
fn helix(rows: usize, columns: usize, turns: f64, noise: f64) -> Matrix {
    let angle = |row: usize| (row as f64 * 0.618_033_988_75).fract() * turns * std::f64::consts::TAU;
    let points = Matrix::from_fn(rows, 3, |row, axis| [angle(row).cos(), angle(row).sin(), 0.1 * angle(row)][axis]);
    points * autoregressive(1, 3, columns, 0.0) + autoregressive(2, rows, columns, 0.0) * noise
}

/// Writes `rows.csv`, whose column `label` marks three fifths for training, then a fifth for validation and the rest for testing.
fn write_parts(lab: &Lab, rows: &Matrix) {
    let part = |row: usize| ["train", "train", "train", "validation", "test"][5 * row / rows.nrows()].to_owned();
    lab.write("rows.csv", csv(&Dataset::new(rows.clone()).with_labels((0..rows.nrows()).map(part).collect())));
}

fn dataset(further: &str) -> String {
    format!("dataset = {{ kind = 'file', path = 'rows.csv', split_column = 'label', scale = 'center'{further} }}\n")
}

fn test_rows(rows: &Matrix) -> Matrix {
    rows.get(4 * rows.nrows() / 5.., ..).to_owned()
}

/// The cost of the test rows when `decode` is given the codes that `apply` writes.
fn decoded_cost(lab: &Lab, model: &str, options: &str, rows: &Matrix) -> f64 {
    lab.ok(&format!("apply {model} rows.csv -o codes.parquet{options}"));
    lab.ok(&format!("decode {model} codes.parquet -o decoded.parquet"));
    let decoded = lab.table("decoded");
    let columns: Vec<Vec<f64>> =
        (1..=rows.ncols()).map(|column| numbers(&decoded, &format!("reconstructed_x{column}"))).collect();
    let errors = Matrix::from_fn(rows.nrows(), rows.ncols(), |row, column| columns[column][row] - rows[(row, column)]);
    0.5 * test_rows(&errors)
        .col_iter()
        .flat_map(|column| column.iter())
        .filter(|error| !error.is_nan())
        .map(|error| error * error)
        .sum::<f64>()
}

fn export(lab: &Lab, runs: &Table, run: usize) {
    lab.ok(&format!("export out --run {} -o model", runs.get("run_id", run)));
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() < tolerance, "{found} is not {expected}");
}

#[test]
fn projection_leaves_every_kind_of_decoder_orthogonal_and_is_the_same_in_a_saved_model() {
    let (lab, rows) = (Lab::new(), helix(150, 6, 0.6, 0.02));
    write_parts(&lab, &rows);
    let models = [
        NETWORK.to_owned(),
        format!("{NETWORK}, engine = 'burn', name = 'burn'"),
        format!("{NETWORK}, decoder = 'radial'"),
        format!("{NETWORK}, components = 4"),
        "bottleneck = 1, hidden = [5], activation = 'tanh', init = 'pca'".into(),
        "kind = 'quadratic', bottleneck = 2".into(),
        "kind = 'radial', bottleneck = 1, codes = ['pca', 'isomap']".into(),
    ];
    let blocks = models.map(|model| format!("{{ {model}, projection_steps = 300 }}")).join(", ");
    let runs = lab.run(&format!(
        "{}model = [{blocks}]\noptimizer = {{ kind = 'lbfgs', max_steps = 60 }}\nanalysis = {{ kind = 'orthogonality' }}",
        dataset("")
    ));
    assert_eq!(runs.height(), 8);
    for run in runs.rows() {
        assert!(runs.number("tangent_cosine", run).unwrap() < 1e-5, "{}", runs.get("model", run));
        export(&lab, &runs, run);
        assert_near(decoded_cost(&lab, "model", "", &rows), runs.number("test_cost", run).unwrap(), 1e-8);
    }
}

#[test]
fn steps_after_training_share_the_network_whose_verdict_they_keep() {
    let (lab, rows) = (Lab::new(), helix(100, 4, 0.6, 0.02));
    write_parts(&lab, &rows);
    let experiment = |steps: &str| {
        let model = format!("model = {{ {NETWORK}, projection_steps = {steps} }}");
        format!("{}{model}\noptimizer = {{ kind = 'lbfgs', max_steps = 10 }}", dataset(""))
    };
    let both = lab.run(&experiment("[0, 4]"));
    assert_eq!(texts(&both, "method"), ["network", "projected network"]);
    for column in ["seconds", "objective", "verdict", "grad_norm"] {
        assert!(!both.get(column, 0).is_null() && both.get(column, 0) == both.get(column, 1), "{column}");
    }
    assert_has(&both.get("hessian_note", 1).to_string(), &["about the network as trained"]);
    let costs = numbers(&both, "test_cost");
    assert!(costs[1] < costs[0]);
    for cost in numbers(&lab.table("out/comparison"), "feedforward_cost") {
        assert_near(cost, costs[0], 1e-12);
    }

    // Either file gives the other's costs.
    for (run, steps) in [(0, 4), (1, 0)] {
        export(&lab, &both, run);
        assert_near(decoded_cost(&lab, "model", &format!(" --projection-steps {steps}"), &rows), costs[1 - run], 1e-9);
    }
    lab.write("two.csv", "code_1,code_2\n0.5,0.1\n");
    assert_has(&lab.refused("decode model two.csv -o decoded.csv"), &["it has `code_2`"]);
    std::fs::remove_dir_all(lab.path("out")).unwrap();
    assert_eq!(numbers(&lab.run(&experiment("4")), "test_cost"), [costs[1]]);
}

#[test]
fn in_principal_coordinates_costs_include_what_is_discarded_and_the_basis_is_stored_once() {
    let (lab, rows) = (Lab::new(), helix(50, 400, 1.0, 0.3));
    write_parts(&lab, &rows);
    let text = format!("{}model = {{ bottleneck = [1, 2], activation = 'identity', components = 5 }}", dataset(""));
    let runs = lab.run(&text);
    let train = rows.subrows(0, 30);
    let centre = column_means(train);
    let (svd, test) = (Svd::of(shifted(train, &centre).as_ref()).unwrap(), shifted(test_rows(&rows).as_ref(), &centre));
    for (run, codes) in [1, 2].into_iter().enumerate() {
        let floor = 0.5 * svd.values[codes..].iter().map(|value| value * value).sum::<f64>();
        let test_cost = 0.5 * (test.squared_norm_l2() - (&test * svd.right.subcols(0, codes)).squared_norm_l2());
        assert_near(runs.number("cost", run).unwrap(), floor, 1e-9);
        assert_near(runs.number("objective", run).unwrap(), floor, 1e-9);
        assert_near(runs.number("test_cost", run).unwrap(), test_cost, 1e-7);
        assert!(runs.number("pca_angle", run).unwrap() < 1e-6);
    }
    assert_near(*numbers(&lab.table("out/curves"), "cost").last().unwrap(), numbers(&runs, "cost")[1], 1e-12);

    let bases = || {
        let files = std::fs::read_dir(lab.path("out/store")).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().is_some_and(|extension| extension == "basis")).collect::<Vec<_>>()
    };
    assert_eq!(bases().len(), 1);
    export(&lab, &runs, 1);
    let tensors = TensorFile::read(&lab.path("model")).unwrap().tensors;
    let wide: Vec<&String> =
        tensors.iter().filter(|(_, (_, values))| values.len() > 400).map(|(name, _)| name).collect();
    assert_eq!(wide, ["components.axes"]);

    std::fs::write(&bases()[0], [1; 64]).unwrap();
    assert_has(
        &lab.call(&format!("export out --run {} -o model", runs.get("run_id", 0))).stderr,
        &["damaged; remove it"],
    );
    std::fs::remove_file(&bases()[0]).unwrap();
    assert_has(&lab.ok("run e.toml --out out"), &["2 trained now"]);
    lab.ok("merge merged out");
    lab.ok(&format!("export merged --run {} -o model", runs.get("run_id", 0)));
    lab.run(&text.replace("components = 5", "components = 6"));
    lab.ok("prune out");
    assert_eq!(bases().len(), 1);
}

#[test]
fn settings_that_do_not_go_together_are_refused_with_the_reason() {
    let lab = Lab::new();
    let cases = [
        ("", "bottleneck = 3, components = 2", "at least as many as codes"),
        ("", "bottleneck = 1, components = 2, cost = 'absolute'", "it needs the squared cost"),
        ("", "bottleneck = 1, components = 2, tied = true", "untied"),
        (", corruption = 0.1", "bottleneck = 1, projection_steps = 2", "needs the inputs as targets"),
        ("", "bottleneck = 1, decoder = 'radiall'", "did you mean `radial`"),
    ];
    for (dataset, model, cause) in cases {
        lab.write("e.toml", format!("dataset = {{ kind = 'iris'{dataset} }}\nmodel = {{ {model} }}"));
        assert_has(&lab.refused("plan e.toml"), &[cause]);
    }
}

#[test]
fn a_radial_model_without_validation_rows_follows_a_curve_to_many_digits_and_takes_any_rank() {
    let rows = helix(250, 5, 0.2, 0.0);
    let radial = |codes: usize| {
        params(codes).dataset("scale", "center").model("kind", "radial").model("projection_steps", 8).analyses(&[])
    };
    for codes in [1, 4] {
        let model = radial(codes).fit(&rows.subrows(0, 200)).unwrap();
        let error = (model.reconstruct(&test_rows(&rows)).unwrap() - test_rows(&rows)).norm_max();
        assert!(error < 1e-5, "{codes}: {error}");
    }
    assert!(radial(2).model("codes", "isomap").fit(&rows.subrows(0, 3)).is_ok());
}

#[test]
fn gaps_are_filled_from_the_observed_cells_and_pca_is_treated_alike() {
    let (lab, whole) = (
        Lab::new(),
        helix(200, 10, 0.6, 0.0)
            + Matrix::from_fn(200, 10, |row, column| (row as f64 * 0.618_033_988_75).fract().powi(column as i32)),
    );
    let is_gap = |row: usize, column: usize| row >= 160 && (row + column) % 5 < 3;
    let rows =
        Matrix::from_fn(200, 10, |row, column| if is_gap(row, column) { f64::NAN } else { whole[(row, column)] });
    write_parts(&lab, &rows);
    let model = "model = { kind = 'radial', bottleneck = 1, codes = 'isomap', projection_steps = 100, components = 9 }";
    let runs = lab.run(&format!("{}{model}\nanalysis = {{ kind = 'pca' }}", dataset(", missing = 'fill'")));
    export(&lab, &runs, 0);
    assert_near(decoded_cost(&lab, "model", "", &rows), numbers(&runs, "test_cost")[0], 1e-4);
    let mut model = Autoencoder::load(lab.path("model")).unwrap();
    let error = |model: &Autoencoder| (model.reconstruct(&test_rows(&rows)).unwrap() - test_rows(&whole)).norm_max();
    let projected = error(&model);
    model.set_projection_steps(0).unwrap();
    assert!(projected < 1e-3 && error(&model) > 10.0 * projected, "{projected} {}", error(&model));

    let centre = column_means(whole.subrows(0, 120));
    let (axes, centred) =
        (Svd::of(shifted(whole.subrows(0, 120), &centre).as_ref()).unwrap().right, shifted(whole.as_ref(), &centre));
    let least_squares = |row: usize| {
        let seen: Vec<usize> = (0..10).filter(|&column| !is_gap(row, column)).collect();
        let axis = Matrix::from_fn(seen.len(), 1, |place, _| axes[(seen[place], 0)]);
        let values = Matrix::from_fn(seen.len(), 1, |place, _| centred[(row, seen[place])]);
        0.5 * (&axis * axis.qr().solve_lstsq(&values) - &values).squared_norm_l2()
    };
    assert_near(numbers(&lab.table("out/comparison"), "linear_cost")[0], (160..200).map(least_squares).sum(), 1e-9);
}

#[test]
fn with_more_codes_than_the_rows_have_dimensions_projection_does_not_spoil_the_gaps() {
    let (lab, noise) = (Lab::new(), autoregressive(6, 300, 8, 0.0));
    let whole = autoregressive(4, 300, 2, 0.0) * autoregressive(5, 2, 8, 0.0) + noise * 0.05;
    let draws = autoregressive(7, 300, 8, 0.0);
    let rows =
        Matrix::from_fn(300, 8, |row, column| if draws[(row, column)] > 0.7 { f64::NAN } else { whole[(row, column)] });
    write_parts(&lab, &rows);
    let model =
        "model = { bottleneck = 4, activation = 'identity', projection_steps = [0, 5] }\noptimizer = { kind = 'svd' }";
    let runs = lab.run(&format!("{}{model}", dataset(", missing = 'fill'")));
    assert_near(numbers(&runs, "linear_dimensions")[1], 4.0, 1e-4);
    let [filled, projected] = [0, 1].map(|run| {
        export(&lab, &runs, run);
        (Autoencoder::load(lab.path("model")).unwrap().reconstruct(&rows).unwrap() - &whole).norm_l2()
    });
    assert!(projected < 1.5 * filled, "{projected} {filled}");
}

#[test]
fn compare_unrolls_a_long_helix_in_wide_rows_and_test_rows_change_nothing_that_it_saves() {
    const NOISE: f64 = 0.01;
    let (lab, mut rows) = (Lab::new(), helix(600, 300, 5.0, NOISE));
    let compare = |rows: &Matrix, out: &str| {
        write_parts(&lab, rows);
        let options = "--split-column label --scale center --bottleneck 1 --seeds 1 --effort quick --no-surrogates";
        lab.ok(&format!("compare rows.csv {options} --out {out}"));
        ["model", "network"]
            .map(|file| TensorFile::read(&lab.path(&format!("{out}/{file}.safetensors"))).unwrap().tensors)
    };
    let saved = compare(&rows, "out");
    let table = lab.table("out/comparison");
    let [cost, plain_cost] = ["nonlinear_cost", "feedforward_cost"].map(|name| numbers(&table, name)[0]);
    assert_eq!(texts(&table, "method"), ["radial on isomap"]);
    assert!(cost < 1.5 * 0.5 * 120.0 * 300.0 * NOISE * NOISE, "{cost}");
    assert_near(decoded_cost(&lab, "out/model.safetensors", "", &rows), cost, 1e-8);
    assert_near(decoded_cost(&lab, "out/network.safetensors", "", &rows), plain_cost, 1e-8);
    assert!(saved[1].keys().all(|name| ["layers.", "bypass.", "scaler."].iter().any(|start| name.starts_with(start))));

    rows.get_mut(480.., ..).copy_from(autoregressive(3, 120, 300, 0.0));
    assert!(saved == compare(&rows, "other"));
}
