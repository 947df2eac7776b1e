//! Rejects an incompatible core or compiler, and enables the core features that the linked core
//! has.

mod table;

use table::{Deprecation, Since, Stamp, Table};

const API: &str = concat!("stable_api ", env!("CARGO_PKG_VERSION"));

/// The core that this build links to.
struct Core {
    release: Stamp,
    /// Whether it is a checkout with changes since `release`.
    is_modified: bool,
}

fn main() {
    println!("cargo::rerun-if-changed=gates.txt");
    if let Err(message) = configure() {
        println!("cargo::error={message}");
    }
}

fn configure() -> Result<(), String> {
    check_compiler()?;
    let table: Table = include_str!("../gates.txt").parse()?;
    let core = Core::linked().ok_or("solver_core did not report its version and release date")?;
    core.check_compatibility(&table)?;

    let mut features: Vec<_> = table.always_enabled.iter().map(String::as_str).collect();
    println!("cargo::rustc-check-cfg=cfg(core_feature, values())");
    for (name, &since) in &table.gates {
        println!("cargo::rustc-check-cfg=cfg(core_feature, values(\"{name}\"))");
        println!("cargo::rustc-env=CORE_SINCE_{name}={}", gate_doc(name, since));
        if core.has_feature(since) {
            println!("cargo::rustc-cfg=core_feature=\"{name}\"");
            features.push(name.as_str());
        }
    }
    features.sort_unstable();
    export_variable("CORE_FEATURES", &features.join(","));
    export_variable("CORE_VERSION", &core.release.version.to_string());
    export_variable("CORE_DATE", &core.release.date.to_string());
    export_variable("CORE_MODIFIED", &core.is_modified.to_string());
    Ok(())
}

fn check_compiler() -> Result<(), String> {
    let minimum = env!("CARGO_PKG_RUST_VERSION");
    match version_check::is_min_version(minimum) {
        Some(false) => Err(format!("{API} needs Rust {minimum} or later")),
        Some(true) | None => Ok(()),
    }
}

impl Core {
    fn linked() -> Option<Self> {
        let metadata = |key| std::env::var(format!("DEP_ENTAIL_CORE_{key}")).ok();
        let release = Stamp::parse(&metadata("DATE")?, &metadata("VERSION")?)?;
        Some(Self { release, is_modified: metadata("MODIFIED")? == "true" })
    }

    fn check_compatibility(&self, table: &Table) -> Result<(), String> {
        let (found, minimum) = (self.release, table.minimum);
        if found < minimum {
            return Err(format!(
                "{API} needs solver_core {minimum} or later, but this build has {found}: \
                 run `cargo update solver_core`"
            ));
        }
        match table.deprecation {
            Some(Deprecation { last_core, successor }) if found > last_core => Err(format!(
                "{API} is deprecated and works with solver_core up to {last_core}, but this build \
                 has {found}: move to stable_api {successor}"
            )),
            _ => Ok(()),
        }
    }

    fn has_feature(&self, since: Since) -> bool {
        match since {
            Since::Release(first) => self.release >= first,
            Since::Unreleased => self.is_modified,
        }
    }
}

/// What the `since!` macro puts in the documentation of a gated item.
fn gate_doc(name: &str, since: Since) -> String {
    match since {
        Since::Release(first) => format!("Core feature `{name}`: needs core {first} or later."),
        Since::Unreleased => format!("Core feature `{name}`: needs a core not yet released."),
    }
}

/// Exports `value` to this crate's code, and to the build scripts of its dependents.
fn export_variable(key: &str, value: &str) {
    println!("cargo::rustc-env={key}={value}");
    println!("cargo::metadata={key}={value}");
}
