//! Suggestions that edit an item, such as a bound, a derive or an import to add.

use core_ir::{
    AliasTy, Applicability, BindingTarget, Db, DefId, Diagnostic, Edit, GenericArg, GenericParam,
    GenericParamKind, ItemFlags, LangItem, Namespace, PathStyle, Predicate, PrintOptions, Region,
    Span, Suggestion, TraitRef, TyKind, TypeFlags, TypeFoldable,
};

/// Each trait with a built-in derive, after the derives that it needs.
const DERIVE_LISTS: [&[&str]; 9] = [
    &["Clone"],
    &["Clone", "Copy"],
    &["Debug"],
    &["Default"],
    &["Hash"],
    &["PartialEq"],
    &["PartialEq", "Eq"],
    &["PartialEq", "PartialOrd"],
    &["PartialEq", "Eq", "PartialOrd", "Ord"],
];

/// `error`, with the bound or the derive that makes its root cause hold in the item `owner`.
pub fn add_goal_suggestion(db: &Db, owner: DefId, error: Diagnostic) -> Diagnostic {
    let goal = error.unsatisfied_goal.as_ref().map(|it| it.root_cause);
    error.with_suggestions(goal.and_then(|goal| suggest_for_goal(db, owner, goal)))
}

/// A bound or a derive that makes `goal` hold in the item `owner`.
pub fn suggest_for_goal(db: &Db, owner: DefId, goal: Predicate) -> Option<Suggestion> {
    let bound = goal.as_trait(db).filter(|it| !it.has_escaping_regions(db))?;
    match db[bound.self_ty(db)] {
        TyKind::Param(_) | TyKind::Rigid(_) => suggest_trait_bound(db, owner, bound, None),
        TyKind::Adt(adt, _) if adt.krate() == owner.krate() => suggest_derive(db, adt, bound),
        _ => None,
    }
}

/// Adds `bound`, whose self type is a parameter or a projection, with the associated type `binding`.
pub fn suggest_trait_bound(
    db: &Db,
    owner: DefId,
    bound: TraitRef,
    binding: Option<String>,
) -> Option<Suggestion> {
    let item = &db[bound.def];
    if item.lang_item == Some(LangItem::Sized)
        || item.flags.intersects(ItemFlags::UNSTABLE | ItemFlags::PAREN_SUGAR)
        || bound.has_flags(db, TypeFlags::INFER | TypeFlags::CLOSURE | TypeFlags::OPAQUE)
    {
        return None;
    }
    let args = &db[bound.args];
    let is_default = |(param, &arg): (&GenericParam, &GenericArg)| {
        param.default().is_some_and(|default| db.instantiate(default, args) == arg)
    };
    let default_count =
        item.generics.own.iter().zip(args).rev().take_while(|&it| is_default(it)).count();
    let explicit_args = args[1..args.len() - default_count].iter().map(|&arg| db.print_short(arg));
    let explicit_args: Vec<_> = explicit_args.chain(binding).collect();
    let mut text = print_path_from(db, owner, bound.def);
    if !explicit_args.is_empty() {
        text += &format!("<{}>", explicit_args.join(", "));
    }
    match db[bound.self_ty(db)] {
        TyKind::Rigid(alias) => suggest_projection_bound(db, owner, alias, &text),
        _ => suggest_bound(db, owner, args[0], &text, Applicability::MachineApplicable),
    }
}

/// Adds the where-clause `alias: bound` to the function `owner`, if `alias` is `T::Name`.
fn suggest_projection_bound(
    db: &Db,
    owner: DefId,
    alias: AliasTy,
    bound: &str,
) -> Option<Suggestion> {
    let (item, &[self_ty]) = (&db[owner], &db[alias.args]) else { return None };
    let parent_impl = item.parent.and_then(|parent| db[parent].as_impl());
    let (param, header) = (db.print_short(self_ty), db.span_text(item.span)?);
    if item.as_function().is_none()
        || parent_impl.is_some_and(|it| it.trait_ref.is_some())
        || db.as_param(self_ty).is_none()
        || param.starts_with("impl ")
        || db[alias.def].parent.is_none_or(|parent| db[parent].as_trait().is_none())
        || db[db[alias.def].name].is_empty()
    {
        return None;
    }
    let clause = format!("{param}::{}: {bound}", &db[db[alias.def].name]);
    let keyword = header.match_indices("where").find(|&(index, keyword)| {
        header[..index].ends_with(char::is_whitespace)
            && header[index + keyword.len()..].starts_with(char::is_whitespace)
    });
    let keyword = keyword
        .map(|(index, text)| Span {
            end: item.span.start + (index + text.len()) as u32,
            ..item.span
        })
        .or_else(|| db.find_token_after(item.span, "where"));
    let edit = match keyword {
        Some(keyword) => Edit::insert_after(keyword, format!(" {clause},")),
        None => Edit::insert_after(item.span, format!(" where {clause}")),
    };
    let message = format!("add the where-clause `{clause}`");
    Some(Suggestion::new(message, [edit], Applicability::MachineApplicable))
}

/// Adds the bound `long: short` to the parameter `long` of `owner`.
pub(crate) fn suggest_outlives_bound(
    db: &Db,
    owner: DefId,
    long: GenericArg,
    short: Region,
) -> Option<Suggestion> {
    let lifetime = Some(db.print_short(short)).filter(|text| text != "'_")?;
    suggest_bound(db, owner, long.as_ty()?.into(), &lifetime, Applicability::MaybeIncorrect)
}

fn suggest_bound(
    db: &Db,
    owner: DefId,
    subject: GenericArg,
    bound: &str,
    applicability: Applicability,
) -> Option<Suggestion> {
    let index = db.as_param(subject)?.index;
    let (scope, param) = db.generic_scopes(owner).find_map(|scope| {
        Some((scope, db[scope].generics.own_params().find(|it| it.0 == index)?.1))
    })?;
    // The item of a trait impl cannot be stricter than the trait's.
    let parent_impl = db[scope].generics.parent.and_then(|parent| db[parent].as_impl());
    if parent_impl.is_some_and(|it| it.trait_ref.is_some())
        || db[scope].flags.contains(ItemFlags::DERIVED)
    {
        return None;
    }
    let (name, text) = (&db[param.name], db.span_text(param.span)?);
    let edit = if param.kind == GenericParamKind::ImplTrait {
        // `&impl A + B` would need parentheses.
        let is_pointee =
            ["&", "mut"].iter().any(|it| db.find_token_before(param.span, it).is_some());
        let start = text.starts_with("impl ") && !is_pointee;
        let keyword = start.then_some(Span { end: param.span.start + 4, ..param.span })?;
        Edit::insert_after(keyword, format!(" {bound} +"))
    } else {
        let end = text.starts_with(name).then(|| param.span.start + name.len() as u32)?;
        let name_span = Span { end, ..param.span };
        match db.find_token_after(name_span, ":") {
            Some(colon) => Edit::insert_after(colon, format!(" {bound} +")),
            None => Edit::insert_after(name_span, format!(": {bound}")),
        }
    };
    Some(Suggestion::new(format!("add the bound `{bound}` to `{name}`"), [edit], applicability))
}

fn suggest_derive(db: &Db, adt: DefId, bound: TraitRef) -> Option<Suggestion> {
    let core = db.lang_item(LangItem::Sized)?.krate();
    let name = (bound.def.krate() == core).then(|| &db[db[bound.def].name])?;
    let derives = DERIVE_LISTS.iter().find(|list| list.last() == Some(&name))?;
    let is_implemented = |name: &str| {
        db.defs_of(adt.krate()).filter_map(|def| db[def].as_impl()?.trait_ref).any(|header| {
            header.def.krate() == core
                && &db[db[header.def].name] == name
                && matches!(db[header.self_ty(db)], TyKind::Adt(def, _) if def == adt)
        })
    };
    let span = db[adt].span;
    let is_declaration =
        db.span_text(span)?.split_whitespace().any(|it| matches!(it, "struct" | "enum"));
    if !is_declaration
        || is_implemented(name)
        || db[bound.args].iter().any(|&it| it != db[bound.args][0])
    {
        return None;
    }
    let missing: Vec<_> = derives.iter().copied().filter(|name| !is_implemented(name)).collect();
    let attribute = format!("#[derive({})]", missing.join(", "));
    let edit = Edit::insert_before(span, format!("{attribute}\n{}", db.line_indentation(span)?));
    let message = format!("add `{attribute}` to `{}`", db.print_short(adt));
    Some(Suggestion::new(message, [edit], Applicability::MaybeIncorrect))
}

/// Removes `unsafe` from the impl whose header is at `span` if it `is_unsafe`, and else adds it.
pub(crate) fn suggest_impl_safety(db: &Db, span: Span, is_unsafe: bool) -> Option<Suggestion> {
    let text = db.span_text(span)?;
    if !is_unsafe {
        let edit = text.starts_with("impl").then(|| Edit::insert_before(span, "unsafe "))?;
        return Some(Suggestion::new("add `unsafe`", [edit], Applicability::MaybeIncorrect));
    }
    let keyword_length = text.len() - text.strip_prefix("unsafe")?.trim_start().len();
    let edit = Edit::delete(Span { end: span.start + keyword_length as u32, ..span });
    Some(Suggestion::new("remove `unsafe`", [edit], Applicability::MachineApplicable))
}

/// The edit that adds `use path;` to the module of `owner`, if it has an evident position.
pub fn insert_import(db: &Db, owner: DefId, path: &str) -> Option<Edit> {
    let is_named_module =
        |&def: &DefId| db[def].as_module().is_some() && !db[db[def].name].is_empty();
    let (module, span) = (db.ancestors(owner).find(is_named_module)?, db[owner].span);
    let header =
        Some(db[module].span).filter(|it| db[module].parent.is_some() && it.file == span.file);
    if let Some(header) = header {
        let brace = db.find_token_after(header, "{")?;
        let has_inner_attribute =
            ["#!", "//!", "/*!"].iter().any(|it| db.find_token_after(brace, it).is_some());
        let import = format!("\n{}    use {path};", db.line_indentation(header)?);
        return (!has_inner_attribute).then(|| Edit::insert_after(brace, import));
    }
    let text = db.file_text(span.file)?;
    let (mut offset, mut follows_attribute, mut has_inner_attribute) =
        (0, false, text.starts_with('\u{feff}'));
    let mut first_import = None;
    for line in text.get(..span.start as usize)?.split_inclusive('\n') {
        if line.starts_with("use ") && !follows_attribute {
            first_import = Some(offset);
            break;
        }
        has_inner_attribute |=
            ["#!", "//!", "/*!"].iter().any(|it| line.trim_start().starts_with(it));
        follows_attribute =
            line.starts_with("///") || !line.starts_with("#!") && line.trim_end().ends_with(']');
        offset += line.len() as u32;
    }
    let (start, separator) = match first_import {
        Some(offset) => (offset, ""),
        None => ((!has_inner_attribute).then_some(0)?, "\n"),
    };
    Some(Edit::insert_before(Span { start, ..span }, format!("use {path};\n{separator}")))
}

/// Whether the name of the type or trait `def` resolves to it in the module of `owner`.
pub fn is_name_in_scope(db: &Db, owner: DefId, def: DefId) -> bool {
    let name = db[def].name;
    let mut scopes = Vec::new();
    for module in db.ancestors(owner).filter(|&def| db[def].as_module().is_some()) {
        scopes.push(module);
        // Only a block also sees the names of its parent.
        if !db[db[module].name].is_empty() {
            break;
        }
    }
    let mut scopes = scopes.into_iter().chain(db[owner.krate()].prelude);
    let binding = scopes.find_map(|module| db[module].as_module()?.get(name, Namespace::Type));
    binding.is_some_and(|it| it.target == BindingTarget::Def(def))
}

/// A path that resolves to the type or trait `def` in the module of `owner`.
fn print_path_from(db: &Db, owner: DefId, def: DefId) -> String {
    let paths = if is_name_in_scope(db, owner, def) { PathStyle::Name } else { PathStyle::Full };
    let path = db
        .print(def, PrintOptions { paths, local_crate: Some(owner.krate()), ..PrintOptions::FULL });
    if paths == PathStyle::Full && def.krate() == owner.krate() {
        format!("crate::{path}")
    } else {
        path
    }
}
