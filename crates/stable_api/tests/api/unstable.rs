//! Tests of conversions to and from core values, and of types that the API has no variant for.

use stable_api::unstable::solver_core::ir;
use stable_api::unstable::{context, internal, stable};
use stable_api::{Analysis, Error, Ty, TyKind};

#[test]
fn a_handle_survives_the_round_trip() {
    let analysis = Analysis::std().unwrap();
    let ty = analysis.parse_type("Vec<u8>").unwrap().ty;
    assert_eq!(stable::<Ty>(&analysis, internal(&analysis, ty).unwrap()), ty);
    assert!(matches!(internal(&Analysis::std().unwrap(), ty), Err(Error::ForeignHandle)));
}

#[test]
fn a_type_without_a_variant_is_opaque() {
    let analysis = Analysis::std().unwrap();
    let ty: Ty = stable(&analysis, context(&analysis).db().ty(ir::TyKind::DynSelf));
    let opaque = ty.try_kind(&analysis).unwrap().unwrap_err();
    assert_eq!(opaque.to_string(), ty.display(&analysis).unwrap());
    assert_eq!(ty.kind(&analysis).unwrap(), TyKind::Other(opaque));
}
