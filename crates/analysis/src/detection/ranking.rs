//! Detectors beside their baselines.

use autoassoc_api::{Answer, Column, Outcome, Result, Study, Sweep, Table, TableSpec, Tables, row, table};
use autoassoc_model::scoring::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use super::contest::{Contest, Detector, Kind, Lead};
use super::tables::methods;

table! {
    /// A row for each network and baseline on each dataset, the best first. Measures are means over seeds and members.
    pub mod detectors = "ranking" as Answer {
        /// The dataset, with any of its settings that are swept.
        DATASET: String = data("dataset");
        /// The network, the ensemble or the baseline.
        DETECTOR: String = identity("detector");
        METHOD: String = super::methods::METHOD.output();
        ROC_AUC: f64 = super::methods::ROC_AUC.output();
        AVERAGE_PRECISION: f64 = super::methods::AVERAGE_PRECISION.output();
        EER: f64 = super::methods::EER.output();
        FALSE_ALARMS: f64 = super::methods::FALSE_ALARMS.output();
        DETECTED: f64 = super::methods::DETECTED.output();
        /// How far its ROC-AUC is below the best detector's.
        BEHIND: f64 = metric("behind").lower_is_better();
        /// Half the width of that difference's 95% interval. A dataset's intervals hold together.
        HALF_WIDTH: f64 = metric("half_width");
        /// On how many seeds it has the best ROC-AUC on the validation rows.
        VALIDATION_WINS: i64 = metric("validation_wins").higher_is_better();
    }
}

const METHODS: &str =
    "Each detector was judged on test rows that had no part in its training or in setting its threshold.";
const NOTE: &str = "Means over seeds and members, on the test rows. `precision` is the average precision, `EER` the \
    equal error rate, and `false alarms` and `detected` are at the threshold. `behind` is how far a ROC-AUC is below \
    the best one, and `±` is half the width of that difference's 95% interval.";

const MEASURES: [Column<f64>; 5] =
    [detectors::ROC_AUC, detectors::AVERAGE_PRECISION, detectors::EER, detectors::FALSE_ALARMS, detectors::DETECTED];

/// Ranks the networks and the baselines of the analysis `detection` or the study `ensemble`. It is part of every sweep.
#[derive(Deserialize, JsonSchema)]
pub struct Ranking {}

impl Study for Ranking {
    fn tables(&self) -> &'static [TableSpec] {
        &[detectors::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let mut table = Table::default();
        for contest in Contest::all(sweep.tables()) {
            let has_winners = contest.detectors.iter().any(|detector| detector.wins > 0);
            for (detector, lead) in contest.detectors.iter().zip([None].into_iter().chain(leads(&contest))) {
                let names = row![
                    detectors::DATASET => contest.data.as_str(),
                    detectors::DETECTOR => detector.name.as_str(),
                    detectors::METHOD => detector.method.name(),
                ];
                let measures = MEASURES.map(|column| (column.name(), detector.overall(column).into()));
                let standing = row![
                    detectors::BEHIND => lead.as_ref().map(|lead| lead.difference),
                    detectors::HALF_WIDTH => lead.and_then(|lead| lead.half_width),
                    detectors::VALIDATION_WINS => has_winners.then_some(detector.wins),
                ];
                table.push(names.into_iter().chain(measures).chain(standing));
            }
        }
        Ok(Outcome { columns: vec![], tables: vec![(detectors::TABLE.name, table.without_empty_columns())] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        let table = tables.table(detectors::TABLE)?;
        let has_measures = MEASURES.iter().any(|&column| table.column(column).is_some());
        Some(Answer {
            table: detectors::TABLE.name.into(),
            brief: brief(table),
            datasets: Contest::all(tables).into_iter().map(|contest| contest.data).collect(),
            leading_rows: vec![],
            figures: ["scores", "roc"].map(String::from).into(),
            sentences: Contest::all(tables)
                .iter()
                .filter(|_| has_measures)
                .map(|contest| conclusion(contest) + &broken_promise(contest).unwrap_or_default())
                .collect(),
            minor_columns: vec!["precision".into()],
            note: NOTE.into(),
            methods: if has_measures { vec![METHODS.into()] } else { vec![] },
            ..Answer::default()
        })
    }
}

/// With headings in words, and without what a person can read from the detector's name.
fn brief(table: &Table) -> Table {
    let heading = |name: &str| {
        let called = [
            (detectors::ROC_AUC, "ROC-AUC"),
            (detectors::AVERAGE_PRECISION, "precision"),
            (detectors::EER, "EER"),
            (detectors::HALF_WIDTH, "±"),
        ];
        called
            .iter()
            .find(|(column, _)| column.name() == name)
            .map_or(name.replace('_', " "), |(_, words)| (*words).into())
    };
    let shown = table.columns().filter(|(name, ..)| *name != detectors::METHOD.name());
    Table::from_columns(shown.map(|(name, _, cells)| (heading(name), None, cells.to_vec())))
}

/// The first detector's lead over each of the others.
fn leads(contest: &Contest) -> Vec<Option<Lead>> {
    let (first, others) = contest.detectors.split_first().expect("a contest has a network");
    others.iter().map(|other| contest.lead(first, other, others.len())).collect()
}

fn title(detector: &Detector) -> String {
    match detector.kind {
        Kind::Baseline => format!("the {} baseline", detector.name),
        _ if detector.name == "ensemble" => "the ensemble".into(),
        _ => format!("the {} network", detector.name),
    }
}

fn conclusion(contest: &Contest) -> String {
    const MOST_NAMED: usize = 3;
    let (data, first) = (&contest.data, &contest.detectors[0]);
    if !contest.has_anomalies() {
        let rate = 100.0 * first.overall(methods::FALSE_ALARMS);
        return format!(
            "On {data}, {} rejects {rate:.1}% of the test rows, none of which is labelled as an anomaly.",
            title(first)
        );
    }
    let is_level = |(_, lead): &(&Detector, Option<Lead>)| lead.as_ref().is_some_and(|lead| !lead.is_shown());
    let level: Vec<&Detector> =
        contest.detectors[1..].iter().zip(leads(contest)).filter(is_level).map(|(other, _)| other).collect();
    let area = first.overall(methods::ROC_AUC);
    let mut names: Vec<String> = level.iter().take(MOST_NAMED).map(|other| title(other)).collect();
    names.extend((level.len() > MOST_NAMED).then(|| format!("{} more", level.len() - MOST_NAMED)));
    let standing = if level.is_empty() {
        let rate = 100.0 * first.overall(methods::EER);
        format!("{} wins, with ROC-AUC {area:.3} and equal error rate {rate:.1}% on the test rows", title(first))
    } else {
        format!(
            "no winner can be shown: {} has the highest ROC-AUC, {area:.3}, but cannot be told from {}",
            title(first),
            crate::wording::listed(&names)
        )
    };
    format!("On {data}, {standing}.{}", contrast(contest).unwrap_or_default())
}

/// A warning where far more normal test cases are flagged than chance explains.
fn broken_promise(contest: &Contest) -> Option<String> {
    const TOLERATED: f64 = 4.0;
    let network = contest.detectors.iter().find(|detector| detector.kind != Kind::Baseline)?;
    let [met, promised] = [methods::FALSE_ALARMS, methods::PROMISED].map(|column| 100.0 * network.overall(column));
    (met > TOLERATED * promised).then(|| {
        let cause = "the test rows may have drifted from the rows that set the threshold, so train on rows that cover \
            more of normal operation";
        format!(
            " The threshold rejects {met:.0}% of the normal test rows, against a target of {}%: {cause}.",
            autoassoc_api::Cell::from(promised).brief()
        )
    })
}

/// The one nonlinear network against the one linear network, or else against the best baseline.
fn contrast(contest: &Contest) -> Option<String> {
    let of_kind = |kind: Kind| contest.detectors.iter().filter(move |detector| detector.kind == kind);
    let only = |kind: Kind| of_kind(kind).next().filter(|_| of_kind(kind).count() == 1);
    let nonlinear = only(Kind::Nonlinear)?;
    let rival = only(Kind::Linear).or(of_kind(Kind::Baseline).next())?;
    let lead =
        contest.lead(nonlinear, rival, if rival.method == Method::Model { 1 } else { contest.detectors.len() - 1 })?;
    let (difference, half_width) =
        (lead.difference, lead.half_width.filter(|&half_width| half_width > 0.0 || lead.difference != 0.0)?);
    let figures =
        format!("{difference:+.3} (95% interval {:+.3} to {:+.3})", difference - half_width, difference + half_width)
            .replace("-0.000", "0.000");
    let finding = match (rival.kind, lead.is_shown()) {
        (Kind::Baseline, _) => {
            return Some(format!(" Beside {}, {}'s ROC-AUC differs by {figures}.", title(rival), title(nonlinear)));
        }
        (_, false) => "No difference between linear and nonlinear networks can be shown",
        (_, true) if difference > 0.0 => "Nonlinearity helps",
        (_, true) => "The linear network beats the nonlinear one",
    };
    Some(format!(" {finding}: the nonlinear network's ROC-AUC differs by {figures}."))
}
