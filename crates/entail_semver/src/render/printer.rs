//! Prints types and predicates: with short names for a message, or with public paths for a witness.

use std::collections::{BTreeSet, HashMap};

use stable_api::compare::Package;
use stable_api::{
    Analysis, Const, GenericArg, Item, Lifetime, Mutability, ObjectBound, Predicate, PredicateKind,
    Signature, Ty, TyKind,
};

use crate::error::QueryResult;
use crate::inspect::as_opaque;
use crate::known_items::KnownItems;
use crate::surface::{Surface, escape_keyword, join_path};

/// The most types that one printer prints. A type's text can be exponential in its size.
const MAX_PRINTED_TYPES: usize = 1 << 12;

pub(crate) struct Printer<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) known: &'a KnownItems,
    /// The crate through which paths are written. With `None`, items have only their names.
    pub(super) surface: Option<&'a Surface>,
    /// The text that replaces each of these generic parameters.
    pub(super) renamed_params: HashMap<String, String>,
    /// The text that replaces each of these associated types and `impl Trait` types.
    pub(super) renamed_aliases: HashMap<Item, String>,
    /// The type and const parameters that a `use<..>` bound must list.
    pub(super) captured_params: Vec<String>,
    /// An auto trait that is added to the bounds of this `impl Trait` type.
    pub(super) leaked_trait: Option<(Item, Item)>,
    /// Whether the text so far has something that another crate cannot write.
    pub(super) has_unnameable: bool,
    pub(super) dependencies: Vec<Package>,
    /// The indices of the lifetimes that were printed for each enclosing binder.
    binders: Vec<BTreeSet<u32>>,
    printed_count: usize,
}

/// `Trait<Args, Name = Ty>`, without its self type.
struct TraitBound {
    item: Item,
    args: Vec<GenericArg>,
    /// Each associated type with its own arguments and its value.
    bindings: Vec<(Item, Vec<GenericArg>, Ty)>,
}

enum Bound {
    Trait(TraitBound),
    Outlives(Lifetime),
}

impl<'a> Printer<'a> {
    pub(crate) fn new(
        analysis: &'a Analysis,
        known: &'a KnownItems,
        surface: Option<&'a Surface>,
    ) -> Self {
        Self {
            analysis,
            known,
            surface,
            renamed_params: HashMap::new(),
            renamed_aliases: HashMap::new(),
            captured_params: Vec::new(),
            leaked_trait: None,
            has_unnameable: false,
            dependencies: Vec::new(),
            binders: Vec::new(),
            printed_count: 0,
        }
    }

    pub(super) fn print_path(&mut self, item: Item) -> QueryResult<String> {
        let analysis = self.analysis;
        let Some(surface) = self.surface else { return Ok(item.name(analysis)?.to_owned()) };
        if let Some(path) = surface.path(item) {
            return Ok(path.text.clone());
        }
        self.print_defining_path(item)
    }

    /// The public path of `item` in the dependency that defines it.
    pub(super) fn print_defining_path(&mut self, item: Item) -> QueryResult<String> {
        let analysis = self.analysis;
        let (krate, segments) = (item.krate(analysis)?, item.public_path(analysis)?);
        self.has_unnameable |= self.surface.is_some_and(|it| it.krate == krate)
            || segments.is_none()
            || item.is_unstable(analysis)?;
        let Some(package) = krate.package(analysis)? else { return item.path(analysis) };
        if !self.dependencies.contains(&package) {
            self.dependencies.push(package);
        }
        let crate_name = krate.name(analysis)?.to_owned();
        Ok(segments.iter().flatten().fold(crate_name, |path, name| join_path(&path, name)))
    }

    pub(crate) fn print_ty(&mut self, ty: Ty) -> QueryResult<String> {
        let analysis = self.analysis;
        self.printed_count += 1;
        if self.printed_count > MAX_PRINTED_TYPES {
            self.has_unnameable = true;
            return Ok("..".to_owned());
        }
        Ok(match ty.kind(analysis)? {
            TyKind::Adt { item, mut args, .. } => {
                for param in item.generics(analysis)?.iter().rev() {
                    if args.pop_if(|arg| param.default.as_ref() == Some(arg)).is_none() {
                        break;
                    }
                }
                self.print_path(item)? + &wrap_arguments(&self.print_args(&args)?)
            }
            TyKind::Foreign(item) => self.print_path(item)?,
            TyKind::Ref { lifetime, pointee, mutability, .. } => {
                let lifetime = self.print_lifetime(&lifetime);
                let lifetime = if lifetime == "'_" { String::new() } else { lifetime + " " };
                let keyword = if mutability == Mutability::Mut { "mut " } else { "" };
                format!("&{lifetime}{keyword}{}", self.print_ty_no_bounds(pointee)?)
            }
            TyKind::RawPtr { pointee, mutability, .. } => {
                let keyword = if mutability == Mutability::Mut { "mut" } else { "const" };
                format!("*{keyword} {}", self.print_ty_no_bounds(pointee)?)
            }
            TyKind::Slice(element) => format!("[{}]", self.print_ty(element)?),
            TyKind::Array { element, length, .. } => {
                format!("[{}; {}]", self.print_ty(element)?, self.print_const(&length))
            }
            TyKind::Tuple(fields) if fields.len() == 1 => {
                format!("({},)", self.print_ty(fields[0])?)
            }
            TyKind::Tuple(fields) => format!("({})", self.print_types(&fields)?.join(", ")),
            TyKind::FnPtr(signature) => self.print_in_binder(|this| {
                let output = this.print_return_type(signature.output)?;
                Ok(this.print_fn_pointer(&signature)? + &output)
            })?,
            TyKind::Dyn { bounds, lifetime, .. } => self.print_dyn(bounds, lifetime)?,
            TyKind::Projection { item, .. } | TyKind::ImplTrait { item, .. }
                if let Some(text) = self.renamed_aliases.get(&item) =>
            {
                text.clone()
            }
            TyKind::Projection { item, args, .. } | TyKind::ImplTrait { item, args, .. }
                if as_opaque(analysis, ty)?.is_some() =>
            {
                self.print_opaque(ty, item, &args)?
            }
            TyKind::Projection { item, args, .. } => self.print_assoc_path(item, &args)?,
            TyKind::Param(name) => self.print_param(&name),
            TyKind::Bool | TyKind::Char | TyKind::Int(_) | TyKind::Float(_) | TyKind::Str => {
                ty.display(analysis)?
            }
            TyKind::Never => "!".to_owned(),
            _ => {
                self.has_unnameable = true;
                ty.display(analysis)?
            }
        })
    }

    pub(super) fn print_types(&mut self, types: &[Ty]) -> QueryResult<Vec<String>> {
        types.iter().map(|&ty| self.print_ty(ty)).collect()
    }

    pub(crate) fn print_arg(&mut self, arg: &GenericArg) -> QueryResult<String> {
        match arg {
            GenericArg::Ty(ty) => self.print_ty(*ty),
            GenericArg::Lifetime(lifetime) => Ok(self.print_lifetime(lifetime)),
            GenericArg::Const(value) => Ok(self.print_const(value)),
            _ => arg.display(self.analysis),
        }
    }

    pub(super) fn print_args(&mut self, args: &[GenericArg]) -> QueryResult<Vec<String>> {
        args.iter().map(|arg| self.print_arg(arg)).collect()
    }

    /// ` -> Output`, or nothing for `()`.
    pub(super) fn print_return_type(&mut self, output: Ty) -> QueryResult<String> {
        let text = self.print_ty_no_bounds(output)?;
        Ok(if text == "()" { String::new() } else { format!(" -> {text}") })
    }

    /// The type of a function pointer, without its return type.
    pub(super) fn print_fn_pointer(&mut self, signature: &Signature) -> QueryResult<String> {
        let mut inputs = self.print_types(&signature.inputs)?;
        inputs.extend(signature.is_variadic.then(|| "...".to_owned()));
        Ok(format!("{}fn({})", print_qualifiers(signature), inputs.join(", ")))
    }

    /// `<Self as Trait<..>>::name<..>` for the item `member` of a trait.
    pub(super) fn print_assoc_path(
        &mut self,
        member: Item,
        args: &[GenericArg],
    ) -> QueryResult<String> {
        let (trait_item, trait_args, own_args) = self.split_assoc_args(member, args)?;
        let self_ty = self.print_arg(&args[0])?;
        let name = escape_keyword(member.name(self.analysis)?);
        let own_args = wrap_arguments(&self.print_args(own_args)?);
        if self.surface.is_none() && trait_args.is_empty() && !self_ty.contains(['<', '&', '[']) {
            return Ok(format!("{self_ty}::{name}{own_args}"));
        }
        let path = self.print_path(trait_item)? + &wrap_arguments(&self.print_args(trait_args)?);
        Ok(format!("<{self_ty} as {path}>::{name}{own_args}"))
    }

    pub(crate) fn print_predicate(&mut self, predicate: Predicate) -> QueryResult<String> {
        Ok(self.print_clauses(&[predicate])?.concat())
    }

    /// `predicates` as where-clauses. An associated type's value joins the bound of its trait.
    pub(crate) fn print_clauses(&mut self, predicates: &[Predicate]) -> QueryResult<Vec<String>> {
        let mut clauses = Vec::new();
        for (subject, bound) in self.group_bounds(predicates)? {
            let clause = self.print_in_binder(|this| {
                Ok(format!("{}: {}", this.print_arg(&subject)?, this.print_bound(&bound)?))
            })?;
            if !clauses.contains(&clause) {
                clauses.push(clause);
            }
        }
        Ok(clauses)
    }

    /// The bounds among `predicates` whose self type `is_subject`, without `Sized` if there are
    /// others.
    pub(super) fn print_bounds_of(
        &mut self,
        predicates: &[Predicate],
        is_subject: impl Fn(Ty) -> QueryResult<bool>,
    ) -> QueryResult<Vec<String>> {
        let (mut texts, mut has_trait) = (Vec::new(), false);
        for (subject, bound) in self.group_bounds(predicates)? {
            let is_sized = matches!(&bound, Bound::Trait(it) if it.item == self.known.sized);
            if !is_sized && subject.as_ty().map(&is_subject).transpose()? == Some(true) {
                has_trait |= matches!(bound, Bound::Trait(_));
                texts.push(self.print_in_binder(|this| this.print_bound(&bound))?);
            }
        }
        texts.extend((!has_trait).then(|| "Sized".to_owned()));
        Ok(texts)
    }

    fn group_bounds(&mut self, predicates: &[Predicate]) -> QueryResult<Vec<(GenericArg, Bound)>> {
        let mut bounds: Vec<(GenericArg, Bound)> = Vec::new();
        for predicate in predicates {
            match predicate.kind(self.analysis)? {
                PredicateKind::Trait { item, mut args, .. } => {
                    let subject = args.remove(0);
                    bounds
                        .push((subject, Bound::Trait(TraitBound { item, args, bindings: vec![] })));
                }
                PredicateKind::AssocType { item, args, value, .. } => {
                    let (trait_item, trait_args, own_args) = self.split_assoc_args(item, &args)?;
                    let binding = (item, own_args.to_vec(), value);
                    let preceding = bounds.iter_mut().rev().find_map(|entry| match entry {
                        (subject, Bound::Trait(bound)) if *subject == args[0] => Some(bound),
                        _ => None,
                    });
                    // The `Output` of `Fn` is declared by its supertrait, with the same arguments.
                    let is_fn = |item| self.known.fn_traits.contains(&item);
                    match preceding.filter(|it| {
                        it.args == trait_args
                            && (it.item == trait_item || is_fn(it.item) && is_fn(trait_item))
                    }) {
                        Some(bound) => bound.bindings.push(binding),
                        None => {
                            let (item, bindings) = (trait_item, vec![binding]);
                            let bound = TraitBound { item, args: trait_args.to_vec(), bindings };
                            bounds.push((args[0].clone(), Bound::Trait(bound)));
                        }
                    }
                }
                PredicateKind::Outlives { long, short, .. } => {
                    bounds.push((long, Bound::Outlives(short)));
                }
                _ => self.has_unnameable = true,
            }
        }
        Ok(bounds)
    }

    /// The trait of `member`, its arguments after the self type, and those of `member` itself.
    fn split_assoc_args<'args>(
        &self,
        member: Item,
        args: &'args [GenericArg],
    ) -> QueryResult<(Item, &'args [GenericArg], &'args [GenericArg])> {
        let trait_item = member.parent(self.analysis)?.unwrap_or(member);
        let count = trait_item.generics(self.analysis)?.len().clamp(1, args.len());
        Ok((trait_item, &args[1..count], &args[count..]))
    }

    fn print_bound(&mut self, bound: &Bound) -> QueryResult<String> {
        let TraitBound { item, args, bindings } = match bound {
            Bound::Trait(bound) => bound,
            Bound::Outlives(lifetime) => return Ok(self.print_lifetime(lifetime)),
        };
        let path = self.print_path(*item)?;
        if self.known.fn_traits.contains(item)
            && let Some(inputs) = args.first().and_then(GenericArg::as_ty)
            && let TyKind::Tuple(inputs) = inputs.kind(self.analysis)?
        {
            let inputs = self.print_types(&inputs)?.join(", ");
            let output = bindings.first().map(|it| self.print_return_type(it.2)).transpose()?;
            return Ok(format!("{path}({inputs}){}", output.unwrap_or_default()));
        }
        let mut texts = self.print_args(args)?;
        for (assoc_type, own_args, value) in bindings {
            let own_args = wrap_arguments(&self.print_args(own_args)?);
            let name = assoc_type.name(self.analysis)?;
            texts.push(format!("{name}{own_args} = {}", self.print_ty(*value)?));
        }
        Ok(path + &wrap_arguments(&texts))
    }

    fn print_dyn(&mut self, bounds: Vec<ObjectBound>, lifetime: Lifetime) -> QueryResult<String> {
        let mut traits: Vec<TraitBound> = Vec::new();
        for bound in bounds {
            match (bound, traits.first_mut()) {
                (ObjectBound::Trait { item, args, .. }, _) => {
                    traits.push(TraitBound { item, args, bindings: Vec::new() });
                }
                (ObjectBound::AssocType { item, value, .. }, Some(principal)) => {
                    principal.bindings.push((item, Vec::new(), value));
                }
                _ => self.has_unnameable = true,
            }
        }
        let mut texts = Vec::new();
        for bound in traits.into_iter().map(Bound::Trait) {
            texts.push(self.print_in_binder(|this| this.print_bound(&bound))?);
        }
        texts.push(self.print_lifetime(&lifetime));
        Ok(format!("dyn {}", texts.join(" + ")))
    }

    fn print_opaque(&mut self, ty: Ty, item: Item, args: &[GenericArg]) -> QueryResult<String> {
        let analysis = self.analysis;
        let is_subject = |subject| Ok(as_opaque(analysis, subject)? == Some(item));
        let mut bounds = self.print_bounds_of(&ty.bounds(analysis)?, is_subject)?;
        if let Some((_, auto_trait)) = self.leaked_trait.filter(|leaked| leaked.0 == item) {
            bounds.push(self.print_path(auto_trait)?);
        }
        let mut captured = Vec::new();
        for arg in args {
            if let GenericArg::Lifetime(Lifetime::Param(name)) = arg {
                captured.push(self.print_param(name));
            }
        }
        if self.surface.is_some() || !captured.is_empty() {
            captured.extend(self.captured_params.iter().cloned());
            bounds.push(format!("use<{}>", captured.join(", ")));
        }
        Ok(format!("impl {}", bounds.join(" + ")))
    }

    /// Prints a type after `&` or `->`, where `+` needs parentheses.
    pub(super) fn print_ty_no_bounds(&mut self, ty: Ty) -> QueryResult<String> {
        let text = self.print_ty(ty)?;
        let has_bounds = text.starts_with("dyn ") || text.starts_with("impl ");
        Ok(if has_bounds && text.contains(" + ") { format!("({text})") } else { text })
    }

    fn print_in_binder(
        &mut self,
        print: impl FnOnce(&mut Self) -> QueryResult<String>,
    ) -> QueryResult<String> {
        self.binders.push(BTreeSet::new());
        let text = print(self)?;
        let indices = self.binders.pop().unwrap_or_default();
        let names: Vec<_> = indices.iter().map(|&it| name_bound(self.binders.len(), it)).collect();
        Ok(if names.is_empty() { text } else { format!("for<{}> {text}", names.join(", ")) })
    }

    fn print_lifetime(&mut self, lifetime: &Lifetime) -> String {
        match lifetime {
            Lifetime::Param(name) => self.print_param(name),
            &Lifetime::Bound { binder, index, .. }
                if let Some(depth) = self.binders.len().checked_sub(binder as usize + 1) =>
            {
                self.binders[depth].insert(index);
                name_bound(depth, index)
            }
            _ => lifetime.to_string(),
        }
    }

    fn print_const(&mut self, value: &Const) -> String {
        self.has_unnameable |= matches!(value, Const::Unknown(_) | Const::Other(_));
        value.to_string()
    }

    fn print_param(&self, name: &str) -> String {
        self.renamed_params.get(name).map_or(name, String::as_str).to_owned()
    }
}

/// `<A, B>`, or nothing if there are no arguments.
pub(super) fn wrap_arguments(texts: &[String]) -> String {
    if texts.is_empty() { String::new() } else { format!("<{}>", texts.join(", ")) }
}

/// ` where A, B`, or nothing if there are no clauses.
pub(super) fn wrap_clauses(clauses: &[String]) -> String {
    if clauses.is_empty() { String::new() } else { format!(" where {}", clauses.join(", ")) }
}

/// The `unsafe` and the ABI of a function, each followed by a space.
pub(super) fn print_qualifiers(signature: &Signature) -> String {
    let safety = if signature.is_unsafe { "unsafe " } else { "" };
    match &*signature.abi {
        "Rust" => safety.to_owned(),
        abi => format!("{safety}extern {abi:?} "),
    }
}

fn name_bound(depth: usize, index: u32) -> String {
    format!("'{}{index}", "x".repeat(depth + 1))
}
