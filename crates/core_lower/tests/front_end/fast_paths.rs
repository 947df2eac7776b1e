//! The fast paths of body lowering do not change the lowered bodies.

use std::path::PathBuf;
use std::sync::Arc;

use core_ir::body::BodySource;
use core_ir::{Db, Edition, StableCrateId};
use core_lower::{CrateBodies, load_crate};
use core_resolve::{CrateInput, Purpose};
use rustc_hash::FxHashMap;

/// Single-segment paths to every kind of definition, valid or not, and nested trait scopes.
const SOURCE: &str = "
    struct Unit; struct Tuple<T>(T); struct Named { field: u8 } enum Enum { A, B(u8) }
    const CONST: u8 = 0; static STATIC: u8 = 0; type Alias = Unit; mod module {}
    fn generic<'a: 'a, T, const N: usize>(_: impl Sized) {}
    fn values<T, const N: usize>(local: u8) {
        (local, N, Unit, Tuple, CONST, STATIC, generic, None);
        (T, Named, Enum, Alias, module, u8, missing, self, Self, const { local });
        fn nested() { (local, N); }
    }
    fn patterns<const N: usize>(local: u8) {
        let (Tuple(_), Some(_), Unit(_), Named(_), local(_), N(_), generic(_), missing(_));
        (Unit, Tuple(local)) = loop {};
    }
    trait Trait { fn method(&self) { self.method(); } }
    impl Trait for Unit {
        fn method(&self) {
            Self.method();
            use std::fmt::Write;
            { struct Empty; self.method(); { use std::io::Read as _; use std::fmt::Write; self.method(); } }
        }
    }";

#[test]
fn bodies_are_the_same_without_fast_paths() {
    let expected = lower_bodies(CrateBodies::without_fast_paths);
    assert_eq!(expected.len(), 8);
    assert_eq!(lower_bodies(|bodies| bodies), expected);
}

fn lower_bodies(configure: fn(CrateBodies) -> CrateBodies) -> Vec<String> {
    let db = Db::default();
    let root = PathBuf::from("lib.rs");
    let input = CrateInput {
        sysroot: core_std::load(&db).unwrap().sysroot(),
        purpose: Purpose::Check,
        files: Arc::new(FxHashMap::from_iter([(root.clone(), SOURCE.to_owned())])),
        ..CrateInput::new(db.symbol("main"), StableCrateId(1), Edition::E2024, root)
    };
    let krate = load_crate(&db, input).unwrap();
    let bodies = configure(CrateBodies::new(krate.source));
    db.defs_of(krate.id)
        .filter_map(|def| bodies.body(&db, def))
        .map(|it| format!("{it:?}"))
        .collect()
}
