//! Plans a release of the core.

use anyhow::{Result, ensure};
use version_check::Date;

use super::manifest::Workspace;
use super::next_minor;
use super::plan::{Commit, ReleasePlan};
use crate::gates::{self, Since, Stamp};
use crate::repository::{CORE_DATE, Component, GATES, Repository};

pub(super) fn plan_core(repository: &Repository, date: Date) -> Result<ReleasePlan> {
    let mut workspace = Workspace(repository.read("Cargo.toml")?.parse()?);
    let version = match repository.list_releases(Component::Core)?.last() {
        Some(last) => {
            let last = gates::read_core_stamp(repository, last)?;
            ensure!(date >= last.date, "{date} is before the release of core {last}");
            next_minor(last.version)
        }
        None => workspace.core_version()?,
    };
    let packages = workspace.set_core_version(version);

    let mut table = gates::parse(&repository.read(GATES)?)?;
    let mut stamped = Vec::new();
    for (name, since) in table.gates.iter_mut().filter(|(_, since)| **since == Since::Unreleased) {
        *since = Since::Release(Stamp { date, version });
        stamped.push(name.as_str());
    }
    let features = if stamped.is_empty() { "none".to_owned() } else { stamped.join(", ") };

    let body = format!("Dated {date}. New core features: {features}.");
    let mut release = Commit::new(Component::Core.subject(version), body);
    release.write("Cargo.toml", workspace.0);
    release.write(GATES, gates::render(&table));
    release.write(CORE_DATE, format!("{date}\n"));

    let mut follow_up = Commit::new(
        format!("Reopen the core after {version}"),
        "Gates that are not yet released are on only with a modified core.".to_owned(),
    );
    follow_up.write(CORE_DATE, format!("{date} modified\n"));
    Ok(ReleasePlan { release, follow_up: Some(follow_up), packages })
}
