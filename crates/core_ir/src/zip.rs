//! Compares the constructors of two types and pairs up their arguments.
//!
//! Unification, subtyping, impl header matching and fast rejection all recurse through this one
//! step, so they agree on which constructors are equal. Each handles parameters, variables, aliases
//! and unknown types before calling it: here those are constructors without arguments.

use crate::{Db, GenericArg, TyKind};

/// The result of [`Db::zip_types`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[must_use]
pub enum Zipped<E> {
    /// The constructors are equal, and this is the result of relating their arguments.
    Related(Result<(), E>),
    /// Both are function pointers or both are trait objects. Their contents are under binders,
    /// which the caller has to instantiate, so nothing was compared.
    Binders,
    /// The constructors differ.
    Different,
}

impl Db {
    /// If `a` and `b` have the same constructor, calls `relate(index, a_arg, b_arg)` on each pair
    /// of their arguments until one fails. The arguments of a reference are its region and its
    /// pointee, and those of an array are its element type and its length.
    #[inline(always)]
    pub fn zip_types<E>(
        &self,
        a: TyKind,
        b: TyKind,
        mut relate: impl FnMut(usize, GenericArg, GenericArg) -> Result<(), E>,
    ) -> Zipped<E> {
        use TyKind::*;
        Zipped::Related(match (a, b) {
            (Adt(a, a_args), Adt(b, b_args)) | (FnDef(a, a_args), FnDef(b, b_args)) if a == b => {
                zip_lists(&self[a_args], &self[b_args], relate)
            }
            (Closure(a, a_args), Closure(b, b_args))
            | (Coroutine(a, a_args), Coroutine(b, b_args))
                if a == b =>
            {
                zip_lists(&self[a_args], &self[b_args], relate)
            }
            (Rigid(a), Rigid(b)) if a.def == b.def => {
                zip_lists(&self[a.args], &self[b.args], relate)
            }
            (Tuple(a), Tuple(b)) if self[a].len() == self[b].len() => {
                zip_lists(&self[a], &self[b], relate)
            }
            (Ref(a_region, a, a_mut), Ref(b_region, b, b_mut)) if a_mut == b_mut => {
                relate(0, a_region.into(), b_region.into())
                    .and_then(|()| relate(1, a.into(), b.into()))
            }
            (RawPtr(a, a_mut), RawPtr(b, b_mut)) if a_mut == b_mut => relate(0, a.into(), b.into()),
            (Slice(a), Slice(b)) | (Pattern(a), Pattern(b)) => relate(0, a.into(), b.into()),
            (Array(a, a_length), Array(b, b_length)) => relate(0, a.into(), b.into())
                .and_then(|()| relate(1, a_length.into(), b_length.into())),
            (FnPtr(_), FnPtr(_)) | (Dyn(..), Dyn(..)) => return Zipped::Binders,
            _ if a == b => Ok(()),
            _ => return Zipped::Different,
        })
    }

    /// Whether `a` and `b` have the same constructor and every pair of their arguments satisfies
    /// `predicate`. `None` for [`Zipped::Binders`].
    #[inline(always)]
    pub fn match_types(
        &self,
        a: TyKind,
        b: TyKind,
        mut predicate: impl FnMut(GenericArg, GenericArg) -> bool,
    ) -> Option<bool> {
        match self.zip_types(a, b, |_, a, b| if predicate(a, b) { Ok(()) } else { Err(()) }) {
            Zipped::Related(result) => Some(result.is_ok()),
            Zipped::Binders => None,
            Zipped::Different => Some(false),
        }
    }
}

#[inline(always)]
fn zip_lists<T: Copy + Into<GenericArg>, E>(
    a: &[T],
    b: &[T],
    mut relate: impl FnMut(usize, GenericArg, GenericArg) -> Result<(), E>,
) -> Result<(), E> {
    a.iter().zip(b).enumerate().try_for_each(|(index, (&a, &b))| relate(index, a.into(), b.into()))
}
