//! Evaluates the `Span` methods that need the source text, with rustc's results.

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use core_ir::{Db, FileId, LineColumn, SourceFile, Span};
use core_resolve::ProcMacroCall;
use rustc_hash::FxHashMap;

use super::MacroError;
use super::protocol::{Callback, Reply};
use super::spans::{Anchor, Precision, SpanTable};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Handles the callbacks of one crate's macro calls.
pub(super) struct CallbackHandler {
    /// The directory that rustc's file names are relative to, unless they are absolute.
    base_directory: Option<PathBuf>,
    texts: FxHashMap<FileId, SourceText>,
}

/// A file as it is on disk. rustc's positions ignore its byte order mark and the CR of each CRLF.
struct SourceText {
    text: String,
    lines: SourceFile,
}

/// Maps the spans of one call to rustc's.
struct Locator<'a> {
    db: &'a Db,
    call: &'a ProcMacroCall,
    span_table: &'a SpanTable<'a>,
}

impl CallbackHandler {
    pub(super) fn new(base_directory: Option<PathBuf>) -> Self {
        Self { base_directory, texts: FxHashMap::default() }
    }

    /// Evaluates `callback`, or returns why rustc's result cannot be determined.
    pub(super) fn handle_callback(
        &mut self,
        db: &Db,
        call: &ProcMacroCall,
        callback: Callback,
        span_table: &mut SpanTable<'_>,
    ) -> Result<Reply, MacroError> {
        let locator = Locator { db, call, span_table };
        Ok(match callback {
            Callback::File(file_id) => Reply::File(self.get_file_name(file_id, &locator)?),
            Callback::LocalFile(file_id) => {
                Reply::LocalFile(Some(self.get_file_name(file_id, &locator)?))
            }
            Callback::LineColumn([file_id, anchor, offset]) => {
                let (source, span) =
                    self.load_source([file_id, anchor, offset, offset], &locator)?;
                let LineColumn { line, column } = source.lines.line_column(span.start);
                let has_mark = line == 1 && source.text.starts_with(BYTE_ORDER_MARK);
                Reply::LineColumn(line, column - u32::from(has_mark))
            }
            Callback::SourceText(position) => {
                let (source, span) = self.load_source(position, &locator)?;
                let text = source.text.get(span.start as usize..span.end as usize);
                Reply::SourceText(text.map(|text| text.replace("\r\n", "\n")))
            }
            Callback::ByteRange(position) => {
                let (source, span) = self.load_source(position, &locator)?;
                Reply::ByteRange(
                    source.normalize_offset(span.start),
                    source.normalize_offset(span.end),
                )
            }
            Callback::Parent(span) => Reply::Parent(span_table.find_parent(span)),
            Callback::Source(mut span) => {
                while let Some(parent) = span_table.find_parent(span) {
                    span = parent;
                }
                Reply::Source(span)
            }
            Callback::Join(first, [anchor, start, end, hygiene]) => {
                let joined = span_table.join_spans(first, [first[0], anchor, start, end, hygiene]);
                Reply::Join(joined.map(|[_, rest @ ..]| rest))
            }
        })
    }

    fn get_file_name(&self, file_id: u32, locator: &Locator<'_>) -> Result<String, MacroError> {
        let anchor = locator.span_table.find_anchor(file_id).ok_or(MacroError::UnknownPosition)?;
        let span = Span { file: anchor.file, ..locator.call.call_site };
        let path = locator.locate_span(span, anchor)?.0;
        let relative = self.base_directory.as_ref().and_then(|base| path.strip_prefix(base).ok());
        Ok(relative.unwrap_or(path).display().to_string())
    }

    fn load_source(
        &mut self,
        [_, anchor, start, end]: [u32; 4],
        locator: &Locator<'_>,
    ) -> Result<(&SourceText, Span), MacroError> {
        let (span, anchor) = locator.span_table.decode_position(anchor, start, end);
        let (path, span) = locator.locate_span(span, anchor)?;
        let source = match self.texts.entry(span.file) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let bytes = (locator.span_table.source_map.files.read(path))
                    .map_err(|cause| MacroError::UnreadableSource { path: path.into(), cause })?;
                let text = String::from_utf8_lossy(&bytes).into_owned();
                entry.insert(SourceText { lines: SourceFile::new("", &text), text })
            }
        };
        Ok((source, span))
    }
}

impl SourceText {
    fn normalize_offset(&self, offset: u32) -> usize {
        let prefix = &self.text[..self.text.floor_char_boundary(offset as usize)];
        prefix.strip_prefix(BYTE_ORDER_MARK).unwrap_or(prefix).len()
            - prefix.matches("\r\n").count()
    }
}

impl<'a> Locator<'a> {
    /// Returns the span that rustc has for `span`, and the path of its file.
    fn locate_span(&self, span: Span, anchor: Anchor) -> Result<(&'a Path, Span), MacroError> {
        let source_map = self.span_table.source_map;
        let location = match anchor.precision {
            Precision::Exact if span.file.krate() == source_map.krate => {
                source_map.paths.get(span.file.index()).map(|path| (path.as_path(), span))
            }
            Precision::ExternalCall => {
                let locate_call = || source_map.locate_external_call(self.db, self.call);
                self.span_table.external_call.get_or_init(locate_call).map(|call| {
                    // A call site cannot be narrowed to anything but its start or its end.
                    let map = |offset| {
                        if offset == self.call.call_site.start { call.start } else { call.end }
                    };
                    let span = Span { file: call.file, start: map(span.start), end: map(span.end) };
                    (Path::new(&*self.db[call.file].path), span)
                })
            }
            Precision::Exact | Precision::Unknown => None,
        };
        location.ok_or(MacroError::UnknownPosition)
    }
}
