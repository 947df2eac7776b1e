//! Requires all fields but one of a `#[repr(transparent)]` type to have no effect on its layout.

use core_ir::{Adt, Db, DefId, Diagnostic, ItemFlags, Ty, TyKind, Visibility};
use rustc_hash::FxHashSet;

use crate::{TyCtxt, TypeError};

impl TyCtxt<'_> {
    /// Checks the item `def`, if it is a transparent type. This replaces the environment with that
    /// of `def`.
    pub fn check_transparent(&mut self, def: DefId) -> Option<Diagnostic> {
        let (db, item) = (self.db, &self.db[def]);
        let adt = item.as_adt().filter(|_| item.flags.contains(ItemFlags::TRANSPARENT))?;
        let [variant] = &adt.variants[..] else { return None };
        if variant.fields.len() < 2 {
            return None;
        }
        self.param_env = self.solver.param_env_of(db, def);
        let count = variant.fields.iter().filter(|it| !self.is_trivial_field(it.ty, def)).count();
        (count > 1).then(|| {
            let message = format!(
                "a transparent type can have one field that may have a size or an alignment, but \
                 `{}` has {count}",
                &db[item.name]
            );
            Diagnostic::new("E0690", message, item.span)
        })
    }

    /// Whether `ty`, a field of `owner`, has size 0 and alignment 1, and is guaranteed to keep them.
    fn is_trivial_field(&mut self, ty: Ty, owner: DefId) -> bool {
        let db = self.db;
        let mut pending = match self.layout_of(ty) {
            Ok(layout) if layout.is_1zst() => vec![layout.ty],
            Ok(_) | Err(TypeError::TooGeneric | TypeError::SizeOverflow(_)) => return false,
            Err(_) => return true,
        };
        if !db.release().requires_guaranteed_zero_size_in_transparent() {
            return true;
        }
        let mut visited = FxHashSet::default();
        while let Some(ty) = pending.pop() {
            match db[ty] {
                _ if !visited.insert(ty) => {}
                TyKind::Tuple(fields) => pending.extend(&db[fields]),
                TyKind::Array(element, _) => pending.push(element),
                TyKind::Adt(def, args) if let Some(adt) = db[def].as_adt() => {
                    let is_foreign = def.krate() != owner.krate();
                    if db[def].flags.contains(ItemFlags::REPR_C)
                        || is_foreign && may_gain_fields(db, def, adt)
                    {
                        return false;
                    }
                    pending.extend(adt.fields().flat_map(|it| self.instantiate(it.ty, args)));
                }
                _ => {}
            }
        }
        true
    }
}

/// Whether a later version of the crate of `def` may change its fields.
fn may_gain_fields(db: &Db, def: DefId, adt: &Adt) -> bool {
    let is_non_exhaustive = |def: DefId| db[def].flags.contains(ItemFlags::NON_EXHAUSTIVE);
    // The standard library guarantees the layout of transparent wrappers such as `Cell`.
    let is_guaranteed = db[def].flags.contains(ItemFlags::TRANSPARENT)
        && db[def.krate()].has_feature(db, "staged_api");
    !is_guaranteed
        && (is_non_exhaustive(def)
            || adt.variants.iter().any(|variant| is_non_exhaustive(variant.def))
            || adt.fields().any(|field| field.visibility != Visibility::Public))
}
