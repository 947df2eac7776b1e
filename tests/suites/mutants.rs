//! Mutation fuzzing: the suites' programs and goals, with a few tokens changed, must not cause a
//! panic.
//!
//! `ENTAIL_MUTANTS=N` generates N mutants of each program instead of `DEFAULT_MUTANT_COUNT`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use fastrand::Rng;
use stable_api::{Analysis, AnalysisBuilder};

use crate::case::Case;

const DEFAULT_MUTANT_COUNT: u64 = 4;

/// Tokens that are valid in many positions, and that are special cases for a type checker.
const REPLACEMENT_TOKENS: &str =
    "_ Self self 'static '_ dyn impl async const mut 0 str () ! [u8] & ? é";

/// Checks mutants of `program`, with the options of `builder`.
pub(crate) fn check_program_mutants(program: &str, builder: &AnalysisBuilder) -> Result<()> {
    for_each_mutant(program, |mutant| {
        builder.clone().source("case.rs", mutant).load()?.check()?;
        Ok(())
    })
}

/// Explains mutants of the goals of `case`, and its original goals in mutants of its program.
pub(crate) fn check_goal_mutants(case: &Case) -> Result<()> {
    let load = |program: &str| Analysis::builder().source("case.rs", program).load();
    let goals = || case.expectations.iter().map(|expectation| &*expectation.goal);
    let analysis = load(&case.program)?;
    goals().try_for_each(|goal| for_each_mutant(goal, |mutant| explain_goal(&analysis, mutant)))?;
    for_each_mutant(&case.program, |mutant| {
        let analysis = load(mutant)?;
        goals().try_for_each(|goal| explain_goal(&analysis, goal))
    })
}

fn explain_goal(analysis: &Analysis, goal: &str) -> Result<()> {
    if let Ok(goal) = analysis.parse_goal(goal) {
        analysis.explain(goal)?;
    }
    Ok(())
}

fn for_each_mutant(text: &str, check: impl Fn(&str) -> Result<()>) -> Result<()> {
    let count =
        std::env::var("ENTAIL_MUTANTS").map_or(Ok(DEFAULT_MUTANT_COUNT), |count| count.parse())?;
    let tokens = tokenize(text);
    let mut rng = Rng::with_seed(text.len() as u64);
    (0..count).try_for_each(|_| {
        let mutant = mutate_tokens(&tokens, &mut rng);
        catch_unwind(AssertUnwindSafe(|| check(&mutant)))
            .map_err(|_| anyhow!("this makes Entail panic:\n{mutant}"))?
    })
}

fn mutate_tokens(original: &[&str], rng: &mut Rng) -> String {
    let mut tokens = original.to_vec();
    let words: Vec<_> = REPLACEMENT_TOKENS.split(' ').collect();
    let non_whitespace: Vec<_> =
        (0..tokens.len()).filter(|&index| !tokens[index].trim().is_empty()).collect();
    for _ in 0..rng.usize(1..=4) {
        let Some(&index) = rng.choice(&non_whitespace) else { break };
        // A replacement of the same token class usually still parses, and so reaches the type
        // checker.
        let same_class = original
            .iter()
            .filter(|other| classify_token(other) == classify_token(original[index]));
        tokens[index] = match rng.u8(..6) {
            0 => "",
            1 => words[rng.usize(..words.len())],
            _ => rng.choice(same_class.copied().collect::<Vec<_>>()).unwrap_or_default(),
        };
    }
    tokens.concat()
}

/// Splits `text` into words and single non-word characters.
fn tokenize(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let word = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '\''));
        let (token, rest) = text.split_at(word.unwrap_or(text.len()).max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

/// Classifies `token` as a type name, a value name, a number, a lifetime or punctuation.
fn classify_token(token: &str) -> [bool; 4] {
    [char::is_uppercase, char::is_lowercase, char::is_numeric, |c| c == '\'']
        .map(|test: fn(char) -> bool| token.starts_with(test))
}
