//! Selects the features of each version, and compares their feature tables.

use std::collections::BTreeSet;

use cargo_metadata::Package;

use super::Features;
use crate::{Change, ChangeKind, Error};

/// The features of `package` that `features` enables. One that only the other version has is skipped.
pub(super) fn select(features: &Features, package: &Package) -> Vec<String> {
    let is_enabled = |name: &&String| match features {
        Features::Stable => !is_unstable(name),
        Features::All => true,
        Features::Listed { names, includes_default } => {
            *includes_default && *name == "default"
                || split_names(names).any(|it| strip_package(it, package) == *name)
        }
    };
    package.features.keys().filter(is_enabled).cloned().collect()
}

/// Requires each listed feature to be one of a selected package.
pub(super) fn validate_names(features: &Features, packages: &[Package]) -> Result<(), Error> {
    let Features::Listed { names, .. } = features else { return Ok(()) };
    let is_unknown =
        |name: &&str| packages.iter().all(|it| !it.features.contains_key(strip_package(name, it)));
    match split_names(names).find(is_unknown) {
        Some(name) => {
            Err(Error::Selection(format!("no selected package has the feature `{name}`")))
        }
        None => Ok(()),
    }
}

pub(super) fn compare(old: &Package, new: &Package) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut report = |kind, name: &str, message| {
        changes.push(Change::new(kind, format!("{}/{name}", new.name), message))
    };
    for name in old.features.keys().filter(|name| !is_unstable(name)) {
        // Every package has the feature `default`, even if it does not declare it.
        if !new.features.contains_key(name) && name != "default" {
            report(ChangeKind::FeatureRemoved, name, "the feature was removed".to_owned());
            continue;
        }
        for lost in list_enabled(old, name).difference(&list_enabled(new, name)) {
            if new.features.contains_key(*lost) && !is_unstable(lost) && *lost != name {
                report(
                    ChangeKind::FeatureDisabled,
                    name,
                    format!("the feature no longer enables `{lost}`"),
                );
            }
        }
    }
    for name in new
        .features
        .keys()
        .filter(|it| !old.features.contains_key(*it) && !is_unstable(it) && *it != "default")
    {
        report(ChangeKind::ItemAdded, name, "the feature was added".to_owned());
    }
    changes
}

fn is_unstable(name: &str) -> bool {
    ["unstable", "nightly", "bench", "no_std"].contains(&name)
        || ["_", "unstable-", "unstable_"].iter().any(|prefix| name.starts_with(prefix))
}

fn split_names(lists: &[String]) -> impl Iterator<Item = &str> {
    lists.iter().flat_map(|list| list.split([',', ' '])).filter(|name| !name.is_empty())
}

/// `feature` without the prefix `NAME/` of `package`.
fn strip_package<'a>(feature: &'a str, package: &Package) -> &'a str {
    feature
        .split_once('/')
        .filter(|(name, _)| *name == package.name.as_str())
        .map_or(feature, |(_, rest)| rest)
}

/// The features of `package` that `feature` enables, transitively.
fn list_enabled<'a>(package: &'a Package, feature: &'a str) -> BTreeSet<&'a str> {
    let (mut enabled, mut pending) = (BTreeSet::new(), vec![feature]);
    while let Some(name) = pending.pop() {
        if let Some(entries) = package.features.get(name).filter(|_| enabled.insert(name)) {
            // `dependency/feature` also enables the feature of an optional dependency.
            pending.extend(entries.iter().filter_map(|entry| entry.split('/').next()));
        }
    }
    enabled
}
