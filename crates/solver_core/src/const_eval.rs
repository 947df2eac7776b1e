//! The `const_eval` query: the values of constants, statics and discriminants of any crate.
//!
//! A constant is evaluated by the crate that needs it, since only that crate's solvers see the impls
//! of all its arguments. The MIR that this takes from other crates is cached between runs, so that
//! their source is not read again.

use std::sync::Arc;

use core_check::query::{Cycle, QueryCache, QueryKey};
use core_eval::{
    ConstValue, EvalCache, EvalError, EvalErrorKind, EvalProvider, EvalResult, TyCtxt, TypeError,
};
use core_ir::mir::ItemMir;
use core_ir::{
    BodySummary, Db, DefId, Diagnostic, DiagnosticKind, GenericArgs, ItemKind, Span, Symbol,
    TypeFlags, TypeFoldable, ValTree,
};
use core_solve::{DefiningScope, ParamEnv};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::MirError;
use crate::check::SourceCrate;
use crate::provider::{MISMATCHED_SUMMARY, SummaryKind};
use crate::sources::SourceCrates;

/// The maximum number of nodes in the generic arguments of a constant. It ends the recursion of a
/// constant that needs itself with ever larger arguments.
const MAX_ARGS_SIZE: u32 = 1 << 12;

/// Why a constant has no value.
#[derive(Clone, Debug)]
pub enum ConstError {
    /// rustc rejects it, or a constant or a body that it depends on, with this error.
    Invalid(Arc<Diagnostic>),
    /// It depends on an error that another check reports.
    Reported,
    /// Its value depends on a generic parameter.
    TooGeneric,
    /// It may have a value. The text is the cause.
    Unknown(Symbol),
}

pub(crate) type ConstResult = Result<ConstValue, ConstError>;

/// The memoized values of one crate.
#[derive(Default)]
pub(crate) struct ConstCache {
    pub(crate) values: QueryCache<ConstResult>,
    idle_caches: Mutex<Vec<EvalCache>>,
    /// The errors of the constants that the crate's solvers have needed.
    pub(crate) errors: Mutex<FxHashMap<DefId, Option<Diagnostic>>>,
}

/// Evaluates constants on behalf of `krate`.
#[derive(Clone, Copy)]
pub(crate) struct ConstEvaluator<'a> {
    pub(crate) db: &'a Db,
    pub(crate) crates: &'a SourceCrates,
    pub(crate) krate: &'a SourceCrate,
    /// The item whose generic parameters the arguments of a constant may mention.
    pub(crate) generic_scope: Option<DefId>,
}

/// The state of one run of the interpreter.
struct Provider<'a, 'tcx> {
    evaluator: ConstEvaluator<'a>,
    tcx: TyCtxt<'tcx>,
    /// The failure of the body or the constant that ended the run.
    dependency_error: Option<ConstError>,
}

impl ConstEvaluator<'_> {
    /// The value of the static, the explicit discriminant or the resolved constant `def`. `args`
    /// are normalized, and have erased regions.
    pub(crate) fn const_eval(self, def: DefId, args: GenericArgs) -> ConstResult {
        let db = self.db;
        if let ItemKind::Const(constant) = db[def].kind
            && let Some(bits) = constant.value
        {
            let value = self.with_tcx(|tcx| ConstValue::from_scalar(tcx, constant.ty, bits));
            return value.map_err(|error| self.convert_type_error(def, error));
        }
        if args.type_info(db).size > MAX_ARGS_SIZE {
            let cause = format!("its generic arguments have more than {MAX_ARGS_SIZE} nodes");
            return Err(self.build_unknown_error(def, &cause));
        }
        let (stacks, key) = (self.krate.checker.query_stacks(), QueryKey::ConstEval(def, args));
        // The meaning of a parameter depends on the scope, so such a value is not memoized.
        let result = if args.has_flags(db, TypeFlags::TY_PARAM) {
            let result = stacks.run_query(key, || self.interpret(def, args));
            result.and_then(|(value, cycle)| cycle.map_or(Ok(value), Err))
        } else {
            let compute = || Self { generic_scope: None, ..self }.interpret(def, args);
            self.krate.consts.values.get_or_compute(stacks, key, compute)
        };
        result.map_err(|cycle| self.report_cycle(&cycle))?.map_err(|error| {
            // An associated constant is not evaluated by its own crate, so its user reports it.
            let is_assoc = db[def].generics.parent.is_some() && db.variant(def).is_none();
            match def.krate() == self.krate.id || is_assoc {
                true => error,
                false => self.hide_dependency_error(def, error),
            }
        })
    }

    /// The value of `def` with its own generic parameters as its arguments.
    pub(crate) fn const_eval_poly(self, def: DefId) -> ConstResult {
        let args = match self.db[def].kind {
            ItemKind::Variant(_) => GenericArgs::EMPTY,
            _ => self.db.erase_regions(self.db.identity_args(def)),
        };
        Self { generic_scope: Some(def), ..self }.const_eval(def, args)
    }

    /// The sign-extended value of `def`, which is an integer, a `bool` or a `char`.
    pub(crate) fn eval_scalar(self, def: DefId) -> Result<u128, ConstError> {
        self.const_eval_poly(def)?.try_to_scalar(self.db).ok_or_else(|| {
            self.build_unknown_error(def, "it is not an integer, a `bool` or a `char`")
        })
    }

    /// Runs `work` in the environment of `generic_scope`.
    pub(crate) fn with_tcx<T>(self, work: impl FnOnce(&mut TyCtxt<'_>) -> T) -> T {
        self.with_owned_tcx(|mut tcx| work(&mut tcx))
    }

    fn with_owned_tcx<T>(self, work: impl FnOnce(TyCtxt<'_>) -> T) -> T {
        let (db, idle_caches) = (self.db, &self.krate.consts.idle_caches);
        let mut cache = idle_caches.lock().pop().unwrap_or_default();
        let result = self.krate.checker.with_solver(db, |solver| {
            let scope = self.generic_scope;
            let param_env = scope.map_or(ParamEnv::default(), |def| {
                solver.body_param_env(db, def, DefiningScope::default()).with_rigid_opaque_types()
            });
            work(TyCtxt { db, solver, cache: &mut cache, param_env })
        });
        idle_caches.lock().push(cache);
        result
    }

    fn interpret(self, def: DefId, args: GenericArgs) -> ConstResult {
        let span = self.db[def].span;
        self.run_interpreter(def, span, |provider| {
            core_eval::eval_body(self.db, provider, def, args)
        })
    }

    /// The value of the resolved constant `def`, which is a pattern at `span`.
    pub(crate) fn eval_to_valtree(
        self,
        def: DefId,
        args: GenericArgs,
        span: Span,
    ) -> Result<ValTree, ConstError> {
        let value = self.const_eval(def, args)?;
        self.run_interpreter(def, span, |provider| {
            core_eval::const_to_valtree(self.db, provider, def, &value)
        })
    }

    /// An error in the value of `def` as a whole is reported at `span`.
    fn run_interpreter<T>(
        self,
        def: DefId,
        span: Span,
        run: impl FnOnce(&mut dyn EvalProvider) -> EvalResult<T>,
    ) -> Result<T, ConstError> {
        let (result, dependency_error) = self.with_owned_tcx(|tcx| {
            let mut provider = Provider { evaluator: self, tcx, dependency_error: None };
            (run(&mut provider), provider.dependency_error)
        });
        result.map_err(|error| match (error.kind(), dependency_error) {
            (EvalErrorKind::AlreadyReported, Some(error @ ConstError::Invalid(_))) => error,
            (EvalErrorKind::Unknown(cause), Some(error @ ConstError::Unknown(reason)))
                if self.db[reason] == *cause =>
            {
                error
            }
            (EvalErrorKind::Unknown(cause), _) => self.build_unknown_error(def, cause),
            (EvalErrorKind::TooGeneric, _) => ConstError::TooGeneric,
            _ if let Some(cause) = self.find_invalid_body(def, &error) => {
                ConstError::Invalid(Arc::new(cause))
            }
            _ => error
                .to_diagnostic(span)
                .map_or(ConstError::Reported, |error| ConstError::Invalid(Arc::new(error))),
        })
    }

    /// Bodies are run without having been borrow-checked, so `error` may follow from an error in
    /// one that was running. Returns that error.
    fn find_invalid_body(self, def: DefId, error: &EvalError) -> Option<Diagnostic> {
        let mut seen = FxHashSet::default();
        let mut owners = error.backtrace().iter().map(|frame| frame.owner).chain([def]);
        let mut is_new = |owner: DefId| {
            owner.krate() == self.krate.id
                && seen.insert(owner)
                && self.krate.mir_built(self.db, owner).is_ok()
        };
        owners.find_map(|owner| is_new(owner).then(|| self.krate.find_mir_error(self.db, owner))?)
    }

    pub(crate) fn convert_type_error(self, def: DefId, error: TypeError) -> ConstError {
        match error {
            TypeError::TooGeneric => ConstError::TooGeneric,
            TypeError::Cycle(_) | TypeError::ReferencesError => ConstError::Reported,
            _ => self.build_unknown_error(def, &error.reason(self.db)),
        }
    }

    fn mir_for_ctfe(self, def: DefId) -> Result<Arc<ItemMir>, ConstError> {
        if def.krate() == self.krate.id {
            return self
                .krate
                .mir_built(self.db, def)
                .map_err(|it| self.convert_mir_error(def, it));
        }
        if self.db.is_from_metadata(def.krate()) {
            let mir = self.crates.library_mir.mir_for_ctfe(self.db, def);
            return mir.map_err(|cause| ConstError::Unknown(self.db.symbol(&cause)));
        }
        let build = || self.build_dependency_mir(def).map(BodySummary::Mir);
        match self.crates.body_summary(self.db, def, SummaryKind::Mir, build)? {
            BodySummary::Mir(mir) => Ok(mir),
            _ => unreachable!("{MISMATCHED_SUMMARY}"),
        }
    }

    fn build_dependency_mir(self, def: DefId) -> Result<Arc<ItemMir>, ConstError> {
        let krate = self.crates.load_by_id(self.db, def.krate());
        let krate = krate.map_err(|error| self.build_unknown_error(def, &error.to_string()))?;
        let krate = krate.ok_or_else(|| {
            let error = self.crates.load_library_source(self.db, def.krate()).and_then(Result::err);
            let cause = error
                .unwrap_or("the standard library's dependencies are indexed without their bodies");
            self.build_unknown_error(def, cause)
        })?;
        krate
            .mir_built(self.db, def)
            .map_err(|error| self.hide_dependency_error(def, self.convert_mir_error(def, error)))
    }

    fn convert_mir_error(self, def: DefId, error: MirError) -> ConstError {
        match error {
            // Item checks report a missing body.
            MirError::NoBody => ConstError::Reported,
            MirError::Diagnostic(it) if it.kind == DiagnosticKind::Error => ConstError::Invalid(it),
            MirError::Diagnostic(it) => self.build_unknown_error(def, &it.message),
            MirError::Cycle(cycle) => self.report_cycle(&cycle),
        }
    }

    /// An error in another crate is not one of `krate`, and leaves the value of `def` unknown.
    fn hide_dependency_error(self, def: DefId, error: ConstError) -> ConstError {
        match error {
            ConstError::Invalid(_) | ConstError::Reported => {
                ConstError::Unknown(self.describe_error(def, &error))
            }
            ConstError::TooGeneric | ConstError::Unknown(_) => error,
        }
    }

    /// The reason why a goal that depends on `def` is unknown.
    pub(crate) fn describe_error(self, def: DefId, error: &ConstError) -> Symbol {
        match error {
            ConstError::Invalid(error) => {
                self.describe_failure(def, &self.crates.locate_error(self.db, error))
            }
            ConstError::Reported => self.describe_failure(def, "it has an error"),
            ConstError::TooGeneric => {
                self.describe_failure(def, "it depends on a generic parameter")
            }
            &ConstError::Unknown(reason) => reason,
        }
    }

    fn describe_failure(self, def: DefId, cause: &str) -> Symbol {
        self.db.symbol(&format!("cannot evaluate `{}`: {cause}", self.db.print_short(def)))
    }

    pub(crate) fn build_unknown_error(self, def: DefId, cause: &str) -> ConstError {
        ConstError::Unknown(self.describe_failure(def, cause))
    }

    fn report_cycle(self, cycle: &Cycle) -> ConstError {
        ConstError::Invalid(Arc::new(cycle.to_diagnostic(self.db)))
    }
}

impl ConstError {
    /// The diagnostic for a use at `span`. `None` if another check reports the error.
    pub(crate) fn to_diagnostic(&self, db: &Db, span: Span) -> Option<Diagnostic> {
        Some(match self {
            Self::Invalid(error) => Diagnostic::clone(error),
            Self::Reported => return None,
            Self::TooGeneric => {
                Diagnostic::without_code("constant expression depends on a generic parameter", span)
            }
            &Self::Unknown(reason) => Diagnostic::unchecked(&db[reason], span),
        })
    }
}

impl Provider<'_, '_> {
    /// Keeps the error of a dependency as it is, so that all its dependents report the same one.
    fn propagate<T>(&mut self, result: Result<T, ConstError>) -> EvalResult<T> {
        result.map_err(|error| {
            let kind = match error {
                ConstError::Invalid(_) | ConstError::Reported => EvalErrorKind::AlreadyReported,
                ConstError::TooGeneric => EvalErrorKind::TooGeneric,
                ConstError::Unknown(reason) => EvalErrorKind::Unknown(self.tcx.db[reason].into()),
            };
            self.dependency_error = Some(error);
            kind.into()
        })
    }
}

impl EvalProvider for Provider<'_, '_> {
    fn tcx(&mut self) -> TyCtxt<'_> {
        let TyCtxt { db, solver, cache, param_env } = &mut self.tcx;
        TyCtxt { db, solver, cache, param_env: *param_env }
    }

    fn has_overflow_checks(&self, def: DefId) -> bool {
        self.evaluator.crates.has_overflow_checks(def.krate())
    }

    fn mir_for_ctfe(&mut self, def: DefId) -> EvalResult<Arc<ItemMir>> {
        self.propagate(self.evaluator.mir_for_ctfe(def))
    }

    fn eval_const(&mut self, def: DefId, args: GenericArgs) -> EvalResult<ConstValue> {
        // The interpreter continues after an unknown constant that it may not need. If that one has
        // exceeded `MAX_ARGS_SIZE`, evaluating its siblings too would take exponential time.
        let result = match self.dependency_error {
            Some(ConstError::Unknown(reason)) if !args.is_empty() => {
                Err(ConstError::Unknown(reason))
            }
            _ => self.evaluator.const_eval(def, args),
        };
        self.propagate(result)
    }

    fn eval_static(&mut self, def: DefId) -> EvalResult<ConstValue> {
        self.propagate(self.evaluator.const_eval(def, GenericArgs::EMPTY))
    }
}
