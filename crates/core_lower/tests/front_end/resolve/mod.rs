//! Runs the name resolution cases in the `.txt` files of this directory.
//!
//! A case starts with `=== TITLE`, followed by its crates. Queries apply to the last crate.
//!
//! - `//- crate NAME [2015|2018|2021|proc-macro|check]` and `//- file PATH` start a crate and a
//!   file
//! - `//~ CODE` marks a line with an error, or `//~ error` if it has no code; any other error fails
//! - `//? type|value|macro PATH = DEFINITION` resolves a path, as a goal at the crate root
//! - `//? impls N` and `//? unanalyzed N` count the crate's trait impls and unanalyzed sources

mod fast_paths;

use std::path::PathBuf;
use std::sync::Arc;

use core_ir::{
    BindingTarget, CrateId, Db, Diagnostic, Edition, FileId, IndexFile, Namespace, StableCrateId,
};
use core_lower::load_crate;
use core_resolve::{
    CrateInput, CrateKind, GoalRoot, ProcMacroCall, ProcMacroExpander, Purpose, Scope, SourceMap,
};
use core_syntax::{self, DocComments, SimplePath, Token, lex};
use rustc_hash::FxHashMap;

#[test]
fn imports() {
    run_cases(include_str!("imports.txt"));
}

#[test]
fn macros() {
    run_cases(include_str!("macros.txt"));
}

#[test]
fn modules_and_bodies() {
    run_cases(include_str!("modules.txt"));
}

#[test]
fn goal_paths_resolve_in_the_standard_library() {
    let db = Db::default();
    let root = GoalRoot::new_crate(
        &db,
        &core_std::load(&db).unwrap().externs(&db),
        core_ir::Edition::E2024,
    );
    for (path, expected) in [
        ("Vec", "alloc::vec::Vec"),
        ("Future", "core::future::future::Future"),
        ("HashMap", "std::collections::hash::map::HashMap"),
        ("fmt::Debug", "core::fmt::Debug"),
        ("std::os::raw::c_int", "std::os::raw::c_int"),
        ("std::primitive::u8", "primitive"),
        ("Sender::x::y", "std::sync::mpsc::Sender +2"),
        ("Ordering", "did you mean `std::cmp::Ordering` or `std::sync::atomic::Ordering`?"),
        ("Strign", "did you mean `String`?"),
        ("Hashmap", "did you mean `std::collections::HashMap`?"),
        ("std::sync::Mutx", "did you mean `Mutex`?"),
        ("std::HashSet", "did you mean `std::collections::HashSet`?"),
    ] {
        let actual = describe_resolution(&db, root.scope(&db), path, Namespace::Type)
            .unwrap_or_else(|error| error.message);
        assert!(actual.ends_with(expected), "{path}: {actual}");
    }
}

/// Each import precedes the one that it depends on, which takes quadratic time if imports are
/// retried in rounds, and a deep stack if they are resolved recursively.
#[test]
fn long_chains_of_imports_resolve() {
    let mut case = "=== chain\n//? type m0::S = main::m20000::S\n".to_owned();
    for index in 0..20_000 {
        let name = if index % 2 == 0 { "*" } else { "S" };
        case += &format!("pub mod m{index} {{ pub use crate::m{}::{name}; }}\n", index + 1);
    }
    run_cases(&(case + "pub mod m20000 { pub struct S; }"));
}

fn run_cases(cases: &str) {
    let failures: Vec<String> = cases.split("=== ").skip(1).flat_map(check_case).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A crate of a case, after loading.
struct TestCrate {
    id: CrateId,
    files: FxHashMap<PathBuf, String>,
    diagnostics: Vec<Diagnostic>,
}

/// Loads the crates in `text`, which is a case without its title.
fn load_crates(db: &Db, text: &str, use_fast_paths: bool) -> Vec<TestCrate> {
    let header = if text.starts_with("//- crate") { "" } else { "//- crate main\n" };
    let sysroot = core_std::load(db).unwrap().sysroot();
    let mut crates: Vec<TestCrate> = Vec::new();
    for source in format!("{header}{text}").split("//- crate ").skip(1) {
        let (header, source) = source.split_once('\n').unwrap();
        let files = split_files(source);
        let dependencies: Vec<_> = crates.iter().map(|krate| krate.id).collect();
        let input = CrateInput {
            sysroot: sysroot.clone(),
            files: Arc::new(files.clone()),
            use_fast_paths,
            ..build_crate_input(db, header, &dependencies)
        };
        let loaded = load_crate(db, input).unwrap();
        crates.push(TestCrate { id: loaded.id, files, diagnostics: loaded.diagnostics });
    }
    crates
}

fn check_case(case: &str) -> Vec<String> {
    let (title, text) = case.split_once('\n').unwrap();
    let db = Db::default();
    let (mut crates, mut failures) = (Vec::new(), Vec::new());
    for krate in load_crates(&db, text, true) {
        let mut actual: Vec<_> = (krate.diagnostics.iter())
            .map(|error| {
                let file = &db[error.span.file];
                (
                    file.path.to_string(),
                    file.line_column(error.span.start).line,
                    error.code.unwrap_or("error"),
                )
            })
            .collect();
        let mut expected = parse_expected_errors(&krate.files);
        actual.sort();
        expected.sort();
        if actual != expected {
            failures.push(format!(
                "{title}: expected {expected:?}, found {actual:?}: {:?}",
                krate.diagnostics
            ));
        }
        crates.push(krate.id);
    }
    // Queries use only the serialized indexes.
    let fresh = Db::default();
    core_std::load(&fresh).unwrap();
    let reload =
        |&krate| fresh.load_index(IndexFile::from_bytes(db.write_index(krate)).unwrap()).unwrap();
    let reloaded: Vec<CrateId> = crates.iter().map(reload).collect();
    for query in text.lines().filter_map(|line| line.strip_prefix("//? ")) {
        let actual = evaluate_query(&fresh, reloaded[reloaded.len() - 1], query);
        if actual != query {
            failures.push(format!("{title}: expected `{query}`, found `{actual}`"));
        }
    }
    failures
}

fn split_files(source: &str) -> FxHashMap<PathBuf, String> {
    let source = format!("lib.rs\n{source}");
    let files = source.split("//- file ").map(|file| file.split_once('\n').unwrap());
    files.map(|(path, text)| (path.into(), text.to_owned())).collect()
}

fn parse_expected_errors(files: &FxHashMap<PathBuf, String>) -> Vec<(String, u32, &str)> {
    let mut errors = Vec::new();
    for (path, text) in files {
        for (line, number) in text.lines().zip(1..) {
            errors.extend(
                line.split("//~ ")
                    .skip(1)
                    .map(|code| (path.display().to_string(), number, code.trim())),
            );
        }
    }
    errors
}

fn build_crate_input(db: &Db, header: &str, dependencies: &[CrateId]) -> CrateInput {
    let mut words = header.split(' ');
    let name = db.symbol(words.next().unwrap());
    let mut input = CrateInput::new(
        name,
        StableCrateId(dependencies.len() as u64),
        Edition::E2024,
        "lib.rs".into(),
    );
    input.externs = dependencies.iter().map(|&krate| (db[krate].name, krate)).collect();
    input.cfg.insert("on", None, &db.symbols);
    input.proc_macros = Some(Arc::new(MockProcMacros));
    for word in words {
        match word {
            "2015" => input.edition = Edition::E2015,
            "2018" => input.edition = Edition::E2018,
            "2021" => input.edition = Edition::E2021,
            "proc-macro" => input.kind = CrateKind::ProcMacro,
            "check" => input.purpose = Purpose::Check,
            _ => panic!("unknown option {word}"),
        }
    }
    input
}

/// Returns `query` with its expected value replaced by the actual value in `krate`.
fn evaluate_query(db: &Db, krate: CrateId, query: &str) -> String {
    let (query_kind, rest) = query.split_once(' ').unwrap();
    let namespace = match query_kind {
        "unanalyzed" => return format!("unanalyzed {}", db[krate].unanalyzed_sources.len()),
        "impls" => {
            let impls = db.defs_of(krate).filter_map(|def| db[def].as_impl()?.trait_ref);
            return format!("impls {}", impls.count());
        }
        "type" => Namespace::Type,
        "value" => Namespace::Value,
        _ => Namespace::Macro,
    };
    let (path, _) = rest.split_once(" = ").unwrap();
    let actual =
        describe_resolution(db, GoalRoot::inside(db, krate.root()).scope(db), path, namespace);
    format!("{query_kind} {path} = {}", actual.as_deref().unwrap_or("nothing"))
}

fn describe_resolution(
    db: &Db,
    scope: Scope<'_>,
    path: &str,
    namespace: Namespace,
) -> Result<String, Diagnostic> {
    let path =
        SimplePath::new(&lex_tokens(db, path, FileId::new(CrateId::from_index(0), 0))).unwrap();
    let resolution = scope
        .resolve_segments(path.is_global, &path.segments, namespace)
        .map_err(|unresolved| scope.unresolved_error(&unresolved, "E0425", "name"))?;
    let target = match resolution.target {
        BindingTarget::Def(def) => {
            let mut names: Vec<&str> = db.ancestors(def).map(|def| &db[db[def].name]).collect();
            names.reverse();
            names.join("::")
        }
        BindingTarget::Primitive(_) => "primitive".to_owned(),
        BindingTarget::Unknown(_) => "unknown".to_owned(),
    };
    Ok(match (resolution.error, path.segments.len() - resolution.resolved_segment_count) {
        (Some(error), _) => error.code.unwrap().to_owned(),
        (None, 0) => target,
        (None, rest) => format!("{target} +{rest}"),
    })
}

fn lex_tokens(db: &Db, text: &str, file: FileId) -> Vec<Token> {
    lex(text, file, core_syntax::Edition::LATEST, DocComments::Keep, &db.symbols).tokens
}

/// Mock procedural macros, selected by name.
struct MockProcMacros;

impl ProcMacroExpander for MockProcMacros {
    fn expand(
        &self,
        db: &Db,
        calls: &[ProcMacroCall],
        _: SourceMap<'_>,
    ) -> Vec<Result<Vec<Token>, String>> {
        let expand = |call: &ProcMacroCall| match &db[call.name] {
            "echo" | "keep" => Ok(call.input.clone()),
            "replace" => Ok(call.attribute.clone().unwrap()),
            // Declares `has_NAME` for each word of its input that starts with `x`.
            "Words" => {
                let words = call.input.iter().map(|token| &db[token.symbol]);
                let items = words
                    .filter(|word| word.starts_with('x'))
                    .map(|word| format!("fn has_{word}() {{}}"));
                Ok(lex_tokens(db, &items.collect::<String>(), call.call_site.file))
            }
            _ => Err("it panicked".to_owned()),
        };
        calls.iter().map(expand).collect()
    }
}
