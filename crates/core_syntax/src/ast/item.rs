//! Items and their parts.

use core_ir::Symbols;

use super::{Expr, GenericParamList, Pat, Path, Type, TypeBound, WhereClause};
use super::{child_token, node_enum, nodes};
use crate::{
    Entry, L_FRAGMENT, Node, R_FRAGMENT, SimplePath, SyntaxKind, SyntaxTree, T, Token,
    group_contents,
};

node_enum! {
    /// An item of a module, a block, a trait, an impl or an `extern` block.
    Item {
        Const(Const),
        Enum(Enum),
        ExternBlock(ExternBlock),
        ExternCrate(ExternCrate),
        Fn(Fn),
        Impl(Impl),
        MacroCall(MacroCall),
        MacroDef(MacroDef),
        MacroRules(MacroRules),
        Module(Module),
        Static(Static),
        Struct(Struct),
        Trait(Trait),
        TypeAlias(TypeAlias),
        Union(Union),
        Use(Use),
    }
}

nodes! {
    /// A file, a macro's output, or the braces of a module, trait, impl or `extern` block.
    ItemList = ITEM_LIST { items: children(Item), }
    Const = CONST {
        /// `None` for `const _`.
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        ty: child(Type),
        value: child(Expr),
        is_default: has_contextual(T![default]),
    }
    Static = STATIC {
        name: child_token(NAME),
        ty: child(Type),
        value: child(Expr),
        is_mut: has(T![mut]),
        is_safe: has_contextual(T![safe]),
    }
    Struct = STRUCT {
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        /// `None` for a unit struct.
        field_list: child(FieldList),
    }
    Union = UNION {
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        field_list: child(FieldList),
    }
    Enum = ENUM {
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        variants: all_within(VARIANT_LIST, Variant),
    }
    Variant = VARIANT {
        name: child_token(NAME),
        /// `None` for a unit variant.
        field_list: child(FieldList),
        discriminant: within(CONST_ARG, Expr),
    }
    FieldList = RECORD_FIELD_LIST | TUPLE_FIELD_LIST { fields: children(Field), }
    Field = RECORD_FIELD | TUPLE_FIELD {
        visibility: child(Visibility),
        /// `None` in a tuple.
        name: child_token(NAME),
        ty: child(Type),
        default: within(CONST_ARG, Expr),
    }
    ExternBlock = EXTERN_BLOCK {
        abi: child(Abi),
        items: all_within(ITEM_LIST, Item),
        is_unsafe: has(T![unsafe]),
    }
    /// `extern`, with or without a string.
    Abi = ABI {}
    ExternCrate = EXTERN_CRATE {
        /// An identifier or `self`.
        name: child_token(NAME_REF),
        rename: child(Rename),
    }
    Rename = RENAME {
        /// `None` for `as _`.
        name: child_token(NAME),
    }
    Fn = FN {
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        abi: child(Abi),
        self_param: within(PARAM_LIST, SelfParam),
        /// The parameters after `self`.
        params: all_within(PARAM_LIST, Param),
        return_type: within(RET_TYPE, Type),
        body: child(Body),
        is_async: has(T![async]),
        is_const: has(T![const]),
        is_gen: has(T![gen]),
        is_unsafe: has(T![unsafe]),
        is_safe: has_contextual(T![safe]),
        is_default: has_contextual(T![default]),
    }
    /// An unparsed function body.
    Body = BLOCK_EXPR {}
    SelfParam = SELF_PARAM {
        /// The `self` token, for its hygiene.
        name: child_token(NAME),
        is_ref: has(T![&]),
        lifetime: child_token(LIFETIME),
        /// `&mut self` or `mut self`.
        is_mut: has(T![mut]),
        /// The type of `self: Type`.
        ty: child(Type),
    }
    /// A parameter of a function, a function pointer or a closure.
    Param = PARAM {
        pat: child(Pat),
        ty: child(Type),
        /// `...` or `name: ...`.
        is_variadic: has(T![.]),
    }
    Impl = IMPL {
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        items: all_within(ITEM_LIST, Item),
        is_const: has(T![const]),
        is_negative: has(T![!]),
        is_unsafe: has(T![unsafe]),
        is_default: has_contextual(T![default]),
    }
    /// A trait or a trait alias.
    Trait = TRAIT {
        name: child_token(NAME),
        generics: child(GenericParamList),
        where_clause: child(WhereClause),
        /// The supertraits, or the bounds of a trait alias.
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
        items: all_within(ITEM_LIST, Item),
        is_alias: has(T![=]),
        is_auto: has_contextual(T![auto]),
        is_const: has(T![const]),
        is_unsafe: has(T![unsafe]),
    }
    /// A type alias, an associated type or an `extern` type.
    TypeAlias = TYPE_ALIAS {
        name: child_token(NAME),
        generics: child(GenericParamList),
        /// There may be one before the `=` and one after the type.
        where_clauses: children(WhereClause),
        bounds: all_within(TYPE_BOUND_LIST, TypeBound),
        ty: child(Type),
        is_default: has_contextual(T![default]),
    }
    Module = MODULE {
        name: child_token(NAME),
        /// `None` for `mod name;`.
        item_list: child(ItemList),
    }
    Use = USE { tree: child(UseTree), }
    UseTree = USE_TREE {
        path: child(Path),
        rename: child(Rename),
        is_glob: has(T![*]),
        list: child(UseTreeList),
    }
    UseTreeList = USE_TREE_LIST { trees: children(UseTree), }
    Visibility = VISIBILITY {
        /// `crate`, `self`, `super` or the path after `in`. `None` for plain `pub`.
        path: within(VISIBILITY_INNER, Path),
    }
    MacroCall = MACRO_CALL { path: child(Path), }
    /// `macro_rules! name { .. }`
    MacroRules = MACRO_RULES { name: child_token(NAME), }
    /// `macro name { .. }` or `macro name(..) { .. }`
    MacroDef = MACRO_DEF { name: child_token(NAME), }
}

impl<'t> Item<'t> {
    /// The name that it declares. Imports have none here.
    pub fn name(self) -> Option<Token> {
        child_token(self.node(), SyntaxKind::NAME)
    }

    /// `None` for a private item.
    pub fn visibility(self) -> Option<Visibility<'t>> {
        self.node().child()
    }

    /// The generic parameter list.
    pub fn generics(self) -> Option<GenericParamList<'t>> {
        self.node().child()
    }

    /// Its first `where` clause: see [`TypeAlias::where_clauses`].
    pub fn where_clause(self) -> Option<WhereClause<'t>> {
        self.node().child()
    }
}

impl Variant<'_> {
    /// Whether the variant has a visibility, which is syntactically valid but semantically an
    /// error.
    pub fn has_visibility(self) -> bool {
        let before = self.0.child_of_kind(SyntaxKind::NAME).map_or(&[][..], Node::tokens_before);
        let mut visible =
            before.iter().rev().filter(|it| !matches!(it.kind, L_FRAGMENT | R_FRAGMENT));
        visible.next().is_some_and(|last| matches!(last.kind, T![pub] | T![')']))
    }
}

impl FieldList<'_> {
    /// Whether the fields are in parentheses.
    pub fn is_tuple(self) -> bool {
        self.0.kind() == SyntaxKind::TUPLE_FIELD_LIST
    }
}

impl Abi<'_> {
    /// The string literal. Without one, the ABI is `"C"`.
    pub fn name(self) -> Option<Token> {
        self.0.token(SyntaxKind::STRING).copied()
    }
}

impl<'t> Impl<'t> {
    /// The trait, which is a [`Type::Path`] in a valid program.
    pub fn trait_(self) -> Option<Type<'t>> {
        self.0.token(T![for]).and_then(|_| self.0.child())
    }

    /// Whether it is a trait impl, as opposed to an inherent impl.
    pub fn is_trait_impl(self) -> bool {
        self.0.children().filter_map(|node| node.cast::<Type<'t>>()).nth(1).is_some()
    }

    /// The self type.
    pub fn self_type(self) -> Option<Type<'t>> {
        let (before, after) = self.0.split_at(T![for]);
        let mut side = if self.0.token(T![for]).is_some() { after } else { before };
        side.find_map(|node| node.cast())
    }
}

impl UseTree<'_> {
    /// Whether it starts with `::`, as `::a`, `::*` and `::{a, b}` do.
    pub fn is_global(self) -> bool {
        self.0.first_token().is_some_and(|first| first.kind == T![:])
    }
}

impl<'t> Body<'t> {
    /// Parses the body. The new tree's root is a [`BlockExpr`](super::BlockExpr).
    pub fn parse(self, symbols: &Symbols) -> SyntaxTree {
        self.0.reparse(Entry::Expr, symbols)
    }

    /// Its tokens, braces included.
    pub fn tokens(self) -> &'t [Token] {
        self.0.raw_tokens()
    }

    /// Whether the body contains a keyword that can start an item. If not, only a macro call can
    /// declare one.
    pub fn may_declare_items(self) -> bool {
        let tokens = self.tokens();
        tokens.iter().zip(&tokens[1..]).enumerate().any(|(index, (token, next))| match token.kind {
            T![struct] | T![enum] | T![trait] | T![impl] | T![mod] | T![use] | T![type] => true,
            T![static] | T![macro] | T![extern] => true,
            T![fn] => next.kind != T!['('],
            T![const] => next.kind != T!['{'] && tokens[index - 1].kind != T![*],
            _ if token.is_contextual(T![union]) => next.kind == SyntaxKind::IDENT,
            _ => token.is_contextual(T![macro_rules]),
        })
    }

    /// The last path segment of each token sequence in the body that has the form of a macro call,
    /// including those in the input of other calls.
    pub fn macro_names(self) -> impl Iterator<Item = &'t Token> {
        self.tokens().windows(3).filter_map(|window| {
            let is_call = window[1].kind == T![!] && window[2].is_open();
            (is_call && window[0].kind == SyntaxKind::IDENT).then_some(&window[0])
        })
    }
}

impl<'t> MacroCall<'t> {
    /// The macro's path. `None` if it has generic arguments.
    pub fn simple_path(self) -> Option<SimplePath> {
        SimplePath::new(self.path()?.node().raw_tokens())
    }

    /// The tokens between the delimiters.
    pub fn input(self) -> &'t [Token] {
        group_contents(token_trees(self.0))
    }

    /// From the path to the closing delimiter, without attributes or a semicolon.
    pub fn invocation_span(self) -> core_ir::Span {
        match (self.path(), token_trees(self.0).last()) {
            (Some(path), Some(close)) => path.node().span().to(close.span),
            _ => self.0.span(),
        }
    }

    /// Whether the delimiters are braces.
    pub fn is_braced(self) -> bool {
        token_trees(self.0).first().is_some_and(|open| open.kind == T!['{'])
    }
}

impl<'t> MacroRules<'t> {
    /// The tokens between the delimiters.
    pub fn rules(self) -> &'t [Token] {
        group_contents(token_trees(self.0))
    }
}

impl<'t> MacroDef<'t> {
    /// The one or two groups after the name, each with its delimiters.
    pub fn groups(self) -> impl Iterator<Item = &'t [Token]> {
        self.0.children().filter(|child| child.kind() == SyntaxKind::TOKEN_TREE).map(Node::tokens)
    }
}

/// The first delimited group of a macro call or definition.
fn token_trees<'t>(node: Node<'t>) -> &'t [Token] {
    node.child_of_kind(SyntaxKind::TOKEN_TREE).map_or(&[], |tree| tree.tokens())
}
