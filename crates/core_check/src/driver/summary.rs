//! Records the hidden types and coroutine witnesses of each inferred body.

use core_ir::body::ExprKind;
use core_ir::{Db, TypeFlags, TypeFoldable};
use core_solve::Solver;

use super::{BodyAnalysis, CrateChecker, MirSummary, TypedBody};

/// Has a solver of its own, whose cached results must not reach one that reveals hidden types.
pub(super) struct Summarizer {
    solver: Solver,
    analysis: Box<dyn BodyAnalysis>,
}

impl CrateChecker {
    pub(super) fn record_summary(&self, db: &Db, typed: &TypedBody) {
        let TypedBody { body, results, .. } = typed;
        if self.opaques.is_recorded(body.owner) {
            return;
        }
        let has_await = !body.closures.is_empty()
            && body.exprs.iter().any(|it| matches!(it.kind, ExprKind::Await(_)));
        let has_regions =
            results.hidden_types.iter().any(|it| it.1.has_flags(db, TypeFlags::ERASED_REGION));
        let summary = match typed.diagnostics().next() {
            None if has_await || has_regions => self.summarize_mir(db, typed),
            _ => None,
        };
        let empty_witnesses = || vec![Default::default(); body.closures.len()];
        let without_mir = || {
            (!has_await)
                .then(|| MirSummary { hidden_types: Vec::new(), witnesses: empty_witnesses() })
        };
        self.opaques.record_summary(db, typed, summary.or_else(without_mir));
    }

    fn summarize_mir(
        &self,
        db: &Db,
        TypedBody { body, results, .. }: &TypedBody,
    ) -> Option<MirSummary> {
        let idle = self.idle_summarizers.lock().pop();
        let mut summarizer = idle.or_else(|| {
            let mut solver = self.create_solver(db);
            solver.reveals_hidden_types = false;
            Some(Summarizer {
                solver,
                analysis: self.options.analysis_factory.as_ref()?.create_analysis(),
            })
        })?;
        let Summarizer { solver, analysis } = &mut summarizer;
        let env = self.rigid_param_env(db, solver, body.owner);
        let summary = analysis.summarize_body(db, solver, env, body, results);
        self.idle_summarizers.lock().push(summarizer);
        summary
    }
}
