//! Reads a standard library from source, and reports what is unsupported or differs from its
//! metadata.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use core_cargo::sysroot::{Network, Toolchain};
use core_ir::{CrateId, Db, DefId, IndexFile, ItemFlags, ItemKind, Visibility};
use core_lower::library::{LibraryCrate, load_library};
use core_std::StandardLibrary;

/// Report what cannot be read in the rust-src of the toolchain that RUSTC names
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The `library` directory of rust-src [default: the one in the sysroot]
    #[arg(long, value_name = "DIRECTORY")]
    library: Option<PathBuf>,
    /// The target to read the library for
    #[arg(long, value_name = "TRIPLE", default_value = core_std::TARGET)]
    target: String,
    /// Also list the public signatures that only the source (-) or the built-in index (+) has
    #[arg(long)]
    compare: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let toolchain = Toolchain::find(Path::new(env!("CARGO_MANIFEST_DIR")), Some(&args.target))?;
    let library = args.library.unwrap_or_else(|| toolchain.library_directory());
    let scratch = tempfile::tempdir()?;
    let source = toolchain.prepare_library_source(&library, scratch.path(), Network::Online)?;
    let db = Db::default();
    db.select_release(toolchain.release());
    let crates = load_library(&db, &source, core_check::infer_hidden_types)?;
    let error_count: usize = crates.iter().map(|krate| report_errors(&db, krate)).sum();
    if args.compare {
        compare_with_built_in(&db, &crates)?;
    }
    ensure!(error_count == 0, "the library was read with {error_count} errors");
    Ok(())
}

/// Prints the diagnostics of `krate`, and returns their number.
fn report_errors(db: &Db, krate: &LibraryCrate) -> usize {
    for diagnostic in &krate.diagnostics {
        let file = &db[diagnostic.span.file];
        eprintln!("{}:{}: {diagnostic}", file.path, file.line_column(diagnostic.span.start).line);
    }
    krate.diagnostics.len().max(db[krate.id].unanalyzed_sources.len())
}

fn compare_with_built_in(db: &Db, crates: &[LibraryCrate]) -> Result<()> {
    let (source_db, built_in_db) = (Db::default(), Db::default());
    let load =
        |krate: &LibraryCrate| source_db.load_index(IndexFile::from_bytes(krate.write_index(db))?);
    let loaded = crates.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    let public = StandardLibrary::find_in(&source_db, &loaded).map(StandardLibrary::sysroot);
    let source = list_signatures(&source_db, &public.unwrap_or_default());
    let built_in = list_signatures(&built_in_db, &core_std::load(&built_in_db)?.sysroot());
    for signature in source.symmetric_difference(&built_in) {
        println!("{} {signature}", if source.contains(signature) { '-' } else { '+' });
    }
    Ok(())
}

fn list_signatures(db: &Db, crates: &[CrateId]) -> BTreeSet<String> {
    let defs = crates.iter().flat_map(|&krate| db.defs_of(krate));
    defs.filter(|&def| is_nameable(db, def)).map(|def| format_signature(db, def)).collect()
}

fn is_nameable(db: &Db, def: DefId) -> bool {
    let item = &db[def];
    let is_exported = |def| db.export_of(def).is_some();
    match (&item.kind, item.generics.parent) {
        (ItemKind::Impl(header), _) => {
            let is_private_adt =
                matches!(db[header.self_ty], core_ir::TyKind::Adt(adt, _) if !is_exported(adt));
            !is_private_adt && header.trait_ref.is_none_or(|trait_ref| is_exported(trait_ref.def))
        }
        (ItemKind::Opaque(_), _) => false,
        // The trait determines the signature, and derives leave these out.
        (ItemKind::Function(_), Some(parent))
            if db[parent].as_impl().is_some_and(|it| it.trait_ref.is_some()) =>
        {
            false
        }
        (_, Some(parent)) => item.visibility == Visibility::Public && is_nameable(db, parent),
        (_, None) => is_exported(def),
    }
}

fn format_signature(db: &Db, def: DefId) -> String {
    let item = &db[def];
    // The source does not show the attributes of derived impls, or the constness of intrinsics.
    let flags = match item.as_impl() {
        Some(_) => item.flags & (ItemFlags::UNSAFE | ItemFlags::DEFAULT),
        None => item.flags - ItemFlags::HAS_BODY - ItemFlags::CONST,
    };
    let ty = db.signature_of(def).map(|it| db.ty(core_ir::TyKind::FnPtr(it))).or(db.type_of(def));
    let clauses = item.clauses.iter().chain(item.bounds()).chain(item.supertraits());
    let clauses: BTreeSet<_> = clauses.map(|clause| db.print_short(clause.predicate)).collect();
    let details = match &item.kind {
        ItemKind::Const(constant) => format!("{:?}", constant.value),
        ItemKind::Macro(definition) => format!("{} bytes", definition.definition.len()),
        ItemKind::Adt(adt) => {
            let discriminants: Vec<_> = adt.variants.iter().map(|it| it.discriminant).collect();
            format!("{:?} {:?} {discriminants:?}", adt.repr_int, adt.representation)
        }
        _ => String::new(),
    };
    let (path, ty) = (db.print_short(def), ty.map(|ty| db.print_short(ty)).unwrap_or_default());
    let param_count = item.generics.count();
    format!(
        "{path} ({param_count} parameters): {ty} where {clauses:?} {flags:?} {:?} {details}",
        item.lang_item
    )
}
