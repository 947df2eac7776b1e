//! Compares the query cache with unmemoized evaluation, on random dependency graphs.

use std::collections::BTreeSet;

use core_ir::{CrateId, DefId};

use super::{Cycle, QueryCache, QueryKey, QueryStacks};

const NODE_COUNT: usize = 9;

/// The value of a node, or the members of the cycle on which it depends.
type Outcome = Result<u64, BTreeSet<usize>>;

struct Graph {
    edges: Vec<Vec<usize>>,
    stacks: QueryStacks,
    cache: QueryCache<u64>,
}

impl Graph {
    fn generate(rng: &mut fastrand::Rng) -> Self {
        let generate_edges = |_| (0..rng.usize(..3)).map(|_| rng.usize(..NODE_COUNT)).collect();
        let edges = (0..NODE_COUNT).map(generate_edges).collect();
        Self { edges, stacks: QueryStacks::default(), cache: QueryCache::default() }
    }

    /// Continues after a failed dependency, as type inference does.
    fn query_node(&self, node: usize) -> Result<u64, Cycle> {
        let key = QueryKey::Typeck(DefId::new(CrateId::from_index(0), node));
        self.cache.get_or_compute(&self.stacks, key, || {
            let values = self.edges[node].iter().map(|&next| self.query_node(next).unwrap_or(0));
            node as u64 + values.sum::<u64>()
        })
    }

    fn evaluate_directly(&self, node: usize, path: &[usize]) -> Outcome {
        if let Some(start) = path.iter().position(|&it| it == node) {
            return Err(path[start..].iter().copied().collect());
        }
        let path = [path, &[node]].concat();
        let values = self.edges[node].iter().map(|&next| self.evaluate_directly(next, &path));
        Ok(node as u64 + values.sum::<Outcome>()?)
    }

    fn assert_outcomes(&self, mut rng: fastrand::Rng) {
        let mut nodes = Vec::from_iter(0..NODE_COUNT);
        rng.shuffle(&mut nodes);
        for node in nodes {
            let outcome = self.query_node(node).map_err(|cycle| collect_members(&cycle));
            assert_eq!(outcome, self.evaluate_directly(node, &[]), "{node} in {:?}", self.edges);
        }
    }
}

fn collect_members(cycle: &Cycle) -> BTreeSet<usize> {
    cycle.0.iter().map(|key| key.def().index()).collect()
}

#[test]
fn results_depend_on_neither_order_nor_threads() {
    let mut rng = fastrand::Rng::with_seed(1);
    for thread_count in [1, 3].repeat(200) {
        let graph = &Graph::generate(&mut rng);
        std::thread::scope(|scope| {
            for rng in std::iter::repeat_with(|| rng.fork()).take(thread_count) {
                scope.spawn(move || graph.assert_outcomes(rng));
            }
        });
        assert!(graph.stacks.0.lock().is_empty());
    }
}
