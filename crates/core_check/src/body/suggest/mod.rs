//! Suggestions for the errors of a body. Nothing here runs for a body without errors, or changes
//! the inference table.
//!
//! A suggestion edits an expression that the user wrote. The tokens of another crate's macro have
//! the span of its call, so of the expressions with one span only the outermost is in the source.

mod calls;
mod fields;
mod mismatch;
mod operators;

use core_ir::body::{ExprId, ExprKind};
use core_ir::{
    Applicability, BindingTarget, DefId, Edit, LangItem, Namespace, Span, Suggestion, Symbol,
    TraitRef, Ty, TyKind, TypeFlags,
};

use super::FnCtxt;
use super::autoderef::Autoderef;

/// Later errors of a body get no suggestions, since each takes time linear in the body's size.
const MAX_ERRORS_WITH_SUGGESTIONS: usize = 64;

/// How many types of an autoderef chain a suggestion considers.
pub(super) const MAX_DEREF_STEPS: usize = 6;

impl FnCtxt<'_> {
    pub(super) fn can_suggest(&self) -> bool {
        self.results.diagnostics.len() < MAX_ERRORS_WITH_SUGGESTIONS
    }

    /// The candidate nearest to `name` in edit distance, among those that are similar and that
    /// `is_valid` accepts. A candidate that abbreviates `name` is also similar.
    pub(super) fn find_similar_name(
        &mut self,
        name: Symbol,
        candidates: impl IntoIterator<Item = Symbol>,
        mut is_valid: impl FnMut(&mut Self, Symbol) -> bool,
    ) -> Option<Symbol> {
        let db = self.db;
        let text = self.can_suggest().then(|| db[name].to_lowercase())?;
        let max_distance = text.chars().count() / 3;
        let similar = candidates.into_iter().filter(|&it| it != name).filter_map(|candidate| {
            let other = db[candidate].to_lowercase();
            let distance = strsim::osa_distance(&text, &other);
            let is_abbreviation =
                other.len() >= 3 && text.starts_with(&other) && !text.contains('_');
            (distance <= max_distance || is_abbreviation).then_some((
                distance,
                &db[candidate],
                candidate,
            ))
        });
        let mut similar: Vec<_> = similar.collect();
        similar.sort_unstable_by_key(|&(distance, text, _)| (distance, text));
        similar.into_iter().map(|(.., candidate)| candidate).find(|&it| is_valid(self, it))
    }

    /// Replaces `name`, which starts `span`, with the `kind` of item called `replacement`.
    pub(super) fn suggest_renaming(
        &self,
        kind: &str,
        name: Symbol,
        replacement: Symbol,
        span: Span,
    ) -> Option<Suggestion> {
        let (name, replacement) = (&self.db[name], &self.db[replacement]);
        let end =
            self.db.span_text(span)?.starts_with(name).then(|| span.start + name.len() as u32)?;
        let edit = Edit::replace(Span { end, ..span }, replacement);
        let message = format!("did you mean the {kind} `{replacement}`?");
        Some(Suggestion::new(message, [edit], Applicability::MaybeIncorrect))
    }

    /// Puts `prefix` before the operand `id`, and `suffix` after it. Either can be empty. It adds
    /// the parentheses that precedence needs, and expands a field shorthand.
    pub(super) fn surround_expr(
        &self,
        id: ExprId,
        prefix: &str,
        suffix: &str,
    ) -> Option<Vec<Edit>> {
        use ExprKind::*;
        let span = self.body[id].span;
        let text = self.db.span_text(span).filter(|_| self.find_written_expr(span) == Some(id))?;
        let needs_parentheses = match self.body[id].kind {
            _ if prefix.ends_with('(') || suffix == ";" => false,
            Binary(..) | Logical(..) | Cast(..) | Range { .. } | Closure(_) => true,
            Unary(..) | Deref(_) | Borrow(..) | RawBorrow(..) => !suffix.is_empty(),
            _ => false,
        };
        let is_shorthand = self.body.exprs.iter().any(|expr| {
            matches!(&expr.kind, Struct(record) if record.fields.iter().any(|it| it.value == id && it.span == span))
        });
        let field = if is_shorthand { format!("{text}: ") } else { String::new() };
        let (open, close) = if needs_parentheses { ("(", ")") } else { ("", "") };
        let mut edits = vec![
            Edit::insert_before(span, format!("{field}{prefix}{open}")),
            Edit::insert_after(span, format!("{close}{suffix}")),
        ];
        edits.retain(|edit| !edit.replacement.is_empty());
        Some(edits)
    }

    /// Appends `suffix` to the expression `id`.
    pub(super) fn suggest_suffix(
        &self,
        id: ExprId,
        suffix: &str,
        applicability: Applicability,
    ) -> Option<Suggestion> {
        let edits = self.surround_expr(id, "", suffix)?;
        Some(Suggestion::new(format!("add `{suffix}`"), edits, applicability))
    }

    /// Applies the unary `operator` to the expression `id`.
    fn suggest_prefix(&self, id: ExprId, operator: &str) -> Option<Suggestion> {
        let edits = self.surround_expr(id, operator, "")?;
        let verb = if operator.starts_with('*') { "dereference" } else { "borrow" };
        let message = format!("{verb} the value with `{}`", operator.trim_end());
        Some(Suggestion::new(message, edits, Applicability::MachineApplicable))
    }

    /// Unwraps the operand `id` if it is a future, an `Option` or a `Result`, and `is_valid`
    /// accepts the type inside.
    pub(super) fn suggest_unwrapping(
        &mut self,
        id: ExprId,
        mut is_valid: impl FnMut(&mut Self, Ty) -> bool,
    ) -> Option<Suggestion> {
        let ty = self.resolved_expr_ty(id);
        if let Some(output) = self.find_future_output(ty) {
            let applies = self.is_in_async_context(id) && is_valid(self, output);
            return self
                .suggest_suffix(id, ".await", Applicability::MaybeIncorrect)
                .filter(|_| applies);
        }
        let (lang, inner) = [LangItem::Option, LangItem::Result]
            .into_iter()
            .find_map(|lang| Some((lang, self.first_lang_adt_arg(ty, lang)?)))?;
        if self.is_ty_var(inner) || !is_valid(self, inner) {
            return None;
        }
        // The coercion of the returned value is taken out while that value is coerced.
        let returned = self.flow.return_coercion.as_ref().map(|it| it.expected);
        match returned.and_then(|ty| self.first_lang_adt_arg(ty, lang)) {
            Some(_) => self.suggest_suffix(id, "?", Applicability::MachineApplicable),
            None => self.suggest_suffix(id, ".expect(\"REASON\")", Applicability::HasPlaceholders),
        }
    }

    /// The outermost expression whose span is `span`.
    fn find_written_expr(&self, span: Span) -> Option<ExprId> {
        let index = self.body.exprs.iter().rposition(|expr| expr.span == span)?;
        Some(ExprId(index as u32))
    }

    /// The first result of `filter` for an expression of the body.
    fn find_map_exprs<T>(
        &self,
        mut filter: impl FnMut(ExprId, &ExprKind) -> Option<T>,
    ) -> Option<T> {
        (0..).map(ExprId).zip(&self.body.exprs).find_map(|(id, expr)| filter(id, &expr.kind))
    }

    fn resolved_expr_ty(&self, id: ExprId) -> Ty {
        self.resolve_vars_if_possible(self.results.expr_types[id.index()])
    }

    /// The type of `*value` for a `value` of type `ty`, unless that is a raw pointer.
    fn find_deref_target(&mut self, ty: Ty) -> Option<Ty> {
        let mut autoderef = Autoderef::new(ty, self.db[self.body.owner].span);
        let var_count = self.infcx.table.var_count();
        let target = self.probe(|this| autoderef.next(this).and_then(|_| autoderef.next(this)))?;
        let is_new = |arg| core_solve::is_new_var(self.db, arg, var_count);
        (!self.db.any(target, TypeFlags::TY_INFER, is_new)).then_some(target)
    }

    /// The type of `*value` for a `value` of type `ty`, if that place can be assigned.
    fn find_mutable_deref_target(&mut self, ty: Ty) -> Option<Ty> {
        self.implements_lang_trait(LangItem::DerefMut, &[ty]).then(|| self.find_deref_target(ty))?
    }

    fn is_in_async_context(&self, id: ExprId) -> bool {
        let body = self.body;
        let enclosing = body.closures.iter().filter(|&&it| body[it].span.contains(body[id].span));
        // An expression has a smaller id than those that contain it.
        enclosing.min().is_some_and(|&it| matches!(body[it].kind, ExprKind::Async { .. }))
    }

    fn find_future_output(&mut self, ty: Ty) -> Option<Ty> {
        let db = self.db;
        let output = db.alias(db.lang_item(LangItem::FutureOutput)?, db.list(&[ty]).into());
        let var_count = self.infcx.table.var_count();
        self.probe(|this| {
            let output = this.infcx.normalize(db.ty(TyKind::Alias(output)));
            let output = db.erase_regions(this.resolve_vars_if_possible(output));
            let is_new = |arg| core_solve::is_new_var(db, arg, var_count);
            (!db.any(output, TypeFlags::TY_INFER, is_new)).then_some(output)
        })
    }

    /// Whether `found` coerces to `target` by subtyping, by autoderef or by unsizing a reference.
    fn can_coerce(&mut self, found: Ty, target: Ty) -> bool {
        let is_subtype = |this: &mut Self, a, b| this.probe(|it| it.try_subtype(a, b).is_some());
        let (TyKind::Ref(_, pointee, from), TyKind::Ref(_, expected, to)) =
            (self.shallow_kind(found), self.shallow_kind(target))
        else {
            return is_subtype(self, found, target);
        };
        let mut autoderef = Autoderef::new(pointee, self.db[self.body.owner].span);
        to <= from
            && (self.implements_lang_trait(LangItem::Unsize, &[pointee, expected])
                || self.probe(|this| {
                    (0..MAX_DEREF_STEPS).any(|_| {
                        autoderef.next(this).is_some_and(|it| is_subtype(this, it, expected))
                    })
                }))
    }

    fn implements_lang_trait(&mut self, lang: LangItem, types: &[Ty]) -> bool {
        self.lang_trait_goal(lang, types).is_some_and(|goal| self.predicate_must_hold(goal))
    }

    /// Whether `target: From<source>` holds.
    fn implements_from(&mut self, target: Ty, source: Ty) -> bool {
        let db = self.db;
        let child = |module: DefId, name| match db[module]
            .as_module()?
            .get(db.symbol(name), Namespace::Type)?
            .target
        {
            BindingTarget::Def(def) => Some(def),
            _ => None,
        };
        let core = db.lang_item(LangItem::Sized).map(|def| def.krate().root());
        let from = core.and_then(|core| child(child(core, "convert")?, "From"));
        from.is_some_and(|def| {
            self.predicate_must_hold(TraitRef::new(db, def, &[target, source]).predicate(db))
        })
    }
}
