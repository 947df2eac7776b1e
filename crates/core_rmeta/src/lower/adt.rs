//! Structs, enums and unions.

use core_ir as ir;
use core_ir::{AdtKind, ItemFlags, VariantShape};

use super::Lowerer;
use super::ty::lower_int;
use crate::eval::IntType;
use crate::format::*;
use crate::reader::DecodeResult;
use crate::store::inconsistent;

impl Lowerer<'_> {
    /// The definition of the struct, enum or union `def`, which is stored in its type.
    fn read_adt_def(&self, def: DefId) -> DecodeResult<Box<AdtDef>> {
        match &*self.store.type_of(def)? {
            TyKind::Adt(adt, _) if adt.def == def => Ok(adt.clone()),
            _ => Err(inconsistent(def.krate, "the definition of an ADT")),
        }
    }

    pub(super) fn lower_adt(
        &mut self,
        def: DefId,
        kind: AdtKind,
        flags: &mut ItemFlags,
    ) -> DecodeResult<ir::Adt> {
        let adt = self.read_adt_def(def)?;
        let repr = &adt.repr;
        let only_variant = match &adt.variants[..] {
            _ if kind == AdtKind::Enum => None,
            [variant] if variant.def == def => Some(variant),
            _ => return Err(inconsistent(def.krate, "one variant in a struct")),
        };
        let is_non_exhaustive = adt.flags & AdtDef::IS_NON_EXHAUSTIVE != 0
            || only_variant.is_some_and(is_non_exhaustive);
        flags.set(ItemFlags::NON_EXHAUSTIVE, is_non_exhaustive);
        flags.set(ItemFlags::FUNDAMENTAL, adt.flags & AdtDef::IS_FUNDAMENTAL != 0);
        flags.set(ItemFlags::PACKED, repr.pack_log2.is_some());
        flags.set(ItemFlags::REPR_C, repr.flags & ReprOptions::IS_C != 0);
        flags.set(ItemFlags::TRANSPARENT, repr.flags & ReprOptions::IS_TRANSPARENT != 0);

        let mut variants = Vec::new();
        let mut next_discriminant = Some(0_u128);
        for variant in &adt.variants {
            let discriminant = match variant.discriminant {
                _ if only_variant.is_some() => None,
                VariantDiscr::Explicit(def) => self.evaluator.eval_item(def).map(|int| int.value),
                VariantDiscr::Relative(_) => next_discriminant,
            };
            next_discriminant = discriminant.map(|value| value.wrapping_add(1));
            variants.push(self.lower_variant(variant, discriminant)?);
        }
        let niche = match only_variant.and_then(|variant| variant.fields.first()) {
            Some(field) => self.find_niche(&*self.store.type_of(field.def)?),
            None => None,
        };
        let to_bytes = |log2: u8| 1_u32.checked_shl(log2.into());
        let representation = ir::Representation {
            align: repr.align_log2.and_then(to_bytes),
            pack: repr.pack_log2.and_then(to_bytes),
            is_simd: repr.flags & ReprOptions::IS_SIMD != 0,
            niche_count: niche.map(|(_, count)| count),
            niche_start: niche.map_or(0, |(start, _)| start),
        };
        let repr_int = repr.int.as_ref().map(|int| match *int {
            IntegerType::Pointer { is_signed } => lower_int(IntWidth::Pointer, is_signed),
            IntegerType::Fixed { width, is_signed } => lower_int(width.into(), is_signed),
        });
        Ok(ir::Adt { kind, variants: variants.into(), repr_int, representation })
    }

    fn lower_variant(
        &mut self,
        variant: &VariantDef,
        discriminant: Option<u128>,
    ) -> DecodeResult<ir::Variant> {
        let lower_field = |field: &FieldDef| {
            Ok(ir::Field {
                name: self.lower_symbol(field.name)?,
                visibility: self.lower_visibility(field.visibility)?,
                span: self.lower_def_span(field.def)?,
                ty: self.lower_ty(&self.store.type_of(field.def)?)?,
            })
        };
        Ok(ir::Variant {
            fields: variant.fields.iter().map(lower_field).collect::<DecodeResult<_>>()?,
            def: self.lower_def_id(variant.def)?,
            name: self.lower_symbol(variant.name)?,
            shape: match variant.ctor {
                Some((CtorKind::Fn, _)) => VariantShape::Tuple,
                Some((CtorKind::Const, _)) => VariantShape::Unit,
                None => VariantShape::Record,
            },
            discriminant,
        })
    }

    /// Returns the index of the variant `def` in its enum.
    pub(super) fn lower_variant_index(
        &self,
        def: DefId,
        flags: &mut ItemFlags,
    ) -> DecodeResult<u32> {
        let invalid = inconsistent(def.krate, "a variant in its enum");
        let adt = self.read_adt_def(self.store.parent(def)?.ok_or(invalid)?)?;
        let (index, variant) =
            (0..).zip(&adt.variants).find(|it| it.1.def == def).ok_or(invalid)?;
        flags.set(ItemFlags::NON_EXHAUSTIVE, is_non_exhaustive(variant));
        Ok(index)
    }

    /// The first value that `ty` excludes and the number of them, if it is a pattern type.
    fn find_niche(&mut self, ty: &TyKind) -> Option<(u128, u128)> {
        let TyKind::Pat(base, pattern) = ty else { return None };
        let ranges = match pattern {
            Pattern::NotNull => return Some((0, 1)),
            Pattern::Range(..) => std::slice::from_ref(pattern),
            Pattern::Or(alternatives) => &alternatives[..],
        };
        let IntType { bits, .. } = self.evaluator.int_type(base)?;
        let bounds = ranges.iter().map(|range| {
            let Pattern::Range(first, last) = range else { return None };
            Some((
                self.evaluator.eval_ty_const(first)?.value,
                self.evaluator.eval_ty_const(last)?.value,
            ))
        });
        ir::Representation::find_niche(&bounds.collect::<Option<Vec<_>>>()?, bits)
    }
}

fn is_non_exhaustive(variant: &VariantDef) -> bool {
    variant.flags & VariantDef::IS_NON_EXHAUSTIVE != 0
}
