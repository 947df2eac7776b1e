//! Evaluates integer constants by interpreting their MIR.
//!
//! Metadata stores `u8::MAX` as the MIR of `!0`, and the length in `to_le_bytes` as a call of
//! `size_of`. This interpreter has values but no memory, which is enough for those. Every
//! operation that it does not model gives `None`, so a value that it returns is the right one.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::format::mir::*;
use crate::format::{
    Const, DefId, DefKind, GenericArg, IntWidth, Ty, TyKind, ValTree, VariantDef, VariantDiscr,
};
use crate::store::CrateStore;

/// The most terminators that one constant may execute.
const STEP_LIMIT: u32 = 100_000;
const CALL_DEPTH_LIMIT: u32 = 64;

pub(crate) struct Evaluator<'a> {
    store: &'a CrateStore,
    pointer_bits: u32,
    /// The values of constants without generic arguments.
    cache: FxHashMap<DefId, Option<Value>>,
    step_count: u32,
    depth: u32,
}

/// An integer, a `bool` or a `char`.
#[derive(Clone, Copy)]
pub(crate) struct Int {
    /// Sign-extended if the type is signed.
    pub(crate) value: u128,
    ty: IntType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct IntType {
    pub(crate) bits: u32,
    is_signed: bool,
}

#[derive(Clone)]
enum Value {
    Int(Int),
    /// The variant index and the fields of a tuple, a struct or an enum.
    Aggregate(u32, Rc<[Value]>),
    /// A shared reference. Nothing can write through a pointer here, so a copy is equivalent.
    Ref(Rc<Value>),
    Function(DefId, TypeArgs),
}

/// The generic arguments that are types, by parameter index. Only their outermost constructor is
/// substituted, and only that may be inspected.
type TypeArgs = Rc<[Option<Ty>]>;

struct Frame {
    args: TypeArgs,
    locals: Vec<Option<Value>>,
}

impl IntType {
    const BOOL: Self = Self { bits: 1, is_signed: false };
    const U32: Self = Self { bits: 32, is_signed: false };

    /// Truncates `value` to this type.
    pub(crate) fn wrap(self, value: u128) -> Int {
        let shift = u128::BITS - self.bits;
        let value = match self.is_signed {
            true => ((value << shift).cast_signed() >> shift).cast_unsigned(),
            false => value << shift >> shift,
        };
        Int { value, ty: self }
    }
}

impl Int {
    fn zero_extend(self) -> u128 {
        IntType { is_signed: false, ..self.ty }.wrap(self.value).value
    }
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(store: &'a CrateStore, pointer_bits: u32) -> Self {
        Self { store, pointer_bits, cache: FxHashMap::default(), step_count: 0, depth: 0 }
    }

    pub(crate) fn int_type(&self, ty: &TyKind) -> Option<IntType> {
        let bits = |width| match width {
            IntWidth::Pointer => self.pointer_bits,
            fixed => 4 << fixed as u32,
        };
        match *ty {
            TyKind::Bool => Some(IntType::BOOL),
            TyKind::Char => Some(IntType::U32),
            TyKind::Int(width) => Some(IntType { bits: bits(width), is_signed: true }),
            TyKind::Uint(width) => Some(IntType { bits: bits(width), is_signed: false }),
            _ => None,
        }
    }

    /// The size of an integer, or of a pointer to a tuple without fields.
    fn size_in_bits(&self, ty: &TyKind) -> Option<u32> {
        match ty {
            TyKind::RawPtr(pointee, _) => {
                matches!(&**pointee, TyKind::Tuple(fields) if fields.is_empty())
                    .then_some(self.pointer_bits)
            }
            _ => Some(self.int_type(ty)?.bits),
        }
    }

    /// Evaluates a constant item or an anonymous constant, with its generic parameters unknown.
    pub(crate) fn eval_item(&mut self, def: DefId) -> Option<Int> {
        self.step_count = 0;
        self.eval_const_item(def, TypeArgs::default())?.as_int()
    }

    pub(crate) fn eval_ty_const(&mut self, constant: &Const) -> Option<Int> {
        match constant {
            Const::Value(ty, ValTree::Leaf(bits)) => Some(self.int_type(ty)?.wrap(bits.0)),
            Const::Alias { def, args, .. } => {
                let args = substitute_args(args, &TypeArgs::default());
                self.eval_const_item(*def, args)?.as_int()
            }
            Const::Value(_, ValTree::Branch(_)) | Const::Param(..) => None,
        }
    }

    fn eval_const_item(&mut self, def: DefId, args: TypeArgs) -> Option<Value> {
        let is_cacheable = args.is_empty();
        if is_cacheable && let Some(value) = self.cache.get(&def) {
            return value.clone();
        }
        let (resolved, args) = self.resolve_instance(def, args)?;
        let value = match self.store.trivial_const(resolved).ok()? {
            Some((value, ty)) => self.eval_const_value(&value, &ty, &args),
            None => self.eval_body(resolved, args, Vec::new()),
        };
        if is_cacheable {
            self.cache.insert(def, value.clone());
        }
        value
    }

    /// Maps an item of a trait to that of the only impl that can apply to a primitive `Self`.
    fn resolve_instance(&self, def: DefId, args: TypeArgs) -> Option<(DefId, TypeArgs)> {
        let store = self.store;
        let parent = store.parent(def).ok()??;
        if store.def_kind(parent).ok()? != DefKind::Trait {
            return Some((def, args));
        }
        let [Some(self_ty)] = &args[..] else { return None };
        self.size_in_bits(self_ty)?;
        let krate = &store[parent.krate];
        let all = krate.root.trait_impls.read(&krate.file).ok()?;
        let impls = all.iter().find(|entry| entry.trait_def == parent)?.impls.read(&krate.file);
        let mut candidates = Vec::new();
        for (candidate, _) in impls.ok()? {
            match (&*store.type_of(candidate.0).ok()?, &**self_ty) {
                (TyKind::Param(0, _), _) => candidates.push((candidate.0, args.clone())),
                (TyKind::Int(a), TyKind::Int(b)) | (TyKind::Uint(a), TyKind::Uint(b)) if a != b => {
                }
                (a, b) if std::mem::discriminant(a) == std::mem::discriminant(b) => {
                    candidates.push((candidate.0, TypeArgs::default()));
                }
                (TyKind::Param(..) | TyKind::Alias { .. }, _) => return None,
                _ => {}
            }
        }
        let [(selected, impl_args)] = <[_; 1]>::try_from(candidates).ok()?;
        let name = store.name(def).ok()?;
        let items = store.associated_items(selected).ok()?;
        match items.iter().find(|item| store.name(item.0).is_ok_and(|it| it == name)) {
            Some(item) => Some((item.0, impl_args)),
            None => Some((def, args)),
        }
    }

    fn eval_call(&mut self, def: DefId, args: TypeArgs, inputs: Vec<Value>) -> Option<Value> {
        let input = inputs.first().and_then(Value::as_int);
        // This inherent method goes through `NonZero`, whose MIR transmutes.
        if let Some(Int { value, ty }) = input
            && self.store.name(def).ok()? == "ilog10"
            && self.store.def_kind(self.store.parent(def).ok()??).ok()? == DefKind::InherentImpl
        {
            let is_negative = ty.is_signed && value.cast_signed() < 0;
            let logarithm = value.checked_ilog10().filter(|_| !is_negative)?;
            return Some(Value::Int(IntType::U32.wrap(logarithm.into())));
        }
        let Some(intrinsic) = self.store.intrinsic_name(def).ok()? else {
            let (def, args) = self.resolve_instance(def, args)?;
            return self.eval_body(def, args, inputs);
        };
        Some(Value::Int(match self.store.text(intrinsic).ok()? {
            "cold_path" => return Some(Value::Aggregate(0, Rc::default())),
            "ctpop" => IntType::U32.wrap(input?.zero_extend().count_ones().into()),
            "size_of" => {
                let size = self.size_in_bits(args.first()?.as_ref()?)?.div_ceil(8);
                self.int_type(&TyKind::Uint(IntWidth::Pointer))?.wrap(size.into())
            }
            _ => return None,
        }))
    }

    fn eval_body(&mut self, def: DefId, args: TypeArgs, inputs: Vec<Value>) -> Option<Value> {
        if self.depth == CALL_DEPTH_LIMIT {
            return None;
        }
        let body = self.store.mir_for_ctfe(def).ok()??;
        let mut locals: Vec<_> = [None].into_iter().chain(inputs.into_iter().map(Some)).collect();
        locals.resize(body.local_decls.len(), None);
        self.depth += 1;
        let result = self.run_blocks(&body, Frame { args, locals });
        self.depth -= 1;
        result
    }

    fn run_blocks(&mut self, body: &Body, mut frame: Frame) -> Option<Value> {
        let mut block = body.basic_blocks.first()?;
        while self.step_count < STEP_LIMIT {
            self.step_count += 1;
            for statement in &block.statements {
                match &statement.kind {
                    StatementKind::Assign(place, rvalue) => {
                        let value = self.eval_rvalue(&frame, rvalue)?;
                        frame.write(place, value)?;
                    }
                    StatementKind::Intrinsic(NonDivergingIntrinsic::CopyNonOverlapping(_)) => {
                        return None;
                    }
                    _ => {}
                }
            }
            let next = match &block.terminator.as_ref()?.kind {
                TerminatorKind::Return => return frame.locals.first()?.clone(),
                TerminatorKind::Goto(target) => *target,
                TerminatorKind::SwitchInt { operand, values, targets } => {
                    let bits = self.eval_int(&frame, operand)?.zero_extend();
                    *targets
                        .get(values.iter().position(|&it| it == bits).unwrap_or(values.len()))?
                }
                TerminatorKind::Assert { condition, expected, target, .. } => {
                    let holds = self.eval_int(&frame, condition)?.value == u128::from(*expected);
                    holds.then_some(*target)?
                }
                TerminatorKind::Call { function, args, destination, target, .. } => {
                    let Value::Function(def, type_args) = self.eval_operand(&frame, function)?
                    else {
                        return None;
                    };
                    let inputs = args.iter().map(|(operand, _)| self.eval_operand(&frame, operand));
                    let inputs = inputs.collect::<Option<_>>()?;
                    frame.write(destination, self.eval_call(def, type_args, inputs)?)?;
                    (*target)?
                }
                _ => return None,
            };
            block = body.basic_blocks.get(next)?;
        }
        None
    }

    fn eval_rvalue(&mut self, frame: &Frame, rvalue: &Rvalue) -> Option<Value> {
        let int = match rvalue {
            Rvalue::Use(operand, _) => return self.eval_operand(frame, operand),
            Rvalue::Ref(_, BorrowKind::Shared, place) => {
                return Some(Value::Ref(Rc::new(frame.read(place)?.clone())));
            }
            Rvalue::Aggregate(kind, operands) => {
                let variant = match *kind {
                    AggregateKind::Tuple => 0,
                    AggregateKind::Adt { def, variant, union_field: None, .. } => {
                        self.has_implicit_discriminants(def).then_some(variant)?
                    }
                    _ => return None,
                };
                let fields = operands.iter().map(|operand| self.eval_operand(frame, operand));
                return Some(Value::Aggregate(variant, fields.collect::<Option<_>>()?));
            }
            Rvalue::Discriminant(place) => {
                let &Value::Aggregate(variant, _) = frame.read(place)? else { return None };
                self.int_type(&TyKind::Int(IntWidth::Pointer))?.wrap(variant.into())
            }
            Rvalue::BinaryOp(op, left, right) => {
                return eval_binary_op(
                    *op,
                    self.eval_int(frame, left)?,
                    self.eval_int(frame, right)?,
                );
            }
            Rvalue::Cast(CastKind::IntToInt, operand, target) => {
                let target = substitute(target, &frame.args)?;
                self.int_type(&target)?.wrap(self.eval_int(frame, operand)?.value)
            }
            Rvalue::UnaryOp(op @ (UnOp::Not | UnOp::Neg), operand) => {
                let Int { value, ty } = self.eval_int(frame, operand)?;
                ty.wrap(if let UnOp::Not = op { !value } else { value.wrapping_neg() })
            }
            _ => return None,
        };
        Some(Value::Int(int))
    }

    /// Whether each variant of `adt` has its index as its discriminant, of type `isize`.
    fn has_implicit_discriminants(&self, adt: DefId) -> bool {
        self.store.type_of(adt).is_ok_and(|ty| {
            let TyKind::Adt(adt, _) = &*ty else { return false };
            let is_implicit =
                |variant: &VariantDef| matches!(variant.discriminant, VariantDiscr::Relative(_));
            adt.repr.int.is_none() && adt.variants.iter().all(is_implicit)
        })
    }

    fn eval_int(&mut self, frame: &Frame, operand: &Operand) -> Option<Int> {
        self.eval_operand(frame, operand)?.as_int()
    }

    fn eval_operand(&mut self, frame: &Frame, operand: &Operand) -> Option<Value> {
        match operand {
            Operand::Place(place) => frame.read(place).cloned(),
            Operand::Constant { value: MirConst::Val(value, ty), .. } => {
                self.eval_const_value(value, ty, &frame.args)
            }
            Operand::Constant { value: MirConst::Ty(_, constant @ Const::Value(..)), .. } => {
                self.eval_ty_const(constant).map(Value::Int)
            }
            Operand::Constant {
                value: MirConst::Unevaluated { def, args, promoted: None, .. },
                ..
            } => self.eval_const_item(*def, substitute_args(args, &frame.args)),
            Operand::Constant { .. } | Operand::RuntimeChecks(_) => None,
        }
    }

    fn eval_const_value(&self, value: &ConstValue, ty: &TyKind, args: &TypeArgs) -> Option<Value> {
        match (value, ty) {
            (ConstValue::Scalar(Scalar::Int(bits)), _) => {
                Some(Value::Int(self.int_type(ty)?.wrap(bits.0)))
            }
            (ConstValue::ZeroSized, TyKind::Tuple(fields)) if fields.is_empty() => {
                Some(Value::Aggregate(0, Rc::default()))
            }
            (ConstValue::ZeroSized, TyKind::FnDef(def, callee_args)) => {
                Some(Value::Function(*def, substitute_args(&callee_args.value, args)))
            }
            _ => None,
        }
    }
}

impl Value {
    fn as_int(&self) -> Option<Int> {
        if let Self::Int(int) = *self { Some(int) } else { None }
    }
}

impl Frame {
    fn read(&self, place: &Place) -> Option<&Value> {
        let base = self.locals.get(place.local)?.as_ref()?;
        place.projection.iter().try_fold(base, |value, element| match (element, value) {
            (ProjectionElem::Deref, Value::Ref(target)) => Some(&**target),
            (ProjectionElem::Field(index, _), Value::Aggregate(_, fields)) => {
                fields.get(*index as usize)
            }
            (ProjectionElem::Downcast(..), Value::Aggregate(..)) => Some(value),
            _ => None,
        })
    }

    fn write(&mut self, place: &Place, value: Value) -> Option<()> {
        *self.locals.get_mut(place.local).filter(|_| place.projection.is_empty())? = Some(value);
        Some(())
    }
}

fn substitute(ty: &Ty, args: &TypeArgs) -> Option<Ty> {
    match **ty {
        TyKind::Param(index, _) => args.get(index as usize)?.clone(),
        _ => Some(ty.clone()),
    }
}

fn substitute_args(args: &[GenericArg], outer: &TypeArgs) -> TypeArgs {
    let substitute_arg = |arg: &GenericArg| match arg {
        GenericArg::Type(ty) => substitute(ty, outer),
        GenericArg::Lifetime(_) | GenericArg::Const(_) => None,
    };
    args.iter().map(substitute_arg).collect()
}

fn eval_binary_op(op: BinOp, left: Int, right: Int) -> Option<Value> {
    use BinOp::*;
    let (ty, a, b) = (left.ty, left.value, right.value);
    // Applies one method to the operands as `i128`s or as `u128`s.
    macro_rules! by_sign {
        ($method:ident) => {
            if ty.is_signed {
                let (value, overflowed) = a.cast_signed().$method(b.cast_signed());
                (value.cast_unsigned(), overflowed)
            } else {
                a.$method(b)
            }
        };
    }
    let order = if ty.is_signed { a.cast_signed().cmp(&b.cast_signed()) } else { a.cmp(&b) };
    let to_bool = |holds: bool| Value::Int(IntType::BOOL.wrap(holds.into()));
    let shift = b as u32 % ty.bits;
    let (value, overflowed) = match op {
        Add | AddUnchecked | AddWithOverflow => by_sign!(overflowing_add),
        Sub | SubUnchecked | SubWithOverflow => by_sign!(overflowing_sub),
        Mul | MulUnchecked | MulWithOverflow => by_sign!(overflowing_mul),
        Div if b != 0 => by_sign!(overflowing_div),
        Rem if b != 0 => by_sign!(overflowing_rem),
        BitXor => (a ^ b, false),
        BitAnd => (a & b, false),
        BitOr => (a | b, false),
        Shl | ShlUnchecked => (a << shift, false),
        Shr | ShrUnchecked if ty.is_signed => ((a.cast_signed() >> shift).cast_unsigned(), false),
        Shr | ShrUnchecked => (a >> shift, false),
        Eq => return Some(to_bool(order.is_eq())),
        Ne => return Some(to_bool(order.is_ne())),
        Lt => return Some(to_bool(order.is_lt())),
        Le => return Some(to_bool(order.is_le())),
        Gt => return Some(to_bool(order.is_gt())),
        Ge => return Some(to_bool(order.is_ge())),
        Div | Rem | Cmp | Offset => return None,
    };
    let result = ty.wrap(value);
    Some(match op {
        AddWithOverflow | SubWithOverflow | MulWithOverflow => {
            let flag = to_bool(overflowed || result.value != value);
            Value::Aggregate(0, Rc::new([Value::Int(result), flag]))
        }
        _ => Value::Int(result),
    })
}
