//! Very long, deeply nested or exponential inputs terminate with a result or a limit error.

use core_haskell::{Environment, Notation};

fn evaluate_in_prelude(expression: &str) -> String {
    crate::evaluate_expression(&Environment::prelude(), expression, Notation::Haskell)
}

fn build_doubling_term(count: usize, body: &str) -> String {
    let steps: String = (0..count).map(|n| format!("let f{} = f{n} . f{n} in ", n + 1)).collect();
    format!("let f0 = \\x -> (x, x) in {steps}{body}")
}

/// The work limit of inference is linear in the source, so passing shows that inference is linear
/// here.
#[test]
fn a_long_let_chain_is_inferred_in_linear_time() {
    let steps: String = (0..100_000).map(|n| format!("let x{} = x{n} + x0 in ", n + 1)).collect();
    assert_eq!(evaluate_in_prelude(&format!("let x0 = 1 in {steps}x100000")), "100001 :: Int");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nest =
        |open: &str, middle, close: &str| open.repeat(20_000) + middle + &close.repeat(20_000);
    let list = nest("[", "1", "]");
    assert_eq!(evaluate_in_prelude(&nest("(", "1", ")")), "1 :: Int");
    assert_eq!(
        evaluate_in_prelude(&format!("length ({})", nest("1 : ", "[]", ""))),
        "20000 :: Int"
    );
    assert_eq!(
        evaluate_in_prelude(&format!("case {list} of {} -> x", nest("[", "x", "]"))),
        "1 :: Int"
    );
    assert_eq!(evaluate_in_prelude(&list), format!("{list} :: {}", nest("[", "Int", "]")));
}

#[test]
fn doubling_types_are_shared() {
    assert_eq!(evaluate_in_prelude(&build_doubling_term(5, "const 0 f5")), "0 :: Int");
    assert_eq!(evaluate_in_prelude(&build_doubling_term(10, "const 0 f10")), "0 :: Int");
    assert!(evaluate_in_prelude(&build_doubling_term(5, "f5")).starts_with("rejected: Limit"));
    assert!(
        evaluate_in_prelude(&build_doubling_term(5, "f5 + 1")).starts_with("rejected: Mismatch")
    );
    assert!(evaluate_in_prelude(&build_doubling_term(40, "0")).starts_with("rejected: Limit"));
}

#[test]
fn divergent_evaluation_reaches_a_limit() {
    assert!(evaluate_in_prelude("let f x = f x in f 1").contains("limit of"));
    assert!(evaluate_in_prelude("let f x = 1 + f x in f 1").contains("nested calls"));
}
