//! `derive(CoercePointee)`: generates the impls that coerce a smart pointer with pointee `T` to the
//! same pointer with an unsized pointee `__S`.

use core_ir::Span;

use super::derive::{Adt, declared_bounds};
use super::quote::Quote;
use crate::ExpandError;
use core_syntax::Token;
use core_syntax::ast::GenericParam;

/// Adds the `DispatchFromDyn` and `CoerceUnsized` impls to `out`.
pub(super) fn expand_coerce_pointee(
    adt: &Adt<'_, '_>,
    span: Span,
    mut out: Quote<'_>,
) -> Result<Vec<Token>, ExpandError> {
    let mut candidates: Vec<_> =
        adt.params.iter().filter(|(param, _)| matches!(param, GenericParam::Type(_))).collect();
    if candidates.len() > 1 {
        candidates.retain(|(param, _)| !adt.find_attributes(param.node(), "pointee").is_empty());
    }
    let [&(pointee_param, pointee)] = candidates[..] else {
        return Err(ExpandError::invalid(
            "exactly one type parameter must be the `#[pointee]`",
            span,
        ));
    };
    let target = Token::new_ident("__S", pointee.edition(), span, adt.context.symbols);
    let is_pointee = |token: &Token| token.symbol == pointee.symbol;
    let substitute_target = |tokens: &[Token]| -> Vec<Token> {
        tokens.iter().map(|token| if is_pointee(token) { target } else { *token }).collect()
    };
    let names: Vec<Token> = adt.params.iter().map(|&(_, name)| name).collect();
    for trait_ in ["DispatchFromDyn", "CoerceUnsized"] {
        out.push_code("#[automatically_derived] impl<");
        adt.write_params(&mut out, |_| {});
        out.push_code("__S:").push_tokens(&substitute_target(declared_bounds(pointee_param)));
        out.push_code("> $crate::ops::")
            .push_code(trait_)
            .push_code("<")
            .push_tokens(&[adt.name])
            .push_code("<");
        for name in substitute_target(&names) {
            out.push_tokens(&[name]).push_code(",");
        }
        out.push_code(">> for");
        adt.write_type(&mut out);
        out.push_code("where").push_tokens(&[pointee]).push_code(": $crate::marker::Unsize<__S>,");
        // Every bound on the pointee is repeated for the target type `__S`.
        for &(param, name) in adt.params.iter().filter(|(_, name)| !is_pointee(name)) {
            let bounds = declared_bounds(param);
            if bounds.iter().any(is_pointee) {
                out.push_tokens(&[name])
                    .push_code(":")
                    .push_tokens(&substitute_target(bounds))
                    .push_code(",");
            }
        }
        for predicate in adt.predicates() {
            out.push_tokens(predicate).push_code(",");
            if predicate.iter().any(is_pointee) {
                out.push_tokens(&substitute_target(predicate)).push_code(",");
            }
        }
        out.push_code("{}");
    }
    Ok(out.finish())
}
