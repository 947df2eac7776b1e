//! Prints responses as text or JSON, and accumulates the exit status.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, BufWriter, StdoutLock, Write};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use stable_api::{Analysis, Diagnostic, Stats, Verdict};

use crate::arguments::Format;
use crate::listing::{Entry, Listing};
use crate::query::{Query, QueryError, QueryKind, Response};
use crate::status::Status;

/// The width of the longest verdict, `ambiguous`, and the space after it.
const VERDICT_COLUMN_WIDTH: usize = 10;

pub(crate) struct Output {
    format: Format,
    stdout: BufWriter<StdoutLock<'static>>,
    stdout_has_color: bool,
    status: Status,
    warnings_shown: HashSet<Diagnostic>,
}

/// Whether a text response is labelled with its query.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Single,
    Labelled,
}

/// One line of JSON. Fields that do not apply are omitted.
#[derive(Serialize, Default)]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<&'a str>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    ty: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a str>,
    #[serde(flatten)]
    entry: Option<&'a Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    normalized: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    values: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<[usize; 2]>,
}

impl Output {
    pub(crate) fn new(format: Format, color: clap::ColorChoice) -> Self {
        match color {
            clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
            clap::ColorChoice::Always => anstream::ColorChoice::Always,
            clap::ColorChoice::Never => anstream::ColorChoice::Never,
        }
        .write_global();
        let stdout = io::stdout().lock();
        let stdout_has_color = AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let stdout = BufWriter::with_capacity(16 << 10, stdout);
        Self {
            format,
            stdout,
            stdout_has_color,
            status: Status::Yes,
            warnings_shown: HashSet::new(),
        }
    }

    pub(crate) fn status(&self) -> Status {
        self.status
    }

    /// Whether standard output takes terminal styles.
    pub(crate) fn has_color(&self) -> bool {
        self.stdout_has_color
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    /// Merges `verdict` into the exit status, and returns its styled name.
    pub(crate) fn record_verdict(&mut self, verdict: Verdict) -> String {
        self.status = self.status.max(verdict.into());
        let style = self.style(verdict.into());
        format!("{style}{verdict}{style:#}")
    }

    /// Prints the solver statistics to standard error, if `stats` is `Some`.
    pub(crate) fn write_stats(&mut self, stats: Option<Stats>) -> io::Result<()> {
        let Some(stats) = stats else { return Ok(()) };
        let Stats { overflows, cache_hits, cycles, computed, .. } = stats;
        self.write_stderr(&match self.format {
            Format::Json => serde_json::to_string(&stats)?,
            Format::Text | Format::Html => format!(
                "overflows {overflows}, cache hits {cache_hits}, cycles {cycles}, computed {computed}"
            ),
        })
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    pub(crate) fn write_response(
        &mut self,
        kind: QueryKind,
        query: &Query<'_>,
        response: &Response,
        layout: Layout,
    ) -> io::Result<()> {
        let status = match response {
            Response::Verdict { verdict, .. } => Status::from(*verdict),
            Response::Type(_) => Status::Yes,
            Response::Listing(listing) => listing.status,
            Response::Error(_) => Status::InvalidQuery,
        };
        self.status = self.status.max(status);
        if self.format == Format::Json {
            return self.write_json(kind, &query.text, response);
        }
        let label = (layout == Layout::Labelled).then_some(&*query.text);
        match response {
            Response::Type(ty) => writeln!(self.stdout, "{ty}"),
            Response::Listing(listing) => self.write_listing(listing, label),
            Response::Verdict { verdict, values, reason } => {
                self.write_headline(verdict.as_str(), status, label)?;
                let indent = if label.is_some() { VERDICT_COLUMN_WIDTH + 2 } else { 2 };
                for value in values {
                    writeln!(self.stdout, "{:indent$}_ = {value}", "")?;
                }
                reason.iter().try_for_each(|why| writeln!(self.stdout, "{:indent$}{why}", ""))
            }
            Response::Error(error) => {
                if label.is_some() {
                    self.write_headline("error", status, label)?;
                }
                self.write_stderr(&render_query_error(query, error))
            }
        }
    }

    /// Prints the `diagnostics` that have not been printed yet. They do not change the exit status.
    pub(crate) fn write_warnings(&mut self, diagnostics: &[Diagnostic]) -> io::Result<()> {
        for diagnostic @ Diagnostic { position, message, .. } in diagnostics {
            if !self.warnings_shown.contains(diagnostic) {
                self.warnings_shown.insert(diagnostic.clone());
                self.write_stderr(&render_title(
                    Level::WARNING,
                    &format!("{position}: {message}"),
                ))?;
            }
        }
        Ok(())
    }

    /// Prints `record` if the format is JSON, and otherwise `text`.
    pub(crate) fn write_answer(&mut self, record: &impl Serialize, text: &str) -> io::Result<()> {
        if self.format != Format::Json {
            return writeln!(self.stdout, "{text}");
        }
        self.write_json_line(record)
    }

    pub(crate) fn write_json_line(&mut self, record: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.stdout, record)?;
        writeln!(self.stdout)
    }

    pub(crate) fn merge_status(&mut self, status: Status) {
        self.status = self.status.max(status);
    }

    /// Merges `status` into the exit status. Prints `record` if the format is JSON, and otherwise
    /// `text` to standard error.
    pub(crate) fn write_error(
        &mut self,
        status: Status,
        record: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> io::Result<()> {
        self.merge_status(status);
        if self.format == Format::Json {
            self.write_json_line(record)
        } else {
            self.write_stderr(&text())
        }
    }

    pub(crate) fn reset_status(&mut self) {
        self.status = Status::Yes;
    }

    /// Prints the error that terminated the run.
    pub(crate) fn write_fatal_error(&mut self, error: &anyhow::Error) {
        // Write errors are ignored: either stream may be the one that failed.
        let _ = self.flush();
        let message = render_title(Level::ERROR, &format!("{error:#}"));
        let _ = writeln!(anstream::stderr(), "{message}");
    }

    fn style(&self, status: Status) -> Style {
        let color = match status {
            Status::Yes => AnsiColor::Green,
            Status::Undecided => AnsiColor::Yellow,
            Status::No | Status::InvalidQuery => AnsiColor::Red,
        };
        if self.stdout_has_color { color.on_default().bold() } else { Style::new() }
    }

    fn write_headline(
        &mut self,
        word: &str,
        status: Status,
        label: Option<&str>,
    ) -> io::Result<()> {
        let style = self.style(status);
        write!(self.stdout, "{style}{word}{style:#}")?;
        if let Some(label) = label {
            write!(
                self.stdout,
                "{:2$}{}",
                "",
                sanitize_line(label),
                VERDICT_COLUMN_WIDTH - word.len()
            )?;
        }
        writeln!(self.stdout)
    }

    fn write_listing(&mut self, listing: &Listing, label: Option<&str>) -> io::Result<()> {
        if let Some(label) = label {
            writeln!(self.stdout, "{}", sanitize_line(label))?;
        }
        let indent = if label.is_some() { "  " } else { "" };
        for entry in &listing.entries {
            entry
                .to_string()
                .lines()
                .try_for_each(|line| writeln!(self.stdout, "{indent}{line}"))?;
        }
        Ok(())
    }

    fn write_json(&mut self, kind: QueryKind, text: &str, response: &Response) -> io::Result<()> {
        let mut record = match response {
            Response::Verdict { verdict, values, reason } => Record {
                verdict: Some(verdict.as_str()),
                values,
                reason: reason.as_deref(),
                ..Record::default()
            },
            Response::Type(ty) => Record { normalized: Some(ty), ..Record::default() },
            Response::Listing(_) => Record::default(),
            Response::Error(error) => Record {
                error: Some(&error.message),
                range: Some([error.range.start, error.range.end]),
                ..Record::default()
            },
        };
        match kind {
            QueryKind::Goal | QueryKind::Conditions => record.goal = Some(text),
            QueryKind::Type => record.ty = Some(text),
            QueryKind::Impls => record.subject = Some(text),
        }
        let mut write = |entry| {
            record.entry = entry;
            serde_json::to_writer(&mut self.stdout, &record)?;
            writeln!(self.stdout)
        };
        match response {
            Response::Listing(listing) => listing.entries.iter().map(Some).try_for_each(write),
            _ => write(None),
        }
    }

    /// Writes `message` to standard error, after flushing standard output.
    pub(crate) fn write_stderr(&mut self, message: &str) -> io::Result<()> {
        self.flush()?;
        writeln!(anstream::stderr(), "{message}")
    }
}

/// Replaces control characters, so that `text` cannot add lines or terminal escape sequences.
pub(crate) fn sanitize_line(text: &str) -> Cow<'_, str> {
    // Without an early exit, the loop is vectorized.
    let is_plain = text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~'));
    if is_plain { text.into() } else { text.replace(char::is_control, " ").into() }
}

pub(crate) fn render_title(level: Level<'_>, title: &str) -> String {
    Renderer::styled().render(&[annotate_snippets::Group::with_title(level.primary_title(title))])
}

/// Renders `query` with a caret under the range of `error`.
fn render_query_error(query: &Query<'_>, error: &QueryError) -> String {
    if query.text.is_empty() || query.text.len() > Analysis::MAX_QUESTION_LENGTH {
        return render_title(Level::ERROR, &error.message);
    }
    let snippet = Snippet::source(&*query.text)
        .path(query.origin.map(|origin| origin.file))
        .line_start(query.origin.map_or(1, |origin| origin.line))
        .annotation(AnnotationKind::Primary.span(error.range.clone()));
    let title = Level::ERROR.primary_title(&error.message);
    Renderer::styled().render(&[title.element(snippet)])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ascii_fast_path_matches_replacing_every_control_character() {
        for character in '\0'..='\u{2ff}' {
            let text = format!("u8:{character}Copy");
            assert_eq!(super::sanitize_line(&text), text.replace(char::is_control, " "));
        }
    }
}
