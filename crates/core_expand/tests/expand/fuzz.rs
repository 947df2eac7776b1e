//! Mutation fuzzing: malformed programs produce errors, never panics.

use core_syntax::{Goal, GoalForm};

use super::*;

const LEXEMES: &str = "$ ( ) [ ] { } < > , ; : :: . .. 0.1 1. 1e3 ! # = => | & * + ? ' \" 'a r# é \\ fn impl \
    where for dyn let pub macro builtin self $a $a:expr $b:ty $(a)* ///\n /*";

#[test]
fn mutated_programs_do_not_panic() {
    let symbols = Symbols::default();
    let lexemes: Vec<&str> = LEXEMES.split(' ').collect();
    let programs: Vec<String> = macros::load_cases()
        .filter(|case| case.1 != "error: more than")
        .map(|case| case.0)
        .collect();
    let mut state = 1_u64;
    let mut random_below = |bound: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % bound
    };
    for _ in 0..10_000 {
        let mut text = programs[random_below(programs.len())].clone();
        for _ in 0..=random_below(3) {
            let start = text.floor_char_boundary(random_below(text.len() + 1));
            let end = text.floor_char_boundary(start + random_below(4));
            text.replace_range(start..end, lexemes[random_below(lexemes.len())]);
        }
        let edition = Edition::from_u32(random_below(4) as u32);
        // Starting at a random offset makes the parser see a macro's rules as ordinary code.
        let code = &text[text.floor_char_boundary(random_below(text.len()))..];
        let entry = [Entry::Items, Entry::Statements, Entry::Expr, Entry::Type, Entry::Pattern]
            [random_below(5)];
        let (tree, errors) = parse_text(code, entry, edition, &symbols);
        let spans =
            tree.root().descendants().map(Node::span).chain(errors.iter().map(|error| error.span));
        for span in spans {
            assert!(code.get(span.start as usize..span.end as usize).is_some(), "{code}");
        }
        let _ = Goal::parse(code, GoalForm::Predicate, FILE, edition, &symbols);
        if let Ok(tokens) = Expander::expand_program(&text, edition, &symbols) {
            let len = tokens.len();
            let tree = SyntaxTree::parse(tokens, entry, START, &symbols);
            assert!(tree.root().descendants().all(|node| node.tokens().len() <= len), "{text}");
        }
    }
}
