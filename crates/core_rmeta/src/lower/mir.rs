//! The MIR of constants, statics and `const fn`s.
//!
//! Metadata has runtime MIR, in which checks and drops are explicit and many intrinsics have become
//! operators. Each operation that built MIR lacks becomes an [`ir::Rvalue::Intrinsic`]. The
//! interpreter does not unwind, so cleanup blocks are left empty.

use std::sync::Arc;

use core_ir::body::{BinaryOp, Literal, UnaryOp};
use core_ir::mir::{self as ir, Intrinsic};
use core_ir::{Mutability, Span};

use super::Lowerer;
use crate::format::mir::*;
use crate::format::{DefId, DefKind, Ty};
use crate::reader::{DecodeResult, Reader};
use crate::store::inconsistent;

/// Lowers one body. Every span is that of the item.
struct BodyLowerer<'l, 'a> {
    lowerer: &'l mut Lowerer<'a>,
    def: DefId,
    span: Span,
    /// The locals of the original, and then a `()` for the statements that have no result.
    local_count: usize,
    block_count: usize,
    /// The blocks in which assertions fail, numbered from `block_count`.
    panic_blocks: Vec<ir::BasicBlockData>,
}

impl Lowerer<'_> {
    /// `None` if the metadata has neither MIR nor a value for `def`.
    pub(super) fn lower_item_mir(
        &mut self,
        def: DefId,
        span: Span,
    ) -> DecodeResult<Option<ir::ItemMir>> {
        let store = self.store;
        let owner = self.lower_def_id(def)?;
        let mut lowerer = BodyLowerer {
            lowerer: self,
            def,
            span,
            local_count: 0,
            block_count: 0,
            panic_blocks: Vec::new(),
        };
        let root = if let Some((value, ty)) = store.trivial_const(def)? {
            let value = lowerer.lower_const_value(&value, &ty)?;
            lowerer.build_constant_body(owner, value, &ty)?
        } else if let Some(allocation) = store.static_initializer(def)? {
            let bytes = ir::ConstValue::Bytes(lowerer.plain_bytes_of(allocation)?);
            lowerer.build_constant_body(owner, bytes, &store.type_of(def)?)?
        } else if let Some(body) = store.mir_for_ctfe(def)? {
            lowerer.lower_body(owner, &body)?
        } else {
            return Ok(None);
        };
        let promoted = store.promoted_mir(def)?.unwrap_or_default();
        let promoted = promoted.iter().map(|promoted| lowerer.lower_body(owner, &promoted.body));
        let promoted = promoted.collect::<DecodeResult<_>>()?;
        Ok(Some(ir::ItemMir { root, closures: Vec::new(), promoted }))
    }
}

impl BodyLowerer<'_, '_> {
    fn error<T>(&self, expected: &'static str) -> DecodeResult<T> {
        Err(inconsistent(self.def.krate, expected))
    }

    fn finish_body(
        &self,
        owner: core_ir::DefId,
        basic_blocks: Vec<ir::BasicBlockData>,
        local_types: Vec<core_ir::Ty>,
        arg_count: usize,
    ) -> ir::Body {
        let (span, mutability, info) = (self.span, Mutability::Mut, ir::LocalInfo::Temp);
        ir::Body {
            owner,
            kind: ir::BodyKind::Item,
            basic_blocks,
            local_decls: local_types
                .into_iter()
                .map(|ty| ir::LocalDecl { ty, mutability, info, span })
                .collect(),
            arg_count,
            upvars: Box::default(),
            user_type_annotations: Vec::new(),
            span,
        }
    }

    fn build_block(
        &self,
        statements: Vec<ir::StatementKind>,
        kind: ir::TerminatorKind,
    ) -> ir::BasicBlockData {
        let span = self.span;
        let statements = statements.into_iter().map(|kind| ir::Statement { kind, span }).collect();
        ir::BasicBlockData { statements, terminator: ir::Terminator { kind, span } }
    }

    fn build_constant_body(
        &mut self,
        owner: core_ir::DefId,
        value: ir::ConstValue,
        ty: &Ty,
    ) -> DecodeResult<ir::Body> {
        let ty = self.lowerer.lower_ty(ty)?;
        let assignment = ir::StatementKind::Assign(
            ir::RETURN_PLACE.into(),
            ir::Rvalue::Use(self.constant(value, ty)),
        );
        let block = self.build_block(vec![assignment], ir::TerminatorKind::Return);
        Ok(self.finish_body(owner, vec![block], vec![ty], 0))
    }

    fn lower_body(&mut self, owner: core_ir::DefId, body: &Body) -> DecodeResult<ir::Body> {
        (self.local_count, self.block_count) = (body.local_decls.len(), body.basic_blocks.len());
        if body.arg_count >= self.local_count || self.block_count == 0 {
            return self.error("a body with its arguments and a block");
        }
        let local_types = body.local_decls.iter().map(|local| self.lowerer.lower_ty(&local.ty));
        let local_types =
            local_types.chain([Ok(core_ir::Ty::UNIT)]).collect::<DecodeResult<_>>()?;
        let blocks = body.basic_blocks.iter().map(|block| self.lower_block(block));
        let mut blocks = blocks.collect::<DecodeResult<Vec<_>>>()?;
        blocks.append(&mut self.panic_blocks);
        Ok(self.finish_body(owner, blocks, local_types, body.arg_count))
    }

    fn lower_block(&mut self, block: &BasicBlockData) -> DecodeResult<ir::BasicBlockData> {
        let Some(terminator) = block.terminator.as_ref().filter(|_| !block.is_cleanup) else {
            return Ok(self.build_block(Vec::new(), ir::TerminatorKind::Unreachable));
        };
        let mut statements = Vec::new();
        for statement in &block.statements {
            statements.push(match &statement.kind {
                StatementKind::Assign(place, rvalue) => {
                    ir::StatementKind::Assign(self.lower_place(place)?, self.lower_rvalue(rvalue)?)
                }
                StatementKind::StorageLive(local) => {
                    ir::StatementKind::StorageLive(self.lower_local(*local)?)
                }
                StatementKind::StorageDead(local) => {
                    ir::StatementKind::StorageDead(self.lower_local(*local)?)
                }
                StatementKind::Intrinsic(NonDivergingIntrinsic::Assume(condition)) => {
                    self.lower_effect(Intrinsic::Assume, [condition])?
                }
                StatementKind::Intrinsic(NonDivergingIntrinsic::CopyNonOverlapping(operands)) => {
                    self.lower_effect(Intrinsic::CopyNonOverlapping, operands)?
                }
                StatementKind::Nop => continue,
            });
        }
        let terminator = self.lower_terminator(&terminator.kind, &mut statements)?;
        Ok(self.build_block(statements, terminator))
    }

    /// A statement that runs `intrinsic`, which has no result.
    fn lower_effect<'o>(
        &mut self,
        intrinsic: Intrinsic,
        operands: impl IntoIterator<Item = &'o Operand>,
    ) -> DecodeResult<ir::StatementKind> {
        let rvalue = ir::Rvalue::Intrinsic(intrinsic, self.lower_operands(operands)?);
        Ok(ir::StatementKind::Assign(ir::Local::new(self.local_count).into(), rvalue))
    }

    fn lower_terminator(
        &mut self,
        terminator: &TerminatorKind,
        statements: &mut Vec<ir::StatementKind>,
    ) -> DecodeResult<ir::TerminatorKind> {
        use ir::TerminatorKind as Ir;
        Ok(match terminator {
            TerminatorKind::Goto(target) => Ir::Goto { target: self.lower_target(*target)? },
            TerminatorKind::SwitchInt { operand, values, targets } => {
                let targets = targets.iter().map(|&target| self.lower_target(target));
                let mut targets = targets.collect::<DecodeResult<Vec<_>>>()?;
                let Some(otherwise) = targets.pop() else { return self.error("a default target") };
                let branches = values.iter().copied().zip(targets).collect();
                Ir::SwitchInt {
                    discriminant: self.lower_operand(operand)?,
                    targets: ir::SwitchTargets { branches, otherwise },
                }
            }
            TerminatorKind::Return => Ir::Return,
            TerminatorKind::UnwindResume
            | TerminatorKind::UnwindTerminate(_)
            | TerminatorKind::Unreachable => Ir::Unreachable,
            TerminatorKind::Drop(place, target, ..) => {
                statements.push(
                    self.lower_effect(Intrinsic::DropInPlace, [&Operand::Place(place.clone())])?,
                );
                Ir::Goto { target: self.lower_target(*target)? }
            }
            TerminatorKind::Call { function, args, destination, target, .. } => {
                Ir::Call(Box::new(ir::Call {
                    func: self.lower_operand(function)?,
                    args: self.lower_operands(args.iter().map(|(operand, _)| operand))?,
                    destination: self.lower_place(destination)?,
                    target: target.map(|target| self.lower_target(target)).transpose()?,
                    source: ir::CallSource::Normal,
                }))
            }
            TerminatorKind::Assert { condition, expected, message, target, .. } => {
                let otherwise = self.lower_assert_failure(message)?;
                let targets = ir::SwitchTargets::static_if(
                    (*expected).into(),
                    self.lower_target(*target)?,
                    otherwise,
                );
                Ir::SwitchInt { discriminant: self.lower_operand(condition)?, targets }
            }
        })
    }

    fn lower_assert_failure(&mut self, message: &AssertKind) -> DecodeResult<ir::BasicBlock> {
        use ir::AssertKind as Ir;
        let (kind, operands) = match message {
            AssertKind::BoundsCheck(length, index) => (Ir::BoundsCheck, vec![length, index]),
            AssertKind::Overflow(op, left, right) => match lower_binary_op(*op) {
                Err(Intrinsic::Wrapping(op) | Intrinsic::Unchecked(op)) => {
                    (Ir::Overflow(op), vec![left, right])
                }
                _ => return self.error("an operator that can overflow"),
            },
            AssertKind::OverflowNeg(operand) => (Ir::OverflowNeg, vec![operand]),
            AssertKind::DivisionByZero(dividend) => {
                (Ir::ZeroDivisor(BinaryOp::Div), vec![dividend])
            }
            AssertKind::RemainderByZero(dividend) => {
                (Ir::ZeroDivisor(BinaryOp::Rem), vec![dividend])
            }
        };
        let panic = self.lower_effect(Intrinsic::Panic(kind), operands)?;
        self.panic_blocks.push(self.build_block(vec![panic], ir::TerminatorKind::Unreachable));
        Ok(ir::BasicBlock::new(self.block_count + self.panic_blocks.len() - 1))
    }

    fn lower_target(&self, block: BasicBlock) -> DecodeResult<ir::BasicBlock> {
        if block < self.block_count {
            Ok(ir::BasicBlock::new(block))
        } else {
            self.error("a block of the body")
        }
    }

    fn lower_local(&self, local: Local) -> DecodeResult<ir::Local> {
        if local < self.local_count {
            Ok(ir::Local::new(local))
        } else {
            self.error("a local of the body")
        }
    }

    fn lower_place(&mut self, place: &Place) -> DecodeResult<ir::Place> {
        use ir::ProjectionElem as Ir;
        place.projection.iter().try_fold(
            self.lower_local(place.local)?.into(),
            |base: ir::Place, element| {
                Ok(base.project(match *element {
                    ProjectionElem::Deref => Ir::Deref,
                    ProjectionElem::Field(index, ref ty) => {
                        Ir::Field(index, self.lowerer.lower_ty(ty)?)
                    }
                    ProjectionElem::Index(local) => Ir::Index(self.lower_local(local)?),
                    ProjectionElem::ConstantIndex(offset, min_length, from_end) => {
                        Ir::ConstantIndex { offset, min_length, from_end }
                    }
                    ProjectionElem::Subslice(from, to, from_end) => {
                        Ir::Subslice { from, to, from_end }
                    }
                    ProjectionElem::Downcast(_, variant) => Ir::Downcast(variant),
                }))
            },
        )
    }

    fn lower_rvalue(&mut self, rvalue: &Rvalue) -> DecodeResult<ir::Rvalue> {
        use ir::Rvalue as Ir;
        Ok(match rvalue {
            Rvalue::Use(operand, _) => Ir::Use(self.lower_operand(operand)?),
            Rvalue::Repeat(operand, count) => {
                Ir::Repeat(self.lower_operand(operand)?, self.lowerer.lower_const(count)?)
            }
            Rvalue::Ref(_, BorrowKind::Mut(_), place) => {
                Ir::Ref(Mutability::Mut.into(), self.lower_place(place)?)
            }
            Rvalue::Ref(_, _, place) => Ir::Ref(ir::BorrowKind::Shared, self.lower_place(place)?),
            Rvalue::RawPtr(RawPtrKind::Mut, place) => {
                Ir::RawPtr(Mutability::Mut, self.lower_place(place)?)
            }
            Rvalue::RawPtr(RawPtrKind::Const, place) => {
                Ir::RawPtr(Mutability::Not, self.lower_place(place)?)
            }
            Rvalue::Cast(kind, operand, ty) => match lower_cast_kind(kind) {
                Some(kind) => {
                    Ir::Cast(kind, self.lower_operand(operand)?, self.lowerer.lower_ty(ty)?)
                }
                None => Ir::Intrinsic(Intrinsic::Transmute, self.lower_operands([operand])?),
            },
            Rvalue::BinaryOp(op, left, right) => match lower_binary_op(*op) {
                Ok(op) => Ir::BinaryOp(
                    op,
                    Box::new((self.lower_operand(left)?, self.lower_operand(right)?)),
                ),
                Err(intrinsic) => Ir::Intrinsic(intrinsic, self.lower_operands([left, right])?),
            },
            Rvalue::UnaryOp(UnOp::Not, operand) => {
                Ir::UnaryOp(UnaryOp::Not, self.lower_operand(operand)?)
            }
            Rvalue::UnaryOp(UnOp::Neg, operand) => {
                Ir::Intrinsic(Intrinsic::WrappingNeg, self.lower_operands([operand])?)
            }
            Rvalue::UnaryOp(UnOp::PtrMetadata, operand) => {
                Ir::Intrinsic(Intrinsic::PtrMetadata, self.lower_operands([operand])?)
            }
            Rvalue::Discriminant(place) => Ir::Intrinsic(
                Intrinsic::Discriminant,
                [ir::Operand::Copy(self.lower_place(place)?)].into(),
            ),
            Rvalue::Aggregate(kind, operands) => {
                let operands = self.lower_operands(operands)?;
                let kind = match *kind {
                    AggregateKind::Array(ref element) => {
                        ir::AggregateKind::Array(self.lowerer.lower_ty(element)?)
                    }
                    AggregateKind::Tuple => ir::AggregateKind::Tuple,
                    AggregateKind::Adt { def, variant, ref args, union_field, .. } => {
                        let (db, args) = (self.lowerer.db, self.lowerer.lower_args(def, args)?);
                        let ty = db.ty(core_ir::TyKind::Adt(self.lowerer.lower_def_id(def)?, args));
                        ir::AggregateKind::Adt { ty, variant, user_ty: None, union_field }
                    }
                    AggregateKind::Closure(def, ref args) => ir::AggregateKind::Closure(
                        self.lowerer.db.ty(self.lowerer.lower_closure(def, args)?),
                    ),
                    AggregateKind::RawPtr(..) => {
                        return Ok(Ir::Intrinsic(Intrinsic::AggregateRawPtr, operands));
                    }
                };
                Ir::Aggregate(kind, operands)
            }
        })
    }

    fn lower_operands<'o>(
        &mut self,
        operands: impl IntoIterator<Item = &'o Operand>,
    ) -> DecodeResult<Box<[ir::Operand]>> {
        operands.into_iter().map(|operand| self.lower_operand(operand)).collect()
    }

    fn lower_operand(&mut self, operand: &Operand) -> DecodeResult<ir::Operand> {
        let constant = match operand {
            Operand::Place(place) => return Ok(ir::Operand::Copy(self.lower_place(place)?)),
            // rustc evaluates constants with every check enabled.
            Operand::RuntimeChecks(_) => {
                return Ok(
                    self.constant(ir::ConstValue::Literal(Literal::Bool(true)), core_ir::Ty::BOOL)
                );
            }
            Operand::Constant { value, .. } => value,
        };
        let (value, ty) = match constant {
            MirConst::Ty(ty, constant) => {
                (ir::ConstValue::Ty(self.lowerer.lower_const(constant)?), ty)
            }
            MirConst::Unevaluated { def, promoted: Some(index), ty, .. } if *def == self.def => {
                (ir::ConstValue::Promoted(*index), ty)
            }
            MirConst::Unevaluated { promoted: Some(_), .. } => {
                return self.error("a promoted constant of the body");
            }
            MirConst::Unevaluated { def, args, ty, .. } => {
                let kinds = [DefKind::Const, DefKind::AssocConst, DefKind::AnonConst];
                let args = self.lowerer.lower_args(*def, args)?;
                (
                    ir::ConstValue::Unevaluated(
                        self.lowerer.lower_def_id_of_kind(*def, &kinds)?,
                        args,
                    ),
                    ty,
                )
            }
            MirConst::Val(value, ty) => (self.lower_const_value(value, ty)?, ty),
        };
        let ty = self.lowerer.lower_ty(ty)?;
        Ok(self.constant(value, ty))
    }

    fn constant(&self, value: ir::ConstValue, ty: core_ir::Ty) -> ir::Operand {
        ir::Operand::Constant(ir::ConstOperand { value, ty, user_ty: None, span: self.span })
    }

    /// MIR that is not optimized has values only for literals and for pointers to statics.
    fn lower_const_value(&mut self, value: &ConstValue, ty: &Ty) -> DecodeResult<ir::ConstValue> {
        let index = match *value {
            ConstValue::ZeroSized => return Ok(ir::ConstValue::ZeroSized),
            ConstValue::Scalar(Scalar::Int(bits)) => {
                return Ok(ir::ConstValue::Literal(Literal::Int(bits.0, None)));
            }
            ConstValue::Scalar(Scalar::Pointer { offset: 0, provenance: (index, ..), .. })
            | ConstValue::Slice { allocation: index, .. } => index,
            _ => return self.error("a literal"),
        };
        let krate = &self.lowerer.store[self.def.krate];
        let Some(&offset) = krate.allocation_offsets()?.get(index) else {
            return self.error("an allocation");
        };
        Ok(match Reader::new(&krate.file, offset).read()? {
            GlobalAlloc::Static(def) => {
                let kinds = [DefKind::Static, DefKind::UnsafeStatic, DefKind::MutableStatic];
                ir::ConstValue::Static(self.lowerer.lower_def_id_of_kind(def, &kinds)?)
            }
            // The type says whether the bytes are text, and whether the reference has a length.
            GlobalAlloc::Memory(allocation) if matches!(**ty, crate::format::TyKind::Ref(..)) => {
                ir::ConstValue::Literal(Literal::ByteStr(self.plain_bytes_of(allocation)?))
            }
            GlobalAlloc::Memory(_) => return self.error("a reference to a literal"),
        })
    }

    fn plain_bytes_of(&self, allocation: Allocation) -> DecodeResult<Arc<[u8]>> {
        if allocation.pointer_count > 0 {
            self.error("a value without pointers")
        } else {
            Ok(allocation.bytes.into())
        }
    }
}

/// The operator of built MIR, or the intrinsic if that operator would add a check.
fn lower_binary_op(op: BinOp) -> Result<BinaryOp, Intrinsic> {
    use BinaryOp::*;
    Err(match op {
        BinOp::Add => Intrinsic::Wrapping(Add),
        BinOp::Sub => Intrinsic::Wrapping(Sub),
        BinOp::Mul => Intrinsic::Wrapping(Mul),
        BinOp::Shl => Intrinsic::Wrapping(Shl),
        BinOp::Shr => Intrinsic::Wrapping(Shr),
        BinOp::AddUnchecked => Intrinsic::Unchecked(Add),
        BinOp::SubUnchecked => Intrinsic::Unchecked(Sub),
        BinOp::MulUnchecked => Intrinsic::Unchecked(Mul),
        BinOp::ShlUnchecked => Intrinsic::Unchecked(Shl),
        BinOp::ShrUnchecked => Intrinsic::Unchecked(Shr),
        BinOp::Div => Intrinsic::Unchecked(Div),
        BinOp::Rem => Intrinsic::Unchecked(Rem),
        BinOp::AddWithOverflow => Intrinsic::WithOverflow(Add),
        BinOp::SubWithOverflow => Intrinsic::WithOverflow(Sub),
        BinOp::MulWithOverflow => Intrinsic::WithOverflow(Mul),
        BinOp::Cmp => Intrinsic::ThreeWayCompare,
        BinOp::Offset => Intrinsic::Offset,
        BinOp::BitXor => return Ok(BitXor),
        BinOp::BitAnd => return Ok(BitAnd),
        BinOp::BitOr => return Ok(BitOr),
        BinOp::Eq => return Ok(Eq),
        BinOp::Lt => return Ok(Lt),
        BinOp::Le => return Ok(Le),
        BinOp::Ne => return Ok(Ne),
        BinOp::Ge => return Ok(Ge),
        BinOp::Gt => return Ok(Gt),
    })
}

/// `None` for a transmutation.
fn lower_cast_kind(kind: &CastKind) -> Option<ir::CastKind> {
    use ir::CastKind as Ir;
    Some(match kind {
        CastKind::PointerExposeProvenance => Ir::PointerExposeProvenance,
        CastKind::PointerWithExposedProvenance => Ir::PointerWithExposedProvenance,
        CastKind::IntToInt | CastKind::WithFloat => Ir::Numeric,
        CastKind::PtrToPtr => Ir::PtrToPtr,
        CastKind::FnPtrToPtr => Ir::FnPtrToPtr,
        CastKind::Transmute => return None,
        CastKind::PointerCoercion(coercion, _) => match coercion {
            PointerCoercion::ReifyFnPointer(_) => Ir::ReifyFnPointer,
            PointerCoercion::UnsafeFnPointer => Ir::UnsafeFnPointer,
            PointerCoercion::ClosureFnPointer(_) => Ir::ClosureFnPointer,
            PointerCoercion::MutToConstPointer => Ir::MutToConstPointer,
            PointerCoercion::ArrayToPointer => Ir::ArrayToPointer,
            PointerCoercion::Unsize => Ir::Unsize,
        },
    })
}
