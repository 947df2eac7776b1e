//! Collects the crate root and its modules, and locates their files.

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use core_ir::{Db, DefId, FileId, MAX_PER_CRATE, Span, Symbol, Visibility, sym};

use crate::CrateKind;
use crate::DefKind;
use crate::collector::{DefCollector, ModuleDirectory, ParentScope};
use crate::goal::find_prelude;
use crate::krate::ExpansionId;
use crate::source_file::{ParsedSource, ReadFileError, normalize_path, read_source_file};
use crate::textual::TextualScope;
use crate::validate::Subject;
use core_ir::Diagnostic;
use core_syntax::cfg::Attrs;
use core_syntax::{Node, SyntaxError, ast};

/// The maximum nesting of module files. Symbolic links can form a cycle in which no path repeats.
const MAX_FILE_NESTING: usize = 256;

/// A parsed file that is not yet attached to a module.
struct ModuleFile<'t> {
    root: Node<'t>,
    tree_index: u32,
    lexer_errors: Vec<SyntaxError>,
    /// See [`core_syntax::Lexed::is_complete`].
    is_complete: bool,
}

impl<'t> DefCollector<'t> {
    pub(crate) fn collect_root(&mut self, text: &str) {
        let (root, path) = (self.root(), self.krate.input.root.clone());
        let directory = ModuleDirectory::for_file(&path, None, &[]);
        let file = self.parse_file(path, text);
        let mut parent_scope = ParentScope {
            derive_helpers: None,
            module: root,
            parent: root,
            extern_block: None,
            textual_scope: TextualScope::EMPTY,
            directory: Rc::new(directory),
            tree_index: file.tree_index,
            expansion_depth: 0,
            expansion: ExpansionId::ROOT,
        };
        self.add_def(
            DefKind::Module,
            self.krate.input.name,
            Visibility::Public,
            file.root,
            &parent_scope,
        );
        let attrs = self.attrs(file.root);
        self.read_crate_attributes(&attrs);
        self.load_standard_library(&attrs);
        self.report_file_errors(&file, &parent_scope);
        if attrs.is_enabled() {
            self.collect_items(file.root, &mut parent_scope);
        }
    }

    fn read_crate_attributes(&mut self, attrs: &Attrs<'t>) {
        let db = self.db;
        let list_arguments =
            |name| attrs.named(db.symbol(name)).flat_map(|it| it.list()).filter_map(|it| it.name());
        self.krate.header.features = list_arguments("feature").collect();
        self.krate.tools.extend(
            list_arguments("register_tool").chain(list_arguments("register_attribute_tool")),
        );
        let limit = attrs.find(db.symbol("recursion_limit")).and_then(|it| it.string(&db.symbols));
        if let Some(limit) = limit.and_then(|limit| limit.parse::<u64>().ok()) {
            self.krate.header.recursion_limit = limit.try_into().unwrap_or(u32::MAX);
        }
        if self.has_attribute(attrs, "no_implicit_prelude") {
            self.krate.no_prelude_modules.insert(self.root());
        }
    }

    fn load_standard_library(&mut self, attrs: &Attrs<'t>) {
        if self.has_attribute(attrs, "no_core") {
            return;
        }
        let library = if self.has_attribute(attrs, "no_std") { sym::core } else { sym::std };
        let proc_macro =
            (self.krate.input.kind == CrateKind::ProcMacro).then(|| self.db.symbol("proc_macro"));
        for name in [sym::core, library].into_iter().chain(proc_macro) {
            if let Some(krate) = self.find_crate(name) {
                self.add_to_extern_prelude(name, krate);
            }
        }
        let Some(krate) = self.find_crate(library) else { return };
        let edition = self.krate.input.edition;
        self.krate.header.prelude = find_prelude(self.db, krate, edition);
        if edition == core_ir::Edition::E2015 {
            let root = self.root();
            let binding = core_ir::Binding {
                target: core_ir::BindingTarget::Def(krate.root()),
                visibility: Visibility::Restricted(root),
            };
            self.declare_name(
                root,
                library,
                core_ir::Namespace::Type,
                binding,
                self.krate.def(root).span,
            );
        }
    }

    pub(crate) fn collect_module(
        &mut self,
        module: ast::Module<'t>,
        attrs: &Attrs<'t>,
        visibility: Visibility,
        parent_scope: &mut ParentScope,
    ) -> Option<DefId> {
        let name = module.name()?.symbol;
        let db = self.db;
        let path = attrs.find(db.symbol("path")).and_then(|meta| meta.string(&db.symbols));
        let path = path.map(|path| parent_scope.directory.path.join(&*path));
        let (directory, file) = match module.item_list() {
            Some(_) => {
                let path = path.unwrap_or_else(|| {
                    parent_scope.directory.submodule_directory(db).join(&db[name])
                });
                (
                    Some(ModuleDirectory {
                        path,
                        stem: None,
                        file_stack: parent_scope.directory.file_stack.clone(),
                    }),
                    None,
                )
            }
            None => match self.load_module_file(name, path, module.span(), parent_scope) {
                Ok((directory, file)) => (Some(directory), Some(Ok(file))),
                Err(error) => (None, Some(Err(error))),
            },
        };
        let file_attrs = file.iter().flatten().next().map(|file| self.attrs(file.root));
        if file_attrs.as_ref().is_some_and(|attrs| !attrs.is_enabled()) {
            return None;
        }
        let has_attribute = |this: &Self, name| {
            [attrs].into_iter().chain(&file_attrs).any(|it| this.has_attribute(it, name))
        };
        let def = self.add_item(DefKind::Module, name, visibility, module.node(), parent_scope)?;
        if has_attribute(self, "no_implicit_prelude") || !self.scope(parent_scope).has_preludes() {
            self.krate.no_prelude_modules.insert(def);
        }
        let mut inner = parent_scope.enter_module(def);
        inner.directory = directory.map_or(inner.directory, Rc::new);
        match file {
            None => self.collect_items(module.item_list()?.node(), &mut inner),
            Some(Err(error)) => self.report_unanalyzed(error, &inner, None),
            Some(Ok(file)) => {
                inner.tree_index = file.tree_index;
                self.krate.parsed_contents.insert(def, inner.node_ptr(file.root));
                self.report_file_errors(&file, &inner);
                self.collect_items(file.root, &mut inner);
            }
        }
        if has_attribute(self, "macro_use") {
            parent_scope.textual_scope = inner.textual_scope;
        }
        Some(def)
    }

    fn load_module_file(
        &mut self,
        name: Symbol,
        explicit_path: Option<PathBuf>,
        span: Span,
        parent_scope: &ParentScope,
    ) -> Result<(ModuleDirectory, ModuleFile<'t>), Diagnostic> {
        let input = &self.krate.input;
        let text = &self.db[name];
        let to_diagnostic =
            |error: ReadFileError| Diagnostic::without_code(error.to_string(), span);
        let is_in_block = self.krate.def(parent_scope.module).kind == DefKind::Block;
        if is_in_block && explicit_path.is_none() {
            let message = "a module in a block needs a body or a `#[path]`";
            return Err(Diagnostic::without_code(message, span));
        }
        let (path, stem, source) = if let Some(path) = explicit_path {
            let source = read_source_file(input, &path).map_err(to_diagnostic)?;
            (path, None, source)
        } else {
            let directory = parent_scope.directory.submodule_directory(self.db);
            let (flat, nested) =
                (directory.join(format!("{text}.rs")), directory.join(text).join("mod.rs"));
            let read = |path| match read_source_file(input, path) {
                Err(error)
                    if matches!(
                        error.cause.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                    ) =>
                {
                    Ok(None)
                }
                result => result.map(Some).map_err(to_diagnostic),
            };
            let format_paths =
                |conjunction| format!("`{}` {conjunction} `{}`", flat.display(), nested.display());
            match (read(&flat)?, read(&nested)?) {
                (Some(source), None) => (flat, Some(name), source),
                (None, Some(source)) => (nested, None, source),
                (None, None) => {
                    let message = format!(
                        "file not found for module `{text}`: create {}",
                        format_paths("or")
                    );
                    return Err(Diagnostic::new("E0583", message, span));
                }
                (Some(_), Some(_)) => {
                    let message =
                        format!("file for module `{text}` found at both {}", format_paths("and"));
                    return Err(Diagnostic::new("E0761", message, span));
                }
            }
        };
        let file_stack = &parent_scope.directory.file_stack;
        if file_stack.contains(&normalize_path(&path)) || file_stack.len() == MAX_FILE_NESTING {
            return Err(Diagnostic::without_code(
                format!("circular modules: `{}` includes itself", path.display()),
                span,
            ));
        }
        if self.krate.files.len() >= MAX_PER_CRATE / 2 {
            return Err(Diagnostic::unsupported("the crate has too many files", span));
        }
        Ok((ModuleDirectory::for_file(&path, stem, file_stack), self.parse_file(path, &source)))
    }

    fn parse_file(&mut self, path: PathBuf, text: &str) -> ModuleFile<'t> {
        let file = FileId::new(self.krate.id, self.krate.files.len());
        let prefetched = self.krate.parse_cache.take_file(&path, text, file);
        let ParsedSource { source_file: lines, tree, lexer_errors, is_complete } = prefetched
            .unwrap_or_else(|| ParsedSource::new(self.db, &self.krate.input, &path, text, file));
        self.krate.files.push(lines);
        self.krate.paths.push(path);
        let tree = self.trees.push(Box::new(tree));
        ModuleFile {
            root: self.trees[tree].root(),
            tree_index: tree as u32,
            lexer_errors,
            is_complete,
        }
    }

    fn report_file_errors(&mut self, file: &ModuleFile<'t>, parent_scope: &ParentScope) {
        let is_root = parent_scope.module == self.root();
        self.defer_validation(Subject::ItemList, file.root, parent_scope);
        self.defer_validation(Subject::File { is_root }, file.root, parent_scope);
        if let (false, Some(error)) = (file.is_complete, file.lexer_errors.last()) {
            self.krate.delimiter_errors.push(error.span);
            return self.report_unanalyzed(error.clone().into(), parent_scope, None);
        }
        self.krate.diagnostics.extend(file.lexer_errors.iter().cloned().map(Diagnostic::from));
        let is_new =
            |error: &&SyntaxError| file.lexer_errors.iter().all(|it| it.span != error.span);
        for error in file.root.tree().errors().iter().filter(is_new) {
            self.report(self.krate.convert_syntax_error(self.db, error));
        }
    }
}

impl ModuleDirectory {
    pub(crate) fn for_file(file: &Path, stem: Option<Symbol>, ancestor_files: &[PathBuf]) -> Self {
        let file_stack = ancestor_files.iter().cloned().chain([normalize_path(file)]).collect();
        Self { path: file.parent().unwrap_or(Path::new("")).to_owned(), stem, file_stack }
    }

    pub(crate) fn submodule_directory(&self, db: &Db) -> PathBuf {
        self.stem.map_or_else(|| self.path.clone(), |stem| self.path.join(&db[stem]))
    }
}
