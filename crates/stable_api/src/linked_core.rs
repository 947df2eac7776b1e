//! Which core this build is linked to, and the features that follow from that.

use serde::Serialize;

/// The core that implements this API. Cargo selects it from a version range.
///
/// Items that need a newer core than the oldest in that range belong to a named *core feature*.
/// Their documentation says so, and they exist only if the core has it.
///
/// ```
/// let core = stable_api::LinkedCore::get();
/// println!("core {} of {}", core.version(), core.date());
/// assert!(core.features().all(|feature| core.has_feature(feature)));
/// assert!(!core.has_feature("time_travel"));
/// ```
///
/// The build script of a dependent crate gets the same data in the environment variables
/// `DEP_STABLE_API_<major version>_CORE_FEATURES` (separated by commas), `.._CORE_VERSION` and
/// `.._CORE_DATE`.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
pub struct LinkedCore {
    version: &'static str,
    date: &'static str,
    is_modified: bool,
}

impl LinkedCore {
    /// The core of this build.
    pub fn get() -> Self {
        let is_modified = env!("CORE_MODIFIED") == "true";
        Self { version: env!("CORE_VERSION"), date: env!("CORE_DATE"), is_modified }
    }

    /// Its version, such as `0.1.0`.
    pub fn version(self) -> &'static str {
        self.version
    }

    /// Its release date, as `YYYY-MM-DD`.
    pub fn date(self) -> &'static str {
        self.date
    }

    /// Whether it is a checkout from after that release, and not the release itself.
    pub fn is_modified(self) -> bool {
        self.is_modified
    }

    /// The names of the enabled core features, in alphabetical order.
    pub fn features(self) -> impl Iterator<Item = &'static str> {
        env!("CORE_FEATURES").split_terminator(',')
    }

    /// Whether the core feature `name` is enabled.
    pub fn has_feature(self, name: &str) -> bool {
        self.features().any(|feature| feature == name)
    }
}
