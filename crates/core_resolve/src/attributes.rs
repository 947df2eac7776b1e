//! Resolves and expands attributes that may be macros: derives, their helpers, and attribute
//! macros.

use core_ir::{DefId, Namespace, Span, Symbol};
use smallvec::SmallVec;

use crate::CrateKind;
use crate::ProcMacroCall;
use crate::collector::{DefCollector, ParentScope};
use crate::configure::{CfgDepth, configure_tokens};
use crate::expander::{Expander, MacroKind};
use crate::invocations::{JobKind, JobOutcome, MacroResolution, ResolutionMode};
use crate::validate::Subject;
use core_expand::{
    Builtin, BuiltinAttribute, BuiltinContext, BuiltinDerive, Call, Constness, ExpandError,
    ExpandErrorKind,
};
use core_ir::Diagnostic;
use core_syntax::cfg::Attrs;
use core_syntax::validation::is_builtin_attribute;
use core_syntax::{Entry, Meta, SimplePath, Token, ast};

/// An item that cannot be defined until its attributes are resolved.
pub(crate) struct AttributedItem<'t> {
    item: ast::Item<'t>,
    attrs: Attrs<'t>,
    /// The index in `attrs` of the first attribute that has not been processed.
    next_index: usize,
    /// The derives that the processed attributes request.
    derives: Vec<DeriveRequest>,
    /// The indices of the processed attributes that are macros.
    consumed_indices: SmallVec<usize, 4>,
    /// The errors of the attribute macros that were skipped.
    errors: Vec<Diagnostic>,
}

/// One trait in a `#[derive(..)]`.
struct DeriveRequest {
    path: SimplePath,
    constness: Constness,
    /// Whether this attribute or an earlier one derives `Copy`.
    derives_copy: bool,
}

/// A derive with the item that it applies to.
pub(crate) struct DeriveInvocation<'t> {
    item: ast::Item<'t>,
    request: DeriveRequest,
    /// The indices of the attributes that are removed from the macro's input.
    consumed_indices: SmallVec<usize, 4>,
    annotated_type: Option<DefId>,
}

impl<'t> DefCollector<'t> {
    pub(crate) fn collect_item(&mut self, item: ast::Item<'t>, parent_scope: &mut ParentScope) {
        let attrs = self.attrs(item.node());
        if !attrs.is_enabled() {
            return self.defer_validation(Subject::DisabledItem, item.node(), parent_scope);
        }
        if let Some(error) = attrs.error() {
            // The item's `cfg` status and attributes cannot be determined.
            return self.collect_unparsed_item(item.node(), error, parent_scope);
        }
        let mut pending = AttributedItem {
            item,
            attrs,
            next_index: 0,
            derives: Vec::new(),
            consumed_indices: SmallVec::new(),
            errors: Vec::new(),
        };
        // Nearly every item has only inert attributes and `derive`, and is defined immediately.
        while let Some(meta) = pending.current_attribute() {
            if meta.name().is_some_and(|name| &self.db[name] == "derive") {
                self.add_derives(&mut pending, meta, Constness::NotConst);
            } else if !self.is_inert(meta) {
                return self.defer_job(JobKind::Attributes(pending), parent_scope);
            }
            pending.next_index += 1;
        }
        self.define_attributed_item(&mut pending, parent_scope);
    }

    /// Whether `meta` is a built-in or tool attribute, which does not transform its item.
    pub(crate) fn is_inert(&self, meta: Meta<'_>) -> bool {
        match meta.name() {
            Some(name) => is_builtin_attribute(&self.db[name]),
            None => {
                meta.path().is_none_or(|path| self.krate.tools.contains(&path.segments[0].symbol))
            }
        }
    }

    /// Processes the attributes of `pending` until one replaces the item or cannot be resolved yet.
    pub(crate) fn expand_attributes(
        &mut self,
        pending: &mut AttributedItem<'t>,
        parent_scope: &mut ParentScope,
        mode: ResolutionMode,
    ) -> JobOutcome {
        while let Some(meta) = pending.current_attribute() {
            if let Some(path) = meta.path().filter(|_| !self.is_inert(meta)) {
                let resolution = self.resolve_attribute(pending, &path, parent_scope, mode);
                let found = match resolution {
                    None => Ok(None),
                    Some(MacroResolution::Indeterminate(wait)) => return JobOutcome::Waiting(wait),
                    Some(MacroResolution::Unresolved(error)) => Err(error),
                    Some(MacroResolution::Resolved(def)) => {
                        self.defer_macro_path_validation(&path, MacroKind::Attribute, parent_scope);
                        Ok(Some((def, self.scope(parent_scope).expander(def))))
                    }
                };
                match found {
                    Ok(None) => {}
                    Ok(Some((def, Expander::Procedural(..)))) => {
                        return JobOutcome::Procedural(self.build_attribute_call(
                            pending,
                            def,
                            &path,
                            meta,
                            parent_scope,
                        ));
                    }
                    Ok(Some((_, Expander::Builtin(Builtin::Attribute(builtin), _))))
                        if !matches!(builtin, BuiltinAttribute::Unsupported) =>
                    {
                        match builtin {
                            BuiltinAttribute::Derive => {
                                self.add_derives(pending, meta, Constness::NotConst)
                            }
                            BuiltinAttribute::DeriveConst => {
                                self.add_derives(pending, meta, Constness::Const)
                            }
                            BuiltinAttribute::Test => {
                                self.check_test_target(pending.item, meta, parent_scope);
                                if !self.is_test_build() {
                                    let node = pending.item.node();
                                    self.defer_validation(
                                        Subject::DisabledItem,
                                        node,
                                        parent_scope,
                                    );
                                    return JobOutcome::Done;
                                }
                            }
                            BuiltinAttribute::GlobalAllocator => {
                                self.check_global_allocator(pending.item, meta);
                            }
                            _ => {}
                        }
                    }
                    Ok(Some(_)) => pending.skip_attribute(Diagnostic::unsupported(
                        "this attribute is not supported",
                        meta.span(),
                    )),
                    // The standard library is known to compile, so an unresolved attribute in it
                    // must be built into a later compiler.
                    Err(error)
                        if error.kind == ExpandErrorKind::Unresolved
                            && self.krate.input.kind == CrateKind::Standard => {}
                    Err(error) => pending.skip_attribute(error.into()),
                }
            }
            pending.next_index += 1;
        }
        self.define_attributed_item(pending, parent_scope);
        JobOutcome::Done
    }

    /// Resolves the attribute at `path`. Returns `None` if it is a derive helper attribute.
    fn resolve_attribute(
        &self,
        pending: &AttributedItem<'t>,
        path: &SimplePath,
        parent_scope: &ParentScope,
        mode: ResolutionMode,
    ) -> Option<MacroResolution> {
        let [name] = &path.segments[..] else {
            return Some(self.resolve_macro_path(path, MacroKind::Attribute, parent_scope, mode));
        };
        if parent_scope
            .derive_helpers
            .as_ref()
            .is_some_and(|helpers| helpers.contains(&name.symbol))
        {
            return None;
        }
        let mut is_derive_missing = false;
        // A helper attribute may precede its derive, so later derives count too. They are resolved
        // without waiting.
        let later_derives = pending
            .attrs
            .iter()
            .skip(pending.next_index)
            .filter(|it| it.name().is_some_and(|it| &self.db[it] == "derive"));
        let later_derives = later_derives
            .flat_map(Meta::list)
            .filter_map(Meta::path)
            .map(|path| (path, ResolutionMode::Force));
        for (derive, mode) in
            pending.derives.iter().map(|it| (it.path.clone(), mode)).chain(later_derives)
        {
            match self.resolve_macro_path(&derive, MacroKind::Derive, parent_scope, mode) {
                MacroResolution::Resolved(def)
                    if self.derive_helpers(def, parent_scope).contains(&name.symbol) =>
                {
                    return None;
                }
                MacroResolution::Resolved(_) => {}
                MacroResolution::Unresolved(_) => is_derive_missing = true,
                wait @ MacroResolution::Indeterminate(_) => return Some(wait),
            }
        }
        match self.resolve_macro_path(path, MacroKind::Attribute, parent_scope, mode) {
            // The derive is either reported itself, or preceded an attribute macro that has been
            // expanded.
            MacroResolution::Unresolved(_)
                if is_derive_missing || self.krate.derive_helpers.contains(&name.symbol) =>
            {
                None
            }
            resolution => Some(resolution),
        }
    }

    fn derive_helpers(&self, derive: DefId, parent_scope: &ParentScope) -> Vec<Symbol> {
        match self.scope(parent_scope).expander(derive) {
            Expander::Procedural(_, helpers) => helpers.to_vec(),
            Expander::Builtin(Builtin::Derive(builtin), _) => {
                builtin.helper_attributes().iter().map(|name| self.db.symbol(name)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn is_test_build(&self) -> bool {
        self.krate.input.cfg.contains("test", None, &self.db.symbols)
    }

    fn check_test_target(
        &mut self,
        item: ast::Item<'t>,
        meta: Meta<'t>,
        parent_scope: &ParentScope,
    ) {
        let is_free =
            parent_scope.parent == parent_scope.module && parent_scope.extern_block.is_none();
        let is_valid = match item {
            ast::Item::Fn(_) => is_free,
            ast::Item::MacroCall(_) => true,
            _ => meta.name().is_some_and(|name| &self.db[name] == "test_case"),
        };
        if !is_valid {
            self.report(Diagnostic::without_code(
                "only a free function can be a test",
                meta.span(),
            ));
        }
    }

    fn check_global_allocator(&mut self, item: ast::Item<'t>, meta: Meta<'t>) {
        let message = if !matches!(item, ast::Item::Static(_)) {
            "an allocator must be a static"
        } else if !meta.is_word() {
            "`#[global_allocator]` takes no arguments"
        } else if std::mem::replace(&mut self.has_global_allocator, true) {
            "the crate already has a global allocator"
        } else {
            return;
        };
        self.report(Diagnostic::without_code(message, meta.span()));
    }

    fn add_derives(
        &mut self,
        pending: &mut AttributedItem<'t>,
        meta: Meta<'t>,
        constness: Constness,
    ) {
        pending.consumed_indices.push(pending.next_index);
        if !is_adt(pending.item) {
            let message = "`derive` may only be applied to structs, enums and unions";
            return self.report(Diagnostic::new("E0774", message, meta.span()));
        }
        if !meta.has_parentheses() {
            self.report(Diagnostic::without_code("expected `derive(Trait, ..)`", meta.span()));
        }
        let is_copy = |path: &SimplePath| {
            path.segments.last().is_some_and(|it| &self.db[it.symbol] == "Copy")
        };
        let derives_copy = pending.derives.last().is_some_and(|earlier| earlier.derives_copy)
            || meta.list().filter_map(Meta::path).any(|path| is_copy(&path));
        for entry in meta.list() {
            match entry.path().filter(|_| entry.is_word()) {
                Some(path) => pending.derives.push(DeriveRequest { path, constness, derives_copy }),
                None => pending.errors.push(Diagnostic {
                    code: entry.tokens()[0].is_literal().then_some("E0777"),
                    ..Diagnostic::without_code("expected the path of a trait", entry.span())
                }),
            }
        }
    }

    fn define_attributed_item(
        &mut self,
        pending: &mut AttributedItem<'t>,
        parent_scope: &mut ParentScope,
    ) {
        let annotated_type = self.define_item(pending.item, &pending.attrs, parent_scope);
        for error in std::mem::take(&mut pending.errors) {
            self.report_failed_attribute(
                error,
                parent_scope,
                annotated_type.filter(|_| is_adt(pending.item)),
            );
        }
        self.defer_derives(pending, annotated_type, parent_scope);
    }

    fn defer_derives(
        &mut self,
        pending: &mut AttributedItem<'t>,
        annotated_type: Option<DefId>,
        parent_scope: &mut ParentScope,
    ) {
        for request in std::mem::take(&mut pending.derives) {
            // Built-in derives define no macros, so they need no placeholder in the textual scope.
            let is_builtin =
                Builtin::from_name(&self.db[request.path.segments[0].symbol]).is_some();
            self.defer_macro_path_validation(&request.path, MacroKind::Derive, parent_scope);
            let derive = DeriveInvocation {
                item: pending.item,
                request,
                consumed_indices: pending.consumed_indices.clone(),
                annotated_type,
            };
            let previous_scope = parent_scope.textual_scope;
            self.defer_job(JobKind::Derive(derive), parent_scope);
            if is_builtin && self.krate.input.use_fast_paths {
                parent_scope.textual_scope = previous_scope;
            }
        }
    }

    fn build_attribute_call(
        &mut self,
        pending: &mut AttributedItem<'t>,
        def: DefId,
        path: &SimplePath,
        meta: Meta<'t>,
        parent_scope: &ParentScope,
    ) -> ProcMacroCall {
        let consumed: SmallVec<usize, 4> =
            pending.consumed_indices.iter().copied().chain([pending.next_index]).collect();
        let input = configure_tokens(
            self.db,
            &self.krate.input.cfg,
            pending.item.node(),
            &consumed,
            CfgDepth::Outermost,
        );
        let attribute = Some(meta.arguments().unwrap_or_default().to_vec());
        let call = Call::new(path, &input, meta.attribute_span(pending.item.node().tokens()));
        ProcMacroCall { attribute, ..self.build_proc_macro_call(def, call, parent_scope) }
    }

    /// Replaces the item with `output`. If expansion failed, the item is kept without the
    /// attribute.
    pub(crate) fn finish_attribute(
        &mut self,
        mut pending: AttributedItem<'t>,
        output: Result<Vec<Token>, ExpandError>,
        span: Span,
        parent_scope: &mut ParentScope,
    ) {
        let output = output.map_err(Diagnostic::from);
        let inherited = parent_scope.derive_helpers.clone();
        for derive in &pending.derives {
            if let MacroResolution::Resolved(def) = self.resolve_macro_path(
                &derive.path,
                MacroKind::Derive,
                parent_scope,
                ResolutionMode::Force,
            ) {
                let outer = parent_scope.derive_helpers.iter().flat_map(|it| it.iter().copied());
                parent_scope.derive_helpers =
                    Some(outer.chain(self.derive_helpers(def, parent_scope)).collect());
            }
        }
        let output =
            output.and_then(|tokens| self.collect_output(tokens, Entry::Items, span, parent_scope));
        parent_scope.derive_helpers = inherited;
        match output {
            Ok(_) => {
                std::mem::take(&mut pending.errors)
                    .into_iter()
                    .for_each(|error| self.report_failed_attribute(error, parent_scope, None));
                self.defer_derives(&mut pending, None, parent_scope);
            }
            Err(error) => {
                pending.skip_attribute(error);
                pending.next_index += 1;
                self.defer_job(JobKind::Attributes(pending), parent_scope);
            }
        }
    }

    pub(crate) fn expand_derive(
        &mut self,
        derive: &DeriveInvocation<'t>,
        parent_scope: &mut ParentScope,
        mode: ResolutionMode,
    ) -> JobOutcome {
        let span = derive.request.path.span();
        let output = match self.resolve_macro_path(
            &derive.request.path,
            MacroKind::Derive,
            parent_scope,
            mode,
        ) {
            MacroResolution::Indeterminate(wait) => return JobOutcome::Waiting(wait),
            MacroResolution::Unresolved(error) => Err(error),
            MacroResolution::Resolved(def) => {
                let helpers = self.derive_helpers(def, parent_scope);
                self.krate.derive_helpers.extend(helpers);
                let (scope, cfg) = (self.scope(parent_scope), &self.krate.input.cfg);
                match scope.expander(def) {
                    Expander::Builtin(Builtin::Derive(builtin), _) => {
                        let context = BuiltinContext {
                            krate: def.krate(),
                            cfg,
                            symbols: &self.db.symbols,
                            release: self.db.release(),
                        };
                        self.expand_builtin_derive(builtin, derive, parent_scope, context)
                    }
                    Expander::Procedural(..) => {
                        let input = configure_tokens(
                            self.db,
                            cfg,
                            derive.item.node(),
                            &derive.consumed_indices,
                            CfgDepth::All,
                        );
                        let call = Call::new(&derive.request.path, &input, span);
                        return JobOutcome::Procedural(self.build_proc_macro_call(
                            def,
                            call,
                            parent_scope,
                        ));
                    }
                    _ => Err(ExpandError::new(
                        ExpandErrorKind::Unsupported,
                        "this derive is not supported",
                        span,
                    )),
                }
            }
        };
        self.finish_derive(derive, output, parent_scope);
        JobOutcome::Done
    }

    fn expand_builtin_derive(
        &self,
        builtin: BuiltinDerive,
        derive: &DeriveInvocation<'t>,
        parent_scope: &ParentScope,
        context: BuiltinContext<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let DeriveRequest { ref path, constness, derives_copy } = derive.request;
        let (span, edition) = (path.span(), core_syntax::Edition::LATEST);
        let mut tokens = builtin.expand(derive.item, span, constness, context)?;
        if builtin == BuiltinDerive::Default {
            self.check_default_attributes(derive.item)?;
        }
        let is_union = matches!(derive.item, ast::Item::Union(_));
        if builtin == BuiltinDerive::Clone && (derives_copy || is_union) {
            // Older standard libraries do not have the trait.
            let word = |text| Token::new_ident(text, edition, span, context.symbols);
            let krate = Token::dollar_crate(context.krate, edition, span);
            let path = [krate, word("clone"), word("TrivialClone")];
            if self.scope(parent_scope).resolve_segments(false, &path, Namespace::Type).is_ok() {
                tokens.extend(BuiltinDerive::expand_trivial_clone(derive.item, span, context)?);
            }
        }
        Ok(tokens)
    }

    /// Checks each `#[default]` in `item`, which derives the standard `Default`.
    fn check_default_attributes(&self, item: ast::Item<'t>) -> Result<(), ExpandError> {
        let (db, cfg) = (self.db, &self.krate.input.cfg);
        for node in item.node().descendants().skip(1).filter(|node| node.may_have_attrs()) {
            let attrs = cfg.attrs(node, &db.symbols);
            let mut defaults = attrs.named(db.symbol("default")).filter(|_| attrs.is_enabled());
            let Some(meta) = defaults.next() else { continue };
            let is_unit = node.cast().is_some_and(|it: ast::Variant<'t>| it.field_list().is_none());
            let message = if !is_unit || attrs.has(db.symbol("non_exhaustive")) {
                "only an exhaustive unit variant can have `#[default]`"
            } else if !meta.is_word() || defaults.next().is_some() {
                "expected one `#[default]`, without arguments"
            } else {
                continue;
            };
            return Err(ExpandError::invalid(message, meta.span()));
        }
        Ok(())
    }

    pub(crate) fn finish_derive(
        &mut self,
        derive: &DeriveInvocation<'t>,
        output: Result<Vec<Token>, ExpandError>,
        parent_scope: &mut ParentScope,
    ) {
        let collected = (output.map_err(Diagnostic::from)).and_then(|tokens| {
            self.collect_output(tokens, Entry::Items, derive.request.path.span(), parent_scope)
        });
        if let Err(error) = collected {
            self.report_failed_attribute(error, parent_scope, derive.annotated_type);
        }
    }
}

impl<'t> AttributedItem<'t> {
    fn current_attribute(&self) -> Option<Meta<'t>> {
        self.attrs.iter().nth(self.next_index)
    }

    fn skip_attribute(&mut self, error: Diagnostic) {
        self.consumed_indices.push(self.next_index);
        self.errors.push(error);
    }
}

fn is_adt(item: ast::Item<'_>) -> bool {
    matches!(item, ast::Item::Struct(_) | ast::Item::Enum(_) | ast::Item::Union(_))
}
