//! The wording of E0133.

use core_ir::{Db, Diagnostic, Span};

use super::UnsafeOperation;

impl UnsafeOperation {
    pub(super) fn to_error(self, db: &Db, span: Span) -> Diagnostic {
        let (operation, reason) = match self {
            Self::Call(callee) => (
                match callee {
                    Some(def) => format!("a call of the unsafe function `{}`", db.print_short(def)),
                    None => "a call of an unsafe function pointer".to_owned(),
                },
                "the caller must satisfy the function's safety preconditions",
            ),
            Self::TargetFeatureCall(def) => (
                format!("a call of the `#[target_feature]` function `{}`", db.print_short(def)),
                "the caller does not enable the same target features",
            ),
            Self::RawPointerDeref => (
                "a dereference of a raw pointer".to_owned(),
                "a raw pointer may be null, dangling or unaligned",
            ),
            Self::MutableStatic => (
                "a use of a mutable static".to_owned(),
                "another reference or thread may access the static at the same time",
            ),
            Self::ForeignStatic => (
                "a use of an extern static".to_owned(),
                "foreign code may modify the static, or store an invalid value in it",
            ),
            Self::UnionField => (
                "an access to a union field".to_owned(),
                "the union may not hold a valid value of the field's type",
            ),
            Self::InlineAssembly => {
                ("inline assembly".to_owned(), "the compiler cannot check its instructions")
            }
        };
        let message = format!("{operation} requires an `unsafe` block or function");
        Diagnostic::new("E0133", message, span).with_note(reason, None)
    }
}
