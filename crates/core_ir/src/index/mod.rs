//! The index file format: a crate's signatures, memory-mapped and decoded lazily per item.
//!
//! A file is a `FileHeader` followed by the [`Section`]s in order. A table consists of a record
//! count, the offset of each record, and the records. Records refer to symbols and terms by their
//! index in those tables, and to crates by their index in [`Section::Crates`], so a file is
//! independent of the [`Db`] that wrote it. Integers in records are LEB128; all others are
//! little-endian.
//!
//! [`Db`]: crate::Db

mod body_summary;
mod codec;
mod diagnostics;
mod interface;
mod mir_schema;
mod names;
mod read;
mod schema;
mod write;

use bytemuck::{Pod, Zeroable};

pub use body_summary::BodySummary;
pub use interface::ItemsHash;
pub use names::{LargeModule, LazyItem};
pub(crate) use read::IndexReader;
pub use read::{IndexError, IndexFile};

/// Changes whenever the encoding changes. A file with a different value is rejected and rebuilt.
pub const INDEX_FORMAT: u64 = xxhash_rust::const_xxh3::xxh3_64(&FORMAT_REVISION.to_le_bytes())
    ^ crate::LangItem::ALL.len() as u64;

/// Increment this on any change to `schema` or to the impl table.
const FORMAT_REVISION: u32 = 7;

const MAGIC: [u8; 8] = *b"entail\0\n";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FileHeader {
    magic: [u8; 8],
    format: [u8; 8],
    /// The checksum of all bytes after this field.
    checksum: [u8; 8],
    section_ends: [[u8; 4]; SECTION_COUNT],
}

const CHECKSUMMED_START: usize = std::mem::offset_of!(FileHeader, section_ends);

#[derive(Clone, Copy)]
enum Section {
    /// The stable id of the crate itself, followed by those of the crates that it refers to.
    Crates,
    /// A single record: the crate's header, lang items and large modules, or else a `BodySummary` or
    /// diagnostics.
    Header,
    Symbols,
    /// Types, regions, constants, predicates and lists.
    Terms,
    Items,
    Files,
    /// A copy of the bindings of the large modules, one record each, sorted by `NameKey`.
    Names,
    NameKeys,
    Impls,
    /// For a crate that was decoded from rustc's metadata, the index that each item has there.
    MetadataIndices,
}

const SECTION_COUNT: usize = Section::MetadataIndices as usize + 1;
