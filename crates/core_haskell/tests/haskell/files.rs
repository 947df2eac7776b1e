//! Tests of whole files: layout, and the kinds and positions of declaration errors.

use core_haskell::{Environment, ErrorKind};

fn collect_errors(source: &str) -> Vec<(ErrorKind, u32, u32)> {
    let errors = Environment::prelude().load(source).err().unwrap_or_default();
    let position = |span: core_haskell::Span| span.line_column(source);
    errors.iter().map(|it| (it.kind, position(it.span).line, position(it.span).column)).collect()
}

#[test]
fn layout_rule_matches_haskell() {
    for source in [
        "",
        "f x = case x of\n  1 -> y\n  _ -> 0\n  where y = 2",
        "f = let a = 1\n        b = 2\n    in a + b",
        "f = let a = 1\n\tb = 2 in b",
        "f = (case 1 of x -> x, let in 2)",
        "f = let {\na = 1 } in a where\ng = f",
        "f x\n  | x = 1\n  -- remark\n {- a {- nested -} one -}\n  | otherwise = 2",
        "f = g -- remark\rg = 1\r",
        "größe --> x = größe",
    ] {
        assert_eq!(collect_errors(source), [], "{source}");
    }
}

#[test]
fn every_line_ending_gives_the_same_position() {
    for ending in ["\n", "\r\n", "\r"] {
        let source = ["f = 1", "", "g = nope", ""].join(ending);
        assert!(matches!(collect_errors(&source)[..], [(_, 3, 5)]), "{source:?}");
    }
}

#[test]
fn each_error_has_its_kind_and_position() {
    use ErrorKind::*;
    let class = "class C a where c :: a -> Int\n";
    for (source, kind, column) in [
        ("f = (1", Syntax, 7),
        ("é = \"é\" ++ 1", Mismatch, 12),
        ("f :: a -> Int; f x = c x", NoInstance, 22),
        ("f = c [True]", NoInstance, 5),
        ("f = c (head [])", Ambiguous, 5),
        ("f :: Int; f = c (head [])", Ambiguous, 15),
        ("f :: C a => Int; f = 1", Ambiguous, 13),
        ("f :: Int", Declaration, 1),
        ("f 1 = 1; g = 2; f 2 = 2", Declaration, 17),
        ("f 1 = 1; f 2 2 = 2", Declaration, 10),
        ("c = 1", Declaration, 1),
        ("data T = T b", Unbound, 10),
        ("data T = T Maybe", Mismatch, 12),
        ("instance D Int", Unbound, 10),
        ("instance C Int; instance C Int", Declaration, 26),
        ("instance C Int where d = 1", Declaration, 22),
        ("instance C Int where c _ = True", Mismatch, 28),
        ("instance C [a] where c = c . head", NoInstance, 26),
        ("class C a => D a; instance D Int", NoInstance, 28),
        ("class C a => D a; instance C a => C [a]; instance D [a]", NoInstance, 51),
        ("class E a => D a; class D a => E a", Declaration, 14),
        ("class Functor f where fmap :: (a -> b) -> f a -> f b", Unsupported, 43),
        ("import qualified Prelude as P", Unsupported, 26),
        ("f = [x | x]", Unsupported, 8),
        ("instance C [Int]", Unsupported, 10),
        ("data T = T deriving Show", Unsupported, 12),
    ] {
        assert_eq!(collect_errors(&format!("{class}{source}")), [(kind, 2, column)], "{source}");
    }
}

#[test]
fn each_ill_typed_binding_is_reported_once() {
    let source = "a = 1 + True\nb = (a + 1, not a)\nc = nothing\n";
    assert_eq!(collect_errors(source), [(ErrorKind::Mismatch, 1, 9), (ErrorKind::Unbound, 3, 5)]);
}

#[test]
fn a_mismatch_carries_both_types() {
    let errors = Environment::prelude().load("f :: [x] -> x\nf xs = xs").err().unwrap();
    let types = errors[0].types.as_ref().unwrap();
    assert_eq!((&*types.expected, &*types.found), ("x", "[x]"));
}
