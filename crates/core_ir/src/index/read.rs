//! Opens an index and decodes its records on first use.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

use memmap2::Mmap;
use once_cell::race::OnceBox;
use xxhash_rust::xxh3::xxh3_64;

use super::codec::Codec;
use super::{CHECKSUMMED_START, FileHeader, INDEX_FORMAT, MAGIC, SECTION_COUNT, Section};
use crate::impls::ImplEntry;
use crate::krate::{Crate, CrateStorage};
use crate::{
    CrateId, Db, DefId, Export, Item, SourceFile, StableCrateId, Symbol, TooManyCrates,
    ensure_sufficient_stack,
};

/// Why an index cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the index is corrupt")]
    Corrupt,
    #[error("the index has an incompatible format version")]
    IncompatibleFormat,
    #[error("the index refers to a crate that is not loaded")]
    MissingDependency(StableCrateId),
    #[error(transparent)]
    TooManyCrates(#[from] TooManyCrates),
}

/// The bytes of an index, with a validated header and checksum.
pub struct IndexFile {
    bytes: Bytes,
    sections: [Range<usize>; SECTION_COUNT],
}

enum Bytes {
    Embedded(&'static [u8]),
    Owned(Vec<u8>),
    Mapped(Mmap),
}

impl IndexFile {
    /// Memory-maps the file at `path`. Writers must replace it by renaming, never modify it in
    /// place.
    pub fn open(path: &Path) -> Result<Self, IndexError> {
        Self::open_verified(path)?.verify_checksum()
    }

    /// Like [`Self::open`], for a file that the caller knows to be intact. It reads only the header.
    pub fn open_verified(path: &Path) -> Result<Self, IndexError> {
        let file = File::open(path)?;
        // SAFETY: the mapping is unsound only if the file changes while it is mapped, and index
        // files are written once under a temporary name.
        Self::new(Bytes::Mapped(unsafe { Mmap::map(&file)? }))
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self, IndexError> {
        Self::new(Bytes::Owned(bytes))?.verify_checksum()
    }

    /// An index embedded in the executable. Its checksum is not verified, because that would read
    /// the whole index on every start-up.
    pub fn embedded(bytes: &'static [u8]) -> Result<Self, IndexError> {
        Self::new(Bytes::Embedded(bytes))
    }

    fn verify_checksum(self) -> Result<Self, IndexError> {
        let (start, rest) = self.bytes.get().split_at(CHECKSUMMED_START);
        let is_intact = start.ends_with(&xxh3_64(rest).to_le_bytes());
        if is_intact { Ok(self) } else { Err(IndexError::Corrupt) }
    }

    fn new(bytes: Bytes) -> Result<Self, IndexError> {
        let start = bytes.get().get(..size_of::<FileHeader>()).ok_or(IndexError::Corrupt)?;
        let file_header: FileHeader = *bytemuck::from_bytes(start);
        if file_header.magic != MAGIC {
            return Err(IndexError::Corrupt);
        }
        if file_header.format != INDEX_FORMAT.to_le_bytes() {
            return Err(IndexError::IncompatibleFormat);
        }
        let mut start = size_of::<FileHeader>();
        let sections = file_header.section_ends.map(|end| {
            let end = u32::from_le_bytes(end) as usize;
            std::mem::replace(&mut start, end)..end
        });
        Ok(Self { bytes, sections })
    }

    /// The stable id of the indexed crate.
    pub fn stable_id(&self) -> StableCrateId {
        self.crates().next().expect("an index lists its own crate first")
    }

    /// The crates that must be loaded before this index.
    pub fn required_crates(&self) -> impl Iterator<Item = StableCrateId> {
        self.crates().skip(1)
    }

    fn crates(&self) -> impl Iterator<Item = StableCrateId> {
        let (ids, _) = self.section(Section::Crates).as_chunks();
        ids.iter().map(|&id| StableCrateId(u64::from_le_bytes(id)))
    }

    #[inline]
    fn section(&self, section: Section) -> &[u8] {
        &self.bytes.get()[self.sections[section as usize].clone()]
    }

    fn record_count(&self, table: Section) -> usize {
        let table = self.section(table);
        if table.is_empty() { 0 } else { read_u32_at(table, 0) }
    }

    fn record(&self, table: Section, record_index: usize) -> &[u8] {
        let table = self.section(table);
        let records = &table[4 * (read_u32_at(table, 0) + 2)..];
        &records[read_u32_at(table, record_index + 1)..read_u32_at(table, record_index + 2)]
    }
}

fn read_u32_at(bytes: &[u8], record_index: usize) -> usize {
    u32::from_le_bytes(bytes.as_chunks().0[record_index]) as usize
}

impl Bytes {
    #[inline]
    fn get(&self) -> &[u8] {
        match self {
            Self::Embedded(bytes) => bytes,
            Self::Owned(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

impl Db {
    /// Adds the crate in `file`, whose [required crates](IndexFile::required_crates) must be
    /// loaded. Items are not decoded, so this is fast for a crate of any size.
    pub fn load_index(&self, file: IndexFile) -> Result<CrateId, IndexError> {
        let mut crates = self.find_crates(file.required_crates())?;
        let id = self.reserve_crate(file.stable_id())?;
        crates.insert(0, id);
        let mut reader = IndexReader::new(file, crates);
        let (header, lang_items);
        ((header, lang_items), reader.large_modules) =
            Codec::decode(&mut reader.decoder(self, Section::Header, 0));
        self.install_crate(id, Crate::new(header, lang_items, CrateStorage::Indexed(reader)));
        Ok(id)
    }

    /// Whether `krate` was indexed from rustc's metadata, and so has MIR there instead of source.
    pub fn is_from_metadata(&self, krate: CrateId) -> bool {
        self.metadata_indices(krate).next().is_some()
    }

    /// The index that each item of `krate` has in rustc's metadata, if it was indexed from that.
    pub fn metadata_indices(&self, krate: CrateId) -> impl Iterator<Item = u32> {
        let section = match &self.krate(krate).storage {
            CrateStorage::Indexed(reader) => reader.section(Section::MetadataIndices),
            CrateStorage::Lowered(_) => &[],
        };
        section.as_chunks().0.iter().scan(0_u32, |index, &difference| {
            *index = index.wrapping_add(u32::from_le_bytes(difference));
            Some(*index)
        })
    }

    pub(super) fn find_crates(
        &self,
        ids: impl Iterator<Item = StableCrateId>,
    ) -> Result<Vec<CrateId>, IndexError> {
        ids.map(|id| self.find_crate(id).ok_or(IndexError::MissingDependency(id))).collect()
    }
}

/// An index file with caches of its decoded records.
pub(crate) struct IndexReader {
    file: IndexFile,
    crates: Box<[CrateId]>,
    symbols: IdCache,
    terms: IdCache,
    items: LazyTable<(Item, Option<Export>)>,
    files: LazyTable<SourceFile>,
    pub(super) large_modules: Box<[DefId]>,
}

impl IndexReader {
    /// `crates` are the ids of the crates in [`Section::Crates`], in that order.
    pub(super) fn new(file: IndexFile, crates: Vec<CrateId>) -> Self {
        Self {
            crates: crates.into(),
            symbols: IdCache::new(file.record_count(Section::Symbols)),
            terms: IdCache::new(file.record_count(Section::Terms)),
            items: LazyTable::new(file.record_count(Section::Items)),
            files: LazyTable::new(file.record_count(Section::Files)),
            large_modules: Box::default(),
            file,
        }
    }

    pub(crate) fn item_count(&self) -> usize {
        self.file.record_count(Section::Items)
    }

    pub(crate) fn file_count(&self) -> usize {
        self.file.record_count(Section::Files)
    }

    #[inline]
    pub(crate) fn item(&self, db: &Db, index: usize) -> &(Item, Option<Export>) {
        self.items.get(index).unwrap_or_else(|| self.decode_item(db, index))
    }

    #[inline]
    pub(crate) fn decoded_item(&self, index: usize) -> Option<&Item> {
        Some(&self.items.get(index)?.0)
    }

    #[inline]
    pub(super) fn is_decoded(&self, index: usize) -> bool {
        self.items.get(index).is_some()
    }

    #[cold]
    #[inline(never)]
    fn decode_item(&self, db: &Db, index: usize) -> &(Item, Option<Export>) {
        self.items
            .get_or_init(index, || Codec::decode(&mut self.decoder(db, Section::Items, index)))
    }

    pub(crate) fn file(&self, db: &Db, index: usize) -> &SourceFile {
        self.files
            .get_or_init(index, || Codec::decode(&mut self.decoder(db, Section::Files, index)))
    }

    #[inline]
    pub(crate) fn impls(&self) -> &[ImplEntry] {
        bytemuck::cast_slice(self.file.section(Section::Impls))
    }

    pub(super) fn section(&self, section: Section) -> &[u8] {
        self.file.section(section)
    }

    pub(super) fn decoder<'a>(
        &'a self,
        db: &'a Db,
        table: Section,
        record_index: usize,
    ) -> Decoder<'a> {
        Decoder { db, reader: self, rest: self.file.record(table, record_index) }
    }
}

/// Maps the symbol or term indices of a file to `Db` ids. Stores each id plus one, and zero for a
/// record that is not interned yet.
struct IdCache(Box<[AtomicU32]>);

impl IdCache {
    fn new(count: usize) -> Self {
        Self(bytemuck::zeroed_slice_box(count))
    }

    fn get_or_intern(&self, record_index: usize, intern: impl FnOnce() -> u32) -> u32 {
        self.0[record_index].load(Ordering::Acquire).checked_sub(1).unwrap_or_else(|| {
            let id = intern();
            self.0[record_index].store(id + 1, Ordering::Release);
            id
        })
    }
}

const PAGE_SIZE: usize = 16;

/// A table of lazily initialized values, in lazily allocated pages.
struct LazyTable<T>(Box<[OnceBox<Page<T>>]>);

type Page<T> = [OnceBox<T>; PAGE_SIZE];

impl<T> LazyTable<T> {
    fn new(count: usize) -> Self {
        Self((0..count.div_ceil(PAGE_SIZE)).map(|_| OnceBox::new()).collect())
    }

    #[inline]
    fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index / PAGE_SIZE)?.get()?[index % PAGE_SIZE].get()
    }

    fn get_or_init(&self, index: usize, init: impl FnOnce() -> T) -> &T {
        let page = self.0[index / PAGE_SIZE]
            .get_or_init(|| Box::new([const { OnceBox::new() }; PAGE_SIZE]));
        page[index % PAGE_SIZE].get_or_init(|| Box::new(init()))
    }
}

/// Reads one record.
pub(super) struct Decoder<'a> {
    pub(super) db: &'a Db,
    reader: &'a IndexReader,
    rest: &'a [u8],
}

impl<'a> Decoder<'a> {
    #[inline]
    pub(super) fn read_usize(&mut self) -> usize {
        match *self.rest {
            [byte @ ..0x80, ref rest @ ..] => {
                self.rest = rest;
                byte.into()
            }
            _ => self.read_multibyte_usize(),
        }
    }

    fn read_multibyte_usize(&mut self) -> usize {
        if let [low, high @ ..0x80, ref rest @ ..] = *self.rest {
            self.rest = rest;
            return usize::from(low & 0x7f) | usize::from(high) << 7;
        }
        let (mut number, mut shift) = (0, 0);
        while let Some(&byte) = self.rest.split_off_first() {
            number |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
            shift += 7;
        }
        number
    }

    pub(super) fn read_bytes(&mut self) -> &'a [u8] {
        let length = self.read_usize();
        let (bytes, rest) = self.rest.split_at(length);
        self.rest = rest;
        bytes
    }

    pub(super) fn read_crate(&mut self) -> CrateId {
        self.reader.crates[self.read_usize()]
    }

    pub(super) fn read_symbol(&mut self) -> Symbol {
        let record_index = self.read_usize();
        Symbol(self.reader.symbols.get_or_intern(record_index, || {
            let text = self.reader.file.record(Section::Symbols, record_index);
            self.db.symbol(str::from_utf8(text).unwrap_or_default()).0
        }))
    }

    /// Reads a term reference and returns the term's id. On first use, `decode` interns the term
    /// from its record.
    pub(super) fn read_term(&mut self, decode: impl FnOnce(&mut Self) -> u32) -> u32 {
        let (record_index, reader, db) = (self.read_usize(), self.reader, self.db);
        reader.terms.get_or_intern(record_index, || {
            ensure_sufficient_stack(|| {
                decode(&mut reader.decoder(db, Section::Terms, record_index))
            })
        })
    }
}
