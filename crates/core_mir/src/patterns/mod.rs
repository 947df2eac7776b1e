//! The checks of patterns that need their types: exhaustiveness and refutability, empty ranges, and
//! conflicting bindings in `@` patterns.

mod bindings;
mod constants;
mod constructors;
mod coverage;
mod diagnostics;
mod exhaustiveness;
mod lower;
mod scalars;

use core_check::{Adjust, Node, TypeckResults};
use core_ir::body::{Arm, Body, ExprId, ExprKind, PatId, PatKind, Path, Statement};
use core_ir::{Db, DefId, Diagnostic, ItemKind, Ty, Variant};
use ra_ap_rustc_pattern_analysis::usefulness::PlaceValidity;

use self::constants::{PatternConsts, evaluate_pattern_consts};
use self::diagnostics::PatternSource;
use crate::type_queries::{TypeQueries, is_union};

/// Checks every pattern of `body`, which must be free of type errors.
pub fn check_patterns(
    types: &mut TypeQueries<'_>,
    body: &Body,
    results: &TypeckResults,
) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    let consts = &evaluate_pattern_consts(types, body, results, &mut diagnostics);
    let typed = TypedBody { db: types.db, body, results, consts };
    let mut checker = PatternChecker { types, typed, diagnostics };
    for (id, pat) in (0..).map(PatId).zip(&body.pats) {
        match pat.kind {
            PatKind::Binding { subpattern: Some(subpattern), .. } => {
                checker.check_binding_conflicts(id, subpattern);
            }
            PatKind::Range { start, end, is_inclusive } => {
                checker.check_range(id, start, end, is_inclusive);
            }
            _ => {}
        }
    }
    checker.check_params(&body.params, PatternSource::FunctionParam);
    body.exprs.iter().for_each(|expr| checker.check_expr(&expr.kind));
    checker.diagnostics
}

struct PatternChecker<'a, 'db> {
    types: &'a mut TypeQueries<'db>,
    typed: TypedBody<'a>,
    diagnostics: Vec<Diagnostic>,
}

impl PatternChecker<'_, '_> {
    fn check_expr(&mut self, kind: &ExprKind) {
        match *kind {
            ExprKind::Match { scrutinee, ref arms } => self.check_match(scrutinee, arms),
            ExprKind::Closure(ref closure) => {
                self.check_params(&closure.params, PatternSource::ClosureParam);
            }
            ExprKind::For { pattern, .. } => {
                self.check_irrefutable(pattern, None, PatternSource::ForLoop);
            }
            ExprKind::Destructure { pattern, value } => {
                self.check_irrefutable(pattern, Some(value), PatternSource::Assignment);
            }
            ExprKind::Block(ref block) => {
                for statement in &block.statements {
                    if let Statement::Let { pattern, value, else_branch: None, .. } = *statement {
                        self.check_irrefutable(pattern, value, PatternSource::Let);
                    }
                }
            }
            _ => {}
        }
    }

    fn check_params(&mut self, params: &[PatId], source: PatternSource) {
        params.iter().for_each(|&param| self.check_irrefutable(param, None, source));
    }

    fn check_irrefutable(&mut self, pattern: PatId, value: Option<ExprId>, source: PatternSource) {
        if self.is_trivially_irrefutable(pattern) {
            return;
        }
        let typed = self.typed;
        let (ty, span) = (typed.matched_ty(pattern), typed.body[pattern].span);
        let validity = value.map_or(PlaceValidity::ValidOnly, |value| typed.place_validity(value));
        match self.find_missing_patterns(&[pattern], ty, validity) {
            Ok(None) => {}
            Ok(Some(missing)) => self.diagnostics.push(missing.into_refutable_error(source, span)),
            Err(_) => self.diagnostics.push(diagnostics::complexity_error(span)),
        }
    }

    fn check_match(&mut self, scrutinee: ExprId, arms: &[Arm]) {
        let unguarded = || arms.iter().filter(|arm| arm.guard.is_none()).map(|arm| arm.pattern);
        if unguarded().rev().any(|pattern| self.is_trivially_irrefutable(pattern)) {
            return;
        }
        let patterns: Vec<PatId> = unguarded().collect();
        if self.is_trivially_exhaustive(&patterns) {
            return;
        }
        let typed = self.typed;
        let ty = match arms.first() {
            Some(arm) => typed.matched_ty(arm.pattern),
            None => typed.results.expr_types[scrutinee.index()],
        };
        let (span, has_guard) = (typed.body[scrutinee].span, patterns.len() < arms.len());
        match self.find_missing_patterns(&patterns, ty, typed.place_validity(scrutinee)) {
            Ok(None) => {}
            Ok(Some(missing)) => self.diagnostics.push(missing.into_match_error(has_guard, span)),
            Err(_) => self.diagnostics.push(diagnostics::complexity_error(span)),
        }
    }
}

/// A body with its types.
#[derive(Clone, Copy)]
struct TypedBody<'a> {
    db: &'a Db,
    body: &'a Body,
    results: &'a TypeckResults,
    consts: &'a PatternConsts,
}

impl<'a> TypedBody<'a> {
    /// The reference types that `pattern` implicitly dereferences, outermost first.
    fn pat_adjustments(self, pattern: PatId) -> &'a [Ty] {
        self.results.pat_adjustments.get(&pattern).map_or(&[], |types| types)
    }

    /// The type that `pattern` matches, before its implicit dereferences.
    fn matched_ty(self, pattern: PatId) -> Ty {
        let outermost = self.pat_adjustments(pattern).first();
        *outermost.unwrap_or(&self.results.pat_types[pattern.index()])
    }

    /// The ADT and the variant that `pattern` names.
    fn resolved_variant(self, pattern: PatId) -> Option<(DefId, &'a Variant)> {
        self.db.variant(self.results.callees.get(&Node::Pat(pattern))?.def)
    }

    /// Whether the place that `expr` evaluates to is known to hold a valid value. One behind a
    /// pointer or in a union is not, so a match on it cannot omit the arms for empty types.
    fn place_validity(self, mut expr: ExprId) -> PlaceValidity {
        let Self { db, body, results, .. } = self;
        let is_valid = loop {
            if let Some(last) = results.expr_adjustments(expr).last() {
                break !matches!(last.kind, Adjust::Deref | Adjust::OverloadedDeref);
            }
            match body[expr].kind {
                ExprKind::Deref(_) => break false,
                ExprKind::Field { base, .. } if is_union(db, results.expr_ty_adjusted(base)) => {
                    break false;
                }
                ExprKind::Index { .. } if results.overloaded.contains_key(&expr) => break false,
                ExprKind::Field { base, .. } | ExprKind::Index { base, .. } => expr = base,
                // A static is accessed through its address.
                ExprKind::Path(Path::Item(def, _)) => {
                    break !matches!(db[def].kind, ItemKind::Static(..));
                }
                _ => break true,
            }
        };
        PlaceValidity::from_bool(is_valid)
    }
}
