//! The tokens of an item as a procedural macro receives them, with `cfg` and `cfg_attr` applied.

use std::ops::Range;

use core_ir::{Db, sym};

use core_syntax::cfg::CfgOptions;
use core_syntax::{Meta, Node, SyntaxKind, T, Token, TokenWriter, group_contents};

/// Which parts of an item `cfg` is applied to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CfgDepth {
    /// The item's own attributes, as for an attribute macro.
    Outermost,
    /// Also its fields, variants and parameters, as for a derive.
    All,
}

/// The tokens of `item` without the attributes whose indices, after `cfg_attr` expansion, are in
/// `consumed`.
pub(crate) fn configure_tokens(
    db: &Db,
    cfg: &CfgOptions,
    item: Node<'_>,
    consumed: &[usize],
    depth: CfgDepth,
) -> Vec<Token> {
    let tokens = item.tokens();
    let mut out = TokenWriter::with_capacity(tokens.len());
    let mut cursor = 0;
    let nodes = item.descendants().take(if depth == CfgDepth::All { usize::MAX } else { 1 });
    for node in
        nodes.filter(|node| node.children().next().is_some_and(|it| it.kind() == SyntaxKind::ATTR))
    {
        let Some(range) =
            find_subslice_range(tokens, node.tokens()).filter(|range| range.start >= cursor)
        else {
            continue;
        };
        let attrs = cfg.attrs(node, &db.symbols);
        tokens[cursor..range.start].iter().for_each(|&token| out.push(token));
        if !attrs.is_enabled() {
            cursor = range.end
                + usize::from(tokens.get(range.end).is_some_and(|next| next.kind == T![,]));
            continue;
        }
        cursor = range.start;
        while let Some(open) = tokens.get(cursor).filter(|token| token.fragment().is_some()) {
            out.push(*open);
            cursor += 1;
        }
        let is_consumed = |index| node.id() == item.id() && consumed.contains(&index);
        while let [pound, open, ..] = &tokens[cursor..]
            && (pound.kind, open.kind) == (T![#], T!['['])
        {
            let attribute_tokens = &tokens[cursor..cursor + 1 + open.group_len()];
            cursor += attribute_tokens.len();
            let is_doc = Meta::new(group_contents(&attribute_tokens[1..]))
                .and_then(Meta::name)
                .is_some_and(|it| &db[it] == "doc");
            if is_doc {
                out.extend(attribute_tokens);
                continue;
            }
            // The attributes that a `cfg_attr` expands to are subslices of its tokens.
            for (index, meta) in attrs.iter().enumerate() {
                if find_subslice_range(attribute_tokens, meta.tokens()).is_some()
                    && !is_consumed(index)
                {
                    write_attribute(&mut out, meta, attribute_tokens);
                }
            }
        }
    }
    tokens[cursor..].iter().for_each(|&token| out.push(token));
    out.finish()
}

fn write_attribute(out: &mut TokenWriter, meta: Meta<'_>, attribute_tokens: &[Token]) {
    // `Meta` strips `unsafe(..)`, which must be preserved.
    if attribute_tokens[2].kind == T![unsafe] {
        return out.extend(attribute_tokens);
    }
    let (edition, span) = (attribute_tokens[0].edition(), attribute_tokens[0].span);
    out.push(Token::new(T![#], sym::empty, edition, span));
    out.push(attribute_tokens[1]);
    out.extend(meta.tokens());
    out.close_group(attribute_tokens[attribute_tokens.len() - 1].span);
}

/// The range of `part` in `whole`, if it is a subslice.
fn find_subslice_range(whole: &[Token], part: &[Token]) -> Option<Range<usize>> {
    let start = whole.element_offset(part.first()?)?;
    Some(start..whole.len().min(start + part.len()))
}
