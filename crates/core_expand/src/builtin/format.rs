//! Expands `format_args!`: resolves each placeholder of the format string to an argument.
//!
//! See [`FormatArgsExpr`](core_syntax::ast::FormatArgsExpr) for the output.

use core_ir::{Symbol, Symbols};
use ra_ap_rustc_parse_format::{Count, ParseMode, Parser, Piece, Position};
use smallvec::SmallVec;
use unicode_normalization::UnicodeNormalization;

use super::quote::Quote;
use super::{BuiltinContext, eager};
use crate::{Call, ExpandError, Host};
use core_syntax::{T, Token, split_expressions, strip_invisible_delimiters, tree_len};

/// Expands `call`, with `suffix` appended to its format string.
pub(super) fn expand_format_args<'q, 'a>(
    call: Call<'_>,
    suffix: &str,
    context: BuiltinContext<'_>,
    host: &mut dyn Host,
    out: &'q mut Quote<'a>,
) -> Result<&'q mut Quote<'a>, ExpandError> {
    let symbols = context.symbols;
    let expressions = split_expressions(call.input, symbols)?;
    let Some((template, explicit_arguments)) = expressions.split_first() else {
        return Err(ExpandError::invalid("expected a format string", call.span));
    };
    let (text, literal) = eager::expand_to_string(template, call.span, host, symbols)?;
    let invalid = |message: String| ExpandError::invalid(message, template[0].span);
    let mut arguments = parse_arguments(explicit_arguments)?;
    let may_capture = strip_invisible_delimiters(template).len() == 1;
    for (reference, usage) in parse_format_string(&text).map_err(invalid)? {
        let index = match reference {
            ArgumentRef::Position(index) if index < explicit_arguments.len() => index,
            ArgumentRef::Position(index) => {
                return Err(invalid(format!("there is no argument at position {index}")));
            }
            ArgumentRef::Name(name) => resolve_named_argument(
                &mut arguments,
                name,
                may_capture.then_some(&literal),
                symbols,
            )
            .ok_or_else(|| invalid(format!("there is no argument named `{name}`")))?,
        };
        if !arguments[index].uses.contains(&usage) {
            arguments[index].uses.push(usage);
        }
    }
    out.push_code("builtin # format_args(").push_string(&format!("{text}{suffix}"));
    for Argument { name, value, uses } in &arguments {
        if uses.is_empty() {
            return Err(ExpandError::invalid("argument never used", value[0].span));
        }
        out.push_code(", (").push_tokens(value);
        if let &Some(name) = name {
            out.push_code(",").push_string(&symbols[name]);
        }
        for usage in uses {
            match usage {
                ArgumentUse::Trait(name) => out.push_code(", $crate::fmt::").push_code(name),
                ArgumentUse::Count => out.push_code(", 0usize"),
            };
        }
        out.push_code(")");
    }
    Ok(out)
}

struct Argument {
    name: Option<Symbol>,
    value: Vec<Token>,
    uses: SmallVec<ArgumentUse, 1>,
}

/// How a placeholder uses an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ArgumentUse {
    /// Formats it with the trait of this name in `core::fmt`.
    Trait(&'static str),
    /// A width or a precision.
    Count,
}

/// How a placeholder refers to an argument.
#[derive(Clone, Copy)]
enum ArgumentRef<'a> {
    Position(usize),
    Name(&'a str),
}

fn parse_arguments(explicit_arguments: &[&[Token]]) -> Result<Vec<Argument>, ExpandError> {
    let mut arguments: Vec<Argument> = Vec::with_capacity(explicit_arguments.len());
    for &piece in explicit_arguments {
        let (name, value) = match piece {
            [name, equals, value @ ..]
                if name.is_ident() && equals.kind == T![=] && tree_len(&piece[1..]) == 1 =>
            {
                (Some(name.symbol), value)
            }
            _ => (None, piece),
        };
        let error = |message| Err(ExpandError::invalid(message, piece[0].span));
        if name.is_some() && arguments.iter().any(|earlier| earlier.name == name) {
            return error("duplicate argument name");
        }
        if name.is_none() && arguments.last().is_some_and(|last| last.name.is_some()) {
            return error("positional arguments cannot follow named arguments");
        }
        arguments.push(Argument { name, value: value.to_vec(), uses: SmallVec::new() });
    }
    Ok(arguments)
}

/// The index of the argument called `name`. If there is none, adds an implicit capture of the
/// variable `name`, with the hygiene of `literal`. `literal` is `None` if captures are not allowed.
fn resolve_named_argument(
    arguments: &mut Vec<Argument>,
    name: &str,
    literal: Option<&Token>,
    symbols: &Symbols,
) -> Option<usize> {
    let name: String = name.nfc().collect();
    let symbol = Some(symbols.intern(&name));
    arguments.iter().position(|argument| argument.name == symbol).or_else(|| {
        let literal = literal?;
        let spelling = if matches!(&*name, "self" | "Self") { name } else { format!("r#{name}") };
        let variable = Token::new_ident(&spelling, literal.edition(), literal.span, symbols);
        let value = vec![variable.with_context(literal.context())];
        arguments.push(Argument { name: symbol, value, uses: SmallVec::new() });
        Some(arguments.len() - 1)
    })
}

/// Returns each use of an argument in the format string `text`, or the first error message.
fn parse_format_string(text: &str) -> Result<SmallVec<(ArgumentRef<'_>, ArgumentUse), 4>, String> {
    // Errors are reported at the whole literal, so the parser needs no source snippet, which it
    // would unescape again to compute inner spans.
    let mut parser = Parser::new(text, None, None, false, ParseMode::Format);
    let mut uses = SmallVec::new();
    let mut unknown_trait = None;
    for piece in &mut parser {
        let Piece::NextArgument(placeholder) = piece else { continue };
        for count in [&placeholder.format.width, &placeholder.format.precision] {
            let reference = match *count {
                Count::CountIsName(name, _) => ArgumentRef::Name(name),
                Count::CountIsParam(index) | Count::CountIsStar(index) => {
                    ArgumentRef::Position(index)
                }
                Count::CountIs(_) | Count::CountImplied => continue,
            };
            uses.push((reference, ArgumentUse::Count));
        }
        let reference = match placeholder.position {
            Position::ArgumentNamed(name) => ArgumentRef::Name(name),
            Position::ArgumentIs(index) | Position::ArgumentImplicitlyIs(index) => {
                ArgumentRef::Position(index)
            }
        };
        match find_format_trait(placeholder.format.ty) {
            Some(name) => uses.push((reference, ArgumentUse::Trait(name))),
            None => unknown_trait = unknown_trait.or(Some(placeholder.format.ty)),
        }
    }
    match (parser.errors.first(), unknown_trait) {
        (Some(error), _) => Err(format!("invalid format string: {}", error.description)),
        (None, Some(specifier)) => Err(format!("unknown format trait `{specifier}`")),
        (None, None) => Ok(uses),
    }
}

/// The name of the trait that `specifier` selects, as `x` does in `{:x}`.
fn find_format_trait(specifier: &str) -> Option<&'static str> {
    Some(match specifier {
        "" => "Display",
        "?" => "Debug",
        "b" => "Binary",
        "e" => "LowerExp",
        "E" => "UpperExp",
        "o" => "Octal",
        "p" => "Pointer",
        "x" => "LowerHex",
        "X" => "UpperHex",
        _ => return None,
    })
}
