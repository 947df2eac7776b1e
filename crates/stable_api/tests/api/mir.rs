//! Tests of MIR and of instances.

use stable_api::mir::mono::{Instance, InstanceKind};
use stable_api::mir::{Body, TerminatorKind};
use stable_api::{Analysis, BuildErrorKind, Error, EvalErrorKind};

fn load_source(source: &str) -> Analysis {
    Analysis::builder().source("lib.rs", source).load().unwrap()
}

fn get_body(analysis: &Analysis, path: &str) -> Body {
    analysis.item(path).unwrap().body(analysis).unwrap().unwrap()
}

/// The instance of each call and drop in `body`.
fn resolve_callees(analysis: &Analysis, body: &Body) -> Vec<Result<Instance, Error>> {
    let callees = body.blocks.iter().filter_map(|block| match &block.terminator.kind {
        TerminatorKind::Call { func, .. } => body.resolve_callee(analysis, func).transpose(),
        TerminatorKind::Drop { place, .. } => Some(body.resolve_drop(analysis, place)),
        _ => None,
    });
    callees.collect()
}

fn list_callee_names(analysis: &Analysis, body: &Body) -> Vec<String> {
    let callees = resolve_callees(analysis, body).into_iter();
    callees.map(|callee| callee.unwrap().trimmed_name(analysis).unwrap()).collect()
}

/// The callees of the first callee of the function `path`.
fn list_shim_callees(analysis: &Analysis, path: &str) -> Vec<String> {
    let shim = resolve_callees(analysis, &get_body(analysis, path)).remove(0).unwrap();
    assert_eq!(shim.kind, InstanceKind::Shim);
    list_callee_names(analysis, &shim.body(analysis).unwrap().unwrap())
}

#[test]
fn a_call_resolves_in_the_environment_of_its_generic_body() {
    let analysis = load_source(
        "fn copy<T: Clone>(all: &Vec<T>, one: &T) -> (Vec<T>, T) { (all.clone(), one.clone()) }",
    );
    let mut callees = resolve_callees(&analysis, &get_body(&analysis, "copy")).into_iter();
    let first = callees.next().unwrap().unwrap();
    assert_eq!(first.trimmed_name(&analysis).unwrap(), "<Vec<T> as Clone>::clone");
    let Some(Err(Error::Eval(error))) = callees.next() else { panic!("`T` decides the impl") };
    assert_eq!(error.kind, EvalErrorKind::TooGeneric);
}

#[test]
fn a_call_on_an_opaque_type_resolves_to_the_impl_of_its_hidden_type() {
    let analysis = load_source(
        "fn digits() -> impl Iterator<Item = u8> { 0..10 }
        fn first() -> Option<u8> { digits().next() }",
    );
    let first = Instance::resolve(&analysis, analysis.item("first").unwrap(), &[]).unwrap();
    let names = list_callee_names(&analysis, &first.body(&analysis).unwrap().unwrap());
    assert_eq!(names[..2], ["digits", "<Range<u8> as Iterator>::next"]);
}

#[test]
fn shims_call_the_code_of_their_parts() {
    let analysis = load_source(
        "struct Id(u8);
        enum Tree { Leaf(String), Fork(Box<[Tree; 2]>), Empty }
        impl Drop for Tree { fn drop(&mut self) {} }
        fn copy_pair(pair: &(String, u8)) -> (String, u8) { pair.clone() }
        fn consume(_: Tree) {}
        fn free(_: Box<Tree>) {}
        fn free_all(_: [Tree; 2]) {}
        fn call_item() -> Id { call(Id) }
        fn call_closure(name: String) -> Id {
            let closure = move |it| Id(it + name.len() as u8);
            call(closure)
        }
        fn call(function: impl FnOnce(u8) -> Id) -> Id { function(1) }",
    );
    assert_eq!(
        list_shim_callees(&analysis, "copy_pair"),
        ["<String as Clone>::clone", "<u8 as Clone>::clone"]
    );
    assert_eq!(
        list_shim_callees(&analysis, "consume"),
        ["<Tree as Drop>::drop", "drop_glue::<String>", "drop_glue::<Box<[Tree; 2]>>"]
    );
    assert_eq!(
        list_shim_callees(&analysis, "free"),
        ["drop_glue::<Tree>", "<Box<Tree> as Drop>::drop"]
    );
    assert_eq!(list_shim_callees(&analysis, "free_all"), ["drop_glue::<Tree>"]);
    for (path, expected) in [
        ("call_item", &["Id"][..]),
        ("call_closure", &["call_closure::{closure#0}", "drop_glue::<{closure in call_closure}>"]),
    ] {
        let get_callee_body = |body: Body| {
            resolve_callees(&analysis, &body).remove(0).unwrap().body(&analysis).unwrap().unwrap()
        };
        let shim = get_callee_body(get_callee_body(get_body(&analysis, path)));
        assert_eq!(list_callee_names(&analysis, &shim), expected);
    }
}

#[test]
fn a_switch_on_an_enum_has_the_declared_discriminants() {
    let analysis = load_source(
        "#[repr(i8)] enum Sign { Minus = -1, Plus = 7 }
        fn is_plus(sign: Sign) -> bool { match sign { Sign::Minus => false, Sign::Plus => true } }",
    );
    let body = get_body(&analysis, "is_plus");
    let TerminatorKind::SwitchInt { discr, targets, .. } = &body.blocks[0].terminator.kind else {
        panic!("the body starts with a switch");
    };
    assert_eq!(discr.ty(&analysis, body.locals()).unwrap().display(&analysis).unwrap(), "i8");
    assert_eq!(targets.branches().next().unwrap().0, 255);
}

#[test]
fn a_closure_names_its_captures() {
    let analysis = load_source("fn outer(pair: (u8, u16)) -> u16 { (|| pair.1)() }");
    let [closure] = analysis.item("outer").unwrap().closures(&analysis).unwrap()[..] else {
        panic!("one closure");
    };
    let text = closure.body(&analysis).unwrap().unwrap().display(&analysis, "inner").unwrap();
    assert!(text.contains("debug pair.1 => (*((*_1).0: &u16));"), "{text}");
}

#[test]
fn invalid_requests_give_their_cause() {
    let analysis = load_source("fn broken() -> u8 { true } fn send<T: Send>() {} struct Unit;");
    let get_item = |path| analysis.item(path).unwrap();
    let Err(Error::Eval(error)) = get_item("broken").body(&analysis) else { panic!("an error") };
    assert_eq!(error.kind, EvalErrorKind::Invalid);
    assert!(error.message.starts_with("cannot build the MIR of `broken`: lib.rs:1: "));
    assert!(get_item("std::mem::swap").body(&analysis).unwrap().is_none());

    let pointer = analysis.parse_type("*const u8").unwrap().ty;
    for (path, args, expected) in [
        ("Unit", &[][..], BuildErrorKind::WrongItem),
        ("send", &[], BuildErrorKind::ArgumentCount),
        ("send", &[pointer.into()], BuildErrorKind::IllFormed),
    ] {
        let Err(Error::Build(error)) = Instance::resolve(&analysis, get_item(path), args) else {
            panic!("`{path}` resolves");
        };
        assert_eq!(error.kind, expected);
    }
}

#[test]
fn a_derived_method_calls_the_same_method_of_each_field() {
    let analysis = load_source(
        "#[derive(Clone, Debug, Default, Hash, PartialEq, PartialOrd)]
        enum Shape { #[default] Point, Circle { radius: u8 }, Label(String) }
        fn call_clone(shape: &Shape) -> Shape { shape.clone() }
        fn call_default() -> Shape { Shape::default() }
        fn call_eq(shape: &Shape) -> bool { shape.eq(shape) }
        fn call_compare(shape: &Shape) { shape.partial_cmp(shape); }
        fn call_hash(shape: &Shape, state: &mut std::hash::DefaultHasher) { std::hash::Hash::hash(shape, state) }
        fn call_debug(shape: &Shape, out: &mut std::fmt::Formatter) { _ = std::fmt::Debug::fmt(shape, out); }",
    );
    let list_methods = |path| {
        let names = list_shim_callees(&analysis, &format!("call_{path}")).into_iter();
        let names = names.map(|name| name.split("::<").next().unwrap().to_owned());
        names.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(list_methods("clone"), "<u8 as Clone>::clone, <String as Clone>::clone");
    assert_eq!(list_methods("default"), "");
    assert!(list_methods("eq").ends_with("<u8 as PartialEq>::eq, <String as PartialEq>::eq"));
    assert!(
        list_methods("compare").contains("discriminant_value, <isize as PartialOrd>::partial_cmp")
    );
    assert!(list_methods("hash").starts_with("discriminant_value, <isize as Hash>::hash, <u8 as"));
    assert!(list_methods("debug").contains("debug_struct, <DebugStruct<'_, '_>>::field"));
}
