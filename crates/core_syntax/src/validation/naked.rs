//! The signature and the body of a function with `#[unsafe(naked)]`, which has no prologue.

use super::Validator;
use crate::SyntaxKind::*;
use crate::{Node, T, ast};

impl<'t> Validator<'_, 't> {
    pub(super) fn check_naked_function(&mut self, function: ast::Fn<'t>) {
        let symbols = &self.db.symbols;
        let (Some(name), Some(body)) = (function.name(), function.body()) else { return };
        let is_rust = |abi: ast::Abi<'_>| {
            abi.name().and_then(|it| it.string(symbols)).is_some_and(|it| it == "Rust")
        };
        if function.abi().is_none_or(is_rust) {
            let description = "naked functions with the Rust ABI";
            self.gate_feature("naked_functions_rustic_abi", description, &name, name.span);
        }
        for pat in function.params().filter_map(ast::Param::pat) {
            let is_name =
                matches!(pat.node().raw_tokens(), [it] if matches!(it.kind, IDENT | T![_]));
            if !is_name && !pat.node().is_fragment() && pat.node().kind() != MACRO_PAT {
                self.report_uncoded(
                    "the parameters of a naked function have no patterns",
                    pat.span(),
                );
            }
        }
        let tree = body.parse(symbols);
        if tree.errors().is_empty() && !self.may_be_naked_asm(tree.root()) {
            let message = "the body of a naked function must be one call of `naked_asm!`";
            self.report_error("E0787", message, name.span);
        }
    }

    /// Whether `block` has no code but macro calls, of which any may expand to `naked_asm!`.
    fn may_be_naked_asm(&self, block: Node<'_>) -> bool {
        let (mut pending, mut has_call) = (vec![block], false);
        while let Some(node) = pending.pop() {
            match node.kind() {
                _ if !self.cfg.is_enabled(node, &self.db.symbols) => {}
                MACRO_EXPR | MACRO_CALL => has_call = true,
                BLOCK_EXPR | EXPR_STMT | PAREN_EXPR => pending.extend(node.children()),
                kind if kind == LET_STMT || node.cast::<ast::Expr<'_>>().is_some() => return false,
                _ => {}
            }
        }
        has_call
    }
}
