//! A cache of the paths that earlier goals resolved. A batch of goals repeats the same few paths.

use core_ir::{BindingTarget, Namespace, Symbol, Visibility, sym};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::Resolution;
use core_syntax::ast;

/// Longer paths are not cached, which also bounds the size of the cache.
const MAX_SEGMENTS: usize = 5;

#[derive(Default)]
pub(crate) struct PathCache(RwLock<FxHashMap<PathKey, (BindingTarget, u8, Visibility)>>);

/// Everything that the resolution of a path depends on, within one `GoalRoot`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PathKey([Symbol; MAX_SEGMENTS], Namespace);

impl PathKey {
    /// Returns `None` if `path` is too long, or if its resolution depends on more than its names,
    /// as with `$crate`.
    #[inline]
    pub(crate) fn new(path: ast::Path<'_>, namespace: Namespace) -> Option<Self> {
        let mut names = [sym::empty; MAX_SEGMENTS];
        for (index, segment) in path.segments().enumerate() {
            let name = segment.name().filter(|name| name.macro_crate().is_none())?;
            *names.get_mut(index)? = name.symbol;
        }
        (!path.is_global()).then_some(Self(names, namespace))
    }
}

impl PathCache {
    #[inline]
    pub(crate) fn get(&self, key: PathKey) -> Option<Resolution> {
        let &(target, consumed, visibility) = self.0.read().get(&key)?;
        Some(Resolution {
            target,
            resolved_segment_count: consumed.into(),
            error: None,
            visibility,
        })
    }

    pub(crate) fn insert(&self, key: PathKey, resolution: &Resolution) {
        if resolution.error.is_none() {
            self.0.write().insert(
                key,
                (resolution.target, resolution.resolved_segment_count as u8, resolution.visibility),
            );
        }
    }
}
