//! The layouts of types on the target, with the names of `rustc_public::abi`.
//!
//! Sizes, alignments and offsets are in bytes. Without a `repr` attribute they are those that rustc
//! chooses in the release that Entail follows, which another release may change.
//!
//! ```
//! let source = "#[repr(C)] struct Header { kind: u8, length: u32 }";
//! let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
//! let layout = analysis.parse_type("Header")?.ty.layout(&analysis)?;
//! assert_eq!((layout.size, layout.abi_align), (8, 4));
//! assert_eq!(layout.field_offset(0, 1), Some(4));
//! # Ok::<(), stable_api::Error>(())
//! ```
#![doc = since!("layouts")]

use std::ops::RangeInclusive;

use serde::Serialize;
use solver_core::ir;

use crate::convert::Converter;
use crate::convert::eval::{eval_error, layout_shape};
use crate::mir::{FieldIdx, VariantIdx};
use crate::{Analysis, Const, Environment, Error, Item, Ty};

/// The layout of a type. See [`Ty::layout`].
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct LayoutShape {
    /// The size, or for an unsized type that with an empty tail.
    pub size: u64,
    /// The alignment, which a trait object in the tail can raise.
    pub abi_align: u64,
    /// The fields. An enum with several variants has one, its tag.
    pub fields: FieldsShape,
    /// The variants of an enum, and how they are told apart.
    pub variants: VariantsShape,
    pub(crate) is_sized: bool,
    pub(crate) is_uninhabited: bool,
}

impl LayoutShape {
    /// Whether the size is known at compile time.
    pub fn is_sized(&self) -> bool {
        self.is_sized
    }

    /// Whether the type has no value.
    pub fn is_uninhabited(&self) -> bool {
        self.is_uninhabited
    }

    /// The offset of `field` in `variant`, which is 0 for any type but an enum. `None` if there is
    /// no such field, or if the variant is uninhabited and is not stored.
    pub fn field_offset(&self, variant: VariantIdx, field: FieldIdx) -> Option<u64> {
        match (&self.variants, &self.fields) {
            (VariantsShape::Multiple { variants, .. }, _) => {
                variants.get(variant)?.offsets.get(field).copied()
            }
            (&VariantsShape::Single { index }, fields) if index == variant => match *fields {
                FieldsShape::Primitive => None,
                FieldsShape::Union(count) => (field < count).then_some(0),
                FieldsShape::Array { stride, count } => {
                    ((field as u64) < count).then(|| stride * field as u64)
                }
                FieldsShape::Arbitrary { ref offsets } => offsets.get(field).copied(),
            },
            _ => None,
        }
    }
}

/// The positions of the fields of a type.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum FieldsShape {
    /// A scalar, which has no fields.
    Primitive,
    /// This many fields, all at offset 0.
    Union(usize),
    /// The elements of an array or a slice.
    #[non_exhaustive]
    Array {
        /// The distance between two elements.
        stride: u64,
        /// The number of elements, or 0 for a slice.
        count: u64,
    },
    /// The fields of a struct, a tuple or a closure, or the two parts of a wide pointer.
    #[non_exhaustive]
    Arbitrary {
        /// In declaration order.
        offsets: Vec<u64>,
    },
}

/// The variants that a value of a type can have.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum VariantsShape {
    /// None: the type is uninhabited.
    Empty,
    /// One, so there is no tag.
    #[non_exhaustive]
    Single {
        /// It is 0 for any type but an enum.
        index: VariantIdx,
    },
    /// Several, and a tag that selects one.
    #[non_exhaustive]
    Multiple {
        /// The integer type of the tag.
        tag: Ty,
        /// The offset of the tag.
        tag_offset: u64,
        /// The meaning of the tag's values.
        tag_encoding: TagEncoding,
        /// The fields of each variant.
        variants: Vec<VariantFields>,
    },
}

/// The fields of one of several variants.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub struct VariantFields {
    /// From the start of the enum, in declaration order.
    pub offsets: Vec<u64>,
}

/// How a tag selects a variant.
#[derive(Clone, PartialEq, Eq, Debug, Serialize)]
#[non_exhaustive]
pub enum TagEncoding {
    /// The tag is the discriminant, truncated.
    Direct,
    /// The tag is a field of one variant, whose invalid values stand for the others.
    #[non_exhaustive]
    Niche {
        /// The variant that has the field.
        untagged_variant: VariantIdx,
        /// The variants that have consecutive tags.
        niche_variants: RangeInclusive<VariantIdx>,
        /// The tag of the first of those. The following ones wrap around.
        niche_start: u128,
    },
}

/// Layouts.
#[doc = since!("layouts")]
impl Ty {
    /// Its layout on the project's target, or on `x86_64-unknown-linux-gnu` without a project.
    ///
    /// # Errors
    ///
    /// [`Error::Eval`] if it depends on a generic parameter, is too large, or contains a future.
    pub fn layout(self, analysis: &Analysis) -> Result<LayoutShape, Error> {
        self.layout_in(analysis, analysis.empty_environment())
    }

    /// Its layout, given the where-clauses of `environment`. `&T` has one if `T: Sized`.
    pub fn layout_in(
        self,
        analysis: &Analysis,
        environment: Environment,
    ) -> Result<LayoutShape, Error> {
        let ty = analysis.terms().validate_ty(self)?;
        let layout = analysis.context.layout_of(ty, analysis.owner.resolve(environment.0)?);
        Ok(layout_shape(analysis, &layout.map_err(eval_error)?))
    }

    /// The types of the fields of `variant` of this struct, union or enum, with its arguments
    /// substituted and normalized in `environment`. `None` if it has no such variant.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let parsed = analysis.parse_type("std::borrow::Cow<'static, str>")?;
    /// let owned = parsed.ty.field_tys(&analysis, 1, parsed.environment)?.unwrap();
    /// assert_eq!(owned, [analysis.parse_type("String")?.ty]);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn field_tys(
        self,
        analysis: &Analysis,
        variant: VariantIdx,
        environment: Environment,
    ) -> Result<Option<Vec<Ty>>, Error> {
        let (ty, variant) = (analysis.terms().validate_ty(self)?, variant.try_into());
        let assumptions = analysis.owner.resolve(environment.0)?;
        let fields = analysis.context.field_types_of(ty, variant.unwrap_or(u32::MAX), assumptions);
        Ok(fields.map_err(eval_error)?.map(|fields| Converter::new(analysis).types(&fields)))
    }
}

/// Discriminants.
#[doc = since!("layouts")]
impl Item {
    /// The discriminant of an enum variant, or `None` for any other item.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let less = analysis.item("std::cmp::Ordering::Less")?;
    /// assert_eq!(less.discriminant(&analysis)?, Some(stable_api::Const::Signed(-1)));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn discriminant(self, analysis: &Analysis) -> Result<Option<Const>, Error> {
        let value = analysis.context.discriminant_of(self.def(analysis)?).map_err(eval_error)?;
        let constant = |(ty, bits)| analysis.context.db().constant(ir::ConstKind::Value(ty, bits));
        Ok(value.map(|value| Converter::new(analysis).constant(constant(value))))
    }
}
