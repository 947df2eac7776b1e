//! Recursive types of infinite size (E0072): ADTs that contain themselves without indirection.

use core_ir::{CrateId, Db, DefId, Diagnostic, Ty, TyKind, ensure_sufficient_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{CheckResult, ErrorReported, WfCheckingCtxt};
use crate::graph::DependencyGraph;

/// Maps each ADT of a crate that contains itself to the first ADT of its cycle.
pub struct RecursiveAdts(FxHashMap<DefId, DefId>);

impl RecursiveAdts {
    pub fn compute(db: &Db, krate: CrateId) -> Self {
        let (mut cache, mut edges) = (InlineContentsCache::default(), Vec::new());
        for adt in db.defs_of(krate).filter(|&def| db[def].as_adt().is_some()) {
            edges.extend(cache.contents_of(db, adt).adts.iter().map(|&inner| (adt, inner)));
        }
        let mut heads = FxHashMap::default();
        for component in DependencyGraph::from_iter(edges).cyclic_components() {
            let head = *component.iter().min().expect("a component is not empty");
            heads.extend(component.into_iter().map(|adt| (adt, head)));
        }
        Self(heads)
    }
}

/// What the fields of one ADT contain without indirection.
#[derive(Default)]
struct InlineContents {
    /// The indices of its generic parameters.
    params: SmallVec<u32, 2>,
    /// The ADTs of its own crate.
    adts: SmallVec<DefId, 4>,
}

#[derive(Default)]
struct InlineContentsCache(FxHashMap<DefId, InlineContents>);

impl InlineContentsCache {
    fn contents_of(&mut self, db: &Db, adt: DefId) -> &InlineContents {
        if !self.0.contains_key(&adt) {
            // An ADT that finds this provisional entry is on a cycle, whatever its arguments are.
            self.0.insert(adt, InlineContents::default());
            let contents = ensure_sufficient_stack(|| self.compute_contents(db, adt));
            self.0.insert(adt, contents);
        }
        &self.0[&adt]
    }

    fn compute_contents(&mut self, db: &Db, adt: DefId) -> InlineContents {
        let mut contents = InlineContents::default();
        let fields = db[adt].as_adt().into_iter().flat_map(|adt| adt.fields());
        let mut pending: Vec<Ty> = fields.map(|field| field.ty).collect();
        let mut seen = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            match db[ty] {
                _ if !seen.insert(ty) => {}
                TyKind::Param(param) => contents.params.push(param.index),
                TyKind::Tuple(fields) => pending.extend(&db[fields]),
                TyKind::Array(element, _) => pending.push(element),
                TyKind::Adt(def, args) => {
                    contents.adts.extend((def.krate() == adt.krate()).then_some(def));
                    if !args.is_empty() {
                        let params = self.contents_of(db, def).params.iter();
                        pending.extend(params.filter_map(|&it| db[args][it as usize].as_ty()));
                    }
                }
                _ => {}
            }
        }
        contents
    }
}

impl WfCheckingCtxt<'_> {
    /// Reports a cycle of ADTs once, at the first of them.
    pub(super) fn check_representability(&mut self) -> CheckResult {
        match self.recursive_adts.0.get(&self.def) {
            None => Ok(()),
            Some(&head) if head != self.def => Err(ErrorReported),
            Some(_) => {
                let message = format!("recursive type `{}` has infinite size", self.name());
                let error = Diagnostic::new("E0072", message, self.item.span);
                Err(self
                    .report(error.with_note("put a `Box`, an `Rc` or a `&` on the cycle", None)))
            }
        }
    }
}
