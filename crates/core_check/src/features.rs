//! Unstable features that change the language rules in ways that the checker does not implement.

use core_ir::{CrateId, Db, Diagnostic, DiagnosticKind};

const UNSUPPORTED_FEATURES: &[&str] = &[
    "arbitrary_self_types",
    "arbitrary_self_types_pointers",
    "associated_const_equality",
    "async_fn_in_dyn_trait",
    "async_trait_bounds",
    "const_trait_impl",
    "extern_item_impls",
    "gca_const_items",
    "gca_min_const_items",
    "generic_const_exprs",
    "generic_const_items",
    "impl_trait_in_bindings",
    "inherent_associated_types",
    "lazy_type_alias",
    "min_generic_const_args",
    "more_maybe_bounds",
    "negative_bounds",
    "new_range",
    "non_lifetime_binders",
    "offset_of_enum",
    "pin_ergonomics",
    "return_type_notation",
    "sized_hierarchy",
    "supertrait_item_shadowing",
    "type_changing_struct_update",
    "unsafe_binders",
    "unsized_fn_params",
];

/// If `krate` enables an unsupported feature, neither an error nor its absence is reliable.
/// Downgrades the errors in `diagnostics` to `Unsupported`, and adds a diagnostic that names the
/// feature.
pub fn downgrade_errors_for_unsupported_features(
    db: &Db,
    krate: CrateId,
    diagnostics: &mut Vec<Diagnostic>,
) {
    let mut features = db[krate].features.iter().map(|&name| &db[name]);
    let Some((name, root)) =
        features.find(|name| UNSUPPORTED_FEATURES.contains(name)).zip(db.defs_of(krate).next())
    else {
        return;
    };
    for diagnostic in
        diagnostics.iter_mut().filter(|diagnostic| diagnostic.kind == DiagnosticKind::Error)
    {
        let prefix = format!("unless `{name}` allows it: ");
        let shifted =
            diagnostic.path_ranges.iter().map(|it| prefix.len() + it.start..prefix.len() + it.end);
        let path_ranges = shifted.collect();
        *diagnostic = Diagnostic {
            path_ranges,
            ..Diagnostic::unsupported(prefix + &diagnostic.message, diagnostic.span)
        };
    }
    let start = core_ir::Span { end: db[root].span.start, ..db[root].span };
    diagnostics
        .push(Diagnostic::unsupported(format!("`#![feature({name})]` is not supported"), start));
}
