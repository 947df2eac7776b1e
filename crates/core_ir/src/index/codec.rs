//! Encoding and decoding of primitive values and containers.

use std::hash::Hash;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::read::Decoder;
use super::write::Encoder;

/// A value that can be stored in an index. Decoding trusts its input, whose checksum has been
/// verified.
pub(super) trait Codec: Sized {
    fn encode(&self, out: &mut Encoder<'_>);
    fn decode(input: &mut Decoder<'_>) -> Self;

    /// Encodes the length of `values`, followed by each of them.
    fn encode_slice(values: &[Self], out: &mut Encoder<'_>) {
        out.write_usize(values.len());
        values.iter().for_each(|value| value.encode(out));
    }

    fn decode_slice<C: FromIterator<Self>>(input: &mut Decoder<'_>) -> C {
        (0..input.read_usize()).map(|_| Self::decode(input)).collect()
    }
}

/// Encodes a struct as its fields in the listed order. Omitting a field is a compile error. The
/// fields after `skip` are not stored, and decode to their default.
macro_rules! codec_struct {
    ($name:ident { $($field:ident),* $(,)? } $(skip { $($skipped:ident),* })?) => {
        impl Codec for $name {
            fn encode(&self, out: &mut Encoder<'_>) {
                $(self.$field.encode(out);)*
            }

            fn decode(input: &mut Decoder<'_>) -> Self {
                Self { $($field: Codec::decode(input),)* $($($skipped: Default::default(),)*)? }
            }
        }
    };
}

/// Encodes an enum as the index of its variant in the list, followed by the variant's fields.
macro_rules! codec_enum {
    ($name:ident {
        $($variant:ident $(($($part:ident),*))? $({$($field:ident),*})?),* $(,)?
    }) => {
        const _: () = {
            #[derive(Clone, Copy)]
            #[allow(clippy::enum_variant_names, reason = "they are those of `$name`")]
            enum Tag { $($variant),* }

            impl Codec for $name {
                fn encode(&self, out: &mut Encoder<'_>) {
                    match self {$(
                        Self::$variant $(($($part),*))? $({$($field),*})? => {
                            out.write_usize(Tag::$variant as usize);
                            $($($part.encode(out);)*)?
                            $($($field.encode(out);)*)?
                        }
                    )*}
                }

                fn decode(input: &mut Decoder<'_>) -> Self {
                    match [$(Tag::$variant),*][input.read_usize()] {$(
                        Tag::$variant => {
                            $($(let $part = Codec::decode(input);)*)?
                            $($(let $field = Codec::decode(input);)*)?
                            Self::$variant $(($($part),*))? $({$($field),*})?
                        }
                    )*}
                }
            }
        };
    };
}

/// Encodes a value by converting it to and from the type `$repr`.
macro_rules! codec_via {
    ($name:ty => $repr:ty, $to:expr, $from:expr) => {
        impl Codec for $name {
            fn encode(&self, out: &mut Encoder<'_>) {
                let to: fn(Self) -> $repr = $to;
                to(*self).encode(out);
            }

            fn decode(input: &mut Decoder<'_>) -> Self {
                let from: fn($repr) -> Self = $from;
                from(Codec::decode(input))
            }
        }
    };
}

pub(super) use {codec_enum, codec_struct, codec_via};

impl Codec for u32 {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_usize(*self as usize);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        input.read_usize() as u32
    }
}

codec_via!(bool => u32, u32::from, |number| number != 0);
codec_via!(u16 => u32, u32::from, |number| number as u16);
codec_via!(u64 => (u32, u32), |n| (n as u32, (n >> 32) as u32), |(low, high)| {
    u64::from(high) << 32 | u64::from(low)
});
codec_via!(u128 => (u64, u64), |n| (n as u64, (n >> 64) as u64), |(low, high)| {
    u128::from(high) << 64 | u128::from(low)
});

impl Codec for u8 {
    fn encode(&self, out: &mut Encoder<'_>) {
        u32::from(*self).encode(out);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        u32::decode(input) as Self
    }

    fn encode_slice(values: &[Self], out: &mut Encoder<'_>) {
        out.write_bytes(values);
    }

    fn decode_slice<C: FromIterator<Self>>(input: &mut Decoder<'_>) -> C {
        input.read_bytes().iter().copied().collect()
    }
}

impl Codec for Box<str> {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_bytes(self.as_bytes());
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        str::from_utf8(input.read_bytes()).unwrap_or_default().into()
    }
}

impl Codec for String {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_bytes(self.as_bytes());
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        Box::<str>::decode(input).into()
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    fn encode(&self, out: &mut Encoder<'_>) {
        self.0.encode(out);
        self.1.encode(out);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        (A::decode(input), B::decode(input))
    }
}

impl<T: Codec> Codec for Option<T> {
    fn encode(&self, out: &mut Encoder<'_>) {
        self.is_some().encode(out);
        if let Some(value) = self {
            value.encode(out);
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        bool::decode(input).then(|| T::decode(input))
    }
}

impl<T: Codec> Codec for Box<T> {
    fn encode(&self, out: &mut Encoder<'_>) {
        T::encode(self, out);
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        Self::new(T::decode(input))
    }
}

/// Encodes a sequence as the length followed by the elements.
macro_rules! codec_slice {
    ($container:ty $(, $length:ident)?) => {
        impl<T: Codec $(, const $length: usize)?> Codec for $container {
            fn encode(&self, out: &mut Encoder<'_>) {
T::encode_slice(self, out);
            }

            fn decode(input: &mut Decoder<'_>) -> Self {
                T::decode_slice(input)
            }
        }
    };
}

codec_slice!(Box<[T]>);
codec_slice!(Arc<[T]>);
codec_slice!(Vec<T>);
codec_slice!(smallvec::SmallVec<T, N>, N);

impl<K: Codec + Hash + Eq, V: Codec> Codec for IndexMap<K, V, FxBuildHasher> {
    fn encode(&self, out: &mut Encoder<'_>) {
        out.write_usize(self.len());
        for (key, value) in self {
            key.encode(out);
            value.encode(out);
        }
    }

    fn decode(input: &mut Decoder<'_>) -> Self {
        (0..input.read_usize()).map(|_| Codec::decode(input)).collect()
    }
}
