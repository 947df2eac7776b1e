//! Reports the obligations that failed, or that inference left undecided.

use core_ir::{
    ConstKind, Diagnostic, DiagnosticKind, Predicate, PredicateKind, Span, Ty, TypeFlags,
    TypeFoldable, Walk,
};
use core_solve::{Certainty, FulfillmentErrorKind, Obligation, elaborate};
use core_wfcheck::error_reporting;

use super::FnCtxt;

impl FnCtxt<'_> {
    /// Reports the failed obligations, and then those that are still ambiguous.
    pub(super) fn report_fulfillment_errors(&mut self) {
        let mut undecided = self.fulfillment_cx.finish(&mut self.infcx);
        self.report_failed_obligations();
        let owner = self.body.return_type_span.unwrap_or(self.db[self.body.owner].span);
        undecided.iter_mut().for_each(|(it, certainty)| self.narrow_to_leaf_goal(it, *certainty));
        undecided.sort_by_key(|(it, _)| (self.ambiguity_rank(*it), it.cause == owner));
        let cause = undecided.iter().find_map(|&(it, certainty)| {
            Some((self.unknown_cause_of_ambiguity(it.goal, certainty)?, it.cause))
        });
        cause.into_iter().for_each(|(reason, span)| self.report_unsupported(reason, span));
        for (obligation, certainty) in undecided {
            self.report_undecided_obligation(obligation, certainty);
        }
        self.report_unsupported(self.infcx.table.certainty, self.db[self.body.owner].span);
    }

    pub(super) fn report_cannot_infer(&mut self, span: Span) -> Ty {
        // A failed obligation may be the cause. Report it while its variables are still unresolved.
        self.report_failed_obligations();
        for goal in self
            .fulfillment_cx
            .pending_obligations()
            .map(|it| self.resolve_vars_if_possible(it.goal))
            .collect::<Vec<_>>()
        {
            let certainty = self.infcx.probe_all([goal]).ok();
            if let Some(reason) =
                certainty.and_then(|certainty| self.unknown_cause_of_ambiguity(goal, certainty))
            {
                self.report_unsupported(reason, span);
            }
        }
        if self.has_errors() {
            self.error_ty()
        } else {
            self.emit_error("E0282", "type annotations needed", span)
        }
    }

    fn report_failed_obligations(&mut self) {
        let mut failures = std::mem::take(&mut self.fulfillment_cx.errors);
        // Report a higher-ranked projection mismatch first: it is more specific than its trait
        // bound.
        failures.sort_by_key(|failure| {
            !matches!(self.db[failure.obligation.goal], PredicateKind::Projection(_, value)
                if failure.kind == FulfillmentErrorKind::NotGeneralEnough && value.has_escaping_regions(self.db))
        });
        for failure in failures {
            let Obligation { goal, cause: span } = failure.obligation;
            // Test before resolving: a variable that was unified with the error type after the goal
            // failed does not suppress the error.
            let is_suppressed = goal.has_flags(self.db, TypeFlags::UNKNOWN);
            let goal = self.resolve_vars_if_possible(goal);
            if !is_suppressed && !self.is_duplicate_failure(goal, span) {
                self.deferred.reported_failures.push((span, goal));
                let mut diagnostic = error_reporting::unsatisfied_goal_error(
                    &mut self.infcx,
                    goal,
                    failure.kind,
                    span,
                );
                diagnostic.span = self.adjust_error_span(goal, &diagnostic);
                let diagnostic = self.add_bound_suggestion(goal, diagnostic);
                self.emit_diagnostic(diagnostic);
            }
        }
    }

    /// Whether `goal` fails for the same reason as one that is reported at `span`. A bound fails
    /// together with its supertraits and projections, as do the uses of one invalid type.
    fn is_duplicate_failure(&self, goal: Predicate, span: Span) -> bool {
        let db = self.db;
        let trait_of = |goal: Predicate| db.trait_of(goal.def_id(db)?);
        let implies = |a, b| elaborate(db, [a]).into_iter().any(|it| trait_of(it) == trait_of(b));
        self.deferred.reported_failures.iter().any(|&(reported_span, reported)| {
            reported_span == span
                && reported.self_ty(db) == goal.self_ty(db)
                && (reported.as_trait(db).is_none()
                    || implies(reported, goal)
                    || implies(goal, reported))
        })
    }

    fn report_undecided_obligation(
        &mut self,
        Obligation { goal, cause: span }: Obligation<Span>,
        certainty: Certainty,
    ) {
        let db = self.db;
        match certainty {
            Certainty::Unknown(_) | Certainty::Error(_) => {}
            _ if self.references_error(goal) => {}
            Certainty::Ambiguous
                if !goal.has_flags(db, TypeFlags::TY_INFER)
                    && self.has_unresolved_hidden_type(goal) =>
            {
                self.report_cannot_infer(span);
            }
            // The hidden types of other bodies do not depend on the errors in this one.
            Certainty::Ambiguous
                if goal.has_flags(db, TypeFlags::OPAQUE)
                    && !goal.has_flags(db, TypeFlags::TY_INFER) =>
            {
                self.results.deferred_goals.push((self.resolve_and_erase_regions(goal), span));
            }
            _ if self.has_errors() => {}
            Certainty::Overflow => {
                let diagnostic = error_reporting::overflow_error(&mut self.infcx, goal, span);
                self.emit_diagnostic(diagnostic);
            }
            _ if !goal.has_flags(db, TypeFlags::TY_INFER) => {
                self.results.deferred_goals.push((self.resolve_and_erase_regions(goal), span))
            }
            _ => {
                let mut error = self.build_ambiguity_error(goal, span);
                if error.code != Some("E0790") {
                    error.span = self.find_annotation_span(goal).unwrap_or(span);
                }
                self.emit_diagnostic(error);
            }
        }
    }

    /// The reason why source is unanalyzed or a constant unevaluated, if that may be why `goal` is
    /// ambiguous.
    fn unknown_cause_of_ambiguity(
        &self,
        goal: Predicate,
        certainty: Certainty,
    ) -> Option<Certainty> {
        let cause = match certainty {
            Certainty::Ambiguous if goal.has_flags(self.db, TypeFlags::TY_INFER) => {
                self.find_unevaluated_const(goal)?
            }
            _ => certainty,
        };
        matches!(cause, Certainty::Unknown(_)).then_some(cause)
    }

    /// The reason why the first unevaluated constant in `value` has no value.
    pub(super) fn find_unevaluated_const(&self, value: impl TypeFoldable) -> Option<Certainty> {
        let mut found = None;
        self.db.walk(value, TypeFlags::UNKNOWN, |arg, _| {
            found = found.or(match arg.as_const().map(|it| self.db[it]) {
                Some(ConstKind::Unknown(reason)) => Some(Certainty::Unknown(reason)),
                Some(ConstKind::Error(reason)) => Some(Certainty::Error(reason)),
                _ => None,
            });
            Walk::Descend
        });
        found
    }

    /// Replaces the errors that unanalyzed source may have caused with the reason why it is
    /// unanalyzed: all errors if inference depended on an unknown goal, and ambiguities if an
    /// expression has an unknown type.
    pub(super) fn downgrade_unreliable_errors(&mut self) {
        if self.results.diagnostics.is_empty() {
            return;
        }
        let (db, unknown_reason) = (self.db, self.results.find_unknown_reason(self.db));
        for error in
            self.results.diagnostics.iter_mut().filter(|it| it.kind == DiagnosticKind::Error)
        {
            let is_ambiguity = matches!(error.code, Some("E0282" | "E0283" | "E0284"));
            let reason = self
                .fulfillment_cx
                .lost_inference_reason
                .or(unknown_reason.filter(|_| is_ambiguity));
            if let Some(reason) = reason {
                *error = Diagnostic::unchecked(&db[reason], error.span);
            }
        }
    }

    /// If `certainty` is `Unknown`, reports that an unsupported construct was assumed to be valid.
    pub(super) fn report_unsupported(&mut self, certainty: Certainty, span: Span) {
        if let Certainty::Unknown(reason) = certainty
            && !self.has_errors()
        {
            self.emit_diagnostic(Diagnostic::unchecked(&self.db[reason], span));
        }
    }
}
