//! A file of any length through a saved model, a chunk at a time.

use std::path::Path;

use autoassoc_analysis::roc::threshold;
use autoassoc_api::{Cell, CellType, Error, Matrix, Model, Result, Table, unknown};
use autoassoc_data::read::{Reader, Sheet};

use super::{Member, Saved};

/// The cells that are held at once.
const CHUNK_CELLS: usize = 200_000;
const TOP_FEATURES: usize = 3;

/// How many rows came out each way.
#[derive(Default)]
pub struct Counts {
    pub rows: usize,
    pub rejected: usize,
    pub unscored: usize,
}

impl Saved {
    /// Moves every member's threshold to another false-alarm rate, from the scores that the file keeps.
    pub fn recalibrate(&mut self, rate: f64) -> Result<()> {
        for member in &mut self.members {
            let missing = || {
                Error::input(
                    "the model has no calibration scores; train it with validation rows and the analysis `detection`",
                )
            };
            member.threshold = Some(threshold(&member.calibration, rate).ok_or_else(missing)?);
            let count = member.calibration.len();
            if rate * ((count + 1) as f64) < 1.0 {
                tracing::warn!(
                    "{count} calibration rows promise no false-alarm rate below {:.4}",
                    1.0 / (count + 1) as f64
                );
            }
        }
        Ok(())
    }
}

/// Where each of the model's columns is in the file: by name, or by position in a file that has no names and no other columns.
pub fn locate(reader: &Reader, wanted: &[String]) -> Result<Vec<usize>> {
    let names = reader.names();
    let by_name: Option<Vec<usize>> = wanted.iter().map(|name| reader.named(name)).collect();
    let by_position = (!reader.has_names && names.len() == wanted.len()).then(|| (0..names.len()).collect());
    by_position.or(by_name).ok_or_else(|| {
        let missing: Vec<&String> = wanted.iter().filter(|name| reader.named(name).is_none()).collect();
        let hint = unknown("column", missing[0], names.iter().map(String::as_str));
        Error::input(format!("the data lacks {} of the model's {} features: {hint}", missing.len(), wanted.len()))
    })
}

/// Writes one row to `output` for each row of `reader`.
pub fn apply(saved: &Saved, mut reader: Reader, output: &Path) -> Result<Counts> {
    let features = locate(&reader, &saved.feature_names)?;
    let others: Vec<usize> = (0..reader.names().len()).filter(|index| !features.contains(index)).collect();
    reader.keep_spelling(others.iter().copied());
    let claimed = saved.member_column.as_ref().and_then(|name| reader.named(name));
    let scorer = Scorer { saved, features, others, claimed };
    let rows = (CHUNK_CELLS / reader.names().len()).max(16);
    let mut counts = Counts::default();
    let first = scorer.chunk(&reader.read(rows)?, &mut counts)?;
    if counts.rows == 0 {
        return Err(Error::input("it has no rows of data"));
    }
    let rest = std::iter::from_fn(|| match reader.read(rows) {
        Ok(sheet) if sheet.lines.is_empty() => None,
        sheet => Some(sheet.and_then(|sheet| scorer.chunk(&sheet, &mut counts))),
    });
    autoassoc_tables::write_chunks(output, &first, rest)?;
    Ok(counts)
}

struct Scorer<'a> {
    saved: &'a Saved,
    features: Vec<usize>,
    /// The columns that are passed through.
    others: Vec<usize>,
    /// The column that says which member of a bundle a row is for.
    claimed: Option<usize>,
}

/// What one member makes of a chunk.
struct Pass {
    codes: Option<Matrix>,
    /// In the original units.
    reconstruction: Matrix,
    /// In scaled units, with their scores; `None` where the targets are not the inputs.
    errors: Option<(Matrix, Vec<f64>)>,
}

impl Scorer<'_> {
    fn pass(&self, member: &Member, rows: &Matrix) -> Pass {
        let inputs = member.scaler.as_ref().map_or(rows.clone(), |scaler| scaler.apply(rows.as_ref()));
        let forward = self.saved.model.forward(&member.params, inputs.as_ref());
        let scaler = member.target_scaler.as_ref().or(member.scaler.as_ref());
        let errors = || (&forward.output - &inputs, self.saved.score.of(inputs.as_ref(), forward.output.as_ref()));
        Pass {
            reconstruction: scaler.map_or(forward.output.clone(), |scaler| scaler.undo(forward.output.as_ref())),
            errors: self.saved.target_names.is_none().then(errors),
            codes: forward.codes,
        }
    }

    /// The member that judges a row: the one that it claims, or else the one that fits it best. `Err` is why none does.
    fn judge(&self, sheet: &Sheet, passes: &[Pass], row: usize) -> std::result::Result<usize, String> {
        let gaps = self.features.iter().map(|&index| &sheet.columns[index]).filter(|column| column.is_missing(row));
        let gaps: Vec<&str> = gaps.map(|column| column.name.as_str()).collect();
        if !gaps.is_empty() {
            return Err(format!("missing {}", gaps.join(", ")));
        }
        let Some(claim) = self.claimed.map(|column| sheet.columns[column].text(row).unwrap_or_default()) else {
            let score = |member: &usize| passes[*member].errors.as_ref().map_or(0.0, |(_, scores)| scores[row]);
            return Ok((0..passes.len()).min_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or(0));
        };
        self.saved
            .members
            .iter()
            .position(|member| member.name.as_ref() == Some(&claim))
            .ok_or_else(|| format!("no model for `{claim}`"))
    }

    fn chunk(&self, sheet: &Sheet, counts: &mut Counts) -> Result<Table> {
        let (saved, height) = (self.saved, sheet.lines.len());
        self.features.iter().try_for_each(|&index| sheet.columns[index].check_numeric(&sheet.lines))?;
        if height == 0 {
            return Ok(Table::default());
        }
        let entry = |row: usize, feature: usize| {
            Some(sheet.columns[self.features[feature]].numbers[row]).filter(|value| !value.is_nan()).unwrap_or(0.0)
        };
        let rows = Matrix::from_fn(height, self.features.len(), entry);
        let passes: Vec<Pass> = saved.members.iter().map(|member| self.pass(member, &rows)).collect();
        let judges: Vec<_> = (0..height).map(|row| self.judge(sheet, &passes, row)).collect();

        let mut own = Table::default();
        let mut add = |name: &str, cell_type: CellType, value: &dyn Fn(usize, &Member, &Pass) -> Cell| {
            let cell = |(row, judge): (usize, &std::result::Result<usize, _>)| {
                judge.as_ref().map_or(Cell::Null, |&judge| value(row, &saved.members[judge], &passes[judge]))
            };
            own.set_column(name, judges.iter().enumerate().map(cell).collect());
            own.declare(name, cell_type);
        };
        let score = |row: usize, pass: &Pass| pass.errors.as_ref().map(|(_, scores)| scores[row]);
        if saved.members[0].name.is_some() {
            add("member", CellType::Text, &|_, member, _| member.name.as_deref().into());
        }
        add("score", CellType::Float, &|row, _, pass| score(row, pass).into());
        add("decision", CellType::Text, &|row, member, pass| {
            score(row, pass)
                .zip(member.threshold)
                .map(|(score, threshold)| if score > threshold { "reject" } else { "accept" })
                .into()
        });
        add("top_features", CellType::Text, &|row, _, pass| {
            pass.errors.as_ref().map(|(errors, _)| self.top_features(errors, row)).into()
        });
        for unit in 0..passes[0].codes.as_ref().map_or(0, Matrix::ncols) {
            add(&format!("code_{}", unit + 1), CellType::Float, &|row, _, pass| {
                pass.codes.as_ref().map(|codes| codes[(row, unit)]).into()
            });
        }
        for (output, name) in saved.target_names.as_ref().unwrap_or(&saved.feature_names).iter().enumerate() {
            add(&format!("reconstructed_{name}"), CellType::Float, &|row, _, pass| {
                pass.reconstruction[(row, output)].into()
            });
        }
        own.set_column("reason", judges.iter().map(|judge| judge.as_ref().err().map(String::as_str).into()).collect());
        own.declare("reason", CellType::Text);

        let mut table = Table::default();
        table.set_column("row", (1..=height).map(|row| (counts.rows + row).into()).collect());
        for column in self.others.iter().map(|&index| &sheet.columns[index]) {
            let mut name = column.name.clone();
            while own.column(&name).or(table.column(&name)).is_some() {
                name.insert_str(0, "input_");
            }
            table.set_column(&name, (0..height).map(|row| column.text(row).into()).collect());
            table.declare(&name, CellType::Text);
        }
        for (name, cell_type, cells) in own.columns() {
            table.set_column(name, cells.to_vec());
            table.declare(name, cell_type);
        }
        counts.rows += height;
        counts.unscored += judges.iter().filter(|judge| judge.is_err()).count();
        counts.rejected += own.require("decision")?.iter().filter(|decision| decision.text() == Some("reject")).count();
        Ok(table)
    }

    /// The features with the largest errors, the largest first.
    fn top_features(&self, errors: &Matrix, row: usize) -> String {
        let mut features: Vec<usize> = (0..errors.ncols()).collect();
        features.sort_by(|&a, &b| errors[(row, b)].abs().total_cmp(&errors[(row, a)].abs()));
        features
            .iter()
            .take(TOP_FEATURES)
            .map(|&feature| self.saved.feature_names[feature].as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }
}
