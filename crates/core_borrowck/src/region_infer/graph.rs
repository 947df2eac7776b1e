//! Searches the constraint graph backwards, from a region to those that must outlive it.

use crate::constraints::{OutlivesConstraint, RegionConstraints, RegionVid};

pub(super) struct ReverseGraph<'a> {
    constraints: &'a RegionConstraints,
    /// For each region, the head of a linked list of the constraints whose `sub` it is.
    first_edges: Vec<Option<u32>>,
    next_edges: Vec<Option<u32>>,
    /// For each region that the last search reached, the constraint that it followed to get there.
    reached_by: Vec<Option<u32>>,
    /// The start of the last search, then the regions that it reached.
    reached: Vec<RegionVid>,
}

impl<'a> ReverseGraph<'a> {
    pub(super) fn new(constraints: &'a RegionConstraints) -> Self {
        let mut first_edges = vec![None; constraints.region_count];
        let mut next_edges = vec![None; constraints.outlives.len()];
        for (index, constraint) in constraints.outlives.iter().enumerate().rev() {
            next_edges[index] = first_edges[constraint.sub.index()].replace(index as u32);
        }
        let reached_by = vec![None; constraints.region_count];
        Self { constraints, first_edges, next_edges, reached_by, reached: Vec::new() }
    }

    /// Finds the regions that must outlive `start`, breadth first, in time proportional to their
    /// constraints. It does not continue past a universal region, which has its own search.
    pub(super) fn search_from(&mut self, start: RegionVid) {
        self.reached.drain(..).for_each(|region| self.reached_by[region.index()] = None);
        self.reached.push(start);
        let mut next = 0;
        while let Some(&region) = self.reached.get(next) {
            next += 1;
            let is_expanded = region == start || !self.constraints.is_universal(region);
            let mut edge = self.first_edges[region.index()].filter(|_| is_expanded);
            while let Some(index) = edge {
                let sup = self.constraints.outlives[index as usize].sup;
                if sup != start && self.reached_by[sup.index()].is_none() {
                    self.reached_by[sup.index()] = edge;
                    self.reached.push(sup);
                }
                edge = self.next_edges[index as usize];
            }
        }
    }

    /// The start of the last search, then the regions that must outlive it.
    pub(super) fn reached_regions(&self) -> impl Iterator<Item = RegionVid> {
        self.reached.iter().copied()
    }

    pub(super) fn reached_universal_regions(&self) -> impl Iterator<Item = RegionVid> {
        self.reached_regions().filter(|&region| self.constraints.is_universal(region))
    }

    /// A shortest path from `region` to the start of the last search.
    pub(super) fn build_path(&self, region: RegionVid) -> Vec<OutlivesConstraint> {
        let follow = |region: RegionVid| {
            Some(self.constraints.outlives[self.reached_by[region.index()]? as usize])
        };
        std::iter::successors(follow(region), |constraint| follow(constraint.sub)).collect()
    }
}
