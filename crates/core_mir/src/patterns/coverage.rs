//! Proves in linear time that a list of patterns is exhaustive, where that is easy to see.
//!
//! The rows of a matrix are grouped by the constructor in their first column. The matrix is
//! exhaustive if the group of every constructor is, or if the rows with a wildcard there are:
//!
//! ```text
//! Some(true), _        Some:  true, _       true: _         None: _
//! Some(false), 0              false, 0      false: 0, 1..
//! Some(false), 1..            false, 1..
//! None, _
//! ```
//!
//! The full algorithm also adds the wildcard rows to each group, which makes it quadratic. So a
//! failure here proves nothing.

use core_check::{Node, field_indices};
use core_ir::body::{PatId, PatKind};
use core_ir::{ItemKind, Ty, TyKind, ensure_sufficient_stack};
use ra_ap_rustc_pattern_analysis::constructor::{IntRange, MaybeInfiniteInt};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::PatternChecker;
use super::scalars::Domain;

/// The most rows that are visited for each pattern of the body. Or-patterns can multiply them.
const MAX_ROWS_PER_PATTERN: usize = 16;

/// The columns in reverse order. `None` is a wildcard.
type Row = SmallVec<Option<PatId>, 4>;

/// The values that the outermost constructor of a pattern accepts: variant indices, or integers.
type Values = (MaybeInfiniteInt, MaybeInfiniteInt);

impl PatternChecker<'_, '_> {
    pub(super) fn is_trivially_exhaustive(&self, patterns: &[PatId]) -> bool {
        let mut fuel = MAX_ROWS_PER_PATTERN * self.typed.body.pats.len();
        self.covers_all(patterns.iter().map(|&pattern| [Some(pattern)].into()).collect(), &mut fuel)
    }

    fn covers_all(&self, mut rows: Vec<Row>, fuel: &mut usize) -> bool {
        if rows.first().is_none_or(Row::is_empty) {
            return !rows.is_empty();
        }
        let (mut wildcard_rows, mut ty) = (Vec::new(), None);
        let mut groups = Vec::<(Values, Vec<Row>)>::new();
        let mut group_indices = FxHashMap::default();
        while let Some(mut row) = rows.pop() {
            let Some(remaining) = fuel.checked_sub(1) else { return false };
            *fuel = remaining;
            let Some(head) = row.pop().flatten().filter(|&it| !self.is_trivially_irrefutable(it))
            else {
                wildcard_rows.push(row);
                continue;
            };
            let kind = &self.typed.body[head].kind;
            if let PatKind::Or(_) | PatKind::Ref(..) | PatKind::Binding { .. } = kind {
                let with_head = |pattern| row.iter().copied().chain([Some(pattern)]).collect();
                rows.extend(kind.subpatterns().into_iter().map(with_head));
            } else if let Some(values @ (start, end)) = self.specialize(head, &mut row) {
                ty = Some(self.typed.results.pat_types[head.index()]);
                let key = (start.as_finite_uint(), end.as_finite_uint());
                let index = *group_indices.entry(key).or_insert(groups.len());
                groups.extend((index == groups.len()).then(|| (values, Vec::new())));
                groups[index].1.push(row);
            }
        }
        ensure_sufficient_stack(|| {
            self.covers_all(wildcard_rows, fuel) || {
                groups.retain_mut(|(_, rows)| self.covers_all(std::mem::take(rows), fuel));
                groups.sort_unstable_by_key(|group| group.0);
                ty.and_then(|ty| self.all_values(ty)).is_some_and(|required| {
                    required
                        .into_iter()
                        .all(|range| contains_all(groups.iter().map(|it| it.0), range))
                })
            }
        })
    }

    /// Appends the fields of `pattern` to `row`, and returns the values of its constructor.
    fn specialize(&self, pattern: PatId, row: &mut Row) -> Option<Values> {
        let (typed, db) = (self.typed, self.typed.db);
        let ty = typed.results.pat_types[pattern.index()];
        let to_values = |range: IntRange| (range.lo, range.hi);
        let (declared, index) = match (&typed.body[pattern].kind, db[ty]) {
            (&PatKind::Literal(literal), TyKind::Bool) => {
                return typed.evaluate_expr(literal).map(single_value);
            }
            (&PatKind::Literal(literal), _) => {
                let value = Some(typed.evaluate_expr(literal)?);
                return Domain::from_ty(db, ty)?.range(value, value, true).map(to_values);
            }
            (&PatKind::Range { start, end, is_inclusive }, _) => {
                let [start, end] = [start, end]
                    .map(|it| it.map_or(Some(None), |it| typed.evaluate_expr(it).map(Some)));
                return Domain::from_ty(db, ty)?.range(start?, end?, is_inclusive).map(to_values);
            }
            (PatKind::Tuple { .. }, TyKind::Tuple(_)) => (&[][..], 0),
            _ => {
                let def = typed.results.callees.get(&Node::Pat(pattern))?.def;
                let index = if let ItemKind::Variant(index) = db[def].kind { index } else { 0 };
                (&db.variant(def)?.1.fields[..], index)
            }
        };
        let field_count =
            if let TyKind::Tuple(types) = db[ty] { db[types].len() } else { declared.len() };
        let start = row.len();
        row.resize(start + field_count, None);
        match typed.body[pattern].kind {
            PatKind::Tuple { ref fields, rest } | PatKind::TupleStruct { ref fields, rest, .. } => {
                for (&field, index) in
                    fields.iter().zip(field_indices(fields.len(), rest, field_count))
                {
                    *row.get_mut(start + index)? = Some(field);
                }
            }
            PatKind::Struct { ref fields, .. } => {
                for field in fields {
                    row[start + declared.iter().position(|it| it.name == field.name)?] =
                        Some(field.value);
                }
            }
            _ => {}
        }
        row[start..].reverse();
        Some(single_value(index.into()))
    }

    /// The values of all constructors of `ty`. `None` if it has others that cannot be named.
    fn all_values(&self, ty: Ty) -> Option<SmallVec<Values, 2>> {
        let db = self.typed.db;
        let count = match db[ty] {
            TyKind::Bool => 2,
            TyKind::Tuple(_) => 1,
            TyKind::Adt(def, _) => self.variant_count(def)?,
            _ => {
                let (first, second) = Domain::from_ty(db, ty)?.valid_ranges();
                return Some([first].into_iter().chain(second).map(|it| (it.lo, it.hi)).collect());
            }
        };
        Some([(single_value(0).0, single_value(count as u128).0)].into())
    }
}

fn single_value(value: u128) -> Values {
    (MaybeInfiniteInt::new_finite_uint(value), MaybeInfiniteInt::new_finite_uint(value + 1))
}

/// Whether the ascending half-open `ranges` leave no gap from `start` to `end`.
fn contains_all(ranges: impl Iterator<Item = Values>, (start, end): Values) -> bool {
    ranges.fold(
        start,
        |reached, (low, high)| if low <= reached { reached.max(high) } else { reached },
    ) >= end
}
