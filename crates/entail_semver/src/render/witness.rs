//! Writes a downstream program for each way of using an item of the baseline.
//!
//! A witness is generic over the parameters of the item, and assumes its old where-clauses, so it
//! needs no concrete type that satisfies them. For `fn spawn<T: Clone>(job: T)` it is:
//!
//! ```text
//! pub fn witness<T>(a0: T) where T: Clone {
//!     let function: fn(T) = lib::spawn::<T>;
//!     function(a0)
//! }
//! ```

use stable_api::compare::{Arguments, Term};
use stable_api::{GenericArg, GenericParamKind, Item, ItemKind, Mutability, Predicate, Ty};

use super::Printer;
use super::printer::{wrap_arguments, wrap_clauses};
use crate::Witness;
use crate::error::QueryResult;
use crate::inspect::{
    as_opaque, contains_ty, find_owner, get_self_bound, is_explicit, list_inherited_params,
    normalize_in,
};
use crate::surface::join_path;

/// A use of an item of the baseline. Its types and predicates are in terms of the item's
/// placeholder arguments.
#[derive(Clone)]
pub(crate) enum Usage {
    /// Imports the path of the item.
    Import,
    /// Names the type or the trait with the first of its arguments, and leaves this many to their
    /// defaults.
    Mention {
        omitted_count: usize,
    },
    /// Uses the path of the type as the type that it denotes.
    SameType,
    /// Uses a bound with the path of the trait as one with its path in its own crate.
    SameTrait,
    /// Calls the function, or reads the constant or the static.
    Value,
    CallInConst,
    MethodCall,
    /// Calls the function, and ignores its result.
    DiscardedCall,
    /// Uses the constant as a pattern.
    Pattern,
    /// Requires this auto trait of an `impl Trait` in the result, under further assumptions.
    LeakedTrait {
        opaque: Item,
        auto_trait: Item,
        assumptions: Vec<Predicate>,
    },
    /// Requires predicates, under further assumptions.
    Require {
        goals: Vec<Predicate>,
        assumptions: Vec<Predicate>,
    },
    /// Requires the associated type of this impl to have its value.
    AssocValue(Item),
    Field {
        variant: Item,
        index: usize,
    },
    MoveField {
        variant: Item,
        index: usize,
    },
    BorrowFields(Vec<usize>),
    Construct {
        variant: Item,
    },
    MatchVariant {
        variant: Item,
    },
    MatchExhaustively,
    Cast {
        variant: Item,
        discriminant: Option<i128>,
    },
    /// Changes a lifetime in the argument at `index`.
    Subtype {
        index: usize,
        is_covariant: bool,
    },
    /// Drops a value after a borrow in the argument at `index` has ended.
    DropLate {
        index: usize,
    },
    DropInConst,
    /// Implements the trait, with its required items and this one.
    Implement {
        provided: Option<Item>,
    },
    /// Implements the trait for a type that is not `Sized`.
    ImplementUnsized,
    /// Implements a trait for a local type that this impl of the current version also covers.
    Overlap {
        blanket_impl: Item,
        param: Ty,
    },
    TraitObject,
    MacroCall(String),
}

/// The generics of a witness function.
#[derive(Default)]
pub(super) struct Scope {
    pub(super) lifetimes: Vec<String>,
    /// The name and the declaration of each type and const parameter.
    pub(super) params: Vec<(String, String)>,
    pub(super) clauses: Vec<String>,
    pub(super) is_const: bool,
}

impl Scope {
    pub(super) fn print_generics(&self) -> String {
        let params = self.params.iter().map(|(_, declaration)| declaration);
        wrap_arguments(&self.lifetimes.iter().chain(params).cloned().collect::<Vec<_>>())
    }

    pub(super) fn print_function(&self, parameters: &str, output: &str, body: &str) -> String {
        let (generics, clauses) = (self.print_generics(), wrap_clauses(&self.clauses));
        let body = if body.is_empty() { String::new() } else { format!("\n    {body}\n") };
        let keyword = if self.is_const { "const " } else { "" };
        format!("pub {keyword}fn witness{generics}({parameters}){output}{clauses} {{{body}}}\n")
    }
}

impl Printer<'_> {
    /// The program for `usage` of `item`, whose public path is `path`.
    pub(crate) fn write_witness(
        mut self,
        item: Item,
        path: &str,
        usage: &Usage,
    ) -> QueryResult<Option<Witness>> {
        let arguments = item.placeholder_arguments(self.analysis)?;
        let source = self.print_usage(item, path, arguments, usage)?;
        Ok((!self.has_unnameable).then_some(Witness { source, dependencies: self.dependencies }))
    }

    fn print_usage(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
        usage: &Usage,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        match usage {
            Usage::Import => Ok(format!("use {path};\n")),
            Usage::MacroCall(input) => {
                Ok(format!("pub fn witness() {{\n    {path}! {{ {input} }};\n}}\n"))
            }
            Usage::Implement { provided } => self.print_implementation(item, *provided, true),
            Usage::ImplementUnsized => self.print_implementation(item, None, false),
            Usage::Overlap { blanket_impl, param } => self.print_overlap(*blanket_impl, *param),
            Usage::SameTrait => {
                let mut scope = self.declare_scope(item, arguments, &[])?;
                let values = self.print_args(&arguments.values(analysis)?)?;
                let bound = self.print_defining_path(item)? + &wrap_arguments(&values[1..]);
                scope.clauses[0] = format!("{}: {bound}", values[0]);
                let goal = get_self_bound(analysis, item)?.instantiate(analysis, arguments)?;
                self.print_requirement(item, arguments, scope, &[goal])
            }
            Usage::TraitObject => self.print_trait_object(item, arguments),
            Usage::Value
            | Usage::DiscardedCall
            | Usage::Pattern
            | Usage::CallInConst
            | Usage::MethodCall
            | Usage::LeakedTrait { .. } => self.print_value_usage(item, path, arguments, usage),
            Usage::Require { goals, assumptions } => {
                let scope = self.declare_scope(item, arguments, assumptions)?;
                self.print_requirement(item, arguments, scope, goals)
            }
            Usage::AssocValue(assoc_type) => self.print_assoc_value(item, *assoc_type),
            Usage::Mention { omitted_count } => {
                let mut scope = self.declare_scope(item, arguments, &[])?;
                let values = self.print_args(&arguments.values(analysis)?)?;
                let given = &values[..values.len() - omitted_count];
                if *omitted_count > 0 {
                    return self.print_defaults(item, path, arguments, given.len());
                }
                if item.kind(analysis)? == ItemKind::Trait {
                    scope.clauses.push(format!(
                        "{}: {path}{}",
                        given[0],
                        wrap_arguments(&given[1..])
                    ));
                    return Ok(scope.print_function("", "", ""));
                }
                // A result cannot elide a new lifetime, as a parameter could.
                let output = format!(" -> *mut {path}{}", wrap_arguments(given));
                Ok(scope.print_function("", &output, "todo!()"))
            }
            _ => self.print_type_usage(item, path, arguments, usage),
        }
    }

    /// The parameters and the where-clauses in scope in `item`, and `assumptions`.
    pub(super) fn declare_scope(
        &mut self,
        item: Item,
        arguments: Arguments,
        assumptions: &[Predicate],
    ) -> QueryResult<Scope> {
        let analysis = self.analysis;
        let mut predicates = Vec::new();
        for scope in find_owner(analysis, item)?.map(|it| it.0).into_iter().chain([item]) {
            if scope.kind(analysis)? == ItemKind::Trait {
                let supertraits = scope.bounds(analysis)?;
                let all = scope.environment(analysis)?.predicates(analysis)?;
                predicates.extend(all.into_iter().filter(|it| !supertraits.contains(it)));
            } else {
                predicates.extend(scope.where_clauses(analysis)?);
            }
        }
        let instantiated = predicates.into_iter().map(|it| it.instantiate(analysis, arguments));
        let mut predicates = instantiated.collect::<QueryResult<Vec<_>>>()?;
        predicates.extend(assumptions);
        let mut sized = Vec::new();
        // A parameter that is passed by value must be sized, even if the trait does not say so.
        if let (None, Some(signature)) = (item.ctor_kind(analysis)?, item.signature(analysis)?) {
            for ty in signature.inputs.into_iter().chain([signature.output]) {
                sized.push(ty.instantiate(analysis, arguments)?);
            }
        }
        self.declare_params(item, arguments, 0, predicates, sized)
    }

    /// Declares the parameters of `item` from the index `first` on, unless they are renamed.
    pub(super) fn declare_params(
        &mut self,
        item: Item,
        arguments: Arguments,
        first: usize,
        predicates: Vec<Predicate>,
        mut sized: Vec<Ty>,
    ) -> QueryResult<Scope> {
        let analysis = self.analysis;
        let params = [list_inherited_params(analysis, item)?, item.generics(analysis)?].concat();
        let values = arguments.values(analysis)?;
        let mut clauses = Vec::new();
        for predicate in predicates {
            match self.as_sized_param(predicate)? {
                Some(ty) if !values[..first].contains(&ty.into()) => sized.push(ty),
                _ => clauses.push(predicate),
            }
        }
        let mut scope = Scope { clauses: self.print_clauses(&clauses)?, ..Scope::default() };
        for (index, value) in values.iter().enumerate().skip(first) {
            let name = value.display(analysis)?;
            let declaration = match (value, params.get(index).map(|param| param.kind)) {
                _ if self.renamed_params.contains_key(&name) => continue,
                (GenericArg::Lifetime(_), _) => {
                    scope.lifetimes.push(name);
                    continue;
                }
                (_, Some(GenericParamKind::Const(ty))) => {
                    format!("const {name}: {}", self.print_ty(ty)?)
                }
                (GenericArg::Ty(ty), _) if !sized.contains(ty) => format!("{name}: ?Sized"),
                _ => name.clone(),
            };
            scope.params.push((name, declaration));
        }
        self.captured_params = scope.params.iter().map(|(name, _)| name.clone()).collect();
        Ok(scope)
    }

    fn print_value_usage(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
        usage: &Usage,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let mut scope = match usage {
            Usage::LeakedTrait { opaque, auto_trait, assumptions } => {
                self.leaked_trait = Some((*opaque, *auto_trait));
                self.declare_scope(item, arguments, assumptions)?
            }
            _ => self.declare_scope(item, arguments, &[])?,
        };
        let path = self.print_value_path(item, path, arguments)?;
        let normalize = |ty| normalize_in(analysis, ty, item, arguments);
        if item.kind(analysis)? == ItemKind::AssocType {
            let path = self.print_assoc_path(item, &arguments.values(analysis)?)?;
            return Ok(scope.print_function(&format!("_: *mut {path}"), "", ""));
        }
        // The bounds that the self type implies are not all stated.
        let mut implying_parameter = None;
        if let Some((owner, ItemKind::Impl)) = find_owner(analysis, item)?
            && let Some(ty) = owner.ty(analysis)?
            && !owner.generics(analysis)?.iter().all(is_explicit)
        {
            let ty = self.print_ty_no_bounds(ty.instantiate(analysis, arguments)?)?;
            implying_parameter = Some(format!("_: *const {ty}"));
        }
        let Some(mut signature) = item.signature(analysis)? else {
            let ty = item.ty(analysis)?.map(normalize).transpose()?;
            let ty = ty.map(|ty| self.print_ty_no_bounds(ty)).transpose()?.unwrap_or_default();
            let body = match item.static_mutability(analysis)? {
                None if matches!(usage, Usage::Pattern) => {
                    format!("let _ = |value: {ty}| matches!(value, {path});")
                }
                None => format!("let _value: {ty} = {path};"),
                Some(Mutability::Mut) => format!("let _: *mut {ty} = &raw mut {path};"),
                Some(_) if item.is_unsafe(analysis)? => {
                    format!("let _: *const {ty} = &raw const {path};")
                }
                Some(_) => format!("let _: (&'static {ty}, _) = (&{path}, &raw const {path});"),
            };
            return Ok(scope.print_function(&implying_parameter.unwrap_or_default(), "", &body));
        };
        signature.inputs =
            signature.inputs.into_iter().map(normalize).collect::<QueryResult<_>>()?;
        let inputs = self.print_types(&signature.inputs)?;
        let names: Vec<_> = (0..inputs.len()).map(|index| format!("a{index}")).collect();
        let mut parameters: Vec<_> =
            names.iter().zip(&inputs).map(|(name, ty)| format!("{name}: {ty}")).collect();

        // A result that cannot be named is discarded.
        let (output_ty, was_unnameable) = (normalize(signature.output)?, self.has_unnameable);
        let output = self.print_return_type(output_ty)?;
        let is_discarded = std::mem::replace(&mut self.has_unnameable, was_unnameable)
            || matches!(usage, Usage::DiscardedCall);
        let is_opaque =
            contains_ty(analysis, output_ty, |ty| Ok(as_opaque(analysis, ty)?.is_some()))?;
        let is_const = matches!(usage, Usage::CallInConst);
        let mut call = match usage {
            Usage::CallInConst => format!("{path}({})", names.join(", ")),
            Usage::MethodCall => format!("a0.{}({})", item.name(analysis)?, names[1..].join(", ")),
            _ => format!("function({})", names.join(", ")),
        };
        if signature.is_unsafe {
            call = format!("unsafe {{ {call} }}");
        }
        if is_discarded {
            call = format!("std::mem::forget({call});");
        }
        if !matches!(usage, Usage::CallInConst | Usage::MethodCall) {
            let pointer = self.print_fn_pointer(&signature)?;
            let pointer_output = if is_discarded || is_opaque { " -> _" } else { &output };
            call = format!("let function: {pointer}{pointer_output} = {path};\n    {call}");
        }
        parameters.extend(implying_parameter);
        scope.is_const = is_const;
        Ok(scope.print_function(
            &parameters.join(", "),
            if is_discarded { "" } else { &output },
            &call,
        ))
    }

    /// The expression that names the function or the constant `item`, with a turbofish.
    fn print_value_path(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let values = arguments.values(analysis)?;
        let (inherited, own) = values.split_at(list_inherited_params(analysis, item)?.len());
        let path = match find_owner(analysis, item)? {
            Some((_, ItemKind::Trait)) => self.print_assoc_path(item, inherited)?,
            Some((owner, _)) if let Some(ty) = owner.ty(analysis)? => {
                let ty = self.print_ty(ty.instantiate(analysis, arguments)?)?;
                join_path(&format!("<{ty}>"), item.name(analysis)?)
            }
            _ => path.to_owned(),
        };
        let params = item.generics(analysis)?;
        let explicit = params.iter().zip(own).filter(|(param, _)| is_explicit(param));
        let explicit = self.print_args(&explicit.map(|it| it.1.clone()).collect::<Vec<_>>())?;
        Ok(if explicit.is_empty() {
            path
        } else {
            format!("{path}::{}", wrap_arguments(&explicit))
        })
    }

    /// A call of a nested function whose where-clauses are `goals`.
    fn print_requirement(
        &mut self,
        item: Item,
        arguments: Arguments,
        scope: Scope,
        goals: &[Predicate],
    ) -> QueryResult<String> {
        // The pointer gives both functions the bounds that the type implies.
        let is_assoc_type = item.kind(self.analysis)? == ItemKind::AssocType;
        let ty = item.ty(self.analysis)?.filter(|_| !is_assoc_type);
        let ty = ty.map(|ty| normalize_in(self.analysis, ty, item, arguments)).transpose()?;
        let pointee = ty.map(|ty| self.print_ty_no_bounds(ty)).transpose()?;
        let parameter = format!("value: *mut {}", pointee.as_deref().unwrap_or("()"));
        // A bound on a lifetime makes it early-bound, so that the call can name it.
        let mut clauses: Vec<_> = scope.lifetimes.iter().map(|it| format!("{it}: {it}")).collect();
        clauses.extend(scope.clauses.iter().cloned().chain(self.print_clauses(goals)?));
        let names = scope.lifetimes.iter().chain(scope.params.iter().map(|(name, _)| name));
        let turbofish = wrap_arguments(&names.cloned().collect::<Vec<_>>());
        let separator = if turbofish.is_empty() { "" } else { "::" };
        let (generics, clauses) = (scope.print_generics(), wrap_clauses(&clauses));
        let body = format!(
            "fn require{generics}({parameter}){clauses} {{}}\n    require{separator}{turbofish}(value);"
        );
        Ok(scope.print_function(&parameter, "", &body))
    }

    fn print_assoc_value(&mut self, impl_item: Item, assoc_type: Item) -> QueryResult<String> {
        let analysis = self.analysis;
        let arguments = assoc_type.placeholder_arguments(analysis)?;
        let scope = self.declare_scope(assoc_type, arguments, &[])?;
        let header = impl_item.impl_header(analysis)?;
        let (Some(bound), Some(value)) =
            (header.and_then(|it| it.implements), assoc_type.ty(analysis)?)
        else {
            self.has_unnameable = true;
            return Ok(String::new());
        };
        let bound =
            self.print_bounds_of(&[bound.instantiate(analysis, arguments)?], |_| Ok(true))?;
        let self_ty = header.map(|it| it.self_ty.instantiate(analysis, arguments)).transpose()?;
        let self_ty = self_ty.map(|ty| self.print_ty(ty)).transpose()?.unwrap_or_default();
        let own = &arguments.values(analysis)?[impl_item.generics(analysis)?.len()..];
        let (name, own) = (assoc_type.name(analysis)?, wrap_arguments(&self.print_args(own)?));
        let value =
            self.print_ty_no_bounds(normalize_in(analysis, value, assoc_type, arguments)?)?;
        let parameter = format!("value: *mut <{self_ty} as {}>::{name}{own}", bound.concat());
        Ok(scope.print_function(&parameter, &format!(" -> *mut {value}"), "value"))
    }
}
