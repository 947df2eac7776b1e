//! The inference table: the variables of one inference context, with an undo log.

use core_ir::{
    AliasTy, Binder, Const, ConstKind, Db, DefId, GenericArg, GenericArgKind, GenericArgs,
    GenericParamKind, InferVarId, InferVarKind, Predicate, Region, RegionKind, Ty, TyKind,
    TypeFoldable, UniverseIndex,
};
use smallvec::SmallVec;

use crate::Certainty;

/// Inference variables, and the constraints and goals that unifying them has produced.
#[derive(Default, Debug)]
pub struct InferenceTable {
    vars: Vec<VarState>,
    /// Each modified variable, with its previous state.
    undo_log: Vec<(InferVarId, VarState)>,
    /// The universe of new variables. A language with `let` can use it as the level.
    pub universe: UniverseIndex,
    /// The region constraints. They affect a goal's result only through the leak check.
    pub constraints: Vec<OutlivesConstraint>,
    /// Goals that unification and normalization deferred, which the caller drains.
    pub goals: Vec<Predicate>,
    /// `Certainty::Unknown` once an unsupported type or constant has been assumed to unify.
    pub certainty: Certainty,
    /// How many nodes the occurs check has visited, for a caller that keeps a budget.
    pub work: u64,
    /// Each use of an opaque type that this body may define, regions erased, and its hidden type.
    pub opaque_types: Vec<(AliasTy, Ty)>,
}

#[derive(Clone, Copy, Debug)]
struct VarState {
    value: Option<GenericArg>,
    universe: UniverseIndex,
}

/// `long: short`, where `long` is a type or a region.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct OutlivesConstraint {
    pub long: GenericArg,
    pub short: Region,
    /// Whether it came from a nested goal, in which case rustc's leak check ignores it.
    pub is_nested: bool,
}

/// A state of an `InferenceTable` to roll back to.
#[derive(Clone, Copy, Debug)]
pub struct Snapshot {
    vars: usize,
    undo_log_length: usize,
    pub(crate) universe: UniverseIndex,
    pub(crate) constraints: usize,
    goals: usize,
    opaque_types: usize,
    certainty: Certainty,
}

impl InferenceTable {
    /// Clears the table, and creates `count` unresolved variables in the root universe.
    pub fn reset(&mut self, count: usize) {
        self.vars.clear();
        self.vars.resize(count, VarState { value: None, universe: UniverseIndex::ROOT });
        self.undo_log.clear();
        self.universe = UniverseIndex::ROOT;
        self.constraints.clear();
        self.goals.clear();
        self.opaque_types.clear();
        self.certainty = Certainty::Yes;
    }

    pub fn var_count(&self) -> usize {
        self.vars.len()
    }

    /// Whether no variable has been modified since its creation.
    pub(super) fn is_unmodified(&self) -> bool {
        self.undo_log.is_empty()
    }

    pub fn new_var(&mut self, universe: UniverseIndex) -> InferVarId {
        self.vars.push(VarState { value: None, universe });
        InferVarId(self.vars.len() as u32 - 1)
    }

    pub fn next_ty_var(&mut self, db: &Db) -> Ty {
        self.next_ty_var_of_kind(db, InferVarKind::General)
    }

    pub fn next_ty_var_of_kind(&mut self, db: &Db, kind: InferVarKind) -> Ty {
        db.ty(TyKind::Infer(self.new_var(self.universe), kind))
    }

    pub fn next_region_var(&mut self, db: &Db) -> Region {
        db.region(RegionKind::Infer(self.new_var(self.universe)))
    }

    pub fn next_const_var(&mut self, db: &Db) -> Const {
        db.constant(ConstKind::Infer(self.new_var(self.universe)))
    }

    /// A fresh variable for a generic parameter of kind `kind`.
    pub fn var_for_param(&mut self, db: &Db, kind: GenericParamKind) -> GenericArg {
        match kind {
            GenericParamKind::Lifetime => self.next_region_var(db).into(),
            GenericParamKind::Type { .. } | GenericParamKind::ImplTrait => {
                self.next_ty_var(db).into()
            }
            GenericParamKind::Const { .. } => self.next_const_var(db).into(),
        }
    }

    /// A new variable for each parameter of `def`.
    pub fn fresh_args_for_item(&mut self, db: &Db, def: DefId) -> GenericArgs {
        db.list_from(db.all_params_of(def).map(|(_, param)| self.var_for_param(db, param.kind)))
    }

    /// Instantiates `binder` with fresh region variables.
    pub fn instantiate_binder_with_fresh_vars<T: TypeFoldable>(
        &mut self,
        db: &Db,
        binder: Binder<T>,
    ) -> T {
        let mut region_vars = SmallVec::<(u32, Region), 4>::new();
        binder.instantiate_bound_regions(db, |number| {
            let known = region_vars.iter().find(|&&(other, _)| other == number);
            known.map(|&(_, region)| region).unwrap_or_else(|| {
                region_vars.push((number, self.next_region_var(db)));
                region_vars[region_vars.len() - 1].1
            })
        })
    }

    /// Instantiates `binder` with placeholders in a new universe, which no existing variable can
    /// name.
    pub fn instantiate_binder_with_placeholders<T: TypeFoldable>(
        &mut self,
        db: &Db,
        binder: Binder<T>,
    ) -> T {
        if !binder.skip_binder().has_escaping_regions(db) {
            return binder.skip_binder();
        }
        let universe = self.create_next_universe();
        binder.instantiate_bound_regions(db, |number| {
            db.region(RegionKind::Placeholder(universe, number))
        })
    }

    pub fn create_next_universe(&mut self) -> UniverseIndex {
        self.universe.0 += 1;
        self.universe
    }

    #[inline]
    pub fn value_of(&self, var: InferVarId) -> Option<GenericArg> {
        self.vars[var.index()].value
    }

    pub fn universe_of(&self, var: InferVarId) -> UniverseIndex {
        self.vars[var.index()].universe
    }

    pub(super) fn set_value(&mut self, var: InferVarId, value: GenericArg) {
        let state = &mut self.vars[var.index()];
        self.undo_log.push((var, *state));
        state.value = Some(value);
    }

    pub(super) fn lower_universe(&mut self, var: InferVarId, universe: UniverseIndex) {
        let state = &mut self.vars[var.index()];
        if state.universe > universe {
            self.undo_log.push((var, *state));
            state.universe = universe;
        }
    }

    /// Adds the constraint `long: short`, unless it holds trivially.
    pub fn register_outlives(&mut self, long: GenericArg, short: Region) {
        // `'static` outlives every region, and an erased region is assumed to.
        if ![short, Region::STATIC, Region::ERASED].map(GenericArg::from).contains(&long) {
            self.constraints.push(OutlivesConstraint { long, short, is_nested: false });
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            vars: self.vars.len(),
            undo_log_length: self.undo_log.len(),
            universe: self.universe,
            constraints: self.constraints.len(),
            goals: self.goals.len(),
            opaque_types: self.opaque_types.len(),
            certainty: self.certainty,
        }
    }

    /// Undoes all changes since `snapshot`.
    pub fn rollback_to(&mut self, snapshot: Snapshot) {
        for (var, state) in self.undo_log.drain(snapshot.undo_log_length..).rev() {
            self.vars[var.index()] = state;
        }
        self.vars.truncate(snapshot.vars);
        self.universe = snapshot.universe;
        self.constraints.truncate(snapshot.constraints);
        self.goals.truncate(snapshot.goals);
        self.opaque_types.truncate(snapshot.opaque_types);
        self.certainty = snapshot.certainty;
    }

    /// The variables that have been given a value since `snapshot`, in that order.
    pub fn vars_bound_since(&self, snapshot: Snapshot) -> impl Iterator<Item = InferVarId> {
        let changed = self.undo_log[snapshot.undo_log_length..].iter().map(|&(var, _)| var);
        changed.filter(|&var| self.value_of(var).is_some())
    }
}

/// The inference variable that `arg` is, resolved or not.
#[inline]
pub fn as_var(db: &Db, arg: GenericArg) -> Option<InferVarId> {
    match arg.kind() {
        GenericArgKind::Ty(ty) => match db[ty] {
            TyKind::Infer(var, _) => Some(var),
            _ => None,
        },
        GenericArgKind::Region(region) => match db[region] {
            RegionKind::Infer(var) => Some(var),
            _ => None,
        },
        GenericArgKind::Const(constant) => match db[constant] {
            ConstKind::Infer(var) => Some(var),
            _ => None,
        },
    }
}

/// Whether `arg` is a variable that was created after the first `var_count`.
pub fn is_new_var(db: &Db, arg: GenericArg, var_count: usize) -> bool {
    as_var(db, arg).is_some_and(|var| var.index() >= var_count)
}

/// The variable `var`, with the same kind as `like`.
pub fn renumber_var(db: &Db, like: GenericArg, var: InferVarId) -> GenericArg {
    match like.kind() {
        GenericArgKind::Ty(ty) => match db[ty] {
            TyKind::Infer(old, _) if old == var => like,
            TyKind::Infer(_, kind) => db.ty(TyKind::Infer(var, kind)).into(),
            _ => db.ty(TyKind::Infer(var, InferVarKind::General)).into(),
        },
        GenericArgKind::Region(_) => db.region(RegionKind::Infer(var)).into(),
        GenericArgKind::Const(_) => db.constant(ConstKind::Infer(var)).into(),
    }
}
