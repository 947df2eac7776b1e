//! The leak check, and the elimination of a query's local regions from its region constraints.

use core_ir::{Db, GenericArg, Region, RegionKind, TyKind, TypeFlags, TypeFoldable, UniverseIndex};
use smallvec::SmallVec;

use super::outlives::{components_of_args, declared_bounds, outlives_components};
use crate::{InferenceTable, NoSolution, OutlivesConstraint, ParamEnv, Snapshot};

/// `long: short`, where `long` is a region, a type parameter, a variable or a rigid alias.
pub(crate) type Constraint = (GenericArg, Region);

pub(crate) fn is_local_placeholder(db: &Db, arg: GenericArg, outer: UniverseIndex) -> bool {
    let kind = arg.as_region().map(|region| db[region]);
    matches!(kind, Some(RegionKind::Placeholder(universe, _)) if universe > outer)
}

/// The constraints of `table` on the regions that its caller can name, which include the variables
/// in `exported`. A placeholder that must outlive another region fails the leak check, unless only
/// nested goals require that. It then yields `Leaked: 'static`, which the root rejects.
pub fn eliminate_local_regions(
    db: &Db,
    table: &InferenceTable,
    env: ParamEnv,
    exported: &[GenericArg],
) -> Result<Vec<Constraint>, NoSolution> {
    let graph = RegionGraph::new(db, table, env, &table.constraints, exported, UniverseIndex::ROOT);
    if table.universe > UniverseIndex::ROOT && graph.fails_leak_check() {
        return Err(NoSolution);
    }
    Ok(graph.external_constraints())
}

impl InferenceTable {
    /// Whether a placeholder created since `snapshot` fails the leak check.
    pub fn fails_leak_check_since(&self, db: &Db, snapshot: Snapshot) -> bool {
        let constraints = &self.constraints[snapshot.constraints..];
        self.universe > snapshot.universe
            && RegionGraph::new(db, self, ParamEnv::default(), constraints, &[], snapshot.universe)
                .fails_leak_check()
    }

    /// A constraint that does not hold in `env` for any choice of the region variables.
    pub fn find_unmet_outlives(&self, db: &Db, env: ParamEnv) -> Option<Constraint> {
        if self.constraints.is_empty() {
            return None;
        }
        let graph = RegionGraph::new(db, self, env, &self.constraints, &[], UniverseIndex::ROOT);
        graph
            .external_constraints()
            .into_iter()
            .find(|&(long, short)| !env.outlives(db, long, short))
    }

    /// `value` resolved, with each region variable replaced by a region that it must equal, if any.
    pub fn resolve_equal_regions<T: TypeFoldable>(&self, db: &Db, value: T) -> T {
        self.resolve_with(db, value, TypeFlags::empty(), |arg, _| {
            if arg.as_region().is_none() {
                return arg;
            }
            let resolved = |constraint: &OutlivesConstraint| {
                let short = self.shallow_resolve_arg(db, constraint.short.into());
                (self.shallow_resolve_arg(db, constraint.long), short)
            };
            let pairs = || self.constraints.iter().map(resolved);
            let is_equal = |short: GenericArg| {
                short == Region::STATIC.into() || pairs().any(|pair| pair == (short, arg))
            };
            let mut shorter = pairs().filter(|&(long, _)| long == arg).map(|(_, short)| short);
            shorter
                .find(|&short| !short.has_flags(db, TypeFlags::INFER) && is_equal(short))
                .unwrap_or(arg)
        })
    }
}

struct RegionGraph<'a> {
    db: &'a Db,
    table: &'a InferenceTable,
    exported: &'a [GenericArg],
    outer_universe: UniverseIndex,
    /// The constraints, resolved and with types split into their components.
    edges: Vec<OutlivesConstraint>,
}

impl<'a> RegionGraph<'a> {
    fn new(
        db: &'a Db,
        table: &'a InferenceTable,
        env: ParamEnv,
        constraints: &[OutlivesConstraint],
        exported: &'a [GenericArg],
        outer: UniverseIndex,
    ) -> Self {
        let mut graph = Self { db, table, exported, outer_universe: outer, edges: Vec::new() };
        for constraint in constraints {
            let (long, short) = table.resolve(db, (constraint.long, constraint.short));
            for long in outlives_components(db, long) {
                graph.add_edge(env, OutlivesConstraint { long, short, ..*constraint });
            }
        }
        graph
    }

    fn add_edge(&mut self, env: ParamEnv, edge: OutlivesConstraint) {
        let db = self.db;
        let is_local =
            |arg| self.is_local_var(arg) || is_local_placeholder(db, arg, self.outer_universe);
        match edge.long.as_ty().map(|ty| db[ty]) {
            // The caller cannot name this alias, so choose its outlives rule here.
            Some(TyKind::Rigid(alias)) if db.any(alias, TypeFlags::FREE_REGION, is_local) => {
                let bounds = declared_bounds(db, env, alias);
                if !bounds.contains(&Region::STATIC) && !bounds.contains(&edge.short) {
                    let by_bound =
                        bounds.first().map(|&bound| [bound.into()].into_iter().collect());
                    for long in by_bound.unwrap_or_else(|| components_of_args(db, alias)) {
                        self.add_edge(env, OutlivesConstraint { long, ..edge });
                    }
                }
            }
            _ if [edge.short, Region::STATIC, Region::ERASED]
                .map(Into::into)
                .contains(&edge.long) => {}
            _ if !self.edges.contains(&edge) => self.edges.push(edge),
            _ => {}
        }
    }

    fn is_local_var(&self, arg: GenericArg) -> bool {
        let kind = arg.as_region().map(|region| self.db[region]);
        matches!(kind, Some(RegionKind::Infer(_))) && !self.exported.contains(&arg)
    }

    fn universe_of(&self, region: Region) -> UniverseIndex {
        match self.db[region] {
            RegionKind::Placeholder(universe, _) => universe,
            RegionKind::Infer(var) => self.table.universe_of(var),
            _ => UniverseIndex::ROOT,
        }
    }

    /// `start` and the regions that it must outlive transitively through local variables.
    fn reachable_regions(
        &self,
        start: Region,
        edge_filter: impl Fn(&OutlivesConstraint) -> bool,
    ) -> SmallVec<Region, 8> {
        let mut reached = SmallVec::<Region, 8>::from([start]);
        let mut next = 0;
        while let Some(&region) = reached.get(next) {
            next += 1;
            if self.is_local_var(region.into()) {
                for edge in self.edges.iter().filter(|e| e.long == region.into() && edge_filter(e))
                {
                    if !reached.contains(&edge.short) {
                        reached.push(edge.short);
                    }
                }
            }
        }
        reached
    }

    /// Whether `placeholder: other` fails for every choice of the region variables.
    fn is_leak(&self, placeholder: Region, other: Region) -> bool {
        let can_name_placeholder = self.is_local_var(other.into())
            && self.universe_of(other) >= self.universe_of(placeholder);
        other != placeholder && !can_name_placeholder
    }

    fn fails_leak_check(&self) -> bool {
        let is_direct = |edge: &OutlivesConstraint| !edge.is_nested;
        self.edges.iter().filter(|edge| is_direct(edge)).any(|edge| {
            is_local_placeholder(self.db, edge.long, self.outer_universe)
                && (self.reachable_regions(edge.short, is_direct).into_iter())
                    .any(|other| self.is_leak(edge.long.expect_region(), other))
        })
    }

    fn external_constraints(&self) -> Vec<Constraint> {
        let mut constraints = Vec::new();
        for edge in self.edges.iter().filter(|edge| !self.is_local_var(edge.long)) {
            for short in self.reachable_regions(edge.short, |_| true) {
                let constraint = if is_local_placeholder(self.db, edge.long, self.outer_universe) {
                    if !self.is_leak(edge.long.expect_region(), short) {
                        continue;
                    }
                    (Region::LEAKED.into(), Region::STATIC)
                } else if is_local_placeholder(self.db, short.into(), self.outer_universe) {
                    // To outlive any region at all is to outlive `'static`.
                    (edge.long, Region::STATIC)
                } else if self.is_local_var(short.into()) || edge.long == short.into() {
                    continue;
                } else {
                    (edge.long, short)
                };
                // Only a placeholder of the caller's can fail to outlive an erased region.
                let is_trivial = constraint.1 == Region::ERASED
                    && !constraint.0.has_flags(self.db, TypeFlags::PLACEHOLDER | TypeFlags::INFER);
                if !is_trivial && !constraints.contains(&constraint) {
                    constraints.push(constraint);
                }
            }
        }
        constraints
    }
}
