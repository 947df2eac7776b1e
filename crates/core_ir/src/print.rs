//! Pretty-printing of terms in Rust syntax.

mod clauses;

use std::fmt::Write;

use crate::{
    AliasKind, AliasTy, Binder, BindingTarget, Const, ConstKind, CrateId, Db, DefId, FnSig,
    GenericArg, GenericArgKind, InferVarKind, ItemFlags, ItemKind, LangItem, List, Mutability,
    Namespace, Predicate, PredicateKind, Region, RegionKind, Safety, Symbol, TraitRef, Ty, TyKind,
    TypeFoldable, ensure_sufficient_stack, sym,
};

/// Controls the paths and the length of printed terms.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct PrintOptions {
    pub paths: PathStyle,
    /// The length in bytes after which remaining subterms are printed as `..`. The text of a type
    /// can be exponential in its number of distinct nodes, so there is always a limit.
    pub max_length: usize,
    /// Paths in this crate are printed without the crate name.
    pub local_crate: Option<CrateId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PathStyle {
    /// `HashMap`
    Name,
    /// `std::collections::HashMap`, the shortest public path.
    Full,
}

impl PrintOptions {
    /// For messages.
    pub const SHORT: Self = Self { paths: PathStyle::Name, max_length: 200, local_crate: None };
    /// For solver results, which can be parsed again as goals.
    pub const FULL: Self = Self { paths: PathStyle::Full, max_length: 1 << 20, local_crate: None };
}

/// A value that can be printed in Rust syntax.
pub trait Print: Copy {
    fn print(self, printer: &mut Printer<'_>);
}

impl Db {
    pub fn print(&self, value: impl Print, options: PrintOptions) -> String {
        self.print_evaluated(value, options, &|_| None)
    }

    /// Like [`Db::print`], with each anonymous constant replaced by its value from `evaluate`.
    pub fn print_evaluated(
        &self,
        value: impl Print,
        options: PrintOptions,
        evaluate: &dyn Fn(DefId) -> Option<Const>,
    ) -> String {
        let mut printer =
            Printer { db: self, options, evaluate, text: String::new(), binders: Vec::new() };
        value.print(&mut printer);
        printer.text
    }

    /// Prints `value` with [`PrintOptions::SHORT`], for a message.
    pub fn print_short(&self, value: impl Print) -> String {
        self.print(value, PrintOptions::SHORT)
    }
}

/// The state of one call of [`Db::print`].
pub struct Printer<'db> {
    db: &'db Db,
    options: PrintOptions,
    evaluate: &'db dyn Fn(DefId) -> Option<Const>,
    text: String,
    /// For each enclosing binder, the range of indices that name its regions.
    binders: Vec<std::ops::Range<u32>>,
}

impl Printer<'_> {
    fn write_str(&mut self, text: &str) {
        self.text.push_str(text);
    }

    fn write_fmt(&mut self, text: std::fmt::Arguments<'_>) {
        self.text.write_fmt(text).expect("writing to a string cannot fail");
    }

    fn is_truncated(&self) -> bool {
        self.text.len() > self.options.max_length
    }

    fn print_comma_separated<T: Print>(&mut self, values: &[T]) {
        for (position, value) in values.iter().enumerate() {
            self.write_str(if position == 0 { "" } else { ", " });
            if self.is_truncated() {
                return self.write_str("..");
            }
            value.print(self);
        }
    }

    /// Prints `for<..>` if `binder` binds any region, and then its value.
    fn print_in_binder<T: TypeFoldable>(
        &mut self,
        binder: Binder<T>,
        print_value: impl FnOnce(&mut Self, T),
    ) {
        let first = self.binders.last().map_or(0, |names| names.end);
        let names = first..first + binder.bound_region_count(self.db);
        for name in names.clone() {
            self.write_str(if name == first { "for<" } else { ", " });
            self.print_bound_region(name);
        }
        self.write_str(if names.is_empty() { "" } else { "> " });
        self.binders.push(names);
        print_value(self, binder.skip_binder());
        self.binders.pop();
    }

    /// Uses late letters of the alphabet, because `'a` and `'b` are likely to name parameters.
    fn print_bound_region(&mut self, name: u32) {
        match b"xyzwvu".get(name as usize) {
            Some(&letter) => self.write_fmt(format_args!("'{}", char::from(letter))),
            None => self.write_fmt(format_args!("'x{name}")),
        }
    }

    /// The arguments to print after `def`: its own, without the first `skip` and without trailing
    /// defaults.
    fn printed_args(&self, def: DefId, args: &[GenericArg], skip: usize) -> Vec<GenericArg> {
        let generics = &self.db[def].generics;
        let mut own: Vec<_> = generics.own_params().skip(skip).collect();
        own.retain(|&(index, _)| (index as usize) < args.len());
        while let Some((index, param)) = own.last()
            && let Some(default) = param.default()
            && self.db.instantiate(default, args) == args[*index as usize]
        {
            own.pop();
        }
        own.iter().map(|&(index, _)| args[index as usize]).collect()
    }

    fn print_path_with_args(&mut self, def: DefId, args: &[GenericArg]) {
        def.print(self);
        self.print_generic_args(&self.printed_args(def, args, 0), &[]);
    }

    fn print_generic_args(&mut self, args: &[GenericArg], bindings: &[(AliasTy, Ty)]) {
        if args.is_empty() && bindings.is_empty() {
            return;
        }
        self.write_str("<");
        self.print_comma_separated(args);
        for (position, &(alias, value)) in bindings.iter().enumerate() {
            self.write_str(if position == 0 && args.is_empty() { "" } else { ", " });
            self.print_assoc_item(alias);
            self.write_str(" = ");
            value.print(self);
        }
        self.write_str(">");
    }

    /// `Item` or `Item<'a>`.
    fn print_assoc_item(&mut self, alias: AliasTy) {
        let db = self.db;
        self.write_str(&db[db[alias.def].name]);
        self.print_generic_args(&self.printed_args(alias.def, &db[alias.args], 0), &[]);
    }

    /// `Trait<Args, Name = Ty>` or `Fn(Args) -> Ty`, without the self type.
    fn print_bound(&mut self, trait_ref: TraitRef, bindings: &[(AliasTy, Ty)]) {
        let db = self.db;
        trait_ref.def.print(self);
        let args = self.printed_args(trait_ref.def, &db[trait_ref.args], 1);
        if db[trait_ref.def].flags.contains(ItemFlags::PAREN_SUGAR)
            && let Some(TyKind::Tuple(inputs)) = args.first().and_then(|a| a.as_ty()).map(|t| db[t])
        {
            self.write_str("(");
            self.print_comma_separated(&db[inputs]);
            self.write_str(")");
            self.print_return_type(bindings.first().map_or(Ty::UNIT, |&(_, output)| output));
        } else {
            self.print_generic_args(&args, bindings);
        }
    }

    /// Prints the bounds of a trait object or an opaque type. Each projection becomes a binding of
    /// the preceding trait.
    fn print_bounds(&mut self, bounds: &[Predicate]) {
        let db = self.db;
        let mut separator = "";
        for (position, bound) in bounds.iter().enumerate() {
            let Some(trait_ref) = bound.as_trait(db) else { continue };
            let binding = |&bound: &Predicate| match db[bound] {
                PredicateKind::Projection(alias, value) => Some((alias, value)),
                _ => None,
            };
            let bindings: Vec<_> = bounds[position + 1..].iter().map_while(binding).collect();
            self.write_str(std::mem::replace(&mut separator, " + "));
            self.print_in_binder(Binder::bind(trait_ref), |this, _| {
                this.print_bound(trait_ref, &bindings)
            });
        }
    }

    fn print_return_type(&mut self, output: Ty) {
        if output != Ty::UNIT {
            self.write_str(" -> ");
            self.print_type_no_bounds(output);
        }
    }

    /// Prints a type after `&` or `->`, where `+` needs parentheses.
    fn print_type_no_bounds(&mut self, ty: Ty) {
        let has_plus = match self.db[ty] {
            TyKind::Dyn(bounds, region) => {
                let traits = self.db[bounds].iter().filter_map(|bound| bound.as_trait(self.db));
                traits.count() > 1 || self.is_nameable(region)
            }
            _ => false,
        };
        self.write_str(if has_plus { "(" } else { "" });
        ty.print(self);
        self.write_str(if has_plus { ")" } else { "" });
    }

    fn is_nameable(&self, region: Region) -> bool {
        match self.db[region] {
            RegionKind::Static | RegionKind::Bound(..) => true,
            RegionKind::Param(param) | RegionKind::Late(param) => {
                param.name != sym::elided_lifetime
            }
            _ => false,
        }
    }

    fn print_dyn(&mut self, bounds: List<Predicate>, region: Region) {
        self.write_str("dyn ");
        // Auto traits are stored in id order, which depends on how the standard library was loaded.
        let db = self.db;
        let mut bounds = db[bounds].to_vec();
        bounds.sort_by_key(|bound| {
            let item = &db[bound.as_trait(db)?.def];
            item.flags.contains(crate::ItemFlags::AUTO_TRAIT).then(|| &db[item.name])
        });
        self.print_bounds(&bounds);
        if self.is_nameable(region) {
            self.write_str(" + ");
            region.print(self);
        }
    }

    fn print_opaque(&mut self, alias: AliasTy) {
        let db = self.db;
        let own_ty = db.type_of(alias.def);
        let mut bounds: Vec<Predicate> =
            db[alias.def].bounds().iter().map(|b| b.predicate).collect();
        bounds.retain(|bound| bound.self_ty(db) == own_ty);
        let is_sized =
            |b: &Predicate| b.as_trait(db).map(|b| b.def) == db.lang_item(LangItem::Sized);
        if bounds.iter().any(|bound| bound.as_trait(db).is_some() && !is_sized(bound)) {
            bounds.retain(|bound| !is_sized(bound));
        }
        // The arguments may refer to the binders around the opaque type, which `instantiate` shifts.
        bounds.iter_mut().for_each(|bound| *bound = db.instantiate(*bound, &db[alias.args]));
        self.write_str("impl ");
        self.print_bounds(&bounds);
    }

    fn print_ty(&mut self, ty: Ty) {
        let db = self.db;
        match db[ty] {
            TyKind::Bool => self.write_str("bool"),
            TyKind::Char => self.write_str("char"),
            TyKind::Int(int) => self.write_str(int.name()),
            TyKind::Float(float) => self.write_str(float.name()),
            TyKind::Str => self.write_str("str"),
            TyKind::Never => self.write_str("!"),
            TyKind::Adt(def, args) => self.print_path_with_args(def, &db[args]),
            TyKind::Foreign(def) => def.print(self),
            TyKind::Ref(region, pointee, mutability) => {
                self.write_str("&");
                if self.is_nameable(region) {
                    region.print(self);
                    self.write_str(" ");
                }
                self.write_str(if mutability == Mutability::Mut { "mut " } else { "" });
                self.print_type_no_bounds(pointee);
            }
            TyKind::RawPtr(pointee, mutability) => {
                self.write_str(if mutability == Mutability::Mut { "*mut " } else { "*const " });
                self.print_type_no_bounds(pointee);
            }
            TyKind::Slice(element) => {
                self.write_str("[");
                element.print(self);
                self.write_str("]");
            }
            TyKind::Array(element, length) => {
                self.write_str("[");
                element.print(self);
                self.write_str("; ");
                length.print(self);
                self.write_str("]");
            }
            TyKind::Tuple(fields) => {
                self.write_str("(");
                self.print_comma_separated(&db[fields]);
                self.write_str(if db[fields].len() == 1 { ",)" } else { ")" });
            }
            TyKind::Pattern(base) => {
                self.write_str("pattern_type!(");
                base.print(self);
                self.write_str(" is ..)");
            }
            TyKind::FnDef(def, args) => {
                if let Some(signature) = db.signature_of(def) {
                    db.instantiate(signature, &db[args]).print(self);
                }
                self.write_str(" {");
                def.print(self);
                self.write_str("}");
            }
            TyKind::FnPtr(signature) => signature.print(self),
            TyKind::Dyn(bounds, region) => self.print_dyn(bounds, region),
            TyKind::DynSelf => self.write_str("Self"),
            TyKind::Closure(id, _) => self.print_anonymous_type("closure", id.owner),
            TyKind::Coroutine(id, _) => self.print_anonymous_type("async block", id.owner),
            TyKind::Alias(alias) | TyKind::Rigid(alias) => alias.print(self),
            TyKind::Param(param) => self.write_str(&db[param.name]),
            TyKind::Infer(_, InferVarKind::General) => self.write_str("_"),
            TyKind::Infer(_, InferVarKind::Int) => self.write_str("{integer}"),
            TyKind::Infer(_, InferVarKind::Float) => self.write_str("{float}"),
            TyKind::Unknown(_) | TyKind::Error(_) => self.write_str("{unknown}"),
        }
    }

    fn print_anonymous_type(&mut self, description: &str, owner: DefId) {
        self.write_fmt(format_args!("{{{description} in "));
        owner.print(self);
        self.write_str("}");
    }

    fn print_full_path(&mut self, def: DefId) {
        let db = self.db;
        let mut names = Vec::new();
        let mut next = Some(def);
        while let Some(def) = next {
            // A variant is named through its enum, unless only a re-export of it is public.
            let is_in_public_enum = matches!(db[def].kind, ItemKind::Variant(_))
                && db[def].parent.is_some_and(|parent| db.export_of(parent).is_some());
            let export = db.export_of(def).filter(|_| !is_in_public_enum);
            let name = export.map_or(db[def].name, |export| export.name);
            next = export.map(|export| export.module).or(db[def].parent);
            if let Some(impl_data) = db[def].as_impl()
                && let TyKind::Adt(adt, _) = db[impl_data.self_ty]
            {
                next = Some(adt);
            }
            match name {
                sym::empty | sym::underscore => {}
                _ if next.is_none() && Some(def.krate()) == self.options.local_crate => {}
                _ => names.push(name),
            }
        }
        names.reverse();
        if let [first @ (sym::core | sym::alloc), rest @ ..] = &mut names[..]
            && is_reexported_by_std(db, rest)
        {
            *first = sym::std;
        }
        self.write_str(&names.iter().map(|&name| &db[name]).collect::<Vec<_>>().join("::"));
    }
}

/// Whether `std` re-exports `path` from `core` or `alloc`, which holds for almost all paths.
fn is_reexported_by_std(db: &Db, path: &[Symbol]) -> bool {
    let Some(mut def) = db.find_crate_by_name(sym::std).map(CrateId::root) else { return false };
    for &name in path {
        let Some(module) = db[def].as_module() else { break };
        let mut namespaces = [Namespace::Type, Namespace::Value, Namespace::Macro].into_iter();
        match namespaces.find_map(|namespace| module.get(name, namespace)).map(|it| it.target) {
            Some(BindingTarget::Def(next)) => def = next,
            _ => return false,
        }
    }
    true
}

impl Print for DefId {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        match (&db[self].kind, printer.options.paths) {
            (ItemKind::Impl(impl_data), _) => {
                printer.write_str("impl ");
                if let Some(trait_ref) = impl_data.trait_ref {
                    printer.write_str(if impl_data.polarity == crate::Polarity::Negative {
                        "!"
                    } else {
                        ""
                    });
                    printer.print_bound(trait_ref, &[]);
                    printer.write_str(" for ");
                }
                impl_data.self_ty.print(printer);
            }
            (_, PathStyle::Name) => printer.write_str(&db[db[self].name]),
            (ItemKind::Opaque(_), PathStyle::Full) if let Some(parent) = db[self].parent => {
                let earlier = db.defs_of(self.krate()).take(self.index()).skip(parent.index());
                let is_sibling =
                    |&def: &DefId| db[def].as_opaque().is_some() && db[def].parent == Some(parent);
                printer.print_full_path(parent);
                printer
                    .write_fmt(format_args!("::{{opaque#{}}}", earlier.filter(is_sibling).count()));
            }
            (_, PathStyle::Full) => printer.print_full_path(self),
        }
    }
}

impl Print for Ty {
    fn print(self, printer: &mut Printer<'_>) {
        if printer.is_truncated() {
            printer.write_str("..")
        } else {
            ensure_sufficient_stack(|| printer.print_ty(self))
        }
    }
}

impl Print for Region {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        match db[self] {
            RegionKind::Static => printer.write_str("'static"),
            RegionKind::Param(param) | RegionKind::Late(param) => {
                printer.write_str(&db[param.name])
            }
            RegionKind::Bound(binder, number) => {
                let names = printer.binders.iter().rev().nth(binder.0.into());
                printer.print_bound_region(names.map_or(0, |names| names.start) + number);
            }
            RegionKind::Erased
            | RegionKind::Placeholder(..)
            | RegionKind::Leaked
            | RegionKind::Infer(_) => printer.write_str("'_"),
        }
    }
}

impl Print for Const {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        match db[self] {
            ConstKind::Value(ty, bits) => match (db[ty], char::from_u32(bits as u32)) {
                (TyKind::Bool, _) => printer.write_fmt(format_args!("{}", bits != 0)),
                (TyKind::Char, Some(value)) => printer.write_fmt(format_args!("{value:?}")),
                (TyKind::Int(int), _) if int.is_signed() => {
                    printer.write_fmt(format_args!("{}", bits as i128));
                }
                _ => printer.write_fmt(format_args!("{bits}")),
            },
            ConstKind::Param(param) => printer.write_str(&db[param.name]),
            ConstKind::Unevaluated(def) if let Some(value) = (printer.evaluate)(def) => {
                value.print(printer)
            }
            ConstKind::Unevaluated(def) => {
                printer.write_fmt(format_args!("{{ {} }}", &db[db[def].name]));
            }
            ConstKind::Infer(_) => printer.write_str("_"),
            ConstKind::Unknown(_) | ConstKind::Error(_) => printer.write_str("{unknown}"),
        }
    }
}

impl Print for GenericArg {
    fn print(self, printer: &mut Printer<'_>) {
        match self.kind() {
            GenericArgKind::Ty(ty) => ty.print(printer),
            GenericArgKind::Region(region) => region.print(printer),
            GenericArgKind::Const(constant) => constant.print(printer),
        }
    }
}

impl Print for Binder<FnSig> {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        printer.print_in_binder(self, |printer, signature| {
            printer.write_str(if signature.safety == Safety::Unsafe { "unsafe " } else { "" });
            if signature.abi != sym::Rust {
                printer.write_fmt(format_args!("extern {:?} ", &db[signature.abi]));
            }
            printer.write_str("fn(");
            printer.print_comma_separated(signature.inputs(db));
            printer.write_str(if signature.is_variadic { ", ...)" } else { ")" });
            printer.print_return_type(signature.output(db));
        });
    }
}

impl Print for AliasTy {
    fn print(self, printer: &mut Printer<'_>) {
        let db = printer.db;
        if self.kind == AliasKind::Opaque || db[self.def].as_opaque().is_some() {
            return printer.print_opaque(self);
        }
        printer.write_str("<");
        self.self_ty(db).print(printer);
        printer.write_str(" as ");
        printer.print_bound(self.trait_ref(db), &[]);
        printer.write_str(">::");
        printer.print_assoc_item(self);
    }
}

/// A trait reference prints without its self type, as in a bound.
impl Print for TraitRef {
    fn print(self, printer: &mut Printer<'_>) {
        printer.print_bound(self, &[]);
    }
}

impl Print for Predicate {
    fn print(self, printer: &mut Printer<'_>) {
        fn print_infix(
            printer: &mut Printer<'_>,
            left: impl Print,
            operator: &str,
            right: impl Print,
        ) {
            left.print(printer);
            printer.write_str(operator);
            right.print(printer);
        }
        let db = printer.db;
        printer.print_in_binder(self.binder(db), |printer, kind| match kind {
            PredicateKind::Trait(trait_ref) => {
                print_infix(printer, trait_ref.self_ty(db), ": ", trait_ref)
            }
            PredicateKind::Projection(alias, value) => print_infix(printer, alias, " == ", value),
            PredicateKind::RegionOutlives(long, short) => print_infix(printer, long, ": ", short),
            PredicateKind::TypeOutlives(ty, region) => print_infix(printer, ty, ": ", region),
            PredicateKind::ConstHasType(value, ty) => print_infix(printer, value, " has type ", ty),
            PredicateKind::WellFormed(ty) => {
                ty.print(printer);
                printer.write_str(" is well-formed");
            }
            PredicateKind::DynCompatible(def) => {
                def.print(printer);
                printer.write_str(" is dyn compatible");
            }
        });
    }
}
