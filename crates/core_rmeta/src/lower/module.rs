//! The names that modules declare and re-export.

use core_ir as ir;
use core_ir::{Binding, BindingTarget, Module, Namespace, sym};

use super::Lowerer;
use super::ty::{lower_float, lower_int};
use crate::file::CrateNum;
use crate::format::{DefId, DefKind, PrimTy, Res};
use crate::reader::DecodeResult;
use crate::store::inconsistent;

impl Lowerer<'_> {
    /// Private items are kept so that using one is a privacy error. Private imports are not.
    pub(super) fn lower_module(&mut self, def: DefId) -> DecodeResult<Module> {
        let (db, store) = (self.db, self.store);
        let mut module = Module::default();
        if !self.crates[def.krate.0].is_public {
            let reason = "the private dependencies of the standard library are not indexed";
            return Ok(Module { incomplete_reason: Some(db.symbol(reason)), ..module });
        }
        for child in store.module_children(def)? {
            let (named, namespace) = self.resolve_child(child.0)?;
            let binding = Binding {
                target: BindingTarget::Def(self.lower_def_id(named)?),
                visibility: self.lower_def_visibility(child.0)?,
            };
            module.bindings.insert((db.symbol(store.name(named)?), namespace), binding);
        }
        let mut unnamed_traits = Vec::new();
        for child in store.module_reexports(def)? {
            if child.visibility.is_some() {
                continue;
            }
            let (target, namespace) = match child.res {
                Res::PrimTy(primitive) => {
                    (BindingTarget::Primitive(lower_primitive(primitive)), Namespace::Type)
                }
                Res::Def(_, child) => {
                    let (named, namespace) = self.resolve_child(child)?;
                    (BindingTarget::Def(self.lower_def_id(named)?), namespace)
                }
            };
            let binding = Binding { target, visibility: ir::Visibility::Public };
            match (self.lower_symbol(child.ident.0)?, &child.res) {
                (sym::underscore, &Res::Def(_, def)) if store.def_kind(def)? == DefKind::Trait => {
                    unnamed_traits.push(binding);
                }
                (sym::underscore, _) => {}
                (name, _) => _ = module.bindings.insert((name, namespace), binding),
            }
        }
        Ok(Module { unnamed_traits: unnamed_traits.into(), ..module })
    }

    /// In the IR, a struct or a variant in the value namespace stands for its constructor.
    fn resolve_child(&self, child: DefId) -> DecodeResult<(DefId, Namespace)> {
        use DefKind::*;
        let invalid = inconsistent(child.krate, "an item as the child of a module");
        Ok(match self.store.def_kind(child)? {
            Ctor => (self.store.parent(child)?.ok_or(invalid)?, Namespace::Value),
            Fn | Const | Static | UnsafeStatic | MutableStatic | AssocFn | AssocConst => {
                (child, Namespace::Value)
            }
            Mod | Struct | Union | Enum | Variant | Trait | TyAlias | ForeignTy | TraitAlias => {
                (child, Namespace::Type)
            }
            Macro => (child, Namespace::Macro),
            _ => return Err(invalid),
        })
    }

    /// The prelude of goals that are written inside `krate`: its own, or else that of `core`.
    pub(super) fn find_prelude(&self, krate: CrateNum) -> DecodeResult<Option<ir::DefId>> {
        let store = self.store;
        let find_child = |module: Option<DefId>, name: &str| {
            let children = module.map(|module| store.module_children(module)).transpose()?;
            let mut children = children.into_iter().flatten().map(|child| child.0);
            Ok(children.find(|&child| store.name(child).is_ok_and(|it| it == name)))
        };
        for &krate in std::iter::once(&krate).chain(&store[krate].file.dependencies) {
            let prelude = find_child(Some(DefId { krate, index: 0 }), "prelude")?;
            let lowered = &self.crates[krate.0];
            if let Some(module) = find_child(prelude, "rust_2024")?
                && let Some(index) = lowered.defs.get_index_of(&module.index)
            {
                return Ok(Some(ir::DefId::new(lowered.id, index)));
            }
        }
        Ok(None)
    }
}

fn lower_primitive(primitive: PrimTy) -> ir::Ty {
    match primitive {
        PrimTy::Int(width) => ir::Ty::int(lower_int(width, true)),
        PrimTy::Uint(width) => ir::Ty::int(lower_int(width, false)),
        PrimTy::Float(float) => ir::Ty::float(lower_float(float)),
        PrimTy::Str => ir::Ty::STR,
        PrimTy::Bool => ir::Ty::BOOL,
        PrimTy::Char => ir::Ty::CHAR,
    }
}
