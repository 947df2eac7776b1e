//! Primitive types, and the other pre-interned terms, which have the same id in every [`Db`].

use crate::{Db, List, Region, RegionKind, Ty, TyKind};

macro_rules! named_variants {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in Rust source.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use named_variants;

named_variants! {
    /// An integer type.
    IntTy {
        I8 = "i8", I16 = "i16", I32 = "i32", I64 = "i64", I128 = "i128", Isize = "isize",
        U8 = "u8", U16 = "u16", U32 = "u32", U64 = "u64", U128 = "u128", Usize = "usize",
    }
}

named_variants! {
    /// A floating-point type.
    FloatTy { F16 = "f16", F32 = "f32", F64 = "f64", F128 = "f128", }
}

impl IntTy {
    pub const fn is_signed(self) -> bool {
        (self as u8) < Self::U8 as u8
    }

    pub const fn bits(self, pointer_bits: u32) -> u32 {
        match self {
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 => 32,
            Self::I64 | Self::U64 => 64,
            Self::I128 | Self::U128 => 128,
            Self::Isize | Self::Usize => pointer_bits,
        }
    }
}

const FIRST_INT: u32 = 6;

impl Ty {
    pub const BOOL: Self = Self::from_index(0);
    pub const CHAR: Self = Self::from_index(1);
    pub const STR: Self = Self::from_index(2);
    pub const NEVER: Self = Self::from_index(3);
    pub const UNIT: Self = Self::from_index(4);
    pub const DYN_SELF: Self = Self::from_index(5);
    pub const U8: Self = Self::int(IntTy::U8);
    pub const I32: Self = Self::int(IntTy::I32);
    pub const USIZE: Self = Self::int(IntTy::Usize);

    pub const fn int(int: IntTy) -> Self {
        Self::from_index(FIRST_INT + int as u32)
    }

    pub const fn float(float: FloatTy) -> Self {
        Self::from_index(FIRST_INT + IntTy::ALL.len() as u32 + float as u32)
    }

    /// The primitive type named `name`.
    pub fn primitive(name: &str) -> Option<Self> {
        match name {
            "bool" => Some(Self::BOOL),
            "char" => Some(Self::CHAR),
            "str" => Some(Self::STR),
            _ => {
                IntTy::from_name(name).map(Self::int).or(FloatTy::from_name(name).map(Self::float))
            }
        }
    }
}

impl Region {
    pub const STATIC: Self = Self::from_index(0);
    pub const ERASED: Self = Self::from_index(1);
    pub const LEAKED: Self = Self::from_index(2);
}

/// Interns the constants of this module, in the order of their ids.
pub(crate) fn intern_constants(db: &Db) {
    db.list::<Ty>(&[]);
    let unit = TyKind::Tuple(List::EMPTY);
    let simple = [TyKind::Bool, TyKind::Char, TyKind::Str, TyKind::Never, unit, TyKind::DynSelf];
    let ints = IntTy::ALL.iter().map(|&int| TyKind::Int(int));
    let floats = FloatTy::ALL.iter().map(|&float| TyKind::Float(float));
    for kind in simple.into_iter().chain(ints).chain(floats) {
        db.ty(kind);
    }
    for kind in [RegionKind::Static, RegionKind::Erased, RegionKind::Leaked] {
        db.region(kind);
    }
}
