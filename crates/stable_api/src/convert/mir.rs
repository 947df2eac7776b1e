//! Conversions of MIR.
//!
//! Two constructs take rustc's form here. A bounds check becomes a comparison and an assertion, and a
//! discriminant, which in the core is the index of a variant, becomes its declared value.

use std::collections::HashMap;

use solver_core::ir::mir as raw;
use solver_core::{self as core, MirView, ir};

use super::Converter;
use crate::mir::mono::InstanceKind;
use crate::mir::*;
use crate::{Analysis, Const, Environment, Lifetime, Mutability, Opaque, Ty};

pub(crate) fn convert_body(analysis: &Analysis, view: &mut MirView<'_, '_>) -> Body {
    let (body, environment) = (view.body, Environment(analysis.owner.wrap(view.assumptions)));
    let mut converter = BodyConverter {
        terms: Converter::new(analysis),
        view,
        locals: Vec::new(),
        discriminants: HashMap::new(),
    };
    converter.locals = body.local_decls.iter().map(|decl| converter.local_decl(decl)).collect();
    // In reverse postorder, a discriminant is read before any switch on it.
    let blocks = body.blocks().map(|(block, data)| converter.block(block, data)).collect();
    Body {
        blocks,
        var_debug_info: converter.var_debug_info(),
        span: converter.source_info(body.span).span,
        environment,
        locals: converter.locals,
        arg_count: body.arg_count,
    }
}

pub(crate) fn instance_kind(instance: core::Instance) -> InstanceKind {
    use core::InstanceKind as Raw;
    match instance.kind {
        Raw::Item(_) | Raw::Closure(_) | Raw::Coroutine(_) => InstanceKind::Item,
        Raw::Intrinsic(_) => InstanceKind::Intrinsic,
        Raw::Virtual(_) => InstanceKind::Virtual,
        _ => InstanceKind::Shim,
    }
}

/// The type of `element`, which carries no type itself, applied to a place of type `base`.
pub(crate) fn project_ty(db: &ir::Db, base: ir::Ty, element: &ProjectionElem) -> ir::Ty {
    let element = match *element {
        ProjectionElem::Deref => raw::ProjectionElem::Deref,
        ProjectionElem::Index(_) | ProjectionElem::ConstantIndex { .. } => {
            raw::ProjectionElem::Index(raw::RETURN_PLACE)
        }
        ProjectionElem::Subslice { from, to, from_end } => {
            raw::ProjectionElem::Subslice { from: from as u32, to: to as u32, from_end }
        }
        _ => return base,
    };
    element.project_ty(db, base)
}

impl Converter<'_> {
    pub(crate) fn closure(&self, id: ir::ClosureId) -> ClosureDef {
        ClosureDef(self.analysis.owner.wrap(id))
    }
}

struct BodyConverter<'a, 'view, 'tcx> {
    terms: Converter<'a>,
    view: &'a mut MirView<'view, 'tcx>,
    locals: Vec<LocalDecl>,
    /// For each local that holds a discriminant, the truncated value of each variant.
    discriminants: HashMap<Local, Vec<u128>>,
}

impl BodyConverter<'_, '_, '_> {
    fn local_decl(&mut self, decl: &raw::LocalDecl) -> LocalDecl {
        let mutability = super::mutability(decl.mutability).unwrap_or(Mutability::Mut);
        LocalDecl { ty: self.ty(decl.ty), span: self.source_info(decl.span).span, mutability }
    }

    fn var_debug_info(&mut self) -> Vec<VarDebugInfo> {
        let (db, body) = (self.terms.db, self.view.body);
        let variables = body.locals().filter_map(|local| match body[local].info {
            raw::LocalInfo::User { name, .. } => Some((name, body[local].span, local.into())),
            _ => None,
        });
        let captures = body.upvar_places(db).map(|(upvar, place)| (upvar.name, upvar.span, place));
        let named = captures.chain(variables).filter(|&(name, ..)| !db[name].is_empty());
        let convert = |(name, span, place): (ir::Symbol, _, raw::Place)| VarDebugInfo {
            name: db[name].to_owned(),
            source_info: self.source_info(span),
            value: VarDebugInfoContents::Place(self.place(&place)),
        };
        named.map(convert).collect()
    }

    fn block(&mut self, block: raw::BasicBlock, data: &raw::BasicBlockData) -> BasicBlock {
        let mut statements: Vec<_> = data.statements.iter().map(|it| self.statement(it)).collect();
        let source_info = self.source_info(data.terminator.span);
        let kind = match data.terminator.kind {
            raw::TerminatorKind::BoundsCheck { index, length, target, .. } => {
                let [index, len] = [index, length].map(|it| Operand::Copy(it.index().into()));
                let (ty, condition) = (self.terms.ty(ir::Ty::BOOL), self.locals.len());
                let span = source_info.span;
                self.locals.push(LocalDecl { ty, span, mutability: Mutability::Mut });
                let comparison = Rvalue::BinaryOp(BinOp::Lt, index.clone(), len.clone());
                let kind = StatementKind::Assign(condition.into(), comparison);
                statements.push(Statement { kind, source_info });
                TerminatorKind::Assert {
                    cond: Operand::Move(condition.into()),
                    expected: true,
                    msg: AssertMessage::BoundsCheck { len, index },
                    target: target.index(),
                }
            }
            ref kind => self.terminator(block, kind),
        };
        BasicBlock { statements, terminator: Terminator { kind, source_info } }
    }

    fn statement(&mut self, statement: &raw::Statement) -> Statement {
        let kind = match &statement.kind {
            raw::StatementKind::Assign(place, rvalue) => {
                if let raw::Rvalue::Discriminant(source) = rvalue {
                    self.record_discriminant(place.local.index(), source);
                }
                let value = self.rvalue(rvalue).unwrap_or_else(|| Rvalue::Other(describe(rvalue)));
                StatementKind::Assign(self.place(place), value)
            }
            raw::StatementKind::StorageLive(local) => StatementKind::StorageLive(local.index()),
            raw::StatementKind::StorageDead(local) => StatementKind::StorageDead(local.index()),
            other => StatementKind::Other(describe(other)),
        };
        Statement { kind, source_info: self.source_info(statement.span) }
    }

    fn record_discriminant(&mut self, local: Local, source: &raw::Place) {
        let db = self.terms.db;
        let ir::TyKind::Adt(def, _) = db[source.as_ref().ty(db, self.view.body)] else { return };
        let (ty, values) = self.view.discriminants_of(def);
        self.locals[local].ty = self.terms.ty(ty);
        self.discriminants.insert(local, values);
    }

    fn terminator(&mut self, block: raw::BasicBlock, kind: &raw::TerminatorKind) -> TerminatorKind {
        let successors = || kind.successors().map(raw::BasicBlock::index).collect();
        match kind {
            raw::TerminatorKind::Goto { target, .. } => {
                TerminatorKind::Goto { target: target.index() }
            }
            raw::TerminatorKind::SwitchInt { discriminant, targets, .. } => {
                let values =
                    discriminant.place().and_then(|it| self.discriminants.get(&it.local.index()));
                let branches = targets.branches.iter().map(|&(value, target)| {
                    let declared = values.and_then(|values| values.get(value as usize));
                    (declared.copied().unwrap_or(value), target.index())
                });
                let otherwise = targets.otherwise.index();
                let targets = SwitchTargets { branches: branches.collect(), otherwise };
                TerminatorKind::SwitchInt { discr: self.operand(discriminant), targets }
            }
            raw::TerminatorKind::Return => TerminatorKind::Return,
            raw::TerminatorKind::Unreachable => TerminatorKind::Unreachable,
            raw::TerminatorKind::Drop { place, target, .. } => {
                TerminatorKind::Drop { place: self.place(place), target: target.index() }
            }
            raw::TerminatorKind::Call(call) => TerminatorKind::Call {
                func: self.operand(&call.func),
                args: self.operands(&call.args),
                destination: self.place(&call.destination),
                target: call.target.map(raw::BasicBlock::index),
            },
            raw::TerminatorKind::Yield { resume, .. } => TerminatorKind::Yield {
                resume: resume.index(),
                saved_locals: self.view.saved_locals(block).iter().map(|it| it.index()).collect(),
            },
            raw::TerminatorKind::InlineAsm { inputs, outputs, .. } => TerminatorKind::InlineAsm {
                inputs: self.operands(inputs),
                outputs: outputs.iter().map(|output| self.place(output)).collect(),
                targets: successors(),
            },
            other => TerminatorKind::Other { description: describe(other), targets: successors() },
        }
    }

    fn rvalue(&mut self, rvalue: &raw::Rvalue) -> Option<Rvalue> {
        Some(match rvalue {
            raw::Rvalue::Use(operand) => Rvalue::Use(self.operand(operand)),
            raw::Rvalue::Repeat(operand, length) => {
                Rvalue::Repeat(self.operand(operand), self.ty_const(*length))
            }
            raw::Rvalue::Ref(kind, place) => {
                let is_mutable = kind.mutability() == ir::Mutability::Mut;
                let kind = if is_mutable { BorrowKind::Mut {} } else { BorrowKind::Shared };
                Rvalue::Ref(Lifetime::Infer, kind, self.place(place))
            }
            raw::Rvalue::RawPtr(mutability, place) => {
                let is_mutable = *mutability == ir::Mutability::Mut;
                let kind = if is_mutable { RawPtrKind::Mut } else { RawPtrKind::Const };
                Rvalue::AddressOf(kind, self.place(place))
            }
            raw::Rvalue::Len(place) => Rvalue::Len(self.place(place)),
            raw::Rvalue::Discriminant(place) => Rvalue::Discriminant(self.place(place)),
            raw::Rvalue::Cast(kind, operand, ty) => {
                let kind = self.cast_kind(*kind, operand, *ty)?;
                Rvalue::Cast(kind, self.operand(operand), self.ty(*ty))
            }
            raw::Rvalue::BinaryOp(op, operands) => Rvalue::BinaryOp(
                binary_op(*op)?,
                self.operand(&operands.0),
                self.operand(&operands.1),
            ),
            raw::Rvalue::UnaryOp(op, operand) => {
                Rvalue::UnaryOp(unary_op(*op)?, self.operand(operand))
            }
            raw::Rvalue::Aggregate(kind, operands) => {
                Rvalue::Aggregate(self.aggregate_kind(*kind)?, self.operands(operands))
            }
            _ => return None,
        })
    }

    fn cast_kind(
        &self,
        kind: raw::CastKind,
        operand: &raw::Operand,
        ty: ir::Ty,
    ) -> Option<CastKind> {
        use raw::CastKind as Raw;
        let is_float = |ty: ir::Ty| matches!(self.terms.db[ty], ir::TyKind::Float(_));
        let coercion = CastKind::PointerCoercion;
        Some(match kind {
            Raw::Numeric => match (is_float(self.raw_operand_ty(operand)), is_float(ty)) {
                (false, false) => CastKind::IntToInt,
                (false, true) => CastKind::IntToFloat,
                (true, false) => CastKind::FloatToInt,
                (true, true) => CastKind::FloatToFloat,
            },
            Raw::EnumToInt => CastKind::EnumToInt,
            Raw::PtrToPtr => CastKind::PtrToPtr,
            Raw::FnPtrToPtr => CastKind::FnPtrToPtr,
            Raw::PointerExposeProvenance => CastKind::PointerExposeAddress,
            Raw::PointerWithExposedProvenance => CastKind::PointerWithExposedProvenance,
            Raw::Unsize => coercion(PointerCoercion::Unsize),
            Raw::ReifyFnPointer => coercion(PointerCoercion::ReifyFnPointer),
            Raw::ClosureFnPointer => coercion(PointerCoercion::ClosureFnPointer),
            Raw::UnsafeFnPointer => coercion(PointerCoercion::UnsafeFnPointer),
            Raw::MutToConstPointer => coercion(PointerCoercion::MutToConstPointer),
            Raw::ArrayToPointer => coercion(PointerCoercion::ArrayToPointer),
            _ => return None,
        })
    }

    fn aggregate_kind(&mut self, kind: raw::AggregateKind) -> Option<AggregateKind> {
        let db = self.terms.db;
        Some(match kind {
            raw::AggregateKind::Array(element) => AggregateKind::Array(self.ty(element)),
            raw::AggregateKind::Tuple => AggregateKind::Tuple,
            raw::AggregateKind::FormatArguments(_) => AggregateKind::FormatArguments,
            raw::AggregateKind::Adt { ty, variant, union_field, .. } => {
                let ir::TyKind::Adt(def, args) = db[self.view.instantiate(ty)] else { return None };
                let (item, args) = (self.terms.item(def), self.terms.args(&db[args]));
                AggregateKind::Adt(item, variant as usize, args, union_field.map(|it| it as usize))
            }
            raw::AggregateKind::Closure(ty) => match db[ty] {
                ir::TyKind::Closure(id, _) => {
                    AggregateKind::Closure(self.terms.closure(id), self.ty(ty))
                }
                ir::TyKind::Coroutine(id, _) => {
                    AggregateKind::Coroutine(self.terms.closure(id), self.ty(ty))
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn operands(&mut self, operands: &[raw::Operand]) -> Vec<Operand> {
        operands.iter().map(|operand| self.operand(operand)).collect()
    }

    fn operand(&mut self, operand: &raw::Operand) -> Operand {
        match operand {
            raw::Operand::Copy(place) => Operand::Copy(self.place(place)),
            raw::Operand::Move(place) => Operand::Move(self.place(place)),
            raw::Operand::Constant(constant) => Operand::Constant(ConstOperand {
                span: self.source_info(constant.span).span,
                const_: MirConst { kind: self.constant_kind(constant), ty: self.ty(constant.ty) },
            }),
            other => Operand::Other(describe(other), self.ty(self.raw_operand_ty(other))),
        }
    }

    fn raw_operand_ty(&self, operand: &raw::Operand) -> ir::Ty {
        operand.ty(self.terms.db, self.view.body)
    }

    fn constant_kind(&mut self, constant: &raw::ConstOperand) -> ConstantKind {
        let db = self.terms.db;
        let scalar = |bits| {
            let value = db.constant(ir::ConstKind::Value(constant.ty, bits));
            ConstantKind::Ty(self.terms.constant(value))
        };
        match &constant.value {
            raw::ConstValue::Literal(literal) => match literal {
                ir::Literal::Bool(value) => scalar((*value).into()),
                ir::Literal::Char(value) => scalar((*value).into()),
                ir::Literal::Byte(value) => scalar((*value).into()),
                ir::Literal::Int(value, _) => {
                    scalar(self.terms.analysis.context.wrap_integer(*value, constant.ty))
                }
                ir::Literal::Float(digits, _) => ConstantKind::Float(db[*digits].replace('_', "")),
                ir::Literal::Str(text) => ConstantKind::Str(text.to_string()),
                ir::Literal::ByteStr(bytes) => ConstantKind::Bytes(bytes.to_vec()),
                ir::Literal::CStr(bytes) => ConstantKind::Bytes([bytes, &[0][..]].concat()),
                other => ConstantKind::Other(describe(other)),
            },
            raw::ConstValue::ZeroSized => ConstantKind::ZeroSized,
            raw::ConstValue::Unevaluated(def, args) => {
                let args = self.terms.args(&db[self.view.instantiate(*args)]);
                ConstantKind::Unevaluated(UnevaluatedConst { def: self.terms.item(*def), args })
            }
            raw::ConstValue::Ty(value) => ConstantKind::Ty(self.ty_const(*value)),
            raw::ConstValue::Static(def) => ConstantKind::Static(self.terms.item(*def)),
            raw::ConstValue::OffsetOf(container, fields) => {
                let fields = fields.iter().map(|&index| index as usize).collect();
                ConstantKind::OffsetOf(self.ty(*container), fields)
            }
            raw::ConstValue::TaskContext => ConstantKind::TaskContext,
            other => ConstantKind::Other(describe(other)),
        }
    }

    fn place(&mut self, place: &raw::Place) -> Place {
        let convert = |(base, element): (raw::PlaceRef<'_>, _)| match element {
            raw::ProjectionElem::Deref => ProjectionElem::Deref,
            raw::ProjectionElem::Field(index, ty) => {
                ProjectionElem::Field(index as usize, self.ty(ty))
            }
            raw::ProjectionElem::Index(local) => ProjectionElem::Index(local.index()),
            raw::ProjectionElem::ConstantIndex { offset, min_length, from_end, .. } => {
                let (offset, min_length) = (offset.into(), min_length.into());
                ProjectionElem::ConstantIndex { offset, min_length, from_end }
            }
            raw::ProjectionElem::Subslice { from, to, from_end, .. } => {
                ProjectionElem::Subslice { from: from.into(), to: to.into(), from_end }
            }
            raw::ProjectionElem::Downcast(index) => ProjectionElem::Downcast(index as usize),
            other => {
                let ty = other.project_ty(self.terms.db, base.ty(self.terms.db, self.view.body));
                ProjectionElem::Other(describe(&other), self.ty(ty))
            }
        };
        let projection = place.as_ref().iter_projections().map(convert).collect();
        Place { local: place.local.index(), projection }
    }

    fn ty(&mut self, ty: ir::Ty) -> Ty {
        self.terms.ty(self.view.instantiate(ty))
    }

    fn ty_const(&mut self, value: ir::Const) -> Const {
        self.terms.constant(self.view.instantiate(value))
    }

    fn source_info(&self, span: ir::Span) -> SourceInfo {
        SourceInfo { span: Span(self.terms.analysis.owner.wrap(span)) }
    }
}

fn describe(construct: &impl std::fmt::Debug) -> Opaque {
    Opaque(format!("{construct:?}"))
}

same_variants!(unary_op: UnaryOp => UnOp { Not Neg });
same_variants!(binary_op: BinaryOp => BinOp {
    Add Sub Mul Div Rem BitAnd BitOr BitXor Shl Shr Eq Ne Lt Le Gt Ge
});
