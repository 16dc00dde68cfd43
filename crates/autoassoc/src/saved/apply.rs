//! A file of any length through a saved model, a chunk at a time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use autoassoc_analysis::roc::threshold;
use autoassoc_api::linalg::take_rows;
use autoassoc_api::{Cell, CellType, Error, Gather, Matrix, Model, Result, Table, memory, unknown};
use autoassoc_data::read::{Reader, Sheet};

use super::{Member, Saved};

/// The cells that are held at once.
const CHUNK_CELLS: usize = 200_000;
/// Parquet keeps a record for each column of each chunk until the end, so wide chunks must not be too short.
const LEAST_CHUNK_ROWS: usize = 128;
const BYTES_A_CELL: f64 = 120.0;
const BYTES_A_COLUMN: f64 = 10_000.0;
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

/// Whether the table at `path` has the columns that [`apply`] writes, and none after them.
pub fn is_output(path: &Path) -> bool {
    let names = autoassoc_tables::column_names(path).unwrap_or_default();
    names.first().is_some_and(|name| name == "row")
        && names.last().is_some_and(|name| name == "reason")
        && names.windows(3).any(|names| names == ["score", "decision", "top_features"])
}

/// Writes one row to `output` for each row of `reader`.
pub fn apply(saved: &Saved, mut reader: Reader, output: &Path) -> Result<Counts> {
    let features = locate(&reader, &saved.feature_names)?;
    let taken: HashSet<usize> = features.iter().copied().collect();
    let others: Vec<usize> = (0..reader.names().len()).filter(|index| !taken.contains(index)).collect();
    reader.keep_spelling(others.iter().copied());
    let claimed = saved.member_column.as_ref().and_then(|name| reader.named(name));
    let members = saved.members.iter().zip(0..).filter_map(|(member, index)| Some((member.name.as_deref()?, index)));
    let scorer = Scorer { saved, features, others, claimed, members: members.collect() };
    let columns = reader.names().len();
    let rows = (CHUNK_CELLS / columns).max(LEAST_CHUNK_ROWS);
    if let Some(shortage) = memory::shortage(columns as f64 * (BYTES_A_COLUMN + BYTES_A_CELL * rows as f64)) {
        return Err(Error::input(format!("scoring {columns} columns needs {shortage}")));
    }
    let mut counts = Counts::default();
    let first = scorer.chunk(&reader.read(rows)?, &mut counts)?;
    if counts.rows == 0 {
        return Err(Error::input("it has no rows of data"));
    }
    let rest = std::iter::from_fn(|| match reader.read(rows) {
        Ok(sheet) if sheet.lines.is_empty() => None,
        sheet => Some(sheet.and_then(|sheet| scorer.chunk(&sheet, &mut counts))),
    });
    autoassoc_tables::write_with(output, autoassoc_tables::chunks(output, &first, rest))?;
    Ok(counts)
}

struct Scorer<'a> {
    saved: &'a Saved,
    features: Vec<usize>,
    /// The columns that are passed through.
    others: Vec<usize>,
    /// The column that says which member of a bundle a row is for.
    claimed: Option<usize>,
    /// Each member's position, by its name.
    members: HashMap<&'a str, usize>,
}

/// What one member makes of some rows.
struct Pass<'a> {
    member: &'a Member,
    codes: Option<Matrix>,
    /// In the original units.
    reconstruction: Matrix,
    /// In scaled units, with their scores; `None` where the targets are not the inputs.
    errors: Option<(Matrix, Vec<f64>)>,
}

impl Pass<'_> {
    fn score(&self, row: usize) -> Option<f64> {
        self.errors.as_ref().map(|(_, scores)| scores[row])
    }

    fn is_rejected(&self, row: usize) -> Option<bool> {
        Some(self.score(row)? > self.member.threshold?)
    }
}

/// The member that judges a row, or why none does.
type Judge = std::result::Result<usize, String>;

impl<'a> Scorer<'a> {
    fn pass(&self, member: &'a Member, rows: &Matrix) -> Pass<'a> {
        let inputs = member.scaler.as_ref().map_or_else(|| rows.clone(), |scaler| scaler.apply(rows.as_ref()));
        let forward = self.saved.model.forward(&member.params, inputs.as_ref());
        let scaler = member.target_scaler.as_ref().or(member.scaler.as_ref());
        let errors = || (&forward.output - &inputs, self.saved.score.of(inputs.as_ref(), forward.output.as_ref()));
        Pass {
            member,
            reconstruction: scaler
                .map_or_else(|| forward.output.clone(), |scaler| scaler.undo(forward.output.as_ref())),
            errors: self.saved.target_names.is_none().then(errors),
            codes: forward.codes,
        }
    }

    /// For each row, the member that it claims, or else the one that fits it best.
    fn judges(&self, sheet: &Sheet, rows: &Matrix) -> Vec<Judge> {
        let mut judges: Vec<Judge> = match self.claimed {
            Some(column) => (0..rows.nrows())
                .map(|row| sheet.columns[column].text(row).unwrap_or_default())
                .map(|claim| self.members.get(claim.as_str()).copied().ok_or_else(|| format!("no model for `{claim}`")))
                .collect(),
            None => self.best_members(rows).into_iter().map(Ok).collect(),
        };
        let mut gaps: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for column in self.features.iter().map(|&index| &sheet.columns[index]) {
            for row in (0..rows.nrows()).filter(|&row| column.is_missing(row)) {
                gaps.entry(row).or_default().push(&column.name);
            }
        }
        gaps.into_iter().for_each(|(row, names)| judges[row] = Err(format!("missing {}", names.join(", "))));
        judges
    }

    fn best_members(&self, rows: &Matrix) -> Vec<usize> {
        let mut best = vec![(f64::INFINITY, 0); rows.nrows()];
        for (index, member) in self.saved.members.iter().enumerate().filter(|_| self.saved.members.len() > 1) {
            let pass = self.pass(member, rows);
            for (row, best) in best.iter_mut().enumerate() {
                *best = pass.score(row).filter(|&score| score < best.0).map_or(*best, |score| (score, index));
            }
        }
        best.into_iter().map(|(_, member)| member).collect()
    }

    fn chunk(&self, sheet: &Sheet, counts: &mut Counts) -> Result<Table> {
        let height = sheet.lines.len();
        self.features.iter().map(|&index| sheet.columns[index].check_numeric(&sheet.lines)).gather()?;
        if height == 0 {
            return Ok(Table::default());
        }
        let entry = |row: usize, feature: usize| {
            Some(sheet.columns[self.features[feature]].numbers[row]).filter(|value| !value.is_nan()).unwrap_or(0.0)
        };
        let rows = Matrix::from_fn(height, self.features.len(), entry);
        let judges = self.judges(sheet, &rows);

        // Each member sees only its own rows. The first has a pass even without any, which gives the codes' width.
        let mut shares: BTreeMap<usize, Vec<usize>> = [(0, vec![0])].into();
        let mut place = |(row, judge): (usize, &Judge)| {
            let member = *judge.as_ref().ok()?;
            let share = shares.entry(member).or_default();
            share.push(row);
            Some((member, share.len() - 1))
        };
        let places: Vec<Option<(usize, usize)>> = judges.iter().enumerate().map(&mut place).collect();
        let pass = |(member, share): (usize, Vec<usize>)| {
            (member, self.pass(&self.saved.members[member], &take_rows(rows.as_ref(), &share)))
        };
        let passes: BTreeMap<usize, Pass> = shares.into_iter().map(pass).collect();
        let scored: Vec<_> = places.iter().map(|place| place.map(|(member, row)| (&passes[&member], row))).collect();

        let mut own = self.findings(&scored, passes[&0].codes.as_ref().map_or(0, Matrix::ncols));
        let reasons = judges.iter().map(|judge| judge.as_ref().err().map(String::as_str).into());
        own.push(("reason".into(), Some(CellType::Text), reasons.collect()));
        let mut names: HashSet<String> = own.iter().map(|(name, ..)| name.clone()).chain(["row".into()]).collect();
        let mut columns = vec![("row".to_owned(), None, (1..=height).map(|row| (counts.rows + row).into()).collect())];
        for column in self.others.iter().map(|&index| &sheet.columns[index]) {
            let mut name = column.name.clone();
            while !names.insert(name.clone()) {
                name.insert_str(0, "input_");
            }
            columns.push((name, Some(CellType::Text), (0..height).map(|row| column.text(row).into()).collect()));
        }
        counts.rows += height;
        counts.unscored += judges.iter().filter(|judge| judge.is_err()).count();
        counts.rejected += scored.iter().flatten().filter(|(pass, row)| pass.is_rejected(*row) == Some(true)).count();
        Ok(Table::from_columns(columns.into_iter().chain(own)))
    }

    /// The columns that the model gives, from each row's pass and its place in that.
    fn findings(&self, scored: &[Option<(&Pass, usize)>], codes: usize) -> Vec<(String, Option<CellType>, Vec<Cell>)> {
        let mut columns = vec![];
        let mut add = |name: String, cell_type: CellType, value: &dyn Fn(&Pass, usize) -> Cell| {
            let cells = scored.iter().map(|place| place.map_or(Cell::Null, |(pass, row)| value(pass, row)));
            columns.push((name, Some(cell_type), cells.collect()));
        };
        if !self.members.is_empty() {
            add("member".into(), CellType::Text, &|pass, _| pass.member.name.as_deref().into());
        }
        add("score".into(), CellType::Float, &|pass, row| pass.score(row).into());
        add("decision".into(), CellType::Text, &|pass, row| {
            pass.is_rejected(row).map(|is_rejected| if is_rejected { "reject" } else { "accept" }).into()
        });
        add("top_features".into(), CellType::Text, &|pass, row| {
            pass.errors.as_ref().map(|(errors, _)| self.top_features(errors, row)).into()
        });
        for unit in 0..codes {
            let code = |pass: &Pass, row: usize| pass.codes.as_ref().map(|codes| codes[(row, unit)]).into();
            add(format!("code_{}", unit + 1), CellType::Float, &code);
        }
        for (output, name) in self.saved.target_names.as_ref().unwrap_or(&self.saved.feature_names).iter().enumerate() {
            add(format!("reconstructed_{name}"), CellType::Float, &|pass, row| {
                pass.reconstruction[(row, output)].into()
            });
        }
        columns
    }

    /// The features with the largest errors, the largest first.
    fn top_features(&self, errors: &Matrix, row: usize) -> String {
        let mut top: Vec<(f64, usize)> = Vec::with_capacity(TOP_FEATURES + 1);
        for (feature, error) in errors.row(row).iter().enumerate() {
            top.insert(
                top.partition_point(|(larger, _)| larger.total_cmp(&error.abs()).is_ge()),
                (error.abs(), feature),
            );
            top.truncate(TOP_FEATURES);
        }
        top.iter().map(|&(_, feature)| self.saved.feature_names[feature].as_str()).collect::<Vec<_>>().join(", ")
    }
}
