//! Numbers the statements and terminators of a body, and traverses ranges of those numbers.

use std::ops::Range;

use core_ir::mir::{BasicBlock, Body, Location};
use smallvec::SmallVec;

/// The index of a [`Location`]. The points of a block are consecutive.
pub(crate) type PointIndex = u32;

/// A set of points, as ascending ranges that neither overlap nor touch.
#[derive(Default, Debug)]
pub(crate) struct IntervalSet(Vec<Range<PointIndex>>);

impl FromIterator<Range<PointIndex>> for IntervalSet {
    fn from_iter<I: IntoIterator<Item = Range<PointIndex>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, previous| {
            let is_merged = next.start <= previous.end;
            if is_merged {
                previous.end = previous.end.max(next.end);
            }
            is_merged
        });
        Self(ranges)
    }
}

impl IntervalSet {
    pub(crate) fn ranges(&self) -> &[Range<PointIndex>] {
        &self.0
    }

    /// The ranges that end after `point`.
    pub(crate) fn ranges_from(&self, point: PointIndex) -> &[Range<PointIndex>] {
        &self.0[self.0.partition_point(|range| range.end <= point)..]
    }

    /// The end of the range that contains `point`.
    pub(crate) fn find_range_end(&self, point: PointIndex) -> Option<PointIndex> {
        self.ranges_from(point).first().filter(|range| range.start <= point).map(|range| range.end)
    }

    pub(crate) fn contains(&self, point: PointIndex) -> bool {
        self.find_range_end(point).is_some()
    }

    pub(crate) fn intersect(&self, other: &Self) -> Self {
        let overlaps = self.0.iter().flat_map(|range| {
            let others = other.ranges_from(range.start).iter();
            let others = others.take_while(|other| other.start < range.end);
            others.map(|other| other.start.max(range.start)..other.end.min(range.end))
        });
        Self(overlaps.collect())
    }
}

/// The control-flow graph over points. Its nodes are maximal sequences of consecutive blocks
/// without a branch or a join, so that a traversal passes a thousand calls in one step.
pub(crate) struct PointGraph {
    block_starts: Vec<PointIndex>,
    nodes: Vec<Node>,
    /// The index into `nodes` of each point.
    node_indices: Vec<u32>,
    /// Identifies the current traversal.
    generation: u32,
}

#[derive(Default)]
struct Node {
    points: Range<PointIndex>,
    /// The first points of the successors.
    successors: SmallVec<PointIndex, 2>,
    /// The last points of the predecessors.
    predecessors: SmallVec<PointIndex, 2>,
    /// The first point of the outermost loop that may contain the node.
    loop_start: Option<PointIndex>,
    /// The last traversal that followed the edges of the node.
    visited_generation: u32,
}

impl PointGraph {
    pub(crate) fn new(body: &Body) -> Self {
        let predecessors = body.compute_predecessors();
        let mut graph = Self {
            block_starts: Vec::new(),
            nodes: Vec::new(),
            node_indices: Vec::new(),
            generation: 0,
        };
        for (block, data) in body.blocks() {
            let start = graph.node_indices.len() as PointIndex;
            let end = start + data.statements.len() as PointIndex + 1;
            let is_continuation = matches!(predecessors[block.index()][..], [previous]
                if previous.index() + 1 == block.index()
                    && body[previous].terminator.kind.successors().count() == 1);
            match graph.nodes.last_mut() {
                Some(node) if is_continuation => node.points.end = end,
                _ => graph.nodes.push(Node { points: start..end, ..Node::default() }),
            }
            graph.block_starts.push(start);
            graph.node_indices.resize(end as usize, graph.nodes.len() as u32 - 1);
        }
        graph.add_edges(body);
        graph.mark_loops();
        graph
    }

    fn add_edges(&mut self, body: &Body) {
        for (block, data) in body.blocks() {
            let source = self.to_point(body.terminator_location(block));
            if self.node_mut(source).points.end == source + 1 {
                for successor in data.terminator.kind.successors() {
                    let target = self.block_starts[successor.index()];
                    self.node_mut(source).successors.push(target);
                    self.node_mut(target).predecessors.push(source);
                }
            }
        }
    }

    fn mark_loops(&mut self) {
        let mut lowest_target = PointIndex::MAX;
        for node in self.nodes.iter_mut().rev() {
            lowest_target = node.successors.iter().copied().fold(lowest_target, PointIndex::min);
            node.loop_start = (lowest_target <= node.points.start).then_some(lowest_target);
        }
        for index in 0..self.nodes.len() {
            if let Some(start) = self.nodes[index].loop_start {
                self.nodes[index].loop_start = self.node_mut(start).loop_start;
            }
        }
    }

    fn node_mut(&mut self, point: PointIndex) -> &mut Node {
        &mut self.nodes[self.node_indices[point as usize] as usize]
    }

    pub(crate) fn point_count(&self) -> PointIndex {
        self.node_indices.len() as PointIndex
    }

    pub(crate) fn to_point(&self, location: Location) -> PointIndex {
        self.block_starts[location.block.index()] + location.statement_index as PointIndex
    }

    pub(crate) fn to_location(&self, point: PointIndex) -> Location {
        let index = self.block_starts.partition_point(|&start| start <= point) - 1;
        let statement_index = (point - self.block_starts[index]) as usize;
        Location { block: BasicBlock::new(index), statement_index }
    }

    /// A lower bound of the points that can follow `point`.
    pub(crate) fn lowest_reachable(&self, point: PointIndex) -> PointIndex {
        self.nodes[self.node_indices[point as usize] as usize].loop_start.unwrap_or(point + 1)
    }

    /// The points that directly follow `point`.
    pub(crate) fn successors(&self, point: PointIndex) -> SmallVec<PointIndex, 2> {
        let node = &self.nodes[self.node_indices[point as usize] as usize];
        if point + 1 < node.points.end { [point + 1].into() } else { node.successors.clone() }
    }

    /// The points that are reachable from the points `pending`. `find_end` receives a range of
    /// points without a branch. If the traversal stops in it, it returns the first excluded point.
    pub(crate) fn traverse_forward(
        &mut self,
        mut pending: Vec<PointIndex>,
        mut find_end: impl FnMut(Range<PointIndex>) -> Option<PointIndex>,
    ) -> IntervalSet {
        self.generation += 1;
        let (generation, mut reached) = (self.generation, Vec::new());
        while let Some(start) = pending.pop() {
            let node = self.node_mut(start);
            let end = find_end(start..node.points.end);
            reached.push(start..end.unwrap_or(node.points.end));
            if end.is_none()
                && std::mem::replace(&mut node.visited_generation, generation) != generation
            {
                pending.extend(&node.successors);
            }
        }
        reached.into_iter().collect()
    }

    /// The points from which one of `targets` is reachable without executing one of the ascending
    /// points `definitions`.
    pub(crate) fn traverse_backward(
        &mut self,
        targets: impl Iterator<Item = PointIndex>,
        definitions: &[PointIndex],
    ) -> IntervalSet {
        self.generation += 1;
        let (generation, mut reached) = (self.generation, Vec::new());
        let mut pending: Vec<_> = targets.collect();
        while let Some(last) = pending.pop() {
            let node = self.node_mut(last);
            let definition = select_points(definitions, node.points.start..last).last();
            reached.push(definition.map_or(node.points.start, |point| point + 1)..last + 1);
            if definition.is_none()
                && std::mem::replace(&mut node.visited_generation, generation) != generation
            {
                let predecessors = node.predecessors.iter();
                pending
                    .extend(predecessors.filter(|point| definitions.binary_search(point).is_err()));
            }
        }
        reached.into_iter().collect()
    }
}

/// The part of the ascending `points` that is in `range`.
pub(crate) fn select_points(points: &[PointIndex], range: Range<PointIndex>) -> &[PointIndex] {
    let points = &points[points.partition_point(|&point| point < range.start)..];
    &points[..points.partition_point(|&point| point < range.end)]
}
