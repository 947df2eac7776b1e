//! Spans and source files.

use core_ir as ir;
use core_ir::{FileId, MAX_PER_CRATE};

use super::Lowerer;
use crate::file::CrateNum;
use crate::format::{DefId, FileName, SourceFile, Span, Value};
use crate::reader::DecodeResult;
use crate::store::inconsistent;

impl Lowerer<'_> {
    /// The span of `def`, or of its nearest ancestor that has one.
    pub(super) fn lower_def_span(&mut self, def: DefId) -> DecodeResult<ir::Span> {
        let mut ancestor = Some(def);
        while let Some(def) = ancestor {
            if let Some(span) = self.lower_span(self.store.def_span(def)?.unwrap_or(Span(None)))? {
                return Ok(span);
            }
            ancestor = self.store.parent(def)?;
        }
        Err(inconsistent(def.krate, "a span for the crate root"))
    }

    pub(super) fn lower_span(&mut self, span: Span) -> DecodeResult<Option<ir::Span>> {
        let Some(range) = span.0 else { return Ok(None) };
        // A file belongs to a crate, which therefore needs an index.
        self.lower_def_id(DefId { krate: range.krate, index: 0 })?;
        let krate = &mut self.crates[range.krate.0];
        let (index, _) = krate.files.insert_full(range.file_index);
        match range.start.checked_add(range.length) {
            Some(end) if index < MAX_PER_CRATE => {
                Ok(Some(ir::Span { file: FileId::new(krate.id, index), start: range.start, end }))
            }
            _ => Err(inconsistent(range.krate, "a span inside a source file")),
        }
    }

    pub(super) fn lower_source_file(
        &self,
        krate: CrateNum,
        index: u32,
    ) -> DecodeResult<ir::SourceFile> {
        let metadata = &self.store[krate];
        let file = metadata.root.source_map.read_row::<Value<SourceFile>>(&metadata.file, index)?;
        let path = match &file.name {
            FileName::Real { remapped, .. } => to_library_path(&remapped.name),
            FileName::Custom(name) => format!("<{name}>"),
            FileName::Generated(_) => "<generated>".to_owned(),
        };
        let continuation_bytes = file.multibyte_chars.iter().flat_map(|&(start, length)| {
            (1..u32::from(length)).map(move |offset| start.saturating_add(offset))
        });
        ir::SourceFile::from_offsets(&path, file.lines.0.into(), continuation_bytes.collect())
            .ok_or(inconsistent(krate, "ascending offsets in a source file"))
    }
}

/// Makes `path` relative to the `library` directory, as it is when the library is read from source.
fn to_library_path(path: &str) -> String {
    let mut components = Vec::new();
    for component in path.split(['/', '\\']) {
        match component {
            "library" => components.clear(),
            "deps" | "vendor" => components = vec!["vendor"],
            ".." => _ = components.pop(),
            "." => {}
            name => components.push(name),
        }
    }
    components.join("/")
}
