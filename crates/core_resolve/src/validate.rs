//! Runs [`Validator`] on the syntax that item collection saw, and checks what it leaves to name
//! resolution: attributes that are not built in, and visibilities.
//!
//! Collection only records the work. It runs in parallel once every macro is known.

use core_expand::{Builtin, BuiltinAttribute, ExpandError, Hygiene};
use core_ir::{Db, DefId, Diagnostic, DiagnosticKind, Namespace, Span};
use core_syntax::validation::{AttributeTarget, ItemContainer, Validator};
use core_syntax::{
    Entry, Meta, Node, SyntaxError, SyntaxErrorKind, SyntaxKind, SyntaxTree, T, Token, ast,
    unstable_syntax_error,
};
use parking_lot::Mutex;

use crate::collector::{DefCollector, ParentScope};
use crate::expand::CallExpander;
use crate::expander::{Expander, MacroKind};
use crate::krate::NodePtr;
use crate::paths::LookupContext;
use crate::textual::TextualScope;
use crate::{CrateKind, Purpose, ResolvedCrate, Scope};

/// One node to validate, and the scope around it.
pub(crate) struct ValidationJob {
    subject: Subject,
    node: NodePtr,
    module: DefId,
    textual_scope: TextualScope,
}

/// What the node of a [`ValidationJob`] is.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    /// The root of a file or of a macro's output.
    ItemList,
    /// The root of a file, for its inner attributes.
    File {
        is_root: bool,
    },
    Item(ItemContainer),
    /// An item that `cfg` or `#[test]` removes.
    DisabledItem,
    /// The root of a function's body, or of the output of a macro in one.
    Code,
}

impl<'t> DefCollector<'t> {
    /// Records that `node`, in the current tree of `parent_scope`, must be validated as `subject`.
    pub(crate) fn defer_validation(
        &mut self,
        subject: Subject,
        node: Node<'t>,
        parent_scope: &ParentScope,
    ) {
        if self.krate.is_validated() {
            let ParentScope { module, textual_scope, .. } = *parent_scope;
            let node = parent_scope.node_ptr(node);
            self.validation_jobs.push(ValidationJob { subject, node, module, textual_scope });
        }
    }

    /// The kind of list whose items are being collected in `parent_scope`.
    pub(crate) fn item_container(&self, parent_scope: &ParentScope) -> ItemContainer {
        let owner = parent_scope.extern_block.or_else(|| {
            let is_nested = parent_scope.parent != parent_scope.module;
            is_nested.then(|| self.krate.def(parent_scope.parent).syntax)
        });
        owner.map_or(ItemContainer::Module, |it| ItemContainer::inside(it.to_node(self.trees)))
    }
}

impl ResolvedCrate {
    /// Whether errors that do not affect the crate's definitions are looked for.
    pub(crate) fn is_validated(&self) -> bool {
        self.input.purpose == Purpose::Check && self.input.kind != CrateKind::Standard
    }

    /// Runs `jobs`, and adds their errors to the crate's diagnostics.
    pub(crate) fn run_validation_jobs(&mut self, db: &Db, jobs: &[ValidationJob]) {
        let found = Mutex::new(Vec::new());
        self.input.thread_pool.run_parallel(0..self.input.threads.get(), jobs.iter(), |_, jobs| {
            for job in jobs {
                let scope = self.scope_at(db, job.module, job.textual_scope);
                let mut errors = scope.validate(self, job.subject, job.node.to_node(&self.trees));
                if !errors.is_empty() {
                    found.lock().append(&mut errors);
                }
            }
        });
        let mut found = found.into_inner();
        found.sort_by(|a, b| (a.span, &a.message).cmp(&(b.span, &b.message)));
        self.diagnostics.append(&mut found);
    }

    /// The diagnostic for `error`. Unstable syntax whose feature is enabled is not an error.
    pub(crate) fn convert_syntax_error(&self, db: &Db, error: &SyntaxError) -> Diagnostic {
        match error.kind {
            SyntaxErrorKind::Unstable(feature) if self.header.has_feature(db, feature) => {
                let message = format!("the syntax of `{feature}` is not supported");
                Diagnostic::unsupported(message, error.span)
            }
            _ => error.clone().into(),
        }
    }

    /// Returns the first error in `tokens`, a fragment that the macro call at `span` discards.
    pub(crate) fn validate_discarded_fragment(
        &self,
        db: &Db,
        tokens: &[Token],
        entry: Entry,
        span: Span,
    ) -> Result<(), ExpandError> {
        let mut validator = Validator::new(db, &self.header, &self.input.cfg);
        validator.check_discarded(&self.parse_expansion(db, tokens.to_vec(), entry, span));
        validator.diagnostics.into_iter().next().map_or(Ok(()), |error| {
            Err(ExpandError { code: error.code, ..ExpandError::invalid(error.message, error.span) })
        })
    }
}

impl Scope<'_> {
    /// The errors in `tree`: a function's body, or the output of a macro in one, that was not
    /// parsed during item collection.
    pub fn validate_code(&self, tree: &SyntaxTree) -> Vec<Diagnostic> {
        let Some(krate) = self.local_crate() else { return Vec::new() };
        let error_count = if tree.is_well_formed() { usize::MAX } else { 1 };
        let errors = tree.errors().iter().take(error_count);
        let mut diagnostics: Vec<_> =
            errors.map(|it| krate.convert_syntax_error(self.db, it)).collect();
        if krate.is_validated() && tree.is_well_formed() {
            diagnostics.extend(self.validate(krate, Subject::Code, tree.root()));
        }
        diagnostics
    }

    fn validate(&self, krate: &ResolvedCrate, subject: Subject, node: Node<'_>) -> Vec<Diagnostic> {
        let mut validator = Validator::new(self.db, &krate.header, &krate.input.cfg);
        match subject {
            Subject::ItemList => validator.check_grammar(node.tree()),
            Subject::File { is_root } => {
                validator.check_file_attributes(node, is_root);
                validator
                    .diagnostics
                    .extend(self.find_channel_error(krate, node).filter(|_| is_root));
            }
            Subject::DisabledItem => {
                validator.gate_cfg_attributes(node);
                validator.check_disabled(node);
            }
            Subject::Code => {
                validator.check_grammar(node.tree());
                validator.check_code(node);
            }
            Subject::Item(container) => {
                if let Some(item) = node.cast() {
                    validator.check_item(item, container);
                    validator.diagnostics.extend(self.find_visibility_errors(krate, item));
                    validator.diagnostics.extend(self.find_crate_kind_error(krate, item));
                }
            }
        }
        let Validator { mut diagnostics, unresolved_attributes, macro_valued_attributes, .. } =
            validator;
        for (meta, target) in unresolved_attributes {
            diagnostics.extend(self.find_attribute_error(krate, meta, target));
        }
        // The macros of a body and of a file's own attributes are not in this scope.
        if matches!(subject, Subject::Item(_) | Subject::File { is_root: true }) {
            let values = macro_valued_attributes.into_iter().filter_map(Meta::value);
            diagnostics.extend(values.filter_map(|value| self.find_value_error(krate, value)));
        }
        diagnostics
    }

    /// The error for a `#![feature]` in `root`, if the toolchain allows none.
    fn find_channel_error(&self, krate: &ResolvedCrate, root: Node<'_>) -> Option<Diagnostic> {
        let attribute =
            krate.input.cfg.attrs(root, &self.db.symbols).find(self.db.symbol("feature"))?;
        let message = "`#![feature]` needs a nightly toolchain";
        (!krate.input.allows_features && !krate.header.features.is_empty())
            .then(|| Diagnostic::new("E0554", message, attribute.span()))
    }

    fn find_visibility_errors(
        &self,
        krate: &ResolvedCrate,
        item: ast::Item<'_>,
    ) -> Vec<Diagnostic> {
        let fields = item.node().child().into_iter().flat_map(ast::FieldList::fields);
        let fields = fields.filter(|it| krate.input.cfg.is_enabled(it.node(), &self.db.symbols));
        let written =
            item.visibility().into_iter().chain(fields.filter_map(ast::Field::visibility));
        written.filter_map(|it| self.find_visibility_error(it)).collect()
    }

    fn find_visibility_error(&self, written: ast::Visibility<'_>) -> Option<Diagnostic> {
        let path = written.path()?;
        // Without `in`, only a keyword is valid, which the grammar checks.
        let has_in = written.node().raw_tokens().iter().any(|token| token.kind == T![in]);
        let first = path.segments().next()?.name()?;
        if first.kind == SyntaxKind::IDENT && !has_in {
            return None;
        }
        if first.kind == SyntaxKind::IDENT && first.edition() != core_syntax::Edition::Edition2015 {
            let message = "the path of a visibility must start with `crate`, `self` or `super`";
            return Some(Diagnostic::without_code(message, path.span()));
        }
        if self.try_resolve_visibility(Some(written)).is_some() {
            return None;
        }
        let segments: Vec<_> = path.segments().filter_map(ast::PathSegment::name).collect();
        let is_global = first.kind == SyntaxKind::IDENT;
        Some(match self.resolve_segments(is_global, &segments, Namespace::Type) {
            Err(unresolved) => self.unresolved_error(&unresolved, "E0433", "module"),
            Ok(found) => {
                let (code, message) = match found.target {
                    _ if found.resolved_segment_count < segments.len() => {
                        ("E0433", "the path of a visibility must go through modules")
                    }
                    core_ir::BindingTarget::Def(def)
                        if self.kind(def) != Some(crate::DefKind::Module) =>
                    {
                        ("E0577", "a visibility must name a module")
                    }
                    _ => ("E0742", "visibilities can only be restricted to ancestor modules"),
                };
                Diagnostic::new(code, message, path.span())
            }
        })
    }

    /// The error for an `item` whose attribute needs another kind of crate.
    fn find_crate_kind_error(
        &self,
        krate: &ResolvedCrate,
        item: ast::Item<'_>,
    ) -> Option<Diagnostic> {
        let (db, cfg) = (self.db, &krate.input.cfg);
        let is_proc_macro = krate.input.kind == CrateKind::ProcMacro;
        cfg.attrs(item.node(), &db.symbols).iter().find_map(|meta| match &db[meta.name()?] {
            name @ ("proc_macro" | "proc_macro_attribute" | "proc_macro_derive")
                if !is_proc_macro && !cfg.contains("test", None, &db.symbols) =>
            {
                let message = format!("`#[{name}]` is only allowed in a procedural macro crate");
                Some(Diagnostic::without_code(message, meta.span()))
            }
            "macro_export" if is_proc_macro && matches!(item, ast::Item::MacroRules(_)) => {
                let message = "a procedural macro crate cannot export `macro_rules!`";
                Some(Diagnostic::without_code(message, meta.span()))
            }
            "panic_handler"
                if self.prelude().is_some_and(|it| db[it.krate()].name == core_ir::sym::std) =>
            {
                Some(Diagnostic::new(
                    "E0152",
                    "`std` already defines the panic handler",
                    meta.span(),
                ))
            }
            _ => None,
        })
    }

    /// Checks `meta`, which is not built in, and is on a `target` where no macro is expanded.
    fn find_attribute_error(
        &self,
        krate: &ResolvedCrate,
        meta: Meta<'_>,
        target: AttributeTarget,
    ) -> Option<Diagnostic> {
        let (db, path, span) = (self.db, meta.path()?, meta.span());
        let gate = |feature, description| {
            let is_enabled = krate.header.has_feature(db, feature);
            (!is_enabled).then(|| unstable_syntax_error(feature, description, span))
        };
        let first = path.segments[0].symbol;
        if path.segments.len() > 1 && krate.tools.contains(&first) {
            return gate("custom_inner_attributes", "inner tool attributes")
                .filter(|_| meta.is_inner());
        }
        if meta.name().is_some_and(|name| krate.derive_helpers.contains(&name)) {
            return None;
        }
        let expander =
            match self.find_macro(&path, MacroKind::Attribute, &mut LookupContext::default()) {
                Ok(def) => self.expander(def),
                // A macro that was not expanded may have consumed the attribute.
                Err(error) => {
                    return krate.header.unanalyzed_sources.is_empty().then(|| error.into());
                }
            };
        let is_code = target.intersects(AttributeTarget::CODE);
        match expander {
            Expander::Builtin(Builtin::Attribute(BuiltinAttribute::Derive), _) if is_code => {
                Some(Diagnostic::new("E0774", "only a type can have `derive`", span))
            }
            Expander::Builtin(Builtin::Attribute(BuiltinAttribute::Test), _)
                if target == AttributeTarget::MACRO_CALL =>
            {
                None
            }
            _ if meta.is_inner() && (target != AttributeTarget::CRATE || meta.name().is_none()) => {
                gate("custom_inner_attributes", "inner macro attributes")
            }
            Expander::Procedural(..) if is_code => {
                gate("proc_macro_hygiene", "macro attributes on statements and expressions")
            }
            _ => Some(Diagnostic::without_code("an attribute macro cannot be used here", span)),
        }
    }

    /// Expands the macro call `value` of an attribute, which must produce a literal.
    fn find_value_error(&self, krate: &ResolvedCrate, value: &[Token]) -> Option<Diagnostic> {
        let mut hygiene = Hygiene::for_body();
        let mut host = CallExpander::new(*self, &mut hygiene, None);
        let error = core_expand::expand_eagerly(value, &mut host).err()?;
        // An attribute can name a `macro_rules!` that its own item defines.
        let is_defined_later = error.kind == core_expand::ExpandErrorKind::Unresolved
            && value.iter().any(|token| krate.textual_scopes.is_defined(token.symbol));
        Some(Diagnostic::from(error))
            .filter(|error| error.kind == DiagnosticKind::Error && !is_defined_later)
    }
}
