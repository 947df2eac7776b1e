//! Runs one query against an analysis, and renders its result as strings.

use std::borrow::Cow;
use std::ops::Range;

use stable_api::{Analysis, Error, Normalized, Verdict};

use crate::listing::{self, Listing};

/// A goal or a type as the user wrote it, without surrounding whitespace.
pub(crate) struct Query<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) origin: Option<Origin<'a>>,
    pub(crate) is_utf8: bool,
}

/// The file and line of a query in a batch.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) file: &'a str,
    pub(crate) line: usize,
}

/// The kind of the queries in one run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum QueryKind {
    Goal,
    Type,
    Conditions,
    Impls,
}

pub(crate) enum Response {
    Verdict { verdict: Verdict, values: Vec<String>, reason: Option<String> },
    Type(String),
    Listing(Listing),
    Error(QueryError),
}

/// An error in the text of a query.
pub(crate) struct QueryError {
    pub(crate) message: String,
    pub(crate) range: Range<usize>,
}

pub(crate) struct QueryRunner<'a> {
    pub(crate) analysis: &'a Analysis,
    pub(crate) kind: QueryKind,
}

impl<'a> Query<'a> {
    pub(crate) fn new(bytes: &'a [u8], origin: Option<Origin<'a>>) -> Self {
        let text = String::from_utf8_lossy(trim_line(bytes));
        Self { is_utf8: matches!(text, Cow::Borrowed(_)), text, origin }
    }
}

pub(crate) fn trim_line(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

impl QueryRunner<'_> {
    pub(crate) fn run_query(&self, query: &Query<'_>) -> Result<Response, Error> {
        let text = &*query.text;
        if !query.is_utf8 {
            let start = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            return Ok(Response::Error(QueryError {
                message: "the text is not UTF-8".to_owned(),
                range: start..start,
            }));
        }
        let response = match self.kind {
            QueryKind::Goal => self.prove(text),
            QueryKind::Type => self.normalize(text),
            QueryKind::Conditions => {
                listing::list_conditions(self.analysis, text).map(Response::Listing)
            }
            QueryKind::Impls => listing::list_impls(self.analysis, text).map(Response::Listing),
        };
        let Err(Error::Question(error)) = response else { return response };
        Ok(Response::Error(match text.find('\r').filter(|_| query.origin.is_some()) {
            Some(offset) => QueryError {
                message: "a line ends in a lone carriage return: use LF or CRLF".to_owned(),
                range: offset..offset + 1,
            },
            None => QueryError { message: error.message, range: error.range },
        }))
    }

    fn prove(&self, text: &str) -> Result<Response, Error> {
        let goal = self.analysis.parse_goal(text)?;
        let answer = self.analysis.prove(goal)?;
        let values = answer.values.iter().map(|value| value.display(self.analysis));
        let reason = if answer.holds() { None } else { self.analysis.reason(goal)? };
        let values = values.collect::<Result<_, _>>()?;
        Ok(Response::Verdict { verdict: answer.verdict, values, reason })
    }

    fn normalize(&self, text: &str) -> Result<Response, Error> {
        let parsed = self.analysis.parse_type(text)?;
        let (verdict, reason) = match self.analysis.normalize(parsed.ty, parsed.environment)? {
            Normalized::Ty(ty) => return Ok(Response::Type(ty.display(self.analysis)?)),
            Normalized::Failed { verdict, reason, .. } => (verdict, reason),
            _ => (Verdict::Unknown, None),
        };
        Ok(Response::Verdict { verdict, values: Vec::new(), reason })
    }
}
