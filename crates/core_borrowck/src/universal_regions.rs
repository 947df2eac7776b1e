//! The regions that a body is generic over, and the relations that it may assume between them.
//!
//! In `fn f<'a, T>(x: &'a T) { g(|y: &u8| x) }` the closure has these:
//!
//! ```text
//! '0  'static                      named: the same in every body of `f`
//! '1  'a
//! '2  the returned &'2 T           external: a region in the closure's type, chosen by `f`
//! '3  the captured &'3 T
//! '4  the &'4 u8 of `y`            local: chosen by each caller of the closure
//! '5  the borrow of the closure
//! ```
//!
//! It assumes `T: '1` from the signature of `f`, and `'3: '5`, `T: '2` and `T: '3` from its own.

use core_check::assumed_wf_types;
use core_ir::mir::{Body, BodyKind, CAPTURE_STRUCT_LOCAL};
use core_ir::{
    ClosureArgsParts, CoroutineArgsParts, Db, GenericArg, Param, Predicate, PredicateKind, Region,
    RegionKind, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_mir::TypeQueries;
use core_solve::{ParamEnv, RegionGoal, outlives_components};
use smallvec::SmallVec;

use crate::constraints::RegionVid;
use crate::renumber::Renumberer;

/// The assumption `subject: region` on a parameter or an alias.
#[derive(Clone, Copy)]
pub(crate) struct TypeBound {
    pub(crate) subject: Ty,
    pub(crate) region: RegionVid,
    /// See [`to_bound_key`].
    key: Ty,
}

#[derive(Clone)]
pub(crate) struct UniversalRegions {
    /// The where-clauses of the item, with their regions.
    pub(crate) param_env: ParamEnv,
    /// `'static`, then the early-bound and the late-bound regions of the item.
    named: Vec<Region>,
    /// The index of the first region that the body's parent cannot name.
    first_local: usize,
    /// For each region, those that it is directly assumed to outlive.
    outlived: Vec<SmallVec<RegionVid, 2>>,
    type_bounds: Vec<TypeBound>,
    /// The types of the arguments, then that of the return place. They are not normalized.
    pub(crate) inputs_and_output: Vec<Ty>,
    /// False if an assumption could not be analyzed, so that no relation is known to be false.
    pub(crate) are_assumptions_complete: bool,
}

impl UniversalRegions {
    /// The regions of the function, constant or static `types.owner`.
    pub(crate) fn for_item(types: &mut TypeQueries<'_>) -> Self {
        let (db, owner) = (types.db, types.owner);
        let function = db[owner].as_function();
        let mut named = vec![Region::STATIC];
        named.extend(db[db.identity_args(owner)].iter().filter_map(|arg| arg.as_region()));
        let first_late = named.len();
        let late_names = (0..).zip(function.into_iter().flat_map(|it| &it.late_lifetimes));
        named.extend(
            late_names.map(|(index, &name)| db.region(RegionKind::Late(Param { index, name }))),
        );
        let inputs_and_output = match function {
            Some(function) => {
                let signature = function
                    .signature
                    .instantiate_bound_regions(db, |index| named[first_late + index as usize]);
                db[signature.inputs_and_output].to_vec()
            }
            None => Vec::from_iter(db.type_of(owner)),
        };
        let param_env = types.solver.param_env_of(db, owner);
        let mut regions = Self {
            param_env,
            first_local: 1,
            outlived: vec![SmallVec::new(); named.len()],
            named,
            type_bounds: Vec::new(),
            inputs_and_output,
            are_assumptions_complete: true,
        };
        param_env.clauses(db).iter().for_each(|&clause| regions.assume_clause(types, clause));
        let assumed_types = db[assumed_wf_types(db, owner)].iter().filter_map(|arg| arg.as_ty());
        assumed_types.for_each(|ty| regions.assume_well_formed(types, ty));
        regions
    }

    /// The regions of `body`, a closure or a coroutine in the item whose regions are `self`.
    pub(crate) fn for_closure(
        &self,
        types: &mut TypeQueries<'_>,
        renumberer: &Renumberer,
        body: &Body,
        ty: Ty,
    ) -> Self {
        let db = types.db;
        let mut count = self.named.len();
        let mut environment = renumberer.renumber(db, ty, &mut count);
        let first_local = count;
        let (mut inputs_and_output, upvars) = match db[environment] {
            TyKind::Closure(_, args)
                if let parts = ClosureArgsParts::from_args(db, args)
                    && let TyKind::FnPtr(signature) = db[parts.signature] =>
            {
                count += signature.bound_region_count(db) as usize;
                let signature = signature.instantiate_bound_regions(db, |index| {
                    RegionVid::new(first_local + index as usize).to_region(db)
                });
                (db[signature.inputs_and_output].to_vec(), parts.tupled_upvars)
            }
            TyKind::Coroutine(_, args) => {
                let parts = CoroutineArgsParts::from_args(db, args);
                (vec![parts.output], parts.tupled_upvars)
            }
            _ => (Vec::new(), Ty::UNIT),
        };
        if let (BodyKind::Closure { .. }, TyKind::Ref(_, _, mutability)) =
            (body.kind, db[body[CAPTURE_STRUCT_LOCAL].ty])
        {
            environment =
                db.ty(TyKind::Ref(RegionVid::new(count).to_region(db), environment, mutability));
            count += 1;
        }
        inputs_and_output.insert(0, environment);
        let mut regions = Self { first_local, inputs_and_output: Vec::new(), ..self.clone() };
        regions.outlived.resize(count, SmallVec::new());
        inputs_and_output
            .iter()
            .chain([&upvars])
            .for_each(|&ty| regions.assume_well_formed(types, ty));
        Self { inputs_and_output, ..regions }
    }

    fn assume_well_formed(&mut self, types: &mut TypeQueries<'_>, ty: Ty) {
        let db = types.db;
        self.are_assumptions_complete &= !ty.has_flags(db, TypeFlags::UNKNOWN);
        let normalized = self.normalize(types, ty);
        for ty in std::iter::once(ty).chain((normalized != ty).then_some(normalized)) {
            for bound in types.solver.compute_implied_bounds(db, ty) {
                self.assume_clause(types, bound);
            }
        }
    }

    fn assume_clause(&mut self, types: &mut TypeQueries<'_>, clause: Predicate) {
        let db = types.db;
        self.are_assumptions_complete &= !clause.has_flags(db, TypeFlags::UNKNOWN);
        let (long, short) = match db[clause] {
            PredicateKind::RegionOutlives(long, short) => (GenericArg::from(long), short),
            PredicateKind::TypeOutlives(long, short) if long.has_escaping_regions(db) => {
                (db.erase_all_regions(long).into(), short)
            }
            PredicateKind::TypeOutlives(long, short) => (self.normalize(types, long).into(), short),
            _ => return,
        };
        // `for<'a> T: 'a` is equivalent to `T: 'static`.
        let short = if short.has_escaping_regions(db) { Region::STATIC } else { short };
        let Some(short) = self.to_universal_vid(db, short) else { return };
        for component in outlives_components(db, long) {
            if let Some(ty) = component.as_ty() {
                self.type_bounds.push(TypeBound {
                    subject: ty,
                    region: short,
                    key: to_bound_key(db, ty),
                });
            } else if let Some(long) = self.to_universal_vid(db, component.expect_region())
                && !self.outlived[long.index()].contains(&short)
            {
                self.outlived[long.index()].push(short);
            }
        }
    }

    fn normalize(&mut self, types: &mut TypeQueries<'_>, ty: Ty) -> Ty {
        if !ty.has_flags(types.db, TypeFlags::ALIAS) {
            return ty;
        }
        let mut region_count = self.count();
        let solution = types.solver.solve_region_goal(
            types.db,
            self.param_env,
            RegionGoal::Normalize(ty),
            &mut region_count,
        );
        self.are_assumptions_complete &= solution.is_some() && region_count == self.count();
        solution.map_or(ty, |solution| solution.ty)
    }

    pub(crate) fn count(&self) -> usize {
        self.outlived.len()
    }

    /// The number of regions that are the same in every body of the item.
    pub(crate) fn named_count(&self) -> usize {
        self.named.len()
    }

    /// `'static` or the lifetime parameter that `vid` is.
    pub(crate) fn named_region(&self, vid: RegionVid) -> Option<Region> {
        self.named.get(vid.index()).copied()
    }

    /// The variable for `region`, which may be a lifetime parameter or any region variable.
    pub(crate) fn to_region_vid(&self, db: &Db, region: Region) -> Option<RegionVid> {
        RegionVid::from_region(db, region)
            .or_else(|| self.named.iter().position(|&named| named == region).map(RegionVid::new))
    }

    fn to_universal_vid(&self, db: &Db, region: Region) -> Option<RegionVid> {
        self.to_region_vid(db, region).filter(|vid| vid.index() < self.count())
    }

    /// Whether the caller chooses the universal region `vid`, as opposed to the body's parent.
    pub(crate) fn is_local(&self, vid: RegionVid) -> bool {
        vid.index() >= self.first_local
    }

    /// Whether `long: short` follows from the assumptions.
    pub(crate) fn outlives(&self, long: RegionVid, short: RegionVid) -> bool {
        let mut reached = SmallVec::<RegionVid, 8>::from([long]);
        let mut next = 0;
        while let Some(&region) = reached.get(next) {
            if region == short || region == RegionVid::STATIC {
                return true;
            }
            for outlived in &self.outlived[region.index()] {
                if !reached.contains(outlived) {
                    reached.push(*outlived);
                }
            }
            next += 1;
        }
        false
    }

    /// The assumptions on the parameter or alias `ty`, whatever its regions are.
    pub(crate) fn assumed_bounds(&self, db: &Db, ty: Ty) -> impl Iterator<Item = TypeBound> {
        let key = to_bound_key(db, ty);
        self.type_bounds.iter().copied().filter(move |bound| bound.key == key)
    }

    /// The shortest non-local region that is known to outlive `vid`, if there is a unique one.
    pub(crate) fn find_non_local_upper_bound(&self, vid: RegionVid) -> Option<RegionVid> {
        if !self.is_local(vid) {
            return Some(vid);
        }
        let bounds = Vec::from_iter(self.non_local_regions().filter(|&it| self.outlives(it, vid)));
        bounds.iter().copied().find(|&least| bounds.iter().all(|&it| self.outlives(it, least)))
    }

    /// The non-local regions that `vid` is known to outlive. A non-local `vid` has only itself.
    pub(crate) fn find_non_local_lower_bounds(&self, vid: RegionVid) -> Vec<RegionVid> {
        match self.is_local(vid) {
            true => self.non_local_regions().filter(|&it| self.outlives(vid, it)).collect(),
            false => vec![vid],
        }
    }

    fn non_local_regions(&self) -> impl Iterator<Item = RegionVid> {
        (0..self.first_local).map(RegionVid::new)
    }
}

/// Identifies `ty` modulo regions, which can be compared only once they are inferred.
fn to_bound_key(db: &Db, ty: Ty) -> Ty {
    db.erase_all_regions(db.unnormalize(ty))
}
