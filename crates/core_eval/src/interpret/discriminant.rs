//! Reads and writes the tags of enums.

use core_ir::{Adt, AdtKind, DefId, TyKind};

use super::layouts::{LayoutId, ScalarRepr};
use super::place::{MemoryPlace, Operand};
use super::scalar::{Immediate, Scalar};
use super::{EvalError, EvalResult, Machine};
use crate::abi::{TagEncoding, VariantIdx, Variants};

/// Where and how an enum with several variants stores which one it is.
struct Tag {
    repr: ScalarRepr,
    offset: u64,
    encoding: TagEncoding<VariantIdx>,
}

impl<'a> Machine<'a> {
    pub(super) fn enum_of(&self, layout: LayoutId) -> Option<(DefId, &'a Adt)> {
        let db = self.db;
        let TyKind::Adt(def, _) = db[self[layout].ty] else { return None };
        Some((def, db[def].as_adt().filter(|adt| adt.kind == AdtKind::Enum)?))
    }

    fn tag_of(&self, layout: LayoutId) -> Option<Tag> {
        let layout = &self[layout].layout;
        let Variants::Multiple { tag, tag_encoding, tag_field, .. } = layout.variants else {
            return None;
        };
        let offset = layout.fields.offset(tag_field.as_usize()).bytes();
        Some(Tag { repr: self.scalar_repr(tag), offset, encoding: tag_encoding })
    }

    /// The index of the variant that `operand` holds, which is zero unless it is an enum.
    pub(super) fn read_variant_index(&mut self, operand: Operand) -> EvalResult<u32> {
        let layout = operand.layout();
        let index = match (self.tag_of(layout), &self[layout].layout.variants) {
            _ if self.enum_of(layout).is_none() => return Ok(0),
            (Some(tag), _) => Some(self.decode_tag(operand, &tag)?),
            (None, Variants::Single { index }) => Some(index.as_u32()),
            (None, _) => None,
        };
        index
            .filter(|&index| self.is_variant_inhabited(layout, index))
            .ok_or_else(|| EvalError::invalid("encountered an uninhabited enum variant"))
    }

    /// The index of the variant that `place` holds, and the place with that variant's fields.
    pub(super) fn project_active_variant(
        &mut self,
        place: MemoryPlace,
    ) -> EvalResult<(u32, MemoryPlace)> {
        if self.enum_of(place.layout).is_none() {
            return Ok((0, place));
        }
        let index = self.read_variant_index(Operand::Memory(place))?;
        Ok((index, MemoryPlace { layout: self.variant_of(place.layout, index), ..place }))
    }

    fn is_variant_inhabited(&mut self, layout: LayoutId, index: u32) -> bool {
        let variant = self.variant_of(layout, index);
        !self[variant].layout.is_uninhabited()
    }

    fn decode_tag(&mut self, operand: Operand, tag: &Tag) -> EvalResult<u32> {
        let value = match operand {
            Operand::Immediate(Immediate(first, _), _) if tag.offset == 0 => first,
            Operand::Immediate(Immediate(_, second), _) => second,
            Operand::Memory(place) => {
                let pointer = self.offset_wrapping(place.aligned_pointer()?, tag.offset.into());
                self.read_scalar_at(pointer, tag.repr)?
            }
        };
        let size = tag.repr.size;
        let index = match tag.encoding {
            TagEncoding::Direct => {
                let bits = value.to_bits()?;
                let discriminants = self.discriminants_of(operand.layout())?;
                let matches = |discriminant: &u128| size.truncate(*discriminant) == bits;
                // Most enums number their variants from zero.
                let guess = usize::try_from(bits).ok();
                let guess = guess.filter(|&index| discriminants.get(index).is_some_and(matches));
                guess.or_else(|| discriminants.iter().position(matches)).map(|index| index as u32)
            }
            TagEncoding::Niche { untagged_variant, .. } if value.provenance.is_some() => {
                (!self.may_be_null(value)).then_some(untagged_variant.as_u32())
            }
            TagEncoding::Niche { untagged_variant, niche_variants, niche_start } => {
                let (first, last) = (niche_variants.start.as_u32(), niche_variants.last.as_u32());
                let relative = size.truncate(value.bits.wrapping_sub(niche_start));
                match u32::try_from(relative).ok().filter(|&relative| relative <= last - first) {
                    Some(relative) => {
                        Some(first + relative).filter(|&it| it != untagged_variant.as_u32())
                    }
                    None => Some(untagged_variant.as_u32()),
                }
            }
        };
        index.ok_or_else(|| {
            EvalError::invalid(format!(
                "encountered {:#x}, but expected a valid enum tag",
                value.bits
            ))
        })
    }

    /// The sign-extended discriminant of the variant that `operand` holds.
    pub(super) fn read_discriminant(&mut self, operand: Operand) -> EvalResult<u128> {
        let index = self.read_variant_index(operand)?;
        Ok(self.discriminants_of(operand.layout())?[index as usize])
    }

    pub(super) fn write_variant_index(&mut self, index: u32, place: MemoryPlace) -> EvalResult<()> {
        let Some(tag) = self.tag_of(place.layout) else { return Ok(()) };
        let bits = match tag.encoding {
            TagEncoding::Direct => self.discriminants_of(place.layout)?[index as usize],
            TagEncoding::Niche { untagged_variant, .. } if untagged_variant.as_u32() == index => {
                return Ok(());
            }
            TagEncoding::Niche { niche_variants, niche_start, .. } => {
                niche_start.wrapping_add(index.wrapping_sub(niche_variants.start.as_u32()).into())
            }
        };
        let pointer = self.offset_wrapping(place.pointer, tag.offset.into());
        self.write_scalar_at(pointer, tag.repr, Scalar::from_bits(tag.repr.size.truncate(bits)))
    }
}
