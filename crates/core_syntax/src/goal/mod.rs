//! The goal language: `for<PARAMETERS> TYPE: BOUNDS where ASSUMPTIONS`.

mod fast_path;
#[cfg(test)]
mod tests;

use core_ir::{FileId, Span, Symbols, sym};

use crate::ast::{GenericParamList, Item, ItemList, WhereClause, WherePred};
use crate::token::{iter_outside_angles, iter_top_level};
use crate::{DocComments, Edition, Entry, Fragment, SyntaxError, SyntaxKind, SyntaxTree, T};
use crate::{FastPaths, Token, TokenWriter, lex};

/// The syntax expected between a goal's parameters and its assumptions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GoalForm {
    /// `TYPE: BOUNDS` or `'a: 'b`.
    Predicate,
    /// A type, which is parsed as a predicate without bounds.
    Type,
}

/// A goal without syntax errors.
#[derive(Debug)]
pub struct Goal {
    /// From the fast path, a single `WHERE_PRED`. From the general parser, `struct Goal where
    /// PREDICATE;`, followed by a second such item for any assumptions.
    tree: SyntaxTree,
    /// The index of the predicate in its `where` clause. Rust has no `for<..> 'a: 'b`, so that is
    /// parsed as `for<..> ():, 'a: 'b`. The same applies to a predicate with its own `for<..>`.
    predicate_index: usize,
}

impl Goal {
    /// Parses `text`, or returns the first syntax error.
    pub fn parse(
        text: &str,
        form: GoalForm,
        file: FileId,
        edition: Edition,
        symbols: &Symbols,
    ) -> Result<Self, SyntaxError> {
        Self::parse_with(text, form, file, edition, symbols, FastPaths::Enabled)
    }

    /// [`Self::parse`] with explicit `fast_paths`. If they are disabled, the general parser handles
    /// every goal.
    pub fn parse_with(
        text: &str,
        form: GoalForm,
        file: FileId,
        edition: Edition,
        symbols: &Symbols,
        fast_paths: FastPaths,
    ) -> Result<Self, SyntaxError> {
        let lexed = lex(text, file, edition, DocComments::InMacroCalls, symbols);
        if let Some(error) = lexed.errors.into_iter().next() {
            return Err(error);
        }
        let nodes = fast_paths.is_enabled().then(|| fast_path::parse(&lexed.tokens, form));
        let Some(nodes) = nodes.flatten() else {
            return Self::parse_general(lexed.tokens, form, file, edition, symbols);
        };
        let source_span = Span { file, start: 0, end: 0 };
        let tree = SyntaxTree::with_nodes(lexed.tokens, nodes.into(), Entry::Type, source_span);
        Ok(Self { tree, predicate_index: 0 })
    }

    fn parse_general(
        tokens: Vec<Token>,
        form: GoalForm,
        file: FileId,
        edition: Edition,
        symbols: &Symbols,
    ) -> Result<Self, SyntaxError> {
        let tokens = desugar_return_type_notation(tokens);
        let end = tokens.last().map_or(0, |last| last.span.end);
        let end = Span { file, start: end, end };
        if let Some((_, semicolon)) = iter_top_level(&tokens).find(|(_, token)| token.kind == T![;])
        {
            return Err(SyntaxError::new("unexpected `;`", semicolon.span));
        }
        let split = iter_top_level(&tokens).find(|(_, token)| token.kind == T![where]);
        let (subject, assumptions) =
            tokens.split_at(split.map_or(tokens.len(), |(index, _)| index));
        let subject_end = assumptions.first().map_or(end, |keyword| keyword.span);

        let mut out = TokenWriter::default();
        let punctuation = |kind, span| Token::new(kind, sym::empty, edition, span);
        let header =
            ["struct", "Goal", "where"].map(|word| Token::new_ident(word, edition, end, symbols));
        out.extend(&header);
        let split_index = find_binder_end(subject).filter(|&index| {
            let has_binder =
                subject[index].kind == T![for] && !is_higher_ranked_fn_ptr(&subject[index..]);
            has_binder || subject[index].kind == SyntaxKind::LIFETIME_IDENT
        });
        let split_index = split_index.filter(|_| form == GoalForm::Predicate);
        if let Some(index) = split_index {
            let span = subject[index].span;
            out.extend(&subject[..index]);
            out.push(punctuation(T!['('], span));
            out.close_group(span);
            out.extend(&[T![:], T![,]].map(|kind| punctuation(kind, span)));
            out.extend(&subject[index..]);
        } else if form == GoalForm::Type && is_higher_ranked_fn_ptr(subject) {
            out.push(punctuation(T!['('], subject[0].span));
            out.push_fragment(Fragment::Type, subject, &subject[0]);
            out.close_group(subject_end);
        } else {
            out.extend(subject);
        }
        if form == GoalForm::Type {
            out.push(punctuation(T![:], subject_end));
        }
        out.push(punctuation(T![;], subject_end));
        if let [_where, assumptions @ ..] = assumptions {
            out.extend(&header);
            out.extend(assumptions);
            out.push(punctuation(T![;], end));
        }

        let tree = SyntaxTree::parse(out.finish(), Entry::Items, end, symbols);
        let goal = Self { tree, predicate_index: split_index.is_some().into() };
        goal.validate_tree(
            form,
            subject.first().map_or(subject_end, |first| first.span),
            subject_end,
        )?;
        Ok(goal)
    }

    /// The leading `for<..>`, which also scopes over the assumptions.
    pub fn parameters(&self) -> Option<GenericParamList<'_>> {
        self.tree.root().cast().or_else(|| self.predicates(0).next())?.binder()
    }

    /// The `for<..>` of the predicate itself, after the goal's parameters. Unlike those, its
    /// lifetimes are higher-ranked, so an assumption about one lifetime cannot apply.
    pub fn own_binder(&self) -> Option<GenericParamList<'_>> {
        self.predicate().binder().filter(|_| self.predicate_index > 0)
    }

    /// The predicate to prove. Its [`WherePred::binder`] may be the goal's [`Self::parameters`].
    pub fn predicate(&self) -> WherePred<'_> {
        let listed = || self.predicates(0).nth(self.predicate_index);
        self.tree
            .root()
            .cast()
            .or_else(listed)
            .expect("a goal without a predicate is a syntax error")
    }

    /// The predicates after `where`.
    pub fn assumptions(&self) -> impl Iterator<Item = WherePred<'_>> {
        self.predicates(1)
    }

    fn predicates(&self, clause: usize) -> impl Iterator<Item = WherePred<'_>> {
        let item = self.tree.root().cast().and_then(|list: ItemList<'_>| list.items().nth(clause));
        item.and_then(Item::where_clause).into_iter().flat_map(WhereClause::predicates)
    }

    fn validate_tree(&self, form: GoalForm, start: Span, end: Span) -> Result<(), SyntaxError> {
        let first_error = self.tree.errors().first();
        let mut predicates = self.predicates(0).skip(self.predicate_index);
        let Some(predicate) = predicates.next() else {
            let is_too_deep = self.tree.node_count() == 1;
            let error = first_error.filter(|_| is_too_deep).cloned();
            return Err(error.unwrap_or_else(|| SyntaxError::new("expected a type", start)));
        };
        if let Some(error) = first_error {
            let message = match (error.message.as_str(), form) {
                ("expected colon", GoalForm::Predicate) => "expected `:` and a trait",
                ("expected colon" | "expected comma" | "expected `;`", _) => "unexpected token",
                (message, _) => message,
            };
            return Err(SyntaxError::new(message, error.span));
        }
        if let Some(second) = predicates.next() {
            return Err(SyntaxError::new("a goal is one predicate", second.span()));
        }
        if form == GoalForm::Predicate && predicate.bounds().next().is_none() {
            return Err(SyntaxError::new("expected a trait or a lifetime", end));
        }
        Ok(())
    }
}

/// Rewrites each `(..)` of return type notation to a separate path segment, because the parser does
/// not accept it after generic arguments.
fn desugar_return_type_notation(tokens: Vec<Token>) -> Vec<Token> {
    let is_dots =
        |window: &[Token]| window.iter().map(|it| it.kind).eq([T!['('], T![.], T![.], T![')']]);
    if !tokens.windows(4).any(is_dots) {
        return tokens;
    }
    let (mut out, mut rest) = (TokenWriter::default(), &tokens[..]);
    while let [first, after @ ..] = rest {
        match rest.split_at_checked(4).filter(|(window, _)| is_dots(window)) {
            Some((window, after)) => {
                let token = |kind, name| {
                    Token::new(kind, name, first.edition(), first.span.to(window[3].span))
                };
                let mut separator = [token(T![:], sym::empty); 2];
                separator[0].set_joint(true);
                out.extend(&separator);
                out.push(token(SyntaxKind::IDENT, sym::returned));
                rest = after;
            }
            None => {
                out.push(*first);
                rest = after;
            }
        }
    }
    out.finish()
}

/// Whether the `for<..>` that `tokens` starts with belongs to a function pointer type.
fn is_higher_ranked_fn_ptr(tokens: &[Token]) -> bool {
    find_binder_end(tokens).is_some_and(|index| {
        matches!(tokens[index].kind, T![fn] | T![unsafe] | T![extern])
            && tokens[..index].iter().all(|token| token.kind != SyntaxKind::IDENT)
    })
}

/// The index of the token after the `for<..>` that `tokens` starts with.
fn find_binder_end(tokens: &[Token]) -> Option<usize> {
    let mut outer = iter_outside_angles(tokens);
    outer.next().filter(|(_, first)| first.kind == T![for])?;
    Some(outer.next()?.0)
}
