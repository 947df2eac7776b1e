//! The language's tests. Most are transcripts: a file of declarations with comments of the form
//!
//! ```text
//! -- >>> expression
//! -- value :: type
//! ```

mod files;
mod limits;
mod properties;

use std::path::Path;

use core_haskell::{Environment, EvalError, Notation, starts_declaration};

/// Returns `value :: type`, or `:: type` if the value cannot be shown, or the error.
fn evaluate_expression(environment: &Environment, expression: &str, notation: Notation) -> String {
    let checked = environment.check(expression, notation);
    match checked.and_then(|term| Ok((term.principal_type()?, term.evaluate()))) {
        Err(error) => format!("rejected: {:?}: {error}", error.kind),
        Ok((ty, Err(EvalError::Overloaded(_)))) => format!(":: {ty}"),
        Ok((ty, Ok(value))) if value == "<function>" => format!(":: {ty}"),
        Ok((ty, Ok(value))) => format!("{value} :: {ty}"),
        Ok((ty, Err(failure))) => format!("<{failure}> :: {ty}"),
    }
}

/// Runs the transcript `source`. An expected rejection only has to be a prefix of the actual one.
fn run_transcript(name: &str, source: &str, notation: Notation) {
    let loaded = Environment::prelude().load(source);
    let environment = loaded.unwrap_or_else(|errors| panic!("{name}: {errors:?}"));
    let mut mismatches = String::new();
    assert!(source.contains("-- >>> "), "{name} has no queries");
    for (query, expected) in source.lines().zip(source.lines().skip(1)) {
        let Some(query) = query.strip_prefix("-- >>> ") else { continue };
        let (expected, actual) =
            (&expected["-- ".len()..], evaluate_expression(&environment, query, notation));
        if actual != expected && !(expected.starts_with("rejected") && actual.starts_with(expected))
        {
            mismatches += &format!("{query}\n  expected {expected}\n  actual   {actual}\n");
        }
    }
    assert!(mismatches.is_empty(), "{name}:\n{mismatches}");
}

#[test]
fn expressions() {
    run_transcript("expressions", include_str!("expressions.hs"), Notation::Haskell);
}

#[test]
fn prefix_notation() {
    run_transcript("prefix", include_str!("prefix.hs"), Notation::Prefix);
}

/// The expected outputs in these files are those of GHC 9.0.2.
#[test]
fn programs_with_classes_agree_with_ghc() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/haskell/programs");
    let paths: Vec<_> = directory.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 20);
    for path in paths {
        let source = std::fs::read_to_string(&path).unwrap();
        run_transcript(&path.display().to_string(), &source, Notation::Haskell);
        let with_bom_and_crlf =
            format!("\u{feff}#!/usr/bin/env runghc\r\n{}", source.replace('\n', "\r\n"));
        run_transcript(&path.display().to_string(), &with_bom_and_crlf, Notation::Haskell);
    }
}

#[test]
fn a_derivation_names_its_rules() {
    let derive = |source, notation| {
        Environment::prelude().check(source, notation).unwrap().derivation().unwrap()
    };
    let arithmetic = derive("if true then + 1 2 else 0", Notation::Prefix);
    let rules: Vec<_> = arithmetic.judgments.iter().map(|it| it.rule).collect();
    assert_eq!(rules, ["T-If", "T-True", "T-Add", "T-Int", "T-Int", "T-Int"]);
    assert_eq!(arithmetic.judgments[0].premises, [1, 2, 5]);
    let expected = "\
⊢ let f x = x in f f :: a -> a  (T-Let)
  ⊢ f x = x :: b -> b  (T-Abs)
    x :: b ⊢ x :: b  (T-Var)
  f :: forall b. b -> b ⊢ f f :: a -> a  (T-App)
    ⊢ f :: (a -> a) -> a -> a  (T-Var)
    ⊢ f :: a -> a  (T-Var)
";
    assert_eq!(derive("let f x = x\nin f f", Notation::Haskell).to_string(), expected);
}

#[test]
fn a_later_definition_shadows_an_earlier_one_without_changing_it() {
    let lines = [
        "data T = A",
        "class C a where c :: a -> Int",
        "x = 1",
        "y = x",
        "x = A",
        "instance C T where c _ = y",
        "data T = A Int",
    ];
    let environment = lines.iter().fold(Environment::prelude(), |it, line| it.load(line).unwrap());
    assert_eq!(
        evaluate_expression(&environment, "(x, c x, A 2)", Notation::Haskell),
        "(A,1,A 2) :: (T, Int, T)"
    );
    assert!(
        evaluate_expression(&environment, "c (A 2)", Notation::Haskell)
            .starts_with("rejected: NoInstance")
    );
}

#[test]
fn declarations_are_distinguished_from_expressions() {
    for line in ["x = 1", "f x | x = 1", "(a, b) = p", "a <+> b = a", "data T", "f :: Int; f = 1"] {
        assert!(starts_declaration(line), "{line}");
    }
    for line in ["x", "x == 1", "f x", "x :: Int", "let x = 1 in x", "(a, b)", "\"", ""] {
        assert!(!starts_declaration(line), "{line}");
    }
}
