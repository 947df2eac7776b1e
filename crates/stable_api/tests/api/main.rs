//! Tests of the public API.

#[cfg(core_feature = "const_values")]
mod const_values;
#[cfg(core_feature = "item_details")]
mod item_details;
#[cfg(core_feature = "layouts")]
mod layouts;
#[cfg(core_feature = "mir")]
mod mir;
mod tools;
#[cfg(feature = "unstable")]
mod unstable;

use stable_api::{
    Analysis, Const, Error, GenericArg, IntTy, Lifetime, Mutability, ObjectBound, TyKind, Verdict,
};

fn parse_kind(analysis: &Analysis, text: &str) -> TyKind {
    analysis.parse_type(text).unwrap().ty.kind(analysis).unwrap()
}

#[test]
fn every_handle_is_rejected_by_another_analysis() {
    let (own, other) = (Analysis::std().unwrap(), Analysis::std().unwrap());
    let goal = own.parse_goal("u8: Copy").unwrap();
    let parsed = own.parse_type("String").unwrap();
    let TyKind::Adt { item, .. } = parsed.ty.kind(&own).unwrap() else { panic!("a struct") };
    let errors = [
        other.prove(goal).err(),
        other.reason(goal).err(),
        other.normalize(parsed.ty, other.empty_environment()).err(),
        own.normalize(parsed.ty, other.empty_environment()).err(),
        parsed.ty.kind(&other).err(),
        parsed.ty.display(&other).err(),
        item.name(&other).err(),
        item.path(&other).err(),
    ];
    for error in errors {
        assert!(matches!(error, Some(Error::ForeignHandle)), "{error:?}");
    }
}

#[test]
fn reference_kind_has_lifetime_pointee_and_mutability() {
    let analysis = Analysis::std().unwrap();
    let TyKind::Ref { lifetime, pointee, mutability, .. } =
        parse_kind(&analysis, "for<'a> &'a mut u8")
    else {
        panic!("a reference")
    };
    assert_eq!((lifetime, mutability), (Lifetime::Param("'a".into()), Mutability::Mut));
    assert_eq!(pointee.kind(&analysis).unwrap(), TyKind::Int(IntTy::U8));
}

#[test]
fn a_function_pointer_binds_its_elided_lifetimes() {
    let analysis = Analysis::std().unwrap();
    let TyKind::FnPtr(signature) = parse_kind(&analysis, "unsafe extern \"C\" fn(&u8) -> &u8")
    else {
        panic!("a function pointer")
    };
    assert_eq!((&*signature.abi, signature.is_unsafe), ("C", true));
    assert_eq!(signature.inputs, [signature.output]);
    let output = signature.output.kind(&analysis).unwrap();
    assert!(matches!(output, TyKind::Ref { lifetime: Lifetime::Bound { binder: 0, .. }, .. }));
}

#[test]
fn trait_object_bounds_are_in_canonical_order() {
    let analysis = Analysis::std().unwrap();
    let TyKind::Dyn { bounds, .. } = parse_kind(&analysis, "dyn Send + Iterator<Item = u8>") else {
        panic!("a trait object")
    };
    let names = bounds.iter().map(|bound| match bound {
        ObjectBound::Trait { item, .. } | ObjectBound::AssocType { item, .. } => {
            item.name(&analysis).unwrap()
        }
        _ => panic!("{bound:?}"),
    });
    assert_eq!(names.collect::<Vec<_>>(), ["Iterator", "Item", "Send"]);
}

#[test]
fn const_arguments_keep_their_type() {
    let source = "struct S<const A: i8, const B: bool, const C: char>;";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    let TyKind::Adt { args, .. } = parse_kind(&analysis, "S<-3, true, 'é'>") else { panic!() };
    let expected = [Const::Signed(-3), Const::Bool(true), Const::Char('é')];
    assert_eq!(args, expected.map(GenericArg::Const));
}

#[test]
fn answers_serialize() {
    let analysis = Analysis::std().unwrap();
    let goal = analysis.parse_goal("[u8; 3]: IntoIterator<IntoIter = std::array::IntoIter<u8, _>>");
    let json = serde_json::to_string(&analysis.prove(goal.unwrap()).unwrap()).unwrap();
    assert_eq!(json, r#"{"verdict":"yes","values":[{"const":{"unsigned":3}}]}"#);
}

#[test]
fn threads_share_an_analysis() {
    let analysis = Analysis::std().unwrap();
    let run_queries = || {
        for length in 0..64 {
            let goal = analysis.parse_goal(&format!("[String; {length}]: Default")).unwrap();
            let expected = if length <= 32 { Verdict::Yes } else { Verdict::No };
            assert_eq!(analysis.prove(goal).unwrap().verdict, expected);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(run_queries))));
}
