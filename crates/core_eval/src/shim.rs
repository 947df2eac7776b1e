//! The bodies of the instances that have no source.

use core_ir::mir::Body;
use core_ir::{
    ClosureArgsParts, DefId, GenericArgs, ItemKind, LangItem, Mutability, Region, Ty, TyKind,
};
use core_mir::ShimBuilder;

use crate::{Instance, InstanceKind, TyCtxt, TypeError};

impl TyCtxt<'_> {
    /// The instantiated runtime MIR of a constructor, a shim or drop glue.
    ///
    /// `None` for other instances, and for the drop glue of a trait object or a coroutine, which
    /// depends on its vtable or its state.
    pub fn build_shim(&mut self, instance: Instance) -> Result<Option<Body>, TypeError> {
        let (db, args) = (self.db, instance.args);
        Ok(Some(match instance.kind {
            InstanceKind::Constructor(def) => {
                let variant = if let ItemKind::Variant(index) = db[def].kind { index } else { 0 };
                self.with_shim_builder(def, args, |builder| builder.build_constructor(variant))?
            }
            InstanceKind::CloneShim(def) => {
                self.with_shim_builder(def, args, |builder| builder.build_clone())?
            }
            InstanceKind::DerivedShim(def) => {
                let body = self.with_shim_builder(def, args, |it| it.build_derived_method(args))?;
                body.ok_or_else(|| {
                    TypeError::unknown(db, "the type of a field cannot be normalized")
                })?
            }
            InstanceKind::FnPtrShim(def) => {
                self.with_shim_builder(def, args, |builder| builder.build_fn_ptr_call())?
            }
            InstanceKind::ClosureOnceShim(id) => {
                let signature = ClosureArgsParts::from_args(db, args).signature;
                let def = self.type_queries().lang_method(LangItem::FnOnce, "call_once");
                let (TyKind::FnPtr(signature), Some(def)) = (db[signature], def) else {
                    return Err(TypeError::ReferencesError);
                };
                let tuple = db.tuple(signature.instantiate_with_erased(db).inputs(db));
                let args = db.list(&[db.ty(TyKind::Closure(id, args)), tuple]).into();
                return self.with_shim_builder(def, args, |builder| builder.build_call_once());
            }
            InstanceKind::DropGlue => {
                let ty = db[args][0].expect_ty();
                match db[ty] {
                    TyKind::Dyn(..) | TyKind::Coroutine(..) => return Ok(None),
                    TyKind::Param(_) | TyKind::Rigid(_) => return Err(TypeError::TooGeneric),
                    _ => {}
                }
                let owner = db.lang_item(LangItem::DropGlue).or(db.lang_item(LangItem::Drop));
                let owner = owner.ok_or(TypeError::ReferencesError)?;
                let reference = db.ty(TyKind::Ref(Region::ERASED, ty, Mutability::Mut));
                ShimBuilder::new(&mut self.type_queries(), owner, &[reference], Ty::UNIT)
                    .build_drop_glue()
            }
            _ => return Ok(None),
        }))
    }

    /// Calls `build` with a builder for a shim that has the signature of `def` with `args`.
    fn with_shim_builder<T>(
        &mut self,
        def: DefId,
        args: GenericArgs,
        build: impl FnOnce(ShimBuilder<'_, '_>) -> T,
    ) -> Result<T, TypeError> {
        let db = self.db;
        let signature = db.signature_of(def).ok_or(TypeError::ReferencesError)?;
        let signature = self.instantiate(signature.instantiate_with_erased(db), args)?;
        let (inputs, output) = (signature.inputs(db), signature.output(db));
        Ok(build(ShimBuilder::new(&mut self.type_queries(), def, inputs, output)))
    }
}
