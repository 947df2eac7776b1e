//! Checks that the two types of a `transmute` have the same size (E0512, E0591).

use core_check::{Callee, Node, TypeckResults};
use core_ir::body::Body;
use core_ir::{
    AdtKind, Db, Diagnostic, GenericArgs, ItemFlags, Representation, Span, Ty, TyKind, Variant,
    ensure_sufficient_stack,
};

use crate::{TyCtxt, TypeError};

/// The maximum nesting depth of the wrappers around a generic pointer.
const MAX_DEPTH: u32 = 128;

/// What is known of the size of a type that may be generic.
#[derive(Clone, Copy)]
enum SizeSkeleton {
    Known {
        size: u64,
        is_1zst: bool,
    },
    /// A pointer, or a wrapper of one, whose metadata is that of the generic type `tail`.
    Pointer {
        tail: Ty,
        is_non_null: bool,
    },
}

impl TyCtxt<'_> {
    /// The errors for the uses of `mem::transmute` in `body`.
    pub fn check_transmutes(&mut self, body: &Body, results: &TypeckResults) -> Vec<Diagnostic> {
        let db = self.db;
        let check = |(&node, &Callee { def, args }): (&Node, &Callee)| {
            let is_transmute =
                db[def].flags.contains(ItemFlags::INTRINSIC) && &db[db[def].name] == "transmute";
            let &[from, to] = &db[args] else { return None };
            is_transmute
                .then(|| self.check_transmute([from.as_ty()?, to.as_ty()?], node.span(body)))?
        };
        results.callees.iter().filter_map(check).collect()
    }

    fn check_transmute(&mut self, types: [Ty; 2], span: Span) -> Option<Diagnostic> {
        let db = self.db;
        let [from, to] = types.map(|ty| self.normalize(ty));
        if types[0] == types[1] || from.is_ok() && from == to {
            return None;
        }
        let skeletons = [from, to].map(|ty| self.compute_skeleton(ty?, 0));
        let code = match skeletons {
            [Err(TypeError::Unknown(reason)), _] | [_, Err(TypeError::Unknown(reason))] => {
                return Some(Diagnostic::unchecked(&db[reason], span));
            }
            [Err(TypeError::ReferencesError), _] | [_, Err(TypeError::ReferencesError)] => {
                return None;
            }
            [Ok(a), Ok(b)] if a.has_same_size(b) => return None,
            [Ok(_), Ok(SizeSkeleton::Known { size, .. })]
                if size * 8 == db.target().pointer_bits().into()
                    && is_function_item(db, from.ok()?) =>
            {
                "E0591"
            }
            _ => "E0512",
        };
        let [from, to] = [0, 1].map(|index| {
            let size = match skeletons[index] {
                Ok(SizeSkeleton::Known { size, .. }) => format!("{} bits", u128::from(size) * 8),
                Ok(SizeSkeleton::Pointer { tail, .. }) => {
                    format!("a pointer to `{}`", db.print_short(tail))
                }
                Err(error) => error.reason(db),
            };
            format!("`{}` ({size})", db.print_short(types[index]))
        });
        Some(Diagnostic::new(code, format!("cannot transmute from {from} to {to}"), span))
    }

    fn compute_skeleton(&mut self, ty: Ty, depth: u32) -> Result<SizeSkeleton, TypeError> {
        match self.layout_of(ty) {
            Ok(layout) => {
                return Ok(SizeSkeleton::Known {
                    size: layout.size.bytes(),
                    is_1zst: layout.is_1zst(),
                });
            }
            Err(TypeError::TooGeneric) if depth < MAX_DEPTH => {}
            Err(error) => return Err(error),
        }
        ensure_sufficient_stack(|| match self.db[ty] {
            kind @ (TyKind::Ref(_, pointee, _) | TyKind::RawPtr(pointee, _)) => {
                let tail = self.struct_tail_of(pointee)?;
                Ok(SizeSkeleton::Pointer { tail, is_non_null: matches!(kind, TyKind::Ref(..)) })
            }
            // The only pattern of a pointer excludes null.
            TyKind::Pattern(base) => Ok(match self.compute_skeleton(base, depth + 1)? {
                SizeSkeleton::Pointer { tail, .. } => {
                    SizeSkeleton::Pointer { tail, is_non_null: true }
                }
                known => known,
            }),
            TyKind::Adt(def, args) => self.compute_adt_skeleton(def, args, depth + 1),
            _ => Err(TypeError::TooGeneric),
        })
    }

    /// A generic ADT has a skeleton if it wraps one pointer, or is an `Option` of a non-null one.
    fn compute_adt_skeleton(
        &mut self,
        def: core_ir::DefId,
        args: GenericArgs,
        depth: u32,
    ) -> Result<SizeSkeleton, TypeError> {
        let item = &self.db[def];
        let adt = item.as_adt().ok_or(TypeError::ReferencesError)?;
        let Representation { align, pack, is_simd, niche_count, .. } = adt.representation;
        let has_plain_layout = (align, pack, is_simd, adt.repr_int) == (None, None, false, None)
            && (adt.kind == AdtKind::Struct
                || adt.kind == AdtKind::Enum && !item.flags.contains(ItemFlags::REPR_C));
        let variants = adt.variants.iter().filter(|_| has_plain_layout);
        let pointers: Result<Vec<_>, _> =
            variants.map(|it| self.find_sole_pointer(it, args, depth)).collect();
        match pointers?[..] {
            [Some((tail, is_non_null))] => Ok(SizeSkeleton::Pointer {
                tail,
                is_non_null: is_non_null || niche_count.is_some(),
            }),
            [Some((tail, true)), None] | [None, Some((tail, true))] => {
                Ok(SizeSkeleton::Pointer { tail, is_non_null: false })
            }
            _ => Err(TypeError::TooGeneric),
        }
    }

    /// The tail of the generic pointer among the fields of `variant`, and whether it is non-null.
    /// Fails unless all other fields are zero-sized with an alignment of 1.
    fn find_sole_pointer(
        &mut self,
        variant: &Variant,
        args: GenericArgs,
        depth: u32,
    ) -> Result<Option<(Ty, bool)>, TypeError> {
        variant.fields.iter().try_fold(None, |pointer, field| {
            let ty = self.instantiate(field.ty, args)?;
            match (self.compute_skeleton(ty, depth)?, pointer) {
                (SizeSkeleton::Known { is_1zst: true, .. }, _) => Ok(pointer),
                (SizeSkeleton::Pointer { tail, is_non_null }, None) => {
                    Ok(Some((tail, is_non_null)))
                }
                _ => Err(TypeError::TooGeneric),
            }
        })
    }
}

impl SizeSkeleton {
    fn has_same_size(self, other: Self) -> bool {
        match (self, other) {
            (Self::Known { size: a, .. }, Self::Known { size: b, .. }) => a == b,
            (Self::Pointer { tail: a, .. }, Self::Pointer { tail: b, .. }) => a == b,
            _ => false,
        }
    }
}

/// Whether `ty` is a function item, or an `Option` of one.
fn is_function_item(db: &Db, ty: Ty) -> bool {
    match db[ty] {
        TyKind::Adt(def, args) if db[def].lang_item == Some(core_ir::LangItem::Option) => {
            matches!(db[db[args][0].expect_ty()], TyKind::FnDef(..))
        }
        kind => matches!(kind, TyKind::FnDef(..)),
    }
}
