//! Walks the public modules of both versions, and pairs the items that have the same path.

use std::collections::{HashMap, HashSet, VecDeque};

use stable_api::{Item, ItemKind};

use super::{Comparison, Finding, Pair, Subject};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::as_adt;
use crate::render::Usage;
use crate::surface::{Export, join_path, list_exports};

impl Comparison<'_> {
    pub(super) fn compare_names(&mut self) -> QueryResult<()> {
        let analysis = self.analysis;
        let (old, new) = (self.old.krate.root(analysis)?, self.new.krate.root(analysis)?);
        let mut modules = VecDeque::from([Pair { old, new, path: self.describe_path(old)? }]);
        let (mut visited, mut pairs) = (HashSet::new(), Vec::new());
        while let Some(module) = modules.pop_front() {
            if module.old != module.new && visited.insert((module.old, module.new)) {
                for pair in self.pair_exports(&module)? {
                    if pair.old.kind(analysis)? == ItemKind::Module {
                        self.compare_attributes(&pair)?;
                        modules.push_back(pair);
                    } else {
                        pairs.push(pair);
                    }
                }
            }
        }
        // An old type that is now an alias is best paired through a path that names the new type.
        let mut sorted = Vec::new();
        for pair in pairs {
            sorted.push((pair.new.kind(analysis)? == ItemKind::TypeAlias, pair));
        }
        sorted.sort_by_key(|entry| entry.0);
        sorted.into_iter().try_for_each(|(_, pair)| self.register_pair(pair))
    }

    /// Reports the names that only one of two modules exports, and returns the others.
    fn pair_exports(&mut self, module: &Pair) -> QueryResult<Vec<Pair>> {
        let analysis = self.analysis;
        let (old_exports, new_exports) =
            (self.list_usable_exports(module.old)?, self.list_usable_exports(module.new)?);
        let mut unmatched: HashMap<_, _> =
            new_exports.iter().map(|it| ((&it.name, it.namespace), it)).collect();
        let mut pairs = Vec::new();
        for old in old_exports.iter().filter(|export| !export.is_hidden) {
            let path = join_path(&module.path, &old.name);
            let noun = describe_kind(old.item.kind(analysis)?);
            let Some(new) = unmatched.remove(&(&old.name, old.namespace)) else {
                self.counterparts.reported.insert(old.item);
                let usage = match old.item.kind(analysis)? {
                    ItemKind::Function | ItemKind::Const | ItemKind::Static
                        if new_exports.iter().any(|it| it.name == old.name) =>
                    {
                        Usage::Value
                    }
                    _ => Usage::Import,
                };
                let finding = Finding::new(
                    ChangeKind::ItemRemoved,
                    format!("the {noun} was removed, or is no longer public"),
                );
                self.report(
                    Subject { path: &path, old: Some(old.item), new: None },
                    finding.with_usage(usage),
                )?;
                continue;
            };
            let pair = Pair { old: old.item, new: new.item, path };
            if new.is_hidden {
                self.report(
                    &pair,
                    Finding::new(ChangeKind::ItemHidden, format!("the {noun} is now hidden")),
                )?;
                continue;
            }
            if new.is_deprecated && !old.is_deprecated {
                self.report(
                    &pair,
                    Finding::new(ChangeKind::Deprecated, "the re-export is now deprecated"),
                )?;
            }
            let kinds = (old.item.kind(analysis)?, new.item.kind(analysis)?);
            if are_comparable(kinds.0, kinds.1) {
                pairs.push(pair);
            } else {
                self.counterparts.reported.insert(old.item);
                self.report_kind_change(&pair, kinds.1)?;
            }
        }
        for new in unmatched.into_values().filter(|export| !export.is_hidden) {
            let (path, noun) =
                (join_path(&module.path, &new.name), describe_kind(new.item.kind(analysis)?));
            let finding = Finding::new(ChangeKind::ItemAdded, format!("the {noun} was added"));
            self.report(Subject { path: &path, old: None, new: Some(new.item) }, finding)?;
        }
        Ok(pairs)
    }

    /// The exports of `module`. A crate that defines procedural macros exports nothing else.
    fn list_usable_exports(&self, module: Item) -> QueryResult<Vec<Export>> {
        let (analysis, mut exports) = (self.analysis, list_exports(self.analysis, module)?);
        let mut procedural = Vec::new();
        for export in &exports {
            if export.item.krate(analysis)? == module.krate(analysis)?
                && self.is_procedural_macro(export.item)?
            {
                procedural.push(export.item);
            }
        }
        exports.retain(|export| procedural.is_empty() || procedural.contains(&export.item));
        Ok(exports)
    }

    fn register_pair(&mut self, pair: Pair) -> QueryResult<()> {
        let analysis = self.analysis;
        let kind = pair.old.kind(analysis)?;
        if !matches!(
            kind,
            ItemKind::Struct
                | ItemKind::Enum
                | ItemKind::Union
                | ItemKind::Trait
                | ItemKind::ForeignType
        ) {
            // Only types and traits have an identity, so each path of another item is compared.
            self.compared.remove(&pair.old);
            if self.counterparts.items.insert(pair.old, Some(pair.new)) != Some(Some(pair.new)) {
                self.enqueue(pair);
            }
            return Ok(());
        }
        // The item that dependents already reach by another path, or through its own crate.
        let is_foreign = pair.old.krate(analysis)? != self.old.krate
            && pair.old.public_path(analysis)?.is_some();
        let established = match self.counterparts.items.get(&pair.old) {
            _ if self.is_in_new_version(pair.old)? => Some(pair.old),
            Some(&known) => known,
            None if is_foreign => self.find_counterpart(pair.old)?,
            None => Some(pair.new),
        };
        if established.map(|it| self.denote_same_item(it, pair.new)).transpose()? != Some(true) {
            let message = format!("the path now names another {}", describe_kind(kind));
            let usage = if kind == ItemKind::Trait { Usage::SameTrait } else { Usage::SameType };
            self.counterparts.reported.insert(pair.old);
            return self.report(
                &pair,
                Finding::new(ChangeKind::ReexportChanged, message).with_usage(usage),
            );
        }
        self.counterparts.items.insert(pair.old, established);
        if self.compare_generic_params(&pair)? {
            self.enqueue(pair);
        } else {
            self.counterparts.items.insert(pair.old, None);
            self.counterparts.reported.insert(pair.old);
        }
        Ok(())
    }

    /// Whether two items are the same, after expanding type aliases.
    fn denote_same_item(&self, a: Item, b: Item) -> QueryResult<bool> {
        let expand = |item: Item| -> QueryResult<Item> {
            let adt = item.ty(self.analysis)?.map(|ty| as_adt(self.analysis, ty)).transpose()?;
            Ok(adt.flatten().map_or(item, |(adt, _)| adt))
        };
        Ok(expand(a)? == expand(b)?)
    }

    pub(super) fn report_kind_change(
        &mut self,
        pair: &Pair,
        new_kind: ItemKind,
    ) -> QueryResult<()> {
        let analysis = self.analysis;
        let old_kind = pair.old.kind(analysis)?;
        let message =
            format!("it changed from {} to {}", describe_kind(old_kind), describe_kind(new_kind));
        let usage = match old_kind {
            ItemKind::Struct => Some(Usage::MatchVariant { variant: pair.old }),
            ItemKind::Enum => {
                pair.old.members(analysis)?.first().map(|&variant| Usage::MatchVariant { variant })
            }
            ItemKind::Function | ItemKind::Method | ItemKind::Const | ItemKind::Static => {
                Some(Usage::Value)
            }
            ItemKind::Trait | ItemKind::TypeAlias => Some(Usage::Mention { omitted_count: 0 }),
            _ => None,
        };
        self.report(pair, Finding { usage, ..Finding::new(ChangeKind::ItemKindChanged, message) })
    }
}

/// Whether the rule for an item of the kind `old` applies to one of the kind `new`.
fn are_comparable(old: ItemKind, new: ItemKind) -> bool {
    let is_type = |kind| {
        matches!(kind, ItemKind::Struct | ItemKind::Enum | ItemKind::Union | ItemKind::TypeAlias)
    };
    old == new || is_type(old) && is_type(new)
}

pub(super) fn describe_kind(kind: ItemKind) -> &'static str {
    match kind {
        ItemKind::Module => "module",
        ItemKind::Struct => "struct",
        ItemKind::Enum => "enum",
        ItemKind::Union => "union",
        ItemKind::Variant => "variant",
        ItemKind::Trait => "trait",
        ItemKind::Function => "function",
        ItemKind::Method => "method",
        ItemKind::Const => "constant",
        ItemKind::Static => "static",
        ItemKind::TypeAlias => "type alias",
        ItemKind::AssocType => "associated type",
        ItemKind::Macro => "macro",
        _ => "item",
    }
}
