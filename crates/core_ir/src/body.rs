//! The body of a function, a constant, a static or a discriminant, ready for type inference.
//!
//! Macros are expanded, `cfg` is applied, and all names except type-dependent ones are resolved.
//! Types keep their named lifetimes, which type inference erases and the borrow checker enforces.
//! Each `_` or omitted argument is an inference variable whose id is an index into
//! `Body::infer_var_spans`.

use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::{
    Binder, Const, DefId, Diagnostic, Edition, FloatTy, GenericArgs, IntTy, List, Mutability,
    Region, Span, Symbol, Ty,
};

#[derive(Debug)]
pub struct Body {
    pub owner: DefId,
    /// The parameters of a function, including `self`.
    pub params: Box<[PatId]>,
    /// For an `async fn`, an [`ExprKind::Async`] around its block.
    pub value: ExprId,
    /// The span of a function's return type.
    pub return_type_span: Option<Span>,
    pub exprs: Vec<Expr>,
    pub pats: Vec<Pat>,
    pub locals: Vec<Local>,
    /// For each inference variable, the span of its `_` or of the path that omits the argument.
    pub infer_var_spans: Vec<Span>,
    /// The closures and `async` blocks, by [`ClosureId::index`](crate::ClosureId::index).
    pub closures: Vec<ExprId>,
    /// The anonymous constants in the body, which are late items with bodies of their own.
    pub anon_consts: Vec<DefId>,
    /// The sets of traits in scope, shared between the bodies of a module.
    pub trait_scopes: Vec<Arc<[DefId]>>,
    /// The blocks, `if`s, closures and calls expanded from a macro of another edition, sorted by id.
    pub editions: Vec<(ExprId, Edition)>,
    /// The format string of each [`ExprKind::FormatArgs`], with its escapes resolved, sorted by id.
    pub format_strings: Vec<(ExprId, Box<str>)>,
    /// Lowering errors. Each has a corresponding `Error` node or unknown type.
    pub diagnostics: Vec<Diagnostic>,
}

impl Body {
    /// The edition that determines temporary scopes and captures for the block, `if` or closure
    /// `id`.
    pub fn edition_of(&self, db: &crate::Db, id: ExprId) -> Edition {
        let found = self.editions.binary_search_by_key(&id, |entry| entry.0);
        found.map_or(db[self.owner.krate()].edition, |position| self.editions[position].1)
    }
}

macro_rules! arena_id {
    ($($(#[$doc:meta])* $name:ident => $table:ident: $value:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
        pub struct $name(pub u32);

        impl $name {
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Body {
            type Output = $value;

            fn index(&self, id: $name) -> &$value {
                &self.$table[id.index()]
            }
        }
    )*};
}

arena_id! {
    ExprId => exprs: Expr;
    PatId => pats: Pat;
    /// A local variable. The alternatives of an or-pattern bind the same local.
    LocalId => locals: Local;
    TraitScope => trait_scopes: Arc<[DefId]>;
}

#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub name: Symbol,
    pub span: Span,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Literal(Literal),
    Path(Path),
    Call {
        callee: ExprId,
        args: Box<[ExprId]>,
    },
    MethodCall {
        receiver: ExprId,
        method: Box<PathSegment>,
        args: Box<[ExprId]>,
    },
    Field {
        base: ExprId,
        name: Symbol,
        name_span: Span,
    },
    Index {
        base: ExprId,
        index: ExprId,
    },
    Deref(ExprId),
    Unary(UnaryOp, ExprId),
    Binary(SpannedBinaryOp, ExprId, ExprId),
    Logical(LogicalOp, ExprId, ExprId),
    Assign {
        place: ExprId,
        value: ExprId,
    },
    /// The destructuring assignment `(a, b) = value`. Its assignees are [`PatKind::Place`]
    /// patterns.
    Destructure {
        pattern: PatId,
        value: ExprId,
    },
    CompoundAssign(SpannedBinaryOp, ExprId, ExprId),
    Borrow(Mutability, ExprId),
    RawBorrow(Mutability, ExprId),
    Cast(ExprId, UserType),
    Tuple(Box<[ExprId]>),
    Array(Box<[ExprId]>),
    Repeat(ExprId, Const),
    Struct(Box<StructExpr>),
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        is_inclusive: bool,
    },
    /// Plain, labelled or `unsafe`.
    Block(Box<Block>),
    /// `const { .. }`
    Const(ExprId),
    If {
        condition: ExprId,
        then_branch: ExprId,
        else_branch: Option<ExprId>,
    },
    /// A `let` in a condition or a match guard.
    Let {
        pattern: PatId,
        value: ExprId,
    },
    Match {
        scrutinee: ExprId,
        arms: Box<[Arm]>,
    },
    Loop(ExprId),
    While {
        condition: ExprId,
        body: ExprId,
    },
    For {
        pattern: PatId,
        iterable: ExprId,
        body: ExprId,
    },
    /// The target is a loop or a labelled block.
    Break {
        target: ExprId,
        value: Option<ExprId>,
    },
    Continue {
        target: ExprId,
    },
    Return(Option<ExprId>),
    /// `?`
    Try(ExprId),
    Await(ExprId),
    Closure(Box<Closure>),
    Async {
        index: u32,
        capture: CaptureBy,
        origin: AsyncOrigin,
        body: ExprId,
    },
    /// `format_args!`, which borrows each argument.
    FormatArgs(Box<[FormatArg]>),
    OffsetOf(UserType, Box<[Symbol]>),
    Asm {
        operands: Box<[AsmOperand]>,
        diverges: bool,
    },
    /// An expression for which an error has been reported.
    Error,
}

/// A user-written type and its span.
#[derive(Clone, Copy, Debug)]
pub struct UserType {
    pub ty: Ty,
    pub span: Span,
}

/// A binary operator and its span.
#[derive(Clone, Copy, Debug)]
pub struct SpannedBinaryOp {
    pub op: BinaryOp,
    pub span: Span,
}

/// The value of a literal, with its escapes resolved. A number has the type of its suffix, if any.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Literal {
    Bool(bool),
    Char(char),
    Byte(u8),
    Int(u128, Option<IntTy>),
    /// The digits as written, with any underscores. Their rounding depends on the inferred type.
    Float(Symbol, Option<FloatTy>),
    Str(Arc<str>),
    ByteStr(Arc<[u8]>),
    /// The bytes before the terminating nul.
    CStr(Arc<[u8]>),
}

/// An operand of `asm!`. `inout input => output` is an `In` and an `Out`, and `_` is omitted.
#[derive(Clone, Copy, Debug)]
pub enum AsmOperand {
    In(ExprId),
    Out(ExprId),
    InOut(ExprId),
    /// A block that the assembly may jump to.
    Label(ExprId),
    /// A `const` or `sym` operand, which is not evaluated at run time.
    Const(ExprId),
}

impl AsmOperand {
    pub fn expr(self) -> ExprId {
        let (Self::In(id) | Self::Out(id) | Self::InOut(id) | Self::Label(id) | Self::Const(id)) =
            self;
        id
    }
}

/// The resolution of a path in an expression or a pattern.
#[derive(Debug)]
pub enum Path {
    Local(LocalId),
    /// A function, constant, static, struct, variant or trait-qualified associated item, with all
    /// its generic arguments.
    Item(DefId, GenericArgs),
    /// A const parameter and its type.
    ConstParam(Const, Ty),
    /// `Self` as a constructor. In a struct expression or pattern, also a type alias or an
    /// associated type.
    Type(Ty),
    /// `Type::name`: a variant or an associated item, resolved during type checking.
    TypeRelative(Ty, Box<PathSegment>),
    Error,
}

/// A path segment or method name whose resolution depends on a type.
#[derive(Debug)]
pub struct PathSegment {
    pub name: Symbol,
    pub span: Span,
    /// `None` without a turbofish.
    pub args: Option<Box<[UserGenericArg]>>,
    pub traits: TraitScope,
    /// The edition of `name`, which determines how `array.into_iter()` resolves.
    pub edition: Edition,
}

/// A generic argument that has not been matched with a parameter yet.
#[derive(Clone, Copy, Debug)]
pub enum UserGenericArg {
    Lifetime(Region),
    Type(UserType),
    /// A const argument. A value does not have its parameter's type yet.
    Const(Const),
    /// `_`
    Inferred,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnaryOp {
    Neg,
    Not,
}

/// `&&` or `||`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LogicalOp {
    And,
    Or,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Debug)]
pub struct StructExpr {
    pub path: Path,
    pub fields: Box<[NamedField<ExprId>]>,
    pub base: Option<ExprId>,
}

/// A field of a struct expression or pattern.
#[derive(Clone, Copy, Debug)]
pub struct NamedField<T> {
    pub name: Symbol,
    pub span: Span,
    pub value: T,
}

#[derive(Debug)]
pub struct Block {
    pub statements: Box<[Statement]>,
    pub tail: Option<ExprId>,
    pub is_labelled: bool,
    pub is_unsafe: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Statement {
    Let {
        pattern: PatId,
        ty: Option<UserType>,
        value: Option<ExprId>,
        else_branch: Option<ExprId>,
        /// `super let`, whose variables live as long as a temporary in place of the block would.
        is_super: bool,
    },
    /// An expression with a trailing semicolon.
    Semi(ExprId),
    /// A block-like expression without a semicolon, whose type must be `()`.
    Expr(ExprId),
}

#[derive(Clone, Copy, Debug)]
pub struct Arm {
    pub pattern: PatId,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

#[derive(Debug)]
pub struct Closure {
    pub index: u32,
    pub capture: CaptureBy,
    pub params: Box<[PatId]>,
    /// The parameter types followed by the return type, with an inference variable for each omitted
    /// one. Binds the lifetimes that are elided in the parameter types or declared by `for<..>`.
    pub signature: Binder<List<Ty>>,
    /// If `true`, `body` is an [`ExprKind::Async`], and the declared return type is the output of
    /// its future.
    pub is_async: bool,
    pub body: ExprId,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CaptureBy {
    /// Captures each place in the least restrictive mode that its uses allow.
    Ref,
    /// `move`
    Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AsyncOrigin {
    Block,
    /// The body of an `async fn`, which owns all the function's arguments.
    Function,
    /// The body of an async closure, which owns all the closure's arguments.
    Closure,
}

#[derive(Debug)]
pub struct FormatArg {
    pub value: ExprId,
    /// `None` for a positional argument.
    pub name: Option<Symbol>,
    /// The formatting traits that the format string requires of `value`.
    pub traits: Box<[DefId]>,
    /// Whether `value` is used as a width or a precision.
    pub is_count: bool,
}

#[derive(Debug)]
pub struct Pat {
    pub kind: PatKind,
    pub span: Span,
    /// For a binding or a reference pattern from a macro expansion, the edition of the macro.
    pub edition: Edition,
}

#[derive(Debug)]
pub enum PatKind {
    Wildcard,
    Binding {
        local: LocalId,
        by_ref: Option<Mutability>,
        is_mut: bool,
        subpattern: Option<PatId>,
    },
    /// A unit struct or variant, or a constant.
    Path(Path),
    /// `rest` is the number of fields before the `..`.
    TupleStruct {
        path: Path,
        fields: Box<[PatId]>,
        rest: Option<u32>,
    },
    Tuple {
        fields: Box<[PatId]>,
        rest: Option<u32>,
    },
    Struct {
        path: Path,
        fields: Box<[NamedField<PatId>]>,
        has_rest: bool,
    },
    /// A bare `..` is a wildcard in `rest`.
    Slice {
        before: Box<[PatId]>,
        rest: Option<PatId>,
        after: Box<[PatId]>,
    },
    Ref(Mutability, PatId),
    /// `box pattern`
    Box(PatId),
    Or(Box<[PatId]>),
    /// A literal, possibly negated.
    Literal(ExprId),
    /// The endpoints are literals or paths.
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        is_inclusive: bool,
    },
    /// A place that a destructuring assignment writes to.
    Place(ExprId),
    Error,
}

impl PatKind {
    /// The direct subpatterns, in source order.
    pub fn subpatterns(&self) -> SmallVec<PatId, 4> {
        match self {
            Self::Binding { subpattern, .. } => subpattern.iter().copied().collect(),
            Self::TupleStruct { fields, .. } | Self::Tuple { fields, .. } | Self::Or(fields) => {
                SmallVec::from(&fields[..])
            }
            Self::Struct { fields, .. } => fields.iter().map(|field| field.value).collect(),
            Self::Slice { before, rest, after } => {
                before.iter().chain(rest).chain(after).copied().collect()
            }
            &Self::Ref(_, inner) | &Self::Box(inner) => SmallVec::from([inner]),
            Self::Wildcard
            | Self::Path(_)
            | Self::Literal(_)
            | Self::Range { .. }
            | Self::Place(_)
            | Self::Error => SmallVec::new(),
        }
    }
}

/// The locals that a coroutine saves across its `.await` points, with their types.
pub type CoroutineWitness = Arc<[(Ty, SavedLocalInfo)]>;

/// Diagnostic information about a local that is live across an `.await`.
#[derive(Clone, Copy, Debug)]
pub struct SavedLocalInfo {
    /// `None` for a temporary.
    pub name: Option<Symbol>,
    pub span: Span,
    /// The first `.await` at which the local is live.
    pub await_span: Span,
}

impl SavedLocalInfo {
    /// A noun phrase for the local, for use in a message.
    pub fn describe(&self, db: &crate::Db) -> String {
        self.name.map_or_else(|| "a temporary".to_owned(), |name| format!("`{}`", &db[name]))
    }
}

/// Lowers the bodies of one crate on demand, on any thread.
pub trait BodySource: Send + Sync {
    /// `None` if `owner` has no body.
    fn body(&self, db: &crate::Db, owner: DefId) -> Option<Arc<Body>>;

    /// The items that the `#[define_opaque(..)]` of `owner` names.
    fn define_opaque_targets(&self, db: &crate::Db, owner: DefId) -> Box<[DefId]>;

    /// Errors in the syntax of `def` that its lowered signature does not represent.
    fn validate_item_syntax(&self, db: &crate::Db, def: DefId) -> Vec<Diagnostic>;

    /// The spans of the types in the header of `def`: a function's inputs followed by its output,
    /// an impl's self type, or the single type of any other item.
    fn type_spans(&self, db: &crate::Db, def: DefId) -> Vec<Span>;
}
