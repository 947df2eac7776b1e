//! Items, terms, conditions and impls.

use stable_api::{Analysis, BuildErrorKind, Const, Error, GenericArg, Lifetime, TyKind, Verdict};

fn load_source(source: &str) -> Analysis {
    Analysis::builder().source("lib.rs", source).load().unwrap()
}

/// The conditions of `goal` on one line, without the paths of the standard library.
fn format_conditions(analysis: &Analysis, goal: &str) -> String {
    let conditions = analysis.conditions(analysis.parse_open_goal(goal).unwrap()).unwrap();
    let alternatives = conditions.alternatives.iter().map(|it| it.display(analysis).unwrap());
    let doubt = conditions.doubt.iter().map(|doubt| doubt.verdict.to_string());
    let text = alternatives.chain(doubt).collect::<Vec<_>>().join(" | ");
    match text {
        _ if conditions.is_always() => "always".to_owned(),
        _ if conditions.is_never() => "never".to_owned(),
        text => ["marker", "iter", "cmp", "ops", "vec", "convert", "clone"]
            .iter()
            .fold(text, |text, module| text.replace(&format!("std::{module}::"), "")),
    }
}

#[test]
fn conditions_are_exact_and_minimal() {
    let analysis = load_source(
        "struct Page<T>(Vec<T>, Option<Box<Page<T>>>);
         struct Swap<A, B>(A, Option<Box<Swap<B, A>>>);
         struct Grow<T>(T, Option<Box<Grow<Vec<T>>>>);
         struct Nest<I: Iterator<Item: Iterator>>(<I::Item as Iterator>::Item);
         struct W<T>(T);
         trait Few {} impl Few for W<u8> {} impl Few for W<str> {} impl<U: Copy> Few for W<Vec<U>> {}
         trait Loop {} impl<T> Loop for W<T> where W<T>: Loop {}
         trait Lives<'a> {} impl<'a, T: 'a> Lives<'a> for W<T> {}
         trait Calls {} impl<F: Fn(&u8) -> &u8> Calls for W<F> {}",
    );
    let cases = [
        ("for<T> Page<T>: Send", "T: Send"),
        ("for<T: Send> Page<T>: Send", "always"),
        ("for<T: Sync> Arc<T>: Send", "T: Send"),
        ("for<T> (T, Rc<u8>): Send", "never"),
        ("for<A, B> Swap<A, B>: Send", "A: Send, B: Send"),
        ("for<T> Grow<T>: Send", "overflow"),
        ("for<T> W<T>: Loop", "overflow"),
        ("for<T> Option<T>: Clone + Copy + PartialEq + Ord", "T: Copy + Ord"),
        (
            "for<I: Iterator<Item: Iterator>> Nest<I>: Send",
            "<<I as Iterator>::Item as Iterator>::Item: Send",
        ),
        ("for<I: Iterator<Item = Rc<u8>>> Peekable<I>: Send", "never"),
        ("for<I> Peekable<I>: Iterator<Item = u8>", "I: Iterator<Item = u8>"),
        ("for<T> Vec<T>: IntoIterator<Item = u8>", "T = u8"),
        ("for<T> W<T>: Few", "T = u8 | T = Vec<U>, U: Copy"),
        ("for<T> u8: From<T>", "u8: From<T>"),
        ("for<'a, 'b, T> W<(T, &'b u8)>: Lives<'a>", "T: 'a, 'b: 'a"),
        ("for<T> W<T>: for<'a> Lives<'a>", "T: 'static"),
        ("for<F> W<F>: Calls", "F: for<'x> Fn(&'x u8) -> &'x u8"),
    ];
    let answers = cases.map(|(goal, _)| (goal, format_conditions(&analysis, goal)));
    let mismatches =
        answers.iter().zip(cases).filter(|((_, answer), (_, expected))| answer != expected);
    assert_eq!(mismatches.collect::<Vec<_>>(), []);
}

#[test]
fn trait_is_sealed_only_if_no_downstream_impl_is_possible() {
    let analysis = load_source(
        "mod private {
             pub trait Seal {} pub struct Token; pub struct Aliased;
             pub trait Blanket {} impl<T: Clone> Blanket for T {}
             pub trait Chained {} impl<T: Seal> Chained for T {}
         }
         pub type Alias = private::Aliased;
         pub trait Direct: private::Seal {}
         pub trait Indirect: Direct {}
         pub trait InWhere where Self: private::Seal {}
         pub trait ByMethod { fn f(&self, token: private::Token); }
         pub trait ByChain: private::Chained {}
         pub trait Defaulted { fn f(&self, token: private::Token) {} }
         pub trait ByAlias { fn f(&self, token: private::Aliased); }
         pub trait ByBlanket: private::Blanket {}
         pub trait Plain: Copy + Send + Sized + std::any::Any {}",
    );
    let is_sealed = |name| analysis.item(name).unwrap().seal(&analysis).unwrap().is_some();
    for name in ["Direct", "Indirect", "InWhere", "ByMethod", "ByChain", "Sized", "Fn"] {
        assert!(is_sealed(name), "{name}");
    }
    for name in ["Defaulted", "ByAlias", "ByBlanket", "Plain", "Send", "Iterator"] {
        assert!(!is_sealed(name), "{name}");
    }
}

#[test]
fn invalid_term_components_are_errors() -> Result<(), Error> {
    let analysis = load_source("struct Bytes<const N: u8>; struct Shift<const N: i8>;");
    let (terms, byte) = (analysis.terms(), analysis.terms().primitive("u8")?);
    let apply = |path, args: &[GenericArg]| terms.apply(analysis.item(path)?, args).map(drop);
    let number = |value| [GenericArg::Const(Const::Signed(value))];
    let TyKind::FnPtr(signature) = analysis.parse_type("fn(&u8)")?.ty.kind(&analysis)? else {
        panic!()
    };
    let strings = terms.apply(analysis.item("Vec")?, &[terms.primitive("str")?.into()])?;
    let empty_environment = analysis.empty_environment();
    let cases = [
        (apply("Clone", &[]), BuildErrorKind::WrongItem),
        (analysis.item("Vec")?.seal(&analysis).map(drop), BuildErrorKind::WrongItem),
        (apply("Option", &[byte.into(), byte.into()]), BuildErrorKind::ArgumentCount),
        (apply("Option", &[GenericArg::Lifetime(Lifetime::Static)]), BuildErrorKind::ArgumentSort),
        (apply("Option", &number(1)), BuildErrorKind::ArgumentSort),
        (apply("Bytes", &[byte.into()]), BuildErrorKind::ArgumentSort),
        (apply("Bytes", &number(256)), BuildErrorKind::ArgumentSort),
        (apply("Bytes", &number(-1)), BuildErrorKind::ArgumentSort),
        (apply("Shift", &number(128)), BuildErrorKind::ArgumentSort),
        (terms.param("T").map(drop), BuildErrorKind::UnknownName),
        (terms.slice(signature.inputs[0]).map(drop), BuildErrorKind::Incomplete),
        (terms.slice(analysis.parse_type("Vec<_>")?.ty).map(drop), BuildErrorKind::Incomplete),
        (
            analysis.implements(strings, analysis.item("Send")?, &[], empty_environment).map(drop),
            BuildErrorKind::IllFormed,
        ),
    ];
    for (position, (result, kind)) in cases.into_iter().enumerate() {
        assert!(
            matches!(&result, Err(Error::Build(it)) if it.kind == kind),
            "{position}: {result:?}"
        );
    }
    apply("Bytes", &number(255))?;
    apply("Shift", &number(-128))
}

#[test]
fn item_environment_includes_implied_bounds() -> Result<(), Error> {
    let analysis =
        load_source("fn f<'a, 'b, I: Iterator<Item = u8>>(x: &'a &'b I, y: I::Item, z: &'b u8) {}");
    let item = analysis.item("f")?;
    let (terms, environment) = (analysis.terms_in(item)?, item.environment(&analysis)?);
    let lifetime = |name: &str| Lifetime::Param(name.to_owned());
    let outlives = |long, short| {
        let predicate = terms.outlives(&GenericArg::Lifetime(lifetime(long)), &lifetime(short))?;
        analysis.prove(analysis.goal(&[predicate], environment)?).map(|answer| answer.verdict)
    };
    assert_eq!((outlives("'b", "'a")?, outlives("'a", "'b")?), (Verdict::Yes, Verdict::No));

    let (inputs, byte) = (item.signature(&analysis)?.unwrap().inputs, terms.primitive("u8")?);
    let static_ref = analysis.parse_type("&'static u8")?.ty;
    assert_eq!(analysis.types_equal(inputs[1], byte, environment)?, Verdict::Yes);
    assert_eq!(analysis.types_equal(inputs[2], static_ref, environment)?, Verdict::No);
    Ok(())
}

#[test]
fn handles_are_rejected_by_another_analysis() -> Result<(), Error> {
    let (own, other) = (Analysis::std()?, Analysis::std()?);
    let (item, goal) = (own.item("Send")?, own.parse_goal("u8: Send")?);
    let (ty, predicates) = (own.terms().primitive("u8")?, goal.predicates(&own)?);
    let results = [
        item.kind(&other).map(drop),
        item.krate(&own)?.name(&other).map(drop),
        predicates[0].kind(&other).map(drop),
        other.terms().slice(ty).map(drop),
        other.terms_in(item).map(drop),
        other.conditions(goal).map(drop),
        other.implies(&predicates, &[]).map(drop),
        other.traits_of(ty, other.empty_environment()).map(drop),
    ];
    assert!(results.iter().all(|result| matches!(result, Err(Error::ForeignHandle))));
    Ok(())
}

#[test]
fn every_item_of_the_standard_library_can_be_read() -> Result<(), Error> {
    let analysis = Analysis::std()?;
    let mut count = 0;
    for krate in analysis.crates()? {
        for item in krate.items(&analysis)? {
            let parts = (
                (item.kind(&analysis)?, item.display(&analysis)?, item.position(&analysis)?),
                (item.generics(&analysis)?, item.fields(&analysis)?, item.names(&analysis)?),
                (item.signature(&analysis)?, item.ty(&analysis)?, item.bounds(&analysis)?),
                item.environment(&analysis)?.predicates(&analysis)?,
            );
            count += usize::from(serde_json::to_string(&parts).is_ok());
        }
    }
    assert!(count > 20_000, "{count}");
    Ok(())
}
