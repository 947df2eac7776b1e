//! Suggestions for field accesses, struct patterns and tuple indices.

use core_ir::body::{ExprId, ExprKind, Literal, PathSegment};
use core_ir::{Applicability, DefId, Edit, Field, ItemFlags, Span, Suggestion, Symbol, Ty, TyKind};

use super::MAX_DEREF_STEPS;
use crate::body::FnCtxt;
use crate::body::autoderef::{Autoderef, builtin_deref};

impl FnCtxt<'_> {
    /// The suggestion for `base.name`, where the type of `base` has no such field.
    pub(in crate::body) fn suggest_for_missing_field(
        &mut self,
        base: ExprId,
        name: Symbol,
        span: Span,
    ) -> Option<Suggestion> {
        let names = self.collect_field_names(self.resolved_expr_ty(base), span);
        match self.find_similar_name(name, names, |_, _| true) {
            Some(similar) => self.suggest_renaming("field", name, similar, span),
            None if !self.can_suggest() => None,
            None => self.suggest_unwrapping(base, |this, inner| {
                this.collect_field_names(inner, span).contains(&name)
            }),
        }
    }

    /// The names of the visible fields of the types in the autoderef chain of `ty`.
    pub(in crate::body) fn collect_field_names(&mut self, ty: Ty, span: Span) -> Vec<Symbol> {
        self.collect_fields(ty, span).into_iter().map(|(name, _)| name).collect()
    }

    /// Replaces the method `call` of `name` with a use of the field of `ty` that has that name.
    pub(in crate::body) fn suggest_field_access(
        &mut self,
        call: ExprId,
        ty: Ty,
        name: &PathSegment,
    ) -> Option<Suggestion> {
        let span = self.body[call].span;
        let args = Span { start: name.span.end, ..span };
        let fields = self.collect_fields(ty, span);
        let &(_, field_ty) = fields.iter().find(|it| it.0 == name.name)?;
        self.db.span_text(span).filter(|_| args.start < args.end)?;
        if self.is_callable(field_ty) {
            let edits = [Edit::insert_before(span, "("), Edit::insert_after(name.span, ")")];
            let message = "parenthesize the field to call its function";
            return Some(Suggestion::new(message, edits, Applicability::MachineApplicable));
        }
        let message = "it is a field: remove the parentheses";
        (self.db.span_text(args)? == "()")
            .then(|| Suggestion::new(message, [Edit::delete(args)], Applicability::MaybeIncorrect))
    }

    /// Whether `ty` is a function, or a pointer to one, or is bounded by an `Fn` trait.
    fn is_callable(&self, ty: Ty) -> bool {
        let db = self.db;
        let is_fn_trait = |def: DefId| db[def].flags.contains(ItemFlags::PAREN_SUGAR);
        let ty = builtin_deref(db, ty).unwrap_or(ty);
        match db[ty] {
            TyKind::FnPtr(_) | TyKind::FnDef(..) | TyKind::Closure(..) => true,
            TyKind::Dyn(bounds, _) => {
                db.principal(bounds).and_then(|it| it.def_id(db)).is_some_and(is_fn_trait)
            }
            _ => (self.infcx.env.clauses(db).iter().filter_map(|it| it.as_trait(db)))
                .any(|bound| is_fn_trait(bound.def) && bound.self_ty(db) == ty),
        }
    }

    /// The names and types of the visible fields of the types in the autoderef chain of `ty`.
    fn collect_fields(&mut self, ty: Ty, span: Span) -> Vec<(Symbol, Ty)> {
        let (db, mut autoderef) = (self.db, Autoderef::new(ty, span));
        let steps: Vec<_> = self.probe(|this| {
            std::iter::from_fn(|| autoderef.next(this)).take(MAX_DEREF_STEPS).collect()
        });
        let structs = steps.into_iter().filter_map(|step| match db[step] {
            TyKind::Adt(def, args) => Some((db.variant(def)?.1, args)),
            _ => None,
        });
        structs
            .flat_map(|(variant, args)| variant.fields.iter().map(move |field| (field, args)))
            .filter(|(field, _)| self.is_field_visible(field))
            .map(|(field, args)| (field.name, db.instantiate(field.ty, &db[args])))
            .collect()
    }

    /// Calls the method whose name is at `span`.
    pub(in crate::body) fn suggest_method_call(&self, span: Span) -> Option<Suggestion> {
        let is_assigned = self.db.find_token_after(span, "= ").is_some();
        self.db.span_text(span).filter(|_| !is_assigned)?;
        Some(Suggestion::new(
            "call the method",
            [Edit::insert_after(span, "()")],
            Applicability::MaybeIncorrect,
        ))
    }

    /// Adds `fields` to the struct pattern at `span`.
    pub(in crate::body) fn suggest_field_patterns(
        &self,
        fields: &[&Field],
        span: Span,
    ) -> Option<Suggestion> {
        let db = self.db;
        let text = db.span_text(span).filter(|text| !text.contains("//"))?;
        let contents = text.strip_suffix('}')?.trim_end();
        let is_bindable =
            |field: &&Field| self.is_field_visible(field) && db[field.name].parse::<u32>().is_err();
        let names: Vec<_> = fields.iter().map(|field| &db[field.name]).collect();
        let added = if fields.iter().all(is_bindable) { names.join(", ") } else { "..".to_owned() };
        let comma = if contents.ends_with([',', '{']) { "" } else { "," };
        let edit = Edit::insert_after(
            Span { end: span.start + contents.len() as u32, ..span },
            format!("{comma} {added}"),
        );
        Some(Suggestion::new(
            format!("add `{added}` to the pattern"),
            [edit],
            Applicability::MachineApplicable,
        ))
    }

    /// Replaces `base[index]`, the expression `id`, with the access to a tuple's field.
    pub(in crate::body) fn suggest_tuple_field(
        &self,
        id: ExprId,
        base: ExprId,
        index: ExprId,
    ) -> Option<Suggestion> {
        let db = self.db;
        let ty = self.resolved_expr_ty(base);
        let pointee = if let TyKind::Ref(_, pointee, _) = db[ty] { pointee } else { ty };
        let (TyKind::Tuple(fields), &ExprKind::Literal(Literal::Int(field_index, None))) =
            (db[pointee], &self.body[index].kind)
        else {
            return None;
        };
        let bracket = db
            .find_token_before(self.body[index].span, "[")
            .filter(|_| field_index < db[fields].len() as u128)?;
        let edit = Edit::replace(
            Span { end: self.body[id].span.end, ..bracket },
            format!(".{field_index}"),
        );
        Some(Suggestion::new("access the tuple's field", [edit], Applicability::MachineApplicable))
    }
}
