//! Converts the value of a constant to a pattern, and rejects a value that cannot be one.

use std::sync::Arc;

use core_ir::{
    AdtKind, Db, FloatTy, LangItem, Mutability, TyKind, ValTree, ValTreeKind,
    ensure_sufficient_stack,
};

use super::place::{MemoryPlace, Operand};
use super::{EvalError, EvalErrorKind, EvalProvider, EvalResult, Machine};
use crate::{ConstValue, GlobalAlloc};

/// The maximum number of nodes in one pattern, which is rustc's.
const MAX_NODE_COUNT: u64 = 100_000;

struct ValTreeBuilder<'a> {
    machine: Machine<'a>,
    node_count: u64,
    /// The referents that are being converted.
    ancestors: rustc_hash::FxHashSet<MemoryPlace>,
}

/// `value`, which is that of the constant `def`, as a pattern.
pub fn const_to_valtree(
    db: &Db,
    provider: &mut dyn EvalProvider,
    def: core_ir::DefId,
    value: &ConstValue,
) -> EvalResult<ValTree> {
    let mut machine = Machine::new(db, provider, def)?;
    let pointer = machine.global_pointer(&GlobalAlloc::Memory(value.allocation.clone()))?;
    let place = MemoryPlace::new(pointer, machine.layout_of(value.ty)?);
    let mut builder = ValTreeBuilder { machine, node_count: 0, ancestors: Default::default() };
    let tree = builder.convert_place(place)?;
    if !builder
        .machine
        .provider
        .tcx()
        .type_queries()
        .may_implement(LangItem::PartialEq, &[value.ty; 2])
    {
        let ty = db.print_short(value.ty);
        return Err(reject(format_args!("`{ty}` does not implement `PartialEq`")));
    }
    Ok(tree)
}

fn reject(cause: impl std::fmt::Display) -> EvalError {
    EvalErrorKind::NotInternable(format!("this constant cannot be used as a pattern: {cause}"))
        .into()
}

impl ValTreeBuilder<'_> {
    fn convert_place(&mut self, place: MemoryPlace) -> EvalResult<ValTree> {
        self.count_nodes(1)?;
        let ty = self.machine[place.layout].ty;
        Ok(ValTree { ty, kind: ensure_sufficient_stack(|| self.convert_contents(place))? })
    }

    fn convert_contents(&mut self, place: MemoryPlace) -> EvalResult<ValTreeKind> {
        let (db, operand, machine) = (self.machine.db, Operand::Memory(place), &mut self.machine);
        let (ty, size) = (machine[place.layout].ty, machine[place.layout].layout.size);
        Ok(match db[ty] {
            TyKind::Int(int) if int.is_signed() => {
                ValTreeKind::Leaf(size.sign_extend(machine.read_bits(operand)?).cast_unsigned())
            }
            TyKind::Bool | TyKind::Char | TyKind::Int(_) => {
                ValTreeKind::Leaf(machine.read_bits(operand)?)
            }
            TyKind::Float(float) => match machine.read_bits(operand)? {
                bits if is_nan(float, bits) => return Err(reject("NaN is not equal to itself")),
                bits => ValTreeKind::Leaf(bits),
            },
            TyKind::RawPtr(..) if size == machine.pointer_size => {
                let address = machine.read_bits(operand);
                ValTreeKind::Leaf(
                    address.map_err(|_| reject("the address in a pointer is not known"))?,
                )
            }
            TyKind::Pattern(_) => {
                let base = machine.project_field(place, 0)?;
                self.convert_place(base)?.kind
            }
            TyKind::Ref(..) => {
                let referent = machine.deref_pointer(operand)?;
                ValTreeKind::Ref(Arc::new(self.convert_referent(referent)?))
            }
            TyKind::Str => {
                let length = machine.length_of(place)?;
                let text =
                    String::from_utf8_lossy(machine.read_data(place.pointer, length)?).into();
                self.count_nodes(length)?;
                ValTreeKind::Str(text)
            }
            TyKind::Array(..) | TyKind::Slice(_) => {
                let elements = (0..machine.length_of(place)?).map(|index| {
                    let element = self.machine.project_index(place, index)?;
                    self.convert_place(element)
                });
                ValTreeKind::Branch(0, elements.collect::<EvalResult<_>>()?)
            }
            TyKind::Adt(def, _)
                if db[def].as_adt().is_some_and(|adt| adt.kind != AdtKind::Union) =>
            {
                let is_structural = (machine.provider.tcx().type_queries())
                    .may_implement(LangItem::StructuralPartialEq, &[ty]);
                if !is_structural {
                    let ty = db.print_short(ty);
                    return Err(reject(format_args!("`{ty}` does not derive `PartialEq`")));
                }
                self.convert_fields(place)?
            }
            TyKind::Tuple(_) => self.convert_fields(place)?,
            _ => return Err(reject(format_args!("it contains a `{}`", db.print_short(ty)))),
        })
    }

    fn convert_referent(&mut self, referent: MemoryPlace) -> EvalResult<ValTree> {
        let (db, entry) = (self.machine.db, &self.machine[referent.layout]);
        if entry.layout.is_unsized() && !matches!(db[entry.ty], TyKind::Str | TyKind::Slice(_)) {
            return Err(reject(format_args!(
                "it refers to the unsized type `{}`",
                db.print_short(entry.ty)
            )));
        }
        let allocation = referent.pointer.alloc_id().and_then(|id| self.machine.memory.get(id));
        let is_foreign = |global: &GlobalAlloc| matches!(*global, GlobalAlloc::Static(def) if db[def].flags.contains(core_ir::ItemFlags::FOREIGN));
        if allocation.is_some_and(|it| {
            it.mutability == Mutability::Mut || it.global.as_ref().is_some_and(is_foreign)
        }) {
            return Err(reject("it refers to mutable or external memory"));
        }
        if !self.ancestors.insert(referent) {
            return Err(reject("it refers to itself"));
        }
        let tree = self.convert_place(referent);
        self.ancestors.remove(&referent);
        tree
    }

    fn convert_fields(&mut self, place: MemoryPlace) -> EvalResult<ValTreeKind> {
        let (variant, place) = self.machine.project_active_variant(place)?;
        let fields = (0..self.machine[place.layout].layout.fields.count()).map(|index| {
            let field = self.machine.project_field(place, index)?;
            self.convert_place(field)
        });
        Ok(ValTreeKind::Branch(variant, fields.collect::<EvalResult<_>>()?))
    }

    fn count_nodes(&mut self, count: u64) -> EvalResult<()> {
        self.node_count += count;
        if self.node_count > MAX_NODE_COUNT {
            return Err(reject(format_args!("it has more than {MAX_NODE_COUNT} parts")));
        }
        Ok(())
    }
}

fn is_nan(ty: FloatTy, bits: u128) -> bool {
    let (width, significand_width) = match ty {
        FloatTy::F16 => (16, 10),
        FloatTy::F32 => (32, 23),
        FloatTy::F64 => (64, 52),
        FloatTy::F128 => (128, 112),
    };
    let magnitude_mask = u128::MAX >> (129 - width);
    bits & magnitude_mask > magnitude_mask >> significand_width << significand_width
}
