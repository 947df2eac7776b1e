//! Values that point at other data: records, definitions, symbols and spans.

use std::marker::PhantomData;

use crate::file::{CrateNum, MetadataFile};
use crate::reader::{Decode, DecodeResult, Reader};

/// The target of a reference that is never followed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unread {}

/// `LazyValue`: a reference to one record.
#[derive(Clone, Debug)]
pub(crate) struct Value<T>(usize, PhantomData<T>);

impl<T> Decode for Value<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(Self(reader.read_reference()?, PhantomData))
    }
}

/// `LazyArray`: a reference to consecutive values.
#[derive(Clone, Debug)]
pub(crate) struct Array<T> {
    offset: usize,
    count: usize,
    element: PhantomData<T>,
}

impl<T> Decode for Array<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let count = reader.read()?;
        let offset = if count == 0 { 0 } else { reader.read_reference()? };
        Ok(Self { offset, count, element: PhantomData })
    }
}

impl<T: Decode> Array<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn read(&self, file: &MetadataFile) -> DecodeResult<Vec<T>> {
        Reader::new(file, self.offset).read_sequence(self.count)
    }
}

/// A definition of any crate. Crate numbers differ between files, so they are translated here.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct DefId {
    pub(crate) krate: CrateNum,
    /// 0 is the crate's root module.
    pub(crate) index: u32,
}

impl Decode for DefId {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(Self { krate: reader.read()?, index: reader.read()? })
    }
}

impl Decode for CrateNum {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let Some(index) = reader.read::<usize>()?.checked_sub(1) else {
            return Ok(reader.file.number);
        };
        reader.file.dependencies.get(index).copied().ok_or_else(|| reader.error("a crate number"))
    }
}

/// A definition of the crate being read, stored without a crate number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DefIndex(pub(crate) DefId);

impl Decode for DefIndex {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(Self(DefId { krate: reader.file.number, index: reader.read()? }))
    }
}

/// A string. Most are never needed, so only its location is decoded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol {
    pub(crate) krate: CrateNum,
    pub(crate) location: SymbolLocation,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SymbolLocation {
    Offset(usize),
    /// An index into the symbols that are compiled into rustc.
    Predefined(usize),
}

impl Symbol {
    pub(crate) const INLINE_TAG: u8 = 0;
    pub(crate) const OFFSET_TAG: u8 = 1;
    pub(crate) const PREDEFINED_TAG: u8 = 2;
}

impl Decode for Symbol {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let location = match reader.read()? {
            Self::INLINE_TAG => {
                let offset = reader.offset;
                reader.read_string_bytes()?;
                SymbolLocation::Offset(offset)
            }
            Self::OFFSET_TAG => SymbolLocation::Offset(reader.read()?),
            Self::PREDEFINED_TAG => SymbolLocation::Predefined(reader.read()?),
            _ => return Err(reader.error("a symbol")),
        };
        Ok(Self { krate: reader.file.number, location })
    }
}

/// The bytes that precede the symbol of a raw string literal `r".."` in a macro definition: the
/// token kind, the literal kind and the number of `#`s.
pub(crate) const RAW_STRING_TOKEN_PREFIX: [u8; 3] = [55, 6, 0];

pub(crate) type Ident = (Symbol, Span);

/// A range of source text, or nothing for compiler-generated code.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span(pub(crate) Option<SourceRange>);

#[derive(Clone, Copy, Debug)]
pub(crate) struct SourceRange {
    pub(crate) krate: CrateNum,
    /// A row of that crate's source map.
    pub(crate) file_index: u32,
    pub(crate) start: u32,
    pub(crate) length: u32,
}

/// The tag byte holds the kind in bits 0 and 1, a flag in bit 2, and a length in the rest.
impl Decode for Span {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        const FOREIGN: u8 = 1;
        const NO_LOCATION: u8 = 2;
        const INDIRECT: u8 = 3;
        const LONG: u8 = 31;

        let tag_offset = reader.offset;
        let tag: u8 = reader.read()?;
        let (kind, flag, length) = (tag & 3, tag & 4 != 0, tag >> 3);
        if kind == INDIRECT {
            let number = reader.read_little_endian(length.into())? as usize;
            let offset = if flag { tag_offset.wrapping_sub(number) } else { number };
            return reader.read_at(offset, Reader::read);
        }
        if !flag {
            let _syntax_context: u32 = reader.read()?;
        }
        if kind == NO_LOCATION {
            return Ok(Self(None));
        }
        let start = reader.read()?;
        let length = if length == LONG { reader.read()? } else { length.into() };
        let file_index = reader.read()?;
        let krate = if kind == FOREIGN { reader.read()? } else { reader.file.number };
        Ok(Self(Some(SourceRange { krate, file_index, start, length })))
    }
}
