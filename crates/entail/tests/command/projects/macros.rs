//! What procedural macros can observe, and the inputs that they declare.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use super::{Project, assert_command_verdicts};
use crate::CommandOutput;

const MANIFESTS: &str = r#"
--- Cargo.toml
package = { name = "app", edition = "2024" }
dependencies = { macros.path = "macros", dep.path = "dep" }
--- macros/Cargo.toml
package = { name = "macros", edition = "2024" }
lib.proc-macro = true
--- dep/Cargo.toml
package = { name = "dep", edition = "2024" }
dependencies.macros.path = "../macros"
"#;

/// Each macro appends what it observes to the file `$MACRO_LOG`.
const LOGGING_MACROS: &str = r#"
--- macros/src/lib.rs
use std::io::Write;
use proc_macro::{Span, TokenStream, TokenTree};
fn log(line: String) {
    let path = std::env::var("MACRO_LOG").unwrap();
    writeln!(std::fs::File::options().append(true).create(true).open(path).unwrap(), "{line}").unwrap();
}
fn log_span(label: &str, span: Span) {
    let (start, end) = ((span.start().line(), span.column()), (span.end().line(), span.end().column()));
    log(format!("{label} {} {:?} {start:?} {end:?} {:?}", span.file(), span.local_file(), span.source_text()));
}
fn log_tokens(tokens: TokenStream) {
    for token in tokens {
        match token {
            TokenTree::Group(group) if group.delimiter() == proc_macro::Delimiter::None => log_tokens(group.stream()),
            TokenTree::Group(group) => {
                log_span("group", group.span());
                log_span("open", group.span_open());
                log_span("close", group.span_close());
                log_tokens(group.stream());
            }
            leaf => log_span(&leaf.to_string(), leaf.span()),
        }
    }
}
#[proc_macro]
pub fn spans(input: TokenStream) -> TokenStream {
    log_span("call", Span::call_site());
    log_span("mixed", Span::mixed_site());
    let parsed = "\n\n parsed".parse::<TokenStream>().unwrap().into_iter().next().unwrap().span();
    log(format!("parsed {} {} {:?}", parsed.line(), parsed.column(), parsed.source_text()));
    log_tokens(input);
    TokenStream::new()
}
#[proc_macro]
pub fn input_spans(input: TokenStream) -> TokenStream {
    log_tokens(input.into_iter().skip(1).collect());
    TokenStream::new()
}
#[proc_macro]
pub fn nested(_: TokenStream) -> TokenStream { "macros::spans!(generated);".parse().unwrap() }
#[proc_macro_attribute]
pub fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream { spans(arguments); spans(item) }
#[proc_macro_derive(Derived)]
pub fn derive(item: TokenStream) -> TokenStream { spans(item) }
#[proc_macro]
pub fn environment(_: TokenStream) -> TokenStream {
    log(format!("{:?}", std::env::current_dir().unwrap()));
    for name in ["CARGO_MANIFEST_DIR", "CARGO_CRATE_NAME", "CARGO_PKG_VERSION", "CARGO_PRIMARY_PACKAGE", "CONFIGURED", "OUT_DIR", "TMPDIR"] {
        log(format!("{name} {:?}", std::env::var_os(name)));
    }
    TokenStream::new()
}
"#;

const CALLS: &str = r#"
--- .cargo/config.toml
env.CONFIGURED = "yes"
--- dep/src/lib.rs
#[macro_export] macro_rules! forward { ($name:ident $($rest:tt)*) => { macros::$name! { own $($rest)* } } }
#[macro_export] macro_rules! wrap { ($($rest:tt)*) => { ::macros::spans!($($rest)*); } }
/// Calls `wrap!`.
#[macro_export] macro_rules! outer { () => { $crate::wrap!(); $crate::spans! {} } }
#[macro_export] macro_rules! own_token { () => { macros::spans!(own); } }
pub use macros::spans;
--- src/nested/definitions.rs
macro_rules! local {
    ($name:ident, $value:expr, $($rest:tt)*) => { macros::spans!(own $name $value, $($rest)*); };
}
--- src/lib.rs
#[macro_use] #[path = "nested/definitions.rs"] mod definitions;
mod windows;
use macros::spans;
macro_rules! by_crate { () => { $crate::spans!($crate); } }
by_crate!();
/* é */ #[cfg(all())] ::macros::spans!(a, 'b, "two
lines" => [1.5, { r#type }]);
local!(name, 1 + 2, rest (of it));
dep::forward!(input_spans forwarded);
dep::wrap!(wrapped);
dep::outer!();
macros::nested!();
macros::environment!();
  #[macros::attribute(argument)] fn attributed() {}
#[cfg_attr(all(), macros::attribute)] fn configured() {}
#[derive(Clone, macros::Derived)] struct Derived(u8);
pub fn body() { macros::spans! { in_body } }
"#;

#[test]
fn macros_observe_the_same_spans_and_environment_as_under_cargo() {
    let project = Project::new(&format!("{MANIFESTS}{LOGGING_MACROS}{CALLS}"));
    project.write_file("src/windows.rs", "\u{feff}macros::spans!(first\r\n  (second\r\n));\r\n");
    let collect_log = |command: &mut Command, name: &str| -> BTreeSet<String> {
        let run = CommandOutput::capture(command.env("MACRO_LOG", project.path(name)));
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        fs::read_to_string(project.path(name)).unwrap().lines().map(String::from).collect()
    };
    let mut cargo = Command::new("cargo");
    cargo.args(["check", "--offline", "--target-dir=target"]).current_dir(project.path(""));
    let expected = collect_log(&mut cargo, "cargo.log");
    let actual = collect_log(&mut project.command(&["check"]), "entail.log");
    assert!(expected.len() > 50, "{expected:#?}");
    let differences = [expected.difference(&actual), actual.difference(&expected)];
    assert_eq!(differences.map(Vec::from_iter), [Vec::<&String>::new(), Vec::new()]);

    project.write_file("src/lib.rs", "pub struct S; dep::own_token!();");
    let mut command = project.command(&[]);
    command.env("MACRO_LOG", project.path("entail.log"));
    let run = assert_command_verdicts(command, "unknown app::S: Clone");
    assert!(run.stderr.contains("another crate's `macro_rules!`"), "{}", run.stderr);
}

/// `load!(TOKENS)` expands to `TOKENS`, the file `items.txt` and the variable `ITEMS`.
/// It also creates the file `has-run`.
const LOADING_MACROS: &str = r#"
--- macros/src/lib.rs
use proc_macro::TokenStream;
#[proc_macro]
pub fn load(input: TokenStream) -> TokenStream {
    std::fs::write("has-run", "").unwrap();
    let file = std::fs::read_to_string("src/items.txt").unwrap_or_default();
    format!("{input} {file} {}", std::env::var("ITEMS").unwrap_or_default()).parse().unwrap()
}
--- dep/src/lib.rs
#[macro_export] macro_rules! declare { ($path:expr) => { $crate::inner!($path) } }
#[macro_export] macro_rules! inner { ($path:expr) => { include_str!($path) } }
--- src/nested/definitions.rs
macro_rules! local { () => { include_bytes!("items.txt") } }
--- src/items.txt
"#;

const ITEMS: &str = r#"
#[macro_use] #[path = "nested/definitions.rs"] mod definitions;
pub struct S; pub trait Tr {}
"#;

const IMPL: &str = "impl Tr for S {}";

#[test]
fn declared_files_and_variables_invalidate_the_index() {
    let project = Project::new(&format!("{MANIFESTS}{LOADING_MACROS}"));
    for call in [
        r#"macros::load! { const _: &[u8] = include_bytes!("items.txt"); }"#,
        r#"macros::load! { impl S { fn f() { println!("{}", include_str!("items.txt")); } } }"#,
        r#"macros::load! { fn f() { include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/items.txt")); } }"#,
        r#"macros::load! { static X: &str = dep::declare!("items.txt"); }"#,
        r#"macros::load! { fn f() { local!(); } }"#,
        r#"macros::load! { #[doc = include_str!("items.txt")] mod documented {} }"#,
        r#"macros::load! { struct T { #[doc = include_str!("items.txt")] field: u8 } }"#,
        r#"macros::load! {} const _: &str = include_str!("items.txt");"#,
    ] {
        project.write_file("src/lib.rs", &format!("{ITEMS}{call}"));
        project.write_file("src/items.txt", IMPL);
        project.assert_verdicts(&[], "yes app::S: app::Tr");
        project.write_file("src/items.txt", "");
        for expects_macro_run in [true, false] {
            fs::remove_file(project.path("has-run")).unwrap();
            assert_eq!(project.run(&["prove", "app::S: app::Tr"]).status, 1, "{call}");
            assert_eq!(project.path("has-run").exists(), expects_macro_run, "{call}");
        }
    }
    for declaration in [r#"option_env!("ITEMS")"#, r#"concat!(env!("ITEMS"), "")"#] {
        project.write_file(
            "src/lib.rs",
            &format!("{ITEMS} macros::load! {{ fn f() {{ {declaration}; }} }}"),
        );
        for (value, expected) in [(IMPL, "yes app::S: app::Tr"), ("", "no app::S: app::Tr")] {
            let mut command = project.command(&[]);
            command.env("ITEMS", value);
            assert_command_verdicts(command, expected);
        }
    }
}

#[test]
fn touching_a_source_file_reruns_macros() {
    let project = Project::new(&format!("{MANIFESTS}{LOADING_MACROS}"));
    project.write_file("src/lib.rs", &format!("{ITEMS} macros::load!();"));
    project.assert_verdicts(&[], "no app::S: app::Tr");
    project.write_file("src/items.txt", IMPL);
    let source = fs::File::options().write(true).open(project.path("src/lib.rs")).unwrap();
    source.set_modified(std::time::SystemTime::now()).unwrap();
    project.assert_verdicts(&[], "yes app::S: app::Tr");
}

#[test]
fn a_file_that_a_build_script_watches_reruns_macros() {
    for (script, path) in [("build.rs", "src/items.txt"), ("macros/build.rs", "../src/items.txt")] {
        let project = Project::new(&format!("{MANIFESTS}{LOADING_MACROS}"));
        project.write_file("src/lib.rs", &format!("{ITEMS} macros::load!();"));
        project.write_file(
            script,
            &format!("fn main() {{ println!(\"cargo::rerun-if-changed={path}\") }}"),
        );
        project.assert_verdicts(&[], "no app::S: app::Tr");
        project.write_file("src/items.txt", IMPL);
        project.assert_verdicts(&[], "yes app::S: app::Tr");
    }
}

/// `app` and `dep` are a git dependency of `user`, so their hidden types are cached.
const DOWNLOADED: &str = r#"
--- src/lib.rs
pub fn from_macro() -> impl Sized { macros::load! { option_env!("ITEMS"); } }
pub fn from_dependency() -> impl Sized { dep::from_file() }
--- dep/src/lib.rs
pub trait Select { type Output: Default; }
impl Select for [u8; 0] { type Output = u8; }
impl Select for [u8; 1] { type Output = std::rc::Rc<u8>; }
fn select<T: Select>(_: &T) -> T::Output { T::Output::default() }
pub fn from_file() -> impl Sized { select(include_bytes!(env!("DATA"))) }
--- ../user/src/lib.rs
"#;

#[test]
fn declared_inputs_invalidate_cached_hidden_types() {
    let project = Project::new(&format!("{MANIFESTS}{LOADING_MACROS}{DOWNLOADED}"));
    let url = project.commit_to_repository("");
    let manifest =
        format!("package.name = 'user'\ndependencies = {{ app.git = '{url}', dep.git = '{url}' }}");
    project.write_file("../user/Cargo.toml", &manifest);
    let goals = |verdict| {
        ["dep::from_file", "app::from_dependency", "app::from_macro"]
            .map(|function| format!("{verdict} {function}(..): Send\n"))
    };
    // `from_file` is cached first, so `from_dependency` is inferred without its source.
    for (data, value, verdict) in [("", "0", "yes"), ("x", "std::rc::Rc::new(0)", "no")] {
        project.write_file("../data", data);
        for goal in goals(verdict) {
            let mut command = project.command(&[]);
            command.current_dir(project.path("../user")).env_remove("CARGO_NET_OFFLINE");
            command.env("CARGO_HOME", project.path("../home"));
            command.env("DATA", project.path("../data")).env("ITEMS", value);
            assert_command_verdicts(command, &goal);
        }
    }
}

/// The macro connects to the test, which reads end-of-file once the server has exited.
#[cfg(unix)]
#[test]
fn a_running_macro_ends_when_entail_is_killed() {
    use std::io::Read;
    use std::os::unix::net::UnixListener;
    use std::time::Duration;

    const FILES: &str = r#"
--- src/lib.rs
macros::never_returns!();
--- dep/src/lib.rs
--- macros/src/lib.rs
#[proc_macro]
pub fn never_returns(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let _stream = std::os::unix::net::UnixStream::connect("socket").unwrap();
    loop { std::thread::park() }
}
"#;
    let project = Project::new(&format!("{MANIFESTS}{FILES}"));
    let listener = UnixListener::bind(project.path("socket")).unwrap();
    listener.set_nonblocking(true).unwrap();
    for signal in ["-TERM", "-KILL"] {
        let mut entail = project.command(&["check"]).spawn().unwrap();
        let mut stream = loop {
            if let Ok((stream, _)) = listener.accept() {
                break stream;
            }
            assert_eq!(entail.try_wait().unwrap(), None, "the macro did not run");
            std::thread::sleep(Duration::from_millis(20));
        };
        let kill = format!("kill {signal} {}", entail.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        entail.wait().unwrap();
        stream.set_nonblocking(false).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        assert_eq!(stream.read(&mut [0]).unwrap(), 0, "{signal}");
    }
}
