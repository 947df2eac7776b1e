//! The text of the checked source files, for the edits of suggestions. A file is read again when
//! the first suggestion needs it, so a check without errors keeps no text.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::{CrateId, Db, FileId, Span};

type SourceReader = Box<dyn Fn(FileId) -> Option<String> + Send>;

#[derive(Default)]
pub(crate) struct SourceTexts(Mutex<FxHashMap<CrateId, CrateTexts>>);

struct CrateTexts {
    reader: SourceReader,
    files: FxHashMap<FileId, Option<Arc<str>>>,
}

impl Db {
    /// Makes `reader` the source of the text of the files of `krate`.
    pub fn set_source_reader(
        &self,
        krate: CrateId,
        reader: impl Fn(FileId) -> Option<String> + Send + 'static,
    ) {
        let texts = CrateTexts { reader: Box::new(reader), files: FxHashMap::default() };
        self.source_texts.0.lock().unwrap_or_else(PoisonError::into_inner).insert(krate, texts);
    }

    /// `None` unless the crate of `file` is checked.
    pub fn file_text(&self, file: FileId) -> Option<Arc<str>> {
        let mut crates = self.source_texts.0.lock().unwrap_or_else(PoisonError::into_inner);
        let CrateTexts { reader, files } = crates.get_mut(&file.krate())?;
        files.entry(file).or_insert_with(|| reader(file).map(Arc::from)).clone()
    }

    /// The text of `span`. `None` if it is not available, or has a macro's metavariable.
    pub fn span_text(&self, span: Span) -> Option<String> {
        let text = self.file_text(span.file)?;
        let text = text.get(span.start as usize..span.end as usize)?;
        let is_metavariable =
            |rest: &str| rest.starts_with(|c: char| c == '(' || c.is_alphabetic());
        (!text.split('$').skip(1).any(is_metavariable)).then(|| text.to_owned())
    }

    /// The span of `token`, if it follows `span` with only whitespace between them.
    pub fn find_token_after(&self, span: Span, token: &str) -> Option<Span> {
        let text = self.file_text(span.file)?;
        let rest = text.get(span.end as usize..)?.trim_start();
        let start = (text.len() - rest.len()) as u32;
        rest.starts_with(token).then(|| Span { start, end: start + token.len() as u32, ..span })
    }

    /// The span of `token`, if it precedes `span` with only whitespace between them.
    pub fn find_token_before(&self, span: Span, token: &str) -> Option<Span> {
        let text = self.file_text(span.file)?;
        let start = text.get(..span.start as usize)?.trim_end().strip_suffix(token)?.len() as u32;
        Some(Span { start, end: start + token.len() as u32, ..span })
    }

    /// The whitespace at the start of the line on which `span` starts.
    pub fn line_indentation(&self, span: Span) -> Option<String> {
        let text = self.file_text(span.file)?;
        let line = text.get(..span.start as usize)?.rsplit('\n').next()?;
        Some(line[..line.len() - line.trim_start().len()].to_owned())
    }
}
