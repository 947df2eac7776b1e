//! The tables that hold one row for each definition (`rustc_metadata::rmeta::LazyTables`).

use super::*;
use crate::file::MetadataFile;
use crate::reader::{Decode, DecodeResult, Reader};
use crate::store::CrateStore;

/// Declares a query for each table, given the table's index in the crate root and its row type.
macro_rules! tables {
    ($($(#[$doc:meta])* $index:literal => $name:ident: $row:ty,)*) => {
        impl CrateStore {$(
            $(#[$doc])*
            pub(crate) fn $name(&self, def: DefId) -> DecodeResult<<$row as Row>::Output> {
                let krate = &self[def.krate];
                krate.root.tables[$index].read_row::<$row>(&krate.file, def.index)
            }
        )*}
    };
}

pub(crate) const TABLE_COUNT: usize = 83;
/// The index of a table that has a row for every definition.
pub(crate) const DEF_KEY_TABLE: usize = 66;

tables! {
    0 => intrinsic_name: Option<Value<Symbol>>,
    3 => is_doc_hidden: Byte<bool>,
    5 => explicit_item_bounds: Array<(Clause, Span)>,
    9 => explicit_implied_clauses_of: Array<(Clause, Span)>,
    12 => opt_rpitit_info: Option<Value<ImplTraitInTraitData>>,
    /// Private imports are included.
    13 => module_reexports: Array<ModChild>,
    16 => is_async: Byte<bool>,
    /// Meaningful only for functions.
    17 => constness: Byte<ConstnessRow>,
    19 => defaultness: Byte<Defaultness>,
    21 => attributes: Array<Attribute>,
    /// Constructors are included.
    22 => module_children: Array<DefIndex>,
    23 => associated_items: Array<DefIndex>,
    24 => def_kind: Byte<DefKind>,
    25 => visibility: Option<Value<Visibility<DefIndex>>>,
    26 => def_span: Option<Value<Span>>,
    28 => stability: Option<Value<Stability>>,
    29 => const_stability: Option<Value<Stability>>,
    32 => explicit_clauses_of: Option<Value<GenericClauses>>,
    33 => generics_of: Option<Value<Generics>>,
    /// For a type parameter this is its default, and for an opaque type its hidden type.
    34 => type_of: Value<Ty>,
    36 => fn_sig: Value<Binder<FnSig>>,
    37 => codegen_fn_attrs: Option<Value<CodegenFnAttrs>>,
    38 => impl_trait_header: Value<ImplTraitHeader>,
    39 => const_param_default: Value<Const>,
    40 => object_lifetime_default: Option<Value<ObjectLifetimeDefault>>,
    42 => mir_for_ctfe: Option<Value<mir::Body>>,
    /// A constant that has a row here has no MIR.
    43 => trivial_const: Option<Value<(mir::ConstValue, Ty)>>,
    46 => promoted_mir: Option<Value<Vec<mir::PromotedBody>>>,
    54 => fn_arg_idents: Array<Option<Ident>>,
    60 => static_initializer: Option<Value<mir::Allocation>>,
    61 => trait_def: Value<TraitDef>,
    66 => def_key: Value<DefKey>,
    76 => opaque_ty_origin: Value<OpaqueTyOrigin>,
}

/// `LazyTable`: rows of one width, with their common trailing zero bytes left out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RawTable {
    width: usize,
    pub(crate) row_count: u32,
    offset: usize,
}

impl Decode for RawTable {
    fn decode(reader: &mut Reader<'_>) -> DecodeResult<Self> {
        let (width, row_count) = reader.read()?;
        let offset = reader.read_reference()?;
        let end = (row_count as usize).checked_mul(width).and_then(|size| size.checked_add(offset));
        match end {
            Some(end) if end <= reader.file.bytes().len() => Ok(Self { width, row_count, offset }),
            _ => Err(reader.error("a table inside the file")),
        }
    }
}

impl RawTable {
    /// Rows past the end are zero.
    pub(crate) fn read_row<R: Row>(
        self,
        file: &MetadataFile,
        index: u32,
    ) -> DecodeResult<R::Output> {
        let mut reader = Reader::new(file, self.offset);
        if index >= self.row_count {
            return R::read(0, &mut reader);
        }
        reader.offset += index as usize * self.width;
        R::read(reader.read_little_endian(self.width)?, &mut reader)
    }
}

/// The meaning of a table's rows.
pub(crate) trait Row {
    type Output;

    fn read(row: u128, reader: &mut Reader<'_>) -> DecodeResult<Self::Output>;
}

/// The row is the offset of a record, or zero for none.
impl<T: Decode> Row for Option<Value<T>> {
    type Output = Option<T>;

    fn read(row: u128, reader: &mut Reader<'_>) -> DecodeResult<Option<T>> {
        (row != 0).then(|| Reader::new(reader.file, row as usize).read()).transpose()
    }
}

impl<T: Decode> Row for Value<T> {
    type Output = T;

    fn read(row: u128, reader: &mut Reader<'_>) -> DecodeResult<T> {
        <Option<Self> as Row>::read(row, reader)?.ok_or_else(|| reader.error("a row that is set"))
    }
}

/// The even bytes of the row are the offset, and the odd bytes are the count.
impl<T: Decode> Row for Array<T> {
    type Output = Vec<T>;

    fn read(row: u128, reader: &mut Reader<'_>) -> DecodeResult<Vec<T>> {
        let bytes = row.to_le_bytes();
        let [offset, count] = [0, 1].map(|parity| {
            u64::from_le_bytes(std::array::from_fn(|index| bytes[2 * index + parity])) as usize
        });
        Reader::new(reader.file, offset).read_sequence(count)
    }
}

/// The row is one byte, which is the value itself.
pub(crate) struct Byte<T>(T);

impl<T: TryFrom<u8>> Row for Byte<T> {
    type Output = T;

    fn read(row: u128, reader: &mut Reader<'_>) -> DecodeResult<T> {
        let value = u8::try_from(row).ok().and_then(|byte| T::try_from(byte).ok());
        value.ok_or_else(|| reader.error("a known value in a table"))
    }
}

/// Declares an enum that is stored as a [`Byte`].
macro_rules! byte_rows {
    ($($(#[$doc:meta])* enum $name:ident { $($byte:pat => $variant:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum $name { $($variant),* }

        impl TryFrom<u8> for $name {
            type Error = ();

            fn try_from(byte: u8) -> Result<Self, ()> {
                match byte {
                    $($byte => Ok(Self::$variant),)*
                    _ => Err(()),
                }
            }
        }
    )*};
}

byte_rows! {
    /// This is numbered differently from [`ResDefKind`].
    enum DefKind {
        1 => Mod, 2 => Struct, 3 => Union, 4 => Enum, 5 => Variant, 6 => Trait, 7 => TyAlias,
        8 => ForeignTy, 9 => TraitAlias, 10 => AssocTy, 11 | 14 | 23 => GenericParam, 12 => Fn,
        13 => Const, 15 => AssocFn, 16 => AssocConst, 17 | 18 => Import, 19 => ForeignMod,
        20 => AnonConst, 21 => OpaqueTy, 22 => Field, 25 => InherentImpl, 26 => TraitImpl,
        27 => Closure, 28 => UnsafeStatic, 29 => Static, 30 | 31 => MutableStatic,
        36..=39 => Ctor, 40..=46 => Macro, 0 | 24 | 32..=35 | 47 | 48 => Other,
    }

    enum ConstnessRow { 0 | 2 => Const, 1 => NotConst }

    enum Defaultness { 0 => Final, 1 => DefaultWithoutValue, 2 => DefaultWithValue }
}
