//! Coherence: the overlap check and the orphan check.

use serde::Serialize;

use crate::{Analysis, Crate, Error, GenericArg, Item, Ty, convert};

/// Two impls that could apply to the same types, now or once another crate adds an impl.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Overlap {
    /// The impl that is in a dependency, or earlier in the source.
    pub first: Item,
    /// The impl at which rustc reports the error.
    pub second: Item,
    /// The kind of conflict.
    pub kind: OverlapKind,
    /// The most general self type that both impls apply to, followed by the trait's other
    /// arguments. A `_` denotes any type.
    pub witness: Vec<GenericArg>,
}

/// The kind of an [`Overlap`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OverlapKind {
    /// Both implement the trait: E0119.
    Conflicting,
    /// One impl is positive and the other is negative: E0751.
    PositiveAndNegative,
    /// Both are inherent impls that define an item with this name: E0592.
    DuplicateItem(String),
    /// The check is undecided for this reason: unanalyzed source, or an exhausted work budget.
    Unknown(String),
}

/// An impl of another crate's trait that the orphan rules forbid.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct Orphan {
    /// The impl.
    pub item: Item,
    /// The type parameter that is uncovered before the first local type: E0210. `None` if no
    /// argument of the trait is local: E0117.
    pub uncovered: Option<Ty>,
}

impl Analysis {
    /// Each impl of `krate` that overlaps an earlier impl or an impl in a dependency, paired with
    /// the first such impl.
    ///
    /// ```
    /// let source = "trait Shape {} impl<T> Shape for (T, u8) {} impl<T> Shape for (bool, T) {}";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// let overlaps = analysis.overlaps(analysis.local_crates()?[0])?;
    /// assert_eq!(overlaps[0].witness[0].display(&analysis)?, "(bool, u8)");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn overlaps(&self, krate: Crate) -> Result<Vec<Overlap>, Error> {
        let overlaps = self.context.find_overlaps(self.owner.resolve(krate.0)?).into_iter();
        Ok(overlaps.map(|overlap| convert::coherence::overlap(self, overlap)).collect())
    }

    /// The impls of `krate` that violate the orphan rules.
    ///
    /// ```
    /// let source = "impl Default for &'static bool { fn default() -> Self { &true } }";
    /// let analysis = stable_api::Analysis::builder().source("a.rs", source).load()?;
    /// assert_eq!(analysis.orphans(analysis.local_crates()?[0])?.len(), 1);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn orphans(&self, krate: Crate) -> Result<Vec<Orphan>, Error> {
        let orphans = self.context.find_orphans(self.owner.resolve(krate.0)?).into_iter();
        Ok(orphans.map(|(def, error)| convert::coherence::orphan(self, def, error)).collect())
    }
}
