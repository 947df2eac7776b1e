//! The `long_running_goal` lint, for goals that exhaust their work budget.

use core_ir::{Db, DefId, Diagnostic, DiagnosticKind};

use super::{CrateChecker, LintLevel, Worker};

/// The maximum number of times that the work budget is doubled if the lint is allowed.
const MAX_BUDGET_DOUBLINGS: u32 = 6;

impl CrateChecker {
    /// Runs `check` for `def`. If a goal exhausts the work budget, discards the diagnostics of that
    /// run, which are unreliable, and applies the lint.
    pub(super) fn run_with_budget(
        &self,
        db: &Db,
        worker: &mut Worker,
        def: DefId,
        check: impl Fn(&mut Worker),
    ) {
        let budget = self.options.limits.work_budget;
        let diagnostic_count = worker.report.diagnostics.len();
        for doublings in 0.. {
            let checkpoint = (
                worker.solver.budgets_exhausted(),
                worker.report.diagnostics.len(),
                worker.deferred_goals.len(),
            );
            let stats = worker.report.stats;
            check(worker);
            if worker.solver.budgets_exhausted() == checkpoint.0 {
                break;
            }
            worker.report.diagnostics.truncate(checkpoint.1);
            worker.deferred_goals.truncate(checkpoint.2);
            let exhausted_budget = budget.saturating_mul(1 << doublings);
            let message = format!(
                "a trait goal here takes more than {exhausted_budget} steps (lint `long_running_goal`)"
            );
            let lint = Diagnostic::new("E0275", message, db[def].span);
            if self.options.long_running == LintLevel::Deny || doublings == MAX_BUDGET_DOUBLINGS {
                worker.report.diagnostics.push(lint);
                break;
            }
            worker.report.diagnostics.push(Diagnostic {
                kind: DiagnosticKind::Warning,
                code: None,
                ..lint
            });
            worker.report.stats = stats;
            worker.solver.set_work_budget(exhausted_budget.saturating_mul(2));
        }
        worker.solver.set_work_budget(budget);
        let added_count = worker.report.diagnostics.len() - diagnostic_count;
        worker.report.diagnosed_defs.extend(std::iter::repeat_n(def, added_count));
    }
}
