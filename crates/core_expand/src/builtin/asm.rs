//! Checks the input of `asm!`, `naked_asm!` and `global_asm!`: templates, operands and options.

use core_ir::{Span, Symbols};
use core_syntax::{
    Meta, Specifier, SyntaxKind, T, Token, attribute_len, group_contents, split_commas,
    starts_with_pair, strip_invisible_delimiters, tree_len,
};
use ra_ap_rustc_parse_format::{ParseMode, Parser, Piece, Position};

use super::asm_x86::{self, RegisterUse};
use super::{BuiltinContext, BuiltinMacro, eager};
use crate::{Call, ExpandError, ExpandErrorKind, Host};

struct Operand<'t> {
    name: Option<&'t str>,
    /// The keyword that starts it, such as `lateout` or `sym`.
    kind: &'t str,
    register: Option<Register<'t>>,
    /// Whether its output, if it has one, is `_`.
    is_discarded: bool,
    is_used: bool,
    span: Span,
}

enum Register<'t> {
    Class(&'t str),
    Explicit(String),
}

#[derive(Default)]
struct Arguments<'t> {
    templates: Vec<&'t [Token]>,
    operands: Vec<Operand<'t>>,
    options: Vec<&'t str>,
    clobber_abis: Vec<String>,
}

impl Operand<'_> {
    fn is_input(&self) -> bool {
        matches!(self.kind, "in" | "inout" | "inlateout")
    }

    fn is_output(&self) -> bool {
        matches!(self.kind, "out" | "lateout" | "inout" | "inlateout")
    }

    fn is_explicit(&self) -> bool {
        matches!(self.register, Some(Register::Explicit(_)))
    }
}

/// Returns the first error in `call`, a call of the assembly macro `kind`.
pub(super) fn check_asm(
    kind: BuiltinMacro,
    call: Call<'_>,
    context: BuiltinContext<'_>,
    host: &mut dyn Host,
) -> Result<(), ExpandError> {
    let mut arguments = Arguments::parse(call, context)?;
    arguments.check_operands(kind)?;
    arguments.check_options(kind).map_err(|message| ExpandError::invalid(message, call.span))?;
    let is_x86_64 = context.cfg.contains("target_arch", Some("x86_64"), context.symbols);
    if is_x86_64 {
        arguments.check_x86_registers(call.span)?;
    }
    let mut next_index = 0;
    for template in std::mem::take(&mut arguments.templates) {
        let (text, token) =
            match eager::expand_to_string(template, call.span, host, context.symbols) {
                // The template is only needed for these checks.
                Err(error)
                    if matches!(
                        error.kind,
                        ExpandErrorKind::Unsupported | ExpandErrorKind::Unknown
                    ) =>
                {
                    return Ok(());
                }
                result => result?,
            };
        if !arguments.options.contains(&"raw") {
            let checked = arguments.check_placeholders(&text, &mut next_index, is_x86_64);
            checked.map_err(|message| ExpandError::invalid(message, token.span))?;
        }
    }
    match arguments.operands.iter().find(|it| !it.is_used && !it.is_explicit()) {
        Some(unused) => Err(ExpandError::invalid("this operand is never used", unused.span)),
        None => Ok(()),
    }
}

impl<'t> Arguments<'t> {
    fn parse(call: Call<'t>, context: BuiltinContext<'t>) -> Result<Self, ExpandError> {
        let (mut arguments, mut disabled) = (Self::default(), Self::default());
        let mut rest = call.input;
        while let Some(first) = rest.first() {
            let mut is_enabled = true;
            while let Some(len) = attribute_len(rest) {
                let predicate = Meta::new(group_contents(&rest[1..]))
                    .filter(|it| it.name().is_some_and(|name| &context.symbols[name] == "cfg"))
                    .and_then(Meta::arguments);
                if let Some(predicate) = predicate {
                    is_enabled &=
                        context.cfg.evaluate_cfg(predicate, first.span, context.symbols)?;
                }
                rest = &rest[len..];
            }
            let out = if is_enabled { &mut arguments } else { &mut disabled };
            let len = out
                .parse_argument(rest, context.symbols)
                .filter(|&len| rest.get(len).is_none_or(|separator| separator.kind == T![,]));
            let message = "expected templates, followed by operands, `clobber_abi` or `options`";
            let len = len.ok_or_else(|| ExpandError::invalid(message, first.span))?;
            rest = rest.get(len + 1..).unwrap_or_default();
        }
        if arguments.templates.is_empty() && disabled.templates.is_empty() {
            return Err(ExpandError::invalid("expected an assembly template", call.span));
        }
        Ok(arguments)
    }

    /// Adds the argument that `tokens` starts with, and returns its token count.
    fn parse_argument(&mut self, tokens: &'t [Token], symbols: &'t Symbols) -> Option<usize> {
        let is_named = tokens.first()?.is_ident()
            && tokens.get(1).is_some_and(|it| it.kind == T![=] && tree_len(&tokens[1..]) == 1);
        let start = if is_named { 2 } else { 0 };
        let keyword = tokens.get(start)?;
        let kind = if keyword.is_ident() { &symbols[keyword.symbol] } else { "" };
        let list =
            tokens.get(start + 1..).filter(|it| it.first().is_some_and(|it| it.kind == T!['(']));
        let list_end = list.map(|it| start + 1 + it[0].group_len());
        let entries = split_commas(list.map(group_contents).unwrap_or_default())
            .map(|entry| strip_invisible_delimiters(entry).first());
        let expr_end =
            |start: usize| Some(start + Specifier::Expr.parse(&tokens[start..], symbols)?.0);
        let (register, output_start, end) = match kind {
            "options" if !is_named => {
                for option in entries {
                    self.options.push(&symbols[option?.symbol]);
                }
                return list_end;
            }
            "clobber_abi" if !is_named => {
                for abi in entries {
                    self.clobber_abis.push(abi?.string(symbols)?.into_owned());
                }
                return list_end.filter(|_| !self.clobber_abis.is_empty());
            }
            "in" | "out" | "lateout" | "inout" | "inlateout" => {
                let register = match strip_invisible_delimiters(group_contents(list?)) {
                    [class] if class.is_ident() => Register::Class(&symbols[class.symbol]),
                    [name] => Register::Explicit(name.string(symbols)?.into_owned()),
                    _ => return None,
                };
                let (mut output_start, mut end) = (list_end?, expr_end(list_end?)?);
                if kind.starts_with("in") && tokens[output_start].kind == T![_] {
                    return None;
                }
                if kind.len() > "out".len() && starts_with_pair(&tokens[end..], T![=], T![>]) {
                    (output_start, end) = (end + 2, expr_end(end + 2)?);
                }
                (Some(register), output_start, end)
            }
            "const" | "sym" | "label" => (None, start, expr_end(start + 1)?),
            _ => {
                let is_in_order = self.operands.is_empty() && self.options.is_empty();
                let end = expr_end(0).filter(|_| is_in_order && self.clobber_abis.is_empty())?;
                self.templates.push(&tokens[..end]);
                return Some(end);
            }
        };
        self.operands.push(Operand {
            name: is_named.then(|| &symbols[tokens[0].symbol]),
            kind,
            register,
            is_discarded: tokens[output_start].kind == SyntaxKind::UNDERSCORE,
            is_used: false,
            span: tokens[0].span.to(tokens[end - 1].span),
        });
        Some(end)
    }

    fn check_operands(&self, kind: BuiltinMacro) -> Result<(), ExpandError> {
        for (index, operand) in self.operands.iter().enumerate() {
            let mut earlier = self.operands[..index].iter();
            let message = match operand.name {
                _ if kind != BuiltinMacro::Asm && !matches!(operand.kind, "const" | "sym") => {
                    "this macro only takes `const` and `sym` operands"
                }
                Some(_) if operand.is_explicit() => "an explicit register cannot have a name",
                Some(_) if earlier.any(|it| it.name == operand.name) => "duplicate operand name",
                None if !operand.is_explicit()
                    && earlier.any(|it| it.name.is_some() || it.is_explicit()) =>
                {
                    "positional operands cannot follow named operands or explicit registers"
                }
                _ if operand.is_output()
                    && !operand.is_explicit()
                    && !self.clobber_abis.is_empty() =>
                {
                    "with `clobber_abi`, an output needs an explicit register"
                }
                _ => continue,
            };
            return Err(ExpandError::invalid(message, operand.span));
        }
        Ok(())
    }

    fn check_options(&self, kind: BuiltinMacro) -> Result<(), String> {
        for (index, option) in self.options.iter().enumerate() {
            match *option {
                _ if self.options[..index].contains(option) => {
                    return Err(format!("the option `{option}` is repeated"));
                }
                "att_syntax" | "raw" => {}
                "pure" | "nomem" | "readonly" | "preserves_flags" | "noreturn" | "nostack"
                | "may_unwind"
                    if kind == BuiltinMacro::Asm => {}
                _ => return Err(format!("`{option}` is not an option of this macro")),
            }
        }
        let has = |option| self.options.contains(&option);
        let mut outputs = self.operands.iter().filter(|it| it.is_output());
        let has_label = self.operands.iter().any(|it| it.kind == "label");
        let message = if has("nomem") && has("readonly") {
            "the options `nomem` and `readonly` conflict"
        } else if has("pure") && has("noreturn") {
            "the options `pure` and `noreturn` conflict"
        } else if has("pure") && !has("nomem") && !has("readonly") {
            "the option `pure` needs `nomem` or `readonly`"
        } else if has("pure") && outputs.all(|it| it.is_discarded) {
            "the option `pure` needs an output"
        } else if has("noreturn") && !has_label && outputs.next().is_some() {
            "the option `noreturn` allows no output"
        } else if has("may_unwind") && has_label {
            "the option `may_unwind` allows no label"
        } else if kind != BuiltinMacro::Asm && !self.clobber_abis.is_empty() {
            "this macro takes no `clobber_abi`"
        } else {
            return Ok(());
        };
        Err(message.to_owned())
    }

    fn check_x86_registers(&self, call: Span) -> Result<(), ExpandError> {
        if let Some(abi) = self.clobber_abis.iter().find(|abi| !asm_x86::is_clobber_abi(abi)) {
            return Err(ExpandError::invalid(format!("`{abi}` is not an ABI to clobber"), call));
        }
        let mut used = Vec::new();
        for operand in &self.operands {
            let is_clobber = !operand.is_input() && operand.is_discarded;
            let checked = match &operand.register {
                None => Ok(()),
                Some(Register::Class(class)) => asm_x86::check_class(class),
                Some(Register::Explicit(name)) => {
                    // An early output is written before the inputs have been read.
                    let is_early = operand.is_input() || operand.kind == "out";
                    let usage = RegisterUse { is_early, is_late: operand.is_output(), is_clobber };
                    asm_x86::reserve_register(name, usage, &mut used)
                }
            };
            checked.map_err(|message| ExpandError::invalid(message, operand.span))?;
        }
        Ok(())
    }

    /// Marks the operands that `template` uses. `next_index` is that of the next `{}`.
    fn check_placeholders(
        &mut self,
        template: &str,
        next_index: &mut usize,
        is_x86_64: bool,
    ) -> Result<(), String> {
        let mut parser = Parser::new(template, None, None, false, ParseMode::InlineAsm);
        parser.curarg = *next_index;
        for piece in &mut parser {
            let Piece::NextArgument(placeholder) = piece else { continue };
            let operand = match placeholder.position {
                Position::ArgumentNamed(name) => (self.operands.iter_mut())
                    .find(|it| it.name == Some(name))
                    .ok_or_else(|| format!("there is no operand named `{name}`"))?,
                Position::ArgumentIs(index) | Position::ArgumentImplicitlyIs(index) => {
                    (self.operands.get_mut(index))
                        .filter(|it| it.name.is_none() && !it.is_explicit())
                        .ok_or_else(|| format!("there is no positional operand {index}"))?
                }
            };
            operand.is_used = true;
            let modifier = placeholder.format.ty;
            let is_valid = match operand.register {
                _ if modifier.is_empty() => true,
                Some(Register::Class(class)) if modifier.len() == 1 => {
                    !is_x86_64 || asm_x86::has_modifier(class, modifier)
                }
                _ => false,
            };
            if !is_valid {
                return Err(format!("`{modifier}` is not a modifier of this operand"));
            }
        }
        *next_index = parser.curarg;
        let error = parser.errors.first();
        error.map_or(Ok(()), |it| Err(format!("invalid assembly template: {}", it.description)))
    }
}
