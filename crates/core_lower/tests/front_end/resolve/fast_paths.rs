//! Name resolution gives the same results with its caches and fast paths on and off.

use std::num::NonZeroUsize;
use std::sync::Arc;

use core_ir::{CrateId, Db, DefId, Diagnostic, Edition, FileId, Namespace, Span, StableCrateId};
use core_lower::load_crate;
use core_resolve::{CrateInput, DefKind, GoalRoot, Scope};
use core_syntax::{Entry, Node, SyntaxTree};
use rustc_hash::FxHashMap;

use super::{lex_tokens, load_crates};

const CASES: [&str; 3] =
    [include_str!("imports.txt"), include_str!("macros.txt"), include_str!("modules.txt")];

/// Covers unparsed bodies, shared syntax trees, discarded forwarding expansions, and the early
/// exits in textual scopes.
#[test]
fn fast_paths_change_no_definition_or_diagnostic() {
    let mut skipped_block_count = 0;
    for case in CASES.iter().flat_map(|cases| cases.split("=== ").skip(1)) {
        let (title, text) = case.split_once('\n').unwrap();
        let [(fast, fast_count), (slow, slow_count)] = [true, false].map(|use_fast_paths| {
            let db = Db::default();
            let crates = load_crates(&db, text, use_fast_paths);
            let def_count: usize = crates.iter().map(|it| db.defs_of(it.id).count()).sum();
            let snapshots = crates.iter().map(|it| snapshot_crate(&db, it.id, &it.diagnostics));
            (snapshots.collect::<Vec<_>>(), def_count)
        });
        assert_eq!(fast, slow, "{title}");
        skipped_block_count += slow_count - fast_count;
    }
    assert!(skipped_block_count > 0, "`use_fast_paths` has no effect on bodies");
}

/// The prefetcher reads the disk, where every other file differs from the one that the crate uses.
#[test]
fn prefetching_changes_no_definition_or_diagnostic() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().join("lib.rs");
    let root_text = (0..40).map(|index| format!("mod m{index};")).collect();
    let mut files = FxHashMap::from_iter([(root.clone(), root_text)]);
    for index in 0..40 {
        let path = directory.path().join(format!("m{index}.rs"));
        let text: String = (0..20).map(|it| format!("fn f{it}() {{ struct S{index}; }}")).collect();
        let text = text + "use crate::Missing;";
        std::fs::write(&path, if index % 2 == 0 { &text } else { "struct Stale;" }).unwrap();
        files.insert(path, text);
    }
    let [fast, slow] = [true, false].map(|use_fast_paths| {
        let db = Db::default();
        let input = CrateInput {
            threads: NonZeroUsize::new(2).unwrap(),
            files: Arc::new(files.clone()),
            use_fast_paths,
            ..CrateInput::new(db.symbol("main"), StableCrateId(1), Edition::E2024, root.clone())
        };
        let krate = load_crate(&db, input).unwrap();
        assert_eq!(krate.diagnostics.len(), 40);
        snapshot_crate(&db, krate.id, &krate.diagnostics)
    });
    assert_eq!(fast, slow);
}

/// Covers the path cache, and the filter in front of the edit distance of suggestions.
#[test]
fn fast_paths_change_no_resolution_of_a_goal_path() {
    let db = Db::default();
    let source = "pub mod a { struct Private; pub struct Tuple(u8); pub enum E { V } }";
    let root = load_crates(&db, source, true)[0].id.root();
    let fast = GoalRoot::inside(&db, root);
    let slow = GoalRoot::inside(&db, root).without_fast_paths();
    let paths = "a a::Private a::Tuple ::a::Tuple crate::a::Tuple a::E::V a::E::other u8 u8::MAX \
        Vec Vec::new HashMap ::HashMap Ordering std::vec std::vec::Vec \
        std::collections::hash_map::Entry::Vacant std::collections::hash_map::Entry::Vacant::x \
        Strign Hashmap Optoin a::Tupel std::sync::Mutx Größe";
    // The second round is served from the cache.
    for path in paths.split(' ').chain(paths.split(' ')) {
        for namespace in [Namespace::Type, Namespace::Value, Namespace::Macro] {
            assert_eq!(
                snapshot_resolution(&db, fast.scope(&db), path, namespace),
                snapshot_resolution(&db, slow.scope(&db), path, namespace),
                "{path} in {namespace:?}"
            );
        }
    }
}

/// The definitions, bindings, unanalyzed sources and `diagnostics` of `krate`, as sorted lines.
/// They omit ids and blocks, which depend on the bodies that were searched.
fn snapshot_crate(db: &Db, krate: CrateId, diagnostics: &[Diagnostic]) -> Vec<String> {
    let is_block = |def: DefId| DefKind::from_item(&db[def]) == Some(DefKind::Block);
    let format_path = |def: DefId| {
        let ancestors = db.ancestors(def).filter(|&def| !is_block(def));
        ancestors.map(|def| &db[db[def].name]).collect::<Vec<_>>().join(" in ")
    };
    let mut lines: Vec<_> = diagnostics.iter().map(|it| format!("{it:?}")).collect();
    lines.extend(
        db[krate]
            .unanalyzed_sources
            .iter()
            .map(|it| format!("{} at {:?}", &db[it.reason], it.span)),
    );
    for def in db.defs_of(krate) {
        let path = format_path(def);
        if !is_block(def) {
            lines.push(format!("{:?} {path} at {:?}", DefKind::from_item(&db[def]), db[def].span));
        }
        for (&(name, namespace), binding) in db[def].as_module().iter().flat_map(|it| &it.bindings)
        {
            let target = match binding.target {
                core_ir::BindingTarget::Def(def) => format_path(def),
                core_ir::BindingTarget::Primitive(_) => "a primitive type".to_owned(),
                core_ir::BindingTarget::Unknown(reason) => db[reason].to_owned(),
            };
            lines.push(format!("{namespace:?} {} in {path} = {target}", &db[name]));
        }
    }
    lines.sort();
    lines
}

/// The resolution of `path`, or else the suggestions for it.
fn snapshot_resolution(db: &Db, scope: Scope<'_>, path: &str, namespace: Namespace) -> String {
    let file = FileId::new(CrateId::from_index(0), 0);
    let span = Span { file, start: 0, end: 0 };
    let tree = SyntaxTree::parse(lex_tokens(db, path, file), Entry::Type, span, &db.symbols);
    let path = tree.root().descendants().find_map(Node::cast).unwrap();
    format!(
        "{:?}",
        scope
            .resolve_path(path, namespace)
            .map_err(|it| scope.unresolved_error(&it, "E0425", "item"))
    )
}
