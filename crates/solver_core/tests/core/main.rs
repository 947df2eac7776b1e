//! Tests that verdicts on random cyclic trait programs depend only on the program and the goal.

use fastrand::Rng;
use solver_core::ir::Edition;
use solver_core::{Context, Input, Verdict};

const PROGRAM_COUNT: u64 = 40;
const STRUCT_COUNT: usize = 5;
const TRAITS: &[&str] = &["A", "B", "C", "Send", "Sync"];
const LEAVES: &[&str] = &["u8", "*const u8", "Shared"];

#[test]
fn verdicts_do_not_depend_on_fast_paths_order_or_threads() {
    let mut seen = Vec::new();
    for seed in 0..PROGRAM_COUNT {
        let mut rng = Rng::with_seed(seed);
        let program = generate_program(&mut rng);
        let mut goals: Vec<_> =
            (0..40).map(|_| generate_bound(&mut rng, &["u8", "Shared", "_"])).collect();
        let mut uncached = load_program(&program);
        uncached.disable_fast_paths();
        let expected: std::collections::HashMap<_, _> =
            goals.iter().map(|goal| (goal.clone(), prove_goal(&uncached, goal))).collect();

        let shared = load_program(&program);
        std::thread::scope(|scope| {
            for _ in 0..2 {
                rng.shuffle(&mut goals);
                let (goals, shared, expected, program) =
                    (goals.clone(), &shared, &expected, &program);
                scope.spawn(move || {
                    for goal in &goals {
                        let context = format!("seed {seed}: {goal}\n{program}");
                        assert_eq!(prove_goal(shared, goal), expected[goal], "{context}");
                        // `explain` must return the same verdict, and must not affect later goals.
                        let explanation = shared.explain(shared.parse_goal(goal).unwrap());
                        assert_eq!(explanation.verdict, expected[goal], "{context}");
                        let has_cause = !explanation.root_causes.is_empty();
                        assert_eq!(has_cause, expected[goal] != Verdict::Yes, "{context}");
                    }
                });
            }
        });
        seen.extend(expected.into_values());
    }
    for verdict in [Verdict::Yes, Verdict::No, Verdict::Ambiguous, Verdict::Overflow] {
        let count = seen.iter().filter(|&&other| other == verdict).count();
        assert!(count >= 20, "only {count} goals are {verdict:?}");
    }
}

fn load_program(program: &str) -> Context {
    let (path, text) = ("random.rs".into(), program.to_owned());
    let input = Input::File { path, text, edition: Edition::E2024, is_from_disk: false };
    let context = Context::load(input, Default::default()).unwrap();
    assert!(context.diagnostics().is_empty(), "{program}");
    context
}

fn prove_goal(context: &Context, goal: &str) -> Verdict {
    context.prove(context.parse_goal(goal).unwrap()).verdict
}

/// Generates mutually recursive structs, with at most one impl of each trait for each struct.
fn generate_program(rng: &mut Rng) -> String {
    let mut text = "
        trait A {} trait B {} trait C {}
        struct Shared(std::cell::Cell<u8>);
        impl A for u8 {} impl B for u8 {} impl B for Shared {}\n"
        .to_owned();
    for n in 0..STRUCT_COUNT {
        let fields: Vec<_> =
            (0..rng.usize(1..4)).map(|_| format!("Box<{}>", generate_type(rng, &["T"]))).collect();
        text += &format!("struct S{n}<T>(T, {});\n", fields.join(", "));
        for (name, keyword, percent) in
            [("A", "", 85), ("B", "", 85), ("C", "", 85), ("Send", "unsafe", 25)]
        {
            if rng.u32(..100) < percent {
                let bounds: Vec<_> =
                    (0..rng.usize(..3)).map(|_| generate_bound(rng, &["T"])).collect();
                text += &format!(
                    "{keyword} impl<T> {name} for S{n}<T> where {} {{}}\n",
                    bounds.join(", ")
                );
            }
        }
    }
    text
}

fn generate_bound(rng: &mut Rng, arguments: &[&str]) -> String {
    format!("{}: {}", generate_type(rng, arguments), rng.choice(TRAITS).unwrap())
}

/// Structs are never nested as arguments, so types do not grow and the uncached solver terminates.
fn generate_type(rng: &mut Rng, arguments: &[&str]) -> String {
    let arguments = if rng.u32(..5) == 0 { LEAVES } else { arguments };
    let argument = rng.choice(arguments).unwrap();
    if rng.u32(..5) == 0 {
        argument.to_string()
    } else {
        format!("S{}<{argument}>", rng.usize(..STRUCT_COUNT))
    }
}
