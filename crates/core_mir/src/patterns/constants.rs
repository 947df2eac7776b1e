//! Evaluates the constants in patterns.

use core_check::{Callee, Node, TypeckResults};
use core_ir::body::{Body, PatId, PatKind};
use core_ir::{Diagnostic, ItemKind, Span, ValTree, ValTreeKind};
use core_solve::PatternResult;
use rustc_hash::FxHashMap;

use crate::TypeQueries;

/// The values of the constant patterns and range endpoints of one body, where they are known.
pub(super) type PatternConsts = FxHashMap<Node, ValTree>;

impl TypeQueries<'_> {
    /// The value of the constant `callee`, which is used as a pattern at `span`.
    pub fn const_pattern(&self, Callee { def, args }: Callee, span: Span) -> PatternResult {
        let db = self.db;
        match (&db[def].kind, &self.solver.bodies) {
            // An impl may override the default of a trait's constant.
            (&ItemKind::Const(core_ir::Constant { ty, value: Some(bits) }), _)
                if db.trait_of(def).is_none() =>
            {
                Ok(ValTree { ty, kind: ValTreeKind::Leaf(bits) })
            }
            (_, Some(bodies)) => bodies.const_pattern(db, self.owner, (def, args), span),
            (_, None) => Err(None),
        }
    }
}

/// Evaluates each constant in the patterns of `body`, and reports those that are not valid there.
pub(super) fn evaluate_pattern_consts(
    types: &TypeQueries<'_>,
    body: &Body,
    results: &TypeckResults,
    diagnostics: &mut Vec<Diagnostic>,
) -> PatternConsts {
    let paths = (0..).map(PatId).zip(&body.pats).flat_map(|(id, pat)| match pat.kind {
        PatKind::Path(_) => [Some(Node::Pat(id)), None],
        PatKind::Range { start, end, .. } => [start, end].map(|it| it.map(Node::Expr)),
        _ => [None, None],
    });
    let evaluate = |node: Node| {
        let is_const = |callee: &&Callee| matches!(types.db[callee.def].kind, ItemKind::Const(_));
        let value =
            types.const_pattern(*results.callees.get(&node).filter(is_const)?, node.span(body));
        Some((node, value.map_err(|error| diagnostics.extend(error.map(|it| *it))).ok()?))
    };
    paths.flatten().filter_map(evaluate).collect()
}
