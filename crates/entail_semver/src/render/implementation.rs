//! Writes the witnesses that implement a trait.
//!
//! The impl is for `Local<Value>`, and `Value` is also the value of every associated type. Supertraits
//! and the bounds of associated types then become where-clauses, which rustc accepts because they
//! are generic.

use std::collections::HashSet;

use stable_api::compare::{Arguments, Term};
use stable_api::{GenericArg, GenericParamKind, Item, ItemKind, Predicate, Ty};

use super::Printer;
use super::printer::{print_qualifiers, wrap_arguments, wrap_clauses};
use crate::error::QueryResult;
use crate::inspect::{
    as_opaque, as_trait_bound, get_self_bound, is_param, normalize_in, try_any, try_filter,
};
use crate::surface::escape_keyword;

const LOCAL_DEFINITION: &str = "pub struct Local<Value>(Value);\n";
const UNSIZED_DEFINITION: &str = "pub struct Local<Value>([Value]);\n";
const LOCAL_TYPE: &str = "Local<Value>";
const VALUE_TYPE: &str = "Value";

impl Printer<'_> {
    /// `item` is the trait, or one of its items.
    pub(super) fn print_implementation(
        &mut self,
        item: Item,
        provided: Option<Item>,
        is_sized: bool,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let trait_item = match item.parent(analysis)? {
            Some(parent) if parent.kind(analysis)? == ItemKind::Trait => parent,
            _ => item,
        };
        let definition = if is_sized { LOCAL_DEFINITION } else { UNSIZED_DEFINITION };
        Ok(definition.to_owned()
            + &self.print_impl(trait_item, &[LOCAL_TYPE.to_owned()], provided)?)
    }

    /// An impl with the header of `blanket_impl`, in which `param` is the local type, and the impls
    /// that make that type satisfy the bounds of `param`.
    pub(super) fn print_overlap(&mut self, blanket_impl: Item, param: Ty) -> QueryResult<String> {
        let analysis = self.analysis;
        let arguments = blanket_impl.placeholder_arguments(analysis)?;
        let param = param.instantiate(analysis, arguments)?;
        let mut pending = blanket_impl.where_clauses(analysis)?;
        pending.extend(blanket_impl.impl_header(analysis)?.and_then(|header| header.implements));
        let mut renamed = std::collections::HashMap::new();
        for value in arguments.values(analysis)? {
            let text = match &value {
                GenericArg::Ty(ty) if *ty == param => LOCAL_TYPE,
                GenericArg::Ty(_) => "()",
                GenericArg::Lifetime(_) => "'static",
                _ => "0",
            };
            renamed.insert(value.display(analysis)?, text.to_owned());
        }
        let mut headers = Vec::new();
        self.renamed_params = renamed;
        for predicate in pending {
            if let Some((item, args)) =
                as_trait_bound(analysis, predicate.instantiate(analysis, arguments)?)?
            {
                headers.push((item, self.print_args(&args)?));
            }
        }
        let (mut source, mut written) = (LOCAL_DEFINITION.to_owned(), HashSet::new());
        let mut is_header = true;
        while let Some((trait_item, args)) = headers.pop() {
            let is_needed = std::mem::take(&mut is_header)
                || args.iter().any(|arg| arg.contains(LOCAL_TYPE))
                    && !self.is_automatic(trait_item)?;
            if !is_needed || !written.insert((trait_item, args.clone())) {
                continue;
            }
            source += &self.print_impl(trait_item, &args, None)?;
            let arguments = trait_item.placeholder_arguments(analysis)?;
            for supertrait in trait_item.bounds(analysis)? {
                if let Some((item, args)) =
                    as_trait_bound(analysis, supertrait.instantiate(analysis, arguments)?)?
                {
                    headers.push((item, self.print_args(&args)?));
                }
            }
        }
        Ok(source)
    }

    pub(super) fn print_trait_object(
        &mut self,
        trait_item: Item,
        arguments: Arguments,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let values = self.print_args(&arguments.values(analysis)?)?;
        let mut scope = self.declare_params(trait_item, arguments, 1, Vec::new(), Vec::new())?;
        scope.params.iter_mut().for_each(|it| it.1 = it.1.replace(": ?Sized", ""));
        let mut args = values[1..].to_vec();
        for member in trait_item.members(analysis)? {
            if member.kind(analysis)? == ItemKind::AssocType {
                args.push(format!("{} = ()", member.name(analysis)?));
            }
        }
        let parameter =
            format!("_: &dyn {}{}", self.print_path(trait_item)?, wrap_arguments(&args));
        Ok(scope.print_function(&parameter, "", ""))
    }

    /// Whether a type implements `trait_item` without an impl of its own.
    fn is_automatic(&self, trait_item: Item) -> QueryResult<bool> {
        let analysis = self.analysis;
        if trait_item == self.known.sized || trait_item.is_auto_trait(analysis)? {
            return Ok(true);
        }
        try_any(trait_item.impls(analysis)?, |it| {
            let has_other_params = trait_item.generics(analysis)?.len() > 1;
            let is_sealed = |clause| {
                let bound = as_trait_bound(analysis, clause)?.filter(|it| it.0 != self.known.sized);
                try_any(bound, |(item, _)| Ok(item.seal(analysis)?.is_some()))
            };
            Ok(!has_other_params
                && !try_any(it.where_clauses(analysis)?, is_sealed)?
                && it.ty(analysis)?.map(|ty| is_param(analysis, ty)).transpose()? == Some(true))
        })
    }

    /// An impl whose first trait arguments, from the self type on, are `args`. It is generic over
    /// the others.
    fn print_impl(
        &mut self,
        trait_item: Item,
        args: &[String],
        provided: Option<Item>,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let arguments = trait_item.placeholder_arguments(analysis)?;
        let values = arguments.values(analysis)?;
        let names =
            values.iter().map(|it| it.display(analysis)).collect::<QueryResult<Vec<_>>>()?;
        self.renamed_params = names.into_iter().zip(args.iter().cloned()).collect();
        let members = try_filter(trait_item.members(analysis)?, |&member| {
            Ok(Some(member) == provided || !member.has_body(analysis)?)
        })?;
        let mut predicates = trait_item.where_clauses(analysis)?;
        for &member in &members {
            if member.kind(analysis)? == ItemKind::AssocType {
                self.renamed_aliases.insert(member, VALUE_TYPE.to_owned());
                if member.generics(analysis)?.is_empty() {
                    predicates.extend(member.bounds(analysis)?);
                }
            }
        }
        // A supertrait that cannot be named has a blanket impl, or else the trait would be sealed.
        let (surface, mut nameable) = (self.surface, Vec::new());
        for predicate in predicates {
            let bound = as_trait_bound(analysis, predicate)?.zip(surface);
            if bound.map(|((item, _), it)| it.is_public(analysis, item)).transpose()? != Some(false)
            {
                nameable.push(predicate.instantiate(analysis, arguments)?);
            }
        }
        let mut scope = self.declare_params(trait_item, arguments, 1, nameable, Vec::new())?;
        scope.params.insert(0, (VALUE_TYPE.to_owned(), VALUE_TYPE.to_owned()));
        let mut body = String::new();
        for member in members {
            body +=
                &format!("    {}\n", self.print_member(member, values.len(), &mut scope.clauses)?);
        }
        let self_bound = get_self_bound(analysis, trait_item)?.instantiate(analysis, arguments)?;
        let bound = self.print_bounds_of(&[self_bound], |_| Ok(true))?.concat();
        let safety = if trait_item.is_unsafe(analysis)? { "unsafe " } else { "" };
        let (generics, clauses) = (scope.print_generics(), wrap_clauses(&scope.clauses));
        self.renamed_aliases.clear();
        Ok(format!("{safety}impl{generics} {bound} for {}{clauses} {{\n{body}}}\n", args[0]))
    }

    /// The definition of the trait's item `member`. The trait has `first` generic parameters.
    fn print_member(
        &mut self,
        member: Item,
        first: usize,
        impl_clauses: &mut Vec<String>,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let (name, arguments) =
            (escape_keyword(member.name(analysis)?), member.placeholder_arguments(analysis)?);
        let instantiated = member
            .where_clauses(analysis)?
            .into_iter()
            .map(|it| it.instantiate(analysis, arguments));
        let mut predicates = instantiated.collect::<QueryResult<Vec<_>>>()?;
        let (values, outer_renames) = (arguments.values(analysis)?, self.renamed_params.clone());
        for (param, value) in member.generics(analysis)?.iter().zip(&values[first..]) {
            if let (GenericParamKind::ImplTrait, Some(ty)) = (param.kind, value.as_ty()) {
                let bounds = self.print_bounds_of(&predicates, |subject| Ok(subject == ty))?;
                let is_other = |&it: &Predicate| Ok(!self.has_subject(it, ty)?);
                predicates = try_filter(predicates, is_other)?;
                self.renamed_params
                    .insert(value.display(analysis)?, format!("impl {}", bounds.join(" + ")));
            }
        }
        let scope = self.declare_params(member, arguments, first, predicates, Vec::new())?;
        let (generics, clauses) = (scope.print_generics(), wrap_clauses(&scope.clauses));
        let normalize = |ty| normalize_in(analysis, ty, member, arguments);
        let text = match (member.signature(analysis)?, member.ty(analysis)?) {
            (Some(signature), _) => {
                let mut inputs = Vec::new();
                for &input in &signature.inputs {
                    let is_receiver =
                        inputs.is_empty() && member.kind(analysis)? == ItemKind::Method;
                    let pattern = if is_receiver { "self" } else { "_" };
                    inputs.push(format!("{pattern}: {}", self.print_ty(normalize(input)?)?));
                }
                let (mut keyword, mut output) = ("", normalize(signature.output)?);
                if member.is_async(analysis)? {
                    (keyword, output) = ("async ", self.find_future_output(output)?);
                }
                if let Some(opaque) = as_opaque(analysis, output)? {
                    self.renamed_aliases.insert(opaque, VALUE_TYPE.to_owned());
                    impl_clauses.extend(self.print_clauses(&output.bounds(analysis)?)?);
                }
                let (qualifiers, output) =
                    (print_qualifiers(&signature), self.print_return_type(output)?);
                let inputs = inputs.join(", ");
                format!(
                    "{keyword}{qualifiers}fn {name}{generics}({inputs}){output}{clauses} {{ todo!() }}"
                )
            }
            (_, Some(ty)) if member.kind(analysis)? == ItemKind::Const => {
                format!("const {name}: {} = panic!();", self.print_ty(normalize(ty)?)?)
            }
            _ => format!("type {name}{generics} = {VALUE_TYPE}{clauses};"),
        };
        self.renamed_params = outer_renames;
        Ok(text)
    }

    fn has_subject(&self, predicate: Predicate, ty: Ty) -> QueryResult<bool> {
        use stable_api::PredicateKind::{AssocType, Outlives, Trait};
        Ok(match predicate.kind(self.analysis)? {
            Trait { args, .. } | AssocType { args, .. } => args[0].as_ty() == Some(ty),
            Outlives { long, .. } => long.as_ty() == Some(ty),
            _ => false,
        })
    }
}
