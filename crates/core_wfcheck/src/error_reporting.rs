//! Reports unsatisfied goals as diagnostics, with rustc's error codes and the root cause.

use core_explain::{CauseChain, CauseKind, RenderOptions, find_root_causes};
use core_ir::{
    ClosureArgsParts, CoroutineArgsParts, CrateId, Db, DefId, Diagnostic, GenericArg, LangItem,
    PathStyle, Predicate, PredicateKind, PrintOptions, Region, Span, TraitRef, Ty, TyKind,
    TypeFlags, TypeFoldable, UnsatisfiedGoal, sym,
};
use core_solve::{FulfillmentErrorKind, GoalSource, InferCtxt};

pub fn unsatisfied_goal_error(
    infer: &mut InferCtxt<'_>,
    goal: Predicate,
    kind: FulfillmentErrorKind,
    span: Span,
) -> Diagnostic {
    let db = infer.db;
    let not_general_enough_code =
        matches!(db[goal], PredicateKind::Projection(..)).then_some("E0308");
    if kind == FulfillmentErrorKind::NotGeneralEnough {
        let message =
            format!("`{}` holds for some lifetimes, but not for all", db.print_short(goal));
        return Diagnostic {
            code: not_general_enough_code,
            ..Diagnostic::without_code(message, span)
        };
    }
    let Some((cause, diagnostic)) = find_root_cause(infer, goal, span) else {
        return Diagnostic::new("E0277", format!("`{}` does not hold", db.print_short(goal)), span);
    };
    let is_param = |ty: Ty| db.as_param(ty.into()).is_some();
    let code = match (&cause.kind, db[cause.leaf_goal()]) {
        _ if is_future_not_send_error(infer, &cause, span) => None,
        (CauseKind::ProjectionMismatch { .. }, _) => Some("E0271"),
        (CauseKind::NotDynCompatible(..), _) => Some("E0038"),
        // rustc rejects a where-clause candidate that is not general enough, but selects such an
        // impl and reports a region error later.
        (CauseKind::NotGeneralEnough, _)
            if !cause.leaf_goal().self_ty(db).is_some_and(is_param) =>
        {
            not_general_enough_code
        }
        (_, PredicateKind::Trait(bound)) => Some(unsatisfied_trait_error_code(db, bound)),
        (_, PredicateKind::Projection(alias, _)) if db.trait_of(alias.def).is_some() => {
            Some(unsatisfied_trait_error_code(db, alias.trait_ref(db)))
        }
        _ => Some("E0277"),
    };
    add_obligation_notes(db, Diagnostic { code, ..diagnostic }, goal, &cause)
}

pub fn overflow_error(infer: &mut InferCtxt<'_>, goal: Predicate, span: Span) -> Diagnostic {
    let diagnostic = Diagnostic::new(
        "E0275",
        format!("overflow evaluating `{}`", infer.db.print_short(goal)),
        span,
    );
    match find_root_cause(infer, goal, span) {
        Some((_, Diagnostic { message, unsatisfied_goal, .. })) => {
            Diagnostic { unsatisfied_goal, ..diagnostic }.with_note(message, None)
        }
        None => diagnostic,
    }
}

/// The error code depends on the innermost ambiguous goal.
pub fn ambiguity_error(infer: &mut InferCtxt<'_>, goal: Predicate, span: Span) -> Diagnostic {
    let db = infer.db;
    let innermost = find_root_cause(infer, goal, span).map_or(goal, |(cause, _)| cause.leaf_goal());
    let code = if innermost.as_trait(db).is_some() { "E0283" } else { "E0284" };
    Diagnostic::new(
        code,
        format!("type annotations needed: cannot satisfy `{}`", db.print_short(goal)),
        span,
    )
}

/// The message for a type mismatch. It uses full paths if `expected` and `found` print the same.
pub fn type_mismatch_message(db: &Db, expected: Ty, found: Ty) -> String {
    let paths = if db.print_short(expected) == db.print_short(found) {
        PathStyle::Full
    } else {
        PathStyle::Name
    };
    let [expected, found] =
        [expected, found].map(|ty| db.print(ty, PrintOptions { paths, ..PrintOptions::SHORT }));
    format!("mismatched types: expected `{expected}`, found `{found}`")
}

/// The error code for a type parameter that may not outlive `short`.
pub fn param_outlives_error_code(db: &Db, short: Region) -> &'static str {
    match db.as_param(short.into()) {
        _ if short == Region::STATIC => "E0310",
        Some(named) if named.name == sym::elided_lifetime => "E0311",
        _ => "E0309",
    }
}

/// Whether rustc reports `cause` with its "future cannot be sent between threads" error, which has
/// no code. That applies to `Send` and `Sync` if the innermost coroutine is in the local crate, and
/// the failing type is that of a saved local or a capture, as written in the coroutine's own body.
/// rustc looks through the first tuple.
fn is_future_not_send_error(infer: &InferCtxt<'_>, cause: &CauseChain, span: Span) -> bool {
    let db = infer.db;
    let is_send_or_sync = |def: DefId| matches!(&db[db[def].name], "Send" | "Sync");
    if !cause.leaf_goal().def_id(db).is_some_and(is_send_or_sync) {
        return false;
    }
    let mut enclosing_types = cause.path.iter().rev().filter_map(|link| link.goal.self_ty(db));
    let (Some(mut failing_ty), mut has_seen_tuple) = (enclosing_types.next(), false) else {
        return false;
    };
    for ty in enclosing_types {
        match db[ty] {
            TyKind::Coroutine(id, args) if id.owner.krate() == span.file.krate() => {
                let bodies = infer.solver.bodies.as_ref();
                let saved = bodies.and_then(|it| it.coroutine_witness(db, id).ok());
                let captured = match db[CoroutineArgsParts::from_args(db, args).tupled_upvars] {
                    TyKind::Tuple(types) => &db[types][..],
                    _ => &[],
                };
                let identity_args = db.erase_regions(db.identity_args(id.owner));
                let captured = captured
                    .iter()
                    .filter(|_| db[db.erase_regions(args)].starts_with(&db[identity_args]));
                let erase = |ty: Ty| db.erase_all_regions(db.unnormalize(ty));
                let saved = saved.as_deref().unwrap_or_default().iter().map(|(ty, _)| ty);
                let mut values = saved.chain(captured);
                return values.any(|&value| erase(value) == erase(failing_ty));
            }
            TyKind::Coroutine(..) => break,
            TyKind::Tuple(_) if !std::mem::replace(&mut has_seen_tuple, true) => {}
            _ => failing_ty = ty,
        }
    }
    false
}

/// The first root cause of `goal`, and an error at `span` whose message is its summary.
fn find_root_cause(
    infer: &mut InferCtxt<'_>,
    goal: Predicate,
    span: Span,
) -> Option<(CauseChain, Diagnostic)> {
    let (db, editable_crates) = (infer.db, [span.file.krate()]);
    let options = render_options(&editable_crates);
    let cause = find_root_causes(infer, goal, options).into_iter().next()?;
    let (summary, path_ranges) = cause.summary_with_path_ranges(db, options);
    let unsatisfied_goal = Some(Box::new(UnsatisfiedGoal {
        assumptions: db.list(infer.env.clauses(db)),
        goal: infer.table.resolve(db, goal),
        root_cause: cause.leaf_goal(),
    }));
    Some((
        cause,
        Diagnostic { path_ranges, unsatisfied_goal, ..Diagnostic::without_code(summary, span) },
    ))
}

fn render_options(editable_crates: &[CrateId; 1]) -> RenderOptions<'_> {
    RenderOptions {
        editable_crates,
        local_crate: Some(editable_crates[0]),
        ..RenderOptions::default()
    }
}

/// Adds notes from `on_unimplemented`, for the value that is held across an `.await`, for `goal` if the root cause is nested
/// in it, and for the bound nearest to the root cause.
fn add_obligation_notes(
    db: &Db,
    mut diagnostic: Diagnostic,
    goal: Predicate,
    cause: &CauseChain,
) -> Diagnostic {
    let editable_crates = [diagnostic.span.file.krate()];
    let options = render_options(&editable_crates);
    for note in cause.on_unimplemented_notes(db, options) {
        diagnostic = diagnostic.with_note(note, None);
    }
    if let Some(saved) = cause.saved_local(options) {
        let value = saved.describe(db);
        diagnostic = (diagnostic.with_note(format!("{value} is created here"), Some(saved.span)))
            .with_note("and is held across this `.await`", Some(saved.await_span));
    }
    if cause.path.len() > 2 {
        diagnostic = diagnostic.with_note(format!("required for `{}`", db.print_short(goal)), None);
    }
    let bound = cause.path.iter().rev().find_map(|link| match link.source {
        GoalSource::WhereClause(def, span) => Some((def, span)),
        _ => None,
    });
    match bound {
        Some((def, span)) => diagnostic
            .with_note(format!("required by a bound of `{}`", db.print_short(def)), Some(span)),
        None => diagnostic,
    }
}

/// The error code for an unsatisfied trait `bound`. A function or a closure that does not implement
/// an `Fn*` trait has a separate code for each kind of mismatch.
fn unsatisfied_trait_error_code(db: &Db, bound: TraitRef) -> &'static str {
    use LangItem::*;
    let is_fn_trait = matches!(
        db[bound.def].lang_item,
        Some(Fn | FnMut | FnOnce | AsyncFn | AsyncFnMut | AsyncFnOnce)
    );
    let expected = db[bound.args].get(1).and_then(|arg| arg.as_ty()).map(|ty| db[ty]);
    let (true, Some(TyKind::Tuple(expected))) = (is_fn_trait, expected) else { return "E0277" };
    let (callee, is_closure) = match db[bound.self_ty(db)] {
        TyKind::Closure(_, args) => (ClosureArgsParts::from_args(db, args).signature, true),
        _ => (bound.self_ty(db), false),
    };
    let signature = match db[callee] {
        TyKind::FnDef(def, args) => {
            db.signature_of(def).map(|signature| db.instantiate(signature, &db[args]))
        }
        TyKind::FnPtr(signature) => Some(signature),
        _ => None,
    };
    let Some(signature) = signature.filter(|it| it.skip_binder().safety == core_ir::Safety::Safe)
    else {
        return "E0277";
    };
    let erase = |types: &[Ty]| db.erase_all_regions(db.tuple(types));
    let (formal_inputs, actual_inputs) =
        (erase(signature.skip_binder().inputs(db)), erase(&db[expected]));
    let is_callee = |arg: GenericArg| match (arg.as_ty().map(|ty| db[ty]), db[bound.self_ty(db)]) {
        (Some(TyKind::Closure(a, _)), TyKind::Closure(b, _)) => a == b,
        _ => false,
    };
    if signature.skip_binder().inputs(db).len() != db[expected].len() {
        "E0593"
    } else if is_closure && db.any(actual_inputs, TypeFlags::CLOSURE, is_callee) {
        "E0644"
    } else if formal_inputs != actual_inputs
        && !(formal_inputs, actual_inputs).has_flags(db, TypeFlags::ALIAS)
    {
        "E0631"
    } else if is_closure {
        "E0525"
    } else {
        "E0277"
    }
}
