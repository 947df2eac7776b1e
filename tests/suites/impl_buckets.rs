//! Hundreds of impls that differ only in nested types, which are indexed by a discrimination tree.

use std::collections::BTreeSet;

use anyhow::ensure;
use fastrand::Rng;
use libtest_mimic::Trial;
use stable_api::{Analysis, Verdict};

const SEED: u64 = 7;

pub(crate) fn build_trials() -> Vec<Trial> {
    vec![
        Trial::test("impl_buckets::a goal selects exactly the matching impl", || {
            Ok(check_impl_selection()?)
        }),
        Trial::test(
            "impl_buckets::method lookup and overlap checking find the matching impl",
            || Ok(check_methods_and_overlap()?),
        ),
    ]
}

/// Generates a type, nested at most `depth` levels, that contains no `Option`.
fn generate_type(rng: &mut Rng, depth: u32) -> String {
    match rng.u32(..if depth == 0 { 2 } else { 6 }) {
        0 => "u8".to_owned(),
        1 => "char".to_owned(),
        2 => format!("Box<{}>", generate_type(rng, depth - 1)),
        3 => format!("&'static {}", generate_type(rng, depth - 1)),
        4 => format!("[{}; {}]", generate_type(rng, depth - 1), rng.u32(..3)),
        _ => format!("({}, {})", generate_type(rng, depth - 1), generate_type(rng, depth - 1)),
    }
}

fn generate_types(rng: &mut Rng) -> BTreeSet<String> {
    (0..1500).map(|_| generate_type(rng, 3)).collect()
}

/// A program with an impl of a trait, and an inherent one, for each of `types` and for any `Option`.
fn generate_program(types: &BTreeSet<String>) -> String {
    let impls = |(parameters, ty): (&str, &str)| {
        format!(
            "impl{parameters} Tr for W<Vec<{ty}>> {{}}
            impl{parameters} W<Vec<{ty}>> {{ fn get(&self) -> {ty} {{ loop {{}} }} }}\n"
        )
    };
    let headers = types.iter().map(|ty| ("", ty.as_str())).chain([("<T>", "Option<T>")]);
    format!("trait Tr {{}} struct W<T>(T);\n{}", headers.map(impls).collect::<String>())
}

fn check_impl_selection() -> anyhow::Result<()> {
    let mut rng = Rng::with_seed(SEED);
    let types = generate_types(&mut rng);
    let analysis = Analysis::builder().source("case.rs", generate_program(&types)).load()?;
    let assert_verdict = |ty: &str, holds: bool| {
        let verdict = analysis.prove(analysis.parse_goal(&format!("W<Vec<{ty}>>: Tr"))?)?.verdict;
        ensure!((verdict != Verdict::No) == holds, "{ty}: {verdict}");
        Ok(())
    };
    for ty in types.union(&generate_types(&mut rng)) {
        assert_verdict(ty, types.contains(ty))?;
        assert_verdict(&format!("Option<{ty}>"), true)?;
        assert_verdict(&format!("(_, Option<{ty}>)"), false)?;
        if types.contains(ty) {
            assert_verdict(&ty.replacen("u8", "_", 1), true)?;
        }
    }
    Ok(())
}

fn check_methods_and_overlap() -> anyhow::Result<()> {
    let types = generate_types(&mut Rng::with_seed(SEED));
    let call = |ty| format!("const _: fn(W<Vec<{ty}>>) -> {ty} = |it| it.get();\n");
    let calls: String = types.iter().map(call).collect();
    let source = format!("{}{calls}impl Tr for W<Vec<Option<u8>>> {{}}", generate_program(&types));
    let diagnostics = Analysis::builder().source("case.rs", source).load()?.check()?.findings;
    let codes: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.code.as_deref()).collect();
    ensure!(codes == [Some("E0119")], "{diagnostics:?}");
    Ok(())
}
