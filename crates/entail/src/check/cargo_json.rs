//! The JSON messages of `cargo check`, and the diagnostics of rustc inside them.
//!
//! See <https://doc.rust-lang.org/cargo/reference/external-tools.html#json-messages> and
//! <https://doc.rust-lang.org/rustc/json.html>.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use stable_api::Target;
use stable_api::check::{Applicability, Finding, Level, Note, Place, Suggestion};

use super::render::SourceCache;

/// One line of output. Cargo writes `reason` first, and some tools rely on that.
#[derive(Serialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
pub(super) enum CargoOutput<'a> {
    CompilerMessage {
        #[serde(flatten)]
        origin: &'a Origin,
        message: Value,
    },
    CompilerArtifact {
        #[serde(flatten)]
        origin: &'a Origin,
        profile: Value,
        features: &'a [String],
        filenames: [&'a str; 0],
        executable: Option<&'a str>,
        fresh: bool,
    },
    BuildFinished {
        success: bool,
    },
}

/// The fields that identify the crate of a message.
#[derive(Serialize)]
pub(super) struct Origin {
    package_id: String,
    manifest_path: String,
    target: Value,
}

impl Origin {
    pub(super) fn of_target(target: &Target) -> Self {
        let mut fields = json!({
            "kind": target.kinds, "crate_types": target.crate_types, "name": target.name,
            "src_path": target.root_file.to_string_lossy(), "edition": target.edition,
            "doc": target.is_documented, "doctest": target.has_doctests, "test": target.is_tested,
        });
        if !target.required_features.is_empty() {
            fields["required-features"] = json!(target.required_features);
        }
        let manifest_path = target.manifest_path.display().to_string();
        Self { package_id: target.package_id.clone(), manifest_path, target: fields }
    }

    /// A single file has no package, so its path takes the place of the package's.
    pub(super) fn of_file(file: &Path) -> Self {
        let path = file.display().to_string();
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let target =
            json!({ "kind": ["lib"], "crate_types": ["lib"], "name": name, "src_path": path });
        Self { package_id: path.clone(), manifest_path: path, target }
    }
}

impl<'a> CargoOutput<'a> {
    /// Says that `target` has no error. It is never `fresh`, since an editor discards a package's
    /// previous diagnostics only then.
    pub(super) fn new_artifact(origin: &'a Origin, target: &'a Target) -> Self {
        let profile = json!({
            "opt_level": target.opt_level, "debuginfo": 0,
            "debug_assertions": target.has_debug_assertions,
            "overflow_checks": target.has_overflow_checks, "test": target.is_test_build,
        });
        let features = &target.features;
        Self::CompilerArtifact {
            origin,
            profile,
            features,
            filenames: [],
            executable: None,
            fresh: false,
        }
    }

    pub(super) fn new_diagnostic(
        origin: &'a Origin,
        finding: &Finding,
        rendered: String,
        sources: &SourceCache,
    ) -> Self {
        let (level, prefix) = match finding.level {
            Level::Error => ("error", ""),
            Level::Warning => ("warning", ""),
            _ => ("warning", "unsupported: "),
        };
        let notes = finding.notes.iter().map(|note| convert_note(note, sources));
        let suggestions = finding.suggestions.iter().map(|it| convert_suggestion(it, sources));
        let message = json!({
            "$message_type": "diagnostic",
            "message": format!("{prefix}{}", finding.message),
            "code": finding.code.as_ref().map(|code| json!({ "code": code, "explanation": null })),
            "level": level,
            "spans": [convert_span(&finding.place, sources)],
            "children": notes.chain(suggestions).collect::<Vec<_>>(),
            "rendered": rendered,
        });
        Self::CompilerMessage { origin, message }
    }
}

fn create_child(level: &str, message: &str, spans: impl Iterator<Item = Value>) -> Value {
    json!({
        "message": message, "code": null, "level": level, "spans": spans.collect::<Vec<_>>(),
        "children": [], "rendered": null,
    })
}

fn convert_note(note: &Note, sources: &SourceCache) -> Value {
    create_child("note", &note.message, note.place.iter().map(|it| convert_span(it, sources)))
}

fn convert_suggestion(suggestion: &Suggestion, sources: &SourceCache) -> Value {
    let applicability = match suggestion.applicability {
        Applicability::MachineApplicable => "MachineApplicable",
        Applicability::MaybeIncorrect => "MaybeIncorrect",
        Applicability::HasPlaceholders => "HasPlaceholders",
        _ => "Unspecified",
    };
    let spans = suggestion.edits.iter().map(|edit| {
        let mut span = convert_span(&edit.place, sources);
        span["suggested_replacement"] = json!(edit.replacement);
        span["suggestion_applicability"] = json!(applicability);
        span
    });
    create_child("help", &suggestion.message, spans)
}

/// Lines and columns start at 1, and columns count characters. Without the text of its file, the
/// span is taken to be on one line.
fn convert_span(place: &Place, sources: &SourceCache) -> Value {
    let Place { position, range, .. } = place;
    let (line_start, column_start) = (position.line as usize, position.column as usize);
    let (mut line_end, mut column_end) = (line_start, column_start + range.len());
    let mut text = Vec::new();
    if let Some((offset, lines)) = sources.find_lines(&position.file, range.clone()) {
        let through_end = &lines[..range.end - offset];
        line_end += through_end.matches('\n').count();
        column_end = through_end.chars().rev().take_while(|&it| it != '\n').count() + 1;
        text.extend((line_start..=line_end).zip(lines.lines()).map(|(number, line)| {
            let start = if number == line_start { column_start } else { 1 };
            let end = if number == line_end { column_end } else { line.chars().count() + 1 };
            json!({ "text": line, "highlight_start": start, "highlight_end": end })
        }));
    }
    json!({
        "file_name": sources.relative_path(&position.file),
        "byte_start": range.start, "byte_end": range.end,
        "line_start": line_start, "line_end": line_end,
        "column_start": column_start, "column_end": column_end,
        "is_primary": true, "text": text, "label": null,
        "suggested_replacement": null, "suggestion_applicability": null, "expansion": null,
    })
}
