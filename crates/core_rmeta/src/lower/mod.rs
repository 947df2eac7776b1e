//! Decides which definitions go into the indexes, and gives them their ids.
//!
//! A public crate contributes all its items. Any other definition is added when a lowered item
//! first mentions it: `HashMap` has a field of a `hashbrown` type, so that type, its fields and the
//! impls that apply to it are lowered too, and the rest of `hashbrown` is not. The MIR of a
//! `const fn` mentions items too, such as the functions nested in it. It is lowered to find those,
//! and is not stored. Each index records the metadata index of each item, so that MIR can be lowered
//! again under the same ids.

mod adt;
mod generics;
mod item;
mod mir;
mod module;
mod span;
mod ty;

use core_ir as ir;
use core_ir::{CrateData, CrateHeader, CrateId, Db, LangItem, MAX_PER_CRATE, StableCrateId};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::DefineMacro;
use crate::eval::Evaluator;
use crate::file::CrateNum;
use crate::format::{DefId, DefKind, Edition, GenericArg, Symbol, TyKind};
use crate::reader::DecodeResult;
use crate::store::{CrateMetadata, CrateStore, inconsistent};

struct Lowerer<'a> {
    db: &'a Db,
    store: &'a CrateStore,
    evaluator: Evaluator<'a>,
    /// `None` once the indexes are written. No definition can be added then, and the text of the
    /// predefined symbols is not known.
    define_macro: Option<DefineMacro>,
    /// Indexed by [`CrateNum`].
    crates: Vec<LoweredCrate>,
    lang_items: FxHashMap<DefId, LangItem>,
    /// Keyed by address, which the store keeps valid.
    types: FxHashMap<*const TyKind, ir::Ty>,
    /// The free aliases whose values are being lowered.
    expanding_aliases: FxHashSet<DefId>,
}

struct LoweredCrate {
    id: CrateId,
    is_public: bool,
    /// The index in this set is the index of the [`ir::DefId`]. Those past `items` are pending.
    defs: IndexSet<u32, FxBuildHasher>,
    items: Vec<ir::Item>,
    /// Rows of the source map, by the index of their [`ir::FileId`].
    files: IndexSet<u32, FxBuildHasher>,
}

/// Returns the indexes of the crates named in `public_crates` and of those that they mention.
pub(crate) fn write_indexes(
    store: &CrateStore,
    public_crates: &[&str],
    pointer_bits: u32,
    define_macro: DefineMacro,
) -> DecodeResult<Vec<Vec<u8>>> {
    let db = Db::default();
    // Dependency lists are transitive, so this puts each crate after its dependencies.
    let mut order: Vec<_> = (0..store.crates.len()).map(CrateNum).collect();
    order.sort_by_key(|&krate| store[krate].file.dependencies.len());
    let mut crates = Vec::new();
    for &krate in &order {
        let root = &store[krate].root;
        let id = db.reserve_crate(StableCrateId(u64::from_le_bytes(root.stable_crate_id.0)));
        let id = id.map_err(|_| inconsistent(krate, "fewer dependencies"))?;
        let is_public = public_crates.contains(&store.text(root.name)?);
        let (defs, items, files) = Default::default();
        crates.push((krate.0, LoweredCrate { id, is_public, defs, items, files }));
    }
    crates.sort_by_key(|&(number, _)| number);
    let mut lowerer = Lowerer {
        db: &db,
        store,
        evaluator: Evaluator::new(store, pointer_bits),
        define_macro: Some(define_macro),
        crates: crates.into_iter().map(|(_, krate)| krate).collect(),
        lang_items: collect_lang_items(store)?,
        types: FxHashMap::default(),
        expanding_aliases: FxHashSet::default(),
    };
    lowerer.lower_reachable_items(&order)?;

    order.retain(|krate| !lowerer.crates[krate.0].defs.is_empty());
    let mut indexes = Vec::new();
    for &krate in &order {
        let id = lowerer.crates[krate.0].id;
        db.define_crate(id, lowerer.finish_crate(krate)?);
        let metadata_indices = Vec::from_iter(lowerer.crates[krate.0].defs.iter().copied());
        indexes.push(db.write_index_with_metadata_indices(id, &metadata_indices));
    }
    Ok(indexes)
}

/// The ids that the definitions of a [`CrateStore`] have in indexes that are already loaded.
pub(crate) struct FrozenCrates(Vec<LoweredCrate>);

impl FrozenCrates {
    /// `None` unless `db` has the indexes of the first crate of `store`.
    pub(crate) fn find_in(db: &Db, store: &CrateStore) -> Option<Self> {
        let find_crate = |krate: &CrateMetadata| {
            let id = db.find_crate(StableCrateId(u64::from_le_bytes(krate.root.stable_crate_id.0)));
            id.filter(|&id| db.is_from_metadata(id))
        };
        let top_id = find_crate(store.crates.first()?)?;
        let crates = store.crates.iter().map(|krate| {
            let id = find_crate(krate);
            let defs = id.into_iter().flat_map(|id| db.metadata_indices(id)).collect();
            let (items, files) = Default::default();
            LoweredCrate { id: id.unwrap_or(top_id), is_public: false, defs, items, files }
        });
        Some(Self(crates.collect()))
    }

    pub(crate) fn lower_item_mir(
        &mut self,
        db: &Db,
        store: &CrateStore,
        def: ir::DefId,
    ) -> DecodeResult<Option<ir::mir::ItemMir>> {
        let found = self.0.iter().enumerate().find_map(|(number, krate)| {
            let index = *krate.defs.get_index(def.index()).filter(|_| krate.id == def.krate())?;
            Some(DefId { krate: CrateNum(number), index })
        });
        let Some(found) = found else { return Ok(None) };
        let pointer_bits = db.target().pointer_bits();
        let mut lowerer = Lowerer {
            db,
            store,
            evaluator: Evaluator::new(store, pointer_bits),
            define_macro: None,
            crates: std::mem::take(&mut self.0),
            lang_items: FxHashMap::default(),
            types: FxHashMap::default(),
            expanding_aliases: FxHashSet::default(),
        };
        let mir = lowerer.lower_item_mir(found, db[def].span);
        self.0 = lowerer.crates;
        mir
    }
}

fn collect_lang_items(store: &CrateStore) -> DecodeResult<FxHashMap<DefId, LangItem>> {
    let mut lang_items = FxHashMap::default();
    for krate in &store.crates {
        for (name, def) in krate.root.diagnostic_items.read(&krate.file)? {
            lang_items
                .extend(LangItem::from_diagnostic_name(store.text(name)?).map(|it| (def.0, it)));
        }
        let defs = krate.root.lang_items.read(&krate.file)?;
        if defs.len() != krate.lang_item_names.len() {
            return Err(inconsistent(krate.file.number, "the lang items that rustc lists"));
        }
        for ((def, _), name) in defs.iter().zip(&krate.lang_item_names) {
            lang_items.extend(LangItem::from_name(name).map(|item| (def.0, item)));
        }
    }
    Ok(lang_items)
}

impl Lowerer<'_> {
    fn lower_reachable_items(&mut self, order: &[CrateNum]) -> DecodeResult<()> {
        // Const MIR reaches most of `core`, so it is followed only if all of that is indexed anyway.
        let is_library = order.first().is_some_and(|core| self.crates[core.0].is_public);
        let mut private_impls = Vec::new();
        for &krate in order {
            for def in self.store.defs_of(krate) {
                if self.crates[krate.0].is_public {
                    if self.is_always_included(def)? {
                        self.lower_def_id(def)?;
                    }
                } else if self.store.def_kind(def)? == DefKind::TraitImpl {
                    private_impls.push((def, self.store.impl_trait_header(def)?.trait_ref));
                }
            }
        }
        loop {
            while let Some(def) = order.iter().find_map(|&krate| self.next_pending_def(krate)) {
                let item = self.lower_item(def)?;
                // The intrinsics of `core::arch` are many, and none is const on stable.
                if is_library && !item.flags.contains(ir::ItemFlags::TARGET_FEATURE) {
                    // A body that cannot be lowered is reported when a constant needs it.
                    _ = self.lower_item_mir(def, item.span);
                }
                self.crates[def.krate.0].items.push(item);
            }
            let reachable = private_impls.extract_if(.., |(_, trait_ref)| {
                self.is_included(trait_ref.def) && self.are_included(&trait_ref.args)
            });
            let reachable: Vec<_> = reachable.map(|(def, _)| def).collect();
            if reachable.is_empty() {
                return Ok(());
            }
            for def in reachable {
                self.lower_def_id(def)?;
            }
        }
    }

    fn next_pending_def(&self, krate: CrateNum) -> Option<DefId> {
        let lowered = &self.crates[krate.0];
        lowered.defs.get_index(lowered.items.len()).map(|&index| DefId { krate, index })
    }

    /// Whether a path can name `def`, or it can affect a goal without being named.
    fn is_always_included(&self, def: DefId) -> DecodeResult<bool> {
        use DefKind::*;
        Ok(match self.store.def_kind(def)? {
            Struct | Union | Enum | Variant | Trait | TraitImpl | InherentImpl | AssocFn
            | AssocConst => true,
            AssocTy => self.store.opt_rpitit_info(def)?.is_none(),
            Mod | TyAlias | ForeignTy | TraitAlias | Fn | Const | Static | UnsafeStatic
            | MutableStatic => {
                let parent = self.store.parent(def)?.map(|parent| self.store.def_kind(parent));
                matches!(parent.transpose()?, None | Some(Mod | ForeignMod))
                    && self.store.name(def)? != "_"
            }
            _ => false,
        })
    }

    fn is_included(&self, def: DefId) -> bool {
        let krate = &self.crates[def.krate.0];
        krate.is_public || krate.defs.contains(&def.index)
    }

    /// Whether the outermost type of each argument is included, looking through references.
    fn are_included(&self, args: &[GenericArg]) -> bool {
        args.iter().all(|arg| {
            let GenericArg::Type(ty) = arg else { return true };
            let mut ty = ty;
            while let TyKind::Ref(_, pointee, _) = &**ty {
                ty = pointee;
            }
            !matches!(&**ty, TyKind::Adt(adt, _) if !self.is_included(adt.def))
        })
    }

    /// Returns the id of the item `def`, and schedules it for lowering if it is new.
    fn lower_def_id(&mut self, def: DefId) -> DecodeResult<ir::DefId> {
        let krate = &mut self.crates[def.krate.0];
        if self.define_macro.is_none() {
            let index = krate.defs.get_index_of(&def.index);
            let index = index.ok_or(inconsistent(def.krate, "a definition that is indexed"))?;
            return Ok(ir::DefId::new(krate.id, index));
        }
        krate.defs.insert(0);
        match krate.defs.insert_full(def.index) {
            (index, _) if index < MAX_PER_CRATE => Ok(ir::DefId::new(krate.id, index)),
            _ => Err(inconsistent(def.krate, "fewer definitions")),
        }
    }

    /// The same for a reference that is valid only if `def` has one of the `expected` kinds.
    fn lower_def_id_of_kind(
        &mut self,
        def: DefId,
        expected: &[DefKind],
    ) -> DecodeResult<ir::DefId> {
        if !expected.contains(&self.store.def_kind(def)?) {
            return Err(inconsistent(def.krate, "a definition of another kind"));
        }
        self.lower_def_id(def)
    }

    fn lower_symbol(&self, symbol: Symbol) -> DecodeResult<ir::Symbol> {
        match self.store.text(symbol) {
            // MIR names only generic parameters, which are substituted by index.
            Err(_) if self.define_macro.is_none() => Ok(ir::sym::empty),
            text => Ok(self.db.symbol(text?)),
        }
    }

    fn finish_crate(&mut self, krate: CrateNum) -> DecodeResult<CrateData> {
        let (db, metadata) = (self.db, &self.store[krate]);
        let items = std::mem::take(&mut self.crates[krate.0].items);
        let lowered = &self.crates[krate.0];
        let dependencies = metadata.file.dependencies.iter().map(|it| &self.crates[it.0]);
        let dependencies: Vec<_> = dependencies.filter(|it| !it.defs.is_empty()).collect();
        if dependencies.iter().any(|dependency| dependency.id >= lowered.id) {
            return Err(inconsistent(krate, "dependencies without a cycle"));
        }
        let public_dependencies = dependencies.iter().filter(|it| it.is_public).map(|it| it.id);
        let features = [
            ("staged_api", lowered.is_public),
            ("min_specialization", metadata.root.is_specialization_enabled),
        ];
        let header = CrateHeader {
            name: self.lower_symbol(metadata.root.name)?,
            edition: match metadata.root.edition {
                Edition::E2015 => ir::Edition::E2015,
                Edition::E2018 => ir::Edition::E2018,
                Edition::E2021 => ir::Edition::E2021,
                Edition::E2024 => ir::Edition::E2024,
            },
            dependencies: dependencies.iter().map(|dependency| dependency.id).collect(),
            extern_prelude: public_dependencies.map(|id| (db[id].name, id)).collect(),
            prelude: self.find_prelude(krate)?,
            recursion_limit: ir::DEFAULT_RECURSION_LIMIT,
            features: features.iter().filter(|it| it.1).map(|it| db.symbol(it.0)).collect(),
            unanalyzed_sources: Box::default(),
        };
        let files = lowered.files.iter().map(|&index| self.lower_source_file(krate, index));
        Ok(CrateData { header, items, files: files.collect::<DecodeResult<_>>()? })
    }
}
