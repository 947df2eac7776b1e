//! Cycle detection in dependency graphs.
//!
//! The algorithms used here are linear and iterative, so a long chain cannot overflow the stack.

use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use rustc_hash::FxHashMap;

/// A directed graph with an edge from each node to the nodes that it depends on.
pub struct DependencyGraph<N>(DiGraph<N, ()>);

impl<N: Copy + Eq + Hash> FromIterator<(N, N)> for DependencyGraph<N> {
    fn from_iter<I: IntoIterator<Item = (N, N)>>(edges: I) -> Self {
        let (mut graph, mut indices) = (DiGraph::new(), FxHashMap::default());
        for (source, target) in edges {
            let [source, target] = [source, target]
                .map(|node| *indices.entry(node).or_insert_with(|| graph.add_node(node)));
            graph.add_edge(source, target, ());
        }
        Self(graph)
    }
}

impl<N: Copy> DependencyGraph<N> {
    /// The strongly connected components that contain a cycle.
    pub(crate) fn cyclic_components(&self) -> impl Iterator<Item = Vec<N>> {
        let graph = &self.0;
        kosaraju_scc(graph)
            .into_iter()
            .filter(|nodes| nodes.len() > 1 || graph.contains_edge(nodes[0], nodes[0]))
            .map(|nodes| nodes.into_iter().map(|node| graph[node]).collect())
    }

    /// The nodes that are reachable from themselves.
    pub fn cyclic_nodes(&self) -> impl Iterator<Item = N> {
        self.cyclic_components().flatten()
    }

    /// The target of each back edge of a depth-first search. The search takes its roots in
    /// ascending order, and the edges of a node in the order of their insertion.
    pub fn cycle_heads(&self) -> impl Iterator<Item = N>
    where
        N: Ord,
    {
        let graph = &self.0;
        let mut roots: Vec<NodeIndex> = graph.node_indices().collect();
        roots.sort_unstable_by_key(|&root| graph[root]);
        let mut search = DfsPostOrder::empty(graph);
        let (mut postorder, mut finished_count) = (vec![0; graph.node_count()], 0);
        for root in roots {
            search.move_to(root);
            while let Some(node) = search.next(graph) {
                postorder[node.index()] = finished_count;
                finished_count += 1;
            }
        }
        // Only the target of a back edge does not finish before its source.
        let edges = graph.raw_edges().iter();
        edges
            .filter(move |it| postorder[it.target().index()] >= postorder[it.source().index()])
            .map(|edge| graph[edge.target()])
    }
}

#[cfg(test)]
mod tests {
    use super::DependencyGraph;

    fn find_heads(edges: &[(u32, u32)]) -> Vec<u32> {
        let mut heads: Vec<_> = DependencyGraph::from_iter(edges.to_vec()).cycle_heads().collect();
        heads.sort_unstable();
        heads
    }

    #[test]
    fn cyclic_nodes_exclude_nodes_that_only_reach_a_cycle() {
        let graph = DependencyGraph::from_iter([(0, 1), (1, 2), (2, 1), (2, 3), (4, 4)]);
        let mut nodes: Vec<_> = graph.cyclic_nodes().collect();
        nodes.sort_unstable();
        assert_eq!(nodes, [1, 2, 4]);
    }

    #[test]
    fn cycle_head_is_the_first_node_of_the_cycle_that_is_visited() {
        assert_eq!(find_heads(&[(2, 1), (1, 2)]), [1]);
        assert_eq!(find_heads(&[(0, 2), (0, 1), (1, 2), (2, 1), (3, 3)]), [2, 3]);
        assert_eq!(find_heads(&[(0, 1), (0, 2), (1, 3), (2, 3)]), []);
    }

    #[test]
    fn long_cycle_does_not_overflow_the_stack() {
        const NODE_COUNT: u32 = 200_000;
        let graph: DependencyGraph<_> =
            (0..NODE_COUNT).map(|node| (node, (node + 1) % NODE_COUNT)).collect();
        assert_eq!(graph.cycle_heads().collect::<Vec<_>>(), [0]);
        assert_eq!(graph.cyclic_nodes().count(), NODE_COUNT as usize);
    }
}
