//! One `.rmeta` file, and the checks that precede decoding.

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use rustc_hash::FxHashMap;

use crate::MetadataError;
use crate::format::{self, CrateRoot, Header, Svh, Trailer, Ty};
use crate::reader::{DecodeError, DecodeResult, RawBytes, Reader};

/// The index of a crate in its [`CrateStore`](crate::store::CrateStore).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct CrateNum(pub(crate) usize);

pub(crate) struct MetadataFile {
    pub(crate) path: PathBuf,
    pub(crate) contents: Box<dyn AsRef<[u8]> + Send>,
    pub(crate) number: CrateNum,
    /// Translates the file's own crate numbers, starting with number 1.
    pub(crate) dependencies: Vec<CrateNum>,
    /// The types that have been decoded, by offset.
    pub(crate) types: RefCell<FxHashMap<usize, Ty>>,
}

impl MetadataFile {
    pub(crate) fn open(path: &Path, number: CrateNum) -> Result<Self, MetadataError> {
        let path = path.to_owned();
        // SAFETY: the mapping is unsound only if the file changes while it is mapped. Installers
        // replace a toolchain's files by renaming, and rustc maps them in the same way.
        match File::open(&path).and_then(|file| unsafe { Mmap::map(&file) }) {
            Ok(mapping) => Ok(Self {
                path,
                contents: Box::new(mapping),
                number,
                dependencies: Vec::new(),
                types: RefCell::default(),
            }),
            Err(cause) => Err(MetadataError::Io { path, cause }),
        }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        (*self.contents).as_ref()
    }

    /// Reads the records that the header points at, if a supported release wrote the file.
    pub(crate) fn read_root(&self) -> Result<(Svh, CrateRoot, Trailer), MetadataError> {
        let mut reader = Reader::new(self, format::MAGIC.len());
        if !self.bytes().starts_with(format::MAGIC) || !self.bytes().ends_with(format::END_MARKER) {
            let error = reader.error("a complete metadata file");
            return Err(self.describe(DecodeError { offset: None, ..error }));
        }
        let refuse = |compiler| MetadataError::UnknownRelease { path: self.path.clone(), compiler };
        let version: u8 = reader.read().map_err(|error| self.describe(error))?;
        if version != format::FORMAT_VERSION {
            return Err(refuse(format!("a compiler with metadata version {version}")));
        }
        let header: Header = reader.read().map_err(|error| self.describe(error))?;
        if !header.compiler_version.split(' ').nth(1).is_some_and(crate::supports_release) {
            return Err(refuse(header.compiler_version.escape_debug().to_string()));
        }
        self.read_records(&header).map_err(|error| self.describe(error))
    }

    fn read_records(&self, header: &Header) -> DecodeResult<(Svh, CrateRoot, Trailer)> {
        let to_offset = |RawBytes(bytes)| u64::from_le_bytes(bytes) as usize;
        let mut reader = Reader::new(self, to_offset(header.root_offset));
        let root = reader.read()?;
        // A wrong field anywhere in the root shows here.
        if reader.offset != to_offset(header.trailer_offset) {
            return Err(reader.error("the end of the crate root"));
        }
        Ok((header.hash, root, reader.read()?))
    }

    pub(crate) fn describe(&self, error: DecodeError) -> MetadataError {
        let DecodeError { expected, offset, .. } = error;
        MetadataError::Damaged { path: self.path.clone(), expected, offset }
    }
}
