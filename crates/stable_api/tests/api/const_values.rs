//! Tests of the values of constants and statics.

use stable_api::mir::alloc::{ConstValue, GlobalAlloc};
use stable_api::{Analysis, Const, Error, EvalErrorKind};

const SOURCE: &str = "const HALF: f32 = 1.0 / 2.0;
#[repr(C)] struct Padded(u8, u16);
static PADDED: Padded = Padded(1, 0x0302);
static POINTER: &u16 = &PADDED.1;
const CALLBACK: fn(u8) = drop::<u8>;
const BROKEN: u8 = 255 + 1;
struct Holder<T>(T);
impl<T> Holder<T> { const SIZE: usize = size_of::<T>(); }";

fn evaluate(analysis: &Analysis, path: &str) -> Result<ConstValue, Error> {
    analysis.item(path).unwrap().const_value(analysis).map(Option::unwrap)
}

#[test]
fn a_value_has_bytes_padding_and_pointers() {
    let analysis = Analysis::builder().source("lib.rs", SOURCE).load().unwrap();
    let get_value = |path| evaluate(&analysis, path).unwrap();
    let get_target = |path| get_value(path).allocation().read_pointer(&analysis, 0).unwrap();
    assert_eq!(get_value("HALF").as_f64(), Some(0.5));
    assert_eq!(get_value("std::i8::MIN").as_const(), Some(&Const::Signed(-128)));
    assert_eq!(get_value("std::f64::consts::PI").as_f64(), Some(std::f64::consts::PI));
    assert_eq!(get_value("PADDED").allocation().bytes(), [Some(1), None, Some(2), Some(3)]);
    assert_eq!(get_value("PADDED").allocation().read_partial_uint(2..4), Some(0x0302));
    assert_eq!(get_value("PADDED").allocation().read_partial_uint(0..2), None);
    let Some((GlobalAlloc::Static(item), 2)) = get_target("POINTER") else { panic!("a static") };
    assert_eq!(item, analysis.item("PADDED").unwrap());
    let Some((GlobalAlloc::Function(it), 0)) = get_target("CALLBACK") else { panic!("a function") };
    assert_eq!(it.trimmed_name(&analysis).unwrap(), "drop::<u8>");
}

#[test]
fn a_constant_without_a_value_gives_the_kind_of_error() {
    let analysis = Analysis::builder().source("lib.rs", SOURCE).load().unwrap();
    for (path, expected) in
        [("BROKEN", EvalErrorKind::Invalid), ("Holder::SIZE", EvalErrorKind::TooGeneric)]
    {
        let Err(Error::Eval(error)) = evaluate(&analysis, path) else { panic!("{path}") };
        assert_eq!(error.kind, expected);
    }
    assert!(analysis.item("Padded").unwrap().const_value(&analysis).unwrap().is_none());
}
