//! `cargo xtask release`: releases of the core and of `stable_api`, as commits.

mod api;
mod core;
mod manifest;
mod notes;
mod plan;
mod ungate;

use anyhow::{Result, ensure};
use version_check::{Date, Version};

use crate::repository::Repository;

/// Release the core or stable_api, as commits on the current branch
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    kind: Kind,
    /// Run the checks and print the planned commits, but change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// Also upload the release with `cargo publish`
    #[arg(long, global = true)]
    publish: bool,
    /// The date of the release [default: today in UTC]
    #[arg(long, global = true, value_name = "YYYY-MM-DD")]
    date: Option<jiff::civil::Date>,
}

#[derive(clap::Subcommand)]
enum Kind {
    /// Give the core its next version and a date, and stamp the unreleased gates with them
    Core,
    /// Release the next minor version of stable_api, unless its API has a breaking change
    Minor,
    /// Start the next major line of stable_api, with a higher minimum core and fewer gates
    Major {
        /// The oldest core of the new line [default: the latest release]
        #[arg(long, value_name = "VERSION", value_parser = parse_version)]
        minimum_core: Option<Version>,
    },
    /// Make the last release of an old major line, which rejects newer cores
    Deprecate {
        /// The major version of that line
        line: u16,
        /// The newest core that it accepts [default: the latest release]
        #[arg(long, value_name = "VERSION", value_parser = parse_version)]
        last_core: Option<Version>,
    },
}

pub(crate) fn run(args: Args) -> Result<()> {
    let repository = Repository::find()?;
    let changes = repository.run_git(["status", "--porcelain", "--untracked-files=normal"])?;
    ensure!(changes.is_empty(), "a release is made from commits, so commit these:\n{changes}");

    let today = || jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    let day = args.date.unwrap_or_else(today);
    let date =
        Date::from_ymd(day.year().try_into()?, day.month().try_into()?, day.day().try_into()?);
    let plan = match args.kind {
        Kind::Core => core::plan_core(&repository, date)?,
        Kind::Minor => api::plan_minor(&repository, date)?,
        Kind::Major { minimum_core } => api::plan_major(&repository, date, minimum_core)?,
        Kind::Deprecate { line, last_core } => {
            api::plan_deprecation(&repository, date, line, last_core)?
        }
    };

    print!("{plan}");
    if args.publish {
        println!("publish {}", plan.packages.join(", "));
    }
    if args.dry_run {
        println!("This was a dry run: nothing has changed.");
        return Ok(());
    }
    let release = plan.create_commits(&repository)?;
    if args.publish { plan.publish(&repository, &release) } else { Ok(()) }
}

fn parse_version(text: &str) -> Result<Version, &'static str> {
    Version::parse(text).ok_or("expected a version such as 0.2.0")
}

fn next_minor(version: Version) -> Version {
    let (major, minor, _) = version.to_mmp();
    Version::from_mmp(major, minor + 1, 0)
}
