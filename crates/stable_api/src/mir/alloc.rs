//! The values of constants and statics, and the memory that holds them.
#![doc = since!("const_values")]

use std::ops::Range;
use std::sync::Arc;

use solver_core::{self as core, ir};

use super::mono::Instance;
use crate::convert::{Converter, eval::eval_error};
use crate::handle::AnalysisId;
use crate::{Analysis, Const, Error, Item, Ty};

/// The value of a constant, or the initial value of a static.
///
/// ```
/// use stable_api::{Analysis, Const};
///
/// let source = r#"const NAME: &str = concat!("a", "b"); const SIZE: usize = NAME.len() * 4;"#;
/// let analysis = Analysis::builder().source("lib.rs", source).load()?;
/// let name = analysis.item("NAME")?.const_value(&analysis)?.unwrap();
/// let size = analysis.item("SIZE")?.const_value(&analysis)?.unwrap();
/// assert_eq!((name.as_str(), size.as_const()), (Some("ab"), Some(&Const::Unsigned(8))));
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConstValue {
    ty: Ty,
    allocation: Allocation,
    primitive: Option<Primitive>,
}

#[derive(Clone, Debug)]
enum Primitive {
    Scalar(Const),
    Float(f64),
    Str(String),
}

impl ConstValue {
    /// Its normalized type.
    pub fn ty(&self) -> Ty {
        self.ty
    }

    /// Its bytes, which have the [layout](Ty::layout) of its type.
    pub fn allocation(&self) -> &Allocation {
        &self.allocation
    }

    /// The value of an integer, a `bool` or a `char`.
    pub fn as_const(&self) -> Option<&Const> {
        if let Some(Primitive::Scalar(value)) = &self.primitive { Some(value) } else { None }
    }

    /// The value of an `f32` or an `f64`.
    pub fn as_f64(&self) -> Option<f64> {
        if let Some(Primitive::Float(value)) = self.primitive { Some(value) } else { None }
    }

    /// The text of a `&str`, unless it points into a static.
    pub fn as_str(&self) -> Option<&str> {
        if let Some(Primitive::Str(text)) = &self.primitive { Some(text) } else { None }
    }
}

/// A block of memory that evaluation has produced.
#[derive(Clone)]
pub struct Allocation {
    owner: AnalysisId,
    raw: Arc<core::Allocation>,
}

/// The target of a pointer in an [`Allocation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GlobalAlloc {
    /// Memory that belongs to no item.
    Memory(Allocation),
    /// A static.
    Static(Item),
    /// A function.
    Function(Instance),
    /// The vtable of the first type for the second, a trait object type.
    VTable(Ty, Ty),
    /// Something that this version of the API has no variant for.
    Other,
}

impl Allocation {
    /// Its bytes in the target's order, with `None` for an uninitialized one such as padding. Those
    /// of a pointer hold its offset into its target.
    pub fn bytes(&self) -> Vec<Option<u8>> {
        let mut bytes: Vec<_> = self.raw.bytes.iter().copied().map(Some).collect();
        self.raw.uninit_ranges.iter().for_each(|range| bytes[range.clone()].fill(None));
        bytes
    }

    /// The unsigned integer in the bytes `range`. `None` if they are more than 16, out of bounds,
    /// uninitialized or a pointer.
    pub fn read_partial_uint(&self, range: Range<usize>) -> Option<u128> {
        self.raw.read_bits(range.start, self.raw.bytes.get(range)?.len())
    }

    /// The target of the pointer at `offset`, and the offset into that target. `None` if no pointer
    /// starts there.
    pub fn read_pointer(
        &self,
        analysis: &Analysis,
        offset: usize,
    ) -> Result<Option<(GlobalAlloc, u64)>, Error> {
        let raw = analysis.owner.resolve(self.owner.wrap(&self.raw))?;
        let Some((target, offset)) = raw.read_pointer(offset, pointer_size_of(analysis)) else {
            return Ok(None);
        };
        let converter = Converter::new(analysis);
        #[allow(unreachable_patterns, reason = "a newer core may have more variants")]
        let target = match *target {
            core::GlobalAlloc::Memory(ref raw) => {
                GlobalAlloc::Memory(Self { owner: self.owner, raw: raw.clone() })
            }
            core::GlobalAlloc::Static(def) => GlobalAlloc::Static(converter.item(def)),
            core::GlobalAlloc::Function(instance) => {
                GlobalAlloc::Function(Instance::new(analysis, instance, ir::List::EMPTY))
            }
            core::GlobalAlloc::VTable { ty, dyn_ty, .. } => {
                GlobalAlloc::VTable(converter.ty(ty), converter.ty(dyn_ty))
            }
            _ => GlobalAlloc::Other,
        };
        Ok(Some((target, offset)))
    }
}

impl std::fmt::Debug for Allocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Allocation").field("bytes", &self.bytes()).finish_non_exhaustive()
    }
}

/// The values of constants.
#[doc = since!("const_values")]
impl Item {
    /// The value of a constant, or the initial value of a static. `None` for any other item, and for
    /// one without a body.
    ///
    /// # Errors
    ///
    /// [`Error::Eval`] if evaluation fails, or depends on a generic parameter: see
    /// [`Instance::try_const_eval`].
    pub fn const_value(self, analysis: &Analysis) -> Result<Option<ConstValue>, Error> {
        evaluate(analysis, self.def(analysis)?, None)
    }
}

/// The values of constants.
#[doc = since!("const_values")]
impl Instance {
    /// Like [`Item::const_value`], with the generic arguments of this instance.
    ///
    /// ```
    /// use stable_api::{Analysis, Const, mir::mono::Instance};
    ///
    /// let source = "trait Sizes { const SIZE: usize; }
    /// impl<T> Sizes for T { const SIZE: usize = size_of::<T>(); }";
    /// let analysis = Analysis::builder().source("lib.rs", source).load()?;
    /// let ty = analysis.parse_type("(u8, u16)")?.ty;
    /// let size = Instance::resolve(&analysis, analysis.item("Sizes::SIZE")?, &[ty.into()])?;
    /// assert_eq!(size.try_const_eval(&analysis)?.unwrap().as_const(), Some(&Const::Unsigned(4)));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn try_const_eval(self, analysis: &Analysis) -> Result<Option<ConstValue>, Error> {
        match analysis.owner.resolve(self.raw)?.0 {
            core::Instance { kind: core::InstanceKind::Item(def), args, .. } => {
                evaluate(analysis, def, Some(args))
            }
            _ => Ok(None),
        }
    }
}

fn evaluate(
    analysis: &Analysis,
    def: ir::DefId,
    args: Option<ir::GenericArgs>,
) -> Result<Option<ConstValue>, Error> {
    let Some(value) = analysis.context.const_value_of(def, args).map_err(eval_error)? else {
        return Ok(None);
    };
    let (ty, primitive) = (Converter::new(analysis).ty(value.ty), read_primitive(analysis, &value));
    let allocation = Allocation { owner: analysis.owner, raw: value.allocation };
    Ok(Some(ConstValue { ty, allocation, primitive }))
}

fn read_primitive(analysis: &Analysis, value: &core::ConstValue) -> Option<Primitive> {
    let db = analysis.context.db();
    Some(match db[value.ty] {
        ir::TyKind::Float(ir::FloatTy::F32) => {
            Primitive::Float(f32::from_bits(value.try_to_bits()? as u32).into())
        }
        ir::TyKind::Float(ir::FloatTy::F64) => {
            Primitive::Float(f64::from_bits(value.try_to_bits()? as u64))
        }
        ir::TyKind::Ref(_, ir::Ty::STR, _) => {
            let size = pointer_size_of(analysis);
            let length = value.allocation.read_bits(size, size)? as usize;
            let bytes = match value.allocation.read_pointer(0, size) {
                _ if length == 0 => &[][..],
                Some((core::GlobalAlloc::Memory(memory), start)) => {
                    memory.bytes.get(start as usize..)?.get(..length)?
                }
                _ => return None,
            };
            Primitive::Str(str::from_utf8(bytes).ok()?.to_owned())
        }
        _ => {
            let constant = db.constant(ir::ConstKind::Value(value.ty, value.try_to_scalar(db)?));
            Primitive::Scalar(Converter::new(analysis).constant(constant))
        }
    })
}

fn pointer_size_of(analysis: &Analysis) -> usize {
    analysis.context.db().target().pointer_bits() as usize / 8
}
