//! Scopes for goals. They need no source, because all names come from the [`Db`].

use core_ir::{BindingTarget, CrateId, Db, DefId, Namespace, Symbol, sym};

use crate::Scope;
use crate::expander::Expanders;
use crate::krate::SyntaxTrees;
use crate::path_cache::PathCache;
use crate::scope::ScopeOrigin;
use crate::textual::TextualScope;

/// The context in which the paths of a goal are resolved.
#[derive(Default)]
pub struct GoalRoot {
    module: Option<DefId>,
    pub(crate) extern_prelude: Box<[(Symbol, CrateId)]>,
    pub(crate) prelude: Option<DefId>,
    pub(crate) expanders: Expanders,
    /// The parsed output of the macro calls in goals.
    pub(crate) trees: SyntaxTrees,
    pub(crate) path_cache: PathCache,
    pub(crate) are_fast_paths_disabled: bool,
}

impl GoalRoot {
    /// The root of an empty crate that depends on `externs`, which should include `core`, `alloc`
    /// and `std`.
    pub fn new_crate(db: &Db, externs: &[(Symbol, CrateId)], edition: core_ir::Edition) -> Self {
        let find_extern = |name| externs.iter().find(|entry| entry.0 == name);
        let library = find_extern(sym::std).or(find_extern(sym::core));
        let prelude = library.and_then(|entry| find_prelude(db, entry.1, edition));
        Self { extern_prelude: externs.into(), prelude, ..Self::default() }
    }

    /// The scope inside `def` if it is a module, and otherwise the scope that contains it.
    pub fn inside(db: &Db, def: DefId) -> Self {
        let header = &db[def.krate()];
        Self {
            module: db.ancestors(def).find(|&def| db[def].as_module().is_some()),
            extern_prelude: header.extern_prelude.clone(),
            prelude: header.prelude,
            ..Self::default()
        }
    }

    /// Adds those of `externs` whose names are not yet in the extern prelude.
    pub fn with_externs(mut self, externs: &[(Symbol, CrateId)]) -> Self {
        let is_unused = |new: &&(Symbol, _)| self.extern_prelude.iter().all(|old| old.0 != new.0);
        let all = self.extern_prelude.iter().chain(externs.iter().filter(is_unused));
        self.extern_prelude = all.copied().collect();
        self.path_cache = PathCache::default();
        self
    }

    /// Turns off the path cache and the other fast paths, to test that they change no result.
    pub fn without_fast_paths(self) -> Self {
        Self { are_fast_paths_disabled: true, ..self }
    }

    /// The scope of a goal. A name that is not in scope also resolves if exactly one public, stable
    /// item has it.
    pub fn scope<'a>(&'a self, db: &'a Db) -> Scope<'a> {
        Scope {
            db,
            origin: ScopeOrigin::Goal(self),
            module: self.module,
            textual_scope: TextualScope::EMPTY,
        }
    }
}

/// The prelude module of `library`, which is `core` or `std`, for `edition`.
pub(crate) fn find_prelude(db: &Db, library: CrateId, edition: core_ir::Edition) -> Option<DefId> {
    let name = match edition {
        core_ir::Edition::E2015 => "rust_2015",
        core_ir::Edition::E2018 => "rust_2018",
        core_ir::Edition::E2021 => "rust_2021",
        core_ir::Edition::E2024 => "rust_2024",
    };
    ["prelude", name].into_iter().try_fold(library.root(), |module, name| {
        match db[module].as_module()?.get(db.symbol(name), Namespace::Type)?.target {
            BindingTarget::Def(def) => Some(def),
            BindingTarget::Primitive(_) | BindingTarget::Unknown(_) => None,
        }
    })
}
