//! The library, as a Rust program uses it.

use autoassoc::{Autoencoder, Block, Compare, Experiment, Lab, Matrix};
use serde_json::json;

use crate::support::{self, assert_has, csv, dataset, numbers};

const SWEEP: &str = "seeds = 2\ndataset = { kind = 'iris', test_fraction = 0.2 }\n\
                     model = { bottleneck = [1, 2], weight_decay = 1.0 }";

#[test]
fn text_code_and_the_command_give_the_same_bits_with_or_without_a_folder() {
    let scratch = support::Lab::new();
    let by_command = scratch.run(SWEEP);
    let in_code = Experiment::new("sweep")
        .set("seeds", 2)
        .block("dataset", Block::of("iris").set("test_fraction", 0.2))
        .block("model", Block::new().set("bottleneck", [1, 2]).set("weight_decay", 1.0));
    let lab = Lab::new();
    let in_folder = lab.run_in(&Experiment::from_toml(SWEEP), scratch.path("out")).unwrap();
    assert_eq!(in_folder.tally.trained, 0);
    for results in [lab.run(&in_code).unwrap(), in_folder, lab.open(scratch.path("out")).unwrap()] {
        let frame = results.runs().unwrap();
        let costs: Vec<f64> = frame.column("test_cost").unwrap().f64().unwrap().into_no_null_iter().collect();
        assert_eq!(costs, numbers(&by_command, "test_cost"));
        assert_eq!(results.table("comparison").unwrap().height(), 2);
        assert_has(&results.table("curve").unwrap_err().message, &["did you mean `curves`"]);
    }
}

#[test]
fn a_linear_fit_is_pca_in_the_rows_own_units_and_survives_a_file() {
    let rows = dataset(json!("iris")).features;
    let model = autoassoc::params(2).activation("identity").dataset("scale", "center").fit(&rows).unwrap();
    assert_eq!(model.finding("verdict").text(), Some("global_minimum"));
    // The last two eigenvalues of iris's sample covariance are 0.0782095 and 0.0238351.
    let scores = model.score(&rows).unwrap();
    assert!((scores.iter().sum::<f64>() / 149.0 - (0.078_209_5 + 0.023_835_1)).abs() < 1e-6);
    let (codes, copies) = (model.encode(&rows).unwrap(), model.reconstruct(&rows).unwrap());
    assert!((model.decode(&codes).unwrap() - &copies).norm_max() < 1e-12);
    assert!(((&copies - &rows).row(7).squared_norm_l2() - scores[7]).abs() < 1e-12);

    let scratch = support::Lab::new();
    model.save(scratch.path("model")).unwrap();
    assert_eq!(Autoencoder::load(scratch.path("model")).unwrap().encode(&rows).unwrap(), codes);
}

#[test]
fn rows_of_the_wrong_shape_or_with_gaps_are_refused_by_name() {
    let rows = dataset(json!("iris")).features;
    let model = autoassoc::params(2).optimizer("max_steps", 3).fit(&rows).unwrap();
    assert_has(&model.encode(&[[1.0, 2.0]]).unwrap_err().message, &["4 features", "have 2"]);
    assert_has(&model.decode(&[[1.0, 2.0], [f64::NAN, 0.0]]).unwrap_err().message, &["index 1"]);
    let refusal = |params: autoassoc::Params, rows: &Matrix| params.fit(rows).err().unwrap().message;
    assert_has(&refusal(autoassoc::params(2).activation("tan"), &rows), &["did you mean `tanh`"]);
    assert_has(&refusal(autoassoc::params(2).model("bias", [true, false]), &rows), &["several values"]);
    assert_has(&refusal(autoassoc::params(1), &Matrix::zeros(0, 3)), &["no rows"]);
    assert_has(&refusal(autoassoc::params(1), &Matrix::full(5, 3, f64::INFINITY)), &["infinite"]);
}

#[test]
fn data_in_memory_is_compared_as_its_file_is() {
    let (scratch, helix) = (support::Lab::new(), dataset(json!({ "kind": "helix", "noise": 0.03 })));
    scratch.write("helix.csv", csv(&helix));
    scratch.ok("compare helix.csv --bottleneck 1 --seeds 2 --split random");
    let compared = Lab::new().compare(&Compare::new().data("helix", helix).bottlenecks(&[1]).seeds(2)).unwrap();
    let in_memory = compared.results.tables.table("comparison").unwrap();
    assert_eq!(numbers(in_memory, "gain"), numbers(&scratch.table("results/helix/comparison"), "gain"));
    assert_eq!(compared.models[0].model.bottleneck(), 1);
}

#[test]
fn decode_gives_back_what_apply_reconstructed() {
    let scratch = support::Lab::new();
    scratch.write("iris.csv", csv(&dataset(json!("iris"))));
    for model in ["hidden = [5], activation = 'silu', bypass = true", "kind = 'variational', hidden = [5]"] {
        let runs = scratch.run(&format!(
            "analysis = []\ndataset = {{ kind = 'iris' }}\noptimizer = {{ max_steps = 20 }}\n\
             model = {{ bottleneck = 2, {model} }}"
        ));
        scratch.ok(&format!("export out --run {} -o model", runs.get("run_id", 0)));
        scratch.ok("apply model iris.csv -o applied.parquet");
        assert_has(&scratch.ok("decode model applied.parquet -o decoded.parquet"), &["150 rows"]);
        let [applied, decoded] = ["applied", "decoded"].map(|name| scratch.table(name));
        assert_eq!(decoded.names().count(), 5);
        for name in decoded.names() {
            let pairs = numbers(&applied, name).into_iter().zip(numbers(&decoded, name));
            assert!(pairs.into_iter().all(|(first, second)| (first - second).abs() < 1e-12), "{name}");
        }
    }
    assert_has(&scratch.refused("decode model iris.csv -o other.csv"), &["lacks 2 of the model's 2 codes"]);
    assert_has(&scratch.refused("decode model applied.parquet -o iris.csv"), &["--force"]);
}
