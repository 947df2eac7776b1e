//! The bodies of items and closures, and the types and callees in a body.

use serde::Serialize;
use solver_core::ir;

use super::mono::Instance;
use super::{Body, LocalDecl, Operand, Place, ProjectionElem};
use crate::convert::mir::{convert_body, project_ty};
use crate::convert::{Converter, eval::eval_error};
use crate::handle::Handle;
use crate::tools::new_build_error;
use crate::{Analysis, BuildErrorKind, Error, Item, Ty};

/// The definition of a closure, or of the future of an `async` block or function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
pub struct ClosureDef(pub(crate) Handle<ir::ClosureId>);

impl ClosureDef {
    /// The item whose body contains it.
    pub fn owner(self, analysis: &Analysis) -> Result<Item, Error> {
        Ok(Converter::new(analysis).item(analysis.owner.resolve(self.0)?.owner))
    }

    /// The path of its owner and its number in that body, such as `main::{closure#0}`.
    pub fn name(self, analysis: &Analysis) -> Result<String, Error> {
        let ir::ClosureId { owner, index, .. } = analysis.owner.resolve(self.0)?;
        let owner = Converter::new(analysis).item(owner).qualified_name(analysis)?;
        Ok(format!("{owner}::{{closure#{index}}}"))
    }

    /// Its body, in terms of the generic parameters of its owner. See [`Item::body`].
    pub fn body(self, analysis: &Analysis) -> Result<Option<Body>, Error> {
        let ir::ClosureId { owner, index, .. } = analysis.owner.resolve(self.0)?;
        read_body(analysis, owner, Some(index))
    }
}

/// MIR.
#[doc = since!("mir")]
impl Item {
    /// The body of a function, a constant, a static or an explicit discriminant, in terms of its
    /// generic parameters and with its opaque types. `None` if it has no body, or is in the standard
    /// library. An `async fn` only returns a coroutine, which is among its
    /// [`closures`](Self::closures).
    ///
    /// # Errors
    ///
    /// [`Error::Eval`] if the body has a type error or an unsupported construct. Borrows are not
    /// checked: see [`Analysis::check`].
    pub fn body(self, analysis: &Analysis) -> Result<Option<Body>, Error> {
        read_body(analysis, self.def(analysis)?, None)
    }

    /// Its path, which for an item of an impl includes the self type and the trait, such as
    /// `<shapes::Circle as std::fmt::Display>::fmt`.
    pub fn qualified_name(self, analysis: &Analysis) -> Result<String, Error> {
        Ok(analysis.context.print_path(self.def(analysis)?, &[], ir::PathStyle::Full))
    }

    /// The closures and coroutines in its body, at any depth.
    ///
    /// # Errors
    ///
    /// As for [`body`](Self::body).
    pub fn closures(self, analysis: &Analysis) -> Result<Vec<ClosureDef>, Error> {
        let closures = analysis.context.closures_of(self.def(analysis)?).map_err(eval_error)?;
        Ok(closures.into_iter().map(|id| Converter::new(analysis).closure(id)).collect())
    }
}

impl Body {
    /// The function that a call of `func` runs. `None` if `func` is not a function item, as for a
    /// call through a function pointer.
    ///
    /// # Errors
    ///
    /// [`Error::Eval`] with [`TooGeneric`](crate::EvalErrorKind::TooGeneric) if a generic parameter
    /// of this body decides the impl.
    pub fn resolve_callee(
        &self,
        analysis: &Analysis,
        func: &Operand,
    ) -> Result<Option<Instance>, Error> {
        let ty = analysis.owner.resolve(func.ty(analysis, &self.locals)?.0)?;
        let ir::TyKind::FnDef(def, args) = analysis.context.db()[ty] else { return Ok(None) };
        Instance::resolve_raw(analysis, def, args, self.environment).map(Some)
    }

    /// The drop glue that a drop of `place` runs.
    pub fn resolve_drop(&self, analysis: &Analysis, place: &Place) -> Result<Instance, Error> {
        Instance::resolve_drop_glue(analysis, place.ty(analysis, &self.locals)?, self.environment)
    }
}

impl Operand {
    /// Its type, given the [`locals`](Body::locals) of its body.
    pub fn ty(&self, analysis: &Analysis, locals: &[LocalDecl]) -> Result<Ty, Error> {
        match self {
            Self::Copy(place) | Self::Move(place) => place.ty(analysis, locals),
            Self::Constant(constant) => Ok(constant.ty()),
            Self::Other(_, ty) => Ok(*ty),
        }
    }
}

impl Place {
    /// Its type, given the [`locals`](Body::locals) of its body.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if its local is not in `locals`.
    pub fn ty(&self, analysis: &Analysis, locals: &[LocalDecl]) -> Result<Ty, Error> {
        let base = locals.get(self.local).ok_or_else(|| {
            let message = format!("`_{}` is not one of the {} locals", self.local, locals.len());
            new_build_error(BuildErrorKind::UnknownName, message)
        })?;
        self.projection.iter().try_fold(base.ty, |ty, element| element.ty(analysis, ty))
    }
}

impl ProjectionElem {
    /// The type of this projection of a place of type `base`.
    pub fn ty(&self, analysis: &Analysis, base: Ty) -> Result<Ty, Error> {
        match *self {
            Self::Field(_, ty) | Self::Other(_, ty) => Ok(ty),
            _ => {
                let ty = project_ty(analysis.context.db(), analysis.owner.resolve(base.0)?, self);
                Ok(Converter::new(analysis).ty(ty))
            }
        }
    }
}

fn read_body(
    analysis: &Analysis,
    owner: ir::DefId,
    closure: Option<u32>,
) -> Result<Option<Body>, Error> {
    let body = analysis.context.read_item_mir(owner, closure, |view| convert_body(analysis, view));
    body.map_err(eval_error)
}
