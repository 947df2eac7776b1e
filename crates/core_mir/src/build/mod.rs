//! Builds MIR from a body and its types.
//!
//! Each expression can be lowered in four ways, and each has one module: into a given destination
//! (`into`), to an [`Rvalue`] or an [`Operand`] (`rvalue`), and to a [`Place`] (`place`). Every kind of
//! expression is implemented in the one that suits it, and the others reach it through a temporary.
//! `x = f(&a + 1);` becomes:
//!
//! ```text
//! bb0: _4 = &a;  _3 = <&i32 as Add<i32>>::add(move _4, const 1) -> bb1
//! bb1: _2 = f(move _3) -> bb2
//! bb2: x = move _2
//! ```
//!
//! The builder appends to a current block. After an expression diverges, that is a fresh block with
//! no predecessor, which `simplify` removes.

mod call;
mod closure;
mod const_body;
mod desugar;
mod discriminant;
mod into;
mod matches;
mod place;
mod promote;
mod rvalue;
mod scope;
mod simplify;
mod statement;

use core_check::{Adjustment, Node, TypeckResults};
use core_ir::body::{self as hir, ExprId, LocalId, PatId, PatKind};
use core_ir::mir::*;
use core_ir::{Db, Mutability, Region, Span, Ty, TyKind};
use rustc_hash::FxHashMap;

pub use self::const_body::{ConstContext, build_const_bodies};
use self::scope::{BreakableScope, ScopeId, Scopes};
pub(crate) use self::simplify::simplify_cfg;
use crate::TypeQueries;

/// A body whose types do not determine its MIR.
#[derive(Clone, Copy, Debug)]
pub struct BuildError {
    /// What is missing, as a clause.
    pub reason: &'static str,
    pub span: Span,
}

/// Builds the MIR of `hir`, which has been type-checked without an error.
pub fn build_mir(
    types: &mut TypeQueries<'_>,
    hir: &hir::Body,
    results: &TypeckResults,
) -> Result<ItemMir, BuildError> {
    let mut builder = Builder::new(types, hir, results);
    let root = builder.build_item();
    let mir = builder
        .error
        .map_or(Ok(ItemMir { root, closures: builder.closures, promoted: Vec::new() }), Err)?;
    if cfg!(debug_assertions) {
        crate::validate::validate_mir(builder.db, &mir)?;
    }
    Ok(mir)
}

struct Builder<'a, 'q> {
    db: &'a Db,
    types: &'a mut TypeQueries<'q>,
    hir: &'a hir::Body,
    results: &'a TypeckResults,
    /// Indexed by [`LocalId`].
    variables: Vec<Variable>,
    /// The scope of each temporary that outlives its statement. `None` is the whole program.
    extended_temporaries: FxHashMap<ExprId, Option<ScopeId>>,
    closures: Vec<Option<Body>>,
    error: Option<BuildError>,
    allows_promotion: bool,
    cfg: Cfg,
}

#[derive(Clone, Copy, Default)]
struct Variable {
    is_mutable: bool,
    /// Its local, and the index of the closure whose MIR declares that. In any other it is an upvar.
    declaration: Option<(Local, Option<u32>)>,
    /// Set while the guard of its match arm is lowered.
    ref_for_guard: Option<Local>,
}

/// The state of the one MIR body that is being built.
struct Cfg {
    closure_index: Option<u32>,
    blocks: Vec<BasicBlockData>,
    current: BasicBlock,
    local_decls: Vec<LocalDecl>,
    user_type_annotations: Vec<UserTypeAnnotation>,
    scopes: Scopes,
    breakables: Vec<BreakableScope>,
    return_block: BasicBlock,
    /// The place of each entry of the closure's captures.
    upvar_places: Vec<Place>,
    /// The places of enclosing bodies that the closure matches on, but does not capture whole.
    uncaptured_scrutinees: Vec<(place::PlaceBuilder, Span)>,
    /// The values that destructuring assignments have bound, each with the place it is assigned to.
    destructured_values: Vec<(ExprId, Local)>,
    /// Whether new temporaries belong to a promoted constant.
    is_promoting: bool,
    const_context: Option<ConstContext>,
    /// A block that always runs. Promotion advances it as far as it needs to.
    last_unconditional_block: BasicBlock,
    is_coroutine: bool,
}

impl Cfg {
    fn new(closure_index: Option<u32>, return_ty: Ty, span: Span) -> Self {
        let new_block =
            |kind| BasicBlockData { statements: Vec::new(), terminator: Terminator { kind, span } };
        let mutability = Mutability::Mut;
        Self {
            closure_index,
            blocks: vec![new_block(TerminatorKind::Unreachable), new_block(TerminatorKind::Return)],
            current: START_BLOCK,
            local_decls: vec![LocalDecl { ty: return_ty, mutability, info: LocalInfo::Temp, span }],
            user_type_annotations: Vec::new(),
            scopes: Scopes::default(),
            breakables: Vec::new(),
            return_block: BasicBlock::new(1),
            upvar_places: Vec::new(),
            uncaptured_scrutinees: Vec::new(),
            destructured_values: Vec::new(),
            is_promoting: false,
            const_context: None,
            last_unconditional_block: START_BLOCK,
            is_coroutine: false,
        }
    }
}

/// An expression with some of its adjustments applied.
#[derive(Clone, Copy)]
struct Expr<'a> {
    id: ExprId,
    adjustments: &'a [Adjustment],
}

impl<'a> Expr<'a> {
    /// The last adjustment and its operand.
    fn split_adjustment(self) -> Option<(Adjustment, Self)> {
        let (&last, adjustments) = self.adjustments.split_last()?;
        Some((last, Self { adjustments, ..self }))
    }
}

impl<'a, 'q> Builder<'a, 'q> {
    fn new(types: &'a mut TypeQueries<'q>, hir: &'a hir::Body, results: &'a TypeckResults) -> Self {
        let mut variables = vec![Variable::default(); hir.locals.len()];
        for pat in &hir.pats {
            if let PatKind::Binding { local, is_mut: true, by_ref: None, .. } = pat.kind {
                variables[local.index()].is_mutable = true;
            }
        }
        let span = hir[hir.value].span;
        Self {
            db: types.db,
            types,
            hir,
            results,
            variables,
            extended_temporaries: FxHashMap::default(),
            closures: hir.closures.iter().map(|_| None).collect(),
            error: None,
            allows_promotion: true,
            cfg: Cfg::new(None, results.return_ty, span),
        }
    }

    fn build_item(&mut self) -> Body {
        let hir = self.hir;
        let args = self.declare_args(&hir.params);
        self.cfg.const_context = ConstContext::of_item(self.db, hir.owner);
        if self.db[hir.owner].as_function().is_none() {
            self.extend_temporaries(hir.value, None);
        }
        self.lower_function_body(&hir.params, &args, hir.value);
        self.finish_body(BodyKind::Item, args.len(), Box::default(), hir[hir.value].span)
    }

    fn declare_args(&mut self, params: &[PatId]) -> Vec<Local> {
        params
            .iter()
            .map(|&param| self.new_temp(self.scrutinee_ty(param), self.hir[param].span))
            .collect()
    }

    /// Binds each of `params` to the corresponding local of `args`, and returns `value`.
    fn lower_function_body(&mut self, params: &[PatId], args: &[Local], value: ExprId) {
        let span = self.hir[value].span;
        self.in_temporary_scope(span, |this| {
            // The environment is dropped after the other arguments.
            if this.cfg.closure_index.is_some() {
                this.schedule_value_drop(this.innermost_scope(), CAPTURE_STRUCT_LOCAL);
            }
            if let hir::ExprKind::Async { origin, .. } = this.hir[value].kind
                && origin != hir::AsyncOrigin::Block
            {
                let coroutine = this.lower_closure(value, params, args);
                return this.push_assign(RETURN_PLACE.into(), coroutine, span);
            }
            for (&param, &arg) in params.iter().zip(args) {
                this.bind_parameter(param, arg);
            }
            this.in_temporary_scope(span, |this| {
                this.lower_into(RETURN_PLACE.into(), this.expr(value))
            });
        });
        self.goto(self.cfg.return_block, span);
        self.cfg.blocks[self.cfg.return_block.index()].terminator.span = scope::end_point(span);
    }

    fn finish_body(
        &mut self,
        kind: BodyKind,
        arg_count: usize,
        upvars: Box<[Upvar]>,
        span: Span,
    ) -> Body {
        Body {
            owner: self.hir.owner,
            kind,
            basic_blocks: simplify_cfg(std::mem::take(&mut self.cfg.blocks)),
            local_decls: std::mem::take(&mut self.cfg.local_decls),
            arg_count,
            upvars,
            user_type_annotations: std::mem::take(&mut self.cfg.user_type_annotations),
            span,
        }
    }

    /// The expression `id` with all its adjustments.
    fn expr(&self, id: ExprId) -> Expr<'a> {
        Expr { id, adjustments: self.results.expr_adjustments(id) }
    }

    fn expr_ty(&self, expr: Expr<'_>) -> Ty {
        expr.adjustments.last().map_or(self.results.expr_types[expr.id.index()], |it| it.target)
    }

    /// The adjustment of a block has the span of its innermost tail expression.
    fn expr_span(&self, expr: Expr<'_>) -> Span {
        let mut id = expr.id;
        while !expr.adjustments.is_empty()
            && let hir::ExprKind::Block(block) = &self.hir[id].kind
            && let Some(tail) = block.tail
        {
            id = tail;
        }
        self.hir[id].span
    }

    /// The type that the pattern `id` is matched against, before its implicit dereferences.
    fn scrutinee_ty(&self, id: PatId) -> Ty {
        let first_reference = self.results.pat_adjustments.get(&id).and_then(|it| it.first());
        first_reference.copied().unwrap_or(self.results.pat_types[id.index()])
    }

    fn ref_ty(&self, pointee: Ty, mutability: Mutability) -> Ty {
        self.db.ty(TyKind::Ref(Region::ERASED, pointee, mutability))
    }

    fn user_type_of(&mut self, node: Node) -> Option<UserTypeAnnotationIndex> {
        let user_ty = *self.results.user_types.get(&node)?;
        Some(self.add_annotation(user_ty, node.span(self.hir)))
    }

    /// The type annotation of the `let` or the closure parameter whose root pattern is `pattern`.
    fn declared_type_of(&mut self, pattern: PatId) -> Option<UserTypeAnnotationIndex> {
        let ty = *self.results.declared_types.get(&pattern)?;
        Some(self.add_annotation(UserType::Ty(ty), self.hir[pattern].span))
    }

    fn add_annotation(&mut self, user_ty: UserType, span: Span) -> UserTypeAnnotationIndex {
        self.cfg.user_type_annotations.push(UserTypeAnnotation { user_ty, span });
        UserTypeAnnotationIndex::new(self.cfg.user_type_annotations.len() - 1)
    }

    fn ascribe(&mut self, place: Place, node: Node, ascription: Ascription) {
        if let Some(annotation) = self.user_type_of(node) {
            self.push(
                StatementKind::AscribeUserType(place, annotation, ascription),
                node.span(self.hir),
            );
        }
    }

    fn ascribe_declared_type(&mut self, place: Place, pattern: PatId, ascription: Ascription) {
        if let Some(annotation) = self.declared_type_of(pattern) {
            self.push(
                StatementKind::AscribeUserType(place, annotation, ascription),
                self.hir[pattern].span,
            );
        }
    }

    /// Records that the body cannot be built. Lowering continues, and its result is discarded.
    fn fail(&mut self, reason: &'static str, span: Span) {
        self.error.get_or_insert(BuildError { reason, span });
    }

    fn new_local(&mut self, ty: Ty, info: LocalInfo, span: Span) -> Local {
        self.cfg.local_decls.push(LocalDecl { ty, mutability: Mutability::Mut, info, span });
        Local::new(self.cfg.local_decls.len() - 1)
    }

    /// A temporary that is never borrowed, and so needs no storage statements.
    fn new_temp(&mut self, ty: Ty, span: Span) -> Local {
        self.new_local(ty, LocalInfo::Temp, span)
    }

    fn assign_temp(&mut self, ty: Ty, rvalue: Rvalue, span: Span) -> Local {
        let temp = self.new_temp(ty, span);
        self.push_assign(temp.into(), rvalue, span);
        temp
    }

    fn variable_decl(&self, id: LocalId) -> LocalDecl {
        let is_mutable = self.variables[id.index()].is_mutable;
        LocalDecl {
            ty: self.results.local_types[id.index()],
            mutability: if is_mutable { Mutability::Mut } else { Mutability::Not },
            info: LocalInfo::User { name: self.hir[id].name },
            span: self.hir[id].span,
        }
    }

    fn new_block(&mut self) -> BasicBlock {
        let terminator =
            Terminator { kind: TerminatorKind::Unreachable, span: self.cfg.local_decls[0].span };
        self.cfg.blocks.push(BasicBlockData { statements: Vec::new(), terminator });
        BasicBlock::new(self.cfg.blocks.len() - 1)
    }

    fn push(&mut self, kind: StatementKind, span: Span) {
        self.cfg.blocks[self.cfg.current.index()].statements.push(Statement { kind, span });
    }

    fn push_assign(&mut self, place: Place, rvalue: Rvalue, span: Span) {
        self.push(StatementKind::Assign(place, rvalue), span);
    }

    fn push_assign_unit(&mut self, place: Place, span: Span) {
        self.push_assign(place, Rvalue::Use(constant(ConstValue::ZeroSized, Ty::UNIT, span)), span);
    }

    /// Ends the current block with `terminator(next)`, and continues in the new block `next`.
    fn terminate_with(
        &mut self,
        span: Span,
        terminator: impl FnOnce(BasicBlock) -> TerminatorKind,
    ) {
        let next = self.new_block();
        let current = std::mem::replace(&mut self.cfg.current, next);
        self.cfg.blocks[current.index()].terminator = Terminator { kind: terminator(next), span };
    }

    /// Jumps to `target`, and continues there.
    fn goto(&mut self, target: BasicBlock, span: Span) {
        self.goto_and_continue_in(target, target, span);
    }

    fn goto_and_continue_in(&mut self, target: BasicBlock, next: BasicBlock, span: Span) {
        let current = std::mem::replace(&mut self.cfg.current, next);
        self.cfg.blocks[current.index()].terminator =
            Terminator { kind: TerminatorKind::Goto { target }, span };
    }

    fn diverge(&mut self, span: Span) {
        self.terminate_with(span, |_| TerminatorKind::Unreachable);
    }

    /// Continues in a new block if `discriminant` equals `value`, and else jumps to `otherwise`.
    fn switch(&mut self, discriminant: Operand, value: u128, otherwise: BasicBlock, span: Span) {
        self.terminate_with(span, |target| TerminatorKind::SwitchInt {
            discriminant,
            targets: SwitchTargets::static_if(value, target, otherwise),
        });
    }
}

fn constant(value: ConstValue, ty: Ty, span: Span) -> Operand {
    Operand::Constant(ConstOperand { value, ty, user_ty: None, span })
}
