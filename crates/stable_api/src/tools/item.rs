//! Queries on an [`Item`].

use solver_core::ir;

use crate::convert::{self, Converter};
use crate::{
    Analysis, Crate, Environment, Error, Field, GenericParam, ImplHeader, Item, ItemKind, Name,
    Obstacle, Position, Predicate, Signature, Ty, Visibility,
};

/// The kind, location and visibility of an item.
///
/// ```
/// use stable_api::{Analysis, ItemKind, Visibility};
///
/// let source = "mod inner {\n    pub struct Hidden;\n}";
/// let analysis = Analysis::builder().source("lib.rs", source).load()?;
/// let item = analysis.item("inner::Hidden")?;
/// assert_eq!(item.kind(&analysis)?, ItemKind::Struct);
/// assert_eq!(item.parent(&analysis)?, Some(analysis.item("inner")?));
/// assert_eq!(item.position(&analysis)?.to_string(), "lib.rs:2:5");
/// assert_eq!(item.visibility(&analysis)?, Visibility::Public);
/// assert!(!item.is_exported(&analysis)?);
/// # Ok::<(), stable_api::Error>(())
/// ```
impl Item {
    /// The kind of definition.
    pub fn kind(self, analysis: &Analysis) -> Result<ItemKind, Error> {
        Ok(convert::tools::item_kind(self.data(analysis)?))
    }

    /// The crate that defines it.
    pub fn krate(self, analysis: &Analysis) -> Result<Crate, Error> {
        Ok(Crate(analysis.owner.wrap(self.def(analysis)?.krate())))
    }

    /// The lexically enclosing item. `None` only for a crate root.
    pub fn parent(self, analysis: &Analysis) -> Result<Option<Item>, Error> {
        Ok(self.data(analysis)?.parent.map(|parent| Converter::new(analysis).item(parent)))
    }

    /// The start position, after its attributes.
    pub fn position(self, analysis: &Analysis) -> Result<Position, Error> {
        Ok(Converter::new(analysis).position(self.data(analysis)?.span))
    }

    /// The declared visibility. A `pub` item can still be unreachable: see
    /// [`is_exported`](Self::is_exported).
    pub fn visibility(self, analysis: &Analysis) -> Result<Visibility, Error> {
        Ok(Converter::new(analysis).visibility(self.data(analysis)?.visibility))
    }

    /// Whether it is reachable through the public modules of its crate. A public variant or
    /// associated item is if its enum, trait or impl is, and an impl is if its trait and the types
    /// in its header are.
    pub fn is_exported(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(is_exported(analysis.context.db(), self.def(analysis)?))
    }

    /// Whether it has `#[doc(hidden)]`.
    pub fn is_hidden(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(self.data(analysis)?.flags.contains(ir::ItemFlags::HIDDEN))
    }

    /// Whether it is a part of the standard library that needs a nightly feature.
    pub fn is_unstable(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(self.data(analysis)?.flags.contains(ir::ItemFlags::UNSTABLE))
    }

    pub(crate) fn def(self, analysis: &Analysis) -> Result<ir::DefId, Error> {
        analysis.owner.resolve(self.0)
    }

    pub(crate) fn data(self, analysis: &Analysis) -> Result<&ir::Item, Error> {
        Ok(&analysis.context.db()[self.def(analysis)?])
    }

    fn trait_def(self, analysis: &Analysis) -> Result<ir::DefId, Error> {
        let def = self.def(analysis)?;
        analysis.context.expect_trait(def).map_err(convert::tools::build_error)?;
        Ok(def)
    }
}

/// The declaration of an item. A query that does not apply to its kind returns an empty list or
/// `None`.
impl Item {
    /// The names in a module, including named and glob imports.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let names = analysis.item("std::rc")?.names(&analysis)?;
    /// assert!(names.iter().any(|entry| entry.name == "Weak"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn names(self, analysis: &Analysis) -> Result<Vec<Name>, Error> {
        Ok(Converter::new(analysis).names(self.data(analysis)?))
    }

    /// The items of a trait or an impl, or the variants of an enum.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let variants = analysis.item("Option")?.members(&analysis)?;
    /// assert_eq!(variants[1].name(&analysis)?, "Some");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn members(self, analysis: &Analysis) -> Result<Vec<Item>, Error> {
        let (def, item) = (self.def(analysis)?, self.data(analysis)?);
        let variants = item.as_adt().into_iter().flat_map(|adt| &adt.variants).map(|it| it.def);
        let members = item.assoc_items().iter().map(|member| member.def);
        Ok(Converter::new(analysis).items(members.chain(variants.filter(|&it| it != def))))
    }

    /// The fields of a struct, a union or a variant.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let fields = analysis.item("std::ops::Range")?.fields(&analysis)?;
    /// assert_eq!((&*fields[0].name, &*fields[0].ty.display(&analysis)?), ("start", "Idx"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn fields(self, analysis: &Analysis) -> Result<Vec<Field>, Error> {
        Ok(Converter::new(analysis).fields(self.def(analysis)?))
    }

    /// Its own generic parameters, without those of the enclosing trait or impl. The first
    /// parameter of a trait is `Self`. Late-bound lifetimes of a function are excluded, because
    /// they take no arguments.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let generics = analysis.item("std::cell::Ref")?.generics(&analysis)?;
    /// assert_eq!(generics[1].declaration, "T: ?Sized");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn generics(self, analysis: &Analysis) -> Result<Vec<GenericParam>, Error> {
        Ok(Converter::new(analysis).generics(self.def(analysis)?))
    }

    /// Its own bounds and where-clauses, with the implicit `Sized` ones. A trait's include its
    /// supertraits.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let clauses = analysis.item("std::cmp::max")?.where_clauses(&analysis)?;
    /// assert!(analysis.display_clauses(&clauses)?[0].contains("std::cmp::Ord"));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn where_clauses(self, analysis: &Analysis) -> Result<Vec<Predicate>, Error> {
        Ok(Converter::new(analysis).clauses(&self.data(analysis)?.clauses))
    }

    /// The supertraits of a trait, or the item bounds of an associated type or an `impl Trait`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let bounds = analysis.item("Copy")?.bounds(&analysis)?;
    /// assert_eq!(analysis.display_clauses(&bounds)?, ["Self: std::clone::Clone"]);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn bounds(self, analysis: &Analysis) -> Result<Vec<Predicate>, Error> {
        let item = self.data(analysis)?;
        Ok(Converter::new(analysis).clauses(&[item.supertraits(), item.bounds()].concat()))
    }

    /// The signature of a function, or of the constructor of a tuple struct or variant. Its
    /// late-bound lifetimes become parameters, so its types can be queried in the item's
    /// [`environment`](Self::environment).
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let signature = analysis.item("Vec::pop")?.signature(&analysis)?.unwrap();
    /// assert_eq!(signature.output.display(&analysis)?, "std::option::Option<T>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn signature(self, analysis: &Analysis) -> Result<Option<Signature>, Error> {
        let signature = analysis.context.liberated_signature(self.def(analysis)?);
        Ok(signature.map(|signature| Converter::new(analysis).signature(signature)))
    }

    /// The type that it declares, aliases or has, in terms of its own generic parameters. For an
    /// impl, the self type.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let ty = analysis.item("Option")?.ty(&analysis)?.unwrap();
    /// assert_eq!(ty.display(&analysis)?, "std::option::Option<T>");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn ty(self, analysis: &Analysis) -> Result<Option<Ty>, Error> {
        let ty = analysis.context.db().type_of(self.def(analysis)?);
        Ok(ty.map(|ty| Converter::new(analysis).ty(ty)))
    }

    /// The assumptions inside the item: its where-clauses, those of the enclosing items, and the
    /// implied outlives bounds of its signature.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let max = analysis.item("std::cmp::max")?;
    /// let ty = max.signature(&analysis)?.unwrap().output;
    /// let environment = max.environment(&analysis)?;
    /// assert!(analysis.implements(ty, analysis.item("Eq")?, &[], environment)?.holds());
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn environment(self, analysis: &Analysis) -> Result<Environment, Error> {
        let assumptions = analysis.context.assumptions_of(self.def(analysis)?);
        Ok(Environment(analysis.owner.wrap(analysis.context.db().list(&assumptions))))
    }
}

/// Traits and impls.
impl Item {
    /// The positive and negative impls of a trait, or the inherent impls of a struct, an enum or a
    /// union. For the traits of a type, see [`Analysis::traits_of`].
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let impls = analysis.item("IntoFuture")?.impls(&analysis)?;
    /// assert_eq!(
    ///     impls[0].display(&analysis)?,
    ///     "impl<F> std::future::IntoFuture for F where F: std::future::Future",
    /// );
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn impls(self, analysis: &Analysis) -> Result<Vec<Item>, Error> {
        let def = self.def(analysis)?;
        let impls = match self.kind(analysis)? {
            ItemKind::Trait => analysis.context.impls_of(def).map_err(convert::query_error)?,
            _ => analysis.context.inherent_impls(def),
        };
        Ok(Converter::new(analysis).items(impls))
    }

    /// The self type, trait and polarity of an impl.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// let mut negative = Vec::new();
    /// for item in analysis.item("Send")?.impls(&analysis)? {
    ///     let header = item.impl_header(&analysis)?.unwrap();
    ///     negative.extend(header.is_negative.then_some(header.self_ty.display(&analysis)?));
    /// }
    /// assert!(negative.contains(&"*const T".to_owned()));
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn impl_header(self, analysis: &Analysis) -> Result<Option<ImplHeader>, Error> {
        Ok(self.data(analysis)?.as_impl().map(|it| Converter::new(analysis).impl_header(it)))
    }

    /// The header of an impl with its parameters and where-clauses, or the path of any other item.
    pub fn display(self, analysis: &Analysis) -> Result<String, Error> {
        match self.kind(analysis)? {
            ItemKind::Impl => Ok(analysis.context.print_impl(self.def(analysis)?)),
            _ => self.path(analysis),
        }
    }

    /// Whether it is an auto trait, such as `Send`.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// assert!(analysis.item("Unpin")?.is_auto_trait(&analysis)?);
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    pub fn is_auto_trait(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(self.data(analysis)?.flags.contains(ir::ItemFlags::AUTO_TRAIT))
    }

    /// Why a trait is not dyn compatible; `None` if it is.
    ///
    /// ```
    /// let analysis = stable_api::Analysis::std()?;
    /// assert_eq!(analysis.item("Iterator")?.dyn_obstacle(&analysis)?, None);
    /// let obstacle = analysis.item("Hash")?.dyn_obstacle(&analysis)?.unwrap();
    /// assert_eq!(obstacle.reason, "`hash` has generic type parameters");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if it is not a trait.
    pub fn dyn_obstacle(self, analysis: &Analysis) -> Result<Option<Obstacle>, Error> {
        let violation = analysis.context.dyn_violation(self.trait_def(analysis)?);
        let converter = Converter::new(analysis);
        Ok(violation.map(|it| {
            converter
                .obstacle(it.def, solver_core::describe_dyn_violation(analysis.context.db(), it))
        }))
    }

    /// Why no other crate can implement this trait for its own types; `None` if one can. A trait is
    /// sealed by a supertrait, or by a type in a required associated item, that another crate can
    /// neither name nor obtain from a blanket impl. `#[doc(hidden)]` does not seal a trait.
    ///
    /// ```
    /// let source = "mod private { pub trait Seal {} } pub trait Shape: private::Seal {}";
    /// let analysis = stable_api::Analysis::builder().source("lib.rs", source).load()?;
    /// let obstacle = analysis.item("Shape")?.seal(&analysis)?.unwrap();
    /// assert_eq!(obstacle.reason, "other crates cannot name `Seal`");
    /// # Ok::<(), stable_api::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Build`] if it is not a trait.
    pub fn seal(self, analysis: &Analysis) -> Result<Option<Obstacle>, Error> {
        let seal = analysis.context.seal(self.trait_def(analysis)?);
        let converter = Converter::new(analysis);
        Ok(seal.map(|it| {
            converter.obstacle(it.def(), solver_core::describe_seal(analysis.context.db(), it))
        }))
    }
}

fn is_exported(db: &ir::Db, def: ir::DefId) -> bool {
    let item = &db[def];
    if let Some(details) = item.as_impl() {
        let mut defs = Vec::from_iter(details.trait_ref.map(|it| it.def));
        db.walk((details.self_ty, details.trait_ref), ir::TypeFlags::empty(), |arg, _| {
            defs.extend(match arg.as_ty().map(|ty| db[ty]) {
                Some(ir::TyKind::Adt(def, _) | ir::TyKind::Foreign(def)) => Some(def),
                Some(ir::TyKind::Dyn(bounds, _)) => {
                    db.principal(bounds).and_then(|it| it.def_id(db))
                }
                _ => None,
            });
            ir::Walk::Descend
        });
        return defs.into_iter().all(|def| is_exported(db, def));
    }
    let is_exported_owner = |parent: ir::DefId| {
        let is_owner = matches!(
            db[parent].kind,
            ir::ItemKind::Adt(_) | ir::ItemKind::Trait(_) | ir::ItemKind::Impl(_)
        );
        is_owner && item.visibility == ir::Visibility::Public && is_exported(db, parent)
    };
    db.export_of(def).is_some() || item.parent.is_none_or(is_exported_owner)
}
