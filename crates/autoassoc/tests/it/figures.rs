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

/// A line for each figure's table: its columns, its height, and the sum of the sizes of its numbers.
fn snapshot(experiment: &str) -> String {
    let lab = Lab::new();
    lab.run(experiment);
    let mut files: Vec<_> =
        std::fs::read_dir(lab.path("out/figures")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() == "csv");
    files.sort();
    let line = |file: &std::path::PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let cells = text.lines().skip(1).flat_map(|row| row.split(','));
        let sum: f64 = cells.filter_map(|cell| cell.parse::<f64>().ok()).map(f64::abs).sum();
        let (name, heading) = (file.file_stem().unwrap().display(), text.lines().next().unwrap());
        format!("{name}: {heading}; {} rows; {}\n", text.lines().count() - 1, Cell::from(sum).brief())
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
