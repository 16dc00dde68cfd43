//! Folders of numerics version 1, whose manifests have no schema and no answers, and whose `runs` lack two columns.

use autoassoc_api::{Cell, Choice, ColumnSchema, Error, Findings, Result, Sweep, Table, Tables, Trained, runs};
use autoassoc_experiment::{Catalogue, Plugins};
use autoassoc_runner::{core_schema, setting_schema};
use autoassoc_tables::Manifest;

/// Gives such tables the schema that today's plugins declare, and the studies that every sweep now ends with.
pub fn add_schema(manifest: &mut Manifest, tables: &mut Tables, plugins: &Plugins) -> Result<()> {
    let catalogue = plugins.catalogue();
    let settings = manifest.setting_columns.iter().filter_map(|name| setting_schema(&catalogue, name));
    let mut schema = core_schema(settings.collect(), manifest.select_by.is_some())?;
    for (kind, analysis) in plugins.analyses.at_defaults() {
        if tables.runs.column(Findings::note_column(kind)).is_some() {
            let curves = tables.table(runs::curves::TABLE);
            let in_curves = analysis
                .outputs()
                .iter()
                .any(|output| curves.is_some_and(|curves| curves.column(output.name).is_some()));
            schema.add_analysis(kind, &*analysis, in_curves)?;
        }
    }
    let is_listed = |kind: &str| {
        let blocks = &manifest.experiment["study"];
        let blocks = blocks.as_array().map_or(std::slice::from_ref(blocks), Vec::as_slice);
        blocks
            .iter()
            .map(|block| &block["kind"])
            .any(|kinds| *kinds == kind || kinds.as_array().is_some_and(|kinds| kinds.contains(&kind.into())))
    };
    for (kind, study) in plugins.studies.at_defaults().into_iter().filter(|(kind, _)| is_listed(kind)) {
        schema.add_study(kind, &*study)?;
    }
    for (name, cell_type, _) in tables.runs.columns() {
        if schema.column(name).is_none() {
            schema.add_column(
                runs::TABLE,
                ColumnSchema::metric(name, cell_type, "a plugin that is not in this program"),
            )?;
        }
    }
    tables.schema = schema;

    let all = tables.runs.rows();
    let labels = all.iter().map(|&run| label(&tables.runs, run, plugins, &catalogue).into()).collect();
    tables.runs.set_column(runs::MODEL.name(), labels);
    let is_patient = |&run: &usize| tables.runs.number("optimizer_patience", run).is_some().into();
    tables.runs.set_column(runs::VALIDATED.name(), all.iter().map(is_patient).collect());

    for kind in &plugins.standing_studies {
        let study = plugins.studies.build(&kind.as_str().into())?;
        tables.schema.add_study(kind, &*study)?;
        let outcome = study.study(&WithoutStore(tables))?;
        tables.accept_outcome(kind, outcome)?;
        manifest.answers.extend(study.answer(tables));
    }
    manifest.schema = Some(tables.schema.clone());
    Ok(())
}

/// The column `model`, from the model's settings as columns.
fn label(table: &Table, run: usize, plugins: &Plugins, catalogue: &Catalogue) -> String {
    let kind = table.text(runs::MODEL_KIND, run).unwrap_or_default();
    let setting = |field: &autoassoc_experiment::Field| {
        let value = match table.get(format!("model_{}", field.name), run) {
            Cell::Null => return None,
            Cell::Text(list) if field.depth > 0 => serde_json::from_str(list).ok()?,
            cell => serde_json::to_value(cell).ok()?,
        };
        Some((field.name.clone(), value))
    };
    let own = || {
        let settings = catalogue["model"].kinds.get(kind)?.fields.iter().filter_map(setting).collect();
        plugins.parts.models.build(&Choice { kind: kind.to_owned(), settings }).ok()?.label()
    };
    table.text(runs::MODEL_NAME, run).map(str::to_owned).or_else(own).unwrap_or_else(|| kind.to_owned())
}

struct WithoutStore<'a>(&'a Tables);

impl Sweep for WithoutStore<'_> {
    fn tables(&self) -> &Tables {
        self.0
    }

    fn trained(&self, _: usize) -> Result<Option<Trained>> {
        Err(Error::failure("a standing study may use only the tables"))
    }
}
