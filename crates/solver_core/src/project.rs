//! Loads the crates of a Cargo project on demand.
//!
//! The crates in which a query's names are resolved depend only on its text, never on what is
//! already loaded. Additional loaded crates cannot change its proof: by the orphan rules, only the
//! crates that it names can have an applicable impl. The exception is a query with a `_`, which
//! loads all crates.

use std::sync::Arc;

use core_cargo::{Project, ProjectError, UnitId, UnitKind};
use core_ir::Diagnostic;
use core_ir::{
    Clause, CrateId, Db, PredicateKind, Symbol, Ty, TyKind, TypeFlags, TypeFoldable, Walk, sym,
};
use core_lower::{Query, QueryScope, first_path_segments};
use core_resolve::GoalRoot;
use rustc_hash::FxHashSet;

use crate::{Context, QueryError, QueryErrorKind};

/// Why the crates of a project could not be loaded.
pub type SharedProjectError = Arc<ProjectError>;

impl Context {
    /// Loads all crates in scope, and returns those that a query can name. Call this before an
    /// operation whose result depends on crates that it does not name, such as listing impls.
    pub fn load_all(&self) -> Result<&[CrateId], SharedProjectError> {
        let Some(project) = self.lazy_project() else { return Ok(&self.scope.nameable_crates) };
        if let Some(all) = self.all_nameable_crates.get() {
            return Ok(all);
        }
        let mut units: Vec<_> =
            project.unit_graph()?.crate_names().iter().map(|entry| entry.1).collect();
        let mut seen = FxHashSet::default();
        units.retain(|&unit| seen.insert(unit));
        let all = [&self.scope.nameable_crates[..], &self.load_units(project, &units)?].concat();
        Ok(self.all_nameable_crates.get_or_init(|| all))
    }

    /// The deduplicated diagnostics for unanalyzed source in the project crates loaded so far.
    /// Later calls only append to the list.
    pub fn project_diagnostics(&self) -> Vec<Diagnostic> {
        self.project_diagnostics.lock().clone()
    }

    /// Loads the crates that `text` names, and lowers it.
    pub(crate) fn lower_query<T>(
        &self,
        text: &str,
        lower: impl Fn(&Db, QueryScope<'_>, &str) -> Result<Query<T>, Diagnostic>,
    ) -> Result<Query<T>, QueryError> {
        let scope = self.query_scope(text)?;
        let Some(project) = self.lazy_project() else { return Ok(lower(&self.db, scope, text)?) };
        let lower_at = |root: &GoalRoot| {
            let scope = QueryScope { names: root.scope(&self.db), ..scope };
            lower(&self.db, scope, text).map_err(QueryError::from)
        };
        let names = self.candidate_crate_names(text);
        let result = match &names[..] {
            [] => lower_at(&self.scope.root),
            names => lower_at(&self.build_goal_root(project, Some(names))?),
        };
        match result {
            // A single-segment name can be in any crate, and so can the suggestion for a misspelled
            // one.
            Err(error)
                if error.kind == QueryErrorKind::UnknownName
                    && self.is_at_path_start(text, &error) =>
            {
                lower_at(&self.build_goal_root(project, None)?)
            }
            result => result,
        }
    }

    /// Loads all crates if the result can depend on an impl for an unresolved type variable.
    pub(crate) fn load_for_infer_vars(
        &self,
        clauses: &[Clause],
        ty: Option<Ty>,
    ) -> Result<(), SharedProjectError> {
        let db = &self.db;
        let needs_all_crates = |clause: &Clause| match db[clause.predicate] {
            // The arguments select the impl, which determines the value.
            PredicateKind::Projection(alias, value) if matches!(db[value], TyKind::Infer(..)) => {
                has_type_var(db, alias)
            }
            _ => has_type_var(db, clause.predicate),
        };
        if clauses.iter().any(needs_all_crates) || ty.is_some_and(|ty| has_type_var(db, ty)) {
            self.load_all()?;
        }
        Ok(())
    }

    /// The project, unless the query scope is inside a crate, which fixes the visible crates.
    fn lazy_project(&self) -> Option<&Project> {
        self.project.as_deref().filter(|_| self.scope.local_crate.is_none())
    }

    /// The first path segments in `text` that may name a crate outside the standard library.
    fn candidate_crate_names(&self, text: &str) -> Vec<Symbol> {
        let is_possible = |&(name, continues): &(Symbol, bool)| {
            continues
                && !matches!(name, sym::std | sym::core | sym::alloc)
                && !self.db[name].starts_with(char::is_uppercase)
                && Ty::primitive(&self.db[name]).is_none()
        };
        let segments =
            first_path_segments(&self.db, text, core_syntax::to_parser_edition(self.scope.edition));
        segments.into_iter().filter(is_possible).map(|(name, _)| name).collect()
    }

    fn is_at_path_start(&self, text: &str, error: &QueryError) -> bool {
        !text.get(..error.range.start).is_some_and(|before| before.trim_end().ends_with("::"))
    }

    /// Creates a synthetic crate root that depends on the crates with the given names, or on all
    /// crates for `None`.
    pub(crate) fn build_goal_root(
        &self,
        project: &Project,
        requested: Option<&[Symbol]>,
    ) -> Result<GoalRoot, QueryError> {
        let (db, plan) = (&self.db, project.unit_graph()?);
        let is_requested =
            |name: Symbol| requested.is_none_or(|requested| requested.contains(&name));
        let mut entries: Vec<_> =
            plan.crate_names().iter().map(|(name, unit)| (db.symbol(name), *unit)).collect();
        entries.retain(|entry| is_requested(entry.0));
        if let (Some(_), Some(name)) = (requested, find_duplicate_name(&entries)) {
            let message =
                format!("`{}` is a different crate in different packages: choose one", &db[name]);
            return Err(QueryError { kind: QueryErrorKind::UnknownName, message, range: 0..0 });
        }
        // No crate can depend on a binary, so its items are resolved from its own root, like
        // `crate` paths.
        let is_binary = |unit: UnitId| plan[unit].kind == UnitKind::Binary;
        let scope_unit = match (plan.roots(), requested) {
            (&[root], Some(requested)) if requested.contains(&sym::crate_) => Some(root),
            (&[root], None) => Some(root).filter(|&root| is_binary(root)),
            (_, None) => None,
            (_, Some(_)) => entries.iter().map(|entry| entry.1).find(|&unit| is_binary(unit)),
        };
        let (names, mut units): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
        units.extend(scope_unit);
        let crates = self.load_units(project, &units)?;
        let mut externs = project.library().externs(db);
        externs.extend(names.into_iter().zip(crates.iter().copied()));
        Ok(match scope_unit.and(crates.last()) {
            Some(krate) => GoalRoot::inside(db, krate.root()).with_externs(&externs),
            None => GoalRoot::new_crate(db, &externs, self.scope.edition),
        })
    }

    /// Allows queries to mention the project crate `krate`, whose source has been loaded.
    pub(crate) fn expose_crate(&self, krate: CrateId) -> Result<(), SharedProjectError> {
        let Some(project) = &self.project else { return Ok(()) };
        let (Some(unit), plan) = (project.unit_of(krate), project.unit_graph()?) else {
            return Ok(());
        };
        if plan[unit].kind != UnitKind::Binary
            || plan.crate_names().iter().any(|entry| entry.1 == unit)
        {
            self.load_units(project, &[unit])?;
        } else if !self.unnamed_binaries.read().contains(&krate) {
            self.unnamed_binaries.write().push(krate);
        }
        Ok(())
    }

    /// Loads `units`, and makes their crates visible to solvers.
    pub(crate) fn load_units(
        &self,
        project: &Project,
        units: &[UnitId],
    ) -> Result<Vec<CrateId>, SharedProjectError> {
        let crates = project.load_units(&self.db, units)?;
        if crates.iter().any(|krate| self.visible_crates.read().binary_search(krate).is_err()) {
            let mut visible = self.visible_crates.write();
            *visible = self.db.with_dependencies(&[&visible[..], &crates].concat());
            let mut diagnostics = self.project_diagnostics.lock();
            let mut seen: FxHashSet<_> =
                diagnostics.iter().map(|diagnostic| diagnostic.message.clone()).collect();
            let all = project.collect_diagnostics(&self.db, units).into_iter();
            diagnostics.extend(all.filter(|diagnostic| seen.insert(diagnostic.message.clone())));
        }
        Ok(crates)
    }
}

impl From<SharedProjectError> for QueryError {
    fn from(error: SharedProjectError) -> Self {
        Self { kind: QueryErrorKind::Project, message: error.to_string(), range: 0..0 }
    }
}

fn has_type_var(db: &Db, value: impl TypeFoldable) -> bool {
    let mut found = false;
    db.walk(value, TypeFlags::INFER, |arg, _| {
        found |= arg.as_ty().is_some_and(|ty| matches!(db[ty], TyKind::Infer(..)));
        Walk::Descend
    });
    found
}

fn find_duplicate_name(entries: &[(Symbol, UnitId)]) -> Option<Symbol> {
    let mut seen = FxHashSet::default();
    entries.iter().map(|entry| entry.0).find(|&name| !seen.insert(name))
}
