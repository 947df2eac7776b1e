//! Instances: functions with their generic arguments, after trait methods are resolved.

use serde::Serialize;
use solver_core::{self as core, ir};

use super::Body;
use crate::convert::eval::eval_error;
use crate::convert::mir::{convert_body, instance_kind};
use crate::convert::{Converter, tools::build_error};
use crate::handle::Handle;
use crate::tools::new_build_error;
use crate::{Analysis, BuildErrorKind, Environment, Error, GenericArg, Item, Ty};

/// The code that a call runs, with its generic arguments. Equal instances are the same code.
///
/// ```
/// use stable_api::{Analysis, mir::mono::Instance};
///
/// let source = "#[derive(Clone)] struct Id; fn twice<T: Clone>(it: &T) -> T { it.clone() }";
/// let analysis = Analysis::builder().source("lib.rs", source).load()?;
/// let id = analysis.parse_type("Id")?.ty;
/// let twice = Instance::resolve(&analysis, analysis.item("twice")?, &[id.into()])?;
/// assert_eq!(twice.name(&analysis)?, "twice::<Id>");
/// assert_eq!(twice.body(&analysis)?.unwrap().ret_local().ty, id);
/// # Ok::<(), stable_api::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[non_exhaustive]
pub struct Instance {
    /// Where its code comes from.
    pub kind: InstanceKind,
    /// The instance, and the where-clauses of the generic parameters in its arguments.
    pub(super) raw: Handle<(core::Instance, ir::List<ir::Predicate>)>,
}

/// Where the code of an [`Instance`] comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum InstanceKind {
    /// A function, a constant, a static, a closure or a coroutine of the source.
    Item,
    /// A function that the compiler implements.
    Intrinsic,
    /// A method that is taken from the vtable of a trait object at run time.
    Virtual,
    /// Code that the compiler generates: drop glue, a constructor, or a built-in impl of a trait.
    Shim,
}

impl Instance {
    /// Resolves the function, constructor, constant or static `item` with `args`: those of its trait
    /// or impl, and then its own. An item of a trait resolves to that of the impl, or to its
    /// default. Lifetimes are ignored.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if `item` is of another kind, or if `args` do not match its parameters or
    /// its where-clauses. [`Error::Eval`] if the impl cannot be determined.
    pub fn resolve(analysis: &Analysis, item: Item, args: &[GenericArg]) -> Result<Self, Error> {
        let erase = |arg: &GenericArg| match arg {
            GenericArg::Lifetime(_) => GenericArg::Lifetime(crate::Lifetime::Infer),
            arg => arg.clone(),
        };
        let args = analysis.terms().convert_arguments(&Vec::from_iter(args.iter().map(erase)))?;
        let def = item.def(analysis)?;
        let args = analysis.context.apply_value(def, &args).map_err(build_error)?;
        Self::resolve_raw(analysis, def, args, analysis.empty_environment())
    }

    /// The drop glue of `ty`, which runs its destructor and drops its fields.
    pub fn resolve_drop_in_place(analysis: &Analysis, ty: Ty) -> Result<Self, Error> {
        Self::resolve_drop_glue(analysis, ty, analysis.empty_environment())
    }

    /// The body of the closure or the coroutine whose type is `ty`, or is hidden by `ty`.
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if `ty` is another type.
    pub fn resolve_closure(analysis: &Analysis, ty: Ty) -> Result<Self, Error> {
        let revealed = reveal_type(analysis, ty, ir::List::EMPTY)?;
        match core::Instance::of_closure(analysis.context.db(), revealed) {
            Some(instance) => Ok(Self::new(analysis, instance, ir::List::EMPTY)),
            None => {
                let message =
                    format!("`{}` is not a closure or a coroutine", ty.display(analysis)?);
                Err(new_build_error(BuildErrorKind::WrongItem, message))
            }
        }
    }

    /// Its body, with its arguments substituted and all opaque types revealed.
    ///
    /// `None` for a function of the standard library or of an `extern` block, an intrinsic, a
    /// virtual method, and the drop glue of a trait object or a coroutine.
    ///
    /// # Errors
    ///
    /// As for [`Item::body`].
    pub fn body(self, analysis: &Analysis) -> Result<Option<Body>, Error> {
        let (instance, assumptions) = analysis.owner.resolve(self.raw)?;
        let context = &analysis.context;
        let body =
            context.read_instance_mir(instance, assumptions, |it| convert_body(analysis, it));
        body.map_err(eval_error)
    }

    /// The item that it instantiates, or that contains its closure. `None` for drop glue.
    pub fn item(self, analysis: &Analysis) -> Result<Option<Item>, Error> {
        let def = analysis.owner.resolve(self.raw)?.0.def_id();
        Ok(def.map(|def| Converter::new(analysis).item(def)))
    }

    /// The generic arguments of its [`item`](Self::item), or the type that drop glue drops.
    pub fn args(self, analysis: &Analysis) -> Result<Vec<GenericArg>, Error> {
        let (db, (instance, _)) = (analysis.context.db(), analysis.owner.resolve(self.raw)?);
        let args = &db[instance.args];
        let count = instance.def_id().map_or(args.len(), |def| db[def].generics.count());
        Ok(Converter::new(analysis).args(args.get(..count).unwrap_or(args)))
    }

    /// Whether it is drop glue that does nothing.
    pub fn is_empty_shim(self, analysis: &Analysis) -> Result<bool, Error> {
        let (instance, assumptions) = analysis.owner.resolve(self.raw)?;
        let context = &analysis.context;
        Ok(instance.kind == core::InstanceKind::DropGlue
            && !context.needs_drop(context.db()[instance.args][0].expect_ty(), assumptions))
    }

    /// Its path with its arguments, such as `<std::vec::Vec<u8> as std::clone::Clone>::clone`.
    pub fn name(self, analysis: &Analysis) -> Result<String, Error> {
        let (instance, _) = analysis.owner.resolve(self.raw)?;
        Ok(analysis.context.print_instance(instance, ir::PathStyle::Full))
    }

    /// Its [`name`](Self::name) without modules, such as `<Vec<u8> as Clone>::clone`.
    pub fn trimmed_name(self, analysis: &Analysis) -> Result<String, Error> {
        let (instance, _) = analysis.owner.resolve(self.raw)?;
        Ok(analysis.context.print_instance(instance, ir::PathStyle::Name))
    }

    pub(super) fn resolve_raw(
        analysis: &Analysis,
        def: ir::DefId,
        args: ir::GenericArgs,
        environment: Environment,
    ) -> Result<Self, Error> {
        let assumptions = analysis.owner.resolve(environment.0)?;
        let assumptions = core::restrict_assumptions(analysis.context.db(), args, assumptions);
        let instance = analysis.context.resolve_instance(def, args, assumptions);
        Ok(Self::new(analysis, instance.map_err(eval_error)?, assumptions))
    }

    pub(super) fn resolve_drop_glue(
        analysis: &Analysis,
        ty: Ty,
        environment: Environment,
    ) -> Result<Self, Error> {
        let assumptions = analysis.owner.resolve(environment.0)?;
        let ty = reveal_type(analysis, ty, assumptions)?;
        Ok(Self::new(analysis, core::Instance::drop_glue(analysis.context.db(), ty), assumptions))
    }

    pub(super) fn new(
        analysis: &Analysis,
        instance: core::Instance,
        assumptions: ir::List<ir::Predicate>,
    ) -> Self {
        let assumptions =
            core::restrict_assumptions(analysis.context.db(), instance.args, assumptions);
        Self { kind: instance_kind(instance), raw: analysis.owner.wrap((instance, assumptions)) }
    }
}

fn reveal_type(
    analysis: &Analysis,
    ty: Ty,
    assumptions: ir::List<ir::Predicate>,
) -> Result<ir::Ty, Error> {
    analysis.context.reveal_type(analysis.terms().validate_ty(ty)?, assumptions).map_err(eval_error)
}
