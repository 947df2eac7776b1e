//! Type privacy: a private type or trait cannot be used outside its module, even through an alias
//! or inference.

use core_ir::{
    AliasKind, Db, DefId, Diagnostic, Predicate, Span, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The pairs of a module and a type that is known to be visible in it.
#[derive(Default)]
pub struct TypePrivacyCache(FxHashSet<(DefId, Ty)>);

impl TypePrivacyCache {
    /// Returns an error for the first of `types` that has a component which is private to `user`.
    pub fn check_types(
        &mut self,
        db: &Db,
        user: DefId,
        mut types: impl Iterator<Item = (Ty, Span)>,
    ) -> Option<Diagnostic> {
        let module = db.ancestors(user).find(|&def| db[def].as_module().is_some())?;
        types.find_map(|(ty, span)| {
            if !self.0.insert((module, ty)) {
                return None;
            }
            let mut named = NamedDefs::new(db, module);
            named.add_types(ty);
            let error = named.report_private_def(span)?;
            self.0.remove(&(module, ty));
            Some(error)
        })
    }
}

/// The definitions of one crate whose visibility limits that of some types or clauses.
pub(crate) struct NamedDefs<'a> {
    db: &'a Db,
    user: DefId,
    /// The ADTs, foreign types, traits and associated types, possibly with duplicates.
    pub(crate) defs: SmallVec<DefId, 8>,
    /// The functions and opaque types whose signatures and bounds have been added.
    expanded: SmallVec<DefId, 2>,
}

impl<'a> NamedDefs<'a> {
    /// An empty collection for the crate of `user`.
    pub(crate) fn new(db: &'a Db, user: DefId) -> Self {
        Self { db, user, defs: SmallVec::new(), expanded: SmallVec::new() }
    }

    pub(crate) fn add_clause(&mut self, clause: Predicate) {
        self.add_defs(clause.def_id(self.db));
        self.add_types(clause);
    }

    /// Adds what the types in `value` name. A function item stands for its signature and the self
    /// type of its impl, and an opaque type for its bounds.
    pub(crate) fn add_types(&mut self, value: impl TypeFoldable) {
        let db = self.db;
        db.walk(value, TypeFlags::empty(), |arg, _| {
            match arg.as_ty().map(|ty| db[ty]) {
                Some(TyKind::Adt(def, _) | TyKind::Foreign(def)) => self.add_defs([def]),
                Some(TyKind::Dyn(bounds, _)) => {
                    self.add_defs(db[bounds].iter().filter_map(|it| Some(it.as_trait(db)?.def)));
                }
                Some(TyKind::Alias(alias) | TyKind::Rigid(alias))
                    if alias.kind == AliasKind::Opaque =>
                {
                    self.expand_def(alias.def);
                }
                // A rigid projection comes from one that was written, and is reported there.
                Some(TyKind::Alias(alias)) => self.add_defs([alias.def]),
                Some(TyKind::FnDef(def, _)) => self.expand_def(def),
                // Captures are checked in the body that defines the closure.
                Some(TyKind::Closure(..) | TyKind::Coroutine(..)) => return Walk::Skip,
                _ => {}
            }
            Walk::Descend
        });
    }

    /// An error at `span` for the first definition that is not visible to the user.
    pub(crate) fn report_private_def(&self, span: Span) -> Option<Diagnostic> {
        let db = self.db;
        let def = *self.defs.iter().find(|&&def| {
            !db.is_visible(db[db.trait_of(def).unwrap_or(def)].visibility, self.user)
        })?;
        let code = db[def].as_assoc_type().map(|_| "E0624");
        let error = Diagnostic::without_code(format!("`{}` is private", db.print_short(def)), span);
        Some(Diagnostic { code, ..error }.with_note("it is defined here", Some(db[def].span)))
    }

    fn add_defs(&mut self, defs: impl IntoIterator<Item = DefId>) {
        let krate = self.user.krate();
        self.defs.extend(defs.into_iter().filter(|def| def.krate() == krate));
    }

    fn expand_def(&mut self, def: DefId) {
        let db = self.db;
        if def.krate() != self.user.krate() || self.expanded.contains(&def) {
            return;
        }
        self.expanded.push(def);
        db[def].bounds().iter().for_each(|bound| self.add_clause(bound.predicate));
        if let Some(signature) = db.signature_of(def) {
            let parent_impl = db[def].parent.and_then(|parent| db[parent].as_impl());
            self.add_types((signature, parent_impl.map(|it| it.self_ty)));
        }
    }
}
