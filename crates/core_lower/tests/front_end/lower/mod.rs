//! Runs the test cases in the `.txt` files of this directory.
//!
//! A case is one crate. It starts with `=== TITLE`, where the title may end in `[2015]` or
//! `[2021]`:
//!
//! - `//~ CODE` marks a line with an error, or `//~ error` if it has no code; any other error fails
//! - `//= TEXT` is the lowered form of the last item that starts on the nearest line of code
//! - `//? goal|type|either TEXT => EXPECTED` lowers a query at the crate root, or in an item with
//!   `goal@NAME`

use std::path::PathBuf;
use std::sync::Arc;

use core_ir::Diagnostic;
use core_ir::{Clause, CrateId, Db, DefId, Edition, ItemKind, StableCrateId};
use core_lower::LoadedCrate;
use core_lower::load_crate;
use core_lower::{self, Query, QueryScope, TypeOrTrait};
use core_resolve::CrateInput;
use core_resolve::GoalRoot;
use rustc_hash::FxHashMap;

#[test]
fn lowers_signatures() {
    run_cases(include_str!("signatures.txt"));
}

#[test]
fn evaluates_constants() {
    run_cases(include_str!("constants.txt"));
}

#[test]
fn reports_errors() {
    run_cases(include_str!("errors.txt"));
}

#[test]
fn lowers_goals() {
    run_cases(include_str!("goals.txt"));
}

/// Without sharing and memoization, each of these would have 2^60 nodes.
#[test]
fn exponential_types_and_constants_are_shared() {
    let mut source = "type A0<T> = T; const C0: u64 = 1; trait Tr<A, B> { type X; }\n".to_owned();
    let mut params = "T0: Tr<u8, u8>".to_owned();
    for level in 1..=60 {
        let previous = level - 1;
        source += &format!("type A{level}<T> = (A{previous}<T>, A{previous}<T>);\n");
        source += &format!("const C{level}: u64 = C{previous} + C{previous};\n");
        params += &format!(", T{level}: Tr<T{previous}::X, T{previous}::X>");
    }
    source += &format!("fn f<{params}>(_: A60<&T60::X>) {{}}\n");
    run_cases(&format!("=== doubling\n{source}type L = [u8; (C60 >> 58) as usize]; //= [u8; 4]"));
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let mut source = format!("type Deep = {}u8{};\n", "Option<".repeat(1000), ">".repeat(1000));
    for link in 0..5000 {
        let next = link + 1;
        source += &format!("type A{link} = A{next}; const C{link}: usize = C{next};\n");
        source += &format!("trait T{link}: T{next} {{}}\n");
    }
    source += "type A5000 = u8; const C5000: usize = 2; trait T5000 {}\n";
    run_cases(&format!("=== depth\n{source}type L = [A0; C0]; //= [u8; 2]"));
}

#[test]
fn first_segments_lists_the_roots_of_all_paths() {
    let db = Db::default();
    let goal = "fn() -> ::a::B: c::D<<E as f::G>::H>";
    let found = core_lower::first_path_segments(&db, goal, core_syntax::Edition::Edition2024);
    let found: Vec<_> = found.iter().map(|&(name, has_more)| (&db[name], has_more)).collect();
    assert_eq!(found, [("a", true), ("c", true), ("E", false), ("f", true)]);
}

fn run_cases(cases: &str) {
    let db = Db::default();
    let sysroot = core_std::load(&db).unwrap().sysroot();
    let mut failures = Vec::new();
    for (number, case) in (0..).zip(cases.split("=== ").skip(1)) {
        let (title, source) = case.split_once('\n').unwrap();
        let edition = match title.rsplit(' ').next() {
            Some("[2015]") => Edition::E2015,
            Some("[2021]") => Edition::E2021,
            _ => Edition::E2024,
        };
        let root = PathBuf::from("lib.rs");
        let files = FxHashMap::from_iter([(root.clone(), source.to_owned())]);
        let mut input = CrateInput::new(db.symbol("main"), StableCrateId(number), edition, root);
        (input.sysroot, input.files) = (sysroot.clone(), Arc::new(files));
        let krate = load_crate(&db, input).unwrap();
        failures.extend(
            check_annotations(&db, &krate, source).iter().map(|it| format!("{title}: {it}")),
        );
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check_annotations(db: &Db, krate: &LoadedCrate, source: &str) -> Vec<String> {
    let line_of = |span: core_ir::Span| db[span.file].line_column(span.start).line;
    let (mut failures, mut code_line) = (Vec::new(), 0);
    let mut compare = |line: &str, found: &str, expected: &str| {
        if found != expected {
            failures.push(format!("{line}\n    found {found}"));
        }
    };
    for (number, line) in (1..).zip(source.lines()) {
        let errors = krate.diagnostics.iter().filter(|error| line_of(error.span) == number);
        let codes: Vec<_> = errors.map(|error| error.code.unwrap_or("error")).collect();
        compare(line, &codes.join(" "), line.split_once("//~ ").map_or("", |it| it.1));
        if !line.trim_start().starts_with("//") {
            code_line = number;
        }
        if let Some((_, expected)) = line.split_once("//= ") {
            let is_on_line = |&def: &DefId| {
                db[def].as_opaque().is_none()
                    && !db[def].is_anon_const()
                    && line_of(db[def].span) == code_line
            };
            let def = db.defs_of(krate.id).filter(is_on_line).last().unwrap();
            compare(line, &describe_item(db, def), expected);
        } else if let Some(query) = line.strip_prefix("//? ") {
            let (query, expected) = query.split_once(" => ").unwrap();
            compare(line, &run_query(db, krate.id, query), expected);
        }
    }
    failures
}

/// `<parameters> signature where clauses`, without the parts that are empty.
fn describe_item(db: &Db, def: DefId) -> String {
    let item = &db[def];
    let mut parts = Vec::new();
    let params = item.generics.own.iter().map(|param| match param.default() {
        Some(default) => format!("{} = {}", &db[param.name], db.print_short(default)),
        None => db[param.name].to_owned(),
    });
    parts.push(join_delimited("<", params, ">"));
    parts.push(match &item.kind {
        ItemKind::Function(function) => db.print_short(function.signature),
        ItemKind::Impl(it) if let Some(trait_ref) = it.trait_ref => {
            db.print_short(trait_ref.predicate(db))
        }
        ItemKind::Adt(adt) => {
            join_delimited("{ ", adt.fields().map(|field| db.print_short(field.ty)), " }")
        }
        ItemKind::Const(it) if let Some(value) = it.value => value.cast_signed().to_string(),
        _ => db.type_of(def).map(|ty| db.print_short(ty)).unwrap_or_default(),
    });
    parts.push(describe_clauses(db, "with ", item.bounds()));
    parts.push(describe_clauses(db, "where ", &item.clauses));
    // An opaque type prints as its bounds, which do not show what it captures.
    if let Some(function) = item.as_function()
        && let core_ir::TyKind::Alias(alias) = db[function.signature.skip_binder().output(db)]
        && db[alias.def].as_opaque().is_some()
    {
        parts.push(join_delimited(
            "using ",
            db[alias.args].iter().map(|&arg| db.print_short(arg)),
            "",
        ));
    }
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

fn run_query(db: &Db, krate: CrateId, query: &str) -> String {
    let (form, text) = query.split_once(' ').unwrap();
    let (form, name) = form.split_once('@').unwrap_or((form, "main"));
    let item = db.defs_of(krate).find(|&def| &db[db[def].name] == name);
    let root = GoalRoot::inside(db, item.unwrap());
    let edition = core_syntax::Edition::Edition2024;
    let scope = QueryScope {
        names: root.scope(db),
        item,
        edition,
        pointer_bits: 64,
        const_evaluator: None,
    };
    match form {
        "goal" => describe_query(db, text, core_lower::lower_goal(db, scope, text), |it| {
            describe_clauses(db, "", it)
        }),
        "type" => describe_query(db, text, core_lower::lower_type(db, scope, text), |&ty| {
            db.print_short(ty)
        }),
        _ => describe_query(db, text, core_lower::lower_type_or_trait(db, scope, text), |it| {
            match *it {
                TypeOrTrait::Type(ty) => db.print_short(ty),
                TypeOrTrait::Trait(trait_ref) => db.print_short(trait_ref.predicate(db)),
            }
        }),
    }
}

fn describe_query<T>(
    db: &Db,
    text: &str,
    query: Result<Query<T>, Diagnostic>,
    show: impl Fn(&T) -> String,
) -> String {
    let quote_span =
        |span: core_ir::Span| format!("`{}`", &text[span.start as usize..span.end as usize]);
    match query {
        Ok(query) => {
            let infer_vars = join_delimited(
                " holes ",
                query.infer_vars.iter().map(|var| quote_span(var.span)),
                "",
            );
            show(&query.subject) + &describe_clauses(db, " if ", &query.assumptions) + &infer_vars
        }
        Err(error) => format!("{} at {}", error.code.unwrap_or("error"), quote_span(error.span)),
    }
}

fn describe_clauses(db: &Db, prefix: &str, describe_clauses: &[Clause]) -> String {
    join_delimited(
        prefix,
        describe_clauses.iter().map(|clause| db.print_short(clause.predicate)),
        "",
    )
}

fn join_delimited(open: &str, parts: impl Iterator<Item = String>, close: &str) -> String {
    let parts: Vec<_> = parts.collect();
    if parts.is_empty() { String::new() } else { format!("{open}{}{close}", parts.join(", ")) }
}
