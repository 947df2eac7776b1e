//! Overlap and orphan checks, against the errors that rustc reports for the same programs.

use std::process::Command;

use anyhow::ensure;
use libtest_mimic::Trial;
use stable_api::{Analysis, OverlapKind};

/// The items that every case can use.
const PRELUDE: &str = "trait T {} trait U {} struct L; struct G<X>(X);";

/// The items of each program, rustc's error code, and the self type at which the impls overlap.
const CASES: &[(&str, &str, &str)] = &[
    ("impl T for u8 {} impl T for i8 {}", "", ""),
    ("impl<X> T for (X, u8) {} impl<X> T for (i8, X) {}", "E0119", "(i8, u8)"),
    ("impl<X> T for G<X> {} impl<X> T for G<Vec<X>> {}", "E0119", "G<std::vec::Vec<_>>"),
    ("impl<X> T for (X, X) {} impl<X> T for (X, G<X>) {}", "", ""),
    ("impl<X: U> T for X {} impl T for L {}", "", ""),
    ("impl<X: U> T for X {} impl T for L {} impl U for L {}", "E0119", "L"),
    // The library may add an impl, but not for a local type, nor of a fundamental trait.
    ("impl<X: Copy> T for X {} impl T for String {}", "E0119", "std::string::String"),
    ("impl<X: Copy> T for X {} impl T for L {}", "", ""),
    ("impl<X: Iterator> T for X {} impl T for Box<L> {}", "", ""),
    ("impl<X: Iterator> T for X {} impl T for Vec<L> {}", "E0119", "std::vec::Vec<L>"),
    ("impl<X: Fn()> T for X {} impl T for u8 {}", "", ""),
    ("impl<X> T for X {} impl T for str {}", "", ""),
    // A crate downstream may implement `U` for a reference to its own type.
    ("impl<X: U> T for X {} impl<X> T for &X {}", "E0119", "&_"),
    ("impl<X: U> T for X {} impl<X> T for Vec<X> {}", "", ""),
    ("impl T for <u8 as std::ops::Not>::Output {} impl T for u8 {}", "E0119", "u8"),
    ("impl<const N: usize> T for [u8; N] {} impl T for [u8; 3] {}", "E0119", "[u8; 3]"),
    ("impl T for fn(&u8) {} impl T for for<'a> fn(&'a u8) {}", "E0119", "for<'x> fn(&'x u8)"),
    // One bound overflows and the other fails, as in typenum.
    (
        "impl<X> U for G<G<X>> where G<X>: U {} trait V {} impl<X: U + V> T for X {} impl<X> T for G<X> {}",
        "",
        "",
    ),
    ("impl G<u8> { fn f() {} } impl<X> G<X> { fn f() {} }", "E0592", "G<u8>"),
    ("impl G<u8> { fn f() {} } impl G<i8> { fn f() {} }", "", ""),
    ("impl std::error::Error for Vec<L> {}", "E0117", ""),
    ("impl<X> AsRef<L> for X { fn as_ref(&self) -> &L { &L } }", "E0210", ""),
    ("impl<X> AsRef<L> for Option<X> { fn as_ref(&self) -> &L { &L } }", "", ""),
    ("impl std::ops::Not for Box<L> { type Output = (); fn not(self) {} }", "", ""),
];

pub(crate) fn build_trials() -> Vec<Trial> {
    let mut trials = vec![Trial::test("entail::coherence::std", || Ok(check_std_coherence()?))];
    for &(items, code, witness) in CASES {
        let name = |checker| format!("{checker}::coherence::{items}");
        trials.push(Trial::test(name("entail"), move || {
            Ok(check_with_entail(items, code, witness)?)
        }));
        trials.push(Trial::test(name("rustc"), move || Ok(check_with_rustc(items, code)?)));
    }
    trials
}

fn check_with_entail(items: &str, code: &str, witness: &str) -> anyhow::Result<()> {
    let analysis = Analysis::builder().source("case.rs", format!("{PRELUDE} {items}")).load()?;
    let krate = analysis.local_crates()?[0];
    let found = match (&analysis.orphans(krate)?[..], &analysis.overlaps(krate)?[..]) {
        ([], []) => ("", String::new()),
        ([orphan], _) => {
            (if orphan.uncovered.is_some() { "E0210" } else { "E0117" }, String::new())
        }
        ([], [overlap]) => {
            let code = match overlap.kind {
                OverlapKind::Conflicting => "E0119",
                OverlapKind::DuplicateItem(_) => "E0592",
                _ => "another kind",
            };
            (code, overlap.witness[0].display(&analysis)?)
        }
        several => anyhow::bail!("{several:?}"),
    };
    ensure!((found.0, &*found.1) == (code, witness), "{found:?}");
    Ok(())
}

fn check_with_rustc(items: &str, code: &str) -> anyhow::Result<()> {
    let directory = tempfile::tempdir()?;
    std::fs::write(directory.path().join("case.rs"), format!("{PRELUDE} {items}"))?;
    let output = Command::new(conformance::find_rustc()?)
        .args(["case.rs", "--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .current_dir(&directory)
        .output()?;
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success() == code.is_empty() && errors.contains(code), errors);
    Ok(())
}

fn check_std_coherence() -> anyhow::Result<()> {
    let analysis = Analysis::std()?;
    for krate in analysis.crates()? {
        if let Some(overlap) = analysis.overlaps(krate)?.first() {
            anyhow::bail!("{} overlaps", overlap.second.position(&analysis)?);
        }
        ensure!(analysis.orphans(krate)?.is_empty());
    }
    Ok(())
}
