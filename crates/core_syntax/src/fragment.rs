//! Finds the extent of a macro fragment, such as `$e:expr`, in a token list.

use core_ir::{Symbols, sym};
use ra_ap_parser::{PrefixEntryPoint, Step};

use crate::SyntaxKind::{self, *};
use crate::input::{GroupContents, ParserInput};
use crate::token::{iter_outside_angles, iter_top_level, starts_with_pair};
use crate::{Edition, Fragment, SyntaxError, T, Token, group_contents, parse, tree_len};
use crate::{FastPaths, L_FRAGMENT, strip_invisible_delimiters};

/// A fragment specifier: the `expr` of `$e:expr`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Specifier {
    Block,
    Expr,
    /// Does not start with `_` or `const`.
    Expr2021,
    Ident,
    Item,
    Lifetime,
    Literal,
    Meta,
    Pat,
    PatParam,
    Path,
    Stmt,
    Tree,
    Type,
    Visibility,
}

impl Specifier {
    /// The specifier that `name` means in `edition`.
    pub fn new(name: &str, edition: Edition) -> Option<Self> {
        Some(match name {
            "block" => Self::Block,
            "expr" if edition.at_least_2024() => Self::Expr,
            "expr" | "expr_2021" => Self::Expr2021,
            "ident" => Self::Ident,
            "item" => Self::Item,
            "lifetime" => Self::Lifetime,
            "literal" => Self::Literal,
            "meta" => Self::Meta,
            "pat" if edition.at_least_2021() => Self::Pat,
            "pat" | "pat_param" => Self::PatParam,
            "path" => Self::Path,
            "stmt" => Self::Stmt,
            "tt" => Self::Tree,
            "ty" => Self::Type,
            "vis" => Self::Visibility,
            _ => return None,
        })
    }

    /// Whether the matcher commits to parsing this fragment at the start of `tokens`.
    pub fn may_start(self, tokens: &[Token]) -> bool {
        let Some(first) = tokens.first().filter(|first| !first.is_close()) else { return false };
        if let Some(fragment) = first.fragment() {
            return self.accepts_forwarded(fragment, tokens);
        }
        let is_single = tree_len(tokens) == 1 || first.is_open();
        let pair = |kind| starts_with_pair(tokens, kind, kind);
        let starts_path = pair(T![:]) || pair(T![<]) || (first.kind == T![<] && is_single);
        let starts_borrow = first.kind == T![&] && (is_single || pair(T![&]));
        let starts_type = || match first.kind {
            T!['('] | T!['['] | T![_] | LIFETIME_IDENT => true,
            T![for] | T![impl] | T![fn] | T![unsafe] | T![extern] | T![typeof] | T![dyn] => true,
            T![!] | T![*] | T![?] => is_single,
            kind => is_path_segment(kind) || starts_path || starts_borrow,
        };
        match self {
            Self::Tree | Self::Item | Self::Stmt => true,
            Self::Block => first.kind == T!['{'],
            Self::Ident => first.is_ident(),
            Self::Lifetime => first.kind == LIFETIME_IDENT,
            Self::Literal => first.is_literal() || (first.kind == T![-] && is_single),
            Self::Meta | Self::Path => first.is_ident() || pair(T![:]),
            Self::Type => starts_type(),
            Self::Visibility => first.kind == T![,] || first.is_ident() || starts_type(),
            Self::Expr | Self::Expr2021 => match first.kind {
                T![_] | T![const] => self == Self::Expr,
                T!['('] | T!['['] | T!['{'] | T![#] | LIFETIME_IDENT => true,
                T![async] | T![do] | T![box] | T![break] | T![continue] | T![for] | T![gen] => true,
                T![if] | T![loop] | T![match] | T![move] | T![return] | T![try] => true,
                T![unsafe] | T![while] | T![yield] | T![static] => true,
                T![!] | T![-] | T![*] => is_single,
                T![|] => is_single || pair(T![|]),
                T![.] => !is_single,
                kind => is_path_segment(kind) || first.is_literal() || starts_path || starts_borrow,
            },
            Self::Pat | Self::PatParam => match first.kind {
                T!['('] | T!['['] | T![_] | T![box] | T![ref] | T![mut] | T![const] => true,
                T![-] => is_single,
                T![|] => is_single && self == Self::Pat,
                T![.] => !is_single,
                _ => first.is_ident() || first.is_literal() || starts_path || starts_borrow,
            },
        }
    }

    /// Whether a forwarded `fragment` at the start of `tokens` can begin a match of this specifier.
    fn accepts_forwarded(self, fragment: Fragment, tokens: &[Token]) -> bool {
        use Fragment as F;
        let is_expr = matches!(fragment, F::Expr | F::AtomicExpr | F::Literal);
        match self {
            Self::Tree | Self::Item | Self::Stmt | Self::Visibility => true,
            Self::Ident | Self::Lifetime => false,
            Self::Block => is_expr || matches!(fragment, F::Block | F::Stmt),
            Self::Expr | Self::Expr2021 => is_expr || matches!(fragment, F::Block | F::Path),
            Self::Literal => fragment == F::Literal,
            Self::Type => matches!(fragment, F::Type | F::Path),
            Self::Pat | Self::PatParam => {
                is_expr || matches!(fragment, F::Pat | F::Path | F::Meta | F::Type)
            }
            Self::Meta | Self::Path => {
                !matches!(fragment, F::Item | F::Block | F::Visibility)
                    && !group_contents(tokens).is_empty()
            }
        }
    }

    /// Parses the fragment at the start of `tokens`. Returns its token count and the kind of
    /// invisible delimiters to wrap it in. `tokens` may extend past the end of the enclosing group.
    pub fn parse(self, tokens: &[Token], symbols: &Symbols) -> Option<(usize, Option<Fragment>)> {
        self.parse_with(tokens, symbols, FastPaths::Enabled)
    }

    /// [`Self::parse`] with explicit `fast_paths`. If they are disabled, the parser always runs, and
    /// parses nested groups. The results are equal for a valid fragment. With fast paths, an error
    /// in a nested group is only found when the expansion is parsed.
    pub fn parse_with(
        self,
        tokens: &[Token],
        symbols: &Symbols,
        fast_paths: FastPaths,
    ) -> Option<(usize, Option<Fragment>)> {
        let first = tokens.first()?;
        let (entry, fragment) = match self {
            Self::Tree => return Some((tree_len(tokens), None)),
            Self::Ident | Self::Lifetime => return Some((1, None)),
            Self::Literal => return Some((literal_len(tokens)?, Some(Fragment::Literal))),
            Self::Visibility => return Some((visibility_len(tokens), Some(Fragment::Visibility))),
            Self::Block => {
                let block = strip_invisible_delimiters(&tokens[..first.group_len()]);
                let is_block =
                    block.first()?.kind == T!['{'] && block[0].group_len() == block.len();
                return is_block.then_some((first.group_len(), Some(Fragment::Block)));
            }
            Self::Expr | Self::Expr2021 => (PrefixEntryPoint::Expr, Fragment::Expr),
            Self::Item => (PrefixEntryPoint::Item, Fragment::Item),
            Self::Meta => (PrefixEntryPoint::MetaItem, Fragment::Meta),
            Self::Pat => (PrefixEntryPoint::PatTop, Fragment::Pat),
            Self::PatParam => (PrefixEntryPoint::Pat, Fragment::Pat),
            Self::Path => (PrefixEntryPoint::Path, Fragment::Path),
            Self::Stmt => (PrefixEntryPoint::Stmt, Fragment::Stmt),
            // The parser takes every `[` for the start of a `[const]` bound.
            Self::Type
                if matches!(tokens, [keyword, open, next, ..]
                    if matches!(keyword.kind, T![dyn] | T![impl])
                        && open.kind == T!['[']
                        && next.kind != T![const]) =>
            {
                return Some((1, Some(Fragment::Type)));
            }
            Self::Type => (PrefixEntryPoint::Ty, Fragment::Type),
        };
        if is_opaque(fragment) && first.fragment() == Some(fragment) {
            return Some((first.group_len(), Some(fragment)));
        }
        if fast_paths.is_enabled()
            && let Some((len, fragment)) = try_fast_path(fragment, tokens)
        {
            return Some((len, Some(fragment)));
        }
        let (len, root) = parse_prefix(&entry, fragment, tokens, symbols, fast_paths)?;
        let fragment = match root {
            _ if fragment != Fragment::Expr => fragment,
            _ if literal_len(tokens) == Some(len) => Fragment::Literal,
            _ if first.kind == T![#] => Fragment::Expr,
            PATH_EXPR | MACRO_EXPR | BLOCK_EXPR | IF_EXPR | MATCH_EXPR => Fragment::AtomicExpr,
            LOOP_EXPR | WHILE_EXPR | FOR_EXPR | UNDERSCORE_EXPR => Fragment::AtomicExpr,
            _ => Fragment::Expr,
        };
        Some((len, Some(fragment)))
    }
}

/// Splits `a, b = c, d` at the commas between expressions. A leading `name =` is not parsed, so
/// the name may be a keyword.
pub fn split_expressions<'t>(
    mut tokens: &'t [Token],
    symbols: &Symbols,
) -> Result<Vec<&'t [Token]>, SyntaxError> {
    let mut expressions = Vec::new();
    while let Some(first) = tokens.first() {
        let is_named = first.is_ident()
            && tokens.get(1).is_some_and(|next| next.kind == T![=] && tree_len(&tokens[1..]) == 1);
        let start = if is_named { 2 } else { 0 };
        let (len, _) = Specifier::Expr
            .parse(&tokens[start..], symbols)
            .ok_or_else(|| SyntaxError::new("expected an expression", first.span))?;
        let (expression, rest) = tokens.split_at(start + len);
        expressions.push(expression);
        tokens = match rest {
            [next, ..] if next.kind != T![,] => {
                return Err(SyntaxError::new("expected `,`", next.span));
            }
            _ => rest.get(1..).unwrap_or_default(),
        };
    }
    Ok(expressions)
}

fn is_path_segment(kind: SyntaxKind) -> bool {
    matches!(kind, IDENT | T![self] | T![Self] | T![super] | T![crate])
}

/// Whether a forwarded `fragment` is a complete match for its own specifier, whatever follows it.
fn is_opaque(fragment: Fragment) -> bool {
    use Fragment as F;
    matches!(fragment, F::Type | F::Item | F::Meta | F::Path | F::Stmt)
}

fn literal_len(tokens: &[Token]) -> Option<usize> {
    let sign = usize::from(tokens.first()?.kind == T![-]);
    let literal = tokens.get(sign)?;
    let is_literal = literal.is_literal() || literal.fragment() == Some(Fragment::Literal);
    is_literal.then(|| sign + literal.group_len())
}

fn visibility_len(tokens: &[Token]) -> usize {
    match tokens {
        [first, ..] if first.fragment() == Some(Fragment::Visibility) => first.group_len(),
        [first, ..] if first.kind != T![pub] => 0,
        [_, open, ..] if open.kind == T!['('] => match group_contents(&tokens[1..]) {
            [word, ..] if word.kind == T![in] => 1 + open.group_len(),
            [word] if matches!(word.symbol, sym::crate_ | sym::self_value | sym::super_) => 4,
            _ => 1,
        },
        _ => 1,
    }
}

/// Matches a fragment that is one identifier, one literal or one forwarded fragment, as most are,
/// without running the parser.
fn try_fast_path(expected: Fragment, tokens: &[Token]) -> Option<(usize, Fragment)> {
    use Fragment as F;
    let first = &tokens[0];
    let len = first.group_len();
    let ends_here = tokens.get(len).is_none_or(|next| {
        next.is_close()
            || matches!(next.kind, T![,] | T![;])
            || starts_with_pair(&tokens[len..], T![=], T![>])
    });
    let fragment = match (expected, first.fragment()) {
        (F::Expr, Some(forwarded @ (F::Expr | F::AtomicExpr | F::Literal))) if ends_here => {
            forwarded
        }
        (F::Pat, Some(F::Pat)) if ends_here => expected,
        (F::Expr, None) if ends_here && first.is_literal() => F::Literal,
        (F::Expr, None) if ends_here && is_path_segment(first.kind) => F::AtomicExpr,
        (F::Type | F::Path | F::Pat | F::Meta, None) if ends_here && first.kind == IDENT => {
            expected
        }
        // `doc = "text"`, the desugaring of each line of a doc comment.
        (F::Meta, None) => {
            let [_, equals, text, close, ..] = tokens else { return None };
            let is_text = equals.kind == T![=] && text.kind == STRING && close.is_close();
            return (first.kind == IDENT && is_text).then_some((3, expected));
        }
        _ => return None,
    };
    Some((len, fragment))
}

/// Parses windows of `tokens` that end at successively later candidate boundaries. Returns the token
/// count and the root node's kind.
///
/// Windows make a long list of fragments take linear time. They are also needed for correctness:
/// the parser would report an error for a `;` that follows a complete item.
fn parse_prefix(
    entry: &PrefixEntryPoint,
    fragment: Fragment,
    tokens: &[Token],
    symbols: &Symbols,
    fast_paths: FastPaths,
) -> Option<(usize, SyntaxKind)> {
    let mut boundary_count = 1_usize;
    loop {
        let (end, is_group_end) = find_window_end(fragment, tokens, boundary_count);
        let attempt = |groups| parse_window(entry, &tokens[..end], groups, symbols);
        let found = fast_paths.is_enabled().then(|| attempt(GroupContents::Elided)).flatten();
        let found = found.or_else(|| attempt(GroupContents::Full));
        if found.is_some() || is_group_end {
            return found;
        }
        boundary_count += boundary_count.div_ceil(2);
    }
}

/// The index of candidate boundary number `boundary_count` (from 1), and whether it is the end of
/// the enclosing group.
fn find_window_end(fragment: Fragment, tokens: &[Token], boundary_count: usize) -> (usize, bool) {
    let end_at = |(index, token): (usize, &Token)| match token.kind {
        _ if token.is_close() => Some((index, true)),
        T![;] | T!['{'] if fragment == Fragment::Item => Some((index + token.group_len(), false)),
        L_FRAGMENT if fragment == Fragment::Item => {
            let may_end = matches!(token.fragment(), Some(Fragment::Item | Fragment::Block));
            may_end.then(|| (index + token.group_len(), false))
        }
        _ if fragment == Fragment::Item => None,
        T![,] | T![;] => Some((index, false)),
        T![=] if starts_with_pair(&tokens[index..], T![=], T![>]) => Some((index, false)),
        _ => None,
    };
    let select_boundary = |ends: &mut dyn Iterator<Item = (usize, bool)>| {
        ends.enumerate()
            .find(|&(index, (_, is_group_end))| is_group_end || index + 1 == boundary_count)
    };
    let found = if matches!(fragment, Fragment::Type | Fragment::Path) {
        select_boundary(&mut iter_outside_angles(tokens).filter_map(end_at))
    } else {
        select_boundary(&mut iter_top_level(tokens).filter_map(end_at))
    };
    found.map_or((tokens.len(), true), |(_, end)| end)
}

fn parse_window(
    entry: &PrefixEntryPoint,
    tokens: &[Token],
    groups: GroupContents,
    symbols: &Symbols,
) -> Option<(usize, SyntaxKind)> {
    let parser_input = ParserInput::new(tokens, 0..tokens.len(), groups, &[], symbols);
    let output = parse::run_parser(&parser_input, |input| entry.parse(input)).ok()?;
    let (mut consumed, mut root) = (0, None);
    for step in output.iter() {
        match step {
            Step::Token { n_input_tokens, .. } => consumed += usize::from(n_input_tokens),
            Step::Enter { kind } => root = root.or(Some(kind)),
            Step::Exit => {}
            Step::Error { .. } | Step::FloatSplit { .. } => return None,
        }
    }
    let last = *parser_input.origins.get(consumed.checked_sub(1)?)? as usize;
    let next = parser_input.origins.get(consumed).map_or(tokens.len(), |&origin| origin as usize);
    // The input omits invisible delimiters, so check that the parser did not stop inside a pair.
    let end = iter_top_level(tokens)
        .map(|(index, token)| index + token.group_len())
        .find(|&end| end > last)?;
    (end <= next || next == last).then_some((end, root.unwrap_or(ERROR)))
}
