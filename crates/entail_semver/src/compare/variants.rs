//! Compares the variants of enums, and the fields and constructors of variants, structs and unions.

use stable_api::compare::{Constraint, Term};
use stable_api::{CtorKind, Field, Item, ItemKind, Visibility};

use super::adt::AdtPair;
use super::obligations::Outcome;
use super::{Comparison, Finding, Pair};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::{
    are_hiding, find_namesake, has_attribute, is_hidden, normalize_in, try_any, try_filter,
};
use crate::render::Usage;
use crate::surface::join_path;

impl Comparison<'_> {
    pub(super) fn compare_variants(&mut self, adts: &AdtPair) -> QueryResult<()> {
        let (analysis, pair) = (self.analysis, &adts.pair);
        if pair.old.kind(analysis)? != ItemKind::Enum {
            return self.compare_fields(adts, pair);
        }
        if !adts.is_nameable {
            return Ok(());
        }
        let (old_variants, new_variants) =
            (pair.old.members(analysis)?, pair.new.members(analysis)?);
        for &old in &try_filter(old_variants.iter().copied(), |&it| Ok(!is_hidden(analysis, it)?))?
        {
            let Some(new) = find_namesake(analysis, &new_variants, old)? else {
                let finding = Finding::new(ChangeKind::ItemRemoved, "the variant was removed");
                self.report_part(
                    pair,
                    old.name(analysis)?,
                    finding.with_usage(Usage::MatchVariant { variant: old }),
                )?;
                continue;
            };
            let variant = pair.select_member(analysis, old, new)?;
            if is_hidden(analysis, new)? {
                self.report(
                    &variant,
                    Finding::new(ChangeKind::ItemHidden, "the variant is now hidden"),
                )?;
            } else {
                self.compare_attributes(&variant)?;
                self.compare_fields(adts, &variant)?;
            }
        }
        // Only code that names a hidden variant can match such an enum exhaustively.
        let is_exhaustive = !pair.old.is_non_exhaustive(analysis)?
            && !try_any(old_variants.iter().copied(), |variant| is_hidden(analysis, variant))?;
        match (is_exhaustive, pair.new.is_non_exhaustive(analysis)?) {
            (true, true) => {
                let finding = Finding::new(
                    ChangeKind::NonExhaustiveAdded,
                    "the enum is now `#[non_exhaustive]`",
                );
                self.report(pair, finding.with_usage(Usage::MatchExhaustively))?;
            }
            (_, false) if pair.old.is_non_exhaustive(analysis)? => {
                self.report(
                    pair,
                    Finding::new(ChangeKind::RestrictionRemoved, "the enum is now exhaustive"),
                )?;
            }
            _ => {}
        }
        for new in try_filter(new_variants, |&it| {
            Ok(find_namesake(analysis, &old_variants, it)?.is_none())
        })? {
            let finding = match is_exhaustive {
                true => Finding::new(
                    ChangeKind::VariantAdded,
                    "the variant was added to an exhaustive enum",
                )
                .with_usage(Usage::MatchExhaustively),
                false if is_hidden(analysis, new)? => continue,
                false => Finding::new(ChangeKind::ItemAdded, "the variant was added"),
            };
            self.report_part(pair, new.name(analysis)?, finding)?;
        }
        Ok(())
    }

    pub(super) fn is_public_field(
        &self,
        variant: Item,
        index: usize,
        field: &Field,
    ) -> QueryResult<bool> {
        let is_visible = field.visibility == Visibility::Public
            || variant.kind(self.analysis)? == ItemKind::Variant;
        Ok(is_visible && !are_hiding(&variant.field_attributes(self.analysis, index)?))
    }

    /// Whether the public API lets another crate write a literal of the struct or the variant.
    pub(super) fn is_constructible(&self, variant: Item) -> QueryResult<bool> {
        let fields = variant.fields(self.analysis)?;
        Ok(!variant.is_non_exhaustive(self.analysis)?
            && !try_any(fields.iter().enumerate(), |(index, field)| {
                Ok(!self.is_public_field(variant, index, field)?)
            })?)
    }

    /// Reports a change to the variant or the field `name` of `owner`. Its witness uses the type.
    fn report_part(&mut self, owner: &Pair, name: &str, finding: Finding) -> QueryResult<()> {
        self.report(owner, finding)?;
        self.rename_last_change(join_path(&owner.path, name));
        Ok(())
    }

    fn rename_last_change(&mut self, path: String) {
        if let Some(change) = self.changes.last_mut() {
            change.item = path;
        }
    }

    /// `variant` is the type itself for a struct or a union.
    fn compare_fields(&mut self, adts: &AdtPair, variant: &Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let (old_fields, new_fields) =
            (variant.old.fields(analysis)?, variant.new.fields(analysis)?);
        let mut findings = Vec::new();
        if adts.is_nameable
            && variant.old.kind(analysis)? != ItemKind::Union
            && self.is_constructible(variant.old)?
        {
            findings
                .extend(self.compare_constructors(adts, variant)?.map(|finding| (None, finding)));
        } else if variant.old.is_non_exhaustive(analysis)? && self.is_constructible(variant.new)? {
            findings
                .push((None, Finding::new(ChangeKind::RestrictionRemoved, "it is now exhaustive")));
        }
        let is_reported =
            findings.iter().any(|(_, finding)| finding.kind == ChangeKind::FieldAdded);
        for (index, old) in old_fields.iter().enumerate() {
            if self.is_public_field(variant.old, index, old)? {
                let new = new_fields.iter().enumerate().find(|(_, new)| new.name == old.name);
                let finding = self.compare_field(adts, variant, (index, old), new)?;
                findings.extend(finding.map(|finding| (Some((old, new.map(|it| it.1))), finding)));
            }
        }
        for (index, new) in new_fields.iter().enumerate() {
            let old = old_fields.iter().enumerate().find(|(_, old)| old.name == new.name);
            let was_public =
                try_any(old, |(index, old)| self.is_public_field(variant.old, index, old))?;
            let is_union = variant.old.kind(analysis)? == ItemKind::Union;
            if is_union
                && old.is_none()
                && variant.old.repr(analysis)?.is_some_and(|repr| repr.is_c)
            {
                findings.push((
                    None,
                    Finding::new(
                        ChangeKind::UnionFieldAdded,
                        format!("the field `{}` was added", new.name),
                    ),
                ));
            } else if !was_public
                && !is_reported
                && self.is_public_field(variant.new, index, new)?
            {
                findings.push((
                    None,
                    Finding::new(
                        ChangeKind::ItemAdded,
                        format!("the field `{}` was added", new.name),
                    ),
                ));
            }
        }
        for (fields, finding) in findings {
            self.report(&adts.pair, finding)?;
            let Some((old, new)) = fields else {
                self.rename_last_change(variant.path.clone());
                continue;
            };
            let (old_declaration, new_declaration) =
                (self.declare_field(old)?, new.map(|it| self.declare_field(it)).transpose()?);
            if let Some(change) = self.changes.last_mut() {
                (change.item, change.old, change.new) =
                    (join_path(&variant.path, &old.name), Some(old_declaration), new_declaration);
            }
        }
        Ok(())
    }

    fn declare_field(&self, field: &Field) -> QueryResult<crate::Declaration> {
        let ty = crate::render::Printer::new(self.analysis, self.known, None).print_ty(field.ty)?;
        Ok(crate::Declaration {
            signature: format!("{}: {ty}", field.name),
            position: field.position.clone(),
        })
    }

    /// The old variant is constructible.
    fn compare_constructors(&self, adts: &AdtPair, variant: &Pair) -> QueryResult<Option<Finding>> {
        let analysis = self.analysis;
        let (old_ctor, new_ctor) =
            (variant.old.ctor_kind(analysis)?, variant.new.ctor_kind(analysis)?);
        let old_fields = variant.old.fields(analysis)?;
        let added = variant
            .new
            .fields(analysis)?
            .into_iter()
            .find(|new| old_fields.iter().all(|old| old.name != new.name));
        let describe_shape = |ctor| match ctor {
            Some(CtorKind::Fn) => "tuple fields",
            Some(_) => "no fields",
            None => "named fields",
        };
        let finding = if variant.new.is_non_exhaustive(analysis)? {
            Finding::new(ChangeKind::NonExhaustiveAdded, "it is now `#[non_exhaustive]`")
        } else if old_ctor.is_some() && old_ctor != new_ctor {
            Finding::new(
                ChangeKind::ConstructorChanged,
                format!(
                    "it changed from {} to {}",
                    describe_shape(old_ctor),
                    describe_shape(new_ctor)
                ),
            )
        } else if old_ctor.is_some()
            && adts.is_new_aliased
            && variant.old == adts.pair.old
            && !self.has_value_namesake(adts)?
        {
            Finding::new(
                ChangeKind::ConstructorChanged,
                "it is now a type alias, which is not a constructor",
            )
        } else if let Some(field) = added {
            Finding::new(ChangeKind::FieldAdded, format!("the field `{}` was added", field.name))
        } else {
            return Ok(None);
        };
        Ok(Some(finding.with_usage(Usage::Construct { variant: variant.old })))
    }

    /// Whether a constant has the path of the old unit struct, and so replaces its constructor.
    fn has_value_namesake(&self, adts: &AdtPair) -> QueryResult<bool> {
        try_any(self.new.find_items(&adts.pair.path), |item| {
            Ok(item.kind(self.analysis)? == ItemKind::Const)
        })
    }

    fn compare_field(
        &mut self,
        adts: &AdtPair,
        variant: &Pair,
        (index, old): (usize, &Field),
        new: Option<(usize, &Field)>,
    ) -> QueryResult<Option<Finding>> {
        let analysis = self.analysis;
        let usage = Usage::Field { variant: variant.old, index };
        let is_variant = variant.new.kind(analysis)? == ItemKind::Variant;
        let Some((new_index, new)) =
            new.filter(|(_, new)| is_variant || new.visibility == Visibility::Public)
        else {
            return Ok(Some(
                Finding::new(
                    ChangeKind::FieldRemoved,
                    "the field was removed, or is no longer public",
                )
                .with_usage(usage),
            ));
        };
        let attributes = variant.new.field_attributes(analysis, new_index)?;
        if are_hiding(&attributes) {
            return Ok(Some(Finding::new(ChangeKind::ItemHidden, "the field is now hidden")));
        }
        let old_ty = normalize_in(analysis, old.ty, adts.pair.old, adts.old_arguments)?;
        self.pair_by_position(old_ty, new.ty)?;
        self.expose(old_ty)?;
        let (expected, actual) =
            (self.translate(old_ty)?, new.ty.instantiate(analysis, adts.new_arguments)?);
        if expected != actual {
            let mut obligations = self.create_adt_obligations(adts)?;
            obligations.push(Constraint::Equal(expected, actual), ());
            if let Outcome::Fails(failure) = self.solve(&obligations)? {
                let message = format!(
                    "the type of the field changed {}",
                    self.describe_transition(old.ty, new.ty)?
                );
                let finding = Finding::new(ChangeKind::TypeChanged, message).with_usage(usage);
                return Ok(Some(Finding { undecided: failure.undecided, ..finding }));
            }
        }
        let is_newly_deprecated = has_attribute(&attributes, "deprecated")
            && !has_attribute(&variant.old.field_attributes(analysis, index)?, "deprecated")
            && !variant.old.is_deprecated(analysis)?;
        Ok(is_newly_deprecated
            .then(|| Finding::new(ChangeKind::Deprecated, "the field is now deprecated")))
    }
}
