//! Provides solvers with the hidden types, coroutine witnesses and constant values of all crates.
//!
//! Each result is cached between runs, so that the source of its crate is not read again.

use std::sync::{Arc, Weak};

use core_ir::body::CoroutineWitness;
use core_ir::mir::ItemMir;
use core_ir::{
    BodySummary, ClosureId, CrateId, Db, DefId, GenericArgs, Span, Symbol, Ty, TypeFlags,
    TypeFoldable,
};
use core_solve::{BodyError, BodyProvider, PatternResult};

use crate::const_eval::{ConstError, ConstEvaluator};
use crate::sources::SourceCrates;

/// The provider of the checker of `krate`. `crates` owns that checker, so the reference is weak.
#[derive(Clone, Debug)]
pub(crate) struct CrateProvider {
    pub(crate) crates: Weak<SourceCrates>,
    pub(crate) krate: CrateId,
}

/// Which [`BodySummary`] of a definition is requested.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SummaryKind {
    HiddenType,
    /// Of the coroutine with this index.
    CoroutineWitness(u32),
    ConstValue,
    Mir,
}

impl SourceCrates {
    /// A summary of `def`, from the cache or else from `compute`.
    pub(crate) fn body_summary<E>(
        &self,
        db: &Db,
        def: DefId,
        kind: SummaryKind,
        compute: impl FnOnce() -> Result<BodySummary, E>,
    ) -> Result<BodySummary, E> {
        // The id of a late item differs between runs.
        let is_stable = def.index() < db.defs_of(def.krate()).len();
        let Some((project, _)) = self.find_unit(def.krate()).filter(|_| is_stable) else {
            return compute();
        };
        if let Some(summary) = self.summaries.read().get(&(def, kind)) {
            return Ok(summary.clone());
        }
        let key = (def.index(), kind, self.options.tait as u8);
        let summary = project.body_summary(db, def.krate(), key, compute)?;
        Ok(self.summaries.write().entry((def, kind)).or_insert(summary).clone())
    }

    /// Runs `query` on the checker of the crate of `def`, an opaque type or the owner of a coroutine.
    fn query_checker(
        &self,
        db: &Db,
        def: DefId,
        kind: SummaryKind,
        query: impl FnOnce(&dyn BodyProvider) -> Result<BodySummary, BodyError>,
    ) -> Result<BodySummary, BodyError> {
        let owner = db.ancestors(def).find(|&def| db[def].as_opaque().is_none()).unwrap_or(def);
        let unknown = |reason: &str| {
            let owner = db.print_short(owner);
            BodyError::Unavailable(
                db.symbol(&format!("cannot determine the hidden type of `{owner}`: {reason}")),
            )
        };
        self.body_summary(db, def, kind, || {
            let krate =
                self.load_by_id(db, def.krate()).map_err(|error| unknown(&error.to_string()))?;
            let krate = krate
                .ok_or_else(|| unknown("the standard library is indexed without its bodies"))?;
            query(&*krate.checker).map_err(|_| {
                let typed = krate.checker.typed_body(db, owner);
                match typed.as_ref().and_then(|typed| typed.diagnostics().next()) {
                    Some(error) => unknown(&self.locate_error(db, error)),
                    None => unknown("no error-free body defines it"),
                }
            })
        })
    }

    /// The value of `def`, or the reason why it is unknown.
    fn evaluate_in_own_crate(&self, db: &Db, def: DefId) -> Result<u128, Symbol> {
        let unknown =
            |cause: &str| db.symbol(&format!("cannot evaluate `{}`: {cause}", db.print_short(def)));
        let krate =
            self.load_by_id(db, def.krate()).map_err(|error| unknown(&error.to_string()))?;
        let krate =
            krate.ok_or_else(|| unknown("the standard library is indexed without its bodies"))?;
        let evaluator = self.evaluator(db, &krate);
        evaluator.eval_scalar(def).map_err(|error| evaluator.describe_error(def, &error))
    }
}

pub(crate) const MISMATCHED_SUMMARY: &str = "each kind of summary has its own cache key";

impl BodyProvider for SourceCrates {
    fn hidden_type(&self, db: &Db, opaque: DefId) -> Result<Ty, BodyError> {
        let query =
            |bodies: &dyn BodyProvider| bodies.hidden_type(db, opaque).map(BodySummary::HiddenType);
        match self.query_checker(db, opaque, SummaryKind::HiddenType, query)? {
            BodySummary::HiddenType(ty) => Ok(ty),
            _ => unreachable!("{MISMATCHED_SUMMARY}"),
        }
    }

    fn coroutine_witness(
        &self,
        db: &Db,
        coroutine: ClosureId,
    ) -> Result<CoroutineWitness, BodyError> {
        let query = |bodies: &dyn BodyProvider| {
            bodies.coroutine_witness(db, coroutine).map(BodySummary::CoroutineWitness)
        };
        match self.query_checker(
            db,
            coroutine.owner,
            SummaryKind::CoroutineWitness(coroutine.index),
            query,
        )? {
            BodySummary::CoroutineWitness(values) => Ok(values),
            _ => unreachable!("{MISMATCHED_SUMMARY}"),
        }
    }

    fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError> {
        let evaluate = || self.evaluate_in_own_crate(db, def).map(BodySummary::ConstValue);
        match self
            .body_summary(db, def, SummaryKind::ConstValue, evaluate)
            .map_err(BodyError::Unavailable)?
        {
            BodySummary::ConstValue(bits) => Ok(bits),
            _ => unreachable!("{MISMATCHED_SUMMARY}"),
        }
    }

    fn const_pattern(
        &self,
        db: &Db,
        owner: DefId,
        constant: (DefId, GenericArgs),
        span: Span,
    ) -> PatternResult {
        let krate = self.load_by_id(db, owner.krate()).ok().flatten().ok_or(None)?;
        let generic_scope = constant.1.has_flags(db, TypeFlags::TY_PARAM).then_some(owner);
        ConstEvaluator { generic_scope, ..self.evaluator(db, &krate) }.const_pattern(constant, span)
    }
}

impl CrateProvider {
    /// Runs `work` with an evaluator for this crate.
    pub(crate) fn with_evaluator<T>(
        &self,
        db: &Db,
        work: impl FnOnce(ConstEvaluator<'_>) -> T,
    ) -> T {
        let crates = self.upgrade();
        let krate = crates.load_by_id(db, self.krate).ok().flatten();
        work(crates.evaluator(db, &krate.expect("a checker belongs to a loaded crate")))
    }

    fn upgrade(&self) -> Arc<SourceCrates> {
        self.crates.upgrade().expect("a checker runs only while its context is borrowed")
    }
}

impl BodyProvider for CrateProvider {
    fn hidden_type(&self, db: &Db, opaque: DefId) -> Result<Ty, BodyError> {
        self.upgrade().hidden_type(db, opaque)
    }

    fn coroutine_witness(
        &self,
        db: &Db,
        coroutine: ClosureId,
    ) -> Result<CoroutineWitness, BodyError> {
        self.upgrade().coroutine_witness(db, coroutine)
    }

    /// Records the error of a constant of this crate, which checking the crate then reports.
    fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError> {
        // A crate that was indexed from metadata has no evaluator of its own.
        if def.krate() != self.krate && !db.is_from_metadata(def.krate()) {
            return self.upgrade().const_value(db, def);
        }
        self.with_evaluator(db, |evaluator| {
            evaluator.eval_scalar(def).map_err(|error| match error {
                ConstError::Unknown(reason) => BodyError::Unavailable(reason),
                _ => {
                    let diagnostic = error.to_diagnostic(db, db[def].span);
                    evaluator.krate.consts.errors.lock().insert(def, diagnostic);
                    BodyError::Reported
                }
            })
        })
    }

    fn const_pattern(
        &self,
        db: &Db,
        owner: DefId,
        constant: (DefId, GenericArgs),
        span: Span,
    ) -> PatternResult {
        self.upgrade().const_pattern(db, owner, constant, span)
    }

    fn mir_built(&self, db: &Db, owner: DefId) -> Option<Arc<ItemMir>> {
        self.with_evaluator(db, |evaluator| evaluator.krate.mir_built(db, owner).ok())
    }
}
