//! The opaque types of a crate: their defining bodies and their hidden types.

mod check;
mod definers;
mod recursion;

use std::sync::OnceLock;

use core_ir::body::{BodySource, CoroutineWitness};
use core_ir::{ClosureId, CrateId, Db, DefId, OpaqueOrigin, Ty};
use core_solve::BodyError;
use rustc_hash::FxHashMap;

pub use self::definers::TaitRules;
use self::recursion::RecursiveTypes;
use crate::body::DefiningScope;
use crate::{MirSummary, TypedBody};

pub(crate) struct OpaqueTypes {
    krate: CrateId,
    rules: TaitRules,
    /// Whether any opaque type is in a type alias or an associated type.
    has_aliases: bool,
    /// The opaque types that each body may define.
    defined_by: FxHashMap<DefId, Vec<DefId>>,
    /// The bodies that may define each opaque type, in source order.
    definers: FxHashMap<DefId, Vec<Definer>>,
    /// Indexed by the owner of each body.
    summaries: Box<[OnceLock<Option<Box<OpaqueDefinitions>>>]>,
    recursive_types: OnceLock<RecursiveTypes>,
}

#[derive(Clone, Copy)]
struct Definer {
    owner: DefId,
    kind: DefinerKind,
}

/// Why an item may define an opaque type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DefinerKind {
    /// The item returns it, names it in `#[define_opaque]`, or is in the impl that declares it.
    Declared,
    /// The item's signature mentions the type alias.
    Mentioned,
    /// The type alias is declared inside the item's body.
    Encloses,
}

/// The results of type inference that other bodies can depend on.
struct OpaqueDefinitions {
    hidden_types: Box<[(DefId, Ty)]>,
    /// The saved locals of each closure and `async` block.
    witnesses: Option<Box<[CoroutineWitness]>>,
    has_closures: bool,
    has_errors: bool,
}

impl OpaqueTypes {
    pub(crate) fn new(db: &Db, krate: CrateId, source: &dyn BodySource, rules: TaitRules) -> Self {
        let mut opaques = Self {
            krate,
            rules,
            has_aliases: false,
            defined_by: FxHashMap::default(),
            definers: FxHashMap::default(),
            summaries: db.defs_of(krate).map(|_| OnceLock::new()).collect(),
            recursive_types: OnceLock::new(),
        };
        for def in db.defs_of(krate) {
            match (db[def].as_opaque().map(|opaque| opaque.origin), db[def].parent) {
                (Some(OpaqueOrigin::Alias), _) => opaques.has_aliases = true,
                (Some(_), Some(owner)) => {
                    opaques.add_definer(def, Definer { owner, kind: DefinerKind::Declared })
                }
                _ => {}
            }
        }
        if opaques.has_aliases {
            db.defs_of(krate).for_each(|owner| opaques.add_aliases_of(db, source, owner));
            db.defs_of(krate).for_each(|opaque| opaques.add_enclosing_body(db, opaque));
        }
        opaques
    }

    fn add_definer(&mut self, opaque: DefId, definer: Definer) {
        let defined = self.defined_by.entry(definer.owner).or_default();
        if !defined.contains(&opaque) {
            defined.push(opaque);
            self.definers.entry(opaque).or_default().push(definer);
        }
    }

    pub(crate) fn defining_scope_of(&self, owner: DefId) -> DefiningScope<'_> {
        let defines = self.defined_by.get(&owner).map_or(&[][..], Vec::as_slice);
        DefiningScope { defines, crate_has_aliases: self.has_aliases, is_return_only: false }
    }

    pub(crate) fn definers_of(&self, opaque: DefId) -> impl Iterator<Item = DefId> {
        self.definers.get(&opaque).into_iter().flatten().map(|definer| definer.owner)
    }

    pub(crate) fn is_recorded(&self, owner: DefId) -> bool {
        self.summaries.get(owner.index()).is_some_and(|summary| summary.get().is_some())
    }

    /// Without `mir`, hidden types keep their regions erased, and witnesses are not known.
    pub(crate) fn record_summary(&self, db: &Db, typed: &TypedBody, mir: Option<MirSummary>) {
        let TypedBody { body, results, .. } = typed;
        // A late item has no summary: no type outside its body can mention its closures.
        let Some(summary) = self.summaries.get(body.owner.index()) else { return };
        summary.get_or_init(|| {
            (!body.closures.is_empty() || self.defined_by.contains_key(&body.owner)).then(|| {
                let with_regions = mir.as_ref().map_or(&[][..], |it| &it.hidden_types);
                let hidden_types = results.hidden_types.iter().map(|&(opaque, erased)| {
                    let inferred = with_regions.iter().find(|it| it.0 == opaque.def);
                    (opaque.def, db.unnormalize(inferred.map_or(erased, |it| it.1)))
                });
                Box::new(OpaqueDefinitions {
                    hidden_types: hidden_types.collect(),
                    witnesses: mir.map(|it| it.witnesses.into()),
                    has_closures: !body.closures.is_empty(),
                    has_errors: typed.diagnostics().next().is_some(),
                })
            })
        });
    }

    fn summary_of(&self, owner: DefId) -> Option<&OpaqueDefinitions> {
        self.summaries.get(owner.index())?.get()?.as_deref()
    }

    /// The hidden type that the body of `owner` infers for `opaque`.
    fn hidden_type_in(&self, owner: DefId, opaque: DefId) -> Option<Ty> {
        let mut hidden = self.summary_of(owner)?.hidden_types.iter();
        hidden.find(|&&(def, _)| def == opaque).map(|&(_, ty)| ty)
    }

    fn has_errors(&self, owner: DefId) -> bool {
        self.summary_of(owner).is_none_or(|summary| summary.has_errors)
    }

    /// The hidden type of `opaque`. Its definers must have been recorded.
    pub(crate) fn hidden_type(&self, opaque: DefId) -> Result<Ty, BodyError> {
        let mut error_free = self.definers_of(opaque).filter(|&owner| !self.has_errors(owner));
        error_free.find_map(|owner| self.hidden_type_in(owner, opaque)).ok_or(BodyError::Reported)
    }

    /// The witness of `coroutine`. Its owner must have been recorded.
    pub(crate) fn coroutine_witness(
        &self,
        db: &Db,
        coroutine: ClosureId,
    ) -> Result<&CoroutineWitness, BodyError> {
        let summary = self.summary_of(coroutine.owner).filter(|summary| !summary.has_errors);
        let witnesses =
            summary.ok_or(BodyError::Reported)?.witnesses.as_deref().ok_or_else(|| {
                let owner = db.print_short(coroutine.owner);
                BodyError::Unavailable(db.symbol(&format!("cannot build the MIR of `{owner}`")))
            })?;
        witnesses.get(coroutine.index as usize).ok_or(BodyError::Reported)
    }
}
