//! Checks that each use of a const parameter expects a constant of that parameter's type.

use core_ir::{
    Db, DefId, Diagnostic, GenericArg, GenericArgs, GenericParamKind, Predicate, Span, Ty, TyKind,
    TypeFlags, TypeFoldable, Walk,
};

/// The const parameters in scope in an item, with their types. Most items have none.
pub struct ConstParams(Vec<(GenericArg, Ty)>);

impl ConstParams {
    pub fn in_scope(db: &Db, def: DefId) -> Self {
        let typed_params = db.all_params_of(def).filter_map(|(index, param)| match param.kind {
            GenericParamKind::Const { ty, .. } => Some((param.to_arg(db, index), ty)),
            _ => None,
        });
        Self(typed_params.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns an error for the first mistyped const argument in the types in `value`.
    pub fn check_uses_in(
        &self,
        db: &Db,
        value: impl TypeFoldable,
        span: Span,
    ) -> Option<Diagnostic> {
        if self.is_empty() {
            return None;
        }
        let mut error = None;
        db.walk(value, TypeFlags::TY_PARAM, |arg, _| {
            let check_bound = |bound: &Predicate| {
                bound.as_trait(db).and_then(|it| self.check_args(db, it.def, it.args, span))
            };
            error = error.take().or_else(|| match db[arg.as_ty()?] {
                TyKind::Array(_, length) => {
                    self.check_arg_has_type(db, length.into(), Ty::USIZE, span)
                }
                TyKind::Adt(def, args) => self.check_args(db, def, args, span),
                TyKind::Alias(it) | TyKind::Rigid(it) => self.check_args(db, it.def, it.args, span),
                TyKind::Dyn(bounds, _)
                    if db.release().checks_const_arguments_in_aliases_and_objects() =>
                {
                    db[bounds].iter().find_map(check_bound)
                }
                _ => None,
            });
            Walk::Descend
        });
        error
    }

    /// Returns an error for the first mistyped const parameter among `args`, the arguments of
    /// `def`.
    pub fn check_args(
        &self,
        db: &Db,
        def: DefId,
        args: GenericArgs,
        span: Span,
    ) -> Option<Diagnostic> {
        if self.is_empty() {
            return None;
        }
        db.all_params_of(def).zip(&db[args]).find_map(|((_, param), &arg)| match param.kind {
            GenericParamKind::Const { ty, .. } => self.check_arg_has_type(db, arg, ty, span),
            _ => None,
        })
    }

    pub(crate) fn check_arg_has_type(
        &self,
        db: &Db,
        arg: GenericArg,
        expected: Ty,
        span: Span,
    ) -> Option<Diagnostic> {
        let &(_, actual) = self.0.iter().find(|&&(param, _)| param == arg)?;
        let is_comparable = !(actual, expected)
            .has_flags(db, TypeFlags::ALIAS | TypeFlags::UNKNOWN | TypeFlags::FREE_REGION);
        (actual != expected && is_comparable).then(|| {
            let (name, expected) = (db.print_short(arg), db.print_short(expected));
            Diagnostic::without_code(
                format!("the constant `{name}` is not of type `{expected}`"),
                span,
            )
        })
    }
}
