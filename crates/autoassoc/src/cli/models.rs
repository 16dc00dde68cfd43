//! The commands that work on a model file.

use std::path::Path;

use autoassoc_api::{Error, Result, Settings, Table, row};
use autoassoc_data::read::{Format, Reader, empty_rows_note};
use serde_json::json;

use super::arguments;
use super::print::{remark, say};
use crate::{Block, Half, Inspection, Lab};

pub fn export(lab: &Lab, arguments: &arguments::Export) -> Result<()> {
    let arguments::Export { source, run, part, member, output } = arguments;
    let Some(half) = *part else {
        if output.extension().is_some_and(|extension| extension == "onnx") {
            return Err(Error::input("an ONNX file holds one half of a model; give --part encoder or --part decoder"));
        }
        match lab.export(source, run.as_deref().unwrap_or_default(), output)?.member_names().len() {
            0 | 1 => say(output.display()),
            networks => say(format!("{} (a bundle of {networks} networks)", output.display())),
        }
        return Ok(());
    };
    let mut model = match run {
        Some(run) => lab.open(source)?.model(run)?,
        None if source.is_dir() => return Err(Error::input("give a model file, or with a results folder --run")),
        None => lab.load(source)?,
    };
    if let Some(name) = member {
        model = model.member(name)?;
    }
    model.save_onnx(half, output, &lab.overwrite().reading([source]))?;
    say(output.display());
    if half == Half::Encoder && model.projection_steps() > 0 {
        say("these are the codes before projection, as from `apply --projection-steps 0`");
    }
    Ok(())
}

fn open(path: &Path, format: &Format) -> Result<Reader> {
    let reader = Reader::open(path, format)?;
    reader.notes.iter().for_each(|note| say(format!("read {}: {note}", path.display())));
    Ok(reader)
}

pub fn apply(lab: &Lab, arguments: &arguments::Apply) -> Result<()> {
    let arguments::Apply { model: model_path, data, output, .. } = arguments;
    let mut model = lab.load_any(model_path)?;
    if let Some(steps) = arguments.projection_steps {
        model.set_projection_steps(steps.into()).map_err(|error| error.within("--projection-steps"))?;
    }
    match (arguments.false_alarm_rate, arguments.threshold) {
        (Some(rate), _) => model.recalibrate(rate)?,
        (_, Some(threshold)) => model.set_threshold(threshold),
        _ => {}
    }
    let extras = crate::Apply { alarm: arguments.alarm, contributions: arguments.contributions };
    let overwrite = lab.overwrite().reading([model_path]);
    let mut reader = open(data, &arguments.layout.format().expecting(model.fields()))?;
    reader.choose(&arguments.columns)?;
    let counts = model.apply(reader, output, &overwrite, extras)?;
    let has_threshold = model.threshold_count() > 0;
    let outcomes = [
        has_threshold.then(|| format!("{} rejected", counts.rejected)),
        counts.alarms.map(|alarms| format!("{alarms} with an alarm")),
        Some(format!("{} not scored", counts.unscored)),
    ];
    let outcomes: Vec<String> = outcomes.into_iter().flatten().collect();
    say(format!("{} rows: {}; wrote {}", counts.rows, outcomes.join(", "), output.display()));
    for (name, count) in &counts.departures {
        say(format!("`{name}` was constant in training, and differs in {count} rows"));
    }
    for (name, count) in &counts.unseen {
        say(format!("`{name}` has a category not seen in training in {count} rows, which get 0 for every category"));
    }
    for name in &counts.unread {
        say(format!("`{name}` is of a type that is not read, and is left out; `row` gives each row's place"));
    }
    if counts.empty_rows > 0 {
        say(empty_rows_note(counts.empty_rows));
    }
    counts.assumptions.iter().for_each(say);
    if 3 * counts.repeats > counts.rows && counts.assumptions.is_empty() {
        say("many rows share their time; if they are of several machines, windows and alarms mix them, \
         so train with --series");
    }
    if !has_threshold {
        say("no decisions, since the model has no threshold; `autoassoc detect` makes a detector of anomalies");
    }
    super::print::guarantees(&model)
}

pub fn decode(lab: &Lab, arguments: &arguments::Decode) -> Result<()> {
    let arguments::Decode { model, codes, output, layout } = arguments;
    let counts =
        lab.load(model)?.decode_file(open(codes, &layout.format())?, output, &lab.overwrite().reading([model]))?;
    say(format!("{} rows: {} with a missing code; wrote {}", counts.rows, counts.unscored, output.display()));
    Ok(())
}

pub fn inspect(lab: &Lab, arguments: arguments::Inspect) -> Result<()> {
    let file = Block::of_changes(&arguments.columns).set("path", arguments.data.to_string_lossy());
    let file = serde_json::from_value(file.settings().into()).map_err(Error::input)?;
    let request =
        crate::Inspect { scale: arguments.scale, member: arguments.member, assumptions: arguments.assumptions.into() };
    let Inspection { values, notes, conclusions } = lab.inspect(&arguments.model, file, &request)?;
    // On stderr, so that stdout is JSON and nothing else.
    notes.iter().for_each(|note| remark(&format!("read {}: {note}", arguments.data.display())));
    conclusions.iter().for_each(|note| remark(&format!("read {}: {note}", arguments.model.display())));
    if arguments.json {
        let object: Settings = values.into_iter().map(|(name, cell)| (name, json!(cell))).collect();
        say(format!("{:#}", json!(object)));
    } else {
        let mut table = Table::default();
        for (name, cell) in values.into_iter().filter(|(_, cell)| !cell.is_null()) {
            table.push(row!["quantity" => name, "value" => cell.brief()]);
        }
        say(autoassoc_report::markup::aligned(&table, usize::MAX).trim_end());
    }
    Ok(())
}
