//! The layouts and the discriminants of structs, enums and unions.

use std::ops::Deref;
use std::sync::Arc;

use core_ir::{Adt, AdtKind, Db, DefId, GenericArgs, IntTy, ItemFlags, LangItem, Ty, TyKind};
use ra_ap_rustc_index::IndexVec;

use super::{Layout, OwnedLayout, convert_error, convert_int};
use crate::abi::{
    Align, BackendRepr, FieldIdx, Integer, IntegerType, LayoutCalculator, Niche,
    NicheOptimizations, ReprFlags, ReprOptions, Scalar, Signedness, Size, TagEncoding,
    TargetDataLayout, VariantIdx, Variants, WrappingRange,
};
use crate::{TyCtxt, TypeError};

/// The type of the discriminants of the enum `adt`, which its tag need not have.
pub fn discriminant_type_of(adt: &Adt) -> IntTy {
    adt.repr_int.unwrap_or(IntTy::Isize)
}

impl TyCtxt<'_> {
    pub(super) fn compute_adt_layout(
        &mut self,
        ty: Ty,
        def: DefId,
        args: GenericArgs,
        depth: u32,
    ) -> Result<OwnedLayout, TypeError> {
        let db = self.db;
        let adt = db[def].as_adt().ok_or(TypeError::ReferencesError)?;
        let target = &*self.data_layout()?;
        let calculator = LayoutCalculator::new(target);
        let repr = convert_repr(db, def, adt, target).ok_or(TypeError::ReferencesError)?;
        if repr.simd() {
            let field = adt.fields().next().ok_or(TypeError::ReferencesError)?;
            let TyKind::Array(element, length) = db[self.instantiate(field.ty, args)?] else {
                return Err(TypeError::ReferencesError);
            };
            let (element, count) =
                (self.layout_at_depth(element, depth)?, self.array_length(length)?);
            let layout = calculator.layout_of_simd_type(element, count, repr.packed());
            return layout.map_err(|error| convert_error(ty, error));
        }

        let mut layouts = Vec::new();
        for field in adt.fields() {
            let field = self.instantiate(field.ty, args)?;
            layouts.push(self.layout_at_depth(field, depth)?);
        }
        if let Some(first) = layouts.first_mut() {
            restrict_valid_range(first, adt, target);
        }
        let borrowed: Vec<&OwnedLayout> = layouts.iter().map(Deref::deref).collect();
        let mut fields = borrowed.iter();
        let variants: IndexVec<VariantIdx, IndexVec<FieldIdx, _>> =
            adt.variants.iter().map(|it| fields.by_ref().take(it.fields.len()).collect()).collect();
        if adt.kind == AdtKind::Union {
            let layout = calculator.layout_of_union(&repr, &variants);
            return layout.map_err(|error| convert_error(ty, error));
        }

        let is_enum = adt.kind == AdtKind::Enum;
        // Without a tag they are not needed, and may depend on this layout.
        let is_present = |fields: &&IndexVec<FieldIdx, &&OwnedLayout>| {
            !(fields.iter().any(|it| it.is_uninhabited()) && fields.iter().all(|it| it.is_1zst()))
        };
        if is_enum
            && !repr.c()
            && !db.release().keeps_tag_of_uninhabited_enums()
            && !variants.iter().any(|it| is_present(&it))
        {
            return Ok(OwnedLayout::never_type());
        }
        let has_tag = is_enum
            && (repr.inhibit_enum_layout_opt() || variants.iter().filter(is_present).count() > 1);
        let discriminants = if has_tag { self.discriminants_of(def)? } else { Vec::new() };
        let discriminant_size = convert_int(target, discriminant_type_of(adt)).0.size();
        let is_inhabited =
            |index: VariantIdx| variants[index].iter().all(|it| !it.is_uninhabited());
        let discriminants = (0..).map(VariantIdx::from_u32).zip(discriminants);
        let used = discriminants.clone().filter(|&(index, _)| repr.c() || is_inhabited(index));
        let used = used.map(|(_, value)| value.cast_signed());
        // The bytes in a cell may change while the tag of an enclosing enum is being read.
        let niches = match db[def].lang_item {
            Some(LangItem::UnsafeCell) => NicheOptimizations::Disabled,
            _ => NicheOptimizations::Enabled,
        };
        let layout = calculator.layout_of_struct_or_enum(
            &repr,
            &variants,
            is_enum,
            niches,
            |min, max| select_tag_type(&repr, target, min.start, max.last),
            discriminants.map(|(index, value)| (index, discriminant_size.truncate(value))),
            is_enum || self.is_always_sized(def),
        );
        let mut layout = layout.map_err(|error| convert_error(ty, error))?;
        if !db.release().minimizes_tag_range() && adt.repr_int.is_none() {
            widen_tag_range(db, target, &mut layout, used.clone().min().zip(used.max()))?;
        }
        Ok(layout)
    }

    /// Whether the struct `def` is sized for all arguments. If not, its last field stays last, so
    /// that an unsizing coercion moves no field.
    fn is_always_sized(&mut self, def: DefId) -> bool {
        let db = self.db;
        let Some(last) = db[def].as_adt().and_then(|adt| adt.fields().last()) else { return true };
        if !matches!(db[last.ty], TyKind::Array(..) | TyKind::Int(_) | TyKind::Ref(..)) {
            let param_env = self.solver.param_env_of(db, def);
            return TyCtxt { db, solver: self.solver, cache: self.cache, param_env }
                .implements(last.ty, LangItem::Sized);
        }
        true
    }
}

/// Applies the rule of older releases that a tag is valid from the least discriminant to the
/// greatest, which are `bounds`.
fn widen_tag_range(
    db: &Db,
    target: &TargetDataLayout,
    layout: &mut OwnedLayout,
    bounds: Option<(i128, i128)>,
) -> Result<(), TypeError> {
    let (Variants::Multiple { tag, tag_encoding: TagEncoding::Direct, .. }, Some((min, max))) =
        (&layout.variants, bounds)
    else {
        return Ok(());
    };
    let [start, end] = [min, max].map(|value| tag.size(target).truncate(value.cast_unsigned()));
    let widened =
        Scalar::Initialized { value: tag.primitive(), valid_range: WrappingRange { start, end } };
    if widened != *tag && db.release().may_minimize_tag_range() {
        return Err(TypeError::unknown(
            db,
            "the valid range of an enum's tag is not known for this release",
        ));
    }
    layout.largest_niche = Niche::from_scalar(target, Size::ZERO, widened);
    Ok(())
}

/// `None` if the `repr` attributes of `def` are invalid.
fn convert_repr(db: &Db, def: DefId, adt: &Adt, target: &TargetDataLayout) -> Option<ReprOptions> {
    let item = &db[def];
    let mut flags = ReprFlags::empty();
    flags.set(ReprFlags::IS_C, item.flags.contains(ItemFlags::REPR_C));
    flags.set(ReprFlags::IS_TRANSPARENT, item.flags.contains(ItemFlags::TRANSPARENT));
    flags.set(ReprFlags::IS_SIMD, adt.representation.is_simd);
    flags.set(ReprFlags::IS_LINEAR, item.lang_item == Some(LangItem::Box));
    let convert_align =
        |bytes: Option<u32>| bytes.map(|it| Align::from_bytes(it.into())).transpose().ok();
    let align = convert_align(adt.representation.align)?;
    let pack = convert_align(adt.representation.pack)?;
    let int = adt.repr_int.map(|int| {
        let (integer, signedness) = convert_int(target, int);
        IntegerType::Fixed(integer, signedness)
    });
    let is_valid =
        (align.is_none() || pack.is_none()) && (int.is_none() || adt.kind == AdtKind::Enum);
    is_valid.then(|| ReprOptions { int, align, pack, flags, ..ReprOptions::default() })
}

/// Removes the values that `adt` declares invalid from `field`, the layout of its first field.
fn restrict_valid_range(field: &mut Layout, adt: &Adt, target: &TargetDataLayout) {
    let Some(count @ 1..) = adt.representation.niche_count else { return };
    let field = Arc::make_mut(field);
    let (BackendRepr::Scalar(scalar) | BackendRepr::ScalarPair { a: scalar, .. }) =
        &mut field.backend_repr
    else {
        return;
    };
    let (size, first_invalid) = (scalar.size(target), adt.representation.niche_start);
    let valid_range = WrappingRange {
        start: size.truncate(first_invalid.wrapping_add(count)),
        end: size.truncate(first_invalid.wrapping_sub(1)),
    };
    *scalar = crate::abi::Scalar::Initialized { value: scalar.primitive(), valid_range };
    field.largest_niche = Niche::from_scalar(target, Size::ZERO, *scalar);
}

/// The smallest tag type that `repr` allows for the discriminants `min..=max`, where `min <= 0`.
fn select_tag_type(
    repr: &ReprOptions,
    target: &TargetDataLayout,
    min: i128,
    max: u128,
) -> (Integer, Signedness) {
    if let Some(int) = repr.int {
        return (Integer::from_attr(target, int), int.signedness());
    }
    let smallest = if repr.c() { target.c_enum_min_size } else { Integer::I8 };
    if min < 0 {
        let signed = Integer::fit_signed(min).max(Integer::fit_signed(max.cast_signed()));
        (signed.max(smallest), Signedness::Signed)
    } else {
        (Integer::fit_unsigned(max).max(smallest), Signedness::Unsigned)
    }
}
