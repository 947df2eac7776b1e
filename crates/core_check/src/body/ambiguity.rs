//! Ambiguity errors: selects which ambiguous obligation is reported, and its error code.

use core_explain::{CauseChain, RenderOptions, find_root_causes};
use core_ir::body::{ExprKind, Path};
use core_ir::{
    AliasKind, DefId, Diagnostic, GenericArgs, LangItem, Predicate, PredicateKind, Span, TraitRef,
    Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};
use core_solve::{Certainty, Obligation};

use super::FnCtxt;

/// The reporting order of ambiguous obligations. rustc reports the first one of the lowest rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum AmbiguityRank {
    /// The result of an operator whose left operand is known.
    OperatorResult,
    Ordinary,
    /// Says little about why a variable is unresolved: for example `?T: Sized`, which almost every
    /// variable must satisfy.
    Uninformative,
    /// Comes from the desugaring of `?` or of a format string.
    Desugared,
}

impl FnCtxt<'_> {
    /// Replaces the goal of `obligation` with the leaf goal that rustc would report.
    ///
    /// A goal that is stalled only on `?T: Sized`, or on the trait of a projection, is replaced by
    /// that goal. A goal that an impl forwards to a variable created outside the obligation's span,
    /// as in `show(None)`, is replaced by `?T: Sized` too.
    pub(super) fn narrow_to_leaf_goal(
        &mut self,
        obligation: &mut Obligation<Span>,
        certainty: Certainty,
    ) {
        let db = self.db;
        if certainty != Certainty::Ambiguous || !obligation.goal.has_flags(db, TypeFlags::TY_INFER)
        {
            return;
        }
        let causes = find_root_causes(&mut self.infcx, obligation.goal, RenderOptions::default());
        let is_sized =
            |cause: &CauseChain| cause.leaf_goal().def_id(db) == db.lang_item(LangItem::Sized);
        let mut first_var = None;
        db.walk(obligation.goal, TypeFlags::TY_INFER, |arg, _| {
            first_var = first_var.or(arg.as_ty().filter(|&ty| self.is_ty_var(ty)));
            Walk::Descend
        });
        // The root causes renumber their inference variables, so only the kind is compared.
        let has_infer_self_ty = |goal: Predicate| {
            goal.as_trait(db).is_some_and(|it| matches!(db[it.self_ty(db)], TyKind::Infer(..)))
        };
        let goal = self.resolve_vars_if_possible(obligation.goal);
        let is_forwarded = !has_infer_self_ty(goal)
            && goal.self_ty(db).is_some_and(|ty| ty.has_flags(db, TypeFlags::TY_INFER))
            && causes.iter().all(|cause| has_infer_self_ty(cause.leaf_goal()))
            && first_var.is_some_and(|ty| {
                self.infer_var_span(ty).is_none_or(|it| !obligation.cause.contains(it))
            });
        if !causes.is_empty()
            && (is_forwarded || causes.iter().all(is_sized))
            && let Some(goal) =
                first_var.and_then(|ty| self.lang_trait_goal(LangItem::Sized, &[ty]))
        {
            obligation.goal = goal;
        } else if let PredicateKind::WellFormed(ty) = db[obligation.goal]
            && let TyKind::Alias(alias) = db[ty]
            && alias.kind == AliasKind::Projection
        {
            obligation.goal = alias.trait_ref(db).predicate(db);
        }
    }

    /// The span of the `_` that created the variable `ty`, or of the path that omits it.
    fn infer_var_span(&self, ty: Ty) -> Option<Span> {
        self.body.infer_var_spans.get(core_solve::as_var(self.db, ty.into())?.index()).copied()
    }

    pub(super) fn ambiguity_rank(
        &self,
        Obligation { goal, cause }: Obligation<Span>,
    ) -> AmbiguityRank {
        use LangItem::*;
        let db = self.db;
        let Some(def) = goal.def_id(db) else { return AmbiguityRank::Uninformative };
        match db[db.trait_of(def).unwrap_or(def)].lang_item {
            Some(Try | FromResidual) => AmbiguityRank::Desugared,
            Some(Sized) => AmbiguityRank::Uninformative,
            Some(Add | Sub | Mul | Div | Rem) if goal.as_trait(db).is_some() => {
                AmbiguityRank::Uninformative
            }
            Some(Add | Sub | Mul | Div | Rem)
                if goal.self_ty(db).is_some_and(|ty| !self.is_ty_var(ty)) =>
            {
                AmbiguityRank::OperatorResult
            }
            _ if goal.has_flags(db, TypeFlags::TY_INFER) && self.is_format_arg(cause) => {
                AmbiguityRank::Desugared
            }
            _ => AmbiguityRank::Ordinary,
        }
    }

    pub(super) fn build_ambiguity_error(&self, goal: Predicate, span: Span) -> Diagnostic {
        let db = self.db;
        let is_desugared =
            self.ambiguity_rank(Obligation { goal, cause: span }) == AmbiguityRank::Desugared;
        let code = match db[goal] {
            PredicateKind::Trait(bound) if self.is_trait_path_without_self(bound.def, span) => {
                "E0790"
            }
            PredicateKind::Trait(bound)
                if db[bound.def].lang_item != Some(LangItem::Sized)
                    && !self.is_bound_of_own_opaque(bound, span)
                    && !is_desugared =>
            {
                "E0283"
            }
            PredicateKind::Projection(..)
                if !is_desugared && !self.has_unresolved_hidden_type(goal) =>
            {
                "E0284"
            }
            _ => return Diagnostic::new("E0282", "type annotations needed", span),
        };
        Diagnostic::new(
            code,
            format!("type annotations needed to satisfy `{}`", db.print_short(goal)),
            span,
        )
    }

    /// Whether `span` is a path such as `Trait::item` whose `Self` type no argument can constrain.
    fn is_trait_path_without_self(&self, trait_def: DefId, span: Span) -> bool {
        let db = self.db;
        let self_ty = db[db.identity_args(trait_def)][0];
        let is_called = self.body.exprs.iter().any(|expr| {
            matches!(expr.kind, ExprKind::Call { callee, .. } if self.body[callee].span == span)
        });
        let takes_self = |def| {
            is_called
                && db.signature_of(def).is_some_and(|signature| {
                    db.any(db.list(signature.skip_binder().inputs(db)), TypeFlags::TY_PARAM, |it| {
                        it == self_ty
                    })
                })
        };
        // In `<_ as Trait>::item`, the `_` has its own span.
        let is_self_omitted = |args: GenericArgs| {
            db[args][0]
                .as_ty()
                .and_then(|ty| self.infer_var_span(ty))
                .is_some_and(|it| it.start == span.start)
        };
        self.body.exprs.iter().filter(|expr| expr.span == span).any(|expr| match expr.kind {
            ExprKind::Path(Path::Item(def, args)) => {
                db[def].parent == Some(trait_def) && is_self_omitted(args) && !takes_self(def)
            }
            _ => false,
        })
    }

    /// Whether `goal` mentions an opaque type that this body must define, and whose hidden type is
    /// still an inference variable.
    pub(super) fn has_unresolved_hidden_type(&self, goal: Predicate) -> bool {
        let db = self.db;
        let mut unresolved =
            self.infcx.table.opaque_types.iter().filter(|&&(_, hidden)| self.is_ty_var(hidden));
        unresolved.any(|&(opaque, hidden)| {
            db.any(goal, TypeFlags::OPAQUE | TypeFlags::TY_INFER, |arg| {
                match arg.as_ty().map(|ty| db[ty]) {
                    Some(TyKind::Alias(alias)) => alias.def == opaque.def,
                    _ => arg == self.shallow_resolve(hidden).into(),
                }
            })
        })
    }

    /// Whether `goal` is a bound of this body's return-position opaque type, or an obligation on
    /// the result of a recursive call.
    fn is_bound_of_own_opaque(&self, goal: TraitRef, span: Span) -> bool {
        let opaque = self.infcx.table.opaque_of_hidden_var(self.db, goal.self_ty(self.db));
        opaque.is_some_and(|opaque| self.db[opaque.def].parent == Some(self.body.owner))
            && (self.body.return_type_span == Some(span) || self.may_call_itself())
    }

    fn is_format_arg(&self, span: Span) -> bool {
        self.body.exprs.iter().any(|expr| {
            matches!(&expr.kind, ExprKind::FormatArgs(args) if args.iter().any(|arg| self.body[arg.value].span == span))
        })
    }
}
