//! Conversions of layouts and of evaluation errors.

use solver_core::{self as core, abi, ir};

use super::Converter;
use crate::abi::{FieldsShape, LayoutShape, TagEncoding, VariantFields, VariantsShape};
use crate::{Analysis, Error, EvalError, EvalErrorKind};

pub(crate) fn eval_error(error: core::EvalError) -> Error {
    let kind = match error.kind {
        core::EvalErrorKind::Load => return Error::Load(error.message),
        core::EvalErrorKind::TooGeneric => EvalErrorKind::TooGeneric,
        core::EvalErrorKind::Invalid => EvalErrorKind::Invalid,
        _ => EvalErrorKind::Unknown,
    };
    Error::Eval(EvalError { kind, message: error.message })
}

pub(crate) fn layout_shape(analysis: &Analysis, layout: &core::TyAndLayout) -> LayoutShape {
    let to_bytes = |sizes: &[abi::Size]| sizes.iter().map(|size| size.bytes()).collect();
    let fields = match &layout.fields {
        abi::FieldsShape::Union(count) => FieldsShape::Union(count.get()),
        abi::FieldsShape::Array { stride, count, .. } => {
            FieldsShape::Array { stride: stride.bytes(), count: *count }
        }
        abi::FieldsShape::Arbitrary { offsets, .. } => {
            FieldsShape::Arbitrary { offsets: to_bytes(&offsets.raw) }
        }
        _ => FieldsShape::Primitive,
    };
    let variants = match &layout.variants {
        abi::Variants::Single { index, .. } => VariantsShape::Single { index: index.as_usize() },
        abi::Variants::Multiple { tag_encoding, tag_field, variants, .. } => {
            let tag = analysis.context.tag_type_of(layout).unwrap_or(ir::Ty::USIZE);
            let offsets = variants.iter().map(|variant| to_bytes(&variant.field_offsets.raw));
            VariantsShape::Multiple {
                tag: Converter::new(analysis).ty(tag),
                tag_offset: layout.fields.offset(tag_field.as_usize()).bytes(),
                tag_encoding: match *tag_encoding {
                    abi::TagEncoding::Niche { untagged_variant, niche_variants, niche_start } => {
                        let (first, last) = (niche_variants.start, niche_variants.last);
                        TagEncoding::Niche {
                            untagged_variant: untagged_variant.as_usize(),
                            niche_variants: first.as_usize()..=last.as_usize(),
                            niche_start,
                        }
                    }
                    _ => TagEncoding::Direct,
                },
                variants: offsets.map(|offsets| VariantFields { offsets }).collect(),
            }
        }
        _ => VariantsShape::Empty,
    };
    LayoutShape {
        size: layout.size.bytes(),
        abi_align: layout.align.bytes(),
        fields,
        variants,
        is_sized: layout.is_sized(),
        is_uninhabited: layout.is_uninhabited(),
    }
}
