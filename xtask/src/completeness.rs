//! `cargo xtask completeness`: compares each crate's trait impls with those that rustc expands.
//!
//! rustc's output is only scanned, never resolved, so impls are counted by their trait's name.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use core_cargo::{Options, Project, UnitKind};
use core_ir::{
    CrateId, Db, FileId, ItemKind, PrintOptions, Symbol, Symbols, TypeFlags, TypeFoldable,
};
use core_syntax::{DocComments, Edition, SyntaxKind, T, Token, lex, print_tokens};

use crate::project::CheckedProject;

/// Compare the trait impls of each crate of a project with those in rustc's expanded output
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The package to compare, with its dependencies
    #[arg(long, value_name = "Cargo.toml")]
    manifest_path: PathBuf,

    /// Print both lists of impls for each trait whose counts differ
    #[arg(long)]
    list: bool,
}

/// The trait's name, and the impl as text.
type Impl = (Symbol, String);

/// The impls and renaming imports of expanded source, found without name resolution.
#[derive(Default)]
struct ImplScan {
    impls: Vec<Impl>,
    /// `new` to `old`, for each `use .. old as new`.
    renames: HashMap<Symbol, Symbol>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let project = CheckedProject::new(&args.manifest_path)?;
    let db = &Db::default();
    let loaded = load_libraries(db, std::path::absolute(&args.manifest_path)?)?;
    // Several versions of one crate are counted together.
    let mut scans = BTreeMap::<&str, ImplScan>::new();
    for library in &project.libraries {
        scans.entry(&library.name).or_default().add_source(&library.read_expanded()?, &db.symbols);
    }
    // A crate may refer to a trait by the name under which another crate re-exports it.
    let renames: Vec<_> = scans.values().flat_map(|scan| scan.renames.clone()).collect();
    for scan in scans.values_mut() {
        for &(new, old) in &renames {
            scan.renames.entry(new).or_insert(old);
        }
    }
    let (mut impl_count, mut mismatch_count) = (0, 0);
    for (name, scan) in &scans {
        let crates = loaded.iter().copied().filter(|&krate| &db[db[krate].name] == *name);
        let crates: Vec<_> = crates.collect();
        let actual: Vec<_> = crates.iter().flat_map(|&krate| impls_of(db, krate)).collect();
        println!("{name:>24} {:>6} impls, rustc {:>6}", actual.len(), scan.impls.len());
        mismatch_count += scan.compare(&actual, args.list, &db.symbols);
        mismatch_count += crates.iter().map(|&krate| report_unanalyzed(db, krate)).sum::<usize>();
        impl_count += scan.impls.len();
    }
    println!(
        "{} crates, {impl_count} impls; {mismatch_count} missing, extra or unanalyzed",
        scans.len()
    );
    ensure!(mismatch_count == 0, "Entail and rustc disagree");
    Ok(())
}

/// Indexes every library that is built for the target.
fn load_libraries(db: &Db, manifest: PathBuf) -> Result<Vec<CrateId>> {
    let project = Project::open(
        db,
        Options { manifest, ..Options::default() },
        core_check::infer_hidden_types,
    )?;
    let plan = project.unit_graph()?;
    let mut units = plan.with_dependencies(plan.roots().iter().copied());
    units.retain(|&unit| plan[unit].kind == UnitKind::Library);
    Ok(project.load_units(db, &units)?)
}

fn impls_of(db: &Db, krate: CrateId) -> impl Iterator<Item = Impl> {
    db.defs_of(krate).filter_map(move |def| {
        let ItemKind::Impl(details) = &db[def].kind else { return None };
        let trait_ref = details.trait_ref?;
        Some((db[trait_ref.def].name, db.print(trait_ref.predicate(db), PrintOptions::SHORT)))
    })
}

/// Prints and counts the unanalyzed source of `krate`, and its impls whose header could not be
/// fully lowered.
fn report_unanalyzed(db: &Db, krate: CrateId) -> usize {
    let sources = db[krate]
        .unanalyzed_sources
        .iter()
        .map(|source| (source.span, db[source.reason].to_owned()));
    let unknown = db.defs_of(krate).filter_map(|def| {
        let ItemKind::Impl(details) = &db[def].kind else { return None };
        let predicate = details.trait_ref?.predicate(db);
        predicate
            .type_info(db)
            .has_flags(TypeFlags::UNKNOWN)
            .then(|| (db[def].span, db.print(predicate, PrintOptions::SHORT)))
    });
    let unanalyzed: Vec<_> = sources.chain(unknown).collect();
    for (span, description) in &unanalyzed {
        let file = &db[span.file];
        println!(
            "  unanalyzed: {}:{}: {description}",
            file.path,
            file.line_column(span.start).line
        );
    }
    unanalyzed.len()
}

impl ImplScan {
    fn add_source(&mut self, source: &str, symbols: &Symbols) {
        let file = FileId::new(CrateId::from_index(0), 0);
        let tokens = lex(source, file, Edition::LATEST, DocComments::InMacroCalls, symbols).tokens;
        let (mut index, mut is_in_use) = (0, false);
        while let Some(token) = tokens.get(index) {
            let before = &tokens[..index];
            match token.kind {
                T![use] => is_in_use = true,
                T![;] => is_in_use = false,
                T![as] if is_in_use => {
                    _ = self.renames.insert(tokens[index + 1].symbol, before[index - 1].symbol)
                }
                T![impl] if may_start_item(before) => {
                    self.impls.extend(parse_trait_impl(&tokens[index..], symbols));
                }
                _ => {}
            }
            index += if precedes_token_tree(before, symbols) { token.group_len() } else { 1 };
        }
    }

    /// Prints each trait whose impl count in `actual` differs from rustc's, and returns the total
    /// difference.
    fn compare(&self, actual: &[Impl], list: bool, symbols: &Symbols) -> usize {
        let mut by_trait = BTreeMap::<&str, [Vec<&str>; 2]>::new();
        for (side, impls) in [actual, &self.impls].into_iter().enumerate() {
            for (name, text) in impls {
                by_trait.entry(&symbols[self.resolve_rename(*name)]).or_default()[side].push(text);
            }
        }
        by_trait.retain(|_, [actual, expected]| actual.len() != expected.len());
        for (name, [actual, expected]) in &by_trait {
            println!("  {name}: {} impls, rustc {}", actual.len(), expected.len());
            if list {
                actual.iter().for_each(|text| println!("    entail: {text}"));
                expected.iter().for_each(|text| println!("    rustc: {text}"));
            }
        }
        by_trait.values().map(|[actual, expected]| actual.len().abs_diff(expected.len())).sum()
    }

    /// Follows renaming imports from `name`. This is applied to both sides, so a rename that is not
    /// in scope only merges two counts.
    fn resolve_rename(&self, name: Symbol) -> Symbol {
        let chain = std::iter::successors(Some(name), |name| self.renames.get(name).copied());
        chain.take(self.renames.len() + 1).last().unwrap_or(name)
    }
}

/// Whether an `impl` after the tokens `before` starts an item, and not an `impl Trait` type.
fn may_start_item(before: &[Token]) -> bool {
    before.last().is_none_or(|last| {
        matches!(last.kind, T![;] | T!['{'] | T!['}'] | T![']'] | T![unsafe])
            || last.is_contextual(T![default])
    })
}

/// Whether the token after `before` is the body of a macro definition, or the input of a macro or
/// attribute.
fn precedes_token_tree(before: &[Token], symbols: &Symbols) -> bool {
    match before {
        [.., keyword, bang, _] if bang.kind == T![!] => &symbols[keyword.symbol] == "macro_rules",
        [.., name, bang] if bang.kind == T![!] => name.kind == SyntaxKind::IDENT,
        [.., last] => last.kind == T![#],
        [] => false,
    }
}

/// Parses the header of the impl at the start of `tokens`. Returns `None` for an inherent impl.
fn parse_trait_impl(tokens: &[Token], symbols: &Symbols) -> Option<Impl> {
    let (mut depth, mut index) = (0, 1);
    let (mut last_name, mut name) = (None, None);
    while let Some(token) = tokens.get(index) {
        match token.kind {
            T![<] => depth += 1,
            T![>] if tokens[index - 1].kind != T![-] => depth -= 1,
            _ if depth > 0 => {}
            T![where] | T!['{'] => break,
            T![dyn] if name.is_none() => return None,
            T![for] => name = name.or(last_name),
            SyntaxKind::IDENT => last_name = Some(token.symbol),
            _ => {}
        }
        index += token.group_len();
    }
    Some((name?, print_tokens(&tokens[..index], symbols)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_trait_impls_and_counts_differences() {
        let (symbols, mut scan) = (Symbols::default(), ImplScan::default());
        let source = "
            use a::{Old as New};
            impl<F: Fn() -> u8> a::New<F> for <u8 as B>::C where for<'a> F: D {}
            impl<T> Inherent<T> where for<'a> T: D { fn f() -> impl D { unsafe impl Send for E {} } }
            impl dyn D + for<'a> Other<'a> {}
            macro_rules! m { () => { impl Unused for u8 {} } }";
        scan.add_source(source, &symbols);
        let actual = ["Old", "Send", "Sync"].map(|name| (symbols.intern(name), String::new()));
        let differences = [1, 2, 3].map(|count| scan.compare(&actual[..count], false, &symbols));
        assert_eq!(differences, [1, 0, 1]);
    }
}
