//! Parses goals and types, and rejects those that are not well-formed.

use std::ops::Range;

use core_ir::Diagnostic;
use core_ir::{Clause, List, Predicate, Span, Ty, TyKind};
use core_lower::{QUERY_FILE, Query, QueryScope, lower_goal, lower_type};

use crate::{Context, Goal};

/// The maximum length in bytes of the text of a goal or a type.
pub const MAX_QUERY_LENGTH: usize = 1 << 20;

/// rustc's error codes for unresolved and ambiguous names.
const UNRESOLVED_NAME_CODES: &[&str] = &["E0405", "E0425", "E0433", "E0659"];

/// An error in the text of a query.
#[derive(Clone, Debug)]
pub struct QueryError {
    pub kind: QueryErrorKind,
    pub message: String,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum QueryErrorKind {
    Malformed,
    UnknownName,
    IllFormed,
    /// The crates that the query names could not be loaded.
    Project,
}

impl Context {
    pub fn parse_goal(&self, text: &str) -> Result<Goal, QueryError> {
        let query = self.lower_query(text, lower_goal)?;
        self.load_for_infer_vars(&query.subject, None)?;
        let goal = self.build_goal(&query, &query.subject);
        self.check_well_formed(text, goal, None, &query.user_types)?;
        Ok(goal)
    }

    /// Parses a type, and returns it with its assumptions.
    pub fn parse_type(&self, text: &str) -> Result<(Ty, List<Predicate>), QueryError> {
        let query = self.lower_query(text, lower_type)?;
        self.load_for_infer_vars(&[], Some(query.subject))?;
        let goal = self.build_goal(&query, &[]);
        self.check_well_formed(text, goal, Some(query.subject), &query.user_types)?;
        Ok((query.subject, goal.assumptions))
    }

    pub(crate) fn query_scope(&self, text: &str) -> Result<QueryScope<'_>, QueryError> {
        if text.len() > MAX_QUERY_LENGTH {
            return Err(QueryError {
                kind: QueryErrorKind::Malformed,
                message: format!("the text is longer than {MAX_QUERY_LENGTH} bytes"),
                range: 0..text.len(),
            });
        }
        Ok(QueryScope {
            names: self.scope.root.scope(&self.db),
            item: self.scope.item,
            edition: core_syntax::to_parser_edition(self.scope.edition),
            pointer_bits: self.scope.pointer_bits,
            const_evaluator: Some(self),
        })
    }

    pub(crate) fn build_goal<T>(&self, query: &Query<T>, clauses: &[Clause]) -> Goal {
        let list = |clauses: &[Clause]| self.db.list_from(clauses.iter().map(|c| c.predicate));
        let infer_vars = self.db.list_from(query.infer_vars.iter().map(|infer_var| infer_var.var));
        let written = query.assumptions.iter().map(|clause| clause.predicate);
        let assumptions = self.db.list_from(self.scope.assumptions.iter().copied().chain(written));
        Goal { assumptions, predicates: list(clauses), infer_vars }
    }

    /// Returns an error if the query contains an ill-formed type. Its range is that of the
    /// innermost such type.
    pub(crate) fn check_well_formed(
        &self,
        text: &str,
        goal: Goal,
        ty: Option<Ty>,
        written: &[(Ty, Span)],
    ) -> Result<(), QueryError> {
        let assumed = Goal { predicates: goal.assumptions, ..goal };
        let bare = Goal { predicates: List::EMPTY, ..goal };
        // A function's return type can be well-formed although its generic arguments violate its
        // bounds.
        let mut functions = written.iter().filter(|it| matches!(self.db[it.0], TyKind::FnDef(..)));
        let error = Some(assumed)
            .filter(|assumed| !assumed.predicates.is_empty())
            .and_then(|assumed| self.find_ill_formed_in_goal(assumed, None))
            .or_else(|| self.find_ill_formed_in_goal(goal, ty))
            .or_else(|| functions.find_map(|it| self.find_ill_formed_in_goal(bare, Some(it.0))));
        let Some(message) = error else { return Ok(()) };
        let mut errors = written.iter().filter_map(|&(ty, span)| {
            Some((self.find_ill_formed_in_goal(bare, Some(ty))?, query_range(span)))
        });
        let (message, range) = errors.next().unwrap_or((message, 0..text.len()));
        Err(QueryError { kind: QueryErrorKind::IllFormed, message, range })
    }
}

impl From<Diagnostic> for QueryError {
    fn from(Diagnostic { code, message, span, .. }: Diagnostic) -> Self {
        let kind = match code {
            Some(code) if UNRESOLVED_NAME_CODES.contains(&code) => QueryErrorKind::UnknownName,
            _ => QueryErrorKind::Malformed,
        };
        Self { kind, message, range: query_range(span) }
    }
}

/// The byte range of `span` in the query text. Empty if `span` is in a macro defined elsewhere.
fn query_range(span: Span) -> Range<usize> {
    if span.file == QUERY_FILE { span.start as usize..span.end as usize } else { 0..0 }
}
