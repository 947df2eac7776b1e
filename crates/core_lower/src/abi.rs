//! The restrictions on C-variadic function definitions and on the `"custom"` ABI.

use core_ir::{Db, DefId, ItemFlags, Safety, Span};

use core_ir::Diagnostic;
use core_resolve::ResolvedCrate;
use core_syntax::ast;
use core_syntax::unstable_syntax_error;

/// The ABIs besides `"C"` that can pass variadic arguments, without their `-unwind` suffix. Only a
/// naked function can define a variadic function with one of them.
const NAKED_VARIADIC_ABIS: [&str; 6] = ["cdecl", "aapcs", "win64", "sysv64", "efiapi", "system"];

/// Adds the errors in the ABI of the function `def`, whose syntax is `item`, to `errors`.
pub(crate) fn check_function_abi(
    db: &Db,
    krate: &ResolvedCrate,
    def: DefId,
    item: ast::Fn<'_>,
    errors: &mut Vec<Diagnostic>,
) {
    let Some(signature) = db.signature_of(def).map(|it| it.skip_binder()) else { return };
    let (abi, span) = (&db[signature.abi], db[def].span);
    let is_foreign = db[def].flags.contains(ItemFlags::FOREIGN);
    let has_attribute = |name| krate.attrs(db, def).find(db.symbol(name)).is_some();
    let mut report_error =
        |message: &str, span| errors.push(Diagnostic::without_code(message, span));

    if abi == "custom" {
        let has_params = !signature.inputs(db).is_empty() || signature.is_variadic;
        check_custom_signature(signature.safety, has_params, item.return_type(), span)
            .for_each(|error| report_error(&error.message, error.span));
        if item.is_async() {
            report_error("an `extern \"custom\"` function cannot be `async`", span);
        }
        if item.body().is_some() && !has_attribute("naked") {
            report_error("an `extern \"custom\"` function must be `#[unsafe(naked)]`", span);
        }
        if item.body().is_some() && has_attribute("cold") {
            report_error("an `extern \"custom\"` function cannot be `#[cold]`", span);
        }
    }

    let mut params = item.params().filter(|it| krate.input.cfg.is_enabled(it.node(), &db.symbols));
    let Some(variadic) = params.find(|param| param.is_variadic()) else { return };
    if params.next().is_some() {
        return report_error("`...` must be the last parameter of a function", variadic.span());
    }
    if is_foreign {
        return;
    }
    if variadic.pat().is_none() {
        report_error("`...` needs a pattern here, as in `_: ...`", variadic.span());
    }
    if item.is_async() {
        report_error("a C-variadic function cannot be `async`", variadic.span());
    }
    let base_abi = abi.strip_suffix("-unwind").unwrap_or(abi);
    if base_abi != "C" && !(NAKED_VARIADIC_ABIS.contains(&base_abi) && has_attribute("naked")) {
        let message = "a C-variadic function must be `extern \"C\"` or `extern \"C-unwind\"`";
        report_error(message, variadic.span());
    } else if signature.safety == Safety::Safe {
        report_error("a C-variadic function must be `unsafe`", variadic.span());
    }
    if item.is_const() && !krate.header.has_feature(db, "const_c_variadic") {
        errors.push(unstable_syntax_error(
            "const_c_variadic",
            "C-variadic `const` functions",
            span,
        ));
    }
}

/// The errors in the signature, at `span`, of an `extern "custom"` function or function pointer.
pub(crate) fn check_custom_signature(
    safety: Safety,
    has_params: bool,
    return_type: Option<ast::Type<'_>>,
    span: Span,
) -> impl Iterator<Item = Diagnostic> + use<> {
    let is_unit = |ty| matches!(ty, ast::Type::Tuple(it) if it.fields().next().is_none());
    let messages = [
        (safety == Safety::Safe).then_some("an `extern \"custom\"` function must be `unsafe`"),
        (has_params || !return_type.is_none_or(is_unit))
            .then_some("an `extern \"custom\"` function cannot have parameters or a return type"),
    ];
    messages.into_iter().flatten().map(move |message| Diagnostic::without_code(message, span))
}
