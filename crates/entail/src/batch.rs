//! Reads queries from a file or a pipe, one per line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Context;
use stable_api::Analysis;

use crate::query::{Origin, Query, trim_line};

pub(crate) struct BatchReader {
    name: String,
    reader: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    line_number: usize,
    max_line_length: usize,
}

/// One line of a batch.
pub(crate) struct BatchLine<'a> {
    pub(crate) query: Query<'a>,
    /// Whether reading this line needed new input. If not, it was written before the previous entry
    /// was returned, so no later edit to a source file precedes it.
    pub(crate) is_new_input: bool,
}

impl BatchReader {
    /// Opens the file at `path`, or standard input for `-`.
    pub(crate) fn open(path: &Path) -> anyhow::Result<Self> {
        let (name, source): (_, Box<dyn Read>) = if path == "-" {
            ("<stdin>".to_owned(), Box::new(io::stdin().lock()))
        } else {
            let name = path.display().to_string();
            let file = File::open(path).with_context(|| format!("cannot read `{name}`"))?;
            (name, Box::new(file))
        };
        let reader = BufReader::with_capacity(256 << 10, source);
        let max_line_length = Analysis::MAX_QUESTION_LENGTH;
        Ok(Self { name, reader, line: Vec::new(), line_number: 0, max_line_length })
    }

    /// Overrides the maximum line length, which defaults to that of a goal.
    pub(crate) fn with_max_line_length(self, max_line_length: usize) -> Self {
        Self { max_line_length, ..self }
    }

    /// Returns the next non-blank line. Calls `before_blocking` before each read, since the writer
    /// may be waiting for the previous answers.
    pub(crate) fn next_line(
        &mut self,
        mut before_blocking: impl FnMut() -> io::Result<()>,
    ) -> anyhow::Result<Option<BatchLine<'_>>> {
        let mut is_new_input = false;
        loop {
            if !self.reader.buffer().contains(&b'\n') {
                before_blocking()?;
                is_new_input = true;
            }
            self.read_line().with_context(|| format!("cannot read `{}`", self.name))?;
            if self.line.is_empty() {
                return Ok(None);
            }
            if !trim_line(&self.line).is_empty() {
                let origin = Origin { file: &self.name, line: self.line_number };
                let query = Query::new(&self.line, Some(origin));
                return Ok(Some(BatchLine { query, is_new_input }));
            }
        }
    }

    fn read_line(&mut self) -> io::Result<()> {
        self.line.clear();
        self.line_number += 1;
        // Long enough that an overlong line still exceeds the limit after it is trimmed.
        let read_limit = 2 * self.max_line_length as u64;
        let length = (&mut self.reader).take(read_limit).read_until(b'\n', &mut self.line)?;
        if length as u64 == read_limit && !self.line.ends_with(b"\n") {
            self.reader.skip_until(b'\n')?;
        }
        Ok(())
    }
}
