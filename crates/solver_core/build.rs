//! Passes the core's version and release date to dependent build scripts, as `DEP_ENTAIL_CORE_*`.
//!
//! Every released `stable_api` reads these keys, so their names and forms never change.

fn main() {
    // `cargo xtask release core` writes this file: the date of the last release, followed by
    // `modified` in every commit except the release commit.
    let stamp = include_str!("release-date.txt");
    let mut words = stamp.split_whitespace();
    println!("cargo::metadata=version={}", env!("CARGO_PKG_VERSION"));
    println!("cargo::metadata=date={}", words.next().unwrap_or_default());
    println!("cargo::metadata=modified={}", words.next() == Some("modified"));
    println!("cargo::rerun-if-changed=release-date.txt");
}
