//! Compiles witnesses in batches, and maps rustc's errors to verdicts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use wait_timeout::ChildExt;

use crate::witness::{WitnessForm, WitnessLine, generate_witness};

const FILE_NAME: &str = "witness.rs";

/// The additional timeout for each goal in a batch.
const TIMEOUT_PER_GOAL: Duration = Duration::from_millis(10);

/// The error codes for an unsatisfied trait bound, a projection mismatch or a dyn-incompatible
/// trait.
const UNSATISFIED_BOUND_CODES: &[&str] = &["E0038", "E0271", "E0277", "E0631", "E0593"];
/// The codes of lifetime errors. Some have none.
const LIFETIME_ERROR_CODES: &[&str] = &["", "E0308", "E0309", "E0310", "E0477", "E0478", "E0491"];
/// The error codes for ambiguous where-clauses.
const AMBIGUITY_CODES: &[&str] = &["E0283", "E0284"];
const OVERFLOW_CODE: &str = "E0275";
/// A summary that follows the lifetime errors of an item to carry suggestions. It is not a separate
/// error.
const LIFETIME_SUMMARY: &str = "error: one or more lifetime errors were found in this item";

/// A rustc configuration with the same crates as an analysis.
#[derive(Clone, Debug)]
pub struct Oracle {
    pub rustc: PathBuf,
    /// The source of the crate root in which goals are evaluated. Out-of-line modules are not
    /// supported.
    pub program: String,
    pub edition: String,
    /// Additional rustc arguments, such as the `--extern` flags of a Cargo project.
    pub flags: Vec<String>,
    /// The timeout for one goal. rustc does not terminate on some goals over real crates.
    pub timeout: Option<Duration>,
}

/// rustc's verdict on a goal.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum OracleVerdict {
    Yes,
    No,
    Overflow,
    /// The self type does not satisfy its own where-clauses.
    IllFormed,
    /// The witness is rejected for an unrelated reason, such as an unstable name.
    Unsupported(String),
}

/// One of rustc's errors.
pub struct CompileError {
    pub line: usize,
    /// Empty if the error has no code.
    pub code: String,
    pub text: String,
}

/// The path of the compiler itself, rather than of rustup's proxy for it.
pub fn find_rustc() -> anyhow::Result<PathBuf> {
    let output = Command::new("rustc").args(["--print", "sysroot"]).output().context("no rustc")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).join("bin/rustc"))
}

impl Oracle {
    /// Evaluates each of `goals`, which must be on one line with a space after each `:`.
    ///
    /// One error can suppress another, so the goals with errors are removed and the rest are
    /// compiled again. A goal holds only if it is part of a crate that compiles without errors.
    pub fn evaluate_goals(&self, goals: &[impl AsRef<str>]) -> anyhow::Result<Vec<OracleVerdict>> {
        let directory = tempfile::tempdir()?;
        let header = format!("{}\n", self.program);
        let first_line = header.lines().count() + 1;
        let mut verdicts = vec![OracleVerdict::Yes; goals.len()];
        let mut forms = vec![WitnessForm::WhereClause; goals.len()];
        loop {
            let pending = (0..goals.len()).filter(|&id| verdicts[id] == OracleVerdict::Yes);
            let pending: Vec<usize> = pending.collect();
            let witnesses: String = pending
                .iter()
                .map(|&id| generate_witness(goals[id].as_ref(), id, forms[id]))
                .collect();
            let timeout =
                self.timeout.map(|timeout| timeout + TIMEOUT_PER_GOAL * pending.len() as u32);
            let Some(errors) =
                self.compile(directory.path(), &format!("{header}{witnesses}"), timeout)?
            else {
                let slow: Vec<_> = pending.iter().map(|&id| goals[id].as_ref()).collect();
                for (&id, verdict) in pending.iter().zip(self.evaluate_in_chunks(&slow)?) {
                    verdicts[id] = verdict;
                }
                return Ok(verdicts);
            };
            if errors.is_empty() {
                return Ok(verdicts);
            }
            let mut errors_by_goal: Vec<Vec<_>> = pending.iter().map(|_| Vec::new()).collect();
            for error in &errors {
                let Some(offset) = error.line.checked_sub(first_line) else {
                    bail!("rustc rejects the program: {}", error.text);
                };
                let lines = WitnessLine::ALL.len();
                let errors = errors_by_goal.get_mut(offset / lines).context(error.text.clone())?;
                errors.push((WitnessLine::ALL[offset % lines], error));
            }
            for (&id, errors) in pending.iter().zip(&errors_by_goal) {
                let is_form_rejected = !errors.is_empty()
                    && errors.iter().all(|&(line, _)| line == WitnessLine::Requirement);
                if is_form_rejected && forms[id] == WitnessForm::WhereClause {
                    forms[id] = WitnessForm::Parameter;
                } else {
                    verdicts[id] = OracleVerdict::from_errors(errors);
                }
            }
        }
    }

    /// The errors of the program itself.
    pub fn collect_errors(&self) -> anyhow::Result<Vec<CompileError>> {
        let directory = tempfile::tempdir()?;
        self.compile(directory.path(), &self.program, self.timeout)?
            .context("rustc timed out or overflowed")
    }

    /// Evaluates `goals` in smaller batches, to isolate those on which rustc times out.
    fn evaluate_in_chunks(&self, goals: &[&str]) -> anyhow::Result<Vec<OracleVerdict>> {
        if goals.len() <= 1 {
            return Ok(vec![OracleVerdict::Unsupported(
                "rustc timed out or overflowed".to_owned(),
            )]);
        }
        let parts = goals.chunks(goals.len().div_ceil(10)).map(|part| self.evaluate_goals(part));
        Ok(parts.collect::<anyhow::Result<Vec<_>>>()?.concat())
    }

    /// Compiles `source`. Returns `None` on a timeout, or if rustc aborts with an overflow error
    /// that has no location.
    fn compile(
        &self,
        directory: &Path,
        source: &str,
        time_limit: Option<Duration>,
    ) -> anyhow::Result<Option<Vec<CompileError>>> {
        fs::write(directory.join(FILE_NAME), source)?;
        let mut command = Command::new(&self.rustc);
        command
            .current_dir(directory)
            .args([FILE_NAME, "--edition", &self.edition])
            .args(&self.flags);
        command.args(["--crate-type=lib", "--emit=metadata", "--error-format=short"]);
        command.args(["--cap-lints=allow", "--color=never"]);
        if source.contains("#![feature(") || self.flags.iter().any(|flag| flag.starts_with("-Z")) {
            command.env("RUSTC_BOOTSTRAP", "1");
        }
        let log = directory.join("errors.txt");
        let mut rustc = command.stderr(File::create(&log)?).spawn()?;
        if let Some(limit) = time_limit
            && rustc.wait_timeout(limit)?.is_none()
        {
            rustc.kill()?;
            rustc.wait()?;
            return Ok(None);
        }
        let status = rustc.wait()?;
        let stderr = fs::read_to_string(log)?;
        let mut errors: Vec<_> = stderr.lines().filter_map(CompileError::parse).collect();
        errors.extend(CompileError::from_crash(&stderr, source));
        if errors.is_empty() && stderr.starts_with(&format!("error[{OVERFLOW_CODE}]")) {
            return Ok(None);
        }
        ensure!(status.success() || !errors.is_empty(), "rustc failed: {stderr}");
        Ok(Some(errors))
    }
}

impl OracleVerdict {
    /// The corresponding label in Entail: a verdict, or `error`.
    pub fn label(&self) -> &str {
        match self {
            Self::Yes => "yes",
            Self::No => "no",
            Self::Overflow => "overflow",
            Self::IllFormed => "error",
            Self::Unsupported(reason) => reason,
        }
    }

    fn from_errors(errors: &[(WitnessLine, &CompileError)]) -> Self {
        let rank = |(line, error): &(WitnessLine, &CompileError)| {
            let code = error.code.as_str();
            let is_unsatisfied =
                UNSATISFIED_BOUND_CODES.contains(&code) || LIFETIME_ERROR_CODES.contains(&code);
            let unsupported = || Self::Unsupported(error.text.clone());
            match line {
                WitnessLine::Call if code == OVERFLOW_CODE => (2, Self::Overflow),
                WitnessLine::SelfType if UNSATISFIED_BOUND_CODES.contains(&code) => {
                    (1, Self::IllFormed)
                }
                WitnessLine::Call if is_unsatisfied => (3, Self::No),
                // This function assumes the goal, so its errors have the lowest priority.
                WitnessLine::Requirement if code == OVERFLOW_CODE => (4, Self::Overflow),
                WitnessLine::Requirement if is_unsatisfied || AMBIGUITY_CODES.contains(&code) => {
                    (4, unsupported())
                }
                _ => (0, unsupported()),
            }
        };
        errors.iter().map(rank).min_by_key(|(rank, _)| *rank).map_or(Self::Yes, |(_, best)| best)
    }
}

impl CompileError {
    /// If rustc panicked, an error on the witness function that it was checking.
    fn from_crash(stderr: &str, source: &str) -> Option<Self> {
        let queries = stderr.split_once("query stack during panic")?.1;
        let name = queries.split('`').find(|name| name.starts_with("__"))?;
        let header = format!("fn {name}<");
        let line = source.lines().position(|line| line.starts_with(&header))? + 1;
        Some(Self { line, code: "crash".to_owned(), text: "rustc panics".to_owned() })
    }

    /// Parses `witness.rs:3:9: error[E0277]: ...`.
    fn parse(text: &str) -> Option<Self> {
        let (line, rest) = text.strip_prefix(FILE_NAME)?.strip_prefix(':')?.split_once(':')?;
        let message = rest.split_once(": ")?.1;
        let rest = message.strip_prefix("error").filter(|_| message != LIFETIME_SUMMARY)?;
        let code = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let code = code.map_or("", |(code, _)| code).to_owned();
        Some(Self { line: line.parse().ok()?, code, text: message.to_owned() })
    }
}
