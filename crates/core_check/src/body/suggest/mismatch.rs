//! Suggestions for mismatched types (E0308).

use core_ir::Applicability::{HasPlaceholders, MachineApplicable, MaybeIncorrect};
use core_ir::body::{Block, ExprId, ExprKind, Literal, PatKind, Statement};
use core_ir::{
    Edit, Edition, InferVarKind, LangItem, Mutability, Span, Suggestion, Ty, TyKind, TypeFlags,
    TypeFoldable,
};
use core_wfcheck::suggestions::is_name_in_scope;

use crate::body::FnCtxt;

/// An expression whose type is `found` rather than `expected`.
#[derive(Clone, Copy)]
struct Mismatch {
    id: ExprId,
    expected: Ty,
    found: Ty,
}

impl<'a> FnCtxt<'a> {
    /// The suggestions for a mismatch between the resolved types `expected` and `found` at `span`.
    pub(in crate::body) fn suggest_for_mismatch(
        &mut self,
        expected: Ty,
        found: Ty,
        span: Span,
    ) -> Vec<Suggestion> {
        if !self.can_suggest() {
            return Vec::new();
        }
        if found == Ty::UNIT
            && let Some(block) = self.find_block_without_tail(span)
        {
            return Vec::from_iter(self.suggest_tail(block, expected));
        }
        if expected == Ty::UNIT
            && let Some(suggestion) = self.suggest_tail_for_first_branch(found, span)
        {
            return vec![suggestion];
        }
        let Some(id) = self.find_written_expr(span) else {
            return Vec::from_iter(self.suggest_for_pattern(expected, found, span));
        };
        if let ExprKind::Literal(_) = self.body[id].kind
            && let Some(suggestion) = self.suggest_for_pattern(expected, found, span)
        {
            return vec![suggestion];
        }
        let mismatch = Mismatch { id, expected, found };
        let rules: &[fn(&mut Self, Mismatch) -> Option<Suggestion>] = match expected {
            _ if self.resolved_expr_ty(id) != found => &[],
            Ty::UNIT => {
                let fixes = [self.suggest_semicolon(mismatch), self.suggest_return_type(mismatch)];
                return fixes.into_iter().flatten().collect();
            }
            _ => &[
                Self::suggest_condition,
                Self::suggest_other_literal,
                Self::suggest_removing_operator,
                Self::suggest_removing_try,
                Self::suggest_dereferencing_assignee,
                Self::suggest_borrow,
                Self::suggest_dereference,
                Self::suggest_numeric_conversion,
                Self::suggest_call,
                Self::suggest_unwrapped_value,
                Self::suggest_wrapper,
                Self::suggest_conversion_method,
            ],
        };
        Vec::from_iter(rules.iter().find_map(|rule| rule(self, mismatch)))
    }

    /// The block without a tail expression whose mismatch is reported at `span`.
    fn find_block_without_tail(&self, span: Span) -> Option<(ExprId, &'a Block)> {
        let body = self.body;
        (0..).map(ExprId).zip(&body.exprs).find_map(|(id, expr)| match &expr.kind {
            ExprKind::Block(block) if block.tail.is_none() => {
                [self.missing_tail_span(id), self.branch_value_span(id)]
                    .contains(&span)
                    .then_some((id, &**block))
            }
            _ => None,
        })
    }

    /// Removes the `;` that ends the first branch of an `if` whose `else` has a value at `span`.
    fn suggest_tail_for_first_branch(&mut self, found: Ty, span: Span) -> Option<Suggestion> {
        let body = self.body;
        let (id, branch) = self.find_map_exprs(|id, kind| match *kind {
            ExprKind::If { then_branch, else_branch: Some(else_branch), .. } => {
                (self.value_span(else_branch) == span).then_some((id, then_branch))
            }
            _ => None,
        })?;
        // In any other position, it may be the context that expects `()`.
        self.find_map_exprs(|_, kind| {
            let ExprKind::Block(block) = kind else { return None };
            let is_initializer = |it: &Statement| matches!(*it, Statement::Let { ty: None, value, .. } if value == Some(id));
            block.statements.iter().any(is_initializer).then_some(())
        })?;
        match &body[branch].kind {
            ExprKind::Block(block) if block.tail.is_none() => {
                self.suggest_tail((branch, block), found)
            }
            _ => None,
        }
    }

    fn suggest_tail(&mut self, (id, block): (ExprId, &Block), expected: Ty) -> Option<Suggestion> {
        let (db, span) = (self.db, self.body[id].span);
        if let Some(&Statement::Semi(last)) = block.statements.last()
            && self.can_coerce(self.resolved_expr_ty(last), expected)
        {
            let edit = Edit::delete(db.find_token_after(self.body[last].span, ";")?);
            return Some(Suggestion::new(
                "remove the `;` to use the value",
                [edit],
                MachineApplicable,
            ));
        }
        let tail = match self.find_wrapper(expected, Ty::UNIT)? {
            "Ok" => "Ok(())",
            _ => return None,
        };
        let contents = db.span_text(span)?.strip_suffix('}')?.trim_end().len() as u32;
        let text = format!("\n{}    {tail}", db.line_indentation(span)?);
        let edit = Edit::insert_after(Span { end: span.start + contents, ..span }, text);
        Some(Suggestion::new(format!("end the block with `{tail}`"), [edit], MaybeIncorrect))
    }

    fn suggest_for_pattern(&mut self, expected: Ty, found: Ty, span: Span) -> Option<Suggestion> {
        let (db, body) = (self.db, self.body);
        let pattern = body.pats.iter().rfind(|pat| pat.span == span)?;
        let pointee =
            if let TyKind::Ref(_, pointee, _) = db[expected] { pointee } else { expected };
        if matches!(db[pointee], TyKind::Adt(def, _) if db[def].lang_item == Some(LangItem::String))
            && matches!(db[found], TyKind::Ref(_, Ty::STR, _))
        {
            return self.suggest_suffix(self.find_scrutinee(span)?, ".as_str()", MachineApplicable);
        }
        let variant = self
            .find_wrapper(expected, found)
            .filter(|_| !matches!(pattern.kind, PatKind::Ref(..)))?;
        let edits =
            [Edit::insert_before(span, format!("{variant}(")), Edit::insert_after(span, ")")];
        Some(Suggestion::new(format!("wrap the pattern in `{variant}`"), edits, MaybeIncorrect))
    }

    /// The value that the top-level pattern at `span` is matched against.
    pub(in crate::body) fn find_scrutinee(&self, span: Span) -> Option<ExprId> {
        let is_at_span = |pattern: core_ir::body::PatId| self.body[pattern].span == span;
        self.find_map_exprs(|_, kind| match *kind {
            ExprKind::Match { scrutinee, ref arms } => {
                arms.iter().any(|arm| is_at_span(arm.pattern)).then_some(scrutinee)
            }
            ExprKind::Let { pattern, value } => is_at_span(pattern).then_some(value),
            _ => None,
        })
    }

    fn suggest_semicolon(&self, Mismatch { id, .. }: Mismatch) -> Option<Suggestion> {
        use ExprKind::*;
        let has_effect = matches!(
            self.body[id].kind,
            Call { .. } | MethodCall { .. } | Try(_) | Await(_) | If { .. } | Match { .. }
        );
        self.find_map_exprs(|_, kind| {
            matches!(kind, Block(block) if has_effect && block.tail == Some(id)).then_some(())
        })?;
        self.suggest_suffix(id, ";", MachineApplicable)
    }

    /// Declares the type of the value returned by a function that has no return type.
    fn suggest_return_type(&self, Mismatch { id, found, .. }: Mismatch) -> Option<Suggestion> {
        let (db, body) = (self.db, self.body);
        let block = match body[body.value].kind {
            ExprKind::Async { body: block, .. } => block,
            _ => body.value,
        };
        let (owner, span) = (&db[body.owner], body[id].span);
        let is_free_signature = db.trait_of(body.owner).is_none()
            && db[owner.parent?].as_impl().is_none_or(|it| it.trait_ref.is_none())
            && &db[owner.name] != "main";
        let ty = db.replace(found, TypeFlags::TY_INFER, |arg, _| match db[arg.as_ty()?] {
            TyKind::Infer(_, InferVarKind::Int) => Some(Ty::I32.into()),
            TyKind::Infer(_, InferVarKind::Float) => Some(Ty::float(core_ir::FloatTy::F64).into()),
            _ => None,
        });
        let unnameable =
            TypeFlags::TY_INFER | TypeFlags::CLOSURE | TypeFlags::FN_ITEM | TypeFlags::OPAQUE;
        let header = db.span_text(owner.span)?;
        let is_returned = self.value_span(block) == span
            || body.closures.iter().all(|&it| it == body.value || !body[it].span.contains(span))
                && body
                    .exprs
                    .iter()
                    .any(|it| matches!(it.kind, ExprKind::Return(value) if value == Some(id)));
        if owner.as_function().is_none()
            || body.return_type_span.is_some()
            || !is_returned
            || !is_free_signature
            || ty.has_flags(db, unnameable)
            || !header.ends_with(')')
            || header.split_whitespace().any(|word| word == "where")
        {
            return None;
        }
        let needs_import = db.any(ty, TypeFlags::empty(), |arg| {
            matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Adt(def, _)) if !is_name_in_scope(db, body.owner, def) && db[def].name != db.symbol("Global"))
        });
        let is_certain = !needs_import && !ty.has_flags(db, TypeFlags::FREE_REGION);
        let text = db.print_short(ty);
        let edit = Edit::insert_after(owner.span, format!(" -> {text}"));
        let applicability = if is_certain { MachineApplicable } else { MaybeIncorrect };
        Some(Suggestion::new(format!("declare the return type `{text}`"), [edit], applicability))
    }

    /// Replaces the `dyn` of the return type at `span` with `impl`.
    pub(in crate::body) fn suggest_impl_trait(&self, span: Span) -> Option<Suggestion> {
        self.db.span_text(span).filter(|text| text.starts_with("dyn "))?;
        let edit = Edit::replace(Span { end: span.start + 3, ..span }, "impl");
        Some(Suggestion::new("return an `impl Trait`", [edit], MaybeIncorrect))
    }

    fn suggest_condition(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let (message, edit) = match self.body[id].kind {
            _ if expected != Ty::BOOL => return None,
            ExprKind::Assign { place, .. } => {
                let operator = self.db.find_token_after(self.body[place].span, "=")?;
                ("compare with `==`", Edit::replace(operator, "=="))
            }
            ExprKind::Destructure { .. } => {
                ("match the pattern with `let`", Edit::insert_before(self.body[id].span, "let "))
            }
            _ => {
                self.first_lang_adt_arg(found, LangItem::Option).filter(|&it| it != Ty::BOOL)?;
                return self.suggest_suffix(id, ".is_some()", MachineApplicable);
            }
        };
        Some(Suggestion::new(message, [edit], MachineApplicable))
    }

    fn suggest_other_literal(&mut self, mismatch: Mismatch) -> Option<Suggestion> {
        self.suggest_literal_of_type(mismatch.id, mismatch.expected)
    }

    /// Rewrites the literal `id` as one of the type `expected`.
    pub(super) fn suggest_literal_of_type(&self, id: ExprId, expected: Ty) -> Option<Suggestion> {
        let (db, span) = (self.db, self.body[id].span);
        let ExprKind::Literal(literal) = &self.body[id].kind else { return None };
        let text = db.span_text(span)?;
        let is_float =
            matches!(db[expected], TyKind::Float(_) | TyKind::Infer(_, InferVarKind::Float));
        let replacement = match (literal, db[expected]) {
            (Literal::Int(_, None), _)
                if is_float && text.bytes().all(|it| it.is_ascii_digit() || it == b'_') =>
            {
                text + ".0"
            }
            (Literal::Int(_, Some(suffix)), TyKind::Int(int)) => {
                text.strip_suffix(suffix.name())?.to_owned() + int.name()
            }
            (Literal::Float(_, Some(suffix)), TyKind::Float(float)) => {
                text.strip_suffix(suffix.name())?.to_owned() + float.name()
            }
            (Literal::Str(value), TyKind::Char) if text.starts_with('"') => {
                format!("{:?}", value.parse::<char>().ok()?)
            }
            (Literal::Char(value), TyKind::Ref(_, Ty::STR, _)) => {
                format!("{:?}", value.to_string())
            }
            (Literal::Char(value), _) if expected == Ty::U8 && value.is_ascii() => {
                format!("b{text}")
            }
            (Literal::Str(_), TyKind::Ref(_, pointee, _))
                if db[pointee] == TyKind::Slice(Ty::U8)
                    && text.starts_with('"')
                    && text.is_ascii() =>
            {
                format!("b{text}")
            }
            _ => return None,
        };
        let message = format!("write a literal of type `{}`", db.print_short(expected));
        Some(Suggestion::new(message, [Edit::replace(span, replacement)], MachineApplicable))
    }

    fn suggest_removing_operator(
        &mut self,
        Mismatch { id, expected, .. }: Mismatch,
    ) -> Option<Suggestion> {
        let (ExprKind::Borrow(_, operand) | ExprKind::Deref(operand)) = self.body[id].kind else {
            return None;
        };
        let span = Span { end: self.body[operand].span.start, ..self.body[id].span };
        let operator =
            self.db.span_text(span).filter(|it| matches!(it.trim_end(), "&" | "&mut" | "*"))?;
        let operand_ty = self.resolved_expr_ty(operand);
        if self.can_coerce(operand_ty, expected) {
            let message = format!("remove the `{}`", operator.trim_end());
            return Some(Suggestion::new(message, [Edit::delete(span)], MachineApplicable));
        }
        (operator == "&" && self.can_coerce(self.mk_ref(operand_ty, Mutability::Mut), expected))
            .then(|| {
                Suggestion::new(
                    "borrow the value mutably",
                    [Edit::replace(span, "&mut ")],
                    MaybeIncorrect,
                )
            })
    }

    fn suggest_removing_try(
        &mut self,
        Mismatch { id, expected, .. }: Mismatch,
    ) -> Option<Suggestion> {
        let ExprKind::Try(operand) = self.body[id].kind else { return None };
        let suggestion = self.suggest_removing_question_mark(id)?;
        self.can_coerce(self.resolved_expr_ty(operand), expected)
            .then_some(Suggestion { applicability: MachineApplicable, ..suggestion })
    }

    fn suggest_dereferencing_assignee(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let pointee = self.find_mutable_deref_target(expected)?;
        let place = self.find_map_exprs(|_, kind| match *kind {
            ExprKind::Assign { place, value } if value == id => Some(place),
            _ => None,
        })?;
        self.can_coerce(found, pointee).then(|| self.suggest_prefix(place, "*"))?
    }

    fn suggest_borrow(&mut self, Mismatch { id, expected, found }: Mismatch) -> Option<Suggestion> {
        let TyKind::Ref(_, _, mutability) = self.db[expected] else { return None };
        let operator = if mutability == Mutability::Mut { "&mut " } else { "&" };
        self.can_coerce(self.mk_ref(found, mutability), expected)
            .then(|| self.suggest_prefix(id, operator))?
    }

    fn suggest_dereference(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let mut pointee = found;
        for operator in ["*", "**", "***"] {
            let is_box = self.first_lang_adt_arg(pointee, LangItem::Box).is_some();
            pointee = self.find_deref_target(pointee)?;
            if !self.can_coerce(pointee, expected) {
                continue;
            }
            if is_box && operator == "*" || self.type_is_copy(pointee) {
                return self.suggest_prefix(id, operator);
            }
            let is_cloned = operator == "*"
                && matches!(self.db[found], TyKind::Ref(..))
                && self.implements_lang_trait(LangItem::Clone, &[pointee]);
            return self.suggest_suffix(id, ".clone()", MachineApplicable).filter(|_| is_cloned);
        }
        None
    }

    fn suggest_numeric_conversion(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let db = self.db;
        let is_scalar = |ty| matches!(db[ty], TyKind::Int(_) | TyKind::Float(_) | TyKind::Char);
        let has_char = [expected, found].iter().any(|&ty| db[ty] == TyKind::Char);
        if !is_scalar(expected)
            || !is_scalar(found)
            || has_char && !self.implements_from(expected, found)
        {
            return None;
        }
        let name = db.print_short(expected);
        let can_try = matches!((db[expected], db[found]), (TyKind::Int(_), TyKind::Int(_)))
            && db[self.body.owner.krate()].edition >= Edition::E2021;
        // The operand of an operator has no expected type from which `into` could infer its result.
        let is_operand = self.find_map_exprs(|_, kind| match *kind {
            ExprKind::Binary(_, _, right) | ExprKind::CompoundAssign(_, _, right) => {
                (right == id).then_some(())
            }
            _ => None,
        });
        let (prefix, suffix) = match (self.implements_from(expected, found), is_operand.is_some()) {
            (true, false) => (String::new(), ".into()".to_owned()),
            (true, true) => (format!("{name}::from("), ")".to_owned()),
            (false, false) if can_try => (String::new(), ".try_into().unwrap()".to_owned()),
            (false, true) if can_try => (format!("{name}::try_from("), ").unwrap()".to_owned()),
            (false, _) => {
                let edits = self.surround_expr(id, "", &format!(" as {name}"))?;
                return Some(Suggestion::new(
                    format!("cast the value to `{name}`"),
                    edits,
                    MaybeIncorrect,
                ));
            }
        };
        let edits = self.surround_expr(id, &prefix, &suffix)?;
        Some(Suggestion::new(format!("convert the value to `{name}`"), edits, MachineApplicable))
    }

    fn suggest_call(&mut self, Mismatch { id, expected, found }: Mismatch) -> Option<Suggestion> {
        let db = self.db;
        let signature = match db[found] {
            TyKind::FnDef(def, args) => db.instantiate(db.signature_of(def)?, &db[args]),
            TyKind::Closure(..) | TyKind::FnPtr(_) => {
                self.callable_signature(found, self.body[id].span)?
            }
            _ => return None,
        };
        let signature = db.erase_regions(signature.instantiate_with_erased(db));
        if !self.can_coerce(signature.output(db), expected) {
            return None;
        }
        let args: Vec<_> = signature
            .inputs(db)
            .iter()
            .map(|&ty| format!("/* {} */", self.ty_to_string(ty)))
            .collect();
        let edits = self.surround_expr(id, "", &format!("({})", args.join(", ")))?;
        Some(Suggestion::new(
            "call the function",
            edits,
            if args.is_empty() { MachineApplicable } else { HasPlaceholders },
        ))
    }

    fn suggest_unwrapped_value(
        &mut self,
        Mismatch { id, expected, .. }: Mismatch,
    ) -> Option<Suggestion> {
        self.suggest_unwrapping(id, |this, inner| this.can_coerce(inner, expected))
    }

    fn suggest_wrapper(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let wrapper = self.find_wrapper(expected, found)?;
        let edits = self.surround_expr(id, &format!("{wrapper}("), ")")?;
        let applicability = if wrapper == "Box::new" { MachineApplicable } else { MaybeIncorrect };
        Some(Suggestion::new(format!("wrap the value in `{wrapper}`"), edits, applicability))
    }

    /// The constructor that makes an `expected` of a `found`.
    fn find_wrapper(&mut self, expected: Ty, found: Ty) -> Option<&'static str> {
        let db = self.db;
        let TyKind::Adt(def, args) = db[expected] else { return None };
        let constructors: &[_] = match db[def].lang_item? {
            LangItem::Option => &["Some"],
            LangItem::Result => &["Ok", "Err"],
            LangItem::Box => &["Box::new"],
            _ => &[],
        };
        let mut fields = constructors.iter().zip(db[args].iter().filter_map(|arg| arg.as_ty()));
        let accepts = |&(_, field): &(_, Ty)| match db[field] {
            TyKind::Dyn(..) => self.implements_lang_trait(LangItem::Unsize, &[found, field]),
            _ => self.can_coerce(found, field),
        };
        fields.find(accepts).map(|(&constructor, _)| constructor)
    }

    fn suggest_conversion_method(
        &mut self,
        Mismatch { id, expected, found }: Mismatch,
    ) -> Option<Suggestion> {
        let db = self.db;
        let pointee = if let TyKind::Ref(_, pointee, _) = db[found] { Some(pointee) } else { None };
        let options = [pointee.unwrap_or(found), expected]
            .map(|ty| self.first_lang_adt_arg(ty, LangItem::Option));
        if let [Some(from), Some(to)] = options {
            let method = match db[from] {
                _ if self
                    .probe(|it| it.try_subtype(it.mk_ref(from, Mutability::Not), to))
                    .is_some() =>
                {
                    ".as_ref()"
                }
                TyKind::Ref(_, inner, _) if pointee.is_none() && self.can_coerce(inner, to) => {
                    let is_clone = self.implements_lang_trait(LangItem::Clone, &[inner]);
                    if self.type_is_copy(inner) {
                        ".copied()"
                    } else {
                        is_clone.then_some(".cloned()")?
                    }
                }
                _ => self
                    .can_coerce(self.mk_ref(from, Mutability::Not), to)
                    .then_some(".as_deref()")?,
            };
            return self.suggest_suffix(id, method, MachineApplicable);
        }
        let TyKind::Adt(def, _) = db[expected] else { return None };
        let method = match (db[def].lang_item, pointee.map(|ty| db[ty])) {
            _ if !self.implements_from(expected, found) => return None,
            (Some(LangItem::String), _) => ".to_string()",
            (Some(LangItem::Vec), Some(TyKind::Slice(_) | TyKind::Array(..))) => ".to_vec()",
            _ => ".into()",
        };
        self.suggest_suffix(id, method, MaybeIncorrect)
    }
}
