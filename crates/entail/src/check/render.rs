//! Renders diagnostics as text, with snippets of their source.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{
    Annotation, AnnotationKind, Group, Level as Severity, Origin, Patch, Renderer, Snippet,
};
use stable_api::check::{Finding, Level, Place, Suggestion};

use crate::output::sanitize_line;

/// The maximum size of a source snippet in bytes. A longer one is slow to render and unreadable.
const MAX_SNIPPET_BYTES: usize = 1 << 16;

/// The files that diagnostics point into.
pub(super) struct SourceCache {
    /// The directory that printed paths are relative to.
    base_directory: PathBuf,
    /// The contents of each file, by path. An unreadable file is empty.
    texts: HashMap<String, String>,
}

impl SourceCache {
    /// Reads the files that `diagnostics` point into.
    pub(super) fn load(diagnostics: &[Finding], base_directory: PathBuf) -> Self {
        let mut texts = HashMap::new();
        for diagnostic in diagnostics {
            let spans = diagnostic.notes.iter().filter_map(|note| note.place.as_ref());
            let edits = diagnostic.suggestions.iter().flat_map(|suggestion| &suggestion.edits);
            let spans = spans.chain(edits.map(|edit| &edit.place));
            for file in spans.chain([&diagnostic.place]).map(|span| &span.position.file) {
                let read =
                    || Path::new(file).is_file().then(|| std::fs::read_to_string(file).ok())?;
                texts.entry(file.clone()).or_insert_with(|| read().unwrap_or_default());
            }
        }
        Self { base_directory, texts }
    }

    /// `file` relative to the base directory if it is inside it, so that an editor can open it.
    pub(super) fn relative_path<'a>(&self, file: &'a str) -> &'a str {
        Path::new(file)
            .strip_prefix(&self.base_directory)
            .ok()
            .and_then(Path::to_str)
            .unwrap_or(file)
    }

    pub(super) fn render_diagnostic(&self, diagnostic: &Finding, renderer: &Renderer) -> String {
        let severity = match diagnostic.level {
            Level::Error => Severity::ERROR,
            Level::Warning => Severity::WARNING,
            _ => Severity::WARNING.with_name("unsupported"),
        };
        let mut title = severity.primary_title(&diagnostic.message);
        if let Some(code) = &diagnostic.code {
            title = title.id(code);
        }
        let mut groups = vec![self.add_location(Group::with_title(title), &diagnostic.place)];
        for note in &diagnostic.notes {
            match &note.place {
                Some(span) => {
                    let title = Severity::NOTE.primary_title(&note.message);
                    groups.push(self.add_location(Group::with_title(title), span));
                }
                None => {
                    let last = groups.pop();
                    groups.extend(last.map(|it| {
                        it.element(Severity::NOTE.message(sanitize_note(&note.message)))
                    }));
                }
            }
        }
        groups.extend(diagnostic.suggestions.iter().map(|it| self.render_suggestion(it)));
        renderer.render(&groups)
    }

    /// The message of `suggestion`, followed by the edited lines of the file of its first edit.
    fn render_suggestion<'a>(&'a self, suggestion: &'a Suggestion) -> Group<'a> {
        let title = Severity::HELP.secondary_title(sanitize_note(&suggestion.message));
        let patched_lines = || {
            let first = &suggestion.edits.iter().min_by_key(|edit| edit.place.range.start)?.place;
            let file = &first.position.file;
            let edits = suggestion.edits.iter().filter(|edit| edit.place.position.file == *file);
            let end = edits.clone().map(|edit| edit.place.range.end).max()?;
            let (offset, lines) = self.find_lines(file, first.range.start..end)?;
            let patches = edits.map(|edit| {
                let range = &edit.place.range;
                Patch::new(range.start - offset..range.end - offset, &edit.replacement)
            });
            let snippet = Snippet::source(lines).path(sanitize_line(self.relative_path(file)));
            Some(snippet.line_start(first.position.line as usize).patches(patches))
        };
        Group::with_title(title).elements(patched_lines())
    }

    fn add_location<'a>(&'a self, group: Group<'a>, span: &'a Place) -> Group<'a> {
        let position = &span.position;
        match self.snippet(span) {
            Some(snippet) => group.element(
                snippet
                    .path(sanitize_line(self.relative_path(&position.file)))
                    .line_start(position.line as usize),
            ),
            None => group.element(
                Origin::path(sanitize_line(self.relative_path(&position.file)))
                    .line(position.line as usize)
                    .char_column(position.column as usize),
            ),
        }
    }

    /// A snippet of the lines that `span` covers.
    fn snippet(&self, span: &Place) -> Option<Snippet<'_, Annotation<'_>>> {
        let range = &span.range;
        let (start, lines) = self.find_lines(&span.position.file, range.clone())?;
        let annotation = AnnotationKind::Primary.span(range.start - start..range.end - start);
        Some(Snippet::source(lines).annotation(annotation))
    }

    /// The start offset and the text of the lines of `file` that `range` covers.
    pub(super) fn find_lines(&self, file: &str, range: Range<usize>) -> Option<(usize, &str)> {
        let text = self.texts.get(file)?;
        let start = text.get(..range.start)?.rfind('\n').map_or(0, |newline| newline + 1);
        let end =
            text.get(range.end..)?.find('\n').map_or(text.len(), |offset| range.end + offset + 1);
        let lines = text.get(start..end)?;
        (1..=MAX_SNIPPET_BYTES).contains(&lines.len()).then_some((start, lines))
    }
}

/// Replaces control characters. The renderer does not escape a note, which can quote the source.
fn sanitize_note(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}
