//! The productions that `ra_ap_parser` accepts and rustc's parser rejects or gates.

use core_ir::{Applicability, Diagnostic, Edit, Suggestion, sym};
use smallvec::SmallVec;

use super::Validator;
use super::items::ItemContainer;
use crate::SyntaxKind::{self, *};
use crate::{Edition, L_FRAGMENT, Node, T, Token, ast};

/// The `let` expressions that are directly in a condition, each with whether it is chained.
type PermittedLets = SmallVec<(crate::NodeId, bool), 4>;

impl Validator<'_, '_> {
    /// Checks `root` and each of its descendants against its own children and tokens.
    pub(super) fn check_productions(&mut self, root: Node<'_>) {
        let mut permitted_lets = PermittedLets::new();
        for node in root.descendants() {
            match node.kind() {
                PATH | PATH_SEGMENT | NAME_REF | NAME | PATH_EXPR | PATH_TYPE => {}
                IF_EXPR | WHILE_EXPR | MATCH_GUARD => {
                    collect_permitted_lets(node, &mut permitted_lets);
                    self.check_branch_attributes(node);
                }
                LET_EXPR => self.check_let_position(node, &mut permitted_lets),
                ATTR => self.check_attribute_grammar(node),
                _ => {
                    self.check_item_production(node);
                    self.check_type_production(node);
                    self.check_pattern_production(node);
                    self.check_expression_production(node);
                    self.gate_production(node);
                }
            }
        }
    }

    /// The gates that apply even if `cfg` disables the syntax.
    #[inline]
    fn gate_production(&mut self, node: Node<'_>) {
        let has = |kind| node.token(kind).is_some();
        let has_child = |kind| node.child_of_kind(kind).is_some();
        let (feature, description) = match node.kind() {
            IMPL_RESTRICTION => ("impl_restriction", "`impl` restrictions"),
            MUT_RESTRICTION => ("mut_restriction", "`mut` restrictions"),
            CONST if has_child(GENERIC_PARAM_LIST) || has_child(WHERE_CLAUSE) => {
                ("generic_const_items", "generic constants")
            }
            CONST if has(T![type]) => ("min_generic_const_args", "`type const` items"),
            VARIANT if !has_child(NAME) => ("unnamed_enum_variants", "unnamed variants"),
            RECORD_FIELD if has_child(CONST_ARG) => {
                ("default_field_values", "default field values")
            }
            RECORD_FIELD if has(T![unsafe]) => ("unsafe_fields", "`unsafe` fields"),
            TYPE_BOUND if has(T![const]) => ("const_trait_impl", "`const` trait bounds"),
            TYPE_BOUND if has(T![async]) => ("async_trait_bounds", "`async` trait bounds"),
            RETURN_TYPE_SYNTAX => ("return_type_notation", "bounds on return types"),
            ASSOC_TYPE_ARG if has_child(CONST_ARG) && !self.has_feature("gca_min_const_items") => {
                ("associated_const_equality", "bounds on associated constants")
            }
            NOT_NULL => ("never_patterns", "`!` patterns"),
            RECORD_EXPR | RECORD_PAT | TUPLE_STRUCT_PAT
                if node.child().and_then(ast::Path::anchor).is_some() =>
            {
                ("more_qualified_paths", "qualified paths in this position")
            }
            LET_STMT if has(T![super]) => ("super_let", "`super let` statements"),
            BECOME_EXPR => ("explicit_tail_calls", "tail calls"),
            YEET_EXPR => ("yeet_expr", "`do yeet` expressions"),
            YIELD_EXPR if !["gen_blocks", "yield_expr"].iter().any(|it| self.has_feature(it)) => {
                ("coroutines", "`yield` expressions")
            }
            FORMAT_ARGS_EXPR | OFFSET_OF_EXPR | ASM_EXPR | INCLUDE_BYTES_EXPR | CFG_PRED_EXPR
            | CFG_PRED_PAT | DEREF_PAT | PATTERN_TYPE => {
                ("builtin_syntax", "`builtin #` constructs")
            }
            TRY_BLOCK_MODIFIER if node.has_contextual(T![bikeshed]) => {
                ("try_blocks_heterogeneous", "`try` blocks with a type")
            }
            BLOCK_EXPR if node.cast().map(ast::BlockExpr::kind) == Some(ast::BlockKind::Gen) => {
                ("gen_blocks", "`gen` blocks")
            }
            CLOSURE_EXPR if has_child(FOR_BINDER) => {
                ("closure_lifetime_binder", "`for<..>` closures")
            }
            CLOSURE_EXPR if node.cast().is_some_and(ast::ClosureExpr::is_const) => {
                ("const_closures", "`const` closures")
            }
            CLOSURE_EXPR if has(T![static]) => ("coroutines", "`static` closures"),
            CLOSURE_EXPR if has(T![gen]) => ("gen_blocks", "`gen` closures"),
            _ => return,
        };
        self.gate_node(feature, description, node);
    }

    #[inline]
    fn check_item_production(&mut self, node: Node<'_>) {
        match node.kind() {
            FN | CONST | STATIC | TYPE_ALIAS => self.check_modifiers(node),
            TRAIT | IMPL | EXTERN_BLOCK => {
                self.check_modifiers(node);
                if let Some(ty @ ast::Type::Paren(_)) = node.cast().and_then(ast::Impl::trait_) {
                    self.report_uncoded("the trait of an impl cannot be in parentheses", ty.span());
                }
                let container = ItemContainer::inside(node);
                let list = node.child_of_kind(ITEM_LIST);
                for item in Node::children_of(list).filter_map(Node::cast) {
                    self.check_item_kind(item, container);
                }
            }
            MACRO_RULES if let Some(visibility) = node.child_of_kind(VISIBILITY) => {
                let message = "`macro_rules!` has no visibility: use `#[macro_export]`";
                self.report_uncoded(message, visibility.span());
            }
            VISIBILITY_INNER if node.token(T![in]).is_none() => {
                let is_keyword = |it: Token| matches!(it.kind, T![crate] | T![self] | T![super]);
                if !node.child().and_then(ast::Path::as_single_name).is_some_and(is_keyword) {
                    let message = "expected `crate`, `self`, `super` or `in path` in a visibility";
                    self.report_error("E0704", message, node.span());
                }
            }
            PARAM_LIST | RECORD_EXPR_FIELD_LIST | REST_PAT
                if let Some(attribute) = node.child_of_kind(ATTR) =>
            {
                self.report_uncoded("this attribute applies to nothing", attribute.span());
            }
            _ => {}
        }
    }

    /// The parser accepts every modifier before every item that can have any.
    fn check_modifiers(&mut self, item: Node<'_>) {
        let (keyword, permitted): (_, &[SyntaxKind]) = match item.kind() {
            FN => (T![fn], &[T![final], T![const], T![async], T![gen], T![unsafe], T![safe]]),
            CONST => (T![const], &[T![type]]),
            STATIC => (T![static], &[T![unsafe], T![safe]]),
            TRAIT => (T![trait], &[T![const], T![unsafe], T![auto]]),
            IMPL => (T![impl], &[T![const], T![unsafe]]),
            EXTERN_BLOCK => (EOF, &[T![unsafe]]),
            _ => (T![type], &[]),
        };
        let mut tokens = item.direct_tokens().filter(|token| token.kind != L_FRAGMENT);
        let mut has_safety = false;
        for token in tokens.by_ref().take_while(|token| token.kind != keyword) {
            let kind =
                if token.kind == IDENT { u16::from(token.detail).into() } else { token.kind };
            let is_repeated =
                matches!(kind, T![unsafe] | T![safe]) && std::mem::replace(&mut has_safety, true);
            let (feature, description) = match kind {
                T![default] => continue,
                _ if is_repeated || !permitted.contains(&kind) => {
                    let message = format!("`{}` is not allowed here", &self.db[token.symbol]);
                    self.report_uncoded(message, token.span);
                    continue;
                }
                T![final] => ("final_associated_functions", "`final` functions"),
                T![gen] => ("gen_blocks", "`gen` functions"),
                T![const] if keyword != T![fn] => ("const_trait_impl", "`const` traits and impls"),
                _ => continue,
            };
            self.gate_feature(feature, description, token, token.span);
        }
        match (item.kind(), tokens.next()) {
            (CONST, Some(token)) if token.kind == T![mut] => {
                self.report_uncoded("a constant cannot be mutable: use `static`", token.span);
            }
            (IMPL, Some(token)) if token.kind == T![const] => {
                self.gate_feature("const_trait_impl", "`const` impls", token, token.span);
            }
            _ => {}
        }
        if !matches!(item.kind(), FN | EXTERN_BLOCK)
            && let Some(abi) = item.child_of_kind(ABI)
        {
            self.report_uncoded("only a function or a block can be `extern`", abi.span());
        }
    }

    #[inline]
    fn check_type_production(&mut self, node: Node<'_>) {
        match node.kind() {
            LIFETIME if let Some(token) = node.first_token() => self.check_lifetime_name(token),
            TYPE_BOUND_LIST => {
                let is_stray = |token: &&Token| !matches!(token.kind, T![+] | L_FRAGMENT);
                let stray = node.direct_tokens().find(is_stray).map(|token| token.span);
                if let Some(span) = stray.or(node.child_of_kind(FOR_BINDER).map(Node::span)) {
                    self.report_uncoded("expected a trait after this part of a bound", span);
                }
            }
            TYPE_BOUND => self.check_bound(node),
            REF_TYPE | PTR_TYPE | CAST_EXPR => self.check_no_plus(node.child()),
            FN_PTR_TYPE | PATH_SEGMENT if let Some(output) = node.child_of_kind(RET_TYPE) => {
                self.check_no_plus(output.child());
            }
            _ => {}
        }
    }

    fn check_lifetime_name(&mut self, lifetime: &Token) {
        let name = &self.db[lifetime.symbol]["'".len()..];
        if !lifetime.is_raw()
            && lifetime.symbol != sym::static_lifetime
            && name.len() > 1
            && SyntaxKind::from_keyword(name, lifetime.edition()).is_some()
        {
            self.report_uncoded(
                format!("the keyword `{name}` cannot name a lifetime"),
                lifetime.span,
            );
        }
    }

    fn check_bound(&mut self, bound: Node<'_>) {
        let has = |kind| bound.token(kind).is_some();
        let has_child = |kind| bound.child_of_kind(kind).is_some();
        if has(T!['(']) && (has_child(LIFETIME) || has_child(USE_BOUND_GENERIC_ARGS)) {
            self.report_uncoded("only a trait bound can be in parentheses", bound.span());
        } else if has(T![?]) && (has_child(FOR_BINDER) || has(T![const]) || has(T![async])) {
            self.report_uncoded("a `?` bound cannot have a binder or a modifier", bound.span());
        }
        let segments = bound.cast().and_then(ast::TypeBound::path).map(ast::Path::segments);
        for segment in segments.into_iter().flatten() {
            self.check_no_plus(segment.return_type());
        }
    }

    /// Rejects `dyn A + B` where a `+` could also continue the enclosing type or expression.
    fn check_no_plus(&mut self, ty: Option<ast::Type<'_>>) {
        if let Some(ty @ (ast::Type::Dyn(_) | ast::Type::Impl(_))) = ty
            && ty.node().child_of_kind(TYPE_BOUND_LIST).is_some_and(|it| it.token(T![+]).is_some())
            && !ty.node().is_fragment()
        {
            self.report_missing_parentheses("`+` is ambiguous in this type", ty.node());
        }
    }

    #[inline]
    fn check_pattern_production(&mut self, node: Node<'_>) {
        match node.kind() {
            LET_STMT | PARAM
                if let Some(pat) = node.child_of_kind(OR_PAT).filter(|it| !it.is_fragment()) =>
            {
                self.report_missing_parentheses("these alternatives need parentheses", pat);
            }
            REF_PAT
                if let Some(range) = node.child::<ast::RangePat<'_>>()
                    && range.obsolete_operator().is_none()
                    && !range.node().is_fragment() =>
            {
                let message = "a range pattern after `&` needs parentheses";
                self.report_missing_parentheses(message, range.node());
            }
            RANGE_PAT if let Some(range) = node.cast::<ast::RangePat<'_>>() => {
                if range.is_inclusive() && range.end().is_none() {
                    self.report_error("E0586", "inclusive range with no end", node.span());
                }
                let is_endpoint = |pat: &ast::Pat<'_>| match pat {
                    ast::Pat::Ident(it) => it.node().raw_tokens().len() == 1,
                    ast::Pat::Macro(_) => pat.node().is_fragment(),
                    // Lowering reports the other kinds, which a macro can also produce.
                    _ => true,
                };
                for pat in node.children().filter_map(Node::cast).filter(|it| !is_endpoint(it)) {
                    let message = "the end of a range must be a literal or a constant";
                    self.report_uncoded(message, pat.span());
                }
            }
            RECORD_PAT_FIELD_LIST
                if let Some(rest) = node.child_of_kind(REST_PAT)
                    && rest.next_token().is_some_and(|next| next.kind != T!['}']) =>
            {
                let message = "`..` must end a struct pattern, and cannot have a trailing comma";
                self.report_uncoded(message, rest.span());
            }
            CONST_BLOCK_PAT => self.report_uncoded("a `const` block is not a pattern", node.span()),
            BOX_PAT if self.db.release().rejects_box_patterns() => {
                self.report_uncoded(crate::BOX_PATTERN_ERROR, node.span());
            }
            _ => {}
        }
    }

    #[inline]
    fn check_expression_production(&mut self, node: Node<'_>) {
        match node.kind() {
            STMT_LIST => self.check_statement_terminators(node),
            BIN_EXPR if node.cast().is_some_and(ast::BinaryExpr::is_chained_comparison) => {
                self.report_uncoded("comparison operators cannot be chained", node.span());
            }
            RANGE_EXPR if let Some(range) = node.cast::<ast::RangeExpr<'_>>() => {
                if range.is_inclusive() && range.end().is_none() {
                    self.report_error("E0586", "inclusive range with no end", node.span());
                }
                let is_binary_range = |operand: &ast::RangeExpr<'_>| {
                    !operand.node().is_fragment() && operand.start().is_some()
                };
                if node.children().filter_map(Node::cast).any(|it| is_binary_range(&it)) {
                    self.report_uncoded("range operators cannot be chained", node.span());
                }
            }
            FIELD_EXPR
                if let Some(name) = node.child::<ast::FieldName<'_>>()
                    && name.node().first_token().is_some_and(Token::is_literal)
                    && self.db[name.symbol(&self.db.symbols)].contains(['u', 'i', 'f']) =>
            {
                self.report_uncoded("a tuple index cannot have a suffix", name.span());
            }
            RECORD_EXPR_FIELD
                if node.child_of_kind(NAME_REF).is_none()
                    && let Some(value) = node.child::<ast::Expr<'_>>()
                    && !matches!(value.node().raw_tokens(), [name] if name.kind == IDENT) =>
            {
                self.report_uncoded("expected `name: value` or a field's name", value.span());
            }
            ARRAY_EXPR
                if node.children().count() == 1
                    && let Some(semicolon) = node.token(T![;]) =>
            {
                self.report_uncoded("expected a length after `;`", semicolon.span);
            }
            LET_STMT
                if node.token(T![=]).is_none()
                    && let Some(else_branch) = node.child_of_kind(LET_ELSE) =>
            {
                self.report_uncoded("expected `=` and a value before `else`", else_branch.span());
            }
            LET_STMT
                if let Some(else_branch) = node.child_of_kind(LET_ELSE)
                    && let Some(value) = node.child::<ast::Expr<'_>>() =>
            {
                self.check_branch_attributes(else_branch);
                let is_grouped =
                    value.node().is_fragment() && self.db.release().groups_fragment_in_let_else();
                if value.node().kind() == BIN_EXPR
                    && matches!(value.node().operator(), T![&&] | T![||])
                    && !is_grouped
                {
                    let message = "before `else`, this needs parentheses";
                    self.report_missing_parentheses(message, value.node());
                }
            }
            _ => {}
        }
    }

    /// In the output of a macro, the parser does not require semicolons.
    fn check_statement_terminators(&mut self, list: Node<'_>) {
        for statement in list.children() {
            let needs_semicolon = match statement.cast() {
                Some(ast::Stmt::Let(_)) => true,
                Some(ast::Stmt::Expr(it)) => it.expr().is_some_and(|expr| !is_block_like(expr)),
                _ => false,
            };
            if needs_semicolon && statement.operator() != T![;] && !statement.is_fragment() {
                self.report_uncoded("expected `;` after this statement", statement.span());
            }
        }
    }

    /// The blocks of `if` and of `let .. else` take no inner attributes.
    fn check_branch_attributes(&mut self, parent: Node<'_>) {
        let condition_count = match parent.kind() {
            IF_EXPR => 1,
            LET_ELSE => 0,
            _ => return,
        };
        let operands = parent.children().filter(|child| child.kind() != ATTR);
        for block in operands.skip(condition_count).filter(|it| it.kind() == BLOCK_EXPR) {
            if let Some(attribute) = block.children().next().filter(|it| it.kind() == ATTR) {
                self.report_uncoded("an inner attribute is not permitted here", attribute.span());
            }
        }
    }

    fn check_let_position(&mut self, expr: Node<'_>, permitted_lets: &mut PermittedLets) {
        let Some(index) = permitted_lets.iter().position(|&(id, _)| id == expr.id()) else {
            let message = "`let` is only allowed directly in a condition, joined by `&&`";
            return self.report_uncoded(message, expr.span());
        };
        let (_, is_chained) = permitted_lets.swap_remove(index);
        if is_chained && expr.token(T![let]).is_some_and(|it| it.edition() < Edition::Edition2024) {
            self.report_uncoded("`let` chains need Rust 2024 or later", expr.span());
        }
    }

    fn report_missing_parentheses(&mut self, message: &str, node: Node<'_>) {
        let span = node.span();
        let edits = [Edit::insert_before(span, "("), Edit::insert_after(span, ")")];
        let fix = Suggestion::new("add parentheses", edits, Applicability::MachineApplicable);
        self.diagnostics.push(Diagnostic::without_code(message, span).with_suggestions([fix]));
    }
}

/// Adds the `let` expressions in the condition of `owner`: an `if`, a `while` or a match guard.
fn collect_permitted_lets(owner: Node<'_>, permitted_lets: &mut PermittedLets) {
    let Some(condition) = owner.child::<ast::Expr<'_>>().map(ast::Expr::node) else { return };
    let mut pending = SmallVec::<_, 4>::from([condition]);
    while let Some(node) = pending.pop() {
        match node.kind() {
            // A guard can chain `let` in every edition.
            LET_EXPR => permitted_lets
                .push((node.id(), node.id() != condition.id() && owner.kind() != MATCH_GUARD)),
            BIN_EXPR if node.operator() == T![&&] => pending.extend(node.children()),
            _ => {}
        }
    }
}

/// Whether `expr` is a complete statement without a semicolon.
fn is_block_like(expr: ast::Expr<'_>) -> bool {
    use ast::Expr::{Block, For, If, Loop, Macro, Match, While};
    match expr {
        Macro(it) => it.call().is_none_or(ast::MacroCall::is_braced),
        _ => matches!(expr, Block(_) | For(_) | If(_) | Loop(_) | Match(_) | While(_)),
    }
}
