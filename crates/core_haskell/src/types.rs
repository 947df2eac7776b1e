//! The encoding of Haskell types as IR types.
//!
//! A list is a slice, a data type is an enum, and the arrow is an enum with two parameters. A
//! variable that is bound by a signature or generalized is a parameter. A constraint is a trait
//! reference.

use std::ops::Range;

use core_ir::{
    CrateId, Db, DefId, GenericArg, IntTy, Param, Symbol, TraitRef, Ty, TyKind, TypeFlags,
    TypeFoldable,
};

pub(crate) const INT: Ty = Ty::int(IntTy::I64);

/// The first definition after the root, in the first crate of every environment.
pub(crate) const ARROW: DefId = DefId::new(CrateId::from_index(0), 1);

/// `forall params. context => ty`
#[derive(Clone)]
pub(crate) struct Scheme {
    /// The indices of the quantified parameters. Any other parameter belongs to an enclosing
    /// signature.
    pub params: Range<u32>,
    pub context: Vec<TraitRef>,
    pub ty: Ty,
}

impl Scheme {
    pub(crate) fn monomorphic(ty: Ty) -> Self {
        Self { params: 0..0, context: Vec::new(), ty }
    }

    /// The constrained type of each constraint in `context`.
    pub(crate) fn constrained_types(&self, db: &Db) -> Vec<Ty> {
        self.context.iter().map(|constraint| constraint.self_ty(db)).collect()
    }
}

/// A type constructor, which alone selects an instance.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum TyCon {
    Scalar(Ty),
    List,
    Tuple(usize),
    Data(DefId),
}

/// The constructor of `ty` and its arguments, unless it is a variable.
pub(crate) fn split_ty_con(db: &Db, ty: Ty) -> Option<(TyCon, Vec<Ty>)> {
    Some(match db[ty] {
        TyKind::Infer(..) | TyKind::Param(_) => return None,
        TyKind::Slice(element) => (TyCon::List, vec![element]),
        TyKind::Tuple(parts) => (TyCon::Tuple(db[parts].len()), db[parts].to_vec()),
        TyKind::Adt(def, args) => {
            (TyCon::Data(def), db[args].iter().map(|it| it.expect_ty()).collect())
        }
        _ => (TyCon::Scalar(ty), Vec::new()),
    })
}

pub(crate) fn make_data_type(db: &Db, def: DefId, args: &[Ty]) -> Ty {
    db.ty(TyKind::Adt(def, db.list(args).into()))
}

pub(crate) fn make_function_type(db: &Db, arguments: &[Ty], result: Ty) -> Ty {
    arguments
        .iter()
        .rfold(result, |result, &argument| make_data_type(db, ARROW, &[argument, result]))
}

pub(crate) fn as_function(db: &Db, ty: Ty) -> Option<(Ty, Ty)> {
    let TyKind::Adt(ARROW, args) = db[ty] else { return None };
    Some((db[args][0].expect_ty(), db[args][1].expect_ty()))
}

pub(crate) fn make_list_type(db: &Db, element: Ty) -> Ty {
    db.ty(TyKind::Slice(element))
}

pub(crate) fn make_param(db: &Db, index: u32, name: Symbol) -> Ty {
    db.ty(TyKind::Param(Param { index, name }))
}

pub(crate) fn as_param(db: &Db, arg: GenericArg) -> Option<Param> {
    let TyKind::Param(param) = db[arg.as_ty()?] else { return None };
    Some(param)
}

/// Whether the type parameter `param` occurs in `ty`.
pub(crate) fn contains_param(db: &Db, ty: Ty, param: Ty) -> bool {
    db.any(ty, TypeFlags::TY_PARAM, |arg| arg == param.into())
}

/// Substitutes `args` for the parameters in `value`.
pub(crate) fn substitute<T: TypeFoldable>(db: &Db, value: T, args: &[Ty]) -> T {
    db.instantiate(value, &args.iter().map(|&arg| arg.into()).collect::<Vec<_>>())
}
