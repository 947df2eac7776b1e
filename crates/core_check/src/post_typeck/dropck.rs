//! Drop-check overflow (E0320): types that own an infinite sequence of growing types.

use core_ir::body::{Body, ExprKind};
use core_ir::{CrateId, Db, Diagnostic, GenericArg, LangItem, Ty, TyKind, TypeFlags, TypeFoldable};
use rustc_hash::FxHashSet;

use crate::body::TypeckResults;

/// A type is assumed to be finite if this many of its components show no overflow.
const MAX_VISITED_TYPES: usize = 1 << 14;

/// Memoizes whether the crate defines such a type. Very few crates do.
#[derive(Default)]
pub(crate) struct DropckCache(Option<bool>);

impl DropckCache {
    pub(super) fn can_overflow(&mut self, db: &Db, krate: CrateId) -> bool {
        *self.0.get_or_insert_with(|| {
            let generic = db
                .defs_of(krate)
                .filter(|&def| db[def].as_adt().is_some() && db[def].generics.count() > 0);
            generic
                .filter_map(|def| db.type_of(def))
                .any(|ty| has_drop_overflow(db, krate, ty, TypeFlags::TY_PARAM))
        })
    }
}

/// Returns an error for the first local or temporary of `body` whose type overflows the drop check.
pub(super) fn find_overflow(
    db: &Db,
    body: &Body,
    typeck_results: &TypeckResults,
) -> Option<Diagnostic> {
    let krate = body.owner.krate();
    let mut seen = FxHashSet::default();
    let temporaries = (typeck_results.expr_types.iter().zip(&body.exprs))
        .filter(|(_, expr)| {
            matches!(
                expr.kind,
                ExprKind::Call { .. } | ExprKind::MethodCall { .. } | ExprKind::Struct(_)
            )
        })
        .map(|(ty, expr)| (ty, expr.span));
    let locals = typeck_results.local_types.iter().zip(body.locals.iter().map(|it| it.span));
    let (&ty, span) = locals.chain(temporaries).find(|&(&ty, _)| {
        seen.insert(ty) && has_drop_overflow(db, krate, ty, TypeFlags::empty())
    })?;
    let message = format!("overflow while adding drop-check rules for `{}`", db.print_short(ty));
    Some(Diagnostic::new("E0320", message, span))
}

/// Whether `ty` owns growing generic types of `krate` to a depth beyond the recursion limit. Only
/// components that have `flags` are followed.
fn has_drop_overflow(db: &Db, krate: CrateId, ty: Ty, flags: TypeFlags) -> bool {
    let is_local = |arg: GenericArg| matches!(arg.as_ty().map(|ty| db[ty]), Some(TyKind::Adt(def, _)) if def.krate() == krate);
    // Each entry counts how often its path has reached a type of `krate` that is larger than all
    // before it.
    let (mut pending, mut seen) = (vec![(ty, 0, 0)], FxHashSet::default());
    while let Some((ty, mut largest, mut growth_count)) =
        pending.pop().filter(|_| seen.len() < MAX_VISITED_TYPES)
    {
        if !(flags.is_empty() || ty.has_flags(db, flags))
            || !seen.insert(ty)
            || !db.any(ty, flags, is_local)
        {
            continue;
        }
        let size = ty.type_info(db).size;
        // The size saturates, so a very large type counts as growing.
        if is_local(ty.into())
            && (size > largest || size > core_ir::LARGE_TYPE_SIZE && size == largest)
        {
            (largest, growth_count) = (size, growth_count + 1);
        }
        if growth_count > db[krate].recursion_limit {
            return true;
        }
        let mut push_owned = |component| pending.push((component, largest, growth_count));
        match db[ty] {
            TyKind::Adt(def, args) => match db[def].lang_item {
                Some(LangItem::ManuallyDrop) => {}
                Some(LangItem::PhantomData) => push_owned(db[args][0].expect_ty()),
                _ => {
                    let fields = db[def].as_adt().into_iter().flat_map(|adt| adt.fields());
                    fields.for_each(|field| push_owned(db.instantiate(field.ty, &db[args])));
                }
            },
            TyKind::Tuple(fields) => db[fields].iter().copied().for_each(push_owned),
            TyKind::Array(element, _) | TyKind::Slice(element) => push_owned(element),
            _ => {}
        }
    }
    false
}
