//! `cargo xtask const-fns`: compares the results of random `const fn`s between Entail and rustc.
//!
//! rustc compiles the functions into a program that prints each result. Entail then checks a crate
//! that asserts those results in constants. That tests the interpreter, and that MIR means what the
//! source means. Every result is also asserted to be another value, which must fail.

mod generate;

use std::fmt::Write as _;
use std::process::Command;

use anyhow::ensure;
use solver_core::{Context, Input, ir};

use self::generate::Generator;

const PRELUDE: &str = include_str!("prelude.rs");
const FUNCTIONS_PER_CRATE: usize = 500;

/// Compare the results of random `const fn`s between Entail and rustc, and print the disagreements
#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many functions to generate
    #[arg(long, default_value_t = 1000)]
    count: usize,

    /// The same seed generates the same functions
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// How many disagreements to print, the shortest first
    #[arg(long, default_value_t = 10)]
    show: usize,
}

#[derive(Default)]
struct Outcome {
    panic_count: usize,
    disagreements: Vec<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let (mut generator, mut outcome) = (Generator::new(args.seed), Outcome::default());
    for start in (0..args.count).step_by(FUNCTIONS_PER_CRATE) {
        compare_batch(&mut generator, FUNCTIONS_PER_CRATE.min(args.count - start), &mut outcome)?;
    }
    let Outcome { panic_count, mut disagreements } = outcome;
    disagreements.sort_by_key(String::len);
    disagreements.iter().take(args.show).for_each(|disagreement| println!("{disagreement}\n"));
    let (used_count, production_count) = generator.count_productions();
    println!(
        "{} functions, of which {panic_count} panic, from {used_count} of {production_count} productions; {} disagreements",
        args.count,
        disagreements.len()
    );
    ensure!(disagreements.is_empty(), "Entail and rustc disagree");
    Ok(())
}

fn compare_batch(
    generator: &mut Generator,
    count: usize,
    outcome: &mut Outcome,
) -> anyhow::Result<()> {
    let functions: Vec<_> =
        (0..count).map(|index| generator.generate_function(&format!("f{index}"))).collect();
    let results = run_with_rustc(&functions)?;
    // Each function has three lines: itself, the assertion of its result, and that of another one.
    let mut text = PRELUDE.to_owned();
    for (index, (function, result)) in functions.iter().zip(&results).enumerate() {
        let value = result.unwrap_or_default();
        writeln!(text, "{function}\nconst _: () = assert!(f{index}() == {value}, \"mismatch\");")?;
        writeln!(text, "const _: () = assert!(f{index}() != {value}, \"match\");")?;
    }
    let input = Input::File {
        path: "const_fns.rs".into(),
        text,
        edition: ir::Edition::E2024,
        is_from_disk: false,
    };
    let context = Context::load(input, Default::default())?;
    let mut messages = vec![Vec::new(); count];
    for diagnostic in context.check()?.diagnostics {
        let line =
            context.db()[diagnostic.span.file].line_column(diagnostic.span.start).line as usize;
        match line
            .checked_sub(PRELUDE.lines().count() + 1)
            .and_then(|line| messages.get_mut(line / 3))
        {
            Some(messages) => messages.push((diagnostic.code, diagnostic.message)),
            None => outcome
                .disagreements
                .push(format!("line {line} of the prelude: {}", diagnostic.message)),
        }
    }
    for ((function, result), messages) in functions.iter().zip(results).zip(messages) {
        let is_agreement = match (result, &messages[..]) {
            (Some(_), [(_, message)]) => message == "evaluation panicked: match",
            (None, [first @ (Some("E0080"), _), second]) => first == second,
            _ => false,
        };
        outcome.panic_count += usize::from(result.is_none());
        if !is_agreement {
            outcome
                .disagreements
                .push(format!("{function}\nrustc: {result:?}\nentail: {messages:?}"));
        }
    }
    Ok(())
}

/// The result of each of `functions`, or `None` if it panics.
fn run_with_rustc(functions: &[String]) -> anyhow::Result<Vec<Option<u64>>> {
    let directory = tempfile::tempdir()?;
    let names = String::from_iter((0..functions.len()).map(|index| format!("f{index}, ")));
    let main = format!(
        "fn main() {{
            std::panic::set_hook(Box::new(|_| {{}}));
            for function in [{names}] as [fn() -> u64; _] {{
                std::panic::catch_unwind(function).map_or_else(|_| println!(), |it| println!(\"{{it}}\"));
            }}
        }}"
    );
    std::fs::write(
        directory.path().join("main.rs"),
        [PRELUDE, &functions.join("\n"), &main].concat(),
    )?;
    let mut rustc = Command::new(conformance::find_rustc()?);
    rustc.args([
        "--edition=2024",
        "--cap-lints=allow",
        "--error-format=short",
        "main.rs",
        "-o",
        "main",
    ]);
    let output = rustc.current_dir(directory.path()).output()?;
    ensure!(
        output.status.success(),
        "rustc rejects the functions: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let stdout = String::from_utf8(Command::new(directory.path().join("main")).output()?.stdout)?;
    let results: Vec<_> = stdout.lines().map(|line| line.parse().ok()).collect();
    ensure!(
        results.len() == functions.len(),
        "the compiled program ended after {} results",
        results.len()
    );
    Ok(results)
}

#[test]
fn random_const_fns_agree_with_rustc() {
    let mut outcome = Outcome::default();
    compare_batch(&mut Generator::new(7), 100, &mut outcome).unwrap();
    assert_eq!(outcome.disagreements, Vec::<String>::new());
}
