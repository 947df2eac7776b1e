//! Prints the header of an item.

use stable_api::{
    GenericParamKind, Item, ItemKind, Mutability, Predicate, PredicateKind, Ty, TyKind,
};

use super::Printer;
use super::printer::{print_qualifiers, wrap_arguments, wrap_clauses};
use crate::error::QueryResult;
use crate::inspect::{as_trait_bound, is_param, try_filter};

impl Printer<'_> {
    pub(crate) fn print_declaration(&mut self, item: Item) -> QueryResult<String> {
        let analysis = self.analysis;
        let (name, kind) = (item.name(analysis)?, item.kind(analysis)?);
        let mut params = item.generics(analysis)?;
        params.retain(|param| {
            param.kind != GenericParamKind::ImplTrait && !matches!(&*param.name, "Self" | "'_")
        });
        let mut declarations = Vec::new();
        for param in params {
            let default = param.default.map(|it| self.print_arg(&it)).transpose()?;
            declarations.push(match default {
                Some(default) => format!("{} = {default}", param.declaration),
                None => param.declaration,
            });
        }
        let generics = wrap_arguments(&declarations);
        let mut clauses = item.where_clauses(analysis)?;
        if kind == ItemKind::AssocType {
            clauses.extend(item.bounds(analysis)?);
        }
        let clauses = try_filter(clauses, |&clause| self.is_written(clause))?;
        let clauses = wrap_clauses(&self.print_clauses(&clauses)?);
        let safety = if item.is_unsafe(analysis)? { "unsafe " } else { "" };
        let header = match (kind, item.ty(analysis)?) {
            (ItemKind::Function | ItemKind::Method, _) => self.print_fn_header(item, &generics)?,
            (ItemKind::Module, _) => format!("mod {name}"),
            (ItemKind::Struct, _) => format!("struct {name}{generics}"),
            (ItemKind::Enum, _) => format!("enum {name}{generics}"),
            (ItemKind::Union, _) => format!("union {name}{generics}"),
            (ItemKind::Trait, _) => format!("{safety}trait {name}{generics}"),
            (ItemKind::Impl, Some(ty)) => {
                let bound = item.impl_header(analysis)?.and_then(|header| header.implements);
                let bounds =
                    bound.map(|it| self.print_bounds_of(&[it], |_| Ok(true))).transpose()?;
                let bound = bounds.map(|bounds| bounds.concat() + " for ").unwrap_or_default();
                format!("{safety}impl{generics} {bound}{}", self.print_ty(ty)?)
            }
            (ItemKind::Const, Some(ty)) => format!("const {name}: {}", self.print_ty(ty)?),
            (ItemKind::Static, Some(ty)) => {
                let is_mutable = item.static_mutability(analysis)? == Some(Mutability::Mut);
                let keyword = if is_mutable { "mut " } else { "" };
                format!("{safety}static {keyword}{name}: {}", self.print_ty(ty)?)
            }
            (ItemKind::TypeAlias | ItemKind::AssocType, Some(ty)) => {
                format!("type {name}{generics} = {}", self.print_ty(ty)?)
            }
            (ItemKind::AssocType | ItemKind::ForeignType, _) => format!("type {name}{generics}"),
            (ItemKind::Macro, _) => format!("macro {name}"),
            _ => name.to_owned(),
        };
        Ok(header + &clauses)
    }

    /// The `T` in the `impl Future<Output = T>` that an `async fn` returns.
    pub(super) fn find_future_output(&self, future: Ty) -> QueryResult<Ty> {
        for bound in future.bounds(self.analysis)? {
            if let PredicateKind::AssocType { value, .. } = bound.kind(self.analysis)? {
                return Ok(value);
            }
        }
        Ok(future)
    }

    /// The type parameter that `predicate` requires to be `Sized`.
    pub(super) fn as_sized_param(&self, predicate: Predicate) -> QueryResult<Option<Ty>> {
        let bound = as_trait_bound(self.analysis, predicate)?;
        let ty = bound.filter(|bound| bound.0 == self.known.sized).and_then(|it| it.1[0].as_ty());
        Ok(try_filter(ty, |&ty| is_param(self.analysis, ty))?.pop())
    }

    /// Whether the where-clause of a header shows `predicate`. The name of an `impl Trait` parameter
    /// already has its bounds.
    fn is_written(&self, predicate: Predicate) -> QueryResult<bool> {
        let analysis = self.analysis;
        let (item, subject) = match predicate.kind(analysis)? {
            PredicateKind::Trait { item, args, .. }
            | PredicateKind::AssocType { item, args, .. } => (Some(item), args[0].as_ty()),
            PredicateKind::Outlives { long, .. } => (None, long.as_ty()),
            _ => return Ok(false),
        };
        Ok(match subject.map(|ty| ty.kind(analysis)).transpose()? {
            Some(TyKind::Param(name)) if name == "Self" => true,
            Some(TyKind::Param(name)) if name.starts_with("impl ") => false,
            _ => item != Some(self.known.sized),
        })
    }

    fn print_fn_header(&mut self, function: Item, generics: &str) -> QueryResult<String> {
        let analysis = self.analysis;
        let name = function.name(analysis)?;
        let Some(signature) = function.signature(analysis)? else { return Ok(name.to_owned()) };
        let mut inputs = Vec::new();
        for (parameter, &ty) in function.parameters(analysis)?.iter().zip(&signature.inputs) {
            inputs.push(format!(
                "{}: {}",
                parameter.name.as_deref().unwrap_or("_"),
                self.print_ty(ty)?
            ));
        }
        inputs.extend(signature.is_variadic.then(|| "...".to_owned()));
        let (keyword, output) = if function.is_async(analysis)? {
            ("async ", self.find_future_output(signature.output)?)
        } else {
            (if function.is_const_fn(analysis)? { "const " } else { "" }, signature.output)
        };
        let (qualifiers, output) = (print_qualifiers(&signature), self.print_ty(output)?);
        let output = if output == "()" { String::new() } else { format!(" -> {output}") };
        Ok(format!("{keyword}{qualifiers}fn {name}{generics}({}){output}", inputs.join(", ")))
    }
}
