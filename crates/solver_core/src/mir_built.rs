//! The `typeck` and `mir_built` queries for the bodies of any crate that has source.

use std::sync::Arc;

use core_check::TypedBody;
use core_check::query::{Cycle, QueryKey};
use core_eval::{EvalCache, TyCtxt};
use core_ir::mir::ItemMir;
use core_ir::{Db, DefId, Diagnostic, DiagnosticKind, GenericArgs};
use core_mir::{TypeCache, TypeQueries};

use crate::check::SourceCrate;
use crate::mir_checks::{build_checked_mir, run_mir_checks};

/// Why an item has no MIR.
#[derive(Clone, Debug)]
pub enum MirError {
    NoBody,
    /// The first error or unsupported construct of the body.
    Diagnostic(Arc<Diagnostic>),
    Cycle(Cycle),
}

impl SourceCrate {
    /// The built MIR of `owner`, memoized. The body is not borrow-checked.
    pub(crate) fn mir_built(&self, db: &Db, owner: DefId) -> Result<Arc<ItemMir>, MirError> {
        let build = || {
            let typed = self.checker.typeck(db, owner).map_err(MirError::Cycle)?;
            self.build_mir(db, &*typed.ok_or(MirError::NoBody)?).map(Arc::new)
        };
        let (stacks, key) = (self.checker.query_stacks(), QueryKey::MirBuilt(owner));
        self.mir.get_or_compute(stacks, key, build).map_err(MirError::Cycle)?
    }

    /// The first error that the checks of MIR report for the well-typed body of `owner`.
    pub(crate) fn find_mir_error(&self, db: &Db, owner: DefId) -> Option<Diagnostic> {
        let typed = self.checker.typeck(db, owner).ok()??;
        let (_, diagnostics) = self.checker.with_body_solver(db, owner, |solver, param_env| {
            let tcx = &mut TyCtxt { db, solver, cache: &mut EvalCache::default(), param_env };
            run_mir_checks(tcx, &typed.body, &typed.results)
        });
        diagnostics.into_iter().find(|it| it.kind == DiagnosticKind::Error)
    }

    /// Runs `work` with `mir` as the memoized MIR of its owner, and then frees it.
    pub(crate) fn with_mir<T>(&self, mir: ItemMir, work: impl FnOnce() -> T) -> T {
        let key = QueryKey::MirBuilt(mir.root.owner);
        _ = self.mir.get_or_compute(self.checker.query_stacks(), key, || Ok(Arc::new(mir)));
        let result = work();
        self.mir.evict(key);
        result
    }

    /// Frees the body, the MIR and the value of `def`, a constant in a query.
    pub(crate) fn evict_query_const(&self, def: DefId) {
        self.bodies.remove_anon_const_body(def);
        self.checker.evict_typed_body(def);
        self.mir.evict(QueryKey::MirBuilt(def));
        self.consts.values.evict(QueryKey::ConstEval(def, GenericArgs::EMPTY));
    }

    /// Builds the MIR of `typed`, a body of this crate, without memoization.
    pub(crate) fn build_mir(&self, db: &Db, typed: &TypedBody) -> Result<ItemMir, MirError> {
        let to_error = |diagnostic| MirError::Diagnostic(Arc::new(diagnostic));
        if let Some(diagnostic) = typed.diagnostics().next() {
            return Err(to_error(diagnostic.clone()));
        }
        let owner = typed.body.owner;
        self.checker.with_body_solver(db, owner, |solver, param_env| {
            let cache = &mut TypeCache::default();
            let mut types = TypeQueries { db, solver, cache, owner, param_env };
            let mut diagnostics = Vec::new();
            let mir = build_checked_mir(&mut types, &typed.body, &typed.results, &mut diagnostics);
            mir.ok_or_else(|| to_error(diagnostics.swap_remove(0)))
        })
    }
}

impl crate::Context {
    /// The built MIR of `owner`, which is memoized. A standard library item has no body.
    pub fn mir_built(
        &self,
        owner: DefId,
    ) -> Result<Result<Arc<ItemMir>, MirError>, Arc<crate::LoadError>> {
        let krate = self.source_crate(owner.krate())?;
        Ok(krate.map_or(Err(MirError::NoBody), |krate| krate.mir_built(&self.db, owner)))
    }
}
