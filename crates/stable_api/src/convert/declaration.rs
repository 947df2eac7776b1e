//! Conversions of attributes, representations and written types.

use solver_core::{self as core, ir};

use super::{Converter, int_ty};
use crate::{Attribute, CtorKind, Repr, WrittenTy};

pub(crate) fn attributes(attributes: Vec<core::Attribute>) -> Vec<Attribute> {
    let convert = |core::Attribute { path, arguments, value, text, .. }| Attribute {
        path,
        arguments: self::attributes(arguments),
        value,
        text,
    };
    attributes.into_iter().map(convert).collect()
}

pub(crate) fn repr(item: &ir::Item) -> Option<Repr> {
    let adt = item.as_adt()?;
    Some(Repr {
        is_c: item.flags.contains(ir::ItemFlags::REPR_C),
        is_transparent: item.flags.contains(ir::ItemFlags::TRANSPARENT),
        int: adt.repr_int.and_then(int_ty),
        align: adt.representation.align.map(u64::from),
        pack: adt.representation.pack.map(u64::from),
    })
}

pub(crate) fn ctor_kind(shape: ir::VariantShape) -> Option<CtorKind> {
    match shape {
        ir::VariantShape::Tuple => Some(CtorKind::Fn),
        ir::VariantShape::Unit => Some(CtorKind::Const),
        _ => None,
    }
}

/// The namespace in which `Item::names` lists `item`.
pub(crate) fn namespace_of(item: &ir::Item) -> ir::Namespace {
    match item.kind {
        ir::ItemKind::Macro(_) => ir::Namespace::Macro,
        ir::ItemKind::Function(_) | ir::ItemKind::Const(_) | ir::ItemKind::Static(..) => {
            ir::Namespace::Value
        }
        _ => ir::Namespace::Type,
    }
}

impl Converter<'_> {
    pub(crate) fn written_ty(&self, ty: &core::WrittenTy) -> WrittenTy {
        WrittenTy {
            alias: ty.alias.map(|alias| self.item(alias)),
            components: ty.components.iter().map(|it| self.written_ty(it)).collect(),
        }
    }
}
