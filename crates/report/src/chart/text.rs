/// The most characters of a title, of an entry in the legend, or of a name along an axis.
pub const LONGEST_NAME: usize = 72;

/// Text that kuva draws as it is, on one line of at most `most` characters.
pub fn plain(text: &str, most: usize) -> String {
    printed(text, most).replace('$', "\\$")
}

/// The same for text that is put on the page directly, where kuva looks for no formula.
pub fn printed(text: &str, most: usize) -> String {
    let mut characters: Vec<char> = crate::markup::printable(text).chars().collect();
    if characters.len() > most {
        // The middle goes, since similar names mostly differ at their ends.
        characters.splice(most / 2..characters.len() + 1 - most.div_ceil(2), ['…']);
    }
    String::from_iter(characters)
}
