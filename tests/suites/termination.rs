//! Termination: the solver does bounded work, runs on a small stack, and can be cancelled.

use anyhow::ensure;
use conformance::{FAMILIES, Family};
use libtest_mimic::Trial;
use stable_api::{Analysis, Verdict};

/// The maximum number of goals computed to explain a family at its default size.
const MAX_WORK: u64 = 20_000;

pub(crate) fn build_trials() -> Vec<Trial> {
    let families = FAMILIES.iter().map(|family| {
        Trial::test(format!("termination::{}", family.name), || Ok(check_bounded_work(family)?))
    });
    let others = [
        Trial::test("termination::deep goals do not overflow a small stack", || {
            Ok(check_small_stack()?)
        }),
        Trial::test("termination::the work budget does not change a definite verdict", || {
            Ok(check_work_budgets()?)
        }),
        Trial::test("termination::exponentially many missing patterns are not listed", || {
            Ok(check_wide_match()?)
        }),
        Trial::test(
            "termination::a chain of structs may exceed the limit, but not a cycle",
            || Ok(check_struct_chains()?),
        ),
        Trial::test("termination::another thread can cancel a goal", || Ok(check_cancellation()?)),
    ];
    families.chain(others).collect()
}

fn load_program(program: &str) -> anyhow::Result<Analysis> {
    let analysis = Analysis::builder().source("case.rs", program).load()?;
    ensure!(analysis.diagnostics().is_empty(), "{:?}", analysis.diagnostics());
    Ok(analysis)
}

fn check_bounded_work(family: &Family) -> anyhow::Result<()> {
    let measure_work = |size| {
        let analysis = load_program(&family.generate_program(size))?;
        let explanation = analysis.explain(analysis.parse_goal(family.goal)?)?;
        ensure!(explanation.verdict.as_str() == family.verdict, "{}", explanation.verdict);
        ensure!(!explanation.summary.contains("budget"), "{}", explanation.summary);
        Ok(analysis.stats().computed)
    };
    let (base_work, doubled_work) = (measure_work(family.size)?, measure_work(family.size * 2)?);
    ensure!(base_work <= MAX_WORK, "{base_work} goals were computed");
    ensure!(
        doubled_work <= base_work * 4,
        "twice the size took {doubled_work} goals instead of {base_work}"
    );
    Ok(())
}

/// Each arm tests one of 30 fields, which leaves 2^30 combinations of `E::B` and `E::C`.
fn check_wide_match() -> anyhow::Result<()> {
    let arms: String =
        (0..30).map(|index| format!("[{}E::A, ..] => {{}}", "_, ".repeat(index))).collect();
    let program =
        format!("enum E {{ A, B, C }} fn f(value: [E; 30]) {{ match value {{ {arms} }} }}");
    let report = load_program(&program)?.check()?;
    let messages: Vec<_> = report.findings.iter().map(|it| &it.message).collect();
    ensure!(matches!(messages[..], [only] if only.contains("complexity limit")), "{messages:?}");
    Ok(())
}

/// Each struct takes four levels of depth, so 150 exceed the default limit.
fn check_struct_chains() -> anyhow::Result<()> {
    let chain: String =
        (0..150).map(|n| format!("struct S{}(Option<Box<S{n}>>);\n", n + 1)).collect();
    let cases =
        [("u8", Verdict::Yes), ("*const u8", Verdict::No), ("Box<S150>", Verdict::Overflow)];
    for (field, expected) in cases {
        let analysis = load_program(&format!("struct S0({field});\n{chain}"))?;
        let verdict = analysis.explain(analysis.parse_goal("S150: Send")?)?.verdict;
        let work = analysis.stats().computed;
        ensure!(verdict == expected && work <= MAX_WORK, "{field}: {verdict} after {work} goals");
    }
    Ok(())
}

fn check_small_stack() -> anyhow::Result<()> {
    let aliases: String = (0..1500).map(|n| format!("type A{} = Option<A{n}>;\n", n + 1)).collect();
    let analysis = load_program(&format!(
        "#![recursion_limit = \"2048\"]
        trait Grow {{}}
        impl<T> Grow for T where Box<T>: Grow {{}}
        type A0 = std::rc::Rc<u8>;
        {aliases}"
    ))?;
    let goals = ["A1500: Clone", "A1500: Send", "u8: Grow"];
    let explain = |goal| anyhow::Ok(analysis.explain(analysis.parse_goal(goal)?)?.verdict);
    let verdicts = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(64 << 10);
        let thread = thread.spawn_scoped(scope, || goals.into_iter().map(explain).collect())?;
        thread.join().unwrap_or_else(|_| Err::<Vec<_>, _>(anyhow::anyhow!("the thread panicked")))
    })?;
    ensure!(verdicts == [Verdict::Yes, Verdict::No, Verdict::Overflow], "{verdicts:?}");
    Ok(())
}

fn check_work_budgets() -> anyhow::Result<()> {
    let mut analysis = Analysis::std()?;
    for (text, expected) in
        [("Vec<String>: Send", Verdict::Yes), ("Vec<Rc<u8>>: Send", Verdict::No)]
    {
        let goal = analysis.parse_goal(text)?;
        let mut verdicts = Vec::new();
        for budget in 0..40 {
            analysis.set_work_budget(budget);
            verdicts.push(analysis.prove(goal)?.verdict);
        }
        verdicts.dedup();
        ensure!(verdicts == [Verdict::Overflow, expected], "{text}: {verdicts:?}");
    }
    Ok(())
}

fn check_cancellation() -> anyhow::Result<()> {
    // A proof with 2^60 distinct goals, which reaches neither the work budget nor the recursion
    // limit.
    let aliases: String = (0..60).map(|n| format!("type N{} = (N{n},);\n", n + 1)).collect();
    let mut analysis = load_program(&format!(
        "trait Tree<Path> {{}}
        impl<P> Tree<P> for () {{}}
        impl<N, P> Tree<P> for (N,) where N: Tree<Box<P>> + Tree<Vec<P>> {{}}
        type N0 = ();
        {aliases}"
    ))?;
    analysis.set_work_budget(u64::MAX);
    let (slow_goal, fast_goal) =
        (analysis.parse_goal("N60: Tree<u8>")?, analysis.parse_goal("N3: Tree<u8>")?);
    let canceller = analysis.canceller();
    let verdict = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            canceller.cancel();
        });
        analysis.prove(slow_goal)
    })?
    .verdict;
    ensure!(verdict == Verdict::Overflow, "{verdict}");
    canceller.resume();
    ensure!(analysis.prove(fast_goal)?.holds());
    Ok(())
}
