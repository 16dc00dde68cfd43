//! A table whose remarks stand below it.

use autoassoc_api::Table;

/// The digits that mark a note.
pub const SUPERSCRIPTS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];

pub struct Footnoted {
    /// Its first column has the marks.
    pub table: Table,
    /// Each starts with its mark.
    pub notes: Vec<String>,
}

/// The table without its `minor` columns, and with the texts of the column `remarks` as notes.
pub fn footnoted(whole: &Table, minor: &[String], remarks: Option<&str>) -> Footnoted {
    let mark = |place: usize| -> String {
        (place + 1).to_string().bytes().map(|digit| SUPERSCRIPTS[usize::from(digit - b'0')]).collect()
    };
    let is_kept = |name: &str| Some(name) != remarks && !minor.iter().any(|other| other == name);
    let (mut table, mut texts) = (Table::default(), Vec::<&str>::new());
    for row in whole.rows() {
        let mut cells: Vec<_> = whole.row(row).filter(|(name, _)| is_kept(name)).collect();
        if let Some((text, (_, first))) = remarks.and_then(|column| whole.text(column, row)).zip(cells.first_mut()) {
            let place = texts.iter().position(|other| *other == text).unwrap_or(texts.len());
            texts.extend((place == texts.len()).then_some(text));
            *first = format!("{}{}", first.brief(), mark(place)).into();
        }
        table.push(cells);
    }
    let notes = texts.iter().enumerate().map(|(place, text)| format!("{} {text}", mark(place))).collect();
    Footnoted { table, notes }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::row;

    use super::*;

    #[test]
    fn equal_remarks_share_a_note() {
        let mut whole = Table::default();
        for (name, remark) in [("a", Some("slow")), ("b", None), ("c", Some("slow"))] {
            whole.push(row!["name" => name, "minor" => 1.0, "remark" => remark]);
        }
        let Footnoted { table, notes } = footnoted(&whole, &["minor".into()], Some("remark"));
        assert_eq!([0, 1, 2].map(|row| table.text("name", row).unwrap()), ["a¹", "b", "c¹"]);
        assert_eq!((table.names().count(), notes), (1, vec!["¹ slow".to_owned()]));
    }
}
