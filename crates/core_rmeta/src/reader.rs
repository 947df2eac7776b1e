//! The primitives of rustc's serialization, and the macro that declares layouts in terms of them.

use crate::file::MetadataFile;

/// The deepest nesting of lists, boxes and types in one record. The library reaches about 20.
const MAX_DEPTH: u32 = 128;

/// Bytes that do not match the declared layout.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecodeError {
    pub(crate) krate: crate::file::CrateNum,
    /// What was expected and not found, as a noun phrase.
    pub(crate) expected: &'static str,
    /// The byte offset in the file, if the error is in one record.
    pub(crate) offset: Option<usize>,
}

pub(crate) type DecodeResult<T> = Result<T, DecodeError>;

/// A value with a serialized form.
pub(crate) trait Decode: Sized {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self>;
}

/// A cursor over one record of a metadata file.
pub(crate) struct Reader<'a> {
    pub(crate) file: &'a MetadataFile,
    bytes: &'a [u8],
    pub(crate) offset: usize,
    reference_base: ReferenceBase,
    depth: u32,
}

/// What the next reference in a record is relative to.
#[derive(Clone, Copy)]
enum ReferenceBase {
    /// The first reference is a distance back from the start of the record.
    RecordStart(usize),
    /// Each later one is a distance forward from the previous target.
    PreviousTarget(usize),
}

impl<'a> Reader<'a> {
    pub(crate) fn new(file: &'a MetadataFile, offset: usize) -> Self {
        Self {
            file,
            bytes: file.bytes(),
            offset,
            reference_base: ReferenceBase::RecordStart(offset),
            depth: 0,
        }
    }

    pub(crate) fn read<T: Decode>(&mut self) -> DecodeResult<T> {
        T::decode(self)
    }

    pub(crate) fn error(&self, expected: &'static str) -> DecodeError {
        DecodeError { krate: self.file.number, expected, offset: Some(self.offset) }
    }

    pub(crate) fn read_bytes(&mut self, length: usize) -> DecodeResult<&'a [u8]> {
        let rest = self.bytes.get(self.offset..);
        let bytes = rest.and_then(|rest| rest.get(..length));
        let bytes = bytes.ok_or_else(|| self.error("more bytes"))?;
        self.offset += length;
        Ok(bytes)
    }

    /// Reads a little-endian integer of `length` bytes, at most 16.
    pub(crate) fn read_little_endian(&mut self, length: usize) -> DecodeResult<u128> {
        let mut buffer = [0; 16];
        let prefix = buffer.get_mut(..length).ok_or_else(|| self.error("an integer size"))?;
        prefix.copy_from_slice(self.read_bytes(length)?);
        Ok(u128::from_le_bytes(buffer))
    }

    /// Reads the bytes of a string, which lie between a length and a sentinel byte.
    pub(crate) fn read_string_bytes(&mut self) -> DecodeResult<&'a [u8]> {
        let length = self.read()?;
        let bytes = self.read_bytes(length)?;
        match self.read::<u8>()? {
            0xC1 => Ok(bytes),
            _ => Err(self.error("the end of a string")),
        }
    }

    pub(crate) fn read_str(&mut self) -> DecodeResult<&'a str> {
        str::from_utf8(self.read_string_bytes()?).map_err(|_| self.error("UTF-8"))
    }

    /// Reads a reference to another record, and returns the offset of that record.
    pub(crate) fn read_reference(&mut self) -> DecodeResult<usize> {
        let distance: usize = self.read()?;
        let target = match self.reference_base {
            ReferenceBase::RecordStart(start) => start.checked_sub(distance),
            ReferenceBase::PreviousTarget(previous) => previous.checked_add(distance),
        };
        let target = target.ok_or_else(|| self.error("a reference into the file"))?;
        self.reference_base = ReferenceBase::PreviousTarget(target);
        Ok(target)
    }

    pub(crate) fn read_sequence<T: Decode>(&mut self, count: usize) -> DecodeResult<Vec<T>> {
        // Every element takes at least one byte, so a damaged count ends at the end of the file.
        self.read_nested(|reader| (0..count).map(|_| reader.read()).collect())
    }

    /// Runs `read` one level deeper. Every recursive layout passes through here.
    pub(crate) fn read_nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> DecodeResult<T>,
    ) -> DecodeResult<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.error("less nesting"));
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    /// Runs `read` at `offset`, and then returns to the current offset.
    pub(crate) fn read_at<T>(
        &mut self,
        offset: usize,
        read: impl FnOnce(&mut Self) -> DecodeResult<T>,
    ) -> DecodeResult<T> {
        let resume_offset = std::mem::replace(&mut self.offset, offset);
        let value = self.read_nested(read);
        self.offset = resume_offset;
        value
    }
}

impl Decode for u8 {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(reader.read_bytes(1)?[0])
    }
}

impl Decode for u16 {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        Ok(Self::from_le_bytes(reader.read::<RawBytes<2>>()?.0))
    }
}

/// Wider integers are unsigned LEB128.
impl Decode for u128 {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let mut value = 0;
        for shift in (0..Self::BITS).step_by(7) {
            let byte: u8 = reader.read()?;
            value |= Self::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(reader.error("the end of an integer"))
    }
}

macro_rules! decode_as_leb128 {
    ($($int:ty),*) => {$(
        impl Decode for $int {
            fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
                reader.read::<u128>()?.try_into().map_err(|_| reader.error("a smaller integer"))
            }
        }
    )*};
}

decode_as_leb128!(u32, u64, usize);

impl Decode for bool {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        match reader.read::<u8>()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(reader.error("a boolean")),
        }
    }
}

impl Decode for String {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        reader.read_str().map(str::to_owned)
    }
}

impl<T: Decode> Decode for Option<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        reader.read::<bool>()?.then(|| reader.read()).transpose()
    }
}

impl<T: Decode> Decode for Box<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        reader.read_nested(Reader::read).map(Box::new)
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let count = reader.read()?;
        reader.read_sequence(count)
    }
}

/// `N` consecutive fields of one type. Unlike an array in rustc, this has no length prefix.
impl<T: Decode, const N: usize> Decode for [T; N] {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        reader.read_sequence(N)?.try_into().map_err(|_| reader.error("more fields"))
    }
}

macro_rules! decode_tuples {
    ($(($($field:ident),*))*) => {$(
        impl<$($field: Decode),*> Decode for ($($field,)*) {
            fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
                Ok(($(reader.read::<$field>()?,)*))
            }
        }
    )*};
}

decode_tuples!((A, B)(A, B, C));

/// `N` bytes with no length prefix, such as a hash.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct RawBytes<const N: usize>(pub(crate) [u8; N]);

impl<const N: usize> Decode for RawBytes<N> {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(reader.read_bytes(N)?);
        Ok(Self(bytes))
    }
}

/// A zero byte: an option, a list or an enum that the library only has in its first, empty form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Zero;

impl Decode for Zero {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        match reader.read::<u8>()? {
            0 => Ok(Self),
            _ => Err(reader.error("a zero byte")),
        }
    }
}

/// Declares types together with their serialized form.
///
/// A struct is its fields in order. An enum is a tag byte and then the fields of the variant with
/// that tag; a tag that is not declared is an error.
macro_rules! layout {
    () => {};
    (
        $(#[$attribute:meta])*
        struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $field_type:ty),* $(,)? }
        $($rest:tt)*
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        pub(crate) struct $name { $($(#[$field_doc])* pub(crate) $field: $field_type),* }

        impl $crate::reader::Decode for $name {
            fn decode(
                reader: &mut $crate::reader::Reader<'_>,
            ) -> $crate::reader::DecodeResult<Self> {
                Ok(Self { $($field: reader.read()?),* })
            }
        }
        layout! { $($rest)* }
    };
    (
        $(#[$attribute:meta])*
        enum $name:ident {$(
            $(#[$variant_doc:meta])*
            $tag:pat => $variant:ident
            $(($($tuple_type:ty),*))?
            $({ $($field:ident: $field_type:ty),* $(,)? })?
        ),* $(,)?}
        $($rest:tt)*
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        pub(crate) enum $name {$(
            $(#[$variant_doc])*
            $variant $(($($tuple_type),*))? $({ $($field: $field_type),* })?
        ),*}

        impl $crate::reader::Decode for $name {
            fn decode(
                reader: &mut $crate::reader::Reader<'_>,
            ) -> $crate::reader::DecodeResult<Self> {
                Ok(match reader.read::<u8>()? {
                    $($tag => Self::$variant
                        $(($(reader.read::<$tuple_type>()?),*))?
                        $({ $($field: reader.read()?),* })?,)*
                    _ => return Err(reader.error(concat!("a variant of `", stringify!($name), "`"))),
                })
            }
        }
        layout! { $($rest)* }
    };
}
pub(crate) use layout;
