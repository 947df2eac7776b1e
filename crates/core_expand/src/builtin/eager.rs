//! Eager expansion of built-in macro arguments that must expand to literals.

use std::borrow::Cow;

use core_ir::{Span, Symbols};

use crate::{Call, ExpandError, ExpandErrorKind, Host};
use core_syntax::{L_FRAGMENT, LiteralValue, R_FRAGMENT, SimplePath, T, Token};
use core_syntax::{group_contents, split_expressions, strip_invisible_delimiters};

/// The maximum number of consecutive expansions of one argument.
const MAX_STEPS: usize = 1024;

/// Expands `argument` until it is no longer a macro call.
pub fn expand_eagerly<'t>(
    argument: &'t [Token],
    host: &mut dyn Host,
) -> Result<Cow<'t, [Token]>, ExpandError> {
    let mut tokens = Cow::Borrowed(strip_invisible_delimiters(argument));
    for _ in 0..MAX_STEPS {
        let Some((path, call)) = parse_macro_call(&tokens) else { return Ok(tokens) };
        tokens = Cow::Owned(strip_invisible_delimiters(&host.expand_macro(&path, call)?).to_vec());
    }
    let message = format!("an argument is still a macro call after {MAX_STEPS} expansions");
    Err(ExpandError::new(ExpandErrorKind::Unsupported, message, argument[0].span))
}

/// Expands `argument` to a string literal. Returns its value and its token.
pub(super) fn expand_to_string(
    argument: &[Token],
    call: Span,
    host: &mut dyn Host,
    symbols: &Symbols,
) -> Result<(String, Token), ExpandError> {
    match *expand_eagerly(argument, host)? {
        [literal] if let Some(value) = literal.string(symbols) => Ok((value.into_owned(), literal)),
        _ => Err(ExpandError::invalid(
            "expected a string literal",
            argument.first().map_or(call, |t| t.span),
        )),
    }
}

/// Evaluates `concat!`.
pub(super) fn evaluate_concat(
    call: Call<'_>,
    host: &mut dyn Host,
    symbols: &Symbols,
) -> Result<String, ExpandError> {
    let mut text = String::new();
    for argument in split_expressions(call.input, symbols)? {
        let tokens = expand_eagerly(argument, host)?;
        let mut visible =
            tokens.iter().filter(|t| !matches!(t.kind, L_FRAGMENT | R_FRAGMENT)).peekable();
        text.extend(visible.next_if(|token| token.kind == T![-]).map(|_| '-'));
        match visible.next().filter(|_| visible.next().is_none()).and_then(|t| t.value(symbols)) {
            Some(LiteralValue::Str(value)) => text += &value,
            Some(LiteralValue::Char(value)) => text.push(value),
            Some(LiteralValue::Bool(value)) => text += &value.to_string(),
            Some(LiteralValue::Int { value, .. }) => text += &value.to_string(),
            Some(LiteralValue::Float { digits, .. }) => text += &digits.replace('_', ""),
            _ => return Err(ExpandError::invalid("expected a literal", argument[0].span)),
        }
    }
    Ok(text)
}

fn parse_macro_call(tokens: &[Token]) -> Option<(SimplePath, Call<'_>)> {
    let (path, rest) = tokens.split_at(SimplePath::prefix_len(tokens));
    let [bang, open, .., close] = rest else { return None };
    if bang.kind != T![!] || open.group_len() != rest.len() - 1 {
        return None;
    }
    let path = SimplePath::new(path)?;
    let call = Call::new(&path, group_contents(&rest[1..]), path.span().to(close.span));
    Some((path, call))
}
