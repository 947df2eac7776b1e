//! Writes the witnesses that use a type: its arguments, fields, variants and lifetimes.

use stable_api::compare::{Arguments, Term};
use stable_api::{CtorKind, GenericArg, Item, ItemKind, Ty};

use super::printer::wrap_arguments;
use super::witness::Scope;
use super::{Printer, Usage};
use crate::error::QueryResult;
use crate::inspect::{as_adt, normalize_in};
use crate::surface::{escape_keyword, join_path};

impl Printer<'_> {
    /// Requires the path with only its first `given_count` arguments to have the old defaults.
    pub(super) fn print_defaults(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
        given_count: usize,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let mut values = self.print_args(&arguments.values(analysis)?)?;
        for (index, param) in item.generics(analysis)?.iter().enumerate().skip(given_count) {
            let default = match &param.default {
                Some(GenericArg::Ty(ty)) => self.print_ty(ty.instantiate(analysis, arguments)?)?,
                default => {
                    default.iter().map(|it| it.display(analysis)).collect::<QueryResult<_>>()?
                }
            };
            self.renamed_params
                .insert(std::mem::replace(&mut values[index], default.clone()), default);
        }
        let scope = self.declare_scope(item, arguments, &[])?;
        if item.kind(analysis)? == ItemKind::Trait {
            let short = format!("{path}{}", wrap_arguments(&values[1..given_count]));
            let generics = scope.print_generics();
            let names = wrap_arguments(&self.captured_params);
            let require = format!("fn require{generics}() where {}: {short} {{}}", values[0]);
            return Ok(scope.print_function(
                "",
                "",
                &format!("{require}\n    require::{names}();"),
            ));
        }
        let parameter = format!("value: *mut {path}{}", wrap_arguments(&values[..given_count]));
        Ok(scope.print_function(
            &parameter,
            &format!(" -> *mut {path}{}", wrap_arguments(&values)),
            "value",
        ))
    }

    pub(super) fn print_type_usage(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
        usage: &Usage,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let values = self.print_args(&arguments.values(analysis)?)?;
        let ty = format!("{path}{}", wrap_arguments(&values));
        self.has_unnameable |= self.surface.is_some_and(|surface| surface.path(item).is_none());
        if let Usage::Subtype { index, .. } | Usage::DropLate { index } = *usage {
            return self.print_lifetime_usage(item, path, arguments, index, usage);
        }
        let scope = self.declare_scope(item, arguments, &[])?;
        let print_variant = |variant: Item| -> QueryResult<String> {
            Ok(if variant == item {
                path.to_owned()
            } else {
                join_path(path, variant.name(analysis)?)
            })
        };
        let by_value = format!("value: {ty}");
        Ok(match *usage {
            Usage::SameType if let Some(denoted) = item.ty(analysis)? => {
                let denoted =
                    self.print_denoted_ty(normalize_in(analysis, denoted, item, arguments)?, path)?;
                scope.print_function(
                    &format!("value: *mut {ty}"),
                    &format!(" -> *mut {denoted}"),
                    "value",
                )
            }
            Usage::Field { variant, index } => {
                let field = variant.fields(analysis)?.remove(index);
                let was_unnameable = self.has_unnameable;
                let field_ty =
                    self.print_ty_no_bounds(normalize_in(analysis, field.ty, item, arguments)?)?;
                let is_unnameable = std::mem::replace(&mut self.has_unnameable, was_unnameable);
                let (name, field_ty) =
                    (escape_keyword(&field.name), if is_unnameable { "_" } else { &field_ty });
                let pointer = match variant == item {
                    true => format!("let mut field = &raw mut value.{name};"),
                    false => format!(
                        "let {} {{ {name}: field, .. }} = value else {{ return }};\n    let mut field = &raw mut *field;",
                        print_variant(variant)?
                    ),
                };
                let body = format!("{pointer}\n    let _: &mut *mut {field_ty} = &mut field;");
                scope.print_function(&format!("value: &mut {ty}"), "", &body)
            }
            Usage::MoveField { variant, index } => {
                let name = escape_keyword(&variant.fields(analysis)?[index].name);
                let body = format!(
                    "if let {} {{ {name}: _field, .. }} = value {{}}",
                    print_variant(variant)?
                );
                scope.print_function(&by_value, "", &body)
            }
            Usage::BorrowFields(ref indices) => {
                let fields = item.fields(analysis)?;
                let borrows = indices
                    .iter()
                    .map(|&it| format!("&value.{}", escape_keyword(&fields[it].name)));
                let body = format!("let _ = ({});", borrows.collect::<Vec<_>>().join(", "));
                scope.print_function(&format!("value: &{ty}"), "", &body)
            }
            Usage::Construct { variant } => {
                let fields = variant.fields(analysis)?;
                let operands: Vec<_> = match variant.ctor_kind(analysis)? {
                    None => fields
                        .iter()
                        .map(|it| format!("{}: todo!()", escape_keyword(&it.name)))
                        .collect(),
                    Some(_) => fields.iter().map(|_| "todo!()".to_owned()).collect(),
                };
                let (variant_path, operands) = (print_variant(variant)?, operands.join(", "));
                let body = match variant.ctor_kind(analysis)? {
                    Some(CtorKind::Fn) => format!("{variant_path}({operands})"),
                    Some(_) => variant_path,
                    None => format!("{variant_path} {{ {operands} }}"),
                };
                scope.print_function("", &format!(" -> {ty}"), &body)
            }
            Usage::MatchVariant { variant } => {
                let body = format!("if let {} {{ .. }} = value {{}}", print_variant(variant)?);
                scope.print_function(&format!("value: &{ty}"), "", &body)
            }
            Usage::MatchExhaustively => {
                let arms = item.members(analysis)?.into_iter().map(|variant| {
                    Ok(format!("        {} {{ .. }} => {{}}\n", print_variant(variant)?))
                });
                let body =
                    format!("match value {{\n{}    }}", arms.collect::<QueryResult<String>>()?);
                scope.print_function(&by_value, "", &body)
            }
            Usage::Cast { discriminant: None, .. } => {
                scope.print_function(&by_value, " -> isize", "value as isize")
            }
            Usage::Cast { variant, discriminant: Some(value) } => {
                format!(
                    "const _: () = assert!({} {{}} as i128 == {value});\n",
                    print_variant(variant)?
                )
            }
            _ => Scope { is_const: true, ..scope }.print_function(&by_value, "", ""),
        })
    }

    /// `ty` by a path other than `path`, which may be the one that the crate prefers for it.
    fn print_denoted_ty(&mut self, ty: Ty, path: &str) -> QueryResult<String> {
        let text = self.print_ty_no_bounds(ty)?;
        match text.strip_prefix(path).filter(|rest| rest.is_empty() || rest.starts_with('<')) {
            Some(arguments) if let Some((adt, _)) = as_adt(self.analysis, ty)? => {
                Ok(self.print_defining_path(adt)? + arguments)
            }
            _ => Ok(text),
        }
    }

    fn print_lifetime_usage(
        &mut self,
        item: Item,
        path: &str,
        arguments: Arguments,
        index: usize,
        usage: &Usage,
    ) -> QueryResult<String> {
        let analysis = self.analysis;
        let values = arguments.values(analysis)?;
        let name = values[index].display(analysis)?;
        let mut print_with = |lifetime: &str| -> QueryResult<(String, Scope)> {
            let is_lifetime = matches!(values[index], GenericArg::Lifetime(_));
            let argument =
                if is_lifetime { lifetime.to_owned() } else { format!("&{lifetime} ()") };
            self.renamed_params.insert(name.clone(), argument);
            let ty = format!("{path}{}", wrap_arguments(&self.print_args(&values)?));
            Ok((ty, self.declare_scope(item, arguments, &[])?))
        };
        let (long_ty, mut scope) = print_with("'long")?;
        let Usage::Subtype { is_covariant, .. } = *usage else {
            scope.clauses.iter_mut().for_each(|it| *it = it.replace("'long", "'static"));
            let body = "let _value;\n    let referent = ();\n    _value = create(&referent);";
            return Ok(scope.print_function(
                &format!("create: for<'long> fn(&'long ()) -> {long_ty}"),
                "",
                body,
            ));
        };
        let (short_ty, short_scope) = print_with("'short")?;
        scope.clauses.extend(short_scope.clauses);
        scope.lifetimes.extend(["'long: 'short".to_owned(), "'short".to_owned()]);
        let (from, to) = if is_covariant { (long_ty, short_ty) } else { (short_ty, long_ty) };
        Ok(scope.print_function(
            &format!("value: *const {from}"),
            &format!(" -> *const {to}"),
            "value",
        ))
    }
}
