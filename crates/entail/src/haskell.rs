//! The `haskell` command, its REPL, and `check` of a `.hs` file.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use rustyline::error::ReadlineError;
use serde_json::json;
use stable_api::haskell::{
    Error, ErrorKind, FailureKind, Judgment, Notation, Scope, starts_declaration,
};

use crate::arguments::Format;
use crate::batch::{BatchLine, BatchReader};
use crate::output::{Output, render_title};
use crate::page::{Edge, Node, NodeStatus, Page};
use crate::query::Origin;
use crate::status::Status;

const EXAMPLES: &str = r"Examples:
  entail haskell type '\f g x -> f (g x)'
  entail haskell tree --prefix 'if true then + 1 2 else 0'
  entail haskell eval --file Sort.hs 'sort [3, 1, 2]'
  entail haskell";

const REPL_HELP: &str = "\
:t EXPRESSION     print its type
:tree EXPRESSION  print its typing tree
:eval EXPRESSION  print its value
:load FILE.hs     add the file's declarations
:quit             leave
A declaration, such as `twice f = f . f`, stays in scope for later input.";

/// The maximum size in bytes of a source that errors quote. A longer one is slow to render.
const MAX_SNIPPET_SOURCE_BYTES: usize = 1 << 20;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Options {
    /// What to print
    #[arg(value_enum, default_value_t = Action::Eval)]
    action: Action,

    /// Without it or `--batch`, expressions and declarations are read at a prompt
    #[arg(allow_hyphen_values = true)]
    expression: Option<String>,

    /// Read one expression per line from FILE, or from standard input if it is `-`
    #[arg(long, value_name = "FILE", conflicts_with = "expression")]
    batch: Option<PathBuf>,

    /// Parse arithmetic in prefix notation, as in `+ 1 2`
    #[arg(long)]
    prefix: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// The principal type
    Type,
    /// The typing derivation
    Tree,
    /// The value
    Eval,
}

impl Options {
    pub(crate) fn is_single_tree(&self) -> bool {
        matches!(self.action, Action::Tree) && self.expression.is_some()
    }
}

/// Runs the action of `options` on each expression, with the declarations of `file` in scope.
pub(crate) fn run(
    options: &Options,
    file: Option<&Path>,
    output: &mut Output,
) -> anyhow::Result<()> {
    let notation = if options.prefix { Notation::Prefix } else { Notation::Haskell };
    let mut session = Session { scope: Scope::prelude(), notation, output };
    let mut source = file.map(read_source).transpose()?;
    if let Some((path, source)) = file.zip(source.as_deref())
        && !session.load_source(source, path)?
    {
        return Ok(());
    }
    if let Some(expression) = &options.expression {
        return Ok(session.run_action(options.action, expression, None)?);
    }
    let Some(path) = &options.batch else { return session.run_repl(options.action) };
    let mut batch = BatchReader::open(path)?.with_max_line_length(Scope::MAX_SOURCE_LENGTH);
    // A file that is a pipe cannot be read again.
    let watched_file = file.filter(|path| path.is_file());
    while let Some(BatchLine { query, is_new_input }) =
        batch.next_line(|| session.output.flush())?
    {
        if let Some(path) = watched_file.filter(|_| is_new_input) {
            let current = read_source(path)?;
            if source.as_ref() != Some(&current) {
                session.scope = Scope::prelude();
                if !session.load_source(source.insert(current), path)? {
                    return Ok(());
                }
            }
        }
        if query.is_utf8 {
            session.run_action(options.action, &query.text, query.origin)?;
        } else {
            session.report_error(Status::InvalidQuery, "the text is not UTF-8")?;
        }
    }
    Ok(())
}

fn read_source(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read `{}`", path.display()))
}

pub(crate) fn run_check(path: &Path, output: &mut Output) -> anyhow::Result<()> {
    let mut session = Session { scope: Scope::prelude(), notation: Notation::Haskell, output };
    session.load_file(path).map(drop)
}

struct Session<'a> {
    scope: Scope,
    notation: Notation,
    output: &'a mut Output,
}

impl Session<'_> {
    fn run_repl(&mut self, action: Action) -> anyhow::Result<()> {
        let mut editor = rustyline::DefaultEditor::new()?;
        let is_terminal = io::stdin().is_terminal();
        if is_terminal {
            self.output.write_stderr("Type :help for the commands.")?;
        }
        loop {
            self.output.flush()?;
            let line = match editor.readline(if is_terminal { "λ> " } else { "" }) {
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => break,
                line => line?,
            };
            editor.add_history_entry(&line)?;
            match line.trim() {
                ":q" | ":quit" => break,
                line => self.run_repl_line(line, action).or_else(|error| {
                    self.report_error(Status::InvalidQuery, &format!("{error:#}"))
                })?,
            }
        }
        if is_terminal {
            // Errors in an interactive session do not affect the exit status.
            self.output.reset_status();
        }
        Ok(())
    }

    fn run_repl_line(&mut self, line: &str, action: Action) -> anyhow::Result<()> {
        let (command, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match command {
            "" => {}
            ":t" | ":type" => self.run_action(Action::Type, rest, None)?,
            ":tree" => self.run_action(Action::Tree, rest, None)?,
            ":eval" => self.run_action(Action::Eval, rest, None)?,
            ":l" | ":load" => self.load_file(Path::new(rest.trim())).map(drop)?,
            ":?" | ":help" => self.output.write_stderr(REPL_HELP)?,
            _ if command.starts_with(':') => bail!("`{command}` is not a command: try `:help`"),
            _ if starts_declaration(line) => self.load_declarations(line, "<prompt>").map(drop)?,
            _ => self.run_action(action, line, None)?,
        }
        Ok(())
    }

    fn load_file(&mut self, path: &Path) -> anyhow::Result<bool> {
        Ok(self.load_source(&read_source(path)?, path)?)
    }

    /// Like `load_declarations`, for the contents of the file at `path`.
    fn load_source(&mut self, source: &str, path: &Path) -> io::Result<bool> {
        self.load_declarations(source.trim_start_matches('\u{feff}'), &path.display().to_string())
    }

    /// Adds the declarations of `source`, or reports its errors. Returns whether it was accepted.
    fn load_declarations(&mut self, source: &str, file: &str) -> io::Result<bool> {
        let errors = match self.scope.load(source) {
            Ok(scope) => {
                self.scope = scope;
                return Ok(true);
            }
            Err(errors) => errors,
        };
        for error in errors {
            let Error { kind, message, line, column, expected, found, .. } = &error;
            let record = json!({
                "level": "error", "code": null, "message": message, "file": file, "line": line,
                "column": column, "kind": kind, "expected": expected, "found": found,
            });
            let text = || render_error(&error, source, Some(Origin { file, line: 1 }));
            self.output.write_error(error_status(error.kind), &record, text)?;
        }
        Ok(false)
    }

    fn run_action(
        &mut self,
        action: Action,
        source: &str,
        origin: Option<Origin<'_>>,
    ) -> io::Result<()> {
        let error = match self.try_run_action(action, source) {
            Ok(written) => return written,
            Err(error) => error,
        };
        let Error { kind, message, range, expected, found, .. } = &*error;
        let record = json!({
            "error": message, "kind": kind, "range": [range.start, range.end],
            "expected": expected, "found": found,
        });
        let status =
            if *kind == ErrorKind::Syntax { Status::InvalidQuery } else { error_status(*kind) };
        self.output.write_error(status, &record, || render_error(&error, source, origin))
    }

    fn try_run_action(
        &mut self,
        action: Action,
        source: &str,
    ) -> Result<io::Result<()>, Box<Error>> {
        let term = self.scope.check(source, self.notation)?;
        Ok(match action {
            Action::Type => {
                let ty = term.principal_type()?;
                self.output.write_answer(&json!({ "type": ty }), &ty)
            }
            Action::Tree => {
                let tree = term.derivation()?;
                let record =
                    json!({ "type": term.principal_type()?, "judgments": tree.judgments() });
                let text = match self.output.format() {
                    Format::Html => build_derivation_page(&tree.judgments()).to_html(),
                    Format::Text | Format::Json => tree.to_string(),
                };
                self.output.write_answer(&record, text.trim_end())
            }
            Action::Eval => match term.evaluate() {
                Ok(value) => {
                    let record = json!({ "value": value, "type": term.principal_type().ok() });
                    self.output.write_answer(&record, &value)
                }
                Err(failure) => match failure.kind {
                    FailureKind::Limit | FailureKind::Overloaded => {
                        self.report_error(Status::Undecided, &failure.message)
                    }
                    _ => self.report_error(Status::No, &failure.message),
                },
            },
        })
    }

    /// Reports an error that has no source location.
    fn report_error(&mut self, status: Status, message: &str) -> io::Result<()> {
        self.output.write_error(status, &json!({ "error": message }), || {
            render_title(Level::ERROR, message)
        })
    }
}

fn error_status(kind: ErrorKind) -> Status {
    match kind {
        ErrorKind::Unsupported | ErrorKind::Limit => Status::Undecided,
        _ => Status::No,
    }
}

/// Renders the message of `error`, and `source` with the error's range underlined.
fn render_error(error: &Error, source: &str, origin: Option<Origin<'_>>) -> String {
    let first_line = origin.map_or(1, |origin| origin.line);
    if source.is_empty() || source.len() > MAX_SNIPPET_SOURCE_BYTES {
        let file = origin.map_or(String::new(), |origin| format!("{}:", origin.file));
        let line = first_line - 1 + error.line as usize;
        return render_title(Level::ERROR, &format!("{file}{line}:{}: {error}", error.column));
    }
    // In Haskell, unlike in Rust, a carriage return alone ends a line.
    let source = if source.contains('\n') { source } else { &source.replace('\r', "\n") };
    let snippet =
        Snippet::source(source).path(origin.map(|origin| origin.file)).line_start(first_line);
    let snippet = snippet.annotation(AnnotationKind::Primary.span(error.range.clone()));
    Renderer::styled().render(&[Level::ERROR.primary_title(&error.message).element(snippet)])
}

/// Builds the page of a typing derivation, whose conclusion is `judgments[0]`.
fn build_derivation_page(judgments: &[Judgment]) -> Page {
    let node = |Judgment { rule, assumptions, expression, ty, premises, .. }: &Judgment| Node {
        label: format!("{} ⊢ {expression} :: {ty}", assumptions.join(", ")).trim_start().to_owned(),
        detail: ty.clone(),
        note: format!("by {rule}"),
        status: NodeStatus::Holds,
        children: premises.iter().copied().map(Edge::to).collect(),
    };
    Page {
        title: judgments[0].expression.clone(),
        summary: format!("Its type is `{}`.", judgments[0].ty),
        status: NodeStatus::Holds,
        notes: Vec::new(),
        roots: vec![0],
        leaves: Vec::new(),
        nodes: judgments.iter().map(node).collect(),
    }
}
