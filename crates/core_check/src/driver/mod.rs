//! Schedules the checks of a crate on a thread pool: every body, then every item, then the deferred
//! goals of each body, which depend on its own hidden types.

mod analysis;
mod budget;
mod options;
mod provider;
mod report;
mod summary;
mod typeck;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use core_ir::body::BodySource;
use core_ir::{CrateId, Db, DefId, Diagnostic, Predicate, Span, ensure_sufficient_stack};
use core_solve::{BodyProvider, Certainty, FulfillmentErrorKind, NoSolution, Solver};
use core_threads::ThreadPool;
use core_wfcheck::error_reporting;
use core_wfcheck::item::{InferredOutlives, ItemInputs, RecursiveAdts, check_item};
use core_wfcheck::type_privacy::TypePrivacyCache;
use parking_lot::Mutex;

pub use self::analysis::{AnalysisFactory, BodyAnalysis, MirSummary};
pub use self::options::{LintLevel, Options};
use self::provider::WeakChecker;
pub use self::report::{CheckStats, Report};
use self::summary::Summarizer;
pub use self::typeck::TypedBody;
use crate::body::{BodyCache, EnumCache};
use crate::opaque::OpaqueTypes;
use crate::post_typeck::{DropckCache, check_typed_body};
use crate::query::{QueryCache, QueryStacks};

/// The number of tasks that a thread takes at a time.
const BATCH_SIZE: usize = 8;

/// The checker of one crate. It also provides solvers with the hidden types of that crate.
pub struct CrateChecker {
    this: Weak<Self>,
    krate: CrateId,
    source: Arc<dyn BodySource>,
    options: Options,
    opaques: OpaqueTypes,
    enums: EnumCache,
    extern_provider: Option<Arc<dyn BodyProvider>>,
    typed_bodies: QueryCache<Option<Arc<TypedBody>>>,
    #[expect(clippy::vec_box, reason = "a worker is moved out and back for every query")]
    idle_workers: Mutex<Vec<Box<Worker>>>,
    idle_summarizers: Mutex<Vec<Summarizer>>,
}

/// The per-thread solver, caches and output.
struct Worker {
    solver: Solver,
    body_cache: BodyCache,
    inferred_outlives: InferredOutlives,
    privacy: TypePrivacyCache,
    dropck: DropckCache,
    analysis: Option<Box<dyn BodyAnalysis>>,
    report: Report,
    deferred_goals: Vec<(DefId, Predicate, Span)>,
}

impl CrateChecker {
    /// `extern_provider` provides the hidden types and coroutine witnesses of other crates, and
    /// the values of all constants.
    pub fn new(
        db: &Db,
        krate: CrateId,
        source: Arc<dyn BodySource>,
        mut options: Options,
        extern_provider: Option<Arc<dyn BodyProvider>>,
    ) -> Arc<Self> {
        options.limits.recursion_limit = db[krate].recursion_limit;
        let opaques = OpaqueTypes::new(db, krate, source.as_ref(), options.tait);
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            krate,
            source,
            options,
            opaques,
            enums: EnumCache::default(),
            extern_provider,
            typed_bodies: QueryCache::default(),
            idle_workers: Mutex::default(),
            idle_summarizers: Mutex::default(),
        })
    }

    pub fn query_stacks(&self) -> &QueryStacks {
        &self.options.query_stacks
    }

    pub fn check_all(&self, db: &Db) -> Report {
        self.check_all_except(db, &|_| false)
    }

    /// Skips the item and the body of each definition for which `is_known_valid` holds. Unless that
    /// includes every opaque type, all hidden types must have been inferred.
    pub fn check_all_except(
        &self,
        db: &Db,
        is_known_valid: &(dyn Fn(DefId) -> bool + Sync),
    ) -> Report {
        let defs: Vec<DefId> = db.defs_of(self.krate).filter(|&def| !is_known_valid(def)).collect();
        let pool = &self.options.thread_pool;
        let thread_count = self.options.jobs.get().min(defs.len().div_ceil(BATCH_SIZE));
        let mut workers: Vec<_> = (0..thread_count).map(|_| self.create_worker(db)).collect();
        let body_time = run_parallel(pool, &mut workers, &defs, |worker, &def| {
            self.run_with_budget(db, worker, def, |worker| self.check_body(db, worker, def));
        });
        let deferred: Vec<_> =
            workers.iter_mut().flat_map(|worker| worker.deferred_goals.drain(..)).collect();
        // A goal that was ambiguous while its body was inferred may have a result now.
        workers.iter_mut().for_each(|worker| worker.solver.clear_goal_cache());
        let recursive_adts = RecursiveAdts::compute(db, self.krate);
        let inputs = ItemInputs { source: self.source.as_ref(), recursive_adts: &recursive_adts };
        let item_time = run_parallel(pool, &mut workers, &defs, |worker, &def| {
            self.run_with_budget(db, worker, def, |worker| {
                let Worker { solver, inferred_outlives, privacy, report, .. } = worker;
                check_item(
                    db,
                    inputs,
                    solver,
                    inferred_outlives,
                    privacy,
                    def,
                    &mut report.diagnostics,
                );
                if let Some(analysis) = &mut worker.analysis {
                    worker.report.diagnostics.extend(analysis.check_item(
                        db,
                        &mut worker.solver,
                        def,
                    ));
                }
                self.opaques.check_def(db, &mut worker.solver, def, &mut worker.report.diagnostics);
            });
        });
        let deferred_time =
            run_parallel(pool, &mut workers, &deferred, |worker, &(owner, goal, span)| {
                self.run_with_budget(db, worker, owner, |worker| {
                    worker.prove_deferred_goal(db, owner, goal, span)
                });
            });
        let mut report = Report {
            stats: CheckStats {
                body_time,
                item_time: item_time + deferred_time,
                ..CheckStats::default()
            },
            ..Report::default()
        };
        workers.into_iter().for_each(|worker| worker.merge_into(&mut report));
        report.has_unattributed_diagnostics =
            report.diagnosed_defs.len() < report.diagnostics.len();
        report.sort_and_deduplicate(db, &defs);
        report
    }

    fn create_solver(&self, db: &Db) -> Solver {
        let mut solver = Solver::new(db, &[self.krate], self.options.limits.clone());
        solver.bodies = Some(Arc::new(WeakChecker(self.this.clone())));
        solver
    }

    fn create_worker(&self, db: &Db) -> Worker {
        Worker {
            solver: self.create_solver(db),
            body_cache: BodyCache::new(self.enums.clone()),
            inferred_outlives: InferredOutlives::default(),
            privacy: TypePrivacyCache::default(),
            dropck: DropckCache::default(),
            analysis: self
                .options
                .analysis_factory
                .as_ref()
                .map(|factory| factory.create_analysis()),
            report: Report::default(),
            deferred_goals: Vec::new(),
        }
    }

    fn check_body(&self, db: &Db, worker: &mut Worker, owner: DefId) {
        let (typed, cycle) = self.typeck_once(db, worker, owner);
        worker.report.diagnostics.extend(cycle.as_ref().map(|cycle| cycle.to_diagnostic(db)));
        let Some(typed) = typed else { return };
        let TypedBody { body, results: typeck_results, .. } = &*typed;
        let Report { diagnostics, stats, .. } = &mut worker.report;
        stats.bodies += usize::from(!db[owner].is_anon_const());
        if cycle.is_none() && typed.diagnostics().next().is_none() {
            let Worker { solver, privacy, dropck, analysis, .. } = worker;
            let use_fast_paths = self.options.limits.use_fast_paths;
            check_typed_body(
                db,
                privacy,
                dropck,
                use_fast_paths,
                body,
                typeck_results,
                diagnostics,
            );
            if let Some(analysis) = analysis {
                let env = self.rigid_param_env(db, solver, owner);
                diagnostics.extend(analysis.check_body(db, solver, env, body, typeck_results));
            }
        } else {
            stats.bodies_with_errors += 1;
        }
        stats.expressions += body.exprs.len();
        diagnostics.extend(typed.diagnostics().cloned());
        let deferred_goals = typeck_results.deferred_goals.iter();
        worker.deferred_goals.extend(deferred_goals.map(|&(goal, span)| (owner, goal, span)));
        self.evict_typed_body(owner);
        for &nested in &body.anon_consts {
            ensure_sufficient_stack(|| self.check_body(db, worker, nested));
        }
    }
}

impl Worker {
    /// Proves a deferred goal, which depends on the body of `owner`.
    fn prove_deferred_goal(&mut self, db: &Db, owner: DefId, goal: Predicate, span: Span) {
        let env = self.solver.param_env_of(db, owner);
        let diagnostic =
            self.solver.with_infer_ctxt(db, env, 0, |infer| match infer.probe_all([goal]) {
                Ok(Certainty::Yes | Certainty::Error(_)) => None,
                Ok(Certainty::Unknown(reason)) => Some(Diagnostic::unchecked(&db[reason], span)),
                Ok(Certainty::Ambiguous) => {
                    Some(error_reporting::ambiguity_error(infer, goal, span))
                }
                Ok(Certainty::Overflow) => Some(error_reporting::overflow_error(infer, goal, span)),
                Err(NoSolution) => Some(error_reporting::unsatisfied_goal_error(
                    infer,
                    goal,
                    FulfillmentErrorKind::NoSolution,
                    span,
                )),
            });
        self.report.diagnostics.extend(diagnostic);
    }

    fn merge_into(self, total: &mut Report) {
        let Report { diagnostics, stats, diagnosed_defs, .. } = self.report;
        total.diagnosed_defs.extend(diagnosed_defs);
        total.diagnostics.extend(diagnostics);
        total.stats += stats;
        total.stats.solver += self.solver.stats();
    }
}

/// Runs `work` on each of `tasks`, with one thread per worker, and returns the elapsed time.
fn run_parallel<T: Sync>(
    pool: &ThreadPool,
    workers: &mut [Worker],
    tasks: &[T],
    work: impl Fn(&mut Worker, &T) + Sync,
) -> Duration {
    let start = Instant::now();
    pool.run_parallel(workers, tasks.chunks(BATCH_SIZE), |worker, batches| {
        batches.flatten().for_each(|task| work(worker, task));
    });
    start.elapsed()
}
