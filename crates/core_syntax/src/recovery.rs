//! Confines each syntax error in a list of items to one item or one field type.
//!
//! The parser's own recovery can drop a bound or invent an item, so its tree is not usable for
//! invalid input. Instead the list is split into items by its tokens alone, each item is parsed
//! separately, and the list is parsed again with a placeholder for each part that failed.

use std::ops::Range;

use core_ir::{Span, Symbols};

use crate::SyntaxKind::{self, *};
use crate::input::{Placeholder, Substitution};
use crate::parse::parse_chunk;
use crate::token::{attribute_len, iter_outside_angles, iter_top_level};
use crate::tree::NodeData;
use crate::{Entry, Fragment, Specifier, SyntaxError, T, Token};

/// An item that is nested more deeply is replaced as a whole.
const MAX_NESTING: usize = 64;

/// Parses `tokens`, whose first syntax error is `first_error`. Returns the nodes, and one error
/// for each node of kind `ERROR`, in the same order.
pub(crate) fn parse_items(
    tokens: &[Token],
    first_error: &SyntaxError,
    end: Span,
    symbols: &Symbols,
) -> (Vec<NodeData>, Vec<SyntaxError>) {
    let mut recovery = Recovery { tokens, symbols, substitutions: Vec::new(), errors: Vec::new() };
    recovery.recover_list(0..tokens.len(), 0);
    let Recovery { substitutions, errors, .. } = recovery;
    let parse = |substitutions: &[Substitution]| {
        let (mut nodes, errors) =
            parse_chunk(tokens, 0..tokens.len(), Entry::Items, substitutions, end, symbols);
        mark_placeholders(&mut nodes, substitutions);
        errors.is_empty().then_some(nodes)
    };
    if let Some(nodes) = parse(&substitutions) {
        return (nodes, errors);
    }
    // Each item is valid alone but not in its list, as when the tree is too deep.
    let whole_input = Substitution { range: 0..tokens.len(), placeholder: Placeholder::Item };
    let nodes = parse(&[whole_input]).expect("one macro call is a valid list of items");
    (nodes, vec![first_error.clone()])
}

/// Gives the node of each placeholder the kind `ERROR`.
fn mark_placeholders(nodes: &mut [NodeData], substitutions: &[Substitution]) {
    let mut remaining = substitutions.iter().peekable();
    for node in nodes {
        let is_placeholder = |it: &&Substitution| match it.placeholder {
            Placeholder::Item => node.kind == MACRO_CALL && node.end_token as usize == it.range.end,
            Placeholder::Type => {
                node.kind == INFER_TYPE && node.first_token as usize == it.range.start
            }
            Placeholder::Empty => false,
        };
        if let Some(substitution) = remaining.next_if(is_placeholder) {
            (node.kind, node.end_token) = (ERROR, substitution.range.end as u32);
        }
    }
}

struct Recovery<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    substitutions: Vec<Substitution>,
    /// One for each of `substitutions`.
    errors: Vec<SyntaxError>,
}

impl Recovery<'_> {
    fn recover_list(&mut self, list: Range<usize>, depth: usize) {
        let tokens = &self.tokens[..list.end];
        let mut start = list.start;
        while let Some(len) = inner_attribute_len(&tokens[start..]) {
            start += len;
        }
        while start < list.end {
            let rest = &tokens[start..];
            if let Some(len) = inner_attribute_len(rest) {
                // The parser never sees doc comments.
                if !rest[0].starts_doc_comment() {
                    let message = "an inner attribute is not permitted here";
                    let error = SyntaxError::new(message, rest[0].span);
                    self.add_substitution(start..start + len, Placeholder::Item, error);
                }
                start += len;
            } else {
                let end = start + item_len(rest);
                self.recover_item(start..end, depth);
                start = end;
            }
        }
    }

    fn recover_item(&mut self, item: Range<usize>, depth: usize) {
        let start = item.start + outer_attributes_len(&self.tokens[item.clone()]);
        let tokens = &self.tokens[start..item.end];
        let contents = |open: usize| open + 1..open + self.tokens[open].group_len() - 1;
        let is_fragment = tokens.first().is_some_and(|first| {
            first.fragment() == Some(Fragment::Item) && first.group_len() == tokens.len()
        });
        if is_fragment && depth < MAX_NESTING {
            return self.recover_list(contents(start), depth + 1);
        }
        let body = find_body(tokens).map(|open| contents(start + open));
        let body = body.filter(|body| !body.is_empty() && depth < MAX_NESTING);
        let header = body.and_then(|body| {
            let elided_body = Substitution { range: body.clone(), placeholder: Placeholder::Empty };
            Some((self.try_parse(item.clone(), Entry::Items, &[elided_body]).ok()??, body))
        });
        if let Some((MODULE | IMPL | TRAIT | EXTERN_BLOCK, body)) = header {
            return self.recover_list(body, depth + 1);
        }
        let Err(error) = self.try_parse(item.clone(), Entry::Items, &[]) else { return };

        let count = self.substitutions.len();
        match header {
            Some((STRUCT | UNION, body)) => self.recover_fields(body),
            Some((ENUM, body)) => {
                let groups = iter_top_level(&self.tokens[body.clone()]);
                for (open, _) in groups.filter(|(_, it)| matches!(it.kind, T!['('] | T!['{'])) {
                    self.recover_fields(contents(body.start + open));
                }
            }
            _ => {}
        }
        if self.try_parse(item.clone(), Entry::Items, &self.substitutions[count..]).is_err() {
            self.substitutions.truncate(count);
            self.errors.truncate(count);
            let start = if tokens.is_empty() { item.start } else { start };
            self.add_substitution(start..item.end, Placeholder::Item, error);
        }
    }

    /// Replaces the invalid types in `list`, which is the contents of a field list.
    fn recover_fields(&mut self, list: Range<usize>) {
        let tokens = self.tokens;
        let is_record = tokens[list.start - 1].kind == T!['{'];
        let commas = iter_outside_angles(&tokens[list.clone()]).filter(|(_, it)| it.kind == T![,]);
        let mut start = list.start;
        for end in commas.map(|(index, _)| list.start + index).chain([list.end]) {
            start += outer_attributes_len(&tokens[start..end]);
            let visibility = Specifier::Visibility.parse(&tokens[start..end], self.symbols);
            start += visibility.map_or(0, |(len, _)| len);
            let name_len = match &tokens[start..end] {
                [name, colon, ..] if is_record && (name.kind, colon.kind) == (IDENT, T![:]) => 2,
                _ => 0,
            };
            let ty = start + name_len..end;
            // A type without these has no items in it, has not absorbed another field, and has no
            // associated type for a derive to put a bound on.
            let is_self_contained = tokens[ty.clone()]
                .iter()
                .all(|it| !matches!(it.kind, T![impl] | T![mod] | T![!] | T![#] | T![:]));
            if is_self_contained
                && !ty.is_empty()
                && let Err(error) = self.try_parse(ty.clone(), Entry::Type, &[])
            {
                self.add_substitution(ty, Placeholder::Type, error);
            }
            start = end + 1;
        }
    }

    /// Returns the first error in `range`, or else the kind of the root's only child.
    fn try_parse(
        &self,
        range: Range<usize>,
        entry: Entry,
        substitutions: &[Substitution],
    ) -> Result<Option<SyntaxKind>, SyntaxError> {
        let last = self.tokens[range.end - 1].span;
        let end = Span { start: last.end, ..last };
        let (nodes, errors) =
            parse_chunk(self.tokens, range, entry, substitutions, end, self.symbols);
        let only_child = nodes.get(1).filter(|child| child.end_node as usize == nodes.len());
        errors.into_iter().next().map_or(Ok(only_child.map(|child| child.kind)), Err)
    }

    fn add_substitution(
        &mut self,
        range: Range<usize>,
        placeholder: Placeholder,
        error: SyntaxError,
    ) {
        self.substitutions.push(Substitution { range, placeholder });
        self.errors.push(error);
    }
}

fn inner_attribute_len(tokens: &[Token]) -> Option<usize> {
    attribute_len(tokens).filter(|_| tokens[1].kind == T![!])
}

fn outer_attributes_len(tokens: &[Token]) -> usize {
    let mut len = 0;
    while let Some(next) = attribute_len(&tokens[len..]).filter(|_| tokens[len + 1].kind != T![!]) {
        len += next;
    }
    len
}

/// The number of tokens in the first item of `tokens`, which is not empty.
fn item_len(tokens: &[Token]) -> usize {
    let kind_at = |index: usize| tokens.get(index).map_or(EOF, |token| token.kind);
    let mut keyword = None;
    for (index, token) in iter_top_level(tokens) {
        let end = index + token.group_len();
        let is_block = token.kind == T!['{'] || token.fragment() == Some(Fragment::Block);
        match token.kind {
            T![;] => return end,
            _ if token.fragment() == Some(Fragment::Item) => return end,
            // The item lacks its semicolon.
            _ if matches!(keyword, Some(T![const] | T![static] | T![type] | T![use]))
                && starts_item(&tokens[index - 1..]) =>
            {
                return index;
            }
            T![const] if kind_at(index + 2) != T![:] => {}
            T![const]
            | T![static]
            | T![type]
            | T![use]
            | T![fn]
            | T![impl]
            | T![struct]
            | T![enum]
            | T![trait] => keyword = keyword.or(Some(token.kind)),
            _ if is_block => {
                let is_macro_input =
                    index >= 2 && (kind_at(index - 2), kind_at(index - 1)) == (IDENT, T![!]);
                let is_generic_argument = matches!(kind_at(end), T![>] | T![,]);
                match keyword {
                    Some(T![const] | T![static] | T![type] | T![use]) => {}
                    Some(_) if is_macro_input => {}
                    _ if is_generic_argument => {}
                    _ => return end,
                }
            }
            _ => {}
        }
    }
    tokens.len()
}

/// Whether `tokens[0]` can end a path, a type or an expression, and an item starts after it.
fn starts_item(tokens: &[Token]) -> bool {
    let [previous, first, second, ..] = tokens else { return false };
    let is_end = previous.is_close()
        || previous.is_literal()
        || matches!(previous.kind, IDENT | T![>] | T![*]);
    is_end
        && match first.kind {
            T![pub] | T![use] | T![struct] | T![enum] | T![trait] | T![mod] | T![#] => true,
            T![fn] | T![type] | T![static] => second.kind == IDENT,
            _ => false,
        }
}

/// The index of the delimiter that opens the items, the variants or the fields of `item`.
fn find_body(item: &[Token]) -> Option<usize> {
    let (index, last) = iter_top_level(item).last()?;
    if last.kind == T!['{'] {
        return Some(index);
    }
    let mut after_keyword =
        iter_outside_angles(item).skip_while(|(_, token)| token.kind != T![struct]);
    after_keyword.find(|(_, token)| token.kind == T!['(']).map(|(index, _)| index)
}
