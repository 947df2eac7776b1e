//! Writing a crate's index.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use xxhash_rust::xxh3::xxh3_64;

use super::codec::Codec;
use super::{CHECKSUMMED_START, FileHeader, INDEX_FORMAT, MAGIC, SECTION_COUNT, Section, names};
use crate::{CrateId, Db, DefId, Item, ItemKind, Opaque, Symbol, Ty, ensure_sufficient_stack};

impl Db {
    /// Serializes the defined crate `krate`. The bytes do not depend on the state of the `Db`.
    pub fn write_index(&self, krate: CrateId) -> Vec<u8> {
        self.write_index_with_hidden_types(krate, &FxHashMap::default())
    }

    /// Like [`Self::write_index`], and also stores the hidden types in `hidden`.
    pub fn write_index_with_hidden_types(
        &self,
        krate: CrateId,
        hidden: &FxHashMap<DefId, Ty>,
    ) -> Vec<u8> {
        self.write_sections(krate, hidden, &[])
    }

    /// Like [`Self::write_index`], and also stores the index of each item in rustc's metadata.
    pub fn write_index_with_metadata_indices(&self, krate: CrateId, indices: &[u32]) -> Vec<u8> {
        self.write_sections(krate, &FxHashMap::default(), indices)
    }

    fn write_sections(
        &self,
        krate: CrateId,
        hidden: &FxHashMap<DefId, Ty>,
        metadata_indices: &[u32],
    ) -> Vec<u8> {
        // Most indices ascend in small steps, so their differences compress well.
        let previous_indices = [0].iter().chain(metadata_indices);
        let differences =
            metadata_indices.iter().zip(previous_indices).map(|(a, b)| a.wrapping_sub(*b));
        let mut out = Encoder::new(self, krate);
        let sections = out.encode_crate(krate, hidden);
        let indices = (Section::MetadataIndices, differences.flat_map(u32::to_le_bytes).collect());
        out.finish(sections.into_iter().chain([indices]))
    }
}

impl Encoder<'_> {
    /// Returns the sections of the index of `krate` that `finish` does not add.
    pub(super) fn encode_crate(
        &mut self,
        krate: CrateId,
        hidden: &FxHashMap<DefId, Ty>,
    ) -> [(Section, Vec<u8>); 6] {
        let db = self.db;
        let (large_modules, names) = names::collect_large_modules(db, krate);
        let header = self.encode_table([db.krate(krate)], |out, krate| {
            krate.header.encode(out);
            krate.lang_items.encode(out);
            large_modules.encode(out);
        });
        let items = self.encode_table(db.defs_of(krate), |out, def| {
            let item = &db[def];
            match item.as_opaque().zip(hidden.get(&def)) {
                Some((opaque, &ty)) => {
                    let kind = ItemKind::Opaque(Opaque { hidden_ty: Some(ty), ..opaque.clone() });
                    Item { kind, ..item.clone() }.encode(out);
                }
                None => item.encode(out),
            }
            db.export_of(def).encode(out);
        });
        let files = self.encode_table(db.files_of(krate), |out, file| db[file].encode(out));
        let name_records = self.encode_table(&names, |out, (_, record)| record.encode(out));
        let name_keys: Vec<_> = names.iter().map(|&(key, _)| key).collect();
        [
            (Section::Header, header.finish()),
            (Section::Items, items.finish()),
            (Section::Files, files.finish()),
            (Section::Names, name_records.finish()),
            (Section::NameKeys, bytemuck::cast_slice(&name_keys).to_vec()),
            (Section::Impls, bytemuck::cast_slice(db.impl_table(krate)).to_vec()),
        ]
    }
}

fn assemble_file(sections: [Vec<u8>; SECTION_COUNT]) -> Vec<u8> {
    let mut file = vec![0; size_of::<FileHeader>()];
    let section_ends = sections.map(|section| {
        file.extend(section);
        (file.len() as u32).to_le_bytes()
    });
    let format = INDEX_FORMAT.to_le_bytes();
    let file_header = FileHeader { magic: MAGIC, format, checksum: [0; 8], section_ends };
    file[..size_of::<FileHeader>()].copy_from_slice(bytemuck::bytes_of(&file_header));
    let checksum = xxh3_64(&file[CHECKSUMMED_START..]).to_le_bytes();
    file[CHECKSUMMED_START - checksum.len()..CHECKSUMMED_START].copy_from_slice(&checksum);
    file
}

#[derive(Default)]
pub(super) struct TableBuilder {
    ends: Vec<u32>,
    records: Vec<u8>,
}

impl TableBuilder {
    fn push(&mut self, record: &[u8]) {
        self.records.extend_from_slice(record);
        self.ends.push(self.records.len() as u32);
    }

    pub(super) fn finish(&self) -> Vec<u8> {
        let numbers = [self.ends.len() as u32, 0].into_iter().chain(self.ends.iter().copied());
        let mut bytes: Vec<u8> = numbers.flat_map(u32::to_le_bytes).collect();
        bytes.extend_from_slice(&self.records);
        bytes
    }
}

/// Writes records, and collects the crates, symbols and terms that they mention.
pub(super) struct Encoder<'db> {
    pub(super) db: &'db Db,
    /// The incomplete records: that of an item, followed by those of the terms being encoded for
    /// it.
    buffer: Vec<u8>,
    crates: IndexSet<CrateId, FxBuildHasher>,
    symbols: IndexSet<Symbol, FxBuildHasher>,
    terms: TableBuilder,
    term_indices: FxHashMap<u64, usize>,
    /// If `Some`, positions are left out, and this collects the crates that they are in.
    pub(super) located_crates: Option<Vec<CrateId>>,
}

impl<'db> Encoder<'db> {
    pub(super) fn new(db: &'db Db, krate: CrateId) -> Self {
        Self {
            db,
            buffer: Vec::new(),
            crates: [krate].into_iter().collect(),
            symbols: IndexSet::default(),
            terms: TableBuilder::default(),
            term_indices: FxHashMap::default(),
            located_crates: None,
        }
    }

    /// Creates an encoder whose output can only be hashed.
    pub(super) fn without_positions(db: &'db Db, krate: CrateId) -> Self {
        Self { located_crates: Some(Vec::new()), ..Self::new(db, krate) }
    }

    pub(super) fn encode_table<T>(
        &mut self,
        values: impl IntoIterator<Item = T>,
        encode: impl Fn(&mut Self, T),
    ) -> TableBuilder {
        let mut table = TableBuilder::default();
        for value in values {
            encode(self, value);
            table.push(&self.buffer);
            self.buffer.clear();
        }
        table
    }

    /// Builds the file from the given sections and the crates, symbols and terms that they refer
    /// to. Other sections are empty.
    pub(super) fn finish(
        self,
        own_sections: impl IntoIterator<Item = (Section, Vec<u8>)>,
    ) -> Vec<u8> {
        let (db, mut symbols) = (self.db, TableBuilder::default());
        self.symbols.iter().for_each(|&symbol| symbols.push(db[symbol].as_bytes()));
        let crates = self.crates.iter().flat_map(|&krate| db.stable_id(krate).0.to_le_bytes());
        let mentioned = [
            (Section::Crates, crates.collect()),
            (Section::Symbols, symbols.finish()),
            (Section::Terms, self.terms.finish()),
        ];
        let mut sections = [const { Vec::new() }; SECTION_COUNT];
        for (section, bytes) in mentioned.into_iter().chain(own_sections) {
            sections[section as usize] = bytes;
        }
        assemble_file(sections)
    }

    pub(super) fn write_usize(&mut self, mut number: usize) {
        while number >= 0x80 {
            self.buffer.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.buffer.push(number as u8);
    }

    pub(super) fn write_bytes(&mut self, bytes: &[u8]) {
        self.write_usize(bytes.len());
        self.buffer.extend_from_slice(bytes);
    }

    pub(super) fn write_crate(&mut self, krate: CrateId) {
        let (record_index, _) = self.crates.insert_full(krate);
        self.write_usize(record_index);
    }

    pub(super) fn write_symbol(&mut self, symbol: Symbol) {
        let (record_index, _) = self.symbols.insert_full(symbol);
        self.write_usize(record_index);
    }

    /// Writes a reference to the term identified by `key`. On first use, `encode` writes the term's
    /// record.
    pub(super) fn write_term(&mut self, key: u64, encode: impl FnOnce(&mut Self)) {
        let record_index = self.term_indices.get(&key).copied().unwrap_or_else(|| {
            let start = self.buffer.len();
            ensure_sufficient_stack(|| encode(self));
            let record_index = self.terms.ends.len();
            self.terms.push(&self.buffer[start..]);
            self.buffer.truncate(start);
            self.term_indices.insert(key, record_index);
            record_index
        });
        self.write_usize(record_index);
    }
}
