//! Well-formedness of impl headers, and which associated items an impl must and may define.

use core_ir::{
    AliasKind, AssocItem, AssocKind, Db, DefId, Diagnostic, GenericArg, Impl, ItemFlags, LangItem,
    Polarity, PredicateKind, Span, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_solve::{elaborate, is_first_order_outlives, requires_sized_self};
use rustc_hash::FxHashSet;

use super::wfcheck::OutlivesMode;
use super::{CheckResult, ErrorReported, WfCheckingCtxt, references_unknown_type};
use crate::suggestions::suggest_impl_safety;

impl WfCheckingCtxt<'_> {
    pub(super) fn check_impl(&mut self, impl_data: &Impl) -> CheckResult {
        let db = self.db;
        // An impl of an unresolved trait is lowered as an inherent impl, and recorded as unanalyzed
        // source.
        let is_unanalyzed = db[self.def.krate()]
            .unanalyzed_sources
            .iter()
            .any(|unanalyzed| unanalyzed.span == self.item.span);
        if is_unanalyzed || references_unknown_type(db, (impl_data.self_ty, impl_data.trait_ref)) {
            return Err(ErrorReported);
        }
        self.check_impl_params_are_constrained(impl_data)?;
        match impl_data.trait_ref {
            Some(header) => self.check_trait_impl(header, impl_data.polarity),
            None => self.check_inherent_impl(impl_data.self_ty),
        }
    }

    fn check_inherent_impl(&mut self, self_ty: Ty) -> CheckResult {
        if self.item.flags.contains(ItemFlags::UNSAFE) {
            self.emit_error("E0197", "an inherent impl cannot be unsafe", self.item.span);
        }
        self.check_duplicate_assoc_items("E0592");
        self.check_inherent_impl_is_local(self_ty)?;
        self.check_where_clauses();
        self.check_header_type_wf(0, self_ty, OutlivesMode::Implied)?;
        self.check_overlap()
    }

    fn check_trait_impl(&mut self, header: TraitRef, polarity: Polarity) -> CheckResult {
        let (db, item) = (self.db, self.item);
        let is_derived = item.flags.contains(ItemFlags::DERIVED);
        if item.flags.contains(ItemFlags::DEFAULT) {
            self.require_feature("`default` impls", &["specialization"]);
        }
        if !is_derived {
            self.check_impl_safety(header.def, polarity);
            self.check_duplicate_assoc_items("E0201");
            self.check_assoc_items_in_trait(header.def);
            self.check_trait_impl_allowed(header)?;
        }
        self.check_overlap()?;
        if self.check_builtin_trait_impl(header, polarity).is_err() {
            return self
                .check_header_type_wf(0, header.self_ty(db), OutlivesMode::Implied)
                .map(drop);
        }
        if polarity == Polarity::Negative {
            self.require_feature("negative impls", &["negative_impls"]);
            if let Some(assoc_item) = item.assoc_items().first() {
                self.emit_error(
                    "E0749",
                    "a negative impl cannot have items",
                    db[assoc_item.def].span,
                );
            }
        }
        // A derive copies its generics from the ADT, where they are checked.
        if !is_derived {
            self.check_where_clauses();
            // rustc proves that the impl applies under its own where-clauses.
            for clause in item
                .clauses
                .iter()
                .filter(|it| matches!(db[it.predicate], PredicateKind::Projection(..)))
            {
                self.check_projection_unambiguous(clause.predicate, clause.span);
            }
        }
        // A negative impl for an ill-formed type is harmless.
        if !is_derived && polarity != Polarity::Negative {
            self.check_const_args(header, item.span);
            self.check_header_type_wf(0, header.self_ty(db), OutlivesMode::Implied)?;
            for ty in db[header.args][1..].iter().filter_map(|arg| arg.as_ty()) {
                self.check_type_wf(ty, OutlivesMode::Implied, item.span)?;
            }
        }
        if polarity == Polarity::Positive {
            self.with_type_span(0, |this| this.check_trait_clauses(header));
            if is_derived {
                self.check_derived_impl_fields(header)
            } else {
                self.check_missing_assoc_items(header)
            }
        }
        Ok(())
    }

    fn check_impl_safety(&mut self, trait_def: DefId, polarity: Polarity) {
        let declared = &self.db[trait_def];
        let name = &self.db[declared.name];
        let is_unsafe = self.item.flags.contains(ItemFlags::UNSAFE);
        let (code, message) = match (declared.flags.contains(ItemFlags::UNSAFE), is_unsafe) {
            (_, true) if polarity == Polarity::Negative => {
                ("E0198", "a negative impl cannot be unsafe".to_owned())
            }
            (true, false) if polarity != Polarity::Negative => {
                ("E0200", format!("the trait `{name}` requires an `unsafe impl`"))
            }
            // `#[may_dangle]` makes an impl of `Drop` unsafe.
            (false, true) if !self.has_feature("dropck_eyepatch") => {
                ("E0199", format!("implementing the trait `{name}` is not unsafe"))
            }
            _ => return,
        };
        let fix = suggest_impl_safety(self.db, self.item.span, is_unsafe);
        self.report(Diagnostic::new(code, message, self.item.span).with_suggestions(fix));
    }

    fn check_duplicate_assoc_items(&mut self, code: &'static str) {
        let (db, assoc_items) = (self.db, self.item.assoc_items());
        if assoc_items.len() < 2 {
            return;
        }
        let mut names = FxHashSet::default();
        for assoc_item in assoc_items {
            if !names.insert((assoc_item.name, assoc_item.kind == AssocKind::Type)) {
                let message = format!("duplicate definitions with name `{}`", &db[assoc_item.name]);
                self.emit_error(code, message, db[assoc_item.def].span);
            }
        }
    }

    fn check_assoc_items_in_trait(&mut self, trait_def: DefId) {
        let db = self.db;
        let declared = &db[trait_def];
        for assoc_item in self.item.assoc_items() {
            if find_matching_assoc_item(declared.assoc_items(), assoc_item).is_some() {
                continue;
            }
            let (description, absent, wrong_kind_code) = match assoc_item.kind {
                AssocKind::Const => ("constant", "E0438", "E0323"),
                AssocKind::Function | AssocKind::Method => ("function", "E0407", "E0324"),
                AssocKind::Type => ("type", "E0437", "E0325"),
            };
            let has_same_name =
                declared.assoc_items().iter().any(|other| other.name == assoc_item.name);
            if has_same_name || !may_have_unanalyzed_items(db, trait_def) {
                let (owner, name) = (&db[declared.name], &db[assoc_item.name]);
                let message = format!("the trait `{owner}` has no {description} called `{name}`");
                let code = if has_same_name { wrong_kind_code } else { absent };
                self.emit_error(code, message, db[assoc_item.def].span);
            }
        }
    }

    /// Checks that the trait's supertraits and where-clauses hold for `header`.
    fn check_trait_clauses(&mut self, header: TraitRef) {
        let db = self.db;
        for clause in &db[header.def].clauses {
            let assoc_type_span =
                clause.predicate.self_ty(db).and_then(|ty| self.assoc_type_span(ty));
            let goal = db.instantiate(clause.predicate, &db[header.args]);
            // A type-outlives goal is split into one goal for each component of the type.
            let components = is_first_order_outlives(db, goal).then(|| elaborate(db, [goal]));
            for &goal in components.as_deref().unwrap_or(&[goal]) {
                self.require_goal(goal, assoc_type_span.unwrap_or(self.item.span));
            }
        }
    }

    /// The span of this impl's definition of the associated type that `ty` projects.
    fn assoc_type_span(&self, ty: Ty) -> Option<Span> {
        match self.db[ty] {
            TyKind::Alias(alias) if alias.kind == AliasKind::Projection => {
                Some(self.db[self.item.assoc_type(self.db[alias.def].name)?].span)
            }
            _ => None,
        }
    }

    fn check_missing_assoc_items(&mut self, header: TraitRef) {
        let (db, item) = (self.db, self.item);
        let is_required = |assoc_item: &&AssocItem| {
            let declared = &db[assoc_item.def];
            // `Drop::drop` has a default body only for the sake of an unstable alternative.
            let is_drop = db[header.def].lang_item == Some(LangItem::Drop)
                && &db[assoc_item.name] == "drop"
                && item.assoc_items().is_empty();
            (is_drop || !declared.flags.contains(ItemFlags::HAS_BODY))
                && declared.as_assoc_type().is_none_or(|impl_data| impl_data.value.is_none())
        };
        let absent = |assoc_item: &&AssocItem| {
            find_matching_assoc_item(item.assoc_items(), assoc_item).is_none()
        };
        let mut missing: Vec<_> =
            db[header.def].assoc_items().iter().filter(absent).filter(is_required).collect();
        if missing.is_empty()
            || item.flags.contains(ItemFlags::DEFAULT)
            || may_have_unanalyzed_items(db, self.def)
        {
            return;
        }
        // An item with `Self: Sized` may be omitted only if the self type is unsized even when its
        // parameters are sized.
        let sized = |arg: GenericArg, _| db.as_param(arg).and(arg.as_ty()).map(|_| Ty::UNIT.into());
        let self_ty = header.self_ty(db);
        let sized_instance = if self_ty.has_flags(db, TypeFlags::ALIAS) {
            self_ty
        } else {
            db.replace(self_ty, TypeFlags::TY_PARAM, sized)
        };
        if self.is_unimplemented(LangItem::Sized, sized_instance) {
            missing.retain(|assoc_item| !requires_sized_self(db, assoc_item.def));
        }
        for parent_impl in self.specialized_impls(self.def) {
            missing.retain(|assoc_item| {
                find_matching_assoc_item(db[parent_impl].assoc_items(), assoc_item).is_none()
            });
        }
        if !missing.is_empty() {
            let names: Vec<_> = missing.iter().map(|it| format!("`{}`", &db[it.name])).collect();
            let message = format!("not all trait items are implemented: {}", names.join(", "));
            self.report(Diagnostic::new("E0046", message, item.span));
        }
    }

    /// The impls that `specific` specializes, if the crate enables specialization.
    pub(super) fn specialized_impls(&mut self, specific: DefId) -> Vec<DefId> {
        let db = self.db;
        let header = db[specific].as_impl().and_then(|impl_data| impl_data.trait_ref);
        if !self.has_feature("specialization") && !self.has_feature("min_specialization") {
            return Vec::new();
        }
        let mut impls = self.solver.impls(db, header.map(|header| header.def)).all(db);
        self.solver.with_infer_ctxt(db, self.assumptions.env, 0, |infer| {
            impls.retain(|&it| infer.specializes(specific, it) && !infer.specializes(it, specific));
        });
        impls
    }
}

/// The element of `members` with the name and the kind of `member`. Methods and other associated
/// functions count as one kind.
pub(super) fn find_matching_assoc_item<'m>(
    assoc_items: &'m [AssocItem],
    assoc_item: &AssocItem,
) -> Option<&'m AssocItem> {
    let normalize_kind = |kind| if kind == AssocKind::Method { AssocKind::Function } else { kind };
    assoc_items.iter().find(|other| {
        other.name == assoc_item.name
            && normalize_kind(other.kind) == normalize_kind(assoc_item.kind)
    })
}

/// Whether a macro call that could not be expanded may be inside the trait or impl `owner`.
fn may_have_unanalyzed_items(db: &Db, owner: DefId) -> bool {
    let header = db[owner].span;
    let follows = |span: Span| span.file == header.file && span.start >= header.start;
    let is_outside = |def: DefId| db.ancestors(def).all(|ancestor| ancestor != owner);
    let ends_before = |unanalyzed: Span| {
        let mut later = db.defs_of(owner.krate()).filter(|&def| follows(db[def].span));
        later.any(|def| db[def].span.start <= unanalyzed.start && is_outside(def))
    };
    db[owner.krate()]
        .unanalyzed_sources
        .iter()
        .any(|unanalyzed| follows(unanalyzed.span) && !ends_before(unanalyzed.span))
}
