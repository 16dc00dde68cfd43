//! The cells of one column.

use std::ops::Range;

use super::dialect::Decimal;
use super::number::Token;
use super::numbers::Numbers;

/// Up to this, f64 holds every whole number.
pub const EXACT: f64 = (1_u64 << 53) as f64;

/// One column, held as numbers so that a large file stays small.
#[derive(Clone, Default)]
pub struct Column {
    /// Its name.
    pub name: String,
    /// A number for each row; NaN where the cell is missing or is not a number.
    pub numbers: Numbers,
    /// The text of the cells that are not numbers, or whose spelling is kept, by ascending row.
    words: Vec<(usize, Box<str>)>,
    /// What its file says that it is.
    pub kind: Kind,
}

/// What is known of a column apart from its name and values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Numbers, or cells of text that have yet to be judged.
    #[default]
    Plain,
    /// True and false, as 1 and 0.
    Booleans,
    /// Whole numbers, of which some are too long for f64.
    LongIntegers,
    /// Moments, as seconds.
    Times,
    /// Text, even where it looks like a number or says `NA`.
    Text,
    /// A pandas frame's index.
    Index,
    /// A cell of a field, which is a feature whatever its values look like.
    Cell,
    /// A variable that a file of arrays holds beside its data.
    Beside,
    /// A type that is not read, by its name.
    Other(String),
}

impl Column {
    /// A column of numbers, in which NaN is missing.
    pub fn new(name: impl Into<String>, numbers: Vec<f64>) -> Self {
        Self::named(&name.into(), vec![]).with_numbers(numbers.into())
    }

    /// As [`new`](Self::new), for numbers of which none is infinite.
    pub(super) fn named(name: &str, numbers: impl Into<Numbers>) -> Self {
        Self { name: name.into(), numbers: numbers.into(), ..Self::default() }
    }

    /// The same with these numbers. An infinite one becomes a word, so that it is refused with its row.
    pub(super) fn with_numbers(self, numbers: Numbers) -> Self {
        Self { numbers, ..self }.with_infinities_as_words()
    }

    pub(super) fn with_infinities_as_words(self) -> Self {
        let mut column = self;
        if column.numbers.extent().has_infinity() {
            let numbers = column.numbers.to_mut().iter_mut().enumerate();
            for (row, number) in numbers.filter(|(_, number)| number.is_infinite()) {
                column.words.push((row, std::mem::replace(number, f64::NAN).to_string().into()));
            }
            column.words.sort_by_key(|(row, _)| *row);
        }
        column
    }

    /// Values as they are, infinite or not.
    pub(super) fn of_values<T: Into<f64>>(values: Vec<T>) -> Self {
        Self::named("", values.into_iter().map(T::into).collect::<Vec<f64>>())
    }

    /// Those that are too long for f64 keep their digits as words.
    pub(super) fn of_integers<T: Into<i128>>(integers: impl IntoIterator<Item = T>) -> Self {
        let (mut numbers, mut words) = (vec![], vec![]);
        for (row, integer) in integers.into_iter().map(T::into).enumerate() {
            let number = i64::try_from(integer).map_or_else(|_| integer as f64, |integer| integer as f64);
            if number.abs() >= EXACT {
                words.push((row, integer.to_string().into()));
            }
            numbers.push(number);
        }
        Self { numbers: numbers.into(), ..Self::of_words(words, &Kind::LongIntegers) }
    }

    pub(super) fn of_strings(texts: Vec<String>) -> Self {
        Self::of_texts("", texts.iter().map(|text| Some(text.trim())))
    }

    /// One that has no numbers yet. It is of that `kind` if it has any words.
    pub(super) fn of_words(mut words: Vec<(usize, Box<str>)>, kind: &Kind) -> Self {
        words.sort_by_key(|(row, _)| *row);
        Self { kind: if words.is_empty() { Kind::Plain } else { kind.clone() }, words, ..Self::default() }
    }

    /// The same with each number changed. A cell that becomes NaN is missing.
    pub(super) fn map_numbers(mut self, change: impl Fn(f64) -> f64) -> Self {
        self.numbers.to_mut().iter_mut().for_each(|number| *number = change(*number));
        self.words.retain(|(row, _)| !self.numbers[*row].is_nan());
        self
    }

    /// A column of text, in which `None` is missing.
    pub fn of_texts<'a>(name: impl Into<String>, texts: impl ExactSizeIterator<Item = Option<&'a str>>) -> Self {
        Self::new(name, vec![f64::NAN; texts.len()]).of_kind(Kind::Text).spelled(texts)
    }

    /// The same, known to be of that kind.
    pub fn of_kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// The same with its cells written so.
    pub fn spelled<'a>(self, texts: impl Iterator<Item = Option<&'a str>>) -> Self {
        let words =
            texts.enumerate().filter_map(|(row, text)| Some((row, text.filter(|text| !text.is_empty())?.into())));
        Self { words: words.collect(), ..self }
    }

    #[inline]
    pub(super) fn push(&mut self, text: &str, decimal: Decimal, keep_spelling: bool) {
        let is_usual = decimal == Decimal::Point && !keep_spelling && matches!(self.kind, Kind::Plain);
        match fast_float2::parse::<f64, _>(text) {
            Ok(number) if is_usual && number.abs() < EXACT => self.numbers.to_mut().push(number),
            _ => self.push_any(text.trim(), decimal, keep_spelling),
        }
    }

    fn push_any(&mut self, text: &str, decimal: Decimal, keep_spelling: bool) {
        let (number, is_word) = match decimal.token(text) {
            Token::Missing => (f64::NAN, false),
            _ if self.kind == Kind::Text => (f64::NAN, true),
            Token::Number(number)
                if number.abs() >= EXACT && text.bytes().skip(1).all(|byte| byte.is_ascii_digit()) =>
            {
                self.kind = Kind::LongIntegers;
                (number, true)
            }
            Token::Number(number) => (number, false),
            Token::Word => match ["false", "true"].iter().position(|flag| flag.eq_ignore_ascii_case(text)) {
                Some(flag) => {
                    self.kind = Kind::Booleans;
                    (flag as f64, true)
                }
                None => (f64::NAN, true),
            },
        };
        if is_word || keep_spelling && !text.is_empty() && self.kind != Kind::Text {
            self.words.push((self.numbers.len(), text.into()));
        }
        self.numbers.to_mut().push(number);
    }

    /// Adds a cell whose file gives its number, its text, or both.
    pub(super) fn push_typed(&mut self, number: f64, word: Option<&str>) {
        self.words.extend(word.map(|word| (self.numbers.len(), word.into())));
        self.numbers.to_mut().push(number);
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let within = |row| self.words.partition_point(|(other, _)| *other < row);
        let words =
            self.words[within(rows.start)..within(rows.end)].iter().map(|(row, word)| (row - rows.start, word.clone()));
        Self {
            name: self.name.clone(),
            words: words.collect(),
            numbers: self.numbers[rows].to_vec().into(),
            kind: self.kind.clone(),
        }
    }

    /// Those rows, in that order.
    pub(super) fn take(&self, rows: &[usize]) -> Self {
        let words = rows.iter().enumerate().filter_map(|(place, &row)| Some((place, self.word(row)?.into())));
        Self {
            name: self.name.clone(),
            words: words.collect(),
            numbers: rows.iter().map(|&row| self.numbers[row]).collect::<Vec<_>>().into(),
            kind: self.kind.clone(),
        }
    }

    pub(super) fn append(&mut self, later: Self) {
        let earlier = self.numbers.len();
        self.words.extend(later.words.into_iter().map(|(row, word)| (earlier + row, word)));
        self.numbers.to_mut().extend_from_slice(&later.numbers);
        if self.kind == Kind::Plain {
            self.kind = later.kind;
        }
    }

    /// Makes the cells that hold one of these numbers or words missing.
    pub fn mark_missing(&mut self, codes: &[String]) {
        for code in codes.iter().map(|code| code.trim()) {
            let value = if let Token::Number(value) = Token::of(code, false) { value } else { f64::NAN };
            self.words.retain(|(row, word)| **word != *code && self.numbers[*row] != value);
            // A code that was stored in f32 is not quite itself.
            let is_code = |number: f64| number == value || number == f64::from(value as f32);
            if self.numbers.iter().any(|&number| is_code(number)) {
                let numbers = self.numbers.to_mut().iter_mut();
                numbers.filter(|number| is_code(**number)).for_each(|number| *number = f64::NAN);
            }
        }
    }

    /// Takes it for a column of names, such as regions, in which `NA` is one more. Among numbers that is still missing.
    pub(crate) fn take_as_names(&mut self) {
        if self.kind == Kind::Plain && self.strays().next().is_some() {
            self.kind = Kind::Text;
        }
    }

    /// A cell as text; `None` if it is empty.
    pub fn text(&self, row: usize) -> Option<String> {
        let number = Some(self.numbers[row]).filter(|number| !number.is_nan());
        self.word(row).map(str::to_owned).or_else(|| number.map(|number| number.to_string()))
    }

    /// Whether a cell is empty, or says `NA` or the like.
    pub fn is_missing(&self, row: usize) -> bool {
        self.numbers[row].is_nan() && self.word(row).is_none_or(|word| self.says_missing(word))
    }

    /// How many cells are numbers.
    pub fn count_numbers(&self) -> usize {
        self.numbers.extent().count
    }

    /// The cells that are neither numbers nor missing, with their rows.
    pub(super) fn strays(&self) -> impl Iterator<Item = (usize, &str)> {
        self.words().filter(|(row, word)| self.numbers[*row].is_nan() && !self.says_missing(word))
    }

    /// The cells that have a spelling, with their rows.
    pub(super) fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        self.words.iter().map(|(row, word)| (*row, &**word))
    }

    fn says_missing(&self, word: &str) -> bool {
        !matches!(self.kind, Kind::Text | Kind::Beside) && Token::of(word, false) == Token::Missing
    }

    fn word(&self, row: usize) -> Option<&str> {
        self.words.binary_search_by_key(&row, |(row, _)| *row).ok().map(|index| &*self.words[index].1)
    }
}
