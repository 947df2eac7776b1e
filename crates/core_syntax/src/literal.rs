//! Validates and evaluates literal tokens.

use std::borrow::Cow;

use core_ir::{Span, Symbols};
use ra_ap_rustc_lexer::LiteralKind;
use rustc_literal_escaper::{self as escaper, EscapeError, Mode};

use crate::{SyntaxError, SyntaxKind, T, Token};

/// The value of a literal token. `suffix` is empty if the literal has none.
#[derive(Clone, PartialEq, Debug)]
pub enum LiteralValue<'a> {
    Bool(bool),
    Int {
        value: u128,
        suffix: &'a str,
    },
    /// Also `1f32`, whose token is an integer.
    Float {
        digits: &'a str,
        suffix: &'a str,
    },
    Char(char),
    Byte(u8),
    Str(Cow<'a, str>),
    ByteStr(Vec<u8>),
    /// The bytes before the terminating nul.
    CStr(Vec<u8>),
}

impl Token {
    /// The value of a literal. `None` for any other token, for a literal with a lexer error, for a
    /// string or character with a suffix, and for an integer above `u128::MAX`.
    pub fn value<'a>(&self, symbols: &'a Symbols) -> Option<LiteralValue<'a>> {
        let text = &symbols[self.symbol];
        Some(match self.kind {
            T![true] => LiteralValue::Bool(true),
            T![false] => LiteralValue::Bool(false),
            SyntaxKind::INT_NUMBER => parse_integer(text)?,
            SyntaxKind::FLOAT_NUMBER => parse_float(text),
            SyntaxKind::CHAR => {
                LiteralValue::Char(escaper::unescape_char(strip_quotes(text)?).ok()?)
            }
            SyntaxKind::BYTE => {
                LiteralValue::Byte(escaper::unescape_byte(strip_quotes(text)?).ok()?)
            }
            SyntaxKind::STRING => LiteralValue::Str(self.string(symbols)?),
            SyntaxKind::BYTE_STRING if text.starts_with("br") => {
                LiteralValue::ByteStr(strip_quotes(text)?.into())
            }
            SyntaxKind::BYTE_STRING => {
                let mut bytes = Vec::new();
                escaper::unescape_byte_str(strip_quotes(text)?, |_, byte| bytes.extend(byte));
                LiteralValue::ByteStr(bytes)
            }
            SyntaxKind::C_STRING if text.starts_with("cr") => {
                LiteralValue::CStr(strip_quotes(text)?.into())
            }
            SyntaxKind::C_STRING => {
                let mut bytes = Vec::new();
                escaper::unescape_c_str(strip_quotes(text)?, |_, unit| match unit {
                    Ok(escaper::MixedUnit::Char(it)) => {
                        bytes.extend(it.get().encode_utf8(&mut [0; 4]).bytes())
                    }
                    Ok(escaper::MixedUnit::HighByte(it)) => bytes.push(it.get()),
                    Err(_) => {}
                });
                LiteralValue::CStr(bytes)
            }
            _ => return None,
        })
    }

    /// The value of a string literal.
    pub fn string<'a>(&self, symbols: &'a Symbols) -> Option<Cow<'a, str>> {
        let text = (self.kind == SyntaxKind::STRING).then(|| &symbols[self.symbol])?;
        let contents = strip_quotes(text)?;
        if text.starts_with('r') || !contents.contains('\\') {
            return Some(contents.into());
        }
        let mut value = String::new();
        escaper::unescape_str(contents, |_, character| value.extend(character));
        Some(value.into())
    }
}

/// Returns the token kind of the literal at `span`, and its error if it is invalid. `text` excludes
/// the suffix.
pub(crate) fn classify_literal(
    kind: LiteralKind,
    text: &str,
    span: Span,
) -> (SyntaxKind, Option<SyntaxError>) {
    let error = |message| SyntaxError::new(message, span);
    let (kind, mode, terminated) = match kind {
        LiteralKind::Int { empty_int: true, .. } => {
            let error = SyntaxError::with_code("E0768", "this number has no digits", span);
            return (SyntaxKind::INT_NUMBER, Some(error));
        }
        LiteralKind::Int { base, .. } => {
            let digits = if base as u32 == 10 { text } else { &text[2..] };
            let valid = digits.chars().all(|c| c == '_' || c.is_digit(base as u32));
            return (SyntaxKind::INT_NUMBER, (!valid).then(|| error("invalid digits in a number")));
        }
        LiteralKind::Float { empty_exponent, base } => {
            let invalid = empty_exponent || base as u32 != 10;
            return (SyntaxKind::FLOAT_NUMBER, invalid.then(|| error("invalid float literal")));
        }
        LiteralKind::Char { terminated } => (SyntaxKind::CHAR, Mode::Char, terminated),
        LiteralKind::Byte { terminated } => (SyntaxKind::BYTE, Mode::Byte, terminated),
        LiteralKind::Str { terminated } => (SyntaxKind::STRING, Mode::Str, terminated),
        LiteralKind::ByteStr { terminated } => (SyntaxKind::BYTE_STRING, Mode::ByteStr, terminated),
        LiteralKind::CStr { terminated } => (SyntaxKind::C_STRING, Mode::CStr, terminated),
        LiteralKind::RawStr { n_hashes } => (SyntaxKind::STRING, Mode::RawStr, n_hashes.is_some()),
        LiteralKind::RawByteStr { n_hashes } => {
            (SyntaxKind::BYTE_STRING, Mode::RawByteStr, n_hashes.is_some())
        }
        LiteralKind::RawCStr { n_hashes } => {
            (SyntaxKind::C_STRING, Mode::RawCStr, n_hashes.is_some())
        }
    };
    let Some(contents) = strip_quotes(text).filter(|_| terminated) else {
        let code = match mode {
            Mode::Char => "E0762",
            Mode::Byte => "E0763",
            Mode::Str | Mode::CStr => "E0765",
            Mode::ByteStr => "E0766",
            Mode::RawStr | Mode::RawByteStr | Mode::RawCStr => "E0748",
        };
        return (kind, Some(SyntaxError::with_code(code, "unterminated literal", span)));
    };
    let mut error_message = None;
    escaper::check_for_errors(contents, mode, |_, error| match error {
        EscapeError::ZeroChars | EscapeError::MoreThanOneChar => {
            error_message = Some("character literal must contain exactly one codepoint");
        }
        _ if error.is_fatal() => error_message = Some("invalid character or escape in a literal"),
        _ => {}
    });
    (kind, error_message.map(error))
}

/// The text between the quotes.
fn strip_quotes(text: &str) -> Option<&str> {
    let start = text.find(['"', '\''])?;
    text[start + 1..].trim_end_matches('#').strip_suffix(&text[start..=start])
}

fn parse_integer(text: &str) -> Option<LiteralValue<'_>> {
    let (radix, rest) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        _ => (10, text),
    };
    let suffix = rest.trim_start_matches(|c: char| c == '_' || c.is_digit(radix));
    if radix == 10 && suffix.starts_with('f') {
        return Some(parse_float(text));
    }
    let mut digits = rest[..rest.len() - suffix.len()].chars().filter_map(|c| c.to_digit(radix));
    let value = digits.try_fold(0_u128, |value, digit| {
        value.checked_mul(radix.into())?.checked_add(digit.into())
    });
    Some(LiteralValue::Int { value: value?, suffix })
}

fn parse_float(text: &str) -> LiteralValue<'_> {
    let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || "._eE+-".contains(c));
    LiteralValue::Float { digits: &text[..text.len() - suffix.len()], suffix }
}
