//! Converts a token list to the input of `ra_ap_parser`.
//!
//! The contents of attributes, macro calls and function bodies are elided, because they are
//! interpreted as tokens or parsed later. The parser supports neither invisible delimiters nor the
//! anonymous parameters of edition 2015, so synthetic tokens are inserted that produce the
//! equivalent tree.

use std::ops::Range;

use core_ir::Symbols;
use ra_ap_parser::Input;
use smallvec::SmallVec;

use crate::SyntaxKind::{self, EOF, FLOAT_NUMBER, IDENT, INT_NUMBER};
use crate::token::{attribute_len, iter_outside_angles, iter_top_level, starts_with_pair};
use crate::{Edition, Fragment, L_FRAGMENT, R_FRAGMENT, SimplePath, T, Token};
use crate::{group_contents, strip_invisible_delimiters};

/// The parser's input, with the index of the source token for each input token.
pub(crate) struct ParserInput {
    pub(crate) input: Input,
    pub(crate) origins: Vec<u32>,
    /// An upper bound on the parser's recursion depth.
    pub(crate) nesting_bound: usize,
}

/// Whether the input includes the contents of delimited groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GroupContents {
    Full,
    /// Contents are elided, which is sufficient to find where a construct ends.
    Elided,
}

/// A range of whole token trees that is replaced by a placeholder in the input.
#[derive(Clone)]
pub(crate) struct Substitution {
    pub(crate) range: Range<usize>,
    pub(crate) placeholder: Placeholder,
}

/// The input that replaces the tokens of a [`Substitution`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placeholder {
    Empty,
    /// A macro call.
    Item,
    /// `_`
    Type,
}

impl ParserInput {
    /// `substitutions` are in ascending order and do not overlap.
    pub(crate) fn new(
        tokens: &[Token],
        range: Range<usize>,
        groups: GroupContents,
        substitutions: &[Substitution],
        symbols: &Symbols,
    ) -> Self {
        let capacity =
            if groups == GroupContents::Elided { range.len().min(32) } else { range.len() };
        let mut builder = InputBuilder {
            tokens: &tokens[..range.end],
            groups,
            symbols,
            result: ParserInput {
                input: Input::with_capacity(capacity),
                origins: Vec::with_capacity(capacity),
                nesting_bound: 0,
            },
            recent_kinds: [EOF; 3],
            pending: SmallVec::new(),
            offset_of_end: 0,
            nesting: 0,
            outer_nesting: SmallVec::new(),
        };
        for Substitution { range, placeholder } in substitutions.iter().rev() {
            builder.pending.push((range.start, PendingAction::Replace(range.len(), *placeholder)));
        }
        let mut index = range.start;
        while index < range.end {
            index = builder.process_token(index);
        }
        builder.result
    }
}

/// An action that is scheduled for a later token index.
#[derive(Clone, Copy)]
enum PendingAction {
    SkipGroup,
    /// Emit a placeholder instead of this many tokens.
    Replace(usize, Placeholder),
    /// Emit these synthetic tokens before the source token.
    Insert(&'static [SyntaxKind]),
}

struct InputBuilder<'a> {
    tokens: &'a [Token],
    groups: GroupContents,
    symbols: &'a Symbols,
    result: ParserInput,
    /// The last three kinds emitted, most recent last.
    recent_kinds: [SyntaxKind; 3],
    /// Sorted by descending token index.
    pending: SmallVec<(usize, PendingAction), 8>,
    /// The end index of the most recent `offset_of!` input.
    offset_of_end: usize,
    nesting: usize,
    outer_nesting: SmallVec<usize, 16>,
}

impl InputBuilder<'_> {
    /// Emits the token at `index`, and returns the index of the next token to process.
    #[inline]
    fn process_token(&mut self, index: usize) -> usize {
        while let Some(&(due, action)) = self.pending.last()
            && due <= index
        {
            self.pending.pop();
            match action {
                _ if due < index => {}
                PendingAction::SkipGroup => return self.emit_elided_group(index, &[]),
                PendingAction::Replace(len, placeholder) => {
                    match placeholder {
                        Placeholder::Empty => {}
                        Placeholder::Type => self.emit_token(T![_], index),
                        Placeholder::Item => {
                            self.emit_tokens(&[IDENT, T![!], T!['{']], index);
                            self.emit_token(T!['}'], index + len - 1);
                        }
                    }
                    return index + len;
                }
                PendingAction::Insert(kinds) => self.emit_tokens(kinds, index),
            }
        }
        let token = &self.tokens[index];
        match token.kind {
            IDENT => {
                if self.recent_kinds[2] == T![fn] {
                    self.schedule_function(index + 1);
                } else if self.recent_kinds[2] == T![enum] && self.groups == GroupContents::Full {
                    self.elide_variant_visibilities(index + 1);
                }
                self.record_origin(IDENT, index);
                let contextual =
                    if token.detail == 0 { IDENT } else { self.classify_contextual_keyword(index) };
                self.result.input.push_ident(contextual, token.edition());
            }
            T!['('] | T!['['] | T!['{'] => return self.open_group(index),
            T![#] if let Some(len) = attribute_len(&self.tokens[index..]) => {
                if !token.starts_doc_comment() {
                    let open = index + 1 + usize::from(self.tokens[index + 1].kind == T![!]);
                    (index..open).for_each(|index| self.emit_token(self.tokens[index].kind, index));
                    self.emit_elided_group(open, &[IDENT]);
                }
                return index + len;
            }
            // At the start of a statement, the parser treats `const` as an item modifier.
            T![const]
                if matches!(self.recent_kinds[2], T!['{'] | T!['}'] | T![;])
                    && matches!(
                        self.tokens.get(index + 1).map(|it| it.kind),
                        Some(T![|] | T![move])
                    ) => {}
            L_FRAGMENT => return self.open_fragment(index),
            R_FRAGMENT => {}
            FLOAT_NUMBER if self.is_tuple_index_pair(index) => {
                match self.symbols[token.symbol].split_once('.') {
                    Some((_, "")) => self.emit_tokens(&[INT_NUMBER, T![.]], index),
                    Some(_) => self.emit_tokens(&[INT_NUMBER, T![.], INT_NUMBER], index),
                    None => self.emit_token(SyntaxKind::ERROR, index),
                }
            }
            kind => {
                self.emit_token(kind, index);
                if token.is_joint() && index + 1 < self.tokens.len() {
                    self.result.input.was_joint();
                }
            }
        }
        index + 1
    }

    /// The kind of the contextual keyword at `index`: `IDENT` if it names a macro, as in `safe! {
    /// .. }`.
    fn classify_contextual_keyword(&mut self, index: usize) -> SyntaxKind {
        let keyword = u16::from(self.tokens[index].detail).into();
        let is_open = |token: Option<&Token>| token.is_some_and(Token::is_open);
        match (keyword, self.tokens.get(index + 1)) {
            (T![offset_of], Some(list)) if self.recent_kinds[1] == T![#] => {
                self.offset_of_end = index + 1 + list.group_len();
                keyword
            }
            (T![macro_rules] | T![yeet], _) => keyword,
            (T![raw], Some(next)) if next.kind == IDENT => IDENT,
            (_, Some(next)) if next.kind == T![!] && is_open(self.tokens.get(index + 2)) => IDENT,
            _ => keyword,
        }
    }

    /// Whether the float at `at` is two tuple indices.
    fn is_tuple_index_pair(&self, index: usize) -> bool {
        self.recent_kinds[2] == T![.] && !self.follows_range_operator(index)
            || index < self.offset_of_end
    }

    fn follows_range_operator(&self, index: usize) -> bool {
        let dots = self.result.origins.iter().rev().map(|&origin| &self.tokens[origin as usize]);
        index > 0 && dots.take(2).filter(|dot| dot.kind == T![.]).any(Token::is_joint)
    }

    fn open_group(&mut self, index: usize) -> usize {
        let token = &self.tokens[index];
        match self.recent_kinds {
            [_, IDENT, T![!]] => return self.emit_elided_group(index, &[]),
            [IDENT, T![!], IDENT] => return self.emit_elided_group(index, &[]),
            [_, T![macro], IDENT] => {
                let next = index + token.group_len();
                if token.kind == T!['('] && self.tokens.get(next).is_some_and(|t| t.kind == T!['{'])
                {
                    self.schedule_action(next, PendingAction::SkipGroup);
                }
                return self.emit_elided_group(index, &[]);
            }
            [.., T![pub]] => {}
            [.., T![fn]] if self.groups == GroupContents::Full => {
                self.elide_pointer_patterns(index)
            }
            _ if self.groups == GroupContents::Elided && token.group_len() > 3 => {
                return self
                    .emit_elided_group(index, if token.kind == T!['['] { &[IDENT] } else { &[] });
            }
            _ => {}
        }
        self.emit_token(token.kind, index);
        index + 1
    }

    /// Schedules eliding the body, and naming any anonymous parameters, of the function whose name
    /// ends at `start`.
    fn schedule_function(&mut self, start: usize) {
        let rest = &self.tokens[start..];
        let mut has_parameters = false;
        for (index, token) in iter_outside_angles(rest) {
            match token.kind {
                T!['('] if !has_parameters => {
                    has_parameters = true;
                    if token.edition() == Edition::Edition2015 {
                        self.name_anonymous_parameters(start + index);
                    }
                }
                T!['{']
                    if index > 1
                        && rest[index - 1].kind == T![!]
                        && rest[index - 2].kind == IDENT => {}
                T!['{'] => return self.schedule_action(start + index, PendingAction::SkipGroup),
                L_FRAGMENT if token.fragment() == Some(Fragment::Block) => {
                    let depth = rest[index..].iter().take_while(|t| t.kind == L_FRAGMENT).count();
                    if rest[index + depth].kind == T!['{'] {
                        self.schedule_action(start + index + depth, PendingAction::SkipGroup);
                    }
                    return;
                }
                T![fn] if rest.get(index + 1).is_some_and(|name| name.kind == IDENT) => return,
                T![;] => return,
                _ if token.is_close() => return,
                _ => {}
            }
        }
    }

    /// Schedules removing variant visibilities. Rust's grammar allows them, so that macros can
    /// strip them, but `ra_ap_parser` does not. `start` is the end of the enum's name.
    fn elide_variant_visibilities(&mut self, start: usize) {
        let rest = &self.tokens[start..];
        let ends =
            |token: &Token| matches!(token.kind, T!['{'] | T![;] | T![enum]) || token.is_close();
        let Some((open, _)) = iter_outside_angles(rest).find(|(_, token)| ends(token)) else {
            return;
        };
        let list = group_contents(
            rest[open..]
                .get(..rest[open].group_len())
                .filter(|it| it.len() > 1)
                .unwrap_or_default(),
        );
        let is_public = |token: &Token| token.kind == T![pub];
        let found = iter_top_level(list).filter_map(|(index, token)| match list.get(index + 1) {
            Some(next) if is_public(token) && next.kind == T!['('] => {
                Some((index, 1 + next.group_len()))
            }
            _ => (is_public(token) || token.fragment() == Some(Fragment::Visibility))
                .then(|| (index, token.group_len())),
        });
        for (index, len) in found.collect::<Vec<_>>().into_iter().rev() {
            self.schedule_action(
                start + open + 1 + index,
                PendingAction::Replace(len, Placeholder::Empty),
            );
        }
    }

    /// Turns `fn f(u8)` into `fn f(_: u8)`.
    fn name_anonymous_parameters(&mut self, open: usize) {
        for (start, parameter) in split_parameters(self.tokens, open) {
            if find_pattern_len(parameter).is_none()
                && parameter.last().is_some_and(|t| !matches!(t.kind, T![self] | T![.]))
            {
                self.schedule_action(start, PendingAction::Insert(&[T![_], T![:]]));
            }
        }
    }

    /// Turns `fn(mut a: u8, &self)` into `fn(_: u8, _)`. Rust's grammar allows those parameters in
    /// a function pointer, and `validation` rejects them.
    fn elide_pointer_patterns(&mut self, open: usize) {
        for (start, parameter) in split_parameters(self.tokens, open) {
            let len = match find_pattern_len(parameter) {
                Some(1) if matches!(parameter[0].kind, IDENT | T![_]) => continue,
                Some(len @ 1..) => len,
                None if parameter.last().is_some_and(|last| last.kind == T![self]) => {
                    parameter.len()
                }
                _ => continue,
            };
            if parameter[0].kind != L_FRAGMENT {
                self.schedule_action(start, PendingAction::Replace(len, Placeholder::Type));
            }
        }
    }

    /// Replaces invisible delimiters with visible tokens that preserve the grouping of the
    /// fragment.
    fn open_fragment(&mut self, index: usize) -> usize {
        const PARENS: (&[SyntaxKind], &[SyntaxKind]) = (&[T!['(']], &[T![')']]);
        const BLOCK: (&[SyntaxKind], &[SyntaxKind]) = (&[T!['{'], T!['(']], &[T![')'], T!['}']]);
        const NOTHING: (&[SyntaxKind], &[SyntaxKind]) = (&[], &[]);

        let end = index + self.tokens[index].group_len();
        let contents = group_contents(&self.tokens[index..]);
        let previous = self.recent_kinds[2];
        let following = self.tokens[end..].iter().find(|token| token.kind != R_FRAGMENT);
        let next = following.map_or(EOF, |token| token.kind);
        let has =
            |test: fn(SyntaxKind) -> bool| iter_outside_angles(contents).any(|(_, t)| test(t.kind));
        let Some(fragment) = self.tokens[index].fragment() else { return index + 1 };
        let (before, after) = match fragment {
            // A const generic argument must be a block, and in a comma-separated list the adjacent
            // tokens do not determine whether this is one.
            Fragment::Expr
                if matches!(previous, T![<] | T![,] | T![=]) && matches!(next, T![>] | T![,]) =>
            {
                BLOCK
            }
            // Parentheses would turn `name $expr` into a call, hiding the end of the construct.
            Fragment::Expr if previous == IDENT && self.groups == GroupContents::Elided => {
                (&[INT_NUMBER][..], NOTHING.1)
            }
            Fragment::Expr => PARENS,
            // The value of `let .. else` cannot otherwise end in a brace.
            Fragment::AtomicExpr if (previous, next) == (T![=], T![else]) => PARENS,
            Fragment::Literal
                if strip_invisible_delimiters(contents).len() > 1
                    && matches!(next, T![.] | T![?] | T!['['])
                    && !following.is_some_and(Token::is_joint) =>
            {
                PARENS
            }
            Fragment::Pat
                if iter_top_level(contents).any(|(_, t)| matches!(t.kind, T![|] | T![@]))
                    || previous == T![&] =>
            {
                PARENS
            }
            Fragment::Type
                if (previous == T![as] && next == T![<])
                    || has(|kind| kind == T![+])
                    || (next == T![+] && has(|kind| matches!(kind, T![dyn] | T![impl]))) =>
            {
                PARENS
            }
            Fragment::Type | Fragment::Path => {
                self.add_turbofish(index);
                NOTHING
            }
            Fragment::Stmt if needs_semicolon(contents, next) => (NOTHING.0, &[T![;]][..]),
            _ => NOTHING,
        };
        self.emit_tokens(before, index);
        if !after.is_empty() {
            self.schedule_action(end - 1, PendingAction::Insert(after));
        }
        index + 1
    }

    /// `Vec<u8>` in a fragment may be used where an expression would need `Vec::<u8>`.
    fn add_turbofish(&mut self, open: usize) {
        let contents = group_contents(&self.tokens[open..]);
        let len = SimplePath::prefix_len(contents);
        if len > 0
            && contents[len - 1].kind == IDENT
            && contents.get(len).is_some_and(|t| t.kind == T![<])
        {
            self.schedule_action(open + 1 + len, PendingAction::Insert(&[T![::]]));
        }
    }

    /// Schedules `action` for the token at index `due`.
    fn schedule_action(&mut self, due: usize, action: PendingAction) {
        let insertion_index = self.pending.iter().rposition(|&(other, _)| other >= due);
        self.pending.insert(
            insertion_index.map_or(0, |insertion_index| insertion_index + 1),
            (due, action),
        );
    }

    /// Emits the group at `index` with its contents replaced by `replacement`. Returns its end
    /// index.
    fn emit_elided_group(&mut self, index: usize, replacement: &[SyntaxKind]) -> usize {
        let end = index + self.tokens[index].group_len();
        self.emit_token(self.tokens[index].kind, index);
        self.emit_tokens(replacement, index);
        self.emit_token(self.tokens[end - 1].kind, end - 1);
        end
    }

    fn emit_tokens(&mut self, kinds: &[SyntaxKind], origin: usize) {
        for &kind in kinds {
            if kind == T![::] {
                self.emit_token(T![:], origin);
                self.result.input.was_joint();
                self.emit_token(T![:], origin);
            } else {
                self.emit_token(kind, origin);
            }
        }
    }

    #[inline]
    fn emit_token(&mut self, kind: SyntaxKind, origin: usize) {
        match kind {
            T!['('] | T!['['] | T!['{'] => {
                self.nesting += 1;
                self.outer_nesting.push(self.nesting);
            }
            T![')'] | T![']'] | T!['}'] => self.nesting = self.outer_nesting.pop().unwrap_or(1) - 1,
            T![;] => self.nesting = self.outer_nesting.last().copied().unwrap_or(0),
            T![,] | INT_NUMBER | FLOAT_NUMBER | SyntaxKind::STRING | SyntaxKind::CHAR => {}
            _ => self.nesting += 1,
        }
        self.result.nesting_bound = self.result.nesting_bound.max(self.nesting);
        self.record_origin(kind, origin);
        self.result.input.push(kind, self.tokens[origin].edition());
    }

    #[inline]
    fn record_origin(&mut self, kind: SyntaxKind, origin: usize) {
        self.recent_kinds = [self.recent_kinds[1], self.recent_kinds[2], kind];
        self.result.origins.push(origin as u32);
    }
}

/// The parameters in the group at `tokens[open]`, without their attributes, each with its index.
fn split_parameters(tokens: &[Token], open: usize) -> impl Iterator<Item = (usize, &[Token])> {
    let list = group_contents(&tokens[open..]);
    let commas = iter_outside_angles(list).filter(|(_, token)| token.kind == T![,]);
    let mut next = 0;
    commas.map(|(index, _)| index).chain([list.len()]).map(move |end| {
        let mut start = std::mem::replace(&mut next, end + 1);
        while let Some(len) = attribute_len(&list[start..end]) {
            start += len;
        }
        (open + 1 + start, &list[start..end])
    })
}

/// The number of tokens before the `:` of `parameter`, if it has one.
fn find_pattern_len(parameter: &[Token]) -> Option<usize> {
    let is_separator = |index: usize| starts_with_pair(&parameter[index..], T![:], T![:]);
    let is_colon = |&(index, token): &(usize, &Token)| {
        token.kind == T![:] && !is_separator(index) && !(index > 0 && is_separator(index - 1))
    };
    iter_outside_angles(parameter).find(is_colon).map(|(index, _)| index)
}

/// Whether a statement fragment needs a `;` to separate it from the token `next`.
fn needs_semicolon(statement: &[Token], next: SyntaxKind) -> bool {
    let statement = strip_invisible_delimiters(statement);
    let is_let = iter_top_level(statement)
        .find(|(_, token)| !matches!(token.kind, T![#] | T!['[']))
        .is_some_and(|(_, token)| token.kind == T![let]);
    let is_closed = statement.last().is_none_or(|last| matches!(last.kind, T![;] | T!['}']));
    next != T![;] && (is_let || !(is_closed || matches!(next, T!['}'] | EOF)))
}
