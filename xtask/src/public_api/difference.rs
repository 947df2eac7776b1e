//! Compares two public APIs, and classifies each change as breaking or compatible.

use std::fmt;

use super::Api;

/// Separates the line of a trait from the name of an associated item that has no default.
pub(super) const REQUIRES: &str = " requires ";

/// The lines removed and added between two APIs. A changed item has one of each.
pub(crate) struct Difference<'a>(Vec<Change<'a>>);

/// A removed or added line. It displays as a line of a diff.
pub(crate) struct Change<'a> {
    sign: char,
    line: &'a str,
    is_breaking: bool,
}

impl<'a> Difference<'a> {
    pub(crate) fn between(Api(old): &'a Api, Api(new): &'a Api) -> Self {
        let removed = old.difference(new).map(|line| {
            let is_kept = compatible_replacements(line).iter().any(|form| new.contains(form));
            Change { sign: '-', line, is_breaking: !is_kept && !line.contains(REQUIRES) }
        });
        let added = new.difference(old).map(|line| {
            let is_breaking = line.split_once(REQUIRES).is_some_and(|(of, _)| old.contains(of));
            Change { sign: '+', line, is_breaking }
        });
        Self(removed.chain(added).collect())
    }

    pub(crate) fn breaking(&self) -> impl Iterator<Item = &Change<'a>> {
        self.0.iter().filter(|change| change.is_breaking)
    }

    pub(crate) fn compatible(&self) -> impl Iterator<Item = &Change<'a>> {
        self.0.iter().filter(|change| !change.is_breaking)
    }
}

/// Returns the variants of `line` that guarantee everything that `line` does.
fn compatible_replacements(line: &str) -> [String; 2] {
    [line.replacen("#[non_exhaustive] ", "", 1), line.replacen("pub fn ", "pub const fn ", 1)]
}

impl fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|change| writeln!(f, "{change}"))
    }
}

impl fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.sign, self.line)
    }
}
