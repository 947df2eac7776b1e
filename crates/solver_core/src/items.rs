//! Item lookup, and item queries that need name resolution, solving or printing.

use core_ir::{
    Binder, BindingTarget, CrateId, DefId, FnSig, GenericParamKind, ItemFlags, ItemKind, LangItem,
    Namespace, Param, Predicate, PredicateKind, RegionKind, Visibility, sym,
};
use core_lower::{QUERY_FILE, Query, QueryScope};
use core_solve::{DynCompatibilityViolation, SealReason};
use core_syntax::{DocComments, SyntaxKind, T, lex, to_parser_edition};
use rustc_hash::FxHashSet;

use crate::{Context, QueryError, QueryErrorKind};

impl Context {
    /// The crate that contains the query scope, or else the crates of the project's selected
    /// packages.
    pub fn local_crates(&self) -> Result<Vec<CrateId>, QueryError> {
        match (self.scope.local_crate, &self.project) {
            (None, Some(project)) => Ok(self.load_units(project, project.unit_graph()?.roots())?),
            (local_crate, _) => Ok(local_crate.into_iter().collect()),
        }
    }

    /// Resolves the path `text` in the type namespace, then the value namespace, then the macro
    /// namespace. The last segment may name an associated item of a type or a trait.
    pub fn find_item(&self, text: &str) -> Result<DefId, QueryError> {
        let db = &self.db;
        let new_error = |kind, message| QueryError { kind, message, range: 0..text.len() };
        self.query_scope(text)?;
        let edition = to_parser_edition(self.scope.edition);
        let tokens = lex(text, QUERY_FILE, edition, DocComments::InMacroCalls, &db.symbols).tokens;
        let is_global = tokens.first().is_some_and(|token| token.kind == T![:]);
        let path = tokens.get(if is_global { 2 } else { 0 }..).unwrap_or_default();
        let is_path_token = |(position, token): (usize, &core_syntax::Token)| match position % 3 {
            0 => matches!(token.kind, SyntaxKind::IDENT | T![crate] | T![self] | T![super]),
            _ => token.kind == T![:],
        };
        if path.len() % 3 != 1 || !path.iter().enumerate().all(is_path_token) {
            let message = "expected a path without arguments, such as `std::vec::Vec`".to_owned();
            return Err(new_error(QueryErrorKind::Malformed, message));
        }
        let segments: Vec<_> = path.iter().copied().step_by(3).collect();
        let query = self.lower_query(text, |_, QueryScope { names, .. }, _| {
            let resolve = |namespace| names.resolve_segments(is_global, &segments, namespace);
            let or_other =
                |error| resolve(Namespace::Value).or(resolve(Namespace::Macro)).or(Err(error));
            let subject = resolve(Namespace::Type).or_else(or_other);
            let subject = subject
                .map_err(|unresolved| names.unresolved_error(&unresolved, "E0425", "item"))?;
            let (first_param, params, assumptions, infer_vars, written) = Default::default();
            Ok(Query { first_param, params, assumptions, infer_vars, user_types: written, subject })
        })?;
        let resolution = query.subject;
        let found = match (resolution.target, &segments[resolution.resolved_segment_count..]) {
            (BindingTarget::Def(def), []) => Some(def),
            (BindingTarget::Def(def), [name]) => {
                let owners = [def].into_iter().chain(self.inherent_impls(def));
                let mut assoc_items = owners.flat_map(|owner| db[owner].assoc_items());
                assoc_items
                    .find(|assoc_item| assoc_item.name == name.symbol)
                    .map(|assoc_item| assoc_item.def)
            }
            _ => None,
        };
        found.ok_or_else(|| {
            new_error(QueryErrorKind::UnknownName, format!("`{}` is not an item", text.trim()))
        })
    }

    /// The stable traits without `#[doc(hidden)]` that a query can name, and all traits of the
    /// local crates.
    pub fn traits(&self) -> Result<&[DefId], QueryError> {
        if let Some(traits) = self.traits.get() {
            return Ok(traits);
        }
        let db = &self.db;
        let mut pending: Vec<_> = self.load_all()?.iter().map(|krate| krate.root()).collect();
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        let mut traits = Vec::new();
        while let Some(def) = pending.pop() {
            let item = &db[def];
            match &item.kind {
                _ if item.flags.intersects(ItemFlags::UNSTABLE | ItemFlags::HIDDEN) => {}
                ItemKind::Trait(_) => traits.push(def),
                ItemKind::Module(module) => {
                    for (&(_, namespace), binding) in &module.bindings {
                        if let (Namespace::Type, Visibility::Public, BindingTarget::Def(def)) =
                            (namespace, binding.visibility, binding.target)
                        {
                            pending.extend(seen.insert(def).then_some(def));
                        }
                    }
                }
                _ => {}
            }
        }
        let local =
            self.local_crates()?.into_iter().flat_map(|local_crate| db.defs_of(local_crate));
        traits.extend(local.filter(|&def| db[def].as_trait().is_some()));
        traits.sort_unstable();
        traits.dedup();
        Ok(self.traits.get_or_init(|| traits))
    }

    /// The inherent impls of the ADT `def`.
    pub fn inherent_impls(&self, def: DefId) -> Vec<DefId> {
        let db = &self.db;
        let Some(ty) = db[def].as_adt().and_then(|_| db.type_of(def)) else { return Vec::new() };
        let pattern = self.instantiate_with_infer_vars(def, ty);
        let mut impls = Vec::new();
        self.with_solver(def, |solver| {
            solver.impls(db, None).for_each_candidate(db, &[pattern.into()], |it| impls.push(it));
        });
        let is_same_adt = |ty| matches!(db[ty], core_ir::TyKind::Adt(adt, _) if adt == def);
        impls.retain(|&candidate| db.type_of(candidate).is_some_and(is_same_adt));
        impls.sort_unstable();
        impls
    }

    /// The signature of a function or a constructor, with its late-bound regions liberated.
    pub fn liberated_signature(&self, def: DefId) -> Option<FnSig> {
        let db = &self.db;
        let names = db[def].as_function().map_or(&[][..], |function| &function.late_lifetimes);
        let liberate = |signature: Binder<FnSig>| {
            signature.instantiate_bound_regions(db, |index| {
                let name = names.get(index as usize).copied().unwrap_or(sym::elided_lifetime);
                db.region(RegionKind::Late(Param { index, name }))
            })
        };
        db.signature_of(def).map(liberate)
    }

    pub fn dyn_violation(&self, trait_def: DefId) -> Option<DynCompatibilityViolation> {
        self.with_solver(trait_def, |solver| {
            solver.dyn_compatibility_violation(&self.db, trait_def)
        })
    }

    pub fn seal(&self, trait_def: DefId) -> Option<SealReason> {
        self.with_solver(trait_def, |solver| solver.find_seal_reason(&self.db, trait_def))
    }

    /// Whether `predicate` can be written as a where-clause in stable Rust.
    pub fn is_nameable_predicate(&self, predicate: Predicate) -> bool {
        match self.db[predicate] {
            PredicateKind::Trait(bound) => !matches!(
                self.db[bound.def].lang_item,
                Some(LangItem::MetaSized | LangItem::PointeeSized)
            ),
            PredicateKind::ConstHasType(..) => false,
            _ => true,
        }
    }

    /// `predicates` as where-clauses, one for each type or region that they bound.
    pub fn print_clauses(&self, predicates: &[Predicate]) -> Vec<String> {
        self.db.print_clauses(predicates, self.print_options())
    }

    /// Prints the declaration of each own generic parameter of `def`, without bounds other than
    /// `?Sized`.
    pub fn print_parameters(&self, def: DefId) -> Vec<String> {
        let (db, item) = (&self.db, &self.db[def]);
        let implied = || core_solve::elaborate(db, item.clauses.iter().map(|it| it.predicate));
        let clauses = std::cell::LazyCell::new(implied);
        let is_sized = |ty| {
            let mut bounds = clauses.iter().filter_map(|clause| clause.as_trait(db));
            bounds.any(|it| db[it.def].lang_item == Some(LangItem::Sized) && db[it.args][0] == ty)
        };
        let print_parameter = |(index, param): (u32, &core_ir::GenericParam)| {
            let name = &db[param.name];
            match param.kind {
                GenericParamKind::Const { ty, .. } => format!("const {name}: {}", self.print(ty)),
                GenericParamKind::Lifetime => name.to_owned(),
                _ if is_sized(param.to_arg(db, index)) => name.to_owned(),
                _ => format!("{name}: ?Sized"),
            }
        };
        item.generics.own_params().map(print_parameter).collect()
    }

    /// Prints an impl header, such as `impl<T> Clone for Vec<T> where T: Clone`.
    pub fn print_impl(&self, def: DefId) -> String {
        let db = &self.db;
        let mut text = self.print(def);
        let mut parameters = self.print_parameters(def);
        parameters.retain(|parameter| *parameter != db[sym::elided_lifetime]);
        if !parameters.is_empty() {
            text.insert_str("impl".len(), &format!("<{}>", parameters.join(", ")));
        }
        let is_explicit = |&clause: &Predicate| {
            let is_implicit = clause.as_trait(db).is_some_and(|bound| {
                db[bound.def].lang_item == Some(LangItem::Sized)
                    && db.as_param(db[bound.args][0]).is_some()
            });
            self.is_nameable_predicate(clause) && !is_implicit
        };
        let clauses = db[def].clauses.iter().map(|clause| clause.predicate).filter(is_explicit);
        let clauses = self.print_clauses(&clauses.collect::<Vec<_>>());
        if !clauses.is_empty() {
            text = format!("{text} where {}", clauses.join(", "));
        }
        text
    }
}
