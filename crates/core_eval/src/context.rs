//! The context of queries after analysis, in which opaque types are revealed and regions erased.

use std::sync::Arc;

use core_ir::{
    Db, GenericArgs, LangItem, Symbol, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, Walk,
};
use core_mir::{TypeCache, TypeQueries};
use core_solve::{BodyError, Certainty, ParamEnv, Solver};
use rustc_hash::FxHashMap;

use crate::abi::{AddressSpace, Integer, Size, TargetDataLayout};
use crate::{Instance, Layout};

/// The most opaque types that are revealed one inside another. Only a recursive one reaches this.
const MAX_REVEAL_DEPTH: usize = 256;

/// Why a query about a type or an instance has no result.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypeError {
    /// The result depends on a generic parameter.
    TooGeneric,
    /// The type is larger than the target allows.
    SizeOverflow(Ty),
    /// The type contains itself.
    Cycle(Ty),
    /// The program is invalid in a way that another check reports.
    ReferencesError,
    /// The result cannot be determined, for this reason. The program may be valid.
    Unknown(Symbol),
}

impl TypeError {
    pub(crate) fn unknown(db: &Db, reason: &str) -> Self {
        Self::Unknown(db.symbol(reason))
    }

    /// The text to display for this error.
    pub fn reason(self, db: &Db) -> String {
        match self {
            Self::TooGeneric => "it depends on a generic parameter".into(),
            Self::SizeOverflow(ty) => format!(
                "values of the type `{}` are too big for the target architecture",
                db.print_short(ty)
            ),
            Self::Cycle(ty) => format!("the type `{}` has an infinite size", db.print_short(ty)),
            Self::ReferencesError => "the program has an error".into(),
            Self::Unknown(reason) => db[reason].into(),
        }
    }
}

/// The memoized results of one thread. They are valid for one set of visible crates.
#[derive(Default)]
pub struct EvalCache {
    pub types: TypeCache,
    data_layout: Option<Result<Arc<TargetDataLayout>, TypeError>>,
    pub(crate) layouts: FxHashMap<(Ty, ParamEnv), Result<Layout, TypeError>>,
    pub(crate) instances: FxHashMap<(Instance, ParamEnv), Instance>,
}

/// Answers queries in one parameter environment.
///
/// Types passed to a query must be results of [`TyCtxt::normalize`], or components of those.
pub struct TyCtxt<'a> {
    pub db: &'a Db,
    /// Its `bodies` supply the hidden types.
    pub solver: &'a mut Solver,
    pub cache: &'a mut EvalCache,
    /// Has erased regions. It is empty for monomorphic code.
    pub param_env: ParamEnv,
}

impl TyCtxt<'_> {
    /// The sizes and alignments of the target's primitive types.
    pub fn data_layout(&mut self) -> Result<Arc<TargetDataLayout>, TypeError> {
        let db = self.db;
        let parse = || {
            let target = db.target();
            let c_enum = Integer::from_size(Size::from_bits(target.c_enum_min_bits)).ok();
            let parsed = c_enum.and_then(|c_enum| {
                let text = &target.data_layout;
                TargetDataLayout::parse_from_llvm_data_layout_string(
                    text,
                    AddressSpace::ZERO,
                    c_enum,
                )
                .ok()
            });
            parsed.map(Arc::new).ok_or_else(|| {
                let reason = format!("cannot parse the data layout `{}`", target.data_layout);
                TypeError::unknown(db, &reason)
            })
        };
        self.cache.data_layout.get_or_insert_with(parse).clone()
    }

    /// Substitutes `args` in `value`, and normalizes the result.
    pub fn instantiate<T: TypeFoldable>(
        &mut self,
        value: T,
        args: GenericArgs,
    ) -> Result<T, TypeError> {
        self.normalize(self.db.instantiate(value, &self.db[args]))
    }

    /// Erases the free regions of `value`, reveals its opaque types and normalizes its aliases.
    pub fn normalize<T: TypeFoldable>(&mut self, value: T) -> Result<T, TypeError> {
        let db = self.db;
        let mut value = db.erase_regions(value);
        for _ in 0..MAX_REVEAL_DEPTH {
            if value.has_flags(db, TypeFlags::ALIAS) {
                let normalized = self.solver.normalize_fully(db, self.param_env, value);
                value = db.erase_regions(normalized.ok_or_else(|| undecided_error(db, value))?);
            }
            match self.reveal_outermost(value)? {
                Some(revealed) => value = db.erase_regions(db.unnormalize(revealed)),
                None => return Ok(value),
            }
        }
        Err(TypeError::ReferencesError)
    }

    /// Replaces each outermost opaque type with its hidden type. `None` if there is none.
    fn reveal_outermost<T: TypeFoldable>(&self, value: T) -> Result<Option<T>, TypeError> {
        let db = self.db;
        let mut outcome = Ok(false);
        let revealed = db.replace(value, TypeFlags::OPAQUE, |arg, _| {
            let TyKind::Rigid(alias) = db[arg.as_ty()?] else { return None };
            let opaque = db[alias.def].as_opaque().filter(|_| db.trait_of(alias.def).is_none())?;
            let hidden = match (opaque.hidden_ty, &self.solver.bodies) {
                (Some(stored), _) => Ok(stored),
                (None, Some(bodies)) => bodies.hidden_type(db, alias.def),
                (None, None) => Err(BodyError::Unavailable(db.symbol(&format!(
                    "cannot determine the hidden type of `{}`: its defining body is not loaded",
                    db.print_short(arg)
                )))),
            };
            outcome = outcome.and(match hidden {
                Ok(_) => Ok(true),
                Err(BodyError::Reported) => Err(TypeError::ReferencesError),
                Err(BodyError::Unavailable(reason)) => Err(TypeError::Unknown(reason)),
                Err(BodyError::InProgress) => Err(TypeError::unknown(
                    db,
                    "a hidden type that it depends on is being inferred",
                )),
            });
            Some(db.instantiate(hidden.ok()?, &db[alias.args]).into())
        });
        Ok(outcome?.then_some(revealed))
    }

    /// Whether `ty: lang_item` certainly holds.
    pub fn implements(&mut self, ty: Ty, lang_item: LangItem) -> bool {
        let db = self.db;
        db.lang_item(lang_item).is_some_and(|def| {
            let goal = TraitRef::new(db, def, &[ty]).predicate(db);
            self.solver.with_infer_ctxt(db, self.param_env, 0, |infcx| {
                infcx.evaluate_all([goal]) == Ok(Certainty::Yes)
            })
        })
    }

    /// Whether dropping a value of `ty` may run code.
    pub fn needs_drop(&mut self, ty: Ty) -> bool {
        self.type_queries().needs_drop(ty)
    }

    /// The queries of `core_mir` in this environment. Those that depend on visibility see nothing
    /// private of a user's crate.
    pub fn type_queries(&mut self) -> TypeQueries<'_> {
        let owner = self.solver.crates()[0].root();
        let Self { db, solver, cache, param_env } = self;
        TypeQueries { db, solver, cache: &mut cache.types, owner, param_env: *param_env }
    }
}

/// The error for a goal about `value` that the solver could not decide or prove.
pub(crate) fn undecided_error(db: &Db, value: impl TypeFoldable) -> TypeError {
    let mut error = None;
    db.walk(value, TypeFlags::UNKNOWN, |arg, _| {
        error = error.or(match arg.as_ty().map(|ty| db[ty]) {
            Some(TyKind::Unknown(reason)) => Some(TypeError::Unknown(reason)),
            Some(TyKind::Error(_)) => Some(TypeError::ReferencesError),
            _ => None,
        });
        Walk::Descend
    });
    error.unwrap_or_else(|| {
        if value.has_flags(db, TypeFlags::TY_PARAM) {
            TypeError::TooGeneric
        } else {
            TypeError::unknown(db, "a trait goal that it depends on cannot be proven")
        }
    })
}
