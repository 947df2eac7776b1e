//! `cargo xtask api`: records the public API of `stable_api`, or checks that record.

mod difference;
mod listing;

use std::collections::BTreeSet;
use std::fmt;

use anyhow::{Result, ensure};

pub(crate) use self::difference::Difference;
pub(crate) use self::listing::{is_rustdoc_wrapper, run_rustdoc_wrapper};
use crate::repository::{API_RECORD, Component, Release, Repository, write_file};

/// Record the public API of stable_api
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if the record is out of date
    #[arg(long)]
    check: bool,
}

/// The guarantees of a library, one per line. The lines are unordered, so records merge as unions.
#[derive(PartialEq, Eq)]
pub(crate) struct Api(BTreeSet<String>);

pub(crate) fn run(args: Args) -> Result<()> {
    let repository = Repository::find()?;
    let current = Api::current(&repository)?;
    if args.check {
        let recorded = Api::parse(&repository.read(API_RECORD)?);
        ensure!(
            recorded == current,
            "the public API differs from {API_RECORD}: run `cargo xtask api`\n{}",
            Difference::between(&recorded, &current)
        );
        return Ok(());
    }
    write_file(&repository.root.join(API_RECORD), current.to_string())?;
    println!("Recorded the public API in {API_RECORD}");
    // Recording works without the git history, in which case there is no release to compare with.
    if let Some(last) = repository.list_releases(Component::Api).unwrap_or_default().last() {
        let released = Api::released(&repository, last)?;
        for change in Difference::between(&released, &current).breaking() {
            eprintln!("warning: breaks stable_api {}: {change}", last.version);
        }
    }
    Ok(())
}

impl Api {
    /// Lists the API of the working tree, with every gate enabled.
    pub(crate) fn current(repository: &Repository) -> Result<Self> {
        listing::list_api(repository).map(Self)
    }

    pub(crate) fn released(repository: &Repository, release: &Release) -> Result<Self> {
        Ok(Self::parse(&repository.read_at(release, API_RECORD)?))
    }

    fn parse(record: &str) -> Self {
        Self(record.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect())
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
