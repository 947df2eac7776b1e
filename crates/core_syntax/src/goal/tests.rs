//! Equivalence of the goal fast path and the general parser.

use core_ir::CrateId;
use fastrand::Rng;

use super::*;
use crate::Node;

const FILE: FileId = FileId::new(CrateId::from_index(0), 0);

/// Type productions. `T` is the nonterminal for a type, and `B` for a bound.
const TYPES: &[&str] = &[
    "a",
    "a::default::c",
    "a<T>",
    "a::b<T, T,>",
    "a<'x, T, 3>",
    "a<>",
    "a<T>::b",
    "&T",
    "&'x mut T",
    "*const T",
    "*mut T",
    "()",
    "(T)",
    "(T,)",
    "(T, T)",
    "[T]",
    "[T; 2]",
    "_",
    "!",
    "dyn B",
    "(dyn B + B)",
    "fn(T, T)",
    "unsafe extern \"C\" fn() -> T",
    "for<'x> fn(T) -> T",
    "<T as B>::a",
];
const BOUNDS: &[&str] = &[
    "a",
    "a::b",
    "a<T>",
    "a<b = T>",
    "a<T, b=T>",
    "a(T)",
    "a(T, T) -> T",
    "for<'x, 'y> a<T>",
    "'x",
    "?a",
];
const MUTATIONS: &str =
    "< > , : :: + = - -> ( ) [ ] ; & * ! ? _ 'x 1 a dyn for fn as mut const self where ..";

fn generate_text(rng: &mut Rng, pattern: &str, depth: u32) -> String {
    let part = |letter| {
        let forms = match letter {
            'T' => TYPES,
            'B' => BOUNDS,
            other => return other.to_string(),
        };
        let form = forms[if depth == 0 { 0 } else { rng.usize(..forms.len()) }];
        generate_text(rng, form, depth.saturating_sub(1))
    };
    pattern.chars().map(part).collect()
}

/// The observable properties of each node in the goal's predicate.
fn summarize_nodes(goal: &Goal) -> Vec<(SyntaxKind, SyntaxKind, Span, usize)> {
    let nodes = goal.predicate().node().descendants().skip(1);
    let entry = |it: Node<'_>| (it.kind(), it.operator(), it.span(), it.descendants().count());
    nodes.filter(|node| !node.raw_tokens().is_empty()).map(entry).collect()
}

#[test]
fn fast_path_matches_general_parser() {
    let (mut rng, symbols) = (Rng::with_seed(1), Symbols::default());
    let mutations: Vec<_> = MUTATIONS.split(' ').collect();
    let mut compared_count = 0;
    for _ in 0..30_000 {
        let forms = [
            ("T", GoalForm::Type),
            ("T: B", GoalForm::Predicate),
            ("for<'x, a, b: B + B, const c: a> T: B", GoalForm::Predicate),
        ];
        let (pattern, form) = forms[rng.usize(..forms.len())];
        let depth = rng.u32(1..4);
        let mut text = generate_text(&mut rng, pattern, depth);
        for _ in 0..rng.usize(..3) {
            let start = rng.usize(..=text.len());
            let end = text.len().min(start + rng.usize(..2));
            text.replace_range(start..end, mutations[rng.usize(..mutations.len())]);
        }
        let edition = Edition::from_u32(rng.u32(..4));
        let lexed = lex(&text, FILE, edition, DocComments::InMacroCalls, &symbols);
        if lexed.errors.is_empty() && fast_path::parse(&lexed.tokens, form).is_some() {
            let [fast, general] = [FastPaths::Enabled, FastPaths::Disabled].map(|fast_paths| {
                Goal::parse_with(&text, form, FILE, edition, &symbols, fast_paths)
            });
            assert_eq!(
                Ok(summarize_nodes(&fast.unwrap())),
                general.as_ref().map(summarize_nodes),
                "{text}"
            );
            compared_count += 1;
        }
    }
    assert!(compared_count > 8_000, "only {compared_count} goals took the fast path");
}
