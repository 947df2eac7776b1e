//! Compares the attributes that affect other crates: deprecation, `must_use` and target features.

use std::collections::BTreeSet;

use stable_api::{Item, ItemKind};

use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::has_attribute;
use crate::render::Usage;

/// Each x86 feature with those that it directly implies. Other architectures have few implications,
/// and their features are compared by name.
const IMPLIED_FEATURES: &[(&str, &[&str])] = &[
    ("sse2", &["sse"]),
    ("sse3", &["sse2"]),
    ("ssse3", &["sse3"]),
    ("sse4.1", &["ssse3"]),
    ("sse4.2", &["sse4.1"]),
    ("avx", &["sse4.2"]),
    ("avx2", &["avx"]),
    ("fma", &["avx"]),
    ("f16c", &["avx"]),
    ("aes", &["sse2"]),
    ("sha", &["sse2"]),
    ("pclmulqdq", &["sse2"]),
    ("avx512f", &["avx2", "fma", "f16c"]),
    ("avx512bw", &["avx512f"]),
    ("avx512cd", &["avx512f"]),
    ("avx512dq", &["avx512f"]),
    ("avx512vl", &["avx512f"]),
];

impl Comparison<'_> {
    pub(super) fn compare_attributes(&mut self, pair: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        if pair.old == pair.new {
            return Ok(());
        }
        let (old, new) = (pair.old.attributes(analysis)?, pair.new.attributes(analysis)?);
        // The items of a deprecated module or type need no report of their own.
        let is_in_deprecated_impl = match pair.new.parent(analysis)? {
            Some(parent) => {
                parent.kind(analysis)? == ItemKind::Impl
                    && has_attribute(&parent.attributes(analysis)?, "deprecated")
            }
            None => false,
        };
        if (has_attribute(&new, "deprecated") || is_in_deprecated_impl)
            && !pair.old.is_deprecated(analysis)?
        {
            self.report(pair, Finding::new(ChangeKind::Deprecated, "it is now deprecated"))?;
        }
        if has_attribute(&new, "must_use") && !has_attribute(&old, "must_use") {
            self.report(pair, Finding::new(ChangeKind::MustUseAdded, "it is now `#[must_use]`"))?;
        }
        Ok(())
    }

    pub(super) fn compare_target_features(&self, pair: &Pair) -> QueryResult<Option<Finding>> {
        let new = self.list_target_features(pair.new)?;
        if new.is_empty() {
            return Ok(None);
        }
        let mut old = self.list_target_features(pair.old)?;
        for (feature, implied) in IMPLIED_FEATURES.iter().rev() {
            if old.contains(*feature) {
                old.extend(implied.iter().map(|&it| it.to_owned()));
            }
        }
        let added = new.difference(&old).map(String::as_str).collect::<Vec<_>>().join(", ");
        // Only a call of a safe function without target features stops compiling.
        let usage = (old.is_empty() && !pair.old.is_unsafe(self.analysis)?).then_some(Usage::Value);
        let finding = Finding::new(
            ChangeKind::TargetFeatureAdded,
            format!("it now requires the target features {added}"),
        );
        Ok((!added.is_empty()).then_some(Finding { usage, ..finding }))
    }

    fn list_target_features(&self, function: Item) -> QueryResult<BTreeSet<String>> {
        let attributes = function.attributes(self.analysis)?;
        let entries =
            attributes.iter().filter(|it| it.path == "target_feature").flat_map(|it| &it.arguments);
        let lists = entries.filter_map(|entry| entry.value.as_deref());
        Ok(lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect())
    }
}
