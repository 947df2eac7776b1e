//! Determines which generic parameters of a type its drop glue may access.

use core_ir::{Db, DefId, GenericArg, LangItem, Ty, TyKind, TypeFlags, Walk};
use rustc_hash::FxHashSet;

use crate::Solver;

/// The most distinct types that are visited. Only a type that grows as it recurses reaches this.
const MAX_DROPPED_TYPES: usize = 1 << 12;

impl Solver {
    /// For each parameter of the ADT `def`, whether a reference in its argument must be live when a
    /// value is dropped. `None` if the type has no drop glue for any arguments.
    pub fn find_params_accessed_by_drop(&mut self, db: &Db, def: DefId) -> Option<Vec<bool>> {
        let mut is_accessed = vec![false; db[def].generics.count()];
        let mut mark_params = |arg: GenericArg| {
            db.walk(arg, TypeFlags::PARAM, |arg, _| {
                if let Some(param) = db.as_param(arg) {
                    is_accessed[param.index as usize] = true;
                }
                Walk::Descend
            })
        };
        let (env, mut has_drop_glue) = (self.param_env_of(db, def), false);
        // The flag is set for a type that is owned only through a `PhantomData`.
        let (mut pending, mut visited) = (vec![(db.type_of(def)?, false)], FxHashSet::default());
        while let Some((ty, is_phantom)) = pending.pop()
            && visited.len() < MAX_DROPPED_TYPES
        {
            if !visited.insert((ty, is_phantom)) {
                continue;
            }
            let mut push_owned = |ty| pending.push((ty, is_phantom));
            match db[ty] {
                TyKind::Array(element, _) | TyKind::Slice(element) => push_owned(element),
                TyKind::Tuple(fields) => db[fields].iter().copied().for_each(push_owned),
                TyKind::Alias(_) => push_owned(self.normalize_fully(db, env, ty).unwrap_or(ty)),
                TyKind::Param(_) => has_drop_glue |= !is_phantom,
                TyKind::Dyn(..) | TyKind::Rigid(_) => {
                    has_drop_glue |= !is_phantom;
                    mark_params(ty.into());
                }
                TyKind::Adt(adt, args) => match db[adt].lang_item {
                    Some(LangItem::ManuallyDrop) => {}
                    Some(LangItem::PhantomData) => pending.push((db[args][0].expect_ty(), true)),
                    _ => {
                        if let Some(accessed) = self.select_destructor_args(db, ty) {
                            has_drop_glue |= !is_phantom;
                            accessed.into_iter().for_each(&mut mark_params);
                        }
                        let fields = db[adt].as_adt().into_iter().flat_map(|adt| adt.fields());
                        fields.for_each(|field| push_owned(db.instantiate(field.ty, &db[args])));
                    }
                },
                _ => {}
            }
        }
        has_drop_glue.then_some(is_accessed)
    }

    /// The arguments of the ADT `ty` that its `Drop` impl does not declare `#[may_dangle]`. `None`
    /// if it has no such impl.
    pub fn select_destructor_args(&mut self, db: &Db, ty: Ty) -> Option<Vec<GenericArg>> {
        let (TyKind::Adt(def, args), drop_trait) = (db[ty], db.lang_item(LangItem::Drop)?) else {
            return None;
        };
        let mut selected = None;
        let erased = db.erase_regions(ty).into();
        self.impls(db, Some(drop_trait)).for_each_candidate(db, &[erased], |impl_def| {
            if let Some(TyKind::Adt(impl_adt, impl_args)) = db.type_of(impl_def).map(|ty| db[ty])
                && impl_adt == def
            {
                let strict = db[impl_def].generics.own_params().filter(|it| !it.1.may_dangle);
                let positions = strict.filter_map(|(index, param)| {
                    db[impl_args].iter().position(|&arg| arg == param.to_arg(db, index))
                });
                selected = Some(positions.map(|position| db[args][position]).collect());
            }
        });
        selected
    }
}
