//! The columns and tables that every sweep has, whatever its plugins.

use crate::{columns, table};

/// The name of the table with a row for each run.
pub const TABLE: &str = "runs";

/// The setting's column that says which surrogate of its dataset a run is on, or `none`.
pub const SURROGATE: &str = "dataset_surrogate";
/// The setting's column that says how many such surrogates are drawn.
pub const SURROGATE_DRAWS: &str = "dataset_surrogate_draws";

columns! {
    IDENTITY {
        /// A hash of the settings, the data's contents, the seed, the split and the numerics version.
        RUN_ID: String = identity("run_id");
        /// Runs with the same value here have the same rows and scaling.
        DATA_ID: String = identity("data_id");
        /// Decides the split, the initial weights and the batches.
        SEED: i64 = identity("seed").in_detail();
        /// Which fold was for validation, from 0.
        FOLD: i64 = identity("fold").in_detail();
        /// The value of `model_per` that the network is for.
        MEMBER: String = identity("member").in_detail();
        /// Whether the validation rows were trained on too, after selection.
        REFIT: bool = training("refit");
        /// The rows that were trained on, with any noisy copies.
        ROWS: i64 = data("rows");
        /// The normal rows that were held out for choosing among models.
        VALIDATION_ROWS: i64 = data("validation_rows");
        /// The normal rows that were held out for testing.
        TEST_ROWS: i64 = data("test_rows");
        /// Whether every seed has the same test rows.
        FIXED_TEST: bool = data("fixed_test");
        /// How rows were held out, with `auto` resolved.
        SPLIT_METHOD: String = data("split_method");
        /// What must be known about the split to read the held-out costs, such as that they measure interpolation.
        SPLIT_CAVEATS: String = data("split_caveats");
        /// Whether the rows are a recording of so few frequencies that its surrogates are almost copies of it.
        FEW_FREQUENCIES: bool = data("few_frequencies");
        /// The number of inputs.
        FEATURES: i64 = data("features");
    }
}

columns! {
    SETTINGS {
        /// The dataset block's `name`, or else its file's stem or its kind.
        DATASET: String = data("dataset");
        /// The dataset block's `name`.
        DATASET_NAME: String = data("dataset_name");
        /// The dataset block's `kind`.
        DATASET_KIND: String = data("dataset_kind");
        /// The model block's `kind`.
        MODEL_KIND: String = architecture("model_kind");
        /// The number of codes.
        MODEL_BOTTLENECK: i64 = architecture("model_bottleneck");
        /// The model block's `name`.
        MODEL_NAME: String = architecture("model_name");
        /// The optimizer that was used, or its stages joined by `+`.
        OPTIMIZER: String = training("optimizer");
        /// The optimizer block's `name`.
        OPTIMIZER_NAME: String = training("optimizer_name");
        /// In a race, the share of its optimizer's steps that the run had.
        RACE_SHARE: f64 = training("race_share");
    }
}

columns! {
    TRAINING {
        /// The model block's `name`, or else the network in a few words, such as `tanh [16]`.
        MODEL: String = architecture("model");
        /// How it encodes and decodes, such as `network`, `projected network`, `radial on isomap` or `quadratic`.
        METHOD: String = architecture("method");
        /// The layers' widths, such as `4-2-4`.
        ARCHITECTURE: String = architecture("architecture");
        /// Whether the network is an affine map.
        LINEAR: bool = architecture("linear");
        /// The number of weights and biases.
        PARAMETERS: i64 = architecture("parameters");
        /// What computed the objective: `fused` or `burn`.
        ENGINE: String = training("engine");
        /// The instruction set of the fused engine.
        SIMD: String = training("simd");
        /// What training computed in: `f64` or `f32`.
        PRECISION: String = training("precision");
        /// Why training ended.
        STOP: String = training("stop").outcome();
        /// Why training or an analysis failed.
        ERROR: String = training("error");
        /// The step that reached the final weights.
        STEPS: i64 = training("steps").in_detail();
        /// The step at which training ended. It exceeds `steps` where `patience` went back.
        STOPPED_STEP: i64 = training("stopped_step");
        /// The gradients and Hessian products that the optimizer asked for.
        EVALUATIONS: i64 = training("evaluations").lower_is_better().in_detail();
        /// The time of training alone.
        SECONDS: f64 = training("seconds").lower_is_better().in_detail();
        /// The last optimizer's rate, if it has one.
        LEARNING_RATE: f64 = training("learning_rate");
        /// The first step with a cost below the optimizer's `passing_cost`.
        PASSED_STEP: i64 = training("passed_step").called("step at which the cost passes").lower_is_better();
        /// On large data, the size of the sample that stands for it in curves and in burn's certificate.
        SAMPLE_ROWS: i64 = training("sample_rows");
        /// Whether `grad_norm` is from that sample.
        GRAD_NORM_SAMPLED: bool = training("grad_norm_sampled");
        /// Whether `cost` is from a sample of the training rows, since they are too many to project.
        COST_SAMPLED: bool = training("cost_sampled");
        /// Whether validation rows chose the weights, through `patience`.
        VALIDATED: bool = training("validated");
    }
}

columns! {
    VALUES {
        /// ½‖Y − X‖² on the training rows, whatever cost was trained on.
        COST: f64 = metric("cost").lower_is_better().in_brief();
        /// What was minimised.
        OBJECTIVE: f64 = metric("objective").lower_is_better().in_detail();
        /// The norm of the objective's gradient.
        GRAD_NORM: f64 = metric("grad_norm").lower_is_better();
        /// ½‖Y − X‖² on the normal validation rows.
        VALIDATION_COST: f64 = metric("validation_cost").lower_is_better().on_validation_rows().in_detail();
        /// ½‖Y − X‖² on the normal test rows.
        TEST_COST: f64 = metric("test_cost").lower_is_better().in_brief();
    }
}

columns! {
    SELECTION {
        /// Whether the run stands for a choice of `[select]`.
        SELECTED: bool = identity("selected").in_detail();
    }
}

table! {
    /// A row for each recorded step of each run.
    pub mod curves = "curves" {
        RUN_ID: String = super::RUN_ID.output();
        /// The steps taken.
        STEP: i64 = identity("step");
        EVALUATIONS: i64 = super::EVALUATIONS.output();
        SECONDS: f64 = super::SECONDS.output();
        COST: f64 = super::COST.output();
        OBJECTIVE: f64 = super::OBJECTIVE.output();
        GRAD_NORM: f64 = super::GRAD_NORM.output();
        VALIDATION_COST: f64 = super::VALIDATION_COST.output();
        TEST_COST: f64 = super::TEST_COST.output();
        /// Whether the values are estimated from a sample of rows.
        SAMPLED: bool = training("sampled");
    }
}

table! {
    /// A row for each of a dataset's rows in each split that holds any out.
    pub mod splits = "splits" {
        DATA_ID: String = super::DATA_ID.output();
        /// The row's number among its file's rows of data, from 1.
        ROW: i64 = identity("row");
        /// `train`, `validation`, `calibration` or `test`.
        PART: String = data("part");
    }
}

table! {
    /// A row for each check of the experiment.
    pub mod claims = "claims" as AlsoCsv {
        /// The claim that the check tests.
        CLAIM: String = identity("claim");
        /// Who made that claim.
        SOURCE: String = identity("source");
        /// What was found.
        MEASURED: String = metric("measured");
        /// The condition that the value must meet.
        EXPECTED: String = identity("expected");
        /// Whether the condition holds.
        PASSED: bool = metric("passed").higher_is_better();
        /// What is expected, in words.
        CHECK: String = identity("check");
        /// Whether it is a case in which the claim must not hold.
        CONTROL: bool = identity("control");
    }
}
