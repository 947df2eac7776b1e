//! Conversions of items, predicates, conditions and the components of terms.

use solver_core::{self as core, ir};

use super::{Converter, verdict};
use crate::tools::new_build_error;
use crate::{
    Alternative, Analysis, BuildErrorKind, Conditions, Const, Doubt, Environment, Equality, Error,
    Field, GenericArg, GenericParam, GenericParamKind, ImplHeader, Implementation, Item, ItemKind,
    Lifetime, Mutability, Name, Obstacle, ParsedTy, Position, Predicate, PredicateKind, Source,
    Subject, TraitPattern, Traits, Visibility,
};

pub(crate) fn item_kind(item: &ir::Item) -> ItemKind {
    match &item.kind {
        ir::ItemKind::Module(_) => ItemKind::Module,
        ir::ItemKind::Adt(adt) => match adt.kind {
            ir::AdtKind::Struct => ItemKind::Struct,
            ir::AdtKind::Enum => ItemKind::Enum,
            ir::AdtKind::Union => ItemKind::Union,
            _ => ItemKind::Other,
        },
        ir::ItemKind::Variant(_) => ItemKind::Variant,
        ir::ItemKind::ForeignType => ItemKind::ForeignType,
        ir::ItemKind::Trait(_) => ItemKind::Trait,
        ir::ItemKind::TraitAlias => ItemKind::TraitAlias,
        ir::ItemKind::Impl(_) => ItemKind::Impl,
        ir::ItemKind::Function(function) if function.has_self => ItemKind::Method,
        ir::ItemKind::Function(_) => ItemKind::Function,
        ir::ItemKind::Const(_) => ItemKind::Const,
        ir::ItemKind::Static(..) => ItemKind::Static,
        ir::ItemKind::TypeAlias(_) => ItemKind::TypeAlias,
        ir::ItemKind::AssocType(_) => ItemKind::AssocType,
        ir::ItemKind::Opaque(_) => ItemKind::ImplTrait,
        ir::ItemKind::Macro(_) => ItemKind::Macro,
        _ => ItemKind::Other,
    }
}

pub(crate) fn build_error(error: core::TermError) -> Error {
    let kind = match error.kind {
        core::TermErrorKind::WrongItem => BuildErrorKind::WrongItem,
        core::TermErrorKind::ArgumentCount => BuildErrorKind::ArgumentCount,
        core::TermErrorKind::ArgumentKind => BuildErrorKind::ArgumentSort,
        core::TermErrorKind::UnknownParameter => BuildErrorKind::UnknownName,
        core::TermErrorKind::Incomplete => BuildErrorKind::Incomplete,
        _ => BuildErrorKind::IllFormed,
    };
    new_build_error(kind, error.message)
}

pub(crate) fn mutability(mutability: Mutability) -> ir::Mutability {
    match mutability {
        Mutability::Not => ir::Mutability::Not,
        Mutability::Mut => ir::Mutability::Mut,
    }
}

pub(crate) fn region(
    analysis: &Analysis,
    scope: Option<ir::DefId>,
    lifetime: &Lifetime,
) -> Result<ir::Region, Error> {
    match lifetime {
        Lifetime::Static => Ok(ir::Region::STATIC),
        Lifetime::Infer => Ok(ir::Region::ERASED),
        Lifetime::Param(name) => {
            let param = analysis.context.find_parameter(scope, name).map_err(build_error)?;
            let message = || format!("`{name}` is not a lifetime");
            param
                .as_region()
                .ok_or_else(|| new_build_error(BuildErrorKind::ArgumentSort, message()))
        }
        _ => {
            let message = "a bound lifetime escapes its `for<..>` binder".to_owned();
            Err(new_build_error(BuildErrorKind::Incomplete, message))
        }
    }
}

pub(crate) fn const_argument(
    analysis: &Analysis,
    scope: Option<ir::DefId>,
    value: &Const,
) -> Result<core::Argument, Error> {
    Ok(match *value {
        Const::Unsigned(value) => core::Argument::Unsigned(value),
        Const::Signed(value) => core::Argument::Signed(value),
        Const::Bool(value) => core::Argument::Bool(value),
        Const::Char(value) => core::Argument::Char(value),
        Const::Param(ref name) => {
            core::Argument::Term(analysis.context.find_parameter(scope, name).map_err(build_error)?)
        }
        _ => {
            return Err(new_build_error(
                BuildErrorKind::Incomplete,
                format!("`{value}` has no known value"),
            ));
        }
    })
}

impl Converter<'_> {
    pub(crate) fn items(&self, defs: impl IntoIterator<Item = ir::DefId>) -> Vec<Item> {
        defs.into_iter().map(|def| self.item(def)).collect()
    }

    pub(crate) fn position(&self, span: ir::Span) -> Position {
        super::position(self.analysis, span)
    }

    pub(crate) fn visibility(&self, visibility: ir::Visibility) -> Visibility {
        match visibility {
            ir::Visibility::Restricted(module) => Visibility::Restricted(self.item(module)),
            _ => Visibility::Public,
        }
    }

    pub(crate) fn names(&self, item: &ir::Item) -> Vec<Name> {
        let Some(module) = item.as_module() else { return Vec::new() };
        let name = |(&(name, namespace), binding): (&(ir::Symbol, _), &ir::Binding)| {
            let ir::BindingTarget::Def(def) = binding.target else { return None };
            // Skips the constructor of a struct or a variant, which is the same item as its type
            // namespace binding.
            let as_type = || module.get(name, ir::Namespace::Type).map(|binding| binding.target);
            (namespace == ir::Namespace::Type || as_type() != Some(binding.target)).then(|| Name {
                name: self.db[name].to_owned(),
                item: self.item(def),
                visibility: self.visibility(binding.visibility),
            })
        };
        module.bindings.iter().filter_map(name).collect()
    }

    pub(crate) fn fields(&self, def: ir::DefId) -> Vec<Field> {
        let field = |field: &ir::Field| Field {
            name: self.db[field.name].to_owned(),
            ty: self.ty(field.ty),
            visibility: self.visibility(field.visibility),
            position: self.position(field.span),
        };
        self.db.variant(def).into_iter().flat_map(|(_, it)| &it.fields).map(field).collect()
    }

    pub(crate) fn generics(&self, def: ir::DefId) -> Vec<GenericParam> {
        let param = |(param, declaration): (&ir::GenericParam, _)| GenericParam {
            name: self.db[param.name].to_owned(),
            kind: match param.kind {
                ir::GenericParamKind::Lifetime => GenericParamKind::Lifetime,
                ir::GenericParamKind::Type { .. } => GenericParamKind::Type,
                ir::GenericParamKind::ImplTrait => GenericParamKind::ImplTrait,
                ir::GenericParamKind::Const { ty, .. } => GenericParamKind::Const(self.ty(ty)),
                _ => GenericParamKind::Other,
            },
            default: param.default().map(|default| self.arg(default)),
            declaration,
        };
        let declarations = self.analysis.context.print_parameters(def);
        self.db[def].generics.own.iter().zip(declarations).map(param).collect()
    }

    pub(crate) fn impl_header(&self, details: &ir::Impl) -> ImplHeader {
        ImplHeader {
            self_ty: self.ty(details.self_ty),
            implements: details.trait_ref.map(|it| self.predicate(it.predicate(self.db))),
            is_negative: details.polarity == ir::Polarity::Negative,
        }
    }

    pub(crate) fn obstacle(&self, def: ir::DefId, reason: String) -> Obstacle {
        Obstacle { item: self.item(def), reason }
    }

    pub(crate) fn clauses(&self, clauses: &[ir::Clause]) -> Vec<Predicate> {
        self.predicates(clauses.iter().map(|clause| clause.predicate))
    }

    /// Converts the predicates that can be written in stable Rust, and drops the others.
    pub(crate) fn predicates(&self, all: impl Iterator<Item = ir::Predicate>) -> Vec<Predicate> {
        let written =
            all.filter(|&predicate| self.analysis.context.is_nameable_predicate(predicate));
        written.map(|predicate| self.predicate(predicate)).collect()
    }

    pub(crate) fn predicate(&self, predicate: ir::Predicate) -> Predicate {
        Predicate(self.analysis.owner.wrap(predicate))
    }

    pub(crate) fn predicate_kind(&self, predicate: ir::Predicate) -> PredicateKind {
        let outlives = |long, short| PredicateKind::Outlives {
            long: self.arg(long),
            short: self.lifetime(short),
        };
        match self.db[predicate] {
            ir::PredicateKind::Trait(ir::TraitRef { def, args, .. }) => {
                PredicateKind::Trait { item: self.item(def), args: self.args(&self.db[args]) }
            }
            ir::PredicateKind::Projection(alias, value) => PredicateKind::AssocType {
                item: self.item(alias.def),
                args: self.args(&self.db[alias.args]),
                value: self.ty(value),
            },
            ir::PredicateKind::TypeOutlives(long, short) => outlives(long.into(), short),
            ir::PredicateKind::RegionOutlives(long, short) => outlives(long.into(), short),
            _ => PredicateKind::Other(self.opaque(predicate)),
        }
    }

    pub(crate) fn conditions(&self, conditions: core::Conditions) -> Conditions {
        Conditions {
            alternatives: conditions.alternatives.iter().map(|it| self.alternative(it)).collect(),
            doubt: conditions.maybe_cause.map(|doubt| self.doubt(doubt)),
        }
    }

    pub(crate) fn traits(&self, traits: Vec<(ir::DefId, core::Conditions)>) -> Traits {
        let (mut implemented, mut undecided) = (Vec::new(), Vec::new());
        for (def, ways) in traits {
            let item = self.item(def);
            implemented.extend(ways.alternatives.iter().map(|way| Implementation {
                item,
                predicate: self.predicate(self.db[way.goals][0]),
                condition: self.alternative(way),
                source: way.source.map_or(Source::BuiltIn, |source| self.source(source)),
            }));
            undecided.extend(ways.maybe_cause.map(|doubt| (item, self.doubt(doubt))));
        }
        Traits { implemented, undecided }
    }

    pub(crate) fn source(&self, source: core::CandidateSource) -> Source {
        match source {
            core::CandidateSource::Impl(def) => Source::Impl(self.item(def)),
            core::CandidateSource::ParamEnv(clause) => Source::WhereClause(self.predicate(clause)),
            core::CandidateSource::AliasBound(def) => Source::AliasBound(self.item(def)),
            core::CandidateSource::Object => Source::Object,
            core::CandidateSource::AutoImpl => Source::AutoImpl,
            _ => Source::BuiltIn,
        }
    }

    pub(crate) fn subject(
        &self,
        subject: core::TypeOrTrait,
        assumptions: ir::List<ir::Predicate>,
    ) -> Subject {
        let owner = self.analysis.owner;
        match subject {
            core::TypeOrTrait::Trait(pattern) => Subject::Trait(TraitPattern(owner.wrap(pattern))),
            core::TypeOrTrait::Type(ty) => {
                let environment = Environment(owner.wrap(assumptions));
                Subject::Type(ParsedTy { ty: self.ty(ty), environment })
            }
        }
    }

    fn alternative(&self, alternative: &core::Alternative) -> Alternative {
        let equality = |&(parameter, value): &_| Equality {
            parameter: self.arg(parameter),
            value: self.arg(value),
        };
        Alternative {
            fresh: self.args(&alternative.fresh_params),
            equalities: alternative.equalities.iter().map(equality).collect(),
            bounds: alternative.bounds.iter().map(|&bound| self.predicate(bound)).collect(),
        }
    }

    pub(crate) fn doubt(&self, doubt: core::Verdict) -> Doubt {
        let reason = self.analysis.context.describe_undecided(doubt).unwrap_or_default();
        Doubt { verdict: verdict(doubt), reason }
    }

    fn arg(&self, arg: ir::GenericArg) -> GenericArg {
        self.args(&[arg]).remove(0)
    }
}
