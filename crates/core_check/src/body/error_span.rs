//! Adjusts the span of an error to point at the expression that caused it, as rustc does.

use core_ir::body::{ExprId, ExprKind, PatId, Statement};
use core_ir::{Diagnostic, GenericArg, Predicate, Span, Ty, TyKind, TypeFlags, TypeFoldable, Walk};

use super::{Callee, FnCtxt, Node};

/// A use of a generic item: each argument or field expression, with its declared type.
struct GenericUse {
    callee: Callee,
    operands: Vec<(ExprId, Ty)>,
}

impl FnCtxt<'_> {
    /// The span at which to report `error` for the failed `goal`. On entry, `error.span` is where
    /// the obligation was registered.
    pub(super) fn adjust_error_span(&self, goal: Predicate, error: &Diagnostic) -> Span {
        if error.code == Some("E0525")
            && let Some(closure) = self.find_closure_in(goal)
        {
            return self.body[closure].span;
        }
        let Some(value) = self.find_blamed_expr(goal, error.span) else { return error.span };
        match (&self.body[value].kind, error.code) {
            // A closure argument deduces its parameters from the bound, so the call is blamed.
            (ExprKind::Closure(_), Some("E0593" | "E0631")) => error.span,
            (ExprKind::Closure(closure), Some("E0271")) => self.value_span(closure.body),
            _ => self.body[value].span,
        }
    }

    /// Where a type annotation would resolve the first inference variable in `value`: at a pattern
    /// whose type contains it, or else at the use of a generic item.
    pub(super) fn find_annotation_span(&self, value: impl TypeFoldable) -> Option<Span> {
        let (db, body) = (self.db, self.body);
        let mut first_var = None;
        db.any(self.resolve_vars_if_possible(value), TypeFlags::TY_INFER, |arg| {
            first_var = core_solve::as_var(db, arg).map(|_| arg);
            first_var.is_some()
        });
        let contains_var = |arg: GenericArg| {
            db.any(self.resolve_vars_if_possible(arg), TypeFlags::TY_INFER, |it| {
                Some(it) == first_var
            })
        };
        let unresolved_patterns = self
            .annotatable_patterns()
            .filter(|id| contains_var(self.results.pat_types[id.index()].into()));
        unresolved_patterns.map(|id| body[id].span).min().or_else(|| {
            let uses = self
                .results
                .callees
                .iter()
                .filter(|(_, it)| db[it.args].iter().copied().any(contains_var));
            let spans = uses.map(|(&node, _)| match node {
                Node::Expr(id) if let ExprKind::MethodCall { method, .. } = &body[id].kind => {
                    method.span
                }
                _ => node.span(body),
            });
            spans.min()
        })
    }

    /// The span that determines the type of `branch`: its tail expression, or the last statement,
    /// whose `;` discards the value.
    pub(super) fn branch_value_span(&self, branch: ExprId) -> Span {
        if let ExprKind::Block(block) = &self.body[branch].kind
            && let (None, Some(&Statement::Semi(last))) = (block.tail, block.statements.last())
        {
            return self.body[last].span;
        }
        self.value_span(branch)
    }

    /// The patterns of `let` statements and the parameters of closures.
    fn annotatable_patterns(&self) -> impl Iterator<Item = PatId> {
        self.body.exprs.iter().flat_map(|expr| {
            let (statements, params): (&[_], &[_]) = match &expr.kind {
                ExprKind::Block(block) => (&block.statements, &[]),
                ExprKind::Closure(closure) => (&[], &closure.params),
                _ => (&[], &[]),
            };
            let declared = statements.iter().filter_map(|statement| match *statement {
                Statement::Let { pattern, .. } => Some(pattern),
                _ => None,
            });
            declared.chain(params.iter().copied())
        })
    }

    /// The first closure of this body in `goal`.
    fn find_closure_in(&self, goal: Predicate) -> Option<ExprId> {
        let mut found = None;
        self.db.any(goal, TypeFlags::CLOSURE, |arg| {
            if let Some(TyKind::Closure(id, _)) = arg.as_ty().map(|ty| self.db[ty])
                && id.owner == self.body.owner
            {
                found = Some(self.body.closures[id.index as usize]);
            }
            found.is_some()
        });
        found
    }

    /// The only argument or field expression that constrains a generic parameter of the clause that
    /// `goal` instantiates.
    fn find_blamed_expr(&self, goal: Predicate, span: Span) -> Option<ExprId> {
        let db = self.db;
        let GenericUse { callee, operands } = self.find_generic_use_at(span)?;
        let clause = self.find_failed_clause(callee, goal)?;
        let own_start = db[callee.def].generics.count() - db[callee.def].generics.own.len();
        // For `B: FromIterator<Self::Item>`, blame `B` and not the expression that constrains
        // `Self`.
        let bounded = clause.self_ty(db).filter(|&ty| db.as_param(ty.into()).is_some());
        let mut params = self.collect_generic_params(
            clause,
            if bounded.is_some() { Walk::Skip } else { Walk::Descend },
        );
        // Prefer the item's own parameters to those of its impl or trait, which are less specific.
        let is_inherited =
            |&param: &GenericArg| db[db.identity_args(callee.def)][..own_start].contains(&param);
        params.sort_by_key(is_inherited);
        params.into_iter().find_map(|param| {
            let mut constraining = operands
                .iter()
                .filter(|&&(_, ty)| self.collect_generic_params(ty, Walk::Skip).contains(&param));
            constraining.next().filter(|_| constraining.next().is_none()).map(|&(value, _)| value)
        })
    }

    fn find_generic_use_at(&self, span: Span) -> Option<GenericUse> {
        let (db, body) = (self.db, self.body);
        let callee_of = |id| self.results.callees.get(&Node::Expr(id)).copied();
        let call = |callee: Callee, args: &mut dyn Iterator<Item = ExprId>| {
            let inputs = db.signature_of(callee.def)?.instantiate_with_erased(db).inputs(db);
            Some(GenericUse { callee, operands: args.zip(inputs.iter().copied()).collect() })
        };
        (0..).map(ExprId).zip(&body.exprs).find_map(|(id, expr)| match expr.kind {
            ExprKind::Call { callee, ref args } if body[callee].span == span => {
                call(callee_of(callee)?, &mut args.iter().copied())
            }
            ExprKind::MethodCall { receiver, ref method, ref args } if method.span == span => {
                call(callee_of(id)?, &mut [receiver].into_iter().chain(args.iter().copied()))
            }
            ExprKind::Struct(ref record) if expr.span == span => {
                let callee = callee_of(id)?;
                let (adt, variant) = db.variant(callee.def)?;
                let operands = record.fields.iter().filter_map(|field_init| {
                    let field =
                        variant.fields.iter().find(|field| field.name == field_init.name)?;
                    Some((field_init.value, field.ty))
                });
                Some(GenericUse {
                    callee: Callee { def: adt, ..callee },
                    operands: operands.collect(),
                })
            }
            _ => None,
        })
    }

    /// The where-clause of `def` that `goal` instantiates. If normalization has changed the goal so
    /// that none matches, the first clause with the same trait is used.
    fn find_failed_clause(
        &self,
        Callee { def, args }: Callee,
        goal: Predicate,
    ) -> Option<Predicate> {
        let db = self.db;
        let instance =
            |clause: Predicate| self.resolve_vars_if_possible(db.instantiate(clause, &db[args]));
        let self_ty = |goal: Predicate| db.erase_regions(goal).self_ty(db);
        let clauses = db.clauses_of(def).map(|clause| clause.predicate);
        clauses.filter(|clause| clause.def_id(db) == goal.def_id(db)).min_by_key(|&clause| {
            let instance = instance(clause);
            (self_ty(instance) != self_ty(goal), !instance.has_flags(db, TypeFlags::ALIAS))
        })
    }

    /// The type and const parameters in `value`, in order. `in_aliases` selects whether the
    /// arguments of aliases are visited.
    fn collect_generic_params(
        &self,
        value: impl TypeFoldable,
        in_aliases: Walk,
    ) -> Vec<GenericArg> {
        let (db, mut params) = (self.db, Vec::new());
        db.walk(value, TypeFlags::empty(), |arg, _| {
            if arg.as_region().is_none() && db.as_param(arg).is_some() {
                params.push(arg);
            }
            match arg.as_ty().map(|ty| db[ty]) {
                Some(TyKind::Alias(_)) => in_aliases,
                _ => Walk::Descend,
            }
        });
        params
    }
}
