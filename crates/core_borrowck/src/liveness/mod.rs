//! Computes the points at which a region is live, on demand.
//!
//! ```text
//! 0: _1: &'a u8 = &'r x      // 'r: 'a
//! 1: _2: Guard<'b> = Guard(move _1)      // 'a: 'b
//! 2: x = 1
//! 3: drop(_2)
//! ```
//!
//! `_1` is used at 1, so `'a` is live on entry to {1}. `_2` is dropped at 3 and its destructor may
//! access `'b`, which is live on entry to {2, 3}. The value of `'r` is the union over the regions
//! that it outlives, {1, 2, 3}, so the borrow of `x` is still live at the assignment.
//!
//! Regions that outlive each other have one value, which is computed when Tarjan's algorithm
//! completes their strongly connected component.

mod live_regions;
mod local_use_map;
mod points;

use std::ops::Range;
use std::rc::Rc;

use core_ir::mir::{Body, ItemMir, Local};
use core_ir::{Db, DefId};
use core_mir::TypeQueries;
use smallvec::SmallVec;

use self::live_regions::{compute_drop_regions, visit_use_regions};
pub(crate) use self::local_use_map::LocalUseMap;
pub(crate) use self::points::{IntervalSet, PointGraph, PointIndex};
use crate::constraints::{OutlivesConstraint, RegionConstraints, RegionVid};

/// The points of a region: the union of at most two sets. The larger is shared, so that a thousand
/// borrows that flow into one vector do not each copy its live ranges.
#[derive(Clone, Default)]
pub(crate) struct RegionValue {
    sets: SmallVec<Rc<IntervalSet>, 2>,
    /// Whether the region outlives a universal region, and so contains every point.
    pub(crate) is_universal: bool,
}

impl RegionValue {
    pub(crate) fn sets(&self) -> impl Iterator<Item = &IntervalSet> {
        self.sets.iter().map(|set| &**set)
    }

    /// The first point of `range` that is not in the region.
    pub(crate) fn find_first_missing(&self, range: Range<PointIndex>) -> Option<PointIndex> {
        let mut point = range.start;
        while point < range.end {
            match self.sets().find_map(|set| set.find_range_end(point)) {
                Some(end) => point = end,
                None => return Some(point),
            }
        }
        None
    }

    fn from_sets(mut sets: Vec<Rc<IntervalSet>>) -> Self {
        sets.retain(|set| !set.ranges().is_empty());
        sets.sort_unstable_by_key(|set| (set.ranges().len(), Rc::as_ptr(set)));
        sets.dedup_by(|left, right| Rc::ptr_eq(left, right));
        if sets.len() > 2 {
            let smaller = sets.drain(..sets.len() - 1).collect::<Vec<_>>();
            sets.push(Rc::new(smaller.iter().flat_map(|set| set.ranges()).cloned().collect()));
        }
        Self { sets: sets.into_iter().collect(), is_universal: false }
    }
}

/// How a local keeps a region live.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum LaterUseKind {
    Use,
    Drop,
}

#[derive(Clone, Default)]
struct RegionData {
    /// The constraints whose `sup` is the region, as indices into `RegionConstraints::outlives`.
    outgoing: SmallVec<u32, 2>,
    /// The locals whose types have the region.
    locals: SmallVec<Local, 1>,
    /// The points at which the region is live although no local has it.
    points: SmallVec<PointIndex, 1>,
    /// The position on the stack of Tarjan's algorithm, once the region has been visited.
    stack_index: Option<u32>,
    value: Option<RegionValue>,
}

#[derive(Clone, Default)]
struct LocalLiveness {
    use_live: Option<Rc<IntervalSet>>,
    drop_live: Option<Rc<IntervalSet>>,
    drop_regions: Option<Vec<RegionVid>>,
}

pub(crate) struct Liveness<'a> {
    pub(crate) graph: PointGraph,
    pub(crate) use_map: LocalUseMap,
    mir: &'a ItemMir,
    constraints: &'a RegionConstraints,
    regions: Vec<RegionData>,
    locals: Vec<LocalLiveness>,
}

impl<'a> Liveness<'a> {
    pub(crate) fn new(
        db: &Db,
        mir: &'a ItemMir,
        body: &Body,
        constraints: &'a RegionConstraints,
    ) -> Self {
        let graph = PointGraph::new(body);
        let mut regions = vec![RegionData::default(); constraints.region_count];
        let all_points = Rc::new(IntervalSet::from_iter(Some(0..graph.point_count())));
        for region in &mut regions[..constraints.universal_count] {
            region.value =
                Some(RegionValue { sets: [all_points.clone()].into(), is_universal: true });
        }
        for (index, constraint) in (0..).zip(&constraints.outlives) {
            regions[constraint.sup.index()].outgoing.push(index);
        }
        for &(region, location) in &constraints.live_regions {
            regions[region.index()].points.push(graph.to_point(location));
        }
        record_local_regions(db, body.owner, constraints, &mut regions);
        let locals = vec![LocalLiveness::default(); body.local_decls.len()];
        Self { graph, use_map: LocalUseMap::new(body), mir, constraints, regions, locals }
    }

    /// The constraints `region: _`.
    pub(crate) fn outgoing_constraints(
        &self,
        region: RegionVid,
    ) -> impl Iterator<Item = &'a OutlivesConstraint> {
        let outlives = &self.constraints.outlives;
        self.regions[region.index()].outgoing.iter().map(move |&index| &outlives[index as usize])
    }

    /// The points at which `root`, or a region that it outlives, is live.
    pub(crate) fn compute_region_value(
        &mut self,
        types: &mut TypeQueries<'_>,
        root: RegionVid,
    ) -> RegionValue {
        /// A region that is being visited, with the lowest stack index that it reaches.
        struct Frame {
            region: RegionVid,
            next_edge: usize,
            low_link: u32,
        }
        let (mut frames, mut stack) = (Vec::<Frame>::new(), Vec::new());
        let mut next = Some(root);
        loop {
            if let Some(region) = next.take()
                && let data = &mut self.regions[region.index()]
                && data.value.is_none()
            {
                match (data.stack_index, frames.last_mut()) {
                    (Some(index), Some(parent)) => parent.low_link = parent.low_link.min(index),
                    _ => {
                        data.stack_index = Some(stack.len() as u32);
                        frames.push(Frame { region, next_edge: 0, low_link: stack.len() as u32 });
                        stack.push(region);
                    }
                }
            }
            let Some(frame) = frames.last_mut() else { break };
            let (data, low_link) = (&self.regions[frame.region.index()], frame.low_link);
            if let Some(&edge) = data.outgoing.get(frame.next_edge) {
                frame.next_edge += 1;
                next = Some(self.constraints.outlives[edge as usize].sub);
                continue;
            }
            frames.pop();
            if data.stack_index == Some(low_link) {
                self.complete_component(types, &stack[low_link as usize..]);
                stack.truncate(low_link as usize);
            } else if let Some(parent) = frames.last_mut() {
                parent.low_link = parent.low_link.min(low_link);
            }
        }
        self.regions[root.index()].value.clone().unwrap_or_default()
    }

    /// Stores the value of the strongly connected component `members`, whose successors have one.
    fn complete_component(&mut self, types: &mut TypeQueries<'_>, members: &[RegionVid]) {
        let successors = members.iter().flat_map(|&member| self.outgoing_constraints(member));
        let values: SmallVec<&RegionValue, 4> =
            successors.filter_map(|edge| self.regions[edge.sub.index()].value.as_ref()).collect();
        let universal = values.iter().find(|value| value.is_universal).map(|&value| value.clone());
        let mut sets: Vec<_> =
            values.into_iter().flat_map(|value| value.sets.iter().cloned()).collect();
        let value = universal.unwrap_or_else(|| {
            for &member in members {
                sets.extend(
                    self.compute_live_sets(types, member).into_iter().map(|(_, _, set)| set),
                );
                let points = &self.regions[member.index()].points;
                if !points.is_empty() {
                    sets.push(Rc::new(points.iter().map(|&point| point..point + 1).collect()));
                }
            }
            RegionValue::from_sets(sets)
        });
        for member in members {
            self.regions[member.index()].value = Some(value.clone());
        }
    }

    /// Each local that keeps `region` itself live, with the points at which it does.
    pub(crate) fn compute_live_sets(
        &mut self,
        types: &mut TypeQueries<'_>,
        region: RegionVid,
    ) -> SmallVec<(Local, LaterUseKind, Rc<IntervalSet>), 2> {
        let Self { graph, use_map, mir, constraints, regions, locals } = self;
        let mut sets = SmallVec::new();
        for &local in &regions[region.index()].locals {
            let LocalLiveness { use_live, drop_live, drop_regions } = &mut locals[local.index()];
            let use_live =
                use_live.get_or_insert_with(|| Rc::new(use_map.compute_use_liveness(graph, local)));
            sets.push((local, LaterUseKind::Use, use_live.clone()));
            if !use_map.may_be_dropped(local) {
                continue;
            }
            let ty = constraints.local_types[local.index()];
            if drop_regions
                .get_or_insert_with(|| compute_drop_regions(types, mir, ty))
                .binary_search(&region)
                .is_ok()
            {
                let drop_live = drop_live
                    .get_or_insert_with(|| Rc::new(use_map.compute_drop_liveness(graph, local)));
                sets.push((local, LaterUseKind::Drop, drop_live.clone()));
            }
        }
        sets
    }
}

/// Fills [`RegionData::locals`].
fn record_local_regions(
    db: &Db,
    owner: DefId,
    constraints: &RegionConstraints,
    regions: &mut [RegionData],
) {
    for (index, &ty) in constraints.local_types.iter().enumerate() {
        visit_use_regions(db, owner, ty.into(), &mut |region| {
            let (locals, local) = (&mut regions[region.index()].locals, Local::new(index));
            if !constraints.is_universal(region) && locals.last() != Some(&local) {
                locals.push(local);
            }
        });
    }
}
