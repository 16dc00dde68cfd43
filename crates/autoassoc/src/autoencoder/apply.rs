//! A file of any length through a saved model, a chunk at a time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use autoassoc_api::{Cell, CellType, Error, Gather, Matrix, Result, Table, memory};
use autoassoc_data::read::{Reader, Sheet};
use autoassoc_numerics::linalg::take_rows;
use autoassoc_tables::Overwrite;

use super::columns;
use super::columns::locate;
use super::network::{Autoencoder, Pass};

const BYTES_A_CELL: f64 = 120.0;
const BYTES_A_COLUMN: f64 = 10_000.0;
const TOP_FEATURES: usize = 3;

/// How many rows came out each way.
#[derive(Default)]
pub struct Counts {
    /// All that were read.
    pub rows: usize,
    /// Those whose score is above the threshold.
    pub rejected: usize,
    /// Those that have a missing value, or no member.
    pub unscored: usize,
}

/// Whether the table at `path` has the columns that `apply` writes, and none after them.
fn is_output(path: &Path) -> bool {
    let names = autoassoc_tables::column_names(path).unwrap_or_default();
    names.first().is_some_and(|name| name == columns::ROW)
        && names.last().is_some_and(|name| name == columns::REASON)
        && names.windows(3).any(|names| names == [columns::SCORE, columns::DECISION, columns::TOP_FEATURES])
}

impl Autoencoder {
    /// Writes codes, reconstructions, scores and decisions for each row of `reader` to `output`, as CSV or Parquet.
    ///
    /// Columns are matched by name. Delimited text is streamed, so it may be of any length.
    pub fn apply(&self, reader: Reader, output: &Path, overwrite: &Overwrite) -> Result<Counts> {
        let data = reader.path.clone();
        overwrite.reading([&data]).check_output(output, "an earlier output of `apply`", || is_output(output))?;
        apply(self, reader, output).map_err(|error| error.within_input(&data))
    }
}

fn apply(autoencoder: &Autoencoder, mut reader: Reader, output: &Path) -> Result<Counts> {
    let features = locate(&reader, &autoencoder.feature_names, "features")?;
    let taken: HashSet<usize> = features.iter().copied().collect();
    let others: Vec<usize> = (0..reader.names().len()).filter(|index| !taken.contains(index)).collect();
    reader.keep_spelling(others.iter().copied());
    let claimed = autoencoder.member_column.as_ref().and_then(|name| reader.named(name));
    let members =
        autoencoder.members.iter().zip(0..).filter_map(|(member, index)| Some((member.name.as_deref()?, index)));
    let scorer = Scorer { autoencoder, features, others, claimed, members: members.collect() };
    let columns = reader.names().len();
    let rows = columns::chunk_rows(columns);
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
    autoencoder: &'a Autoencoder,
    features: Vec<usize>,
    /// The columns that are passed through.
    others: Vec<usize>,
    /// The column that says which member of a bundle a row is for.
    claimed: Option<usize>,
    /// Each member's position, by its name.
    members: HashMap<&'a str, usize>,
}

/// The member that judges a row, or why none does.
type Judge = std::result::Result<usize, String>;

impl<'a> Scorer<'a> {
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
        for (index, member) in
            self.autoencoder.members.iter().enumerate().filter(|_| self.autoencoder.members.len() > 1)
        {
            let pass = self.autoencoder.pass(member, rows.as_ref());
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
            (
                member,
                self.autoencoder.pass(&self.autoencoder.members[member], take_rows(rows.as_ref(), &share).as_ref()),
            )
        };
        let passes: BTreeMap<usize, Pass> = shares.into_iter().map(pass).collect();
        let scored: Vec<_> = places.iter().map(|place| place.map(|(member, row)| (&passes[&member], row))).collect();

        let mut own = self.findings(&scored, passes[&0].codes.as_ref().map_or(0, Matrix::ncols));
        let reasons = judges.iter().map(|judge| judge.as_ref().err().map(String::as_str).into());
        own.push((columns::REASON.into(), Some(CellType::Text), reasons.collect()));
        let mut names: HashSet<String> =
            own.iter().map(|(name, ..)| name.clone()).chain([columns::ROW.into()]).collect();
        let mut columns =
            vec![(columns::ROW.to_owned(), None, (1..=height).map(|row| (counts.rows + row).into()).collect())];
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
            add(columns::MEMBER.into(), CellType::Text, &|pass, _| pass.member.name.as_deref().into());
        }
        add(columns::SCORE.into(), CellType::Float, &|pass, row| pass.score(row).into());
        add(columns::DECISION.into(), CellType::Text, &|pass, row| {
            pass.is_rejected(row).map(|is_rejected| if is_rejected { "reject" } else { "accept" }).into()
        });
        add(columns::TOP_FEATURES.into(), CellType::Text, &|pass, row| {
            pass.errors.as_ref().map(|(errors, _)| self.top_features(errors, row)).into()
        });
        for unit in 0..codes {
            let code = |pass: &Pass, row: usize| pass.codes.as_ref().map(|codes| codes[(row, unit)]).into();
            add(columns::code(unit), CellType::Float, &code);
        }
        for (output, name) in self.autoencoder.output_names().iter().enumerate() {
            add(columns::reconstructed(name), CellType::Float, &|pass, row| pass.reconstruction[(row, output)].into());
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
        top.iter().map(|&(_, feature)| self.autoencoder.feature_names[feature].as_str()).collect::<Vec<_>>().join(", ")
    }
}
