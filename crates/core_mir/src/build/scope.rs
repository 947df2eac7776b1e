//! Drop scopes, and the lifetimes of temporaries.
//!
//! The drops of all open scopes form one stack. Leaving a scope normally emits its drops in line.
//! `break`, `?` and a failed condition jump to a chain of drop blocks instead. Each entry caches its
//! block for each jump target, so that a thousand `?`s share one chain.

use core_ir::body::{ExprId, ExprKind, LocalId, PatId, PatKind, Path};
use core_ir::mir::{
    BasicBlock, Local, LocalDecl, LocalInfo, Operand, Place, StatementKind, TerminatorKind,
};
use core_ir::{Span, Ty, TyKind, ensure_sufficient_stack};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Builder;

/// The depth of an open scope.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) struct ScopeId(usize);

impl ScopeId {
    pub(super) const OUTERMOST: Self = Self(0);
}

#[derive(Default)]
pub(super) struct Scopes {
    drops: Vec<ScheduledDrop>,
    /// For each open scope, the index of its first entry in `drops`.
    starts: Vec<usize>,
    /// Where temporaries are dropped, unless their lifetime is extended.
    pub(super) temporary_scope: ScopeId,
    /// Set while [`Builder::lower_alternatives`] runs.
    shared_locals: Option<FxHashMap<SharedLocal, Local>>,
}

/// Identifies a variable or a temporary across the copies of a match guard.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SharedLocal {
    Variable(LocalId),
    /// The adjustments of one expression can need temporaries of several types.
    Temporary(ExprId, Ty),
}

struct ScheduledDrop {
    local: Local,
    kind: DropKind,
    /// For each jump target, the block that runs this drop and those below it, and then jumps.
    exit_blocks: SmallVec<(BasicBlock, BasicBlock), 1>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DropKind {
    Value,
    Storage,
}

/// A jump that leaves `scope` and every scope inside it.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) scope: ScopeId,
    pub(super) target: BasicBlock,
}

/// A loop or a labelled block.
pub(super) struct BreakableScope {
    pub(super) expr: ExprId,
    pub(super) destination: Place,
    pub(super) break_exit: Exit,
    pub(super) continue_exit: Option<Exit>,
}

/// The last character of `span`, where the values of its scope are dropped.
pub(super) fn end_point(span: Span) -> Span {
    Span { start: span.end.saturating_sub(1).max(span.start), ..span }
}

impl Builder<'_, '_> {
    pub(super) fn innermost_scope(&self) -> ScopeId {
        ScopeId(self.cfg.scopes.starts.len() - 1)
    }

    /// A jump to a new block, out of all scopes that are opened from now on.
    pub(super) fn new_exit(&mut self) -> Exit {
        Exit { scope: ScopeId(self.cfg.scopes.starts.len()), target: self.new_block() }
    }

    pub(super) fn push_scope(&mut self) -> ScopeId {
        self.cfg.scopes.starts.push(self.cfg.scopes.drops.len());
        self.innermost_scope()
    }

    /// Runs `lower` in a new scope, and then closes that and any scope that `lower` left open.
    pub(super) fn in_scope<T>(&mut self, span: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let ScopeId(depth) = self.push_scope();
        let result = lower(self);
        let start = self.cfg.scopes.starts[depth];
        while self.cfg.scopes.drops.len() > start
            && let Some(ScheduledDrop { local, kind, .. }) = self.cfg.scopes.drops.pop()
        {
            self.emit_drop(local, kind, end_point(span));
        }
        self.cfg.scopes.starts.truncate(depth);
        result
    }

    /// The same for a scope that also drops the temporaries created in it.
    pub(super) fn in_temporary_scope<T>(
        &mut self,
        span: Span,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.cfg.scopes.temporary_scope;
        let result = self.in_scope(span, |this| {
            this.cfg.scopes.temporary_scope = this.innermost_scope();
            lower(this)
        });
        self.cfg.scopes.temporary_scope = outer;
        result
    }

    /// Runs `lower` as if `scope` and the scopes inside it were closed, as they are in the `else`
    /// block of a `let`.
    pub(super) fn without_scopes_from(
        &mut self,
        ScopeId(depth): ScopeId,
        lower: impl FnOnce(&mut Self),
    ) {
        let scopes = &mut self.cfg.scopes;
        let (old_start, starts) = (scopes.starts[depth], scopes.starts.split_off(depth));
        let mut drops = scopes.drops.split_off(old_start);
        lower(self);
        let scopes = &mut self.cfg.scopes;
        let new_start = scopes.drops.len();
        scopes.starts.extend(starts.iter().map(|start| start - old_start + new_start));
        drops.iter_mut().for_each(|drop| drop.exit_blocks.clear());
        scopes.drops.append(&mut drops);
    }

    /// Runs `lower` on each of `alternatives`. The control flow of all of them continues in one block,
    /// so they declare the same locals, and the drops that the last one schedules serve them all.
    pub(super) fn lower_alternatives<T>(
        &mut self,
        alternatives: &[T],
        mut lower: impl FnMut(&mut Self, &T),
    ) {
        let (drop_count, depth) = (self.cfg.scopes.drops.len(), self.cfg.scopes.starts.len());
        let is_outermost = self.cfg.scopes.shared_locals.is_none();
        if alternatives.len() > 1 {
            self.cfg.scopes.shared_locals.get_or_insert_default();
        }
        for alternative in alternatives {
            self.cfg.scopes.drops.truncate(drop_count);
            self.cfg.scopes.starts.truncate(depth);
            lower(self, alternative);
        }
        self.cfg.scopes.shared_locals.take_if(|_| is_outermost);
    }

    /// Creates a local whose storage ends with `scope`. Without a scope, it belongs to a constant.
    pub(super) fn declare_scoped_local(
        &mut self,
        key: SharedLocal,
        decl: LocalDecl,
        scope: Option<ScopeId>,
    ) -> Local {
        let fresh = Local::new(self.cfg.local_decls.len());
        let shared = self.cfg.scopes.shared_locals.as_mut().filter(|_| scope.is_some());
        let local = shared.map_or(fresh, |locals| *locals.entry(key).or_insert(fresh));
        if local == fresh {
            let info = if scope.is_some() { decl.info } else { LocalInfo::Promoted };
            self.cfg.local_decls.push(LocalDecl { info, ..decl });
        }
        if let Some(scope) = scope {
            self.schedule_storage_dead(scope, local);
        }
        local
    }

    pub(super) fn schedule_value_drop(&mut self, scope: ScopeId, local: Local) {
        if self.types.needs_drop(self.cfg.local_decls[local.index()].ty) {
            self.schedule_drop(scope, local, DropKind::Value);
        }
    }

    pub(super) fn schedule_storage_dead(&mut self, scope: ScopeId, local: Local) {
        self.schedule_drop(scope, local, DropKind::Storage);
    }

    fn schedule_drop(&mut self, ScopeId(depth): ScopeId, local: Local, kind: DropKind) {
        let Scopes { drops, starts, .. } = &mut self.cfg.scopes;
        let index = starts.get(depth + 1).copied().unwrap_or(drops.len());
        // The cached chains of inner scopes would skip the new entry.
        drops[index..].iter_mut().for_each(|inner| inner.exit_blocks.clear());
        drops.insert(index, ScheduledDrop { local, kind, exit_blocks: SmallVec::new() });
        starts[depth + 1..].iter_mut().for_each(|start| *start += 1);
    }

    /// Cancels the drops of the temporaries that `operands` move. That only keeps the MIR small:
    /// dropping a moved value does nothing.
    pub(super) fn forget_moved_operands(&mut self, operands: &[Operand]) {
        let Scopes { drops, starts, .. } = &mut self.cfg.scopes;
        let start = starts.last().copied().unwrap_or_default();
        for operand in operands.iter().rev() {
            if let Operand::Move(place) = operand
                && drops.len() > start
            {
                drops.pop_if(|drop| {
                    drop.kind == DropKind::Value && place.as_local() == Some(drop.local)
                });
            }
        }
    }

    fn emit_drop(&mut self, local: Local, kind: DropKind, span: Span) {
        match kind {
            DropKind::Storage => self.push(StatementKind::StorageDead(local), span),
            DropKind::Value => self.terminate_with(span, |target| TerminatorKind::Drop {
                place: local.into(),
                target,
                is_replace: false,
            }),
        }
    }

    /// Returns a block that runs the drops of the scopes that `exit` leaves, and then takes it.
    pub(super) fn build_exit_block(&mut self, exit: Exit, span: Span) -> BasicBlock {
        let Scopes { drops, starts, .. } = &self.cfg.scopes;
        let start = starts.get(exit.scope.0).copied().unwrap_or(drops.len());
        let cached = (start..drops.len()).rev().find_map(|index| {
            let entry = drops[index].exit_blocks.iter().find(|entry| entry.0 == exit.target)?;
            Some((index + 1, entry.1))
        });
        let (first_uncached, mut next) = cached.unwrap_or((start, exit.target));
        let resume = self.cfg.current;
        for index in first_uncached..drops.len() {
            let block = self.new_block();
            self.cfg.current = block;
            let drop = &mut self.cfg.scopes.drops[index];
            drop.exit_blocks.push((exit.target, block));
            let (local, kind) = (drop.local, drop.kind);
            self.emit_drop(local, kind, span);
            self.goto(next, span);
            next = block;
        }
        self.cfg.current = resume;
        next
    }

    /// Takes `exit`, and continues in an unreachable block.
    pub(super) fn take_exit(&mut self, exit: Exit, span: Span) {
        let target = self.build_exit_block(exit, span);
        self.terminate_with(span, |_| TerminatorKind::Goto { target });
    }

    pub(super) fn take_return_exit(&mut self, span: Span) {
        self.take_exit(Exit { scope: ScopeId::OUTERMOST, target: self.cfg.return_block }, span);
    }

    /// Extends the temporaries of the initializer `value` of a `let` with the pattern `pattern`.
    pub(super) fn extend_let_temporaries(
        &mut self,
        pattern: PatId,
        value: ExprId,
        scope: Option<ScopeId>,
    ) {
        self.extend_temporaries(value, scope);
        if self.is_extending_pattern(pattern) {
            self.extend_place_base(value, scope);
        }
    }

    /// Gives `scope` to the operands of the borrows in the extending expression `id`, as in
    /// `let pair = (&temp(), 1);`.
    pub(super) fn extend_temporaries(&mut self, id: ExprId, scope: Option<ScopeId>) {
        let (db, hir, results) = (self.db, self.hir, self.results);
        let mut extend = |id| ensure_sufficient_stack(|| self.extend_temporaries(id, scope));
        match &hir[id].kind {
            &ExprKind::Borrow(_, operand) | &ExprKind::RawBorrow(_, operand) => {
                extend(operand);
                self.extend_place_base(operand, scope);
            }
            ExprKind::FormatArgs(args) => {
                args.iter().for_each(|arg| extend(arg.value));
                args.iter().for_each(|arg| self.extend_place_base(arg.value, scope));
                self.extended_temporaries.insert(id, scope);
            }
            ExprKind::Tuple(fields) | ExprKind::Array(fields) => {
                fields.iter().copied().for_each(extend)
            }
            ExprKind::Struct(literal) => {
                literal.fields.iter().for_each(|field| extend(field.value))
            }
            &ExprKind::Range { start, end, is_inclusive } if !is_inclusive || start.is_none() => {
                start.into_iter().chain(end).for_each(extend);
            }
            &ExprKind::Cast(operand, _) => extend(operand),
            ExprKind::Block(block) => {
                block.tail.into_iter().for_each(extend);
                // A `super let` looks up the scope of its block.
                self.extended_temporaries.insert(id, scope);
            }
            &ExprKind::If { then_branch, else_branch, .. } => {
                [then_branch].into_iter().chain(else_branch).for_each(extend);
            }
            ExprKind::Match { arms, .. } => arms.iter().for_each(|arm| extend(arm.body)),
            ExprKind::Call { callee, args }
                if let TyKind::FnDef(def, _) = db[results.expr_types[callee.index()]]
                    && db.variant(def).is_some()
                    && matches!(&hir[*callee].kind, ExprKind::Path(path) if !matches!(path, Path::Local(_))) =>
            {
                args.iter().copied().for_each(extend);
            }
            _ => {}
        }
    }

    /// Gives `scope` to the temporary that the place expression `id` is part of.
    fn extend_place_base(&mut self, mut id: ExprId, scope: Option<ScopeId>) {
        loop {
            self.extended_temporaries.insert(id, scope);
            id = match self.hir[id].kind {
                ExprKind::Field { base, .. }
                | ExprKind::Index { base, .. }
                | ExprKind::Deref(base)
                | ExprKind::Borrow(_, base)
                | ExprKind::RawBorrow(_, base) => base,
                _ => return,
            };
        }
    }

    /// Whether `id` has a `ref` binding that is not behind a reference pattern.
    fn is_extending_pattern(&self, id: PatId) -> bool {
        match self.hir[id].kind {
            PatKind::Binding { by_ref, .. } => by_ref.is_some(),
            PatKind::Ref(..) => false,
            ref kind => {
                let mut subpatterns = kind.subpatterns().into_iter();
                subpatterns.any(|it| ensure_sufficient_stack(|| self.is_extending_pattern(it)))
            }
        }
    }
}
