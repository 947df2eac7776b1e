//! Built-in function-like macros.

use super::quote::Quote;
use super::{BuiltinContext, asm, eager, format};
use crate::{Call, ExpandError, ExpandErrorKind, Host};
use core_syntax::{Specifier, T, Token, group_contents, iter_top_level, print_tokens};
use core_syntax::{split_commas, split_expressions, starts_with_pair};

/// A built-in macro that is called with `!`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BuiltinMacro {
    Asm,
    Assert,
    Cfg,
    CfgSelect,
    Column,
    CompileError,
    Concat,
    CorePanic,
    Env,
    File,
    FormatArgs,
    /// `format_args_nl!`, which appends a newline.
    FormatArgsNl,
    GlobalAsm,
    Include,
    IncludeBytes,
    IncludeStr,
    Line,
    ModulePath,
    NakedAsm,
    OptionEnv,
    PatternType,
    StdPanic,
    Stringify,
    Unreachable,
    /// Expands to no tokens, because its output does not affect type checking.
    Empty,
    /// An unstable macro that is not implemented.
    Unsupported,
}

impl BuiltinMacro {
    pub(super) fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "asm" => Self::Asm,
            "naked_asm" => Self::NakedAsm,
            "assert" => Self::Assert,
            "cfg" => Self::Cfg,
            "cfg_select" => Self::CfgSelect,
            "column" => Self::Column,
            "compile_error" => Self::CompileError,
            "concat" => Self::Concat,
            "core_panic" => Self::CorePanic,
            "env" => Self::Env,
            "file" => Self::File,
            "format_args" | "const_format_args" => Self::FormatArgs,
            "format_args_nl" => Self::FormatArgsNl,
            "include" => Self::Include,
            "include_bytes" => Self::IncludeBytes,
            "include_str" => Self::IncludeStr,
            "line" => Self::Line,
            "module_path" => Self::ModulePath,
            "option_env" => Self::OptionEnv,
            "pattern_type" => Self::PatternType,
            "std_panic" => Self::StdPanic,
            "stringify" => Self::Stringify,
            "unreachable" => Self::Unreachable,
            "global_asm" => Self::GlobalAsm,
            "log_syntax" | "trace_macros" => Self::Empty,
            "concat_bytes" | "gca" | "iter" | "test_binder_constraints" | "view_type" => {
                Self::Unsupported
            }
            _ => return None,
        })
    }

    /// Expands one call.
    pub fn expand(
        self,
        call: Call<'_>,
        context: BuiltinContext<'_>,
        host: &mut dyn Host,
    ) -> Result<Vec<Token>, ExpandError> {
        let symbols = context.symbols;
        match self {
            Self::Asm | Self::NakedAsm | Self::GlobalAsm => {
                asm::check_asm(self, call, context, host)?;
            }
            Self::Column | Self::File | Self::Line | Self::ModulePath if !call.input.is_empty() => {
                return Err(ExpandError::invalid("this macro takes no arguments", call.span));
            }
            _ => {}
        }
        let mut out = Quote::new(context, call.span, call.edition);
        let mut expand_string_argument = || match split_expressions(call.input, symbols)?[..] {
            [argument] => Ok(eager::expand_to_string(argument, call.span, host, symbols)?.0),
            [name, _message] if self == Self::Env => {
                Ok(eager::expand_to_string(name, call.span, host, symbols)?.0)
            }
            _ => Err(ExpandError::invalid("this macro takes 1 argument", call.span)),
        };
        match self {
            Self::Asm => out.push_code("builtin # asm(").push_tokens(call.input),
            Self::NakedAsm => out.push_code("loop {}"),
            Self::Assert => expand_assert(call, context, &mut out)?,
            Self::Cfg if split_commas(call.input).count() != 1 => {
                return Err(ExpandError::invalid("`cfg!` takes one predicate", call.span));
            }
            Self::Cfg => out
                .push_code(&context.cfg.evaluate_cfg(call.input, call.span, symbols)?.to_string()),
            Self::CfgSelect => out.push_tokens(select_cfg_arm(call, context)?),
            Self::Column => {
                out.push_code(&format!("{}u32", host.find_location(call.span).1.column))
            }
            Self::Line => out.push_code(&format!("{}u32", host.find_location(call.span).1.line)),
            Self::File => out.push_string(&host.find_location(call.span).0),
            Self::ModulePath => out.push_string(&host.module_path()),
            Self::CompileError => {
                return Err(ExpandError::invalid(expand_string_argument()?, call.span));
            }
            Self::Concat => out.push_string(&eager::evaluate_concat(call, host, symbols)?),
            Self::Stringify => out.push_string(&print_tokens(call.input, symbols)),
            Self::Env => {
                let name = expand_string_argument()?;
                let message =
                    || format!("environment variable `{name}` is not defined at compile time");
                out.push_string(
                    &host
                        .read_env_var(&name)
                        .ok_or_else(|| ExpandError::invalid(message(), call.span))?,
                )
            }
            Self::OptionEnv => {
                let name = expand_string_argument()?;
                match host.read_env_var(&name) {
                    Some(value) => {
                        out.push_code("$crate::option::Option::Some(").push_string(&value)
                    }
                    None => out.push_code(
                        "$crate::option::Option::None::<&'static $crate::primitive::str>",
                    ),
                }
            }
            Self::FormatArgs | Self::FormatArgsNl => {
                let suffix = if self == Self::FormatArgsNl { "\n" } else { "" };
                format::expand_format_args(call, suffix, context, host, &mut out)?
            }
            Self::Include => {
                let path = expand_string_argument()?;
                return host.include_file(&path, call.span);
            }
            Self::IncludeBytes => {
                let path = expand_string_argument()?;
                out.push_code(&format!("&[0u8; {}]", host.read_file(&path, call.span)?.len()))
            }
            Self::IncludeStr => {
                let path = expand_string_argument()?;
                let invalid_utf8 =
                    |_| ExpandError::invalid(format!("`{path}` is not UTF-8"), call.span);
                out.push_string(
                    &String::from_utf8(host.read_file(&path, call.span)?).map_err(invalid_utf8)?,
                )
            }
            Self::PatternType => out.push_code("builtin # pattern_type(").push_tokens(call.input),
            Self::CorePanic | Self::StdPanic | Self::Unreachable => {
                self.expand_panic(call, context, &mut out)
            }
            Self::Empty | Self::GlobalAsm => &mut out,
            Self::Unsupported => {
                let message = "this unstable built-in macro is not supported";
                return Err(ExpandError::new(ExpandErrorKind::Unsupported, message, call.span));
            }
        };
        Ok(out.finish())
    }

    /// Expands `panic!` and `unreachable!`. Before edition 2021, a single argument is the panic
    /// payload, not a format string.
    fn expand_panic<'q, 'a>(
        self,
        call: Call<'_>,
        context: BuiltinContext<'_>,
        out: &'q mut Quote<'a>,
    ) -> &'q mut Quote<'a> {
        let arguments = split_expressions(call.input, context.symbols).ok();
        let is_2021 = call.edition.at_least_2021();
        let is_display = |template: &[Token]| matches!(template, [token] if token.string(context.symbols).is_some_and(|it| it == "{}"));

        // Only this form is the tail of a block, and so coerces to the expected type in `&panic!()`.
        if self == Self::StdPanic && !is_2021 && call.input.is_empty() {
            out.push_code("{");
        }
        let module = if self == Self::StdPanic { "$crate::rt" } else { "$crate::panicking" };
        match (self, arguments.as_deref()) {
            (Self::StdPanic, Some([value])) if !is_2021 => {
                out.push_code("$crate::rt::begin_panic(").push_tokens(value)
            }
            (Self::CorePanic, Some([value])) if !is_2021 => {
                out.push_code("$crate::panicking::panic_str_2015(").push_tokens(value)
            }
            (Self::Unreachable, Some([value])) if !is_2021 => {
                out.push_code("$crate::panicking::unreachable_display(&").push_expression(value)
            }
            (Self::Unreachable, _) if call.input.is_empty() => {
                out.push_code("$crate::panicking::panic(").push_string(UNREACHABLE_MESSAGE)
            }
            (Self::Unreachable, _) => out
                .push_code("$crate::panicking::panic_fmt($crate::format_args!(")
                .push_string(&format!("{UNREACHABLE_MESSAGE}: {{}}"))
                .push_code(", $crate::format_args!(")
                .push_tokens(call.input),
            // This form can be evaluated in a constant.
            (_, Some([template, value])) if is_display(template) => {
                out.push_code(module).push_code("::panic_display(&").push_expression(value)
            }
            _ => {
                out.push_code(module).push_code("::panic_fmt($crate::format_args!(");
                if call.input.is_empty() {
                    out.push_string("explicit panic")
                } else {
                    out.push_tokens(call.input)
                }
            }
        }
    }
}

const UNREACHABLE_MESSAGE: &str = "internal error: entered unreachable code";

fn expand_assert<'q, 'a>(
    call: Call<'_>,
    context: BuiltinContext<'_>,
    out: &'q mut Quote<'a>,
) -> Result<&'q mut Quote<'a>, ExpandError> {
    let parsed = Specifier::Expr.parse(call.input, context.symbols);
    let (len, _) = parsed.ok_or_else(|| ExpandError::invalid("expected a condition", call.span))?;
    let (condition, message) = match call.input.split_at(len) {
        (_, [next, ..]) if next.kind != T![,] => {
            return Err(ExpandError::invalid("expected `,`", next.span));
        }
        (condition, rest) => (condition, rest.get(1..).unwrap_or_default()),
    };
    out.push_code("if !").push_expression(condition).push_code("{");
    Ok(match message {
        [] => {
            let message = format!("assertion failed: {}", print_tokens(condition, context.symbols));
            out.push_code("$crate::panicking::panic(").push_string(&message)
        }
        _ if call.edition.at_least_2021() => out.push_code("$crate::panic!(").push_tokens(message),
        // Uses the `panic!` that is in scope, because the one in `std` accepts any payload.
        _ => out.push_code("panic!(").push_tokens(message),
    })
}

/// The tokens of the first arm of `cfg_select!` whose predicate holds.
fn select_cfg_arm<'t>(
    call: Call<'t>,
    context: BuiltinContext<'_>,
) -> Result<&'t [Token], ExpandError> {
    let mut arms = call.input;
    while let Some(first) = arms.first() {
        let malformed = || ExpandError::invalid("expected `predicate => { .. }`", first.span);
        let arrow =
            iter_top_level(arms).find(|&(index, _)| starts_with_pair(&arms[index..], T![=], T![>]));
        let (predicate, rest) = arms.split_at(arrow.ok_or_else(malformed)?.0);
        let rest = &rest[2..];
        let (body, len) = match rest.first() {
            Some(open) if open.kind == T!['{'] => (group_contents(rest), open.group_len()),
            _ => {
                let (len, _) =
                    Specifier::Expr.parse(rest, context.symbols).ok_or_else(malformed)?;
                (&rest[..len], len)
            }
        };
        if first.kind == T![_]
            || context.cfg.evaluate_cfg(predicate, first.span, context.symbols)?
        {
            return Ok(body);
        }
        arms = &rest[len + usize::from(rest.get(len).is_some_and(|next| next.kind == T![,]))..];
    }
    Err(ExpandError::invalid(
        "none of the predicates in this `cfg_select` evaluated to true",
        call.span,
    ))
}
