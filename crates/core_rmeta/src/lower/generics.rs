//! Generic parameters.

use core_ir as ir;
use core_ir::GenericParamKind;

use super::Lowerer;
use crate::format::{DefId, GenericParamDef, GenericParamDefKind, ObjectLifetimeDefault, Region};
use crate::reader::DecodeResult;
use crate::store::inconsistent;

/// The most items whose generics nest: an impl, a method and opaque types in opaque types.
const MAX_GENERICS_DEPTH: usize = 16;

impl Lowerer<'_> {
    /// All the parameters of `def`, those of its parents first.
    pub(super) fn collect_params(&self, def: DefId) -> DecodeResult<Vec<GenericParamDef>> {
        let (mut params, mut scope) = (Vec::new(), def);
        for _ in 0..MAX_GENERICS_DEPTH {
            let generics = self.store.generics(scope)?;
            params.splice(..0, generics.own_params);
            match generics.parent {
                Some(parent) => scope = parent,
                None if (0..).zip(&params).all(|(index, it)| it.index == index) => {
                    return Ok(params);
                }
                None => break,
            }
        }
        Err(inconsistent(def.krate, "consecutive generic parameters"))
    }

    pub(super) fn lower_generics(&mut self, def: DefId) -> DecodeResult<ir::Generics> {
        let generics = self.store.generics(def)?;
        let all = self.collect_params(def)?;
        let own = generics.own_params.iter().map(|param| self.lower_param(param, &all));
        let own: Box<[_]> = own.collect::<DecodeResult<_>>()?;
        Ok(ir::Generics {
            parent: generics.parent.map(|parent| self.lower_def_id(parent)).transpose()?,
            parent_count: (all.len() - own.len()) as u32,
            own,
        })
    }

    pub(super) fn lower_identity_args(&mut self, def: DefId) -> DecodeResult<ir::GenericArgs> {
        let (db, all) = (self.db, self.collect_params(def)?);
        let args =
            all.iter().map(|param| Ok(self.lower_param(param, &all)?.to_arg(db, param.index)));
        Ok(db.list(&args.collect::<DecodeResult<Vec<_>>>()?))
    }

    fn lower_param(
        &mut self,
        param: &GenericParamDef,
        all: &[GenericParamDef],
    ) -> DecodeResult<ir::GenericParam> {
        let (store, def) = (self.store, param.def);
        let kind = match param.kind {
            GenericParamDefKind::Lifetime => GenericParamKind::Lifetime,
            GenericParamDefKind::Type { is_synthetic: true, .. } => GenericParamKind::ImplTrait,
            GenericParamDefKind::Type { has_default, .. } => GenericParamKind::Type {
                default: has_default.then(|| self.lower_ty(&store.type_of(def)?)).transpose()?,
                object_lifetime: self.lower_object_lifetime_default(def, all)?,
            },
            GenericParamDefKind::Const { has_default } => GenericParamKind::Const {
                ty: self.lower_ty(&store.type_of(def)?)?,
                default: has_default
                    .then(|| self.lower_const(&store.const_param_default(def)?))
                    .transpose()?,
            },
        };
        let (name, span) = (self.lower_symbol(param.name)?, self.lower_def_span(def)?);
        Ok(ir::GenericParam { name, span, kind, may_dangle: param.may_dangle })
    }

    fn lower_object_lifetime_default(
        &mut self,
        param: DefId,
        all: &[GenericParamDef],
    ) -> DecodeResult<ir::ObjectLifetimeDefault> {
        let region = match self.store.object_lifetime_default(param)? {
            None | Some(ObjectLifetimeDefault::Empty) => {
                return Ok(ir::ObjectLifetimeDefault::Unbounded);
            }
            Some(ObjectLifetimeDefault::Ambiguous) => {
                return Ok(ir::ObjectLifetimeDefault::Ambiguous);
            }
            Some(ObjectLifetimeDefault::Static) => Region::Static,
            Some(ObjectLifetimeDefault::Param(def)) => {
                let lifetime = all.iter().find(|lifetime| lifetime.def == def);
                let lifetime = lifetime.ok_or(inconsistent(param.krate, "a lifetime in scope"))?;
                Region::EarlyParam(lifetime.index, lifetime.name)
            }
        };
        self.lower_region(&region).map(ir::ObjectLifetimeDefault::Bound)
    }
}
