//! Tests that the built-in index is complete, and that a corrupt index is rejected.

use core_ir::{
    BindingTarget, Db, DefId, IndexFile, ItemFlags, ItemKind, LazyItem, Namespace, TypeFlags,
    TypeFoldable, Visibility,
};

#[test]
fn reachable_items_have_no_unknown_types() {
    let db = Db::default();
    let library = core_std::load(&db).unwrap();
    let mut unknown = Vec::new();
    let public_crates = library.sysroot();
    for krate in db.with_dependencies(&public_crates) {
        assert_eq!(*db[krate].unanalyzed_sources, []);
        for def in db.defs_of(krate).filter(|&def| is_reachable(&db, def)) {
            let item = &db[def];
            let fields =
                item.as_adt().into_iter().flat_map(|adt| adt.fields()).map(|field| field.ty);
            let mut types = fields.chain(db.type_of(def));
            let mut clauses = item.clauses.iter().chain(item.bounds());
            let has_unknown = types.any(|ty| ty.has_flags(&db, TypeFlags::UNKNOWN))
                || clauses.any(|clause| clause.predicate.has_flags(&db, TypeFlags::UNKNOWN))
                || db
                    .signature_of(def)
                    .is_some_and(|signature| signature.has_flags(&db, TypeFlags::UNKNOWN))
                || item
                    .as_impl()
                    .and_then(|it| it.trait_ref)
                    .is_some_and(|it| it.has_flags(&db, TypeFlags::UNKNOWN))
                || public_crates.contains(&krate)
                    && item.as_module().is_some_and(|module| module.incomplete_reason.is_some());
            if has_unknown {
                let file = &db[item.span.file];
                unknown.push(format!("{}:{}", file.path, file.line_column(item.span.start).line));
            }
        }
    }
    assert_eq!(unknown, [""; 0]);
}

#[test]
fn every_stable_macro_can_be_expanded() {
    let db = Db::default();
    let library = core_std::load(&db).unwrap();
    let mut missing = Vec::new();
    for def in library.sysroot().into_iter().flat_map(|krate| db.defs_of(krate)) {
        let is_public = def == def.krate().root() || db.export_of(def).is_some();
        let Some(module) = db[def].as_module().filter(|_| is_public) else { continue };
        for (&(name, namespace), binding) in &module.bindings {
            if let (Namespace::Macro, BindingTarget::Def(def)) = (namespace, binding.target)
                && binding.visibility == Visibility::Public
                && !db[def].flags.intersects(ItemFlags::UNSTABLE | ItemFlags::HIDDEN)
                && db[def].as_macro().unwrap().definition.is_empty()
            {
                missing.push(&db[name]);
            }
        }
    }
    assert_eq!(missing, [""; 0]);
}

/// Excludes the library's private items, some of which have constants such as `size_of`.
fn is_reachable(db: &Db, def: DefId) -> bool {
    let item = &db[def];
    let is_body = |def: DefId| {
        db[def].as_function().is_some()
            || db[def].as_module().is_some() && db[def].name == core_ir::sym::empty
    };
    let is_in_body = db.ancestors(def).any(|outer| outer != def && is_body(outer));
    match &item.kind {
        ItemKind::Function(_) | ItemKind::Const(_) => item.visibility == Visibility::Public,
        ItemKind::Impl(details) => {
            details.trait_ref.is_none_or(|it| db[it.def].visibility == Visibility::Public)
        }
        _ => !is_in_body,
    }
}

#[test]
fn lazy_name_lookup_matches_decoded_module() {
    let db = Db::default();
    let core = core_std::load(&db).unwrap().core;
    let large = db.defs_of(core).filter_map(|def| match db.lookup_lazy(def) {
        LazyItem::LargeModule(undecoded) => Some((def, undecoded)),
        LazyItem::Item(_) => None,
    });
    let mut compared = 0;
    for (def, undecoded) in large {
        let decoded = db[def].as_module().unwrap();
        for name in decoded.bindings.keys().map(|key| key.0).chain([db.symbol("absent")]) {
            for namespace in [Namespace::Type, Namespace::Value, Namespace::Macro] {
                assert_eq!(undecoded.get(name, namespace), decoded.get(name, namespace));
            }
            compared += 1;
        }
    }
    assert!(compared > 1000, "only {compared} names are in large modules");
}

#[test]
fn corrupt_index_is_rejected() {
    let db = Db::default();
    let intact = db.write_index(core_std::load(&db).unwrap().proc_macro.unwrap());
    assert!(IndexFile::from_bytes(intact.clone()).is_ok());
    let mut rng = fastrand::Rng::with_seed(0);
    // Every offset in the file header, followed by random offsets.
    let random_offsets: Vec<_> = (0..100).map(|_| rng.usize(..intact.len())).collect();
    for offset in (0..100).chain(random_offsets) {
        let mut modified = intact.clone();
        modified[offset] ^= rng.u8(1..);
        assert!(IndexFile::from_bytes(modified).is_err(), "modified at offset {offset}");
        assert!(IndexFile::from_bytes(intact[..offset].to_vec()).is_err(), "truncated at {offset}");
    }
}
