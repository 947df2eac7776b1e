//! Finds macro fragments in positions where rustc's parser does not accept them.
//!
//! The parser sees a fragment's tokens without its invisible delimiters, so it accepts `$t { a }`
//! for a `$t:ty`. To rustc a fragment is one opaque token, which must be a whole node of its kind.

use super::Validator;
use crate::SyntaxKind::*;
use crate::{Fragment, L_FRAGMENT, Node, R_FRAGMENT, SyntaxTree, T, Token, ast};

impl Validator<'_, '_> {
    pub(super) fn check_fragments(&mut self, tree: &SyntaxTree) {
        let tokens = tree.tokens();
        for open in tree.find_parsed_tokens(|token| token.kind == L_FRAGMENT) {
            if let Some(specifier) = find_misplaced_fragment(tree, open) {
                let message = format!("a `{specifier}` fragment is not allowed in this position");
                self.report_uncoded(message, tokens[open].span);
            }
        }
    }
}

/// The specifier of the fragment at the token index `open`, if it is misplaced.
fn find_misplaced_fragment(tree: &SyntaxTree, open: usize) -> Option<&'static str> {
    let tokens = tree.tokens();
    let fragment = tokens[open].fragment().filter(|_| !tokens[open].is_proc_macro_output())?;
    let group = &tokens[open..open + tokens[open].group_len()];
    let first = open + group.iter().position(|token| token.kind != L_FRAGMENT)?;
    let visible_end = |end: usize| {
        end - tokens[..end].iter().rev().take_while(|token| token.kind == R_FRAGMENT).count()
    };
    let end = visible_end(open + group.len());
    // Attributes are part of the node that they precede.
    if tokens[first].kind == T![#] || open > 0 && tokens[open - 1].kind == T![']'] {
        return None;
    }
    let leading = tokens[..open].iter().rev().take_while(|token| token.kind == L_FRAGMENT).count();
    let starting = || tree.nodes_starting_in(open - leading..first + 1);
    let covering = || starting().filter(|node| visible_end(node.range().end) == end);
    let is_expr = |node: Node<'_>| node.cast::<ast::Expr<'_>>().is_some();
    let is_pat = |node: Node<'_>| node.cast::<ast::Pat<'_>>().is_some();
    let is_type = |node: Node<'_>| node.cast::<ast::Type<'_>>().is_some();
    // Parentheses are inserted around some fragments, and must not become a list.
    let is_list = || {
        let mut inserted = starting().filter(|it| it.range().start < first);
        inserted.any(|it| matches!(it.kind(), ARG_LIST | PARAM_LIST | TUPLE_FIELD_LIST))
    };
    let is_in_builtin = || {
        let is_builtin = |node: &Node<'_>| matches!(node.kind(), OFFSET_OF_EXPR | ASM_EXPR | ABI);
        tree.nodes_containing(first).iter().any(is_builtin)
    };
    // A path is only allowed as the end of a range.
    let is_constant_pat = |node: Node<'_>| match node.kind() {
        LITERAL_PAT | MACRO_PAT => true,
        IDENT_PAT | PATH_PAT => {
            let ancestors = tree.nodes_containing(first);
            ancestors
                .array_windows()
                .any(|[it, end]| it.kind() == RANGE_PAT && end.id() == node.id())
        }
        _ => false,
    };
    let is_bound = || {
        let ancestors = tree.nodes_containing(first);
        ancestors.array_windows().any(|[owner, _, bound]| {
            matches!(owner.kind(), TYPE_PARAM | WHERE_PRED | TRAIT)
                && bound.kind() == TYPE_BOUND
                && covering().any(|it| it.id() == bound.id())
        })
    };
    let (specifier, is_permitted) = match fragment {
        Fragment::Expr | Fragment::AtomicExpr | Fragment::Literal => (
            if fragment == Fragment::Literal { "literal" } else { "expr" },
            !is_list() && covering().any(|it| is_expr(it) || is_constant_pat(it) || is_type(it)),
        ),
        Fragment::Type => {
            let is_import = || {
                starting().any(|it| matches!(it.kind(), USE_TREE | PATH))
                    && !starting().any(|it| is_expr(it) || is_pat(it) || is_type(it))
                    && covering().any(|it| it.kind() == PATH)
            };
            ("ty", !is_list() && !is_bound() && (covering().any(is_type) || is_import()))
        }
        Fragment::Path => {
            let is_extended = || starting().any(|it| matches!(it.kind(), RECORD_EXPR | MACRO_EXPR));
            let is_path = covering().any(|it| matches!(it.kind(), PATH | IDENT_PAT));
            ("path", is_path && (!is_extended() || starts_statement(tree, first)))
        }
        Fragment::Block => {
            let is_modified = |token: &Token| matches!(token.kind, T![unsafe] | T![:]);
            let is_block = covering().any(|it| it.kind() == BLOCK_EXPR)
                || tree.nodes_containing(first).last().is_some_and(|it| it.kind() == BLOCK_EXPR)
                    && !tokens[..open - leading].last().is_some_and(is_modified);
            ("block", is_block)
        }
        Fragment::Pat => ("pat", !is_list() && covering().any(is_pat)),
        Fragment::Meta => {
            ("meta", covering().any(|it| it.kind() == PATH) && !covering().any(is_expr))
        }
        Fragment::Item | Fragment::Stmt | Fragment::Visibility => return None,
    };
    (!is_permitted && !is_in_builtin()).then_some(specifier)
}

/// Whether a statement, or the tail expression of a block, starts at the token index `first`.
fn starts_statement(tree: &SyntaxTree, first: usize) -> bool {
    let starts_here = |node: &Node<'_>| {
        node.first_visible_token().is_some_and(|it| std::ptr::eq(it, &tree.tokens()[first]))
    };
    tree.nodes_containing(first).array_windows().any(|[parent, child]| {
        matches!(parent.kind(), BLOCK_EXPR | STMT_LIST) && starts_here(child)
    })
}
