//! Cargo's `--message-format`.

use annotate_snippets::Renderer;
use anyhow::{Result, bail};
use clap::ValueEnum;

/// One value of `--message-format`.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Directive {
    /// Diagnostics with source snippets, on standard error
    Human,
    /// One line for each diagnostic, on standard error
    Short,
    /// Cargo's JSON messages, on standard output
    Json,
    /// JSON whose `rendered` fields are short
    JsonDiagnosticShort,
    /// JSON whose `rendered` fields have colors
    JsonDiagnosticRenderedAnsi,
    /// JSON, but with the diagnostics as text on standard error
    JsonRenderDiagnostics,
}

/// The combination of all values of `--message-format`.
pub(super) struct MessageFormat<'a>(&'a [Directive]);

impl<'a> MessageFormat<'a> {
    pub(super) fn new(directives: &'a [Directive]) -> Result<Self> {
        let is_text = |it: &Directive| matches!(it, Directive::Human | Directive::Short);
        if directives.iter().any(|it| is_text(it) && directives.iter().any(|other| other != it)) {
            bail!("`--message-format` takes only one of `human`, `short` and `json`");
        }
        Ok(Self(directives))
    }

    pub(super) fn is_json(&self) -> bool {
        self.0.iter().any(|it| !matches!(it, Directive::Human | Directive::Short))
    }

    pub(super) fn has_json_diagnostics(&self) -> bool {
        self.is_json() && !self.0.contains(&Directive::JsonRenderDiagnostics)
    }

    pub(super) fn is_short(&self) -> bool {
        self.0.iter().any(|it| matches!(it, Directive::Short | Directive::JsonDiagnosticShort))
    }

    /// Standard error gets styled text, from which the stream removes the colors if necessary.
    pub(super) fn create_renderer(&self) -> Renderer {
        let is_plain =
            self.has_json_diagnostics() && !self.0.contains(&Directive::JsonDiagnosticRenderedAnsi);
        if is_plain { Renderer::plain() } else { Renderer::styled() }.short_message(self.is_short())
    }
}
