//! Seeded equivalence tests: each operation runs with fast paths enabled and disabled.

use std::sync::Arc;

use core_ir::{CrateId, FileId, Span, Symbols, sym};
use fastrand::Rng;

use crate::cfg::CfgOptions;
use crate::{DocComments, Edition, Entry, FastPaths, Meta, ShapeCache, Specifier, SyntaxKind};
use crate::{SyntaxTree, T, Token, TokenWriter, lex, lex_with};

const FILE: FileId = FileId::new(CrateId::from_index(0), 0);
const START: Span = Span { file: FILE, start: 0, end: 0 };
const SETTINGS: [FastPaths; 2] = [FastPaths::Enabled, FastPaths::Disabled];

/// The productions of each nonterminal, separated by ` / `. The first is not recursive.
const GRAMMAR: &[(char, &str)] = &[
    ('N', "a / b / union / auto / r#fn"),
    ('T', "N / N<T, T> / &mut T / (T, T) / [T; E] / fn(T) -> T / <T as N>::N"),
    ('P', "N / _ / 1 / N(P, P) / N { a: P } / [P, P] / (P | P) / &(P)"),
    (
        'E',
        "N / 1 / \"a\" / true / self / N::<T, T>(E) / (E) + (E) / |a, b| E / N.0.1 / N.1. a / { L; E } / N!(E) / match N { P => E }",
    ),
    ('L', "let a / let P: T = (E) / N(E)"),
    ('M', "N / N = \"a\" / N(N, N) / N::N"),
    ('A', " / #[M] / #[cfg(a)] / #[cfg_attr(not(a), M)] / /** a */"),
    (
        'I',
        "use a; / A type N = T; / A pub const N: T = E; / A fn N(P: T) { L; } / A struct N { A a: T } / A mod N { #![M] I I } / A unsafe impl N for T {}",
    ),
];

/// Expands each nonterminal in `pattern` with random productions, at most `depth` levels deep.
fn generate_text(rng: &mut Rng, pattern: &str, depth: u32) -> String {
    let expand_char = |character: char| {
        let Some((_, productions)) = GRAMMAR.iter().find(|(name, _)| *name == character) else {
            return character.to_string();
        };
        let productions: Vec<_> = productions.split(" / ").collect();
        let index = if depth == 0 { 0 } else { rng.usize(..productions.len()) };
        generate_text(rng, productions[index], depth.saturating_sub(1))
    };
    pattern.chars().map(expand_char).collect()
}

fn generate_tokens(rng: &mut Rng, pattern: &str, symbols: &Symbols) -> Vec<Token> {
    let depth = rng.u32(1..5);
    let text = generate_text(rng, pattern, depth);
    lex(&text, FILE, Edition::LATEST, DocComments::Keep, symbols).tokens
}

/// Every field of every node, and the errors.
fn dump_tree(tree: &SyntaxTree) -> String {
    format!("{:?} {:?}", tree.nodes(), tree.errors())
}

#[test]
fn ascii_scanning_and_keyword_filter_match_rustc_lexer() {
    let (mut rng, symbols) = (Rng::with_seed(1), Symbols::default());
    let kinds = (0..SyntaxKind::__LAST as u16).map(SyntaxKind::from);
    let keywords = kinds.filter(|kind| kind.is_keyword(Edition::LATEST));
    let keywords: Vec<_> = keywords.map(SyntaxKind::text).collect();
    let lexemes: Vec<_> =
        "a b r c k _ 1 e ' \" # r# é e\u{301} 🦀 \\ \n \r \t / * . : ! ( ) { ] /// //"
            .split(' ')
            .collect();
    for _ in 0..10_000 {
        let choose_lexeme = |rng: &mut Rng| match rng.u32(..5) {
            0 => " ",
            1 => keywords[rng.usize(..keywords.len())],
            _ => lexemes[rng.usize(..lexemes.len())],
        };
        let text: String = (0..8).map(|_| choose_lexeme(&mut rng)).collect();
        let edition = Edition::from_u32(rng.u32(..4));
        let [fast, general] = SETTINGS.map(|fast_paths| {
            let lexed = lex_with(&text, FILE, edition, DocComments::Keep, &symbols, fast_paths);
            (lexed.tokens, lexed.errors, lexed.forced_keywords, lexed.is_complete)
        });
        assert_eq!(fast, general, "{text:?}");
    }
}

#[test]
fn chunked_parsing_matches_whole_file_parsing() {
    let (mut rng, symbols) = (Rng::with_seed(2), Symbols::default());
    for _ in 0..10 {
        let mut tokens = generate_tokens(&mut rng, &"I ".repeat(700), &symbols);
        assert!(tokens.len() > 2048, "{} tokens fit in one chunk", tokens.len());
        let is_valid = rng.bool();
        if !is_valid {
            tokens.extend(generate_tokens(&mut rng, "use a; #![a] I", &symbols));
        }
        let [fast, general] = SETTINGS.map(|fast_paths| {
            SyntaxTree::parse_with(tokens.clone(), Entry::Items, START, &symbols, fast_paths)
        });
        assert_eq!(general.errors().is_empty(), is_valid, "{:?}", general.errors());
        assert_eq!(dump_tree(&fast), dump_tree(&general));
    }
}

#[test]
fn shape_cache_matches_uncached_parsing() {
    let (mut rng, symbols) = (Rng::with_seed(3), Symbols::default());
    let caches = SETTINGS.map(ShapeCache::new);
    let (mut trees, mut hit_count) = (Vec::new(), 0);
    for _ in 0..3_000 {
        let pattern = ["I", "L; E", "E", "T", "P"][rng.usize(..5)];
        let tokens = generate_tokens(&mut rng, pattern, &symbols);
        let entry = [Entry::Items, Entry::Statements, Entry::Expr, Entry::Type, Entry::Pattern]
            [rng.usize(..5)];
        let [fast, general] =
            caches.each_ref().map(|cache| cache.parse(tokens.clone(), entry, START, &symbols));
        assert_eq!(dump_tree(&fast), dump_tree(&general));
        assert_eq!(Arc::strong_count(general.nodes()), 1);
        // Besides this tree and the cache, only an earlier tree can reference the nodes.
        hit_count += usize::from(Arc::strong_count(fast.nodes()) > 2);
        trees.push(fast);
    }
    assert!(hit_count > 300, "only {hit_count} cache hits");
}

#[test]
fn fragment_fast_paths_match_full_parsing() {
    let (mut rng, symbols) = (Rng::with_seed(4), Symbols::default());
    let specifiers = [
        (Specifier::Expr, "E"),
        (Specifier::Type, "T"),
        (Specifier::Pat, "P"),
        (Specifier::PatParam, "P"),
        (Specifier::Path, "N"),
        (Specifier::Path, "N::N<T, T>"),
        (Specifier::Stmt, "L"),
        (Specifier::Meta, "M"),
        (Specifier::Item, "I"),
    ];
    for _ in 0..5_000 {
        let (specifier, pattern) = specifiers[rng.usize(..specifiers.len())];
        let fragment_tokens = generate_tokens(&mut rng, pattern, &symbols);
        let suffix = ["", ", E", "; I", "=> T"][rng.usize(..4)];
        let mut writer = TokenWriter::default();
        writer.push(Token::new(T!['['], sym::empty, Edition::LATEST, START));
        match specifier.parse(&fragment_tokens, &symbols) {
            // Forward the fragment, as another macro would.
            Some((_, Some(fragment))) if rng.bool() => {
                writer.push_fragment(fragment, &fragment_tokens, &fragment_tokens[0])
            }
            _ => writer.extend(&fragment_tokens),
        }
        let expected_len = writer.tokens().len() - 1;
        writer.extend(&generate_tokens(&mut rng, suffix, &symbols));
        let input = &writer.finish()[1..];
        let [fast, general] =
            SETTINGS.map(|fast_paths| specifier.parse_with(input, &symbols, fast_paths));
        let text = crate::print_tokens(input, &symbols);
        assert_eq!(fast, general, "{specifier:?}: {text}");
        assert_eq!(fast.map(|(len, _)| len), Some(expected_len), "{specifier:?}: {text}");
    }
}

#[test]
fn node_filters_match_full_scans() {
    let (mut rng, symbols) = (Rng::with_seed(5), Symbols::default());
    let options = SETTINGS.map(|fast_paths| {
        let mut options = CfgOptions::default();
        options.set_fast_paths(fast_paths);
        options
    });
    for _ in 0..500 {
        let tokens = generate_tokens(&mut rng, "I I", &symbols);
        let tree = SyntaxTree::parse(tokens, Entry::Items, START, &symbols);
        for node in tree.root().descendants() {
            let [fast, general] = options.each_ref().map(|options| {
                let attrs: Vec<_> = options.attrs(node, &symbols).iter().map(Meta::span).collect();
                (attrs, options.is_enabled(node, &symbols))
            });
            assert_eq!(fast, general, "{node:?}");
            for kind in node.raw_tokens().iter().take(4).map(|token| token.kind) {
                let [fast, general] =
                    SETTINGS.map(|fast_paths| node.find_token_with(kind, fast_paths));
                assert_eq!(fast, general, "{kind:?} in {node:?}");
            }
        }
    }
}
