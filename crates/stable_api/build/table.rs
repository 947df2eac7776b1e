//! The gate table, `gates.txt`. The build script reads it and `cargo xtask release` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use version_check::{Date, Version};

/// The range of cores that an API version supports, and the first core of each feature.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(crate) minimum: Stamp,
    pub(crate) deprecation: Option<Deprecation>,
    pub(crate) gates: BTreeMap<String, Since>,
    /// The features that the minimum core has. They have no gate, but tools can still query them.
    pub(crate) always_enabled: BTreeSet<String>,
}

/// A release of the core. Ordered by date, then by version.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Stamp {
    pub(crate) date: Date,
    pub(crate) version: Version,
}

/// The first core that has a feature.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Since {
    Release(Stamp),
    Unreleased,
}

/// The deprecation of a major version.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Deprecation {
    pub(crate) last_core: Stamp,
    /// The version of the API to move to.
    pub(crate) successor: Version,
}

impl Stamp {
    pub(crate) fn parse(date: &str, version: &str) -> Option<Self> {
        Some(Self { date: Date::parse(date)?, version: Version::parse(version)? })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.version, self.date)
    }
}

impl FromStr for Table {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut minimum, mut deprecation, mut gates) = (None, None, BTreeMap::new());
        let mut always_enabled = BTreeSet::new();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let syntax_error =
                || format!("gates.txt:{number}: expected `gate NAME unreleased`: {line}");
            let stamp = |date, version| Stamp::parse(date, version).ok_or_else(syntax_error);
            // A merge can leave a gate both with and without its stamp.
            let mut add = |name: &str, since: Since| match gates.insert(name.to_owned(), since) {
                None => Ok(()),
                Some(_) => Err(format!(
                    "gates.txt:{number}: the gate `{name}` is listed twice: keep the dated line"
                )),
            };
            match *line.split_whitespace().collect::<Vec<_>>() {
                [] => {}
                [first, ..] if first.starts_with('#') => {}
                ["minimum", date, version] => minimum = Some(stamp(date, version)?),
                ["deprecated-after", date, version, "for", successor] => {
                    let successor = Version::parse(successor).ok_or_else(syntax_error)?;
                    deprecation = Some(Deprecation { last_core: stamp(date, version)?, successor });
                }
                ["always", ref names @ ..] if names.iter().all(|name| is_name(name)) => {
                    always_enabled.extend(names.iter().map(|&name| name.to_owned()));
                }
                ["gate", name, "unreleased"] if is_name(name) => add(name, Since::Unreleased)?,
                ["gate", name, date, version] if is_name(name) => {
                    add(name, Since::Release(stamp(date, version)?))?;
                }
                _ => return Err(syntax_error()),
            }
        }
        let minimum = minimum.ok_or("gates.txt has no line `minimum DATE VERSION`")?;
        Ok(Self { minimum, deprecation, gates, always_enabled })
    }
}

fn is_name(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
