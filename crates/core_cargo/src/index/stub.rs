//! Stub crates, which replace a crate whose items are not needed or may be wrong.

use core_ir::{
    Binding, BindingTarget, CrateData, CrateHeader, CrateId, DEFAULT_RECURSION_LIMIT, Db, DefId,
    FileId, Generics, Item, ItemFlags, ItemKind, Module, Namespace, SourceFile, Span,
    StableCrateId, TooManyCrates, UnanalyzedSource, Visibility,
};
use core_resolve::CrateInput;

/// The header of a stub crate that is not yet defined.
pub(super) struct StubCrate {
    stable_id: StableCrateId,
    header: CrateHeader,
    root_file: SourceFile,
}

impl StubCrate {
    pub(super) fn new(input: &CrateInput, stable_id: StableCrateId) -> Self {
        let header = CrateHeader {
            name: input.name,
            edition: input.edition,
            dependencies: input.externs.iter().map(|entry| entry.1).collect(),
            extern_prelude: Box::default(),
            prelude: None,
            recursion_limit: DEFAULT_RECURSION_LIMIT,
            features: Box::default(),
            unanalyzed_sources: Box::default(),
        };
        Self {
            stable_id,
            header,
            root_file: SourceFile::new(&input.files.display_path(&input.root), ""),
        }
    }

    /// Defines a crate that is unanalyzed because of `reason`, and so may contain any name and any
    /// impl.
    pub(super) fn define_unanalyzed(
        mut self,
        db: &Db,
        reason: &str,
    ) -> Result<CrateId, TooManyCrates> {
        let (krate, reason) = (db.reserve_crate(self.stable_id)?, db.symbol(reason));
        self.header.unanalyzed_sources = [UnanalyzedSource {
            reason,
            span: crate_start_span(krate),
            scope: core_ir::UnanalyzedScope::Crate,
        }]
        .into();
        self.define(
            db,
            krate,
            Module { incomplete_reason: Some(reason), ..Module::default() },
            Vec::new(),
        );
        Ok(krate)
    }

    /// Defines a crate with only the procedural macros of `source`. Dependents see nothing else of
    /// a proc-macro crate, not even its impls.
    pub(super) fn define_with_macros(
        mut self,
        db: &Db,
        source: CrateId,
    ) -> Result<CrateId, TooManyCrates> {
        let krate = db.reserve_crate(self.stable_id)?;
        let (mut root, mut macros) = (Module::default(), Vec::new());
        let source_root = db[source.root()].as_module();
        root.incomplete_reason = source_root.and_then(|module| module.incomplete_reason);
        for (&key, binding) in source_root.into_iter().flat_map(|module| &module.bindings) {
            if let ((_, Namespace::Macro), BindingTarget::Def(def), Visibility::Public) =
                (key, binding.target, binding.visibility)
                && def.krate() == source
            {
                let is_in_root_file = db[def].span.file.index() == 0;
                let original_span = Span { file: FileId::new(krate, 0), ..db[def].span };
                let span = if is_in_root_file { original_span } else { crate_start_span(krate) };
                macros.push(Item { parent: Some(krate.root()), span, ..db[def].clone() });
                let target = BindingTarget::Def(DefId::new(krate, macros.len()));
                root.bindings.insert(key, Binding { target, ..*binding });
            }
        }
        self.root_file = db[FileId::new(source, 0)].clone();
        self.define(db, krate, root, macros);
        Ok(krate)
    }

    fn define(self, db: &Db, krate: CrateId, module: Module, mut items: Vec<Item>) {
        let root = Item {
            name: self.header.name,
            parent: None,
            visibility: Visibility::Public,
            span: crate_start_span(krate),
            flags: ItemFlags::empty(),
            lang_item: None,
            generics: Generics::default(),
            clauses: Box::default(),
            kind: ItemKind::Module(module),
        };
        items.insert(0, root);
        db.define_crate(
            krate,
            CrateData { header: self.header, items, files: vec![self.root_file] },
        );
    }
}

fn crate_start_span(krate: CrateId) -> Span {
    Span { file: FileId::new(krate, 0), start: 0, end: 0 }
}
