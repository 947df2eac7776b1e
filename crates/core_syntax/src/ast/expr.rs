//! Expressions and statements.

use core_ir::{Symbol, Symbols};

use super::{GenericArgList, GenericParamList, Item, MacroCall, Param, Pat, Path, Type};
use super::{node_enum, nodes};
use crate::{Node, SyntaxKind, T, Token};

node_enum! {
    /// An expression.
    Expr {
        Path(PathExpr),
        Literal(Literal),
        Call(CallExpr),
        MethodCall(MethodCallExpr),
        Field(FieldExpr),
        Binary(BinaryExpr),
        Prefix(PrefixExpr),
        Ref(RefExpr),
        Block(BlockExpr),
        If(IfExpr),
        Let(LetExpr),
        Match(MatchExpr),
        Loop(LoopExpr),
        While(WhileExpr),
        For(ForExpr),
        Break(BreakExpr),
        Continue(ContinueExpr),
        Return(ReturnExpr),
        Closure(ClosureExpr),
        Cast(CastExpr),
        Index(IndexExpr),
        Range(RangeExpr),
        Try(TryExpr),
        Await(AwaitExpr),
        Tuple(TupleExpr),
        Array(ArrayExpr),
        Record(RecordExpr),
        Paren(ParenExpr),
        Macro(MacroExpr),
        Underscore(UnderscoreExpr),
        FormatArgs(FormatArgsExpr),
        OffsetOf(OffsetOfExpr),
        Asm(AsmExpr),
        Become(BecomeExpr),
        Yield(YieldExpr),
        Yeet(YeetExpr),
    }
}

node_enum! {
    /// A statement. A macro call in statement position is an `Expr` that contains an
    /// [`Expr::Macro`].
    Stmt {
        Let(LetStmt),
        Expr(ExprStmt),
        Item(Item),
    }
}

nodes! {
    /// The output of a macro in statement position.
    StmtList = STMT_LIST { statements: children(Stmt), tail: child(Expr), }
    LetStmt = LET_STMT {
        pat: child(Pat),
        ty: child(Type),
        value: child(Expr),
        else_block: within(LET_ELSE, BlockExpr),
    }
    /// An expression that is not last, or has a semicolon. Its attributes are on the expression.
    ExprStmt = EXPR_STMT { expr: child(Expr), }

    PathExpr = PATH_EXPR { path: child(Path), }
    Literal = LITERAL {}
    CallExpr = CALL_EXPR { callee: child(Expr), args: all_within(ARG_LIST, Expr), }
    MethodCallExpr = METHOD_CALL_EXPR {
        receiver: child(Expr),
        name: child_token(NAME_REF),
        generic_args: child(GenericArgList),
        args: all_within(ARG_LIST, Expr),
    }
    FieldExpr = FIELD_EXPR { base: child(Expr), name: child(FieldName), }
    /// An identifier or a tuple index.
    FieldName = NAME_REF {}
    /// An operator between two operands, assignments included.
    BinaryExpr = BIN_EXPR { left: child(Expr), right: nth(Expr, 1), }
    PrefixExpr = PREFIX_EXPR { operand: child(Expr), }
    RefExpr = REF_EXPR {
        is_mut: has(T![mut]),
        is_raw: has_contextual(T![raw]),
        operand: child(Expr),
    }
    BlockExpr = BLOCK_EXPR {
        label: child(Label),
        statements: children(Stmt),
        tail: child(Expr),
    }
    Label = LABEL { name: child_token(LIFETIME), }
    IfExpr = IF_EXPR {
        condition: child(Expr),
        then_branch: nth(Expr, 1),
        else_branch: nth(Expr, 2),
    }
    LetExpr = LET_EXPR { pat: child(Pat), value: child(Expr), }
    MatchExpr = MATCH_EXPR { scrutinee: child(Expr), arms: all_within(MATCH_ARM_LIST, MatchArm), }
    MatchArm = MATCH_ARM { pat: child(Pat), guard: within(MATCH_GUARD, Expr), body: child(Expr), }
    LoopExpr = LOOP_EXPR { label: child(Label), body: child(Expr), }
    WhileExpr = WHILE_EXPR { label: child(Label), condition: child(Expr), body: nth(Expr, 1), }
    ForExpr = FOR_EXPR {
        label: child(Label),
        pat: child(Pat),
        iterable: child(Expr),
        body: nth(Expr, 1),
    }
    BreakExpr = BREAK_EXPR { label: child_token(LIFETIME), value: child(Expr), }
    ContinueExpr = CONTINUE_EXPR { label: child_token(LIFETIME), }
    ReturnExpr = RETURN_EXPR { value: child(Expr), }
    ClosureExpr = CLOSURE_EXPR {
        binder: within(FOR_BINDER, GenericParamList),
        params: all_within(PARAM_LIST, Param),
        return_type: within(RET_TYPE, Type),
        body: child(Expr),
        is_async: has(T![async]),
        is_move: has(T![move]),
        is_static: has(T![static]),
    }
    CastExpr = CAST_EXPR { operand: child(Expr), ty: child(Type), }
    IndexExpr = INDEX_EXPR { base: child(Expr), index: nth(Expr, 1), }
    RangeExpr = RANGE_EXPR { start: before(T![.], Expr), end: after(T![.], Expr), }
    TryExpr = TRY_EXPR { operand: child(Expr), }
    AwaitExpr = AWAIT_EXPR { operand: child(Expr), }
    TupleExpr = TUPLE_EXPR { fields: children(Expr), }
    ArrayExpr = ARRAY_EXPR {
        /// The elements, or `value` and `length` for `[value; length]`.
        elements: children(Expr),
        is_repeat: has(T![;]),
    }
    RecordExpr = RECORD_EXPR {
        path: child(Path),
        fields: all_within(RECORD_EXPR_FIELD_LIST, RecordExprField),
        /// The expression after `..`.
        base: within(RECORD_EXPR_FIELD_LIST, Expr),
    }
    RecordExprField = RECORD_EXPR_FIELD {
        /// `None` for shorthand, where the value is a path that names the field.
        name: child(FieldName),
        value: child(Expr),
    }
    ParenExpr = PAREN_EXPR { inner: child(Expr), }
    MacroExpr = MACRO_EXPR { call: child(MacroCall), }
    UnderscoreExpr = UNDERSCORE_EXPR {}
    /// What `format_args!` expands to. It borrows each argument once.
    FormatArgsExpr = FORMAT_ARGS_EXPR { args: children(FormatArg), }
    /// An explicit or implicitly captured format argument, with its uses in the format string.
    FormatArg = FORMAT_ARGS_ARG {}
    /// What `offset_of!` expands to.
    OffsetOfExpr = OFFSET_OF_EXPR { ty: child(Type), fields: children(FieldName), }
    /// What `asm!` expands to.
    AsmExpr = ASM_EXPR {}
    BecomeExpr = BECOME_EXPR { call: child(Expr), }
    YieldExpr = YIELD_EXPR { value: child(Expr), }
    YeetExpr = YEET_EXPR { value: child(Expr), }
}

/// The keyword before a block.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BlockKind {
    Plain,
    Unsafe,
    Const,
    Async,
    Gen,
    Try,
}

impl<'t> BlockExpr<'t> {
    /// The kind of block, by its modifier keyword.
    pub fn kind(self) -> BlockKind {
        match self.keywords().next() {
            Some(T![unsafe]) => BlockKind::Unsafe,
            Some(T![const]) => BlockKind::Const,
            Some(T![async]) if !self.keywords().any(|kind| kind == T![gen]) => BlockKind::Async,
            Some(T![async] | T![gen]) => BlockKind::Gen,
            _ if self.0.child_of_kind(SyntaxKind::TRY_BLOCK_MODIFIER).is_some() => BlockKind::Try,
            _ => BlockKind::Plain,
        }
    }

    /// Whether it is `async move` or `gen move`.
    pub fn is_move(self) -> bool {
        self.keywords().any(|kind| kind == T![move])
    }

    fn keywords(self) -> impl Iterator<Item = SyntaxKind> + 't {
        let tokens = self.0.direct_tokens().take_while(|token| token.kind != T!['{']);
        tokens.filter(|token| token.is_ident()).map(|token| token.kind)
    }
}

impl MacroExpr<'_> {
    /// Whether the macro expands to statements, given that it is the last child of `list` and has
    /// no semicolon. Before a block's closing brace, only `name! { .. }` does.
    pub fn expands_to_statements_in(self, list: Node<'_>) -> bool {
        list.kind() != SyntaxKind::BLOCK_EXPR
            || self.call().is_none_or(MacroCall::is_braced)
            || self.0.is_fragment()
    }
}

impl ExprStmt<'_> {
    /// Whether it ends in `;`.
    pub fn has_semicolon(self) -> bool {
        self.0.operator() == T![;]
    }
}

impl Literal<'_> {
    /// The token: see [`Token::value`].
    pub fn token(self) -> Token {
        *self.0.raw_tokens().last().expect("a literal node has a token")
    }
}

impl FieldName<'_> {
    /// The name, or the digits of the index. The `0.1` of `x.0.1` is one token but two names.
    pub fn symbol(self, symbols: &Symbols) -> Symbol {
        let token = self.0.first_token().expect("a name node has a token");
        let halves = (token.kind == SyntaxKind::FLOAT_NUMBER).then(|| &symbols[token.symbol]);
        match halves.and_then(|text| text.split_once('.')) {
            Some((_, second)) if self.0.operator() == token.kind => symbols.intern(second),
            Some((first, _)) => symbols.intern(first),
            None => token.symbol,
        }
    }
}

impl ClosureExpr<'_> {
    /// Whether it has the modifier `const`, which at the start of a statement is outside its node.
    pub fn is_const(self) -> bool {
        self.0.token(T![const]).is_some()
            || matches!(self.0.tokens_before(), [.., separator, last]
                if last.kind == T![const] && matches!(separator.kind, T!['{'] | T!['}'] | T![;]))
    }
}

impl BinaryExpr<'_> {
    /// The whole operator, such as `T![+]`, `T![&&]`, `T![=]` or `T![<<=]`.
    pub fn operator(self) -> SyntaxKind {
        self.0.operator()
    }

    /// The span of the operator's first token.
    pub fn operator_span(self) -> core_ir::Span {
        self.left().and_then(|left| left.node().next_token()).map_or(self.span(), |it| it.span)
    }

    /// Whether it is a chained comparison such as `a < b < c`, which `ra_ap_parser` accepts and
    /// rustc rejects.
    pub fn is_chained_comparison(self) -> bool {
        let is_comparison = |node: Node<'_>| {
            node.kind() == SyntaxKind::BIN_EXPR
                && matches!(node.operator(), T![==] | T![!=] | T![<] | T![<=] | T![>] | T![>=])
        };
        is_comparison(self.0)
            && self.0.children().any(|operand| is_comparison(operand) && !operand.is_fragment())
    }
}

impl PrefixExpr<'_> {
    /// `T![-]`, `T![!]` or `T![*]`.
    pub fn operator(self) -> SyntaxKind {
        self.0.operator()
    }
}

impl RangeExpr<'_> {
    /// Whether the operator is `..=`.
    pub fn is_inclusive(self) -> bool {
        self.0.operator() == T![..=]
    }
}

impl RecordExpr<'_> {
    /// Whether it has `..`, with or without a base.
    pub fn has_rest(self) -> bool {
        let list = self.0.child_of_kind(SyntaxKind::RECORD_EXPR_FIELD_LIST);
        list.is_some_and(|list| list.token(T![.]).is_some())
    }
}

impl FormatArgsExpr<'_> {
    /// The format string, as one string literal.
    pub fn template(self) -> Option<Token> {
        Some(self.0.child::<Literal<'_>>()?.token())
    }
}

/// An argument has the form `(value, "name", uses..)`, where the name is optional. Each use is the
/// path of a formatting trait, or an integer for a width or precision.
impl<'t> FormatArg<'t> {
    /// The value, without the borrow.
    pub fn value(self) -> Option<Expr<'t>> {
        self.parts().next()?.cast()
    }

    /// The formatting traits that the value's type must implement.
    pub fn traits(self) -> impl Iterator<Item = Path<'t>> {
        self.parts().skip(1).filter_map(|usage| usage.cast::<PathExpr<'t>>()?.path())
    }

    /// Whether it is a width or a precision, so that a borrow of it must coerce to `&usize`.
    pub fn is_count(self) -> bool {
        self.literals().any(|token| token.kind == SyntaxKind::INT_NUMBER)
    }

    /// The string literal with the name of a named or implicitly captured argument.
    pub fn name(self) -> Option<Token> {
        self.literals().find(|token| token.kind == SyntaxKind::STRING)
    }

    fn literals(self) -> impl Iterator<Item = Token> {
        self.parts().skip(1).filter_map(Node::cast).map(Literal::token)
    }

    fn parts(self) -> impl Iterator<Item = Node<'t>> {
        self.0.children().flat_map(Node::children)
    }
}

impl LetStmt<'_> {
    /// Whether it is a `super let`.
    pub fn is_super(self) -> bool {
        self.0.token(T![super]).is_some()
    }
}

/// An operand of `asm!`.
#[derive(Clone, Copy)]
pub enum AsmOperand<'t> {
    In(Expr<'t>),
    /// `out` or `lateout`
    Out(Expr<'t>),
    /// `inout` or `inlateout`, with the expression after `=>` if there is one.
    InOut(Expr<'t>, Option<Expr<'t>>),
    Label(Expr<'t>),
    Const(Expr<'t>),
    Sym(Path<'t>),
}

impl<'t> AsmOperand<'t> {
    fn from_node(node: Node<'t>) -> Option<Self> {
        let parent = node.child_of_kind(SyntaxKind::ASM_OPERAND_EXPR).unwrap_or(node);
        let mut exprs = parent.children().filter_map(Node::cast);
        Some(match node.kind() {
            SyntaxKind::ASM_LABEL => Self::Label(exprs.next()?),
            SyntaxKind::ASM_CONST => Self::Const(exprs.next()?),
            SyntaxKind::ASM_SYM => Self::Sym(node.child()?),
            _ => match node.child_of_kind(SyntaxKind::ASM_DIR_SPEC)?.operator() {
                T![in] => Self::In(exprs.next()?),
                T![out] | T![lateout] => Self::Out(exprs.next()?),
                _ => Self::InOut(exprs.next()?, exprs.next()),
            },
        })
    }
}

impl<'t> AsmExpr<'t> {
    /// Each operand, with the node that has its attributes.
    pub fn operands(self) -> impl Iterator<Item = (Node<'t>, AsmOperand<'t>)> {
        let operands = self.0.children().filter(|n| n.kind() == SyntaxKind::ASM_OPERAND_NAMED);
        operands.filter_map(|node| Some((node, node.children().find_map(AsmOperand::from_node)?)))
    }

    /// Whether it has `options(noreturn)`.
    pub fn diverges(self) -> bool {
        let options = self.0.children().filter(|node| node.kind() == SyntaxKind::ASM_OPTIONS);
        options.flat_map(Node::children).any(|option| option.operator() == T![noreturn])
    }
}
