//! `match`, `let` and parameters: the bindings and guards around the tests of `decision_tree`.
//!
//! For `match x { Some(v) if ok(&v) => v, _ => 0 }`:
//!
//! ```text
//! bb0: _2 = discriminant(x);  switchInt(_2) -> [1: bb1, otherwise: bb5]
//! bb1: falseEdge -> [real: bb2, imaginary: bb5]
//! bb2: _3 = &(x as Some).0;  _4 = &fake x;  _5 = ok(&*_3) -> bb3
//! bb3: switchInt(_5) -> [1: bb4, otherwise: bb5]
//! bb4: FakeRead(_4);  v = move (x as Some).0;  _0 = move v
//! bb5: _0 = const 0
//! ```
//!
//! The guard sees `v` through the reference `_3`, so nothing is moved if it fails. The fake borrow
//! `_4` makes it an error for the guard to change which variant `x` is. Each alternative of an
//! or-pattern has its own copy of the guard, because a later one may match where that failed.

mod decision_tree;
mod match_pair;
mod test;

use core_check::Node;
use core_ir::body::{Arm, ExprId, LocalId, PatId, PatKind};
use core_ir::mir::*;
use core_ir::{Mutability, Span, ensure_sufficient_stack};
use smallvec::SmallVec;

use self::decision_tree::{Leaf, TestedPlaces};
use self::match_pair::{MatchedPlace, PatternExtraData};
use super::Builder;
use super::place::PlaceBuilder;
use super::scope::{Exit, ScopeId, SharedLocal};

impl Builder<'_, '_> {
    pub(super) fn lower_match(
        &mut self,
        destination: Place,
        scrutinee: ExprId,
        arms: &[Arm],
        span: Span,
    ) {
        let place = self.lower_scrutinee(scrutinee, arms.iter().map(|arm| arm.pattern));
        if arms.is_empty()
            && let Some(place) = self.try_resolve_place(&place)
        {
            self.push(
                StatementKind::FakeRead(FakeReadCause::ForMatchedPlace, place),
                self.hir[scrutinee].span,
            );
        }
        let flatten =
            |arm: &Arm| (self.flatten_pattern(arm.pattern, place.clone()), arm.guard.is_some());
        let tree = self.lower_match_tree(arms.iter().map(flatten).collect(), None, span);
        let join = self.new_block();
        for (arm, leaves) in arms.iter().zip(tree.branches) {
            self.in_temporary_scope(self.hir[arm.body].span, |this| {
                let scope = Some(this.innermost_scope());
                let locals = this.declare_bindings(arm.pattern, scope);
                match arm.guard {
                    Some(guard) => {
                        this.bind_with_guard(&leaves, &locals, guard, &tree.tested_places)
                    }
                    None => this.bind_leaves(&leaves, &locals, span),
                }
                locals.into_iter().for_each(|local| this.schedule_binding_drop(scope, local));
                this.lower_scoped_into(destination.clone(), arm.body);
            });
            self.goto(join, span);
        }
        self.cfg.current = join;
    }

    /// `let pattern = value` in a condition.
    pub(super) fn lower_let_condition(&mut self, pattern: PatId, value: ExprId, else_exit: Exit) {
        let place = self.lower_scrutinee(value, [pattern]);
        self.bind_pattern(pattern, place, Some(self.innermost_scope()), Some(else_exit));
    }

    /// A `let` statement whose pattern is not a plain binding.
    pub(super) fn lower_let_pattern(
        &mut self,
        pattern: PatId,
        value: ExprId,
        scope: Option<ScopeId>,
        else_exit: Option<Exit>,
    ) {
        let place = self.lower_scrutinee(value, [pattern]);
        if let Some(resolved) = self.try_resolve_place(&place) {
            let is_temporary = !self.is_place_expr(self.expr(value));
            let ascription =
                if is_temporary { Ascription::Invariant } else { Ascription::Covariant };
            self.ascribe_declared_type(resolved, pattern, ascription);
        }
        self.bind_pattern(pattern, place, scope, else_exit);
    }

    /// Binds the parameter `pattern` to the argument `arg`.
    pub(super) fn bind_parameter(&mut self, pattern: PatId, arg: Local) {
        self.schedule_value_drop(self.innermost_scope(), arg);
        self.ascribe_declared_type(arg.into(), pattern, Ascription::Invariant);
        match self.hir[pattern].kind {
            PatKind::Binding { local, by_ref: None, subpattern: None, .. } => {
                self.cfg.local_decls[arg.index()] = self.variable_decl(local);
                self.variables[local.index()].declaration = Some((arg, self.cfg.closure_index));
            }
            _ => self.bind_irrefutable(pattern, arg.into()),
        }
    }

    pub(super) fn bind_irrefutable(&mut self, pattern: PatId, place: Place) {
        let builder = place.projection.into_iter().fold(place.local.into(), PlaceBuilder::project);
        self.bind_pattern(pattern, builder, Some(self.innermost_scope()), None);
    }

    fn bind_pattern(
        &mut self,
        pattern: PatId,
        place: PlaceBuilder,
        scope: Option<ScopeId>,
        else_exit: Option<Exit>,
    ) {
        let span = self.hir[pattern].span;
        let otherwise = else_exit.map(|exit| self.build_exit_block(exit, span));
        let flat = self.flatten_pattern(pattern, place);
        let locals = self.declare_bindings(pattern, scope);
        if flat.match_pairs.is_empty() && otherwise.is_none() {
            self.bind_matched(&flat.extra_data, &locals);
        } else {
            let tree = self.lower_match_tree(vec![(flat, false)], otherwise, span);
            self.bind_leaves(&tree.branches[0], &locals, span);
        }
        locals.into_iter().for_each(|local| self.schedule_binding_drop(scope, local));
    }

    fn lower_scrutinee(
        &mut self,
        id: ExprId,
        patterns: impl IntoIterator<Item = PatId>,
    ) -> PlaceBuilder {
        let is_mutated = self.is_place_expr(self.expr(id))
            && patterns.into_iter().any(|it| self.has_ref_mut(it));
        let place = self.lower_place_builder(
            self.expr(id),
            if is_mutated { Mutability::Mut } else { Mutability::Not },
        );
        match self.try_resolve_place(&place) {
            Some(place) => self.push(StatementKind::PlaceMention(place), self.hir[id].span),
            None => self.cfg.uncaptured_scrutinees.push((place.clone(), self.hir[id].span)),
        }
        place
    }

    /// Only a written `ref mut` makes the scrutinee use `DerefMut`.
    fn has_ref_mut(&self, id: PatId) -> bool {
        let kind = &self.hir[id].kind;
        matches!(kind, PatKind::Binding { by_ref: Some(Mutability::Mut), .. })
            || kind
                .subpatterns()
                .into_iter()
                .any(|it| ensure_sufficient_stack(|| self.has_ref_mut(it)))
    }

    /// Creates a local for each variable of `pattern`, whose storage ends with `scope`. Without a
    /// scope, the variables belong to a constant.
    pub(super) fn declare_bindings(
        &mut self,
        pattern: PatId,
        scope: Option<ScopeId>,
    ) -> SmallVec<Local, 4> {
        let (mut pending, mut locals) = (SmallVec::<PatId, 8>::from([pattern]), SmallVec::new());
        while let Some(id) = pending.pop() {
            match self.hir[id].kind {
                // Every alternative binds the same variables.
                PatKind::Or(ref alternatives) => pending.extend(alternatives.first().copied()),
                ref kind => pending.extend(kind.subpatterns().into_iter().rev()),
            }
            if let PatKind::Binding { local: variable, .. } = self.hir[id].kind {
                let decl = self.variable_decl(variable);
                let local = self.declare_scoped_local(SharedLocal::Variable(variable), decl, scope);
                self.variables[variable.index()].declaration =
                    Some((local, self.cfg.closure_index));
                locals.push(local);
            }
        }
        locals
    }

    pub(super) fn schedule_binding_drop(&mut self, scope: Option<ScopeId>, local: Local) {
        if let Some(scope) = scope {
            self.schedule_value_drop(scope, local);
        }
    }

    /// Starts the storage of `locals`, and enforces the annotations of a pattern that has matched.
    fn enter_matched(&mut self, extra_data: &PatternExtraData, locals: &[Local]) {
        for &local in locals {
            self.push(StatementKind::StorageLive(local), self.cfg.local_decls[local.index()].span);
        }
        for &(MatchedPlace { pattern, ref place }, ascription) in &extra_data.ascriptions {
            if let Some(place) = self.try_resolve_place(place) {
                self.ascribe(place, Node::Pat(pattern), ascription);
            }
        }
    }

    fn bind_matched(&mut self, extra_data: &PatternExtraData, locals: &[Local]) {
        self.enter_matched(extra_data, locals);
        extra_data.bindings.iter().for_each(|binding| self.bind(binding));
    }

    /// Continues where any of `leaves` has matched and bound its variables.
    fn bind_leaves(&mut self, leaves: &[Leaf], locals: &[Local], span: Span) {
        let join = self.new_block();
        for leaf in leaves {
            self.cfg.current = leaf.success_block;
            self.bind_matched(&leaf.extra_data, locals);
            self.goto(join, span);
        }
        self.cfg.current = join;
    }

    /// Continues where any of `leaves` has matched, passed `guard` and bound its variables.
    fn bind_with_guard(
        &mut self,
        leaves: &[Leaf],
        locals: &[Local],
        guard: ExprId,
        tested_places: &TestedPlaces,
    ) {
        let (join, span) = (self.new_block(), self.hir[guard].span);
        self.lower_alternatives(leaves, |this, leaf| {
            this.cfg.current = leaf.success_block;
            this.enter_matched(&leaf.extra_data, locals);
            let exit = Exit { scope: this.innermost_scope(), target: leaf.otherwise_block };
            let bindings = &leaf.extra_data.bindings;
            this.lower_guard(guard, bindings, tested_places, exit);
            let by_value =
                |it: &&MatchedPlace| !this.results.by_ref_bindings.contains_key(&it.pattern);
            Vec::from_iter(bindings.iter().filter(by_value))
                .into_iter()
                .for_each(|it| this.bind(it));
            this.goto(join, span);
        });
        self.cfg.current = join;
    }

    /// Continues if `guard` is true, and otherwise takes `exit`.
    fn lower_guard(
        &mut self,
        guard: ExprId,
        bindings: &[MatchedPlace],
        tested_places: &TestedPlaces,
        exit: Exit,
    ) {
        let span = self.hir[guard].span;
        let references: SmallVec<_, 4> =
            bindings.iter().filter_map(|it| self.bind_for_guard(it)).collect();
        let fake_borrows: SmallVec<_, 4> =
            tested_places.iter().map(|it| self.borrow_fake(it, span)).collect();
        for &(id, reference) in &references {
            self.variables[id.index()].ref_for_guard = Some(reference);
        }
        self.lower_condition(guard, exit);
        for temp in fake_borrows {
            self.push(StatementKind::FakeRead(FakeReadCause::ForMatchGuard, temp.into()), span);
        }
        for (id, reference) in references {
            self.variables[id.index()].ref_for_guard = None;
            self.push(
                StatementKind::FakeRead(FakeReadCause::ForGuardBinding, reference.into()),
                span,
            );
        }
    }

    fn borrow_fake(&mut self, place: &Place, span: Span) -> Local {
        let base_ty = self.cfg.local_decls[place.local.index()].ty;
        let ty = place.projection.iter().fold(base_ty, |ty, it| it.project_ty(self.db, ty));
        let temp = self.new_local(self.ref_ty(ty, Mutability::Not), LocalInfo::FakeBorrow, span);
        self.push_assign(temp.into(), Rvalue::Ref(BorrowKind::Fake, place.clone()), span);
        temp
    }

    /// Creates the shared reference through which a guard sees the variable of `binding`. Only a
    /// by-reference binding is bound before the guard.
    fn bind_for_guard(&mut self, binding: &MatchedPlace) -> Option<(LocalId, Local)> {
        let span = self.hir[binding.pattern].span;
        let PatKind::Binding { local: id, .. } = self.hir[binding.pattern].kind else {
            return None;
        };
        let referent = if self.results.by_ref_bindings.contains_key(&binding.pattern) {
            self.bind(binding);
            self.variable_place(id)
        } else {
            binding.place.clone()
        };
        let ty = self.ref_ty(self.results.local_types[id.index()], Mutability::Not);
        let reference =
            self.new_local(ty, LocalInfo::RefForGuard { name: self.hir[id].name }, span);
        let borrow = Rvalue::Ref(BorrowKind::Shared, self.resolve_place(&referent, span));
        self.push_assign(reference.into(), borrow, span);
        Some((id, reference))
    }

    fn bind(&mut self, binding: &MatchedPlace) {
        let (id, span) = (binding.pattern, self.hir[binding.pattern].span);
        let (source, ty) =
            (self.resolve_place(&binding.place, span), self.results.pat_types[id.index()]);
        let value = match self.results.by_ref_bindings.get(&id) {
            Some(&mutability) => Rvalue::Ref(mutability.into(), source),
            None => Rvalue::Use(self.consume(source, ty)),
        };
        match self.hir[id].kind {
            PatKind::Binding { local, .. } => {
                let variable = self.variable_place(local);
                let variable = self.resolve_place(&variable, span);
                self.push_assign(variable, value, span);
            }
            PatKind::Place(target) => {
                let temp = self.assign_temp(ty, value, span);
                self.cfg.destructured_values.push((target, temp));
            }
            _ => {}
        }
    }
}
