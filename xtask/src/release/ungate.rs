//! Removes the gates that are now always enabled from a source file.

use std::ops::Range;

use anyhow::Result;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

/// `source` without `gates` and without the code for cores that lack them, or `None` if it does not
/// name any. In a compound condition, a gate becomes `true`.
pub(super) fn remove_gates(source: &str, gates: &[String]) -> Result<Option<String>> {
    let mut text = source.to_owned();
    for gate in gates {
        text = text.replace(&format!("core_feature = \"{gate}\""), "true");
        text = remove_attribute(&text, &format!("#[doc = since!(\"{gate}\")]"));
    }
    if text == source {
        return Ok(None);
    }
    for always in ["#[cfg(true)]", "#![cfg(true)]"] {
        text = remove_attribute(&text, always);
    }

    let mut finder = DeadCodeFinder { text: &text, owner: 0..0, found: Vec::new() };
    finder.visit_file(&syn::parse_str(&text)?);
    for range in finder.found.into_iter().rev() {
        let comma = usize::from(text[range.end..].starts_with(','));
        remove_range(&mut text, range.start..range.end + comma);
    }
    Ok(Some(text))
}

fn remove_attribute(text: &str, attribute: &str) -> String {
    let mut erased = text.to_owned();
    for (start, _) in text.rmatch_indices(attribute) {
        remove_range(&mut erased, start..start + attribute.len());
    }
    erased
}

/// Removes `range`, and its lines if they hold nothing else.
fn remove_range(text: &mut String, range: Range<usize>) {
    let start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[range.end..].find('\n').map_or(text.len(), |newline| range.end + newline + 1);
    let before = text[start..range.start].trim();
    // A `#` hides a line of a doctest, and such a line may contain only the gate.
    let is_alone =
        ["", "/// #", "//! #"].contains(&before) && text[range.end..end].trim().is_empty();
    text.replace_range(if is_alone { start..end } else { range }, "");
}

/// Finds the outermost nodes that have `#[cfg(not(true))]`, in source order.
struct DeadCodeFinder<'a> {
    text: &'a str,
    /// The byte range of the innermost enclosing node that can have a `cfg` attribute.
    owner: Range<usize>,
    found: Vec<Range<usize>>,
}

macro_rules! owners {
    ($($method:ident: $node:ident,)*) => {$(
        fn $method(&mut self, node: &syn::$node) {
            let outer = std::mem::replace(&mut self.owner, node.span().byte_range());
            visit::$method(self, node);
            self.owner = outer;
        }
    )*};
}

impl Visit<'_> for DeadCodeFinder<'_> {
    owners! {
        visit_arm: Arm,
        visit_expr: Expr,
        visit_field: Field,
        visit_field_pat: FieldPat,
        visit_field_value: FieldValue,
        visit_fn_arg: FnArg,
        visit_impl_item: ImplItem,
        visit_item: Item,
        visit_stmt: Stmt,
        visit_trait_item: TraitItem,
        visit_variant: Variant,
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        let range = attribute.span().byte_range();
        let is_inside_dead_code = self.found.last().is_some_and(|dead| dead.contains(&range.start));
        if &self.text[range] == "#[cfg(not(true))]" && !is_inside_dead_code {
            self.found.push(self.owner.clone());
        }
    }
}
