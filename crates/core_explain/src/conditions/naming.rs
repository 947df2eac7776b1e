//! Maps the inference variables of a finished branch back to parameters and projections.

use core_ir::{
    AliasTy, ConstKind, Db, GenericArg, GenericArgKind, InferVarId, Param, Predicate,
    PredicateKind, Region, RegionKind, TyKind, TypeFlags, TypeFoldable, Walk,
};
use core_solve::inspect::eliminate_local_regions;
use core_solve::{InferenceTable, NoSolution, ParamEnv, as_var, outlives_components};
use rustc_hash::FxHashMap;

use super::search::{Branch, ConditionSearch};
use super::{Alternative, collect_params, is_fn_output};

/// The first index of fresh parameters, which exceeds the parameter indices of any item.
const FIRST_FRESH_INDEX: u32 = 1 << 24;

/// The parameter or projection assigned to each unresolved variable.
struct VarNamer<'a> {
    db: &'a Db,
    table: &'a InferenceTable,
    names: FxHashMap<InferVarId, GenericArg>,
    /// The parameters of the query, whose names are reserved.
    declared: Vec<GenericArg>,
    fresh: Vec<GenericArg>,
}

impl ConditionSearch<'_, '_> {
    pub(super) fn build_alternative(&self, branch: &Branch) -> Result<Alternative, NoSolution> {
        let (db, table) = (self.infer.db, &self.infer.table);
        let all = [self.query.goals, self.query.assumptions].concat();
        let declared = collect_params(db, &all, TypeFlags::PARAM);
        let mut namer =
            VarNamer { db, table, names: Default::default(), declared, fresh: Vec::new() };

        let mut equalities = Vec::new();
        for &(param, var) in &self.vars {
            if !namer.assign_name(var, param) {
                equalities.push((param, var));
            }
        }
        equalities.iter_mut().for_each(|(_, value)| *value = namer.name_vars(*value));
        let mut bounds = namer.name_bounds(&branch.bounds);
        let goals = namer.name_vars(self.goals);
        bounds.extend(namer.name_region_constraints(self.infer.env)?);
        Ok(Alternative {
            fresh_params: namer.fresh,
            equalities,
            bounds,
            goals,
            source: branch.source,
        })
    }
}

impl VarNamer<'_> {
    /// Assigns `name` to `term` if that is an unnamed variable, and returns whether it did.
    fn assign_name(&mut self, term: GenericArg, name: GenericArg) -> bool {
        let var = as_var(self.db, self.table.shallow_resolve_arg(self.db, term));
        let unnamed = var.filter(|var| !self.names.contains_key(var));
        unnamed.map(|var| self.names.insert(var, name)).is_some()
    }

    /// Substitutes the names assigned so far in `value`.
    fn substitute_names<T: TypeFoldable>(&self, value: T) -> T {
        let value = self.table.resolve_equal_regions(self.db, value);
        self.db.replace(value, TypeFlags::INFER, |arg, _| {
            self.names.get(&as_var(self.db, arg)?).copied()
        })
    }

    /// Substitutes names in `value`, creating a fresh parameter for each unnamed variable.
    fn name_vars<T: TypeFoldable>(&mut self, value: T) -> T {
        let db = self.db;
        db.walk(self.substitute_names(value), TypeFlags::INFER, |arg, _| {
            if as_var(db, arg).is_some_and(|var| !self.names.contains_key(&var)) {
                let param = self.create_fresh_param(arg);
                self.assign_name(arg, param);
            }
            Walk::Descend
        });
        self.substitute_names(value)
    }

    /// `<I as Iterator>::Item == X` and `X: Send` become `I: Iterator` and `I::Item: Send`.
    fn name_bounds(&mut self, bounds: &[Predicate]) -> Vec<Predicate> {
        let db = self.db;
        let projection = |&bound: &Predicate| match db[bound] {
            PredicateKind::Projection(alias, value) => Some((alias, value)),
            _ => None,
        };
        let mut pending: Vec<_> = bounds.iter().filter_map(projection).collect();
        while !pending.is_empty() {
            let is_ready = |&(alias, _): &(AliasTy, _)| {
                !self.substitute_names(alias).has_flags(db, TypeFlags::TY_INFER)
            };
            let (alias, value) = pending.remove(pending.iter().position(is_ready).unwrap_or(0));
            let alias = self.name_vars(alias);
            if !alias.has_escaping_regions(db) && !is_fn_output(db, alias) {
                self.assign_name(value.into(), db.ty(TyKind::Alias(alias)).into());
            }
            self.name_vars(value);
        }
        let mut named_bounds = Vec::new();
        for &bound in bounds {
            let bound = self.name_vars(bound);
            match db[bound] {
                PredicateKind::Projection(alias, value) => {
                    named_bounds.push(alias.trait_ref(db).predicate(db));
                    named_bounds.extend((db[value] != TyKind::Alias(alias)).then_some(bound));
                }
                // These hold of every value that a parameter can have.
                PredicateKind::ConstHasType(..) | PredicateKind::WellFormed(_) => {}
                _ => named_bounds.push(bound),
            }
        }
        named_bounds
    }

    /// The region constraints of the branch, with unnamed region variables eliminated.
    fn name_region_constraints(&mut self, env: ParamEnv) -> Result<Vec<Predicate>, NoSolution> {
        let db = self.db;
        let as_region = |&var: &InferVarId| GenericArg::from(db.region(RegionKind::Infer(var)));
        let named: Vec<_> = self.names.keys().map(as_region).collect();
        let mut bounds = Vec::new();
        for (long, short) in eliminate_local_regions(db, self.table, env, &named)? {
            let (long, short) = self.name_vars((long, short));
            for long in outlives_components(db, long) {
                bounds.push(db.predicate(match long.as_region() {
                    Some(Region::LEAKED) => return Err(NoSolution),
                    Some(long) => PredicateKind::RegionOutlives(long, short),
                    None => PredicateKind::TypeOutlives(long.expect_ty(), short),
                }));
            }
        }
        Ok(bounds)
    }

    /// A fresh parameter of the same kind as `var`, with an unused name.
    fn create_fresh_param(&mut self, var: GenericArg) -> GenericArg {
        let db = self.db;
        let base_names: &[&str] = match var.kind() {
            GenericArgKind::Ty(_) => &["U", "V", "W", "X", "Y", "Z"],
            GenericArgKind::Region(_) => &["'a", "'b", "'c", "'d"],
            GenericArgKind::Const(_) => &["N", "M", "K"],
        };
        let nth_name = |n: usize| match n / base_names.len() {
            0 => db.symbol(base_names[n]),
            round => db.symbol(&format!("{}{round}", base_names[n % base_names.len()])),
        };
        let is_free = |&name: &_| {
            let mut taken = self.declared.iter().chain(&self.fresh);
            !taken.any(|&arg| db.as_param(arg).is_some_and(|param| param.name == name))
        };
        let name = (0..).map(nth_name).find(is_free).expect("the names have no end");
        let param = Param { index: FIRST_FRESH_INDEX + self.fresh.len() as u32, name };
        let arg = match var.kind() {
            GenericArgKind::Ty(_) => db.ty(TyKind::Param(param)).into(),
            GenericArgKind::Region(_) => db.region(RegionKind::Param(param)).into(),
            GenericArgKind::Const(_) => db.constant(ConstKind::Param(param)).into(),
        };
        self.fresh.push(arg);
        arg
    }
}
