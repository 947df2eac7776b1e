//! Checks that each error code in the source is expected by some test.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::ensure;

pub(crate) fn check_codes_are_tested() -> anyhow::Result<()> {
    let suites = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut emitted, mut tested) = (BTreeSet::new(), BTreeSet::new());
    collect_codes(suites.to_owned(), "E0", &mut tested)?;
    for entry in suites.with_file_name("crates").read_dir()? {
        let directory = entry?.path();
        collect_codes(directory.join("src"), "\"E0", &mut emitted)?;
        collect_codes(directory.join("tests"), "E0", &mut tested)?;
    }
    let untested: Vec<_> = emitted.difference(&tested).collect();
    ensure!(!emitted.is_empty(), "no error code was found in the source");
    ensure!(untested.is_empty(), "add a case to `tests/check` for each of {untested:?}");
    Ok(())
}

/// Adds the error codes that start with `prefix` in the text files under `directory`.
fn collect_codes(
    directory: PathBuf,
    prefix: &str,
    codes: &mut BTreeSet<String>,
) -> anyhow::Result<()> {
    let mut pending = vec![directory];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            for entry in path.read_dir()? {
                pending.push(entry?.path());
            }
        } else if let Ok(text) = std::fs::read_to_string(path) {
            let numbers = text.split(prefix).skip(1).filter_map(|rest| rest.get(..3));
            let numbers = numbers.filter(|it| it.parse::<u16>().is_ok_and(|number| number > 0));
            codes.extend(numbers.map(|number| format!("E0{number}")));
        }
    }
    Ok(())
}
