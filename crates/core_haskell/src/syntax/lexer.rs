//! The lexer. Each token carries the position information that the layout rule needs.

use core_ir::{Db, Symbol};

use super::Literal;
use crate::error::{Result, unsupported_error};
use crate::{Error, ErrorKind, Span};

/// The maximum size of a source text, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;
const TAB_STOP: u32 = 8;

const RESERVED: &[&str] = &[
    "(", ")", "[", "]", "{", "}", ",", ";", "=", "\\", "->", "=>", "::", "|", "@", "..", "<-", "~",
    "_", "let", "in", "if", "then", "else", "case", "of", "where", "data", "class", "instance",
    "infix", "infixl", "infixr", "module", "import", "do", "type", "newtype", "deriving",
];

/// The escape names of the ASCII control characters, indexed by code point.
pub(crate) const CONTROL_NAMES: [&str; 32] = [
    "NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "a", "b", "t", "n", "v", "f", "r", "SO", "SI",
    "DLE", "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB", "CAN", "EM", "SUB", "ESC", "FS", "GS",
    "RS", "US",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token {
    Variable(Symbol),
    Constructor(Symbol),
    /// A symbolic operator, or an identifier in backquotes.
    Operator(Symbol),
    Literal(Literal),
    Reserved(&'static str),
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Lexeme {
    pub token: Token,
    pub span: Span,
    pub column: u32,
    pub starts_line: bool,
}

/// The tokens of `source`, of which the last is [`Token::End`].
pub(super) fn lex(db: &Db, source: &str) -> Result<Vec<Lexeme>> {
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the source is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
        return Err(ErrorKind::Limit.into_error(Span::default(), message));
    }
    let rest = source.trim_start_matches('\u{feff}');
    let mut lexer = Lexer { db, source, rest, start: 0, column: 1, starts_line: true };
    if lexer.eat("#!") {
        lexer.take_while(|c| !ends_line(c));
    }
    let mut lexemes = Vec::new();
    loop {
        lexer.skip_trivia()?;
        let (column, starts_line) = (lexer.column, std::mem::take(&mut lexer.starts_line));
        let token = lexer.lex_token()?;
        lexemes.push(Lexeme { token, span: lexer.span(), column, starts_line });
        if token == Token::End {
            return Ok(lexemes);
        }
    }
}

struct Lexer<'a> {
    db: &'a Db,
    source: &'a str,
    rest: &'a str,
    /// The offset of the current token or comment.
    start: u32,
    column: u32,
    starts_line: bool,
}

impl<'a> Lexer<'a> {
    fn skip_trivia(&mut self) -> Result<()> {
        loop {
            self.take_while(char::is_whitespace);
            self.start = self.span().end;
            // `-->` is an operator.
            if self.rest.starts_with("--")
                && !self.rest.trim_start_matches('-').starts_with(is_symbol)
            {
                self.take_while(|c| !ends_line(c));
            } else if self.eat("{-") {
                self.skip_block_comment()?;
            } else {
                return Ok(());
            }
        }
    }

    fn skip_block_comment(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            if self.eat("{-") {
                depth += 1;
            } else if self.eat("-}") {
                depth -= 1;
            } else if self.bump().is_none() {
                return Err(self.error("this comment is not closed"));
            }
        }
        Ok(())
    }

    fn lex_token(&mut self) -> Result<Token> {
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        if first.is_ascii_digit() {
            return self.lex_integer().map(Token::Literal);
        }
        if first.is_alphabetic() || first == '_' || is_symbol(first) {
            return Ok(self.lex_name());
        }
        self.bump();
        match first {
            '"' => Ok(Token::Literal(Literal::String(self.db.symbol(&self.lex_quoted('"')?)))),
            '\'' => match self.lex_quoted('\'')?.parse() {
                Ok(character) => Ok(Token::Literal(Literal::Char(character))),
                Err(_) => Err(self.error("a character literal holds one character")),
            },
            '`' => match self.lex_name() {
                Token::Variable(name) | Token::Constructor(name) if self.eat("`") => {
                    Ok(Token::Operator(name))
                }
                _ => Err(self.error("expected a name between two backquotes")),
            },
            _ => lookup_reserved(self.span().text(self.source))
                .ok_or_else(|| self.error(&format!("unexpected character {first:?}"))),
        }
    }

    /// Lexes an identifier or an operator. A `Prelude.` qualifier is part of its name.
    fn lex_name(&mut self) -> Token {
        let input = self.rest;
        let is_value = |rest: &str| rest.starts_with(|c: char| c.is_lowercase() || is_symbol(c));
        if self.rest.strip_prefix("Prelude.").is_some_and(is_value) {
            self.eat("Prelude.");
        }
        let kind = if !self.take_while(is_symbol).is_empty() {
            Token::Operator
        } else if self.take_while(is_identifier_char).starts_with(char::is_uppercase) {
            Token::Constructor
        } else {
            Token::Variable
        };
        let text = &input[..input.len() - self.rest.len()];
        lookup_reserved(text).unwrap_or_else(|| kind(self.db.symbol(text)))
    }

    fn lex_integer(&mut self) -> Result<Literal> {
        let value = self.lex_digits(["0x", "0o"]);
        if self.rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric)) {
            return Err(unsupported_error(self.span(), "fractional numbers"));
        }
        value.map(Literal::Int).ok_or_else(|| self.error("this is not a number that fits an `Int`"))
    }

    fn lex_digits(&mut self, [hexadecimal, octal]: [&str; 2]) -> Option<i64> {
        let prefixed = [(hexadecimal, 16), (octal, 8)].into_iter().find(|base| self.eat(base.0));
        let radix = prefixed.map_or(10, |(_, radix)| radix);
        i64::from_str_radix(self.take_while(|c| c.is_digit(radix)), radix).ok()
    }

    fn lex_quoted(&mut self, quote: char) -> Result<String> {
        let mut text = String::new();
        loop {
            match self.bump() {
                None | Some('\n' | '\r') => return Err(self.error("this literal is not closed")),
                Some('\\') if self.eat("&") => {}
                Some('\\') => text
                    .push(self.lex_escape().ok_or_else(|| self.error("invalid escape sequence"))?),
                Some(character) if character == quote => return Ok(text),
                Some(character) => text.push(character),
            }
        }
    }

    fn lex_escape(&mut self) -> Option<char> {
        let others = [(' ', "SP"), ('\x7f', "DEL"), ('\\', "\\"), ('"', "\""), ('\'', "'")];
        match ('\0'..).zip(CONTROL_NAMES).chain(others).find(|(_, name)| self.eat(name)) {
            Some((character, _)) => Some(character),
            None => char::from_u32(self.lex_digits(["x", "o"])?.try_into().ok()?),
        }
    }

    fn bump(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        self.starts_line |= ends_line(character);
        self.column = match character {
            _ if ends_line(character) => 1,
            '\t' => self.column.next_multiple_of(TAB_STOP) + 1,
            _ => self.column + 1,
        };
        Some(character)
    }

    /// Skips `text`, which is ASCII and on one line, if it is next.
    fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else { return false };
        self.rest = rest;
        self.column += text.len() as u32;
        true
    }

    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let input = self.rest;
        while self.rest.starts_with(&predicate) {
            self.bump();
        }
        &input[..input.len() - self.rest.len()]
    }

    fn span(&self) -> Span {
        Span { start: self.start, end: (self.source.len() - self.rest.len()) as u32 }
    }

    fn error(&self, message: &str) -> Error {
        ErrorKind::Syntax.into_error(self.span(), message)
    }
}

fn lookup_reserved(text: &str) -> Option<Token> {
    RESERVED.iter().find(|&&word| word == text).map(|&word| Token::Reserved(word))
}

fn is_symbol(character: char) -> bool {
    "!#$%&*+./<=>?@\\^|-~:".contains(character)
}

fn is_identifier_char(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '\''
}

fn ends_line(character: char) -> bool {
    matches!(character, '\n' | '\r')
}
