//! Lowers types, dispatching on their kind.

use core_ir::{
    InferVarKind, Mutability, Span, Symbol, Ty, TyKind, TypeFlags, TypeFoldable,
    ensure_sufficient_stack,
};
use smallvec::SmallVec;

use crate::lowerer::{Lowerer, LoweringContext};
use core_resolve::Purpose;
use core_syntax::unstable_syntax_error;
use core_syntax::{Entry, ast};

impl Lowerer<'_> {
    pub(crate) fn lower_ty(&mut self, lower_ty: ast::Type<'_>) -> Ty {
        let lowered = ensure_sufficient_stack(|| self.try_lower_ty(lower_ty))
            .unwrap_or_else(|reason| self.unknown(reason));
        if let Some(user_types) = &mut self.user_types
            && !lowered.has_flags(self.db, TypeFlags::PLACEHOLDER)
        {
            user_types.push((lowered, lower_ty.span()));
        }
        lowered
    }

    /// Lowers a type that is `None` only after a syntax error.
    pub(crate) fn lower_ty_opt(&mut self, ty: Option<ast::Type<'_>>) -> Ty {
        match ty {
            Some(ty) => self.lower_ty(ty),
            None => self.unknown(self.syntax_error_reason()),
        }
    }

    /// Lowers `ty`, or creates an inference variable if it is `None`.
    pub(crate) fn lower_ty_or_infer(&mut self, ty: Option<ast::Type<'_>>, span: Span) -> Ty {
        match ty {
            Some(ty) => self.lower_ty(ty),
            None => self
                .next_infer_var(span, |db, var| db.ty(TyKind::Infer(var, InferVarKind::General))),
        }
    }

    /// Reports E0121 unless the context allows `_`.
    pub(crate) fn check_infer_allowed(&mut self, span: Span) -> Result<(), Symbol> {
        if self.context.allows_infer {
            return Ok(());
        }
        Err(self.report_error("E0121", "the placeholder `_` is not allowed in a signature", span))
    }

    fn try_lower_ty(&mut self, ty: ast::Type<'_>) -> Result<Ty, Symbol> {
        let kind = match ty {
            ast::Type::Path(ty) => {
                let path = ty.path().ok_or_else(|| self.syntax_error_reason())?;
                return if self.is_return_type(path) || self.is_function_path(path) {
                    self.lower_function_path(path)
                } else {
                    self.lower_path_ty(path)
                };
            }
            ast::Type::Ref(ty) => {
                let region = self.lower_reference_lifetime(ty.lifetime(), ty.span());
                let context = LoweringContext { object_lifetime: Some(region), ..self.context };
                let referent = self.with_context(context, |this| this.lower_ty_opt(ty.ty()));
                TyKind::Ref(region, referent, lower_mutability(ty.is_mut()))
            }
            ast::Type::Ptr(ty) => {
                TyKind::RawPtr(self.lower_ty_opt(ty.ty()), lower_mutability(ty.is_mut()))
            }
            ast::Type::Tuple(ty) => {
                let fields: SmallVec<Ty, 8> =
                    ty.fields().map(|field| self.lower_ty(field)).collect();
                return Ok(self.db.tuple(&fields));
            }
            ast::Type::Array(ty) => TyKind::Array(
                self.lower_ty_opt(ty.ty()),
                self.lower_const_arg(ty.length(), Ty::USIZE),
            ),
            ast::Type::Slice(ty) => TyKind::Slice(self.lower_ty_opt(ty.ty())),
            ast::Type::Never(ty) => {
                let is_checked =
                    self.defs.source.is_some_and(|it| it.input.purpose == Purpose::Check);
                // A macro's whole expansion may be a return type.
                if is_checked
                    && !ty.is_return_type()
                    && self.context.macro_depth == 0
                    && !self.has_feature("never_type")
                {
                    self.report(unstable_syntax_error(
                        "never_type",
                        "`!` types outside a return type",
                        ty.span(),
                    ));
                }
                return Ok(Ty::NEVER);
            }
            ast::Type::Paren(ty) => return Ok(self.lower_ty_opt(ty.ty())),
            ast::Type::Pattern(ty) => TyKind::Pattern(self.lower_ty_opt(ty.ty())),
            ast::Type::FnPtr(pointer) => return self.lower_fn_ptr(None, pointer),
            ast::Type::For(ty) => return self.lower_higher_ranked_ty(ty),
            ast::Type::Dyn(ty) => return self.lower_trait_object(ty),
            ast::Type::Impl(ty) => return self.lower_impl_trait(ty),
            ast::Type::Infer(ty) => {
                self.check_infer_allowed(ty.span())?;
                return Ok(self.lower_ty_or_infer(None, ty.span()));
            }
            ast::Type::Macro(ty) => {
                let call = ty.call().ok_or_else(|| self.syntax_error_reason())?;
                let lowered =
                    self.with_expansion(call, Entry::Type, |it, ty| it.lower_ty_opt(ty.cast()));
                return lowered.map_err(|error| self.report(error));
            }
        };
        Ok(self.db.ty(kind))
    }

    /// Lowers `for<..> fn(..)`, or `for<..> Trait` without `dyn`.
    fn lower_higher_ranked_ty(&mut self, ty: ast::ForType<'_>) -> Result<Ty, Symbol> {
        match ty.ty() {
            Some(ast::Type::FnPtr(pointer)) => self.lower_fn_ptr(ty.binder(), pointer),
            Some(ast::Type::Path(inner)) => {
                let path = inner.path().ok_or_else(|| self.syntax_error_reason())?;
                let def = self.resolve_trait(path)?;
                self.lower_bare_trait_object(ty.binder(), def, path)
            }
            _ => Err(self.syntax_error_reason()),
        }
    }
}

pub(crate) fn lower_mutability(is_mut: bool) -> Mutability {
    if is_mut { Mutability::Mut } else { Mutability::Not }
}
