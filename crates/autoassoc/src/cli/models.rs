//! The commands that work on a model file.

use std::path::Path;

use autoassoc_analysis::detection::certificate::Certificate;
use autoassoc_api::{Cell, Error, Result, Settings, Table, row};
use autoassoc_data::read::Reader;
use serde_json::json;

use super::arguments;
use super::arguments::Layout;
use super::print::{remark, say};
use crate::{Autoencoder, Inspection, Lab};

pub fn export(lab: &Lab, folder: &Path, run: &str, output: &Path) -> Result<()> {
    match lab.export(folder, run, output)?.member_names().len() {
        0 | 1 => say(output.display()),
        networks => say(format!("{} (a bundle of {networks} networks)", output.display())),
    }
    Ok(())
}

fn open(path: &Path, layout: &Layout) -> Result<Reader> {
    let reader = Reader::open(path, &layout.format())?;
    reader.notes.iter().for_each(|note| say(format!("read {}: {note}", path.display())));
    Ok(reader)
}

pub fn apply(lab: &Lab, arguments: &arguments::Apply) -> Result<()> {
    let arguments::Apply { model: model_path, data, output, .. } = arguments;
    let mut model = lab.load(model_path)?;
    arguments.false_alarm_rate.map(|rate| model.recalibrate(rate)).transpose()?;
    arguments.threshold.into_iter().for_each(|threshold| model.set_threshold(threshold));
    let counts = model.apply(open(data, &arguments.layout)?, output, &lab.overwrite().reading([model_path]))?;
    let decisions = match model.threshold() {
        Some(_) => format!("{} rejected", counts.rejected),
        None => "no decisions, since the model has no threshold (see --threshold)".into(),
    };
    say(format!("{} rows: {decisions}, {} not scored; wrote {}", counts.rows, counts.unscored, output.display()));
    print_certificates(&model)
}

pub fn decode(lab: &Lab, arguments: &arguments::Decode) -> Result<()> {
    let arguments::Decode { model, codes, output, layout } = arguments;
    let counts = lab.load(model)?.decode_file(open(codes, layout)?, output, &lab.overwrite().reading([model]))?;
    say(format!("{} rows: {} with a missing code; wrote {}", counts.rows, counts.unscored, output.display()));
    Ok(())
}

pub fn inspect(lab: &Lab, arguments: arguments::Inspect) -> Result<()> {
    let file = arguments.columns.block().set("path", arguments.data.to_string_lossy());
    let file = serde_json::from_value(file.0.into()).map_err(Error::input)?;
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

/// For each network with a threshold, what can be proved about far-away rows.
pub fn print_certificates(model: &Autoencoder) -> Result<()> {
    const MOST_MEMBERS: usize = 20;
    let names = model.member_names();
    if names.is_empty() {
        return print_certificate("", model);
    }
    names
        .iter()
        .take(MOST_MEMBERS)
        .try_for_each(|name| print_certificate(&format!("{name}: "), &model.member(name)?))?;
    if names.len() > MOST_MEMBERS && model.threshold().is_some() {
        say(format!("and {} more members", names.len() - MOST_MEMBERS));
    }
    Ok(())
}

fn print_certificate(prefix: &str, model: &Autoencoder) -> Result<()> {
    /// So that the printed claim is still true once it is rounded.
    const ROUNDING_UP: f64 = 1.001;
    let finding = match model.certificate()? {
        None => return Ok(()),
        Some(Certificate::Radius(radius)) => {
            let radius = Cell::from(radius * ROUNDING_UP).brief();
            format!("certificate: every row with a scaled feature beyond ±{radius} is rejected")
        }
        Some(Certificate::Unknown(why)) => format!("no certificate: {why}"),
        Some(Certificate::Accepts(row)) => format!("no certificate: it accepts the far-away row {}", json!(row)),
    };
    say(format!("{prefix}threshold {}; {finding}", Cell::from(model.threshold()).brief()));
    Ok(())
}
