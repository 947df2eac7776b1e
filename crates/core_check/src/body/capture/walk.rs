//! Walks the body of a closure, and records how it uses the variables that it names.

use core_ir::body::{
    AsmOperand, Block, Body, ExprId, ExprKind, LocalId, PatId, Path, Statement, StructExpr,
};
use core_ir::{ClosureKind, Mutability, Span, Ty, TyKind, ensure_sufficient_stack};
use rustc_hash::FxHashSet;

use super::place::{Place, PlaceBase, ProjectionKind};
use super::{CaptureMap, UpvarCapture};
use crate::body::fn_ctxt::FnCtxt;
use crate::body::typeck_results::{Adjust, Overloaded};

/// A use of a place that is rooted in a variable.
pub(super) struct PlaceUse {
    pub(super) place: Place,
    pub(super) kind: UseKind,
    pub(super) span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum UseKind {
    /// A variable is named, even if it is not read.
    Mention,
    /// A copy, a test by a pattern and a shared borrow need the same access. So do an assignment and
    /// a mutable borrow.
    Borrow(Mutability),
    Move,
}

impl UseKind {
    pub(super) const READ: Self = Self::Borrow(Mutability::Not);
    pub(super) const WRITE: Self = Self::Borrow(Mutability::Mut);
}

pub(super) struct ExprUseVisitor<'w, 'a> {
    pub(super) fcx: &'w mut FnCtxt<'a>,
    pub(super) body: &'a Body,
    capture_map: &'w mut CaptureMap,
    uses: Vec<PlaceUse>,
    pub(super) declared_locals: FxHashSet<LocalId>,
}

impl<'w, 'a> ExprUseVisitor<'w, 'a> {
    /// The uses in `value`, which is the body that declares `params`, of variables from outside it.
    pub(super) fn collect_upvar_uses(
        fcx: &'w mut FnCtxt<'a>,
        capture_map: &'w mut CaptureMap,
        params: &[PatId],
        value: ExprId,
    ) -> Vec<PlaceUse> {
        let (body, declared_locals) = (fcx.body, FxHashSet::default());
        let mut visitor = Self { fcx, body, capture_map, uses: Vec::new(), declared_locals };
        params.iter().for_each(|&param| visitor.walk_rvalue_pat(param));
        visitor.consume_expr(value);
        let Self { mut uses, declared_locals, .. } = visitor;
        uses.retain(|it| matches!(it.place.base, PlaceBase::Local(local) if !declared_locals.contains(&local)));
        uses
    }

    pub(super) fn record_use(&mut self, place: Place, kind: UseKind, span: Span) {
        match place.base {
            PlaceBase::Local(_) => self.uses.push(PlaceUse { place, kind, span }),
            PlaceBase::Overloaded(index)
                if kind == UseKind::WRITE && !self.fcx.is_behind_raw_pointer(&place) =>
            {
                self.uses[index].kind = kind;
            }
            PlaceBase::Overloaded(_) | PlaceBase::Rvalue => {}
        }
    }

    pub(super) fn consume_place(&mut self, place: Place, span: Span) {
        if let PlaceBase::Local(_) = place.base {
            let kind =
                if self.fcx.type_is_copy(place.ty()) { UseKind::READ } else { UseKind::Move };
            self.record_use(place, kind, span);
        }
    }

    /// Evaluates `id` as a value expression.
    pub(super) fn consume_expr(&mut self, id: ExprId) {
        if let Some(place) = self.walk_adjusted_expr(id) {
            self.consume_place(place, self.body[id].span);
        }
    }

    /// Evaluates `id` as a place expression.
    pub(super) fn categorize_expr(&mut self, id: ExprId) -> Place {
        let place = self.walk_adjusted_expr(id);
        place
            .unwrap_or_else(|| Place::new(PlaceBase::Rvalue, self.fcx.results.expr_ty_adjusted(id)))
    }

    fn borrow_expr(&mut self, id: ExprId, mutability: Mutability) {
        let place = self.categorize_expr(id);
        self.record_use(place, UseKind::Borrow(mutability), self.body[id].span);
    }

    /// The place that an overloaded dereference or index of `operand` produces.
    fn overloaded_place(&mut self, operand: Place, ty: Ty, span: Span) -> Place {
        let base = match operand.base {
            PlaceBase::Local(_) => PlaceBase::Overloaded(self.uses.len()),
            // A write through a raw pointer only reads the pointer.
            _ if self.fcx.is_behind_raw_pointer(&operand) => PlaceBase::Rvalue,
            base => base,
        };
        self.record_use(operand, UseKind::READ, span);
        Place::new(base, ty)
    }

    /// Evaluates `id` and its adjustments. Returns `None` if the result is a value and not a place.
    fn walk_adjusted_expr(&mut self, id: ExprId) -> Option<Place> {
        let span = self.body[id].span;
        let mut place = ensure_sufficient_stack(|| self.walk_unadjusted_expr(id));
        let mut ty = self.fcx.results.expr_types[id.index()];
        for index in 0..self.fcx.results.expr_adjustments(id).len() {
            let step = self.fcx.results.expr_adjustments(id)[index];
            let operand = place.unwrap_or_else(|| Place::new(PlaceBase::Rvalue, ty));
            place = match step.kind {
                Adjust::NeverToAny | Adjust::Pointer => {
                    self.consume_place(operand, span);
                    None
                }
                Adjust::Deref => Some(operand.project(ProjectionKind::Deref, step.target)),
                Adjust::OverloadedDeref => Some(self.overloaded_place(operand, step.target, span)),
                Adjust::Borrow(mutability) | Adjust::RawBorrow(mutability) => {
                    self.record_use(operand, UseKind::Borrow(mutability), span);
                    None
                }
            };
            ty = step.target;
        }
        place
    }

    fn walk_unadjusted_expr(&mut self, id: ExprId) -> Option<Place> {
        let body = self.body;
        let (span, ty) = (body[id].span, self.fcx.results.expr_types[id.index()]);
        let is_overloaded = self.fcx.results.overloaded.contains_key(&id);
        match body[id].kind {
            ExprKind::Path(Path::Local(local)) => {
                let place = Place::new(PlaceBase::Local(local), ty);
                self.record_use(place.clone(), UseKind::Mention, span);
                Some(place)
            }
            ExprKind::Field { base, .. } => {
                let position = self.fcx.results.field_indices.get(&id).map_or(0, |&at| at as usize);
                Some(self.categorize_expr(base).project(ProjectionKind::Field(position), ty))
            }
            ExprKind::Deref(pointer) if is_overloaded => {
                let base_place = self.categorize_expr(pointer);
                Some(self.overloaded_place(base_place, ty, span))
            }
            ExprKind::Deref(pointer) => {
                Some(self.categorize_expr(pointer).project(ProjectionKind::Deref, ty))
            }
            ExprKind::Index { base, index } => {
                let base_place = self.categorize_expr(base);
                let element = if is_overloaded {
                    self.overloaded_place(base_place, ty, span)
                } else {
                    base_place.project(ProjectionKind::Element, ty)
                };
                self.consume_expr(index);
                Some(element)
            }
            _ => {
                self.walk_value_expr(id);
                None
            }
        }
    }

    fn walk_value_expr(&mut self, id: ExprId) {
        let body = self.body;
        match body[id].kind {
            ExprKind::Call { callee, ref args } => {
                // Any callee other than a closure has an autoref adjustment, if it needs one.
                match self.fcx.closure_kind(self.fcx.results.expr_ty_adjusted(callee)) {
                    Some(ClosureKind::Fn) => self.borrow_expr(callee, Mutability::Not),
                    Some(ClosureKind::FnMut) => self.borrow_expr(callee, Mutability::Mut),
                    _ => self.consume_expr(callee),
                }
                self.consume_exprs(args.iter().copied());
            }
            ExprKind::MethodCall { receiver, ref args, .. } => {
                self.consume_exprs([receiver].into_iter().chain(args.iter().copied()));
            }
            ExprKind::Unary(_, operand)
            | ExprKind::Cast(operand, _)
            | ExprKind::Repeat(operand, _)
            | ExprKind::Await(operand)
            | ExprKind::Try(operand)
            | ExprKind::Loop(operand) => self.consume_expr(operand),
            ExprKind::Binary(_, left, right)
                if self.fcx.results.overloaded.get(&id) == Some(&Overloaded::ByRef) =>
            {
                [left, right].into_iter().for_each(|it| self.borrow_expr(it, Mutability::Not));
            }
            ExprKind::Binary(_, first, second)
            | ExprKind::Logical(_, first, second)
            | ExprKind::While { condition: first, body: second } => {
                self.consume_exprs([first, second])
            }
            ExprKind::Assign { place, value } | ExprKind::CompoundAssign(_, place, value) => {
                self.borrow_expr(place, Mutability::Mut);
                self.consume_expr(value);
            }
            ExprKind::Destructure { pattern, value } => {
                let place = self.categorize_expr(value);
                self.walk_pat(pattern, place);
            }
            ExprKind::Let { pattern, value } => {
                let place = self.categorize_expr(value);
                if !self.fcx.db.release().captures_if_let_precisely() {
                    self.record_use(place.clone(), UseKind::READ, body[value].span);
                }
                self.walk_pat(pattern, place);
            }
            ExprKind::Borrow(mutability, operand) | ExprKind::RawBorrow(mutability, operand) => {
                self.borrow_expr(operand, mutability);
            }
            ExprKind::Tuple(ref elements) | ExprKind::Array(ref elements) => {
                self.consume_exprs(elements.iter().copied())
            }
            ExprKind::Asm { ref operands, .. } => {
                operands.iter().for_each(|&it| self.walk_asm_operand(it))
            }
            ExprKind::Range { start, end, .. } => self.consume_exprs(start.into_iter().chain(end)),
            ExprKind::Struct(ref record) => self.walk_struct_expr(id, record),
            ExprKind::FormatArgs(ref args) => {
                args.iter().for_each(|arg| self.borrow_expr(arg.value, Mutability::Not));
            }
            ExprKind::Closure(_) | ExprKind::Async { .. } => self.walk_captures(id),
            ExprKind::Block(ref block) => self.walk_block(block),
            ExprKind::If { condition, then_branch, else_branch } => {
                self.consume_exprs([condition, then_branch].into_iter().chain(else_branch));
            }
            ExprKind::Match { scrutinee, ref arms } => {
                let place = self.categorize_expr(scrutinee);
                if arms.is_empty() {
                    self.record_use(place.clone(), UseKind::READ, body[scrutinee].span);
                }
                for arm in arms {
                    self.walk_pat(arm.pattern, place.clone());
                    self.consume_exprs(arm.guard.into_iter().chain([arm.body]));
                }
            }
            ExprKind::For { pattern, iterable, body } => {
                self.walk_rvalue_pat(pattern);
                self.consume_exprs([iterable, body]);
            }
            ExprKind::Break { value, .. } | ExprKind::Return(value) => self.consume_exprs(value),
            _ => {}
        }
    }

    fn consume_exprs(&mut self, ids: impl IntoIterator<Item = ExprId>) {
        ids.into_iter().for_each(|id| self.consume_expr(id));
    }

    fn walk_block(&mut self, block: &Block) {
        for &statement in &block.statements {
            match statement {
                Statement::Let { pattern, value: Some(value), else_branch, .. } => {
                    let place = self.categorize_expr(value);
                    self.walk_pat(pattern, place);
                    self.consume_exprs(else_branch);
                }
                Statement::Let { pattern, .. } => self.walk_rvalue_pat(pattern),
                Statement::Semi(id) | Statement::Expr(id) => self.consume_expr(id),
            }
        }
        self.consume_exprs(block.tail);
    }

    /// Constructing the nested closure `id` uses what it captures.
    fn walk_captures(&mut self, id: ExprId) {
        let upvars = self.fcx.compute_min_captures(id, self.capture_map);
        for (place, span) in upvars.mentions {
            self.record_use(place, UseKind::Mention, span);
        }
        for captured in upvars.captures {
            match captured.mode {
                UpvarCapture::ByValue => self.consume_place(captured.place, captured.span),
                UpvarCapture::ByRef(mutability) => {
                    self.record_use(captured.place, UseKind::Borrow(mutability), captured.span)
                }
            }
        }
    }

    fn walk_asm_operand(&mut self, operand: AsmOperand) {
        match operand {
            AsmOperand::Out(id) | AsmOperand::InOut(id) => self.borrow_expr(id, Mutability::Mut),
            AsmOperand::In(id) | AsmOperand::Label(id) => self.consume_expr(id),
            AsmOperand::Const(_) => {}
        }
    }

    fn walk_struct_expr(&mut self, id: ExprId, record: &StructExpr) {
        self.consume_exprs(record.fields.iter().map(|field| field.value));
        let Some(base) = record.base else { return };
        let (db, span, place) = (self.fcx.db, self.body[base].span, self.categorize_expr(base));
        let TyKind::Adt(def, args) = self.fcx.shallow_kind(self.fcx.results.expr_types[id.index()])
        else {
            return;
        };
        let fields = db.variant(def).into_iter().flat_map(|(_, variant)| &variant.fields);
        for (index, field) in fields.enumerate() {
            if record.fields.iter().all(|field_init| field_init.name != field.name) {
                let ty = self.fcx.instantiate_and_normalize(field.ty, args, span);
                self.consume_place(place.clone().project(ProjectionKind::Field(index), ty), span);
            }
        }
    }
}
