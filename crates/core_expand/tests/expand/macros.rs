//! Declarative macros, built-in macros, derives and substitute macros.

use core_expand::Constness;

use super::*;

pub(super) fn load_cases() -> impl Iterator<Item = (String, &'static str)> {
    let cases = include_str!("macros.txt").lines().filter(|line| !line.starts_with("# "));
    let cases = cases.filter_map(|line| line.split_once(" ==> "));
    cases.map(|(program, expected)| (program.replace("M {", "macro_rules! m {"), expected))
}

#[test]
fn calls_expand_to_expected_tokens() {
    let symbols = Symbols::default();
    for (program, expected) in load_cases() {
        match (
            Expander::expand_program(&program, Edition::LATEST, &symbols),
            expected.strip_prefix("error: "),
        ) {
            (Ok(tokens), _) => {
                assert_eq!(
                    strip_whitespace(&print_tokens(&tokens, &symbols)),
                    strip_whitespace(expected),
                    "{program}"
                )
            }
            (Err(error), expected_message) => {
                assert!(
                    expected_message
                        .is_some_and(|expected_message| error.message.contains(expected_message)),
                    "{program}: {error}"
                )
            }
        }
    }
}

#[test]
fn fragments_preserve_precedence() {
    let symbols = Symbols::default();
    for (specifier, template, input, expected) in [
        ("expr", "$a * 3", "1 + 2", "[[1 PLUS 2] STAR 3]"),
        ("expr", "$a()", "a.b", "[[a.b]()]"),
        ("expr", "$a.f()", "-1", "[-1.method()]"),
        ("expr", "f::<$a>", "1 + 2", "f::<1+2>"),
        ("expr", "match x { $a..=$a => 1 }", "-1", "matchx{-1..=-1=>1}"),
        ("expr", "if $a {}", "S { a }", "ifS{a}{}"),
        ("ty", "x as $a < y", "u8", "[xasu8 L_ANGLE y]"),
        ("path", "$a()", "a::S<u8>", "[a::S<u8>()]"),
        ("stmt", "{ $a $a }", "let a = 1", "{leta=1leta=1}"),
        ("pat", "|$a| 1", "A | B", "|A|B|1"),
        ("block", "{ fn f() $a }", "{ 1 }", "{fnf(){1}}"),
    ] {
        let program =
            format!("macro_rules! m {{ ($a:{specifier}) => {{ {template} }} }} m!({input})");
        let tokens = Expander::expand_program(&program, Edition::LATEST, &symbols).unwrap();
        let tree = SyntaxTree::parse(tokens, Entry::Expr, START, &symbols);
        assert_eq!((tree.errors(), &*render_grouping(tree.root(), &symbols)), (&[][..], expected));
    }
}

#[test]
fn macro_locals_are_hygienic() {
    let symbols = Symbols::default();
    let text = "macro_rules! m { ($a:ident) => { x $a x } } m!(x);";
    let (tree, _) = parse_text(text, Entry::Items, Edition::LATEST, &symbols);
    let rules =
        MacroRules::from_rules(tree.root().child().unwrap(), KRATE, false, &symbols).unwrap();
    let input = tree.root().child::<ast::MacroCall<'_>>().unwrap().input();
    let (context, release) = (Default::default(), core_ir::Release::LATEST);
    let call = Call { input, span: START, edition: Edition::LATEST, context, release };
    let mut hygiene = Hygiene::for_body();
    let (site, other_site) = (hygiene.allocate_site(), hygiene.allocate_site());
    let [first, second] =
        [(); 2].map(|()| rules.expand(call, site, &mut hygiene, &symbols).unwrap());
    let (macro_context, argument_context) = (first[0].context(), first[1].context());
    assert_eq!(macro_context, first[2].context());
    assert!(macro_context != argument_context && macro_context != second[0].context());
    assert_eq!(
        (hygiene.remove_mark(macro_context, site), hygiene.remove_mark(macro_context, other_site)),
        (argument_context, macro_context)
    );
}

#[test]
fn substitutes_expand_to_valid_syntax() {
    let symbols = Symbols::default();
    for call in [
        "vec![1, 2 + 3,]",
        "vec![0; n]",
        "format!(\"{a}\")",
        "println!()",
        "writeln!(*f, \"{}\", a)",
        "assert_eq!(a, b)",
        "debug_assert_ne!(a, b, \"{c}\")",
        "matches!(a, B | C if d)",
        "todo!()",
        "unreachable!(\"{a}\")",
        "thread_local!(pub static A: u8 = const { 1 }; static B: u8 = 2;)",
        "pin!(a)",
        "ready!(a)",
        "addr_of_mut!(a.b)",
        "dbg!(a, b)",
        "r#try!(a)",
        "offset_of!(A, b.0)",
        "is_x86_feature_detected!(\"avx\")",
        "asm!(\"{}\", in(reg) a, options(noreturn))",
    ] {
        let tokens = Expander::expand_program(call, Edition::LATEST, &symbols);
        let tokens = tokens.unwrap_or_else(|error| panic!("{call}: {error}"));
        assert_eq!(
            SyntaxTree::parse(tokens, Entry::Statements, START, &symbols).errors(),
            [],
            "{call}"
        );
    }
}

#[test]
fn derives_generate_impl_headers() {
    let symbols = Symbols::default();
    for (derive, item, expected) in [
        (
            "Clone",
            "struct S<'a, T: A = u8, const N: u8 = 1>(Vec<T::B>, <T as A>::C, #[cfg(windows)] T::D) where T: E;",
            "impl<'a:, T: Clone + A, const N: u8,> Clone for S<'a, T, N,> where T: E, T::B: Clone +, {}",
        ),
        (
            "Clone",
            "struct S<T>(for<'a> fn(T::A<'a>));",
            "impl<T: Clone +,> Clone for S<T,> where for<'a,> T::A<'a>: Clone +, {}",
        ),
        ("Clone", "union U<T> { a: T }", "impl<T: Clone + Copy +,> Clone for U<T,> where {}"),
        (
            "Debug",
            "#[repr(C, packed(2))] struct S<T>(T);",
            "impl<T: Debug + Copy +,> Debug for S<T,> where {}",
        ),
        ("Default", "enum E<T> { #[default] A, B(T) }", "impl<T:,> Default for E<T,> where {}"),
        (
            "PartialEq",
            "struct S<T>(T);",
            "impl<T: PartialEq +,> StructuralPartialEq for S<T,> where {} impl<T: PartialEq +,> PartialEq for S<T,> where {}",
        ),
    ] {
        let Some(Builtin::Derive(derive)) = Builtin::from_name(derive) else { panic!("{derive}") };
        let (tree, _) = parse_text(item, Entry::Items, Edition::LATEST, &symbols);
        let context = BuiltinContext {
            krate: KRATE,
            cfg: &make_cfg_options(&symbols),
            symbols: &symbols,
            release: core_ir::Release::LATEST,
        };
        let tokens = derive
            .expand(tree.root().child().unwrap(), START, Constness::NotConst, context)
            .unwrap();
        let mut text = strip_whitespace(&print_tokens(&tokens, &symbols))
            .replace("#[automatically_derived]#[rustc_builtin_derive]", "");
        for module in ["clone", "cmp", "default", "fmt", "marker"] {
            text = text.replace(&format!("$crate::{module}::"), "");
        }
        assert_eq!(text, strip_whitespace(expected));
        assert_eq!(SyntaxTree::parse(tokens, Entry::Items, START, &symbols).errors(), [], "{item}");
    }
}
