//! Computes the hidden types of a crate, for an index that is used without the source.

use std::sync::Arc;

use core_ir::body::BodySource;
use core_ir::{CrateId, Db, DefId, GenericArg, Ty, TyKind, TypeFlags};
use core_solve::BodyProvider;
use rustc_hash::FxHashMap;

use crate::{CrateChecker, Options};

/// Infers only the bodies that define an opaque type. Omits a hidden type whose body has an error,
/// and one that contains a coroutine, because the index does not store coroutine witnesses.
pub fn infer_hidden_types(
    db: &Db,
    krate: CrateId,
    source: Arc<dyn BodySource>,
) -> FxHashMap<DefId, Ty> {
    let checker = CrateChecker::new(db, krate, source, Options::default(), None);
    let is_coroutine =
        |arg: GenericArg| arg.as_ty().is_some_and(|ty| matches!(db[ty], TyKind::Coroutine(..)));
    let opaques = db.defs_of(krate).filter(|&def| db[def].as_opaque().is_some());
    let hidden = opaques.filter_map(|def| Some((def, checker.hidden_type(db, def).ok()?)));
    hidden.filter(|&(_, ty)| !db.any(ty, TypeFlags::empty(), is_coroutine)).collect()
}
