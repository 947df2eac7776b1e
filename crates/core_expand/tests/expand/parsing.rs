//! The lexer, the parser, goals and `cfg`.

use core_syntax::{Goal, GoalForm};

use super::*;

#[test]
fn accepts_valid_syntax() {
    let symbols = Symbols::default();
    for (edition, text) in [
        (Edition::Edition2015, "trait T { fn f(&self, u8, Map<a::A, B>, &mut [u8], x: u8); }"),
        (
            Edition::Edition2015,
            "fn async(dyn: &dyn T) { let try = dyn; try!(await); m!(c\"\", k#x) }",
        ),
        (Edition::Edition2021, "fn gen() { 0..1.5; 1. ..2.; }"),
        (Edition::Edition2024, "\u{feff}#!/bin/run\r\n//! Doc\r\nfn r#fn<'r#a>() { \"a\r\nb\"; }"),
        (
            Edition::Edition2024,
            "fn f() -> A<{ 1 }, fn() -> m!{}> where B<{ 2 }>: T, { if !(a) {} }",
        ),
        (Edition::Edition2024, "pub impl(self) const trait T { final fn f() { const move || 1 } }"),
        (Edition::Edition2024, "k#type A = k#pattern_type(u8 is 1..);"),
        (Edition::Edition2024, "#![a] #[unsafe(b)] #[c = d!(e)] macro m($a:tt) { + }"),
    ] {
        assert_eq!(parse_text(text, Entry::Items, edition, &symbols).1, [], "{text}");
    }
}

#[test]
fn rejects_invalid_syntax() {
    let symbols = Symbols::default();
    let nest_type = |unit: &str| format!("type A = {}u8;", unit.repeat(50_000));
    for (text, message) in [
        ("fn f() { (] }", "unexpected closing delimiter `]`"),
        ("fn f() {", "unclosed delimiter `{`"),
        ("const A: char = 'ab';", "character literal must contain exactly one codepoint"),
        ("//! A\rfn f() {}", "bare CR not allowed in doc-comment"),
        ("/* a", "unterminated block comment"),
        ("fn f() { let a = 1 }", "expected `;`"),
        ("trait T { fn f(u8); }", "missing type for function parameter"),
        (&nest_type("&"), "syntax is nested more than 8189 levels deep"),
        (&nest_type("A<B, "), "syntax is nested more than 1638 levels deep"),
    ] {
        assert_eq!(parse_text(text, Entry::Items, Edition::LATEST, &symbols).1[0].message, message);
    }
}

#[test]
fn chunked_parsing_preserves_items_and_errors() {
    let symbols = Symbols::default();
    let repeated_items =
        "/// Doc\ntype A = B<[u8; 1]>; #[a] const C: S = S { a: 1 }; fn f() {} use ;\n";
    let summarize_items = |text: &str| {
        let (tree, errors) = parse_text(text, Entry::Items, Edition::LATEST, &symbols);
        let items = tree.root().children().map(|it| (it.kind(), it.descendants().count()));
        (items.collect::<Vec<_>>(), errors.len())
    };
    let (items, errors) = summarize_items(repeated_items);
    assert_eq!(summarize_items(&repeated_items.repeat(500)), (items.repeat(500), errors * 500));
    // An inner attribute is an error even directly after a chunk boundary.
    for count in 200..210 {
        let aliases = |count| "type A = B;".repeat(count);
        assert_ne!(summarize_items(&format!("{}#![a]{}", aliases(count), aliases(500))).1, 0);
    }
}

#[test]
fn floats_split_into_fields() {
    let symbols = Symbols::default();
    for (text, expected) in [
        ("x.0.1.2", "[[[x.0].1].2]"),
        ("x.0. y", "[[x.0].y]"),
        ("x.1.0.f()", "[[[x.1].0].method()]"),
    ] {
        assert_eq!(
            render_grouping(
                parse_text(text, Entry::Expr, Edition::LATEST, &symbols).0.root(),
                &symbols
            ),
            expected
        );
    }
}

#[test]
fn names_are_normalized() {
    let symbols = Symbols::default();
    let tokens =
        lex("e\u{301} r#\u{e9}", FILE, Edition::LATEST, DocComments::Keep, &symbols).tokens;
    assert_eq!(tokens[0].symbol, tokens[1].symbol);
}

#[test]
fn parses_goals() {
    use GoalForm::{Predicate, Type};
    let symbols = Symbols::default();
    for (form, text, expected) in [
        (
            Predicate,
            "for<'a, T: Sync, const N: usize> [&'a T; N]: Send where T: A, T: B",
            Ok((3, 2)),
        ),
        (Predicate, "Vec<_>: IntoIterator<Item = _>", Ok((0, 0))),
        (Type, "for<I: Iterator> I::Item", Ok((1, 0))),
        (Type, "for<'a> fn(&'a u8)", Ok((0, 0))),
        (Predicate, "Vec<u8: Send", Err(12)),
        (Predicate, "u8", Err(2)),
        (Predicate, "u8:", Err(3)),
        (Predicate, "u8: Send Sync", Err(9)),
        (Predicate, "", Err(0)),
        (Type, "u8: Send", Err(8)),
    ] {
        let goal = Goal::parse(text, form, FILE, Edition::LATEST, &symbols);
        let counts = |goal: Goal| {
            (goal.parameters().map_or(0, |list| list.params().count()), goal.assumptions().count())
        };
        assert_eq!(goal.map(counts).map_err(|error| error.span.start), expected, "{text}");
    }
}

#[test]
fn evaluates_cfg_attributes() {
    let symbols = Symbols::default();
    for (attributes, expected) in [
        ("#[cfg(all(unix, feature = r\"a\", not(any()), true))] #[a]", "a"),
        ("#[cfg_attr(unix, a, cfg_attr(windows, b), unsafe(c(d)))]", "a c(d)"),
        ("#[cfg_attr(unix, cfg(feature = \"b\"))]", "disabled"),
        ("#[cfg(feature)]", "disabled"),
        ("#[cfg(not(a, b))]", "malformed"),
    ] {
        let (tree, _) =
            parse_text(&format!("{attributes} struct S;"), Entry::Items, Edition::LATEST, &symbols);
        let attrs =
            make_cfg_options(&symbols).attrs(tree.root().children().next().unwrap(), &symbols);
        let actual = match attrs.error() {
            Some(_) => "malformed".to_owned(),
            None if !attrs.is_enabled() => "disabled".to_owned(),
            None => attrs
                .iter()
                .map(|meta| print_tokens(meta.tokens(), &symbols))
                .collect::<Vec<_>>()
                .join(" "),
        };
        assert_eq!(actual, expected);
    }
}
