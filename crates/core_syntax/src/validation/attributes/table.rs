//! The built-in attributes: where each may stand, what it takes, and its feature.

use super::AttributeTarget as Target;

/// What rustc requires of one built-in attribute.
#[derive(Clone, Copy)]
pub(super) struct BuiltinAttribute {
    /// Where it is not an error. In many of these positions it only triggers a lint.
    pub(super) targets: Target,
    pub(super) template: Template,
    pub(super) safety: Safety,
    pub(super) allows_duplicates: bool,
    pub(super) feature: Option<&'static str>,
}

/// The forms of input that are not an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Template {
    /// `#[name]`
    Word,
    /// `#[name = "text"]`
    String,
    /// `#[name]` or `#[name = "text"]`
    OptionalString,
    /// `#[name(..)]`
    List,
    /// `#[name]` or `#[name(..)]`
    OptionalList,
    /// Any meta item.
    Meta,
    /// Any tokens.
    Unchecked,
}

/// Whether the attribute is written as `#[unsafe(name)]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Safety {
    Safe,
    UnsafeSince2024,
    Unsafe,
}

/// The positions that older releases ignored, and where most attributes remain a lint.
const LEGACY: Target =
    Target::FIELD.union(Target::ARM).union(Target::MACRO_DEF).union(Target::MACRO_CALL);

const fn stable(targets: Target, template: Template) -> BuiltinAttribute {
    BuiltinAttribute {
        targets,
        template,
        safety: Safety::Safe,
        allows_duplicates: true,
        feature: None,
    }
}

impl BuiltinAttribute {
    /// The built-in attribute called `name`.
    pub(super) fn find(name: &str) -> Option<Self> {
        use Template::*;
        let anywhere = |template| stable(Target::all(), template);
        let unique = |attribute| Self { allows_duplicates: false, ..attribute };
        let with_safety = |safety, attribute| Self { safety, ..attribute };
        let exported = |attribute| with_safety(Safety::UnsafeSince2024, attribute);
        let function = Target::FUNCTION_WITH_BODY;
        let any_function =
            function | Target::REQUIRED_METHOD | Target::FOREIGN_FN | Target::CLOSURE;
        let proc_macro = Target::FN | Target::CRATE | Target::MACRO_CALL;
        Some(match name {
            "doc" | "ignore" | "should_panic" | "link" => anywhere(Meta),
            "allow" | "warn" | "deny" | "forbid" | "expect" => anywhere(Unchecked),
            "cfg" | "cfg_attr" => anywhere(Unchecked),
            "cold" | "no_std" | "no_main" | "no_builtins" | "no_implicit_prelude" => anywhere(Word),
            "macro_escape" => anywhere(Word),
            "crate_name" | "crate_type" | "recursion_limit" | "type_length_limit" => {
                anywhere(String)
            }
            "windows_subsystem" | "link_name" => anywhere(String),
            "feature" | "repr" => anywhere(List),
            "macro_use" => anywhere(OptionalList),
            "must_use" => anywhere(OptionalString),
            "deprecated" => unique(anywhere(Meta)),
            "instruction_set" => unique(anywhere(List)),
            "automatically_derived" => stable(!Target::CRATE, Word),
            "macro_export" => stable(!Target::CRATE, OptionalList),
            "path" => stable(!Target::CRATE, String),
            "inline" => stable(any_function | Target::ASSOC_CONST | LEGACY, Meta),
            "track_caller" => stable(any_function | LEGACY, Word),
            "target_feature" => stable(function | Target::STATEMENT | LEGACY, List),
            "non_exhaustive" => {
                stable(Target::STRUCT | Target::ENUM | Target::VARIANT | LEGACY, Word)
            }
            "no_link" => stable(Target::EXTERN_CRATE | (LEGACY - Target::MACRO_CALL), Word),
            "used" => stable(Target::STATIC | Target::MACRO_CALL, Meta),
            "debugger_visualizer" => stable(Target::MODULE | Target::CRATE, List),
            "collapse_debuginfo" => unique(stable(Target::MACRO_DEF, List)),
            "link_ordinal" => unique(stable(
                Target::FOREIGN_FN | Target::FOREIGN_STATIC | Target::MACRO_CALL,
                List,
            )),
            "panic_handler" => stable(Target::FN | Target::MACRO_CALL, Word),
            "proc_macro" | "proc_macro_attribute" => unique(stable(proc_macro, Word)),
            "proc_macro_derive" => unique(stable(proc_macro, List)),
            "no_mangle" => exported(stable(!Target::CLOSURE, Word)),
            "link_section" => exported(anywhere(String)),
            "export_name" => exported(stable(function | Target::STATIC | LEGACY, String)),
            "naked" => with_safety(Safety::Unsafe, stable(function | Target::MACRO_CALL, Word)),
            "marker" => Self { feature: Some("marker_trait_attr"), ..stable(Target::TRAIT, Word) },
            _ => Self { feature: Some(find_feature(name)?), ..anywhere(Unchecked) },
        })
    }
}

/// The feature of the unstable attribute `name`. Some exist only in older releases.
fn find_feature(name: &str) -> Option<&'static str> {
    /// The attributes whose feature has the same name.
    #[rustfmt::skip]
    const EPONYMOUS: &[&str] = &[
        "allow_internal_unsafe", "allow_internal_unstable", "cfi_encoding", "compiler_builtins",
        "custom_mir", "export_stable", "ffi_const", "ffi_pure", "fundamental", "instrument_fn",
        "linkage", "loop_match", "must_not_suspend", "needs_panic_runtime", "no_core", "no_sanitize",
        "panic_runtime", "patchable_function_entry", "prelude_import", "profiler_runtime",
        "register_tool", "sanitize", "thread_local",
    ];
    Some(match name {
        "const_continue" => "loop_match",
        "const_trait" => "const_trait_impl",
        "coroutine" => "coroutines",
        "coverage" => "coverage_attribute",
        "default_lib_allocator" | "needs_allocator" => "allocator_internals",
        "force_target_feature" => "effective_target_features",
        "lang" => "lang_items",
        "may_dangle" => "dropck_eyepatch",
        "move_size_limit" => "large_assignments",
        "optimize" => "optimize_attribute",
        "pin_v2" => "pin_ergonomics",
        "reexport_test_harness_main" | "test_runner" => "custom_test_frameworks",
        "register_attribute_tool" | "register_lint_tool" => "register_tool",
        "stable" | "unstable" | "unstable_feature_bound" | "unstable_removed" => "staged_api",
        "type_const" => "min_generic_const_args",
        "pattern_complexity_limit" => "rustc_attrs",
        _ if name.starts_with("rustc_") => "rustc_attrs",
        _ => EPONYMOUS.iter().find(|&&it| it == name)?,
    })
}
