/// At most `most` of the items, evenly spaced from the first.
pub fn spaced<T>(items: Vec<T>, most: usize) -> Vec<T> {
    let count = items.len();
    let is_kept = |index: usize| count <= most || index * most % count < most;
    items.into_iter().enumerate().filter(|(index, _)| is_kept(*index)).map(|(_, item)| item).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn spacing_keeps_as_many_as_are_asked_for() {
        assert_eq!(super::spaced((0..10).collect(), 4), [0, 3, 5, 8]);
        assert_eq!(super::spaced(vec![1, 2], 4), [1, 2]);
    }
}
