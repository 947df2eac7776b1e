//! Resolves and lowers paths to types and traits.

use core_ir::{
    AssocKind, BindingTarget, ConstKind, DefId, GenericArg, GenericParamKind, InferVarKind,
    Namespace, RegionKind, Span, Symbol, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, sym,
};

use crate::args::{ArgList, OmittedArgs, SegmentArgs};
use crate::assoc::{QSelf, ambiguous_assoc_type_error};
use crate::generics::{GenericsSource, path_as_ident, ty_as_ident};
use crate::lowerer::{Lowerer, LoweringContext, SelfType};
use crate::opaque::ImplTraitContext;
use crate::query::TypeOrTrait;
use core_ir::Diagnostic;
use core_resolve::{DefKind, Resolution};
use core_syntax::{Edition, Token, ast};

/// The kind of definition that a path is expected to resolve to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExpectedRes {
    Type,
    Trait,
}

impl Lowerer<'_> {
    /// Lowers `path` to a type.
    pub(crate) fn lower_path_ty(&mut self, path: ast::Path<'_>) -> Result<Ty, Symbol> {
        Ok(self.lower_path_prefix(path, usize::MAX, OmittedArgs::Defaults)?.ty)
    }

    /// Lowers the qualifier and the first `length` segments of `path` to a type.
    pub(crate) fn lower_path_prefix(
        &mut self,
        path: ast::Path<'_>,
        length: usize,
        omitted: OmittedArgs,
    ) -> Result<QSelf, Symbol> {
        let start = match path.anchor() {
            Some(anchor) => self.lower_qualified_path(anchor, path, omitted)?,
            None => self.lower_path_start(path, length, omitted)?,
        };
        self.lower_remaining_segments(start, path, length, omitted)
    }

    /// Lowers the segments `consumed..length` of `path` as associated types, starting from `qself`.
    pub(crate) fn lower_remaining_segments(
        &mut self,
        (mut qself, consumed): (QSelf, usize),
        path: ast::Path<'_>,
        length: usize,
        omitted: OmittedArgs,
    ) -> Result<QSelf, Symbol> {
        for segment in path.segments().take(length).skip(consumed) {
            let ty = self.lower_type_relative_path(qself, segment, omitted, path.span())?;
            qself = QSelf { ty, is_self: false };
        }
        Ok(qself)
    }

    /// Resolves `path` to a trait or a trait alias.
    pub(crate) fn resolve_trait(&mut self, path: ast::Path<'_>) -> Result<DefId, Symbol> {
        let is_param = |name: Token| {
            name.symbol == sym::self_type
                || self.find_param(name.symbol, GenericArg::as_ty).is_some()
        };
        if let Some(name) = path_as_ident(path).filter(|name| name.symbol == sym::self_type) {
            return Err(self.report_error("E0411", "expected trait, found `Self`", name.span));
        }
        let found = if path.anchor().is_some() || path_as_ident(path).is_some_and(is_param) {
            "type"
        } else {
            let resolution = self.resolve_path(path, ExpectedRes::Trait)?;
            match resolution.target {
                BindingTarget::Def(def) if self.is_trait(def) => {
                    if resolution.resolved_segment_count == path.segments().count() {
                        return Ok(def);
                    }
                    "associated item"
                }
                _ if resolution.resolved_segment_count < path.segments().count() => {
                    let message = format!("cannot find trait `{}`", self.source_text(path.node()));
                    return Err(self.report_error("E0405", message, path.span()));
                }
                target => self.describe_target(target),
            }
        };
        let message = format!("expected trait, found {found} `{}`", self.source_text(path.node()));
        Err(self.report_error("E0404", message, path.span()))
    }

    /// Resolves the leading segments of `path`. The result is never `Target::Unknown`.
    pub(crate) fn resolve_path(
        &mut self,
        path: ast::Path<'_>,
        expected: ExpectedRes,
    ) -> Result<Resolution, Symbol> {
        let (namespace, code, what) = match expected {
            ExpectedRes::Type => (Namespace::Type, "E0425", "type"),
            ExpectedRes::Trait => (Namespace::Type, "E0405", "trait"),
        };
        let mut resolution = self.scope.resolve_path(path, namespace).map_err(|unresolved| {
            let special =
                (unresolved.segment_index == 0).then(|| self.misused_name_error(unresolved.name));
            let error = special.flatten().or_else(|| self.value_as_type_error(path, expected));
            self.report(
                error.unwrap_or_else(|| self.scope.unresolved_error(&unresolved, code, what)),
            )
        })?;
        if let Some(error) = resolution.take_error() {
            self.diagnostics.push(error);
        }
        if resolution.resolved_segment_count > 1 {
            let modules = path.segments().take(resolution.resolved_segment_count - 1);
            modules.for_each(|module| self.prohibit_generic_args(module));
        }
        match resolution.target {
            BindingTarget::Unknown(reason) => Err(reason),
            _ => Ok(resolution),
        }
    }

    /// Lowers `Self`.
    pub(crate) fn lower_self_ty(&mut self, span: Span) -> Result<Ty, Symbol> {
        let ty = match self.self_type {
            SelfType::Absent => {
                let message = "`Self` is only available in impls, traits and type definitions";
                let error = self.outer_self_error(span);
                Err(self.report(error.unwrap_or(Diagnostic::new("E0411", message, span))))
            }
            SelfType::Pending => {
                let message = "`Self` is not valid in the self type of an impl block";
                Err(self.report(Diagnostic::without_code(message, span)))
            }
            SelfType::Trait(_) => Ok(self.params[0].1.expect_ty()),
            SelfType::Type(ty) | SelfType::UnresolvedTraitImpl(ty, _) => Ok(ty),
            SelfType::TraitImpl(trait_ref) => Ok(trait_ref.self_ty(self.db)),
        }?;
        if ty.has_flags(self.db, TypeFlags::PARAM) {
            self.used_param.set(Some(sym::self_type));
        }
        Ok(ty)
    }

    /// Lowers `<ty as path>`, where associated item constraints are not allowed.
    pub(crate) fn lower_mono_trait_ref(
        &mut self,
        ty: Ty,
        path: ast::Path<'_>,
    ) -> Result<TraitRef, Symbol> {
        let def = self.resolve_trait(path)?;
        let segment_args = SegmentArgs::from_last_segment(path);
        self.prohibit_constraints(segment_args);
        if let Some(ast::PathArgs::Paren(list)) = segment_args.args {
            self.report_error(
                "E0229",
                "associated item constraints are not allowed here",
                list.span(),
            );
        }
        Ok(self.with_binder(None, |this| this.lower_trait_ref(ty, def, segment_args))?.trait_ref)
    }

    /// Lowers `path` if it names a trait, or a type without arguments. Omitted arguments become
    /// inference variables.
    pub(crate) fn lower_type_or_trait_with_infer_args(
        &mut self,
        path: ast::Path<'_>,
    ) -> Option<TypeOrTrait> {
        let first = path.segments().next()?.name()?;
        if path.anchor().is_some() || self.find_param(first.symbol, Some).is_some() {
            return None;
        }
        let resolution = self.scope.resolve_path(path, Namespace::Type).ok()?;
        let BindingTarget::Def(def) = resolution.target else { return None };
        if resolution.resolved_segment_count < path.segments().count() || resolution.error.is_some()
        {
            return None;
        }
        let (db, span) = (self.db, path.span());
        let make_ty_var = |db: &core_ir::Db, var| db.ty(TyKind::Infer(var, InferVarKind::General));
        if SegmentArgs::from_last_segment(path).args.is_some() {
            let ty = self.is_trait(def).then(|| self.next_infer_var(span, make_ty_var))?;
            return self.lower_mono_trait_ref(ty, path).ok().map(TypeOrTrait::Trait);
        }
        let infer_args = db[def].generics.own.iter().map(|param| -> GenericArg {
            match param.kind {
                GenericParamKind::Lifetime => {
                    self.next_infer_var(span, |db, var| db.region(RegionKind::Infer(var))).into()
                }
                GenericParamKind::Const { .. } => {
                    self.next_infer_var(span, |db, var| db.constant(ConstKind::Infer(var))).into()
                }
                _ => self.next_infer_var(span, make_ty_var).into(),
            }
        });
        let args: ArgList = infer_args.collect();
        Some(if self.is_trait(def) {
            TypeOrTrait::Trait(TraitRef { def, args: db.list(&args) })
        } else {
            TypeOrTrait::Type(db.instantiate(db.type_of(def)?, &args))
        })
    }

    /// The E0401 error, if `name` is a generic parameter of an item that encloses the owner.
    pub(crate) fn outer_param_error(&self, name: Token) -> Option<Diagnostic> {
        let krate = self.defs.source?;
        let mut params =
            self.outer_items().flat_map(|def| GenericsSource::Item(krate.node(def)).params());
        let is_outer = params.any(|it| it.name().is_some_and(|it| it.symbol == name.symbol));
        let message = "can't use generic parameters from an outer item";
        is_outer.then(|| Diagnostic::new("E0401", message, name.span))
    }

    pub(crate) fn is_trait(&self, def: DefId) -> bool {
        matches!(self.scope.kind(def), Some(DefKind::Trait | DefKind::TraitAlias))
    }

    /// Lowers `<Type>` or `<Type as Trait>::Name`. Also returns the number of segments consumed.
    fn lower_qualified_path(
        &mut self,
        anchor: ast::TypeAnchor<'_>,
        path: ast::Path<'_>,
        omitted: OmittedArgs,
    ) -> Result<(QSelf, usize), Symbol> {
        let context = LoweringContext { impl_trait: ImplTraitContext::Disallowed, ..self.context };
        let object_lifetime = self.self_object_lifetime(anchor);
        let ty = self.with_context(LoweringContext { object_lifetime, ..context }, |it| {
            it.lower_ty_opt(anchor.ty())
        });
        let Some(trait_path) = anchor.trait_() else {
            let name = anchor.ty().and_then(ty_as_ident);
            let is_self = name.is_some_and(|name| name.symbol == sym::self_type);
            return Ok((QSelf { ty, is_self }, 0));
        };
        let owner = self.with_context(context, |this| this.lower_mono_trait_ref(ty, trait_path))?;
        let segment = path.segments().next().ok_or_else(|| self.syntax_error_reason())?;
        let name = segment.name().ok_or_else(|| self.syntax_error_reason())?;
        let Some(def) = self.defs.find_assoc_item(owner.def, name.symbol, AssocKind::Type) else {
            let exists = self.defs.assoc_items(owner.def).iter().any(|it| it.name == name.symbol);
            let message = format!(
                "cannot find associated type `{}` in trait `{}`",
                &self.db[name.symbol],
                self.defs.name(owner.def)
            );
            return Err(self.report_error(
                if exists { "E0575" } else { "E0576" },
                message,
                name.span,
            ));
        };
        let alias = self.lower_projection(
            owner,
            def,
            SegmentArgs { omitted, ..SegmentArgs::from_segment(segment) },
        )?;
        Ok((QSelf { ty: self.db.ty(TyKind::Alias(alias)), is_self: false }, 1))
    }

    /// Lowers the first type in an unqualified `path`. Also returns the number of segments
    /// consumed.
    fn lower_path_start(
        &mut self,
        path: ast::Path<'_>,
        length: usize,
        omitted: OmittedArgs,
    ) -> Result<(QSelf, usize), Symbol> {
        let first = path.segments().next().ok_or_else(|| self.syntax_error_reason())?;
        let name = first.name().ok_or_else(|| self.syntax_error_reason())?;
        let is_self = name.symbol == sym::self_type;
        let param = match is_self {
            true if matches!(self.self_type, SelfType::Absent)
                && path.segments().nth(1).is_some()
                && self.outer_self_error(name.span).is_none() =>
            {
                return Err(self.report_error(
                    "E0433",
                    "cannot find `Self` in this scope",
                    name.span,
                ));
            }
            true => Some(self.lower_self_ty(name.span)?),
            false => self.find_param(name.symbol, GenericArg::as_ty).filter(|_| !path.is_global()),
        };
        if let Some(ty) = param {
            self.prohibit_generic_args(first);
            return Ok((QSelf { ty, is_self }, 1));
        }

        let resolution = self.resolve_path(path, ExpectedRes::Type)?;
        self.lower_resolved_prefix(&resolution, path, length, omitted)
    }

    /// Lowers the resolved prefix of `path` to a type. Also returns the number of segments
    /// consumed.
    pub(crate) fn lower_resolved_prefix(
        &mut self,
        &Resolution { target, resolved_segment_count: consumed, .. }: &Resolution,
        path: ast::Path<'_>,
        length: usize,
        omitted: OmittedArgs,
    ) -> Result<(QSelf, usize), Symbol> {
        let mut segments = path.segments();
        let segment = segments.nth(consumed.saturating_sub(1));
        let segment =
            segment.filter(|it| it.name().is_some()).ok_or_else(|| self.syntax_error_reason())?;
        let mut rest = segments.take(length.saturating_sub(consumed));
        let ty = match target {
            BindingTarget::Primitive(ty) => {
                self.prohibit_generic_args(segment);
                ty
            }
            BindingTarget::Def(def) if self.is_trait(def) => match rest
                .next()
                .and_then(|it| it.name())
            {
                Some(next)
                    if segment.name().is_some_and(|it| it.edition() >= Edition::Edition2021)
                        && self
                            .defs
                            .find_assoc_item(def, next.symbol, AssocKind::Type)
                            .is_none() =>
                {
                    return Err(self.report_bare_trait(path));
                }
                Some(next) => {
                    return Err(
                        self.report(ambiguous_assoc_type_error(&self.db[next.symbol], path.span()))
                    );
                }
                None => self.lower_bare_trait_object(None, def, path)?,
            },
            BindingTarget::Def(def) => self.lower_def_ty(def, segment, path, omitted)?,
            BindingTarget::Unknown(reason) => return Err(reason),
        };
        Ok((QSelf { ty, is_self: false }, consumed))
    }

    fn lower_def_ty(
        &mut self,
        def: DefId,
        segment: ast::PathSegment<'_>,
        path: ast::Path<'_>,
        omitted: OmittedArgs,
    ) -> Result<Ty, Symbol> {
        let segment_args = SegmentArgs { omitted, ..SegmentArgs::from_segment(segment) };
        if segment_args.args.is_some() {
            self.prohibit_constraints(segment_args);
        }
        match self.scope.kind(def) {
            Some(DefKind::Struct | DefKind::Enum | DefKind::Union) => {
                let args = self.lower_generic_args(def, segment_args, &[], 0)?;
                Ok(self.db.ty(TyKind::Adt(def, self.db.list(&args))))
            }
            Some(DefKind::TypeAlias) => {
                let args = self.lower_generic_args(def, segment_args, &[], 0)?;
                let value =
                    self.defs.alias_value(def).map_err(|_| self.report_cycle(def, path.span()))?;
                Ok(self.db.instantiate(value, &args))
            }
            Some(DefKind::ForeignType) => {
                self.prohibit_generic_args(segment);
                Ok(self.db.ty(TyKind::Foreign(def)))
            }
            _ => Err(self.report(self.not_a_type_error(BindingTarget::Def(def), path))),
        }
    }

    /// A more specific error than "not found" for the first segment of a path, if there is one.
    fn misused_name_error(&self, name: Token) -> Option<Diagnostic> {
        if self.find_param(name.symbol, GenericArg::as_const).is_some()
            || self.resolve_local(name).is_some()
        {
            let message = format!("expected type, found the value `{}`", &self.db[name.symbol]);
            return Some(Diagnostic::new("E0573", message, name.span));
        }
        self.outer_param_error(name)
    }

    fn value_as_type_error(
        &self,
        path: ast::Path<'_>,
        expected: ExpectedRes,
    ) -> Option<Diagnostic> {
        let resolve = |namespace| self.scope.resolve_path(path, namespace).ok();
        let target = resolve(Namespace::Value).or_else(|| resolve(Namespace::Macro))?.target;
        match expected {
            ExpectedRes::Type => Some(self.not_a_type_error(target, path)),
            ExpectedRes::Trait => {
                let unresolved = self.scope.resolve_path(path, Namespace::Type).err()?;
                Some(self.scope.unresolved_error(&unresolved, "E0404", "trait"))
            }
        }
    }

    fn not_a_type_error(&self, target: BindingTarget, path: ast::Path<'_>) -> Diagnostic {
        let message = format!(
            "expected type, found {} `{}`",
            self.describe_target(target),
            self.source_text(path.node())
        );
        Diagnostic::new("E0573", message, path.span())
    }

    fn outer_self_error(&self, span: Span) -> Option<Diagnostic> {
        let has_self = |def| matches!(self.scope.kind(def), Some(DefKind::Impl | DefKind::Trait));
        let message = "can't use `Self` from an outer item";
        self.outer_items().any(has_self).then(|| Diagnostic::new("E0401", message, span))
    }

    /// The items that enclose the owner, up to the nearest module.
    fn outer_items(&self) -> impl Iterator<Item = DefId> {
        let ancestors = std::iter::successors(self.owner, |&def| self.defs.parent(def)).skip(1);
        ancestors.take_while(|&def| self.scope.kind(def) != Some(DefKind::Module))
    }

    pub(crate) fn describe_target(&self, target: BindingTarget) -> &'static str {
        let BindingTarget::Def(def) = target else { return "builtin type" };
        match self.scope.kind(def) {
            Some(DefKind::Module) => "module",
            Some(DefKind::Struct) => "struct",
            Some(DefKind::Union) => "union",
            Some(DefKind::Enum) => "enum",
            Some(DefKind::Variant) => "variant",
            Some(DefKind::TypeAlias) => "type alias",
            Some(DefKind::Function) => "function",
            Some(DefKind::Const) => "constant",
            Some(DefKind::Static) => "static",
            Some(DefKind::Trait) => "trait",
            Some(DefKind::Macro) => "macro",
            _ => "item",
        }
    }
}
