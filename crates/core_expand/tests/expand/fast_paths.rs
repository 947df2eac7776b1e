//! A seeded equivalence test of the leading-token filter and tail forwarding in `macro_rules!`.

use core_syntax::{FastPaths, tree_len};
use fastrand::Rng;

use super::*;

const PREFIXES: &[&str] = &["", "", "a", "a b", "@", "=>", "= >", "(a)", "$x:ident", "$(,)?"];
const TAILS: &[&str] = &["$($t:tt)*", "$($t:tt)+", "[$($t:tt)*]", "$([$($t:tt)*])*", "$($t:tt),*"];
const TEMPLATES: &[&str] =
    &["", "$($t)*", "$($t)+", "$($t),*", "$([$t])*", "$([$($t)*])*", "< $($t)* $($t)* >", "$t"];
const INPUT_TREES: &[&str] = &["a", "b", "@", "=>", "=", ">", "+-", ",", "(a)", "[]", "[a ::]"];

fn choose_text(rng: &mut Rng, options: &[&'static str]) -> &'static str {
    options[rng.usize(..options.len())]
}

/// `tokens` with only the joint flags that form operators. Tail forwarding also preserves the flag
/// between separate token trees, such as `+-`, which affects neither matching nor parsing.
fn normalize_spacing(mut tokens: Vec<Token>) -> Vec<Token> {
    let mut index = 0;
    while index < tokens.len() {
        index += if tokens[index].is_open() { 1 } else { tree_len(&tokens[index..]) };
        tokens[index - 1].set_joint(false);
    }
    tokens
}

#[test]
fn fast_paths_match_general_expansion() {
    let (mut rng, symbols) = (Rng::with_seed(1), Symbols::default());
    let (mut output_count, mut error_count) = (0, 0);
    for _ in 0..10_000 {
        let mut text = "macro_rules! m {".to_owned();
        for rule_index in 0..rng.u32(1..4) {
            let [prefix, tail, template] =
                [PREFIXES, TAILS, TEMPLATES].map(|options| choose_text(&mut rng, options));
            text += &format!("({prefix} {tail}) => {{ {rule_index} {template} }};");
        }
        let input: Vec<_> = (0..rng.u32(..4)).map(|_| choose_text(&mut rng, INPUT_TREES)).collect();
        text += &format!("}} m!({});", input.join(" "));

        let (tree, _) = parse_text(&text, Entry::Items, Edition::LATEST, &symbols);
        let call = tree.root().child::<ast::MacroCall<'_>>().unwrap();
        let call = Call::new(&call.simple_path().unwrap(), call.input(), call.span());
        let mut rules =
            MacroRules::from_rules(tree.root().child().unwrap(), KRATE, false, &symbols).unwrap();
        let [fast, general] = [FastPaths::Enabled, FastPaths::Disabled].map(|fast_paths| {
            rules.set_fast_paths(fast_paths, &symbols);
            let output =
                rules.expand(call, DefinitionSite::OUTSIDE, &mut Hygiene::for_body(), &symbols);
            output.map(normalize_spacing)
        });
        assert_eq!(fast, general, "{text}");
        output_count += usize::from(general.is_ok());
        error_count += usize::from(general.is_err());
    }
    assert!(output_count.min(error_count) > 1_000, "{output_count} outputs, {error_count} errors");
}
