//! Rust releases, and every language rule that differs between them.
//!
//! The rules of a [`Db`] are those of the release whose standard library it has loaded. No other
//! module compares releases: it calls a predicate that is declared here.

use crate::Db;

/// The Rust release `1.MINOR`. Patch releases, betas and nightlies have the rules of their minor
/// version.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Release {
    minor: u16,
}

/// Declares a predicate for each rule, which holds from the given minor version on.
macro_rules! language_rules {
    ($($(#[$doc:meta])* $minor:literal => $name:ident,)*) => {
        impl Release {
            $($(#[$doc])*
            pub const fn $name(self) -> bool {
                self.minor >= $minor
            })*
        }
    };
}

language_rules! {
    /// Each element of a tuple expression is a coercion site, even without an expected type.
    96 => coerces_tuple_elements,
    /// The expected type of a call guides its arguments only if all parameter types stay
    /// well-formed.
    96 => requires_well_formed_argument_expectations,
    /// Const parameters are type-checked as arguments in type aliases and trait objects too.
    96 => checks_const_arguments_in_aliases_and_objects,
    /// The bounds and the values of an `impl Trait` that a trait method returns must be as visible
    /// as the trait or the impl.
    96 => checks_privacy_of_rpitit,
    /// An enum with an integer `repr` has a tag even if all its variants are uninhabited.
    96 => keeps_tag_of_uninhabited_enums,
    /// In `use path::{self}`, `path` must be a module, an enum or a trait.
    96 => requires_module_in_self_import,
    /// `#![reexport_test_harness_main]` needs the feature `custom_test_frameworks`.
    96 => gates_test_harness_reexport,

    /// `pin!(x)` does not apply deref coercions to its reference to `x`.
    97 => prevents_deref_coercion_in_pin,
    /// A float variable that must satisfy `f32: From<{float}>` falls back to `f32`.
    97 => has_f32_fallback,
    /// A module segment takes no generic arguments, even before a re-exported enum variant.
    97 => rejects_generic_arguments_on_variant_modules,
    /// The values of `#[export_name]` and `#[link_name]` must be valid symbol names.
    97 => validates_symbol_names,
    /// A path may end in `::self`, in an import without braces and in a type.
    97 => allows_trailing_self,
    /// A tuple index without a pattern, as in `Pair { 0 }`, is a syntax error.
    97 => rejects_tuple_index_shorthand,

    /// The default lifetime bound of a trait object in an associated type path comes from the
    /// trait, and is an error where the path does not name the trait.
    98 => has_object_lifetime_defaults_in_projections,
    /// `#[repr(transparent)]` does not ignore a zero-sized field that is `#[repr(C)]`, or that
    /// another crate may add data to.
    98 => requires_guaranteed_zero_size_in_transparent,
    /// `derive(PartialEq)` gives `StructuralPartialEq` the bounds of its `PartialEq` impl.
    98 => bounds_derived_structural_equality,
    /// A word inside a built-in attribute, such as `always` in `#[inline(always)]`, takes no
    /// arguments.
    98 => rejects_arguments_of_attribute_words,
    /// A name that is ambiguous between glob imports stays an error through more globs that
    /// re-export it, instead of a lint.
    98 => rejects_more_reexported_glob_ambiguities,
    /// A misplaced or unknown `repr` hint is reported like any other invalid attribute, instead of
    /// as E0517 or E0552.
    98 => reports_repr_as_generic_attribute,

    /// A method call on an unconstrained diverging type variable resolves it to `!`.
    99 => resolves_methods_on_diverging_variables,
    /// The type inferred for a `let` pattern with neither a type nor a value must be well-formed.
    99 => requires_well_formed_let_patterns,
    /// `#[repr(simd)]` needs its feature even on a macro call, where it has no effect.
    99 => gates_repr_simd_on_macro_calls,
    /// [`Release::minimizes_tag_range`] holds, or is not known to be false. The release notes do
    /// not say whether 1.99 or 1.100 introduced it.
    99 => may_minimize_tag_range,

    /// An unconstrained diverging type variable falls back to `!` in every edition, instead of
    /// `()` before edition 2024.
    100 => has_never_fallback_in_all_editions,
    /// A packed type may contain a `#[repr(align)]` type: E0588 has become a lint.
    100 => allows_aligned_fields_in_packed,
    /// `if let` in a closure captures only what its pattern uses, instead of the whole scrutinee.
    100 => captures_if_let_precisely,
    /// The self type of a projection must be dyn compatible even if the projection normalizes.
    100 => checks_dyn_compatibility_in_projections,
    /// `box pattern` is a syntax error, instead of an unstable feature.
    100 => rejects_box_patterns,
    /// An `expr` fragment before the `else` of a `let` statement is as if in parentheses.
    100 => groups_fragment_in_let_else,
    /// The valid range of an enum's tag is the smallest one, wrapping around at the tag's own size,
    /// that contains all its discriminants.
    100 => minimizes_tag_range,
}

/// The language features that stable releases accept without `#![feature]`, each with the first
/// minor version that does.
const STABILIZED_FEATURES: [(&str, u16); 3] =
    [("c_variadic", 99), ("abi_custom", 100), ("never_type", 100)];

impl Release {
    /// The latest release whose rules are known. Later releases get the same rules.
    pub const LATEST: Self = Self { minor: 100 };

    /// Parses a version such as `1.95.0` or `1.97.0-nightly`.
    pub fn from_version(version: &str) -> Option<Self> {
        let minor = version.strip_prefix("1.")?.split('.').next()?.parse().ok()?;
        Some(Self { minor })
    }

    /// Whether the language feature called `feature` needs no `#![feature]` in this release.
    pub fn has_stabilized(self, feature: &str) -> bool {
        STABILIZED_FEATURES.iter().any(|&(name, minor)| name == feature && self.minor >= minor)
    }
}

impl Db {
    /// The release of the loaded standard library, or [`Release::LATEST`] if there is none.
    #[inline]
    pub fn release(&self) -> Release {
        self.release.get().copied().unwrap_or(Release::LATEST)
    }

    /// Selects the rules of the release with `version`, such as `1.95.0`. A `Db` has one standard
    /// library, so only the first call has an effect. A `version` that is not of that form selects
    /// [`Release::LATEST`].
    pub fn select_release(&self, version: &str) {
        self.release.get_or_init(|| Release::from_version(version).unwrap_or(Release::LATEST));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_selects_rules() {
        for (version, is_stable) in [
            ("1.95.0", false),
            ("1.99.1", false),
            ("1.100.0-beta.2", true),
            ("1.102.0-nightly", true),
            ("custom", true),
        ] {
            let db = Db::default();
            db.select_release(version);
            assert_eq!(db.release().has_stabilized("never_type"), is_stable, "{version}");
            assert_eq!(db.release().has_never_fallback_in_all_editions(), is_stable, "{version}");
        }
    }
}
