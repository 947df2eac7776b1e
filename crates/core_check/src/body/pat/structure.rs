//! The fields that the subpatterns of a tuple or tuple struct pattern match.

/// The field index of each of `pattern_count` subpatterns in a tuple of `field_count` fields, where
/// `rest` is the index of the `..`.
pub fn field_indices(
    pattern_count: usize,
    rest: Option<u32>,
    field_count: usize,
) -> impl Iterator<Item = usize> {
    let before = rest.map_or(pattern_count, |rest| rest as usize);
    (0..pattern_count).map(move |index| {
        if index < before { index } else { index + field_count.saturating_sub(pattern_count) }
    })
}

/// Whether `pattern_count` subpatterns, with a `..` if `rest` is set, match `field_count` fields.
pub(super) fn has_valid_arity(pattern_count: usize, rest: Option<u32>, field_count: usize) -> bool {
    pattern_count == field_count || rest.is_some() && pattern_count < field_count
}
