//! The names that a module declares and imports.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::{DefId, Symbol, Ty, Visibility};

/// A module after name resolution, with glob imports expanded. Private bindings are kept, so that a
/// goal can be resolved inside the module.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Module {
    pub bindings: IndexMap<(Symbol, Namespace), Binding, FxBuildHasher>,
    /// The traits imported `as _`.
    pub unnamed_traits: Box<[Binding]>,
    /// The reason why `bindings` may be incomplete, such as a failed macro expansion.
    pub incomplete_reason: Option<Symbol>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Namespace {
    Type,
    Value,
    Macro,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Binding {
    pub target: BindingTarget,
    pub visibility: Visibility,
}

/// The resolution of a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BindingTarget {
    /// In the value namespace, a struct or a variant denotes its constructor.
    Def(DefId),
    Primitive(Ty),
    /// An unresolved import, with the reason.
    Unknown(Symbol),
}

impl Module {
    pub fn get(&self, name: Symbol, namespace: Namespace) -> Option<Binding> {
        self.bindings.get(&(name, namespace)).copied()
    }
}
