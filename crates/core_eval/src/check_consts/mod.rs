//! Const checking: which operations the code of constants, statics and `const fn`s may contain.
//!
//! It runs on MIR, so that operators, `for`, `?` and implicit drops are seen as the calls that they
//! are. It evaluates nothing.

mod diagnostics;

use core_check::TypeckResults;
use core_ir::mir::*;
use core_ir::{DefId, Diagnostic, GenericArgs, ItemFlags, LangItem, Mutability, Span, Ty, TyKind};
use core_mir::{ConstContext, FlowSensitiveQualif, Qualif, TypeQueries, build_const_bodies};

use crate::library::{LibraryFunction, classify_library_function};
use crate::{EvalCache, InstanceKind, TyCtxt};

/// An operation that const code must not contain.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum NonConstOp {
    FnCall {
        callee: DefId,
        args: GenericArgs,
        source: CallSource,
    },
    /// A call of a trait method whose impl is const, which needs `const_trait_impl`.
    ConditionallyConstCall(DefId),
    UnstableCall(DefId),
    UnstableTrait(DefId),
    IndirectCall,
    FormattingMacro,
    PanicNonStr,
    AsyncBlock,
    InlineAsm,
    RawPtrComparison,
    RawPtrToIntCast,
    ThreadLocalAccess,
    LiveDrop {
        ty: Ty,
        dropped_at: Span,
    },
    EscapingCellBorrow,
    EscapingMutBorrow,
}

/// Checks the const code in `body`, which has been type-checked without an error.
pub fn check_const_code(
    types: &mut TypeQueries<'_>,
    body: &core_ir::body::Body,
    results: &TypeckResults,
) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    // The code of a `const` block is in its parent too. Its own body comes later, and describes it better.
    for (context, body) in build_const_bodies(types, body, results).into_iter().rev() {
        let mut checker = Checker { types, body: &body, context, violations: Vec::new() };
        checker.check_operations();
        checker.check_drops();
        // These often follow from another error.
        if checker.violations.is_empty() {
            checker.check_escaping_borrows();
        }
        for (op, span) in checker.violations {
            let diagnostic = op.to_diagnostic(types.db, context, span);
            if diagnostics.iter().all(|it| (it.code, it.span) != (diagnostic.code, span)) {
                diagnostics.push(diagnostic);
            }
        }
    }
    diagnostics
}

struct Checker<'a, 'q> {
    types: &'a mut TypeQueries<'q>,
    body: &'a Body,
    context: ConstContext,
    violations: Vec<(NonConstOp, Span)>,
}

impl Checker<'_, '_> {
    fn has_feature(&self, name: &str) -> bool {
        self.types.db[self.body.owner.krate()].has_feature(self.types.db, name)
    }

    fn type_of(&self, operand: &Operand) -> Ty {
        match operand {
            Operand::Copy(place) | Operand::Move(place) => {
                place.as_ref().ty(self.types.db, self.body)
            }
            Operand::Constant(constant) => constant.ty,
        }
    }

    fn check_operations(&mut self) {
        let body = self.body;
        for block in &body.basic_blocks {
            for statement in &block.statements {
                if let StatementKind::Assign(_, rvalue) = &statement.kind {
                    self.violations
                        .extend(self.check_rvalue(rvalue).map(|op| (op, statement.span)));
                }
            }
            let violation = match &block.terminator.kind {
                TerminatorKind::Call(call) => self.check_call(call),
                TerminatorKind::InlineAsm { .. } => Some(NonConstOp::InlineAsm),
                _ => None,
            };
            let span = block.terminator.span;
            self.violations.extend(violation.map(|op| (op, span)));
            if let Some(NonConstOp::ConditionallyConstCall(callee)) = violation {
                let trait_def = self.types.db[callee].parent;
                self.violations.extend(trait_def.map(|def| (NonConstOp::UnstableTrait(def), span)));
            }
        }
    }

    fn check_rvalue(&self, rvalue: &Rvalue) -> Option<NonConstOp> {
        let db = self.types.db;
        match rvalue {
            Rvalue::Use(Operand::Constant(ConstOperand {
                value: ConstValue::Static(def), ..
            })) => db[*def]
                .flags
                .contains(ItemFlags::THREAD_LOCAL)
                .then_some(NonConstOp::ThreadLocalAccess),
            Rvalue::Cast(CastKind::PointerExposeProvenance, ..) => {
                Some(NonConstOp::RawPtrToIntCast)
            }
            Rvalue::BinaryOp(_, operands) => {
                let is_pointer =
                    matches!(db[self.type_of(&operands.0)], TyKind::RawPtr(..) | TyKind::FnPtr(_));
                is_pointer.then_some(NonConstOp::RawPtrComparison)
            }
            Rvalue::Aggregate(AggregateKind::FormatArguments(_), operands) => {
                (!matches!(operands[..], [Operand::Constant(_)]))
                    .then_some(NonConstOp::FormattingMacro)
            }
            Rvalue::Aggregate(AggregateKind::Closure(ty), _)
                if matches!(db[*ty], TyKind::Coroutine(..)) =>
            {
                (!self.has_feature("const_async_blocks")).then_some(NonConstOp::AsyncBlock)
            }
            _ => None,
        }
    }

    fn check_call(&mut self, call: &Call) -> Option<NonConstOp> {
        let db = self.types.db;
        let (callee, args) = match db[self.type_of(&call.func)] {
            TyKind::FnDef(callee, args) if db.variant(callee).is_none() => (callee, args),
            TyKind::FnPtr(_) => return Some(NonConstOp::IndirectCall),
            _ => return None,
        };
        let (flags, non_const) =
            (db[callee].flags, NonConstOp::FnCall { callee, args, source: call.source });
        if let Some(trait_def) = db[callee].parent.filter(|&parent| db[parent].as_trait().is_some())
        {
            // rustc matches a constant pattern field by field, and calls `eq` only for a `str`.
            let is_structural_match = call.source == CallSource::Desugaring
                && db[trait_def].lang_item == Some(LangItem::PartialEq)
                && peel_references(db, db[args][0].expect_ty()).0 != Ty::STR;
            return match is_structural_match || self.has_feature("const_trait_impl") {
                true => None,
                false if self.has_const_impl(callee, args) => {
                    Some(NonConstOp::ConditionallyConstCall(callee))
                }
                false => Some(non_const),
            };
        }
        let takes_str = |depth| {
            call.args.first().map(|arg| peel_references(db, self.type_of(arg)))
                == Some((Ty::STR, depth))
        };
        match classify_library_function(db, callee) {
            Some(LibraryFunction::BeginPanic) => (!takes_str(1)).then_some(NonConstOp::PanicNonStr),
            Some(LibraryFunction::PanicDisplay) => {
                (!takes_str(2)).then_some(NonConstOp::PanicNonStr)
            }
            _ if !flags.contains(ItemFlags::CONST) => Some(non_const),
            // The library's macros may call an unstable function, and the feature's name is not indexed.
            _ if flags.contains(ItemFlags::UNSTABLE)
                || !db[self.body.owner.krate()].features.is_empty() =>
            {
                None
            }
            _ => flags
                .contains(ItemFlags::CONST_UNSTABLE)
                .then_some(NonConstOp::UnstableCall(callee)),
        }
    }

    /// Whether the trait method `callee` resolves to a const impl. That only selects the error code.
    fn has_const_impl(&mut self, callee: DefId, args: GenericArgs) -> bool {
        let TypeQueries { db, param_env, .. } = *self.types;
        let mut tcx =
            TyCtxt { db, solver: self.types.solver, cache: &mut EvalCache::default(), param_env };
        let is_const =
            |def: DefId| db[def].parent.is_some_and(|it| db[it].flags.contains(ItemFlags::CONST));
        let has_library_self = || {
            let self_ty = peel_references(db, db[args][0].expect_ty()).0;
            !matches!(db[self_ty], TyKind::Adt(def, _) if !db[def.krate()].has_feature(db, "staged_api"))
        };
        is_const(callee)
            && matches!(tcx.resolve_instance(callee, args).map(|it| it.kind), Ok(InstanceKind::Item(def)) if is_const(def))
            && has_library_self()
    }

    /// No destructor can run at compile time.
    fn check_drops(&mut self) {
        let (db, body) = (self.types.db, self.body);
        let drops =
            Vec::from_iter(body.blocks().filter_map(|(block, data)| match &data.terminator.kind {
                TerminatorKind::Drop { place, .. } => {
                    Some((place, body.terminator_location(block)))
                }
                _ => None,
            }));
        if drops.is_empty()
            || self.has_feature("const_destruct")
            || self.has_feature("const_precise_live_drops")
        {
            return;
        }
        let mut needs_drop = FlowSensitiveQualif::new(Qualif::NeedsDrop, self.types, body);
        for (place, location) in drops {
            // A drop is built only for a type that needs one. Only whole locals are tracked.
            if place.as_local().is_none() || needs_drop.in_place(place.clone(), location) {
                let dropped_at = body.span_at(location);
                let span = place.as_local().map_or(dropped_at, |local| body[local].span);
                self.violations.push((
                    NonConstOp::LiveDrop { ty: place.as_ref().ty(db, body), dropped_at },
                    span,
                ));
            }
        }
    }

    /// A temporary that becomes part of the final value must not be mutable, except in a `static mut`.
    fn check_escaping_borrows(&mut self) {
        let body = self.body;
        let mut shared_borrows = Vec::new();
        for location in body.locations().filter(|_| self.context != ConstContext::ConstFn) {
            let statement = body[location.block].statements.get(location.statement_index);
            let (mutability, place) = match statement.map(|statement| &statement.kind) {
                Some(StatementKind::Assign(_, Rvalue::Ref(kind, place))) => {
                    (kind.mutability(), place)
                }
                Some(StatementKind::Assign(_, Rvalue::RawPtr(mutability, place))) => {
                    (*mutability, place)
                }
                _ => continue,
            };
            match mutability {
                _ if place.as_ref().is_indirect()
                    || body[place.local].info != LocalInfo::Promoted => {}
                Mutability::Mut if self.context == ConstContext::Static(Mutability::Mut) => {}
                Mutability::Mut => {
                    self.violations.push((NonConstOp::EscapingMutBorrow, body.span_at(location)))
                }
                Mutability::Not => shared_borrows.push((place, location)),
            }
        }
        let types = &mut *self.types;
        shared_borrows.retain(|(place, _)| {
            Qualif::HasMutInterior.in_any_value_of(types, place.as_ref().ty(types.db, body))
        });
        if !shared_borrows.is_empty() {
            let mut has_mut_interior =
                FlowSensitiveQualif::new(Qualif::HasMutInterior, types, body);
            shared_borrows
                .retain(|&(place, location)| has_mut_interior.in_place(place.clone(), location));
        }
        let spans = shared_borrows.into_iter().map(|(_, location)| body.span_at(location));
        self.violations.extend(spans.map(|span| (NonConstOp::EscapingCellBorrow, span)));
    }
}

/// `ty` without its outer references, and the number of them.
fn peel_references(db: &core_ir::Db, mut ty: Ty) -> (Ty, u32) {
    let mut depth = 0;
    while let TyKind::Ref(_, pointee, _) = db[ty] {
        (ty, depth) = (pointee, depth + 1);
    }
    (ty, depth)
}
