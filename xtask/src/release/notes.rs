//! Entries of the changelog, and the notes of a major release.

use anyhow::{Context, Result};
use version_check::{Date, Version};

use crate::gates::Stamp;
use crate::public_api::Difference;

const UNRELEASED: &str = "## Unreleased";

/// Puts the unreleased entries of `changelog` under `version`.
pub(super) fn close_unreleased(changelog: &str, version: Version, date: Date) -> Result<String> {
    let (before, after) = split_at_unreleased(changelog)?;
    Ok(format!("{before}\n\n{}{after}", format_heading(version, date)))
}

/// Adds a section for `version`, and leaves the unreleased entries as they are.
pub(super) fn add_notice(
    changelog: &str,
    version: Version,
    date: Date,
    notice: &str,
) -> Result<String> {
    let (before, after) = split_at_unreleased(changelog)?;
    let (unreleased, released) = after.split_at(after.find("\n## ").unwrap_or(after.len()));
    Ok(format!("{before}{unreleased}\n{}\n\n- {notice}\n{released}", format_heading(version, date)))
}

pub(super) fn render_major_notes(
    old: Version,
    new: Version,
    minimum: Stamp,
    removed_gates: &[String],
    difference: &Difference<'_>,
) -> String {
    let mut notes = format!("# stable_api {new}\n\nIt needs core {minimum} or later.\n\n");
    let line = new.to_mmp().0;
    notes += &format!("Build scripts read its features from `DEP_STABLE_API_{line}_*`.\n");
    if !removed_gates.is_empty() {
        let names = removed_gates.join("`, `");
        notes +=
            &format!("These features no longer have a gate, and are always enabled: `{names}`.\n");
    }
    let sections: [(_, Vec<_>); 2] = [
        ("Breaking changes", difference.breaking().map(ToString::to_string).collect()),
        ("Other changes", difference.compatible().map(ToString::to_string).collect()),
    ];
    for (title, changes) in sections.iter().filter(|(_, changes)| !changes.is_empty()) {
        notes += &format!("\n## {title} since {old}\n\n```diff\n{}\n```\n", changes.join("\n"));
    }
    notes
}

/// Splits `changelog` at the end of the `## Unreleased` heading.
fn split_at_unreleased(changelog: &str) -> Result<(&str, &str)> {
    let start = changelog.find(UNRELEASED).context("CHANGELOG.md has no `## Unreleased`")?;
    Ok(changelog.split_at(start + UNRELEASED.len()))
}

fn format_heading(version: Version, date: Date) -> String {
    format!("## stable_api {version} ({date})")
}
