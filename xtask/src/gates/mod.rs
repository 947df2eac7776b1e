//! Reads and writes the gate table, with the parser of `stable_api`'s own build script.

#[path = "../../../crates/stable_api/build/table.rs"]
mod table;

use anyhow::{Context, Result, anyhow};

pub(crate) use self::table::{Deprecation, Since, Stamp, Table};
use crate::repository::{CORE_DATE, Release, Repository};

const HEADER: &str = "\
# The cores that this crate builds against, and the features that need a newer one.
# To add a feature, add the line `gate NAME unreleased`. `cargo xtask release` writes the rest.";

pub(crate) fn parse(text: &str) -> Result<Table> {
    text.parse().map_err(|message: String| anyhow!(message))
}

pub(crate) fn render(table: &Table) -> String {
    let format_stamp = |Stamp { date, version }| format!("{date} {version}");
    let mut lines = vec![HEADER.to_owned(), format!("minimum {}", format_stamp(table.minimum))];
    if let Some(Deprecation { last_core, successor }) = table.deprecation {
        lines.push(format!("deprecated-after {} for {successor}", format_stamp(last_core)));
    }
    if !table.always_enabled.is_empty() {
        let names: Vec<_> = table.always_enabled.iter().map(String::as_str).collect();
        lines.push(format!("always {}", names.join(" ")));
    }
    lines.extend(table.gates.iter().map(|(name, since)| match *since {
        Since::Release(first) => format!("gate {name} {}", format_stamp(first)),
        Since::Unreleased => format!("gate {name} unreleased"),
    }));
    lines.join("\n") + "\n"
}

/// Returns the date and version that the released `core` passes to the API's build script.
pub(crate) fn read_core_stamp(repository: &Repository, core: &Release) -> Result<Stamp> {
    let date = repository.read_at(core, CORE_DATE)?;
    Stamp::parse(date.trim(), &core.version.to_string())
        .with_context(|| format!("{CORE_DATE} of core {} is not a date", core.version))
}

#[test]
fn duplicate_gate_is_rejected() {
    let table = "minimum 2027-01-02 0.1.0\ngate tools 2027-01-02 0.2.0\ngate tools unreleased";
    let error = parse(table).unwrap_err().to_string();
    assert!(error.contains("gates.txt:3") && error.contains("`tools` is listed twice"), "{error}");
}
