//! Sets the scope of queries to a module or an item.

use core_ir::{
    AssocItem, BindingTarget, DefId, ImplSet, ItemKind, Namespace, Predicate, Symbol, TyKind,
};
use core_lower::QUERY_FILE;
use core_resolve::GoalRoot;
use core_solve::implied_outlives_bounds;
use core_syntax::{self, DocComments, T, Token, lex};

use crate::{Context, LoadError};

impl Context {
    /// Resolves subsequent queries inside the module or item at `path`. They can use its private
    /// names and its generic parameters, and assume its where-clauses.
    pub fn enter_scope(mut self, path: &str) -> Result<Self, LoadError> {
        let def = self
            .resolve_scope_path(path)
            .map_err(|reason| LoadError::Scope { path: path.to_owned(), reason })?;
        let (db, local_crate) = (&self.db, def.krate());
        let library = self
            .scope
            .nameable_crates
            .iter()
            .filter(|&&krate| Some(krate) != self.scope.local_crate);
        let own: Vec<_> =
            library.chain([&local_crate]).map(|&krate| (db[krate].name, krate)).collect();
        let root = GoalRoot::inside(db, def).with_externs(&own);
        let mut nameable: Vec<_> =
            own.iter().chain(&db[local_crate].extern_prelude).map(|entry| entry.1).collect();
        nameable.sort_unstable();
        nameable.dedup();
        *self.visible_crates.get_mut() = db.with_dependencies(&nameable);
        self.solvers.clear();
        self.traits.take();
        self.scope.assumptions = self.assumptions_of(def);
        self.scope.item = Some(def).filter(|&def| self.db[def].as_module().is_none());
        (self.scope.root, self.scope.local_crate, self.scope.nameable_crates) =
            (root, Some(local_crate), nameable);
        Ok(self)
    }

    /// The assumptions inside `def`: its where-clauses, those of its parents, and the implied
    /// outlives bounds of their signatures.
    pub fn assumptions_of(&self, def: DefId) -> Vec<Predicate> {
        let db = &self.db;
        let mut clauses: Vec<_> = db.clauses_of(def).map(|clause| clause.predicate).collect();
        for scope in db.generic_scopes(def) {
            clauses.extend(match &db[scope].kind {
                ItemKind::Function(_) => {
                    implied_outlives_bounds(db, self.liberated_signature(scope))
                }
                ItemKind::Impl(it) => implied_outlives_bounds(db, (it.self_ty, it.trait_ref)),
                ItemKind::Adt(_) => implied_outlives_bounds(db, db.type_of(scope)),
                _ => continue,
            });
        }
        clauses
    }

    fn resolve_scope_path(&self, path: &str) -> Result<DefId, String> {
        let edition = core_syntax::to_parser_edition(self.scope.edition);
        let tokens =
            lex(path, QUERY_FILE, edition, DocComments::InMacroCalls, &self.db.symbols).tokens;
        let segments: Vec<Token> = tokens.iter().copied().step_by(3).collect();
        let is_path = tokens.len() % 3 == 1
            && tokens
                .iter()
                .enumerate()
                .all(|(index, token)| (token.kind == T![:]) == (index % 3 != 0));
        if !is_path {
            return Err("expected a path such as `app::db::Pool`".to_owned());
        }
        // In a project, `path` starts with a crate name, or else is relative to the package's crate
        // root.
        let names = [segments[0].symbol, core_ir::sym::crate_];
        let in_project = self.project.as_ref().map(|project| {
            let starts_with_crate = project
                .unit_graph()?
                .crate_names()
                .iter()
                .any(|entry| entry.0 == self.db[names[0]]);
            self.build_goal_root(project, Some(&names[..if starts_with_crate { 1 } else { 2 }]))
        });
        let in_project = in_project.transpose().map_err(|error| error.message)?;
        let scope = in_project.as_ref().unwrap_or(&self.scope.root).scope(&self.db);
        let resolve = |namespace| scope.resolve_segments(false, &segments, namespace);
        let resolution = resolve(Namespace::Type)
            .or_else(|error| resolve(Namespace::Value).map_err(|_| error))
            .map_err(|error| scope.unresolved_error(&error, "E0425", "item").message)?;
        match (resolution.target, &segments[resolution.resolved_segment_count..]) {
            (BindingTarget::Def(def), []) => Ok(def),
            (BindingTarget::Def(def), [assoc_item]) => self.find_assoc_item(def, assoc_item.symbol),
            (BindingTarget::Unknown(reason), _) => Err(self.db[reason].to_owned()),
            _ => Err("expected a module or an item".to_owned()),
        }
    }

    /// The associated item `name` of the trait `owner`, or of an inherent impl of the type `owner`.
    fn find_assoc_item(&self, owner: DefId, name: Symbol) -> Result<DefId, String> {
        let db = &self.db;
        let impls = ImplSet::new(db, &[owner.krate()], None).all(db);
        let impls = impls.iter().filter_map(|&def| db[def].as_impl());
        let own = impls.filter(|it| matches!(db[it.self_ty], TyKind::Adt(adt, _) if adt == owner));
        let assoc_items =
            own.map(|it| &it.assoc_items).chain(db[owner].as_trait().map(|it| &it.assoc_items));
        let found: Vec<&AssocItem> =
            assoc_items.flatten().filter(|assoc_item| assoc_item.name == name).collect();
        match found[..] {
            [assoc_item] => Ok(assoc_item.def),
            [] => Err(format!(
                "`{}` declares no associated item named `{}`",
                self.item_name(owner),
                &db[name]
            )),
            _ => {
                Err(format!("multiple impls of `{}` define `{}`", self.item_name(owner), &db[name]))
            }
        }
    }
}
