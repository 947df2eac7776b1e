//! Compares what `repr` attributes and declaration order guarantee: layout, discriminants and the
//! derived ordering.

use stable_api::{Const, Item, ItemKind, Repr};

use super::adt::AdtPair;
use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{
    as_adt, as_trait_bound, find_namesake, is_hidden, list_variants, try_any, try_filter,
};
use crate::render::Usage;

impl Comparison<'_> {
    pub(super) fn compare_layouts(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let (analysis, pair) = (self.analysis, &adts.pair);
        let (Some(old), Some(new)) = (pair.old.repr(analysis)?, pair.new.repr(analysis)?) else {
            return Ok(());
        };
        let mut findings = self.compare_reprs(pair, old, new)?;
        if pair.old.kind(analysis)? == ItemKind::Enum && adts.is_nameable {
            findings.extend(self.compare_discriminants(adts, old)?);
        }
        let has_fixed_order =
            (old.is_c || old.int.is_some()) && pair.old.kind(analysis)? != ItemKind::Union;
        let (are_fields_reordered, are_variants_reordered) = self.find_reordering(pair)?;
        if are_fields_reordered && has_fixed_order {
            findings.push(Finding::new(
                ChangeKind::ReprChanged,
                "its fields were reordered, which changes their offsets",
            ));
        }
        if (are_fields_reordered || are_variants_reordered)
            && self.derives(pair.old, self.known.partial_ord)?
            && self.derives(pair.new, self.known.partial_ord)?
        {
            findings.push(Finding::new(
                ChangeKind::OrderingChanged,
                "its fields or variants were reordered",
            ));
        }
        findings.into_iter().try_for_each(|finding| self.report(pair, finding))
    }

    fn compare_reprs(&self, pair: &Pair, old: Repr, new: Repr) -> QueryResult<Vec<Finding>> {
        let analysis = self.analysis;
        let mut findings = Vec::new();
        let mut add = |message: String, usage| {
            findings.push(Finding { usage, ..Finding::new(ChangeKind::ReprChanged, message) })
        };
        if old.is_c && !new.is_c {
            add("`repr(C)` was removed".to_owned(), None);
        }
        // Without a public field, the wrapped type is not part of the API.
        let has_public_field = try_any(list_variants(analysis, pair.old)?, |variant| {
            try_any(variant.fields(analysis)?.iter().enumerate(), |(index, field)| {
                let is_marker = as_adt(analysis, field.ty)?
                    .is_some_and(|(adt, _)| adt == self.known.phantom_data);
                Ok(!is_marker && self.is_public_field(variant, index, field)?)
            })
        })?;
        if old.is_transparent && !new.is_transparent && has_public_field {
            add("`repr(transparent)` was removed".to_owned(), None);
        }
        if old.int.is_some() && old.int != new.int {
            add(
                format!(
                    "the integer `repr` {}",
                    if new.int.is_some() { "changed" } else { "was removed" }
                ),
                None,
            );
        }
        for (name, old, new) in [("align", old.align, new.align), ("packed", old.pack, new.pack)] {
            match (old, new) {
                (None, Some(bytes)) => {
                    let public = try_filter(
                        pair.old.fields(analysis)?.into_iter().enumerate(),
                        |(index, field)| self.is_public_field(pair.old, *index, field),
                    )?;
                    let indices = public.into_iter().map(|(index, _)| index).collect::<Vec<_>>();
                    let usage = (name == "packed" && !indices.is_empty())
                        .then_some(Usage::BorrowFields(indices));
                    add(format!("`repr({name}({bytes}))` was added"), usage);
                }
                (Some(bytes), None) => add(format!("`repr({name}({bytes}))` was removed"), None),
                (Some(old), Some(new)) if old != new => {
                    add(format!("`repr({name})` changed from {old} to {new}"), None)
                }
                _ => {}
            }
        }
        if new.is_transparent && !old.is_transparent && has_public_field {
            findings.push(Finding::new(
                ChangeKind::RestrictionRemoved,
                "`repr(transparent)` was added",
            ));
        }
        Ok(findings)
    }

    fn compare_discriminants(&self, adts: &AdtPair, old_repr: Repr) -> QueryResult<Vec<Finding>> {
        let (analysis, pair) = (self.analysis, &adts.pair);
        let old_variants = pair.old.members(analysis)?;
        let was_castable = self.is_castable(pair.old)?
            && !self.has_destructor(adts.old_ty, adts.old_environment)?;
        let is_castable =
            self.is_castable(pair.new)? && !self.has_destructor(adts.new_ty, adts.environment)?;
        let mut findings = Vec::new();
        if let Some(&variant) = old_variants.first().filter(|_| was_castable && !is_castable) {
            let finding =
                Finding::new(ChangeKind::CastRemoved, "it can no longer be cast to an integer");
            findings.push(finding.with_usage(Usage::Cast { variant, discriminant: None }));
        }
        if !(was_castable && is_castable || old_repr.int.is_some() || old_repr.is_c) {
            return Ok(findings);
        }
        let new_variants = pair.new.members(analysis)?;
        for old in try_filter(old_variants, |&variant| Ok(!is_hidden(analysis, variant)?))? {
            let Some(new) = find_namesake(analysis, &new_variants, old)? else { continue };
            let name = old.name(analysis)?;
            match (self.evaluate_discriminant(old), self.evaluate_discriminant(new)) {
                (Ok(old_value), Ok(new_value)) if old_value == new_value => {}
                (Ok(old_value), Ok(new_value)) => {
                    let message = format!(
                        "the discriminant of `{name}` changed from {old_value} to {new_value}"
                    );
                    let usage = was_castable
                        .then_some(Usage::Cast { variant: old, discriminant: Some(old_value) });
                    findings.push(Finding {
                        usage,
                        ..Finding::new(ChangeKind::DiscriminantChanged, message)
                    });
                }
                (Err(reason), _) | (_, Err(reason)) => {
                    let finding = Finding::new(
                        ChangeKind::DiscriminantChanged,
                        format!("the discriminant of `{name}` changed"),
                    );
                    findings.push(Finding { undecided: Some(reason), ..finding });
                }
            }
        }
        Ok(findings)
    }

    /// The discriminant as `as i128` gives it, or why it is unknown.
    fn evaluate_discriminant(&self, variant: Item) -> Result<i128, String> {
        match variant.discriminant(self.analysis).map_err(|error| error.to_string())? {
            Some(Const::Signed(value)) => Ok(value),
            Some(Const::Unsigned(value)) => Ok(value.cast_signed()),
            _ => Err("it could not be evaluated".to_owned()),
        }
    }

    /// Whether its variants allow another crate to cast the enum with `as`.
    fn is_castable(&self, adt: Item) -> QueryResult<bool> {
        let analysis = self.analysis;
        Ok(!try_any(adt.members(analysis)?, |variant| {
            Ok(variant.is_non_exhaustive(analysis)? || !variant.fields(analysis)?.is_empty())
        })?)
    }

    /// Whether the public fields, and whether the variants, that both versions have are in another
    /// order.
    fn find_reordering(&self, pair: &Pair) -> QueryResult<(bool, bool)> {
        let analysis = self.analysis;
        let new_variants = list_variants(analysis, pair.new)?;
        let (mut are_fields_reordered, mut variant_positions) = (false, Vec::new());
        for old in list_variants(analysis, pair.old)? {
            let namesake = if old == pair.old {
                Some(pair.new)
            } else {
                find_namesake(analysis, &new_variants, old)?
            };
            let Some(new) = namesake else { continue };
            variant_positions.extend(new_variants.iter().position(|&it| it == new));
            let new_fields = new.fields(analysis)?;
            let public =
                try_filter(old.fields(analysis)?.into_iter().enumerate(), |(index, field)| {
                    self.is_public_field(old, *index, field)
                })?;
            let positions = public
                .iter()
                .filter_map(|(_, old)| new_fields.iter().position(|new| new.name == old.name));
            are_fields_reordered |= !positions.is_sorted();
        }
        Ok((are_fields_reordered, !variant_positions.is_sorted()))
    }

    pub(super) fn derives(&mut self, adt: Item, trait_item: Item) -> QueryResult<bool> {
        let analysis = self.analysis;
        try_any(self.list_impls(adt.krate(analysis)?)?, |impl_item| {
            let Some(header) = impl_item.impl_header(analysis)? else { return Ok(false) };
            let bound =
                header.implements.map(|it| as_trait_bound(analysis, it)).transpose()?.flatten();
            Ok(bound.is_some_and(|(item, _)| item == trait_item)
                && impl_item.is_derived(analysis)?
                && as_adt(analysis, header.self_ty)?.is_some_and(|(item, _)| item == adt))
        })
    }
}
