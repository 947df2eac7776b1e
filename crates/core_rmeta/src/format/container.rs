//! The header, the crate root and the source map (`rustc_metadata::rmeta`, `rustc_span`).

use super::{Array, DefId, DefIndex, RawTable, SimplifiedType, Symbol, TABLE_COUNT, Unread, Value};
use crate::reader::{Decode, DecodeResult, RawBytes, Reader, Zero, layout};

/// The first bytes of every metadata file, of any release.
pub(crate) const MAGIC: &[u8] = b"rust\0\0\0";
/// The last bytes of a complete file.
pub(crate) const END_MARKER: &[u8] = b"rust-end-file";
/// The byte after [`MAGIC`]. Several releases share one value, so it does not identify a layout.
pub(crate) const FORMAT_VERSION: u8 = 11;

/// The strict version hash, which identifies one build of a crate.
pub(crate) type Svh = RawBytes<16>;

layout! {
    /// Follows [`FORMAT_VERSION`].
    struct Header {
        root_offset: RawBytes<8>,
        trailer_offset: RawBytes<8>,
        hash: Svh,
        /// Such as `rustc 1.100.1 (20ddd0171 2026-11-25)`.
        compiler_version: String,
    }

    /// `CrateRootUnhashed`
    struct Trailer {
        file_suffix: String,
        /// Indexed by crate number, so the first is empty.
        dependency_file_suffixes: Vec<String>,
    }

    struct CrateRoot {
        target: (Zero, String),
        name: Symbol,
        is_proc_macro: bool,
        is_stub: bool,
        stable_crate_id: RawBytes<8>,
        panic_strategies: (Option<u8>, u8),
        edition: Edition,
        runtime_flags: [bool; 4],
        externally_implementable_items: Array<Unread>,
        /// Crate number `k` is element `k - 1`. Indirect dependencies are included.
        dependencies: Array<CrateDep>,
        linkage_and_features: [Array<Unread>; 3],
        /// The second field is the compiler's number for the lang item.
        lang_items: Array<(DefIndex, u8)>,
        missing_and_stripped_items: [Array<Unread>; 2],
        diagnostic_items: Array<(Symbol, DefIndex)>,
        symbols_and_libraries: [Array<Unread>; 4],
        traits: Array<DefIndex>,
        trait_impls: Array<TraitImpls>,
        incoherent_impls: Array<Unread>,
        /// The offset of each `mir::GlobalAlloc`.
        allocations: Array<usize>,
        proc_macro_data: Zero,
        tables: [RawTable; TABLE_COUNT],
        exported_symbols: [Array<Unread>; 5],
        hygiene: [RawTable; 3],
        def_path_hash_map: Value<Unread>,
        source_map: RawTable,
        target_modifiers: [Array<Unread>; 2],
        linker_flags: [bool; 6],
        symbol_mangling_version: u8,
        is_specialization_enabled: bool,
    }

    #[derive(Copy)]
    enum Edition { 0 => E2015, 1 => E2018, 2 => E2021, 3 => E2024 }

    struct CrateDep {
        name: Symbol,
        hash: Svh,
        host_hash: Option<Svh>,
        kind: u8,
        is_private: bool,
    }

    struct TraitImpls {
        trait_def: DefId,
        impls: Array<(DefIndex, Option<SimplifiedType>)>,
    }

    struct SourceFile {
        name: FileName,
        source_hash: (u8, Vec<u8>),
        checksum: Option<(u8, Vec<u8>)>,
        normalized_length: u32,
        unnormalized_length: u32,
        lines: LineStarts,
        /// The offset and the length of each character that is not ASCII.
        multibyte_chars: Vec<(u32, u8)>,
    }

    enum FileName {
        0 => Real { local: Option<InnerRealFileName>, remapped: InnerRealFileName, scopes: u8 },
        1..=5 | 8 => Generated(RawBytes<8>),
        6 => Custom(String),
    }

    struct InnerRealFileName {
        name: String,
        working_directory: String,
        embeddable_name: String,
    }
}

/// The offset of each line but the first, which is stored as differences of one common width.
#[derive(Clone, Debug)]
pub(crate) struct LineStarts(pub(crate) Vec<u32>);

impl Decode for LineStarts {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let Some(count) = reader.read::<u32>()?.checked_sub(1) else { return Ok(Self(Vec::new())) };
        let width @ 1..=4 = reader.read::<u8>()? else { return Err(reader.error("a line width")) };
        let mut start = 0_u32;
        let starts = (0..count).map(|_| {
            start = start.saturating_add(reader.read_little_endian(width.into())? as u32);
            Ok(start)
        });
        starts.collect::<DecodeResult<_>>().map(Self)
    }
}
