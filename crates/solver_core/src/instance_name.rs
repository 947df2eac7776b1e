//! Prints the path of an instance with its arguments, such as `<Vec<u8> as Clone>::clone`.

use core_eval::{Instance, InstanceKind};
use core_ir::{
    Db, DefId, GenericArg, GenericParamKind, ItemKind, PathStyle, Print, PrintOptions, TraitRef,
};

use crate::Context;

impl Context {
    /// Prints `value` in full, with paths in the given style.
    pub fn print_with_paths(&self, value: impl Print, paths: PathStyle) -> String {
        self.db.print(value, PrintOptions { paths, ..self.print_options() })
    }

    pub fn print_instance(&self, instance: Instance, paths: PathStyle) -> String {
        let args = &self.db[instance.args];
        match (instance.kind, instance.def_id()) {
            (InstanceKind::Closure(id) | InstanceKind::Coroutine(id), _) => {
                format!("{}::{{closure#{}}}", self.print_path(id.owner, args, paths), id.index)
            }
            (InstanceKind::ClosureOnceShim(id), _) => {
                let closure = Instance { kind: InstanceKind::Closure(id), ..instance };
                format!("<{} as FnOnce>::call_once", self.print_instance(closure, paths))
            }
            (_, Some(def)) => self.print_path(def, args, paths),
            (_, None) => format!("drop_glue{}", self.print_turbofish(args.iter().copied(), paths)),
        }
    }

    /// Prints the path of `def`, with those of `args` that belong to it and to its parent.
    pub fn print_path(&self, def: DefId, args: &[GenericArg], paths: PathStyle) -> String {
        let db = &self.db;
        let (item, name) = (&db[def], self.item_name(def));
        let path = match item.generics.parent.map(|parent| (parent, &db[parent].kind)) {
            Some((parent, ItemKind::Trait(_))) if !args.is_empty() => {
                let args = db.list_from(args.iter().copied().take(db[parent].generics.count()));
                format!("{}::{name}", self.print_qualifier(TraitRef { def: parent, args }, paths))
            }
            Some((_, ItemKind::Impl(data))) => match data.trait_ref {
                Some(it) => {
                    format!("{}::{name}", self.print_qualifier(instantiate(db, it, args), paths))
                }
                None => {
                    let ty = self.print_with_paths(instantiate(db, data.self_ty, args), paths);
                    let is_path = ty.chars().all(|it| it.is_alphanumeric() || "_:".contains(it));
                    if is_path { format!("{ty}::{name}") } else { format!("<{ty}>::{name}") }
                }
            },
            Some((parent, ItemKind::Adt(_))) => {
                format!("{}::{name}", self.print_path(parent, args, paths))
            }
            _ => self.print_with_paths(def, paths),
        };
        let own = item.generics.own_params().filter(|it| it.1.kind != GenericParamKind::Lifetime);
        path + &self.print_turbofish(own.filter_map(|it| args.get(it.0 as usize).copied()), paths)
    }

    fn print_qualifier(&self, trait_ref: TraitRef, paths: PathStyle) -> String {
        let self_ty = self.print_with_paths(trait_ref.self_ty(&self.db), paths);
        format!("<{self_ty} as {}>", self.print_with_paths(trait_ref, paths))
    }

    fn print_turbofish(&self, args: impl Iterator<Item = GenericArg>, paths: PathStyle) -> String {
        let args: Vec<_> = args.map(|arg| self.print_with_paths(arg, paths)).collect();
        if args.is_empty() { String::new() } else { format!("::<{}>", args.join(", ")) }
    }
}

fn instantiate<T: core_ir::TypeFoldable>(db: &Db, value: T, args: &[GenericArg]) -> T {
    db.erase_regions(db.instantiate(value, args))
}
