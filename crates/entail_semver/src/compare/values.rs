//! Compares functions, constants and statics: their qualifiers, and then their types.

use std::collections::HashMap;

use stable_api::{Item, ItemKind, Mutability, Signature};

use super::signature::Role;
use super::{Comparison, Finding, Pair, Subject};
use crate::ChangeKind;
use crate::error::QueryResult;
use crate::inspect::as_adt;
use crate::render::Usage;

impl Comparison<'_> {
    pub(super) fn compare_values(&mut self, pair: &Pair) -> QueryResult<()> {
        self.list_value_changes(pair)?
            .into_iter()
            .try_for_each(|finding| self.report(pair, finding))
    }

    /// The changes for code that calls or reads the item.
    pub(super) fn list_value_changes(&mut self, pair: &Pair) -> QueryResult<Vec<Finding>> {
        let analysis = self.analysis;
        let (old_kind, new_kind) = (pair.old.kind(analysis)?, pair.new.kind(analysis)?);
        let mut findings = Vec::new();
        let mut add = |kind, message: &str, usage| {
            findings.push(Finding { usage, ..Finding::new(kind, message) })
        };
        match (pair.old.is_unsafe(analysis)?, pair.new.is_unsafe(analysis)?) {
            (false, true) => add(ChangeKind::UnsafeAdded, "it is now unsafe", Some(Usage::Value)),
            (true, false) => add(ChangeKind::RestrictionRemoved, "it is no longer unsafe", None),
            _ => {}
        }
        match (pair.old.is_const_fn(analysis)?, pair.new.is_const_fn(analysis)?) {
            (true, false) => {
                add(ChangeKind::ConstRemoved, "it is no longer `const`", Some(Usage::CallInConst))
            }
            (false, true) => add(ChangeKind::RestrictionRemoved, "it is now `const`", None),
            _ => {}
        }
        let mutability = pair.old.static_mutability(analysis)?;
        if mutability != pair.new.static_mutability(analysis)? {
            let message = if mutability == Some(Mutability::Mut) {
                "it is no longer mutable"
            } else {
                "it is now mutable"
            };
            add(ChangeKind::MutabilityChanged, message, Some(Usage::Value));
        }
        match (pair.old.signature(analysis)?, pair.new.signature(analysis)?) {
            (Some(old), Some(new)) => {
                if (old_kind, new_kind) == (ItemKind::Method, ItemKind::Function) {
                    add(
                        ChangeKind::ReceiverChanged,
                        "it no longer takes `self`",
                        Some(Usage::MethodCall),
                    );
                }
                findings.extend(compare_calling_conventions(&old, &new));
                findings.extend(self.compare_target_features(pair)?);
                if old.inputs.len() != new.inputs.len() {
                    return Ok(findings);
                }
            }
            (None, None) => {}
            _ => {
                let message = "it changed between a function and a constant";
                return Ok(vec![
                    Finding::new(ChangeKind::ItemKindChanged, message).with_usage(Usage::Value),
                ]);
            }
        }
        let mut type_changes = self.check_substitutable(pair, Role::Caller)?;
        if type_changes.is_empty() && mutability == Some(Mutability::Mut) {
            // Code that writes the static supplies a value of the old type.
            let reverse = self.check_substitutable(pair, Role::Implementor)?.into_iter();
            type_changes.extend(reverse.map(|it| Finding {
                kind: ChangeKind::TypeChanged,
                ..it.with_usage(Usage::Value)
            }));
        }
        if type_changes.is_empty() && old_kind == ItemKind::Const && pair.old.has_body(analysis)? {
            findings.extend(self.compare_pattern_use(pair)?);
        }
        findings.extend(type_changes);
        Ok(findings)
    }

    fn compare_pattern_use(&mut self, constant: &Pair) -> QueryResult<Option<Finding>> {
        let analysis = self.analysis;
        let find_adt = |item: Item| -> QueryResult<Option<Item>> {
            let adt = item.ty(analysis)?.map(|ty| as_adt(analysis, ty)).transpose()?.flatten();
            Ok(adt.filter(|(_, args)| args.is_empty()).map(|(adt, _)| adt))
        };
        let Some((old, new)) = find_adt(constant.old)?.zip(find_adt(constant.new)?) else {
            return Ok(None);
        };
        let partial_eq = self.known.partial_eq;
        let is_lost =
            old != new && !self.derives(new, partial_eq)? && self.derives(old, partial_eq)?;
        let message = format!("`{}` no longer derives `PartialEq`", old.name(analysis)?);
        let finding = Finding::new(ChangeKind::StructuralEqualityRemoved, message);
        Ok(is_lost.then(|| finding.with_usage(Usage::Pattern)))
    }

    /// Compares the functions and statics that the crate exports as symbols, public or not.
    pub(super) fn compare_link_names(&mut self) -> QueryResult<()> {
        let analysis = self.analysis;
        let list_symbols = |krate: stable_api::Crate| -> QueryResult<Vec<(String, Item)>> {
            let mut symbols = Vec::new();
            for item in krate.items(analysis)? {
                if !item.is_foreign(analysis)? {
                    symbols.extend(item.link_name(analysis)?.map(|name| (name, item)));
                }
            }
            Ok(symbols)
        };
        let old_symbols = list_symbols(self.old.krate)?;
        if old_symbols.is_empty() {
            return Ok(());
        }
        let new_symbols: HashMap<_, _> = list_symbols(self.new.krate)?.into_iter().collect();
        for (name, old) in old_symbols {
            let path = self.describe_path(old)?;
            let Some(&new) = new_symbols.get(&name) else {
                let finding = Finding::new(
                    ChangeKind::LinkNameChanged,
                    format!("the symbol `{name}` is no longer exported"),
                );
                self.report(Subject { path: &path, old: Some(old), new: None }, finding)?;
                continue;
            };
            let counterpart = self.counterparts.items.get(&old).copied().flatten();
            if counterpart.is_some_and(|counterpart| counterpart != new) {
                let message = format!("the symbol `{name}` now belongs to another item");
                let subject = Subject { path: &path, old: Some(old), new: counterpart };
                self.report(subject, Finding::new(ChangeKind::LinkNameChanged, message))?;
            } else if counterpart.is_none() {
                // Foreign callers see neither constness nor safety.
                let pair = Pair { old, new, path };
                for finding in self.list_value_changes(&pair)? {
                    if !matches!(
                        finding.kind,
                        ChangeKind::ConstRemoved
                            | ChangeKind::UnsafeAdded
                            | ChangeKind::RestrictionRemoved
                            | ChangeKind::ReceiverChanged
                    ) {
                        self.report(&pair, Finding { usage: None, ..finding })?;
                    }
                }
            }
        }
        Ok(())
    }
}

fn compare_calling_conventions(old: &Signature, new: &Signature) -> Vec<Finding> {
    let mut findings = Vec::new();
    if old.abi != new.abi {
        findings.push(Finding::new(
            ChangeKind::AbiChanged,
            format!("the ABI changed from {:?} to {:?}", old.abi, new.abi),
        ));
    }
    if old.is_variadic != new.is_variadic {
        let message =
            if new.is_variadic { "it is now variadic" } else { "it is no longer variadic" };
        findings.push(Finding::new(ChangeKind::AbiChanged, message));
    }
    if old.inputs.len() != new.inputs.len() {
        let message = format!(
            "the number of parameters changed from {} to {}",
            old.inputs.len(),
            new.inputs.len()
        );
        findings.push(Finding::new(ChangeKind::ParameterCountChanged, message));
    }
    findings.into_iter().map(|finding| finding.with_usage(Usage::Value)).collect()
}
