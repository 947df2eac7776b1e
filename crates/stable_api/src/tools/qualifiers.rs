//! The keywords and built-in attributes of an [`Item`], which every crate's index has.

use serde::Serialize;
use solver_core::ir;

use crate::convert::{self, Converter};
use crate::{Analysis, Error, IntTy, Item, Mutability};

/// The `#[repr(..)]` attributes of a type. The default is Rust's own representation.
#[doc = since!("item_details")]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Repr {
    /// `repr(C)`
    pub is_c: bool,
    /// `repr(transparent)`
    pub is_transparent: bool,
    /// The type in `repr(u8)`.
    pub int: Option<IntTy>,
    /// The bytes in `repr(align(8))`.
    pub align: Option<u64>,
    /// The bytes in `repr(packed(2))`, or 1 for `repr(packed)`.
    pub pack: Option<u64>,
}

/// The constructor of a struct or a variant. See [`Item::ctor_kind`].
#[doc = since!("item_details")]
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CtorKind {
    /// That of a tuple struct or variant, which is a function.
    Fn,
    /// That of a unit struct or variant, which is a constant.
    Const,
}

/// Keywords and built-in attributes. A query that does not apply to the item's kind gives `false`
/// or `None`.
///
/// ```
/// use stable_api::{Analysis, CtorKind};
///
/// let analysis = Analysis::std()?;
/// assert!(analysis.item("std::mem::transmute")?.is_unsafe(&analysis)?);
/// assert!(analysis.item("std::io::ErrorKind")?.is_non_exhaustive(&analysis)?);
/// assert!(analysis.item("Iterator::map")?.has_body(&analysis)?);
/// assert_eq!(analysis.item("None")?.ctor_kind(&analysis)?, Some(CtorKind::Const));
/// # Ok::<(), stable_api::Error>(())
/// ```
#[doc = since!("item_details")]
impl Item {
    /// The representation of a struct, an enum or a union.
    pub fn repr(self, analysis: &Analysis) -> Result<Option<Repr>, Error> {
        Ok(convert::declaration::repr(self.data(analysis)?))
    }

    /// The constructor of a struct or a variant. `None` if it has braces.
    pub fn ctor_kind(self, analysis: &Analysis) -> Result<Option<CtorKind>, Error> {
        let variant = analysis.context.db().variant(self.def(analysis)?);
        Ok(variant.and_then(|(_, variant)| convert::declaration::ctor_kind(variant.shape)))
    }

    /// Whether it has `#[non_exhaustive]`.
    pub fn is_non_exhaustive(self, analysis: &Analysis) -> Result<bool, Error> {
        self.has_flag(analysis, ir::ItemFlags::NON_EXHAUSTIVE)
    }

    /// Whether it or an enclosing item has `#[deprecated]`. See [`deprecation`](Self::deprecation).
    pub fn is_deprecated(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(self.find_deprecated_ancestor(analysis)?.is_some())
    }

    /// Whether it is a `const fn`.
    pub fn is_const_fn(self, analysis: &Analysis) -> Result<bool, Error> {
        let is_function = self.data(analysis)?.as_function().is_some();
        Ok(is_function && self.has_flag(analysis, ir::ItemFlags::CONST)?)
    }

    /// Whether it is an `async fn`.
    pub fn is_async(self, analysis: &Analysis) -> Result<bool, Error> {
        self.has_flag(analysis, ir::ItemFlags::ASYNC)
    }

    /// Whether it is an unsafe function, trait or impl, or a static in an `extern` block that is not
    /// declared `safe`.
    pub fn is_unsafe(self, analysis: &Analysis) -> Result<bool, Error> {
        Ok(match self.data(analysis)?.as_function() {
            Some(function) => function.signature.skip_binder().safety == ir::Safety::Unsafe,
            None => self.has_flag(analysis, ir::ItemFlags::UNSAFE)?,
        })
    }

    /// The calling convention of a function, such as `Rust` or `C`.
    pub fn abi(self, analysis: &Analysis) -> Result<Option<&str>, Error> {
        let function = self.data(analysis)?.as_function();
        Ok(function.map(|it| &analysis.context.db()[it.signature.skip_binder().abi]))
    }

    /// Whether it is declared in an `extern` block.
    pub fn is_foreign(self, analysis: &Analysis) -> Result<bool, Error> {
        self.has_flag(analysis, ir::ItemFlags::FOREIGN)
    }

    /// Whether it is an impl that a built-in derive generated.
    pub fn is_derived(self, analysis: &Analysis) -> Result<bool, Error> {
        self.has_flag(analysis, ir::ItemFlags::DERIVED)
    }

    /// The mutability of a static.
    pub fn static_mutability(self, analysis: &Analysis) -> Result<Option<Mutability>, Error> {
        Ok(match self.data(analysis)?.kind {
            ir::ItemKind::Static(_, ir::Mutability::Mut) => Some(Mutability::Mut),
            ir::ItemKind::Static(..) => Some(Mutability::Not),
            _ => None,
        })
    }

    /// Whether a function has a body, or a constant or an associated type has a value. In a trait,
    /// that is a default, which an impl need not define.
    pub fn has_body(self, analysis: &Analysis) -> Result<bool, Error> {
        match self.data(analysis)?.as_assoc_type() {
            Some(assoc_type) => Ok(assoc_type.value.is_some()),
            None => self.has_flag(analysis, ir::ItemFlags::HAS_BODY),
        }
    }

    pub(super) fn find_deprecated_ancestor(
        self,
        analysis: &Analysis,
    ) -> Result<Option<Item>, Error> {
        let db = analysis.context.db();
        let mut ancestors = db.ancestors(self.def(analysis)?);
        let found = ancestors.find(|&def| db[def].flags.contains(ir::ItemFlags::DEPRECATED));
        Ok(found.map(|def| Converter::new(analysis).item(def)))
    }

    fn has_flag(self, analysis: &Analysis, flag: ir::ItemFlags) -> Result<bool, Error> {
        Ok(self.data(analysis)?.flags.contains(flag))
    }
}
