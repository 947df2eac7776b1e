//! Formats values like Haskell's `show`. The demand of formatting drives evaluation.

use core_ir::{Ty, ensure_sufficient_stack};

use super::value::{Thunk, Value};
use super::{EvalError, Machine, Result};
use crate::syntax::CONTROL_NAMES;
use crate::types::{self, ARROW, INT, TyCon};

const MAX_VALUE_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precedence {
    Top,
    Argument,
}

impl<'a> Machine<'a> {
    pub(super) fn show(&mut self, value: Thunk<'a>, ty: Ty) -> Result<String> {
        let mut text = String::new();
        self.write_value(&mut text, value, ty, Precedence::Top).map(|()| text)
    }

    pub(super) fn force_string(&mut self, mut list: Thunk<'a>) -> Result<String> {
        let mut text = String::new();
        while let Some((head, tail)) = self.uncons(list)? {
            let Value::Char(character) = self.force(head)? else {
                return Err(EvalError::Stuck.into());
            };
            text.push(character);
            check_output_limit(&text)?;
            list = tail;
        }
        Ok(text)
    }

    /// Appends the value of `thunk` to `text`. `ty` distinguishes `""` from `[]`, and each part of
    /// the value is checked against it.
    fn write_value(
        &mut self,
        text: &mut String,
        thunk: Thunk<'a>,
        ty: Ty,
        precedence: Precedence,
    ) -> Result<()> {
        check_output_limit(text)?;
        let (db, value) = (self.db, self.force(thunk)?);
        let (head, args) = types::split_ty_con(db, ty).ok_or(EvalError::Stuck)?;
        let needs_parentheses = match (head, value) {
            (TyCon::Tuple(_), _) => true,
            (_, Value::Int(..0)) | (TyCon::Data(_), Value::Data(_, [_, ..])) => {
                precedence == Precedence::Argument
            }
            _ => false,
        };
        *text += if needs_parentheses { "(" } else { "" };
        match (head, value) {
            (TyCon::Scalar(INT), Value::Int(number)) => *text += &number.to_string(),
            (TyCon::Scalar(Ty::CHAR), Value::Char(it)) => {
                *text += &quote_literal(&it.to_string(), '\'')
            }
            (TyCon::Scalar(Ty::BOOL), Value::Data(name, [])) => *text += &db[name],
            (TyCon::Data(ARROW), Value::Function(..)) => *text += "<function>",
            (TyCon::List, _) if args[0] == Ty::CHAR => {
                *text += &quote_literal(&self.force_string(thunk)?, '"')
            }
            (TyCon::List, _) => ensure_sufficient_stack(|| self.write_list(text, thunk, args[0]))?,
            (TyCon::Tuple(count), Value::Data(_, parts)) if parts.len() == count => {
                for (index, (part, ty)) in parts.iter().zip(args).enumerate() {
                    *text += if index > 0 { "," } else { "" };
                    ensure_sufficient_stack(|| self.write_value(text, part, ty, Precedence::Top))?;
                }
            }
            (TyCon::Data(def), Value::Data(name, fields)) => {
                let variant =
                    db[def].as_adt().and_then(|it| it.variants.iter().find(|it| it.name == name));
                *text += &db[name];
                for (value, field) in fields.iter().zip(&variant.ok_or(EvalError::Stuck)?.fields) {
                    *text += " ";
                    let ty = types::substitute(db, field.ty, &args);
                    ensure_sufficient_stack(|| {
                        self.write_value(text, value, ty, Precedence::Argument)
                    })?;
                }
            }
            _ => return Err(EvalError::Stuck.into()),
        }
        *text += if needs_parentheses { ")" } else { "" };
        Ok(())
    }

    fn write_list(&mut self, text: &mut String, mut list: Thunk<'a>, element: Ty) -> Result<()> {
        let mut separator = "";
        *text += "[";
        while let Some((head, tail)) = self.uncons(list)? {
            *text += separator;
            self.write_value(text, head, element, Precedence::Top)?;
            (list, separator) = (tail, ",");
        }
        *text += "]";
        Ok(())
    }
}

fn check_output_limit(text: &str) -> Result<()> {
    if text.len() > MAX_VALUE_BYTES {
        Err(EvalError::Limit("1 MiB of output").into())
    } else {
        Ok(())
    }
}

/// Formats `text` as an ASCII literal delimited by `quote`.
fn quote_literal(text: &str, quote: char) -> String {
    let mut literal = String::from(quote);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        literal += &match character {
            _ if character == quote || character == '\\' => format!("\\{character}"),
            ' '..='~' => character.to_string(),
            '\0'..' ' => format!("\\{}", CONTROL_NAMES[character as usize]),
            '\x7f' => "\\DEL".to_owned(),
            _ => format!("\\{}", u32::from(character)),
        };
        // `\&` keeps the next character from being read as part of the escape.
        if let ('\u{80}'.., Some('0'..='9')) | ('\x0e', Some('H')) = (character, characters.peek())
        {
            literal += "\\&";
        }
    }
    literal.push(quote);
    literal
}
