//! Reports paths in bodies that are unresolved or resolve to the wrong kind of definition.

use core_ir::{BindingTarget, DefId, GenericArg, Namespace, Span, Symbol, sym};

use super::BodyLowerer;
use super::value_path::PathSource;
use crate::lowerer::Lowerer;
use core_ir::Diagnostic;
use core_resolve::{DefKind, UnresolvedSegment};
use core_syntax::validation::is_builtin_attribute;
use core_syntax::{Node, Token, ast};

impl PathSource {
    /// A description of the expected definition, the error code for an unresolved path, and the
    /// error code for a definition of another kind.
    fn description_and_codes(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Value => ("value", "E0425", "E0423"),
            Self::UnitPattern => ("unit struct, unit variant or constant", "E0531", "E0532"),
            Self::TupleStructPattern => ("tuple struct or tuple variant", "E0531", "E0532"),
            Self::Struct => ("struct, variant or union type", "E0422", "E0574"),
        }
    }
}

impl BodyLowerer<'_> {
    pub(super) fn report_unresolved_path(
        &mut self,
        unresolved: &UnresolvedSegment,
        is_global: bool,
        names: &[Token],
        source: PathSource,
    ) -> Symbol {
        let name = unresolved.name;
        if unresolved.segment_index == 0
            && !is_global
            && let Some(reason) = self.try_report_misused_name(name, names.len(), source)
        {
            return reason;
        }
        let namespaces = [Namespace::Type, Namespace::Value, Namespace::Macro].into_iter();
        let resolve =
            |namespace| self.ty_lowerer.scope.resolve_segments(is_global, names, namespace);
        let found = namespaces
            .filter_map(|it| resolve(it).ok())
            .find(|it| it.resolved_segment_count == names.len());
        match found.map(|found| found.target) {
            Some(BindingTarget::Def(def)) => self.report_unexpected_def(def, name.span, source),
            Some(BindingTarget::Primitive(_)) => {
                self.report_unexpected_res("builtin type", name, source)
            }
            _ if matches!(names, [only] if is_builtin_attribute(&self.db[only.symbol])) => {
                self.report_unexpected_res("built-in attribute", name, source)
            }
            _ => {
                let (expected, code, _) = source.description_and_codes();
                let Lowerer { scope, local_scopes, .. } = &self.ty_lowerer;
                let is_variable = names.len() == 1 && source == PathSource::Value;
                let locals = local_scopes.names().filter(|_| is_variable);
                let error = scope.unresolved_error_among(unresolved, code, expected, locals);
                self.ty_lowerer.report(error)
            }
        }
    }

    /// Reports a name that a failed import or macro may have declared, unless this crate has
    /// diagnostics: an error in this crate has been reported, but one in a dependency has not.
    pub(super) fn report_unknown_name(&mut self, name: Token, reason: Symbol) -> Symbol {
        if self.bodies.krate.diagnostics.is_empty() {
            let message = format!("`{}` is not known: {}", &self.db[name.symbol], &self.db[reason]);
            self.report(Diagnostic::unsupported(message, name.span));
        }
        reason
    }

    pub(super) fn report_unexpected_res(
        &mut self,
        found: &str,
        name: Token,
        source: PathSource,
    ) -> Symbol {
        let (expected, _, code) = source.description_and_codes();
        let message = format!("expected {expected}, found {found} `{}`", &self.db[name.symbol]);
        let code = if name.symbol == sym::self_value { "E0424" } else { code };
        self.ty_lowerer.report_error(code, message, name.span)
    }

    pub(super) fn report_unexpected_def(
        &mut self,
        def: DefId,
        span: Span,
        source: PathSource,
    ) -> Symbol {
        let (expected, _, code) = source.description_and_codes();

        let (found, name) =
            (self.ty_lowerer.describe_target(BindingTarget::Def(def)), &self.db[self.db[def].name]);
        self.ty_lowerer.report_error(
            code,
            format!("expected {expected}, found {found} `{name}`"),
            span,
        )
    }

    pub(super) fn report_missing_assoc_item(&mut self, owner: DefId, name: Token) -> Symbol {
        let item = &self.db[owner];
        let code = if item.assoc_type(name.symbol).is_some() { "E0575" } else { "E0576" };
        let (text, owner) = (&self.db[name.symbol], &self.db[item.name]);
        let message = format!("cannot find function or constant `{text}` in trait `{owner}`");
        self.ty_lowerer.report_error(code, message, name.span)
    }

    /// Reports a more specific error than "not found" for `name`, the first of `segment_count`
    /// segments, if there is one.
    fn try_report_misused_name(
        &mut self,
        name: Token,
        segment_count: usize,
        source: PathSource,
    ) -> Option<Symbol> {
        if let Some(error) = self.ty_lowerer.outer_param_error(name) {
            return Some(self.ty_lowerer.report(error));
        }
        if segment_count > 1 {
            return None;
        }
        Some(if self.ty_lowerer.find_param(name.symbol, GenericArg::as_ty).is_some() {
            self.report_unexpected_res("type parameter", name, source)
        } else if self.ty_lowerer.resolve_local(name).is_some() {
            self.report_unexpected_res("local variable", name, source)
        } else if name.symbol == sym::self_value && !self.is_outer_variable(name) {
            self.ty_lowerer.report_error(
                "E0424",
                "`self` is only available in methods that take it",
                name.span,
            )
        } else if source != PathSource::Value {
            return None;
        } else if self.is_outer_variable(name) {
            if self.db[self.body.owner].as_function().is_none() {
                return Some(self.ty_lowerer.report_non_constant(name));
            }
            let message = "a nested function cannot use the variables around it: use a closure";
            self.ty_lowerer.report_error("E0434", message, name.span)
        } else {
            let scopes = &self.ty_lowerer.local_scopes;
            (scopes.is_incomplete || scopes.possible_variables.contains(&name.symbol))
                .then_some(name.symbol)?
        })
    }

    /// Whether the body's owner is inside a loop or a block that has `label`.
    pub(super) fn is_outer_label(&self, label: Token) -> bool {
        let krate = &self.bodies.krate;
        let owner_span = self.db[self.body.owner].span;
        let outer = self.db.ancestors(self.body.owner).skip(1);
        let bodies = outer
            .filter(|&def| self.db[def].as_function().is_some())
            .filter_map(|def| krate.parsed_body(def));
        bodies.flat_map(|body| body.node().descendants()).any(|node| {
            node.child().and_then(ast::Label::name).is_some_and(|it| it.symbol == label.symbol)
                && node.span().contains(owner_span)
        })
    }

    /// Whether a function that encloses the body's owner binds `name` before the owner.
    fn is_outer_variable(&self, name: Token) -> bool {
        let krate = &self.bodies.krate;
        let start = krate.def(self.body.owner).span.start;
        let outer = self.db.ancestors(self.body.owner).skip(1);
        let functions = outer
            .take_while(|&def| krate.def(def).kind != DefKind::Module)
            .filter(|&def| krate.def(def).kind == DefKind::Function);
        let parts = functions.flat_map(|def| {
            [Some(krate.node(def)), krate.parsed_body(def).map(ast::BlockExpr::node)]
        });
        let binder = |node: Node<'_>| {
            let receiver = || node.cast().and_then(ast::SelfParam::name);
            node.cast().and_then(ast::IdentPat::name).or_else(receiver)
        };
        let mut bound = parts.flatten().flat_map(Node::descendants).filter_map(binder);
        bound.any(|it| it.symbol == name.symbol && it.span.start < start)
    }
}
