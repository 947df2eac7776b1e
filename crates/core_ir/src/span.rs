//! Positions in source files.

use crate::FileId;

/// A range of bytes in a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span from the start of `self` to the end of `other`. Returns `self` if macro expansion
    /// put them in different files or out of order.
    pub fn to(self, other: Span) -> Span {
        if self.file == other.file && self.start <= other.start {
            Span { end: self.end.max(other.end), ..self }
        } else {
            self
        }
    }

    /// Whether `other` lies within `self`.
    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

/// A 1-based line and column. Columns count characters, as in rustc.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct LineColumn {
    pub line: u32,
    pub column: u32,
}

/// The data needed to convert byte offsets to lines and columns without the file's text.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct SourceFile {
    pub path: Box<str>,
    /// The start offset of each line except the first.
    pub(crate) line_starts: Box<[u32]>,
    /// The offsets of UTF-8 continuation bytes.
    pub(crate) continuation_bytes: Box<[u32]>,
}

/// Source text is almost all ASCII, which is tested in chunks of this many bytes.
const CHUNK_SIZE: usize = 256;

impl SourceFile {
    /// Indexes `text`, which must be shorter than 4 GiB.
    pub fn new(path: &str, text: &str) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset as u32 + 1);
        let chunks = (0..).step_by(CHUNK_SIZE).zip(text.as_bytes().chunks(CHUNK_SIZE));
        let non_ascii = chunks.filter(|(_, chunk)| !chunk.is_ascii());
        let offsets = non_ascii.flat_map(|(start, chunk)| start..start + chunk.len());
        let continuation_bytes = offsets
            .filter(|&byte_offset| !text.is_char_boundary(byte_offset))
            .map(|byte_offset| byte_offset as u32)
            .collect();
        Self { path: path.into(), line_starts: breaks.collect(), continuation_bytes }
    }

    /// A file whose text is not available. `None` unless both lists of offsets are ascending.
    pub fn from_offsets(
        path: &str,
        line_starts: Box<[u32]>,
        continuation_bytes: Box<[u32]>,
    ) -> Option<Self> {
        let is_valid = [&line_starts, &continuation_bytes]
            .iter()
            .all(|offsets| offsets.is_sorted_by(|a, b| a < b));
        is_valid.then(|| Self { path: path.into(), line_starts, continuation_bytes })
    }

    /// The line and column of the byte at `offset`.
    pub fn line_column(&self, offset: u32) -> LineColumn {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let start = line.checked_sub(1).map_or(0, |line| self.line_starts[line]);
        let continued_before =
            |offset| self.continuation_bytes.partition_point(|&byte_offset| byte_offset < offset);
        let skipped = (continued_before(offset) - continued_before(start)) as u32;
        LineColumn { line: line as u32 + 1, column: offset - start - skipped + 1 }
    }
}
