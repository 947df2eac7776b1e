//! The wording of const checking's errors.

use core_ir::mir::CallSource;
use core_ir::{Db, DefId, Diagnostic, GenericArgs, LangItem, Span};
use core_mir::ConstContext;

use super::NonConstOp;

impl NonConstOp {
    pub(super) fn to_diagnostic(self, db: &Db, context: ConstContext, span: Span) -> Diagnostic {
        let code_kind = match context {
            ConstContext::ConstFn => "constant functions",
            ConstContext::Const | ConstContext::InlineConst => "constants",
            ConstContext::Static(_) => "statics",
        };
        let escaping = |borrows| {
            format!(
                "{borrows} of temporaries whose lifetime is extended until the end of the program are not allowed"
            )
        };
        let (code, message) = match self {
            Self::FnCall { callee, args, source } => (
                Some("E0015"),
                format!("{} in {code_kind}", describe_call(db, callee, args, source)),
            ),
            Self::ConditionallyConstCall(callee) => {
                let name = db.print_short(callee);
                let message =
                    format!("cannot call conditionally-const method `{name}` in {code_kind}");
                return Diagnostic::new("E0658", message, span)
                    .with_note("const trait impls are unstable", None);
            }
            Self::UnstableCall(callee) => {
                (None, format!("`{}` is not yet stable as a const fn", db.print_short(callee)))
            }
            Self::UnstableTrait(def) => {
                (None, format!("`{}` is not yet stable as a const trait", db.print_short(def)))
            }
            Self::IndirectCall => {
                (None, format!("function pointer calls are not allowed in {code_kind}"))
            }
            Self::FormattingMacro => {
                (Some("E0015"), format!("cannot call non-const formatting macro in {code_kind}"))
            }
            Self::PanicNonStr => {
                (None, "argument to `panic!()` in a const context must have type `&str`".into())
            }
            Self::AsyncBlock => {
                (Some("E0658"), format!("`async` blocks are not allowed in {code_kind}"))
            }
            Self::InlineAsm => {
                (Some("E0015"), format!("inline assembly is not allowed in {code_kind}"))
            }
            Self::RawPtrComparison => {
                (None, "pointers cannot be reliably compared during const eval".into())
            }
            Self::RawPtrToIntCast => {
                (None, "pointers cannot be cast to integers during const eval".into())
            }
            Self::ThreadLocalAccess => {
                (Some("E0625"), "thread-local statics cannot be accessed at compile-time".into())
            }
            Self::LiveDrop { ty, dropped_at } => {
                let message = format!(
                    "destructor of `{}` cannot be evaluated at compile-time",
                    db.print_short(ty)
                );
                return Diagnostic::new("E0493", message, span)
                    .with_note("the value is dropped here", Some(dropped_at));
            }
            Self::EscapingCellBorrow => {
                (Some("E0492"), escaping("interior mutable shared borrows"))
            }
            Self::EscapingMutBorrow => (Some("E0764"), escaping("mutable borrows")),
        };
        Diagnostic { code, ..Diagnostic::without_code(message, span) }
    }
}

/// What is wrong with the call, in terms of the syntax that it comes from.
fn describe_call(db: &Db, callee: DefId, args: GenericArgs, source: CallSource) -> String {
    let lang_item = db[callee].parent.and_then(|parent| db[parent].lang_item);
    let self_ty = || db[args].first().map_or_default(|&arg| db.print_short(arg));
    match (source, lang_item) {
        (CallSource::Normal, _) => {
            format!("cannot call non-const function `{}`", db.print_short(callee))
        }
        (_, Some(LangItem::IntoIterator | LangItem::Iterator)) => {
            format!("cannot use a `for` loop on `{}`", self_ty())
        }
        (_, Some(LangItem::Try | LangItem::FromResidual)) => {
            format!("`?` is not allowed on `{}`", self_ty())
        }
        (_, Some(LangItem::Fn | LangItem::FnMut | LangItem::FnOnce)) => {
            "cannot call a non-const closure".into()
        }
        (_, Some(LangItem::Deref | LangItem::DerefMut)) => {
            format!("cannot perform a non-const dereference of `{}`", self_ty())
        }
        _ => format!("cannot call a non-const operator on `{}`", self_ty()),
    }
}
