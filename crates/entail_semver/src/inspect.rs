//! Small queries on items and types that several rules share.

use stable_api::compare::{Arguments, Term};
use stable_api::{
    Analysis, Attribute, GenericArg, GenericParam, GenericParamKind, Item, ItemKind, Predicate,
    PredicateKind, Ty, TyKind, Visit,
};

use crate::error::QueryResult;

/// Whether `item` is left out of the public API: hidden, and not deprecated.
pub(crate) fn is_hidden(analysis: &Analysis, item: Item) -> QueryResult<bool> {
    Ok(item.is_hidden(analysis)? && !item.is_deprecated(analysis)?)
}

/// [`is_hidden`] for a field or an import with these attributes.
pub(crate) fn are_hiding(attributes: &[Attribute]) -> bool {
    has_doc_argument(attributes, "hidden") && !has_attribute(attributes, "deprecated")
}

pub(crate) fn has_attribute(attributes: &[Attribute], path: &str) -> bool {
    attributes.iter().any(|attribute| attribute.path == path)
}

pub(crate) fn has_doc_argument(attributes: &[Attribute], path: &str) -> bool {
    attributes.iter().any(|it| it.path == "doc" && has_attribute(&it.arguments, path))
}

/// The trait or the impl that has the associated item `item`.
pub(crate) fn find_owner(analysis: &Analysis, item: Item) -> QueryResult<Option<(Item, ItemKind)>> {
    let Some(parent) = item.parent(analysis)? else { return Ok(None) };
    let kind = parent.kind(analysis)?;
    Ok(matches!(kind, ItemKind::Trait | ItemKind::Impl).then_some((parent, kind)))
}

/// The member of a trait, an impl or an enum with the name and the namespace of `item`.
pub(crate) fn find_namesake(
    analysis: &Analysis,
    members: &[Item],
    item: Item,
) -> QueryResult<Option<Item>> {
    let is_type = |item: Item| item.kind(analysis).map(|kind| kind == ItemKind::AssocType);
    let name = item.name(analysis)?;
    for &member in members {
        if member.name(analysis)? == name && is_type(member)? == is_type(item)? {
            return Ok(Some(member));
        }
    }
    Ok(None)
}

/// The generic parameters of the trait or the impl that has `item`.
pub(crate) fn list_inherited_params(
    analysis: &Analysis,
    item: Item,
) -> QueryResult<Vec<GenericParam>> {
    find_owner(analysis, item)?.map_or(Ok(Vec::new()), |(owner, _)| owner.generics(analysis))
}

pub(crate) fn is_lifetime(param: &GenericParam) -> bool {
    param.kind == GenericParamKind::Lifetime
}

/// Whether a turbofish has an argument for `param`.
pub(crate) fn is_explicit(param: &GenericParam) -> bool {
    matches!(param.kind, GenericParamKind::Type | GenericParamKind::Const(_))
}

/// The types, traits and associated types that `term` mentions.
pub(crate) fn list_mentioned_items(analysis: &Analysis, term: impl Term) -> QueryResult<Vec<Item>> {
    let mut items = Vec::new();
    term.map_items(analysis, |item| {
        items.push(item);
        Ok(None)
    })?;
    Ok(items)
}

/// The trait and the arguments of a trait predicate.
pub(crate) fn as_trait_bound(
    analysis: &Analysis,
    predicate: Predicate,
) -> QueryResult<Option<(Item, Vec<GenericArg>)>> {
    Ok(match predicate.kind(analysis)? {
        PredicateKind::Trait { item, args, .. } => Some((item, args)),
        _ => None,
    })
}

/// The definition of `ty` if it is an `impl Trait` type, in a trait or not.
pub(crate) fn as_opaque(analysis: &Analysis, ty: Ty) -> QueryResult<Option<Item>> {
    Ok(match ty.kind(analysis)? {
        TyKind::ImplTrait { item, .. } => Some(item),
        TyKind::Projection { item, .. } if item.kind(analysis)? == ItemKind::ImplTrait => {
            Some(item)
        }
        _ => None,
    })
}

pub(crate) fn as_adt(analysis: &Analysis, ty: Ty) -> QueryResult<Option<(Item, Vec<GenericArg>)>> {
    Ok(match ty.kind(analysis)? {
        TyKind::Adt { item, args, .. } => Some((item, args)),
        _ => None,
    })
}

pub(crate) fn is_param(analysis: &Analysis, ty: Ty) -> QueryResult<bool> {
    Ok(matches!(ty.kind(analysis)?, TyKind::Param(_)))
}

/// Whether `test` holds for `ty` or a type in it.
pub(crate) fn contains_ty(
    analysis: &Analysis,
    ty: Ty,
    mut test: impl FnMut(Ty) -> QueryResult<bool>,
) -> QueryResult<bool> {
    let mut is_found = false;
    ty.visit(analysis, |part| {
        is_found = test(part)?;
        Ok(if is_found { Visit::Stop } else { Visit::Descend })
    })?;
    Ok(is_found)
}

/// `ty`, a type in the declaration of `item`, normalized if possible and instantiated.
pub(crate) fn normalize_in(
    analysis: &Analysis,
    ty: Ty,
    item: Item,
    arguments: Arguments,
) -> QueryResult<Ty> {
    let normalized = analysis.normalize(ty, item.environment(analysis)?)?.ty();
    // Building a type erases the lifetime variables that normalization may leave.
    let erased = normalized.and_then(|ty| analysis.terms().slice(ty).ok());
    match erased.map(|slice| slice.kind(analysis)).transpose()? {
        Some(TyKind::Slice(normalized)) => normalized.instantiate(analysis, arguments),
        _ => ty.instantiate(analysis, arguments),
    }
}

/// The variants of an enum, or else the struct or the union itself.
pub(crate) fn list_variants(analysis: &Analysis, adt: Item) -> QueryResult<Vec<Item>> {
    if adt.kind(analysis)? == ItemKind::Enum { adt.members(analysis) } else { Ok(vec![adt]) }
}

/// The predicate `Self: Trait<..>` of a trait.
pub(crate) fn get_self_bound(analysis: &Analysis, trait_item: Item) -> QueryResult<Predicate> {
    Ok(trait_item.environment(analysis)?.predicates(analysis)?[0])
}

/// The elements of `values` for which `test` holds.
pub(crate) fn try_filter<T>(
    values: impl IntoIterator<Item = T>,
    mut test: impl FnMut(&T) -> QueryResult<bool>,
) -> QueryResult<Vec<T>> {
    let mut kept = Vec::new();
    for value in values {
        if test(&value)? {
            kept.push(value);
        }
    }
    Ok(kept)
}

pub(crate) fn try_any<T>(
    values: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> QueryResult<bool>,
) -> QueryResult<bool> {
    values.into_iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}
