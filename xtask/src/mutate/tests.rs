//! A seeded run on a small package, with Entail and with checkers that must fail.

use super::package::Location;
use super::*;
use crate::repository;

const MANIFEST: &str = "[package]\nname = \"catalog\"\nedition = \"2024\"\n";
const LIBRARY: &str = include_str!("../../tests/mutate/catalog.rs");

#[test]
fn entail_passes_and_trivial_checkers_fail() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let library = directory.path().join("src/lib.rs");
    repository::write_file(&directory.path().join("Cargo.toml"), MANIFEST)?;
    repository::write_file(&library, LIBRARY)?;
    let args =
        Args { packages: vec![], bodies: 80, items: 8, post_typeck: false, seed: 1, entail: None };

    let mut outcomes =
        mutate_package(directory.path(), &args, &Package::check_with_linked_checker)?;
    assert_eq!(outcomes.len(), args.bodies + args.items);
    assert_eq!(std::fs::read_to_string(library)?, LIBRARY);
    outcomes.iter().filter(|it| !it.is_exact()).for_each(|outcome| println!("{outcome}"));
    score::check_agreement(&outcomes)?;

    let mut score_error = |errors: Vec<Error>| {
        outcomes.iter_mut().for_each(|outcome| outcome.entail.clone_from(&errors));
        score::check_agreement(&outcomes).unwrap_err().to_string()
    };
    let on_every_line = (1..=LIBRARY.lines().count()).map(|line| Error {
        code: None,
        message: String::new(),
        locations: vec![Location { file: "src/lib.rs".into(), line }],
    });
    assert!(score_error(vec![]).contains("fewer than 98%"));
    assert!(score_error(on_every_line.collect()).contains("rejects valid code"));
    Ok(())
}

#[test]
fn post_typeck_mutants_are_generated() -> Result<()> {
    let source = "impl S { fn f<'a>(&mut self, mut x: &'a u8) { a(); b(move || x.clone()); match x { _ => {} } } }";
    let mutants = mutant::collect_mutants(Path::new("lib.rs"), source)?;
    let edits: Vec<(&str, &str)> = mutants
        .iter()
        .filter(|it| mutant::POST_TYPECK_KINDS.contains(&it.kind))
        .map(|it| (&source[it.range.clone()], it.after.as_str()))
        .collect();
    let expected = [
        ("mut", ""),
        ("mut", ""),
        ("'a", "'static"),
        ("'a", "'_"),
        ("a(); b(move || x.clone());", "b(move || x.clone()); a();"),
        ("move", ""),
        (".clone()", ""),
        ("_ => {}", ""),
    ];
    assert_eq!(edits, expected);
    Ok(())
}
