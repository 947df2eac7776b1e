//! Compiles `fixture.rs` with the pinned rustc, and decodes it as if it were a library crate.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use core_ir::{Db, DefId, IndexFile, ItemKind, Macro, TyKind};
use tempfile::TempDir;

use crate::compiler::Compiler;
use crate::file::{CrateNum, MetadataFile};
use crate::reader::DecodeResult;
use crate::store::CrateStore;
use crate::{MetadataError, lower};

/// Each `//=` comment is the expected description of one item.
const FIXTURE: &str = include_str!("fixture.rs");

struct Fixture {
    _directory: TempDir,
    path: PathBuf,
}

fn query_rustc(option: &str) -> String {
    let output = Command::new("rustc").arg(option).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

impl Fixture {
    fn compile() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let source = directory.path().join("fixture.rs");
        fs::write(&source, FIXTURE).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.args(["--crate-type=lib", "--emit=metadata", "--edition=2024", "--cap-lints=allow"]);
        assert!(
            rustc.arg(source).arg("--out-dir").arg(directory.path()).status().unwrap().success()
        );
        Self { path: directory.path().join("libfixture.rmeta"), _directory: directory }
    }

    fn open_store(&self) -> CrateStore {
        let directory = PathBuf::from(query_rustc("--print=target-libdir"));
        let mut store = CrateStore::open(&self.path, &directory).unwrap();
        let rustc = Path::new(&query_rustc("--print=sysroot")).join("bin/rustc");
        store
            .load_names(Compiler { rustc: &rustc, target: &query_rustc("--print=host-tuple") })
            .unwrap();
        store
    }
}

fn write_indexes(store: &CrateStore) -> DecodeResult<Vec<Vec<u8>>> {
    lower::write_indexes(store, &["fixture"], usize::BITS, |_, _| Macro {
        definition: Box::default(),
        crates: Box::default(),
    })
}

fn describe_item(db: &Db, def: DefId) -> String {
    let item = &db[def];
    let details = match &item.kind {
        ItemKind::Const(constant) => format!("{:?}", constant.value.map(u128::cast_signed)),
        ItemKind::Function(function) => db.print_short(db.ty(TyKind::FnPtr(function.signature))),
        ItemKind::Opaque(opaque) => {
            opaque.hidden_ty.map_or("no hidden type".into(), |ty| db.print_short(ty))
        }
        ItemKind::Adt(adt) => {
            let values = adt.variants.iter().filter_map(|variant| variant.discriminant);
            format!("{:?}", values.map(u128::cast_signed).collect::<Vec<_>>())
        }
        _ => db.type_of(def).map(|ty| db.print_short(ty)).unwrap_or_default(),
    };
    let clauses = item.clauses.iter().chain(item.bounds()).map(|it| db.print_short(it.predicate));
    let flags = item.flags.iter_names().map(|(name, _)| name.to_owned());
    let parts = [db[item.name].to_owned(), details].into_iter().chain(clauses).chain(flags);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" | ")
}

#[test]
fn items_are_decoded_as_annotated() {
    let db = Db::default();
    let indexes = write_indexes(&Fixture::compile().open_store()).unwrap();
    let load = |index| db.load_index(IndexFile::from_bytes(index).unwrap()).unwrap();
    let fixture = indexes.into_iter().map(load).max().unwrap();
    let mut actual = Vec::new();
    for def in db.defs_of(fixture).skip(1) {
        let span = db[def].span;
        actual.push((db[span.file].line_column(span.start).line, describe_item(&db, def)));
    }
    // An annotation belongs to the last line of code before it.
    let (mut expected, mut code_line) = (Vec::new(), 0);
    for (number, line) in (1..).zip(FIXTURE.lines()) {
        match line.trim_start().strip_prefix("//= ") {
            Some(description) => expected.push((code_line, description.to_owned())),
            None => code_line = number,
        }
    }
    actual.sort();
    expected.sort();
    let missing: Vec<_> = expected.iter().filter(|it| !actual.contains(it)).collect();
    let unexpected: Vec<_> = actual.iter().filter(|it| !expected.contains(it)).collect();
    assert!(actual == expected, "missing: {missing:#?}\nunexpected: {unexpected:#?}");
}

#[test]
fn unknown_releases_and_truncated_files_are_refused() {
    let fixture = Fixture::compile();
    let mut file = MetadataFile::open(&fixture.path, CrateNum(0)).unwrap();
    let original = file.bytes().to_vec();
    assert!(file.read_root().is_ok());

    let version = memchr::memmem::find(&original, b"rustc 1.").unwrap();
    for offset in [crate::format::MAGIC.len(), version + "rustc 1.".len()] {
        let mut bytes = original.clone();
        bytes[offset] += 1;
        file.contents = Box::new(bytes);
        assert!(matches!(file.read_root(), Err(MetadataError::UnknownRelease { .. })));
    }
    for length in [0, 7, 100, original.len() - 1] {
        file.contents = Box::new(original[..length].to_vec());
        assert!(matches!(file.read_root(), Err(MetadataError::Damaged { .. })));
    }
}

/// The file has no checksum that can be verified, so some changes decode to other valid items.
#[test]
fn damaged_records_never_panic() {
    let mut store = Fixture::compile().open_store();
    let original = store.crates[0].file.bytes().to_vec();
    let mut rng = fastrand::Rng::with_seed(0);
    let mut error_count = 0;
    for _ in 0..300 {
        let krate = &mut store.crates[0];
        let mut bytes = original.clone();
        krate.file.types.get_mut().clear();
        for _ in 0..8 {
            bytes[rng.usize(..original.len())] ^= 1 << rng.u8(..8);
        }
        krate.file.contents = Box::new(bytes);
        let Ok((_, root, _)) = krate.file.read_root() else { continue };
        krate.root = root;
        error_count += usize::from(write_indexes(&store).is_err());
    }
    assert!(error_count > 50, "only {error_count} damaged files were refused");
}
