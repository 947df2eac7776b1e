//! Extra rules for impls of `Copy`, `Drop` and auto traits, and for derived impls.

use core_ir::{
    AdtKind, DefId, Diagnostic, Field, GenericArg, GenericArgs, ItemFlags, LangItem, Mutability,
    Polarity, TraitRef, Ty, TyKind,
};
use core_solve::InferCtxt;

use super::prove::{Assumptions, FulfillmentError, register_goal};
use super::{CheckResult, WfCheckingCtxt};

impl<'a> WfCheckingCtxt<'a> {
    pub(super) fn check_builtin_trait_impl(
        &mut self,
        trait_ref: TraitRef,
        polarity: Polarity,
    ) -> CheckResult {
        let db = self.db;
        let declared = &db[trait_ref.def];
        let self_ty = trait_ref.self_ty(db);
        match (declared.lang_item, db[self_ty], polarity) {
            (Some(LangItem::Copy), _, Polarity::Positive) => self.check_copy_impl(self_ty),
            (Some(LangItem::Drop), _, Polarity::Negative) => Err(self.report(
                Diagnostic::without_code("an impl of `Drop` cannot be negative", self.item.span),
            )),
            (Some(LangItem::Drop), TyKind::Adt(adt, args), _) if self.is_local(adt) => {
                self.check_impl_always_applicable(trait_ref.def, adt, args)
            }
            (Some(LangItem::Drop), ..) => self
                .reject_item("E0120", "only this crate's structs, enums and unions can be `Drop`"),
            (_, TyKind::Adt(adt, args), Polarity::Negative)
                if declared.flags.contains(ItemFlags::AUTO_TRAIT) =>
            {
                self.check_impl_always_applicable(trait_ref.def, adt, args)
            }
            _ => Ok(()),
        }
    }

    fn check_copy_impl(&mut self, declared_ty: Ty) -> CheckResult {
        let (db, span) = (self.db, self.item.span);
        let ty = self.normalize_ty(declared_ty, span)?;
        let adt = match db[ty] {
            TyKind::Adt(adt, _) => adt,
            TyKind::Bool
            | TyKind::Char
            | TyKind::Int(_)
            | TyKind::Float(_)
            | TyKind::Never
            | TyKind::RawPtr(..)
            | TyKind::Array(..)
            | TyKind::Ref(_, _, Mutability::Not) => return Ok(()),
            _ => {
                return self
                    .reject_item("E0206", "only a struct, an enum or a union can be `Copy`");
            }
        };
        // rustc points at the name of the type, whose span a derive reuses.
        let span = if self.item.flags.contains(ItemFlags::DERIVED) { db[adt].span } else { span };
        for (field, field_ty) in self.fields_of(ty) {
            let Some(goal) = self.lang_trait_goal(LangItem::Copy, field_ty) else { continue };
            self.require_goal_or_else(goal, field.span, || {
                Diagnostic::new("E0204", format!("`{}` cannot be `Copy`", db.print_short(ty)), span)
                    .with_note("this field is not", Some(field.span))
            })?;
        }
        let drop = db.lang_item(LangItem::Drop);
        if drop.is_some() && self.solver.impls(db, drop).has_impl_for_constructor(db, ty) {
            let message =
                format!("`{}` cannot be `Copy`, as it has a destructor", db.print_short(ty));
            return Err(self.emit_error("E0184", message, span));
        }
        Ok(())
    }

    /// Checks that an impl of `Drop`, or a negative impl of an auto trait, applies to every
    /// instantiation of `adt`: `args` are distinct parameters, and the impl's where-clauses follow
    /// from those of `adt`.
    fn check_impl_always_applicable(
        &mut self,
        trait_def: DefId,
        adt: DefId,
        args: GenericArgs,
    ) -> CheckResult {
        let db = self.db;
        let name = db.print_short(trait_def);
        let mut adt_param_of: Vec<Option<GenericArg>> = vec![None; self.item.generics.count()];
        for (&arg, &declared) in db[args].iter().zip(&db[db.identity_args(adt)]) {
            let slot =
                db.as_param(arg).and_then(|param| adt_param_of.get_mut(param.index as usize));
            if slot.is_none_or(|slot| slot.replace(declared).is_some()) {
                return self
                    .reject_item("E0366", format!("this impl of `{name}` cannot be specialized"));
            }
        }
        // A parameter that only a projection constrains becomes an inference variable.
        let (def, scope) = (self.def, Assumptions::for_item(db, self.solver, adt));
        let clauses = &self.item.clauses;
        let first_unsatisfied = (1..=clauses.len()).find(|&count| {
            let register_clauses = |infer: &mut InferCtxt<'_>| {
                let params = adt_param_of.iter().zip(&db[infer.table.fresh_args_for_item(db, def)]);
                let args: Vec<_> = params.map(|(known, &var)| known.unwrap_or(var)).collect();
                for clause in &clauses[..count] {
                    register_goal(infer, db.instantiate(clause.predicate, &args));
                }
                Ok(Ty::UNIT)
            };
            let outcome = self.with_assumptions(scope, |this| this.solve_goals(register_clauses));
            matches!(outcome, Err(FulfillmentError::NoSolution | FulfillmentError::Outlives(..)))
        });
        let Some(clause) = first_unsatisfied.map(|count| clauses[count - 1]) else { return Ok(()) };
        let (required, ty) = (db.print_short(clause.predicate), db.print_short(adt));
        let message = format!("this impl of `{name}` needs `{required}`, but `{ty}` does not");
        Err(self.emit_error("E0367", message, clause.span))
    }

    /// A derived impl has no method bodies here. Those that rustc generates require the trait of
    /// each field, so this does too.
    pub(super) fn check_derived_impl_fields(&mut self, trait_ref: TraitRef) {
        let db = self.db;
        let self_ty = trait_ref.self_ty(db);
        let TyKind::Adt(adt, _) = db[self_ty] else { return };
        let kind = db[adt].as_adt().map(|adt| adt.kind);
        let declared = &db[trait_ref.def];
        match (&db[declared.name], kind) {
            ("Clone", Some(AdtKind::Union)) => {
                return self.require_lang_trait(LangItem::Copy, self_ty, self.item.span);
            }
            ("Default", Some(AdtKind::Enum)) => return,
            ("Clone" | "Debug" | "Default" | "Eq" | "Hash" | "Ord", _) => {}
            ("PartialEq" | "PartialOrd", _) => {}
            _ => return,
        }
        // The fields of a packed struct are copied before they are borrowed.
        let is_copied = db[adt].flags.contains(ItemFlags::PACKED)
            && !matches!(&db[declared.name], "Default" | "Eq");
        let copy_trait = db.lang_item(LangItem::Copy).filter(|_| is_copied);
        self.with_regions_ignored(|this| {
            for (field, ty) in this.fields_of(self_ty) {
                if let Some(copy_trait) = copy_trait
                    && let Err(FulfillmentError::NoSolution) =
                        this.prove_goal(TraitRef::new(db, copy_trait, &[ty]).predicate(db))
                {
                    let message = format!(
                        "cannot move a `{}` out of a packed struct behind a shared reference",
                        db.print_short(ty)
                    );
                    this.emit_error("E0507", message, field.span);
                }
                let args = db.list_from(db[trait_ref.args].iter().map(|_| GenericArg::from(ty)));
                let goal = TraitRef { args, ..trait_ref }.predicate(db);
                match this.prove_goal(goal) {
                    Ok(()) => {}
                    Err(FulfillmentError::NoSolution)
                        if declared.lang_item == Some(LangItem::PartialEq) =>
                    {
                        let message = format!("`==` cannot be applied to `{}`", db.print_short(ty));
                        this.emit_error("E0369", message, field.span);
                    }
                    Err(error) => drop(this.report_fulfillment_error(goal, error, field.span)),
                }
            }
        });
    }

    /// The fields of the ADT `ty`, with their types instantiated with its arguments.
    fn fields_of(&self, ty: Ty) -> impl Iterator<Item = (&'a Field, Ty)> + use<'a> {
        let db = self.db;
        let (adt, args) = match db[ty] {
            TyKind::Adt(adt, args) => (db[adt].as_adt(), args),
            _ => (None, GenericArgs::EMPTY),
        };
        let fields = adt.into_iter().flat_map(|adt| adt.fields());
        fields.map(move |field| (field, db.instantiate(field.ty, &db[args])))
    }
}
