use autoassoc_api::{Role, Tables, columns, runs, table};

columns! {
    OUTPUTS {
        /// Which of the distinct solutions of its objective and data the run leads to, from 1 for the best.
        SOLUTION: i64 = metric("solution");
        /// For a run that leads to no solution, its outputs' RMS distance from the best run's, over the data's RMS.
        FUNCTION_DISTANCE: f64 = metric("function_distance");
        /// How far the objective rises, above the line between its ends, on the way to that run once units are matched.
        MATCHED_BARRIER: f64 = metric("matched_barrier");
    }
}

table! {
    /// A row for each way in which a configuration's restarts ended, with the best of those runs.
    pub mod census = "census" as Answer {
        RUN_ID: String = autoassoc_api::runs::RUN_ID.output();
        DATASET: String = autoassoc_api::runs::DATASET.output();
        /// The network, with the settings that tell its objective from the others.
        MODEL: String = architecture("model");
        /// The optimizer, with the settings that tell it from the others for that objective.
        TRAINING: String = training("training");
        SOLUTION: i64 = super::SOLUTION.output();
        /// The verdict on these runs' basin; without a basin, the runs' own verdict, or why they stopped.
        OUTCOME: String = metric("outcome");
        /// The least objective among these runs, in their basin where they have one.
        BEST_OBJECTIVE: f64 = metric("best_objective");
        /// The number of these runs.
        RESTARTS: i64 = metric("restarts");
        /// How many of these runs ended at a minimum themselves. The others were followed downhill to this outcome.
        REACHED: i64 = metric("reached_minimum");
        /// Their share of the configuration's restarts.
        SHARE: f64 = metric("share");
        /// The lower end of that share's 95% interval.
        SHARE_LOW: f64 = metric("share_low");
        /// The upper end of that share's 95% interval.
        SHARE_HIGH: f64 = metric("share_high");
        /// The chance that another restart of the configuration leads to a new solution, by Good and Turing's estimate.
        NEW_CHANCE: f64 = metric("new_chance");
        /// An upper bound on that chance, which holds at 95%.
        NEW_CHANCE_HIGH: f64 = metric("new_chance_high");
    }
}

/// The settings that decide the objective: the data's and the network's, but for its name.
pub fn objective_settings(tables: &Tables) -> Vec<String> {
    let mut settings = [Role::Data, Role::Architecture].map(|role| tables.settings_of(role)).concat();
    settings.retain(|name| name != runs::MODEL_NAME.name());
    settings
}

/// The runs of each objective on each split.
pub fn landscapes(tables: &Tables) -> Vec<Vec<usize>> {
    let keys = [objective_settings(tables), vec![runs::DATA_ID.name().to_owned()]].concat();
    tables.grouped(&keys, &tables.runs.rows())
}

/// The rows of the census that belong to these runs, in their order.
pub fn rows_of(tables: &Tables, runs: &[usize]) -> Vec<usize> {
    let of_runs = runs.iter().filter_map(|&run| tables.rows_of(census::TABLE, run));
    let mut rows: Vec<usize> = of_runs.flat_map(|of_run| of_run.rows).copied().collect();
    rows.sort_unstable();
    rows
}
