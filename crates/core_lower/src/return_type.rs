//! Lowers the path of a function in a query, which denotes the function's own type, and
//! `function(..)`, which denotes its return type.
//!
//! Each omitted generic argument and each late-bound lifetime becomes a parameter of the query, and
//! the function's bounds on it become assumptions. The query therefore covers every call.

use core_ir::{
    BindingTarget, Clause, Db, DefId, GenericArg, GenericParam, GenericParamKind, ImplSet, Item,
    LangItem, Namespace, Span, Symbol, TraitRef, Ty, TyKind, TypeFlags, TypeFoldable, sym,
};
use rustc_hash::FxHashSet;

use crate::args::{ArgList, OmittedArgs, SegmentArgs};
use crate::assoc::MAX_SUPERTRAITS;
use crate::lowerer::Lowerer;
use core_ir::Diagnostic;
use core_resolve::Resolution;
use core_syntax::{Token, ast};

/// A function, with the arguments of its trait or impl.
type Callee = (DefId, ArgList);

impl Lowerer<'_> {
    pub(crate) fn is_return_type(&self, path: ast::Path<'_>) -> bool {
        // The goal parser synthesizes this token, which cannot occur in source code.
        path.node().raw_tokens().last().is_some_and(|last| last.symbol == core_ir::sym::returned)
    }

    /// Whether `path`, in a query, names a function and no type.
    pub(crate) fn is_function_path(&self, path: ast::Path<'_>) -> bool {
        let db = self.db;
        let name =
            path.segments().last().filter(|_| self.user_types.is_some()).and_then(|it| it.name());
        let Some(name) = name.filter(|name| {
            db[name.symbol].starts_with(char::is_lowercase)
                && self.find_param(name.symbol, Some).is_none()
        }) else {
            return false;
        };
        let segment_count = path.segments().count();
        let resolve = |namespace| match self.scope.resolve_path(path, namespace).ok()? {
            Resolution { target: BindingTarget::Def(def), resolved_segment_count, .. } => {
                Some((Some(&db[def]), segment_count - resolved_segment_count))
            }
            _ => Some((None, 0)),
        };
        if let Some(anchor) = path.anchor() {
            let owner =
                anchor.trait_().and_then(|it| self.scope.resolve_path(it, Namespace::Type).ok());
            return matches!(owner, Some(Resolution { target: BindingTarget::Def(def), .. }) if find_assoc_fn(&db[def], name).is_some());
        }
        match resolve(Namespace::Type) {
            Some((Some(item), 1)) => item.as_adt().is_some(),
            Some((item, _)) if item.is_none_or(|it| it.as_module().is_none()) => false,
            _ => {
                matches!(resolve(Namespace::Value), Some((Some(item), 0)) if item.as_function().is_some())
            }
        }
    }

    /// Lowers a `path` that satisfies `is_function_path` or `is_return_type`.
    pub(crate) fn lower_function_path(&mut self, path: ast::Path<'_>) -> Result<Ty, Symbol> {
        let (db, span, first_new) = (self.db, path.span(), self.params.len());
        let is_return_type = self.is_return_type(path);
        let mut segments: Vec<_> = path.segments().collect();
        segments.pop_if(|_| is_return_type);
        let [.., function] = segments[..] else {
            return Err(self.report_uncoded("expected a function before `(..)`", span));
        };
        if !self.context.allows_infer {
            return Err(self.report_uncoded(
                "a function or `function(..)` is not allowed in an assumption",
                span,
            ));
        }
        let (def, args) = self.resolve_callee(path, &segments)?;
        let Some(details) = db[def].as_function() else { return Err(self.report_not_a_fn(span)) };
        let args =
            self.lower_args_or_fresh_params(def, SegmentArgs::from_segment(function), args)?;
        let late = details.late_lifetimes.iter().map(|&name| GenericParam {
            name,
            span,
            kind: GenericParamKind::Lifetime,
            may_dangle: false,
        });
        let late: Vec<_> =
            late.filter_map(|param| self.add_fresh_param(param, span).as_region()).collect();

        let fresh_params =
            self.params[first_new..].iter().filter(|it| it.0 == sym::empty).map(|it| it.1);
        let fresh_params: ArgList = fresh_params.collect();
        let clauses = db.clauses_of(def).map(|clause| db.instantiate(clause.predicate, &args));
        let assumed =
            clauses.filter(|&it| db.any(it, TypeFlags::PARAM, |arg| fresh_params.contains(&arg)));
        self.impl_trait_bounds.extend(assumed.map(|predicate| Clause { predicate, span }));
        let function_ty = db.ty(TyKind::FnDef(def, db.list(&args)));
        if !is_return_type {
            return Ok(function_ty);
        }
        if let Some(user_types) = &mut self.user_types {
            user_types.push((function_ty, span));
        }
        let signature = db.instantiate(details.signature, &args);
        Ok(signature.instantiate_bound_regions(db, |index| late[index as usize]).output(db))
    }

    /// Resolves `segments`, after the qualifier of `path` if it has one, to a function.
    fn resolve_callee(
        &mut self,
        path: ast::Path<'_>,
        segments: &[ast::PathSegment<'_>],
    ) -> Result<Callee, Symbol> {
        let (db, span) = (self.db, path.span());
        let names: Option<Vec<Token>> = segments.iter().map(|segment| segment.name()).collect();
        let names = names.ok_or_else(|| self.syntax_error_reason())?;
        let (last, name) = (names.len() - 1, names[names.len() - 1]);
        if let Some(anchor) = path.anchor().filter(|_| last == 0) {
            let ty = self.lower_ty_opt(anchor.ty());
            let Some(trait_path) = anchor.trait_() else { return self.resolve_assoc_fn(ty, name) };
            let owner = self.lower_mono_trait_ref(ty, trait_path)?;
            return Ok((self.resolve_trait_fn(owner.def, name)?, db[owner.args].into()));
        }
        let is_param = names[0].symbol == sym::self_type
            || self.find_param(names[0].symbol, GenericArg::as_ty).is_some();
        if path.anchor().is_none() && !(is_param && last > 0) {
            let found = self.scope.resolve_segments(path.is_global(), &names, Namespace::Value);
            let found = found
                .map_err(|it| self.report(self.scope.unresolved_error(&it, "E0425", "function")))?;
            self.diagnostics.extend(found.error.map(|error| *error));
            match found.target {
                BindingTarget::Unknown(reason) => return Err(reason),
                BindingTarget::Def(def) if found.resolved_segment_count > last => {
                    return Ok((def, ArgList::new()));
                }
                _ if found.resolved_segment_count > last => return Err(self.report_not_a_fn(span)),
                BindingTarget::Def(def)
                    if found.resolved_segment_count == last && db[def].as_trait().is_some() =>
                {
                    let this = self.add_fresh_param(db[def].generics.own[0], span);
                    let args = self.lower_args_or_fresh_params(
                        def,
                        SegmentArgs::from_segment(segments[last - 1]),
                        [this][..].into(),
                    )?;
                    return Ok((self.resolve_trait_fn(def, name)?, args));
                }
                BindingTarget::Def(def)
                    if found.resolved_segment_count == last
                        && db[def].as_adt().is_some()
                        && segments[last - 1].args().is_none() =>
                {
                    let matches_self_ty =
                        |ty: Ty, _: &mut _| matches!(db[ty], TyKind::Adt(adt, _) if adt == def);
                    return self.find_fn_in_impls(def, name, matches_self_ty);
                }
                _ => {}
            }
        }
        let ty = self.lower_path_prefix(path, last, OmittedArgs::Defaults)?.ty;
        self.resolve_assoc_fn(ty, name)
    }

    /// Resolves `<ty>::name` to a function.
    fn resolve_assoc_fn(&mut self, ty: Ty, name: Token) -> Result<Callee, Symbol> {
        let db = self.db;
        let type_def = match db[ty] {
            TyKind::Unknown(reason) | TyKind::Error(reason) => return Err(reason),
            TyKind::Param(_) | TyKind::Alias(_) => return self.find_fn_in_bounds(ty, name),
            TyKind::Adt(def, _) => Some(def),
            _ => db.lang_item(LangItem::Sized),
        };
        let type_def = type_def.ok_or_else(|| self.report_missing_fn(name))?;
        self.find_fn_in_impls(type_def, name, |pattern, args| {
            match_generic_arg(db, pattern.into(), ty.into(), args)
        })
    }

    /// Finds the unique function `name` among the impls in the crate of `type_def` whose self type
    /// satisfies `matches_self_ty`, which also fills in the impl's arguments. Inherent impls take
    /// precedence.
    fn find_fn_in_impls(
        &mut self,
        type_def: DefId,
        name: Token,
        matches_self_ty: impl Fn(Ty, &mut Vec<Option<GenericArg>>) -> bool,
    ) -> Result<Callee, Symbol> {
        let db = self.db;
        let candidate = |def: DefId| {
            let (details, function) = (db[def].as_impl()?, find_assoc_fn(&db[def], name)?);
            let mut args = vec![None; db[def].generics.count()];
            matches_self_ty(details.self_ty, &mut args).then_some((def, function, args))
        };
        let inherent = ImplSet::new(db, &[type_def.krate()], None).all(db);
        let mut found: Vec<_> = inherent.into_iter().filter_map(candidate).collect();
        if found.is_empty() {
            found.extend(db.defs_of(type_def.krate()).filter_map(candidate));
        }
        let (owner, function, impl_args) = match &found[..] {
            [only] => only,
            [] => return Err(self.report_missing_fn(name)),
            _ => return Err(self.report_ambiguous_fn(name)),
        };
        if !self.scope.is_visible(db[*function].visibility) {
            return Err(self.report_error(
                "E0624",
                format!("`{}` is private", &db[name.symbol]),
                name.span,
            ));
        }
        let params = impl_args.iter().zip(&db[*owner].generics.own);
        let args = params
            .map(|(arg, &param)| arg.unwrap_or_else(|| self.add_fresh_param(param, name.span)));
        Ok((*function, args.collect()))
    }

    /// Finds the unique function `name` in the traits that `ty` is assumed to implement.
    fn find_fn_in_bounds(&mut self, ty: Ty, name: Token) -> Result<Callee, Symbol> {
        let db = self.db;
        let item_clauses = self.owner.into_iter().flat_map(|item| db.clauses_of(item));
        let mut pending: Vec<_> = item_clauses
            .chain(self.impl_trait_bounds.iter().copied())
            .map(|it| it.predicate)
            .collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(predicate) = pending.pop().filter(|_| seen.len() < MAX_SUPERTRAITS) {
            let is_new = |bound: &TraitRef| {
                bound.self_ty(db) == ty && !bound.has_escaping_regions(db) && seen.insert(predicate)
            };
            let Some(TraitRef { def, args }) = predicate.as_trait(db).filter(is_new) else {
                continue;
            };
            found.extend(find_assoc_fn(&db[def], name).map(|function| (function, db[args].into())));
            pending.extend(
                db[def].supertraits().iter().map(|it| db.instantiate(it.predicate, &db[args])),
            );
        }
        match found.pop() {
            Some(only) if found.is_empty() => Ok(only),
            Some(_) => Err(self.report_ambiguous_fn(name)),
            None => Err(self.report_missing_fn(name)),
        }
    }

    /// Extends `args` for the remaining parameters of `def`: with the argument in `segment_args`,
    /// or else with a fresh parameter.
    fn lower_args_or_fresh_params(
        &mut self,
        def: DefId,
        segment_args: SegmentArgs<'_>,
        mut args: ArgList,
    ) -> Result<ArgList, Symbol> {
        let db = self.db;
        self.prohibit_constraints(segment_args);
        let (lifetimes, others) = self.partition_args(segment_args)?;
        let (mut lifetimes, mut others) = (lifetimes.into_iter(), others.into_iter());
        let parent_count = args.len();
        for (_, param) in
            db[def].generics.own_params().filter(|&(index, _)| index as usize >= parent_count)
        {
            let arg = match param.kind {
                GenericParamKind::Lifetime => {
                    lifetimes.next().map(|it| self.lower_lifetime(it).into())
                }
                GenericParamKind::ImplTrait => None,
                _ => others.next().map(|arg| self.lower_generic_arg(param, arg, &args)),
            };
            args.push(arg.unwrap_or_else(|| self.add_fresh_param(*param, segment_args.span)));
        }
        if lifetimes.next().is_some() || others.next().is_some() {
            let message = format!("`{}` is given too many generic arguments", self.defs.name(def));
            return Err(self.report_error("E0107", message, segment_args.span));
        }
        Ok(args)
    }

    /// Adds a fresh parameter to the query. It prints like `template`, but the text cannot refer to
    /// it.
    fn add_fresh_param(&mut self, template: GenericParam, span: Span) -> GenericArg {
        let arg = self.add_param(template.name, span, template.kind);
        self.params.last_mut().expect("`add_param` has pushed a parameter").0 = sym::empty;
        arg
    }

    fn resolve_trait_fn(&mut self, owner: DefId, name: Token) -> Result<DefId, Symbol> {
        find_assoc_fn(&self.db[owner], name).ok_or_else(|| {
            let message =
                format!("`{}` has no function `{}`", self.defs.name(owner), &self.db[name.symbol]);
            self.report_error("E0576", message, name.span)
        })
    }

    fn report_missing_fn(&mut self, name: Token) -> Symbol {
        let text = &self.db[name.symbol];
        let message = format!(
            "the type has no function `{text}` of its own: for a trait's, write `<Type as Trait>::{text}(..)`"
        );
        self.report_error("E0599", message, name.span)
    }

    fn report_ambiguous_fn(&mut self, name: Token) -> Symbol {
        let text = &self.db[name.symbol];
        let message = format!(
            "the type has several functions `{text}`: give its arguments, or write `<Type as Trait>::{text}(..)`"
        );
        self.report_error("E0034", message, name.span)
    }

    fn report_not_a_fn(&mut self, span: Span) -> Symbol {
        self.report_uncoded("only a function can come before `(..)`", span)
    }

    fn report_uncoded(&mut self, message: &str, span: Span) -> Symbol {
        self.report(Diagnostic::without_code(message, span))
    }
}

fn find_assoc_fn(owner: &Item, name: Token) -> Option<DefId> {
    use core_ir::AssocKind::{Function, Method};
    let mut named = owner.assoc_items().iter().filter(|item| item.name == name.symbol);
    named.find(|item| matches!(item.kind, Function | Method)).map(|item| item.def)
}

/// Whether `pattern` equals `actual` for some `args`, which this fills in. Lifetimes always match.
fn match_generic_arg(
    db: &Db,
    pattern: GenericArg,
    actual: GenericArg,
    args: &mut [Option<GenericArg>],
) -> bool {
    if let Some(param) = db.as_param(pattern) {
        return *args[param.index as usize].get_or_insert(actual) == actual
            || actual.as_region().is_some();
    }
    let Some((pattern, actual)) = pattern.as_ty().zip(actual.as_ty()) else {
        return pattern == actual || actual.as_region().is_some();
    };
    let bind_arg = |a, b| core_ir::ensure_sufficient_stack(|| match_generic_arg(db, a, b, args));
    db.match_types(db[pattern], db[actual], bind_arg).unwrap_or(pattern == actual)
}
