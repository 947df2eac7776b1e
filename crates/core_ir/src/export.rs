//! Computes the shortest public path of each item, taking re-exports into account.

use std::collections::VecDeque;

use crate::{BindingTarget, CrateId, Db, DefId, Item, ItemFlags, Symbol, Visibility};

/// A public binding of an item in a publicly reachable module.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Export {
    pub module: DefId,
    pub name: Symbol,
}

/// For each of `items`, the last segment of its shortest public path, found by breadth-first
/// search. A path that renames the item, or goes through a prelude or a `#[doc(hidden)]` module, is
/// used only if there is no other.
pub(crate) fn compute_shortest_paths(
    db: &Db,
    krate: CrateId,
    items: &[Item],
) -> Box<[Option<Export>]> {
    let mut exports = vec![None; items.len()];
    let mut preferred = VecDeque::new();
    let mut fallback = VecDeque::new();
    let mut next_module = Some(krate.root());
    loop {
        if let Some(module) = next_module
            && let Some(module_data) = items.get(module.index()).and_then(Item::as_module)
        {
            for (&(name, _), binding) in &module_data.bindings {
                let (BindingTarget::Def(def), Visibility::Public) =
                    (binding.target, binding.visibility)
                else {
                    continue;
                };
                if def.krate() == krate && def != krate.root() {
                    let item = &items[def.index()];
                    let is_fallback = item.flags.contains(ItemFlags::HIDDEN)
                        || item.name != name
                        || &db[name] == "prelude";
                    let queue = if is_fallback { &mut fallback } else { &mut preferred };
                    queue.push_back((def, Export { module, name }));
                }
            }
        }
        let Some((def, export)) = preferred.pop_front().or_else(|| fallback.pop_front()) else {
            return exports.into();
        };
        next_module = exports[def.index()].is_none().then_some(def);
        exports[def.index()].get_or_insert(export);
    }
}
