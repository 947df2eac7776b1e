//! The textual scope of `macro_rules!`, which extends from the definition onwards in source order.

use core_ir::{DefId, Symbol};
use rustc_hash::FxHashMap;

/// The `macro_rules!` definitions that precede a source position, as the head of a linked list.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct TextualScope(u32);

impl TextualScope {
    pub(crate) const EMPTY: Self = Self(u32::MAX);
}

/// The storage for all textual scopes of a crate.
pub(crate) struct TextualScopes {
    nodes: Vec<ScopeNode>,
    /// The nodes that define each name, in ascending order.
    nodes_by_name: FxHashMap<Symbol, Vec<u32>>,
    /// Whether `nodes_by_name` is used to skip nodes.
    use_fast_paths: bool,
}

struct ScopeNode {
    /// `None` for the placeholder of a deferred macro call.
    definition: Option<(Symbol, DefId)>,
    previous: TextualScope,
    /// The first node of a run that ends at this one, in which each follows its predecessor in
    /// `nodes`. A run is searched in one step.
    run_start: u32,
}

impl TextualScopes {
    pub(crate) fn new(use_fast_paths: bool) -> Self {
        Self { nodes: Vec::new(), nodes_by_name: FxHashMap::default(), use_fast_paths }
    }

    /// Returns the scope that extends `before` with the macro `def`.
    pub(crate) fn define_macro(
        &mut self,
        before: TextualScope,
        name: Symbol,
        def: DefId,
    ) -> TextualScope {
        let index = self.nodes.len() as u32;
        self.nodes_by_name.entry(name).or_default().push(index);
        let predecessor = self.nodes.last().filter(|_| before.0 == index - 1);
        let run_start = predecessor.map_or(index, |node| node.run_start);
        self.push(ScopeNode { definition: Some((name, def)), previous: before, run_start })
    }

    /// Returns a placeholder for the scope after a macro call whose output is not known yet.
    pub(crate) fn add_placeholder(&mut self, before: TextualScope) -> TextualScope {
        let run_start = self.nodes.len() as u32;
        self.push(ScopeNode { definition: None, previous: before, run_start })
    }

    /// Links the placeholder `reserved` to `after`, the scope at the end of the call's output.
    pub(crate) fn fill_placeholder(&mut self, placeholder: TextualScope, after: TextualScope) {
        self.nodes[placeholder.0 as usize].previous = after;
    }

    /// Whether any scope has a macro called `name`.
    pub(crate) fn is_defined(&self, name: Symbol) -> bool {
        self.nodes_by_name.contains_key(&name)
    }

    pub(crate) fn find(&self, scope: TextualScope, name: Symbol) -> Option<DefId> {
        self.definitions_named(scope, name).next()
    }

    /// The macro that `name` resolves to in `scope`, followed by those that it shadows.
    pub(crate) fn definitions_named(
        &self,
        scope: TextualScope,
        name: Symbol,
    ) -> impl Iterator<Item = DefId> {
        let candidates = self.nodes_by_name.get(&name).map_or(&[][..], Vec::as_slice);
        let mut next = if candidates.is_empty() { TextualScope::EMPTY } else { scope };
        let definitions = std::iter::from_fn(move || {
            loop {
                let node = self.nodes.get(next.0 as usize)?;
                let run_start = if self.use_fast_paths { node.run_start } else { next.0 };
                let earlier = &candidates[..candidates.partition_point(|&index| index <= next.0)];
                let found = earlier.last().copied().filter(|&index| index >= run_start);
                let last_visited = &self.nodes[found.unwrap_or(run_start) as usize];
                next = last_visited.previous;
                if found.is_some() {
                    return last_visited.definition.map(|(_, def)| def);
                }
            }
        });
        definitions.take(candidates.len())
    }

    /// All definitions in `scope`, latest first.
    pub(crate) fn definitions(&self, scope: TextualScope) -> impl Iterator<Item = (Symbol, DefId)> {
        let node = |scope: TextualScope| self.nodes.get(scope.0 as usize);
        std::iter::successors(node(scope), move |last| node(last.previous))
            .filter_map(|node| node.definition)
    }

    fn push(&mut self, node: ScopeNode) -> TextualScope {
        self.nodes.push(node);
        TextualScope(self.nodes.len() as u32 - 1)
    }
}
