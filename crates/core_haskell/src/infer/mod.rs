//! Hindley-Milner inference with type classes, built on the solver's unifier and trait goals.
//!
//! Generalization uses levels, represented by the inference table's universes. The level increases
//! by one inside the right-hand side of a binding. Unification lowers a variable to the minimum
//! level of the variables that it is unified with. So a variable that is still deeper than the
//! binding afterwards is not free in the environment, and can be generalized.

mod binding;
mod class;
mod expression;

use core_ir::{Db, TraitRef, Ty, TypeFlags, TypeFoldable};
use core_solve::{InferCtxt, InferenceTable, Limits, ParamEnv, Solver, UnifyError};
use la_arena::ArenaMap;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::print::Printer;
use crate::scope::GlobalScope;
use crate::syntax::{ExprId, PatternId, Tree};
use crate::types::{self, Scheme};
use crate::{Error, ErrorKind, Span, TypeMismatch};

/// Types can grow doubly exponentially with the source, so inference visits at most `BASE_WORK`
/// type nodes, plus `WORK_PER_EXPRESSION` for each expression.
const BASE_WORK: u64 = 2_000_000;
const WORK_PER_EXPRESSION: u64 = 100;

/// The results of type inference for one syntax tree.
#[derive(Default)]
pub(crate) struct InferenceResult {
    /// The substitution for the unification variables in the other fields.
    pub table: InferenceTable,
    pub exprs: ArenaMap<ExprId, Ty>,
    pub binders: ArenaMap<PatternId, Scheme>,
    /// The constrained types at each occurrence of an overloaded name. A recursive occurrence
    /// without a signature has no entry, because it uses those of the binding itself.
    pub overloads: FxHashMap<ExprId, Vec<Ty>>,
}

pub(crate) struct TypeChecker<'a> {
    db: &'a Db,
    scope: &'a GlobalScope,
    tree: &'a Tree,
    /// Its `ParamEnv` holds the given constraints of the enclosing signatures.
    infcx: InferCtxt<'a>,
    typing: InferenceResult,
    /// The unsolved constraints, oldest first.
    constraints: Vec<Obligation>,
    next_param: u32,
    work_count: u64,
}

/// A class constraint to solve, which GHC calls a wanted constraint, and the span that it arises
/// from.
#[derive(Clone, Copy)]
struct Obligation {
    constraint: TraitRef,
    span: Span,
}

/// Runs `action` with a type checker for `tree`.
pub(crate) fn run_type_checker<T>(
    db: &Db,
    scope: &GlobalScope,
    tree: &Tree,
    action: impl FnOnce(&mut TypeChecker<'_>) -> T,
) -> (T, InferenceResult) {
    let mut solver = Solver::new(db, &scope.crates, Limits::default());
    let infcx = InferCtxt::new(db, &mut solver, Box::default(), ParamEnv::default());
    let (typing, constraints) = Default::default();
    let mut checker =
        TypeChecker { db, scope, tree, infcx, typing, constraints, next_param: 0, work_count: 0 };
    let result = action(&mut checker);
    (result, InferenceResult { table: *checker.infcx.table, ..checker.typing })
}

impl TypeChecker<'_> {
    fn fresh_type_variable(&mut self) -> Ty {
        self.infcx.table.next_ty_var(self.db)
    }

    fn resolve_vars<T: TypeFoldable>(&self, value: T) -> T {
        self.infcx.table.resolve(self.db, value)
    }

    /// Returns the type and context of `scheme`, with a fresh unification variable for each
    /// parameter.
    fn instantiate(&mut self, scheme: &Scheme) -> (Ty, Vec<TraitRef>) {
        if scheme.params.is_empty() {
            return (scheme.ty, Vec::new());
        }
        let db = self.db;
        let mut substitution = FxHashMap::default();
        let mut substitute = |arg, _| {
            self.work_count += 1;
            let param = types::as_param(db, arg).filter(|it| scheme.params.contains(&it.index))?;
            Some(
                (*substitution.entry(param.index).or_insert_with(|| self.fresh_type_variable()))
                    .into(),
            )
        };
        let ty = db.replace(scheme.ty, TypeFlags::TY_PARAM, &mut substitute);
        (
            ty,
            scheme
                .context
                .iter()
                .map(|&it| db.replace(it, TypeFlags::TY_PARAM, &mut substitute))
                .collect(),
        )
    }

    /// Unifies `expected` with `found`, and reports a failure at `span`.
    fn unify(&mut self, span: Span, expected: Ty, found: Ty) -> Result<()> {
        let snapshot = self.infcx.table.snapshot();
        match self.infcx.table.unify(self.db, expected, found) {
            Ok(()) => self.check_work_limit(span),
            Err(UnifyError::CyclicTy { var, value }) => {
                Err(self.mismatch_error(ErrorKind::InfiniteType, span, var, value))
            }
            Err(UnifyError::Mismatch(..)) => {
                // The message shows the types as they were before the partial unification.
                self.infcx.table.rollback_to(snapshot);
                Err(self.mismatch_error(ErrorKind::Mismatch, span, expected, found))
            }
        }
    }

    fn mismatch_error(&self, kind: ErrorKind, span: Span, expected: Ty, found: Ty) -> Error {
        let (expected, found) = self.resolve_vars((expected, found));
        let mut printer = Printer::for_message(self.db, &[expected, found]);
        let (expected, found) = (printer.print_type(expected), printer.print_type(found));
        let title = match kind {
            ErrorKind::NotAFunction => "not a function",
            ErrorKind::InfiniteType => "infinite type",
            _ => "mismatched types",
        };
        let error =
            kind.into_error(span, format!("{title}: expected `{expected}`, found `{found}`"));
        Error { types: Some(Box::new(TypeMismatch { expected, found })), ..error }
    }

    fn check_work_limit(&self, span: Span) -> Result<()> {
        let work_limit = BASE_WORK + WORK_PER_EXPRESSION * self.tree.exprs.len() as u64;
        if self.work_count + self.infcx.table.work <= work_limit {
            return Ok(());
        }
        let message =
            format!("the types here are too large: inference stopped after {work_limit} steps");
        Err(ErrorKind::Limit.into_error(span, message))
    }
}
