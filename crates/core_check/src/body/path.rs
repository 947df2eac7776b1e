//! Resolution and instantiation of paths in expressions and patterns.

use core_ir::body::{Path, PathSegment, UserType};
use core_ir::{
    AdtKind, DefId, Diagnostic, GenericArgs, ItemKind, Span, Ty, TyKind, Variant, VariantShape,
};

use super::fn_ctxt::FnCtxt;
use super::typeck_results::{Callee, Node};

impl<'a> FnCtxt<'a> {
    /// The type of a path used as a value.
    pub(super) fn check_expr_path(&mut self, node: Node, path: &Path, span: Span) -> Ty {
        match *path {
            Path::Local(local) => self.results.local_types[local.index()],
            Path::ConstParam(_, ty) => self.normalize(ty, span),
            _ => match self.resolve_value_path(node, path, span) {
                Some(callee) => self.instantiate_value_path(callee, span),
                None => self.error_ty(),
            },
        }
    }

    /// Resolves the path of a struct expression or pattern. Returns the type, the variant and the
    /// generic arguments. The caller registers the type's where-clauses.
    pub(super) fn check_struct_path(
        &mut self,
        node: Node,
        path: &Path,
        span: Span,
    ) -> Option<(Ty, &'a Variant, GenericArgs)> {
        let db = self.db;
        let callee = match *path {
            Path::Item(def, args) => Callee { def, args: self.lower_path_args(args, span) },
            Path::Type(ty) => {
                let ty = self.lower_path_self_ty(ty, span)?;
                match db[ty] {
                    TyKind::Adt(def, args) if db.variant(def).is_some() => Callee { def, args },
                    _ => return self.report_expected_struct(&self.ty_to_string(ty), span),
                }
            }
            Path::TypeRelative(ty, ref name) => {
                let ty = self.lower_path_self_ty(ty, span)?;
                let Some(variant) = self.resolve_variant(ty, name) else {
                    let (shown, name) = (self.ty_to_string(ty), &db[name.name]);
                    let code = if self.variants_of(ty).is_some() { "E0599" } else { "E0223" };
                    self.emit_error(code, format!("`{shown}` has no variant named `{name}`"), span);
                    return None;
                };
                variant
            }
            Path::Local(_) | Path::ConstParam(..) | Path::Error => return None,
        };
        let Some((adt, variant)) = db.variant(callee.def) else {
            return self.report_expected_struct(&db.print_short(callee.def), span);
        };
        self.results.callees.insert(node, callee);
        Some((db.ty(TyKind::Adt(adt, callee.args)), variant, callee.args))
    }

    /// Resolves a value path to an item. Does not register its where-clauses.
    pub(super) fn resolve_value_path(
        &mut self,
        node: Node,
        path: &Path,
        span: Span,
    ) -> Option<Callee> {
        let callee = match *path {
            Path::Item(def, args) => Callee { def, args: self.lower_path_args(args, span) },
            Path::Type(ty) => self.resolve_self_ctor(ty, span)?,
            Path::TypeRelative(ty, ref name) => {
                let ty = self.lower_path_self_ty(ty, span)?;
                match self.resolve_variant(ty, name) {
                    Some(variant) => variant,
                    None => self.resolve_assoc_value(ty, name)?,
                }
            }
            Path::Local(_) | Path::ConstParam(..) | Path::Error => return None,
        };
        self.results.callees.insert(node, callee);
        Some(callee)
    }

    /// The type of the item `def` as a value. Registers its where-clauses.
    pub(super) fn instantiate_value_path(
        &mut self,
        Callee { def, args }: Callee,
        span: Span,
    ) -> Ty {
        let db = self.db;
        if let Some((adt, variant)) = db.variant(def) {
            let kind = match variant.shape {
                VariantShape::Unit => TyKind::Adt(adt, args),
                VariantShape::Tuple => TyKind::FnDef(def, args),
                VariantShape::Record if adt == def => {
                    return self.report_expected_value("E0423", def, span);
                }
                VariantShape::Record => return self.report_expected_value("E0533", def, span),
            };
            self.add_required_obligations(adt, args, span);
            return db.ty(kind);
        }
        self.add_required_obligations(def, args, span);
        match db[def].kind {
            ItemKind::Function(_) => {
                self.forbid_explicit_drop(def, span);
                db.ty(TyKind::FnDef(def, args))
            }
            ItemKind::Const(constant) => self.instantiate_and_normalize(constant.ty, args, span),
            ItemKind::Static(ty, _) => self.normalize(ty, span),
            _ => self.report_expected_value("E0423", def, span),
        }
    }

    fn lower_path_args(&mut self, args: GenericArgs, span: Span) -> GenericArgs {
        for ty in self.db[args].iter().filter_map(|arg| arg.as_ty()) {
            self.register_wf_obligation(ty, span);
        }
        self.normalize(args, span)
    }

    /// The self type of a type-relative path, or `None` if it has an error.
    fn lower_path_self_ty(&mut self, ty: Ty, span: Span) -> Option<Ty> {
        let ty = self.lower_user_type(UserType { ty, span });
        let ty = self.try_structurally_resolve_type(ty);
        (!matches!(self.db[ty], TyKind::Unknown(_) | TyKind::Error(_))).then_some(ty)
    }

    /// Shallowly resolves `ty`, and first selects the pending obligations if it is a type variable.
    pub(super) fn try_structurally_resolve_type(&mut self, ty: Ty) -> Ty {
        if self.is_ty_var(ty) {
            self.resolve_vars_with_obligations(ty)
        } else {
            self.shallow_resolve(ty)
        }
    }

    fn resolve_self_ctor(&mut self, ty: Ty, span: Span) -> Option<Callee> {
        let db = self.db;
        let ty = self.lower_path_self_ty(ty, span)?;
        if let TyKind::Adt(def, args) = db[ty]
            && let Some((_, variant)) = db.variant(def)
            && variant.shape != VariantShape::Record
        {
            if !variant.fields.iter().all(|field| self.is_field_visible(field)) {
                let message = format!("the constructor of `{}` is private", db.print_short(def));
                self.emit_error("E0603", message, span);
            }
            return Some(Callee { def, args });
        }
        let message = "the `Self` constructor can only be used with tuple or unit structs";
        self.emit_diagnostic(Diagnostic::without_code(message, span));
        None
    }

    pub(super) fn variants_of(&self, ty: Ty) -> Option<(&'a [Variant], GenericArgs)> {
        let TyKind::Adt(def, args) = self.db[ty] else { return None };
        let adt = self.db[def].as_adt().filter(|adt| adt.kind == AdtKind::Enum)?;
        Some((&adt.variants, args))
    }

    fn resolve_variant(&mut self, ty: Ty, name: &PathSegment) -> Option<Callee> {
        let (variants, args) = self.variants_of(ty)?;
        let TyKind::Adt(def, _) = self.db[ty] else { return None };
        let variant = &variants
            [self.with_enum_info(def, |it| it.variant_indices.get(&name.name).copied())?];
        if name.args.as_ref().is_some_and(|args| !args.is_empty()) {
            let message = "a variant that is named through a type takes no generic arguments";
            self.emit_error("E0109", message, name.span);
        }
        Some(Callee { def: variant.def, args })
    }

    fn report_expected_value(&mut self, code: &'static str, def: DefId, span: Span) -> Ty {
        self.emit_error(
            code,
            format!("expected a value, found `{}`", self.db.print_short(def)),
            span,
        )
    }

    fn report_expected_struct<T>(&mut self, found: &str, span: Span) -> Option<T> {
        self.emit_error(
            "E0071",
            format!("expected a struct, a variant or a union, found `{found}`"),
            span,
        );
        None
    }
}
