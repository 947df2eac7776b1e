//! Reads, lexes and parses one source file.

use std::io;
use std::path::{Component, Path, PathBuf};

use core_ir::{Db, FileId, SourceFile, Span};
use core_syntax::{DocComments, Entry, Lexed, SyntaxError, SyntaxTree, lex};

use crate::{CrateInput, CrateKind};

/// A parsed file, independent of its position in the module tree.
pub(crate) struct ParsedSource {
    pub(crate) source_file: SourceFile,
    pub(crate) tree: SyntaxTree,
    pub(crate) lexer_errors: Vec<SyntaxError>,
    /// See [`Lexed::is_complete`].
    pub(crate) is_complete: bool,
}

/// A source file that cannot be read, or is not UTF-8.
#[derive(Debug, thiserror::Error)]
#[error("cannot read `{}`: {cause}", path.display())]
pub struct ReadFileError {
    pub path: PathBuf,
    pub cause: io::Error,
}

impl ParsedSource {
    pub(crate) fn new(db: &Db, input: &CrateInput, path: &Path, text: &str, file: FileId) -> Self {
        let Lexed { tokens, errors, is_complete, .. } = lex_file(db, input, text, file);
        let file_span = Span { file, start: 0, end: 0 };
        Self {
            source_file: SourceFile::new(&input.files.display_path(path), text),
            tree: SyntaxTree::parse(tokens, Entry::Items, file_span, &db.symbols)
                .isolate_errors(&db.symbols),
            lexer_errors: errors,
            is_complete,
        }
    }
}

/// Reads the source file at `path` through `input.files`.
pub fn read_source_file(input: &CrateInput, path: &Path) -> Result<String, ReadFileError> {
    let to_utf8_error = |_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8");
    let text =
        input.files.read(path).and_then(|bytes| String::from_utf8(bytes).map_err(to_utf8_error));
    text.map_err(|cause| ReadFileError { path: path.to_owned(), cause })
}

pub(crate) fn lex_file(db: &Db, input: &CrateInput, text: &str, file: FileId) -> Lexed {
    let edition = core_syntax::to_parser_edition(input.edition);
    let docs =
        if input.keeps_doc_comments() { DocComments::Keep } else { DocComments::InMacroCalls };
    let mut lexed = lex(text, file, edition, docs, &db.symbols);
    if input.kind != CrateKind::Standard {
        let to_error = |&span| SyntaxError::new("prefix `k` is unknown", span);
        lexed.errors.extend(lexed.forced_keywords.iter().map(to_error));
    }
    lexed
}

/// Removes the `.` and `..` components of `path` lexically, without accessing the file system.
pub fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => {
                normalized.pop();
            }
            _ => normalized.push(component),
        }
    }
    normalized
}
