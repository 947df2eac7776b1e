//! Types, regions, constants and clauses.

use std::sync::Arc;

use core_ir as ir;
use core_ir::{
    AliasKind, AliasTy, ClosureId, ConstKind, DebruijnIndex, IntTy, LangItem, Param, PredicateKind,
    RegionKind, TypeFoldable,
};

use super::Lowerer;
use crate::format::*;
use crate::reader::DecodeResult;
use crate::store::inconsistent;

impl Lowerer<'_> {
    pub(super) fn lower_ty(&mut self, ty: &Ty) -> DecodeResult<ir::Ty> {
        if let Some(&lowered) = self.types.get(&Arc::as_ptr(ty)) {
            return Ok(lowered);
        }
        let lowered = ir::ensure_sufficient_stack(|| self.lower_ty_kind(ty))?;
        self.types.insert(Arc::as_ptr(ty), lowered);
        Ok(lowered)
    }

    fn lower_ty_kind(&mut self, kind: &TyKind) -> DecodeResult<ir::Ty> {
        use ir::TyKind as Ir;
        let db = self.db;
        let unknown = |reason| Ir::Unknown(db.symbol(reason));
        Ok(db.ty(match kind {
            TyKind::Bool => Ir::Bool,
            TyKind::Char => Ir::Char,
            TyKind::Str => Ir::Str,
            TyKind::Never => Ir::Never,
            TyKind::Int(width) => Ir::Int(lower_int(*width, true)),
            TyKind::Uint(width) => Ir::Int(lower_int(*width, false)),
            TyKind::Float(float) => Ir::Float(lower_float(*float)),
            TyKind::Adt(adt, args) => {
                let kinds = [DefKind::Struct, DefKind::Enum, DefKind::Union];
                Ir::Adt(
                    self.lower_def_id_of_kind(adt.def, &kinds)?,
                    self.lower_args(adt.def, args)?,
                )
            }
            TyKind::Foreign(def) => {
                Ir::Foreign(self.lower_def_id_of_kind(*def, &[DefKind::ForeignTy])?)
            }
            TyKind::Array(element, length) => {
                Ir::Array(self.lower_ty(element)?, self.lower_const(length)?)
            }
            TyKind::Pat(base, _) => Ir::Pattern(self.lower_ty(base)?),
            TyKind::Slice(element) => Ir::Slice(self.lower_ty(element)?),
            TyKind::RawPtr(pointee, mutability) => {
                Ir::RawPtr(self.lower_ty(pointee)?, lower_mutability(*mutability))
            }
            TyKind::Ref(region, pointee, mutability) => Ir::Ref(
                self.lower_region(region)?,
                self.lower_ty(pointee)?,
                lower_mutability(*mutability),
            ),
            TyKind::Tuple(fields) => Ir::Tuple(self.lower_tys(fields)?),
            TyKind::FnDef(def, args) => {
                let lowered = ir::Binder::bind(self.lower_args(*def, &args.value)?)
                    .instantiate_with_erased(db);
                let item = match self.store.def_kind(*def)? {
                    DefKind::Ctor => self.store.parent(*def)?.unwrap_or(*def),
                    _ => *def,
                };
                let kinds = [DefKind::Fn, DefKind::AssocFn, DefKind::Struct, DefKind::Variant];
                Ir::FnDef(self.lower_def_id_of_kind(item, &kinds)?, lowered)
            }
            TyKind::FnPtr(signature) => match self.lower_fn_sig(&signature.value)? {
                Some(signature) => Ir::FnPtr(ir::Binder::bind(self.renumber_bound(signature))),
                None => unknown("the metadata of a function pointer is invalid"),
            },
            TyKind::Dynamic(bounds, region) => return self.lower_dyn(bounds, region),
            TyKind::Closure(def, args) => self.lower_closure(*def, args)?,
            TyKind::Coroutine(..) => unknown("the library's coroutines are not indexed"),
            TyKind::UnsafeBinder(_) => unknown("unsafe binders are not supported"),
            TyKind::Alias {
                kind: AliasTyKind::Projection | AliasTyKind::Opaque,
                def,
                args,
                ..
            } => Ir::Alias(self.lower_alias(*def, args)?),
            TyKind::Alias { kind: AliasTyKind::Free, def, args, .. } => {
                return self.expand_free_alias(*def, args);
            }
            TyKind::Alias { .. } => unknown("inherent associated types are not supported"),
            &TyKind::Param(index, name) => {
                Ir::Param(Param { index, name: self.lower_symbol(name)? })
            }
        }))
    }

    fn lower_tys(&mut self, types: &[Ty]) -> DecodeResult<ir::List<ir::Ty>> {
        let types: Vec<_> =
            types.iter().map(|ty| self.lower_ty(ty)).collect::<DecodeResult<_>>()?;
        Ok(self.db.list(&types))
    }

    fn lower_arg_list(&mut self, args: &[GenericArg]) -> DecodeResult<Vec<ir::GenericArg>> {
        let lower_arg = |arg: &GenericArg| match arg {
            GenericArg::Lifetime(region) => self.lower_region(region).map(Into::into),
            GenericArg::Type(ty) => self.lower_ty(ty).map(Into::into),
            GenericArg::Const(constant) => self.lower_const(constant).map(Into::into),
        };
        args.iter().map(lower_arg).collect()
    }

    pub(super) fn lower_args(
        &mut self,
        def: DefId,
        args: &[GenericArg],
    ) -> DecodeResult<ir::GenericArgs> {
        let args = self.lower_arg_list(args)?;
        self.intern_args(def, &args)
    }

    /// The solver indexes arguments by parameter without checking, so they are checked here.
    fn intern_args(&self, def: DefId, args: &[ir::GenericArg]) -> DecodeResult<ir::GenericArgs> {
        let params = self.collect_params(def)?;
        let is_match = |(param, arg): (&GenericParamDef, &ir::GenericArg)| match param.kind {
            GenericParamDefKind::Lifetime => arg.as_region().is_some(),
            GenericParamDefKind::Type { .. } => arg.as_ty().is_some(),
            GenericParamDefKind::Const { .. } => arg.as_const().is_some(),
        };
        if params.len() != args.len() || !params.iter().zip(args).all(is_match) {
            return Err(inconsistent(def.krate, "generic arguments that match their parameters"));
        }
        Ok(self.db.list(args))
    }

    pub(super) fn lower_region(&mut self, region: &Region) -> DecodeResult<ir::Region> {
        Ok(self.db.region(match *region {
            Region::EarlyParam(index, name) => {
                RegionKind::Param(Param { index, name: self.lower_symbol(name)? })
            }
            Region::Bound { debruijn, variable, .. } => {
                RegionKind::Bound(DebruijnIndex(debruijn as u16), variable)
            }
            Region::Static => RegionKind::Static,
            Region::Erased => RegionKind::Erased,
        }))
    }

    pub(super) fn lower_const(&mut self, constant: &Const) -> DecodeResult<ir::Const> {
        let db = self.db;
        let value = self.evaluator.eval_ty_const(constant);
        Ok(db.constant(match (constant, value) {
            (&Const::Param(index, name), _) => {
                ConstKind::Param(Param { index, name: self.lower_symbol(name)? })
            }
            (Const::Value(ty, _), Some(int)) => ConstKind::Value(self.lower_ty(ty)?, int.value),
            (Const::Alias { def, .. }, Some(int)) => {
                ConstKind::Value(self.lower_ty(&self.store.type_of(*def)?)?, int.value)
            }
            (Const::Alias { def, args, .. }, None)
                if args.is_empty() && self.store.def_kind(*def)? == DefKind::AnonConst =>
            {
                ConstKind::Unevaluated(self.lower_def_id(*def)?)
            }
            (Const::Alias { def, .. }, None) => {
                let krate = self.store.name(DefId { index: 0, ..*def })?;
                let reason = format!("constant {} of `{krate}` is not evaluated", def.index);
                ConstKind::Unknown(db.symbol(&reason))
            }
            (Const::Value(..), None) => {
                ConstKind::Unknown(db.symbol("const arguments of compound types are not supported"))
            }
        }))
    }

    /// `None` if the signature has no output type or an unknown ABI.
    pub(super) fn lower_fn_sig(&mut self, signature: &FnSig) -> DecodeResult<Option<ir::FnSig>> {
        let FnSig { inputs_and_output, flags, .. } = signature;
        let abi = FnSig::ABIS.get(usize::from(flags & FnSig::ABI_MASK));
        let Some(abi) = abi.filter(|_| !inputs_and_output.is_empty()) else { return Ok(None) };
        Ok(Some(ir::FnSig {
            inputs_and_output: self.lower_tys(inputs_and_output)?,
            abi: self.db.symbol(abi),
            safety: if flags & FnSig::IS_SAFE == 0 { ir::Safety::Unsafe } else { ir::Safety::Safe },
            is_variadic: flags & FnSig::IS_C_VARIADIC != 0,
        }))
    }

    /// rustc expands an alias lazily if it has an `impl Trait`. The IR has no lazy aliases.
    fn expand_free_alias(&mut self, def: DefId, args: &[GenericArg]) -> DecodeResult<ir::Ty> {
        let args = self.lower_args(def, args)?;
        if !self.expanding_aliases.insert(def) {
            return Err(inconsistent(def.krate, "a type alias without a cycle"));
        }
        let value = self.lower_ty(&self.store.type_of(def)?)?;
        self.expanding_aliases.remove(&def);
        Ok(self.db.instantiate(value, &self.db[args]))
    }

    fn lower_alias(&mut self, def: DefId, args: &[GenericArg]) -> DecodeResult<AliasTy> {
        let args = self.lower_arg_list(args)?;
        self.intern_alias(def, args)
    }

    fn intern_alias(&mut self, def: DefId, mut args: Vec<ir::GenericArg>) -> DecodeResult<AliasTy> {
        self.intern_args(def, &args)?;
        let (kind, item, item_kind) = match self.store.opt_rpitit_info(def)? {
            // rustc generates an associated type for it. The IR projects the opaque type itself.
            Some(ImplTraitInTraitData::Trait { opaque, .. }) => {
                (AliasKind::Projection, opaque, DefKind::OpaqueTy)
            }
            _ if self.store.def_kind(def)? == DefKind::OpaqueTy => {
                // rustc duplicates each captured lifetime, and ignores those of the parent.
                let parent_count = self.store.generics(def)?.parent_count as usize;
                let inherited = args.iter_mut().take(parent_count);
                let lifetimes = inherited.filter(|arg| arg.as_region().is_some());
                lifetimes.for_each(|arg| *arg = ir::Region::STATIC.into());
                (AliasKind::Opaque, def, DefKind::OpaqueTy)
            }
            _ => (AliasKind::Projection, def, DefKind::AssocTy),
        };
        let def = self.lower_def_id_of_kind(item, &[item_kind])?;
        Ok(AliasTy { kind, def, args: self.db.list(&args) })
    }

    pub(super) fn lower_trait_ref(&mut self, trait_ref: &TraitRef) -> DecodeResult<ir::TraitRef> {
        let args = self.lower_arg_list(&trait_ref.args)?;
        self.intern_trait_ref(trait_ref.def, &args)
    }

    fn intern_trait_ref(
        &mut self,
        def: DefId,
        args: &[ir::GenericArg],
    ) -> DecodeResult<ir::TraitRef> {
        Ok(ir::TraitRef {
            args: self.intern_args(def, args)?,
            def: self.lower_def_id_of_kind(def, &[DefKind::Trait, DefKind::TraitAlias])?,
        })
    }

    fn lower_dyn(
        &mut self,
        bounds: &[Binder<ExistentialPredicate>],
        region: &Region,
    ) -> DecodeResult<ir::Ty> {
        let (mut predicates, mut auto_traits) = (Vec::new(), Vec::new());
        let with_self = |args: Vec<_>| [vec![ir::Ty::DYN_SELF.into()], args].concat();
        for bound in bounds {
            let kind = match &bound.value {
                ExistentialPredicate::Trait(TraitRef { def, args }) => {
                    let args = with_self(self.lower_arg_list(args)?);
                    PredicateKind::Trait(self.intern_trait_ref(*def, &args)?)
                }
                ExistentialPredicate::AutoTrait(def) => {
                    let trait_ref = self.intern_trait_ref(*def, &with_self(Vec::new()))?;
                    auto_traits.push(trait_ref.def);
                    PredicateKind::Trait(trait_ref)
                }
                ExistentialPredicate::Projection(def, args, Term::Ty(ty)) => {
                    let args = with_self(self.lower_arg_list(args)?);
                    PredicateKind::Projection(self.intern_alias(*def, args)?, self.lower_ty(ty)?)
                }
                ExistentialPredicate::Projection(def, _, Term::Const(_)) => {
                    return Err(inconsistent(def.krate, "a type in the binding of a trait object"));
                }
            };
            predicates.push(self.db.predicate(self.renumber_bound(kind)));
        }
        let region = self.lower_region(region)?;
        Ok(self.db.dyn_ty_with(&predicates, region, |def| auto_traits.contains(&def)))
    }

    /// rustc's closure arguments are those of the IR, except that the signature has its inputs in
    /// one tuple.
    pub(super) fn lower_closure(
        &mut self,
        def: DefId,
        args: &[GenericArg],
    ) -> DecodeResult<ir::TyKind> {
        let db = self.db;
        let invalid = inconsistent(def.krate, "the signature of a closure");
        let mut args = self.lower_arg_list(args)?;
        let [.., _kind, pointer, _captures] = &mut args[..] else { return Err(invalid) };
        let ir::TyKind::FnPtr(signature) = db[pointer.as_ty().ok_or(invalid)?] else {
            return Err(invalid);
        };
        let &[inputs, output] = &db[signature.skip_binder().inputs_and_output] else {
            return Err(invalid);
        };
        let ir::TyKind::Tuple(inputs) = db[inputs] else { return Err(invalid) };
        let signature = ir::FnSig::rust(db.list_from(db[inputs].iter().copied().chain([output])));
        *pointer = db.ty(ir::TyKind::FnPtr(ir::Binder::bind(signature))).into();
        let owner = self.find_parent_item(def)?.ok_or(invalid)?;
        let id = ClosureId { owner: self.lower_def_id(owner)?, index: def.index - owner.index };
        Ok(ir::TyKind::Closure(id, db.list(&args)))
    }

    /// Lowers the clauses that the IR represents. It has no effects and no sizedness hierarchy,
    /// and checks const arguments against their parameters directly.
    pub(super) fn lower_clauses(
        &mut self,
        clauses: &[(Clause, Span)],
        item_span: ir::Span,
    ) -> DecodeResult<Box<[ir::Clause]>> {
        let mut lowered = Vec::new();
        for (clause, span) in clauses {
            let kind = match &clause.value.0 {
                ClauseKind::Trait(trait_ref, Polarity::Positive) => {
                    use LangItem::{Destruct, MetaSized, PointeeSized};
                    if let Some(MetaSized | PointeeSized | Destruct) =
                        self.lang_items.get(&trait_ref.def)
                    {
                        continue;
                    }
                    PredicateKind::Trait(self.lower_trait_ref(trait_ref)?)
                }
                ClauseKind::RegionOutlives(long, short) => PredicateKind::RegionOutlives(
                    self.lower_region(long)?,
                    self.lower_region(short)?,
                ),
                ClauseKind::TypeOutlives(ty, region) => {
                    PredicateKind::TypeOutlives(self.lower_ty(ty)?, self.lower_region(region)?)
                }
                ClauseKind::Projection { def, args, term: Term::Ty(ty), .. } => {
                    PredicateKind::Projection(self.lower_alias(*def, args)?, self.lower_ty(ty)?)
                }
                ClauseKind::WellFormed(Term::Ty(ty)) => {
                    PredicateKind::WellFormed(self.lower_ty(ty)?)
                }
                ClauseKind::Trait(_, Polarity::Negative) | ClauseKind::Projection { .. } => {
                    let reason = "negative bounds and bounds on constants are not supported";
                    PredicateKind::WellFormed(
                        self.db.ty(ir::TyKind::Unknown(self.db.symbol(reason))),
                    )
                }
                ClauseKind::WellFormed(Term::Const(_))
                | ClauseKind::ConstArgHasType(..)
                | ClauseKind::ConstEvaluatable(_)
                | ClauseKind::HostEffect(..)
                | ClauseKind::UnstableFeature(_) => continue,
            };
            let predicate = self.db.predicate(self.renumber_bound(kind));
            lowered
                .push(ir::Clause { predicate, span: self.lower_span(*span)?.unwrap_or(item_span) });
        }
        Ok(lowered.into())
    }

    /// Numbers the regions of the innermost binder by first occurrence, as lowering from source
    /// does, so that equal types are interned as one.
    fn renumber_bound<T: TypeFoldable>(&self, value: T) -> T {
        let mut seen = indexmap::IndexSet::<u32>::default();
        ir::replace_escaping_regions(self.db, value, |binder, number, depth| {
            let is_innermost = binder == DebruijnIndex::INNERMOST;
            let number = if is_innermost { seen.insert_full(number).0 as u32 } else { number };
            self.db
                .region(RegionKind::Bound(DebruijnIndex(binder.0.saturating_add(depth.0)), number))
        })
    }
}

pub(super) fn lower_int(width: IntWidth, is_signed: bool) -> IntTy {
    let (signed, unsigned) = match width {
        IntWidth::Pointer => (IntTy::Isize, IntTy::Usize),
        IntWidth::B8 => (IntTy::I8, IntTy::U8),
        IntWidth::B16 => (IntTy::I16, IntTy::U16),
        IntWidth::B32 => (IntTy::I32, IntTy::U32),
        IntWidth::B64 => (IntTy::I64, IntTy::U64),
        IntWidth::B128 => (IntTy::I128, IntTy::U128),
    };
    if is_signed { signed } else { unsigned }
}

pub(super) fn lower_float(float: FloatTy) -> ir::FloatTy {
    match float {
        FloatTy::F16 => ir::FloatTy::F16,
        FloatTy::F32 => ir::FloatTy::F32,
        FloatTy::F64 => ir::FloatTy::F64,
        FloatTy::F128 => ir::FloatTy::F128,
    }
}

fn lower_mutability(mutability: Mutability) -> ir::Mutability {
    match mutability {
        Mutability::Not => ir::Mutability::Not,
        Mutability::Mut => ir::Mutability::Mut,
    }
}
