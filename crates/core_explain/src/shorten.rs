//! Abbreviates the paths and types in rendered text.

/// The length above which the deepest subterms of a term are replaced with `..`.
const MAX_TERM_LENGTH: usize = 100;

/// A term with short paths, and without its deepest parts if it is long.
pub(crate) fn shorten_term(term: &str) -> String {
    elide_deep_subterms(&shorten_paths(term))
}

/// Shortens each term between backticks in `sentence`. Items with the same name stay distinct.
pub(crate) fn shorten_sentence(sentence: &str) -> String {
    let sentence = shorten_paths(sentence);
    let pieces = sentence.split('`').zip([false, true].into_iter().cycle());
    let pieces = pieces
        .map(|(piece, is_term)| if is_term { elide_deep_subterms(piece) } else { piece.into() });
    pieces.collect::<Vec<_>>().join("`")
}

/// Trims each path to the shortest suffix that distinguishes it from the others in `text`.
fn shorten_paths(text: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || matches!(c, '_' | ':' | '#');
    let paths = text.split(|c| !is_in_path(c)).map(|path| path.trim_end_matches(':'));
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    paths.dedup();
    let mut short = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_in_path(c)) {
        let path = piece.trim_end_matches(|c| !is_in_path(c)).trim_end_matches(':');
        let is_distinct = |suffix: &&str| {
            let shares = |other: &str| {
                other
                    .strip_suffix(suffix)
                    .is_some_and(|rest| rest.is_empty() || rest.ends_with(':'))
            };
            // A lowercase name, such as that of a module or function, is uninformative by itself.
            (suffix.contains("::") || suffix.starts_with(char::is_uppercase))
                && !paths.iter().any(|&other| other != path && shares(other))
        };
        // A name after `>::` is an associated item, and has no path.
        let separators = path.rmatch_indices("::").filter(|&(offset, _)| offset > 0);
        let kept =
            separators.map(|(offset, _)| &path[offset + 2..]).find(is_distinct).unwrap_or(path);
        short.push_str(&piece[path.len() - kept.len()..]);
    }
    short
}

/// Keeps as many levels of brackets as fit, and at least two.
fn elide_deep_subterms(term: &str) -> String {
    if term.len() <= MAX_TERM_LENGTH {
        return term.to_owned();
    }
    let mut depths: Vec<usize> = chars_with_depth(term).map(|(_, depth)| depth).collect();
    depths.sort_unstable();
    let too_deep = depths.get(MAX_TERM_LENGTH).map_or(usize::MAX, |&depth| depth.max(3));
    let mut short = String::new();
    let mut is_skipping = false;
    for (character, depth) in chars_with_depth(term) {
        if depth < too_deep {
            short.push(character);
        } else if !is_skipping {
            short.push_str("..");
        }
        is_skipping = depth >= too_deep;
    }
    short
}

/// Each character with the number of brackets around it.
fn chars_with_depth(term: &str) -> impl Iterator<Item = (char, usize)> {
    let (mut depth, mut previous) = (0_usize, ' ');
    term.chars().map(move |character| {
        if matches!(character, '>' | ')' | ']') && previous != '-' {
            depth = depth.saturating_sub(1);
        }
        let enclosing_depth = depth;
        depth += usize::from(matches!(character, '<' | '(' | '['));
        previous = character;
        (character, enclosing_depth)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortened_paths_stay_distinct() {
        let sentence =
            "`std::fmt::Error` is not `std::vec::Vec<std::io::Error>: std::marker::Copy`";
        assert_eq!(shorten_sentence(sentence), "`fmt::Error` is not `Vec<io::Error>: Copy`");
        assert_eq!(shorten_term("<app::db::users::table as a::B>::C"), "<users::table as B>::C");
        assert_eq!(shorten_term("Error: a::From<std::io::Error>"), "Error: From<io::Error>");
    }

    #[test]
    fn long_term_elides_deepest_subterms() {
        let term = format!("Outer<fn() -> u8, {}u8{}>: Send", "Vec<".repeat(40), ">".repeat(40));
        let short = shorten_term(&term);
        assert!(short.len() <= MAX_TERM_LENGTH + 2, "{short}");
        assert!(short.starts_with("Outer<fn() -> u8, Vec<") && short.ends_with(">>: Send"));
        assert!(short.contains("Vec<..>"));
    }
}
