//! Memoized queries on the crate being lowered. Signatures refer to each other in any order. Each
//! query is as fine-grained as rustc's, so a query cycle here is also one in rustc.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::Hash;

use core_ir::{
    AssocItem, AssocKind, Clause, Db, DefId, GenericArg, GenericParam, Item, LangItem,
    MAX_PER_CRATE, Predicate, Symbol, Ty, TyKind, UnanalyzedSource, ensure_sufficient_stack,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::attrs::ItemAttrs;
use crate::bounds::Clauses;
use crate::const_fold::Scalar;
use crate::defs::Definitions;
use crate::generics::GenericsSource;
use crate::lowerer::{Lowerer, SelfType};
use crate::opaque::DeferredOpaque;
use core_ir::Diagnostic;
use core_resolve::{DefKind, NodeKey, ResolvedCrate};
use core_syntax::ast;

pub(crate) struct LocalCrate<'a> {
    pub(crate) db: &'a Db,
    pub(crate) krate: &'a ResolvedCrate,
    pub(crate) diagnostics: RefCell<Vec<Diagnostic>>,
    /// The opaque types and anonymous constants, which are numbered after the definitions of `krate`.
    pub(crate) opaques: RefCell<Vec<Item>>,
    pub(crate) deferred_opaques: RefCell<Vec<DeferredOpaque<'a>>>,
    pub(crate) unanalyzed_sources: RefCell<Vec<UnanalyzedSource>>,
    pub(crate) anon_consts: RefCell<FxHashMap<NodeKey, DefId>>,
    /// Incremented whenever a result may contain the id of an anonymous constant.
    pub(crate) anon_const_use_count: Cell<u64>,
    has_cycle: Cell<bool>,
    attrs: Vec<OnceCell<ItemAttrs>>,
    lang_items: OnceCell<FxHashMap<LangItem, DefId>>,
    /// Allocated lazily, since most definitions are never queried.
    queries: Vec<OnceCell<Box<DefQueries>>>,
    defaults: MemoMap<(DefId, usize), Option<GenericArg>>,
    supertraits_declaring: MemoMap<(DefId, Symbol), SmallVec<Predicate, 2>>,
    values: MemoMap<DefId, Option<Scalar>>,
}

/// A query depends on its own result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle;

/// The generic parameters and the `Self` type of a definition other than a function.
pub(crate) struct Header {
    /// Without their defaults.
    pub(crate) params: Vec<GenericParam>,
    pub(crate) self_type: SelfType,
    /// The bounds of an impl that contain an `impl Trait`, which is one of `params`.
    pub(crate) impl_trait_bounds: Vec<Clause>,
}

#[derive(Default)]
struct DefQueries {
    header: Memo<Header>,
    declared_type: Memo<Ty>,
    supertraits: Memo<Box<[Clause]>>,
    trait_clauses: Memo<Box<[Clause]>>,
    traits_on_self: OnceCell<Box<[DefId]>>,
    assoc_items: OnceCell<Box<[AssocItem]>>,
}

impl<'a> LocalCrate<'a> {
    pub(crate) fn new(db: &'a Db, krate: &'a ResolvedCrate) -> Self {
        Self {
            db,
            krate,
            diagnostics: RefCell::default(),
            opaques: RefCell::default(),
            deferred_opaques: RefCell::default(),
            unanalyzed_sources: RefCell::default(),
            anon_consts: RefCell::default(),
            anon_const_use_count: Cell::new(0),
            has_cycle: Cell::new(false),
            lang_items: OnceCell::new(),
            attrs: krate.defs().map(|_| OnceCell::new()).collect(),
            queries: krate.defs().map(|_| OnceCell::new()).collect(),
            defaults: MemoMap::default(),
            supertraits_declaring: MemoMap::default(),
            values: MemoMap::default(),
        }
    }

    /// Runs `f` with the generics of the parent of `def` in scope, and collects its diagnostics.
    pub(crate) fn with_parent_generics<T>(
        &'a self,
        def: DefId,
        f: impl FnOnce(&mut Lowerer<'a>) -> T,
    ) -> T {
        let pointer_bits = self.krate.input.pointer_bits;
        let defs =
            Definitions { db: self.db, local: Some(self), source: Some(self.krate), pointer_bits };
        ensure_sufficient_stack(|| {
            let mut lowerer = Lowerer::new(defs, self.krate.scope(self.db, def), Some(def));
            if let Some(parent) = self.generic_parent(def) {
                self.enter_generics(parent, &mut lowerer);
            }
            let result = f(&mut lowerer);
            self.diagnostics.borrow_mut().append(&mut lowerer.diagnostics);
            result
        })
    }

    /// Like `with_parent_generics`, with the generics of `def` in scope too.
    pub(crate) fn with_generics<T>(
        &'a self,
        def: DefId,
        f: impl FnOnce(&mut Lowerer<'a>) -> T,
    ) -> T {
        self.with_parent_generics(def, |lowerer| {
            self.enter_generics(def, lowerer);
            f(lowerer)
        })
    }

    /// The trait, impl or enum whose generics `def` inherits.
    pub(crate) fn generic_parent(&self, def: DefId) -> Option<DefId> {
        let def = self.krate.def(def);
        let parent = def.parent.filter(|_| def.kind != DefKind::Block)?;
        let kind = self.krate.def(parent).kind;
        matches!(kind, DefKind::Trait | DefKind::Impl | DefKind::Enum).then_some(parent)
    }

    /// The id of the next opaque type, or `None` if the crate has `MAX_PER_CRATE` definitions.
    pub(crate) fn next_opaque_id(&self) -> Option<DefId> {
        let index = self.queries.len() + self.opaques.borrow().len();
        (index < MAX_PER_CRATE).then(|| DefId::new(self.krate.id, index))
    }

    /// The anonymous constant at `node`, which is added the first time that it is lowered.
    pub(crate) fn add_anon_const(
        &self,
        node: NodeKey,
        build_item: impl FnOnce() -> Item,
    ) -> Option<DefId> {
        self.anon_const_use_count.update(|count| count + 1);
        if let Some(&def) = self.anon_consts.borrow().get(&node) {
            return Some(def);
        }
        let def = self.next_opaque_id()?;
        self.opaques.borrow_mut().push(build_item());
        self.anon_consts.borrow_mut().insert(node, def);
        Some(def)
    }

    pub(crate) fn attrs(&self, def: DefId) -> ItemAttrs {
        *self.attrs[def.index()].get_or_init(|| {
            let parent =
                self.krate.def(def).parent.map(|it| ensure_sufficient_stack(|| self.attrs(it)));
            ItemAttrs::collect(self.db, self.krate, def, parent)
        })
    }

    pub(crate) fn lang_item(&self, item: LangItem) -> Option<DefId> {
        let all = self.krate.defs().filter_map(|(def, _)| Some((self.attrs(def).lang?, def)));
        self.lang_items.get_or_init(|| all.collect()).get(&item).copied()
    }

    /// Whether any query so far has reported a diagnostic, recorded unanalyzed source or hit a
    /// cycle.
    pub(crate) fn has_errors_or_cycles(&self) -> bool {
        self.has_cycle.get()
            || !self.diagnostics.borrow().is_empty()
            || !self.unanalyzed_sources.borrow().is_empty()
    }

    pub(crate) fn header(&'a self, def: DefId) -> Result<&'a Header, Cycle> {
        let lower =
            || self.with_parent_generics(def, |lowerer| lowerer.lower_header(self.krate, def));
        self.queries(def).header.get_or_compute(self, lower)
    }

    pub(crate) fn param_default(
        &'a self,
        def: DefId,
        index: usize,
    ) -> Result<Option<GenericArg>, Cycle> {
        let params = &self.header(def)?.params;
        self.defaults.get_or_compute(self, (def, index), || {
            self.with_generics(def, |lowerer| {
                lowerer.lower_param_default(self.krate.node(def), params, index)
            })
        })
    }

    /// The value of a type alias, or the type of a constant or a static.
    pub(crate) fn declared_type(&'a self, def: DefId) -> Result<Ty, Cycle> {
        let lower =
            || self.with_generics(def, |lowerer| lowerer.lower_declared_type(self.krate, def));
        self.queries(def).declared_type.get_or_compute(self, lower).copied()
    }

    pub(crate) fn supertraits(&'a self, def: DefId) -> Result<&'a [Clause], Cycle> {
        let lower = || {
            self.with_generics(def, |lowerer| lowerer.lower_supertraits(self.generics_source(def)))
        };
        self.queries(def).supertraits.get_or_compute(self, lower).map(|clauses| &**clauses)
    }

    /// The supertraits of a trait, and then its other clauses.
    pub(crate) fn trait_clauses(&'a self, def: DefId) -> Result<&'a [Clause], Cycle> {
        let mut clauses = Clauses::from(self.supertraits(def)?);
        let lower = || {
            self.with_generics(def, |lowerer| {
                lowerer.lower_clauses(self.generics_source(def), &mut clauses)
            });
            clauses.into_boxed_slice()
        };
        self.queries(def).trait_clauses.get_or_compute(self, lower).map(|clauses| &**clauses)
    }

    pub(crate) fn supertraits_declaring(
        &'a self,
        def: DefId,
        name: Symbol,
    ) -> Result<SmallVec<Predicate, 2>, Cycle> {
        self.supertraits_declaring.get_or_compute(self, (def, name), || {
            self.with_generics(def, |lowerer| {
                lowerer.lower_self_bounds_declaring(self.generics_source(def), name)
            })
        })
    }

    pub(crate) fn traits_on_self(&'a self, def: DefId) -> &'a [DefId] {
        let scope = self.krate.scope(self.db, def);
        self.queries(def)
            .traits_on_self
            .get_or_init(|| self.generics_source(def).traits_on_self(scope))
    }

    pub(crate) fn assoc_items(&self, def: DefId) -> &[AssocItem] {
        let member = |&def: &DefId| {
            let data = self.krate.def(def);
            let function = || self.krate.node(def).cast::<ast::Fn<'_>>();
            let kind = match data.kind {
                DefKind::AssocType => AssocKind::Type,
                DefKind::Const => AssocKind::Const,
                DefKind::Function if function()?.self_param().is_some() => AssocKind::Method,
                DefKind::Function => AssocKind::Function,
                _ => return None,
            };
            Some(AssocItem { name: data.name, kind, def })
        };
        let list = || self.krate.def(def).children.iter().filter_map(member).collect();
        self.queries(def).assoc_items.get_or_init(list)
    }

    /// The type and the value of a constant, if `const_fold` computes it.
    pub(crate) fn const_value(&'a self, def: DefId) -> Option<Scalar> {
        let fold = || {
            let ty = self.declared_type(def).ok()?;
            let fold = |lowerer: &mut Lowerer<'_>| lowerer.fold_const_item(self.krate, def, ty);
            let is_scalar = matches!(self.db[ty], TyKind::Int(_) | TyKind::Bool | TyKind::Char);
            Some((ty, is_scalar.then(|| self.with_generics(def, fold))??))
        };
        self.values.get_or_compute(self, def, fold).ok()?
    }

    pub(crate) fn generics_source(&self, def: DefId) -> GenericsSource<'a> {
        GenericsSource::Item(self.krate.node(def))
    }

    fn queries(&self, def: DefId) -> &DefQueries {
        self.queries[def.index()].get_or_init(Box::default)
    }

    /// Runs `compute`, and returns whether its result may contain an anonymous constant.
    fn track_anon_consts<T>(&self, compute: impl FnOnce() -> T) -> (T, bool) {
        let use_count = self.anon_const_use_count.get();
        (compute(), self.anon_const_use_count.get() != use_count)
    }

    /// The value of a result of `track_anon_consts`, whose use is counted.
    fn read_tracked<'t, T>(&self, (value, has_anon_const): &'t (T, bool)) -> &'t T {
        self.anon_const_use_count.update(|count| count + u64::from(*has_anon_const));
        value
    }

    fn record_cycle(&self) -> Cycle {
        self.has_cycle.set(true);
        Cycle
    }

    fn enter_generics(&'a self, def: DefId, lowerer: &mut Lowerer<'a>) {
        match self.header(def) {
            Ok(header) => {
                lowerer.enter_generics(&header.params, self.generics_source(def));
                lowerer.self_type = header.self_type;
            }
            Err(Cycle) => {
                lowerer.report_cycle(def, self.krate.def(def).span);
            }
        }
    }
}

/// The memoized result of one query.
struct Memo<T> {
    has_started: Cell<bool>,
    value: OnceCell<(T, bool)>,
}

impl<T> Memo<T> {
    fn get_or_compute(
        &self,
        local: &LocalCrate<'_>,
        compute: impl FnOnce() -> T,
    ) -> Result<&T, Cycle> {
        if self.has_started.replace(true) {
            self.value.get().map(|it| local.read_tracked(it)).ok_or_else(|| local.record_cycle())
        } else {
            Ok(&self.value.get_or_init(|| local.track_anon_consts(compute)).0)
        }
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { has_started: Cell::new(false), value: OnceCell::new() }
    }
}

/// The memoized results of a query that runs for few keys. An entry is `None` while it is computed.
struct MemoMap<K, V>(RefCell<FxHashMap<K, Option<(V, bool)>>>);

impl<K: Copy + Eq + Hash, V: Clone> MemoMap<K, V> {
    fn get_or_compute(
        &self,
        local: &LocalCrate<'_>,
        key: K,
        compute: impl FnOnce() -> V,
    ) -> Result<V, Cycle> {
        if let Some(cached) = self.0.borrow().get(&key) {
            return cached
                .as_ref()
                .map(|it| local.read_tracked(it).clone())
                .ok_or_else(|| local.record_cycle());
        }
        self.0.borrow_mut().insert(key, None);
        let tracked = local.track_anon_consts(compute);
        self.0.borrow_mut().insert(key, Some(tracked.clone()));
        Ok(tracked.0)
    }
}

impl<K, V> Default for MemoMap<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}
