//! Finds doc comments that document nothing. The parser never sees them.

use super::Validator;
use crate::SyntaxKind::*;
use crate::{L_FRAGMENT, Node, R_FRAGMENT, SyntaxTree, T, Token, ast, attribute_len};

impl Validator<'_, '_> {
    pub(super) fn check_doc_comments(&mut self, tree: &SyntaxTree) {
        let tokens = tree.tokens();
        let mut next = 0;
        for start in tree.find_parsed_tokens(Token::starts_doc_comment) {
            if start < next {
                continue;
            }
            let is_inner = |index: usize| tokens[index + 1].kind == T![!];
            next = start;
            while tokens.get(next).is_some_and(Token::starts_doc_comment)
                && is_inner(next) == is_inner(start)
            {
                next += attribute_len(&tokens[next..]).unwrap_or(1);
            }
            if is_inner(start) {
                self.check_inner_doc_comment(tree, start);
            } else {
                self.check_outer_doc_comment(tree, start, next);
            }
        }
    }

    fn check_inner_doc_comment(&mut self, tree: &SyntaxTree, start: usize) {
        let tokens = tree.tokens();
        let is_permitted = match start.checked_sub(1) {
            None => true,
            Some(open) if tokens[open].kind == T!['{'] => {
                let is_list = |node: Node<'_>| {
                    matches!(
                        node.kind(),
                        RECORD_FIELD_LIST
                            | VARIANT_LIST
                            | RECORD_EXPR_FIELD_LIST
                            | RECORD_PAT_FIELD_LIST
                            | USE_TREE_LIST
                    )
                };
                !tree.nodes_starting_in(open..start).any(is_list)
            }
            Some(_) => find_preceding_attribute(&tokens[..start]) == Some(T![!]),
        };
        if !is_permitted {
            let message = "an inner doc comment must precede everything in its module or block";
            self.report_error("E0753", message, tokens[start].span);
        }
    }

    /// Checks the consecutive doc comments at the token indices `start..end`.
    fn check_outer_doc_comment(&mut self, tree: &SyntaxTree, start: usize, end: usize) {
        let (tokens, span) = (tree.tokens(), tree.tokens()[start].span);
        let is_invisible = |token: &&Token| matches!(token.kind, L_FRAGMENT | R_FRAGMENT);
        let visible = end + tokens[end..].iter().take_while(is_invisible).count();
        let following = tokens.get(visible).map_or(EOF, |token| token.kind);
        // A variant's visibility is in no node, and nor is an attribute's successor the first.
        if matches!(following, T![pub] | T![#])
            || find_preceding_attribute(&tokens[..start]) == Some(T![#])
        {
            return;
        }
        let mut nodes = tree.nodes_starting_in(end..visible + 1);
        match nodes.find(|node| !matches!(node.kind(), ITEM_LIST | STMT_LIST)) {
            Some(node) if node.cast::<ast::Expr<'_>>().is_some() => {
                let previous = start.checked_sub(1).map(|index| &tokens[index]);
                let is_element = previous.is_none_or(|it| {
                    it.is_open() || it.is_close() || matches!(it.kind, T![,] | T![;])
                });
                if !is_element {
                    let description = "doc comments on expressions";
                    self.gate_feature("stmt_expr_attributes", description, &tokens[start], span);
                }
                return;
            }
            Some(node) if accepts_doc_comment(node) => return,
            _ => {}
        }
        let mut ancestors = tree.nodes_containing(start).into_iter().rev().map(Node::kind);
        let code = match (ancestors.next(), ancestors.next(), following) {
            (Some(ITEM_LIST), Some(TRAIT | IMPL | EXTERN_BLOCK), _) => Some("E0584"),
            (Some(ITEM_LIST) | None, ..) => None,
            (.., T!['}'] | T![;] | T![,] | EOF) => Some("E0585"),
            _ => None,
        };
        let message = "this doc comment documents nothing: a plain comment starts with `//`";
        let error = core_ir::Diagnostic::without_code(message, span);
        self.diagnostics.push(core_ir::Diagnostic { code, ..error });
    }
}

fn accepts_doc_comment(node: Node<'_>) -> bool {
    node.cast::<ast::Stmt<'_>>().is_some()
        || node.cast::<ast::GenericParam<'_>>().is_some()
        || matches!(
            node.kind(),
            RECORD_FIELD
                | TUPLE_FIELD
                | VARIANT
                | MATCH_ARM
                | RECORD_EXPR_FIELD
                | RECORD_PAT_FIELD
                | PARAM
                | SELF_PARAM
                | ERROR
        )
}

/// The token before the brackets that `tokens` ends with: `#` for an outer attribute, and `!` for
/// an inner one. Invisible delimiters after the brackets are skipped.
fn find_preceding_attribute(tokens: &[Token]) -> Option<crate::SyntaxKind> {
    let last = tokens.iter().rposition(|token| !matches!(token.kind, L_FRAGMENT | R_FRAGMENT))?;
    let tokens = &tokens[..=last];
    let close = tokens.last().filter(|last| last.kind == T![']'])?;
    Some(tokens.get(tokens.len().checked_sub(close.link as usize + 2)?)?.kind)
}
