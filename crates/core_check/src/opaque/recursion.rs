//! Types that contain themselves: recursive hidden types (E0720) and recursive futures (E0733).

use core_ir::{ClosureId, Db, DefId, Diagnostic, Ty, TyKind, TypeFlags, TypeFoldable, Walk};
use core_wfcheck::graph::DependencyGraph;
use rustc_hash::FxHashSet;

use super::OpaqueTypes;

/// The maximum number of types visited to find the coroutines that one coroutine stores inline.
const MAX_VISITED_TYPES: usize = 256;

/// The opaque types and coroutines of a crate that contain themselves.
pub(super) struct RecursiveTypes {
    opaques: FxHashSet<DefId>,
    coroutines: FxHashSet<ClosureId>,
}

impl OpaqueTypes {
    pub(super) fn check_opaque_recursion(&self, db: &Db, opaque: DefId) -> Option<Diagnostic> {
        let message = "the hidden type of this opaque type contains itself";
        let is_recursive = self.recursive_types(db).opaques.contains(&opaque);
        is_recursive.then(|| Diagnostic::new("E0720", message, db[opaque].span))
    }

    /// A coroutine that stores itself inline would have infinite size.
    pub(super) fn check_coroutine_recursion(&self, db: &Db, opaque: DefId) -> Option<Diagnostic> {
        let coroutine = self.as_local_coroutine(db, self.hidden_type(opaque).ok()?)?;
        let span = db[db[opaque].parent?].span;
        self.recursive_types(db).coroutines.contains(&coroutine).then(|| {
            Diagnostic::new("E0733", "a recursive future must box the future of its call", span)
        })
    }

    /// Computed on first use, when every body must have been recorded.
    fn recursive_types(&self, db: &Db) -> &RecursiveTypes {
        self.recursive_types.get_or_init(|| RecursiveTypes {
            opaques: self.build_hidden_type_graph(db).cyclic_nodes().collect(),
            coroutines: self.build_coroutine_graph(db).cyclic_nodes().collect(),
        })
    }

    /// Has an edge from each opaque type to each local alias in its hidden type.
    fn build_hidden_type_graph(&self, db: &Db) -> DependencyGraph<DefId> {
        let mut edges = Vec::new();
        for &opaque in self.definers.keys() {
            db.walk(self.hidden_type(opaque).ok(), TypeFlags::OPAQUE, |arg, _| {
                if let Some(TyKind::Alias(alias)) = arg.as_ty().map(|ty| db[ty])
                    && alias.def.krate() == self.krate
                {
                    edges.push((opaque, alias.def));
                }
                Walk::Descend
            });
        }
        DependencyGraph::from_iter(edges)
    }

    /// Has an edge from each coroutine to each local coroutine that it stores inline.
    fn build_coroutine_graph(&self, db: &Db) -> DependencyGraph<ClosureId> {
        let mut edges = Vec::new();
        for owner in db.defs_of(self.krate) {
            let coroutines = (0..).map(|index| ClosureId { owner, index });
            for (id, witness) in
                coroutines.map_while(|id| Some((id, self.coroutine_witness(db, id).ok()?)))
            {
                let mut pending: Vec<Ty> = witness.iter().map(|local| local.0).collect();
                let mut seen = FxHashSet::default();
                while let Some(ty) = pending.pop().filter(|_| seen.len() < MAX_VISITED_TYPES) {
                    if !ty.has_flags(db, TypeFlags::OPAQUE | TypeFlags::CLOSURE) || !seen.insert(ty)
                    {
                        continue;
                    }
                    match db[ty] {
                        TyKind::Tuple(fields) => pending.extend(&db[fields]),
                        TyKind::Array(element, _) => pending.push(element),
                        TyKind::Adt(def, args) => {
                            let fields = db[def].as_adt().into_iter().flat_map(|adt| adt.fields());
                            pending.extend(fields.map(|field| db.instantiate(field.ty, &db[args])));
                        }
                        _ => edges.extend(self.as_local_coroutine(db, ty).map(|inner| (id, inner))),
                    }
                }
            }
        }
        DependencyGraph::from_iter(edges)
    }

    /// The coroutine of this crate that is `ty`, or the hidden type of `ty`.
    fn as_local_coroutine(&self, db: &Db, ty: Ty) -> Option<ClosureId> {
        let ty = match db[ty] {
            TyKind::Alias(it) | TyKind::Rigid(it) if it.def.krate() == self.krate => {
                self.hidden_type(it.def).ok()?
            }
            _ => ty,
        };
        match db[ty] {
            TyKind::Coroutine(id, _) if id.owner.krate() == self.krate => Some(id),
            _ => None,
        }
    }
}
