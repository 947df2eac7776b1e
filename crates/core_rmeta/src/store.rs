//! A crate with all its dependencies, and queries that span several tables.

use std::cell::OnceCell;
use std::ops::Index;
use std::path::Path;

use crate::MetadataError;
use crate::compiler::Compiler;
use crate::file::{CrateNum, MetadataFile};
use crate::format::{
    CrateRoot, DEF_KEY_TABLE, DefId, DefPathData, Generics, Svh, Symbol, SymbolLocation,
};
use crate::reader::{DecodeError, DecodeResult, Reader};

/// The queries that read one table are declared in `format::tables`.
#[derive(Default)]
pub(crate) struct CrateStore {
    pub(crate) crates: Vec<CrateMetadata>,
    pub(crate) predefined_symbols: Vec<String>,
}

pub(crate) struct CrateMetadata {
    pub(crate) file: MetadataFile,
    pub(crate) root: CrateRoot,
    hash: Svh,
    /// The name of each entry of `root.lang_items`.
    pub(crate) lang_item_names: Vec<String>,
    allocation_offsets: OnceCell<DecodeResult<Vec<usize>>>,
}

impl CrateMetadata {
    pub(crate) fn allocation_offsets(&self) -> DecodeResult<&[usize]> {
        let offsets =
            self.allocation_offsets.get_or_init(|| self.root.allocations.read(&self.file));
        offsets.as_deref().map_err(|&error| error)
    }
}

impl Index<CrateNum> for CrateStore {
    type Output = CrateMetadata;

    fn index(&self, krate: CrateNum) -> &CrateMetadata {
        &self.crates[krate.0]
    }
}

impl CrateStore {
    /// Opens the crate at `path`, and its dependencies in `directory`.
    pub(crate) fn open(path: &Path, directory: &Path) -> Result<Self, MetadataError> {
        let mut store = Self::default();
        store.open_crate(path, directory)?;
        Ok(store)
    }

    fn open_crate(&mut self, path: &Path, directory: &Path) -> Result<CrateNum, MetadataError> {
        let number = CrateNum(self.crates.len());
        let file = MetadataFile::open(path, number)?;
        let (hash, root, trailer) = file.read_root()?;
        let dependencies = root.dependencies.read(&file).map_err(|error| file.describe(error))?;
        self.crates.push(CrateMetadata {
            file,
            root,
            hash,
            lang_item_names: Vec::new(),
            allocation_offsets: OnceCell::new(),
        });
        let suffixes = trailer.dependency_file_suffixes.iter().skip(1);
        for (dependency, suffix) in dependencies.iter().zip(suffixes) {
            let opened = self.crates.iter().find(|krate| krate.hash == dependency.hash);
            let found = match opened {
                Some(krate) => krate.file.number,
                None => {
                    let expected = "the hash of an installed dependency";
                    let mismatch = DecodeError { krate: number, expected, offset: None };
                    let path = find_by_suffix(directory, suffix)?;
                    let path =
                        path.filter(|path| self.crates.iter().all(|it| it.file.path != *path));
                    let found = path.map(|path| self.open_crate(&path, directory)).transpose()?;
                    let found = found.filter(|&found| self[found].hash == dependency.hash);
                    found.ok_or_else(|| self[number].file.describe(mismatch))?
                }
            };
            self.crates[number.0].file.dependencies.push(found);
        }
        Ok(number)
    }

    /// Asks `compiler` for the text of its predefined symbols and the names of its lang items.
    pub(crate) fn load_names(&mut self, compiler: Compiler<'_>) -> Result<(), MetadataError> {
        self.predefined_symbols = compiler.list_predefined_symbols()?;
        for krate in self.crates.iter_mut().filter(|krate| !krate.root.lang_items.is_empty()) {
            krate.lang_item_names = compiler.list_lang_items(&krate.file.path)?;
        }
        Ok(())
    }

    pub(crate) fn text(&self, symbol: Symbol) -> DecodeResult<&str> {
        match symbol.location {
            SymbolLocation::Offset(offset) => {
                Reader::new(&self[symbol.krate].file, offset).read_str()
            }
            SymbolLocation::Predefined(index) => {
                let text = self.predefined_symbols.get(index).map(String::as_str);
                text.ok_or(inconsistent(symbol.krate, "a predefined symbol"))
            }
        }
    }

    pub(crate) fn defs_of(&self, krate: CrateNum) -> impl Iterator<Item = DefId> + use<> {
        (0..self[krate].root.tables[DEF_KEY_TABLE].row_count)
            .map(move |index| DefId { krate, index })
    }

    /// The name of `def`, which is empty for an impl or an opaque type.
    pub(crate) fn name(&self, def: DefId) -> DecodeResult<&str> {
        match self.def_key(def)?.data {
            _ if def.index == 0 => self.text(self[def.krate].root.name),
            DefPathData::Anonymous | DefPathData::AnonAssocTy(_) => Ok(""),
            DefPathData::Type(name)
            | DefPathData::Value(name)
            | DefPathData::Macro(name)
            | DefPathData::Lifetime(name) => self.text(name),
        }
    }

    /// The definition that contains `def`. It has a lower index, so every chain of parents ends.
    pub(crate) fn parent(&self, def: DefId) -> DecodeResult<Option<DefId>> {
        match self.def_key(def)?.parent {
            Some(parent) if parent.0.index < def.index => Ok(Some(parent.0)),
            None if def.index == 0 => Ok(None),
            _ => Err(inconsistent(def.krate, "a parent before its child")),
        }
    }

    pub(crate) fn generics(&self, def: DefId) -> DecodeResult<Generics> {
        let empty = Generics { parent: None, parent_count: 0, own_params: Vec::new() };
        Ok(self.generics_of(def)?.unwrap_or(empty))
    }
}

/// An error in records of `krate` that each decode, but do not agree.
pub(crate) fn inconsistent(krate: CrateNum, expected: &'static str) -> DecodeError {
    DecodeError { krate, expected, offset: None }
}

/// A dependency's name may be a predefined symbol, so its file is found by its suffix alone.
fn find_by_suffix(
    directory: &Path,
    suffix: &str,
) -> Result<Option<std::path::PathBuf>, MetadataError> {
    let entries = directory.read_dir();
    let entries =
        entries.map_err(|cause| MetadataError::Io { path: directory.to_owned(), cause })?;
    let ending = format!("{suffix}.rmeta");
    let paths = entries.flatten().map(|entry| entry.path());
    Ok(paths.filter(|path| path.to_string_lossy().ends_with(&ending)).min())
}
