//! Runs the front end on a crate and stores the result in a [`Db`].

use core_ir::{CrateData, CrateId, Db, DefId, Item, TooManyCrates};

use crate::{LoweredCrate, lower_crate};
use core_ir::Diagnostic;
use core_resolve::CrateInput;
use core_resolve::{Expanders, ReadFileError, ResolvedCrate, read_source_file, resolve_crate};

/// A crate whose items are now in the [`Db`].
pub struct LoadedCrate {
    pub id: CrateId,
    /// Its diagnostics, sorted by span.
    pub diagnostics: Vec<Diagnostic>,
    /// Its syntax and scopes, which only type checking needs afterwards.
    pub source: ResolvedCrate,
}

/// An error that prevents loading a crate. Every other error is a [`Diagnostic`].
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Unreadable(#[from] ReadFileError),
    #[error(transparent)]
    TooManyCrates(#[from] TooManyCrates),
    #[error("its source has changed since it was loaded, or a macro gives other output each time")]
    Changed,
}

/// Parses, expands, resolves and lowers a crate.
pub fn load_crate(db: &Db, input: CrateInput) -> Result<LoadedCrate, LoadError> {
    load_crate_with_expanders(db, input, Expanders::default())
}

/// Parses and resolves the loaded crate `id` again, for its bodies, which the [`Db`] does not
/// store. The front end is deterministic, so each definition gets the same id as before. If any
/// item or file differs, this returns `LoadError::Changed`.
pub fn reload_crate(db: &Db, id: CrateId, input: CrateInput) -> Result<LoadedCrate, LoadError> {
    reload_crate_with_expanders(db, id, input, Expanders::default())
}

pub(crate) fn reload_crate_with_expanders(
    db: &Db,
    id: CrateId,
    input: CrateInput,
    expanders: Expanders,
) -> Result<LoadedCrate, LoadError> {
    let text = read_source_file(&input, &input.root)?;
    let mut source = resolve_crate(db, id, input, &text, expanders);
    let LoweredCrate { items, anon_consts, diagnostics, .. } = lower_crate(db, &source);
    source.record_anon_consts(anon_consts);
    let is_same_item = |(def, item): (DefId, &Item)| match (db[def].as_macro(), item.as_macro()) {
        // The rules of a macro have their doc comments only for some values of `input.purpose`.
        (Some(_), Some(_)) => (db[def].name, db[def].span) == (item.name, item.span),
        // The index of the standard library adds the hidden types.
        _ => db[def] == *item || db[def].as_opaque().is_some_and(|it| it.hidden_ty.is_some()),
    };
    let is_same = db.defs_of(id).len() == items.len()
        && db.defs_of(id).zip(&items).all(is_same_item)
        && db.files_of(id).map(|file| &db[file]).eq(&source.files);
    if is_same { Ok(LoadedCrate::new(source, diagnostics)) } else { Err(LoadError::Changed) }
}

pub(crate) fn load_crate_with_expanders(
    db: &Db,
    input: CrateInput,
    expanders: Expanders,
) -> Result<LoadedCrate, LoadError> {
    let text = read_source_file(&input, &input.root)?;
    let id = db.reserve_crate(input.stable_id)?;
    let mut source = resolve_crate(db, id, input, &text, expanders);
    let lowered = lower_crate(db, &source);
    source.record_anon_consts(lowered.anon_consts);
    let mut header = source.header.clone();
    header.unanalyzed_sources =
        header.unanalyzed_sources.into_iter().chain(lowered.unanalyzed_sources).collect();
    db.define_crate(id, CrateData { header, items: lowered.items, files: source.files.clone() });
    Ok(LoadedCrate::new(source, lowered.diagnostics))
}

impl LoadedCrate {
    fn new(source: ResolvedCrate, lowering_diagnostics: Vec<Diagnostic>) -> Self {
        let mut diagnostics = [source.diagnostics.clone(), lowering_diagnostics].concat();
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics.dedup();
        Self { id: source.id, diagnostics, source }
    }
}
