//! Runs the macros of `fixture.rs` in the toolchain's server.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use core_cargo::proc_macro::{
    CompilerEnvironment, CrateMacros, MacroLibrary, MacroOutput, MacroServers,
};
use core_cargo::sysroot::Toolchain;
use core_expand::{DefinitionSite, Hygiene};
use core_ir::{CrateId, Db, FileId, Span};
use core_resolve::ProcMacroCall;
use core_resolve::RealFileLoader;
use core_resolve::SourceMap;
use core_syntax::{
    DocComments, Edition, Fragment, SyntaxContext, SyntaxKind, T, Token, TokenWriter, lex,
    print_tokens,
};
use tempfile::TempDir;

/// A release for which the JSON protocol is chosen.
const UNKNOWN_RELEASE: &str = "1.999.0";

#[test]
fn tokens_survive_the_round_trip() {
    check_round_trip(&Fixture::new());
}

#[test]
fn unknown_release_expands_over_json() {
    let fixture = Fixture::compile(Some(UNKNOWN_RELEASE), &[]);
    check_round_trip(&fixture);
    assert!(!fixture.create_macros().has_unreported_inputs());
    assert_eq!(fixture.expand_to_text(&mut fixture.create_macros(), "prints", "input"), "input");
}

#[test]
fn positions_and_tracked_inputs_are_unknown_over_json() {
    let fixture = Fixture::compile(Some(UNKNOWN_RELEASE), &["--cfg=unstable"]);
    let error = fixture.expand_to_text(&mut fixture.create_macros(), "joined", "a b");
    assert!(error.contains("asks for source positions"), "{error}");
    assert!(fixture.create_macros().has_unreported_inputs());
}

#[test]
fn unstable_span_methods_and_tracked_inputs_work() {
    let fixture = Fixture::compile(None, &["--cfg=unstable"]);
    std::fs::write(fixture.directory.path().join("lib.rs"), "\u{feff}\r\né\r\nlast").unwrap();
    let mut macros = fixture.create_macros();
    let mut call = fixture.create_call("joined", "\u{feff}\r\né\r\nlast");
    let describe = |macros: &mut CrateMacros, call: &ProcMacroCall| {
        print_tokens(&fixture.expand_to_tokens(macros, call).unwrap(), &fixture.db.symbols)
    };
    assert_eq!(describe(&mut macros, &call), r#"1 8 "é\nlast""#);
    call.call_site = call.input[1].span;
    assert_eq!(describe(&mut macros, &call), r#"1 8 "é\nlast""#);
    call.input[1].span.file = FileId::new(CrateId::from_index(0), 1);
    assert_eq!(describe(&mut macros, &call), "different_files");

    let output = fixture.expand(&mut macros, &fixture.create_call("tracks", "")).unwrap();
    assert_eq!(output.tracked_paths, [fixture.directory.path().join("schema.sql")]);
    assert_eq!(output.tracked_variables, ["DATABASE_URL"]);
}

fn check_round_trip(fixture: &Fixture) {
    let mut macros = fixture.create_macros();
    for text in [
        "",
        "(a, [b; 2], { c })",
        "fn r#type<'a, 'static>(_: &'a é) -> x::y >>= ..= $ # ~ true",
        r###"1 0xffu8 1.5e3f32 2. 'a' '"' '\'' b'b' "s\"'" r#"r"'"# b"b" br"x" c"c" "a"b"###,
    ] {
        let call = fixture.create_call("echo", text);
        assert_eq!(fixture.expand_to_tokens(&mut macros, &call).unwrap(), call.input, "{text}");
    }
    assert_eq!(
        fixture.expand_to_text(&mut macros, "literals", ""),
        r#"- 7i32 1.5 "a\"é\n" '\'' b"\0x""#
    );
    let mut call = fixture.create_call("both", "struct S;");
    call.attribute = Some(fixture.lex("pub"));
    assert_eq!(
        print_tokens(&fixture.expand_to_tokens(&mut macros, &call).unwrap(), &fixture.db.symbols),
        "pub struct S;"
    );
}

#[test]
fn spans_carry_position_hygiene_and_edition() {
    let fixture = Fixture::new();
    let mut macros = fixture.create_macros();
    let call = fixture.create_call("sites", "  given");
    let (call_site, given) = (call.call_site, call.input[0].span);
    let output = fixture.expand_to_tokens(&mut macros, &call).unwrap();
    let actual: Vec<_> = output.iter().map(|it| (it.span, it.context(), it.kind)).collect();
    // `async` is a keyword in the caller's edition, and not in the macro's.
    let expected = [
        (call_site, call.call_site_context, SyntaxKind::IDENT),
        (call_site, call.mixed_site_context, SyntaxKind::IDENT),
        (given, SyntaxContext::ROOT, T![async]),
        (given, call.mixed_site_context, SyntaxKind::IDENT),
    ];
    assert_eq!(actual, expected);

    let parsed = fixture
        .expand_to_tokens(&mut macros, &fixture.create_call("reparse", "a (b + 'c)"))
        .unwrap();
    assert!(parsed.len() == 6 && parsed.iter().all(|token| token.span == call_site), "{parsed:?}");
}

#[test]
fn dollar_crate_and_fragments_survive_the_round_trip() {
    let fixture = Fixture::new();
    let mut macros = fixture.create_macros();
    let mut call = fixture.create_call("echo", "1 + 2");
    let mut input = TokenWriter::default();
    let crates = [3, 5].map(CrateId::from_index);
    input.extend(&crates.map(|it| Token::dollar_crate(it, Edition::LATEST, call.call_site)));
    input.push_fragment(Fragment::Expr, &call.input, &call.input[0]);
    call.input = input.finish();
    let mut expected = call.input.clone();
    expected[2] = expected[2].into_proc_macro_output();
    assert_eq!(fixture.expand_to_tokens(&mut macros, &call).unwrap(), expected);

    call.name = fixture.db.symbol("rebuild");
    let output = fixture.expand_to_tokens(&mut macros, &call).unwrap();
    assert_eq!(output.iter().filter_map(Token::macro_crate).collect::<Vec<_>>(), crates);
    assert_eq!(output[2..], fixture.lex("1 + 2"));
}

#[test]
fn each_crate_has_its_own_environment_and_state() {
    let fixture = Fixture::new();
    std::fs::write(fixture.directory.path().join("name.txt"), "world").unwrap();
    std::thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let mut macros = fixture.create_macros();
                let names = ["count", "environment", "count"];
                assert_eq!(
                    names.map(|it| fixture.expand_to_text(&mut macros, it, "")),
                    ["1", "hello world", "2"]
                );
            });
        }
    });
}

#[test]
fn failing_macro_does_not_affect_later_calls() {
    let mut fixture = Fixture::new();
    fixture.servers = fixture.servers.with_timeout(Duration::from_secs(3));
    let mut macros = fixture.create_macros();
    for (name, expected) in [
        ("prints", "input"),
        ("panics", "no good"),
        ("missing", "missing"),
        ("exits", "the process that ran it ended"),
        ("hangs", "longer than the limit of 3s"),
        ("hangs", "longer than the limit of 3s"),
    ] {
        let actual = fixture.expand_to_text(&mut macros, name, "input");
        assert!(actual.contains(expected), "{name}: {actual}");
        assert_eq!(fixture.expand_to_text(&mut macros, "echo", "after"), "after");
    }
}

#[test]
fn invalid_library_or_missing_server_is_an_error() {
    let mut fixture = Fixture::new();
    std::fs::write(&fixture.dylib, "not a library").unwrap();
    assert!(
        fixture
            .expand_to_tokens(&mut fixture.create_macros(), &fixture.create_call("echo", ""))
            .is_err()
    );

    fixture.servers = MacroServers::new(fixture.directory.path(), "1.100.0");
    assert!(
        fixture
            .expand_to_text(&mut fixture.create_macros(), "echo", "")
            .contains("has no macro server")
    );
}

struct Fixture {
    db: Db,
    servers: MacroServers,
    dylib: PathBuf,
    directory: TempDir,
}

impl Fixture {
    fn new() -> Self {
        Self::compile(None, &[])
    }

    /// `release` overrides the toolchain's. `flags` are passed to rustc.
    fn compile(release: Option<&str>, flags: &[&str]) -> Self {
        let package = Path::new(env!("CARGO_MANIFEST_DIR"));
        let toolchain = Toolchain::find(package, None).unwrap();
        let directory = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
        let dylib = directory.path().join(format!("{DLL_PREFIX}fixture{DLL_SUFFIX}"));
        let mut rustc = Command::new(&toolchain.rustc);
        rustc.arg(package.join("tests/cargo/proc_macro/fixture.rs"));
        rustc.args(["--crate-type=proc-macro", "--edition=2021", "-o"]).arg(&dylib);
        assert!(rustc.args(flags).env("RUSTC_BOOTSTRAP", "1").status().unwrap().success());
        let servers = MacroServers::new(&toolchain.sysroot, release.unwrap_or(toolchain.release()));
        Self { db: Db::default(), servers, dylib, directory }
    }

    /// Registers the macros with edition 2015, so that their keywords differ from their caller's.
    fn create_macros(&self) -> CrateMacros {
        let library =
            MacroLibrary { dylib: Ok(self.dylib.clone()), edition: core_ir::Edition::E2015 };
        let environment = CompilerEnvironment {
            env: vec![("GREETING".to_owned(), "hello".to_owned())],
            working_directory: self.directory.path().to_owned(),
            has_relative_paths: true,
        };
        let mut macros = CrateMacros::new(self.servers.clone(), environment);
        macros.add_library(CrateId::from_index(1), || library);
        macros
    }

    fn lex(&self, text: &str) -> Vec<Token> {
        let file = FileId::new(CrateId::from_index(0), 0);
        lex(text, file, Edition::LATEST, DocComments::Keep, &self.db.symbols).tokens
    }

    fn create_call(&self, name: &str, input: &str) -> ProcMacroCall {
        let mut hygiene = Hygiene::for_body();
        let mut new_context =
            || hygiene.apply_mark(&[SyntaxContext::ROOT], DefinitionSite::OUTSIDE);
        ProcMacroCall {
            krate: CrateId::from_index(1),
            name: self.db.symbol(name),
            input: self.lex(input),
            attribute: None,
            call_site: Span { file: FileId::new(CrateId::from_index(0), 1), start: 50, end: 60 },
            call_site_context: new_context(),
            mixed_site_context: new_context(),
            edition: core_ir::Edition::E2024,
        }
    }

    fn expand(
        &self,
        macros: &mut CrateMacros,
        call: &ProcMacroCall,
    ) -> Result<MacroOutput, String> {
        let source_map = SourceMap {
            krate: CrateId::from_index(0),
            paths: &[self.directory.path().join("lib.rs")],
            files: &RealFileLoader,
            hygiene: &Hygiene::for_body(),
        };
        macros.expand_call(&self.db, call, source_map).map_err(|error| error.to_string())
    }

    fn expand_to_tokens(
        &self,
        macros: &mut CrateMacros,
        call: &ProcMacroCall,
    ) -> Result<Vec<Token>, String> {
        self.expand(macros, call).map(|output| output.tokens)
    }

    /// Returns the output of the macro `name` as text, or its error message.
    fn expand_to_text(&self, macros: &mut CrateMacros, name: &str, input: &str) -> String {
        let output = self.expand_to_tokens(macros, &self.create_call(name, input));
        output.map_or_else(|error| error, |tokens| print_tokens(&tokens, &self.db.symbols))
    }
}
