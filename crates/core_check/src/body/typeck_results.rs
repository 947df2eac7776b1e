//! The results of type checking one body.

use core_ir::body::{Body, ExprId, LocalId, PatId};
use core_ir::mir::UserType;
use core_ir::{
    AliasTy, Db, DefId, Diagnostic, GenericArgs, Mutability, Predicate, Span, Symbol, Ty, TyKind,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The types and resolutions of a body. After writeback they contain no inference variables and no
/// free regions.
#[derive(Debug)]
pub struct TypeckResults {
    /// The type of the return place, with hidden types substituted. For an `async fn` it is the
    /// coroutine, and for a constant its type.
    pub return_ty: Ty,
    /// The type of each expression, before adjustments.
    pub expr_types: Vec<Ty>,
    /// The type that each pattern matches, after the dereferences in `pat_adjustments`.
    pub pat_types: Vec<Ty>,
    pub local_types: Vec<Ty>,
    pub adjustments: FxHashMap<ExprId, Adjustments>,
    /// The item that each method call, path and struct expression or pattern resolves to. For a
    /// call through the `Fn` or `AsyncFn` traits, the method of that trait.
    pub callees: FxHashMap<Node, Callee>,
    /// The annotations that constrain regions, which they keep: of a cast, a closure's return type,
    /// a method call, and the path of an expression or a pattern.
    pub user_types: FxHashMap<Node, UserType>,
    /// The same for the root pattern of a `let` or a closure parameter.
    pub declared_types: FxHashMap<PatId, Ty>,
    /// The operators, dereferences and index expressions that call a trait method.
    pub overloaded: FxHashMap<ExprId, Overloaded>,
    /// The field index of each field access.
    pub field_indices: FxHashMap<ExprId, u32>,
    /// The container of each `offset_of!`, and the index of each field in the previous one.
    pub offset_of_data: FxHashMap<ExprId, (Ty, Vec<u32>)>,
    /// The reference types that each pattern implicitly dereferences, outermost first.
    pub pat_adjustments: FxHashMap<PatId, SmallVec<Ty, 1>>,
    /// The bindings that borrow, by `ref` or by the default binding mode. All others move or copy.
    pub by_ref_bindings: FxHashMap<PatId, Mutability>,
    /// The captures of each closure and `async` block, by its index.
    pub captures: Vec<Box<[Capture]>>,
    /// Each use of an opaque type that the body may define, with its hidden type.
    pub hidden_types: Vec<(AliasTy, Ty)>,
    /// Goals that depend on another body of this crate, to be proved once bodies can be queried.
    pub deferred_goals: Vec<(Predicate, Span)>,
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) type Adjustments = SmallVec<Adjustment, 2>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Node {
    Expr(ExprId),
    Pat(PatId),
}

impl Node {
    pub fn span(self, body: &Body) -> Span {
        match self {
            Self::Expr(id) => body[id].span,
            Self::Pat(id) => body[id].span,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Callee {
    pub def: DefId,
    pub args: GenericArgs,
}

/// How an overloaded operator takes its operands.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Overloaded {
    /// Arithmetic and the unary operators. A compound assignment borrows its place.
    ByValue,
    /// Comparisons.
    ByRef,
    /// `*` and `[]`, which borrow their base as mutably as their result is used.
    Place,
}

/// An implicit conversion of an expression to the type `target`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Adjustment {
    pub kind: Adjust,
    pub target: Ty,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Adjust {
    NeverToAny,
    /// A built-in dereference of a reference, a raw pointer or a `Box`.
    Deref,
    /// Through `Deref`, or `DerefMut` if the result is used mutably.
    OverloadedDeref,
    Borrow(Mutability),
    RawBorrow(Mutability),
    /// Unsizing, or a coercion between kinds of pointers or functions.
    Pointer,
}

/// A place that a closure or an `async` block captures.
#[derive(Clone, Debug)]
pub struct Capture {
    pub local: LocalId,
    /// The path from `local` to the captured place.
    pub projections: Box<[CaptureProjection]>,
    /// The type of the capture itself: a reference, unless it is by value.
    pub ty: Ty,
    pub by_ref: Option<Mutability>,
    /// The use that determined the capture kind.
    pub span: Span,
}

impl Capture {
    /// Whether this capture of the future of an async closure borrows from the closure itself, which
    /// has the captures `closure`. The pointee of a shared reference outlives the closure.
    pub fn is_lent_by(&self, closure: &[Self]) -> bool {
        let is_ancestor = |it: &&Self| {
            let mut pairs = it.projections.iter().zip(&self.projections);
            it.local == self.local && pairs.all(|(own, other)| own == other)
        };
        closure.iter().find(is_ancestor).is_some_and(|parent| match self.by_ref {
            Some(Mutability::Mut) => true,
            Some(Mutability::Not) => {
                parent.by_ref.is_none() && !self.projections.contains(&CaptureProjection::Deref)
            }
            None => false,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CaptureProjection {
    Deref,
    /// The index and the type of a field.
    Field(u32, Ty),
}

impl Default for TypeckResults {
    fn default() -> Self {
        Self {
            return_ty: Ty::UNIT,
            expr_types: Default::default(),
            pat_types: Default::default(),
            local_types: Default::default(),
            adjustments: Default::default(),
            callees: Default::default(),
            user_types: Default::default(),
            declared_types: Default::default(),
            overloaded: Default::default(),
            field_indices: Default::default(),
            pat_adjustments: Default::default(),
            offset_of_data: Default::default(),
            by_ref_bindings: Default::default(),
            captures: Default::default(),
            hidden_types: Default::default(),
            deferred_goals: Default::default(),
            diagnostics: Default::default(),
        }
    }
}

impl TypeckResults {
    pub(super) fn for_body(body: &Body) -> Self {
        Self {
            expr_types: vec![Ty::UNIT; body.exprs.len()],
            pat_types: vec![Ty::UNIT; body.pats.len()],
            local_types: vec![Ty::UNIT; body.locals.len()],
            captures: vec![Box::default(); body.closures.len()],
            ..Self::default()
        }
    }

    /// Why the first expression of unknown type has no known one.
    pub fn find_unknown_reason(&self, db: &Db) -> Option<Symbol> {
        self.expr_types.iter().find_map(|&ty| match db[ty] {
            TyKind::Unknown(reason) => Some(reason),
            _ => None,
        })
    }

    pub fn expr_adjustments(&self, expr: ExprId) -> &[Adjustment] {
        self.adjustments.get(&expr).map_or(&[], |steps| steps)
    }

    /// The type of `expr` after its adjustments.
    pub fn expr_ty_adjusted(&self, expr: ExprId) -> Ty {
        self.expr_adjustments(expr).last().map_or(self.expr_types[expr.index()], |step| step.target)
    }
}
