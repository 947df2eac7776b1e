//! Lowers the generic arguments of a path segment against the parameters of its definition.

use core_ir::{
    DefId, GenericArg, GenericParam, GenericParamKind, ObjectLifetimeDefault, Region, Span, Symbol,
    Ty, TypeFlags,
};
use smallvec::SmallVec;

use crate::lowerer::{Lowerer, LoweringContext};
use crate::region::ElisionSyntax;
use core_ir::Diagnostic;
use core_syntax::{Node, ast};

pub(crate) type ArgList = SmallVec<GenericArg, 8>;

/// The generic arguments of a path segment, and the rules for lowering them.
#[derive(Clone, Copy)]
pub(crate) struct SegmentArgs<'t> {
    pub(crate) args: Option<ast::PathArgs<'t>>,
    /// The span of the segment's name.
    pub(crate) span: Span,
    pub(crate) omitted: OmittedArgs,
    /// Whether the parameters give default lifetime bounds to the trait objects in the arguments.
    pub(crate) has_object_defaults: bool,
}

/// How the type and const arguments of a segment that has none are filled in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OmittedArgs {
    /// With the parameters' defaults, as in a type.
    Defaults,
    /// With inference variables, as in an expression or a pattern.
    Inferred,
}

impl<'t> SegmentArgs<'t> {
    #[inline]
    pub(crate) fn from_segment(segment: ast::PathSegment<'t>) -> Self {
        let span = segment.name().map_or_else(|| segment.span(), |name| name.span);
        Self { args: segment.args(), ..Self::empty(span) }
    }

    pub(crate) fn empty(span: Span) -> Self {
        Self { args: None, span, omitted: OmittedArgs::Defaults, has_object_defaults: true }
    }

    pub(crate) fn with_inferred_args(self) -> Self {
        Self { omitted: OmittedArgs::Inferred, ..self }
    }

    pub(crate) fn from_last_segment(path: ast::Path<'t>) -> Self {
        path.segments().last().map_or_else(|| Self::empty(path.span()), Self::from_segment)
    }

    /// The arguments and associated item constraints between the angle brackets.
    pub(crate) fn angle_args(self) -> impl Iterator<Item = ast::GenericArg<'t>> + Clone {
        let list = match self.args {
            Some(ast::PathArgs::Angle(list)) => Some(list.node()),
            _ => None,
        };
        Node::children_of(list).filter_map(Node::cast)
    }

    pub(crate) fn constraints(self) -> impl Iterator<Item = ast::AssocArg<'t>> {
        self.angle_args().filter_map(|arg| arg.node().cast())
    }
}

impl Lowerer<'_> {
    /// Returns `parent_args` followed by the arguments for the own parameters of `def`. The first
    /// `skipped` own parameters, such as a trait's `Self`, are already in `parent_args`.
    pub(crate) fn lower_generic_args(
        &mut self,
        def: DefId,
        segment_args: SegmentArgs<'_>,
        parent_args: &[GenericArg],
        skipped: usize,
    ) -> Result<ArgList, Symbol> {
        let own =
            self.defs.own_params(def).map_err(|_| self.report_cycle(def, segment_args.span))?;
        let mut args = ArgList::from(parent_args);
        if own.len() == skipped && segment_args.args.is_none() {
            return Ok(args);
        }
        let (lifetimes, type_and_const_args) = self.partition_args(segment_args)?;
        let is_lifetime = |param: &&GenericParam| param.kind == GenericParamKind::Lifetime;
        let lifetime_count = own.iter().filter(is_lifetime).count();
        if !lifetimes.is_empty() && lifetimes.len() != lifetime_count {
            let takes = describe_arg_count(lifetime_count, "lifetime");
            return Err(self.report_wrong_arg_count(
                def,
                &takes,
                lifetimes.len(),
                segment_args.span,
            ));
        }
        let synthetic_count =
            own.iter().filter(|it| it.kind == GenericParamKind::ImplTrait).count();
        let (supplied, max_count) =
            (type_and_const_args.len(), own.len() - skipped - lifetime_count - synthetic_count);
        let is_inferred = supplied == 0 && segment_args.omitted == OmittedArgs::Inferred;
        if supplied > max_count {
            return Err(self.report_wrong_arg_count(
                def,
                &describe_arg_count(max_count, "generic"),
                supplied,
                segment_args.span,
            ));
        }

        let (mut lifetimes, mut type_and_const_args) =
            (lifetimes.into_iter(), type_and_const_args.into_iter());
        for (index, param) in own.iter().enumerate().skip(skipped) {
            let arg = if param.kind == GenericParamKind::Lifetime {
                match lifetimes.next() {
                    Some(lifetime) => self.lower_lifetime(lifetime).into(),
                    None => self
                        .lower_elided_lifetime(ElisionSyntax::ImplicitInPath, segment_args.span)
                        .into(),
                }
            } else if is_inferred || param.kind == GenericParamKind::ImplTrait {
                match param.kind {
                    GenericParamKind::Const { .. } => {
                        self.lower_infer_const(segment_args.span).into()
                    }
                    _ => self.lower_ty_or_infer(None, segment_args.span).into(),
                }
            } else if let Some(arg) = type_and_const_args.next() {
                let kind = match param.kind {
                    GenericParamKind::Type { default, .. } if !segment_args.has_object_defaults => {
                        let object_lifetime = ObjectLifetimeDefault::Ambiguous;
                        GenericParamKind::Type { default, object_lifetime }
                    }
                    kind => kind,
                };
                self.lower_generic_arg(&GenericParam { kind, ..*param }, arg, &args)
            } else if let Some(default) =
                self.instantiate_default_arg(def, index, &args, segment_args.span)?
            {
                default
            } else {
                let has_default =
                    |&index: &usize| matches!(self.defs.param_default(def, index), Ok(Some(_)));
                let min_count = max_count - (index..own.len()).filter(has_default).count();
                let prefix = if min_count < max_count { "at least " } else { "" };
                let takes = format!("{prefix}{}", describe_arg_count(min_count, "generic"));
                return Err(self.report_wrong_arg_count(def, &takes, supplied, segment_args.span));
            };
            args.push(arg);
        }
        Ok(args)
    }

    /// Reports E0229 for an associated item constraint (`Name = Type`) outside a bound.
    pub(crate) fn prohibit_constraints(&mut self, segment_args: SegmentArgs<'_>) {
        if let Some(constraint) = segment_args.constraints().next() {
            self.report_error(
                "E0229",
                "associated item constraints are not allowed here",
                constraint.span(),
            );
        }
    }

    /// Reports generic arguments on a `segment` whose definition has no parameters.
    #[inline]
    pub(crate) fn prohibit_generic_args(&mut self, segment: ast::PathSegment<'_>) {
        if let Some(args) = segment.args() {
            self.report_prohibited_args(segment, args);
        }
    }

    #[cold]
    fn report_prohibited_args(&mut self, segment: ast::PathSegment<'_>, args: ast::PathArgs<'_>) {
        match SegmentArgs::from_segment(segment).angle_args().next() {
            Some(ast::GenericArg::Assoc(_)) => {
                self.prohibit_constraints(SegmentArgs::from_segment(segment))
            }
            Some(first) => {
                let name = segment.name().map_or("", |name| &self.db[name.symbol]);
                let message = format!("generic arguments are not allowed on `{name}`");
                self.report_error("E0109", message, first.span());
            }
            None if matches!(args, ast::PathArgs::Angle(_)) => {}
            None => _ = self.report_parenthesized_args(args),
        }
    }

    /// Splits the arguments into lifetimes and type or const arguments, and checks their order.
    pub(crate) fn partition_args<'t>(
        &mut self,
        segment_args: SegmentArgs<'t>,
    ) -> Result<PartitionedArgs<'t>, Symbol> {
        if let Some(args @ (ast::PathArgs::Paren(_) | ast::PathArgs::ReturnType(_))) =
            segment_args.args
        {
            return Err(self.report_parenthesized_args(args));
        }
        let (mut lifetimes, mut type_and_const_args) = PartitionedArgs::default();
        let mut has_constraint = false;
        for arg in segment_args.angle_args() {
            match arg {
                ast::GenericArg::Assoc(_) => has_constraint = true,
                _ if has_constraint => {
                    let message = "generic arguments must come before the first constraint";
                    return Err(self.report(Diagnostic::without_code(message, arg.span())));
                }
                ast::GenericArg::Lifetime(_) if !type_and_const_args.is_empty() => {
                    let message = "lifetime arguments must come before the others";
                    return Err(self.report_error("E0747", message, arg.span()));
                }
                ast::GenericArg::Lifetime(arg) => lifetimes.extend(arg.lifetime()),
                ast::GenericArg::Type(_) | ast::GenericArg::Const(_) => {
                    type_and_const_args.push(arg)
                }
            }
        }
        Ok((lifetimes, type_and_const_args))
    }

    pub(crate) fn lower_generic_arg(
        &mut self,
        param: &GenericParam,
        arg: ast::GenericArg<'_>,
        preceding_args: &[GenericArg],
    ) -> GenericArg {
        match (param.kind, arg) {
            (GenericParamKind::Const { ty, .. }, ast::GenericArg::Const(arg)) => {
                self.lower_const_arg(arg.expr(), ty).into()
            }
            (GenericParamKind::Const { ty, .. }, ast::GenericArg::Type(arg)) => {
                self.lower_type_as_const_arg(arg.ty(), ty).into()
            }
            (GenericParamKind::Type { object_lifetime, .. }, ast::GenericArg::Type(arg)) => {
                let object_lifetime = match object_lifetime {
                    ObjectLifetimeDefault::Unbounded => Some(Region::STATIC),
                    ObjectLifetimeDefault::Bound(it) => {
                        Some(self.db.instantiate(it, preceding_args))
                    }
                    ObjectLifetimeDefault::Ambiguous => None,
                };
                let context = LoweringContext { object_lifetime, ..self.context };
                self.with_context(context, |this| this.lower_ty_opt(arg.ty())).into()
            }
            _ => {
                let message = "constant provided when a type was expected";
                let reason = self.report_error("E0747", message, arg.span());
                self.unknown_arg(param.kind, reason)
            }
        }
    }

    fn instantiate_default_arg(
        &mut self,
        def: DefId,
        index: usize,
        preceding_args: &[GenericArg],
        span: Span,
    ) -> Result<Option<GenericArg>, Symbol> {
        let default =
            self.defs.param_default(def, index).map_err(|_| self.report_cycle(def, span))?;
        Ok(self.db.instantiate(default, preceding_args))
    }

    /// Whether `value` contains the type parameter `param`.
    pub(crate) fn contains_param(&self, value: impl core_ir::TypeFoldable, param: Ty) -> bool {
        self.db.any(value, TypeFlags::TY_PARAM, |arg| arg == param.into())
    }

    pub(crate) fn report_parenthesized_args(&mut self, args: ast::PathArgs<'_>) -> Symbol {
        let message = "parenthesized type parameters may only be used with a `Fn` trait";
        self.report_error("E0214", message, args.span())
    }

    fn report_wrong_arg_count(
        &mut self,
        def: DefId,
        takes: &str,
        supplied: usize,
        span: Span,
    ) -> Symbol {
        let name = self.defs.name(def);
        let verb = if supplied == 1 { "was" } else { "were" };
        self.report_error(
            "E0107",
            format!("`{name}` takes {takes} but {supplied} {verb} supplied"),
            span,
        )
    }
}

pub(crate) type PartitionedArgs<'t> =
    (SmallVec<core_syntax::Token, 2>, SmallVec<ast::GenericArg<'t>, 4>);

fn describe_arg_count(number: usize, kind: &str) -> String {
    format!("{number} {kind} argument{}", if number == 1 { "" } else { "s" })
}
