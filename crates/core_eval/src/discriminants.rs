//! The discriminants of enums, and the checks that they are in range and distinct.

use core_ir::{Adt, DefId, Diagnostic, ItemFlags, Variant};

use core_solve::BodyError;
use rustc_hash::FxHashMap;

use crate::{TyCtxt, TypeError, discriminant_type_of};

/// Why a variant has no discriminant.
#[derive(Clone, Copy)]
enum DiscriminantError {
    /// The previous variant has the maximum value.
    Overflow,
    Failed(BodyError),
}

impl TyCtxt<'_> {
    /// The sign-extended discriminant of each variant of the enum `def`.
    pub fn discriminants_of(&mut self, def: DefId) -> Result<Vec<u128>, TypeError> {
        let adt = self.db[def].as_adt().ok_or(TypeError::ReferencesError)?;
        let convert = |error| match error {
            DiscriminantError::Failed(BodyError::Unavailable(reason)) => TypeError::Unknown(reason),
            _ => TypeError::ReferencesError,
        };
        self.evaluate_discriminants(adt).map(|(_, value)| value.map_err(convert)).collect()
    }

    /// The errors for the variants of `adt` whose discriminant overflows or is not unique.
    pub fn check_discriminants(&self, adt: &Adt) -> Vec<Diagnostic> {
        let (db, mut errors, mut variants) = (self.db, Vec::new(), FxHashMap::default());
        for (variant, value) in self.evaluate_discriminants(adt) {
            match value {
                Ok(value) if let Some(first) = variants.insert(value, variant.name) => {
                    let (first, second) = (&db[first], &db[variant.name]);
                    let message = format!("`{first}` and `{second}` have the same discriminant");
                    let span = db[db[variant.def].parent.unwrap_or(variant.def)].span;
                    errors.push(Diagnostic::new("E0081", message, span));
                }
                Err(DiscriminantError::Overflow) => {
                    let span = db[variant.def].span;
                    errors.push(Diagnostic::new("E0370", "this discriminant overflows", span));
                }
                Ok(_) | Err(DiscriminantError::Failed(_)) => {}
            }
        }
        errors
    }

    fn evaluate_discriminants<'adt>(
        &self,
        adt: &'adt Adt,
    ) -> impl Iterator<Item = (&'adt Variant, Result<u128, DiscriminantError>)> {
        let int = discriminant_type_of(adt);
        let bits = int.bits(self.db.target().pointer_bits());
        let max = u128::MAX >> (u128::BITS - bits + u32::from(int.is_signed()));
        let (db, solver, mut next) = (self.db, &*self.solver, Ok(0));
        adt.variants.iter().map(move |variant| {
            let value = match variant.discriminant {
                Some(value) => Ok(value),
                None if !db[variant.def].flags.contains(ItemFlags::HAS_BODY) => next,
                None => solver.const_value(db, variant.def).map_err(DiscriminantError::Failed),
            };
            next = match value {
                Ok(value) if value == max => Err(DiscriminantError::Overflow),
                Ok(value) => Ok(value.wrapping_add(1)),
                Err(DiscriminantError::Overflow) => {
                    Err(DiscriminantError::Failed(BodyError::Reported))
                }
                Err(failed) => Err(failed),
            };
            (variant, value)
        })
    }
}
