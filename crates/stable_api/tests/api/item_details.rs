//! Tests of attributes, documentation and the other details of declarations.

use stable_api::{Analysis, CtorKind, IntTy, Item, ItemKind, Mutability};

fn load_source(source: &str) -> Analysis {
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    assert_eq!(analysis.diagnostics(), []);
    analysis
}

fn find_item(analysis: &Analysis, path: &str) -> Item {
    analysis.item(path).unwrap()
}

#[test]
fn documentation_is_joined_in_source_order() {
    let analysis = load_source(
        r#"//! The crate.
        /// First.
        #[derive(Clone)]
        #[cfg_attr(all(), doc = " Second.")]
        #[doc = concat!(" Thi", "rd.")]
        ///
        ///     indented
        pub struct Pair { #[cfg(any())] a: u8, /** Kept. */ b: u8, c: u8 }
        /// Outer.
        pub mod inner {
            //! Inner.
            /// Of the item.
            pub fn f() {}
        }
        macro_rules! define { ($(#[$meta:meta])* $name:ident) => {
            /// From the definition.
            $(#[$meta])* pub struct $name;
        } }
        define!(/** From the call.*/ Generated);"#,
    );
    let read_docs = |path| find_item(&analysis, path).docs(&analysis).unwrap().unwrap();
    assert_eq!(read_docs("crate"), "The crate.");
    assert_eq!(read_docs("Pair"), "First.\nSecond.\nThird.\n\n    indented");
    assert_eq!(read_docs("inner"), "Outer.\nInner.");
    assert_eq!(read_docs("Generated"), "From the definition.\nFrom the call.");
    let pair = find_item(&analysis, "Pair");
    assert_eq!(pair.field_docs(&analysis, 0).unwrap().as_deref(), Some("Kept. "));
    assert_eq!(pair.field_docs(&analysis, 1).unwrap(), None);
    assert_eq!(find_item(&analysis, "Vec").docs(&analysis).unwrap(), None);
}

#[test]
fn attributes_and_link_names_follow_cfg() {
    let analysis = load_source(
        r#"#[cfg_attr(all(), repr(u8, align(4)))] #[cfg_attr(any(), must_use)] #[non_exhaustive]
        pub enum Mode { A(#[doc(hidden)] u8), B, C {} }
        #[deprecated(since = "1.2", note = "use another")] pub mod old { pub fn f() {} }
        unsafe extern "C" { #[link_name = "c_open"] pub fn open(); pub safe static COUNT: u8; }
        #[unsafe(no_mangle)] pub static mut STATE: u8 = 0;
        mod private { #[doc(hidden)] pub use std::rc::Rc; }
        #[allow(unused)] pub use private::*;
        #[doc(hidden)] pub extern crate core;"#,
    );
    let mode = find_item(&analysis, "Mode");
    let attributes = mode.attributes(&analysis).unwrap();
    let texts: Vec<_> = attributes.iter().map(|attribute| &attribute.text).collect();
    assert_eq!(texts, ["repr(u8, align(4))", "non_exhaustive"]);
    assert_eq!(attributes[0].arguments[1].arguments[0].text, "4");
    let repr = mode.repr(&analysis).unwrap().unwrap();
    assert_eq!((repr.int, repr.align, repr.is_c), (Some(IntTy::U8), Some(4), false));
    let variants = mode.members(&analysis).unwrap();
    let kinds: Vec<_> = variants.iter().map(|it| it.ctor_kind(&analysis).unwrap()).collect();
    assert_eq!(kinds, [Some(CtorKind::Fn), Some(CtorKind::Const), None]);
    assert_eq!(variants[0].field_attributes(&analysis, 0).unwrap()[0].text, "doc(hidden)");

    let deprecation = find_item(&analysis, "old::f").deprecation(&analysis).unwrap().unwrap();
    assert_eq!(deprecation.since.as_deref(), Some("1.2"));
    assert_eq!(deprecation.note.as_deref(), Some("use another"));
    assert!(find_item(&analysis, "std::mem::uninitialized").is_deprecated(&analysis).unwrap());
    assert!(!mode.is_deprecated(&analysis).unwrap());

    let read_link_name = |path| find_item(&analysis, path).link_name(&analysis).unwrap();
    let names = ["open", "COUNT", "STATE", "old::f"].map(read_link_name);
    let expected = [Some("c_open"), Some("COUNT"), Some("STATE"), None];
    assert_eq!(names.each_ref().map(Option::as_deref), expected);
    assert!(find_item(&analysis, "open").is_unsafe(&analysis).unwrap());
    assert!(!find_item(&analysis, "COUNT").is_unsafe(&analysis).unwrap());
    let mutability = find_item(&analysis, "STATE").static_mutability(&analysis).unwrap();
    assert_eq!(mutability, Some(Mutability::Mut));

    let root = find_item(&analysis, "crate");
    let read_import = |name: &str| -> Vec<String> {
        let name = root.names(&analysis).unwrap().into_iter().find(|it| it.name == name).unwrap();
        root.import_attributes(&analysis, &name).unwrap().into_iter().map(|it| it.text).collect()
    };
    assert_eq!(read_import("Rc"), ["allow(unused)", "doc(hidden)"]);
    assert_eq!(read_import("core"), ["doc(hidden)"]);
    assert!(read_import("Mode").is_empty());
}

#[test]
fn parameters_have_names_and_written_aliases() {
    let analysis = load_source(
        "pub type Id = u32; pub struct S;
        impl S { pub fn f(&self, #[cfg(any())] a: u8, (b, c): (u8, Id), mut d: fn(u8) -> Id) {} }
        pub fn shadow<Id>() -> Id { loop {} }",
    );
    let id = Some(find_item(&analysis, "Id"));
    let parameters = find_item(&analysis, "S::f").parameters(&analysis).unwrap();
    let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.as_deref()).collect();
    assert_eq!(names, [Some("self"), None, Some("d")]);
    for parameter in &parameters[1..] {
        let aliases: Vec<_> = parameter.written_ty.components.iter().map(|it| it.alias).collect();
        assert_eq!(aliases, [None, id]);
    }
    assert_eq!(find_item(&analysis, "shadow").written_ty(&analysis).unwrap().alias, None);
}

#[test]
fn associated_items_and_variants_are_exported_with_their_owners() {
    let analysis = load_source(
        "pub enum E { A } pub trait T { fn f(); } impl E { pub fn open() {} fn closed() {} }
        mod private { pub enum E { A } impl E { pub fn open() {} } }",
    );
    let is_exported = |path| find_item(&analysis, path).is_exported(&analysis).unwrap();
    assert_eq!(["E::A", "T::f", "E::open"].map(is_exported), [true; 3]);
    assert_eq!(["E::closed", "private::E::A", "private::E::open"].map(is_exported), [false; 3]);
}

#[test]
fn variants_and_opaque_types_have_their_own_paths() {
    let analysis = load_source("pub fn f() -> (impl Sized, impl Sized) { (1, 2) }");
    let items = analysis.local_crates().unwrap()[0].items(&analysis).unwrap();
    let opaques = items.filter(|item| item.kind(&analysis).unwrap() == ItemKind::ImplTrait);
    let paths: Vec<_> = opaques.map(|item| item.path(&analysis).unwrap()).collect();
    assert_eq!(paths, ["f::{opaque#0}", "f::{opaque#1}"]);
    assert_eq!(find_item(&analysis, "Ok").path(&analysis).unwrap(), "std::result::Result::Ok");
}
