//! Coherence of impls: the orphan rules, and overlap.

use core_ir::{AliasKind, DefId, Diagnostic, ItemFlags, LangItem, TraitRef, Ty, TyKind};
use core_solve::{OrphanError, Overlap, OverlapKind, elaborate};

use super::{CheckResult, WfCheckingCtxt};

impl WfCheckingCtxt<'_> {
    /// Checks that an inherent impl is in the crate that defines `ty`.
    pub(super) fn check_inherent_impl_is_local(&mut self, ty: Ty) -> CheckResult {
        let db = self.db;
        // The crates of the standard library count as one crate for this rule.
        if self.has_feature("staged_api") {
            return Ok(());
        }
        let (code, reason) = match db[ty] {
            TyKind::Adt(def, _) | TyKind::Foreign(def) if self.is_local(def) => return Ok(()),
            TyKind::Adt(..) | TyKind::Foreign(_) => ("E0116", "another crate defines it"),
            TyKind::Dyn(bounds, _) => match db.principal(bounds).and_then(|it| it.def_id(db)) {
                Some(def) if self.is_local(def) => return Ok(()),
                Some(_) => ("E0116", "another crate defines its trait"),
                None => ("E0785", "it has only auto traits"),
            },
            TyKind::Param(_) | TyKind::Alias(_) => ("E0118", "it is not a nominal type"),
            _ => ("E0390", "it is a primitive type"),
        };
        self.reject_item(
            code,
            format!("`{}` cannot have an inherent impl: {reason}", db.print_short(ty)),
        )
    }

    pub(super) fn check_trait_impl_allowed(&mut self, trait_ref: TraitRef) -> CheckResult {
        let db = self.db;
        let trait_decl = &db[trait_ref.def];
        let name = &db[trait_decl.name];
        if trait_decl.flags.contains(ItemFlags::DENY_EXPLICIT_IMPL) {
            let code =
                if trait_decl.lang_item == Some(LangItem::Unsize) { "E0328" } else { "E0322" };
            return self.reject_item(code, format!("only the compiler can implement `{name}`"));
        }
        if trait_decl.flags.contains(ItemFlags::PAREN_SUGAR)
            && !self.has_feature("unboxed_closures")
        {
            self.emit_error(
                "E0183",
                format!("manual impls of `{name}` are unstable"),
                self.item.span,
            );
        }
        if trait_decl.flags.contains(ItemFlags::MARKER) && !self.item.assoc_items().is_empty() {
            return self.reject_item("E0715", "an impl of a marker trait cannot have items");
        }
        self.check_object_overlap(trait_ref)?;
        self.check_orphan_rules()?;
        if trait_decl.flags.contains(ItemFlags::AUTO_TRAIT) {
            self.check_auto_trait_impl(trait_ref)?;
        }
        Ok(())
    }

    fn check_object_overlap(&mut self, trait_ref: TraitRef) -> CheckResult {
        let db = self.db;
        let self_ty = trait_ref.self_ty(db);
        let TyKind::Dyn(bounds, _) = db[self_ty] else { return Ok(()) };
        let mut dyn_compatible_bounds = db[bounds].to_vec();
        dyn_compatible_bounds.retain(|bound| {
            bound
                .as_trait(db)
                .is_some_and(|it| self.solver.dyn_compatibility_violation(db, it.def).is_none())
        });
        let mut implied = elaborate(db, dyn_compatible_bounds).into_iter();
        if implied.any(|bound| {
            bound.def_id(db) == Some(trait_ref.def) && bound.self_ty(db) == Some(Ty::DYN_SELF)
        }) {
            let (ty, name) = (db.print_short(self_ty), db.print_short(trait_ref.def));
            return self.reject_item(
                "E0371",
                format!("the object type `{ty}` automatically implements `{name}`"),
            );
        }
        Ok(())
    }

    fn check_orphan_rules(&mut self) -> CheckResult {
        let db = self.db;
        match self.solver.orphan_check(db, self.def) {
            Ok(()) => Ok(()),
            Err(OrphanError::NoLocalType) => self.reject_item(
                "E0117",
                "a trait of another crate can only be implemented for a type of this crate",
            ),
            Err(OrphanError::UncoveredParam(ty)) => {
                let own_params = &self.item.generics.own;
                let param = db.as_param(ty.into()).and_then(|it| own_params.get(it.index as usize));
                let message = format!(
                    "`{}` must be inside another type, or come after a type of this crate",
                    db.print_short(ty)
                );
                Err(self.emit_error("E0210", message, param.map_or(self.item.span, |it| it.span)))
            }
        }
    }

    fn check_auto_trait_impl(&mut self, trait_ref: TraitRef) -> CheckResult {
        let db = self.db;
        let self_ty = trait_ref.self_ty(db);
        let is_allowed = match db[self_ty] {
            TyKind::Adt(def, _) | TyKind::Foreign(def) if self.is_local(def) => true,
            _ if !self.is_local(trait_ref.def) => false,
            TyKind::Dyn(..) => false,
            // Auto traits leak from the hidden type.
            TyKind::Alias(alias) if alias.kind == AliasKind::Opaque => false,
            // A parameter that is not `Sized` could be instantiated with a trait object.
            TyKind::Param(_) => !self.is_unimplemented(LangItem::Sized, self_ty),
            _ => true,
        };
        if is_allowed {
            return Ok(());
        }
        let (name, ty) = (db.print_short(trait_ref.def), db.print_short(self_ty));
        self.reject_item(
            "E0321",
            format!("the auto trait `{name}` cannot be implemented for `{ty}`"),
        )
    }

    pub(super) fn check_overlap(&mut self) -> CheckResult {
        let db = self.db;
        let Some(overlap) = self.solver.find_overlap_with_earlier(db, self.def) else {
            return Ok(());
        };
        let Overlap { mut first, mut second, kind, witness } = overlap;
        // rustc orders derived impls after explicit ones.
        let is_derived = |def: DefId| db[def].flags.contains(ItemFlags::DERIVED);
        if self.is_local(first) && is_derived(first) && !is_derived(second) {
            std::mem::swap(&mut first, &mut second);
        }
        let implemented = db[second].as_impl().and_then(|impl_data| impl_data.trait_ref);
        let subject = match implemented {
            Some(trait_ref) => {
                db.print_short(TraitRef { args: witness, ..trait_ref }.predicate(db))
            }
            None => db.print_short(db[witness][0]),
        };
        let (mut span, mut other) = (db[second].span, db[first].span);
        let error = match kind {
            OverlapKind::Conflicting => Diagnostic::new(
                "E0119",
                format!("conflicting implementations of `{subject}`"),
                span,
            ),
            OverlapKind::PositiveAndNegative => {
                let message = format!("`{subject}` has both a positive and a negative impl");
                Diagnostic::new("E0751", message, span)
            }
            OverlapKind::DuplicateItem(name) => {
                let item_span = |def: DefId| {
                    let assoc_item =
                        db[def].assoc_items().iter().find(|assoc_item| assoc_item.name == name);
                    db[assoc_item.map_or(def, |assoc_item| assoc_item.def)].span
                };
                (span, other) = (item_span(first), item_span(second));
                let message = format!("duplicate definitions of `{}` for `{subject}`", &db[name]);
                Diagnostic::new("E0592", message, span)
            }
            OverlapKind::Unknown(reason) => Diagnostic::unchecked(&db[reason], span),
        };
        Err(self.report(if self.is_local(first) {
            error.with_note("the other impl is here", Some(other))
        } else {
            error.with_note(format!("the other impl is in `{}`", &db[db[first.krate()].name]), None)
        }))
    }
}
