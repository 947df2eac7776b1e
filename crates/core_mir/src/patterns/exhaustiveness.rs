//! Finds the values that a list of patterns does not match.
//!
//! A value is a constructor applied to fields. The usefulness algorithm of `rustc_pattern_analysis`
//! splits the values of a type by constructor, keeps the patterns that accept each one, and recurses
//! into their fields. For `(Some(_), true)` and `(None, _)` on `(Option<u8>, bool)`:
//!
//! ```text
//! constructor    remaining rows
//! (_, _)         Some(_), true     None, _
//!   None         _                             every `bool` is matched
//!   Some(_)      _, true
//!     any `u8`   true                          no row accepts `false`
//! ```
//!
//! The constructors on the path to the uncovered case form the witness `(Some(_), false)`. An arm
//! with a guard covers nothing, and is not passed in.
//!
//! The algorithm is quadratic in the number of arms, and exponential in the number of columns. The
//! linear check of `coverage` accepts most patterns before it runs, and its work is bounded.

use core_ir::body::{PatId, PatKind};
use core_ir::{AdtKind, DefId, Ty, ensure_sufficient_stack};
use ra_ap_rustc_pattern_analysis::MatchArm;
use ra_ap_rustc_pattern_analysis::constructor::Constructor;
use ra_ap_rustc_pattern_analysis::pat::{DeconstructedPat, WitnessPat};
use ra_ap_rustc_pattern_analysis::pat_column::PatternColumn;
use ra_ap_rustc_pattern_analysis::usefulness::{
    PlaceValidity, Usefulness, compute_match_usefulness,
};

use super::PatternChecker;
use super::constructors::{Abort, MAX_COMPLEXITY, MatchCtxt};
use super::diagnostics::MissingPatterns;
use super::lower::PatLowerer;

/// The usefulness algorithm recurses once for each column, and does not grow the stack itself.
const STACK_BYTES_PER_COLUMN: usize = 4 << 10;
const MAX_STACK_BYTES: usize = 256 << 20;
const MAX_WITNESS_COUNT: usize = 1 << 18;

/// The analysis exceeded one of its limits.
pub(super) struct ComplexityExceeded;

impl PatternChecker<'_, '_> {
    /// Whether `pattern` has only bindings, wildcards and constructors that have no alternative.
    pub(super) fn is_trivially_irrefutable(&self, pattern: PatId) -> bool {
        match self.typed.body[pattern].kind {
            PatKind::Wildcard | PatKind::Binding { subpattern: None, .. } | PatKind::Place(_) => {
                true
            }
            PatKind::Binding { .. } | PatKind::Tuple { .. } | PatKind::Ref(..) => {
                self.has_irrefutable_subpatterns(pattern)
            }
            PatKind::Path(_) | PatKind::TupleStruct { .. } | PatKind::Struct { .. } => {
                let variant = self.typed.resolved_variant(pattern);
                variant.is_some_and(|(adt, _)| self.variant_count(adt) == Some(1))
                    && self.has_irrefutable_subpatterns(pattern)
            }
            _ => false,
        }
    }

    fn has_irrefutable_subpatterns(&self, pattern: PatId) -> bool {
        let mut subpatterns = self.typed.body[pattern].kind.subpatterns().into_iter();
        ensure_sufficient_stack(|| subpatterns.all(|it| self.is_trivially_irrefutable(it)))
    }

    /// `None` for a `#[non_exhaustive]` enum of another crate.
    pub(super) fn variant_count(&self, def: DefId) -> Option<usize> {
        let adt = self.typed.db[def].as_adt()?;
        let is_open = adt.kind == AdtKind::Enum && self.types.is_foreign_non_exhaustive(def);
        (!is_open).then_some(adt.variants.len())
    }

    /// The values of `ty` that none of `patterns` matches. `None` if there are none, or if that
    /// depends on a type or a constant that is not known.
    pub(super) fn find_missing_patterns(
        &mut self,
        patterns: &[PatId],
        ty: Ty,
        validity: PlaceValidity,
    ) -> Result<Option<MissingPatterns>, ComplexityExceeded> {
        let cx = MatchCtxt::new(self.types, self.typed);
        let mut lowerer = PatLowerer::new(&cx, patterns);
        let lowered: Result<Vec<_>, _> =
            patterns.iter().map(|&pattern| lowerer.lower_pat(pattern, ty)).collect();
        let witnesses = lowered.and_then(|lowered| {
            let stack_bytes =
                ((lowerer.column_count + 16) * STACK_BYTES_PER_COLUMN).min(MAX_STACK_BYTES);
            stacker::maybe_grow(stack_bytes, 2 * stack_bytes, || {
                compute_witnesses(&cx, &lowered, ty, validity)
            })
        });
        match witnesses {
            Ok(witnesses) if !witnesses.is_empty() && !cx.has_visited_unknown_type() => {
                Ok(Some(MissingPatterns::new(cx.db, ty, &witnesses)))
            }
            Ok(_) | Err(Abort::Undecided) => Ok(None),
            Err(Abort::ComplexityExceeded) => Err(ComplexityExceeded),
        }
    }
}

fn compute_witnesses<'a, 'db>(
    cx: &MatchCtxt<'a, 'db>,
    patterns: &[DeconstructedPat<MatchCtxt<'a, 'db>>],
    ty: Ty,
    validity: PlaceValidity,
) -> Result<Vec<WitnessPat<MatchCtxt<'a, 'db>>>, Abort> {
    let wildcard = DeconstructedPat::new(Constructor::Wildcard, Vec::new(), 0, ty, ());
    let to_arm = |pat| MatchArm { pat, has_guard: false, arm_data: () };
    let mut arms: Vec<_> = patterns.iter().map(to_arm).collect();
    // The algorithm does not limit its witnesses. With a final wildcard it builds none, and the
    // patterns are exhaustive if that wildcard is redundant.
    let adds_wildcard = estimate_witness_count(cx, &PatternColumn::new(&arms))? > MAX_WITNESS_COUNT;
    arms.extend(adds_wildcard.then(|| to_arm(&wildcard)));
    let report = compute_match_usefulness(cx, &arms, ty, validity, MAX_COMPLEXITY)?;
    match report.arm_usefulness.last() {
        Some((_, Usefulness::Useful(_))) if adds_wildcard => Err(Abort::ComplexityExceeded),
        _ => Ok(report.non_exhaustiveness_witnesses),
    }
}

/// A witness combines one missing constructor of each field, so their numbers multiply.
fn estimate_witness_count<'a, 'db>(
    cx: &MatchCtxt<'a, 'db>,
    column: &PatternColumn<'_, MatchCtxt<'a, 'db>>,
) -> Result<usize, Abort> {
    let Some(ty) = column.head_ty() else { return Ok(1) };
    let constructors = column.analyze_ctors(cx, ty)?;
    let mut estimate = constructors.missing.len().max(1);
    for constructor in &constructors.present {
        let mut product = 1_usize;
        for field in column.specialize(cx, ty, constructor) {
            // A field that has only wildcards contributes a single `_`.
            if field.iter().any(|pat| !matches!(pat.ctor(), Constructor::Wildcard)) {
                product = product.saturating_mul(estimate_witness_count(cx, &field)?);
            }
        }
        estimate = estimate.max(product);
    }
    Ok(estimate)
}
