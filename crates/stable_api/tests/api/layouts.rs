//! Tests of layouts and discriminants. `cargo xtask layouts` compares many more with rustc.

use stable_api::abi::{LayoutShape, TagEncoding, VariantsShape};
use stable_api::{Analysis, Const, Error, EvalErrorKind};

fn compute_layout(analysis: &Analysis, text: &str) -> Result<LayoutShape, Error> {
    let parsed = analysis.parse_type(text).unwrap();
    parsed.ty.layout_in(analysis, parsed.environment)
}

#[test]
fn a_niche_is_a_value_that_a_pattern_type_excludes() {
    let analysis = Analysis::std().unwrap();
    for (text, expected) in [
        ("Option<std::time::Duration>", ("u32", 8, u32::MAX.into())),
        ("Option<std::os::fd::OwnedFd>", ("i32", 0, u32::MAX.into())),
        ("Option<std::num::NonZeroI8>", ("i8", 0, 0)),
    ] {
        let VariantsShape::Multiple {
            tag,
            tag_offset,
            tag_encoding: TagEncoding::Niche { niche_start, .. },
            ..
        } = compute_layout(&analysis, text).unwrap().variants
        else {
            panic!("`{text}` has no niche");
        };
        assert_eq!((&*tag.display(&analysis).unwrap(), tag_offset, niche_start), expected);
    }
}

#[test]
fn a_generic_type_has_a_layout_if_no_parameter_decides_it() {
    let analysis = Analysis::std().unwrap();
    assert_eq!(compute_layout(&analysis, "for<T> Vec<T>").unwrap().size, 24);
    assert_eq!(compute_layout(&analysis, "for<T> *const [T]").unwrap().size, 16);
    for text in ["for<T: ?Sized> *const T", "for<const N: usize> [u8; N]", "for<T> [T; 0]"] {
        let Err(Error::Eval(error)) = compute_layout(&analysis, text) else { panic!("{text}") };
        assert_eq!(error.kind, EvalErrorKind::TooGeneric);
    }
}

#[test]
fn a_type_without_a_layout_gives_the_cause() {
    let source = "struct List(Option<List>); struct Grow<T>(Grow<(T, T)>);";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    for (text, cause) in
        [("List", "infinite size"), ("Grow<u8>", "levels deep"), ("[u64; 1 << 61]", "too big")]
    {
        let item = analysis.parse_type(text).map(|it| it.ty).unwrap();
        let message = item.layout(&analysis).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_layout_of_an_opaque_type_is_that_of_its_hidden_type() {
    let source = "fn add(a: u8, b: u32) -> impl Fn() -> u32 { move || a as u32 + b }";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    let output = analysis.item("add").unwrap().signature(&analysis).unwrap().unwrap().output;
    assert_eq!(output.layout(&analysis).unwrap().size, 8);
}

#[test]
fn a_discriminant_follows_the_previous_one() {
    let source = "#[repr(u8)] enum Code { First = 250, Second }";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    let get_discriminant = |path| analysis.item(path).unwrap().discriminant(&analysis).unwrap();
    assert_eq!(get_discriminant("Code::Second"), Some(Const::Unsigned(251)));
    assert_eq!(get_discriminant("Code"), None);
}

/// Older standard libraries, which are read from source, declare their niches this way.
#[test]
fn a_valid_range_attribute_gives_a_niche() {
    let source = "#![feature(rustc_attrs)]
        #[rustc_layout_scalar_valid_range_start(0)]
        #[rustc_layout_scalar_valid_range_end(254)]
        struct Small(u8);";
    let analysis = Analysis::builder().source("lib.rs", source).load().unwrap();
    assert_eq!(compute_layout(&analysis, "Option<Small>").unwrap().size, 1);
    assert_eq!(compute_layout(&analysis, "Option<Option<Small>>").unwrap().size, 2);
}
