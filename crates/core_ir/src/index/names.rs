//! Looks up one name in a large module without decoding its other bindings.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::codec::Codec;
use super::{IndexReader, Section};
use crate::krate::CrateStorage;
use crate::{Binding, CrateId, Db, DefId, Item, Namespace, Symbol};

/// A public module with more bindings than this is large. Some have thousands.
const LARGE_MODULE_SIZE: usize = 16;

/// A decoded item, or a large module that has not been decoded yet.
pub enum LazyItem<'db> {
    Item(&'db Item),
    LargeModule(LargeModule<'db>),
}

pub struct LargeModule<'db> {
    db: &'db Db,
    reader: &'db IndexReader,
    def: DefId,
}

/// A module index and the hash of a name. Big-endian, so byte order equals numeric order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct NameKey([u8; 8]);

pub(super) type NameRecord = ((Symbol, Namespace), Binding);

impl NameKey {
    fn new(db: &Db, module: DefId, name: Symbol) -> Self {
        let hash = xxh3_64(db[name].as_bytes()) >> 48;
        Self(((module.index() as u64) << 32 | hash).to_be_bytes())
    }
}

impl Db {
    /// Like `self[def]`, but does not decode a large module. For callers that look up only a few
    /// names.
    #[inline]
    pub fn lookup_lazy(&self, def: DefId) -> LazyItem<'_> {
        match &self.krate(def.krate()).storage {
            CrateStorage::Indexed(reader)
                if !reader.is_decoded(def.index())
                    && reader.large_modules.binary_search(&def).is_ok() =>
            {
                LazyItem::LargeModule(LargeModule { db: self, reader, def })
            }
            _ => LazyItem::Item(&self[def]),
        }
    }
}

impl LargeModule<'_> {
    pub fn get(&self, name: Symbol, namespace: Namespace) -> Option<Binding> {
        let Self { db, reader, def } = *self;
        let keys: &[NameKey] = bytemuck::cast_slice(reader.section(Section::NameKeys));
        let expected = NameKey::new(db, def, name);
        let first = keys.partition_point(|&key| key < expected);
        (first..keys.len())
            .take_while(|&position| keys[position] == expected)
            .map(|position| NameRecord::decode(&mut reader.decoder(db, Section::Names, position)))
            .find_map(|(key, binding)| (key == (name, namespace)).then_some(binding))
    }
}

/// The large modules of `krate` and all their bindings, both sorted.
pub(super) fn collect_large_modules(
    db: &Db,
    krate: CrateId,
) -> (Box<[DefId]>, Vec<(NameKey, NameRecord)>) {
    let (mut modules, mut names) = (Vec::new(), Vec::new());
    for def in db.defs_of(krate) {
        if let Some(module) = db[def].as_module()
            && module.bindings.len() > LARGE_MODULE_SIZE
            && (def == krate.root() || db.export_of(def).is_some())
        {
            modules.push(def);
            let entry = |(&key, &binding): (&(Symbol, Namespace), &Binding)| {
                (NameKey::new(db, def, key.0), (key, binding))
            };
            names.extend(module.bindings.iter().map(entry));
        }
    }
    names.sort_by_key(|&(key, _)| key);
    (modules.into(), names)
}
