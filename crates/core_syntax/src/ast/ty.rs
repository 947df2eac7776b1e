//! Types, paths, generics and bounds.

use super::{Abi, Expr, MacroCall, Param, Pat, node_enum, nodes};
use crate::{L_FRAGMENT, Node, SyntaxKind, T, Token};

node_enum! {
    /// A type. A trait object without `dyn` and with one bound is a `Path` or a `For`.
    Type {
        Path(PathType),
        Ref(RefType),
        Tuple(TupleType),
        Array(ArrayType),
        Slice(SliceType),
        Ptr(PtrType),
        FnPtr(FnPtrType),
        For(ForType),
        Dyn(DynType),
        Impl(ImplType),
        Infer(InferType),
        Never(NeverType),
        Paren(ParenType),
        Macro(MacroType),
        Pattern(PatternType),
    }
}

node_enum! {
    /// A parameter between `<` and `>`.
    GenericParam {
        Lifetime(LifetimeParam),
        Type(TypeParam),
        Const(ConstParam),
    }
}

node_enum! {
    /// An argument between `<` and `>`. A constant that is a bare path or `_` is a `Type`.
    GenericArg {
        Type(TypeArg),
        Lifetime(LifetimeArg),
        Const(ConstArg),
        Assoc(AssocArg),
    }
}

node_enum! {
    /// The arguments of a path segment.
    PathArgs {
        Angle(GenericArgList),
        Paren(ParenArgList),
        ReturnType(ReturnTypeArgs),
    }
}

nodes! {
    PathType = PATH_TYPE { path: child(Path), }
    RefType = REF_TYPE { lifetime: child_token(LIFETIME), is_mut: has(T![mut]), ty: child(Type), }
    PtrType = PTR_TYPE { is_mut: has(T![mut]), ty: child(Type), }
    TupleType = TUPLE_TYPE { fields: children(Type), }
    ArrayType = ARRAY_TYPE { ty: child(Type), length: within(CONST_ARG, Expr), }
    SliceType = SLICE_TYPE { ty: child(Type), }
    FnPtrType = FN_PTR_TYPE {
        is_unsafe: has(T![unsafe]),
        abi: child(Abi),
        params: all_within(PARAM_LIST, Param),
        return_type: within(RET_TYPE, Type),
    }
    /// `for<'a>` before a function pointer or a trait.
    ForType = FOR_TYPE { binder: within(FOR_BINDER, GenericParamList), ty: child(Type), }
    DynType = DYN_TRAIT_TYPE { bounds: all_within(TYPE_BOUND_LIST, TypeBound), }
    ImplType = IMPL_TRAIT_TYPE { bounds: all_within(TYPE_BOUND_LIST, TypeBound), }
    InferType = INFER_TYPE {}
    NeverType = NEVER_TYPE {}
    ParenType = PAREN_TYPE { ty: child(Type), }
    MacroType = MACRO_TYPE { call: child(MacroCall), }
    /// What `pattern_type!(u32 is 1..)` expands to.
    PatternType = PATTERN_TYPE { ty: child(Type), pat: child(Pat), }

    Path = PATH {}
    PathSegment = PATH_SEGMENT {
        /// An identifier, `self`, `Self`, `super`, `crate` or `$crate`.
        name: child_token(NAME_REF),
        args: child(PathArgs),
        /// The `-> T` after parenthesized arguments.
        return_type: within(RET_TYPE, Type),
    }
    /// The `<T as Trait>` or `<T>` that a path starts with.
    TypeAnchor = TYPE_ANCHOR { ty: child(Type), }
    GenericArgList = GENERIC_ARG_LIST { args: children(GenericArg), }
    /// The `(A, B)` of `Fn(A, B) -> C`.
    ParenArgList = PARENTHESIZED_ARG_LIST {}
    /// `(..)`
    ReturnTypeArgs = RETURN_TYPE_SYNTAX {}
    TypeArg = TYPE_ARG { ty: child(Type), }
    LifetimeArg = LIFETIME_ARG { lifetime: child_token(LIFETIME), }
    ConstArg = CONST_ARG { expr: child(Expr), }
    /// `Name = Type`, `Name = CONSTANT` or `Name: Bounds`.
    AssocArg = ASSOC_TYPE_ARG {
        name: child_token(NAME_REF),
        args: child(PathArgs),
        ty: child(Type),
        constant: within(CONST_ARG, Expr),
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
    }

    GenericParamList = GENERIC_PARAM_LIST { params: children(GenericParam), }
    LifetimeParam = LIFETIME_PARAM {
        name: child_token(LIFETIME),
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
    }
    TypeParam = TYPE_PARAM {
        name: child_token(NAME),
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
        default: child(Type),
    }
    ConstParam = CONST_PARAM {
        name: child_token(NAME),
        ty: child(Type),
        default: within(CONST_ARG, Expr),
    }
    WhereClause = WHERE_CLAUSE { predicates: children(WherePred), }
    /// `for<..> Type: Bounds` or `'a: Bounds`.
    WherePred = WHERE_PRED {
        binder: within(FOR_BINDER, GenericParamList),
        lifetime: child_token(LIFETIME),
        ty: child(Type),
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
    }
    /// A lifetime, a trait or `use<..>`.
    TypeBound = TYPE_BOUND {
        lifetime: child_token(LIFETIME),
        captures: child(Captures),
        /// `?Trait`
        is_maybe: has(T![?]),
        /// `const Trait`, `[const] Trait` or `~const Trait`.
        is_const: has(T![const]),
        is_async: has(T![async]),
    }
    /// The `<..>` of `use<..>`.
    Captures = USE_BOUND_GENERIC_ARGS {}
}

impl<'t> Path<'t> {
    /// Whether it starts with `::`.
    pub fn is_global(self) -> bool {
        self.0.first_token().is_some_and(|first| first.kind == T![:])
    }

    /// The `<T as Trait>` before the segments.
    #[inline]
    pub fn anchor(self) -> Option<TypeAnchor<'t>> {
        // Nodes are in preorder, so descendant 2 is the first child of the first segment.
        self.0.descendant(2)?.cast()
    }

    /// The segments after any anchor.
    #[inline]
    pub fn segments(self) -> impl Iterator<Item = PathSegment<'t>> + Clone {
        let mut children = self.0.children();
        if self.anchor().is_some() {
            children.next();
        }
        children.filter_map(Node::cast)
    }

    /// The only token of a path such as `x` or `Self`.
    pub fn as_single_name(self) -> Option<Token> {
        match self.0.raw_tokens() {
            [name] => Some(*name),
            _ => None,
        }
    }
}

impl<'t> TypeAnchor<'t> {
    /// The path after `as`.
    pub fn trait_(self) -> Option<Path<'t>> {
        self.0.split_at(T![as]).1.find_map(|node| node.cast::<PathType<'t>>())?.path()
    }
}

impl<'t> ParenArgList<'t> {
    /// The parameter types.
    pub fn types(self) -> impl Iterator<Item = Type<'t>> + Clone {
        self.0.children().filter_map(|argument| argument.child())
    }
}

impl NeverType<'_> {
    /// Whether it follows `->`, the only position in which `!` is stable.
    pub fn is_return_type(self) -> bool {
        let mut before = self
            .0
            .tokens_before()
            .iter()
            .rev()
            .filter(|it| it.kind != L_FRAGMENT)
            .map(|it| it.kind);
        (before.next(), before.next()) == (Some(T![>]), Some(T![-]))
    }
}

impl DynType<'_> {
    /// `false` for the `Trait + Send` of editions before 2021.
    pub fn has_keyword(self) -> bool {
        self.0.operator() == T![dyn]
    }
}

impl GenericParam<'_> {
    /// The identifier or the lifetime.
    pub fn name(self) -> Option<Token> {
        match self {
            Self::Lifetime(param) => param.name(),
            Self::Type(param) => param.name(),
            Self::Const(param) => param.name(),
        }
    }
}

impl<'t> TypeBound<'t> {
    /// The `for<..>` of a trait bound.
    pub fn binder(self) -> Option<GenericParamList<'t>> {
        self.trait_parent().child_of_kind(SyntaxKind::FOR_BINDER)?.child()
    }

    /// The trait of a trait bound.
    pub fn path(self) -> Option<Path<'t>> {
        self.trait_parent().child::<PathType<'t>>()?.path()
    }

    /// The node that contains the trait path. The first bound of a trait object without `dyn` is
    /// parsed as a type, so it may be wrapped in a `FOR_TYPE`.
    fn trait_parent(self) -> Node<'t> {
        self.0.child_of_kind(SyntaxKind::FOR_TYPE).unwrap_or(self.0)
    }
}

impl<'t> Captures<'t> {
    /// The lifetimes and names listed.
    pub fn params(self) -> impl Iterator<Item = Token> + 't {
        self.0.children().filter_map(|param| param.first_token().copied())
    }
}
