//! Reads the parts of declarations that are only in a crate's source.

use std::sync::Arc;

use core_ir::{CrateId, DefId, Namespace};
use core_resolve::{Attribute, DeclarationSyntax, ResolvedCrate};

use crate::{Context, LoadError};

impl Context {
    /// Calls `read` with the syntax of `def`. `None` if it has none, as in the standard library.
    pub fn read_declaration<T>(
        &self,
        def: DefId,
        read: impl FnOnce(DeclarationSyntax<'_>) -> Option<T>,
    ) -> Result<Option<T>, Arc<LoadError>> {
        Ok(self
            .read_source(def.krate(), |krate| read(krate.declaration(&self.db, def)?))?
            .flatten())
    }

    /// The doc comments of `def`, or of its field at the index `field`.
    pub fn doc_fragments(
        &self,
        def: DefId,
        field: Option<usize>,
    ) -> Result<Vec<String>, Arc<LoadError>> {
        let fragments = self.read_source(def.krate(), |krate| {
            let krate = krate.with_doc_comments(&self.db).ok_or(core_lower::LoadError::Changed)?;
            let item = krate.declaration(&self.db, def);
            let syntax = item.and_then(|item| field.map_or(Some(item), |index| item.field(index)));
            Ok::<_, LoadError>(syntax.map(DeclarationSyntax::doc_fragments))
        })?;
        Ok(fragments.transpose()?.flatten().unwrap_or_default())
    }

    /// The attributes of the imports that bind `name` in `module`.
    pub fn import_attributes(
        &self,
        module: DefId,
        name: &str,
        namespace: Namespace,
    ) -> Result<Vec<Attribute>, Arc<LoadError>> {
        let (db, name) = (&self.db, self.db.symbol(name));
        let read = |krate: &ResolvedCrate| krate.import_attributes(db, module, name, namespace);
        Ok(self.read_source(module.krate(), read)?.unwrap_or_default())
    }

    fn read_source<T>(
        &self,
        krate: CrateId,
        read: impl FnOnce(&ResolvedCrate) -> T,
    ) -> Result<Option<T>, Arc<LoadError>> {
        let source = self.source_crates.load_by_id(&self.db, krate).map_err(LoadError::from)?;
        Ok(source.map(|source| read(source.bodies.source())))
    }
}
