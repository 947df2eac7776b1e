//! A crate has the same index and the same diagnostics on any number of threads.

use std::num::NonZeroUsize;
use std::path::Path;

use core_ir::{Db, Edition, StableCrateId};
use core_lower::load_crate;
use core_resolve::CrateInput;
use core_resolve::Purpose;

/// A template that each module repeats, with `#` for the index of the copy and `@` for another's.
const ITEMS: &str = "
    pub struct S#<T = u8>([T; C@]);
    pub const C#: usize = 1 + #;
    pub trait T#: Sized where Self::A: Copy { type A; fn f(self) -> impl Sized { self } }
    impl<T> T# for S@<T> { type A = u8; }
    pub fn plain#<X: T@>(_: X::A) -> S# { struct Local; make!(Inner); loop {} }
    pub async fn hidden#(_: &S@) {}
    make!(Made#);
";

/// Items whose result depends on the order of lowering. They go in the last module.
const ORDER_DEPENDENT_ITEMS: &[&str] = &[
    "",
    "pub fn f(_: Missing) {}",
    "pub fn f(_: B) {} pub type A = B; pub type B = A;",
    "pub struct X([u8; Q]); const P: usize = Q; const Q: usize = P;",
    "pub fn f(_: Second) {} pub type First = impl Sized; pub type Second = impl Copy;",
];

#[test]
fn parallel_lowering_matches_sequential_lowering() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(directory.path().join(name), text).unwrap();
    let copy = |n: usize| ITEMS.replace('#', &n.to_string()).replace('@', &(39 - n).to_string());
    let items: String = (0..40).map(copy).collect();
    let root = "#![feature(type_alias_impl_trait)]
        macro_rules! make { ($name:ident) => { pub struct $name; impl $name { fn f() {} } } }
        pub mod a; pub mod b; pub mod c;";
    write("lib.rs", root);
    write("a.rs", &items);
    write("b.rs", &items);
    for (case_index, order_dependent) in ORDER_DEPENDENT_ITEMS.iter().enumerate() {
        write("c.rs", &format!("{order_dependent}{items}"));
        let (index, errors) = load_and_index(&directory.path().join("lib.rs"), 1);
        assert!(case_index > 0 || errors.is_empty(), "{errors:?}");
        for threads in [2, 3, 8] {
            let (other_index, other_faults) =
                load_and_index(&directory.path().join("lib.rs"), threads);
            assert_eq!(other_faults, errors, "{order_dependent}");
            assert!(other_index == index, "{order_dependent}");
        }
    }
}

fn load_and_index(root: &Path, threads: usize) -> (Vec<u8>, Vec<core_ir::Diagnostic>) {
    let db = Db::default();
    let input = CrateInput {
        sysroot: core_std::load(&db).unwrap().sysroot(),
        purpose: Purpose::Check,
        threads: NonZeroUsize::new(threads).unwrap(),
        ..CrateInput::new(db.symbol("many"), StableCrateId(1), Edition::E2024, root.to_owned())
    };
    let loaded = load_crate(&db, input).unwrap();
    (db.write_index(loaded.id), loaded.diagnostics)
}
