//! Every column and table that a plan will make, settled before any training.

use autoassoc_api::runs::{claims, curves};
use autoassoc_api::{ColumnSchema, Mistakes, Need, Output, Result, Schema, TableFiles, TableSchema, runs};
use autoassoc_experiment::{Expansion, Plugins};

use super::analyses::{PlannedAnalysis, PlannedStudy};

const CORE: &str = "autoassoc itself";

/// The schema of what every sweep has: `runs` with these `settings`, `curves`, `splits` and `claims`.
pub fn core_schema(settings: Vec<ColumnSchema>, selects: bool) -> Result<Schema> {
    let declared = |outputs: &'static [Output]| outputs.iter().map(|output| ColumnSchema::of(output, CORE));
    let columns =
        declared(runs::IDENTITY).chain(settings).chain(declared(runs::TRAINING)).chain(declared(runs::VALUES));
    let table = TableSchema {
        meaning: "A row for each run.".into(),
        producer: CORE.into(),
        files: TableFiles::AlsoCsv,
        columns: columns.chain(declared(if selects { runs::SELECTION } else { &[] })).collect(),
    };
    let mut schema = Schema::default();
    schema.add_table(runs::TABLE, table)?;
    for spec in [curves::TABLE, runs::splits::TABLE, claims::TABLE] {
        schema.add_table(spec.name, TableSchema::of(&spec, &[], CORE))?;
    }
    Ok(schema)
}

/// The schema with these settings, analyses and studies. It refuses a name that is declared twice, a study that lacks
/// what it reads, and an experiment that names a column which will not exist.
pub fn settle(
    experiment: &Expansion,
    plugins: &Plugins,
    settings: Vec<ColumnSchema>,
    analyses: &[PlannedAnalysis],
    studies: &[PlannedStudy],
) -> Result<Schema> {
    let mut schema = core_schema(settings, experiment.design.select.is_some())?;
    let mut mistakes = Mistakes::default();
    for PlannedAnalysis { kind, analysis, in_curves, origin, .. } in analyses {
        mistakes.check(schema.add_analysis(kind, &**analysis, *in_curves).map_err(|error| error.within(origin)));
    }
    if let Some(select) = &experiment.design.select {
        mistakes.check(select.check(&schema).map_err(|error| error.within(experiment.design.origin("select"))));
    }
    for PlannedStudy { kind, study, origin } in studies {
        for need in study.needs().iter().filter(|need| !schema.meets(need)) {
            mistakes.add(origin.error(format!("the study `{kind}` needs {}", provider(plugins, need))));
        }
        mistakes.check(schema.add_study(kind, &**study).map_err(|error| error.within(origin)));
    }

    // What a plugin does not declare is known only once it has run.
    let has_all_columns =
        studies.iter().all(|planned| !planned.study.outputs().is_empty() || !planned.study.tables().is_empty());
    let has_all_tables = has_all_columns && analyses.iter().all(|planned| plugins.analyses.is_built_in(&planned.kind));
    let shown = experiment.design.heading.show.iter().map(|name| ("show", name));
    let drawn = experiment.design.heading.account.figure_where.keys().map(|name| ("figure_where", name));
    let shown =
        shown.chain(drawn).map(|(key, name)| (experiment.design.origin(key), (runs::TABLE.into(), name.clone())));
    let checked = experiment
        .design
        .checks
        .iter()
        .flat_map(|check| check.columns().into_iter().map(|named| (&check.origin, named)));
    for (origin, (table, name)) in shown.chain(checked) {
        let is_settled = if schema.table(&table).is_some() { has_all_columns } else { has_all_tables };
        if is_settled {
            mistakes.check(schema.require(&table, &name).map_err(|error| error.within(origin)));
        }
    }
    mistakes.finish().map(|()| schema)
}

/// What an experiment must add to meet a need, in words.
fn provider(plugins: &Plugins, need: &Need) -> String {
    let provides = |add: &dyn Fn(&mut Schema) -> Result<()>| {
        core_schema(vec![], false).is_ok_and(|mut schema| add(&mut schema).is_ok() && schema.meets(need))
    };
    let analyses = plugins.analyses.at_defaults();
    let analysis =
        analyses.iter().find(|(kind, analysis)| provides(&|schema| schema.add_analysis(kind, &**analysis, true)));
    let studies = plugins.studies.at_defaults();
    let study = studies.iter().find(|(kind, study)| provides(&|schema| schema.add_study(kind, &**study)));
    match (analysis, study, need) {
        (Some((kind, _)), _, Need::Samples(_)) => format!("the analysis `{kind}` with in_curves = true"),
        (Some((kind, _)), ..) => format!("the analysis `{kind}`"),
        (_, Some((kind, _)), _) => format!("the study `{kind}` before it, and studies run in order of their names"),
        (.., Need::Column(output)) => format!("the column `{}`", output.name),
        (.., Need::Table(table) | Need::Samples(table)) => format!("the table `{}`", table.name),
    }
}
