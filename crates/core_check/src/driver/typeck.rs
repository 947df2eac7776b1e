//! The `typeck` query, which infers the types of one body.

use std::sync::Arc;

use core_ir::body::Body;
use core_ir::{Db, DefId, Diagnostic, ItemKind};
use core_solve::{ParamEnv, Solver};

use super::{CrateChecker, Worker};
use crate::body::{DefiningScope, TypeckResults, typeck_body};
use crate::query::{Cycle, QueryKey};

/// A body with its inferred types.
pub struct TypedBody {
    pub body: Arc<Body>,
    pub results: TypeckResults,
    /// Whether a goal exhausted its work budget, which makes the diagnostics unreliable.
    is_budget_exhausted: bool,
}

impl TypedBody {
    /// The diagnostics of lowering and of type inference.
    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.body.diagnostics.iter().chain(&self.results.diagnostics)
    }
}

impl CrateChecker {
    /// The body of `owner` with its types, if it has one. The result is memoized until
    /// [`check_all`](Self::check_all) has checked the body.
    pub fn typeck(&self, db: &Db, owner: DefId) -> Result<Option<Arc<TypedBody>>, Cycle> {
        let (stacks, key) = (&self.options.query_stacks, QueryKey::Typeck(owner));
        let infer = || self.with_idle_worker(db, |worker| self.infer_body(db, worker, owner));
        let typed = self.typed_bodies.get_or_compute(stacks, key, infer)?;
        typed.iter().for_each(|it| self.record_summary(db, it));
        Ok(typed)
    }

    /// Like [`typeck`](Self::typeck), but does not retain the result, so that visiting every body
    /// needs the memory of one. In a body that depends on a cycle, the affected types are errors.
    pub fn typed_body(&self, db: &Db, owner: DefId) -> Option<Arc<TypedBody>> {
        self.with_idle_worker(db, |worker| self.typeck_once(db, worker, owner)).0
    }

    /// Runs `work` with a solver of this crate, and with the environment of the body of `owner`, in
    /// which opaque types are rigid.
    pub fn with_body_solver<T>(
        &self,
        db: &Db,
        owner: DefId,
        work: impl FnOnce(&mut Solver, ParamEnv) -> T,
    ) -> T {
        self.with_solver(db, |solver| {
            let env = self.rigid_param_env(db, solver, owner);
            work(solver, env)
        })
    }

    /// Runs `work` with a solver of this crate.
    pub fn with_solver<T>(&self, db: &Db, work: impl FnOnce(&mut Solver) -> T) -> T {
        self.with_idle_worker(db, |worker| work(&mut worker.solver))
    }

    /// Frees the memoized result of [`typeck`](Self::typeck) for `owner`.
    pub fn evict_typed_body(&self, owner: DefId) {
        self.typed_bodies.evict(QueryKey::Typeck(owner));
    }

    pub(super) fn rigid_param_env(&self, db: &Db, solver: &mut Solver, owner: DefId) -> ParamEnv {
        let scope = self.opaques.defining_scope_of(owner);
        solver.body_param_env(db, owner, scope).with_rigid_opaque_types()
    }

    /// The body of `owner`, memoized or else inferred by `worker`, and the cycle that it depends on.
    pub(super) fn typeck_once(
        &self,
        db: &Db,
        worker: &mut Worker,
        owner: DefId,
    ) -> (Option<Arc<TypedBody>>, Option<Cycle>) {
        let key = QueryKey::Typeck(owner);
        if !can_have_body(db, owner) {
            return (None, None);
        }
        let memoized = self.typed_bodies.get(key).flatten().filter(|it| !it.is_budget_exhausted);
        let (typed, cycle) = match memoized {
            Some(typed) => (Some(typed), None),
            None => (self.options.query_stacks)
                .run_query(key, || self.infer_body(db, worker, owner))
                .unwrap_or_else(|cycle| (None, Some(cycle))),
        };
        if let (Some(typed), None) = (&typed, &cycle) {
            self.record_summary(db, typed);
        }
        (typed, cycle)
    }

    /// A solver serves one query at a time, so each nested query takes a worker of its own.
    fn with_idle_worker<T>(&self, db: &Db, work: impl FnOnce(&mut Worker) -> T) -> T {
        let idle = self.idle_workers.lock().pop();
        let mut worker = idle.unwrap_or_else(|| Box::new(self.create_worker(db)));
        let result = work(&mut worker);
        self.idle_workers.lock().push(worker);
        result
    }

    fn infer_body(&self, db: &Db, worker: &mut Worker, owner: DefId) -> Option<Arc<TypedBody>> {
        let body = can_have_body(db, owner).then(|| self.source.body(db, owner))??;
        let (scope, rules) = (self.opaques.defining_scope_of(owner), self.options.tait);
        let exhausted_count = worker.solver.budgets_exhausted();
        let results =
            typeck_body(db, &mut worker.solver, &mut worker.body_cache, &body, scope, rules);
        let results = self.infer_with_opaque_recursion(db, &body, &results).unwrap_or(results);
        let is_budget_exhausted = worker.solver.budgets_exhausted() != exhausted_count;
        Some(Arc::new(TypedBody { body, results, is_budget_exhausted }))
    }

    /// rustc's two solvers differ on the result of a recursive call: it has the hidden type in the
    /// next solver, and only the bounds of the opaque type in the old one. If `results` of the
    /// former rule have an error, this returns the error-free results of the latter.
    fn infer_with_opaque_recursion(
        &self,
        db: &Db,
        body: &Body,
        results: &TypeckResults,
    ) -> Option<TypeckResults> {
        let scope = self.opaques.defining_scope_of(body.owner);
        let is_applicable = !results.diagnostics.is_empty()
            && !scope.defines.is_empty()
            && scope.defines.iter().all(|&def| db[def].parent == Some(body.owner))
            && results.callees.values().any(|callee| callee.def == body.owner);
        if !is_applicable {
            return None;
        }
        let Worker { mut solver, mut body_cache, .. } = self.create_worker(db);
        let scope = DefiningScope { is_return_only: true, ..scope };
        let results = typeck_body(db, &mut solver, &mut body_cache, body, scope, self.options.tait);
        results.diagnostics.is_empty().then_some(results)
    }
}

fn can_have_body(db: &Db, def: DefId) -> bool {
    use ItemKind::{Const, Function, Static, Variant};
    matches!(db[def].kind, Function(_) | Const(_) | Static(..) | Variant(_))
}
