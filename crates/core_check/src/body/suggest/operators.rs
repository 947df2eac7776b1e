//! Suggestions for operators, casts and unsatisfied bounds.

use core_ir::Applicability::{MachineApplicable, MaybeIncorrect};
use core_ir::body::{ExprId, ExprKind};
use core_ir::{
    Diagnostic, Edit, LangItem, Mutability, Predicate, Span, Suggestion, TraitRef, Ty, TyKind,
};
use core_wfcheck::suggestions::{add_goal_suggestion, suggest_for_goal, suggest_trait_bound};

use crate::body::FnCtxt;

impl FnCtxt<'_> {
    /// The suggestion for the operator expression `id`, whose left operand has no impl of `lang`.
    pub(in crate::body) fn suggest_for_operator(
        &mut self,
        id: ExprId,
        lang: LangItem,
        [left_ty, right_ty]: [Ty; 2],
    ) -> Option<Suggestion> {
        let (db, owner) = (self.db, self.body.owner);
        let (ExprKind::Binary(_, left, _) | ExprKind::CompoundAssign(_, left, _)) =
            self.body[id].kind
        else {
            return None;
        };
        let bound = TraitRef::new(
            db,
            db.lang_item(lang).filter(|_| self.can_suggest())?,
            &[left_ty, right_ty],
        );
        match db[left_ty] {
            TyKind::Ref(_, pointee, _)
                if self.may_implement(lang, &[pointee, right_ty]) && db[pointee] != TyKind::Str =>
            {
                let is_string = matches!(db[pointee], TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::String));
                match is_string && lang == LangItem::Add {
                    true => self.suggest_suffix(left, ".to_owned()", MachineApplicable),
                    false => self.suggest_prefix(left, "*"),
                }
            }
            TyKind::Ref(_, Ty::STR, _)
                if lang == LangItem::Add && self.can_coerce(right_ty, left_ty) =>
            {
                self.suggest_suffix(left, ".to_owned()", MachineApplicable)
            }
            TyKind::Param(_) => {
                let has_output = db[bound.def].assoc_type(db.symbol("Output")).is_some();
                let binding = has_output.then(|| format!("Output = {}", db.print_short(left_ty)));
                suggest_trait_bound(db, owner, bound, binding)
            }
            _ if matches!(self.body[id].kind, ExprKind::CompoundAssign(..))
                && let Some(target) = self.find_mutable_deref_target(left_ty)
                && self.may_implement(lang, &[target, right_ty]) =>
            {
                self.suggest_prefix(left, "*")
            }
            _ if matches!(self.body[id].kind, ExprKind::Binary(..))
                && let Some(target) = self.find_deref_target(left_ty)
                && self.type_is_copy(target)
                && self.may_implement(lang, &[target, right_ty]) =>
            {
                self.suggest_prefix(left, "*")
            }
            _ => suggest_for_goal(db, owner, bound.predicate(db)).or_else(|| {
                self.suggest_unwrapping(left, |this, inner| {
                    this.may_implement(lang, &[inner, right_ty])
                })
            }),
        }
    }

    /// `error` for the failed `goal`, with a suggestion if there is one.
    pub(in crate::body) fn add_bound_suggestion(
        &mut self,
        goal: Predicate,
        error: Diagnostic,
    ) -> Diagnostic {
        if !self.can_suggest() {
            return error;
        }
        let error = add_goal_suggestion(self.db, self.body.owner, error);
        let bound = goal.as_trait(self.db).filter(|_| error.suggestions.is_empty());
        let fix = bound.and_then(|bound| self.suggest_for_operand(bound, error.span));
        error.with_suggestions(fix)
    }

    /// Changes the expression whose type does not satisfy `bound`, which is reported at `span`.
    fn suggest_for_operand(&mut self, bound: TraitRef, span: Span) -> Option<Suggestion> {
        let db = self.db;
        if db[bound.def].lang_item == Some(LangItem::Sized)
            && self.body.params.iter().any(|&param| self.body[param].span == span)
        {
            return self.suggest_reference_parameter(span);
        }
        let operands = self.find_map_exprs(|_, kind| match *kind {
            ExprKind::Binary(op, left, right) | ExprKind::CompoundAssign(op, left, right)
                if op.span == span =>
            {
                Some([left, right])
            }
            _ => None,
        });
        if let Some(operands) = operands {
            return self.suggest_for_operands(db[bound.def].lang_item?, operands);
        }
        let (id, self_ty) = (self.find_written_expr(span)?, bound.self_ty(db));
        let holds_for = |this: &mut Self, ty| {
            this.predicate_must_hold(bound.predicate(db).with_self_ty(db, ty))
        };
        match (db[bound.def].lang_item, &self.body[id].kind) {
            (Some(LangItem::IntoFuture), ExprKind::Await(_)) => {
                let kept = db
                    .span_text(span)?
                    .strip_suffix("await")?
                    .trim_end()
                    .strip_suffix('.')?
                    .trim_end()
                    .len();
                let edit = Edit::delete(Span { start: span.start + kept as u32, ..span });
                Some(Suggestion::new("remove the `.await`", [edit], MachineApplicable))
            }
            (Some(LangItem::Try), &ExprKind::Try(operand)) => self
                .suggest_unwrapping(operand, holds_for)
                .or_else(|| self.suggest_removing_question_mark(id)),
            _ if self.resolved_expr_ty(id) != self_ty => None,
            _ => self.suggest_unwrapping(id, holds_for).or_else(|| {
                let (_, operator) = [(Mutability::Not, "&"), (Mutability::Mut, "&mut ")]
                    .into_iter()
                    .find(|&(mutability, _)| holds_for(self, self.mk_ref(self_ty, mutability)))
                    .filter(|_| {
                        !matches!(
                            db[bound.def].lang_item,
                            Some(LangItem::Copy | LangItem::Clone | LangItem::Sized)
                        )
                    })?;
                Some(Suggestion {
                    applicability: MaybeIncorrect,
                    ..self.suggest_prefix(id, operator)?
                })
            }),
        }
    }

    /// Makes the type of the parameter whose pattern is at `span` a reference.
    fn suggest_reference_parameter(&self, span: Span) -> Option<Suggestion> {
        let colon = self.db.find_token_after(span, ":")?;
        let is_spaced = self.db.span_text(Span { end: colon.end + 1, ..colon })? == ": ";
        let edit = Edit::insert_after(Span { end: colon.end + u32::from(is_spaced), ..colon }, "&");
        Some(Suggestion::new("take the parameter by reference", [edit], MachineApplicable))
    }

    /// Replaces `operand?`, the expression `id`, with its operand.
    pub(super) fn suggest_removing_question_mark(&self, id: ExprId) -> Option<Suggestion> {
        let span = self.body[id].span;
        self.db.span_text(span).filter(|text| text.ends_with('?'))?;
        let edit = Edit::delete(Span { start: span.end - 1, ..span });
        Some(Suggestion::new("remove the `?`", [edit], MaybeIncorrect))
    }

    fn suggest_for_operands(
        &mut self,
        lang: LangItem,
        operands: [ExprId; 2],
    ) -> Option<Suggestion> {
        let types = operands.map(|id| self.resolved_expr_ty(id));
        (0..2).find_map(|index| {
            let (id, other_ty) = (operands[index], types[1 - index]);
            let applies_to = |this: &mut Self, ty| {
                let mut types = types;
                types[index] = ty;
                this.may_implement(lang, &types)
            };
            match self.db[types[index]] {
                TyKind::Ref(_, pointee, _) if applies_to(self, pointee) => {
                    self.suggest_prefix(id, "*")
                }
                _ => self
                    .suggest_literal_of_type(id, other_ty)
                    .filter(|_| matches!(self.db[other_ty], TyKind::Float(_) | TyKind::Infer(..)))
                    .or_else(|| self.suggest_unwrapping(id, applies_to)),
            }
        })
    }

    /// Replaces the cast at `span` of the integer `operand` to `target`, if that is `bool`.
    pub(in crate::body) fn suggest_comparison_with_zero(
        &self,
        operand: ExprId,
        target: Ty,
        span: Span,
    ) -> Option<Suggestion> {
        let is_integer = matches!(self.db[self.resolved_expr_ty(operand)], TyKind::Int(_));
        let keyword = self
            .db
            .find_token_after(self.body[operand].span, "as")
            .filter(|_| is_integer && target == Ty::BOOL)?;
        let edit = Edit::replace(keyword.to(Span { start: span.end, ..span }), "!= 0");
        Some(Suggestion::new("compare with zero", [edit], MachineApplicable))
    }

    fn may_implement(&mut self, lang: LangItem, types: &[Ty]) -> bool {
        self.lang_trait_goal(lang, types).is_some_and(|goal| self.predicate_may_hold(goal))
    }
}
