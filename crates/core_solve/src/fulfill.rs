//! The pending obligations of a type checker. Each is re-evaluated only when one of the variables
//! that it is stalled on changes.

use std::collections::VecDeque;

use core_ir::{
    Db, InferVarId, InferVarKind, Predicate, PredicateKind, Region, Symbol, TyKind, TypeFlags,
    TypeFoldable, Walk,
};
use smallvec::SmallVec;

use crate::{Certainty, InferCtxt, NoSolution, Snapshot, as_var};

/// A goal that has overflowed this many times is stashed until `FulfillmentCtxt::finish`. One
/// overflow is common while its types are still variables; more means that they grow with each
/// evaluation.
const OVERFLOWS_BEFORE_STASH: u8 = 4;

/// A goal, with the type checker's record of why it must hold.
#[derive(Clone, Copy, Debug)]
pub struct Obligation<C> {
    pub goal: Predicate,
    pub cause: C,
}

/// An obligation that does not hold.
#[derive(Clone, Copy, Debug)]
pub struct FulfillmentError<C> {
    pub obligation: Obligation<C>,
    pub kind: FulfillmentErrorKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FulfillmentErrorKind {
    NoSolution,
    /// It holds for some lifetimes, but must for all. rustc's borrow checker reports these.
    NotGeneralEnough,
}

/// The obligations of one inference table. It must not run inside a snapshot that is rolled back.
pub struct FulfillmentCtxt<C> {
    pending: Vec<PendingObligation<C>>,
    ready: VecDeque<usize>,
    /// For each variable, the indices of the obligations stalled on it.
    watchers: Vec<SmallVec<u32, 4>>,
    /// The point in the undo log up to which bindings have been processed.
    processed: Snapshot,
    /// The errors so far, which the type checker drains.
    pub errors: Vec<FulfillmentError<C>>,
    /// The reason why the first unknown goal with inference variables was unknown. rustc may infer
    /// those variables from it, so later errors may be false.
    pub lost_inference_reason: Option<Symbol>,
}

struct PendingObligation<C> {
    obligation: Obligation<C>,
    state: ObligationState,
    overflow_count: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ObligationState {
    Ready,
    Stalled(Certainty),
    Done,
}

impl<C: Copy> FulfillmentCtxt<C> {
    pub fn new(infer: &InferCtxt<'_>) -> Self {
        let seen = infer.table.snapshot();
        Self {
            pending: Vec::new(),
            ready: VecDeque::new(),
            watchers: Vec::new(),
            processed: seen,
            errors: Vec::new(),
            lost_inference_reason: None,
        }
    }

    /// Normalizes and registers `goal`, after the goals pending in the inference table.
    pub fn register_obligation(&mut self, infer: &mut InferCtxt<'_>, goal: Predicate, cause: C) {
        let goal = infer.normalize_goal(goal, crate::GoalSource::Root);
        self.register_deferred_goals(infer, cause);
        self.push_obligation(Obligation { goal, cause });
    }

    /// Registers the goals that unification and normalization added to the inference table.
    #[inline]
    pub fn register_deferred_goals(&mut self, infer: &mut InferCtxt<'_>, cause: C) {
        infer
            .table
            .goals
            .drain(..)
            .for_each(|goal| self.push_obligation(Obligation { goal, cause }));
    }

    fn push_obligation(&mut self, obligation: Obligation<C>) {
        self.ready.push_back(self.pending.len());
        self.pending.push(PendingObligation {
            obligation,
            state: ObligationState::Ready,
            overflow_count: 0,
        });
    }

    /// Evaluates new obligations and those whose variables have changed, until there are none. It
    /// takes constant time if nothing has changed.
    pub fn select_where_possible(&mut self, infer: &mut InferCtxt<'_>) {
        loop {
            self.requeue_changed(infer);
            if self.ready.is_empty() {
                return;
            }
            while let Some(next) = self.ready.pop_front() {
                self.evaluate_obligation(infer, next);
            }
        }
    }

    /// Evaluates every pending obligation once more, and drains those that remain undecided.
    pub fn finish(&mut self, infer: &mut InferCtxt<'_>) -> Vec<(Obligation<C>, Certainty)> {
        self.select_where_possible(infer);
        for (index, pending) in self.pending.iter_mut().enumerate() {
            if pending.state != ObligationState::Done {
                pending.state = ObligationState::Ready;
                self.ready.push_back(index);
            }
        }
        self.select_where_possible(infer);
        self.watchers.clear();
        let undecided =
            self.pending.drain(..).filter_map(|PendingObligation { obligation, state, .. }| {
                let ObligationState::Stalled(certainty) = state else { return None };
                let goal = infer.table.resolve(infer.db, obligation.goal);
                Some((Obligation { goal, ..obligation }, certainty))
            });
        undecided.collect()
    }

    /// The obligations stalled on `var`, as of the last `select_where_possible`. A goal whose self
    /// type is a variable is stalled on that variable alone.
    pub fn obligations_stalled_on(&self, var: InferVarId) -> impl Iterator<Item = Obligation<C>> {
        let watchers = self.watchers.get(var.index()).into_iter().flatten();
        let pending = watchers.map(|&index| &self.pending[index as usize]);
        pending
            .filter(|pending| pending.state != ObligationState::Done)
            .map(|pending| pending.obligation)
    }

    /// All pending obligations.
    pub fn pending_obligations(&self) -> impl Iterator<Item = Obligation<C>> {
        self.pending
            .iter()
            .filter(|pending| pending.state != ObligationState::Done)
            .map(|pending| pending.obligation)
    }

    fn requeue_changed(&mut self, infer: &InferCtxt<'_>) {
        for var in infer.table.vars_bound_since(self.processed) {
            for index in self.watchers.get_mut(var.index()).map(std::mem::take).unwrap_or_default()
            {
                let pending = &mut self.pending[index as usize];
                if matches!(pending.state, ObligationState::Stalled(_))
                    && pending.overflow_count < OVERFLOWS_BEFORE_STASH
                {
                    pending.state = ObligationState::Ready;
                    self.ready.push_back(index as usize);
                }
            }
        }
        self.processed = infer.table.snapshot();
    }

    fn evaluate_obligation(&mut self, infer: &mut InferCtxt<'_>, index: usize) {
        let db = infer.db;
        let Obligation { goal, cause } = self.pending[index].obligation;
        let obligation = Obligation { goal: infer.table.resolve(db, goal), cause };
        let snapshot = infer.table.snapshot();
        let result = infer.evaluate_goal(obligation.goal);
        let is_leak =
            |constraint: &crate::OutlivesConstraint| constraint.long == Region::LEAKED.into();
        let state = match result {
            Err(NoSolution) => {
                infer.table.rollback_to(snapshot);
                self.errors
                    .push(FulfillmentError { obligation, kind: FulfillmentErrorKind::NoSolution });
                ObligationState::Done
            }
            Ok(Certainty::Yes)
                if infer.table.constraints[snapshot.constraints..].iter().any(is_leak) =>
            {
                infer.table.constraints.retain(|constraint| !is_leak(constraint));
                self.errors.push(FulfillmentError {
                    obligation,
                    kind: FulfillmentErrorKind::NotGeneralEnough,
                });
                ObligationState::Done
            }
            Ok(Certainty::Yes) => ObligationState::Done,
            Ok(certainty) => {
                if let Certainty::Unknown(reason) = certainty
                    && obligation.goal.has_flags(db, TypeFlags::TY_INFER)
                {
                    self.lost_inference_reason.get_or_insert(reason);
                }
                // Watch the goal as it was before evaluation, so that it is requeued if it bound
                // its own variables.
                self.watch_vars(infer, obligation.goal, index);
                ObligationState::Stalled(certainty)
            }
        };
        let overflow_count = self.pending[index]
            .overflow_count
            .saturating_add((result == Ok(Certainty::Overflow)).into());
        self.pending[index] = PendingObligation { obligation, state, overflow_count };
        self.register_deferred_goals(infer, cause);
    }

    fn watch_vars(&mut self, infer: &InferCtxt<'_>, goal: Predicate, index: usize) {
        let db = infer.db;
        let mut add = |var: InferVarId| {
            if self.watchers.len() <= var.index() {
                self.watchers.resize_with(infer.table.var_count(), SmallVec::new);
            }
            let watchers = &mut self.watchers[var.index()];
            if watchers.last() != Some(&(index as u32)) {
                watchers.push(index as u32);
            }
        };
        match self_ty_var(db, goal) {
            Some(var) if infer.table.opaque_types.is_empty() => add(var),
            _ => db.walk(goal, TypeFlags::TY_INFER, |arg, _| {
                as_var(db, arg).into_iter().for_each(&mut add);
                Walk::Descend
            }),
        }
    }
}

/// The self type of `goal` if that is a type variable, which blocks candidate selection.
fn self_ty_var(db: &Db, goal: Predicate) -> Option<InferVarId> {
    let is_selected = matches!(db[goal], PredicateKind::Trait(_) | PredicateKind::Projection(..));
    match db[goal.self_ty(db).filter(|_| is_selected)?] {
        TyKind::Infer(var, InferVarKind::General) => Some(var),
        _ => None,
    }
}
