//! The commands that write their own experiment.

use std::path::{Path, PathBuf};

use autoassoc_analysis::detection::{detectors, first_seeds_rates};
use autoassoc_api::{Error, Result, runs};

use super::arguments;
use super::print::{self, say};
use crate::{Answered, Detect, Detector, Lab, Method, Results};

pub fn compare(lab: &Lab, arguments: &arguments::Compare) -> Result<bool> {
    if let Some(request) = arguments.detection() {
        return detect(lab, "compare", &request, arguments.out.as_ref());
    }
    if arguments.false_alarm_rate.is_some() {
        let cause = "--false-alarm-rate does not apply: a model that is chosen to compress has no threshold";
        return Err(Error::input(format!("{cause}; use `detect`")));
    }
    let request = arguments.request();
    let folder = arguments.out.clone().unwrap_or_else(|| request.default_folder());
    let asked = lab.ask("compare", &request, Some(&folder))?;
    print::what_was_read(&asked.prepared.plan);
    let compared = lab.answer(asked, Results::with_findings)?;
    print_files(&compared, &folder)?;
    for saved in &compared.models {
        let [method, bottleneck] =
            [runs::METHOD.name(), runs::MODEL_BOTTLENECK.name()].map(|column| saved.model.finding(column));
        let what = if *saved.model.finding(runs::LINEAR) == true.into() {
            format!("PCA at bottleneck {bottleneck}, which nothing beat on the validation rows of most splits")
        } else {
            format!("{method} at bottleneck {bottleneck}, chosen on the validation rows")
        };
        say(format!("model: {} ({what})", saved.path.clone().unwrap_or_default().display()));
        if let [(_, Some(first)), _, ..] = &saved.by_bottleneck[..] {
            say(format!("each bottleneck's model: {} and so on", first.display()));
        }
        if let Some((_, Some(path))) = &saved.network {
            say(format!("network: {} (the best plain network on the same split)", path.display()));
        }
    }
    say("");
    print::conclusions(&compared.results);
    Ok(compared.results.passed())
}

/// `command` is the one that asks, which names the experiment's file.
pub fn detect(lab: &Lab, command: &str, request: &Detect, out: Option<&PathBuf>) -> Result<bool> {
    let folder = out.cloned().unwrap_or_else(|| request.default_folder());
    let asked = lab.ask(command, request, Some(&folder))?;
    print::what_was_read(&asked.prepared.plan);
    asked.subjects.iter().flat_map(|subject| &subject.remarks).for_each(say);
    say("");
    let detected = lab.answer(asked, |_, model| Detector(model))?;
    print_files(&detected, &folder)?;
    let ranking =
        detected.results.tables.table(detectors::TABLE).filter(|table| table.column(detectors::ROC_AUC).is_some());
    for saved in detected.models {
        let (path, method) = (saved.path.unwrap_or_default(), saved.model.method());
        let what = match method {
            Method::Model => format!("an ensemble of {} networks", saved.model.networks()),
            baseline => format!("the {} baseline", baseline.words()),
        };
        let first = ranking.and_then(|table| {
            let row =
                table.rows().into_iter().find(|&row| table.text(detectors::DATASET, row) == Some(&saved.dataset))?;
            table.text(detectors::METHOD, row).filter(|&first| first != method.name())
        });
        let other =
            first.map_or(String::new(), |first| format!("; --method {first} saves the best-ranked detector instead"));
        say(format!("model: {} ({what}{other})", path.display()));
        if let Some((alarms, detected)) = first_seeds_rates(&detected.results.tables, &saved.dataset, method) {
            let caught = detected.map_or(String::new(), |share| format!("{:.1}% of the anomalies and ", 100.0 * share));
            say(format!(
                "the saved detector is the first seed's, and rejects {caught}{:.1}% of the normal test rows",
                100.0 * alarms
            ));
        }
        print::guarantees(&saved.model)?;
    }
    if !detected.results.conclusions().is_empty() {
        say("");
        print::conclusions(&detected.results);
    }
    Ok(detected.results.passed())
}

fn print_files<Model>(answered: &Answered<Model>, folder: &Path) -> Result<()> {
    print::answer_tables(&answered.results);
    say(format!("experiment: {}", answered.experiment_file.clone().unwrap_or_default().display()));
    say(format!("report: {}", answered.results.page().unwrap_or_default().display()));
    if answered.models.is_empty() {
        return Err(Error::failure(format!("every run failed; see {}", folder.join("runs.csv").display())));
    }
    Ok(())
}
