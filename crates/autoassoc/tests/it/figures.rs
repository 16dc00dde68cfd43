//! What the figures draw, and which are drawn.

use autoassoc::api::Cell;

use crate::support::{Lab, assert_has, fixture};

/// Short runs in f64, which are the same to three digits on any processor.
const SWEEP: &str = "
    seeds = 4
    show = ['pca_gap']
    dataset = [{ kind = 'iris', test_fraction = 0.2 }, { kind = 'circle', rows = 60, test_fraction = 0.2 }]
    model = { bottleneck = [1, 2], activation = 'tanh', hidden = [3], weight_decay = 0.1 }
    optimizer = { kind = ['adam', 'rprop'], max_steps = 20 }
    analysis = [
        { kind = ['pca', 'end_of_learning'], in_curves = true },
        { kind = ['hessian', 'portrait', 'landscape'] },
    ]
";
const DETECTOR: &str = "
    dataset = { kind = 'digits', normal = 3, test_fraction = 0.2, calibration_fraction = 0.3, scale = 'common' }
    model = { bottleneck = 3, activation = 'tanh' }
    optimizer = { kind = 'adam', max_steps = 20 }
    analysis = { kind = 'portrait' }
    study = { kind = 'ensemble' }
";

/// A column's sum of sizes, the share of that which is positive less that which is negative, and how far down the rows
/// it lies. Swapped axes change the first, a flipped sign the second, and another order the third.
fn fingerprint(name: &str, values: &[f64]) -> String {
    let weighted =
        |of: fn(f64) -> f64| values.iter().zip(1..).map(|(&value, row)| of(value) * f64::from(row)).sum::<f64>();
    let size: f64 = values.iter().map(|value| value.abs()).sum();
    let (lean, centre) =
        (weighted(|value| value) / weighted(f64::abs), weighted(f64::abs) / size / values.len() as f64);
    // Adding zero makes −0 and 0 the same.
    let lean = (100.0 * lean).round() / 100.0 + 0.0;
    if size > 0.0 { format!("{name} {} ({lean:+.2} at {centre:.2})", Cell::from(size).brief()) } else { name.into() }
}

/// A line for each figure's table, with its height and each column's fingerprint.
fn snapshot(experiment: &str) -> String {
    let lab = Lab::new();
    lab.run(experiment);
    let mut files: Vec<_> =
        std::fs::read_dir(lab.path("out/figures")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() == "csv");
    files.sort();
    let line = |file: &std::path::PathBuf| {
        let mut reader = csv::Reader::from_path(file).unwrap();
        let rows: Vec<csv::StringRecord> = reader.records().map(Result::unwrap).collect();
        let column = |(index, name): (usize, &str)| {
            fingerprint(name, &rows.iter().filter_map(|row| row[index].parse().ok()).collect::<Vec<f64>>())
        };
        let repeatable = reader.headers().unwrap().iter().enumerate().filter(|(_, name)| *name != "seconds");
        let columns: Vec<String> = repeatable.map(column).collect();
        format!("{}: {} rows; {}\n", file.file_stem().unwrap().display(), rows.len(), columns.join(", "))
    };
    files.iter().map(line).collect()
}

#[test]
fn each_figure_draws_the_data_of_its_snapshot() {
    let drawn = [SWEEP, DETECTOR].map(snapshot).join("\n");
    let copy = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("figures.txt");
    std::fs::write(&copy, &drawn).unwrap();
    assert!(drawn == std::fs::read_to_string(fixture("figures.txt")).unwrap(), "the figures now draw {copy:?}");
}

#[test]
fn every_dataset_and_optimizer_is_drawn_among_many_and_the_answer_comes_first() {
    let lab = Lab::new();
    lab.run(
        "seeds = 2\nanalysis = []\noptimizer = { kind = ['gd', 'adam', 'rprop'], max_steps = 5 }\n\
         dataset = { kind = ['iris', 'wine', 'helix', 'circle', 'gaussian', 'swiss_roll', 'breast_cancer'], \
         test_fraction = 0.2 }\n\
         model = { bottleneck = [1, 2, 3], penalties = [[], [{ kind = 'sparsity', strength = 0.1 }]] }",
    );
    let curves =
        (1..).map_while(|number| std::fs::read_to_string(lab.path(&format!("out/figures/learning-{number}.svg"))).ok());
    let curves: String = curves.collect();
    assert_has(
        &curves,
        &[
            "iris",
            "wine",
            "helix",
            "circle",
            "gaussian",
            "swiss_roll",
            "breast_cancer",
            "gd",
            "rprop",
            "sparsity strength 0.1",
        ],
    );
    assert!(!curves.contains("kind"));
    let page = lab.read("out/report.html");
    let opening = page.split("<h2>").next().unwrap();
    assert_eq!(["class=\"answer\"", "<table", "<figure>"].map(|part| opening.matches(part).count()), [1, 1, 1]);
}

#[test]
fn a_value_beyond_an_axis_is_marked() {
    let lab = Lab::new();
    lab.run(
        "seeds = 3\nanalysis = []\ndataset = { kind = 'iris', test_fraction = 0.2 }\n\
         model = { bottleneck = [1, 2] }\noptimizer = { max_steps = 0, kind = 'adam' }",
    );
    assert_has(&lab.read("out/figures/gain-1.svg"), &["beyond the axis"]);
}
