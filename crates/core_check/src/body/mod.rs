//! Type checking and inference for one body.
//!
//! `FnCtxt` makes one pass in source order, passing an `Expectation` down and a type up.
//! Obligations stay pending in a fulfillment context until their inference variables are resolved.
//! The remaining phases then run in rustc's order: fallback, casts, upvar analysis, hidden types
//! and writeback.
//!
//! Regions are erased throughout, so bodies share the solver's cache.
//!
//! # Fast paths
//!
//! Caches and fast paths must not change any result. `FnCtxt::use_fast_paths` disables them, and
//! the `fast_paths` suite compares the results with and without them.

mod ambiguity;
mod autoderef;
mod call;
mod capture;
mod cast;
mod check;
mod closure;
mod coerce;
mod coerce_many;
mod control_flow;
mod deferred;
mod demand;
mod desugar;
mod enum_info;
mod error_span;
mod expectation;
mod expr;
mod fallback;
mod fn_ctxt;
mod fulfillment_errors;
mod late_checks;
mod method;
mod opaque_types;
mod operator;
mod pat;
mod path;
mod place;
mod struct_expr;
mod suggest;
mod typeck_results;
mod unsize;
mod user_types;
mod writeback;

use core_ir::body::{Body, ExprId};
use core_ir::{Const, Db, Predicate, Span, Ty};
pub(crate) use core_solve::DefiningScope;
use core_solve::{FulfillmentCtxt, InferCtxt, InferenceTable, Solver};

use self::coerce_many::CoerceMany;
pub(crate) use self::enum_info::EnumCache;
use self::expectation::Expectation;
use self::fn_ctxt::FnCtxt;
use self::method::MethodCache;
pub use self::pat::field_indices;
pub use self::typeck_results::{
    Adjust, Adjustment, Callee, Capture, CaptureProjection, Node, Overloaded, TypeckResults,
};

/// The per-thread caches and allocations that the bodies of a crate share.
#[derive(Default)]
pub(crate) struct BodyCache {
    methods: MethodCache,
    enums: EnumCache,
    table: Box<InferenceTable>,
}

impl BodyCache {
    pub(crate) fn new(enums: EnumCache) -> Self {
        Self { enums, ..Self::default() }
    }
}

/// The control flow state at the expression being checked.
struct FlowState {
    /// Whether the expression is unreachable or diverges.
    diverges: bool,
    /// The enclosing loops and labelled blocks.
    enclosing_breakables: Vec<BreakableCtxt>,
    /// The return values of the innermost function, closure or `async` block.
    return_coercion: Option<CoerceMany>,
    /// The number of enclosing closures and `async` blocks.
    closure_depth: u32,
}

struct BreakableCtxt {
    target: ExprId,
    /// `None` for `while` and `for`, which have no value.
    coerce: Option<CoerceMany>,
    may_break: bool,
}

/// The work that is deferred until the whole body has been visited.
#[derive(Default)]
struct DeferredChecks {
    /// The types of literals without a suffix.
    numeric_vars: Vec<Ty>,
    /// The variables that `!` was coerced to.
    diverging_vars: Vec<Ty>,
    /// The paths to function items that are not called directly.
    fn_item_values: Vec<ExprId>,
    casts: Vec<cast::CastCheck>,
    /// The element type and the length of each `[element; length]` that may require `Copy`.
    repeat_exprs: Vec<(Ty, Const, Span)>,
    /// The closures that were coerced to function pointers, and so must not capture.
    closure_fn_ptr_coercions: Vec<(Ty, Span)>,
    /// The ill-formed return type annotations of closures, which are errors only if an expression
    /// has that type.
    ill_formed_return_tys: Vec<(Ty, Span)>,
    /// The span and the goal of each failed obligation that has been reported.
    reported_failures: Vec<(Span, Predicate)>,
}

/// Infers the types of `body`.
pub(crate) fn typeck_body(
    db: &Db,
    solver: &mut Solver,
    cache: &mut BodyCache,
    body: &Body,
    scope: DefiningScope<'_>,
    rules: crate::TaitRules,
) -> TypeckResults {
    let use_fast_paths = solver.limits().use_fast_paths;
    if !use_fast_paths {
        *cache = BodyCache::default();
    }
    let env = solver.body_param_env(db, body.owner, scope);
    let mut table = std::mem::take(&mut cache.table);
    table.reset(body.infer_var_spans.len());
    let infer = InferCtxt::new(db, solver, table, env);
    let mut fcx = FnCtxt {
        db,
        body,
        cache,
        fulfillment_cx: FulfillmentCtxt::new(&infer),
        infcx: infer,
        results: TypeckResults::for_body(body),
        is_declared: vec![false; body.locals.len()],
        allows_unconstrained_aliases: rules != crate::TaitRules::Attribute,
        use_fast_paths,
        flow: FlowState {
            diverges: false,
            enclosing_breakables: Vec::new(),
            return_coercion: None,
            closure_depth: 0,
        },
        deferred: DeferredChecks::default(),
    };
    fcx.check_body(scope);
    fcx.finish_inference();
    fcx.downgrade_unreliable_errors();
    fcx.cache.table = fcx.infcx.table;
    fcx.results
}
