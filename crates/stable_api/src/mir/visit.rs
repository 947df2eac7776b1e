//! Traverses a body.
//!
//! Implement the `visit_` methods of [`MirVisitor`] that you need. Each visits the parts of its
//! argument by calling the `super_` method of the same name, so an override calls that to go on.
//!
//! ```
//! use stable_api::Analysis;
//! use stable_api::mir::visit::{Location, PlaceContext};
//! use stable_api::mir::{Local, MirVisitor};
//!
//! struct WrittenLocals(Vec<Local>);
//!
//! impl MirVisitor for WrittenLocals {
//!     fn visit_local(&mut self, local: &Local, context: PlaceContext, _: Location) {
//!         self.0.extend(context.is_mutating().then_some(*local));
//!     }
//! }
//!
//! let source = "fn reset(mut count: u8, step: u8) { count = step; }";
//! let analysis = Analysis::builder().source("lib.rs", source).load()?;
//! let body = analysis.item("reset")?.body(&analysis)?.unwrap();
//! let mut written = WrittenLocals(Vec::new());
//! written.visit_body(&body);
//! let names: Vec<_> = written.0.iter().filter_map(|&local| body.local_name(local)).collect();
//! assert_eq!(names, ["count"]);
//! # Ok::<(), stable_api::Error>(())
//! ```

use super::*;
use crate::Ty;

/// The origin of what is being visited.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Location(Span);

impl Location {
    /// The span of the statement, the terminator or the declaration.
    pub fn span(&self) -> Span {
        self.0
    }
}

/// How a place is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PlaceContext {
    is_mutating: bool,
}

impl PlaceContext {
    const MUTATING: Self = Self { is_mutating: true };
    const NON_MUTATING: Self = Self { is_mutating: false };

    /// Whether the place is assigned, dropped or borrowed mutably.
    pub fn is_mutating(&self) -> bool {
        self.is_mutating
    }
}

/// A traversal of a [`Body`]: see the [module](self).
#[expect(missing_docs, reason = "the module describes the two kinds of methods")]
pub trait MirVisitor {
    fn visit_body(&mut self, body: &Body) {
        self.super_body(body);
    }

    fn visit_basic_block(&mut self, block: &BasicBlock) {
        self.super_basic_block(block);
    }

    fn visit_local_decl(&mut self, local: Local, decl: &LocalDecl) {
        self.super_local_decl(local, decl);
    }

    fn visit_var_debug_info(&mut self, info: &VarDebugInfo) {
        self.super_var_debug_info(info);
    }

    fn visit_statement(&mut self, statement: &Statement, location: Location) {
        self.super_statement(statement, location);
    }

    fn visit_terminator(&mut self, terminator: &Terminator, location: Location) {
        self.super_terminator(terminator, location);
    }

    fn visit_rvalue(&mut self, rvalue: &Rvalue, location: Location) {
        self.super_rvalue(rvalue, location);
    }

    fn visit_operand(&mut self, operand: &Operand, location: Location) {
        self.super_operand(operand, location);
    }

    fn visit_const_operand(&mut self, constant: &ConstOperand, location: Location) {
        self.super_const_operand(constant, location);
    }

    fn visit_mir_const(&mut self, constant: &MirConst, location: Location) {
        self.super_mir_const(constant, location);
    }

    fn visit_place(&mut self, place: &Place, context: PlaceContext, location: Location) {
        self.super_place(place, context, location);
    }

    fn visit_local(&mut self, _local: &Local, _context: PlaceContext, _location: Location) {}

    fn visit_ty(&mut self, _ty: &Ty, _location: Location) {}

    fn visit_span(&mut self, _span: &Span) {}

    fn super_body(&mut self, body: &Body) {
        body.blocks.iter().for_each(|block| self.visit_basic_block(block));
        body.local_decls().for_each(|(local, decl)| self.visit_local_decl(local, decl));
        body.var_debug_info.iter().for_each(|info| self.visit_var_debug_info(info));
        self.visit_span(&body.span);
    }

    fn super_basic_block(&mut self, block: &BasicBlock) {
        for statement in &block.statements {
            self.visit_statement(statement, Location(statement.source_info.span));
        }
        self.visit_terminator(&block.terminator, Location(block.terminator.source_info.span));
    }

    fn super_local_decl(&mut self, _local: Local, decl: &LocalDecl) {
        self.visit_ty(&decl.ty, Location(decl.span));
    }

    fn super_var_debug_info(&mut self, info: &VarDebugInfo) {
        let (span, VarDebugInfoContents::Place(place)) = (info.source_info.span, &info.value);
        self.visit_span(&span);
        self.visit_place(place, PlaceContext::NON_MUTATING, Location(span));
    }

    fn super_statement(&mut self, statement: &Statement, location: Location) {
        self.visit_span(&statement.source_info.span);
        match &statement.kind {
            StatementKind::Assign(place, rvalue) => {
                self.visit_place(place, PlaceContext::MUTATING, location);
                self.visit_rvalue(rvalue, location);
            }
            StatementKind::StorageLive(local) | StatementKind::StorageDead(local) => {
                self.visit_local(local, PlaceContext::NON_MUTATING, location);
            }
            StatementKind::Other(_) => {}
        }
    }

    fn super_terminator(&mut self, terminator: &Terminator, location: Location) {
        self.visit_span(&terminator.source_info.span);
        match &terminator.kind {
            TerminatorKind::SwitchInt { discr, .. } => self.visit_operand(discr, location),
            TerminatorKind::Return => {
                self.visit_local(&RETURN_LOCAL, PlaceContext::NON_MUTATING, location);
            }
            TerminatorKind::Drop { place, .. } => {
                self.visit_place(place, PlaceContext::MUTATING, location);
            }
            TerminatorKind::Call { func, args, destination, .. } => {
                [func].into_iter().chain(args).for_each(|it| self.visit_operand(it, location));
                self.visit_place(destination, PlaceContext::MUTATING, location);
            }
            TerminatorKind::Assert {
                cond, msg: AssertMessage::BoundsCheck { len, index }, ..
            } => {
                [cond, len, index].into_iter().for_each(|it| self.visit_operand(it, location));
            }
            TerminatorKind::InlineAsm { inputs, outputs, .. } => {
                inputs.iter().for_each(|input| self.visit_operand(input, location));
                outputs
                    .iter()
                    .for_each(|it| self.visit_place(it, PlaceContext::MUTATING, location));
            }
            TerminatorKind::Goto { .. }
            | TerminatorKind::Unreachable
            | TerminatorKind::Yield { .. }
            | TerminatorKind::Other { .. } => {}
        }
    }

    fn super_rvalue(&mut self, rvalue: &Rvalue, location: Location) {
        match rvalue {
            Rvalue::Use(operand) | Rvalue::Repeat(operand, _) | Rvalue::UnaryOp(_, operand) => {
                self.visit_operand(operand, location);
            }
            Rvalue::Ref(_, BorrowKind::Mut { .. }, place)
            | Rvalue::AddressOf(RawPtrKind::Mut, place) => {
                self.visit_place(place, PlaceContext::MUTATING, location);
            }
            Rvalue::Ref(_, _, place)
            | Rvalue::AddressOf(_, place)
            | Rvalue::Len(place)
            | Rvalue::Discriminant(place) => {
                self.visit_place(place, PlaceContext::NON_MUTATING, location);
            }
            Rvalue::Cast(_, operand, ty) => {
                self.visit_operand(operand, location);
                self.visit_ty(ty, location);
            }
            Rvalue::BinaryOp(_, left, right) => {
                [left, right].into_iter().for_each(|it| self.visit_operand(it, location));
            }
            Rvalue::Aggregate(_, operands) => {
                operands.iter().for_each(|operand| self.visit_operand(operand, location));
            }
            Rvalue::Other(_) => {}
        }
    }

    fn super_operand(&mut self, operand: &Operand, location: Location) {
        match operand {
            Operand::Copy(place) | Operand::Move(place) => {
                self.visit_place(place, PlaceContext::NON_MUTATING, location);
            }
            Operand::Constant(constant) => self.visit_const_operand(constant, location),
            Operand::Other(_, ty) => self.visit_ty(ty, location),
        }
    }

    fn super_const_operand(&mut self, constant: &ConstOperand, location: Location) {
        self.visit_span(&constant.span);
        self.visit_mir_const(&constant.const_, location);
    }

    fn super_mir_const(&mut self, constant: &MirConst, location: Location) {
        self.visit_ty(&constant.ty, location);
    }

    fn super_place(&mut self, place: &Place, context: PlaceContext, location: Location) {
        self.visit_local(&place.local, context, location);
        for element in &place.projection {
            match element {
                ProjectionElem::Field(_, ty) => self.visit_ty(ty, location),
                ProjectionElem::Index(local) => {
                    self.visit_local(local, PlaceContext::NON_MUTATING, location);
                }
                _ => {}
            }
        }
    }
}
