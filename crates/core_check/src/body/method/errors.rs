//! Diagnostics for a failed or ambiguous method lookup.

use core_ir::body::PathSegment;
use core_ir::{
    AdtKind, DefId, Diagnostic, FloatTy, InferVarKind, ItemFlags, Mutability, Span, TraitRef, Ty,
    TyKind, UnanalyzedScope, UnanalyzedSource,
};
use core_solve::InherentLookup;

use super::ProbeMode;
use super::candidates::find_assoc_value;
use super::probe::MethodError;
use crate::body::autoderef::Autoderef;
use crate::body::fn_ctxt::FnCtxt;

impl FnCtxt<'_> {
    pub(super) fn report_method_error(
        &mut self,
        method_error: MethodError,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        receiver_span: Span,
    ) {
        let (db, span) = (self.db, name.span);
        let text = &db[name.name];
        let error = match method_error {
            MethodError::ErrorReported => return,
            _ if self.references_error(ty) => return,
            MethodError::UnresolvedReceiver => {
                let last = self.final_autoderef_ty(ty, receiver_span);
                let error_ty =
                    self.report_cannot_infer(self.find_annotation_span(last).unwrap_or(span));
                self.demand_eqtype(last, error_ty, span);
                return;
            }
            MethodError::Ambiguity(candidates)
                if let Some(reason) = self
                    .find_unevaluated_const(self.resolve_vars_if_possible(ty))
                    .or_else(|| {
                        candidates.iter().find_map(|it| {
                            self.find_unevaluated_const(db[it.container].as_impl()?.self_ty)
                        })
                    }) =>
            {
                return self.report_unsupported(reason, span);
            }
            MethodError::Ambiguity(candidates) => {
                let message = format!("multiple applicable items are named `{text}`");
                candidates.iter().fold(
                    Diagnostic::new("E0034", message, span),
                    |error, candidate| {
                        let note = format!("one is `{}`", db.print_short(candidate.item));
                        error.with_note(note, Some(db[candidate.item].span))
                    },
                )
            }
            MethodError::PrivateMatch(item) => {
                Diagnostic::new("E0624", format!("`{text}` is private"), span)
                    .with_note("it is defined here", Some(db[item].span))
            }
            MethodError::NoMatch { .. }
                if mode == ProbeMode::MethodCall
                    && self.is_ambiguous_numeric_receiver(ty, name) =>
            {
                let shown = self.ty_to_string(ty);
                let message =
                    format!("cannot call `{text}` on the ambiguous numeric type `{shown}`");
                Diagnostic::new("E0689", message, span).with_note("give the number a type", None)
            }
            MethodError::NoMatch { .. }
                if let Some(source) = self.find_unanalyzed_definition(ty, name, receiver_span) =>
            {
                let message =
                    format!("cannot tell whether `{text}` exists: {}", &db[source.reason]);
                Diagnostic {
                    kind: core_ir::DiagnosticKind::Unchecked,
                    ..Diagnostic::without_code(message, span)
                }
            }
            MethodError::NoMatch { .. }
                if mode == ProbeMode::Path
                    && let Some(def) = self.find_trait_for_reference(ty, name) =>
            {
                let message = format!(
                    "`{}` does not implement `{}`",
                    self.ty_to_string(ty),
                    db.print_short(def)
                );
                Diagnostic::new("E0277", message, span)
            }
            MethodError::NoMatch { static_candidate, unsatisfied } => {
                self.build_no_match_error(ty, name, mode, static_candidate, unsatisfied)
            }
        };
        self.emit_diagnostic(error);
    }

    /// Reports a use of an unstable `item`. Its feature is not recorded, so a crate that enables
    /// any feature may use all unstable items. `#[doc(hidden)]` items are exempt, since the
    /// standard library's macros expand to them.
    pub(super) fn check_stability(&mut self, item: DefId, span: Span) {
        if self.is_unstable(item)
            && !self.db[item].flags.contains(ItemFlags::HIDDEN)
            && self.db[self.body.owner.krate()].features.is_empty()
        {
            let message = format!("`{}` is an unstable library feature", self.db.print_short(item));
            self.emit_error("E0658", message, span);
        }
    }

    fn build_no_match_error(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        mode: ProbeMode,
        static_candidate: Option<DefId>,
        unsatisfied: Vec<String>,
    ) -> Diagnostic {
        let db = self.db;
        let (text, shown) = (&db[name.name], self.ty_to_string(ty));
        let is_enum = |def: DefId| db[def].as_adt().is_some_and(|adt| adt.kind == AdtKind::Enum);
        let item_kind = match (mode, db[ty]) {
            (ProbeMode::MethodCall, _) => "method",
            (ProbeMode::Path, TyKind::Adt(def, _)) if is_enum(def) => "variant or associated item",
            (ProbeMode::Path, _) => "function or associated item",
        };
        let mut error = Diagnostic::new(
            "E0599",
            format!("`{shown}` has no {item_kind} named `{text}`"),
            name.span,
        );
        // The bounds on `&T` and `&mut T` mostly repeat the one on `T`.
        if let Some(bound) = unsatisfied.first() {
            error = error.with_note(
                format!("the item exists, but the bound `{bound}` is not satisfied"),
                None,
            );
        } else if let Some(item) = static_candidate {
            let note = "this item has that name, but takes no `self`";
            error = error.with_note(note, Some(db[item].span));
        }
        error.with_suggestions(self.suggest_for_missing_item(ty, name, mode, static_candidate))
    }

    /// A trait in scope that has the item `name`, and that `&ty` may implement. rustc resolves a
    /// path to that item.
    fn find_trait_for_reference(&mut self, ty: Ty, name: &PathSegment) -> Option<DefId> {
        let db = self.db;
        let reference = self.mk_ref(ty, Mutability::Not);
        self.trait_items_in_scope(name).into_iter().map(|(def, _)| def).find(|&def| {
            self.probe(|this| {
                let goal = TraitRef { def, args: this.fresh_args_for_item(def) }.predicate(db);
                this.predicate_may_hold(goal.with_self_ty(db, reference))
            })
        })
    }

    fn is_ambiguous_numeric_receiver(&mut self, ty: Ty, name: &PathSegment) -> bool {
        let examples = [Ty::I32, Ty::U8, Ty::USIZE, Ty::float(FloatTy::F64)];
        matches!(self.db[ty], TyKind::Infer(_, InferVarKind::Int | InferVarKind::Float))
            && (!self.trait_items_in_scope(name).is_empty()
                || self.is_operator_method(name)
                || examples.iter().any(|&ty| {
                    !self
                        .inherent_assoc_items(ty, name.name, InherentLookup::MatchingType)
                        .is_empty()
                }))
    }

    fn is_operator_method(&self, name: &PathSegment) -> bool {
        use core_ir::LangItem::*;
        let operators = [Add, Sub, Mul, Div, Rem, Neg, Not, BitAnd, BitOr, BitXor, Shl, Shr];
        let mut traits = operators.into_iter().filter_map(|lang| self.db.lang_item(lang));
        traits.any(|def| find_assoc_value(self.db, def, name.name).is_some())
    }

    /// Unanalyzed source that could define `name` for `ty` or for a type in its autoderef chain.
    fn find_unanalyzed_definition(
        &mut self,
        ty: Ty,
        name: &PathSegment,
        span: Span,
    ) -> Option<UnanalyzedSource> {
        let db = self.db;
        let crates = db.with_dependencies(&[self.body.owner.krate()]);
        let for_any_type =
            crates.iter().flat_map(|&krate| &db[krate].unanalyzed_sources).find(|source| {
                match source.scope {
                    UnanalyzedScope::AssocItem { name: item_name, .. } => {
                        item_name.is_none_or(|it| it == name.name)
                    }
                    UnanalyzedScope::InherentImpl { self_adt } => self_adt.is_none(),
                    scope => scope == UnanalyzedScope::Trait,
                }
            });
        let mut autoderef = Autoderef::new(ty, span);
        let for_receiver = self.probe(|this| {
            std::iter::from_fn(|| autoderef.next(this)).find_map(|step| {
                let TyKind::Adt(def, _) = db[step] else { return None };
                db[def.krate()].unanalyzed_sources.iter().find(|source| match source.scope {
                    UnanalyzedScope::Crate
                    | UnanalyzedScope::TraitImpl { trait_def: None, self_adt: None } => true,
                    UnanalyzedScope::MacroOnType(adt)
                    | UnanalyzedScope::InherentImpl { self_adt: Some(adt) }
                    | UnanalyzedScope::TraitImpl { trait_def: None, self_adt: Some(adt) } => {
                        adt == def
                    }
                    _ => false,
                })
            })
        });
        for_receiver.or(for_any_type).copied()
    }

    fn final_autoderef_ty(&mut self, ty: Ty, span: Span) -> Ty {
        let mut autoderef = Autoderef::new(ty, span).include_raw_pointers();
        let last = std::iter::from_fn(|| autoderef.next(self)).last();
        self.fulfillment_cx.register_deferred_goals(&mut self.infcx, span);
        last.unwrap_or(ty)
    }
}
