//! Provides the solver with what only bodies determine: hidden types, coroutine witnesses and the
//! values of constants.

use std::sync::{Arc, Weak};

use core_ir::body::CoroutineWitness;
use core_ir::mir::ItemMir;
use core_ir::{ClosureId, Db, DefId, GenericArgs, Span, Ty};
use core_solve::{BodyError, BodyProvider, PatternResult};

use super::CrateChecker;
use crate::query::QueryKey;

/// The provider of a checker's own solvers. The checker owns them, so the reference is weak.
pub(super) struct WeakChecker(pub(super) Weak<CrateChecker>);

impl CrateChecker {
    /// Infers the body of `owner` unless its summary has been recorded.
    fn ensure_inferred(&self, db: &Db, owner: DefId) -> Result<(), BodyError> {
        // Another thread may have recorded the summary, which must not change this one's result.
        if self.options.query_stacks.is_innermost(QueryKey::Typeck(owner)) {
            return Err(BodyError::InProgress);
        }
        if !self.opaques.is_recorded(owner) {
            self.typeck(db, owner).or(Err(BodyError::Reported))?;
        }
        Ok(())
    }

    fn extern_provider_for(&self, db: &Db, def: DefId) -> Result<&dyn BodyProvider, BodyError> {
        self.extern_provider.as_deref().ok_or_else(|| {
            let owner = db.ancestors(def).find(|&def| db[def].as_opaque().is_none()).unwrap_or(def);
            BodyError::Unavailable(db.symbol(&format!(
                "cannot determine the hidden type of `{}`: its defining body is not loaded",
                db.print_short(owner)
            )))
        })
    }
}

impl BodyProvider for CrateChecker {
    fn hidden_type(&self, db: &Db, opaque: DefId) -> Result<Ty, BodyError> {
        if opaque.krate() != self.krate {
            return self.extern_provider_for(db, opaque)?.hidden_type(db, opaque);
        }
        self.opaques.definers_of(opaque).try_for_each(|owner| self.ensure_inferred(db, owner))?;
        self.opaques.hidden_type(opaque)
    }

    fn coroutine_witness(
        &self,
        db: &Db,
        coroutine: ClosureId,
    ) -> Result<CoroutineWitness, BodyError> {
        if coroutine.owner.krate() != self.krate {
            return self.extern_provider_for(db, coroutine.owner)?.coroutine_witness(db, coroutine);
        }
        self.ensure_inferred(db, coroutine.owner)?;
        self.opaques.coroutine_witness(db, coroutine).cloned()
    }

    fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError> {
        self.extern_provider
            .as_ref()
            .ok_or_else(|| BodyError::not_loaded(db, def))?
            .const_value(db, def)
    }

    fn const_pattern(
        &self,
        db: &Db,
        owner: DefId,
        constant: (DefId, GenericArgs),
        span: Span,
    ) -> PatternResult {
        self.extern_provider.as_ref().ok_or(None)?.const_pattern(db, owner, constant, span)
    }

    fn mir_built(&self, db: &Db, owner: DefId) -> Option<Arc<ItemMir>> {
        self.extern_provider.as_ref()?.mir_built(db, owner)
    }
}

impl WeakChecker {
    fn upgrade(&self) -> Arc<CrateChecker> {
        self.0.upgrade().expect("a solver runs only while its checker is borrowed")
    }
}

impl BodyProvider for WeakChecker {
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

    fn const_value(&self, db: &Db, def: DefId) -> Result<u128, BodyError> {
        self.upgrade().const_value(db, def)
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
        self.upgrade().mir_built(db, owner)
    }
}
