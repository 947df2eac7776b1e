//! Converts the spans of one macro call to and from the server's representation.
//!
//! A macro can pair the position of one span with the hygiene of another, so the two are encoded
//! separately.

use std::cell::OnceCell;

use core_ir::{CrateId, FileId, Span};
use core_resolve::ProcMacroCall;
use core_resolve::SourceMap;
use core_syntax::{Edition, Fragment, L_FRAGMENT, R_FRAGMENT, SyntaxContext, Token};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::protocol::GlobalSpans;
use super::tables::WireSpan;

/// The spans of one call.
pub(super) struct SpanTable<'a> {
    pub(super) source_map: SourceMap<'a>,
    /// Caches [`SourceMap::locate_external_call`].
    pub(super) external_call: OnceCell<Option<Span>>,
    call_site: Span,
    file_ids: FileIds,
    /// Indexed by a span's anchor minus one. The first is the call site's.
    anchors: IndexSet<Anchor, FxBuildHasher>,
    /// There are only a few. The first two are the call site's and the mixed site's.
    hygienes: Vec<Hygiene>,
    /// The server deduplicates rows before it numbers them, so there must be no duplicates.
    spans: IndexSet<WireSpan, FxBuildHasher>,
}

/// What the offsets of a span are relative to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Anchor {
    pub file: FileId,
    pub precision: Precision,
}

/// How a span relates to the one that rustc gives the same token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Precision {
    Exact,
    /// It is the call site, which rustc locates in the definition of another crate's macro.
    ExternalCall,
    /// rustc's is in a macro definition, at a position that is not recorded.
    Unknown,
}

/// How the file field of a [`WireSpan`] is assigned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileIds {
    /// One per anchor. `Span::file` needs this, as its callback has no other field.
    Distinct,
    /// All zero. The server panics in `Span::join` if its arguments' file ids differ.
    Shared,
}

/// Everything that a token derives from its span, other than its position.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Hygiene {
    pub context: SyntaxContext,
    pub edition: Edition,
    /// The crate of `$crate`.
    pub krate: Option<CrateId>,
    /// The fragment kind, if the token is an opening invisible delimiter.
    pub fragment: Option<Fragment>,
}

/// Set in the call site's anchor. The lower bits number the call, because macros hash the `Debug`
/// output of the call site to get a unique name.
pub(super) const CALL_SITE_ANCHOR: u32 = 1 << 26;

/// The start offset of the call site. A token parsed from a string has the call site's anchor with
/// an offset into that string, so any lower offset means the whole call site.
const CALL_SITE_START: u32 = 1 << 30;

/// The number of hygienes that belong to the expansion itself.
const GLOBAL_HYGIENE_COUNT: usize = 2;

impl<'a> SpanTable<'a> {
    /// Stable Rust has no `Span::def_site`, so the mixed site substitutes for it.
    pub(super) const GLOBALS: GlobalSpans =
        GlobalSpans { call_site: 0, mixed_site: 1, def_site: 1 };

    /// `edition` is that of the macro's crate.
    pub(super) fn new(
        call: &ProcMacroCall,
        edition: core_ir::Edition,
        source_map: SourceMap<'a>,
        file_ids: FileIds,
    ) -> Self {
        let (edition, call_site) = (Edition::from_u32(edition as u32), call.call_site);
        let hygiene = |context| Hygiene { context, edition, krate: None, fragment: None };
        let is_external = source_map.hygiene.is_external(call_site);
        let precision = if is_external { Precision::ExternalCall } else { Precision::Exact };
        let end = CALL_SITE_START + call_site.end.saturating_sub(call_site.start);
        Self {
            source_map,
            external_call: OnceCell::new(),
            call_site,
            file_ids,
            anchors: IndexSet::from_iter([Anchor { file: call_site.file, precision }]),
            hygienes: vec![hygiene(call.call_site_context), hygiene(call.mixed_site_context)],
            spans: IndexSet::from_iter(
                [1, 2].map(|it| [0, CALL_SITE_ANCHOR, CALL_SITE_START, end, it]),
            ),
        }
    }

    /// Adds the span of `token` to the table, and returns the index of its row.
    pub(super) fn add_token_span(&mut self, token: &Token) -> u32 {
        let hygiene = Hygiene {
            // Punctuation stores no context. Most of it has that of the call site.
            context: if token.has_context() { token.context() } else { self.hygienes[0].context },
            edition: token.edition(),
            krate: token.macro_crate(),
            fragment: token.fragment(),
        };
        // rustc locates an invisible group at its metavariable, and not at its contents.
        let is_exact = !matches!(token.kind, L_FRAGMENT | R_FRAGMENT);
        let span = self.encode_span(token.span, hygiene, is_exact);
        self.spans.insert_full(span).0 as u32
    }

    /// `call_number` must be less than `CALL_SITE_ANCHOR`.
    pub(super) fn to_rows(&self, call_number: u32) -> Vec<u32> {
        let mut rows: Vec<_> = self.spans.iter().copied().collect();
        rows[..GLOBAL_HYGIENE_COUNT].iter_mut().for_each(|[_, anchor, ..]| *anchor += call_number);
        rows.into_flattened()
    }

    /// Applies `shift` to each offset of `rows` and the lowest offset that this table has for the
    /// same anchor.
    pub(super) fn rebase_rows(&self, rows: &mut [u32], shift: fn(u32, u32) -> u32) {
        let mut bases = vec![u32::MAX; self.anchors.len() + 1];
        for &[_, anchor, start, ..] in &self.spans {
            bases.get_mut(anchor as usize).into_iter().for_each(|base| *base = start.min(*base));
        }
        for [_, anchor, start, end, _] in rows.as_chunks_mut().0 {
            if let Some(&base) = bases.get(*anchor as usize) {
                (*start, *end) = (shift(*start, base), shift(*end, base));
            }
        }
    }

    /// Decodes a span from the server. Any part that was not sent to it is the call site's.
    pub(super) fn decode_span(
        &self,
        [_, anchor, start, end, hygiene]: WireSpan,
    ) -> (Span, Hygiene) {
        let hygiene = hygiene.checked_sub(1).and_then(|index| self.hygienes.get(index as usize));
        (self.decode_position(anchor, start, end).0, *hygiene.unwrap_or(&self.hygienes[0]))
    }

    /// Decodes the position fields of a [`WireSpan`].
    pub(super) fn decode_position(&self, anchor: u32, start: u32, end: u32) -> (Span, Anchor) {
        if let Some(&anchor) =
            anchor.checked_sub(1).and_then(|it| self.anchors.get_index(it as usize))
        {
            return (Span { file: anchor.file, start, end }, anchor);
        }
        let rebase = |offset: u32| {
            Some(self.call_site.start.saturating_add(offset.checked_sub(CALL_SITE_START)?))
        };
        let range = rebase(start).zip(rebase(end));
        let span = range.map(|(start, end)| Span { start, end, ..self.call_site });
        (span.unwrap_or(self.call_site), self.anchors[0])
    }

    /// Returns the anchor of the spans that have `file_id`, if it is unique.
    pub(super) fn find_anchor(&self, file_id: u32) -> Option<Anchor> {
        let is_unique = self.file_ids == FileIds::Distinct || !self.has_multiple_anchors();
        self.anchors.get_index(file_id as usize).copied().filter(|_| is_unique)
    }

    pub(super) fn has_multiple_anchors(&self) -> bool {
        self.anchors.len() > 1
    }

    /// Evaluates `Span::parent`.
    pub(super) fn find_parent(&mut self, span: WireSpan) -> Option<WireSpan> {
        let hygiene = self.decode_span(span).1;
        let (position, context) = match span {
            [.., id] if id as usize <= GLOBAL_HYGIENE_COUNT => {
                (self.call_site, self.hygienes[0].context)
            }
            _ => self.source_map.hygiene.find_call_site(hygiene.context)?,
        };
        let hygiene = Hygiene { context, krate: None, fragment: None, ..hygiene };
        Some(self.encode_span(position, hygiene, true))
    }

    /// Evaluates `Span::join`.
    pub(super) fn join_spans(&mut self, first: WireSpan, second: WireSpan) -> Option<WireSpan> {
        let [(a, a_anchor), (b, b_anchor)] = [first, second]
            .map(|[_, anchor, start, end, _]| self.decode_position(anchor, start, end));
        let span = Span { file: a.file, start: a.start.min(b.start), end: a.end.max(b.end) };
        let is_exact = [a_anchor, b_anchor].iter().all(|it| it.precision == Precision::Exact);
        (a.file == b.file).then(|| self.encode_span(span, self.decode_span(first).1, is_exact))
    }

    /// Returns the crate to use for a `$crate` whose span a macro has replaced.
    pub(super) fn fallback_crate(&self) -> Option<CrateId> {
        self.hygienes.iter().find_map(|hygiene| hygiene.krate)
    }

    fn encode_span(&mut self, span: Span, hygiene: Hygiene, is_exact: bool) -> WireSpan {
        let existing = self.hygienes.iter().rposition(|&existing| existing == hygiene);
        let hygiene =
            existing.filter(|&index| index >= GLOBAL_HYGIENE_COUNT).unwrap_or_else(|| {
                self.hygienes.push(hygiene);
                self.hygienes.len() - 1
            });
        let is_exact = is_exact && !self.source_map.hygiene.is_external(span);
        let precision = if is_exact { Precision::Exact } else { Precision::Unknown };
        let anchor = self.anchors.insert_full(Anchor { file: span.file, precision }).0 as u32;
        let file_id = if self.file_ids == FileIds::Distinct { anchor } else { 0 };
        // Anchor 0 marks a span that the server never narrows or joins, and hygiene 0 is invalid.
        [file_id, anchor + 1, span.start, span.end.max(span.start), hygiene as u32 + 1]
    }
}
