//! Equivalence test: disabling the caches and fast paths changes no result of solving or
//! type checking.

use anyhow::ensure;
use core_check::{Options, TypeckResults};
use core_ir::Edition;
use solver_core::{Context, Input};

use crate::case::Case;
use crate::core_checker::LoadedProgram;
use crate::programs::Program;

/// Checks `program` with and without fast paths. Compares the diagnostics, and the inferred types
/// and resolved items of every body that has no error.
pub(crate) fn check_equivalence(program: &Program) -> anyhow::Result<()> {
    let loaded = LoadedProgram::load(program)?;
    let db = &loaded.db;
    let checkers = [true, false].map(|use_fast_paths| {
        let mut options = Options::default();
        options.limits.use_fast_paths = use_fast_paths;
        loaded.create_checker(options)
    });
    let [fast, slow] = checkers.each_ref().map(|checker| checker.check_all(db).diagnostics);
    ensure!(fast == slow, "with fast paths: {fast:#?}\nwithout fast paths: {slow:#?}");
    for def in db.defs_of(loaded.krate) {
        if let [Some(fast), Some(slow)] =
            checkers.each_ref().map(|checker| checker.typed_body(db, def))
            && fast.diagnostics().next().is_none()
        {
            ensure!(
                has_same_results(&fast.results, &slow.results),
                "the results for `{}` differ",
                db.print_short(def)
            );
        }
    }
    Ok(())
}

/// Adjustments are not compared: without fast paths, an identity coercion may record a step.
fn has_same_results(fast: &TypeckResults, slow: &TypeckResults) -> bool {
    fast.expr_types == slow.expr_types
        && fast.pat_types == slow.pat_types
        && fast.local_types == slow.local_types
        && fast.callees == slow.callees
        && fast.overloaded == slow.overloaded
        && fast.hidden_types == slow.hidden_types
}

/// Solves each goal of `case` with and without fast paths, and compares the verdicts and the
/// inferred values.
pub(crate) fn compare_answers(case: &Case) -> anyhow::Result<()> {
    let (path, text) = ("case.rs".into(), case.program.clone());
    let input = Input::File { path, text, edition: Edition::E2024, is_from_disk: false };
    let mut context = Context::load(input, Default::default())?;
    // The goals labelled `error` do not parse.
    let goals = case.expectations.iter().filter_map(|it| {
        let goal = context.parse_goal(&it.goal).ok()?;
        Some((&it.goal, goal, context.prove(goal)))
    });
    let goals: Vec<_> = goals.collect();
    context.disable_fast_paths();
    for (text, goal, fast) in goals {
        let slow = context.prove(goal);
        ensure!(fast == slow, "{text}: {fast:?} with fast paths, {slow:?} without");
    }
    Ok(())
}

/// Covers the indexes that are built only for large inputs: those of where-clauses, of trait impls
/// and of inherent impls.
pub(crate) fn check_indexes() -> anyhow::Result<()> {
    const IMPL_COUNT: usize = 300;
    const BOUND_COUNT: usize = 40;
    let mut text = "trait Tr<const N: usize> {} struct W<T>(T);
        fn require<T: Tr<N>, const N: usize>(_: T) {}\n"
        .to_owned();
    for length in 0..IMPL_COUNT {
        let ty = format!("W<Vec<[u8; {length}]>>");
        text += &format!(
            "impl Tr<{length}> for {ty} {{}} impl {ty} {{ fn get(&self) {{}} }}
            fn call{length}(it: {ty}) {{ it.get(); require::<_, {length}>(it) }}\n"
        );
    }
    let bounds: String = (0..BOUND_COUNT).map(|index| format!("Tr<{index}> + ")).collect();
    text += &format!(
        "fn assumed<T: {bounds}>(it: T) {{ require::<_, 7>(it) }}
        fn missing<T: {bounds}>(it: T) {{ require::<_, {BOUND_COUNT}>(it) }} //~ E0277
        impl<T> Tr<7> for W<Vec<[T; 8]>> {{}}
        impl Tr<7> for W<Vec<[u8; 8]>> {{}} //~ E0119"
    );
    let program = Program::new(String::new(), "rust", text)?;
    program.check_with_entail()?;
    check_equivalence(&program)
}
