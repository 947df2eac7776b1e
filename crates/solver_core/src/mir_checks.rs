//! Runs the checks of `core_mir`, `core_borrowck` and `core_eval` on each well-typed body.

use core_check::{AnalysisFactory, BodyAnalysis, MirSummary, TypeckResults};
use core_eval::{EvalCache, TyCtxt};
use core_ir::body::Body;
use core_ir::mir::ItemMir;
use core_ir::{AdtKind, Db, DefId, Diagnostic, DiagnosticKind, ItemFlags};
use core_mir::coroutine::compute_coroutine_witness;
use core_mir::{TypeQueries, build_mir, check_patterns, check_unsafety};
use core_solve::{ParamEnv, Solver};

use crate::provider::CrateProvider;

struct MirChecks {
    provider: CrateProvider,
    cache: EvalCache,
}

impl AnalysisFactory for CrateProvider {
    fn create_analysis(&self) -> Box<dyn BodyAnalysis> {
        Box::new(MirChecks { provider: self.clone(), cache: EvalCache::default() })
    }
}

impl BodyAnalysis for MirChecks {
    fn check_body(
        &mut self,
        db: &Db,
        solver: &mut Solver,
        param_env: ParamEnv,
        body: &Body,
        results: &TypeckResults,
    ) -> Vec<Diagnostic> {
        let tcx = &mut TyCtxt { db, solver, cache: &mut self.cache, param_env };
        let (mir, mut diagnostics) = run_mir_checks(tcx, body, results);
        let item = &db[body.owner];
        if let Some(mir) = mir
            && (item.as_function().is_none() || item.flags.contains(ItemFlags::CONST))
            && diagnostics.iter().all(|it| it.kind != DiagnosticKind::Error)
        {
            diagnostics.extend(self.provider.with_evaluator(db, |it| it.check_consts(mir)));
        }
        diagnostics
    }

    fn summarize_body(
        &mut self,
        db: &Db,
        solver: &mut Solver,
        param_env: ParamEnv,
        body: &Body,
        results: &TypeckResults,
    ) -> Option<MirSummary> {
        let mut types =
            TypeQueries { db, solver, cache: &mut self.cache.types, owner: body.owner, param_env };
        let mir = build_mir(&mut types, body, results).ok()?;
        let witnesses = mir.closures.iter().map(|closure| {
            closure.as_ref().map(|it| compute_coroutine_witness(&mut types, it)).unwrap_or_default()
        });
        let witnesses = witnesses.collect();
        let hidden_types = match results.hidden_types.is_empty() {
            true => Vec::new(),
            false => core_borrowck::infer_hidden_types(&mut types, &mir, results),
        };
        Some(MirSummary { hidden_types, witnesses })
    }

    fn check_item(&mut self, db: &Db, solver: &mut Solver, def: DefId) -> Vec<Diagnostic> {
        let mut tcx = TyCtxt { db, solver, cache: &mut self.cache, param_env: ParamEnv::default() };
        let adt = db[def].as_adt().filter(|adt| adt.kind == AdtKind::Enum);
        let mut diagnostics = adt.map_or_default(|adt| tcx.check_discriminants(adt));
        diagnostics.extend(tcx.check_transparent(def));
        diagnostics
    }
}

/// Runs all checks of `body` except the evaluation of constants. Returns its MIR, if it has any.
pub(crate) fn run_mir_checks(
    tcx: &mut TyCtxt<'_>,
    body: &Body,
    results: &TypeckResults,
) -> (Option<ItemMir>, Vec<Diagnostic>) {
    let mut diagnostics = tcx.check_transmutes(body, results);
    let mut types = TypeQueries { owner: body.owner, ..tcx.type_queries() };
    let mir = build_checked_mir(&mut types, body, results, &mut diagnostics);
    if let Some(mir) = &mir {
        diagnostics.extend(core_borrowck::check_item(&mut types, mir, results));
        diagnostics.extend(core_eval::check_const_code(&mut types, body, results));
    }
    diagnostics.extend(check_unsafety(&mut types, body, results));
    (mir, diagnostics)
}

/// Checks the patterns of `body`, and builds its MIR. If it returns `None`, it has added the cause
/// to `diagnostics`.
pub(crate) fn build_checked_mir(
    types: &mut TypeQueries<'_>,
    body: &Body,
    results: &TypeckResults,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<ItemMir> {
    let pattern_errors = check_patterns(types, body, results);
    // Only a missing pattern or an empty range has a code. Neither can be lowered to MIR.
    let has_invalid_pattern = pattern_errors.iter().any(|it| it.code.is_some());
    diagnostics.extend(pattern_errors);
    if has_invalid_pattern {
        return None;
    }
    let db = types.db;
    let report = |error: core_mir::BuildError| {
        let reason = results.find_unknown_reason(db).map_or(error.reason, |it| &db[it]);
        diagnostics.push(Diagnostic::unchecked(reason, error.span));
    };
    build_mir(types, body, results).map_err(report).ok()
}
