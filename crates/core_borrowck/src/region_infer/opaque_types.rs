//! Infers the regions of hidden types from their member constraints.
//!
//! In `fn pair<'a, 'b>(x: &'a u8, y: &'b u8) -> impl Sized + use<'a, 'b> { (x, &0) }` the hidden type
//! is `(&'1 u8, &'2 i32)`, with `'a: '1`. Each of `'1` and `'2` must become `'a`, `'b` or `'static`.
//! Only `'a` is short enough for `'1`. All three suit `'2`, and `'static` is the shortest that is
//! comparable with the others.

use core_ir::{Db, DefId, Region, Ty, TypeFlags};
use rustc_hash::FxHashMap;

use super::{RegionError, RegionInference};
use crate::constraints::{ConstraintCategory, OutlivesConstraint, RegionVid, for_each_region_var};
use crate::type_check::OpaqueTypeUse;

/// What a body infers for the opaque types that it defines.
#[derive(Default)]
pub(super) struct HiddenTypes {
    /// In terms of the parameters of each opaque type. A region that is not determined is erased.
    pub(super) definitions: Vec<(DefId, Ty)>,
    /// Each region outlives the one that was chosen for it.
    pub(super) constraints: Vec<OutlivesConstraint>,
}

impl RegionInference<'_> {
    pub(super) fn infer_hidden_types(&mut self, uses: &[OpaqueTypeUse]) -> HiddenTypes {
        let mut inferred = HiddenTypes::default();
        for opaque_use in uses {
            let (def, span) = (opaque_use.opaque.def, opaque_use.span);
            let ty = self.infer_definition(opaque_use, &mut inferred.constraints);
            match inferred.definitions.iter().find(|it| it.0 == def) {
                Some(&(_, first)) if self.db.differ_in_known_regions(first, ty) => {
                    self.errors.push(RegionError::ConflictingHiddenTypes {
                        first,
                        second: ty,
                        span,
                    });
                }
                Some(_) => {}
                None => inferred.definitions.push((def, ty)),
            }
        }
        inferred
    }

    fn infer_definition(
        &mut self,
        opaque_use: &OpaqueTypeUse,
        constraints: &mut Vec<OutlivesConstraint>,
    ) -> Ty {
        let (db, &OpaqueTypeUse { opaque, hidden_ty, location, span }) = (self.db, opaque_use);
        let arguments = db[opaque.args].iter().zip(&db[db.identity_args(opaque.def)]);
        // Each choice, with the region that names it in the definition.
        let mut choices = vec![(RegionVid::STATIC, Region::STATIC)];
        choices.extend(arguments.filter_map(|(arg, param)| {
            Some((self.universal.to_region_vid(db, arg.as_region()?)?, param.as_region()?))
        }));
        let mut named = FxHashMap::default();
        for_each_region_var(db, hidden_ty, |member| {
            let Some((sub, is_determined)) = self.choose_region(member, &choices, opaque_use)
            else {
                return;
            };
            let category = ConstraintCategory::MemberChoice;
            constraints.push(OutlivesConstraint { sup: member, sub, location, span, category });
            let name = choices.iter().find(|choice| choice.0 == sub && is_determined);
            named.extend(name.map(|choice| (member, choice.1)));
        });
        replace_region_vars(db, hidden_ty, |vid| named.get(&vid).copied().unwrap_or(Region::ERASED))
    }

    /// The shortest of `choices` that the bounds of `member` allow, and whether those bounds had a
    /// part in selecting it. Reports an error if there is none.
    fn choose_region(
        &mut self,
        member: RegionVid,
        choices: &[(RegionVid, Region)],
        opaque_use: &OpaqueTypeUse,
    ) -> Option<(RegionVid, bool)> {
        let universal = self.universal;
        self.graph.search_from(member);
        let upper_bounds = Vec::from_iter(self.graph.reached_universal_regions());
        let lower_bounds = &self.lower_bounds[member.index()];
        let allowed = Vec::from_iter(choices.iter().map(|choice| choice.0).filter(|&choice| {
            lower_bounds.iter().all(|&bound| universal.outlives(choice, bound))
                && upper_bounds.iter().all(|&bound| universal.outlives(bound, choice))
        }));
        let is_comparable = |&a: &RegionVid| {
            allowed.iter().all(|&b| universal.outlives(a, b) || universal.outlives(b, a))
        };
        let comparable = allowed.iter().copied().filter(is_comparable);
        let shortest = comparable.reduce(|a, b| if universal.outlives(a, b) { b } else { a });
        // After another error, the bounds may contradict each other.
        if let (None, Some(&region)) = (shortest, upper_bounds.first())
            && self.errors.is_empty()
        {
            self.errors.push(RegionError::UncapturedRegion { region, span: opaque_use.span });
        }
        let is_determined =
            choices.len() == 1 || !lower_bounds.is_empty() || !upper_bounds.is_empty();
        shortest.map(|choice| (choice, is_determined))
    }
}

fn replace_region_vars(db: &Db, ty: Ty, replacement: impl Fn(RegionVid) -> Region) -> Ty {
    db.replace(ty, TypeFlags::REGION_INFER, |arg, _| {
        Some(replacement(RegionVid::from_region(db, arg.as_region()?)?).into())
    })
}
