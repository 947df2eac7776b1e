//! Releases of `stable_api`: minor, major, and the last of a line.

use anyhow::{Context, Result, bail, ensure};
use version_check::{Date, Version};

use super::manifest::{Workspace, with_api_version};
use super::plan::{Commit, ReleasePlan};
use super::{next_minor, notes, ungate};
use crate::gates::{self, Deprecation, Since, Stamp, Table};
use crate::public_api::{Api, Difference};
use crate::repository::{API_DIRECTORY, API_MANIFEST, API_RECORD, Component, GATES, Repository};

const CHANGELOG: &str = "CHANGELOG.md";

pub(super) fn plan_minor(repository: &Repository, date: Date) -> Result<ReleasePlan> {
    let last = repository.list_releases(Component::Api)?.pop();
    let last = last.context("stable_api has no release yet: `release major` makes 1.0.0")?;
    let table = read_released_gates(repository)?;
    let (old, new) = (Api::released(repository, &last)?, Api::current(repository)?);
    let difference = Difference::between(&old, &new);

    let mut breaking: Vec<_> = difference.breaking().map(ToString::to_string).collect();
    breaking
        .extend(list_gate_regressions(&gates::parse(&repository.read_at(&last, GATES)?)?, &table));
    ensure!(
        breaking.is_empty(),
        "these changes break stable_api {}, so undo them or use `release major`:\n{}",
        last.version,
        breaking.join("\n")
    );

    let changes = difference.compatible().count();
    let body = format!("Compatible with {}. Changed lines of the API: {changes}.", last.version);
    let release = create_release_commit(repository, next_minor(last.version), date, &new, body)?;
    Ok(create_plan(release, None))
}

pub(super) fn plan_major(
    repository: &Repository,
    date: Date,
    minimum: Option<Version>,
) -> Result<ReleasePlan> {
    let last = repository.list_releases(Component::Api)?.pop();
    let version = Version::from_mmp(last.as_ref().map_or(0, |last| last.major()) + 1, 0, 0);
    let mut table = read_released_gates(repository)?;
    let minimum = resolve_core_stamp(repository, minimum)?;
    ensure!(minimum.version >= table.minimum.version, "the minimum core is {}", table.minimum);
    table.minimum = minimum;
    let always_enabled = table.gates.extract_if(.., |_, since| *since <= Since::Release(minimum));
    let always_enabled: Vec<_> = always_enabled.map(|(name, _)| name).collect();
    table.always_enabled.extend(always_enabled.iter().cloned());

    let new = Api::current(repository)?;
    let body = format!("It needs core {minimum} or later.");
    let mut release = create_release_commit(repository, version, date, &new, body)?;
    release.write(GATES, gates::render(&table));
    let sources = repository.run_git(["ls-files", "-z", &format!("{API_DIRECTORY}/*.rs")])?;
    for path in sources.split_terminator('\0') {
        let ungated = ungate::remove_gates(&repository.read(path)?, &always_enabled);
        if let Some(text) = ungated.with_context(|| format!("cannot remove the gates of {path}"))? {
            release.write(path, text);
        }
    }
    if let Some(last) = last {
        let old = Api::released(repository, &last)?;
        let difference = Difference::between(&old, &new);
        let notes =
            notes::render_major_notes(last.version, version, minimum, &always_enabled, &difference);
        release.write(&format!("docs/releases/{version}.md"), notes);
    }
    Ok(create_plan(release, None))
}

/// Plans the last release of the major version `line`. Its source is restored into the tree for one
/// commit, because a clone would not check out a separate branch.
pub(super) fn plan_deprecation(
    repository: &Repository,
    date: Date,
    line: u16,
    last_core: Option<Version>,
) -> Result<ReleasePlan> {
    let releases = repository.list_releases(Component::Api)?;
    let last = releases.iter().rfind(|release| release.major() == line);
    let last = last.with_context(|| format!("stable_api {line}.x has no release"))?;
    let Some(successor) = releases.last().filter(|newest| newest.major() > line) else {
        bail!("users of {line}.x have no newer line to move to: run `release major` first");
    };
    let mut table = gates::parse(&repository.read_at(last, GATES)?)?;
    ensure!(table.deprecation.is_none(), "stable_api {} has ended that line", last.version);
    let last_core = resolve_core_stamp(repository, last_core)?;
    ensure!(last_core >= table.minimum, "{line}.x needs core {} or later", table.minimum);
    let (version, successor) = (next_minor(last.version), successor.version);
    table.deprecation = Some(Deprecation { last_core, successor });

    let notice = format!(
        "The last release of {line}.x. After core {last_core}, move to stable_api {successor}."
    );
    let manifest = repository.read_at(last, API_MANIFEST)?;
    let mut release = create_version_commit(repository, &manifest, version, notice.clone())?;
    release.api_source = Some(last.commit.clone());
    release.write(GATES, gates::render(&table));

    let body = format!("The commit before holds the end of {line}.x.");
    let mut follow_up = Commit::new(format!("Return to stable_api {successor}"), body);
    follow_up.api_source = Some(repository.run_git(["rev-parse", "HEAD"])?.trim().to_owned());
    follow_up.write("Cargo.toml", repository.read("Cargo.toml")?);
    let changelog = repository.read(CHANGELOG)?;
    follow_up.write(CHANGELOG, notes::add_notice(&changelog, version, date, &notice)?);
    Ok(create_plan(release, Some(follow_up)))
}

fn create_plan(release: Commit, follow_up: Option<Commit>) -> ReleasePlan {
    ReleasePlan { release, follow_up, packages: vec!["stable_api".to_owned()] }
}

fn create_release_commit(
    repository: &Repository,
    version: Version,
    date: Date,
    api: &Api,
    body: String,
) -> Result<Commit> {
    let mut commit =
        create_version_commit(repository, &repository.read(API_MANIFEST)?, version, body)?;
    commit.write(API_RECORD, api);
    commit.write(CHANGELOG, notes::close_unreleased(&repository.read(CHANGELOG)?, version, date)?);
    Ok(commit)
}

fn create_version_commit(
    repository: &Repository,
    manifest: &str,
    version: Version,
    body: String,
) -> Result<Commit> {
    let mut workspace = Workspace(repository.read("Cargo.toml")?.parse()?);
    workspace.set_api_version(version);
    let mut commit = Commit::new(Component::Api.subject(version), body);
    commit.write("Cargo.toml", workspace.0);
    commit.write(API_MANIFEST, with_api_version(manifest, version)?);
    Ok(commit)
}

/// Reads the gate table. Fails if a gate's feature is in no released core.
fn read_released_gates(repository: &Repository) -> Result<Table> {
    let table = gates::parse(&repository.read(GATES)?)?;
    if let Some((name, _)) = table.gates.iter().find(|(_, since)| **since == Since::Unreleased) {
        bail!("no released core has the feature `{name}`: run `release core` first");
    }
    Ok(table)
}

/// Lists the incompatible changes from the table `old` to `new`, for a user who keeps the same
/// core.
fn list_gate_regressions(old: &Table, new: &Table) -> Vec<String> {
    let raised = (new.minimum > old.minimum)
        .then(|| format!("the minimum core rose from {} to {}", old.minimum, new.minimum));
    let is_lost = |name, since| new.gates.get(name).is_none_or(|now| now > since);
    let lost = old.gates.iter().filter(|&(name, since)| is_lost(name, since));
    lost.map(|(name, _)| format!("the gate `{name}` was removed or needs a newer core"))
        .chain(raised)
        .collect()
}

fn resolve_core_stamp(repository: &Repository, version: Option<Version>) -> Result<Stamp> {
    let cores = repository.list_releases(Component::Core)?;
    let core = match version {
        Some(version) => (cores.iter().find(|core| core.version == version))
            .with_context(|| format!("core {version} is not a release"))?,
        None => cores.last().context("the core has no release yet: run `release core` first")?,
    };
    gates::read_core_stamp(repository, core)
}
