//! Runs `ra_ap_parser`, and builds the node array from its output.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use core_ir::{Span, Symbols};
use ra_ap_parser::{Input, Output, PrefixEntryPoint, Step, TopEntryPoint};
use rustc_hash::FxHashMap;

use crate::SyntaxKind::{self, *};
use crate::error::ErrorSite;
use crate::input::{GroupContents, ParserInput, Substitution};
use crate::token::iter_top_level;
use crate::tree::NodeData;
use crate::{FastPaths, L_FRAGMENT, SyntaxError, SyntaxErrorKind, T, Token};

/// The maximum depth of a tree. Code that recurses over a tree must still grow its stack.
pub const MAX_DEPTH: usize = 8192;

/// The maximum number of operators and keywords in one statement.
const MAX_NESTING_BOUND: usize = 1 << 19;

/// An upper bound on the parser's stack bytes per nesting level, even in unoptimized builds.
const STACK_PER_LEVEL: usize = 2048;

/// Long item lists are parsed in chunks of about this many tokens. The parser's buffers take over
/// 100 bytes per token, and small buffers stay in the CPU cache.
const CHUNK_LENGTH: usize = 1024;

/// The grammar production that a token list is parsed as.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Entry {
    /// A file, or the output of a macro in any item position. The root is an
    /// [`ItemList`](crate::ast::ItemList).
    Items,
    /// The root is a [`StmtList`](crate::ast::StmtList).
    Statements,
    Expr,
    Type,
    Pattern,
}

/// Parses `tokens[range]`. Returns the nodes in preorder, always including a root, and the errors.
pub(crate) fn parse(
    tokens: &[Token],
    range: Range<usize>,
    entry: Entry,
    end: Span,
    symbols: &Symbols,
    fast_paths: FastPaths,
) -> (Vec<NodeData>, Vec<SyntaxError>) {
    let is_chunked = entry == Entry::Items && fast_paths.is_enabled();
    let chunk_from = |start| {
        let is_long = is_chunked && range.end - start > 2 * CHUNK_LENGTH;
        let length = is_long.then(|| first_chunk_len(&tokens[start..range.end])).flatten();
        start..length.map_or(range.end, |length| start + length)
    };
    let mut chunk = chunk_from(range.start);
    let (mut nodes, mut errors) = parse_chunk(tokens, chunk.clone(), entry, &[], end, symbols);
    if chunk.end == range.end {
        // The copy has no excess capacity, and the allocator reuses the buffer for the next call.
        return (nodes.to_vec(), errors);
    }
    // Untouched capacity is never paged in, whereas reallocation copies to new pages.
    nodes.reserve((range.end - chunk.end) * 3);
    while chunk.end < range.end {
        chunk = chunk_from(chunk.end);
        let (chunk_nodes, chunk_errors) =
            parse_chunk(tokens, chunk.clone(), entry, &[], end, symbols);
        let shift = nodes.len() as u32 - 1;
        nodes.extend(
            chunk_nodes[1..].iter().map(|&it| NodeData { end_node: it.end_node + shift, ..it }),
        );
        (nodes[0].end_token, nodes[0].end_node) = (chunk.end as u32, nodes.len() as u32);
        errors.extend(chunk_errors);
    }
    (nodes, errors)
}

/// The token count of the first chunk of whole items. A chunk never ends before an inner attribute,
/// which the parser would accept at the start of the next chunk.
fn first_chunk_len(tokens: &[Token]) -> Option<usize> {
    let is_inner = |rest: &[Token]| matches!(rest, [pound, bang, ..] if (pound.kind, bang.kind) == (T![#], T![!]));
    let mut ends =
        iter_top_level(tokens).filter(|(_, token)| token.kind == T![;]).map(|(index, _)| index + 1);
    ends.find(|&end| end >= CHUNK_LENGTH && !is_inner(&tokens[end..]))
}

pub(crate) fn parse_chunk(
    tokens: &[Token],
    range: Range<usize>,
    entry: Entry,
    substitutions: &[Substitution],
    end: Span,
    symbols: &Symbols,
) -> (Vec<NodeData>, Vec<SyntaxError>) {
    let parser_input =
        ParserInput::new(tokens, range.clone(), GroupContents::Full, substitutions, symbols);
    let mut builder = TreeBuilder {
        tokens,
        origins: &parser_input.origins,
        range,
        end,
        position: 0,
        nodes: Vec::with_capacity(parser_input.origins.len() * 5 / 2),
        innermost: OpenNode { index: None, kind: EOF },
        outer: Vec::with_capacity(64),
        previous_kind: EOF,
        errors: Vec::new(),
        last_error_position: None,
        symbols,
    };
    let output = run_parser(&parser_input, |input| match entry {
        Entry::Items => TopEntryPoint::MacroItems.parse(input),
        Entry::Statements => TopEntryPoint::MacroStmts.parse(input),
        Entry::Expr => PrefixEntryPoint::Expr.parse(input),
        Entry::Type => PrefixEntryPoint::Ty.parse(input),
        Entry::Pattern => PrefixEntryPoint::PatTop.parse(input),
    });
    if let Err(message) = output.and_then(|output| builder.build(&output)) {
        builder.nodes.clear();
        builder.errors = vec![SyntaxError::new(message, builder.next_span())];
    } else if builder.position < parser_input.origins.len() && builder.errors.is_empty() {
        builder.report_error("unexpected token");
    }
    // The parser continues as if a missing separator were there, so one that is followed by other
    // errors is not the whole cause.
    let is_separator =
        |it: &SyntaxError| matches!(it.kind, SyntaxErrorKind::MissingSeparator { .. });
    if !builder.errors.iter().all(is_separator) {
        for error in builder.errors.iter_mut().filter(|it| is_separator(it)) {
            error.kind = SyntaxErrorKind::Other;
        }
    }
    if builder.nodes.is_empty() {
        let kind = match entry {
            Entry::Items => ITEM_LIST,
            Entry::Statements => STMT_LIST,
            Entry::Expr | Entry::Type | Entry::Pattern => ERROR,
        };
        let Range { start, end } = builder.range;
        let (first_token, end_token) = (start as u32, end as u32);
        builder.nodes.push(NodeData { kind, operator: EOF, first_token, end_token, end_node: 1 });
    }
    (builder.nodes, builder.errors)
}

/// Calls `parser` with sufficient stack. Catches the panic that it raises when it makes no progress
/// on malformed input.
pub(crate) fn run_parser(
    parser_input: &ParserInput,
    parser: impl FnOnce(&Input) -> Output,
) -> Result<Output, String> {
    if parser_input.nesting_bound > MAX_NESTING_BOUND {
        return Err(format!("a statement has more than {MAX_NESTING_BOUND} operators"));
    }
    let stack = (parser_input.nesting_bound + 32) * STACK_PER_LEVEL;
    let parse = || catch_unwind(AssertUnwindSafe(|| parser(&parser_input.input)));
    stacker::maybe_grow(stack, stack + (1 << 16), parse).map_err(|_| "invalid syntax".to_owned())
}

struct TreeBuilder<'a> {
    tokens: &'a [Token],
    origins: &'a [u32],
    range: Range<usize>,
    end: Span,
    /// The number of input tokens consumed.
    position: usize,
    nodes: Vec<NodeData>,
    innermost: OpenNode,
    outer: Vec<OpenNode>,
    /// The kind of the node that ended last.
    previous_kind: SyntaxKind,
    errors: Vec<SyntaxError>,
    /// The value of `position` at the last of `errors`.
    last_error_position: Option<usize>,
    symbols: &'a Symbols,
}

/// A node that has been entered and not yet exited.
#[derive(Clone, Copy)]
struct OpenNode {
    /// The index in `nodes`, or `None` if the node is omitted from the tree.
    index: Option<u32>,
    /// The node's kind or, if it is omitted, that of its nearest retained ancestor.
    kind: SyntaxKind,
}

impl TreeBuilder<'_> {
    fn build(&mut self, output: &Output) -> Result<(), String> {
        for step in output.iter() {
            match step {
                Step::Enter { .. } if self.outer.len() == MAX_DEPTH => {
                    let limit = self.count_nesting_levels();
                    return Err(format!("syntax is nested more than {limit} levels deep"));
                }
                Step::Enter { kind } => self.enter_node(kind),
                Step::Exit => self.exit_node(),
                Step::Token { kind, n_input_tokens } => {
                    self.consume_token(kind, n_input_tokens.into())
                }
                Step::Error { msg } => self.report_error(msg),
                // `ParserInput` has already split every float that follows the dot of a field
                // access.
                Step::FloatSplit { .. } => return Err("unexpected number".to_owned()),
            }
        }
        Ok(())
    }

    /// The nesting depth as the source shows it. One level of `Vec<..>` takes five nodes, so this is
    /// the number of open nodes of the most frequent kind.
    fn count_nesting_levels(&self) -> usize {
        let mut counts = FxHashMap::<SyntaxKind, usize>::default();
        for node in self.outer.iter().filter(|node| node.index.is_some()) {
            *counts.entry(node.kind).or_default() += 1;
        }
        counts.into_values().max().unwrap_or_default()
    }

    #[inline]
    fn enter_node(&mut self, kind: SyntaxKind) {
        let parent = self.innermost.kind;
        self.outer.push(self.innermost);
        let first_token =
            self.origins.get(self.position).map_or(self.range.end as u32, |&index| index);
        let is_synthetic =
            || self.tokens.get(first_token as usize).is_some_and(|token| token.kind == L_FRAGMENT);
        let is_omitted = match kind {
            _ if parent == ATTR => true,
            // A path is one list of segments, and a block is one list of statements.
            PATH => parent == PATH,
            STMT_LIST => true,
            PAREN_EXPR | PAREN_PAT | PAREN_TYPE | BLOCK_EXPR => is_synthetic(),
            _ => false,
        };
        if is_omitted {
            self.innermost.index = None;
            return;
        }
        let kind = match kind {
            MACRO_ITEMS | ASSOC_ITEM_LIST | EXTERN_ITEM_LIST => ITEM_LIST,
            MACRO_STMTS => STMT_LIST,
            kind => kind,
        };
        self.innermost = OpenNode { index: Some(self.nodes.len() as u32), kind };
        let end_token = first_token;
        self.nodes.push(NodeData { kind, operator: EOF, first_token, end_token, end_node: 0 });
    }

    #[inline]
    fn exit_node(&mut self) {
        let Some(parent) = self.outer.pop() else { return };
        if let Some(index) = std::mem::replace(&mut self.innermost, parent).index {
            let end_node = self.nodes.len() as u32;
            let node = &mut self.nodes[index as usize];
            node.end_node = end_node;
            self.previous_kind = node.kind;
            if let Some(last) = self.position.checked_sub(1) {
                node.end_token = node.first_token.max(self.origins[last] + 1);
            }
        }
    }

    #[inline]
    fn consume_token(&mut self, kind: SyntaxKind, len: usize) {
        if let Some(index) = self.innermost.index {
            let is_fraction = kind == INT_NUMBER
                && self.position > 0
                && self.origins[self.position - 1] == self.origins[self.position];
            self.nodes[index as usize].operator = if is_fraction { FLOAT_NUMBER } else { kind };
        }
        self.position += len;
    }

    /// Records only the first error at each token, since later ones are follow-on errors.
    fn report_error(&mut self, message: &str) {
        if self.last_error_position.replace(self.position) == Some(self.position) {
            return;
        }
        let index = self.origins.get(self.position).map_or(self.range.end, |&it| it as usize);
        let site = ErrorSite {
            before: &self.tokens[..index],
            rest: &self.tokens[index..self.range.end],
            parent: match (self.innermost.kind, self.outer.last()) {
                (ERROR, Some(outer)) => outer.kind,
                (kind, _) => kind,
            },
            previous_node: self.previous_kind,
            span: self.next_span(),
            symbols: self.symbols,
        };
        self.errors.push(site.create_error(message));
    }

    fn next_span(&self) -> Span {
        self.origins.get(self.position).map_or(self.end, |&index| self.tokens[index as usize].span)
    }
}
