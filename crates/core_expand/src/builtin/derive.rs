//! Built-in derives.
//!
//! A derive expands to the impl header that rustc generates, with an empty body and the attribute
//! `#[rustc_builtin_derive]`. The type checker does not require methods in such an impl. Instead,
//! it requires the trait of each field in [`BuiltinDerive::checked_fields`]. The MIR of a method
//! is generated only when a tool asks for it.

use core_ir::Span;

use super::quote::Quote;
use super::{BuiltinContext, coerce_pointee};
use crate::{ExpandError, ExpandErrorKind};
use core_syntax::ast::{self, Field, FieldList, GenericParam, GenericParamList, Item, PathType};
use core_syntax::{Edition, Meta, Node, SyntaxKind, Token};

/// A derive that the compiler implements.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum BuiltinDerive {
    Clone,
    CoercePointee,
    ConstParamTy,
    Copy,
    Debug,
    Default,
    Eq,
    From,
    Hash,
    Ord,
    PartialEq,
    PartialOrd,
}

/// Whether the attribute was `derive` or `derive_const`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constness {
    NotConst,
    Const,
}

/// Each derive's name, and the path of its trait.
const DERIVES: [(BuiltinDerive, &str, &str); 12] = [
    (BuiltinDerive::Clone, "Clone", "$crate::clone::Clone"),
    (BuiltinDerive::CoercePointee, "CoercePointee", "$crate::marker::CoercePointeeValidated"),
    (BuiltinDerive::ConstParamTy, "ConstParamTy", "$crate::marker::ConstParamTy_"),
    (BuiltinDerive::Copy, "Copy", "$crate::marker::Copy"),
    (BuiltinDerive::Debug, "Debug", "$crate::fmt::Debug"),
    (BuiltinDerive::Default, "Default", "$crate::default::Default"),
    (BuiltinDerive::Eq, "Eq", "$crate::cmp::Eq"),
    (BuiltinDerive::From, "From", "$crate::convert::From"),
    (BuiltinDerive::Hash, "Hash", "$crate::hash::Hash"),
    (BuiltinDerive::Ord, "Ord", "$crate::cmp::Ord"),
    (BuiltinDerive::PartialEq, "PartialEq", "$crate::cmp::PartialEq"),
    (BuiltinDerive::PartialOrd, "PartialOrd", "$crate::cmp::PartialOrd"),
];

const TRIVIAL_CLONE: &str = "$crate::clone::TrivialClone";

impl BuiltinDerive {
    pub(super) fn from_name(name: &str) -> Option<Self> {
        DERIVES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The names of the helper attributes that the derive registers.
    pub fn helper_attributes(self) -> &'static [&'static str] {
        match self {
            Self::Default => &["default"],
            Self::CoercePointee => &["pointee"],
            _ => &[],
        }
    }

    /// Generates the impls for `item`. `span` is the span of the derive's name.
    pub fn expand(
        self,
        item: Item<'_>,
        span: Span,
        constness: Constness,
        context: BuiltinContext<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let adt = Adt::new(item, span, context)?;
        let mut out = Quote::new(context, span, Edition::LATEST);
        let trait_path = self.trait_path();
        let mut bounds = vec![trait_path];
        match (self, item) {
            (Self::Clone, Item::Union(_)) => bounds.push(Self::Copy.trait_path()),
            (Self::Copy | Self::Eq, _) => {}
            (_, Item::Union(_)) => {
                return Err(ExpandError::invalid("this trait cannot be derived for unions", span));
            }
            (Self::Default, Item::Enum(item)) => {
                let message = "exactly one variant must have `#[default]`";
                let error = ExpandError::invalid(message, span);
                match adt.variants(item).filter(|variant| adt.is_default_variant(*variant)).count()
                {
                    0 => return Err(ExpandError { code: Some("E0665"), ..error }),
                    1 => {}
                    _ => return Err(error),
                }
                bounds.clear();
            }
            (Self::PartialEq, _) => adt.write_impl(
                &mut out,
                "$crate::marker::StructuralPartialEq",
                if context.release.bounds_derived_structural_equality() { &bounds } else { &[] },
                Constness::NotConst,
            ),
            (Self::ConstParamTy, _) => bounds.push(Self::Eq.trait_path()),
            (Self::CoercePointee, _) => {
                adt.write_impl(&mut out, trait_path, &[], Constness::NotConst);
                return coerce_pointee::expand_coerce_pointee(&adt, span, out);
            }
            (Self::From, _) => {
                let message = "the unstable `derive(From)` is not supported";
                return Err(ExpandError::new(ExpandErrorKind::Unsupported, message, span));
            }
            _ => {}
        }
        // The fields of a packed struct cannot be borrowed, so they are copied.
        if !matches!(self, Self::Copy | Self::Default | Self::ConstParamTy) && adt.is_packed() {
            bounds.push(Self::Copy.trait_path());
        }
        adt.write_impl(&mut out, trait_path, &bounds, constness);
        Ok(out.finish())
    }

    /// Generates the `TrivialClone` impl, which marks the derived `Clone` of a `Copy` type as a
    /// bitwise copy. A struct or an enum with type parameters gets none, because it may be `Clone`
    /// for arguments for which it is not `Copy`.
    pub fn expand_trivial_clone(
        item: Item<'_>,
        span: Span,
        context: BuiltinContext<'_>,
    ) -> Result<Vec<Token>, ExpandError> {
        let adt = Adt::new(item, span, context)?;
        let mut out = Quote::new(context, span, Edition::LATEST);
        if matches!(item, Item::Union(_)) || !adt.has_type_params() {
            adt.write_impl(
                &mut out,
                TRIVIAL_CLONE,
                &[TRIVIAL_CLONE, Self::Copy.trait_path()],
                Constness::NotConst,
            );
        }
        Ok(out.finish())
    }

    /// The fields of `item` whose types must implement the trait for the derived methods to compile.
    pub fn checked_fields<'t>(self, item: Item<'t>, context: BuiltinContext<'_>) -> Vec<Field<'t>> {
        let Ok(adt) = Adt::new(item, item.span(), context) else { return Vec::new() };
        match (self, item) {
            (Self::Copy | Self::CoercePointee | Self::ConstParamTy | Self::From, _)
            | (Self::Clone, Item::Union(_))
            | (Self::Default, Item::Enum(_)) => Vec::new(),
            (Self::Default, _) => {
                adt.fields().into_iter().filter(|field| field.default().is_none()).collect()
            }
            _ => adt.fields(),
        }
    }

    fn trait_path(self) -> &'static str {
        DERIVES[self as usize].2
    }
}

/// The item that a derive is applied to, without the parts that `cfg` disables.
pub(super) struct Adt<'t, 'a> {
    pub(super) item: Item<'t>,
    pub(super) name: Token,
    pub(super) params: Vec<(GenericParam<'t>, Token)>,
    pub(super) context: BuiltinContext<'a>,
}

impl<'t, 'a> Adt<'t, 'a> {
    fn new(item: Item<'t>, span: Span, context: BuiltinContext<'a>) -> Result<Self, ExpandError> {
        let name = item
            .name()
            .filter(|_| matches!(item, Item::Struct(_) | Item::Enum(_) | Item::Union(_)));
        let name = name.ok_or_else(|| {
            ExpandError::invalid(
                "`derive` may only be applied to `struct`s, `enum`s and `union`s",
                span,
            )
        })?;
        let params = item.generics().into_iter().flat_map(GenericParamList::params);
        let params = params.filter(|param| context.cfg.is_enabled(param.node(), context.symbols));
        let params = params.filter_map(|param| Some((param, param.name()?))).collect();
        Ok(Self { item, name, params, context })
    }

    /// Writes `impl<..> trait_ for Adt<..> where .. {}`, with `bounds` on each type parameter and
    /// on each projection from a type parameter that occurs in a field type.
    fn write_impl(&self, out: &mut Quote<'_>, trait_: &str, bounds: &[&str], constness: Constness) {
        let write_bounds = |out: &mut Quote<'_>| {
            for &bound in bounds {
                let is_const = constness == Constness::Const && bound == trait_;
                out.push_code(if is_const { "[const]" } else { "" })
                    .push_code(bound)
                    .push_code("+");
            }
        };
        out.push_code("#[automatically_derived] #[rustc_builtin_derive]");
        out.push_code(if trait_ == TRIVIAL_CLONE { "unsafe impl<" } else { "impl<" });
        self.write_params(out, write_bounds);
        out.push_code(if constness == Constness::Const { "> const" } else { ">" })
            .push_code(trait_)
            .push_code("for");
        self.write_type(out);
        out.push_code("where");
        for predicate in self.predicates() {
            out.push_tokens(predicate).push_code(",");
        }
        if !bounds.is_empty() && self.has_type_params() {
            for ty in self.fields().into_iter().filter_map(Field::ty) {
                for projection in ty.node().descendants().filter(|&node| self.is_projection(node)) {
                    write_binders(out, ty.node(), projection);
                    out.push_node(projection).push_code(":");
                    write_bounds(out);
                    out.push_code(",");
                }
            }
        }
        out.push_code("{}");
    }

    /// Writes the generic parameters without defaults. `write_extra_bounds` is called for each type
    /// parameter, before its declared bounds.
    pub(super) fn write_params(
        &self,
        out: &mut Quote<'_>,
        write_extra_bounds: impl Fn(&mut Quote<'_>),
    ) {
        for &(param, name) in &self.params {
            if let GenericParam::Const(param) = param {
                out.push_code("const").push_tokens(&[name]).push_code(":");
                out.push_tokens(param.ty().map_or(&[], |ty| ty.node().tokens())).push_code(",");
                continue;
            }
            out.push_tokens(&[name]).push_code(":");
            if matches!(param, GenericParam::Type(_)) {
                write_extra_bounds(out);
            }
            out.push_tokens(declared_bounds(param)).push_code(",");
        }
    }

    pub(super) fn write_type(&self, out: &mut Quote<'_>) {
        out.push_tokens(&[self.name]).push_code("<");
        for &(_, name) in &self.params {
            out.push_tokens(&[name]).push_code(",");
        }
        out.push_code(">");
    }

    pub(super) fn predicates(&self) -> impl Iterator<Item = &'t [Token]> {
        let predicates =
            self.item.where_clause().into_iter().flat_map(ast::WhereClause::predicates);
        predicates.map(|predicate| predicate.node().tokens())
    }

    pub(super) fn find_attributes(&self, node: Node<'t>, name: &str) -> Vec<Meta<'t>> {
        let BuiltinContext { cfg, symbols, .. } = self.context;
        cfg.attrs(node, symbols).named(symbols.intern(name)).collect()
    }

    fn has_type_params(&self) -> bool {
        self.params.iter().any(|(param, _)| matches!(param, GenericParam::Type(_)))
    }

    fn is_packed(&self) -> bool {
        let reprs = self.find_attributes(self.item.node(), "repr");
        let mut hints = reprs.into_iter().flat_map(Meta::list).filter_map(Meta::name);
        hints.any(|hint| &self.context.symbols[hint] == "packed")
    }

    fn is_default_variant(&self, variant: ast::Variant<'t>) -> bool {
        !self.find_attributes(variant.node(), "default").is_empty()
    }

    fn variants(&self, item: ast::Enum<'t>) -> impl Iterator<Item = ast::Variant<'t>> {
        item.variants()
            .filter(|variant| self.context.cfg.is_enabled(variant.node(), self.context.symbols))
    }

    fn fields(&self) -> Vec<Field<'t>> {
        let lists: Vec<FieldList<'t>> = match self.item {
            Item::Enum(item) => self.variants(item).filter_map(ast::Variant::field_list).collect(),
            item => item.node().child().into_iter().collect(),
        };
        let fields = lists.into_iter().flat_map(FieldList::fields);
        fields
            .filter(|field| self.context.cfg.is_enabled(field.node(), self.context.symbols))
            .collect()
    }

    /// Whether `node` is a projection of the form `T::Item`. rustc adds no bound for `<T as
    /// Trait>::Item`.
    fn is_projection(&self, node: Node<'_>) -> bool {
        let Some(path) = node.cast().and_then(PathType::path) else { return false };
        let mut names = path.segments().filter_map(ast::PathSegment::name);
        let (Some(first), Some(_)) = (names.next(), names.next()) else { return false };
        let is_first = |&(param, name): &(_, Token)| {
            matches!(param, GenericParam::Type(_)) && name.symbol == first.symbol
        };
        path.anchor().is_none() && !path.is_global() && self.params.iter().any(is_first)
    }
}

/// The bounds after the parameter's colon.
pub(super) fn declared_bounds(param: GenericParam<'_>) -> &[Token] {
    let list = param.node().children().find(|child| child.kind() == SyntaxKind::TYPE_BOUND_LIST);
    list.map_or(&[], Node::tokens)
}

/// Writes one `for<..>` with the lifetimes of all binders in `ty` that enclose `projection`.
fn write_binders(out: &mut Quote<'_>, ty: Node<'_>, projection: Node<'_>) {
    let binders = ty.descendants().filter_map(|node| {
        let binder = node.children().find(|child| child.kind() == SyntaxKind::FOR_BINDER)?;
        node.descendants().any(|inner| inner.id() == projection.id()).then_some(binder)?.child()
    });
    let lifetimes: Vec<Token> =
        binders.flat_map(GenericParamList::params).filter_map(GenericParam::name).collect();
    if !lifetimes.is_empty() {
        out.push_code("for<");
        for lifetime in lifetimes {
            out.push_tokens(&[lifetime]).push_code(",");
        }
        out.push_code(">");
    }
}
