//! The commands that tell what there is.

use std::io::Write;
use std::path::Path;

use autoassoc_api::{Cell, Error, Result, unknown};
use autoassoc_experiment::{Field, KindSchema, Plugins};
use clap::CommandFactory;

use super::arguments::Cli;
use super::print::say;

/// What the program was called as, which for one with outside plugins is not `autoassoc`.
pub fn program_name(arguments: &[std::ffi::OsString]) -> String {
    let called = arguments.first().and_then(|path| Some(Path::new(&path).file_stem()?.to_string_lossy().into_owned()));
    called.unwrap_or("autoassoc".into())
}

pub fn plugins(program: &str, plugins: &Plugins, wanted: Option<&str>) -> Result<()> {
    let mut catalogue = plugins.catalogue();
    catalogue.remove("stage");
    let names =
        || catalogue.iter().flat_map(|(family, schema)| schema.kinds.keys().map(String::as_str).chain([*family]));
    if let Some(wanted) = wanted.filter(|wanted| !names().any(|name| name == *wanted)) {
        return Err(Error::input(unknown("plugin or family", wanted, names())));
    }
    for (family, schema) in &catalogue {
        let kinds: Vec<_> = schema
            .kinds
            .iter()
            .filter(|(kind, _)| wanted.is_none_or(|wanted| wanted == *family || wanted == *kind))
            .collect();
        if kinds.is_empty() {
            continue;
        }
        say(family);
        for (kind, KindSchema { description, fields }) in kinds {
            say(format!("  {kind}: {description}"));
            fields.iter().for_each(|field| say(setting(field, wanted.is_some())));
            if wanted.is_some() {
                say_outputs(plugins, family, kind);
            }
        }
        if !schema.common.is_empty() {
            let exception = if *family == "model" {
                " (one in closed form takes only `components`, `decoder`, `projection_steps` and `refine`)"
            } else {
                ""
            };
            say(format!("  every {family} also takes{exception}:"));
            schema.common.iter().for_each(|field| say(setting(field, wanted.is_some())));
        }
        say("");
    }
    if wanted.is_none() {
        say(format!("`{} plugins NAME` explains the settings and columns of a family or a plugin.", program));
    }
    Ok(())
}

/// The columns and tables of an analysis or a study, if it can be built without settings.
fn say_outputs(plugins: &Plugins, family: &str, kind: &str) {
    let declared = match family {
        "analysis" => plugins.analyses.build(&kind.into()).map(|analysis| (analysis.outputs(), analysis.tables())),
        "study" => plugins.studies.build(&kind.into()).map(|study| (study.outputs(), study.tables())),
        _ => return,
    };
    let (outputs, tables) = declared.unwrap_or_default();
    outputs.iter().for_each(|output| say(format!("      gives {}: {}", output.name, output.meaning)));
    for table in tables {
        say(format!("      gives the table {}: {}", table.name, table.meaning));
        table.columns.iter().for_each(|column| say(format!("          {}: {}", column.name, column.meaning)));
    }
}

fn setting(field: &Field, in_full: bool) -> String {
    let default = match &field.default {
        serde_json::Value::Null if field.is_required => " (required)".to_owned(),
        serde_json::Value::Null => String::new(),
        serde_json::Value::Number(_) => format!(" = {}", Cell::from(&field.default).brief()),
        default => format!(" = {default}"),
    };
    let options = Some(field.options().join(", "))
        .filter(|options| !options.is_empty())
        .map_or(String::new(), |options| format!(" One of {options}."));
    if in_full {
        format!("      {}{default}: {}{options}", field.name, field.description)
    } else {
        format!("      {}{default}", field.name)
    }
}

pub fn new(program: &str, file: Option<&Path>) -> Result<()> {
    const TEMPLATE: &str = include_str!("template.toml");
    let Some(file) = file else {
        say(TEMPLATE.trim_end());
        return Ok(());
    };
    let mut created = std::fs::File::create_new(file).map_err(|cause| Error::input(Error::writing(file, cause)))?;
    created.write_all(TEMPLATE.as_bytes()).map_err(|cause| Error::disk(file, &cause))?;
    say(format!("wrote {0}; try `{1} run {0}`", file.display(), program));
    Ok(())
}

pub fn schema(plugins: &Plugins) -> Result<()> {
    say(serde_json::to_string_pretty(&autoassoc_experiment::describe(&plugins.catalogue())).map_err(Error::failure)?);
    Ok(())
}

pub fn completions(program: &str, shell: clap_complete::Shell) -> Result<()> {
    let mut script = vec![];
    clap_complete::generate(shell, &mut Cli::command(), program, &mut script);
    match std::io::stdout().write_all(&script) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::disk("the script".as_ref(), &cause)),
        _ => Ok(()),
    }
}
