//! Lowers paths in expressions and patterns, as far as they resolve without type inference.

use core_ir::body::{Path, PathSegment, UserGenericArg};
use core_ir::{
    AdtKind, AssocKind, BindingTarget, ConstKind, DefId, GenericArg, GenericParamKind, ItemKind,
    Namespace, Symbol, TyKind, VariantShape, sym,
};
use smallvec::SmallVec;

use super::BodyLowerer;
use crate::args::{OmittedArgs, SegmentArgs};
use crate::assoc::QSelf;
use crate::const_arg::ConstPosition;
use crate::generics::ty_as_path;
use core_resolve::Resolution;
use core_syntax::{self, Token, ast};

/// The syntactic position of a path, which determines what it may resolve to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PathSource {
    Value,
    /// A unit struct or variant, or a constant.
    UnitPattern,
    TupleStructPattern,
    /// A struct expression or a struct pattern.
    Struct,
}

/// `Err` holds the reason for an error that has already been reported.
type PathResult = Result<Path, Symbol>;

impl PathSource {
    pub(super) fn namespace(self) -> Namespace {
        if self == Self::Struct { Namespace::Type } else { Namespace::Value }
    }
}

impl BodyLowerer<'_> {
    pub(super) fn lower_path(&mut self, path: Option<ast::Path<'_>>, source: PathSource) -> Path {
        let Some(path) = path else { return Path::Error };
        let allows_fast_path = self.bodies.uses_fast_paths && source != PathSource::Struct;
        match path.as_single_name().filter(|_| allows_fast_path) {
            Some(name) => self.lower_ident_path(name, source),
            None => self.lower_general_path(path, source).unwrap_or(Path::Error),
        }
    }

    /// Lowers a single-segment path without arguments, in the value namespace.
    pub(super) fn lower_ident_path(&mut self, name: Token, source: PathSource) -> Path {
        let lowered = self.resolve_local_or_param(name, source).unwrap_or_else(|| {
            let BindingTarget::Def(def) = self.resolve_value_path(false, &[name], source)?.target
            else {
                return Ok(Path::Error);
            };
            self.lower_item_path(def, SegmentArgs::empty(name.span).with_inferred_args(), source)
        });
        lowered.unwrap_or(Path::Error)
    }

    pub(super) fn lower_path_segment(
        &mut self,
        name: Token,
        args: Option<ast::PathArgs<'_>>,
    ) -> Box<PathSegment> {
        let segment_args = SegmentArgs { args, ..SegmentArgs::empty(name.span) };
        self.ty_lowerer.prohibit_constraints(segment_args);
        let args = match args {
            Some(ast::PathArgs::Angle(list)) => {
                Some(list.args().filter_map(|arg| self.lower_user_generic_arg(arg)).collect())
            }
            Some(other) => {
                self.ty_lowerer.report_parenthesized_args(other);
                None
            }
            None => None,
        };
        let (traits, edition) =
            (self.intern_trait_scope(), core_syntax::to_ir_edition(name.edition()));
        Box::new(PathSegment { name: name.symbol, span: name.span, args, traits, edition })
    }

    fn lower_user_generic_arg(&mut self, arg: ast::GenericArg<'_>) -> Option<UserGenericArg> {
        Some(match arg {
            ast::GenericArg::Lifetime(it) => {
                UserGenericArg::Lifetime(self.ty_lowerer.lower_lifetime(it.lifetime()?))
            }
            ast::GenericArg::Type(it) => match it.ty()? {
                ast::Type::Infer(_) => UserGenericArg::Inferred,
                ty if let Some(path) =
                    ty_as_path(ty).filter(|&it| self.ty_lowerer.is_const_path(it)) =>
                {
                    UserGenericArg::Const(
                        self.ty_lowerer
                            .lower_const_at(Some(path.node()), ConstPosition::MethodArgument),
                    )
                }
                ty => UserGenericArg::Type(self.lower_user_type(Some(ty), arg.span())),
            },
            ast::GenericArg::Const(it) => UserGenericArg::Const(
                self.ty_lowerer
                    .lower_const_at(Some(it.expr()?.node()), ConstPosition::MethodArgument),
            ),
            ast::GenericArg::Assoc(_) => return None,
        })
    }

    /// Resolves `name` to a local variable, a const parameter or `Self`, if it is one.
    fn resolve_local_or_param(&mut self, name: Token, source: PathSource) -> Option<PathResult> {
        let (path, description) = if let Some(local) = self.ty_lowerer.resolve_local(name) {
            if self.is_outside_constant(local) {
                return Some(Err(self.ty_lowerer.report_non_constant(name)));
            }
            (Path::Local(local), "local variable")
        } else if name.symbol == sym::self_type {
            let ty = self.ty_lowerer.lower_self_ty(name.span);
            return Some(ty.map(Path::Type));
        } else {
            (self.resolve_const_param(name.symbol)?, "const parameter")
        };
        Some(if source == PathSource::Value {
            Ok(path)
        } else {
            Err(self.report_unexpected_res(description, name, source))
        })
    }

    fn resolve_const_param(&self, name: Symbol) -> Option<Path> {
        let constant = self.ty_lowerer.find_param(name, GenericArg::as_const)?;
        let ConstKind::Param(expected) = self.db[constant] else { return None };
        match self.db.all_params_of(self.body.owner).find(|it| it.0 == expected.index)?.1.kind {
            GenericParamKind::Const { ty, .. } => {
                Some(Path::ConstParam(constant, self.db.erase_regions(ty)))
            }
            _ => None,
        }
    }

    fn lower_general_path(&mut self, path: ast::Path<'_>, source: PathSource) -> PathResult {
        let segments: SmallVec<_, 4> = path.segments().collect();
        let names: Option<SmallVec<Token, 4>> = segments.iter().map(|it| it.name()).collect();
        let names = names
            .filter(|it| !it.is_empty())
            .ok_or_else(|| self.ty_lowerer.syntax_error_reason())?;
        let (first, last, length) = (names[0], segments[names.len() - 1], names.len());

        let is_relative = path.anchor().is_none() && !path.is_global();
        if let (true, 1, false) = (is_relative, length, source == PathSource::Struct)
            && let Some(found) = self.resolve_local_or_param(first, source)
        {
            self.ty_lowerer.prohibit_generic_args(last);
            return found;
        }
        if let Some(anchor) = path.anchor().filter(|_| length == 1)
            && let Some(trait_path) = anchor.trait_()
        {
            if source == PathSource::Struct {
                return self.lower_path_as_type(path);
            }
            let ty = self.ty_lowerer.lower_ty_opt(anchor.ty());
            let owner = self.ty_lowerer.lower_mono_trait_ref(ty, trait_path)?;
            let Some(def) = self.find_assoc_value(owner.def, first.symbol) else {
                return Err(self.report_missing_assoc_item(owner.def, first));
            };
            return self.lower_assoc_item_path(def, &self.db[owner.args], last);
        }
        let starts_with_type = first.symbol == sym::self_type
            || self.ty_lowerer.find_param(first.symbol, GenericArg::as_ty).is_some();
        if is_relative && starts_with_type && length == 1 && source == PathSource::Struct {
            if first.symbol != sym::self_type {
                return Err(self.report_unexpected_res("type parameter", first, source));
            }
            return self.lower_path_as_type(path);
        }
        if path.anchor().is_some() || is_relative && starts_with_type && length > 1 {
            let qself =
                self.ty_lowerer.lower_path_prefix(path, length - 1, OmittedArgs::Inferred)?;
            return self.lower_type_relative_value_path(qself, path, last, source);
        }

        let resolution = self.resolve_value_path(path.is_global(), &names, source)?;
        match resolution.target {
            BindingTarget::Def(def) if resolution.resolved_segment_count == length => {
                let args_index = self.generic_args_segment_index(def, path, &names, &segments);
                let others = segments.iter().enumerate().filter(|&(index, _)| index != args_index);
                others.for_each(|(_, &segment)| self.ty_lowerer.prohibit_generic_args(segment));
                let span = names[length - 1].span;
                self.lower_item_path(
                    def,
                    SegmentArgs {
                        span,
                        ..SegmentArgs::from_segment(segments[args_index]).with_inferred_args()
                    },
                    source,
                )
            }
            BindingTarget::Primitive(_) if resolution.resolved_segment_count == length => {
                Err(self.report_unexpected_res("builtin type", first, source))
            }
            target => {
                let modules = &segments[..resolution.resolved_segment_count - 1];
                modules.iter().for_each(|&module| self.ty_lowerer.prohibit_generic_args(module));
                if let BindingTarget::Def(owner) = target
                    && resolution.resolved_segment_count + 1 == length
                    && self.ty_lowerer.is_trait(owner)
                    && let Some(def) = self.find_assoc_value(owner, names[length - 1].symbol)
                {
                    let segment_args =
                        SegmentArgs::from_segment(segments[length - 2]).with_inferred_args();
                    self.ty_lowerer.prohibit_constraints(segment_args);
                    let self_ty = self.ty_lowerer.lower_ty_or_infer(None, path.span());
                    let args = self.ty_lowerer.lower_generic_args(
                        owner,
                        segment_args,
                        &[self_ty.into()],
                        1,
                    )?;
                    return self.lower_assoc_item_path(def, &args, last);
                }
                if matches!(target, BindingTarget::Def(def) if matches!(self.db[def].kind, ItemKind::Variant(_)))
                {
                    let variant = names[resolution.resolved_segment_count - 1];
                    let message =
                        format!("`{}` is a variant, and has no items", &self.db[variant.symbol]);
                    return Err(self.ty_lowerer.report_error("E0433", message, variant.span));
                }
                let start = self.ty_lowerer.lower_resolved_prefix(
                    &resolution,
                    path,
                    length - 1,
                    OmittedArgs::Inferred,
                )?;
                let qself = self.ty_lowerer.lower_remaining_segments(
                    start,
                    path,
                    length - 1,
                    OmittedArgs::Inferred,
                )?;
                self.lower_type_relative_value_path(qself, path, last, source)
            }
        }
    }

    /// The index of the segment that holds the generic arguments of `def`: the last one, except in
    /// `Enum::<T>::Variant`.
    fn generic_args_segment_index(
        &self,
        def: DefId,
        path: ast::Path<'_>,
        names: &[Token],
        segments: &[ast::PathSegment<'_>],
    ) -> usize {
        let last = segments.len() - 1;
        let is_after_enum = || {
            let before = self.ty_lowerer.scope.resolve_segments(
                path.is_global(),
                &names[..last],
                Namespace::Type,
            );
            before.is_ok_and(|it| {
                self.db[def].generics.parent.map(BindingTarget::Def) == Some(it.target)
            })
        };
        let allows_module = matches!(self.db[def].kind, ItemKind::Variant(_))
            && !self.db.release().rejects_generic_arguments_on_variant_modules();
        let has_args = last > 0 && segments[last - 1].args().is_some();
        last - usize::from(has_args && (allows_module || is_after_enum()))
    }

    /// Resolves `names`. The result is never `Target::Unknown`.
    fn resolve_value_path(
        &mut self,
        is_global: bool,
        names: &[Token],
        source: PathSource,
    ) -> Result<Resolution, Symbol> {
        let found = self.ty_lowerer.scope.resolve_segments(is_global, names, source.namespace());
        let mut resolution =
            found.map_err(|it| self.report_unresolved_path(&it, is_global, names, source))?;
        self.ty_lowerer.diagnostics.extend(resolution.take_error());
        match resolution.target {
            BindingTarget::Unknown(reason) => {
                Err(self.report_unknown_name(names[names.len() - 1], reason))
            }
            _ => Ok(resolution),
        }
    }

    /// Lowers a path to a module-level item or a variant.
    fn lower_item_path(
        &mut self,
        def: DefId,
        segment_args: SegmentArgs<'_>,
        source: PathSource,
    ) -> PathResult {
        let db = self.db;
        let (adt, shape) = db.variant(def).map(|(adt, variant)| (adt, variant.shape)).unzip();
        let is_expected_kind = match (source, &db[def].kind) {
            (PathSource::Struct, ItemKind::TypeAlias(_)) => true,
            (PathSource::Struct, _) => shape.is_some(),
            (PathSource::Value, _) | (PathSource::UnitPattern, ItemKind::Const(_)) => true,
            (PathSource::UnitPattern, _) => shape == Some(VariantShape::Unit),
            (PathSource::TupleStructPattern, _) => shape == Some(VariantShape::Tuple),
        };
        if !is_expected_kind {
            return Err(self.report_unexpected_def(def, segment_args.span, source));
        }
        let args = self.lower_own_args(adt.unwrap_or(def), segment_args, &[])?;
        Ok(match db[def].kind {
            ItemKind::TypeAlias(ty) => Path::Type(db.instantiate(ty, &db[args])),
            _ => Path::Item(def, args),
        })
    }

    /// Lowers a path to the trait item `def`, where `parent_args` are the trait's arguments.
    fn lower_assoc_item_path(
        &mut self,
        def: DefId,
        parent_args: &[GenericArg],
        name: ast::PathSegment<'_>,
    ) -> PathResult {
        let scope = self.ty_lowerer.scope;
        let error = name.name().and_then(|name| scope.find_stability_error(def, &name));
        self.ty_lowerer.diagnostics.extend(error);
        Ok(Path::Item(
            def,
            self.lower_own_args(
                def,
                SegmentArgs::from_segment(name).with_inferred_args(),
                parent_args,
            )?,
        ))
    }

    fn lower_own_args(
        &mut self,
        def: DefId,
        segment_args: SegmentArgs<'_>,
        parent_args: &[GenericArg],
    ) -> Result<core_ir::GenericArgs, Symbol> {
        self.ty_lowerer.prohibit_constraints(segment_args);
        let item = &self.db[def];
        let lifetimes = segment_args
            .angle_args()
            .filter(|it| matches!(it, ast::GenericArg::Lifetime(_)))
            .count();
        let early = item.generics.own.iter().filter(|it| it.kind == GenericParamKind::Lifetime);
        if lifetimes > 0
            && lifetimes != early.count()
            && item.as_function().is_some_and(|it| !it.late_lifetimes.is_empty())
        {
            let message = "a function with late-bound lifetimes takes no lifetime arguments";
            return Err(self.ty_lowerer.report_error("E0794", message, segment_args.span));
        }
        let args = self.ty_lowerer.lower_generic_args(def, segment_args, parent_args, 0)?;
        Ok(self.db.list(&args))
    }

    fn find_assoc_value(&self, owner: DefId, name: Symbol) -> Option<DefId> {
        let mut assoc_items = self.db[owner].assoc_items().iter();
        assoc_items.find(|it| it.name == name && it.kind != AssocKind::Type).map(|it| it.def)
    }

    fn lower_path_as_type(&mut self, path: ast::Path<'_>) -> PathResult {
        Ok(Path::Type(self.ty_lowerer.lower_path_ty(path)?))
    }

    /// Lowers the type-relative path `qself::last`. In a struct expression or pattern it names a
    /// variant if it can, and otherwise an associated type.
    fn lower_type_relative_value_path(
        &mut self,
        qself: QSelf,
        path: ast::Path<'_>,
        last: ast::PathSegment<'_>,
        source: PathSource,
    ) -> PathResult {
        let db = self.db;
        let name = last.name().ok_or_else(|| self.ty_lowerer.syntax_error_reason())?;
        let may_be_variant = match db[qself.ty] {
            TyKind::Unknown(reason) | TyKind::Error(reason) => return Err(reason),
            TyKind::Adt(def, _) => db[def].as_adt().is_some_and(|adt| {
                let has_variant = adt.variants.iter().any(|it| it.name == name.symbol);
                adt.kind == AdtKind::Enum && (has_variant || !qself.is_self)
            }),
            TyKind::Alias(_) => !qself.is_self,
            _ => false,
        };
        if source == PathSource::Struct && !may_be_variant {
            let ty = self.ty_lowerer.lower_type_relative_path(
                qself,
                last,
                OmittedArgs::Inferred,
                path.span(),
            )?;
            return Ok(Path::Type(ty));
        }
        Ok(Path::TypeRelative(qself.ty, self.lower_path_segment(name, last.args())))
    }
}
