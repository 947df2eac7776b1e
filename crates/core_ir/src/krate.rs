//! Crate storage, for crates that are lowered from source or loaded from an index.

use std::ops::Index;
use std::sync::OnceLock;

use crate::impls::{self, ImplEntry};
use crate::index::IndexReader;
use crate::{
    Constant, CrateId, Db, DefId, Export, FileId, Item, ItemKind, LangItem, MAX_CRATES,
    MAX_PER_CRATE, SourceFile, Span, Symbol, Ty, export,
};

/// The output of a front end. `DefId`s index `items`, and `FileId`s index `files`.
#[derive(Debug)]
pub struct CrateData {
    pub header: CrateHeader,
    /// The first is the root module.
    pub items: Vec<Item>,
    pub files: Vec<SourceFile>,
}

/// Crate-level metadata.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CrateHeader {
    pub name: Symbol,
    pub edition: Edition,
    /// The direct dependencies, regardless of their names.
    pub dependencies: Box<[CrateId]>,
    /// The crate names that are in scope in every module.
    pub extern_prelude: Box<[(Symbol, CrateId)]>,
    /// The module whose names are in scope in every module.
    pub prelude: Option<DefId>,
    pub recursion_limit: u32,
    /// The names in `#![feature(..)]`.
    pub features: Box<[Symbol]>,
    pub unanalyzed_sources: Box<[UnanalyzedSource]>,
}

impl CrateHeader {
    /// Whether the crate has `#![feature(name)]`, or the release has stabilized that feature.
    pub fn has_feature(&self, db: &Db, name: &str) -> bool {
        self.features.contains(&db.symbol(name)) || db.release().has_stabilized(name)
    }
}

/// rustc's `recursion_limit` where a crate sets none.
pub const DEFAULT_RECURSION_LIMIT: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum Edition {
    E2015,
    E2018,
    E2021,
    E2024,
}

/// A part of a crate's source that could not be expanded or parsed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct UnanalyzedSource {
    /// A phrase that describes the failure.
    pub reason: Symbol,
    pub span: Span,
    pub scope: UnanalyzedScope,
}

/// The items that an `UnanalyzedSource` may declare, subject to the orphan rules of its crate.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnanalyzedScope {
    /// Any item.
    Crate,
    /// The output of a derive or an attribute macro on this type: any impl, except an inherent
    /// impl or an auto trait impl for another type.
    MacroOnType(DefId),
    /// One trait impl. A field is `None` if it is not known, or if the self type is not an ADT.
    TraitImpl { trait_def: Option<DefId>, self_adt: Option<DefId> },
    /// One inherent impl.
    InherentImpl { self_adt: Option<DefId> },
    /// Associated items of the trait or the impl `owner`.
    AssocItem { owner: DefId, name: Option<Symbol> },
    /// One trait, whose name resolves to `BindingTarget::Unknown` with the same `reason`.
    Trait,
    /// No impl and no associated item that a goal can refer to.
    NoImpl,
}

impl UnanalyzedScope {
    /// Whether the source may contain an impl of `trait_def`.
    pub fn may_implement(self, trait_def: DefId) -> bool {
        match self {
            Self::Crate | Self::MacroOnType(_) => true,
            Self::TraitImpl { trait_def: known, .. } => known.is_none_or(|def| def == trait_def),
            Self::InherentImpl { .. } | Self::AssocItem { .. } | Self::Trait | Self::NoImpl => {
                false
            }
        }
    }
}

/// Identifies one build of a crate. It is stable across runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct StableCrateId(pub u64);

/// A [`Db`] holds at most [`MAX_CRATES`] crates.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[error("more than {MAX_CRATES} crates are loaded")]
pub struct TooManyCrates;

pub(crate) struct Crate {
    pub(crate) header: CrateHeader,
    pub(crate) lang_items: Box<[(LangItem, DefId)]>,
    pub(crate) storage: CrateStorage,
    /// Numbered after the items of `storage`.
    late_items: boxcar::Vec<LateItem>,
}

/// See [`Db::add_late_item`].
struct LateItem {
    initial: Item,
    /// Replaces `initial` once [`Db::feed_const_type`] has given it a type.
    typed: OnceLock<Item>,
}

impl Crate {
    pub(crate) fn new(
        header: CrateHeader,
        lang_items: Box<[(LangItem, DefId)]>,
        storage: CrateStorage,
    ) -> Self {
        Self { header, lang_items, storage, late_items: boxcar::Vec::new() }
    }

    fn item_count(&self) -> usize {
        match &self.storage {
            CrateStorage::Lowered(lowered) => lowered.items.len(),
            CrateStorage::Indexed(reader) => reader.item_count(),
        }
    }

    fn late_item(&self, def: DefId) -> Option<&LateItem> {
        self.late_items.get(def.index().checked_sub(self.item_count())?)
    }

    /// The item `def`, which is a late item or one that has not been decoded yet.
    #[cold]
    #[inline(never)]
    fn load_item(&self, db: &Db, def: DefId) -> &Item {
        match (self.late_item(def), &self.storage) {
            (Some(late), _) => late.typed.get().unwrap_or(&late.initial),
            (None, CrateStorage::Indexed(reader)) => &reader.item(db, def.index()).0,
            (None, CrateStorage::Lowered(lowered)) => &lowered.items[def.index()],
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "a box would add a load to every item lookup")]
pub(crate) enum CrateStorage {
    Lowered(Lowered),
    Indexed(IndexReader),
}

pub(crate) struct Lowered {
    items: Box<[Item]>,
    exports: Box<[Option<Export>]>,
    files: Box<[SourceFile]>,
    impls: Box<[ImplEntry]>,
}

impl Db {
    /// Allocates the id of a crate before lowering. Terms can refer to its items, but the items
    /// cannot be read until [`Db::define_crate`]. All its dependencies must already have ids.
    pub fn reserve_crate(&self, stable_id: StableCrateId) -> Result<CrateId, TooManyCrates> {
        let index = self.stable_ids.push(stable_id);
        if index < MAX_CRATES { Ok(CrateId(index as u16)) } else { Err(TooManyCrates) }
    }

    /// Sets the contents of the reserved crate `krate`. Must be called at most once for a crate.
    pub fn define_crate(&self, krate: CrateId, data: CrateData) {
        let CrateData { header, items, files } = data;
        let defs = items.iter().enumerate().map(|(index, item)| (DefId::new(krate, index), item));
        let lang_items = defs.filter_map(|(def, item)| Some((item.lang_item?, def))).collect();
        let storage = CrateStorage::Lowered(Lowered {
            impls: impls::build_table(self, &items),
            exports: export::compute_shortest_paths(self, krate, &items),
            items: items.into(),
            files: files.into(),
        });
        self.install_crate(krate, Crate::new(header, lang_items, storage));
    }

    pub(crate) fn install_crate(&self, id: CrateId, krate: Crate) {
        for &(item, def) in &krate.lang_items {
            self.lang_items[item as usize].get_or_init(|| def);
        }
        self.crates.set(id.0.into(), krate);
    }

    /// Adds to `krate` an anonymous constant in a body or in a query, which no index has. Its id
    /// depends on the order of the calls, and [`Db::defs_of`] omits it. `None` if the crate has
    /// [`MAX_PER_CRATE`] definitions.
    pub fn add_late_item(&self, krate: CrateId, item: Item) -> Option<DefId> {
        let data = self.krate(krate);
        let position = data.late_items.push(LateItem { initial: item, typed: OnceLock::new() });
        let index = data.item_count() + position;
        (index < MAX_PER_CRATE).then(|| DefId::new(krate, index))
    }

    /// Sets the type of the late item `def`, a const argument whose parameter only type checking
    /// finds. It must be called before anything reads that type.
    pub fn feed_const_type(&self, def: DefId, ty: Ty) {
        if let Some(LateItem { initial, typed }) = self.krate(def.krate()).late_item(def) {
            let kind = ItemKind::Const(Constant { ty, value: None });
            typed.get_or_init(|| Item { kind, ..initial.clone() });
        }
    }

    pub fn stable_id(&self, krate: CrateId) -> StableCrateId {
        self.stable_ids[krate.index()]
    }

    /// The defined crate with this id.
    pub fn find_crate(&self, stable_id: StableCrateId) -> Option<CrateId> {
        self.defined_crates().find(|&krate| self.stable_id(krate) == stable_id)
    }

    /// The first defined crate with this name.
    pub(crate) fn find_crate_by_name(&self, name: Symbol) -> Option<CrateId> {
        self.defined_crates().find(|&krate| self[krate].name == name)
    }

    fn defined_crates(&self) -> impl Iterator<Item = CrateId> {
        let reserved = self.stable_ids.iter().map(|(index, _)| index as u32);
        reserved.filter(|&index| self.crates.get(index).is_some()).map(|it| CrateId(it as u16))
    }

    /// `roots` and their transitive dependencies, sorted by id.
    pub fn with_dependencies(&self, roots: &[CrateId]) -> Vec<CrateId> {
        let mut seen = [false; MAX_CRATES];
        let mut pending = roots.to_vec();
        while let Some(krate) = pending.pop() {
            if !std::mem::replace(&mut seen[krate.index()], true) {
                pending.extend(&self[krate].dependencies);
            }
        }
        (0..).zip(seen).filter(|&(_, seen)| seen).map(|(index, _)| CrateId(index)).collect()
    }

    /// All definitions of `krate`, in source order.
    pub fn defs_of(&self, krate: CrateId) -> impl ExactSizeIterator<Item = DefId> + use<> {
        let count = self.krate(krate).item_count();
        (0..count).map(move |index| DefId::new(krate, index))
    }

    /// Every source file of a crate.
    pub fn files_of(&self, krate: CrateId) -> impl ExactSizeIterator<Item = FileId> + use<> {
        let count = match &self.krate(krate).storage {
            CrateStorage::Lowered(lowered) => lowered.files.len(),
            CrateStorage::Indexed(reader) => reader.file_count(),
        };
        (0..count).map(move |index| FileId::new(krate, index))
    }

    /// The last segment of the shortest public path to `def` within its crate.
    pub fn export_of(&self, def: DefId) -> Option<Export> {
        let krate = self.krate(def.krate());
        match &krate.storage {
            _ if def.index() >= krate.item_count() => None,
            CrateStorage::Lowered(lowered) => lowered.exports[def.index()],
            CrateStorage::Indexed(reader) => reader.item(self, def.index()).1,
        }
    }

    #[inline]
    pub(crate) fn impl_table(&self, krate: CrateId) -> &[ImplEntry] {
        match &self.krate(krate).storage {
            CrateStorage::Lowered(lowered) => &lowered.impls,
            CrateStorage::Indexed(reader) => reader.impls(),
        }
    }

    #[inline]
    pub(crate) fn krate(&self, krate: CrateId) -> &Crate {
        self.crates.get(krate.0.into()).expect("a crate is defined before it is read")
    }
}

impl Index<CrateId> for Db {
    type Output = CrateHeader;

    fn index(&self, krate: CrateId) -> &CrateHeader {
        &self.krate(krate).header
    }
}

impl Index<DefId> for Db {
    type Output = Item;

    #[inline]
    fn index(&self, def: DefId) -> &Item {
        let krate = self.krate(def.krate());
        let item = match &krate.storage {
            CrateStorage::Lowered(lowered) => lowered.items.get(def.index()),
            CrateStorage::Indexed(reader) => reader.decoded_item(def.index()),
        };
        item.unwrap_or_else(|| krate.load_item(self, def))
    }
}

impl Index<FileId> for Db {
    type Output = SourceFile;

    fn index(&self, file: FileId) -> &SourceFile {
        match &self.krate(file.krate()).storage {
            CrateStorage::Lowered(lowered) => &lowered.files[file.index()],
            CrateStorage::Indexed(reader) => reader.file(self, file.index()),
        }
    }
}
