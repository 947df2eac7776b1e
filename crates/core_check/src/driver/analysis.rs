//! The extension point for the checks that follow type checking.

use core_ir::body::{Body, CoroutineWitness};
use core_ir::{Db, DefId, Diagnostic, Ty};
use core_solve::{ParamEnv, Solver};

use crate::body::TypeckResults;

/// Checks that a crate above this one runs on each body that has no type error. Each thread has its
/// own instance, which can hold caches.
pub trait BodyAnalysis: Send {
    /// `param_env` is the environment of `body`, with rigid opaque types.
    fn check_body(
        &mut self,
        db: &Db,
        solver: &mut Solver,
        param_env: ParamEnv,
        body: &Body,
        results: &TypeckResults,
    ) -> Vec<Diagnostic>;

    /// Checks the item `def`, after all bodies.
    fn check_item(&mut self, _db: &Db, _solver: &mut Solver, _def: DefId) -> Vec<Diagnostic> {
        Vec::new()
    }

    /// What other bodies can observe of `body` beyond its types. `None` if it has no MIR. `solver`
    /// reveals no hidden type, so summaries cannot depend on each other.
    fn summarize_body(
        &mut self,
        _db: &Db,
        _solver: &mut Solver,
        _param_env: ParamEnv,
        _body: &Body,
        _results: &TypeckResults,
    ) -> Option<MirSummary> {
        None
    }
}

#[derive(Debug)]
pub struct MirSummary {
    /// The hidden types whose regions have been inferred.
    pub hidden_types: Vec<(DefId, Ty)>,
    /// Indexed like the closures of the body.
    pub witnesses: Vec<CoroutineWitness>,
}

/// Creates the [`BodyAnalysis`] of each thread.
pub trait AnalysisFactory: std::fmt::Debug + Send + Sync {
    fn create_analysis(&self) -> Box<dyn BodyAnalysis>;
}
