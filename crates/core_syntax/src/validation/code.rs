//! Walks the types, patterns and expressions that remain after `cfg` is applied.

use core_ir::ensure_sufficient_stack;

use super::Validator;
use super::attributes::AttributeTarget as Target;
use crate::SyntaxKind::{self, *};
use crate::{LiteralValue, Node, T, ast};

/// The limit of rustc.
const MAX_PARAMETER_COUNT: usize = u16::MAX as usize;

impl<'t> Validator<'_, 't> {
    /// Checks `root`, which is a function's body or the output of a macro, apart from its items.
    pub fn check_code(&mut self, root: Node<'t>) {
        // The position of a macro call is not known here, so it is assumed to be a statement.
        self.check_node(root, STMT_LIST);
    }

    pub(super) fn check_children(&mut self, parent: Node<'t>) {
        for child in parent.children() {
            match child.kind() {
                NAME | NAME_REF | ATTR | ITEM_LIST | TOKEN_TREE => {}
                // Each item is checked when it is defined.
                kind if kind != MACRO_CALL && child.cast::<ast::Item<'t>>().is_some() => {}
                _ => self.check_node(child, parent.kind()),
            }
        }
    }

    fn check_node(&mut self, node: Node<'t>, parent: SyntaxKind) {
        let Some(first_child) = node.children().next() else {
            return self.check_leaf(node);
        };
        if first_child.kind() == ATTR && !self.check_node_attributes(node, parent) {
            return self.check_disabled(node);
        }
        match node.kind() {
            PATH if node.raw_tokens().len() == 1 => return,
            MACRO_CALL => return self.check_cfg_macro(node),
            PARAM_LIST => self.check_parameters(node, parent),
            ASM_EXPR => self.gate_asm(node),
            SLICE_PAT => self.gate_half_open_ranges(node),
            _ => {}
        }
        ensure_sufficient_stack(|| self.check_children(node));
    }

    fn check_leaf(&mut self, node: Node<'t>) {
        if let Some(abi) = node.cast() {
            self.check_abi(abi);
        } else if let Some(literal) = node.cast().map(ast::Literal::token)
            && matches!(literal.kind, INT_NUMBER | FLOAT_NUMBER)
            && self.db[literal.symbol].ends_with(['6', '8'])
            && let Some(LiteralValue::Float { suffix: suffix @ ("f16" | "f128"), .. }) =
                literal.value(&self.db.symbols)
        {
            self.gate_node(suffix, &format!("`{suffix}` literals"), node);
        }
    }

    /// Checks the attributes of `node`, which is not an item. Returns whether it is enabled.
    fn check_node_attributes(&mut self, node: Node<'t>, parent: SyntaxKind) -> bool {
        let is_statement = matches!(parent, EXPR_STMT | BLOCK_EXPR | STMT_LIST);
        let target = match node.kind() {
            RECORD_FIELD | TUPLE_FIELD => Target::FIELD,
            VARIANT => Target::VARIANT,
            PARAM | SELF_PARAM => Target::PARAM,
            LIFETIME_PARAM | TYPE_PARAM | CONST_PARAM => Target::GENERIC_PARAM,
            MATCH_ARM => Target::ARM,
            RECORD_EXPR_FIELD | RECORD_PAT_FIELD => Target::FIELD_VALUE,
            CLOSURE_EXPR => Target::CLOSURE,
            BLOCK_EXPR if node.token(T![async]).is_some() => Target::CLOSURE,
            MACRO_EXPR | MACRO_CALL => Target::MACRO_CALL,
            LET_STMT | EXPR_STMT => Target::STATEMENT,
            _ => Target::EXPRESSION,
        };
        let is_inner = node.attrs().next().is_some_and(|it| it.is_inner());
        let is_removable = matches!(parent, ARG_LIST | ARRAY_EXPR | TUPLE_EXPR | ASM_EXPR);
        // The inner attributes of a body belong to its owner.
        let is_body = matches!(parent, FN | LOOP_EXPR | WHILE_EXPR | FOR_EXPR | IF_EXPR | LET_ELSE);
        if node.cast::<ast::Expr<'t>>().is_some()
            && !(is_statement || is_removable || is_inner && is_body)
            && let Some(attribute) = node.child_of_kind(ATTR)
        {
            self.gate_node("stmt_expr_attributes", "attributes on expressions", attribute);
        }
        self.check_attributes(node, target)
    }

    fn check_parameters(&mut self, list: Node<'t>, parent: SyntaxKind) {
        if list.raw_tokens().len() > MAX_PARAMETER_COUNT
            && list.children().count() > MAX_PARAMETER_COUNT
        {
            let message = format!("a function has at most {MAX_PARAMETER_COUNT} parameters");
            self.report_uncoded(message, list.span());
        }
        for param in list.children() {
            if let Some(comment) = param.tokens().first().filter(|it| it.starts_doc_comment()) {
                self.report_uncoded("a parameter cannot have a doc comment", comment.span);
            }
            // The parser's input has `_` in place of a pattern or `self` in a function pointer.
            let placeholder = param.children().find(|it| it.kind() != ATTR).filter(|it| {
                matches!(it.kind(), WILDCARD_PAT | INFER_TYPE)
                    && it.first_token().is_some_and(|first| first.kind != T![_])
            });
            match placeholder.filter(|_| parent == FN_PTR_TYPE) {
                Some(pat) if pat.kind() == WILDCARD_PAT => {
                    self.report_error("E0561", "a function pointer has no patterns", pat.span());
                }
                Some(receiver) => {
                    self.report_uncoded("a function pointer cannot have `self`", receiver.span());
                }
                None => {}
            }
        }
    }

    fn gate_asm(&mut self, asm: Node<'t>) {
        let options = asm.children().filter(|it| it.kind() == ASM_OPTIONS).flat_map(Node::children);
        for option in options.filter(|option| option.operator() == T![may_unwind]) {
            self.gate_node("asm_unwind", "`may_unwind` options", option);
        }
        let operands = || asm.cast().into_iter().flat_map(ast::AsmExpr::operands);
        let is_output = |operand| match operand {
            ast::AsmOperand::Out(place) => !matches!(place, ast::Expr::Underscore(_)),
            _ => matches!(operand, ast::AsmOperand::InOut(..)),
        };
        if let Some((label, _)) = operands().find(|it| matches!(it.1, ast::AsmOperand::Label(_)))
            && operands().any(|(_, operand)| is_output(operand))
        {
            self.gate_node("asm_goto_with_outputs", "labels together with outputs", label);
        }
    }

    fn gate_half_open_ranges(&mut self, slice: Node<'t>) {
        for element in slice.children() {
            let pat = if element.kind() == IDENT_PAT { element.child() } else { element.cast() };
            if let Some(ast::Pat::Range(range)) = pat
                && range.end().is_none()
                && !range.is_inclusive()
            {
                let feature = "half_open_range_patterns_in_slices";
                self.gate_node(feature, "`start..` patterns in slices", element);
            }
        }
    }
}
