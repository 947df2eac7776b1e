//! Generates the mutants of a file. Each preserves valid syntax and all line numbers.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use anyhow::{Context, Result};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, Lit, Pat, Signature, Stmt, Token, Type, UnOp};

use super::package::Location;

const DROP_BINDING_MUT: &str = "drop a binding's `mut`";
const DROP_RECEIVER_MUT: &str = "drop a receiver's `mut`";
const DROP_MOVE: &str = "drop `move`";
const DROP_CLONE: &str = "drop `.clone()`";
const DROP_ARM: &str = "drop a match arm";
const SWAP_STATEMENTS: &str = "swap statements";
const CHANGE_LIFETIME: &str = "change a lifetime";

/// The kinds of mutant that tend to pass type checking, and to fail a check that follows it.
pub(super) const POST_TYPECK_KINDS: [&str; 7] = [
    DROP_BINDING_MUT,
    DROP_RECEIVER_MUT,
    DROP_MOVE,
    DROP_CLONE,
    DROP_ARM,
    SWAP_STATEMENTS,
    CHANGE_LIFETIME,
];

#[derive(Clone)]
pub(super) struct Mutant {
    pub(super) kind: &'static str,
    pub(super) location: Location,
    pub(super) range: Range<usize>,
    before: String,
    pub(super) after: String,
    pub(super) scope: ErrorScope,
    body: Option<Range<usize>>,
}

/// The code in which a mutant can cause errors.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum ErrorScope {
    Function { lines: RangeInclusive<usize> },
    Crate,
}

struct Collector<'a> {
    file: &'a Path,
    text: &'a str,
    scope: ErrorScope,
    /// The byte range of the enclosing function body, whose syntax a mutant must keep valid.
    body: Option<Range<usize>>,
    mutants: Vec<Mutant>,
}

pub(super) fn collect_mutants(file: &Path, text: &str) -> Result<Vec<Mutant>> {
    // A file that is only included may hold a bare expression.
    if syn::parse_str::<Expr>(text).is_ok() {
        return Ok(Vec::new());
    }
    let syntax =
        syn::parse_str(text).with_context(|| format!("cannot parse {}", file.display()))?;
    let mut collector =
        Collector { file, text, scope: ErrorScope::Crate, body: None, mutants: vec![] };
    collector.visit_file(&syntax);
    Ok(collector.mutants)
}

impl Mutant {
    pub(super) fn can_cause_error_at(&self, location: &Location) -> bool {
        match &self.scope {
            ErrorScope::Function { lines } => {
                location.file == self.location.file && lines.contains(&location.line)
            }
            ErrorScope::Crate => true,
        }
    }

    pub(super) fn is_independent_of(&self, other: &Self) -> bool {
        let (ErrorScope::Function { lines: a }, ErrorScope::Function { lines: b }) =
            (&self.scope, &other.scope)
        else {
            return false;
        };
        self.location.file != other.location.file || a.end() < b.start() || b.end() < a.start()
    }

    /// Whether `text` still parses with this mutant applied. A syntax error would hide the errors
    /// of the other mutants in its batch.
    pub(super) fn preserves_syntax(&self, text: &str) -> bool {
        self.body.as_ref().is_none_or(|body| {
            let (head, tail) =
                (&text[body.start..self.range.start], &text[self.range.end..body.end]);
            syn::parse_str::<Block>(&format!("{head}{}{tail}", self.after)).is_ok()
        })
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = [&self.before, &self.after]
            .map(|text| text.split_whitespace().take(12).collect::<Vec<_>>().join(" "));
        write!(f, "{}: {}, `{before}` to `{after}`", self.location, self.kind)
    }
}

impl<'a> Collector<'a> {
    fn source(&self, node: &impl Spanned) -> &'a str {
        &self.text[byte_range(node)]
    }

    fn replace(&mut self, kind: &'static str, range: Range<usize>, after: impl Into<String>) {
        let (before, mut after) = (self.text[range.clone()].to_owned(), after.into());
        let removed_line_count = before.matches('\n').count() - after.matches('\n').count();
        after.extend(std::iter::repeat_n('\n', removed_line_count));
        let line = 1 + memchr::memchr_iter(b'\n', &self.text.as_bytes()[..range.start]).count();
        let location = Location { file: self.file.to_owned(), line };
        let (scope, body) = (self.scope.clone(), self.body.clone());
        self.mutants.push(Mutant { kind, location, range, before, after, scope, body });
    }

    fn remove(&mut self, kind: &'static str, node: &impl Spanned) {
        self.replace(kind, byte_range(node), "");
    }

    fn wrap(&mut self, kind: &'static str, node: &impl Spanned, open: &str, close: &str) {
        self.replace(kind, byte_range(node), format!("{open}{}{close}", self.source(node)));
    }

    fn swap(&mut self, kind: &'static str, first: &impl Spanned, second: &impl Spanned) {
        let (left, right) = (byte_range(first), byte_range(second));
        let between = &self.text[left.end..right.start];
        let swapped = [self.source(second), between, self.source(first)].concat();
        self.replace(kind, left.start..right.end, swapped);
    }

    /// Replaces `lifetime` with `'static` and with `'_`.
    fn change_lifetime(&mut self, lifetime: &syn::Lifetime) {
        for other in ["'static", "'_"] {
            if self.source(lifetime) != other {
                self.replace(CHANGE_LIFETIME, byte_range(lifetime), other);
            }
        }
    }

    /// Removes each element in turn, with its separator.
    fn remove_each<T: Spanned, P: Spanned>(&mut self, kind: &'static str, list: &Punctuated<T, P>) {
        for pair in list.pairs() {
            let value = byte_range(*pair.value());
            let end = pair.punct().map_or(value.end, |separator| byte_range(*separator).end);
            self.replace(kind, value.start..end, "");
        }
    }

    fn mutate_arguments(&mut self, args: &Punctuated<Expr, Token![,]>) {
        self.remove_each("drop an argument", args);
        args.iter().for_each(|arg| self.mutate_value(arg));
        for (first, second) in args.iter().zip(args.iter().skip(1)) {
            self.swap("swap arguments", first, second);
        }
        if let Some(last) = args.last() {
            self.wrap("add an argument", last, "", ", 0");
        }
    }

    /// Adds the mutants of an expression whose value is used.
    fn mutate_value(&mut self, value: &Expr) {
        self.wrap("add `&`", value, "&(", ")");
        self.wrap("add `&mut`", value, "&mut (", ")");
        self.wrap("add `*`", value, "*(", ")");
        self.wrap("add `?`", value, "(", ")?");
        self.wrap("add `Some`", value, "Some(", ")");
        self.wrap("add `.clone()`", value, "(", ").clone()");
        self.wrap("add `.into()`", value, "(", ").into()");
        self.wrap("add a block", value, "({ ", " })");
        self.wrap("add `identity`", value, "::core::convert::identity(", ")");
    }

    fn mutate_function(&mut self, signature: &Signature, block: &Block) {
        self.visit_signature(signature);
        // Other code depends on the value of a constant function, and on a hidden type.
        let is_body_isolated = signature.constness.is_none()
            && signature.asyncness.is_none()
            && !self.source(signature).split("->").skip(1).any(|it| it.contains("impl "));
        let outer = (self.scope.clone(), self.body.replace(byte_range(block)));
        if is_body_isolated && outer.1.is_none() {
            self.scope = ErrorScope::Function {
                lines: signature.span().start().line..=block.span().end().line,
            };
        }
        self.visit_block(block);
        (self.scope, self.body) = outer;
    }

    /// Whether `node` has a `cfg` or is a test. It may not be compiled, so its mutants would count
    /// as valid.
    fn is_conditional(&self, node: &impl Spanned) -> bool {
        let lines = self.source(node).lines().map(str::trim_start);
        let mut header = lines.take_while(|line| line.starts_with(['#', '/']));
        header.any(|line| line.starts_with("#[cfg(") || line.starts_with("#[test"))
    }
}

impl<'ast> Visit<'ast> for Collector<'_> {
    fn visit_item(&mut self, item: &'ast syn::Item) {
        if self.is_conditional(item) {
            return;
        }
        // Even in a function, an invalid impl stops rustc from checking the other impls of its
        // trait.
        let outer = std::mem::replace(&mut self.scope, ErrorScope::Crate);
        match item {
            syn::Item::Fn(function) => self.mutate_function(&function.sig, &function.block),
            syn::Item::Macro(_) => {}
            _ => visit::visit_item(self, item),
        }
        self.scope = outer;
    }

    fn visit_impl_item(&mut self, item: &'ast syn::ImplItem) {
        if self.is_conditional(item) {
            return;
        }
        self.remove("drop an associated item", item);
        match item {
            syn::ImplItem::Fn(function) => self.mutate_function(&function.sig, &function.block),
            _ => visit::visit_impl_item(self, item),
        }
    }

    fn visit_trait_item(&mut self, item: &'ast syn::TraitItem) {
        match item {
            _ if self.is_conditional(item) => {}
            syn::TraitItem::Fn(syn::TraitItemFn { sig, default: Some(block), .. }) => {
                self.mutate_function(sig, block)
            }
            _ => visit::visit_trait_item(self, item),
        }
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        let parser = Punctuated::<syn::Path, Token![,]>::parse_terminated;
        if attribute.path().is_ident("derive")
            && let Ok(traits) = attribute.parse_args_with(parser)
        {
            self.remove_each("drop a derive", &traits);
        }
    }

    fn visit_type_param(&mut self, param: &'ast syn::TypeParam) {
        self.remove_each("drop a bound", &param.bounds);
    }

    fn visit_predicate_type(&mut self, predicate: &'ast syn::PredicateType) {
        self.remove_each("drop a where-bound", &predicate.bounds);
    }

    fn visit_fields_named(&mut self, fields: &'ast syn::FieldsNamed) {
        self.remove_each("drop a declared field", &fields.named);
        visit::visit_fields_named(self, fields);
    }

    fn visit_type(&mut self, ty: &'ast Type) {
        match ty {
            Type::Reference(reference) => {
                self.replace("drop a type's `&`", byte_range(ty), self.source(&reference.elem));
                reference.mutability.iter().for_each(|it| self.remove("drop a type's `mut`", it));
                match &reference.lifetime {
                    Some(lifetime) => self.change_lifetime(lifetime),
                    None => self.wrap(CHANGE_LIFETIME, &reference.and_token, "", "'static "),
                }
            }
            Type::Path(_) => {
                let other = if self.source(ty) == "u32" { "usize" } else { "u32" };
                self.replace("change a type", byte_range(ty), other);
            }
            _ => {}
        }
        visit::visit_type(self, ty);
    }

    fn visit_generic_argument(&mut self, argument: &'ast syn::GenericArgument) {
        if let syn::GenericArgument::Lifetime(lifetime) = argument {
            self.change_lifetime(lifetime);
        }
        visit::visit_generic_argument(self, argument);
    }

    fn visit_receiver(&mut self, receiver: &'ast syn::Receiver) {
        receiver.mutability.iter().for_each(|it| self.remove(DROP_BINDING_MUT, it));
        if let syn::ReceiverKind::Reference(_, _, Some(keyword)) = &receiver.kind {
            self.remove(DROP_RECEIVER_MUT, keyword);
        }
        visit::visit_receiver(self, receiver);
    }

    fn visit_block(&mut self, block: &'ast Block) {
        for [first, second] in block.stmts.array_windows() {
            let is_movable = |statement: &Stmt| match statement {
                Stmt::Item(_) => false,
                Stmt::Expr(_, None)
                    if block.stmts.last().is_some_and(|last| std::ptr::eq(last, statement)) =>
                {
                    false
                }
                _ => !self.is_conditional(statement),
            };
            if is_movable(first) && is_movable(second) {
                self.swap(SWAP_STATEMENTS, first, second);
            }
        }
        visit::visit_block(self, block);
    }

    fn visit_stmt(&mut self, statement: &'ast Stmt) {
        match statement {
            _ if self.is_conditional(statement) => return,
            Stmt::Local(local) => {
                self.remove("drop a `let`", local);
                local.init.iter().for_each(|init| self.mutate_value(&init.expr));
            }
            Stmt::Expr(_, Some(semicolon)) => {
                self.remove("drop `;`", semicolon);
                self.remove("drop a statement", statement);
            }
            Stmt::Expr(tail, None) => {
                self.wrap("add `;`", tail, "", ";");
                self.mutate_value(tail);
            }
            _ => {}
        }
        visit::visit_stmt(self, statement);
    }

    fn visit_arm(&mut self, arm: &'ast syn::Arm) {
        if !self.is_conditional(arm) {
            self.remove(DROP_ARM, arm);
            visit::visit_arm(self, arm);
        }
    }

    fn visit_pat(&mut self, pattern: &'ast Pat) {
        match pattern {
            Pat::Tuple(tuple) => self.remove_each("drop a subpattern", &tuple.elems),
            Pat::TupleStruct(tuple) => self.remove_each("drop a subpattern", &tuple.elems),
            Pat::Struct(record) => self.remove_each("drop a subpattern", &record.fields),
            Pat::Reference(reference) => self.replace(
                "drop a pattern's `&`",
                byte_range(pattern),
                self.source(&reference.pat),
            ),
            Pat::Ident(name) => {
                name.by_ref.iter().for_each(|it| self.remove("drop `ref`", it));
                name.mutability.iter().for_each(|it| self.remove(DROP_BINDING_MUT, it));
            }
            _ => {}
        }
        visit::visit_pat(self, pattern);
    }

    /// The arguments of the standard macros are expressions.
    fn visit_macro(&mut self, call: &'ast syn::Macro) {
        let parser = Punctuated::<Expr, Token![,]>::parse_terminated;
        let is_standard = ["assert", "assert_eq", "debug_assert", "format", "vec", "write"]
            .iter()
            .any(|name| call.path.is_ident(name));
        if is_standard && let Ok(args) = call.parse_body_with(parser) {
            let args = args.iter().filter(|arg| !matches!(arg, Expr::Lit(_)));
            args.for_each(|arg| Visit::visit_expr(self, arg));
        }
    }

    fn visit_expr(&mut self, expr: &'ast Expr) {
        match expr {
            Expr::Reference(borrow) => {
                self.replace("drop `&`", byte_range(expr), self.source(&borrow.expr));
                borrow.mutability.iter().for_each(|it| self.remove("drop `mut`", it));
            }
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(star), .. }) => {
                self.remove("drop `*`", star)
            }
            Expr::Try(try_expr) => self.remove("drop `?`", &try_expr.question_token),
            Expr::Cast(cast) => {
                self.replace("drop a cast", byte_range(expr), self.source(&cast.expr))
            }
            Expr::Call(call) => self.mutate_arguments(&call.args),
            Expr::MethodCall(call) => {
                self.mutate_arguments(&call.args);
                self.wrap("rename a method", &call.method, "", "_x");
                let kind = if call.method == "clone" { DROP_CLONE } else { "drop a call" };
                self.replace(kind, byte_range(&call.dot_token).start..byte_range(expr).end, "");
            }
            Expr::Field(field) => {
                self.replace("rename a field", byte_range(&field.member), "other_field");
                self.replace("drop a field access", byte_range(expr), self.source(&field.base));
            }
            Expr::Struct(record) => {
                self.remove_each("drop a field", &record.fields);
                let written = record.fields.iter().filter(|field| field.colon_token.is_some());
                written.for_each(|field| self.mutate_value(&field.expr));
            }
            Expr::Binary(binary) => {
                self.wrap("borrow an operand", &binary.right, "(&(", "))");
                self.replace("change an operand", byte_range(&binary.right), "()");
            }
            Expr::If(syn::ExprIf { else_branch: Some((keyword, _)), .. }) => {
                self.replace("drop `else`", byte_range(keyword).start..byte_range(expr).end, "")
            }
            Expr::Closure(closure) => {
                self.remove_each("drop a closure's parameter", &closure.inputs);
                closure.capture.iter().for_each(|it| self.remove(DROP_MOVE, it));
            }
            Expr::Async(block) => block.capture.iter().for_each(|it| self.remove(DROP_MOVE, it)),
            Expr::Index(index) => self.mutate_value(&index.index),
            Expr::ForLoop(each) => self.mutate_value(&each.expr),
            Expr::Lit(literal) => {
                let other = match literal.lit {
                    Lit::Int(_) => "1.0",
                    Lit::Char(_) => "\"a\"",
                    Lit::Byte(_) => "'a'",
                    _ => "1",
                };
                self.replace("change a literal", byte_range(expr), other);
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

fn byte_range(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}
