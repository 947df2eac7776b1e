//! The bindings of one module of the local crate.

use core_ir::{Binding, DefId, Module, Namespace, Symbol, sym};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

pub(crate) const NAMESPACES: [Namespace; 3] = [Namespace::Type, Namespace::Value, Namespace::Macro];

/// A [`Module`] that also records the import that created each binding.
#[derive(Default)]
pub(crate) struct ItemScope {
    pub(crate) entries: IndexMap<BindingKey, NameResolution, FxBuildHasher>,
    pub(crate) incomplete_reason: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum BindingKey {
    Named(Symbol, Namespace),
    /// A trait imported `as _`.
    Unnamed(DefId),
}

/// The declarations of one name. `explicit` shadows `glob`.
#[derive(Clone, Copy, Default)]
pub(crate) struct NameResolution {
    pub(crate) explicit: Option<Declaration>,
    pub(crate) glob: Option<Declaration>,
    /// Whether glob imports bind this name to different targets.
    pub(crate) has_glob_conflict: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Declaration {
    pub(crate) binding: Binding,
    /// `None` for an item.
    pub(crate) import: Option<ImportId>,
}

/// The index of an import.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ImportId(pub(crate) u32);

impl ItemScope {
    pub(crate) fn get(&self, key: BindingKey) -> Option<Binding> {
        self.entries.get(&key)?.binding()
    }

    pub(crate) fn bindings(&self) -> impl Iterator<Item = (BindingKey, Binding)> {
        self.entries.iter().filter_map(|(&key, entry)| Some((key, entry.binding()?)))
    }

    /// Converts to a [`Module`] with all items, and the imports for which `keep` returns `true`.
    pub(crate) fn to_module(&self, keep: impl Fn(Binding) -> bool) -> Module {
        let mut module = Module { incomplete_reason: self.incomplete_reason, ..Module::default() };
        let mut unnamed = Vec::new();
        for (&key, entry) in &self.entries {
            let declaration = entry.explicit.or(entry.glob);
            let kept = declaration.filter(|it| it.import.is_none() || keep(it.binding));
            let Some(Declaration { binding, .. }) = kept else { continue };
            match key {
                BindingKey::Named(name, namespace) => {
                    module.bindings.insert((name, namespace), binding);
                }
                BindingKey::Unnamed(_) => unnamed.push(binding),
            }
        }
        Module { unnamed_traits: unnamed.into(), ..module }
    }
}

impl BindingKey {
    pub(crate) fn name(self) -> Symbol {
        match self {
            Self::Named(name, _) => name,
            Self::Unnamed(_) => sym::underscore,
        }
    }
}

impl NameResolution {
    pub(crate) fn is_ambiguous(&self) -> bool {
        self.has_glob_conflict && self.explicit.is_none()
    }

    pub(crate) fn binding(&self) -> Option<Binding> {
        self.explicit.or(self.glob).map(|declaration| declaration.binding)
    }
}
