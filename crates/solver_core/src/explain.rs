//! Explanations of verdicts.

use std::path::Path;
use std::sync::Arc;

use core_explain::{Explanation, RenderOptions, SolverExt};
use core_ir::{CrateId, Diagnostic, DiagnosticKind, LineColumn, Span};

use crate::{Context, Goal, LoadError};

impl Context {
    pub fn explain(&self, goal: Goal) -> Explanation {
        let query = goal.as_query(&self.db);
        self.with_render_options(|options| {
            self.with_solver(goal, |solver| solver.explain_query(&self.db, &query, options))
        })
    }

    /// The innermost error that covers `line` and `column` of the checked file `path`, or else the
    /// first that starts on that line. If it is an unsatisfied goal, also its explanation.
    pub fn explain_at(
        &self,
        path: &Path,
        line: u32,
        column: u32,
    ) -> Result<Option<(Diagnostic, Option<Explanation>)>, Arc<LoadError>> {
        let (db, position) = (&self.db, LineColumn { line, column });
        for loaded in self.source_crates.load_by_file(db, path).map_err(LoadError::from)? {
            let (krate, file) = loaded.map_err(LoadError::from)?;
            let to_range =
                |span: Span| db[file].line_column(span.start)..db[file].line_column(span.end);
            let mut errors = krate.check(db, &Default::default(), false, &|_| false).diagnostics;
            errors.retain(|it| it.span.file == file && it.kind != DiagnosticKind::Warning);
            let covering = errors.iter().filter(|it| to_range(it.span).contains(&position));
            let Some(error) = covering
                .min_by_key(|it| it.span.end - it.span.start)
                .or_else(|| errors.iter().find(|it| to_range(it.span).start.line == line))
            else {
                continue;
            };
            self.expose_crate(krate.id).map_err(LoadError::from)?;
            let explanation = error.unsatisfied_goal.as_ref().map(|it| {
                let (goal, assumptions) = db.unnormalize((it.goal, it.assumptions));
                let predicates = db.list(&[goal]);
                self.explain(Goal { predicates, ..Goal::with_infer_vars_of(db, goal, assumptions) })
            });
            let message = error.format_message(self.source_crates.options.path_formatter);
            return Ok(Some((
                Diagnostic { message, path_ranges: Box::default(), ..error.clone() },
                explanation,
            )));
        }
        Ok(None)
    }

    /// Why `goal` fails or is undecided, in one line.
    pub fn summarize_failure(&self, goal: Goal) -> Option<String> {
        let query = goal.as_query(&self.db);
        self.with_render_options(|options| {
            self.with_solver(goal, |solver| solver.summarize_failure(&self.db, &query, options))
        })
    }

    fn with_render_options<T>(&self, work: impl FnOnce(RenderOptions<'_>) -> T) -> T {
        work(RenderOptions {
            editable_crates: &self.editable_crates(),
            local_crate: self.scope.local_crate,
            item: self.scope.item,
            path_formatter: self.source_crates.options.path_formatter,
        })
    }

    /// The loaded crates that the user can edit.
    pub(crate) fn editable_crates(&self) -> Vec<CrateId> {
        let packages = self.project.iter().flat_map(|project| project.editable_crates());
        let mut crates: Vec<_> = packages.chain(self.scope.local_crate).collect();
        crates.sort();
        crates.dedup();
        crates
    }
}
