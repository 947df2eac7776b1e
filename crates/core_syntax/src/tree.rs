//! Untyped syntax trees.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use core_ir::{FileId, Span, Symbols};

use crate::ast::AstNode;
use crate::token::iter_top_level;
use crate::{
    Entry, FastPaths, L_FRAGMENT, Meta, R_FRAGMENT, SyntaxError, SyntaxErrorKind, SyntaxKind, T,
    Token, group_contents, parse, recovery,
};

/// A parsed list of tokens. Nodes are stored in preorder; tokens are not nodes.
#[derive(Debug)]
pub struct SyntaxTree {
    /// Shared with the trees of the function bodies within.
    tokens: Arc<Vec<Token>>,
    /// Shared with other macro output of the same shape: see `ShapeCache`.
    nodes: Arc<Vec<NodeData>>,
    errors: Vec<SyntaxError>,
    /// After [`Self::isolate_errors`], the index of the `ERROR` node for each of `errors`.
    error_nodes: Box<[u32]>,
    /// The span of an empty node at the end of the input.
    end: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeData {
    pub(crate) kind: SyntaxKind,
    /// The last token that belongs to no child, with operators such as `<<=` in one piece.
    pub(crate) operator: SyntaxKind,
    pub(crate) first_token: u32,
    pub(crate) end_token: u32,
    /// The first node after this one's descendants.
    pub(crate) end_node: u32,
}

/// The index of a node in its tree. Unlike a [`Node`], it does not borrow the tree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct NodeId(u32);

impl NodeId {
    /// A dense number below [`SyntaxTree::node_count`], for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl SyntaxTree {
    /// Parses `tokens`, except for function bodies. `source_span` is the span of the file or macro
    /// call that they come from, and locates errors if `tokens` is empty.
    pub fn parse(tokens: Vec<Token>, entry: Entry, source_span: Span, symbols: &Symbols) -> Self {
        Self::parse_with(tokens, entry, source_span, symbols, FastPaths::Enabled)
    }

    /// [`Self::parse`] with explicit `fast_paths`. If they are disabled, a long item list is not
    /// split into chunks.
    pub fn parse_with(
        tokens: Vec<Token>,
        entry: Entry,
        source_span: Span,
        symbols: &Symbols,
        fast_paths: FastPaths,
    ) -> Self {
        let range = parsed_range(&tokens, entry);
        Self::parse_range(Arc::new(tokens), range, entry, source_span, symbols, fast_paths)
    }

    /// The tree of `tokens`, which are known to parse to `nodes`.
    pub(crate) fn with_nodes(
        tokens: Vec<Token>,
        nodes: Arc<Vec<NodeData>>,
        entry: Entry,
        source_span: Span,
    ) -> Self {
        let end = end_span(&tokens[parsed_range(&tokens, entry)], source_span);
        Self {
            tokens: Arc::new(tokens),
            nodes,
            errors: Vec::new(),
            error_nodes: Box::default(),
            end,
        }
    }

    pub(crate) fn nodes(&self) -> &Arc<Vec<NodeData>> {
        &self.nodes
    }

    fn parse_range(
        tokens: Arc<Vec<Token>>,
        range: Range<usize>,
        entry: Entry,
        source_span: Span,
        symbols: &Symbols,
        fast_paths: FastPaths,
    ) -> Self {
        let end = end_span(&tokens[range.clone()], source_span);
        let (nodes, errors) = parse::parse(&tokens, range, entry, end, symbols, fast_paths);
        Self { tokens, nodes: nodes.into(), errors, error_nodes: Box::default(), end }
    }

    /// Parses a tree of [`Entry::Items`] again, if it has errors, so that each is confined to one
    /// `ERROR` node: an item, whose attributes are still its children, or the type of a field.
    /// The rest of the tree is then as it would be without the errors.
    pub fn isolate_errors(self, symbols: &Symbols) -> Self {
        let Some(first_error) = self.errors.first() else { return self };
        let (nodes, errors) = recovery::parse_items(&self.tokens, first_error, self.end, symbols);
        let error_nodes = (0..).zip(&nodes).filter(|(_, node)| node.kind == SyntaxKind::ERROR);
        let error_nodes = error_nodes.map(|(index, _)| index).collect();
        Self { nodes: nodes.into(), errors, error_nodes, ..self }
    }

    /// Sets the file of every span to `file`. The tree must be that of a whole file.
    pub fn set_file(&mut self, file: FileId) {
        let tokens = Arc::make_mut(&mut self.tokens).iter_mut().map(|token| &mut token.span);
        let errors = self.errors.iter_mut().map(|error| &mut error.span);
        tokens.chain(errors).chain([&mut self.end]).for_each(|span| span.file = file);
    }

    /// The root node. [`Node::cast`] converts it to the AST type of the entry point, which can fail
    /// for an expression, a type or a pattern with errors.
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(0))
    }

    /// The node with this `id`, which must belong to this tree.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node { tree: self, index: id.0 }
    }

    /// The number of nodes.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The length of [`Self::tokens`].
    pub fn token_count(&self) -> usize {
        self.tokens.len()
    }

    /// The underlying token list. The tree of a function body shares that of the enclosing tree.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Returns a reference-counted handle to `part`, which must be a subslice of [`Self::tokens`].
    pub fn share_tokens(&self, part: &[Token]) -> SharedTokens {
        let start = part.first().and_then(|first| self.tokens.element_offset(first)).unwrap_or(0);
        SharedTokens { all: self.tokens.clone(), range: start..start + part.len() }
    }

    /// The nodes whose first token has an index in `range`, outermost first.
    pub(crate) fn nodes_starting_in(&self, range: Range<usize>) -> impl Iterator<Item = Node<'_>> {
        let first = self.count_nodes_before(range.start);
        let nodes = (first..self.nodes.len()).map(|index| self.node(NodeId(index as u32)));
        nodes.take_while(move |node| node.range().start < range.end)
    }

    /// The nodes that contain the token at `index`, outermost first.
    pub(crate) fn nodes_containing(&self, index: usize) -> Vec<Node<'_>> {
        let contains = |node: &Node<'_>| node.range().contains(&index);
        std::iter::successors(Some(self.root()), |node| node.children().find(contains)).collect()
    }

    /// The indices of the tokens that satisfy `predicate`, except in the groups that the parser
    /// skips: attributes, macro input, function bodies and erroneous items.
    pub(crate) fn find_parsed_tokens(
        &self,
        predicate: impl Fn(&Token) -> bool,
    ) -> impl Iterator<Item = usize> {
        let is_list = matches!(self.root().kind(), SyntaxKind::ITEM_LIST | SyntaxKind::STMT_LIST);
        let Range { start: mut next, end } =
            if is_list { 0..self.tokens.len() } else { self.root().range() };
        std::iter::from_fn(move || {
            loop {
                let index = next + self.tokens.get(next..end)?.iter().position(&predicate)?;
                let skipped_end = self.find_skipped_group_end(index);
                next = skipped_end.unwrap_or(index + 1);
                if skipped_end.is_none() {
                    return Some(index);
                }
            }
        })
    }

    /// The end of the skipped group that contains the token at `index`, if there is one.
    fn find_skipped_group_end(&self, index: usize) -> Option<usize> {
        use SyntaxKind::{ATTR, BLOCK_EXPR, ERROR, FN, TOKEN_TREE};
        let node = self.node(NodeId(self.count_nodes_before(index).checked_sub(1)? as u32));
        let is_body = || {
            let owner = self.nodes[..node.id().index()].iter().rfind(|it| it.end_node > node.index);
            owner.is_some_and(|owner| owner.kind == FN)
        };
        let is_skipped = node.range().contains(&index)
            && match node.kind() {
                ATTR | TOKEN_TREE | ERROR => true,
                BLOCK_EXPR => node.children().next().is_none() && is_body(),
                _ => false,
            };
        is_skipped.then(|| node.range().end)
    }

    /// The number of nodes that start before the token at `index`.
    fn count_nodes_before(&self, index: usize) -> usize {
        self.nodes.partition_point(|node| (node.first_token as usize) < index)
    }

    /// Whether the tree is what its author meant: it has no error but missing semicolons.
    pub fn is_well_formed(&self) -> bool {
        let is_semicolon =
            |kind| matches!(kind, SyntaxErrorKind::MissingSeparator { separator: ';', .. });
        self.errors.iter().all(|error| is_semicolon(error.kind))
    }

    /// The syntax errors, in order.
    pub fn errors(&self) -> &[SyntaxError] {
        &self.errors
    }
}

/// A reference-counted subslice of a tree's tokens.
pub struct SharedTokens {
    all: Arc<Vec<Token>>,
    range: Range<usize>,
}

impl Deref for SharedTokens {
    type Target = [Token];

    fn deref(&self) -> &[Token] {
        &self.all[self.range.clone()]
    }
}

/// The range of `tokens` to parse. A trailing semicolon is ignored in the output of a macro in
/// expression position.
fn parsed_range(tokens: &[Token], entry: Entry) -> Range<usize> {
    let is_ignored = |last: &Token| entry == Entry::Expr && last.kind == T![;];
    0..tokens.len() - usize::from(tokens.last().is_some_and(is_ignored))
}

fn end_span(tokens: &[Token], source_span: Span) -> Span {
    tokens.last().map_or(source_span, |last| Span { start: last.span.end, ..last.span })
}

/// A node of any kind.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t SyntaxTree,
    index: u32,
}

impl<'t> Node<'t> {
    /// The tree that contains the node.
    pub fn tree(self) -> &'t SyntaxTree {
        self.tree
    }

    /// The node's index in its tree.
    pub fn id(self) -> NodeId {
        NodeId(self.index)
    }

    /// The node's syntax kind.
    #[inline]
    pub fn kind(self) -> SyntaxKind {
        self.data().kind
    }

    /// The error that [`SyntaxTree::isolate_errors`] confined to this node.
    pub fn syntax_error(self) -> Option<&'t SyntaxError> {
        self.tree.errors.get(self.tree.error_nodes.binary_search(&self.index).ok()?)
    }

    /// Converts the node to the AST type `N`, if its kind matches.
    #[inline]
    pub fn cast<N: AstNode<'t>>(self) -> Option<N> {
        N::cast(self)
    }

    /// Its first token, attributes included, that is not an invisible delimiter.
    pub fn first_visible_token(self) -> Option<&'t Token> {
        self.raw_tokens().iter().find(|token| token.kind != L_FRAGMENT)
    }

    /// From its first token, attributes included, to its last.
    pub fn span(self) -> Span {
        let tokens = &self.tree.tokens;
        let Some(first) = tokens.get(self.range().start) else { return self.tree.end };
        tokens[self.range()].last().map_or(first.span, |last| first.span.to(last.span))
    }

    /// Its tokens, attributes and doc comments included, as whole token trees.
    pub fn tokens(self) -> &'t [Token] {
        let tokens = &self.tree.tokens[..];
        let Range { mut start, mut end } = self.range();
        // The parser's input omits invisible delimiters, so a node's range may contain only one of
        // a pair.
        for (index, token) in iter_top_level(&tokens[self.range()]) {
            let index = self.range().start + index;
            if token.is_close() {
                start = start.min(index - token.link as usize);
            }
            end = end.max(index + token.group_len());
        }
        while let [.., pound, _, _, _, _, close] = &tokens[..start]
            && pound.starts_doc_comment()
            && close.kind == T![']']
            && close.link == 4
        {
            start -= 6;
        }
        &tokens[start..end]
    }

    /// Whether the node spans an entire macro fragment, and so groups as if parenthesized.
    pub fn is_fragment(self) -> bool {
        let Range { start, end } = self.range();
        let tokens = &self.tree.tokens;
        let opens = tokens[..start].iter().rev().take_while(|it| it.kind == L_FRAGMENT).count();
        let mut candidates = tokens
            .iter()
            .enumerate()
            .skip(start - opens)
            .take_while(|(_, it)| it.kind == L_FRAGMENT);
        candidates.any(|(index, open)| {
            let close = index + open.group_len();
            close >= end && tokens[end..close].iter().all(|it| it.kind == R_FRAGMENT)
        })
    }

    /// Its children, in order.
    #[inline]
    pub fn children(self) -> Children<'t> {
        Children { tree: self.tree, next: self.index + 1, end: self.data().end_node }
    }

    /// The children of a node that may be missing.
    #[inline]
    pub fn children_of(parent: Option<Self>) -> impl Iterator<Item = Self> + Clone {
        let mut children = parent.map(Self::children);
        std::iter::from_fn(move || children.as_mut()?.next())
    }

    /// The node and all its descendants, in preorder. A function body has no descendants.
    pub fn descendants(self) -> impl Iterator<Item = Node<'t>> {
        (self.index..self.data().end_node).map(move |index| Node { tree: self.tree, index })
    }

    /// The node at this position among its [`descendants`](Self::descendants).
    #[inline]
    pub(crate) fn descendant(self, position: u32) -> Option<Node<'t>> {
        let index = self.index + position;
        (index < self.data().end_node).then_some(Node { tree: self.tree, index })
    }

    /// Its first child that is an `N`.
    #[inline]
    pub fn child<N: AstNode<'t>>(self) -> Option<N> {
        self.children().find_map(N::cast)
    }

    /// Its attributes as written, outer then inner, without doc comments. See
    /// [`CfgOptions::attrs`](crate::cfg::CfgOptions::attrs) for those that are in effect.
    pub fn attrs(self) -> impl Iterator<Item = Meta<'t>> {
        let leading = |node: Node<'t>| node.children().take_while(|n| n.kind() == SyntaxKind::ATTR);
        let list =
            self.has_item_list().then(|| self.child_of_kind(SyntaxKind::ITEM_LIST)).flatten();
        leading(self).chain(list.into_iter().flat_map(leading)).filter_map(|attr| {
            let tokens = attr.raw_tokens();
            let open = tokens.iter().position(|token| token.kind == T!['['])?;
            let meta = Meta::new(group_contents(&attr.tree.tokens[attr.range().start + open..]))?;
            Some(if open > 1 { meta.into_inner() } else { meta })
        })
    }

    /// A cheap, conservative test: if it returns `false`, [`attrs`](Self::attrs) is empty.
    #[inline]
    pub fn may_have_attrs(self) -> bool {
        self.has_item_list()
            || self.children().next().is_some_and(|it| it.kind() == SyntaxKind::ATTR)
    }

    fn has_item_list(self) -> bool {
        use SyntaxKind::{EXTERN_BLOCK, IMPL, MODULE, TRAIT};
        matches!(self.kind(), MODULE | IMPL | TRAIT | EXTERN_BLOCK)
    }

    /// Its first token of `kind` that belongs to no child. Operators are single characters here.
    pub fn token(self, kind: SyntaxKind) -> Option<&'t Token> {
        self.find_token_with(kind, FastPaths::Enabled)
    }

    /// [`Self::token`] with explicit `fast_paths`.
    #[inline]
    pub fn find_token_with(self, kind: SyntaxKind, fast_paths: FastPaths) -> Option<&'t Token> {
        // Most queried nodes have no direct tokens.
        if fast_paths.is_enabled() && !self.has_direct_tokens() {
            return None;
        }
        self.direct_tokens().find(|token| token.kind == kind)
    }

    pub(crate) fn has_contextual(self, keyword: SyntaxKind) -> bool {
        self.direct_tokens().any(|token| token.is_contextual(keyword))
    }

    #[inline]
    pub(crate) fn child_of_kind(self, kind: SyntaxKind) -> Option<Node<'t>> {
        self.children().find(|child| child.kind() == kind)
    }

    /// Its children before and after its own first token of `kind`.
    pub(crate) fn split_at(self, kind: SyntaxKind) -> (Children<'t>, Children<'t>) {
        let all = self.children();
        let separator =
            self.direct_token_indices().find(|&index| self.tree.tokens[index].kind == kind);
        let is_after =
            |child: &Node<'_>| separator.is_some_and(|index| child.range().start > index);
        let middle = all.clone().find(is_after).map_or(all.end, |child| child.index);
        (Children { end: middle, ..all }, Children { next: middle, ..all })
    }

    /// All tokens of the tree that precede the node.
    pub(crate) fn tokens_before(self) -> &'t [Token] {
        &self.tree.tokens[..self.range().start]
    }

    pub(crate) fn operator(self) -> SyntaxKind {
        self.data().operator
    }

    #[inline]
    pub(crate) fn first_token(self) -> Option<&'t Token> {
        let Range { start, end } = self.range();
        self.tree.tokens.get(start).filter(|_| start < end)
    }

    /// The visible token that follows it.
    pub(crate) fn next_token(self) -> Option<&'t Token> {
        let rest = self.tree.tokens.get(self.range().end..)?;
        rest.iter().find(|token| token.kind != R_FRAGMENT)
    }

    /// The tokens in the node's range, which may contain only one of a pair of invisible
    /// delimiters.
    pub fn raw_tokens(self) -> &'t [Token] {
        &self.tree.tokens[self.range()]
    }

    /// Parses the node's tokens into a separate tree.
    pub(crate) fn reparse(self, entry: Entry, symbols: &Symbols) -> SyntaxTree {
        let (tokens, span) = (self.tree.tokens.clone(), self.span());
        SyntaxTree::parse_range(tokens, self.range(), entry, span, symbols, FastPaths::Enabled)
    }

    pub(crate) fn direct_tokens(self) -> impl Iterator<Item = &'t Token> {
        self.direct_token_indices()
            .map(move |index| &self.tree.tokens[index])
            .filter(|t| t.kind != R_FRAGMENT)
    }

    #[inline]
    fn has_direct_tokens(self) -> bool {
        self.children().next().is_none_or(|first| first.range() != self.range())
    }

    fn direct_token_indices(self) -> impl Iterator<Item = usize> {
        let Range { mut start, end } = self.range();
        let mut children = self.children().peekable();
        std::iter::from_fn(move || {
            loop {
                while let Some(child) = children.next_if(|child| child.range().start <= start) {
                    start = start.max(child.range().end);
                }
                let rest = self.tree.tokens.get(start..end).filter(|rest| !rest.is_empty())?;
                let doc = rest[0].starts_doc_comment().then(|| crate::token::attribute_len(rest));
                let Some(len) = doc.flatten() else { break };
                start += len;
            }
            start += 1;
            Some(start - 1)
        })
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.data().first_token as usize..self.data().end_token as usize
    }

    #[inline]
    fn data(self) -> &'t NodeData {
        &self.tree.nodes[self.index as usize]
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}@{}..{}", self.kind(), self.span().start, self.span().end)
    }
}

/// An iterator over consecutive sibling nodes.
#[derive(Clone)]
pub struct Children<'t> {
    tree: &'t SyntaxTree,
    next: u32,
    end: u32,
}

impl<'t> Iterator for Children<'t> {
    type Item = Node<'t>;

    #[inline]
    fn next(&mut self) -> Option<Node<'t>> {
        let node = (self.next < self.end).then_some(Node { tree: self.tree, index: self.next })?;
        self.next = node.data().end_node;
        Some(node)
    }
}
