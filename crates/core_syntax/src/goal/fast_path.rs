//! A recursive-descent fast path for the common forms of goals.
//!
//! It builds the same nodes as the general parser, and falls back to that for any other syntax and
//! for every error. A seeded test compares the two.
//!
//! The duplication is needed to answer a batch of goals 7 times faster than rustc. For 1,500 goals
//! about the standard library, that leaves 3.4 ms of slack (13.7 ms against 120 ms). Lexing and
//! parsing them costs:
//!
//! | Parser | Time | Instructions |
//! |---|---|---|
//! | This fast path, which handles 94% of them | 2.1 ms | 17 million |
//! | The general parser | 6.4 ms | 52 million |
//! | The same, without goal-specific rewriting or validation | 6.2 ms | 51 million |
//! | The same, behind the shape cache | 6.4 ms | 44 million |
//! | `ra_ap_parser` alone, without building a tree | 3.8 ms | 31 million |

use super::GoalForm;
use crate::SyntaxKind::{self, *};
use crate::tree::NodeData;
use crate::{T, Token, starts_with_pair};

/// Deeper goals fall back to the general parser, which grows the stack.
const MAX_DEPTH: usize = 128;

/// Parses all of `tokens` as one `WHERE_PRED`. Returns `None` to fall back to the general parser.
pub(super) fn parse(tokens: &[Token], form: GoalForm) -> Option<Vec<NodeData>> {
    let nodes = Vec::with_capacity(tokens.len() * 2);
    let mut parser = GoalParser { tokens, position: 0, nodes, current_node: 0, depth: 0 };
    parser.parse_node(WHERE_PRED, |it| match (form, it.peek()) {
        (GoalForm::Type, T![for]) => None,
        (GoalForm::Type, _) => it.parse_type(),
        (GoalForm::Predicate, _) => {
            it.parse_optional(T![for], GoalParser::parse_binder)?;
            it.parse_type()?;
            it.eat(T![:])?;
            it.parse_bounds()
        }
    })?;
    (parser.position == tokens.len()).then_some(parser.nodes)
}

/// `None` abandons the fast path for the whole goal.
type ParseResult = Option<()>;

struct GoalParser<'a> {
    tokens: &'a [Token],
    position: usize,
    nodes: Vec<NodeData>,
    /// The index of the innermost unfinished node.
    current_node: usize,
    depth: usize,
}

impl GoalParser<'_> {
    fn parse_type(&mut self) -> ParseResult {
        match self.peek() {
            T![&] => self.parse_node(REF_TYPE, |it| {
                it.eat(T![&])?;
                it.parse_optional(LIFETIME_IDENT, Self::parse_lifetime)?;
                it.eat(T![mut]);
                it.parse_type()
            }),
            T![*] => self.parse_node(PTR_TYPE, |it| {
                it.eat(T![*])?;
                it.eat(T![const]).or_else(|| it.eat(T![mut]))?;
                it.parse_type()
            }),
            T!['('] => self.parse_node(TUPLE_TYPE, |it| {
                let count = it.parse_list(T!['('], T![')'], Self::parse_type)?;
                if count == 1 && it.tokens[it.position - 2].kind != T![,] {
                    it.nodes[it.current_node].kind = PAREN_TYPE;
                }
                Some(())
            }),
            T!['['] => self.parse_node(SLICE_TYPE, |it| {
                it.eat(T!['['])?;
                it.parse_type()?;
                if it.eat(T![;]).is_some() {
                    it.nodes[it.current_node].kind = ARRAY_TYPE;
                    it.parse_const_arg()?;
                }
                it.eat(T![']'])
            }),
            T![dyn] => self
                .parse_node(DYN_TRAIT_TYPE, |it| it.eat(T![dyn]).and_then(|()| it.parse_bounds())),
            T![for] => {
                self.parse_node(FOR_TYPE, |it| it.parse_binder().and_then(|()| it.parse_fn_ptr()))
            }
            T![fn] | T![unsafe] | T![extern] => self.parse_fn_ptr(),
            T![_] => self.parse_leaf(INFER_TYPE, T![_]),
            T![!] => self.parse_leaf(NEVER_TYPE, T![!]),
            _ => self.parse_path_type(),
        }
    }

    fn parse_fn_ptr(&mut self) -> ParseResult {
        self.parse_node(FN_PTR_TYPE, |it| {
            it.eat(T![unsafe]);
            it.parse_optional(T![extern], |it| {
                it.parse_node(ABI, |it| it.eat(T![extern]).and_then(|()| it.eat(STRING)))
            })?;
            it.eat(T![fn])?;
            it.parse_fn_signature(PARAM_LIST, PARAM)
        })
    }

    /// `(A, B) -> C`
    fn parse_fn_signature(&mut self, list: SyntaxKind, element_kind: SyntaxKind) -> ParseResult {
        self.parse_node(list, |it| {
            it.parse_list(T!['('], T![')'], |it| it.parse_node(element_kind, Self::parse_type))
                .map(drop)
        })?;
        self.parse_optional(T![-], |it| {
            it.parse_node(RET_TYPE, |it| {
                it.eat_pair(T![-], T![>], T![->]).and_then(|()| it.parse_type())
            })
        })
    }

    fn parse_path_type(&mut self) -> ParseResult {
        self.parse_node(PATH_TYPE, |it| it.parse_node(PATH, Self::parse_segments))
    }

    fn parse_segments(&mut self) -> ParseResult {
        if self.peek() == T![<] {
            self.parse_node(PATH_SEGMENT, |it| {
                it.parse_node(TYPE_ANCHOR, Self::parse_type_anchor)
            })?;
            self.eat_pair(T![:], T![:], T![::])?;
        }
        loop {
            self.parse_node(PATH_SEGMENT, |it| {
                it.parse_name_ref()?;
                match it.peek() {
                    T![<] => it.parse_node(GENERIC_ARG_LIST, |it| {
                        it.parse_list(T![<], T![>], Self::parse_generic_arg).map(drop)
                    }),
                    T!['('] => it.parse_fn_signature(PARENTHESIZED_ARG_LIST, TYPE_ARG),
                    _ => Some(()),
                }
            })?;
            if self.eat_pair(T![:], T![:], T![::]).is_none() {
                return Some(());
            }
        }
    }

    /// `<Type as Trait>`
    fn parse_type_anchor(&mut self) -> ParseResult {
        self.eat(T![<])?;
        self.parse_type()?;
        self.eat(T![as])?;
        (self.peek() == IDENT).then(|| self.parse_path_type())??;
        self.eat(T![>])
    }

    fn parse_generic_arg(&mut self) -> ParseResult {
        match self.peek() {
            LIFETIME_IDENT => self.parse_node(LIFETIME_ARG, Self::parse_lifetime),
            INT_NUMBER => self.parse_const_arg(),
            IDENT if self.tokens.get(self.position + 1)?.kind == T![=] => {
                self.parse_node(ASSOC_TYPE_ARG, |it| {
                    it.parse_name_ref()?;
                    it.eat(T![=])?;
                    it.parse_type()
                })
            }
            _ => self.parse_node(TYPE_ARG, Self::parse_type),
        }
    }

    fn parse_bounds(&mut self) -> ParseResult {
        self.parse_node(TYPE_BOUND_LIST, |it| {
            loop {
                it.parse_node(TYPE_BOUND, |it| match it.peek() {
                    LIFETIME_IDENT => it.parse_lifetime(),
                    _ => {
                        if it.eat(T![?]).is_none() {
                            it.parse_optional(T![for], Self::parse_binder)?;
                        }
                        (it.peek() == IDENT).then(|| it.parse_path_type())?
                    }
                })?;
                if it.eat(T![+]).is_none() {
                    return Some(());
                }
            }
        })
    }

    /// `for<'a, T: Bound, const N: usize>`
    fn parse_binder(&mut self) -> ParseResult {
        self.parse_node(FOR_BINDER, |it| {
            it.eat(T![for])?;
            it.parse_node(GENERIC_PARAM_LIST, |it| {
                it.parse_list(T![<], T![>], Self::parse_generic_param).map(drop)
            })
        })
    }

    fn parse_generic_param(&mut self) -> ParseResult {
        match self.peek() {
            LIFETIME_IDENT => self.parse_node(LIFETIME_PARAM, Self::parse_lifetime),
            T![const] => self.parse_node(CONST_PARAM, |it| {
                it.eat(T![const])?;
                it.parse_leaf(NAME, IDENT)?;
                it.eat_colon()?;
                it.parse_type()
            }),
            _ => self.parse_node(TYPE_PARAM, |it| {
                it.parse_leaf(NAME, IDENT)?;
                it.parse_optional(T![:], |it| it.eat_colon().and_then(|()| it.parse_bounds()))
            }),
        }
    }

    /// Consumes a `:` that is not the start of `::`.
    fn eat_colon(&mut self) -> ParseResult {
        (!starts_with_pair(&self.tokens[self.position..], T![:], T![:])).then(|| self.eat(T![:]))?
    }

    fn parse_name_ref(&mut self) -> ParseResult {
        // In edition 2015, the next token determines whether `dyn` is an identifier or a keyword.
        self.tokens.get(self.position).filter(|name| !name.is_contextual(T![dyn]))?;
        self.parse_leaf(NAME_REF, IDENT)
    }

    fn parse_lifetime(&mut self) -> ParseResult {
        self.parse_leaf(LIFETIME, LIFETIME_IDENT)
    }

    fn parse_const_arg(&mut self) -> ParseResult {
        self.parse_node(CONST_ARG, |it| it.parse_leaf(LITERAL, INT_NUMBER))
    }

    /// Parses a delimited, comma-separated list. Returns the element count.
    fn parse_list(
        &mut self,
        open: SyntaxKind,
        close: SyntaxKind,
        element: impl Fn(&mut Self) -> ParseResult,
    ) -> Option<usize> {
        self.eat(open)?;
        let mut count = 0;
        while self.eat(close).is_none() {
            element(self)?;
            count += 1;
            if self.peek() != close {
                self.eat(T![,])?;
            }
        }
        Some(count)
    }

    #[inline]
    fn parse_optional(
        &mut self,
        first: SyntaxKind,
        parse_element: impl FnOnce(&mut Self) -> ParseResult,
    ) -> ParseResult {
        if self.peek() == first { parse_element(self) } else { Some(()) }
    }

    #[inline]
    fn parse_leaf(&mut self, kind: SyntaxKind, token: SyntaxKind) -> ParseResult {
        self.parse_node(kind, |it| it.eat(token))
    }

    #[inline]
    fn parse_node(
        &mut self,
        kind: SyntaxKind,
        contents: impl FnOnce(&mut Self) -> ParseResult,
    ) -> ParseResult {
        let (index, first_token) = (self.nodes.len(), self.position as u32);
        self.nodes.push(NodeData { kind, operator: EOF, first_token, end_token: 0, end_node: 0 });
        let outer = std::mem::replace(&mut self.current_node, index);
        self.depth += 1;
        (self.depth < MAX_DEPTH).then(|| contents(self))??;
        (self.current_node, self.depth) = (outer, self.depth - 1);
        let end_node = self.nodes.len() as u32;
        let node = &mut self.nodes[index];
        (node.end_token, node.end_node) = (self.position as u32, end_node);
        Some(())
    }

    #[inline]
    fn peek(&self) -> SyntaxKind {
        self.tokens.get(self.position).map_or(EOF, |token| token.kind)
    }

    #[inline]
    fn eat(&mut self, kind: SyntaxKind) -> ParseResult {
        (self.peek() == kind).then(|| self.advance(1, kind))
    }

    #[inline]
    fn eat_pair(
        &mut self,
        first: SyntaxKind,
        second: SyntaxKind,
        joined_kind: SyntaxKind,
    ) -> ParseResult {
        starts_with_pair(&self.tokens[self.position..], first, second)
            .then(|| self.advance(2, joined_kind))
    }

    #[inline]
    fn advance(&mut self, count: usize, kind: SyntaxKind) {
        self.position += count;
        self.nodes[self.current_node].operator = kind;
    }
}
