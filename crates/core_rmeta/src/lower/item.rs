//! Definitions to items.

use core_ir as ir;
use core_ir::{AdtKind, AssocKind, ItemFlags, ItemKind, TypeFlags, TypeFoldable, sym};

use super::Lowerer;
use crate::LibraryMacro;
use crate::format::*;
use crate::reader::DecodeResult;
use crate::store::inconsistent;

/// The bit of `#[thread_local]` in `CodegenFnAttrs::flags`.
const THREAD_LOCAL_FLAG: u32 = 1 << 5;

impl Lowerer<'_> {
    pub(super) fn lower_item(&mut self, def: DefId) -> DecodeResult<ir::Item> {
        let store = self.store;
        let (span, kind) = (self.lower_def_span(def)?, store.def_kind(def)?);
        let mut flags = self.lower_common_flags(def)?;
        let clauses = match store.explicit_clauses_of(def)? {
            // These only equate the duplicated lifetimes with their originals.
            Some(_) if kind == DefKind::OpaqueTy => Box::default(),
            Some(clauses) => self.lower_clauses(&clauses.clauses, span)?,
            None => Box::default(),
        };
        Ok(ir::Item {
            name: self.db.symbol(store.name(def)?),
            parent: self.find_parent_item(def)?.map(|it| self.lower_def_id(it)).transpose()?,
            visibility: self.lower_def_visibility(def)?,
            span,
            lang_item: self.lang_items.get(&def).copied(),
            generics: self.lower_generics(def)?,
            clauses,
            kind: self.lower_item_kind(def, kind, span, &mut flags)?,
            flags,
        })
    }

    fn lower_item_kind(
        &mut self,
        def: DefId,
        kind: DefKind,
        span: ir::Span,
        flags: &mut ItemFlags,
    ) -> DecodeResult<ItemKind> {
        use DefKind::*;
        let store = self.store;
        Ok(match kind {
            Mod => ItemKind::Module(self.lower_module(def)?),
            Struct => ItemKind::Adt(self.lower_adt(def, AdtKind::Struct, flags)?),
            Enum => ItemKind::Adt(self.lower_adt(def, AdtKind::Enum, flags)?),
            Union => ItemKind::Adt(self.lower_adt(def, AdtKind::Union, flags)?),
            Variant => ItemKind::Variant(self.lower_variant_index(def, flags)?),
            ForeignTy => ItemKind::ForeignType,
            Trait => ItemKind::Trait(self.lower_trait(def, span, flags)?),
            TraitAlias => ItemKind::TraitAlias,
            InherentImpl | TraitImpl => ItemKind::Impl(self.lower_impl(def, kind, flags)?),
            Fn | AssocFn => ItemKind::Function(self.lower_function(def, flags)?),
            Const | AssocConst | AnonConst => {
                let ty = store.type_of(def)?;
                let is_integer = self.evaluator.int_type(&ty).is_some();
                let value = is_integer.then(|| self.evaluator.eval_item(def)).flatten();
                ItemKind::Const(ir::Constant {
                    ty: self.lower_ty(&ty)?,
                    value: value.map(|int| int.value),
                })
            }
            Static | UnsafeStatic | MutableStatic => {
                flags.set(ItemFlags::UNSAFE, flags.contains(ItemFlags::FOREIGN) && kind != Static);
                if let Some(attributes) = store.codegen_fn_attrs(def)? {
                    flags.set(ItemFlags::THREAD_LOCAL, attributes.flags & THREAD_LOCAL_FLAG != 0);
                }
                let mutability =
                    if kind == MutableStatic { ir::Mutability::Mut } else { ir::Mutability::Not };
                ItemKind::Static(self.lower_ty(&store.type_of(def)?)?, mutability)
            }
            TyAlias => ItemKind::TypeAlias(self.lower_ty(&store.type_of(def)?)?),
            AssocTy => {
                let has_value = store.defaultness(def)? != Defaultness::DefaultWithoutValue;
                ItemKind::AssocType(ir::AssocType {
                    bounds: self.lower_clauses(&store.explicit_item_bounds(def)?, span)?,
                    value: has_value.then(|| self.lower_ty(&store.type_of(def)?)).transpose()?,
                })
            }
            OpaqueTy => ItemKind::Opaque(self.lower_opaque(def, span)?),
            Macro => ItemKind::Macro(self.lower_macro(def)?),
            GenericParam | Import | ForeignMod | Field | Closure | Ctor | Other => {
                return Err(inconsistent(def.krate, "a reference to an item"));
            }
        })
    }

    /// The nearest ancestor of `def` that is an item in the IR.
    pub(super) fn find_parent_item(&self, mut def: DefId) -> DecodeResult<Option<DefId>> {
        use DefKind::*;
        while let Some(parent) = self.store.parent(def)? {
            match self.store.def_kind(parent)? {
                ForeignMod | AnonConst | Closure | Field | GenericParam | OpaqueTy | Other => {
                    def = parent;
                }
                _ => return Ok(Some(parent)),
            }
        }
        Ok(None)
    }

    pub(super) fn lower_def_visibility(&mut self, def: DefId) -> DecodeResult<ir::Visibility> {
        if self.store.def_kind(def)? == DefKind::AnonConst {
            return self.lower_visibility(Some(DefId { index: 0, ..def }));
        }
        self.lower_visibility(self.store.visibility(def)?.flatten().map(|module| module.0))
    }

    pub(super) fn lower_visibility(
        &mut self,
        visibility: Visibility<DefId>,
    ) -> DecodeResult<ir::Visibility> {
        let module = visibility.map(|module| self.lower_def_id_of_kind(module, &[DefKind::Mod]));
        Ok(module.transpose()?.map_or(ir::Visibility::Public, ir::Visibility::Restricted))
    }

    fn lower_common_flags(&self, def: DefId) -> DecodeResult<ItemFlags> {
        use DefKind::*;
        let store = self.store;
        let parent_kind = store.parent(def)?.map(|parent| store.def_kind(parent)).transpose()?;
        let (kind, defaultness) = (store.def_kind(def)?, store.defaultness(def)?);
        let mut flags = ItemFlags::empty();
        flags.set(ItemFlags::HIDDEN, store.is_doc_hidden(def)?);
        let is_deprecation = |it: &AttributeKind| matches!(it, AttributeKind::Deprecated(..));
        flags.set(
            ItemFlags::DEPRECATED,
            self.read_parsed_attributes(def)?.iter().any(is_deprecation),
        );
        flags.set(ItemFlags::UNSTABLE, self.is_unstable(def)?);
        flags.set(ItemFlags::FOREIGN, parent_kind == Some(ForeignMod));
        if kind == TraitImpl || parent_kind == Some(TraitImpl) {
            flags.set(ItemFlags::DEFAULT, defaultness != Defaultness::Final);
        }
        if matches!(kind, Fn | AssocFn | Const | AssocConst | AnonConst)
            && parent_kind != Some(ForeignMod)
        {
            flags.set(ItemFlags::HAS_BODY, defaultness != Defaultness::DefaultWithoutValue);
        }
        flags.set(ItemFlags::INTRINSIC, kind == Fn && store.intrinsic_name(def)?.is_some());
        // The methods of a const trait are const only under a feature gate.
        if matches!(kind, Fn | AssocFn) && !matches!(parent_kind, Some(Trait | TraitImpl)) {
            flags.set(ItemFlags::CONST, store.constness(def)? == ConstnessRow::Const);
            let level = store.const_stability(def)?.map(|stability| stability.level);
            flags.set(
                ItemFlags::CONST_UNSTABLE,
                matches!(level, Some(StabilityLevel::Unstable { .. })),
            );
        }
        Ok(flags)
    }

    /// A definition without a stability attribute has that of its parent.
    fn is_unstable(&self, def: DefId) -> DecodeResult<bool> {
        let mut ancestor = Some(def);
        while let Some(def) = ancestor {
            if let Some(stability) = self.store.stability(def)? {
                return Ok(matches!(stability.level, StabilityLevel::Unstable { .. }));
            }
            ancestor = self.store.parent(def)?;
        }
        Ok(false)
    }

    fn read_parsed_attributes(&self, def: DefId) -> DecodeResult<Vec<AttributeKind>> {
        let parsed = self.store.attributes(def)?.into_iter().filter_map(|it| match it {
            Attribute::Parsed(kind) => Some(kind),
            Attribute::Unparsed { .. } => None,
        });
        Ok(parsed.collect())
    }

    fn lower_trait(
        &mut self,
        def: DefId,
        span: ir::Span,
        flags: &mut ItemFlags,
    ) -> DecodeResult<ir::Trait> {
        let header = self.store.trait_def(def)?;
        flags.set(ItemFlags::UNSAFE, header.safety == Safety::Unsafe);
        flags.set(ItemFlags::CONST, matches!(header.constness, Constness::Const { .. }));
        flags.set(ItemFlags::PAREN_SUGAR, header.has_paren_sugar);
        flags.set(ItemFlags::AUTO_TRAIT, header.is_auto);
        flags.set(ItemFlags::MARKER, header.is_marker);
        flags.set(ItemFlags::COINDUCTIVE, header.is_coinductive && !header.is_auto);
        flags.set(ItemFlags::FUNDAMENTAL, header.is_fundamental);
        flags.set(ItemFlags::SKIP_ARRAY_DISPATCH, header.skips_array_dispatch);
        flags.set(ItemFlags::SKIP_BOXED_SLICE_DISPATCH, header.skips_boxed_slice_dispatch);
        flags.set(ItemFlags::NOT_VIA_OBJECT, header.force_dyn_incompatible.is_some());
        flags.set(ItemFlags::DENY_EXPLICIT_IMPL, header.denies_explicit_impl);

        let mut on_unimplemented = ir::OnUnimplemented::default();
        for attribute in self.read_parsed_attributes(def)? {
            if let AttributeKind::OnUnimplemented(Some(directive)) = attribute {
                let to_text = |text: &FormatString| self.store.text(text.input).map(Box::from);
                on_unimplemented = ir::OnUnimplemented {
                    message: directive.message.map(|(_, text)| to_text(&text)).transpose()?,
                    label: directive.label.map(|(_, text)| to_text(&text)).transpose()?,
                    notes: directive.notes.iter().map(to_text).collect::<DecodeResult<_>>()?,
                };
            }
        }
        let supertraits =
            self.lower_clauses(&self.store.explicit_implied_clauses_of(def)?, span)?;
        Ok(ir::Trait { supertraits, assoc_items: self.lower_assoc_items(def)?, on_unimplemented })
    }

    fn lower_impl(
        &mut self,
        def: DefId,
        kind: DefKind,
        flags: &mut ItemFlags,
    ) -> DecodeResult<ir::Impl> {
        let (mut trait_ref, mut polarity) = (None, ir::Polarity::Positive);
        if kind == DefKind::TraitImpl {
            let header = self.store.impl_trait_header(def)?;
            trait_ref = Some(self.lower_trait_ref(&header.trait_ref)?);
            if header.polarity == Polarity::Negative {
                polarity = ir::Polarity::Negative;
            }
            flags.set(ItemFlags::UNSAFE, header.safety == Safety::Unsafe);
            flags.set(ItemFlags::CONST, matches!(header.constness, Constness::Const { .. }));
            for attribute in self.read_parsed_attributes(def)? {
                match attribute {
                    AttributeKind::AutomaticallyDerived => *flags |= ItemFlags::DERIVED,
                    AttributeKind::DoNotRecommend => *flags |= ItemFlags::DO_NOT_RECOMMEND,
                    _ => {}
                }
            }
        }
        let self_ty = self.lower_ty(&self.store.type_of(def)?)?;
        Ok(ir::Impl { self_ty, trait_ref, polarity, assoc_items: self.lower_assoc_items(def)? })
    }

    fn lower_assoc_items(&mut self, container: DefId) -> DecodeResult<Box<[ir::AssocItem]>> {
        let mut items = Vec::new();
        for DefIndex(def) in self.store.associated_items(container)? {
            let kind = match self.store.def_kind(def)? {
                DefKind::AssocTy if self.store.opt_rpitit_info(def)?.is_some() => continue,
                DefKind::AssocTy => AssocKind::Type,
                DefKind::AssocConst => AssocKind::Const,
                DefKind::AssocFn if self.has_self_param(def)? => AssocKind::Method,
                DefKind::AssocFn => AssocKind::Function,
                _ => return Err(inconsistent(def.krate, "an associated item")),
            };
            let name = self.db.symbol(self.store.name(def)?);
            items.push(ir::AssocItem { name, kind, def: self.lower_def_id(def)? });
        }
        Ok(items.into())
    }

    fn has_self_param(&self, function: DefId) -> DecodeResult<bool> {
        match self.store.fn_arg_idents(function)?.first() {
            Some(&Some((name, _))) => Ok(self.store.text(name)? == "self"),
            _ => Ok(false),
        }
    }

    fn lower_function(&mut self, def: DefId, flags: &mut ItemFlags) -> DecodeResult<ir::Function> {
        let store = self.store;
        let Binder { variables, value } = store.fn_sig(def)?;
        let signature = self.lower_fn_sig(&value)?;
        let mut signature = signature.ok_or(inconsistent(def.krate, "a function signature"))?;
        flags.set(ItemFlags::ASYNC, store.is_async(def)?);
        if let Some(attributes) = store.codegen_fn_attrs(def)? {
            flags.set(ItemFlags::TARGET_FEATURE, !attributes.target_features.is_empty());
            if attributes.has_safe_target_features {
                signature.safety = ir::Safety::Safe;
            }
        }
        for attribute in self.read_parsed_attributes(def)? {
            match attribute {
                AttributeKind::RustcConstStability { is_promotable: true, .. } => {
                    *flags |= ItemFlags::PROMOTABLE
                }
                AttributeKind::RustcDeprecatedSafe2024(_) => {
                    *flags |= ItemFlags::DEPRECATED_SAFE_2024
                }
                _ => {}
            }
        }
        let lower_name = |variable: &BoundVariableKind| match variable {
            BoundVariableKind::Region(BoundRegionKind::Named(def)) => {
                Ok(self.db.symbol(store.name(*def)?))
            }
            _ => Ok(sym::elided_lifetime),
        };
        Ok(ir::Function {
            late_lifetimes: variables.iter().map(lower_name).collect::<DecodeResult<_>>()?,
            signature: ir::Binder::bind(signature),
            has_self: self.has_self_param(def)?,
        })
    }

    fn lower_opaque(&mut self, def: DefId, span: ir::Span) -> DecodeResult<ir::Opaque> {
        let store = self.store;
        let (origin, owner) = match store.opaque_ty_origin(def)? {
            OpaqueTyOrigin::FnReturn(owner) => (ir::OpaqueOrigin::Return, owner),
            OpaqueTyOrigin::AsyncFn(owner) => (ir::OpaqueOrigin::AsyncFn, owner),
            OpaqueTyOrigin::TyAlias(owner) => (ir::OpaqueOrigin::Alias, owner),
        };
        if let Some(projected) = self.find_rpitit(def, owner)? {
            let bounds = self.lower_clauses(&store.explicit_item_bounds(projected)?, span)?;
            return Ok(ir::Opaque { origin, bounds, hidden_ty: None });
        }
        let mut bounds = self.lower_clauses(&store.explicit_item_bounds(def)?, span)?;
        // Unlike a use, the self type of the bounds keeps the lifetimes of the parent.
        let (db, id, args) = (self.db, self.lower_def_id(def)?, self.lower_identity_args(def)?);
        for bound in &mut bounds {
            bound.predicate =
                db.replace(bound.predicate, TypeFlags::ALIAS, |arg, _| match db[arg.as_ty()?] {
                    ir::TyKind::Alias(alias) if alias.def == id => {
                        Some(db.ty(ir::TyKind::Alias(ir::AliasTy { args, ..alias })).into())
                    }
                    _ => None,
                });
        }
        let hidden = self.lower_ty(&store.type_of(def)?)?;
        let hidden = (!hidden.has_flags(self.db, TypeFlags::UNKNOWN)).then_some(hidden);
        Ok(ir::Opaque { origin, bounds, hidden_ty: hidden })
    }

    /// The associated type that rustc generated for `opaque`, if `owner` is a method of a trait.
    fn find_rpitit(&self, opaque: DefId, owner: DefId) -> DecodeResult<Option<DefId>> {
        let Some(container) = self.store.parent(owner)? else { return Ok(None) };
        for DefIndex(def) in self.store.associated_items(container)? {
            if let Some(ImplTraitInTraitData::Trait { opaque: source, .. }) =
                self.store.opt_rpitit_info(def)?
                && source == opaque
            {
                return Ok(Some(def));
            }
        }
        Ok(None)
    }

    fn lower_macro(&self, def: DefId) -> DecodeResult<ir::Macro> {
        let (store, name) = (self.store, self.store.name(def)?);
        let mut builtin_name = None;
        for attribute in self.read_parsed_attributes(def)? {
            if let AttributeKind::RustcBuiltinMacro { name: given, .. } = attribute {
                builtin_name = Some(given.map_or(Ok(name), |given| store.text(given))?);
            }
        }
        let (krate, crate_name) =
            (self.crates[def.krate.0].id, store.text(store[def.krate].root.name)?);
        let define_macro = self.define_macro.ok_or(inconsistent(def.krate, "no macro in MIR"))?;
        Ok(define_macro(self.db, LibraryMacro { krate, crate_name, name, builtin_name }))
    }
}
