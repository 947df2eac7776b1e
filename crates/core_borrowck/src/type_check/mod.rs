//! The MIR type check, which collects the region constraints of one body.
//!
//! MIR is already well-typed modulo regions. Each local's type gets fresh region variables, and each
//! statement relates the types of its two sides. In `fn get<'a>(x: &'a (u8,)) -> &'a u8 { &x.0 }`,
//! where `'a` is `'1`:
//!
//! ```text
//! let _0: &'2 u8;  let _1: &'3 (u8,);      the signature:    '2 == '1, '3 == '1
//! _0 = &'4 (*_1).0;                        the reborrow:     '3: '4
//!                                          the assignment:   '4: '2
//! ```
//!
//! MIR is not modified: the type of a place is derived from that of its local. A type that cannot be
//! derived keeps its regions erased, and an erased region takes part in no constraint. So a goal that
//! is undecided, or a type that is not modelled, can only cause fewer errors.

mod annotations;
mod opaque_types;
mod outlives;
mod place;
mod relate;
mod rvalue;

use core_ir::mir::{
    Body, BodyKind, Call, CallSource, LocalInfo, Location, Place, RETURN_PLACE, StatementKind,
    TerminatorKind,
};
use core_ir::{
    CoroutineArgsParts, Db, ItemFlags, Region, Span, Ty, TyKind, TypeFlags, TypeFoldable,
};
use core_mir::TypeQueries;
use core_solve::{RegionGoal, Variance};

pub(crate) use self::opaque_types::OpaqueTypeUse;
pub(crate) use self::outlives::TypeTest;
use crate::constraints::{ConstraintCategory, RegionConstraints, RegionVid};
use crate::region_infer::{RegionChecker, RegionError};
use crate::universal_regions::UniversalRegions;

/// All that a body requires of its regions.
#[derive(Default)]
pub(crate) struct TypeCheckResults {
    pub(crate) constraints: RegionConstraints,
    pub(crate) type_tests: Vec<TypeTest>,
    pub(crate) opaque_type_uses: Vec<OpaqueTypeUse>,
    /// The higher-ranked relations that fail whatever the values of the regions are.
    pub(crate) errors: Vec<RegionError>,
}

pub(crate) fn type_check(
    types: &mut TypeQueries<'_>,
    item: &RegionChecker<'_>,
    universal: &UniversalRegions,
    body: &Body,
) -> TypeCheckResults {
    let (region_count, universal_count) = (universal.count(), universal.count());
    let constraints =
        RegionConstraints { region_count, universal_count, ..RegionConstraints::default() };
    let mut checker = TypeChecker {
        db: types.db,
        types,
        item,
        universal,
        body,
        location: None,
        span: body.span,
        is_annotation_used: vec![false; body.user_type_annotations.len()],
        results: TypeCheckResults { constraints, ..TypeCheckResults::default() },
    };
    checker.results.constraints.local_types =
        body.local_decls.iter().map(|it| checker.renumber(it.ty)).collect();
    checker.equate_signature();
    for (block, data) in body.blocks() {
        for (statement_index, statement) in data.statements.iter().enumerate() {
            (checker.location, checker.span) =
                (Some(Location { block, statement_index }), statement.span);
            checker.check_statement(&statement.kind);
        }
        (checker.location, checker.span) =
            (Some(body.terminator_location(block)), data.terminator.span);
        if let TerminatorKind::Call(call) = &data.terminator.kind {
            checker.check_call(call);
        }
    }
    checker.check_unused_annotations();
    checker.results
}

struct TypeChecker<'a, 'q> {
    db: &'a Db,
    types: &'a mut TypeQueries<'q>,
    item: &'a RegionChecker<'a>,
    universal: &'a UniversalRegions,
    body: &'a Body,
    /// The location and the span of new constraints.
    location: Option<Location>,
    span: Span,
    is_annotation_used: Vec<bool>,
    results: TypeCheckResults,
}

impl TypeChecker<'_, '_> {
    fn equate_signature(&mut self) {
        let (body, category) = (self.body, ConstraintCategory::Internal);
        let Some((&output, inputs)) = self.universal.inputs_and_output.split_last() else { return };
        for (local, declared) in
            body.args().zip(inputs.iter().copied()).chain([(RETURN_PLACE, output)])
        {
            let actual = self.results.constraints.local_types[local.index()];
            (self.location, self.span) = (None, body[local].span);
            if (self.has_regions(actual) || declared.has_flags(self.db, TypeFlags::ALIAS))
                && let Some(declared) = self.normalize_and_reveal(declared, category)
            {
                self.relate_types(actual, declared, Variance::Invariant, category);
            }
        }
    }

    fn check_statement(&mut self, statement: &StatementKind) {
        match *statement {
            StatementKind::Assign(ref place, ref rvalue) => {
                let destination = self.place_ty(place.as_ref());
                self.check_rvalue(rvalue, destination, self.categorize_write(place));
            }
            StatementKind::AscribeUserType(ref place, annotation, ascription) => {
                self.check_ascription(place, annotation, ascription);
            }
            StatementKind::FakeRead(..)
            | StatementKind::StorageLive(_)
            | StatementKind::StorageDead(_)
            | StatementKind::PlaceMention(_) => {}
        }
    }

    fn check_call(&mut self, call: &Call) {
        let db = self.db;
        let callee = self.check_operand(&call.func);
        let destination = self.place_ty(call.destination.as_ref());
        let args: smallvec::SmallVec<Ty, 4> =
            call.args.iter().map(|arg| self.check_operand(arg)).collect();
        if !args.iter().chain([&destination, &callee]).any(|&ty| self.has_regions(ty)) {
            return;
        }
        let first_late_bound = self.results.constraints.region_count;
        let signature = self.solve_goal(RegionGoal::Call(callee), ConstraintCategory::Boring);
        let Some(TyKind::Tuple(signature)) = signature.map(|ty| db[ty]) else { return };
        let Some((&output, inputs)) = db[signature].split_last() else { return };
        if let Some(location) = self.location {
            let constraints = &mut self.results.constraints;
            let late_bound = (first_late_bound..constraints.region_count).map(RegionVid::new);
            constraints.live_regions.extend(late_bound.map(|region| (region, location)));
        }
        let category = match call.source {
            CallSource::Normal | CallSource::OverloadedOperator => ConstraintCategory::CallArgument,
            CallSource::Desugaring => ConstraintCategory::Boring,
        };
        for (&actual, &formal) in args.iter().zip(inputs) {
            self.coerce_types(actual, formal, category);
        }
        self.coerce_types(output, destination, self.categorize_write(&call.destination));
        if let [receiver, arguments] = args[..] {
            self.relate_async_closure_call(receiver, arguments, destination);
        }
    }

    /// If `receiver` is an async closure or a reference to one, and `future` is its coroutine, makes
    /// that hold the tuple `arguments`, and borrow through `receiver` what the closure lends.
    fn relate_async_closure_call(&mut self, receiver: Ty, arguments: Ty, future: Ty) -> Option<()> {
        let (db, category) = (self.db, ConstraintCategory::Boring);
        let (TyKind::Coroutine(coroutine, args), TyKind::Tuple(arguments)) =
            (db[future], db[arguments])
        else {
            return None;
        };
        let (borrow, callee) = match db[receiver] {
            TyKind::Ref(region, callee, _) => (Some(region), callee),
            _ => (None, receiver),
        };
        let TyKind::Closure(closure, _) = db[callee] else { return None };
        self.item.renumberer.coroutine_of(closure).filter(|&it| it == coroutine)?;
        let TyKind::Tuple(upvars) = db[CoroutineArgsParts::from_args(db, args).tupled_upvars]
        else {
            return None;
        };
        let (parameters, upvars) = db[upvars].split_at_checked(db[arguments].len())?;
        for (&argument, &parameter) in db[arguments].iter().zip(parameters) {
            self.coerce_types(argument, parameter, ConstraintCategory::CallArgument);
        }
        let [own, inner] =
            [closure, coroutine].map(|id| &self.item.results.captures[id.index as usize]);
        for (_, &upvar) in inner.iter().zip(upvars).filter(|it| it.0.is_lent_by(own)) {
            if let TyKind::Ref(region, ..) = db[upvar] {
                self.add_outlives(borrow?.into(), region, category);
            }
        }
        Some(())
    }

    fn categorize_write(&self, place: &Place) -> ConstraintCategory {
        let item = (self.body.kind == BodyKind::Item).then(|| &self.db[self.body.owner]);
        match place.as_local() {
            Some(RETURN_PLACE) if item.is_some_and(|it| it.as_function().is_none()) => {
                ConstraintCategory::UseAsConst
            }
            // The user did not write the statement that returns the future of an `async fn`.
            Some(RETURN_PLACE) if item.is_some_and(|it| it.flags.contains(ItemFlags::ASYNC)) => {
                ConstraintCategory::Boring
            }
            Some(RETURN_PLACE) => ConstraintCategory::Return,
            Some(local) if !matches!(self.body[local].info, LocalInfo::User { .. }) => {
                ConstraintCategory::Boring
            }
            _ => ConstraintCategory::Assignment,
        }
    }

    /// Whether relating `value` can add a constraint or fail.
    fn has_regions(&self, value: impl TypeFoldable) -> bool {
        let flags =
            TypeFlags::FREE_REGION.difference(TypeFlags::ERASED_REGION) | TypeFlags::BOUND_REGION;
        value.has_flags(self.db, flags)
    }

    fn renumber<T: TypeFoldable>(&mut self, value: T) -> T {
        self.item.renumberer.renumber(self.db, value, &mut self.results.constraints.region_count)
    }

    fn next_region_var(&mut self) -> Region {
        self.renumber(Region::ERASED)
    }
}
